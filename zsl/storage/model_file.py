"""Writing and opening the file."""

import os
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from zsl import __version__
from zsl.arrays import resolve_device
from zsl.errors import ModelFileError, OutputError, ZslError
from zsl.files import atomic_write
from zsl.storage import format1, format2
from zsl.storage.tree import Decoder, Encoder

FORMAT_VERSION = 3
_MIGRATIONS = {1: format1.migrate, 2: format2.migrate}  # each to the next version


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`, leaving any earlier file whole if that fails."""
    content = {
        "format": "zsl",
        "format_version": FORMAT_VERSION,
        "zsl_version": __version__,
        "model": Encoder(model).encode(model, "model"),
    }
    try:
        with atomic_write(path) as partial, partial.open("wb") as file:
            torch.save(content, file)
    except (OSError, RuntimeError) as error:
        raise OutputError(
            f"Could not write {path} ({error.__context__ or error}). It is unchanged."
        ) from error


def load(path: str | os.PathLike[str], parts: Mapping[str, object] | None = None, device: str = "cpu") -> Any:
    """Open a saved model of any kind, from this release or an earlier one.

    Args:
        path: a file that a model's `save` wrote.
        parts: a file holds no code, so hand over each part of your own by the name of the argument that it
            was given as: `{"image_kernel": MyKernel()}`. `image_features` also replaces a built-in
            extractor, such as one whose folder has moved.
        device: where the model will work, wherever it was saved.
    """
    target = resolve_device(device)
    content = _read(Path(path))
    try:
        tree = content["model"]
        for version in range(content["format_version"], FORMAT_VERSION):
            tree = _MIGRATIONS[version](tree)
        return Decoder(parts or {}, target).decode(tree)
    except ZslError as error:
        raise ModelFileError(f"{path}: {error}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelFileError(
            f"{path} is damaged ({error!r}). Restore it from a copy, or train again."
        ) from error


def require_model_file(path: Path) -> None:
    graph = path / "model.onnx" if path.is_dir() else path.with_suffix(".onnx")
    if graph.is_file() and not zipfile.is_zipfile(path) and (graph == path or not path.is_file()):
        raise ModelFileError(
            f"{graph} is an exported model, which only `zsl predict` takes. "
            "Give the model.pt that it was exported from."
        )
    if not path.is_file():
        raise ModelFileError(f"There is no model file at {path}.")


def _read(path: Path) -> dict[str, Any]:
    require_model_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            # torch does not verify the checksums that it writes.
            if archive.testzip() is not None:
                raise ModelFileError(f"{path} is damaged. Restore it from a copy, or train again.")
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (zipfile.BadZipFile, pickle.UnpicklingError, EOFError, RuntimeError) as error:
        raise ModelFileError(f"{path} is cut short or is not a zsl model file.") from error
    ours = isinstance(content, dict) and content.get("format") == "zsl"
    if not ours or not isinstance(content.get("format_version"), int):
        raise ModelFileError(f"{path} is not a zsl model file.")
    if content["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {content['format_version']}, newer than the {FORMAT_VERSION} "
            f"that zsl {__version__} reads. Upgrade zsl."
        )
    return content
