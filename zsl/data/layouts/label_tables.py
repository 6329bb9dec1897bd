"""Tables of labels: which cells give each image, its class and its part."""

import ast
import re

from zsl.data.formats.tables import Table
from zsl.data.formats.workbooks import SEVERAL
from zsl.data.layouts import columns
from zsl.data.layouts.columns import IMAGE_ID_COLUMN, PART_COLUMN, PATH_COLUMN
from zsl.data.layouts.image_finder import is_address, names_a_file, path_keys
from zsl.data.layouts.label_rows import LabelFile, Labels, Row, names_in
from zsl.data.layouts.parts import marks_of_no_label
from zsl.data.names import column_key, match_names, name_key, named
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError, listed

# Columns that labelling tools and zsl add, which are neither classes nor features.
_LABEL_STUDIO = ("annotator", "created at", "updated at", "lead time", "agreement")
BOOKKEEPING = (*_LABEL_STUDIO, "rank", "probability", "known")
_NAMES_IMAGES = re.compile(
    r"(rel(ative)?|full|local|source|original)?((image|img|photo|pic(ture)?|scan|file)(file)?(name|path)?|path)"
)
_FOLDER_COLUMN = ("relative path", "folder", "subfolder", "folder name", "directory", "dir", "subdir", "path")


def image_column(file: LabelFile) -> str | None:
    """The column of paths or file names; only if there is none, the column of ids."""
    table = file.table
    header = [name for name in table.columns if name and table.columns.count(name) == 1]
    starts = {name: list(filter(None, table.cells(name)))[:20] for name in header}
    ids = named(header, IMAGE_ID_COLUMN)
    paths = named(
        header, [*PATH_COLUMN, *(name for name in header if _NAMES_IMAGES.fullmatch(column_key(name)))]
    )
    files = [name for name in header if any(map(names_a_file, starts[name]))]
    web = [name for name in files if is_address(starts[name][0])]
    if ids:
        files = [name for name in files if name not in web or not _saved_by_id(file, name, ids[0])]
    local = sorted(named(files, paths), key=web.__contains__)
    classes = named(header, set(columns.class_columns(file.hints)) - {"name"})
    words = (name for name in header if name not in classes and not columns.has_numbers(starts[name]))
    distinct = (name for name in words if len(header) > 1 and len(set(table.cells(name))) == len(table))
    return next(iter(local or paths or files or ids or distinct), None)


def _saved_by_id(file: LabelFile, addresses: str, ids: str) -> bool:
    """Whether downloads go by their ids, as iNaturalist's do, whose addresses all end in `medium.jpg`.

    Beside addresses that end in names of their own, a mere number is taken for the number of the row.
    """
    cells = list(filter(None, file.table.cells(addresses)))
    have_names = 2 * len({path_keys(cell)[-1] for cell in cells}) > len(cells)
    are_numbers = all(map(str.isdecimal, file.table.cells(ids)))
    return not (have_names and are_numbers) and not file.finder.finds_any(cells[:20])


def read_label_table(file: LabelFile) -> Labels:
    table, images = file.table, image_column(file)
    if odd := [name for name in table.columns if names_a_file(name) and "." in name]:
        raise UnreadableFileError(
            f"{file.path} has no header above the image {odd[0]!r}. Add one: path and label."
        )
    header = [name for name in table.columns if name and name != images]
    if table.has("annotator") and file.hints.class_column is None:  # Label Studio's answer, not its input
        header = named(header, ["choice"]) or header
    column = columns.class_column(table.path, header, table.cells, file.hints)
    _refuse_own_names(file, header, column)
    part_column, parts = columns.parts_in(table, [images, column])
    others = [
        name
        for name in header
        if not named([name], (str(part_column), *PART_COLUMN, *PATH_COLUMN, *BOOKKEEPING))
    ]
    others = [name for name in others if not columns.is_id_name(name)] or others
    labels, source = (
        (labels_in(table, column), f"the column {column!r}") if column else _unnamed_labels(file, others)
    )
    if table.has("known") and column != table.name_of("known"):
        labels = [label if is_known else "" for label, is_known in zip(labels, _known(table), strict=True)]
    written = [""] * len(table) if images is None else _paths(file, images)
    rows = dict(zip(table.row_numbers, map(Row, written, labels, parts), strict=True))
    if predicted := table.has("rank") and table.has("known"):
        ranks = zip(table.row_numbers, map(name_key, table.cells("rank")), strict=True)
        rows = {at: rows[at] for at, rank in ranks if not rank.isdecimal() or rank == "1"}
    note = f"the image is the column {images!r}, and " * bool(images) + f"the class is {source}"
    note += ", unless `known` is false" * predicted
    return Labels(list(rows.values()), note, list(rows), column, predicted)


def _refuse_own_names(file: LabelFile, header: list[str], column: str | None) -> None:
    """A `name` that hardly repeats, beside a `breed` that does, may be each animal's own."""
    table, hints = file.table, file.hints
    if column is None or hints.class_column or not named([column], ["name"]):
        return
    repeating = [
        name for name in named(header, columns.CLASS_COLUMN) if _repeats(set(table.cells(name)), table)
    ]
    if repeating and column not in repeating and not match_names(set(table.cells(column)), hints.known):
        raise AmbiguousInputError(
            f"{file.path}: the column {column!r} or {repeating[0]!r} could name the class. "
            + columns.NAME_THE_COLUMN
        )


def _repeats(values: set[str], table: Table) -> bool:
    """As labels do. Captions and measurements hardly do."""
    return len(values) <= max(2, 0.8 * len(table))


def _paths(file: LabelFile, images: str) -> list[str]:
    """The cells of the column `images`, each after its folder where a column of folders leads to them."""
    names = file.table.texts(images)
    for column in named([name for name in file.table.columns if name != images], _FOLDER_COLUMN):
        folders = [cell.strip() if cell.strip("./\\") else "" for cell in file.table.cells(column)]
        paths = [f"{folder}/{name}" if folder else name for folder, name in zip(folders, names, strict=True)]
        if any(
            path != name and file.finder.fits_whole(path) for path, name in zip(paths, names, strict=True)
        ):
            return paths
    return names


def _known(table: Table) -> list[bool]:
    """The column `known` of `zsl predict`, which is blank where the model could not tell."""
    blanks = marks_of_no_label(table.cells("known"), ())
    flags = [cell in blanks or columns.truth_of(cell) for cell in table.cells("known")]
    if None in flags:
        raise DataError(f"{table.place(flags.index(None))}: `known` must be true or false. Correct it.")
    return list(map(bool, flags))


def labels_in(table: Table, column: str) -> list[str]:
    """The labels of a column. A list of one is that label, and a longer one is `SEVERAL`."""
    cells = table.cells(column) if SEVERAL in table.cells(column) else table.texts(column)
    lists = {cell: _only_label(cell) for cell in set(cells) if re.match(r"""\{["']|\[[][{"'\d]""", cell)}
    return [lists.get(cell, cell) for cell in cells]


def _only_label(cell: str) -> str:
    try:
        names = set(names_in(ast.literal_eval(cell)))  # which takes Python's quotes as well as JSON's
    except (LookupError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return SEVERAL if cell[-1] in "]}" else cell
    return "".join(names) if len(names) == 1 or cell == "[]" else SEVERAL


def _unnamed_labels(file: LabelFile, others: list[str]) -> tuple[list[str], str]:
    """The labels of a table with no column named like a class, and words for where they stand."""
    table = file.table
    if not others:
        return [""] * len(table), "not given"
    if boxes := named(others, ["prediction string"]):  # ImageNet on Kaggle
        return [cell.partition(" ")[0] for cell in table.texts(boxes[0])], f"the first word of {boxes[0]!r}"
    values = {cell for name in others for cell in table.cells(name)} - {""}
    if len(others) == 1 and (_repeats(values, table) or match_names(values, file.hints.known)):
        return labels_in(table, others[0]), f"the column {others[0]!r}"
    if len(others) == 1 or None in map(columns.truth_of, values):
        raise columns.no_class_column(table.path, table.columns)
    ticks = {cell for cell in values if columns.truth_of(cell)}
    rows = zip(*map(table.cells, others), strict=True)
    marked = ([name for name, cell in zip(others, row, strict=True) if cell in ticks] for row in rows)
    labels = [SEVERAL if len(names) > 1 else "".join(names) for names in marked]
    return labels, f"the one of {listed(others)} that holds 1"
