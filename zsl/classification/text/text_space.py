"""The text side of the transfer: G for the seen classes, and g(e) for a new one."""

import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from zsl.classification.text.descriptions import Parsed, kind_of
from zsl.errors import ZslError, ZslWarning, listed
from zsl.features.text.base import TextFeatures
from zsl.features.text.tfidf import Tfidf
from zsl.kernels import Kernel, LinearKernel
from zsl.kernels.descriptions import DescriptionKernel, TextView, VectorView
from zsl.storage import stored


def description_kernel(
    features: TextFeatures | None, kernel: Kernel | DescriptionKernel | None, example: Parsed
) -> DescriptionKernel:
    """A kernel that reads descriptions like `example`. Vectors need no text features."""
    if isinstance(kernel, DescriptionKernel):
        return kernel
    kernel = LinearKernel() if kernel is None else kernel
    return (
        TextView(Tfidf() if features is None else features, kernel)
        if isinstance(example, tuple)
        else VectorView(kernel)
    )


@stored("text_space", "kind", "text_kernel", "means", "gram")
class TextSpace:
    """G = H(G₀ + nugget·I)H and g(e) = H(g₀(e) − G₀1/n), where H takes off the mean.

    The nugget is centred too: if G could express a constant offset, the negatives' hinges would go slack.
    """

    def __init__(self, kernel: DescriptionKernel, seen: Mapping[Any, Parsed], nugget: float) -> None:
        descriptions = list(seen.values())
        self.kind = kind_of(descriptions[0])
        self.text_kernel = kernel.fit(descriptions)
        raw = self.text_kernel.compare(descriptions).float()
        if not raw.any():
            raise ZslError("The seen classes' descriptions are all alike. Describe what tells them apart.")
        self._known(list(seen), raw, strict=False)
        self.means = raw.mean(0)
        padded = (raw + raw.T) / 2 + nugget * torch.eye(len(raw), device=raw.device)
        padded = padded - padded.mean(0)
        self.gram = padded - padded.mean(1, keepdim=True)

    def embed(self, descriptions: Mapping[Any, Parsed], strict: bool = True) -> Tensor:
        """g(e), (m, n). A description with no known word is an error, or without `strict` a row of zeros."""
        name, example = next(iter(descriptions.items()))
        if kind_of(example) != self.kind:
            raise ZslError(
                f"The description of {str(name)!r} is {kind_of(example)}, "
                f"and the model was trained on {self.kind}."
            )
        raw = self.text_kernel.compare(list(descriptions.values())).to(self.means)
        shifted = (raw - self.means) * self._known(list(descriptions), raw, strict)
        return shifted - shifted.mean(1, keepdim=True)

    def _known(self, names: list[Any], raw: Tensor, strict: bool) -> Tensor:
        if not raw.isfinite().all():
            raise ZslError("The text kernel returned NaN or infinity. Check it, and the text features.")
        known = raw.any(1, keepdim=True)
        unknown = [name for name, is_known in zip(names, known[:, 0].tolist(), strict=True) if not is_known]
        if unknown and self.kind == "text":
            fault = f"The description of {listed(unknown)} has no word that the model knows"
            if strict:
                raise ZslError(f"{fault}. Describe it in the kind of words that describe the seen classes.")
            warnings.warn(f"{fault}, so its classifier is neutral.", ZslWarning, stacklevel=2)
        return known
