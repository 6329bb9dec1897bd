"""The cells of one column as numbers, dates or categories, and values as cells again."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zsl.data.formats.numbers import YES_NO, is_known_unit, readings, split_units
from zsl.data.formats.tables import Table
from zsl.data.formats.workbooks import Cell, Formatted, as_cell
from zsl.data.names import name_key, near_pairs, tidy
from zsl.errors import AmbiguousInputError, DataError, DataWarning, listed

# What people, Minitab, JMP, SPSS, R, MATLAB and EDBO write for an output that is missing or still to come.
NOT_MEASURED = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "??", "???", "*", ".", "...", "…", "•"}
    | {"na", "n/a", "n.a.", "<na>", "#n/a", "#null!", "nan", "null", "\\n", "none", "missing", "<missing>"}
    | {"not measured", "not run", "pending", "planned", "running", "to do", "todo", "tba", "tbd"}
    | {"n.a", "n.m.", "not tested", "not yet", "in progress", "ongoing", "queued", "scheduled"}
)
DATE = "date"  # the unit of a date, whose number is the days since 1970
_EPOCH, _DAY = pd.Timestamp("1970-01-01"), pd.Timedelta(days=1)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b")
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|"
    "(nov|dec)(ember)?)"
)
_TIME = r"\d\d?:\d\d(:\d\d)?"
_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{4}}[./年_-]\d\d?[./月_-]\d\d?日?|\d\d?[./-]\d\d?[./-]\d{{4}}|\d\d?[./]\d\d?[./]\d\d|"
    rf"\d\d{_MONTH}\d{{2,4}}|{_MONTH} +\d\d? {_TIME} \d{{4}}|"
    r"20\d\d-(0[1-9]|1[0-2])|20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])|"
    rf"\d\d?[ .-]+{_MONTH}[ .,-]+\d{{2,4}}|{_MONTH}[ .-]+(\d\d?,? )?\d{{4}})([ T,]+{_TIME}.*)?",
    re.IGNORECASE,
)
_PART_OF_A_DATE = re.compile(
    rf"\d\d?[ .-]+{_MONTH}|{_MONTH}[ .-]+\d\d?|{_TIME} ?[ap]m|\d\d?\.\d\d?\.|\d{{4}}-?W\d\d|"
    r"[0-3]\d-(0[1-9]|1[0-2])-[23]\d|(0[1-9]|1[0-2])-[0-3]\d-[23]\d|0[1-9]/[0-3]\d|[0-3]\d/0[1-9]",
    re.IGNORECASE,
)
_SMILES = re.compile(r"(Cl|Br|[BCNOPSFIbcnops]|\[[^\]]+\]|[\d()=#/\\.%:*-])+")
# Without uranium, as CU and AU are nearly always copper and gold.
_ELEMENT = (
    "A[glrsu]|B[aeir]?|C[adelorsu]?|Dy|E[ru]|Fe?|G[ade]|H[efgo]?|I[nr]?|Kr?|L[aiu]|M[gno]|N[abdei]?|Os?|"
    "P[bdrt]?|R[behu]|S[bceimnr]?|T[abehilm]|V|W|Xe|Yb?|Z[nr]"
)
_FORMULA = re.compile(rf"({_ELEMENT}|[\d()\[\]=#@/\\.·+-])+")
_GENOTYPE = re.compile(r"(([a-z])\2)+", re.IGNORECASE)


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold() not in NOT_MEASURED]


def holds_numbers(cells: Sequence[str]) -> bool:
    """Whether most cells are numbers. Any other is then a slip, which reading the numbers will name."""
    counts = Counter(filled(cells))
    split = split_units(counts)
    numbers = sum(count for text, count in counts.items() if readings(split[text][0]))
    return 2 * numbers > counts.total() and not _are_grades(list(split.values()))


def holds_dates(cells: Sequence[str], or_parts: bool = False) -> bool:
    """Whether most cells are dates. With `or_parts`, those that lack a year count too, such as `5-Jan`."""
    counts, forms = Counter(filled(cells)), [_DATE, _PART_OF_A_DATE] if or_parts else [_DATE]
    dates = (count for text, count in counts.items() if any(form.fullmatch(text) for form in forms))
    return 2 * sum(dates) > counts.total()


def read_numbers(table: Table, name: str) -> tuple[np.ndarray, str]:
    """The column's numbers, and their unit."""
    if holds_dates(table.cells(name)):
        return _days(table, name), DATE
    try:
        numbers, unit = table.quantities(name)
    except AmbiguousInputError as error:
        raise AmbiguousInputError(f"{error} Or give --decimal point or --decimal comma.") from error
    return np.array(numbers), unit


def in_unit(numbers: np.ndarray, unit: str, wanted: str, largest: float, where: str) -> np.ndarray:
    """Numbers in a model's unit. `largest` is the largest in size that the model has of this column."""
    if unit == "%" and not wanted and largest <= 1:  # the model's runs are fractions
        return numbers / 100
    may_differ = wanted != DATE if not unit else not wanted and is_known_unit(unit)
    if unit != wanted and not may_differ:
        found, own = (repr(each) if each else "plain numbers" for each in (unit, wanted))
        raise DataError(f"{where} is in {found}, and the model's runs are in {own}. Convert it.")
    return numbers


def read_categories(table: Table, name: str, known: Sequence[Any] = ()) -> list[Any]:
    """The column's categories. Several spellings of one become the `known` one, or else the commonest."""
    texts = [tidy(text) for text in table.texts(name)]
    if "" in texts:
        raise DataError(f"{table.place(texts.index(''))}, column {name!r}: the cell is empty. Fill it in.")
    kept: dict[str, list[Any]] = defaultdict(list)
    for category in known:
        kept[_key(category)].append(category)
    spelt, merged, apart = {}, [], []
    for text, _ in Counter(texts).most_common():
        alike = sorted(kept[_key(text)], key=lambda other: str(other) != text)
        same = [other for other in alike if not _case_matters(text, str(other))]
        spelt[text] = same[0] if same else text
        if not same:
            apart += [f"{other} and {text}" for other in alike]
            kept[_key(text)].append(text)
        elif str(same[0]) != text and same[0] not in known:
            merged.append(f"{text} = {same[0]}")
    for pairs, outcome in (merged, "one category"), (apart, "two categories, as their case may matter"):
        if pairs:
            message = f"{table.path}: in {name!r}, these are taken as {outcome}: {listed(pairs)}."
            warnings.warn(message, DataWarning, stacklevel=2)
    return [spelt[text] for text in texts]


def likely_slips(names: Iterable[Any], known: Iterable[Any]) -> list[tuple[str, str]]:
    """Each of `names` that may be a slip for a known one, with it. Two SMILES are two compounds."""
    pairs = near_pairs(map(str, names), map(str, known))
    return [pair for pair in pairs if not all(_is_ring(each) or _is_chain(each) for each in pair)]


def as_written(value: Any, unit: str = "") -> object:
    """A number of a run as a cell that reads back as that number, with its unit."""
    if pd.isna(value):
        return ""
    if unit == DATE:
        moment = (_EPOCH + value * _DAY).round("s").to_pydatetime()
        return as_cell(moment, "yyyy-mm-dd" if value % 1 == 0 else None)
    if unit == "%":
        return as_cell(value / 100, "0%" if value % 1 == 0 else "0.0#%")
    return f"{value:.12g} {unit}" if unit else as_typed(float(value))


def as_typed(cell: Cell) -> object:
    """A user's cell to write out again: `007` stays text, and `-2.30` stays that number, with its zero."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if found := re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(?P<decimals>\.[0-9]+)?([eE][+-]?[0-9]{1,2})?", cell):
        zeros = (
            "0" + re.sub("[0-9]", "0", found["decimals"])
            if cell.endswith("0") and found["decimals"]
            else None
        )
        return Formatted(cell, float(cell), zeros)
    return cell


def _days(table: Table, name: str) -> np.ndarray:
    texts = table.texts(name)
    parts = [found for text in texts if (found := _DAY_AND_MONTH.match(text))]
    day_first = any(int(each[1]) > 12 or each[2] == "." for each in parts)
    if parts and day_first == any(int(each[3]) > 12 for each in parts):
        raise AmbiguousInputError(
            f"{table.path}, column {name!r}: is the day or the month first in {parts[0][0]!r}? "
            "Write the dates as 2026-01-31."
        )
    days = {}
    for text in dict.fromkeys(texts):
        first = day_first and bool(_DAY_AND_MONTH.match(text))
        plain = text.translate(str.maketrans("年月_", "---", "日"))
        moment = pd.to_datetime(plain, format="mixed", dayfirst=first, utc=True, errors="coerce")
        if pd.isna(moment) or not _DATE.fullmatch(text):
            raise DataError(f"{table.place(texts.index(text))}, column {name!r}: {text!r} is not a date.")
        days[text] = (moment.tz_localize(None) - _EPOCH) / _DAY
    return np.array([days[text] for text in texts])


def _are_grades(split: list[tuple[str, str]]) -> bool:
    """Whether a few odd numbers with no known unit name materials, as 304L and 1018 steel do."""
    are_codes = all(
        re.fullmatch(r"\d{3,4}", code) and unit and not is_known_unit(unit) for code, unit in split
    )
    return are_codes and len(split) <= 12 and any(int(code) % 5 for code, _ in split)


def _key(category: object) -> str:
    key = name_key(category)
    return ("yes" if YES_NO[key] else "no") if key in YES_NO else key


def _case_matters(one: str, other: str) -> bool:
    """Whether two spellings name two things, as c1ccccc1 and C1CCCCC1, Co and CO, or Aa and aa do."""
    one, other = (re.sub(r"[\s_]", "", each) for each in (one, other))
    if one == other or one.casefold() != other.casefold() or one.casefold() in YES_NO:
        return False
    if _GENOTYPE.fullmatch(one) and not all(each.isupper() or each.islower() for each in (one, other)):
        return True
    return all(_FORMULA.fullmatch(each) or _is_ring(each) for each in (one, other))


def _is_chain(text: str) -> bool:
    return bool(_SMILES.fullmatch(text) and re.search(r"C[C(=#]", text))


def _is_ring(text: str) -> bool:
    """Whether the text is a SMILES with a ring, whose atoms are aromatic if they are in lower case."""
    closures = Counter(re.findall(r"\d", re.sub(r"\[[^\]]*\]", "", text)))
    is_closed = closures and all(count % 2 == 0 for count in closures.values())
    return bool(is_closed and _SMILES.fullmatch(text)) and sum(map(str.isalpha, text)) >= 3
