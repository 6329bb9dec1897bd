"""A researcher's own method, as a model like any of ours."""

import warnings
from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import as_numpy, as_tensor
from zsl.classification.classifier import Classifier, class_array
from zsl.classification.inputs.preparation import Preparation
from zsl.classification.inputs.training_set import TrainingSet
from zsl.classification.model import ESTIMATOR_FIELDS, ZeroShotEstimator
from zsl.classification.text.descriptions import parse_descriptions
from zsl.errors import SettingError, ZslWarning, listed
from zsl.features.images.base import ImageFeatures
from zsl.storage import stored


@stored("own_method", "method", "_features", "_labels", "_given", "_answers", *ESTIMATOR_FIELDS)
class ZeroShotModel(ZeroShotEstimator):
    """Gives a plain class with `fit` and `predict_classifiers` all that our classifiers have.

    A file holds no code, so it holds the training features instead, and
    `zsl.load(path, parts={"method": Mine()})` fits the method again.

    Args:
        method: has `fit(features, labels, descriptions)` and `predict_classifiers(descriptions)`. The latter
            returns an object with `classes_` and `decision_function(features)`. Features come as a NumPy
            array, and descriptions as you gave them.
        image_features, device, random_state: as for `ZeroShotClassifier`.

    Attributes:
        method_: the fitted copy of `method`.
    """

    def __init__(
        self,
        method: Any,
        *,
        image_features: ImageFeatures | None = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.image_features = image_features
        self.device = device
        self.random_state = random_state

    def check(self, descriptions: Mapping[Any, Any]) -> None:
        for needed in "fit", "predict_classifiers":
            if isinstance(self.method, type) or not hasattr(self.method, needed):
                raise SettingError(f"A method must be an object with `{needed}`, and {self.method!r} is not.")
        if hasattr(self.method, "check"):
            self.method.check(descriptions)

    def _fit_method(self, features: Any, labels: Any, descriptions: Any) -> "ZeroShotModel":
        data = TrainingSet.of(features, labels, descriptions, self.device, seed=self.random_state)
        self.check(data.descriptions)
        kept = data.kept()
        self._features, self._labels = as_numpy(data.images.source), data.classes[data.codes]
        self._given = {name: descriptions[name] for name in data.descriptions}
        self._fit_own()
        return self._keep(kept)

    def predict_classifiers(self, descriptions: Mapping[Any, Any], *, strict: bool = True) -> Classifier:
        self._require_fitted()
        names = list(parse_descriptions(descriptions))
        own = self.method_.predict_classifiers({name: self._as_given(descriptions[name]) for name in names})
        column = {name: at for at, name in enumerate(np.array(own.classes_, object).tolist())}
        if missing := [name for name in names if name not in column]:
            raise SettingError(
                f"The classes_ that {type(self.method).__name__} predicts lack {listed(missing)}."
            )
        columns = [column[name] for name in names]
        return OwnClassifier(class_array(names), own, columns, self.kept_.centres, self.kept_.preparation)

    def refit_on(self, features: Any, labels: np.ndarray, descriptions: Mapping[Any, Any]) -> "ZeroShotModel":
        given = {name: self._as_given(each) for name, each in descriptions.items()}
        return copy(self)._fit_method(features, labels, given)

    def for_saving(self) -> "ZeroShotModel":
        saved = super().for_saving()
        saved.new_classifier_, saved._answers = None, self._sample_answers()
        return saved

    def after_loading(self) -> None:
        super().after_loading()
        self.check(self.kept_.descriptions)
        self._fit_own()
        if not np.allclose(self._sample_answers(), self._answers, rtol=1e-3, atol=1e-4):
            message = (
                "The method handed over does not predict as the saved one did: check its settings and seed."
            )
            warnings.warn(message, ZslWarning, stacklevel=2)

    def _fit_own(self) -> None:
        self.method_ = deepcopy(self.method)
        returned = self.method_.fit(self._features, self._labels, self._given)
        self.method_ = returned if hasattr(returned, "predict_classifiers") else self.method_

    def _as_given(self, description: Any) -> Any:
        """The model keeps descriptions as tuples and tensors. The method gets them as it did in `fit`."""
        like = next(iter(self._given.values()))
        if isinstance(description, tuple) and isinstance(like, str):
            return "\n\n".join(description)
        if isinstance(description, Tensor) and not isinstance(like, Tensor):
            return as_numpy(description)
        return description

    def _sample_answers(self) -> np.ndarray:
        return self.predict_classifiers(self._given).decision_function(self._features[:8])

    def features_of(self, centres: np.ndarray) -> Any:
        return self._features[self.kept_.rows[centres]]


@dataclass(frozen=True, eq=False)
class OwnClassifier(Classifier):
    """Checks what the user's classifier returns, and puts its columns in the order asked for."""

    classes_: np.ndarray
    own: Any
    columns: list[int]
    like: Tensor  # the training images
    preparation: Preparation

    @property
    def device(self) -> torch.device:
        return self.like.device

    @property
    def width(self) -> int:
        return self.like.shape[1]

    def scores(self, x: Tensor) -> Tensor:
        what = f"The scores of {type(self.own).__name__}"
        scores = as_tensor(self.own.decision_function(as_numpy(x)), what).to(x.device)
        if scores.shape != (expected := (len(x), len(self.own.classes_))):
            raise SettingError(f"{what} must be (images, classes), {expected}, not {tuple(scores.shape)}.")
        return scores[:, self.columns]

    def decision_function(self, features: Any) -> np.ndarray:
        """The user's classifier gets all of the images in one call."""
        return as_numpy(self.scores(self.rows_of(features).as_given(slice(None))))


def as_model(method: Any, device: str = "auto", random_state: int = 0) -> ZeroShotEstimator:
    """One of ours as it is, and anything else wrapped."""
    ours = isinstance(method, ZeroShotEstimator)
    return method if ours else ZeroShotModel(method, device=device, random_state=random_state)
