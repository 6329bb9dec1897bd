"""Fitting and scoring one method under the few-shot protocols, with whatever further inputs it asks for."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from sklearn.preprocessing import normalize

from zsl.arrays import as_numpy, as_tensor
from zsl.classification.methods.few_shot.base import readable_name
from zsl.classification.model import ZeroShotEstimator
from zsl.data.dataset import ImageData
from zsl.errors import DataError, SettingError, listed
from zsl.experiments.classification.protocols import BASE_TO_NEW, FEW_SHOT, Draw
from zsl.experiments.classification.scoring import MethodScores
from zsl.features.text.tower import TextTower
from zsl.metrics import MAU

# A method gets each of these by naming it as a parameter.
FURTHER_INPUTS = "embed_names", "images", "prompt", "text_tower", "unlabelled", "validation"
DEFAULT_PROMPT = "a photo of a {}."


def asks_for_more(method: Any) -> bool:
    """Whether a plain class takes more than features, labels and descriptions."""
    functions = [getattr(method, name, None) for name in ("fit", "predict_classifiers")]
    asked = {name for each in functions if callable(each) for name in inspect.signature(each).parameters}
    return not isinstance(method, ZeroShotEstimator) and not asked.isdisjoint(FURTHER_INPUTS)


def with_texts(descriptions: Mapping[str, Any]) -> dict[str, Any]:
    """For a method that does not read names: a class with no description is described by its name."""
    return {name: each if len(each) else readable_name(name) for name, each in descriptions.items()}


@dataclass(frozen=True)
class FewShotTask:
    """One draw of a data set. `checkpoint` names the vision-language model that made the features, if any."""

    data: ImageData
    features: np.ndarray
    draw: Draw
    checkpoint: str | None
    device: str = "auto"

    def score(self, method: Any) -> MethodScores:
        """Fit a copy on the seen classes. Test on those, and on the unseen ones, each among themselves."""
        split = self.draw.split
        seen = [name for name in self.data.classes if name not in split.unseen_classes]
        fit = self._fit_ours if isinstance(method, ZeroShotEstimator) else self._fit_plain
        classifier_of = fit(method, seen)

        def test(classes: list[str], rows: np.ndarray) -> tuple[float, float, torch.Tensor, torch.Tensor]:
            scores = self._scores(classifier_of(classes), classes, rows)
            targets = torch.tensor([classes.index(label) for label in self.data.labels[rows].tolist()])
            best = scores.argmax(1)
            return float((best == targets).double().mean()), float(MAU()(scores, targets)), targets, best

        if split.name == FEW_SHOT:
            accuracy, by_class, targets, predictions = test(seen, split.test_seen)
            metrics = {"accuracy": accuracy, "mean_class_accuracy": by_class}
        elif split.name == BASE_TO_NEW:
            base = test(seen, split.test_seen)[0]
            new, _, targets, predictions = test(split.unseen_classes, split.test_unseen)
            metrics = {"base": base, "new": new, "h": 2 * base * new / (base + new or 1)}
        else:
            _, mau, targets, predictions = test(split.unseen_classes, split.test_unseen)
            metrics = {"mau": mau}
        return MethodScores(metrics, targets, predictions, torch.empty(0))

    def _fit_ours(self, method: ZeroShotEstimator, seen: list[str]) -> Callable[[list[str]], Any]:
        model, train = clone(method), self.draw.split.train
        if model.get_params().get("prompt", "") is None:
            model.set_params(prompt=self.data.prompt)
        descriptions = self.data.descriptions if model.reads_names else with_texts(self.data.descriptions)
        if len(train) or not model.reads_names:
            model.fit(self._rows(train), self.data.labels[train], {name: descriptions[name] for name in seen})

        def classifier_of(classes: list[str]) -> Any:
            new = {name: descriptions[name] for name in classes if name not in seen or not len(train)}
            pile = self._pile(classes)
            if new and not model.reads_names and pile is None:
                return model.predict_classifiers(new, strict=False)
            if new:
                model.add_classes(new)
            if pile is not None:
                model.add_unlabelled(pile)
            return model.classifier(classes)

        return classifier_of

    def _fit_plain(self, method: Any, seen: list[str]) -> Callable[[list[str]], Any]:
        method, descriptions = deepcopy(method), with_texts(self.data.descriptions)
        train, validation = self.draw.split.train, self.draw.validation
        returned = _call(
            method.fit,
            (self._rows(train), self.data.labels[train], {name: descriptions[name] for name in seen}),
            embed_names=lambda: self._embed_names,
            images=lambda: self._images(train),
            prompt=lambda: self._prompt,
            text_tower=lambda: self._tower,
            unlabelled=lambda: self._pile(seen),
            validation=lambda: (
                (self._rows(validation), self.data.labels[validation]) if len(validation) else None
            ),
        )
        fitted = returned if hasattr(returned, "predict_classifiers") else method
        return lambda classes: _call(
            fitted.predict_classifiers,
            ({name: descriptions[name] for name in classes},),
            unlabelled=lambda: self._pile(classes),
        )

    def _scores(self, classifier: Any, classes: list[str], rows: np.ndarray) -> torch.Tensor:
        what, names = f"The scores of {type(classifier).__name__}", list(classifier.classes_)
        given = _call(classifier.decision_function, (self._rows(rows),), images=lambda: self._images(rows))
        scores = as_tensor(given, what).cpu()
        if missing := [name for name in classes if name not in names]:
            raise DataError(f"The classes_ of {type(classifier).__name__} lack {listed(missing)}.")
        if scores.shape != (expected := (len(rows), len(names))):
            raise DataError(f"{what} must be (images, classes), {expected}, not {tuple(scores.shape)}.")
        return scores[:, [names.index(name) for name in classes]]

    def _rows(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.features[rows], np.float32)

    def _pile(self, classes: list[str]) -> np.ndarray | None:
        rows = self.draw.unlabelled[np.isin(self.data.labels[self.draw.unlabelled], classes)]
        # The data's own order would give the labels away.
        return self._rows(np.random.default_rng(0).permutation(rows)) if len(rows) else None

    def _images(self, rows: np.ndarray) -> list[Any]:
        if self.data.images is None:
            raise SettingError("A method asks for the images, and these data come as features.")
        return [self.data.images[row] for row in rows]

    @property
    def _prompt(self) -> str:
        return self.data.prompt or DEFAULT_PROMPT

    @cached_property
    def _tower(self) -> TextTower:
        if self.checkpoint is None:
            raise SettingError(
                "A method asks for the text tower, and the features are not a vision-language model's. "
                "Choose image_features=siglip, or name a checkpoint with text_tower=."
            )
        return TextTower(self.checkpoint)

    def _embed_names(self, names: Sequence[str]) -> np.ndarray:
        if all(name in self.data.text_embeddings for name in names):
            return normalize(np.array([self.data.text_embeddings[name] for name in names], np.float32))
        prompts = [self._prompt.replace("{}", readable_name(name)) for name in names]
        return as_numpy(self._tower.embed(prompts, self.device))


def _call(function: Callable[..., Any], arguments: tuple[Any, ...], **offers: Callable[[], Any]) -> Any:
    """Call `function` with those of the `offers` that it has a parameter for. The others are never made."""
    parameters = inspect.signature(function).parameters
    asked = set(list(parameters)[len(arguments) :])
    return function(*arguments, **{name: make() for name, make in offers.items() if name in asked})
