"""The estimator: from images and descriptions of seen classes to classifiers of new ones."""

import os
from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import resolve_device
from zsl.classification.classifier import KernelClassifier, standardised
from zsl.classification.inputs.sampling import hinge_scale, require_room
from zsl.classification.inputs.training_set import KeptImages, TrainingSet
from zsl.classification.methods.seen_class_mixture import SeenClassMixture
from zsl.classification.methods.transfer.kernel_blocks import blocks_and_sample
from zsl.classification.methods.transfer.lbfgs import LBFGS
from zsl.classification.methods.transfer.problem import Transfer, TransferProblem, TransferSolver
from zsl.classification.methods.transfer.svm.seen_svms import fit_seen_svms
from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.classification.model import ESTIMATOR_FIELDS
from zsl.classification.text.descriptions import Parsed, parse_descriptions
from zsl.classification.text.mix import TextMix, centred_gram, centred_similarities
from zsl.classification.text.views import single_view
from zsl.distributed import from_first_rank
from zsl.errors import SettingError, check_number
from zsl.features.images.base import ImageFeatures
from zsl.features.text.base import TextFeatures
from zsl.kernels import GaussianKernel, Kernel
from zsl.kernels.base import fit_kernel, gram_of
from zsl.kernels.descriptions import DescriptionKernel
from zsl.memo import Memo
from zsl.storage import stored


@stored(
    "zero_shot_classifier",
    *("image_kernel", "text_features", "text_kernel", "lambda1", "lambda2", "nugget", "svm_c", "adjust"),
    *("standardise", "solver", "n_centres", "transfer_", "text_mix_", "text_gram_", "text_means_"),
    "_damped",
    *ESTIMATOR_FIELDS,
)
class ZeroShotClassifier(SeenClassMixture):
    """The paper's method: it learns the transfer T from a class's description to its kernel classifier.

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

    Attributes:
        transfer_: T as `matrix`, and the terms of the loss after each step as `history`.
        text_gram_: G, the centred kernel among the seen classes' descriptions.

    Example:
        >>> import numpy as np
        >>> texts = {"tomato": "red and round", "banana": "yellow and long", "lemon": "yellow and round"}
        >>> features = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 1, 1, 0]])  # red, yellow, round, long
        >>> model = ZeroShotClassifier().fit(features, list(texts), texts)
        >>> new = model.predict_classifiers({"chilli": "red and long", "melon": "yellow, round"})
        >>> new.predict([[1, 0, 0, 1]]).tolist()
        ['chilli']

    References:
        Elhoseiny, Elgammal and Saleh, Tell and Predict: https://arxiv.org/abs/1506.08529
    """

    cache_dir: str | os.PathLike[str] | None = None  # a saved model has none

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
            raise SettingError(
                "With lambda1 and lambda2 both 0 there is nothing to learn. Raise one of them."
            )
        if isinstance(self.image_kernel, DescriptionKernel):
            raise SettingError(
                "That image_kernel reads texts. Use a gaussian, exponential or linear one for images."
            )
        resolve_device(self.device)
        parsed = list(parse_descriptions(descriptions).values())
        if self.text_kernel is not None and hasattr(self.text_kernel, "check"):
            self.text_kernel.check(parsed)

    def check_new(self, seen: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
        mix, _ = self._read_seen(parse_descriptions(seen))
        if new:
            mix.compare_new(parse_descriptions(new), strict=True)

    def _fit_method(self, features: Any, labels: Any, descriptions: Any) -> "ZeroShotClassifier":
        data = TrainingSet.of(features, labels, descriptions, self.device, self.n_centres, self.random_state)
        self.check(data.descriptions)
        require_room(len(data.rows), len(data.classes), data.images.width, data.images.device)
        if self.adjust is not None:
            self.adjust.check(len(data.rows))
        kept = data.kept()
        text_mix, raw_gram = self._read_seen(data.descriptions)
        text_gram = centred_gram(raw_gram, self.nugget)

        memo = Memo(self.cache_dir).given(data.images.source, data.codes, data.rows, self.image_kernel)
        seen, gram = self._fit_image_side(data, kept, memo)
        memo = memo.given(self.svm_c, text_gram, self.lambda1, self.lambda2, self.solver)
        solve = partial(self._learn_transfer, data, seen, gram, text_gram)
        self.transfer_: Transfer = memo.recall("transfer", solve, str(gram.device))
        self.text_mix_, self.text_gram_, self.text_means_ = text_mix, text_gram, raw_gram.mean(0)
        self._gram = gram
        return self._keep(kept, seen)

    def adjustment(self) -> SVMDT | None:
        return self.adjust

    def with_adjustment(self, layer: SVMDT | None) -> "ZeroShotClassifier":
        return copy(self).set_params(adjust=layer)

    def refit_on(
        self, features: Any, labels: np.ndarray, descriptions: Mapping[Any, Any]
    ) -> "ZeroShotClassifier":
        changes = {"adjust": None, "n_centres": "all", "device": str(self.kept_.centres.device)}
        refitted = ZeroShotClassifier(**self.get_params(deep=False) | changes)
        return refitted._fit_method(features, labels, descriptions)

    def text_weights(self, descriptions: Mapping[Any, Parsed], strict: bool) -> Tensor:
        """g(e)."""
        similarities = self.text_mix_.compare_new(descriptions, strict)[0].to(self.text_means_)
        return centred_similarities(similarities, self.text_means_).to(self.transfer_.matrix)

    def coefficients(self, weights: Tensor) -> Tensor:
        """Eq. 6 from g(e), then Eq. 9 with `adjust`."""
        coefficients = weights @ self.transfer_.matrix
        if self.adjust is not None:
            known = weights.any(1)
            coefficients[known] = self.adjust.adjust(self.centre_gram(), coefficients[known], self._damped)
        return standardised(coefficients, self.centre_gram()) if self.standardise else coefficients

    def as_seen_classes(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """g(e)T = (g(e)G⁺)(GT), and GT is the seen classes' own predicted classifiers."""
        gram = self.text_gram_.to(weights)
        return weights @ torch.linalg.pinv(gram, hermitian=True), gram @ self.transfer_.matrix

    def _read_seen(self, seen: Mapping[Any, Parsed]) -> tuple[TextMix, Tensor]:
        """A mix of one view, and its Gram matrix."""
        view = single_view(self.text_features, self.text_kernel, next(iter(seen.values())))
        mix, _, grams = TextMix(view).read_seen(seen)
        return mix, grams[0].float()

    def _fit_image_side(
        self, data: TrainingSet, kept: KeptImages, memo: Memo
    ) -> tuple[KernelClassifier, Tensor]:
        """The seen classes' SVMs, and the kernel among the centres."""
        labels, device = data.targets[data.rows], str(kept.centres.device)
        unfitted = GaussianKernel() if self.image_kernel is None else self.image_kernel
        kernel = memo.recall("kernel", lambda: fit_kernel(unfitted, kept.centres, labels), device)
        gram = memo.recall("gram", lambda: gram_of(kernel, kept.centres), device)
        svms = memo.given(self.svm_c).recall("svms", lambda: fit_seen_svms(gram, labels, self.svm_c), device)
        return kept.classifier(svms, kernel), gram

    def _learn_transfer(
        self, data: TrainingSet, seen: KernelClassifier, gram: Tensor, text_gram: Tensor
    ) -> Transfer:
        images, centres = len(data.images), len(seen.centres)
        blocks, sample = None, None
        if centres < images:
            blocks, sample = blocks_and_sample(seen.image_kernel, data, seen.centres, self.random_state)
        problem = TransferProblem(
            text_gram=from_first_rank(text_gram.to(gram.device)),
            image_gram=gram,
            labels=data.targets,
            seen_classifiers=from_first_rank(seen.coefficients),
            lambda1=self.lambda1 * hinge_scale(images, centres),
            lambda2=self.lambda2,
            image_blocks=blocks,
            image_sample=sample,
        )
        return (LBFGS() if self.solver is None else self.solver).solve(problem)

    def _prediction_settings(self) -> str:
        return f"{self.adjust!r}, standardise={self.standardise}"

    def _predicting_like(self, other: "ZeroShotClassifier") -> "ZeroShotClassifier":
        return super()._predicting_like(other).set_params(standardise=other.standardise)
