"""Numbers as people write them in a table: with a decimal point or comma, grouped digits, or a unit."""

import math
import re
from collections.abc import Iterable, Sequence

YES_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_PLAIN = str.maketrans(
    {"−": "-", "－": "-", "．": ".", "，": ",", "％": "%", "℃": "°C", "º": "°", "\u00b5": "μ"}
)
_NUMBER = re.compile(
    r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[1-9]\d{0,2}(?P<mark>[, '’])\d{3}((?P=mark)\d{3})*(\.\d*)?)"
)
# Other letters that touch a number may make a label of it, as in steel 316L, unless a whole column has them.
_TOUCHING_UNIT = (
    r"[‰$€£¥]|°[CF]?|(wt|mol|vol|at)?%|[nμumckMG]?(m|g|s|N|M|V|W|Pa|Hz|mol)|[μumk][lLAJ]|[hCK]|"
    r"mins?|hrs?|sec|rpm|pp[mb]|m?bar|[pk]si|atm|Torr|eq|equiv|phr|in|ft|lbs?|oz|kgf|Nm|k?Wh|dB|cP|[x×\"]"
)
_UNIT = rf" ?({_TOUCHING_UNIT})(/\S{{1,8}})?| [^\W\d_]\S{{0,11}}( %)?| ?° [CF]"
_WITH_UNIT = re.compile(rf"(?P<number>[^a-zA-Z]*\d([eE][+-]?\d+)?)(?P<unit>{_UNIT})")
_ONE_SPELLING = {unit: f"{unit}s" for unit in ("second", "minute", "hour", "day", "week", "month", "year")}
_ONE_SPELLING |= {"mins": "min", "hr": "h", "hrs": "h", "sec": "s", "lbs": "lb", "ml": "mL", '"': "in"}
_WITH_CURRENCY = re.compile(r"(?P<unit>[$€£¥₹]|(EUR|USD|GBP|CHF)) ?(?P<number>.*\d)")
# But for the letters that number compounds, as in 3a.
_WITH_ANY_UNIT = re.compile(
    r"(?P<number>[-+\d.,'’ ]*?\d) ?(?![a-c]$)(?P<unit>([^\W\d_]|[%°/]|(?<= )1/).{0,15})"
)


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits: none for a word, and two different ones for `1,234`."""
    text = " ".join(text.translate(_PLAIN).lower().split())
    forms = {".": text, ",": text.translate(str.maketrans(".,", ",."))}
    return {at: float(re.sub("[, '’]", "", form)) for at, form in forms.items() if _NUMBER.fullmatch(form)}


def split_unit(text: str) -> tuple[str, str]:
    """`1.5 mm` as ("1.5", "mm"). Any text that is not a number with a unit has the unit ""."""
    if len(text) > 40 or readings(text):
        return text, ""
    plain = " ".join(text.translate(_PLAIN).split())
    found = _WITH_UNIT.fullmatch(plain) or _WITH_CURRENCY.fullmatch(plain)
    if not found or not readings(found["number"]):
        return text, ""
    unit = found["unit"].replace(" ", "")
    return found["number"], _ONE_SPELLING.get(unit, unit)


def split_units(texts: Iterable[str]) -> dict[str, tuple[str, str]]:
    """`split_unit` for the cells of a column. An ending that all but a bare 0 share is a unit too."""
    split = {text: split_unit(text) for text in texts}
    if any(readings(number) for text, (number, _) in split.items() if text != "0"):
        return split
    found = {text: _WITH_ANY_UNIT.fullmatch(text.translate(_PLAIN)) for text in split if text != "0"}
    shared = {text: (each["number"], each["unit"].replace(" ", "")) for text, each in found.items() if each}
    # Two values that end alike, such as 2D and 3D, are too few to show an unknown unit.
    is_one_unit = 2 < len(shared) == len(found) and len({unit for _, unit in shared.values()}) == 1
    return split | shared if is_one_unit else split


def is_known_unit(unit: str) -> bool:
    return unit in _ONE_SPELLING.values() or bool(re.fullmatch(rf"({_TOUCHING_UNIT})(/.+)?", unit))


def proofs(texts: Iterable[str]) -> set[tuple[str, str]]:
    """(A mark, the decimal mark) for each mark in a cell that has one reading, as `0,5` and `1.234,5` do."""
    certain = {text: found for text in set(texts) if len(found := readings(text)) == 1}
    return {(mark, *found) for text, found in certain.items() for mark in ".," if mark in text}  # type: ignore[misc]


def signs_of_grouping(texts: Sequence[str]) -> int:
    """How many signs, of two, say that the marks in a column such as `500, 1.000, 1.500` group digits.

    Both need whole numbers without a mark, all under 1,000: they reach the hundreds, and zeros are written
    out in the other cells but not in them.
    """
    whole = [abs(int(text)) for text in texts if re.fullmatch(r"[+-]?[0-9]{1,15}", text)]
    if not whole or max(whole) >= 1000:
        return 0
    return (max(whole) >= 100) + any(re.search(r"[.,]\d\d0$", text) for text in texts)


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
