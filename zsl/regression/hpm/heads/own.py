"""A user's own regressor as a head."""

import warnings
from typing import Any

import torch
from sklearn.base import BaseEstimator, clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags
from torch import Tensor

from zsl.arrays import as_numpy, as_tensor
from zsl.errors import ZslError, ZslWarning
from zsl.regression.hpm.heads.base import Head
from zsl.storage import stored


def is_regressor(candidate: Any) -> bool:
    return hasattr(candidate, "fit") and hasattr(candidate, "predict") and not isinstance(candidate, type)


def fit_copy(regressor: Any, x: Tensor, y: Tensor, seed: int) -> Any:
    """A copy of a scikit-learn style regressor, fitted on arrays to every column of y."""
    copy = clone(regressor, safe=False)
    if isinstance(copy, BaseEstimator):
        unseeded = [key for key, value in copy.get_params().items() if value is None]
        copy.set_params(**{key: seed for key in unseeded if key.split("__")[-1] == "random_state"})
        if y.shape[1] == 1:
            y = y[:, 0]
        elif not get_tags(copy).target_tags.multi_output:
            copy = MultiOutputRegressor(copy)
    copy.fit(as_numpy(x).copy(), as_numpy(y).copy())
    return copy


def predict_with(regressor: Any, x: Tensor) -> Tensor:
    values = as_tensor(regressor.predict(as_numpy(x)), f"What {type(regressor).__name__} predicts", x.dtype)
    return values.reshape(len(x), -1).to(x.device)


@stored("own_head", "head", "random_state", "rows_", "answers_")
class OwnHead(Head):
    """Wraps anything with `fit(x, y)` and `predict(x)` on NumPy arrays.

    A file cannot hold it, so the file holds its few training rows, and opening the file fits it again.
    """

    def __init__(self, head: Any, random_state: int = 0) -> None:
        self.head = head
        self.random_state = random_state

    def __str__(self) -> str:
        return type(self.head).__name__

    def fit(self, x: Tensor, y: Tensor) -> "OwnHead":
        self.rows_ = (x, y)
        self.fitted_ = fit_copy(self.head, x, y, self.random_state)
        self.answers_ = self.predict(x.lerp(x.roll(1, 0), 0.3))
        if self.answers_.shape != y.shape:
            raise ZslError(
                f"The head {self} must predict {y.shape[1]} values a row, as many as it was fitted to."
            )
        return self

    def predict(self, x: Tensor) -> Tensor:
        return predict_with(self.fitted_, x)

    def after_loading(self) -> None:
        saved_answers = self.answers_
        if not is_regressor(self.head):
            raise ZslError(f"the head handed over must be an object with fit and predict, not {self.head!r}.")
        if not torch.allclose(self.fit(*self.rows_).answers_, saved_answers, atol=1e-4):
            message = (
                f"The head handed over ({self}) does not predict as the saved one did: check its settings."
            )
            warnings.warn(message, ZslWarning, stacklevel=2)
