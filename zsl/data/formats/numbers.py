"""Numbers as people write them in a table: with a decimal point or comma, and perhaps grouped digits."""

import re
from collections.abc import Iterable

DECIMAL, GROUPING = "decimal", "grouping"
_YES_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*(?!(?P=mark))((?P<point>[.,])\d*)?"
)


def ambiguous_mark(text: str) -> str | None:
    """The mark of a number like `1,234`, which is a thousand times larger in some countries."""
    text = _cleaned(text)
    return text[-4] if _PLAIN.fullmatch(text) and _GROUPED.fullmatch(text) else None


def mark_roles(texts: Iterable[str]) -> set[tuple[str, str]]:
    """The (mark, role) pairs that these cells prove, as `0,5` proves that the comma is decimal."""
    roles = set()
    for text in map(_cleaned, set(texts)):
        plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
        if plain and not grouped:
            roles |= {(mark, DECIMAL) for mark in ".," if mark in text}
        elif grouped and not plain:
            roles |= {(grouped["mark"], GROUPING), (grouped["point"] or "", DECIMAL)}
    return roles


def parse_number(text: str, role: str = DECIMAL) -> float | None:
    """The value, or None if it is no number. `role` is that of the mark in an ambiguous one."""
    text = _cleaned(text)
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if grouped and (role == GROUPING or not plain):
        return float(text.replace(grouped["mark"], "").replace(",", "."))
    return float(text.replace(",", ".")) if plain else _YES_NO.get(text.lower())


def _cleaned(text: str) -> str:
    return " ".join(text.replace("−", "-").split())
