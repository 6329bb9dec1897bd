"""The estimator that tunes itself on classes held out of the seen ones."""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import resolve_device
from zsl.classification.estimate import LEAST_CLASSES as LEAST_CLASSES_TO_ESTIMATE
from zsl.classification.holdout import class_splits
from zsl.classification.inputs.sampling import require_room
from zsl.classification.inputs.training_set import TrainingSet
from zsl.classification.methods.prototypes.class_means import (
    Moments,
    Prototypes,
    adjusted,
    seen_weights,
    spread_within_classes,
)
from zsl.classification.methods.prototypes.episodes import Choice, Episodes, require_tuning_room
from zsl.classification.methods.prototypes.sample import BASIS, MOST_CLASSES, Sample
from zsl.classification.methods.prototypes.search import Search, candidates_of
from zsl.classification.methods.seen_class_mixture import SeenClassMixture
from zsl.classification.methods.transfer.svm.mkl import MKL
from zsl.classification.methods.transfer.svm.seen_svms import fit_seen_svms
from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.classification.model import ESTIMATOR_FIELDS
from zsl.classification.text.descriptions import Parsed, parse_descriptions
from zsl.classification.text.mix import Readings, TextMix
from zsl.classification.text.views import choose_views
from zsl.data.splits import FOLDS
from zsl.errors import (
    SettingError,
    ZslWarning,
    check_number,
)
from zsl.features.images.base import ImageFeatures
from zsl.features.locations import portable
from zsl.features.text.articles import ArticleReader
from zsl.features.text.sentence_encoder import DEFAULT_ENCODER, SentenceEncoder
from zsl.kernels import Kernel, LinearKernel
from zsl.kernels.base import RadialKernel, gram_of
from zsl.kernels.descriptions import DescriptionKernel
from zsl.storage import stored

Candidates: TypeAlias = float | Sequence[float]

LEAST_CLASSES = 8  # to tune on
# The predicted classifiers are expanded on BASIS images, or on up to LARGEST_BASIS for many classes.
BASIS_A_CLASS, LARGEST_BASIS = 3, 2_000
# These get features less their mean. A user's own kernel may need them as they are, such as never negative.
CENTRED_KERNELS = (NoneType, RadialKernel, LinearKernel, MKL)


@stored(
    "zero_shot_classifier_cv",
    *("bandwidth", "lambda1", "lambda2", "nugget", "hubness", "zeta", "mix", "learn_mix", "through_qp"),
    *("encoder", "text_kernels", "repeats", "image_kernel", "svm_c", "n_centres"),
    *("best_params_", "best_score_", "cv_results_", "held_out_classes_", "_choice", "_layer"),
    *("text_mix_", "text_grams_", "prototypes_", "basis_", "_damped"),
    *ESTIMATOR_FIELDS,
)
class ZeroShotClassifierCV(SeenClassMixture):
    """Predicts a class's place among the seen ones from its description, with settings that it tunes itself.

    By default it downloads a sentence encoder (90 MB) once, and keeps its embeddings in the cache folder.
    It is another method than `ZeroShotClassifier`, with closed forms in place of Eq. 4's hinge.

    Args:
        bandwidth, lambda1, lambda2, nugget, hubness, zeta: the candidates, the default first. One number
            fixes a setting. `bandwidth` multiplies the image kernel's own. A `zeta` of None is no adjustment.
        mix: the views to use, with their starting weights. By default all.
        learn_mix: learn those weights by gradient descent on held-out classes.
        through_qp: always adjust, and learn ζ and the weights through the QP layer.
        encoder: a Hugging Face name or a folder. With None, nothing is downloaded.
        text_kernels: further views by name, such as `{"ds": DSKernel()}`.
        repeats: how often each class is held out. 0 tunes nothing, and takes the first candidates.
        image_kernel, svm_c, n_centres, image_features, device: as for `ZeroShotClassifier`.
        random_state: seeds the choice of held-out classes and of images.

    Attributes:
        best_params_: the choice, which `tuning_report()` puts in words.
        best_score_: its MAU on held-out classes, or None if nothing was tuned.
        cv_results_: every trial.

    Example:
        >>> import numpy as np
        >>> texts = {"tomato": "red and round", "banana": "yellow and long", "lemon": "yellow and round"}
        >>> features = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 1, 1, 0]])  # red, yellow, round, long
        >>> model = ZeroShotClassifierCV(encoder=None, repeats=0).fit(features, list(texts), texts)
        >>> new = model.predict_classifiers({"chilli": "red and long", "melon": "yellow, round"})
        >>> new.predict([[1, 0, 0, 1]]).tolist()
        ['chilli']
    """

    def __init__(
        self,
        *,
        bandwidth: Candidates = (1.0, 0.7, 1.4),
        lambda1: Candidates = (200.0, 50.0, 800.0),
        lambda2: Candidates = (100.0, 10.0, 1.0),
        nugget: Candidates = (0.03, 0.1, 0.3, 1.0),
        hubness: Candidates = (0.2, 0.0, 0.35, 0.5),
        zeta: float | Sequence[float | None] | None = (None, 4.0, 16.0),
        mix: Mapping[str, float] | None = None,
        learn_mix: bool = True,
        through_qp: bool = False,
        encoder: str | None = DEFAULT_ENCODER,
        text_kernels: Mapping[str, DescriptionKernel] | None = None,
        repeats: int = 3,
        image_kernel: Kernel | None = None,
        svm_c: float = 10.0,
        n_centres: int | str = "auto",
        image_features: ImageFeatures | None = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.nugget = nugget
        self.hubness = hubness
        self.zeta = zeta
        self.mix = mix
        self.learn_mix = learn_mix
        self.through_qp = through_qp
        self.encoder = encoder
        self.text_kernels = text_kernels
        self.repeats = repeats
        self.image_kernel = image_kernel
        self.svm_c = svm_c
        self.n_centres = n_centres
        self.image_features = image_features
        self.device = device
        self.random_state = random_state

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        candidates_of(self.get_params(deep=False))
        check_number("svm_c", self.svm_c, above=0)
        check_number("repeats", self.repeats, least=0)
        if isinstance(self.image_kernel, DescriptionKernel):
            raise SettingError("That image_kernel reads texts. Give it in text_kernels.")
        resolve_device(self.device)
        parsed = list(parse_descriptions(descriptions).values())
        for kernel in self._text_mix(parsed[0])[0].kernels.values():
            if hasattr(kernel, "check"):
                kernel.check(parsed)

    def check_new(self, seen: Mapping[Any, Any], new: Mapping[Any, Any]) -> None:
        parsed = parse_descriptions(seen)
        # Which words are known does not depend on the encoder, which is the slow part.
        mix, _ = ZeroShotClassifierCV(encoder=None)._text_mix(next(iter(parsed.values())))
        mix = mix.read_seen(parsed)[0]
        if new:
            mix.compare_new(parse_descriptions(new), strict=True)

    def _fit_method(self, features: Any, labels: Any, descriptions: Any) -> "ZeroShotClassifierCV":
        return self._fit(
            features, labels, descriptions, None, centred=isinstance(self.image_kernel, CENTRED_KERNELS)
        )

    def tuning_report(self) -> str:
        """The choice and its score, in words."""
        self._require_fitted()
        mix = ", ".join(f"{view} {weight:.2f}" for view, weight in self.best_params_["mix"].items())
        numbers = {name: value for name, value in self.best_params_.items() if name != "mix"}
        settings = ", ".join(
            f"{name} {'none' if value is None else f'{value:.3g}'}" for name, value in numbers.items()
        )
        if self.best_score_ is None:
            reason = ", for too few classes" if len(self.classes_) < LEAST_CLASSES else ""
            return f"Not tuned{reason}. It uses {settings}. Mix: {mix}."
        choice = f"Chose {settings}. Mix: {mix}."
        if len(self.kept_.descriptions) < LEAST_CLASSES_TO_ESTIMATE:  # so few say nothing of the next ones
            return choice
        among = f"among {self.held_out_classes_} held-out classes at a time"
        return f"{choice} Tuned MAU {self.best_score_:.1%}, {among}."

    def adjustment(self) -> SVMDT | None:
        return getattr(self, "_layer", None)  # there is none until it is tuned

    def with_adjustment(self, layer: SVMDT | None) -> "ZeroShotClassifierCV":
        other = copy(self)
        other._layer = layer
        return other

    def remixed(self, mix: Mapping[str, float], hubness: float) -> "ZeroShotClassifierCV":
        """A copy that predicts with other weights on its views, for the ablation."""
        other, total = copy(self), sum(mix.values())
        weights = tuple(mix.get(view, 0) / total for view in self.text_mix_.kernels)
        other._choice = replace(self._choice, mix=weights, hubness=hubness)
        other.best_params_, other.best_score_ = self._named(other._choice), None
        other.new_classifier_ = other._learned = None
        return other._keep(self.kept_, self.seen_classifier_)

    def refit_on(
        self, features: Any, labels: np.ndarray, descriptions: Mapping[Any, Any]
    ) -> "ZeroShotClassifierCV":
        changes = {"device": str(self.kept_.centres.device), "n_centres": "all"}
        if self.text_mix_.reader and self.text_mix_.reader.encoder:
            changes["encoder"] = self.text_mix_.reader.encoder.model
        refitted = ZeroShotClassifierCV(**self.get_params(deep=False) | changes)
        centred = self.kept_.preparation.origin is not None
        return refitted._fit(features, labels, descriptions, self._choice, centred)

    def for_saving(self) -> "ZeroShotClassifierCV":
        return super().for_saving().set_params(encoder=portable(self.encoder))

    def _text_mix(self, example: Parsed) -> tuple[TextMix, tuple[float, ...]]:
        """Unfitted, with their starting weights."""
        texts = isinstance(example, tuple)
        views = choose_views(texts, self.encoder is not None, self.text_kernels or {}, self.mix)
        encoder = SentenceEncoder(str(self.encoder)).pinned() if texts and self.encoder is not None else None
        reader = ArticleReader(encoder, self.device) if texts else None
        total = sum(weight for _, weight in views.values())
        kernels = {name: kernel for name, (kernel, _) in views.items()}
        return TextMix(kernels, reader), tuple(weight / total for _, weight in views.values())

    @torch.inference_mode(False)  # tuning takes gradients, whatever mode the caller is in
    def _fit(
        self,
        features: Any,
        labels: Any,
        descriptions: Mapping[Any, Any],
        choice: Choice | None,
        centred: bool,
    ) -> "ZeroShotClassifierCV":
        """With a `choice`, nothing is tuned."""
        data = TrainingSet.of(features, labels, descriptions, self.device, self.n_centres, self.random_state)
        self.check(data.descriptions)
        classes, device = len(data.classes), data.images.device
        basis_size = min(max(BASIS, min(BASIS_A_CLASS * classes, LARGEST_BASIS)), len(data.rows))
        require_room(max(len(data.rows), 2 * basis_size), classes, data.images.width, device)
        if choice is None:
            require_tuning_room(min(classes, MOST_CLASSES), basis_size, FOLDS * int(self.repeats), device)
        kept = data.kept(centred)

        sample = Sample.drawn(data, kept, self.image_kernel, self.random_state)
        text_mix, weights = self._text_mix(next(iter(data.descriptions.values())))
        self.text_mix_, readings, grams = text_mix.read_seen(data.descriptions)
        self.text_grams_ = grams.float()
        self._choice = choice or self._tune(sample, readings, weights)
        self._layer = self._choice.layer

        kernel, basis = sample.kernel_for(self._choice.bandwidth), kept.order(self.random_state)[:basis_size]
        self.prototypes_ = self._fit_prototypes(data, kept.centres[basis], sample, kernel)
        self.basis_ = torch.from_numpy(np.append(basis, len(data.rows))).to(device)  # the bias is last
        self._gram = gram_of(kernel, kept.centres)
        svms = fit_seen_svms(self._gram, data.targets[data.rows], self.svm_c)
        return self._keep(kept, kept.classifier(svms, kernel))

    def _fit_prototypes(self, data: TrainingSet, basis: Tensor, sample: Sample, kernel: Kernel) -> Prototypes:
        """From all of the images, a block at a time. λ₁ is in the unit in which it was tuned."""
        images, targets, first = data.images, data.targets, slice(sample.basis)
        unit = spread_within_classes(gram_of(kernel, sample.images[first]), sample.labels[first])
        blocks = (
            (targets[rows], kernel(images[rows], basis).detach())
            for rows in images.blocks(doing="finding the class means")
        )
        moments = Moments.of(blocks, targets.bincount())
        return Prototypes.fit(moments, gram_of(kernel, basis), unit / self._choice.lambda1)

    def _tune(self, sample: Sample, readings: Readings, mix: tuple[float, ...]) -> Choice:
        count = len(sample.classes)
        search = Search(candidates_of(self.get_params(deep=False), sample.has_bandwidth), mix)
        if self.repeats >= 1 and count >= LEAST_CLASSES:
            rounds = [class_splits(count, self.random_state + at, 2) for at in range(int(self.repeats))]
            episodes = Episodes(
                sample, self.text_mix_, readings, [split for each in rounds for split in each]
            )
            search.run(episodes, len(rounds[0]), self.learn_mix, self.through_qp)
            self.held_out_classes_ = len(rounds[0][0].held_out)
        elif self.repeats >= 1:
            message = (
                f"{count} classes are too few to hold any out for tuning, which takes {LEAST_CLASSES}. "
                "The default settings are used."
            )
            warnings.warn(message, ZslWarning, stacklevel=5)
        self.best_params_, self.best_score_ = self._named(search.best), search.score
        self.cv_results_ = [self._named(trial) | figures for trial, figures in search.trials]
        return search.best

    def _named(self, choice: Choice) -> dict[str, Any]:
        return asdict(choice) | {"mix": dict(zip(self.text_mix_.kernels, choice.mix, strict=True))}

    def text_weights(self, descriptions: Mapping[Any, Parsed], strict: bool) -> Tensor:
        mix = self.basis_.new_tensor(self._choice.mix, dtype=torch.float64)
        gram, similarities = (
            torch.tensordot(mix, each.to(mix), 1)
            for each in (self.text_grams_, self.text_mix_.compare_new(descriptions, strict))
        )
        return seen_weights(gram, similarities, self._choice.nugget, self._choice.lambda2)

    def as_seen_classes(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        return weights, self._on_centres(self.prototypes_.directions)

    def coefficients(self, weights: Tensor) -> Tensor:
        classifiers, seen = self.prototypes_.classifiers(weights, self._choice.hubness), self.expansion
        if self._layer is not None:
            gram = gram_of(seen.image_kernel, seen.centres[self.basis_[:-1]])
            classifiers = adjusted(classifiers, gram, self._layer, self._damped)
        return self._on_centres(classifiers)

    def _on_centres(self, classifiers: Tensor) -> Tensor:
        """The basis is a subset of the centres, which the seen SVMs use too."""
        like = self.expansion.coefficients
        return like.new_zeros(len(classifiers), like.shape[1]).index_copy_(
            1, self.basis_, classifiers.to(like)
        )
