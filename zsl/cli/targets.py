"""What a config's `_target_` names: finding your own modules, and handing them the run's seed."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from zsl.errors import SettingError


def make_importable(config: Any, folder: str) -> None:
    """Let Python search `folder` if a target is there. It comes last, so no file stands in for a library."""
    for module in {node["_target_"].partition(".")[0] for node in _targets(config)} - {"zsl"}:
        if (own := PathFinder.find_spec(module, [folder])) is None:
            continue
        if folder not in sys.path:
            sys.path.append(folder)
        found = find_spec(module)
        if own.origin and found and Path(found.origin or "").resolve() != Path(own.origin).resolve():
            raise SettingError(
                f"{own.origin} has the name of an installed module, which hides it. Rename it."
            )


def give_seed(config: Any, seed: int) -> None:
    """Set `random_state` wherever a target takes one, and the config leaves it out."""
    for node in _targets(config):
        # Instantiating a faulty target will say what is wrong.
        with suppress(AttributeError, ImportError, TypeError, ValueError):
            if "random_state" in inspect.signature(resolve_name(node["_target_"])).parameters:
                node.setdefault("random_state", seed)


def _targets(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict) and isinstance(config.get("_target_"), str):
        yield config
    for inner in config.values() if isinstance(config, dict) else config if isinstance(config, list) else ():
        yield from _targets(inner)
