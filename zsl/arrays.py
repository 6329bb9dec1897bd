"""Users' arrays as checked tensors, on a device that has room for the work."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.errors import DataError, LimitError, SettingError
from zsl.memory import available_memory


def resolve_device(device: str | torch.device) -> torch.device:
    """`"auto"` is this process's GPU where there is one, and the CPU elsewhere."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        resolved = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise SettingError(f"Unknown device {device!r}: use 'auto', 'cpu', 'cuda' or 'cuda:N'.") from error
    if resolved.type == "cuda" and (resolved.index or 0) >= torch.cuda.device_count():
        raise SettingError(f"The device {str(device)!r} is not on this machine: use 'auto' or 'cpu'.")
    return resolved


def as_tensor(values: Any, what: str, dtype: torch.dtype = torch.float32, first_row: int = 0) -> Tensor:
    """Finite numbers as a tensor. `what` names them in an error, whose rows count from `first_row`."""
    if isinstance(values, Tensor):
        tensor = values.detach().to(dtype)
    else:
        try:
            exact = np.float32 if dtype == torch.float32 else np.float64
            tensor = torch.from_numpy(np.array(values, dtype=exact, order="C")).to(dtype)
        except (TypeError, ValueError) as error:
            raise DataError(f"{what} must be numbers, in rows of one length ({error}).") from error
    finite = torch.atleast_1d(tensor.isfinite())
    if not finite.all():
        row = first_row + int((~finite).nonzero()[0, 0])
        raise DataError(f"{what}: row {row} (from 0) holds NaN or infinity. Remove or repair it.")
    return tensor


def as_numpy(values: Any) -> np.ndarray:
    """An array, from a tensor on any device or anything that NumPy takes."""
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)


def free_memory(device: torch.device) -> int:
    """Bytes that can still be allocated on `device`."""
    if device.type != "cuda":
        return available_memory()
    held_by_torch = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + held_by_torch


def require_memory(needed: float, device: torch.device, what: str, advice: str) -> None:
    """Refuse work that cannot fit, before it starts."""
    free = free_memory(device)
    if needed > free:
        raise LimitError(
            f"{what} needs {needed / 2**30:,.1f} GiB, "
            f"and {device} has {free / 2**30:,.1f} GiB free: {advice}."
        )
