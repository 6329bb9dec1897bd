"""Add a class to a saved model from its description alone: no images, and no training.

examples:
  zsl add-class run/model.pt "blue jay" --text "A blue, crested songbird with ..."
  zsl add-class run/model.pt "blue jay" --file blue_jay.txt --replace
  zsl add-class run/model.pt --descriptions new_species.csv --output wider.pt

A model that was trained on attributes takes them from a table, through --descriptions.
"""

import argparse
from pathlib import Path
from typing import Any

from zsl.data.names import name_key, nearest_name, tidy
from zsl.errors import ZslError, listed
from zsl.files import stamp_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a model.pt, which is rewritten unless --output is given")
    parser.add_argument(
        "name", nargs="?", help="the new class; with --descriptions, the one to take from there"
    )
    parser.add_argument("--text", action="append", default=[], help="its description; may be repeated")
    parser.add_argument("--file", action="append", default=[], type=Path, help="a text file; may be repeated")
    parser.add_argument(
        "--descriptions",
        type=Path,
        metavar="FILE|DIR",
        help="add every class there that the model was not trained on; any format that `zsl train` reads",
    )
    parser.add_argument("--replace", action="store_true", help="replace a class that was added before")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the new model here")
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")


def run(args: argparse.Namespace) -> None:
    if args.output and args.output.suffix.lower() not in (".pt", ".pth") and args.output.is_file():
        raise ZslError(f"{args.output} would be overwritten. Give --output the name of a .pt file.")
    given, attribute_names = _given(args)

    from zsl.cli.columns import printable
    from zsl.cli.saved import load_classifier, model_file

    path = model_file(args.model)
    opened = stamp_of(path)
    model = load_classifier(path, args.device)
    if attribute_names and model.attribute_names_:
        given = _in_models_order(given, attribute_names, model.attribute_names_, args.descriptions)
    new = _new_classes(given, model, args)
    model.add_classes(new)
    if args.output is None and stamp_of(path) != opened:
        raise ZslError(f"Another command changed {path} meanwhile, so nothing was added. Run this one again.")
    output = model_file(args.output or path)
    model.save(output)
    counts = f"Seen classes: {len(model.classes_)}. New: {len(model.new_descriptions_)}."
    print(printable(f"Added {listed(new)} to {output}. {counts}"))


def _given(args: argparse.Namespace) -> tuple[dict[str, Any], list[str]]:
    """The descriptions, and the names of their attributes if they have any."""
    from zsl.data.formats.description_files import read_descriptions, read_text_description, tidy_texts

    if bool(args.descriptions) == bool(args.text or args.file):
        raise ZslError("Describe the class either with --text or --file, or with --descriptions.")
    if not args.descriptions:
        if not tidy(args.name or ""):
            raise ZslError('Name the class: zsl add-class MODEL "blue jay" --text "A blue ...".')
        texts = args.text + [read_text_description(file.expanduser()) for file in args.file]
        return {tidy(args.name): tidy_texts(texts)}, []
    described = read_descriptions(args.descriptions.expanduser())
    wanted = {
        name: description
        for name, description in described.descriptions.items()
        if args.name is None or name_key(name) == name_key(args.name)
    }
    if not wanted:
        near = nearest_name(args.name, described.descriptions)
        raise ZslError(
            f"{args.descriptions} does not describe {args.name!r}." + f" Is it {near!r}?" * bool(near)
        )
    return wanted, described.attribute_names


def _in_models_order(
    given: dict[str, Any], names: list[str], wanted: list[str], source: Path
) -> dict[str, Any]:
    from zsl.data.formats.description_files import in_order

    return {
        name: in_order(dict(zip(names, row, strict=True)), wanted, str(source)) for name, row in given.items()
    }


def _new_classes(given: dict[str, Any], model: Any, args: argparse.Namespace) -> dict[Any, Any]:
    """Spelt as the model spells them, so that another letter case makes no second class."""
    seen = {name_key(name): name for name in model.classes_.tolist()}
    added = {name_key(name): name for name in model.new_descriptions_}
    new = {added.get(name_key(name), name): given[name] for name in given if name_key(name) not in seen}
    if not new:
        raise ZslError(f"The model was trained on images of {listed(given)}. Give a new class a new name.")
    if args.name is None and not args.replace:  # a file that has grown since it was last read
        new = {name: each for name, each in new.items() if not _has(model, name, each)}
        if not new:
            raise ZslError(f"The model already has every class of {args.descriptions}.")
    if not args.replace and (again := [name for name in new if name in model.new_descriptions_]):
        raise ZslError(f"The model already has {listed(again)}. Add --replace to use the new description.")
    return new


def _has(model: Any, name: Any, description: Any) -> bool:
    from zsl.classification.text.descriptions import parse_descriptions

    kept = model.new_descriptions_.get(name)
    kept = kept.cpu() if hasattr(kept, "cpu") else kept
    return kept is not None and list(kept) == list(parse_descriptions({name: description})[name])
