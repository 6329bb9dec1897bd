"""The images that tuning sees."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from zsl.kernels import GaussianKernel, Kernel
from zsl.kernels.base import RadialKernel, fit_kernel, gram_of


@dataclass(frozen=True)
class Sample:
    """The images that tuning sees, in `content_order`, with the classes renumbered as they first appear."""

    images: Tensor
    labels: Tensor
    classes: np.ndarray  # the number that each had before
    basis: int  # classifiers are expanded on so many of the first images
    image_kernel: Kernel

    @staticmethod
    def of(images: Tensor, codes: np.ndarray, basis: int, kernel: Kernel | None) -> "Sample":
        classes = codes[: codes.max() + 1]
        labels = torch.from_numpy(classes.argsort()[codes]).to(images.device)
        fitted = fit_kernel(GaussianKernel() if kernel is None else kernel, images, labels)
        gram_of(fitted, images[: len(classes)])  # refuses a faulty kernel of the user's own
        return Sample(images, labels, classes, basis, fitted)

    @property
    def has_bandwidth(self) -> bool:
        return isinstance(self.image_kernel, RadialKernel)

    def kernel_for(self, bandwidth: float) -> Kernel:
        """`bandwidth` is a multiple of the kernel's own."""
        kernel = self.image_kernel
        return (
            replace(kernel, bandwidth=kernel.width * bandwidth)
            if isinstance(kernel, RadialKernel)
            else kernel
        )
