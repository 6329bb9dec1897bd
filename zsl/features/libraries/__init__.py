"""Running a checkpoint through the library that it was published for. Each library has a module here.

A module has `image_model(files)` and, if its checkpoints can read text, `text_model(files)`.
"""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn

from zsl.errors import UnreadableFileError, UnsupportedError, ZslError
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.weights import ModelFiles


class ImageModel(NamedTuple):
    network: nn.Module  # from batches of what `transform` gives to (n, d)
    transform: Callable[[Image.Image], Sequence[Tensor]] | None = None  # the library's own preprocessing
    steps: Preprocessing | None = None  # what that seems to do, by its settings


class TextModel(NamedTuple):
    network: nn.Module  # from token numbers (n, length) to (n, d)
    tokenize: Callable[[list[str]], Tensor]
    token_embedding: nn.Module


class Call(nn.Module):
    """`function(module, *inputs)` as a network."""

    def __init__(self, module: nn.Module, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.module, self.function = module, function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(self.module, *inputs)


def library_of(files: ModelFiles) -> Any:
    """The module that loads these files. Call it within `loading`, since it refuses any that bring code."""
    if setting := next(_foreign_settings(files.config), None):
        raise UnsupportedError(
            f"{files.model!r} sets {setting}, which needs code or files from elsewhere, and zsl runs no "
            "code from a checkpoint. Use its plain, unquantised weights."
        )
    for path in files.weights():
        if path.suffix != ".safetensors":  # not every release of every library unpickles safely
            torch.load(path, "meta", weights_only=True)
    return import_module(f"zsl.features.libraries.from_{files.library}")


def _foreign_settings(config: dict[str, Any]) -> Iterator[str]:
    """Those that make a library fetch code from the hub, or read weights that the checksum does not cover."""
    for key, value in config.items():
        names_a_kernel = "_implementation" in key and "/" in str(value)
        if names_a_kernel or (
            value and key in ("trust_remote_code", "quantization_config", "transformers_weights")
        ):
            yield key
        elif isinstance(value, dict):
            yield from _foreign_settings(value)


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Keep the caller's seed, silence the libraries' notes, and tell a damaged file from a foreign one."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with torch.random.fork_rng([]), torch.inference_mode(False):
            yield
    except (ZslError, MemoryError):
        raise
    except pickle.UnpicklingError as error:
        raise UnsupportedError(
            f"{model!r} is not a state dict of tensors, and zsl runs no code from it."
        ) from error
    except Exception as error:  # The libraries raise every class, the bare one too.
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, SafetensorError | EOFError) or "PytorchStreamReader" in cause:
            raise UnreadableFileError(f"{model!r} is damaged ({cause}). Get its files again.") from error
        raise UnsupportedError(f"{model!r} is not supported: {type(error).__name__}: {cause}") from error
    finally:
        logging.disable(level)
