"""A stand-in CUDA device, which finds placement faults and counts launches on a machine with no GPU.

The numbers stay on the CPU. A tensor that would be on the GPU is marked, reports `cuda:0`, and follows CUDA's
rules: no mixing with host tensors, no `.numpy()`, no host generator, and LU without pivots where asked.
Streams do nothing, and a non-blocking copy is no wait unless it comes from memory that is not pinned.
It proves nothing about speed, or about CUDA's own kernels, and it does not see inside a backward pass.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from threading import current_thread
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

ATTRIBUTES = {"device": torch.device("cuda", 0), "is_cuda": True, "is_cpu": False}
MOVES = {"to", "cuda", "cpu", "type_as"}
INDEXING = {"__getitem__", "index_put", "index_put_"}
MAY_MIX_DEVICES = {
    "copy_",
    "_has_compatible_shallow_copy_type",
    "__set__",
    "view_as",
    "expand_as",
    "reshape_as",
}
# The host needs their values, or the size of their result, or checks them for failure.
WAITING = {
    "item", "tolist", "__bool__", "__float__", "__int__", "__index__", "nonzero", "unique", "bincount",
    "masked_select", "equal", "allclose", "linalg_cholesky", "linalg_solve", "linalg_inv", "linalg_eigh",
    "linalg_svd", "linalg_lu_factor", "linalg_pinv", "linalg_lstsq",
}  # fmt: skip
CUDA_ANSWERS: dict[str, Any] = {
    "is_available": True, "device_count": 1, "current_device": 0, "get_device_capability": (7, 0),
    "get_device_name": "stand-in", "mem_get_info": (2**34, 2**34), "get_rng_state_all": [],
    "memory_reserved": 0, "memory_allocated": 0,
    "is_current_stream_capturing": False, "is_bf16_supported": False,
    **dict.fromkeys(["empty_cache", "synchronize", "init", "_lazy_init", "set_rng_state_all"]),
}  # fmt: skip


@dataclass
class Counts:
    launches: int = 0  # calls on the GPU that give a tensor which is not a view
    waits: int = 0  # of the host, for the GPU
    copies: int = 0  # between the two


@contextmanager
def standin_gpu() -> Iterator[Counts]:
    """Inside it the machine has one GPU, whose work is counted.

    Example:
        >>> with standin_gpu() as counts:
        ...     total = torch.ones(3).cuda().sum().item()
        >>> counts
        Counts(launches=1, waits=2, copies=1)
    """
    with ExitStack() as stack:
        for name, answer in CUDA_ANSWERS.items():
            stack.enter_context(mock.patch.object(torch.cuda, name, _always(answer)))
        stack.enter_context(
            mock.patch.object(torch._C, "_cuda_clearCublasWorkspaces", _always(None), create=True)
        )
        stack.enter_context(mock.patch.object(torch.accelerator, "current_accelerator", _always(None)))
        device = stack.enter_context(_StandIn())

        class Queue:  # a stream or an event
            __init__ = wait_stream = record = _always(None)
            synchronize = device.wait

        parts = {"Stream": Queue, "Event": Queue, "current_stream": Queue, "stream": nullcontext}
        stack.enter_context(mock.patch.multiple(torch.cuda, set_device=device.join, **parts))
        stack.enter_context(mock.patch.object(Tensor, "record_stream", _always(None)))
        yield device.counts


class _StandIn(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.counts, self.thread = Counts(), current_thread()

    def wait(self) -> None:
        self.counts.waits += 1

    def join(self, *_: Any) -> None:
        """A mode holds for one thread. Another gets it, for good, when it chooses its device."""
        if current_thread() is not self.thread:
            self.__enter__()

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        tensors = _tensors_in((args, kwargs))
        on_gpu = any(map(_is_marked, tensors))
        attribute = getattr(getattr(func, "__self__", None), "__name__", "")
        if name == "__get__" and on_gpu:
            return ATTRIBUTES[attribute] if attribute in ATTRIBUTES else _mark(func(*args), True)
        if name == "__set__" and attribute == "data":
            _mark(args[0], _is_marked(args[1]))
            return func(*args)
        if name == "empty" and kwargs.pop("pin_memory", False):
            vars((pinned := func(*args, **kwargs)).untyped_storage())["_pinned"] = True
            return pinned
        if name in MOVES:
            return self._move(func, args, kwargs)
        if name in ("numpy", "__array__") and on_gpu:
            raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
        if name == "_parse_to" or (not on_gpu and kwargs.get("device") is None):
            return func(*args, **kwargs)
        if kwargs.get("device") is None:
            _refuse_mixing(name, args, tensors)
        elif on_gpu := _names_gpu(kwargs["device"]):
            kwargs["device"] = "cpu"
        return self._launch(func, args, kwargs, tensors, on_gpu)

    def _launch(
        self, func: Any, args: Sequence[Any], kwargs: dict[str, Any], tensors: list[Tensor], on_gpu: bool
    ) -> Any:
        name = getattr(func, "__name__", "")
        if on_gpu and type(kwargs.get("generator")) is torch.Generator:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        unpivoted = name == "linalg_lu_factor" and kwargs.get("pivot") is False
        result: Any = _lu_without_pivots(args[0]) if unpivoted else func(*args, **kwargs)
        masked = name in INDEXING and any(tensor.dtype == torch.bool for tensor in tensors[1:])
        self.counts.waits += name in WAITING or masked
        self.counts.launches += any(not tensor._is_view() for tensor in _tensors_in(result))
        if name in ("copy_", "__setitem__"):
            return result
        if any(result is tensor for tensor in tensors) and _is_marked(result) != on_gpu:
            result = result.clone()
        return _mark(result, on_gpu)

    def _move(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Tensor:
        tensor, name = args[0], func.__name__
        to_gpu = {"cuda": True, "cpu": False}.get(name, _is_marked(tensor))
        for value in *args[1:], *kwargs.values():
            if isinstance(value, Tensor | torch.device | str):
                to_gpu = _is_marked(value) if isinstance(value, Tensor) else _names_gpu(value)
        args, kwargs = tree_map(lambda value: "cpu" if _names_gpu(value) else value, (args, kwargs))
        result = tensor if name in ("cuda", "cpu") else func(*args, **kwargs)
        if to_gpu != _is_marked(tensor):
            self.counts.copies += 1
            may_overlap = not to_gpu or "_pinned" in vars(tensor.untyped_storage())
            self.counts.waits += not (kwargs.get("non_blocking") and may_overlap)
            result = result.clone()
        return _mark(result, to_gpu)


def _refuse_mixing(name: str, args: Sequence[Any], tensors: list[Tensor]) -> None:
    """CUDA takes single numbers from the host, and indices, and nothing else."""
    indexing = name in INDEXING or name == "__setitem__"
    operands = [value for value in args[2:3] if isinstance(value, Tensor)] if indexing else tensors
    mixed = any(operand.dim() and not _is_marked(operand) for operand in operands)
    if (mixed or (indexing and not _is_marked(args[0]))) and name not in MAY_MIX_DEVICES:
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but found cuda:0 and cpu in {name}"
        )


def _lu_without_pivots(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """qpth asks for it on a GPU, and torch has none for the CPU."""
    lu = matrix.clone()
    for k in range(lu.shape[-1] - 1):
        lu[..., k + 1 :, k] /= lu[..., k : k + 1, k]
        lu[..., k + 1 :, k + 1 :] -= lu[..., k + 1 :, k, None] * lu[..., k : k + 1, k + 1 :]
    order = torch.arange(1, lu.shape[-1] + 1, dtype=torch.int32)
    return lu, order.expand(lu.shape[:-1]).contiguous()


def _tensors_in(value: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def _is_marked(tensor: Tensor) -> bool:
    return tensor.__dict__.get("_on_gpu", False)


def _mark(value: Any, on_gpu: bool) -> Any:
    for tensor in _tensors_in(value):
        tensor.__dict__["_on_gpu"] = on_gpu
    return value


def _names_gpu(value: Any) -> bool:
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


def _always(answer: Any) -> Callable[..., Any]:
    return lambda *_, **__: answer
