"""How a sentence encoder asks to be used, in the files that sentence-transformers publishes it with."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from zsl.errors import ZslError, ZslWarning, listed
from zsl.features.weights import settings_file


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
        raise ZslError(
            f"The encoder {model!r} asks for the pooling {pooling!r}. zsl has {listed(_POOLINGS, 9)}."
        )
    return pooling


def own_pooling(model: str, revision: str | None) -> str:
    """The mean, for an encoder that does not say."""
    settings = settings_file(model, "1_Pooling/config.json", revision)
    if not settings.get("include_prompt", True) or settings_file(model, "2_Dense/config.json", revision):
        message = (
            f"The encoder {model!r} has a dense layer after its pooling, or pools without its prompt. "
            "zsl does neither, so its embeddings differ from the published ones."
        )
        warnings.warn(message, ZslWarning, stacklevel=2)
    flags = [key.removeprefix("pooling_mode_") for key in settings if key.startswith("pooling_mode_")]
    modes = settings.get("pooling_mode") or [flag for flag in flags if settings[f"pooling_mode_{flag}"]]
    named = "+".join([modes] if isinstance(modes, str) else modes)
    return re.sub("_tokens?", "", named) or "mean"


def own_prompt(model: str, revision: str | None) -> str:
    """Its default prompt, or else the one for documents, which descriptions are."""
    settings = settings_file(model, "config_sentence_transformers.json", revision)
    prompts = settings.get("prompts") or {}
    for name in settings.get("default_prompt_name"), "document", "passage", "corpus":
        if prompts.get(name):
            return prompts[name]
    # The E5 models name theirs only in their model cards: "query: " for texts that are used as features.
    is_e5 = re.fullmatch(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", Path(model).name)
    return "query: " if is_e5 else ""
