"""How a sentence encoder asks to be used, in the files that sentence-transformers publishes it with."""

import re
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from zsl.errors import UnsupportedError, listed
from zsl.features.weights import ModelFiles


def _mean(states: Tensor, weights: Tensor) -> Tensor:
    return (states * weights).sum(1) / weights.sum(1).clamp_min(1)


# From token vectors (n, tokens, d), and (n, tokens, 1) that is 0 for the padding at the end.
_POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, real: states[:, 0],
    "max": lambda states, real: states.masked_fill(real == 0, -torch.inf).amax(1),
    "mean": _mean,
    "mean_sqrt_len": lambda states, real: _mean(states, real) * real.sum(1).sqrt(),
    "weightedmean": lambda states, real: _mean(states, real * real.cumsum(1)),
    "lasttoken": lambda states, real: _mean(states, real * (real.cumsum(1) == real.sum(1, keepdim=True))),
}


def pooled(states: Tensor, real: Tensor, pooling: str) -> Tensor:
    """One vector a row. Several poolings, as in `cls+mean`, stand side by side."""
    return torch.cat([_POOLINGS[mode](states, real[..., None]) for mode in pooling.split("+")], dim=1)


def checked_pooling(pooling: str, model: str) -> str:
    if not set(pooling.split("+")) <= set(_POOLINGS):
        raise UnsupportedError(
            f"The encoder {model!r} asks for the pooling {pooling!r}. zsl has {listed(_POOLINGS, 9)}."
        )
    return pooling


def own_pooling(files: ModelFiles) -> str:
    """The mean, for an encoder that does not say."""
    settings = files.settings("1_Pooling/config.json")
    if not settings.get("include_prompt", True) or files.has("2_Dense/config.json"):
        raise UnsupportedError(
            f"The encoder {files.model!r} has a dense layer after its pooling, or pools without its prompt, "
            "and zsl does neither. Choose another encoder."
        )
    flags = [key.removeprefix("pooling_mode_") for key in settings if key.startswith("pooling_mode_")]
    modes = settings.get("pooling_mode") or [flag for flag in flags if settings[f"pooling_mode_{flag}"]]
    named = "+".join([modes] if isinstance(modes, str) else modes)
    return re.sub("_tokens?", "", named) or "mean"


def own_prompt(files: ModelFiles) -> str:
    """Its default prompt, or else the one for documents, which descriptions are."""
    settings = files.settings("config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    for name in settings.get("default_prompt_name"), "document", "passage", "corpus":
        if prompts.get(name):
            return prompts[name]
    # The E5 models name theirs only in their model cards: "query: " for texts that are used as features.
    is_e5 = re.fullmatch(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", Path(files.model).name)
    return "query: " if is_e5 else ""
