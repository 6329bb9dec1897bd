"""Saved models: one versioned file of tensors and plain values, which never runs code when opened."""

import os
import pickle
import zipfile
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from zsl import __version__
from zsl.arrays import resolve_device
from zsl.errors import ZslError
from zsl.files import atomic_write

FORMAT_VERSION = 1

# Importing these registers every built-in part. No name from a file is ever imported.
_PACKAGES = ("zsl.kernels", "zsl.features", "zsl.classification", "zsl.regression")
_PARTS: dict[str, type] = {}
_DTYPES = {str(dtype): dtype for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)}

Part = TypeVar("Part", bound=type)


def stored(name: str) -> Callable[[Part], Part]:
    """Let a built-in class be saved under `name`, which must never change.

    Its attributes are stored. A class that keeps more than it should store defines
    `stored_state() -> dict`, and one with work to do on opening defines `restore(state)`.
    """

    def register(cls: Part) -> Part:
        _PARTS[name] = cls
        return cls

    return register


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`, leaving any earlier file whole if that fails."""
    content = {
        "format": "zsl",
        "format_version": FORMAT_VERSION,
        "zsl_version": __version__,
        "model": _encode(model, "model", {}),
    }
    try:
        with atomic_write(path) as partial, partial.open("wb") as file:
            torch.save(content, file)
    except (OSError, RuntimeError) as error:
        raise ZslError(f"Could not write {path} ({error.__context__ or error}). It is unchanged.") from error


def load(path: str | os.PathLike[str], parts: Mapping[str, object] | None = None, device: str = "cpu") -> Any:
    """Open a saved classifier or hyper-process model on `device`.

    A file holds no code, so hand over each part of your own by the name of the argument that it was
    given as: `load(path, parts={"image_kernel": MyKernel()})`.
    """
    target = resolve_device(device)
    content = _read(Path(path))
    for package in _PACKAGES:
        import_module(package)
    try:
        return _decode(content["model"], parts or {}, target)
    except ZslError as error:
        raise ZslError(f"{path}: {error}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ZslError(f"{path} is damaged ({error!r}). Restore it from a copy, or train again.") from error


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ZslError(f"There is no model file at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            # torch does not verify the checksums that it writes.
            if archive.testzip() is not None:
                raise ZslError(f"{path} is damaged. Restore it from a copy, or train again.")
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (zipfile.BadZipFile, pickle.UnpicklingError, EOFError, RuntimeError) as error:
        raise ZslError(f"{path} is cut short or is not a zsl model file.") from error
    ours = isinstance(content, dict) and content.get("format") == "zsl"
    if not ours or not isinstance(content.get("format_version"), int):
        raise ZslError(f"{path} is not a zsl model file.")
    if content["format_version"] > FORMAT_VERSION:
        raise ZslError(
            f"{path} has format version {content['format_version']}, newer than the {FORMAT_VERSION} "
            f"that zsl {__version__} reads. Upgrade zsl."
        )
    return content


def _encode(value: Any, slot: str, tensors: dict[int, tuple[Tensor, Tensor]]) -> Any:
    """`slot` is the attribute that holds `value`; `tensors` keeps a shared tensor from being stored twice."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Tensor):
        if id(value) not in tensors:
            tensors[id(value)] = value, value.detach().to("cpu", copy=True)
        return tensors[id(value)][1]
    if isinstance(value, np.ndarray):
        numeric = value.dtype.kind in "biuf"
        items = torch.from_numpy(value.copy()) if numeric else _encode(value.tolist(), slot, tensors)
        return {"kind": "array", "items": items, "objects": value.dtype == object}
    if isinstance(value, PurePath | torch.device | torch.dtype):
        return {"kind": "path" if isinstance(value, PurePath) else type(value).__name__, "name": str(value)}
    if isinstance(value, list | tuple):
        items = [_encode(item, slot, tensors) for item in value]
        return {"kind": "tuple" if isinstance(value, tuple) else "list", "items": items}
    if isinstance(value, Mapping):
        pairs = [[_encode(key, slot, tensors), _encode(item, slot, tensors)] for key, item in value.items()]
        return {"kind": "dict", "items": pairs}
    name = next((name for name, cls in _PARTS.items() if cls is type(value)), None)
    if name is None:
        weights = _encode(value.state_dict(), slot, tensors) if isinstance(value, nn.Module) else None
        return {"kind": "own", "slot": slot, "type": type(value).__qualname__, "weights": weights}
    state = value.stored_state() if hasattr(value, "stored_state") else vars(value)
    fields = {key: _encode(item, key.strip("_"), tensors) for key, item in state.items()}
    return {"kind": "part", "name": name, "state": fields}


def _decode(value: Any, parts: Mapping[str, object], device: torch.device) -> Any:
    if isinstance(value, Tensor):
        return value.to(device)
    if not isinstance(value, dict):
        return value
    match value["kind"]:
        case "array" if isinstance(value["items"], Tensor):
            return value["items"].numpy()
        case "array":
            return np.array(_decode(value["items"], parts, device), object if value["objects"] else None)
        case "path":
            return Path(value["name"])
        case "device":
            return device
        case "dtype":
            return _DTYPES[value["name"]]
        case "list" | "tuple":
            items = [_decode(item, parts, device) for item in value["items"]]
            return tuple(items) if value["kind"] == "tuple" else items
        case "dict":
            return {_decode(key, parts, device): _decode(item, parts, device) for key, item in value["items"]}
        case "own":
            return _own_part(value, parts, device)
        case "part":
            return _built_in_part(value, parts, device)
    raise KeyError(value["kind"])


def _own_part(value: dict[str, Any], parts: Mapping[str, object], device: torch.device) -> object:
    if value["slot"] not in parts:
        raise ZslError(
            f"the model uses your own {value['type']}, which a file cannot hold. Hand it over: "
            f"zsl.load(path, parts={{{value['slot']!r}: ...}})."
        )
    part = parts[value["slot"]]
    if isinstance(part, nn.Module) and value["weights"] is not None:
        try:
            part.to(device).load_state_dict(_decode(value["weights"], parts, device))
        except RuntimeError as error:
            raise ZslError(f"the {value['slot']} handed over does not fit the stored weights.") from error
    return part


def _built_in_part(value: dict[str, Any], parts: Mapping[str, object], device: torch.device) -> object:
    if value["name"] not in _PARTS:
        raise ZslError(f"zsl {__version__} has no part named {value['name']!r}. Upgrade zsl.")
    part: Any = object.__new__(_PARTS[value["name"]])
    state = {key: _decode(item, parts, device) for key, item in value["state"].items()}
    if hasattr(part, "restore"):
        part.restore(state)
    else:
        vars(part).update(state)
    return part
