"""Numbers as people write them in a table: with a decimal point or comma, and perhaps grouped digits."""

import math
import re
from collections.abc import Iterable, Sequence

_YES_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_NUMBER = re.compile(
    r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[1-9]\d{0,2}(?P<mark>[, '’])\d{3}((?P=mark)\d{3})*(\.\d*)?)"
)


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits: none for a word, and two different ones for `1,234`."""
    text = " ".join(text.replace("−", "-").lower().split())
    forms = {".": _YES_NO.get(text, text), ",": _YES_NO.get(text, text).translate(str.maketrans(".,", ",."))}
    return {at: float(re.sub("[, '’]", "", form)) for at, form in forms.items() if _NUMBER.fullmatch(form)}


def proofs(texts: Iterable[str]) -> set[tuple[str, str]]:
    """(A mark, the decimal mark) for each mark in a cell that has one reading, as `0,5` and `1.234,5` do."""
    certain = {text: found for text in set(texts) if len(found := readings(text)) == 1}
    return {(mark, *found) for text, found in certain.items() for mark in ".," if mark in text}  # type: ignore[misc]


def plain_numbers(cells: Sequence[str | float]) -> list[float] | None:
    """A shortcut for a column as programs write it. None if it needs `readings`."""
    try:
        values = list(map(float, cells))
    except ValueError:
        return None
    texts = [cell for cell in cells if isinstance(cell, str)]
    together = "".join(texts)
    is_clear = "." not in together or any("." in text and len(readings(text)) == 1 for text in texts)
    return values if is_clear and "_" not in together and math.isfinite(sum(values)) else None
