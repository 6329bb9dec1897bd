"""Give a class of a saved model another name, or join it to another class.

examples:
  zsl rename-class model.pt "bleu jay" "blue jay"
  zsl rename-class model.pt "bleu jay" "blue jay" --merge
"""

import argparse

from zsl.cli import options
from zsl.cli.columns import say
from zsl.data.names import match_names, tidy
from zsl.errors import SettingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, rewritten=True)
    parser.add_argument("old", help="a seen or a new class")
    parser.add_argument("new", help="its name from now on")
    parser.add_argument("--merge", action="store_true", help="NEW is a class, and takes over OLD's images")


def run(args: argparse.Namespace) -> None:
    if not (new := tidy(args.new)):
        raise SettingError("The new name is empty.")

    from zsl.cli.saved import class_names, rewritten

    with rewritten(args) as model:
        [old] = options.spelt_as([args.old], class_names(model))
        taken = match_names([new], [name for name in class_names(model) if name != old])
        if args.merge:
            model.merge_classes(old, taken.get(new, new))
        elif taken:
            raise SettingError(
                f"The model has {str(taken[new])!r}. Add --merge to join them, or choose another name."
            )
        else:
            model.rename_class(old, new)
    done = f"Joined {str(old)!r} to" if args.merge else f"Renamed {str(old)!r} to"
    say(f"{done} {new!r} in {options.model_file(args.output or args.model)}.")
