"""Label a folder of photographs in your browser, while the model learns from each screen.

examples:
  zsl label pile/ --classes "jay,crow" --model model.pt
  zsl label pile/ --model model.pt      (go on from where you stopped)

The page shows the photographs that teach the model most, and estimates its accuracy on the rest.
Every label is on the disk before the page confirms it. Ctrl-C stops the server.
"""

import argparse
import os
import sys
import webbrowser
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from zsl.cli import options
from zsl.cli.columns import say
from zsl.cli.serve import add_address
from zsl.data.names import match_names
from zsl.errors import SettingError, UnsupportedError, listed
from zsl.files import locked
from zsl.outputs import check_output

if TYPE_CHECKING:
    from zsl.server.labelling.journal import Journal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=options.typed_path, help="photographs, at any depth")
    parser.add_argument(
        "--model",
        type=options.typed_path,
        default=Path("model.pt"),
        metavar="FILE",
        help="the model that keeps the labels; it is made if it does not exist (default model.pt)",
    )
    options.add_classes(parser)
    parser.add_argument(
        "--backbone",
        action="append",
        default=[],
        metavar="NAME|DIR",
        help="for a new model, as in `zsl fit`; for an existing one, where its network has moved to",
    )
    options.add_device(parser)
    add_address(parser, port=0)
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


def run(args: argparse.Namespace) -> None:
    args.model, names = options.model_file(args.model), options.classes_of(args.classes)
    if not (names or args.model.exists()):
        raise SettingError(f"There is no model at {args.model} yet. To start one, add --classes 'jay,crow'.")
    # An existing file is opened as a model, or refused, before anything is written.
    check_output(args.model, force=True, flag="--model")

    from zsl.server.app import Listener, new_token
    from zsl.server.labelling.background import working
    from zsl.server.labelling.journal import Journal
    from zsl.server.labelling.pile import Pile
    from zsl.server.labelling.routes import labelling_app
    from zsl.server.labelling.session import Session
    from zsl.server.labelling.store import Store

    pile = Pile.of_folder(args.folder)
    with Listener(args.host, args.port, new_token()) as listener, Journal(args.model) as journal:
        with locked(args.model):
            if args.model.exists():
                _resume(args, names, journal)
            else:
                _start(args, names, journal)
            if new := [name for name in names if name not in journal.former_names]:
                journal.append(listed=new)
        store = Store(args.model, lambda: _open(args), pile, journal)
        session = Session(store)
        with working(session, store.model.image_features):
            say(f"Label the {len(pile):,} photographs at {listener.url()}", "Ctrl-C stops.")
            sys.stdout.flush()
            if not args.no_browser and _has_screen():
                Thread(target=webbrowser.open, args=[listener.url()], daemon=True).start()
            try:
                listener.run(labelling_app(session, listener.access))
            except KeyboardInterrupt:
                say("")
    labels = len(store.model.labels_)
    say(f"{args.model} has {labels:,} labels. Next: zsl sort {args.model} {args.folder} --output sorted/")


def _open(args: argparse.Namespace) -> Any:
    from zsl.cli.saved import open_classifier

    moved = [options.typed_path(each) for each in args.backbone]
    model = open_classifier(argparse.Namespace(**vars(args) | {"backbone": moved}))
    if model.image_features is None:
        raise UnsupportedError(f"{args.model} was trained on features, so it cannot read photographs.")
    return model


def _start(args: argparse.Namespace, names: list[str], journal: "Journal") -> None:
    from zsl.classification import NONE_OF_THESE
    from zsl.classification.build import build_model, choose_model

    backbone = "+".join(args.backbone) or None
    model, notes = choose_model(None, backbone=backbone, prompt=args.prompt, device=args.device)
    model = build_model(model, None, classes=names)
    if journal.answers:  # of a model that was deleted
        keys = [key for key, answer in journal.answers.items() if answer in (*names, NONE_OF_THESE)]
        journal.append(restored=keys)
        notes = [
            *notes,
            f"{journal.path} has {len(keys):,} earlier labels of these classes, which come back.",
        ]
    model.save(args.model)
    args.backbone = []
    say(*notes)


def _resume(args: argparse.Namespace, names: list[str], journal: "Journal") -> None:
    """Add the classes that the model lacks, but for those that it had and has lost to an edit."""
    from zsl.cli.saved import class_names

    # So that the command which started the model also goes on with it.
    if named := [each for each in args.backbone if not options.typed_path(each).is_dir()]:
        say(f"{args.model} keeps the backbone that it has. For {listed(named)}, choose another --model.")
        args.backbone = [each for each in args.backbone if each not in named]
    if not (names or args.prompt):
        return
    model = _open(args)
    if args.prompt not in (None, getattr(model, "prompt", None)):
        raise SettingError(f"{args.model} has another prompt. Leave --prompt out, or choose another --model.")
    known, former = match_names(names, class_names(model)), match_names(names, journal.former_names)
    if gone := [name for name in former if name not in known]:
        say(f"Renamed or removed, and not added again: {listed(gone)}.")
    if lacking := [name for name in names if name not in known | former]:
        model.add_classes(lacking).save(args.model)
        say(f"Added to {args.model}: {listed(lacking)}.")


def _has_screen() -> bool:
    """Over SSH, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
