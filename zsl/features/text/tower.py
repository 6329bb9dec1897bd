"""The text half of a CLIP or SigLIP model."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn.functional import normalize

from zsl.arrays import resolve_device
from zsl.errors import ZslError
from zsl.features.images.backbone import has_bfloat16
from zsl.features.text.cache import cached_rows
from zsl.features.weights import MODEL_FILES, checksum_of, model_files, revision_of
from zsl.storage import stored

_PROJECTIONS = {"siglip": "text_model.head.weight", "clip": "text_projection.weight"}


class Checkpoint(NamedTuple):
    kind: str  # "siglip" or "clip"
    width: int  # of an embedding
    scale: float  # times a cosine, it gives the model's logit
    bias: float | None = None  # with it, a logit is the log-odds that a text fits an image. CLIP has none.


@stored("text_tower", "model", "checksum", "revision")
@dataclass(frozen=True)
class TextTower:
    """Embeds texts where the same model embeds images.

    `model` is a folder or a name on the Hugging Face hub. With a `checksum`, other weights are refused.
    """

    model: str
    checksum: str | None = None
    revision: str | None = None

    def pinned(self) -> "TextTower":
        """A copy that accepts only the files that are there now, from any working folder."""
        folder, files = Path(self.model).expanduser(), self._files()
        if folder.is_dir():
            return TextTower(str(folder.resolve()), checksum_of(files))
        return TextTower(self.model, checksum_of(files), revision_of(files))

    def checkpoint(self) -> Checkpoint:
        """What the files' headers say. No network is loaded."""
        config, weights = self._files()
        try:
            kind = json.loads(config.read_bytes())["model_type"]
            with safe_open(weights, "pt") as tensors:
                width = tensors.get_slice(_PROJECTIONS[kind]).get_shape()[0]
                scale = tensors.get_tensor("logit_scale").float().exp().item()
                bias = tensors.get_tensor("logit_bias").item() if kind == "siglip" else None
                return Checkpoint(kind, width, scale, bias)
        except (KeyError, SafetensorError, TypeError, ValueError) as error:
            raise ZslError(
                f"{self.model!r} is damaged, or is no model of the CLIP or SigLIP kind."
            ) from error

    def embed(self, texts: Sequence[str], device: str = "cpu") -> Tensor:
        """(n, width) at unit length, on the CPU. The network is not loaded when the cache has every text."""
        place = resolve_device(device)
        precision = "bfloat16" if has_bfloat16(place) else "float32"
        name = f"{checksum_of(self._files())[:32]}-{precision}"
        batch = 16 if place.type == "cpu" else 256
        return cached_rows(name, texts, lambda some: _encode(some, *_load(self.pinned(), place)), batch)

    def _files(self) -> list[Path]:
        files = model_files(self.model, MODEL_FILES, self.revision)
        if self.checksum is not None and (found := checksum_of(files)) != self.checksum:
            raise ZslError(
                f"The weights of {self.model!r} (SHA-256 {found[:12]}) are not those that the model was "
                f"made with ({self.checksum[:12]}). Restore those, or make it again."
            )
        return files

    def _folder(self) -> Path:
        """That of the weights, with the tokenizer's files beside them."""
        (settings,) = model_files(self.model, ["tokenizer_config.json"], self.revision)
        if not Path(self.model).is_dir():
            pieces = b'"SiglipTokenizer"' in settings.read_bytes()
            model_files(self.model, ["spiece.model" if pieces else "tokenizer.json"], self.revision)
        return settings.parent


def pretrained(folder: Path) -> Any:
    """Both towers, as `transformers` builds them."""
    from transformers import AutoModel

    with _quietly(), torch.random.fork_rng([]):
        network, report = AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    if report["missing_keys"]:
        raise ValueError(f"it has no weights for {min(report['missing_keys'])}.")
    return network


@lru_cache(maxsize=1)
def _load(tower: TextTower, device: torch.device) -> tuple[Any, Any]:
    from transformers import AutoTokenizer

    folder = tower._folder()
    try:
        network = pretrained(folder)
        with _quietly():
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # `tokenizers` raises the bare class
        cause = str(error).strip().partition("\n")[0]
        raise ZslError(f"{tower.model!r} is damaged, or lacks its tokenizer: {cause}") from error
    del network.vision_model
    return tokenizer, network.to(device, torch.bfloat16 if has_bfloat16(device) else torch.float32)


@torch.no_grad()
def _encode(texts: list[str], tokenizer: Any, network: Any) -> np.ndarray:
    # SigLIP was trained on padding to the full length, and with no mask. CLIP never looks past a text's end.
    is_siglip = network.config.model_type == "siglip"
    ids = tokenizer(
        [text.lower() for text in texts],
        padding="max_length" if is_siglip else "longest",
        truncation=True,
        max_length=network.config.text_config.max_position_embeddings,
        return_tensors="pt",
    )["input_ids"]
    pooled = network.text_model(input_ids=ids.to(network.logit_scale.device)).pooler_output
    return normalize((pooled if is_siglip else network.text_projection(pooled)).float()).cpu().numpy()


@contextmanager
def _quietly() -> Iterator[None]:
    """`transformers` draws a bar, and warns of token numbers in SigLIP's published config."""
    from transformers.utils import logging

    verbosity, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bar:
            logging.enable_progress_bar()
