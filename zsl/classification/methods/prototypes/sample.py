"""The images that tuning sees."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from zsl.classification.inputs.sampling import choose_centres, content_order
from zsl.classification.inputs.training_set import KeptImages, TrainingSet
from zsl.kernels import GaussianKernel, Kernel
from zsl.kernels.base import RadialKernel, fit_kernel, gram_of

# An episode costs the cube of its classes, and the settings that suit a few hundred suit more.
MOST_CLASSES, MOST_IMAGES = 300, 5_000
BASIS = 1_500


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
        present, places = np.unique(codes, return_inverse=True)
        classes = codes[: len(present)]
        labels = torch.from_numpy(classes.argsort()[places]).to(images.device)
        fitted = fit_kernel(GaussianKernel() if kernel is None else kernel, images, labels)
        gram_of(fitted, images[: len(classes)])  # refuses a faulty kernel of the user's own
        return Sample(images, labels, classes, basis, fitted)

    @staticmethod
    def drawn(data: TrainingSet, kept: KeptImages, kernel: Kernel | None, seed: int) -> "Sample":
        """Of the centres or, where the classes are too many, of all the images of some of them."""
        images, codes, order = kept.centres, kept.labels, kept.order(seed)
        if len(data.classes) > MOST_CLASSES:
            rows = np.flatnonzero(np.isin(data.codes, codes[order[:MOST_CLASSES]]))
            places = np.unique(data.codes[rows], return_inverse=True)[1]
            chosen = choose_centres(places, None, seed)
            images, codes = data.images[rows[chosen]], data.codes[rows[chosen]]
            order = content_order(images, places[chosen], seed, by_rank=True)
        order = order[:MOST_IMAGES]
        return Sample.of(images[order], codes[order], min(BASIS, len(order)), kernel)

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
