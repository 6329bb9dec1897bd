"""Asking source models of any kind for their outputs."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zsl.arrays import as_numpy
from zsl.errors import ZslError


def name_sources(models: Any) -> dict[str, Any]:
    """The models, under what messages call each task: its key or its position."""
    if isinstance(models, Mapping | nn.ModuleDict):
        return {f"task {str(name)!r}": model for name, model in models.items()}
    if not hasattr(models, "__iter__"):
        raise ZslError(f"models must be a list or dict with one model a task, not a {type(models).__name__}.")
    return {f"task {number}": model for number, model in enumerate(models)}


def sample_sources(models: Mapping[str, Any], inputs: Tensor) -> Tensor:
    """Each model at its own inputs (tasks, n, d), as (tasks, n, outputs)."""
    outputs = [ask(models[name], name, x) for name, x in zip(models, as_numpy(inputs), strict=True)]
    names, widths = list(models), [each.shape[1] for each in outputs]
    usual = max(widths, key=widths.count)
    for name, width in zip(names, widths, strict=True):
        if width != usual:
            raise ZslError(
                f"The model of {name} returns {width} outputs, and that of {names[widths.index(usual)]} "
                f"returns {usual}. Every task needs the same outputs."
            )
    return torch.from_numpy(np.stack(outputs)).to(inputs)


def ask(model: Any, name: str, x: np.ndarray) -> np.ndarray:
    """One model's finite outputs at x, as (n, outputs)."""
    if not callable(model) and not hasattr(model, "predict"):
        raise ZslError(
            f"The model of {name} is a {type(model).__name__}: give a callable, or one with .predict."
        )
    try:
        answer = as_numpy(_call(model, x.copy()))
        y = answer.astype(np.float64, casting="unsafe" if answer.dtype == object else "same_kind")
    except Exception as error:  # the user's own code, which may raise anything
        cause = " ".join(str(error).split())
        raise ZslError(
            f"The model of {name} failed on inputs of shape {x.shape} ({type(error).__name__}: {cause})."
        ) from error
    # (n, n) is what a column minus a row broadcasts to, and never so many real outputs.
    if y.ndim not in (1, 2) or len(y) != len(x) or y.size in (0, len(x) ** 2):
        raise ZslError(
            f"The model of {name} returns shape {y.shape} for inputs of shape {x.shape}. "
            f"It must return ({len(x)},) or ({len(x)}, outputs)."
        )
    y = y.reshape(len(x), -1)
    if not (finite := np.isfinite(y).all(1)).all():
        where = ", ".join(f"{value:g}" for value in x[finite.argmin()])
        raise ZslError(
            f"The model of {name} returns NaN or infinity at the input ({where}). "
            "Repair it, or narrow the bounds."
        )
    return y


def _call(model: Any, x: np.ndarray) -> Any:
    if isinstance(model, nn.Module) and type(model).forward is not nn.Module.forward:
        return _call_module(model, x)
    if hasattr(model, "feature_names_in_"):  # it was fitted on a data frame, and expects one
        import pandas as pd

        return model.predict(pd.DataFrame(x, columns=model.feature_names_in_))
    return model.predict(x) if hasattr(model, "predict") else model(x)


def _call_module(module: nn.Module, x: np.ndarray) -> Tensor:
    """In the module's own dtype and device, without dropout, and leaving its mode as it was."""
    inputs = torch.from_numpy(x)
    like = next(filter(torch.is_floating_point, chain(module.parameters(), module.buffers())), inputs)
    modes = [(part, part.training) for part in module.modules()]
    try:
        with torch.no_grad():
            return module.eval()(inputs.to(like)).double()
    finally:
        for part, training in modes:
            part.training = training
