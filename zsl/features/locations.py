"""Naming a local file or folder in a saved model without giving away its path.

The model holds `local:NAME#ID`. The path that ID stands for stays on the machine, in the user's state folder.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from zsl.errors import ZslError
from zsl.files import atomic_write

_PORTABLE = re.compile(r"local:(?P<name>[^/\\]*)#(?P<id>[0-9a-f]{16})")


def portable(value: Any) -> Any:
    """The name to store for a local path. Anything else, such as a name on the hub, is returned as it is."""
    if not isinstance(value, str | os.PathLike) or not is_local(value) or _PORTABLE.fullmatch(str(value)):
        return value
    path = Path(value).expanduser().resolve()
    record = _record(hashlib.sha256(os.fsencode(path)).hexdigest()[:16])
    with suppress(OSError, ZslError):  # then it is looked for in the working folder, as on another machine
        if not record.exists():
            with atomic_write(record) as partial:
                partial.write_bytes(os.fsencode(path))
    return f"local:{path.name}#{record.name}"


def located(value: str | os.PathLike[str]) -> Path:
    """The path that `value` stands for. One saved on another machine is looked for in the working folder."""
    if not (match := _PORTABLE.fullmatch(str(value))):
        return Path(value).expanduser()
    with suppress(OSError):
        path = Path(os.fsdecode(_record(match["id"]).read_bytes()))
        if path.exists() or not Path(match["name"]).exists():
            return path
    return Path(match["name"]).absolute()


def is_local(value: str | os.PathLike[str]) -> bool:
    """Whether `value` is a path, there or not, and so no name on the hub."""
    path = located(value)
    return path.is_absolute() or path.exists() or str(value).startswith(".")


def _record(identifier: str) -> Path:
    return user_state_path("zsl") / "locations" / identifier
