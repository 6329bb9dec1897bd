"""Which views of the descriptions a mix has, and the kernel on each."""

from collections.abc import Mapping
from typing import TypeAlias

from zsl.classification.text.descriptions import Parsed
from zsl.errors import SettingError, check_number, listed
from zsl.features.text.base import TextFeatures
from zsl.features.text.tfidf import Tfidf
from zsl.kernels import ExponentialKernel, GaussianKernel, Kernel, LinearKernel
from zsl.kernels.bags import BagKernel
from zsl.kernels.descriptions import DescriptionKernel, TextView, VectorView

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
        raise SettingError(
            "mix and text_kernels must each be a dict by the view's name, such as {'lead': 1}."
        )
    if wrong := [name for name, kernel in own.items() if not isinstance(kernel, DescriptionKernel)]:
        raise SettingError(f"text_kernels {listed(wrong)} must have fit and compare, as DSKernel has.")
    if taken := [name for name in own if name in TEXT_VIEWS]:
        raise SettingError(f"text_kernels {listed(taken)} is the name of a built-in view. Choose another.")
    built_in = TEXT_VIEWS if texts else VECTOR_VIEWS
    views = {name: view for name, view in built_in.items() if encoder or name != "embedding"}
    views |= {name: (kernel, OWN_WEIGHT) for name, kernel in own.items()}
    if mix is None:
        return views
    if unknown := [name for name in mix if name not in views]:
        raise SettingError(f"mix has no view {listed(unknown)} here. Choose among {listed(views, most=20)}.")
    for name, weight in mix.items():
        check_number(f"The weight of {name!r} in mix", weight, least=0)
    if not any(mix.values()):
        raise SettingError("mix needs a view with a weight above 0.")
    return {name: (views[name][0], weight) for name, weight in mix.items() if weight > 0}


def single_view(
    features: TextFeatures | None, kernel: Kernel | DescriptionKernel | None, example: Parsed
) -> dict[str, DescriptionKernel]:
    """The paper's one kernel, for descriptions like `example`. Vectors need no text features."""
    if isinstance(kernel, DescriptionKernel):
        return {"text": kernel}
    kernel = LinearKernel() if kernel is None else kernel
    if isinstance(example, tuple):
        return {"text": TextView(Tfidf() if features is None else features, kernel)}
    return {"text": VectorView(kernel)}
