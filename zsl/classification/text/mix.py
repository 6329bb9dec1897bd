"""The text side of a method: kernels on several views of the descriptions, to be mixed by weights."""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from zsl.classification.text.descriptions import Parsed, kind_of, require_kind
from zsl.errors import DataError, ZslWarning, listed
from zsl.features.text.articles import ArticleReader
from zsl.kernels.bags import BagKernel
from zsl.kernels.descriptions import DescriptionKernel
from zsl.storage import stored

Readings: TypeAlias = Mapping[str, Sequence[Any]]  # view -> one reading a class


@stored("text_mix", "kernels", "reader", "kind_", "vocabulary_", "vocabulary_view_")
class TextMix:
    """Reading is slow and done once. Fitting the kernels is quick, and repeated for each set of classes.

    A view that is not the `reader`'s gets the descriptions as they are. The paper's method has one such view.
    """

    kind_: str
    vocabulary_: BagKernel  # with a reader: the terms that make a text known
    vocabulary_view_: str

    def __init__(self, kernels: Mapping[str, DescriptionKernel], reader: ArticleReader | None = None) -> None:
        self.kernels, self.reader = dict(kernels), reader

    def read_seen(self, seen: Mapping[Any, Parsed]) -> tuple["TextMix", Readings, Tensor]:
        """A copy fitted to the seen classes, its readings of them, and its (views, n, n) Gram matrices."""
        mix, descriptions = copy(self), list(seen.values())
        mix.kind_ = kind_of(descriptions[0])
        mix.reader = self.reader and self.reader.fit(descriptions)  # type: ignore[arg-type]
        readings = mix._read(seen)
        mix = mix.fit(readings)
        grams = mix.compare(readings)
        if not grams.any():
            raise DataError("The seen classes' descriptions are all alike. Describe what tells them apart.")
        if mix.reader:
            # Stop words alone say nothing, unless the seen classes have nothing else.
            has_content = any(len(terms) for terms, _ in readings["appearance"])
            mix.vocabulary_view_ = "appearance" if has_content else "words"
            mix.vocabulary_ = BagKernel(idf=0).fit(readings[mix.vocabulary_view_])
        elif mix.kind_ == "text":
            report_unknown(list(seen), grams.any(2).any(0), strict=False)
        return mix, readings, grams

    def compare_new(self, descriptions: Mapping[Any, Parsed], strict: bool) -> Tensor:
        """As `compare`. A text with no known word is an error, or without `strict` a row of zeros."""
        require_kind(descriptions, self.kind_)
        readings = self._read(descriptions)
        similarities = self.compare(readings)
        known = similarities.any(2).any(0)
        if self.reader:
            known = torch.from_numpy(self.vocabulary_.knows(readings[self.vocabulary_view_]))
        if self.kind_ == "text":
            report_unknown(list(descriptions), known, strict)
        return similarities * known[:, None]

    def fit(self, readings: Readings) -> "TextMix":
        fitted = copy(self)
        fitted.kernels = {name: kernel.fit(readings[name]) for name, kernel in self.kernels.items()}
        return fitted

    def compare(self, readings: Readings) -> Tensor:
        """(views, m, n) similarities to the seen classes, in float64 on the CPU."""
        each = [kernel.compare(readings[name]).detach().cpu() for name, kernel in self.kernels.items()]
        similarities = torch.stack(each).double()
        if not similarities.isfinite().all():
            raise DataError("A text kernel returned NaN or infinity. Check it, and the text features.")
        return similarities

    def _read(self, described: Mapping[Any, Parsed]) -> Readings:
        descriptions = list(described.values())
        read = self.reader.read(list(described), descriptions) if self.reader else {}  # type: ignore[arg-type]
        return dict.fromkeys(self.kernels, descriptions) | read


def centred_gram(gram: Tensor, nugget: float) -> Tensor:
    """G = H(G₀ + nugget·I)H, where H takes off the mean.

    The nugget is centred too: if G could express a constant offset, the negatives' hinges would go slack.
    """
    padded = (gram + gram.T) / 2 + nugget * torch.eye(len(gram), dtype=gram.dtype, device=gram.device)
    padded = padded - padded.mean(0)
    return padded - padded.mean(1, keepdim=True)


def centred_similarities(similarities: Tensor, seen_means: Tensor) -> Tensor:
    """g(e) = H(g₀(e) − G₀1/n). A row of zeros, of which nothing is known, stays so."""
    shifted = (similarities - seen_means) * similarities.any(1, keepdim=True)
    return shifted - shifted.mean(1, keepdim=True)


def of_classes(readings: Readings, classes: np.ndarray) -> Readings:
    return {view: [each[at] for at in classes.tolist()] for view, each in readings.items()}


def report_unknown(names: Sequence[Any], known: Tensor, strict: bool) -> None:
    if unknown := [name for name, is_known in zip(names, known.tolist(), strict=True) if not is_known]:
        fault = f"The description of {listed(unknown)} has no word that the model knows"
        if strict:
            raise DataError(f"{fault}. Describe it in the kind of words that describe the seen classes.")
        warnings.warn(f"{fault}, so its classifier is neutral.", ZslWarning, stacklevel=3)
