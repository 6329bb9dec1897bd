"""The estimator: from images and descriptions of seen classes to classifiers of new ones."""

import os
from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl import storage
from zsl.arrays import resolve_device
from zsl.classification.base import ESTIMATOR_FIELDS, ZeroShotEstimator
from zsl.classification.centres import KernelBlocks, choose_centres, hinge_scale, require_room
from zsl.classification.feature_rows import FeatureRows
from zsl.classification.kernel_classifier import KernelClassifier, standardised
from zsl.classification.labels import encode_labels
from zsl.classification.svm.seen_svms import fit_seen_svms
from zsl.classification.svm.svm_dt import SVMDT
from zsl.classification.text.descriptions import Parsed, parse_descriptions, seen_descriptions
from zsl.classification.text.text_space import TextSpace, description_kernel
from zsl.classification.transfer.lbfgs import LBFGS
from zsl.classification.transfer.problem import TransferProblem, TransferSolver
from zsl.distributed import from_first_rank
from zsl.errors import ZslError, check_number
from zsl.features.images.base import ImageFeatures
from zsl.features.text.base import TextFeatures
from zsl.kernels import GaussianKernel, Kernel
from zsl.kernels.base import fit_kernel, gram_of
from zsl.kernels.descriptions import DescriptionKernel
from zsl.memo import Memo


@storage.stored(
    "zero_shot_classifier",
    *("image_kernel", "text_features", "text_kernel", "lambda1", "lambda2", "nugget"),
    *("svm_c", "adjust", "standardise", "solver", "n_centres", "image_features"),
    *("random_state", "transfer_", "text_space_"),
    *ESTIMATOR_FIELDS,
)
class ZeroShotClassifier(ZeroShotEstimator):
    """Learns how a class's description maps to its kernel classifier (Elhoseiny et al., Tell and Predict).

    Args:
        image_kernel: on unit-length features; by default Gaussian.
        text_features: by default TF-IDF. Descriptions that are vectors are used as they are.
        text_kernel: on those features, by default linear; or one that reads texts itself, such as `DSKernel`.
        lambda1, lambda2: the weights of Eq. 4's hinge term, and of its pull towards the seen SVMs.
        nugget: added to the diagonal of the descriptions' Gram matrix.
        svm_c: the seen SVMs' C.
        adjust: an `SVMDT` layer, or None for plain DT. It acts at prediction, so changing it needs no refit.
        standardise: give each predicted classifier's scores mean 0 and deviation 1 on the training images.
        solver: of Eq. 4; by default preconditioned L-BFGS.
        n_centres: how many images the classifiers are expanded on. "auto" is all of up to 10,000, else 4,000.
        image_features: the extractor that made the features. It lets a saved model read photographs.
        device: "auto" is the GPU where there is one.
        cache_dir: a folder through which fits on the same data share their kernels, SVMs and T.
        random_state: seeds the choice of centres, and of the classes that calibration holds out.
    """

    def __init__(
        self,
        *,
        image_kernel: Kernel | None = None,
        text_features: TextFeatures | None = None,
        text_kernel: Kernel | DescriptionKernel | None = None,
        lambda1: float = 0.1,
        lambda2: float = 0.1,
        nugget: float = 0.3,
        svm_c: float = 10.0,
        adjust: SVMDT | None = None,
        standardise: bool = True,
        solver: TransferSolver | None = None,
        n_centres: int | str = "auto",
        image_features: ImageFeatures | None = None,
        device: str = "auto",
        cache_dir: str | os.PathLike[str] | None = None,
        random_state: int = 0,
    ) -> None:
        self.image_kernel = image_kernel
        self.text_features = text_features
        self.text_kernel = text_kernel
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.nugget = nugget
        self.svm_c = svm_c
        self.adjust = adjust
        self.standardise = standardise
        self.solver = solver
        self.n_centres = n_centres
        self.image_features = image_features
        self.device = device
        self.cache_dir = cache_dir
        self.random_state = random_state

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        for name in "lambda1", "lambda2", "nugget":
            check_number(name, getattr(self, name), least=0)
        check_number("svm_c", self.svm_c, above=0)
        if self.lambda1 == self.lambda2 == 0:
            raise ZslError("With lambda1 and lambda2 both 0 there is nothing to learn. Raise one of them.")
        if isinstance(self.image_kernel, DescriptionKernel):
            raise ZslError(
                "That image_kernel reads texts. Use a gaussian, exponential or linear one for images."
            )
        resolve_device(self.device)
        parsed = list(parse_descriptions(descriptions).values())
        if self.text_kernel is not None and hasattr(self.text_kernel, "check"):
            self.text_kernel.check(parsed)

    def check_new(self, seen: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
        space = self._text_space(parse_descriptions(seen))
        if new:
            space.embed(parse_descriptions(new))

    def fit(self, features: Any, labels: Any, descriptions: Mapping[Any, Any]) -> "ZeroShotClassifier":
        """Learn from (N, d) features, their N labels, and a text, texts or a vector for each label.

        Descriptions of other classes are ignored. The features may be a memory map, which is streamed.
        """
        device = resolve_device(self.device)
        images = FeatureRows(features, device)
        classes, codes = encode_labels(labels, len(images))
        seen = seen_descriptions(descriptions, classes)
        self.check(seen)
        chosen = choose_centres(codes, self.n_centres, self.random_state)
        require_room(len(chosen), len(classes), images.width, device)
        if self.adjust is not None:
            self.adjust.check(len(chosen))
        images.check_finite()

        text_space = self._text_space(seen)
        centres, targets = images[chosen], torch.from_numpy(codes).to(device)
        memo = Memo(self.cache_dir).given(images.source, codes, chosen, self.image_kernel)
        unfitted = GaussianKernel() if self.image_kernel is None else self.image_kernel
        kernel = memo.recall("kernel", lambda: fit_kernel(unfitted, centres, targets[chosen]), str(device))
        gram = memo.recall("gram", lambda: gram_of(kernel, centres), str(device))
        memo = memo.given(self.svm_c)
        svms = memo.recall("svms", lambda: fit_seen_svms(gram, targets[chosen], self.svm_c), str(device))
        problem = TransferProblem(
            text_gram=from_first_rank(text_space.gram.to(device)),
            image_gram=gram,
            labels=targets,
            seen_classifiers=from_first_rank(svms),
            lambda1=self.lambda1 * hinge_scale(len(images), len(chosen)),
            lambda2=self.lambda2,
            image_blocks=None if len(chosen) == len(images) else KernelBlocks(kernel, images, centres),
        )
        solver = LBFGS() if self.solver is None else self.solver
        memo = memo.given(text_space.gram, self.lambda1, self.lambda2, solver)
        self.transfer_ = memo.recall("transfer", lambda: solver.solve(problem), str(device))

        self.text_space_ = text_space
        self._keep(KernelClassifier(classes, svms, centres, kernel), seen, chosen, codes)
        self._gram = gram
        return self

    def adjustment(self) -> SVMDT | None:
        return self.adjust

    def with_adjustment(self, layer: SVMDT | None) -> "ZeroShotClassifier":
        return copy(self).set_params(adjust=layer)

    def after_loading(self) -> None:
        super().after_loading()
        self.cache_dir = None

    def _text_space(self, seen: Mapping[Any, Parsed]) -> TextSpace:
        kernel = description_kernel(self.text_features, self.text_kernel, next(iter(seen.values())))
        return TextSpace(kernel, seen, self.nugget)

    def _text_weights(self, descriptions: Mapping[Any, Parsed], strict: bool) -> Tensor:
        return self.text_space_.embed(descriptions, strict).to(self.transfer_.matrix)

    def _coefficients(self, weights: Tensor) -> Tensor:
        """Eq. 6 from g(e), then Eq. 9 with `adjust`."""
        coefficients = weights @ self.transfer_.matrix
        if self.adjust is not None:
            known = weights.any(1)
            coefficients[known] = self.adjust.adjust(self.centre_gram(), coefficients[known])
        return standardised(coefficients, self.centre_gram()) if self.standardise else coefficients

    def _as_seen_classes(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """g(e)T = (g(e)G⁺)(GT), and GT is the seen classes' own predicted classifiers."""
        gram = self.text_space_.gram.to(weights)
        return weights @ torch.linalg.pinv(gram, hermitian=True), gram @ self.transfer_.matrix

    def _refit(self, features: Tensor, labels: np.ndarray) -> "ZeroShotClassifier":
        changes = {"adjust": None, "n_centres": "all", "device": str(features.device)}
        refitted = ZeroShotClassifier(**self.get_params(deep=False) | changes)
        return refitted.fit(features, labels, self.descriptions_)

    def _prediction_settings(self) -> str:
        return f"{self.adjust!r}, standardise={self.standardise}"

    def _predicting_like(self, other: "ZeroShotClassifier") -> "ZeroShotClassifier":
        return copy(self).set_params(adjust=other.adjust, standardise=other.standardise)
