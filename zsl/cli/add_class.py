"""Add a class to a saved model from its name, its description or a few images, with no training.

examples:
  zsl add-class model.pt "blue jay"
  zsl add-class model.pt "blue jay" --text "A blue, crested songbird with ..."
  zsl add-class model.pt "blue jay" --images jay1.jpg more_jays/
  zsl add-class model.pt "blue jay" --file blue_jay.txt --replace
  zsl add-class model.pt --descriptions new_species.csv --output wider.pt

A name alone is enough for a vision-language model. Images may be of a class that the model has already.
A model that was trained on attributes takes them from a table, through --descriptions.
"""

import argparse
import warnings
from typing import TYPE_CHECKING, Any

from zsl.cli import options, slips
from zsl.cli.columns import say
from zsl.data.names import joining_notes, match_names, nearest_name, tidy
from zsl.errors import SettingError, ZslWarning, listed

if TYPE_CHECKING:  # help must not wait for torch
    from zsl.classification.model import ZeroShotEstimator
    from zsl.cli.inputs import Inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    path = options.typed_path
    options.add_model(parser, rewritten=True)
    parser.add_argument("name", nargs="?", help="the class; with --descriptions, the one to take from there")
    parser.add_argument("--text", action="append", default=[], help="its description; may be repeated")
    parser.add_argument("--file", action="append", default=[], type=path, help="a text file; may be repeated")
    parser.add_argument(
        "--images",
        action="extend",
        nargs="+",
        default=[],
        type=path,
        metavar="FILE|DIR",
        help="examples of the class: images, folders or features",
    )
    parser.add_argument(
        "--descriptions",
        type=path,
        metavar="FILE|DIR",
        help="add the classes and descriptions there that the model lacks; any format that `zsl fit` reads",
    )
    options.add_class_column(parser)
    parser.add_argument("--replace", action="store_true", help="replace an added class's description")
    options.add_skip_unreadable(parser)


def run(args: argparse.Namespace) -> None:
    if args.descriptions and (args.text or args.file):
        raise SettingError("Describe the class either with --text or --file, or with --descriptions.")
    if not tidy(args.name or "") and (args.images or not args.descriptions):
        raise SettingError('Name the class: zsl add-class MODEL "blue jay", before any --images.')
    if args.replace and not (args.text or args.file or args.descriptions):
        raise SettingError(
            "--replace needs the new description. Give it with --text, --file or --descriptions."
        )
    slips.refuse_paths(args)

    from zsl.cli.inputs import Inputs
    from zsl.cli.saved import class_counts, class_names, rewritten

    examples, done = Inputs.find(args.images, "train"), []
    with rewritten(args) as model:
        earlier = class_names(model)
        given = _from_file(model, args) if args.descriptions else _typed(args)
        if any(map(len, given.values())) or not args.images:
            done += _add_classes(model, given, args)
        if args.images:
            done.append(_add_examples(model, examples, args))
    output = options.model_file(args.output or args.model)
    if new := class_names(model)[len(earlier) :]:
        done.insert(0, f"Added the new class{'es' * (len(new) > 1)} {listed(new)}.")
    say(" ".join([*done, f"Wrote {output}.", class_counts(model)]))
    slips.warn_of_near_names(new, earlier, output)


def _add_classes(model: "ZeroShotEstimator", given: dict[str, Any], args: argparse.Namespace) -> list[str]:
    """Returns what it did to classes that the model had."""
    new, had = _new_classes(given, model, args), model.descriptions_ | model.new_descriptions_
    if not model.reads_names and not all(map(len, new.values())):
        raise SettingError(
            "Describe the class with --text, --file or --descriptions, or show it with --images. "
            "This model needs texts: a name alone is enough only for a vision-language model."
        )
    model.add_classes(new)
    changes = {
        "Replaced the description of": [name for name in new if name in had and len(had[name])],
        "Gave a description to": [name for name in new if name in had and not len(had[name])],
    }
    return [f"{what} {listed(names)}." for what, names in changes.items() if names]


def _add_examples(model: "ZeroShotEstimator", examples: "Inputs", args: argparse.Namespace) -> str:
    from zsl.cli.saved import class_names

    [name] = options.spelt_as([tidy(args.name)], class_names(model))
    for folder in (path for path in args.images if path.is_dir()):
        slips.check_subfolders(folder, examples.images, name, class_names(model))
    files, features, _ = examples.whole(model, args.skip_unreadable)
    earlier = model.image_counts_.get(name, 0)
    model.add_examples(features, [name] * len(features), files=None if examples.given else files)
    gained = model.image_counts_[name] - earlier
    held = f" The other {len(features) - gained:,} it had already." * (gained < len(features))
    return f"Gave {gained:,} example{'s' * (gained != 1)} to {listed([name])}.{held}"


def _typed(args: argparse.Namespace) -> dict[str, Any]:
    """A name alone has the description `()`."""
    from zsl.data.layouts.description_files import read_text_description, tidy_texts

    texts = args.text + [read_text_description(file) for file in args.file]
    if texts and not tidy_texts(texts):
        raise SettingError(f"The description of {tidy(args.name)!r} is empty. Write one.")
    return {tidy(args.name): tidy_texts(texts)}


def _from_file(model: "ZeroShotEstimator", args: argparse.Namespace) -> dict[str, Any]:
    """With any attributes in the model's order."""
    from zsl.cli.saved import class_names
    from zsl.data.layouts.class_lists import read_name_list
    from zsl.data.layouts.description_files import in_order, read_descriptions
    from zsl.data.layouts.reader import Hints
    from zsl.data.sets.own import require_class_column

    hints = Hints(args.class_column, class_names(model))
    class_list = args.class_names and read_name_list(args.class_names)
    described = read_descriptions(args.descriptions, hints, class_list, model.attribute_names_)
    require_class_column(args.class_column, described.class_column)
    say(*described.notes)
    wanted, names = described.descriptions, described.attribute_names
    if args.name is not None:
        if not (matched := match_names([args.name], wanted)):
            near = nearest_name(args.name, wanted)
            hint = f" Is it {near!r}?" if near else ""
            raise SettingError(f"{args.descriptions} does not describe {args.name!r}.{hint}")
        wanted = {name: wanted[name] for name in matched.values()}
    if not (names and model.attribute_names_):
        return wanted
    rows: dict[str, Any] = {name: dict(zip(names, row, strict=True)) for name, row in wanted.items()}
    order = list(model.attribute_names_)
    return {name: in_order(row, order, str(args.descriptions)) for name, row in rows.items()}


def _new_classes(
    given: dict[str, Any], model: "ZeroShotEstimator", args: argparse.Namespace
) -> dict[Any, Any]:
    """Spelt as the model spells them, so that another spelling makes no second class."""
    from zsl.cli.saved import class_names

    matched = match_names(given, class_names(model))
    say(*joining_notes(matched))
    spelt = {matched.get(name, name): each for name, each in given.items()}
    # A method that reads names needs no new fit for a seen class's text.
    seen = {} if model.reads_names else model.descriptions_
    added = model.descriptions_ | model.new_descriptions_
    new = {name: each for name, each in spelt.items() if name not in seen}
    if unused := [name for name in spelt if name in seen and not _holds(seen, name, spelt[name])]:
        message = (
            f"The model was trained on images of {listed(unused)}, so only a new fit takes a description of "
            "it: put that in a table for `zsl fit --descriptions`. Another class needs another name."
        )
        if not new:
            raise SettingError(message)
        warnings.warn(message, ZslWarning, stacklevel=2)
    # A file may have grown since it was last read, and a name alone replaces nothing.
    redone = {name for name in new if args.replace and len(new[name])}
    new = {name: each for name, each in new.items() if name in redone or not _holds(added, name, each)}
    if not new and args.name is None:
        raise SettingError(f"The model already has every class of {args.descriptions}.")
    if not new:
        raise SettingError(
            f"The model already has {listed(spelt)}. To give it examples, add them with --images."
        )
    # A first description of a class that had none loses nothing.
    if not args.replace and (again := [name for name in new if len(added.get(name, ()))]):
        raise SettingError(
            f"The model already has {listed(again)}. Add --replace to use the new description."
        )
    return new


def _holds(descriptions: dict[Any, Any], name: Any, description: Any) -> bool:
    """Whether `description` tells nothing that `descriptions` lacks."""
    from zsl.classification.text.descriptions import parse_descriptions

    kept: Any = descriptions.get(name)
    if len(description) == 0:
        return kept is not None
    kept = kept.cpu() if hasattr(kept, "cpu") else kept
    return kept is not None and list(kept) == list(parse_descriptions({name: description})[name])
