"""Lists of names, as data sets publish them beside their class numbers, synsets and attribute matrices."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from zsl.data.formats.array_files import ARRAY_SUFFIXES, CLASS_NAME_ARRAYS, open_arrays
from zsl.data.formats.records import read_json
from zsl.data.formats.texts import filled_lines
from zsl.data.layouts.columns import class_column, is_id_name, no_class_column, table_at
from zsl.data.layouts.reader import Hints
from zsl.data.names import match_names, name_key, named, tidy
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError, listed

ORDERED_LISTS = ("classes.txt", "class_names.txt", "classnames.txt")
CLASS_LISTS = (
    *ORDERED_LISTS,
    *("cat_to_name.json", "label_num_to_disease_map.json"),
    *("LOC_synset_mapping.txt", "synset_words.txt", "words.txt", "imagenet_class_index.json"),
)
NAME_THE_LIST = "data.class_names=FILE, or --class-names FILE"
_HEADERS = ("class", "classes", "class name", "label", "labels", "species", "category", "name")
_CODE = re.compile(r"\d+|n\d{8}")  # a number, or an id in WordNet


@dataclass(frozen=True)
class NameList:
    path: Path
    names: list[str]
    codes: list[str] | None = None  # the number or synset in front of each name

    def in_order(self) -> "NameList":
        """By their numbers, if they have any: a list may have been sorted by name since."""
        if not self.codes or not all(code.isdecimal() for code in self.codes):
            return self
        pairs = sorted(zip(self.codes, self.names, strict=True), key=lambda pair: int(pair[0]))
        return NameList(self.path, [name for _, name in pairs], [code for code, _ in pairs])

    def by_code(self, labels: Iterable[str]) -> dict[str, str]:
        """Each name under the key of its code. In a bare list, the `labels` tell where counting starts."""
        codes = self.codes or counted(len(self.names), labels, self.path)
        if codes[0].startswith("n") and "0" in map(name_key, labels):  # Caffe numbers the synsets from 0
            codes = counted(len(self.names), labels, self.path)
        return dict(zip(map(name_key, codes), self.names, strict=True))


def are_codes(labels: Iterable[object]) -> bool:
    return all(_CODE.fullmatch(name_key(label)) for label in set(labels))


def counted(count: int, labels: Iterable[object], source: Path) -> list[str]:
    """The class numbers of `count` rows: from 0 if a label is 0, and from 1 if one is `count`."""
    numbers = {int(key) for key in map(name_key, set(labels)) if key.isdecimal()}
    if (0 in numbers) == (count in numbers) or max(numbers) > count:
        span = f"run from {min(numbers)} to {max(numbers)}" if numbers else "are no numbers"
        raise AmbiguousInputError(
            f"{source} has {count} classes, and the labels {span}, which does not tell which is which. "
            f"List the classes in its order, a line such as '1 jay' each, and give {NAME_THE_LIST}."
        )
    return [str(number + (0 not in numbers)) for number in range(count)]


def list_beside(names: Sequence[str], folders: Iterable[Path]) -> Path | None:
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def read_name_list(path: Path) -> NameList:
    """From lines of text, a table, JSON, or the class names in a file of arrays."""
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        arrays = open_arrays(path)
        return NameList(path, arrays.texts(arrays.require((*CLASS_NAME_ARRAYS, "arr_0"))))
    if suffix == ".json":
        return _json_list(path)
    listing = _table_list(path) if suffix in (".csv", ".tsv", ".xlsx") else text_list(path)
    if not listing.names or "" in listing.names:
        raise DataError(f"{path} needs a class's name on each line.")
    return listing


def text_list(path: Path) -> NameList:
    lines = [re.sub(r'^"([^"]*)"$', r"\1", line) for line in filled_lines(path).values() if line[:2] != "# "]
    if header := named(lines[:5], _HEADERS):
        lines = lines[lines.index(header[0]) + 1 :]
    parts = [re.fullmatch(rf"({_CODE.pattern})[.:)]?[\s,;]+(.+)", line) for line in lines]
    if lines and all(parts):
        codes, names = ([tidy(part[at]) for part in parts if part] for at in (1, 2))
        numbers = sorted(int(code) for code in codes if code.isdecimal())
        # "1 euro" and "2 euro", or "10 cent" and "50 pence", are whole names.
        in_turn = not numbers or (numbers[-1] - numbers[0] == len(lines) - 1 and len(set(names)) > 1)
        if len(set(codes)) == len(codes) and (in_turn or all("\t" in line for line in lines)):
            return NameList(path, names, codes)
    return NameList(path, list(map(tidy, lines)))


def _json_list(path: Path) -> NameList:
    content = read_json(path)
    if isinstance(content, list) and all(isinstance(name, str) for name in content):
        return NameList(path, content)
    if isinstance(content, dict):
        content = content.get("id2label", content)
        if all(isinstance(code, int) for code in content.values()):  # torchvision's class_to_idx
            return NameList(path, list(content), list(map(str, content.values())))
        if all(isinstance(name, str) for name in content.values()) and are_codes(content):
            return NameList(path, list(content.values()), list(content))
        if all(isinstance(pair, list) and len(pair) == 2 for pair in content.values()):  # ImageNet's index
            synsets, names = ([str(pair[at]) for pair in content.values()] for at in (0, 1))
            return NameList(path, names * 2, [*content, *synsets])
    raise UnreadableFileError(f'{path} must be a list of names, or like {{"1": "jay", "2": "wren"}}.')


def _table_list(path: Path) -> NameList:
    table = table_at(path, Hints())
    if (column := class_column(path, table.columns, table.cells, Hints())) is None:
        if are_codes(table.columns[:1]) or len(table.columns) == 1:  # no header
            return text_list(path)
        raise no_class_column(path, table.columns)
    others = [name for name in table.columns if name != column and are_codes(table.cells(name))]
    codes = next((name for name in others if name and is_id_name(name)), next(iter(others), None))
    return NameList(path, table.texts(column), None if codes is None else table.texts(codes))


def names_of_codes(codes: list[str], names: NameList, known: Sequence[object]) -> dict[str, str]:
    """The name of each class number or synset."""
    by_code = names.by_code(codes)
    if absent := [code for code in codes if name_key(code) not in by_code]:
        raise DataError(
            f"{names.path} has no name for the class {listed(absent)}. "
            f"Give a list that is numbered as the labels are, as {NAME_THE_LIST}."
        )
    whole = {code: by_code[name_key(code)] for code in codes}
    # WordNet lists synonyms, as in "tench, Tinca tinca".
    is_wordnet = (names.codes or codes)[0].startswith("n")
    short = {code: name.split(",")[0] if is_wordnet else name for code, name in whole.items()}
    chosen = max(short, whole, key=lambda each: len(match_names(each.values(), known)))
    # ImageNet has two classes named "crane".
    uses = Counter(name_key(name) for name in {name_key(code): chosen[code] for code in codes}.values())
    return {code: f"{name} ({code})" if uses[name_key(name)] > 1 else name for code, name in chosen.items()}
