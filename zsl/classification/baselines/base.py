"""What the baselines share: their inputs, and their tuning on classes held out of the seen ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
import torch
from sklearn.exceptions import NotFittedError
from torch import Tensor

from zsl.arrays import require_memory, resolve_device
from zsl.classification.baselines.principal_axes import PrincipalAxes
from zsl.classification.baselines.seen import BaselineClassifier, Scorer, SeenData
from zsl.classification.feature_rows import FeatureRows
from zsl.classification.kernel_classifier import class_array
from zsl.classification.labels import encode_labels
from zsl.classification.text.descriptions import Parsed, kind_of, parse_descriptions, seen_descriptions
from zsl.errors import ZslError, check_number, listed
from zsl.features.text.base import TextFeatures
from zsl.features.text.tfidf import Tfidf

Settings: TypeAlias = dict[str, float]
Grid: TypeAlias = Mapping[str, Sequence[float]]

PARTS = 5  # a fifth of the seen classes is held out at a time


class HeldOut(NamedTuple):
    rest: SeenData
    x: Tensor
    labels: Tensor
    vectors: Tensor


@dataclass(kw_only=True)
class Baseline(ABC):
    """`fit` and `predict_classifiers` as in `ZeroShotClassifier`, with the tuning inside `fit`.

    Args:
        text_features: by default TF-IDF. Descriptions that are vectors are used as they are.
        grid: values to try in place of the built-in ones, by the setting's name. One value fixes a setting.
        folds: how many of the five parts of the seen classes take a turn at being held out.
        max_dimensions: wider features are cut to so many principal components.

    Fitted, it has `settings_`, and their MAU on the held-out classes in `validation_mau_`. With under ten
    seen classes none is held out: each setting takes its first value, and `validation_mau_` is None.
    """

    text_features: TextFeatures | None = None
    grid: Grid | None = None
    folds: int = 2
    max_dimensions: int = 4000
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
        if self.folds not in range(1, PARTS + 1):
            raise ZslError(f"A baseline's folds must be from 1 to {PARTS}, not {self.folds!r}.")
        check_number("A baseline's max_dimensions", self.max_dimensions, least=1)
        resolve_device(self.device)
        self._stages()
        self._check_kind(list(parse_descriptions(descriptions).values()))

    def fit(self, features: Any, labels: Any, descriptions: Mapping[Any, Any]) -> "Baseline":
        device = resolve_device(self.device)
        images = FeatureRows(features, device)
        classes, codes = encode_labels(labels, len(images))
        described = seen_descriptions(descriptions, classes)
        self.check(described)
        needed = 4 * len(images) * (2 * images.width + 8 * len(classes))
        require_memory(needed, device, type(self).__name__, "turn the baselines off with baselines=none")
        parsed = list(described.values())
        self._kind, self._embed = kind_of(parsed[0]), self._embedding(parsed)
        targets, vectors = torch.from_numpy(codes).to(device), self._embed(parsed).to(device)
        x = torch.empty(len(images), images.width, device=device)
        for rows in images.blocks():
            x[rows] = images[rows]
        self._seen = self._seen_data(x, targets, vectors)
        self.classes_ = classes
        self.settings_, self.validation_mau_ = self._tuned(self._held_out())
        return self

    def predict_classifiers(self, descriptions: Mapping[Any, Any]) -> BaselineClassifier:
        if not hasattr(self, "settings_"):
            raise NotFittedError(
                "The baseline is not fitted: call fit(features, labels, descriptions) first."
            )
        parsed = list(parse_descriptions(descriptions).values())
        if kind_of(parsed[0]) != self._kind:
            raise ZslError(
                f"A description is {kind_of(parsed[0])}, and the baseline learned from {self._kind}."
            )
        vectors = self._embed(parsed).to(self._seen.vectors)
        scorer = self._on_features(self._seen, vectors, self.settings_)
        return BaselineClassifier(class_array(list(descriptions)), scorer)

    def _check_kind(self, descriptions: list[Parsed]) -> None:  # noqa: B027 (most take any kind)
        pass

    def _embedding(self, seen: list[Any]) -> Callable[[list[Any]], Tensor]:
        if isinstance(seen[0], Tensor):
            return torch.stack
        fitted = (Tfidf() if self.text_features is None else self.text_features).fit(seen)
        return lambda texts: torch.as_tensor(fitted.transform(texts), dtype=torch.float32)

    def _stages(self) -> list[Grid]:
        everywhere = {"standardise": (True, False) if self.normalised else (False,)}
        stages, given = [{**stage, **everywhere} for stage in self.stages], self.grid or {}
        known = dict.fromkeys(name for stage in stages for name in stage)
        for name, values in given.items():
            if name not in known:
                raise ZslError(
                    f"{type(self).__name__} has no setting {name!r}, only {listed(known, most=9)}."
                )
            if not isinstance(values, Sequence) or not values:
                raise ZslError(f"The grid of {name} must be a list of one value or more, not {values!r}.")
            for value in values if name not in everywhere else ():
                check_number(name, value, above=0)
        return [{name: given.get(name, values) for name, values in stage.items()} for stage in stages]

    def _seen_data(self, x: Tensor, labels: Tensor, vectors: Tensor) -> SeenData:
        axes = PrincipalAxes.of(x, int(self.max_dimensions), self.normalised)
        return SeenData(axes, labels, vectors, self.normalised)

    def _held_out(self) -> list[HeldOut]:
        x, labels, vectors = self._seen.axes.coordinates[:, :-1], self._seen.labels, self._seen.vectors
        if len(vectors) < 2 * PARTS:
            return []
        part = torch.from_numpy(np.random.default_rng(self.random_state).permutation(len(vectors)) % PARTS)

        def take(classes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            classes = classes.to(labels.device)
            rows = classes[labels]
            return x[rows], classes.cumsum(0)[labels[rows]] - 1, vectors[classes]

        return [HeldOut(self._seen_data(*take(part != k)), *take(part == k)) for k in range(self.folds)]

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
