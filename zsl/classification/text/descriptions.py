"""Checking the descriptions that a user gives."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
from torch import Tensor

from zsl.arrays import as_tensor
from zsl.errors import DataError, LimitError, listed
from zsl.features.text.base import Texts

Parsed: TypeAlias = Texts | Tensor

MAX_TEXT_BYTES = 10_000_000


def parse_descriptions(descriptions: Any, names_suffice: bool = False) -> dict[Any, Parsed]:
    """Each class's description as a tuple of texts or as a vector. All must be of one kind and length.

    Where `names_suffice`, a list of names will do, and a class with no description gets an empty tuple.
    """
    if isinstance(descriptions, str | list | tuple | np.ndarray) and len(descriptions):
        names = [descriptions] if isinstance(descriptions, str) else np.array(descriptions, object).tolist()
        if not all(isinstance(name, Hashable) for name in names) or not names_suffice:
            raise DataError(
                "Give the descriptions as a dict: {class: text, texts or vector}. "
                "Only VisionLanguageClassifier takes a list of names alone."
            )
        descriptions = dict.fromkeys(names)
    require_mapping(descriptions)
    parsed = {
        name: () if names_suffice and _is_blank(description) else _parse(name, description)
        for name, description in descriptions.items()
    }
    first, *others = parsed
    for name in others:
        if kind_of(parsed[name]) != kind_of(parsed[first]):
            raise DataError(
                f"The description of {str(first)!r} is {kind_of(parsed[first])}, "
                f"and that of {str(name)!r} is "
                f"{kind_of(parsed[name])}. Describe every class in the same way."
            )
    return parsed


def seen_descriptions(
    descriptions: Any, classes: np.ndarray, names_suffice: bool = False
) -> dict[Any, Parsed]:
    """Those of `classes`, in that order. No other is even looked at."""
    if names_suffice and isinstance(descriptions, Mapping | None):
        return parse_descriptions({name: (descriptions or {}).get(name) for name in classes.tolist()}, True)
    require_mapping(descriptions)
    if missing := [name for name in classes.tolist() if name not in descriptions]:
        spelled = {str(name) for name in descriptions}
        hint = (
            " The labels and the keys differ in type, number against text."
            if str(missing[0]) in spelled
            else ""
        )
        raise DataError(
            f"There is no description of {listed(missing)}. Add one, or leave out those images.{hint}"
        )
    return parse_descriptions({name: descriptions[name] for name in classes.tolist()})


def require_mapping(descriptions: object) -> None:
    if not isinstance(descriptions, Mapping) or not descriptions:
        raise DataError(
            "Give the descriptions as a dict of one class or more: {class: text, texts or vector}."
        )


def require_kind(descriptions: Mapping[Any, Parsed], kind: str) -> None:
    name, example = next(iter(descriptions.items()))
    if kind_of(example) != kind:
        raise DataError(
            f"The description of {str(name)!r} is {kind_of(example)}, and the model was trained on {kind}."
        )


def kind_of(description: Parsed) -> str:
    return "text" if isinstance(description, tuple) else f"a vector of {len(description)} numbers"


def _is_blank(description: Any) -> bool:
    texts = description if isinstance(description, list | tuple) else [description]
    return all(text is None or (isinstance(text, str) and not text.strip()) for text in texts)


def _parse(name: Any, description: Any) -> Parsed:
    what = f"The description of {str(name)!r}"
    if isinstance(description, np.ndarray) or hasattr(description, "to_numpy"):
        description = description.tolist()
    items = [description] if isinstance(description, str) else description
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        if any(len(text.encode(errors="replace")) > MAX_TEXT_BYTES for text in items):
            raise LimitError(f"{what} is over the limit of {MAX_TEXT_BYTES:,} bytes. Shorten it.")
        if texts := tuple(str(text) for text in items if text.strip()):
            return texts
        raise DataError(f"{what} is empty, and this model needs texts. Write one, or leave the class out.")
    vector = as_tensor(description, what).cpu() if isinstance(description, list | tuple | Tensor) else None
    if vector is None or vector.ndim != 1 or len(vector) == 0:
        raise DataError(f"{what} must be a text, a list of texts or a flat vector, not {description!r:.40}.")
    return vector
