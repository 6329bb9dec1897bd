"""Which column of a table is what: the class, the text, the image, the part, or only an id."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from zsl.data.formats.numbers import YES_NO, readings
from zsl.data.formats.tables import Table, read_table
from zsl.data.layouts.parts import STAND_INS, is_split, part_of
from zsl.data.layouts.reader import Hints
from zsl.data.names import column_key, match_names, name_key, named
from zsl.errors import AmbiguousInputError, DataError, DataWarning, listed

# In each tuple the preferred name comes first.
TEXT_COLUMN = ("description", "descriptions", "text", "article", "descriptors")
PATH_COLUMN = (
    *("path", "file", "filename", "filepath", "image", "image path", "image file", "image filename"),
    *("image name", "img", "img path", "img name", "photo", "fname"),
)
IMAGE_ID_COLUMN = ("image id", "img id", "photo id", "id code", "id")
PART_COLUMN = ("split", "set", "data set", "subset", "partition", "fold", "kfold")
_SHORT_PARTS = {"tr": "train", "trn": "train", "va": "val", "te": "test", "tst": "test"}
_USUAL = ("class", "class name", "label", "species", "category", "name")
_SPECIES = ("species", "species name", "scientific name", "taxon name", "common name")
_RARER = (
    *("labels", "fine label", "classes", "label name", "category name", "breed", "taxon", "target"),
    *("diagnosis", "choice", "class id", "label id", "category id", "taxon id", "wnid", "synset"),
)
CLASS_COLUMN = tuple(dict.fromkeys((*_USUAL, *_SPECIES, *_RARER)))
RANKS = ("kingdom", "phylum", "division", "order", "family", "genus")

_OWNER = "class|label|category|taxon|species|usage|row|sample|image"
_ID_NAME = re.compile(
    r"|#|id|idx|index|no|nr|row|unnamed: ?\d+|index level \d|.* id|id .*"
    rf"|({_OWNER}) ?(id|idx|index|key|code|no|number)"
)
NAME_THE_COLUMN = "Name the one with data.class_column=NAME, or --class-column NAME."
_FEW_CLASSES = 5  # among more, a broad group such as Aves would have two members


def class_columns(hints: Hints) -> tuple[str, ...]:
    return CLASS_COLUMN if hints.class_column is None else (hints.class_column, *CLASS_COLUMN)


def table_at(path: Path, hints: Hints, others: tuple[str, ...] = ()) -> Table:
    """The table whose header has a class column or one of `others`, or else whose first row is a header."""
    return read_table(path, [], [class_columns(hints), *([others] if others else [])])


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name_key(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\w)[.-](?=\w)", " ", name))))


def has_numbers(cells: Iterable[str]) -> bool:
    return any(readings(cell) or cell.lower() in YES_NO for cell in cells)


def truth_of(cell: str) -> bool | None:
    value = YES_NO.get(cell.lower(), readings(cell).get("."))
    return bool(value) if value in (0, 1) else None


def parts_in(table: Table, taken: Sequence[str | None]) -> tuple[str | None, list[str]]:
    """The column that tells training rows from test rows, whatever its name, and each row's part."""
    header = [name for name in table.columns if name not in taken and table.columns.count(name) == 1]
    for name in dict.fromkeys(named(header, PART_COLUMN) + header):
        cells, key, is_named = table.cells(name), column_key(name), bool(named([name], PART_COLUMN))
        flag = part_of(stem := re.sub("^(is|(used?)?(in|for))", "", key))  # as in `is_train`
        names_a_split = bool(re.search("split|partition|traintest", key))
        if readings(cells[0]) and not (is_named or flag or names_a_split):
            continue
        if is_named or names_a_split:
            cells = [_SHORT_PARTS.get(cell.lower(), cell) for cell in cells]
        values = set(cells) - {""}
        parts = set(map(part_of, values))
        if any(parts) and (is_named or all(parts) or is_split(parts)):
            return name, cells
        # With no class column, a column `train` of 0 and 1 marks a class. `val2` marks no part either.
        is_flag = flag in STAND_INS and (stem != key or table.has(CLASS_COLUMN))
        if is_flag and not re.search(r"\d|label", key) and values and None not in map(truth_of, values):
            other = "test" if flag == "train" else "train"
            return name, [flag if truth_of(cell) else other for cell in cells]
        if names_a_split and len(values) in (2, 3) and (is_named or re.search("train|data", key)):
            raise AmbiguousInputError(
                f"{table.path}: the column {name!r} holds {listed(sorted(values))}, which does not tell "
                "the training rows. Write train, val and test there, or name it 'fold' to use every row."
            )
    return None, [""] * len(table)


def class_column(
    source: Path, header: Sequence[str], cells: Callable[[str], list[str]], hints: Hints
) -> str | None:
    """The column that names the class, or None if none is named like one. It asks where two could.

    The user's choice comes first, and then the column that agrees best with the class names known.
    """
    if hints.class_column is not None and (chosen := named(header, [hints.class_column])):
        return chosen[0]
    rivals = named(header, CLASS_COLUMN)
    if named(filled := [name for name in rivals if any(cells(name))], (*_USUAL, *_SPECIES)):
        rivals = filled
    finer = _ranks_below_class(header, cells)
    if len(rivals := list(dict.fromkeys(rivals + finer))) > 1 and hints.known:
        agreed = {name: len(set(match_names(set(cells(name)), hints.known).values())) for name in rivals}
        rivals = [name for name in rivals if agreed[name] == max(agreed.values())]
    rivals = named(rivals, (*_USUAL, *_SPECIES, *finer)) or rivals
    if named(rivals, _SPECIES) and named(header, RANKS):  # there, `class` is the rank of Aves and Insecta
        rivals = named(rivals, _SPECIES)
    if len(rivals) < 2:
        return next(iter(rivals), None)
    if column := _plain_choice({name: list(map(name_key, cells(name))) for name in rivals}, hints):
        return column
    examples = " or ".join(f"{name!r} (such as {cells(name)[0][:40]!r})" for name in rivals)
    raise AmbiguousInputError(f"{source}: the column {examples} could name the class. {NAME_THE_COLUMN}")


def _ranks_below_class(header: Sequence[str], cells: Callable[[str], list[str]]) -> list[str]:
    """Columns such as `genus`, where they show that the column `class` may hold Aves and Insecta."""
    ranks = []
    for broad in named(header, ["class"]):
        for rank in named(header, ("breed", "taxon", "genus", "family", "order")):
            count = len(set(cells(rank)))
            is_within = count == len(set(zip(cells(rank), cells(broad), strict=True)))
            divides = count > len(set(cells(broad))) or named(header, ("kingdom", "phylum"))
            if is_within and divides and all(cells(rank)) and not has_numbers(cells(rank)):
                ranks.append(rank)
    return ranks


def _plain_choice(keys: dict[str, list[str]], hints: Hints) -> str | None:
    """The first column, unless another divides its classes, or it may be a broad group such as Aves."""
    count = len(set(zip(*keys.values(), strict=True)))
    finest = [name for name in keys if len(set(keys[name])) == count]
    if next(iter(keys)) not in finest:
        return None
    # Of a name and its number, the name; unless the classes go by their numbers.
    by_number = bool(hints.known) and all(name_key(name).isdecimal() for name in hints.known)
    first, *others = [name for name in finest if all(map(readings, keys[name])) == by_number] or finest
    narrower = named(others, ("name", "breed", "taxon", *_SPECIES, *RANKS))
    may_be_broad = named([first], ("class", "category")) and count <= _FEW_CLASSES
    return None if may_be_broad and any(keys[name] != keys[first] for name in narrower) else first


def no_class_column(source: Path, header: Iterable[str]) -> DataError:
    present = listed((name[:40] for name in header if name), most=20)
    return DataError(f"{source} has no column 'class'. Its header seems to be {present}. {NAME_THE_COLUMN}")


def warn_of_ids(source: Path, columns: Sequence[str], values: np.ndarray) -> None:
    """Warn of columns that hold large, distinct whole numbers: an id would outweigh the measurements."""
    if len(values) < 3:
        return
    sizes, steps = np.abs(values).max(axis=0), np.diff(np.sort(values, axis=0), axis=0)
    distinct = (values == values.round()).all(axis=0) & (steps > 0).all(axis=0)
    usual = np.median(sizes[~distinct]) if (~distinct).any() else np.inf
    counting = (np.diff(values, axis=0) == 1).all(axis=0) & (len(values) > 5)
    if (ids := distinct & ((sizes >= 1000) | (sizes > 10 * max(usual, 1)) | counting)).any():
        names = listed(name for name, is_id in zip(columns, ids, strict=True) if is_id)
        message = (
            f"{source}: the column {names} holds large whole numbers, all different, as an id does. "
            "It is used, and may outweigh the others. If it is an id, remove it or name it 'id'."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
