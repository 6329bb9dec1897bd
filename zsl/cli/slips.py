"""The likely slips in a `zsl add-class`, each of which would give a wrong model and no error."""

import argparse
import os
import shlex
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zsl.data.names import match_names, near_pairs
from zsl.errors import DataError, SettingError, ZslWarning, listed


def refuse_paths(args: argparse.Namespace) -> None:
    """Refuse paths where words belong. Unlike Path's own, these tests do not raise for a long text."""
    for text in filter(os.path.isfile, args.text):
        raise SettingError(f"--text takes the description itself, and {text!r} is a file. Give it as --file.")
    name = args.name or ""
    if os.path.isfile(name):  # noqa: PTH113
        raise SettingError(f"{name!r} is a file, not a class's name. Give it as --descriptions or --images.")
    if os.path.isdir(name) and os.sep in name:  # noqa: PTH112
        raise SettingError(f"{name!r} is a folder, not a class's name. Name the class, and add --images.")
    if os.path.isdir(name) and not args.images:  # noqa: PTH112
        _warn(f"{name!r} is taken as the class's name. To read that folder too, give it as --images.")


def check_subfolders(folder: Path, images: Sequence[Path], name: Any, classes: Sequence[Any]) -> None:
    """Refuse folders that are named after other classes."""
    inside = (image.relative_to(folder).parts for image in images if image.is_relative_to(folder))
    subfolders = sorted({part for parts in inside for part in parts[:-1]})
    # Numbered folders may be days or batches as well as classes.
    matched = {
        each: other for each, other in match_names(subfolders, classes).items() if not each.isdecimal()
    }
    if others := [each for each, other in matched.items() if other != name]:
        raise DataError(
            f"{folder} has folders of other classes, {listed(others)}, and every image would count as "
            f"{str(name)!r}. Give --images the folder of one class, or give them all to `zsl update`."
        )
    if len(subfolders) > 1:
        _warn(
            f"{folder}: the images in {listed(subfolders)} all count as {str(name)!r}. "
            "If each folder is a class, remove this one and add them one by one."
        )


def warn_of_near_names(new: Sequence[Any], earlier: Sequence[Any], model: Path) -> None:
    for name, other in near_pairs(map(str, new), map(str, earlier)):
        undo = shlex.join(["zsl", "rename-class", str(model), name, other, "--merge"])
        _warn(f"{name!r} is a new class. Is it the same as {other!r}? If so, join them with: {undo}")


def _warn(message: str) -> None:
    warnings.warn(message, ZslWarning, stacklevel=3)
