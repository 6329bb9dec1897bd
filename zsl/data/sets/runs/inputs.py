"""Choosing a table's inputs where the user has named none."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from zsl.data.formats.tables import Table
from zsl.data.names import name_key
from zsl.data.sets.runs.cells import filled, holds_dates, holds_numbers
from zsl.data.sets.runs.sums import find_sums
from zsl.errors import AmbiguousInputError, ZslError, listed

# What zsl writes beside a table's own columns.
ANSWER_ENDINGS = " predicted", " low", " high", " extrapolated"
EXTRAPOLATED, NEW_TASK = "extrapolated", "new task"

_NUMBERED = r"([ .]?(id|no|nr|num|number|#|order|index|name|code))"
# The bookkeeping of Minitab, Design-Expert, JMP, MODDE, DoE.base, Ax, pandas and zsl, and of any lab.
_BOOKKEEPING = re.compile(
    r"(run|std|standard order|trial|exp|experiment|versuchs?|essai|ensayo|entry|job|rep|replicate|repeat|"
    rf"round){_NUMBERED}?|(sample|test|part|serial|specimen|row|batch|lot|arm|fit){_NUMBERED}|run\.no\..*|"
    r"pt ?type|(center|centre) ?pt|(space|build) type|(random )?blocks?|whole plots|incl/excl|"
    r"trial status|generation (method|node)|"
    r"(fits|resi|sres)\d+|unnamed: \d+|#|(\w+ )?date( \w+)?|datum|fecha|time ?stamp|notes?|comments?|remarks?"
)
# These may also be an inner diameter, nitric oxide or a material, so their values must agree.
_MAY_BE_AN_ID = re.compile(
    r"id|no|nr|number|index|order|sample|subject|patient|test|row|name|batch|lot|.* (id|no|nr)|.*nummer"
)
_MAY_BE_A_CLOCK = re.compile(r"(start|end|finish)(ed)?( ?(at|time))?|time of day|clock( time)?|uhrzeit|heure")
_SPREAD = r"[ .(]*(sd|std|stdev|std\.? dev\.?|se|sem|err|error|var|variance|uncertainty|rsd)\)?"


def choose_inputs(table: Table, taken: Sequence[str], outputs: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns that look like settings, other than those `taken`, and notes on the choice."""
    others = [name for name in table.columns if name and name not in taken]
    reasons = {name: reason for name in others if (reason := why_no_input(table, name, outputs))}
    inputs = [name for name in others if name not in reasons]
    # A sweep of one factor has a new value in every row too, but then nothing else varies.
    counters = [name for name in inputs if _names_the_rows(table.cells(name))]
    if any(len(set(table.cells(name))) > 1 for name in {*inputs, *taken} - {*counters, *outputs}):
        reasons |= dict.fromkeys(counters, "names the rows")
        inputs = [name for name in inputs if name not in counters]
    measured = [name for name in inputs if _looks_measured(table.cells(name))]
    blends = _blends(table, inputs) if measured else []
    # The parts of a blend are all set or all measured.
    measured = [
        name for name in measured if all(set(each) <= set(measured) for each in blends if name in each)
    ]
    settings = [name for name in inputs if name not in measured]
    if measured and any(1 < len(set(table.cells(name))) <= len(table) / 2 for name in settings):
        hints = "".join(
            f" If you set the blend of {listed(each, 20)}, add those."
            for each in blends
            if each[0] in measured
        )
        raise AmbiguousInputError(
            f"Which columns of {table.path} did you set? {listed(settings, 20)} repeat a few levels, while "
            f"{listed(measured, 20)} look measured, and would not be known before a run. Name those that you "
            f"set, as in --inputs {','.join(settings)!r}.{hints} The measured ones may be --outputs."
        )
    notes = [f"The inputs are the other columns: {listed(inputs, 20)}."] if inputs else []
    if reasons:
        notes.append(f"Left out: {', '.join(f'{name!r} ({reason})' for name, reason in reasons.items())}.")
    return inputs, [" ".join([*notes, "To choose the inputs, give --inputs."])] if notes else []


def why_no_input(table: Table, name: str, outputs: Sequence[str] = ()) -> str | None:
    """Why the column is bookkeeping and not a setting, or None if it may be a setting."""
    cells, key = table.cells(name), name_key(name)
    if name in (EXTRAPOLATED, NEW_TASK, *(output + end for output in outputs for end in ANSWER_ENDINGS)):
        return "a prediction"
    if any(re.fullmatch(re.escape(name_key(output)) + _SPREAD, key) for output in outputs):
        return "an output's spread"
    if not filled(cells):
        return "empty"
    is_clock = _MAY_BE_A_CLOCK.fullmatch(key) and all(":" in cell for cell in filled(cells))
    is_serial_day = key == "day" and all(re.fullmatch(r"4\d{4}", cell) for cell in cells)  # a spreadsheet's
    if is_clock or is_serial_day or holds_dates(cells, or_parts=True):
        return "dates"
    is_distinct = len(set(cells)) == len(cells) and not any("." in cell.removesuffix(".0") for cell in cells)
    is_id = _MAY_BE_AN_ID.fullmatch(key) and (is_distinct or _counts_up(set(cells)))
    is_pattern = key == "pattern" and all(re.fullmatch(r"[+−aA\d-]+", cell) for cell in cells)  # JMP's
    if is_id or is_pattern or _BOOKKEEPING.fullmatch(key):
        return "bookkeeping"
    return "remarks" if not holds_numbers(cells) and 2 * cells.count("") > len(cells) else None


def _blends(table: Table, names: Sequence[str]) -> list[list[str]]:
    """The groups of these columns that add up to one total."""
    numbers = pd.DataFrame()
    for name in names:
        with suppress(ZslError):  # it is no column of numbers, or its fault is reported later
            numbers[name] = table.quantities(name)[0]
    return [each.columns for each in find_sums(numbers.dropna())]


def _names_the_rows(cells: list[str]) -> bool:
    """Whether each row has its own text, or its own count, of which a few may be missing or repeated."""
    is_distinct = len(set(cells)) >= max(6, 0.9 * len(cells))
    return is_distinct and (_counts_up(set(filled(cells))) or not holds_numbers(cells))


def _counts_up(texts: set[str]) -> bool:
    """Whether they are six or more whole numbers in a row, of which a few may be missing."""
    whole = [text.removesuffix(".0") for text in texts]
    if len(whole) < 6 or not all(map(str.isdecimal, whole)):
        return False
    return max(map(int, whole)) - min(map(int, whole)) < 1.25 * len(whole)


def _looks_measured(cells: list[str]) -> bool:
    """Whether the column has many different numbers that form no repeated sweep."""
    counts = Counter(filled(cells))
    if len(counts) < 7 or not holds_numbers(cells):
        return False
    # A search adds odd values to a few set levels, so only those of most rows are counted.
    rows = counts.total()
    levels = 1 + np.searchsorted(np.cumsum(sorted(counts.values(), reverse=True)), 0.75 * rows)
    if levels <= min(0.4 * rows, 1.5 * rows**0.5, 20):
        return False
    if len(set(counts.values())) == 1:  # every level as often as the others, or no level twice
        return len(counts) == rows
    try:
        gaps = np.diff(sorted(map(float, counts)))
    except ValueError:
        return True
    return not np.allclose(gaps, gaps[0])
