"""Numbers or texts that describe a condition's names, as coordinates in which similar names lie close."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from zsl.arrays import as_numpy
from zsl.errors import AmbiguousInputError, DataError, listed
from zsl.regression.measurements import plain


def read_descriptions(descriptions: Any, settings: pd.DataFrame, conditions: Sequence[Any]) -> pd.DataFrame:
    """A checked frame of numbers and texts, whose index has the name of the condition that it describes."""
    if isinstance(descriptions, dict | pd.Series):
        descriptions = pd.DataFrame(pd.Series(descriptions).rename("description"))
    if not isinstance(descriptions, pd.DataFrame) or descriptions.empty:
        raise DataError("descriptions must be a DataFrame of numbers or texts, indexed by the names.")
    named = [name for name in conditions if settings[name].dtype == "category"]
    if len(keys := [name for name in named if name in descriptions]) == 1:
        descriptions = descriptions.set_index(keys[0])
    names = pd.Index(list(map(plain, descriptions.index)), dtype=object)
    described = [name for name in named if name == descriptions.index.name] or [
        name for name in named if names.isin(settings[name]).any()
    ]
    if len(described) != 1:
        raise AmbiguousInputError(
            "The index of descriptions must hold the names of one condition, and may be named after it. "
            f"The conditions with names are {listed(named) or 'none'}."
        )
    if names.has_duplicates:
        raise DataError(f"descriptions has more than one row for {listed(names[names.duplicated()])}.")
    frame = descriptions.infer_objects().set_axis(names.rename(described[0])).rename(columns=plain)
    frame = frame.apply(
        lambda own: own.astype(float) if is_numeric_dtype(own) else own.astype(object).fillna("").map(str)
    )
    if np.isinf(frame.select_dtypes("number")).any(axis=None):
        raise DataError("descriptions has an infinite number. Give a finite one, or NaN.")
    return frame


def coordinates(descriptions: pd.DataFrame, measured: Sequence[Any]) -> list[np.ndarray]:
    """A block (names, width) for each column that tells the measured names apart. Their mean is at 0."""
    seen, blocks = descriptions.index.isin(measured), []
    for _, column in descriptions.items():
        known = seen & column.notna().to_numpy() & (column != "").to_numpy()
        if column[known].nunique() < 2:
            continue
        if is_numeric_dtype(column):
            block = (column - column[known].mean()).fillna(0).to_numpy()[:, None]
        else:
            block = _text_coordinates(column, known)
        if spread := np.sqrt((block[known] ** 2).sum(1).mean()):
            blocks.append(block / spread / 12**0.5)  # as wide as a column that fills 0 to 1 evenly
    return blocks


def _text_coordinates(column: pd.Series, known: np.ndarray) -> np.ndarray:
    """Vectors whose products are the classifiers' description kernel on TF-IDF (Nyström's embedding)."""
    from zsl.features.text.tfidf import Tfidf
    from zsl.kernels import LinearKernel
    from zsl.kernels.descriptions import TextView

    texts, features = [(text,) for text in column], Tfidf()
    if not any(map(features.terms, column[known])):  # grades such as A and B, which are no words
        return (column.to_numpy()[:, None] == np.unique(column[known].to_numpy())).astype(float)
    view = TextView(features, LinearKernel()).fit([texts[at] for at in np.flatnonzero(known)])
    similarities = as_numpy(view.compare(texts)).astype(float)
    values, vectors = np.linalg.eigh(similarities[known])
    kept = values > 1e-4
    return similarities @ vectors[:, kept] / np.sqrt(values[kept])
