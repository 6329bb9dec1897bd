"""From the estimator's arguments to what the search may choose."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from torch import Tensor

from zsl.errors import ZslError, listed
from zsl.regression.hpm.heads import MLP, GaussianProcess, Polynomial, RadialBasis
from zsl.regression.hpm.heads.base import Head
from zsl.regression.hpm.heads.own import OwnHead, is_regressor
from zsl.regression.hpm.scales import is_constant, possible_scales


def parse_head(head: Any, seed: int) -> Head | None:
    """None stands for `auto`."""
    named = {
        "auto": None,
        "linear": Polynomial(1),
        "polynomial": Polynomial(),
        "radial_basis": RadialBasis(),
        "gaussian_process": GaussianProcess(),
        "mlp": MLP(random_state=seed),
    }
    if isinstance(head, str) and head in named:
        return named[head]
    if not is_regressor(head):
        raise ZslError(
            f"Unknown head {head!r}: use one of {listed(named, 6)}, or an object with fit and predict."
        )
    return head if isinstance(head, Head) else OwnHead(head, seed)


def parse_components(value: Any) -> int | float | None:
    """None stands for `auto`."""
    if value == "auto":
        return None
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1:
        return int(value)
    if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1:
        return float(value)
    raise ZslError(
        f"n_components must be 'auto', a count from 1 or a share of the variance in (0, 1], not {value!r}."
    )


def scale_options(
    asked: str, known: Sequence[str], columns: Tensor, labels: Sequence[str]
) -> list[list[str]]:
    """The scales to try for each of the last axis's columns, which `labels` names."""
    if asked != "auto" and asked not in known:
        raise ZslError(f"Unknown scale {asked!r}: use 'auto' or one of {listed(known)}.")
    options = []
    for label, column in zip(labels, columns.unbind(-1), strict=True):
        possible = possible_scales(column, known)
        if asked != "auto" and asked not in possible and not is_constant(column):
            raise ZslError(f"The {label} reaches or crosses zero, so it has no {asked} scale: use 'auto'.")
        options.append([asked] if asked in possible else possible)
    return options
