"""The kernels of a mix, each on its own view of the descriptions."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from zsl.classification.text.descriptions import Parsed, kind_of
from zsl.classification.text.unknown_words import report_unknown
from zsl.errors import ZslError, check_number, listed
from zsl.features.text.articles import ArticleReader
from zsl.kernels import ExponentialKernel, GaussianKernel, LinearKernel
from zsl.kernels.bags import BagKernel
from zsl.kernels.descriptions import DescriptionKernel, VectorView
from zsl.storage import stored

Readings: TypeAlias = Mapping[str, Sequence[Any]]  # view -> one reading a class
Weighted: TypeAlias = dict[str, tuple[DescriptionKernel, float]]

# Each view's kernel, and the weight that learning starts from.
TEXT_VIEWS: Weighted = {
    "words": (BagKernel(idf=1), 0.1),
    "lead": (BagKernel(idf=1.5), 0.3),
    "opening": (BagKernel(idf=1), 0.08),
    "appearance": (BagKernel(idf=0), 0.2),
    "pairs": (BagKernel(idf=0), 0.25),
    "embedding": (VectorView(LinearKernel()), 0.05),
    "name": (BagKernel(idf=1), 0.03),
}
VECTOR_VIEWS: Weighted = {
    "linear": (VectorView(LinearKernel()), 0.4),
    "gaussian": (VectorView(GaussianKernel()), 0.3),
    "exponential": (VectorView(ExponentialKernel()), 0.3),
}
OWN_WEIGHT = 0.1


def choose_views(
    texts: bool, encoder: bool, own: Mapping[str, DescriptionKernel], mix: Mapping[str, float] | None
) -> Weighted:
    """The built-in views for texts or vectors and the user's `own`, or those of them that `mix` weights."""
    if not isinstance(own, Mapping) or not isinstance(mix, Mapping | None):
        raise ZslError("mix and text_kernels must each be a dict by the view's name, such as {'lead': 1}.")
    if wrong := [name for name, kernel in own.items() if not isinstance(kernel, DescriptionKernel)]:
        raise ZslError(f"text_kernels {listed(wrong)} must have fit and compare, as DSKernel has.")
    if taken := [name for name in own if name in TEXT_VIEWS]:
        raise ZslError(f"text_kernels {listed(taken)} is the name of a built-in view. Choose another.")
    built_in = TEXT_VIEWS if texts else VECTOR_VIEWS
    views = {name: view for name, view in built_in.items() if encoder or name != "embedding"}
    views |= {name: (kernel, OWN_WEIGHT) for name, kernel in own.items()}
    if mix is None:
        return views
    if unknown := [name for name in mix if name not in views]:
        raise ZslError(f"mix has no view {listed(unknown)} here. Choose among {listed(views, most=20)}.")
    for name, weight in mix.items():
        check_number(f"The weight of {name!r} in mix", weight, least=0)
    if not any(mix.values()):
        raise ZslError("mix needs a view with a weight above 0.")
    return {name: (views[name][0], weight) for name, weight in mix.items() if weight > 0}


@stored("views", "kernels", "reader", "kind_", "telling_", "vocabulary_")
class Views:
    """Reading is slow and done once. Fitting the kernels is quick, and repeated for each set of classes."""

    kind_: str
    telling_: str  # the view whose terms say whether a text has a known word
    vocabulary_: BagKernel

    def __init__(self, kernels: Mapping[str, DescriptionKernel], reader: ArticleReader | None) -> None:
        self.kernels, self.reader = dict(kernels), reader

    def read_seen(self, seen: Mapping[Any, Parsed]) -> tuple["Views", Readings]:
        """A copy fitted to the seen classes, and its readings of them."""
        views, descriptions = copy(self), list(seen.values())
        views.kind_ = kind_of(descriptions[0])
        views.reader = self.reader and self.reader.fit(descriptions)  # type: ignore[arg-type]
        readings = views._read(seen)
        views = views.fit(readings)
        if not views.compare(readings).any():
            raise ZslError("The seen classes' descriptions are all alike. Describe what tells them apart.")
        if views.reader:
            # Stop words alone say nothing, unless the seen classes have nothing else.
            views.telling_ = "appearance" if any(len(bag[0]) for bag in readings["appearance"]) else "words"
            views.vocabulary_ = BagKernel(idf=0).fit(readings[views.telling_])
        return views, readings

    def compare_new(self, descriptions: Mapping[Any, Parsed], strict: bool) -> Tensor:
        """As `compare`. A text with no known word is an error, or without `strict` a row of zeros."""
        name, example = next(iter(descriptions.items()))
        if kind_of(example) != self.kind_:
            raise ZslError(
                f"The description of {str(name)!r} is {kind_of(example)}, "
                f"and the model was trained on {self.kind_}."
            )
        readings = self._read(descriptions)
        if self.reader is None:
            return self.compare(readings)
        known = self.vocabulary_.knows(readings[self.telling_])
        if unknown := [name for name, is_known in zip(descriptions, known, strict=True) if not is_known]:
            report_unknown(unknown, strict)
        return self.compare(readings) * torch.from_numpy(known)[:, None]

    def fit(self, readings: Readings) -> "Views":
        fitted = copy(self)
        fitted.kernels = {name: kernel.fit(readings[name]) for name, kernel in self.kernels.items()}
        return fitted

    def compare(self, readings: Readings) -> Tensor:
        """(views, m, n), in float64."""
        each = [kernel.compare(readings[name]).detach().cpu() for name, kernel in self.kernels.items()]
        similarities = torch.stack(each).double()
        if not similarities.isfinite().all():
            raise ZslError("A text kernel returned NaN or infinity. Check those in text_kernels.")
        return similarities

    def _read(self, described: Mapping[Any, Parsed]) -> Readings:
        """A view that is not the reader's gets the descriptions as they are."""
        descriptions = list(described.values())
        read = self.reader.read(list(described), descriptions) if self.reader else {}  # type: ignore[arg-type]
        return dict.fromkeys(self.kernels, descriptions) | read


def of_classes(readings: Readings, classes: np.ndarray) -> Readings:
    return {view: [each[at] for at in classes.tolist()] for view, each in readings.items()}
