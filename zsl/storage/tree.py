"""Between a model and a tree of tensors and plain values."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zsl.errors import ModelFileError
from zsl.storage.parts import declaration_named, declaration_of

_DTYPES = {str(dtype): dtype for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)}


class Encoder:
    def __init__(self, model: object) -> None:
        self.arguments = list(getattr(model, "__dict__", {}).values())
        self.tensors: dict[int, tuple[Tensor, Tensor]] = {}  # so that a shared tensor is stored once
        self.slots: dict[type, list[str]] = {}

    def encode(self, value: Any, field: str) -> Any:
        """`field` is the name that `value` is stored under."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, Tensor):
            if id(value) not in self.tensors:
                self.tensors[id(value)] = value, value.detach().to("cpu", copy=True)
            return self.tensors[id(value)][1]
        if isinstance(value, np.ndarray):
            numeric = value.dtype.kind in "biuf"
            items = torch.from_numpy(value.copy()) if numeric else self.encode(value.tolist(), field)
            return {"kind": "array", "items": items, "objects": value.dtype == object}
        if isinstance(value, PurePath | torch.device | torch.dtype):
            kind = "path" if isinstance(value, PurePath) else type(value).__name__
            return {"kind": kind, "name": str(value)}
        if isinstance(value, list | tuple):
            items = [self.encode(item, field) for item in value]
            return {"kind": "tuple" if isinstance(value, tuple) else "list", "items": items}
        if isinstance(value, Mapping):
            pairs = [[self.encode(key, field), self.encode(item, field)] for key, item in value.items()]
            return {"kind": "dict", "items": pairs}
        return self._part(value, field)

    def _part(self, part: Any, field: str) -> dict[str, Any]:
        declared = declaration_of(type(part))
        if declared is None:
            weights = self.encode(part.state_dict(), field) if isinstance(part, nn.Module) else None
            slot = self._slot(part, field)
            return {"kind": "own", "slot": slot, "type": type(part).__qualname__, "weights": weights}
        if hasattr(part, "for_saving"):
            part = part.for_saving()
        state = {
            name: self.encode(getattr(part, attribute), name)
            for name, attribute in declared.attributes.items()
            if hasattr(part, attribute)  # a part may not be fitted yet
        }
        return {"kind": "part", "name": declared.name, "state": state}

    def _slot(self, part: object, field: str) -> str:
        """A user's part is asked for by the argument that it was given as, wherever its copies are."""
        slots = self.slots.setdefault(type(part), [field])
        if any(part is argument for argument in self.arguments):
            slots.append(field)
        return field if field in slots else slots[0]


class Decoder:
    def __init__(self, own_parts: Mapping[str, object], device: torch.device) -> None:
        self.own_parts, self.device = own_parts, device
        self.tensors: dict[int, Tensor] = {}  # so that a shared tensor stays shared on a GPU

    def decode(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            if id(value) not in self.tensors:
                self.tensors[id(value)] = value.to(self.device)
            return self.tensors[id(value)]
        if not isinstance(value, dict):
            return value
        match value["kind"]:
            case "array" if isinstance(value["items"], Tensor):
                return value["items"].numpy()
            case "array":
                return np.array(self.decode(value["items"]), object if value["objects"] else None)
            case "path":
                return Path(value["name"])
            case "device":
                return self.device
            case "dtype":
                return _DTYPES[value["name"]]
            case "list" | "tuple":
                items = [self.decode(item) for item in value["items"]]
                return tuple(items) if value["kind"] == "tuple" else items
            case "dict":
                return {self.decode(key): self.decode(item) for key, item in value["items"]}
            case "own":
                return self._own_part(value)
            case "part":
                return self._built_in_part(value)
        raise KeyError(value["kind"])

    def _own_part(self, value: dict[str, Any]) -> object:
        if value["slot"] not in self.own_parts:
            raise ModelFileError(
                f"the model uses your own {value['type']}, which a file cannot hold. Hand it over: "
                f"zsl.load(path, parts={{{value['slot']!r}: ...}})."
            )
        part = self.own_parts[value["slot"]]
        if isinstance(part, nn.Module) and value["weights"] is not None:
            try:
                part.to(self.device).load_state_dict(self.decode(value["weights"]))
            except RuntimeError as error:
                raise ModelFileError(
                    f"the {value['slot']} handed over does not fit the stored weights."
                ) from error
        return part

    def _built_in_part(self, value: dict[str, Any]) -> object:
        declared = declaration_named(value["name"])
        state = {name: self.decode(item) for name, item in value["state"].items()}
        if "image_features" in state:  # its files live outside the model, and may have moved
            state["image_features"] = self.own_parts.get("image_features", state["image_features"])
        part: Any = object.__new__(declared.cls)
        vars(part).update({declared.attributes[name]: item for name, item in state.items()})
        if hasattr(part, "after_loading"):
            part.after_loading()
        return part
