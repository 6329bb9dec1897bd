"""What the baselines share: their inputs, and their tuning on classes held out of the seen ones."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import require_memory, resolve_device
from zsl.classification.classifier import class_array
from zsl.classification.holdout import class_splits
from zsl.classification.inputs.principal_axes import PrincipalAxes
from zsl.classification.inputs.training_set import KeptImages, TrainingSet
from zsl.classification.methods.baselines.seen import BaselineClassifier, Scorer, SeenData
from zsl.classification.model import ESTIMATOR_FIELDS, ZeroShotEstimator
from zsl.classification.text.descriptions import (
    Parsed,
    kind_of,
    parse_descriptions,
    require_kind,
)
from zsl.classification.text.mix import report_unknown
from zsl.data.splits import FOLDS
from zsl.errors import SettingError, check_number, listed
from zsl.features.images.base import ImageFeatures
from zsl.features.text.base import TextFeatures
from zsl.features.text.tfidf import Tfidf

Settings: TypeAlias = dict[str, float]
Grid: TypeAlias = Mapping[str, Sequence[float]]

BASELINE_FIELDS = (
    *("text_features", "grid", "folds", "max_dimensions", "deal_by", "settings_", "validation_mau_"),
    *("_embedding", "_seen", *ESTIMATOR_FIELDS),
)


class HeldOut(NamedTuple):
    rest: SeenData
    x: Tensor
    labels: Tensor
    vectors: Tensor


@dataclass(kw_only=True)
class Baseline(ZeroShotEstimator):
    """A linear method on text features, which tunes itself in `fit`.

    Args:
        text_features: by default TF-IDF. Descriptions that are vectors are used as they are.
        grid: values to try in place of the built-in ones, by the setting's name. One value fixes a setting.
        folds: how many of the five parts of the seen classes take a turn at being held out.
        max_dimensions: wider features are cut to so many principal components.
        deal_by: what decides the parts. By the classes' "images", renaming a class changes nothing. By their
            "names", the parts are the same for every kind of features, which suits a comparison.
        image_features, device, random_state: as for `ZeroShotClassifier`.

    Attributes:
        settings_: the tuned settings. With under ten seen classes, each takes its first value.
        validation_mau_: their MAU on the held-out classes, or None if none was held out.
    """

    text_features: TextFeatures | None = None
    grid: Grid | None = None
    folds: int = 2
    max_dimensions: int = 4000
    deal_by: str = "images"
    image_features: ImageFeatures | None = None
    device: str = "auto"
    random_state: int = 0

    # Each stage is searched in full, with the other settings at their best so far. First values are defaults.
    stages: ClassVar[Sequence[Grid]]

    @property
    def normalised(self) -> bool:
        """Whether it gets, like our own method, centred inputs and (where they win) standardised scores."""
        return True

    @abstractmethod
    def _scorer(self, seen: SeenData, vectors: Tensor, settings: Settings) -> Scorer:
        """Of the classes that `vectors` describe, on the coordinates of `seen.axes`."""

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        """Refuse what cannot work, before any long step."""
        if self.folds not in range(1, FOLDS + 1):
            raise SettingError(f"A baseline's folds must be from 1 to {FOLDS}, not {self.folds!r}.")
        if self.deal_by not in ("images", "names"):
            raise SettingError(f"A baseline's deal_by must be 'images' or 'names', not {self.deal_by!r}.")
        check_number("A baseline's max_dimensions", self.max_dimensions, least=1)
        resolve_device(self.device)
        self._stages()
        self._check_kind(list(parse_descriptions(descriptions).values()))

    def _fit_method(self, features: Any, labels: Any, descriptions: Any) -> "Baseline":
        return self._fit(features, labels, descriptions, None)

    def _fit(
        self, features: Any, labels: Any, descriptions: Mapping[Any, Any], settings: Settings | None
    ) -> "Baseline":
        """With `settings`, nothing is tuned."""
        data = TrainingSet.of(features, labels, descriptions, self.device, seed=self.random_state)
        self.check(data.descriptions)
        images, parsed = data.images, list(data.descriptions.values())
        needed = 4 * len(images) * (3 * images.width + 8 * len(data.classes))
        require_memory(
            needed, images.device, type(self).__name__, "turn the baselines off with baselines=none"
        )
        kept = data.kept()
        self._embedding = self._fit_embedding(parsed)
        x = torch.empty(len(images), images.width, device=images.device)
        for rows in images.blocks():
            x[rows] = images[rows]
        self._seen = self._seen_data(x, data.targets, self._embedded(parsed).to(images.device))
        self.settings_, self.validation_mau_ = (
            (settings, None) if settings else self._tuned(self._held_out(kept))
        )
        return self._keep(kept)

    def predict_classifiers(
        self, descriptions: Mapping[Any, Any], *, strict: bool = False
    ) -> BaselineClassifier:
        self._require_fitted()
        parsed = parse_descriptions(descriptions)
        kind = kind_of(next(iter(self.kept_.descriptions.values())))
        require_kind(parsed, kind)
        vectors = self._embedded(list(parsed.values())).to(self._seen.vectors)
        if kind == "text":
            report_unknown(list(parsed), vectors.any(1), strict)
        scorer = self._on_features(self._seen, vectors, self.settings_)
        return BaselineClassifier(class_array(list(parsed)), scorer, self.kept_.preparation)

    def refit_on(self, features: Any, labels: np.ndarray, descriptions: Mapping[Any, Any]) -> "Baseline":
        return replace(self)._fit(features, labels, descriptions, self.settings_)

    def _check_kind(self, descriptions: list[Parsed]) -> None:
        """Most baselines take any kind."""

    def _fit_embedding(self, seen: list[Any]) -> Any:
        """What has `transform`, from descriptions to vectors. Those that are vectors need none."""
        if isinstance(seen[0], Tensor):
            return None
        return (Tfidf() if self.text_features is None else self.text_features).fit(seen)

    def _embedded(self, descriptions: list[Any]) -> Tensor:
        if self._embedding is None:
            return torch.stack(descriptions)
        return torch.as_tensor(self._embedding.transform(descriptions), dtype=torch.float32)

    def _stages(self) -> list[Grid]:
        everywhere = {"standardise": (True, False) if self.normalised else (False,)}
        stages, given = [{**stage, **everywhere} for stage in self.stages], self.grid or {}
        known = dict.fromkeys(name for stage in stages for name in stage)
        for name, values in given.items():
            if name not in known:
                raise SettingError(
                    f"{type(self).__name__} has no setting {name!r}, only {listed(known, most=9)}."
                )
            if not isinstance(values, Sequence) or not values:
                raise SettingError(f"The grid of {name} must be a list of one value or more, not {values!r}.")
            for value in values if name not in everywhere else ():
                check_number(name, value, above=0)
        return [{name: given.get(name, values) for name, values in stage.items()} for stage in stages]

    def _seen_data(self, x: Tensor, labels: Tensor, vectors: Tensor) -> SeenData:
        axes = PrincipalAxes.of(x, int(self.max_dimensions), self.normalised)
        return SeenData(axes, labels, vectors, self.normalised)

    def _held_out(self, kept: KeptImages) -> list[HeldOut]:
        x, labels, vectors = self._seen.axes.coordinates[:, :-1], self._seen.labels, self._seen.vectors
        if len(vectors) < 2 * FOLDS:
            return []
        order = np.random.default_rng(self.random_state).permutation(len(vectors)).argsort()
        if self.deal_by == "images":
            order = kept.labels[kept.order(self.random_state)[: len(vectors)]]

        def take(numbers: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
            classes = torch.from_numpy(np.isin(np.arange(len(vectors)), numbers)).to(x.device)
            rows = classes[labels]
            return x[rows], classes.cumsum(0)[labels[rows]] - 1, vectors[classes]

        splits = class_splits(order)[: self.folds]
        return [HeldOut(self._seen_data(*take(rest)), *take(held_out)) for rest, held_out in splits]

    def _tuned(self, folds: list[HeldOut]) -> tuple[Settings, float | None]:
        stages = self._stages()
        best = {name: values[0] for stage in reversed(stages) for name, values in stage.items()}
        if not folds:
            return best, None

        def mau(settings: Settings) -> float:
            return float(torch.stack([self._mau(fold, settings) for fold in folds]).mean())

        for stage in stages:
            candidates = [best | dict(zip(stage, values, strict=True)) for values in product(*stage.values())]
            best = max([best, *candidates], key=mau)
        return best, mau(best)

    def _mau(self, fold: HeldOut, settings: Settings) -> Tensor:
        right = (
            self._on_features(fold.rest, fold.vectors, settings, remember=True)(fold.x).argmax(1)
            == fold.labels
        )
        return (fold.labels.bincount(right.float()) / fold.labels.bincount()).mean()

    def _on_features(
        self, seen: SeenData, vectors: Tensor, settings: Settings, remember: bool = False
    ) -> Scorer:
        key = tuple(item for item in settings.items() if item[0] != "standardise")
        if remember:
            scorer = seen.recall(key, lambda: self._scorer(seen, vectors, settings))
        else:
            scorer = self._scorer(seen, vectors, settings)
        if settings["standardise"]:
            scorer = scorer.standardised(seen.axes.coordinates[:, :-1])
        return replace(scorer, weights=seen.axes.on_features(scorer.weights))
