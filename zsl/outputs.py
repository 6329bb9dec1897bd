"""The one rule for what an output may replace: an earlier output of the same kind, and nothing else."""

import csv
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from zsl.errors import OutputError
from zsl.files import can_write, refuse_read_only

# Pages, pictures and texts carry this in a comment or in their metadata, as they have no columns to go by.
MARK = "Written by zsl"


def check_output(
    path: Path | None,
    *,
    inputs: Iterable[Path | None] = (),
    columns: Sequence[str] | None = None,
    replaceable: Callable[[Path], bool] | None = None,
    suffixes: Sequence[str] = (),
    force: bool = False,
    flag: str = "--output",
) -> None:
    """Refuse an output that cannot be written, or that would replace a file of the user's.

    An input and a read-only file are never replaced. A file of another kind is replaced only with `force`.

    Args:
        path: the file to be written. None passes.
        inputs: the files that the command reads.
        columns: the header of the table that will be written, or keys that the JSON object will have.
        replaceable: says whether an existing file is of the output's kind, as `is_model` does. By default
            it must have the `columns` or, where there are none, the `MARK`.
        suffixes: those that the command can write. By default, any.
        force: the user has allowed a file of another kind to be replaced.
        flag: the option that named `path`, for the messages.
    """
    if path is None:
        return
    if suffixes and path.suffix.lower() not in suffixes:
        kinds = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise OutputError(f"{flag} must name a {kinds} file, not {path}.")
    is_loop = os.path.islink(os.path.realpath(path))  # noqa: PTH114  (Path.resolve would raise)
    if is_loop or (path.exists() and not path.is_file()):
        raise OutputError(f"{flag} must name a file, and {path} is not one.")
    if not can_write(path):
        raise OutputError(f"{path.parent} is not a folder that can be written. Choose another {flag}.")
    if not path.exists():
        return
    if any(each and each.exists() and path.samefile(each) for each in inputs):
        raise OutputError(f"{path} is an input, and would be overwritten. Choose another {flag}.")
    refuse_read_only(path)
    if force or path.stat().st_size == 0:
        return
    if not (replaceable(path) if replaceable else _is_earlier_output(path, columns)):
        raise OutputError(
            f"{path} exists, and is of another kind or has other columns than this command writes. "
            f"Choose another {flag}, or add --force to replace it."
        )


def is_model(path: str | os.PathLike[str]) -> bool:
    """Whether the file is a saved model of zsl's. Only its first bytes are read, so torch is not needed."""
    try:
        with zipfile.ZipFile(path) as archive:
            index = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
            if index is None:
                return False
            with archive.open(index) as file:
                start = file.read(64)
    except (OSError, zipfile.BadZipFile):
        return False
    return all(word in start for word in (b"format", b"zsl", b"format_version"))


def _is_earlier_output(path: Path, columns: Sequence[str] | None) -> bool:
    suffix = path.suffix.lower()
    try:
        if columns is not None and suffix == ".json":
            content = json.loads(path.read_bytes())
            return isinstance(content, dict) and set(columns) <= set(content)
        if columns is not None and suffix in (".csv", ".xlsx"):
            # A leading quote is what keeps a spreadsheet from taking a name for a formula.
            return [name.removeprefix("'") for name in _header(path)] == [
                name.removeprefix("'") for name in columns
            ]
        return MARK.encode() in path.read_bytes()
    except (ValueError, csv.Error):
        return False


def _header(path: Path) -> list[str]:
    if path.suffix.lower() == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return next(csv.reader(file), [])

    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(path)
        rows = workbook.get_sheet_by_index(0).to_python(nrows=1)
    except CalamineError:
        return []
    return [str(cell) for cell in rows[0]] if rows and len(workbook.sheet_names) == 1 else []
