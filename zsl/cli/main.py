"""The `zsl` command: choose a subcommand, and turn bad input into one line and a non-zero exit."""

import argparse
import atexit
import gc
import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from zsl import __version__
from zsl.errors import NearNameWarning, ZslError, ZslWarning

# As a shell reports a program that Ctrl-C or SIGTERM has stopped.
INTERRUPTED, TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM

# Each is a module beside this one. All but `train` have `add_arguments(parser)` and `run(args)`,
# and import torch only inside `run`, so that help is quick.
COMMANDS = {
    "check": "find faults in your images and descriptions, before training",
    "fit": "fit a model on your own data",
    "add-class": "add a class to a saved model, from its name, a description or a few images",
    "list-classes": "list what a saved model holds",
    "remove-class": "remove classes from a saved model",
    "rename-class": "give a class of a saved model another name",
    "predict": "classify images, or predict a table of settings, with a saved model",
    "evaluate": "score a saved model on labelled images",
    "explain": "show what weighs most for a class of a saved model",
    "label": "label a folder of photographs in your browser, while the model learns",
    "serve": "serve a saved model over HTTP",
    "sort": "copy or link photographs into a folder a class",
    "list-labels": "list or export a classifier's labels, or those most likely wrong",
    "export": "write a saved classifier as one ONNX graph, from pixels to probabilities",
    "update": "teach a saved model more images or runs",
    "suggest": "choose which images to label, or which runs to make, next",
    "best": "show the settings that are predicted to be best",
    "list-runs": "list or export the runs of a regressor",
    "remove-runs": "take runs back from a regressor",
    "solve": "find the inputs that reach a target",
    "train": "run an experiment, or train on your own data with any setting",
    "compare": "join runs or a sweep into one table, with intervals and paired differences",
    "backbones": "find the pretrained network that suits your photographs",
    "tables": "regenerate the tables and the figure of the results page",
    "ablation": "measure what each part of the self-tuning classifier is worth",
    "cache": "show the size of the cache of features, or clear it",
    "benchmark": "time each stage beside its peers",
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog="zsl",
        description="Classifiers and regressors for unseen classes and tasks, from their descriptions alone.",
        epilog="commands:\n" + "\n".join(f"  {name:<13} {summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"zsl {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="command", help="see `zsl COMMAND --help`")
    command = parser.parse_args(arguments[:1] or ["--help"]).command
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a class's name
        sys.stdout.reconfigure(errors="backslashreplace")
    with exit_on_sigterm(), faults_as_one_line(), warnings.catch_warnings():
        show_warnings_plainly()
        warnings.simplefilter("ignore", NearNameWarning)  # a command gives its own way to undo the slip
        _run(command, arguments[1:])


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Unwind as Ctrl-C does, so that workers end and no half-written file is left."""
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextmanager
def faults_as_one_line() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        cause = users_fault(error)
        if cause is None:
            raise
        sys.exit(f"error: {' '.join(str(cause).split())}")


def show_warnings_plainly(quiet: bool = False) -> None:
    """Print our own warnings as one line each, once, without the place in the code."""
    show_other, shown = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if not issubclass(category, ZslWarning):
            show_other(message, category, *where)
        elif not quiet and str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    warnings.showwarning = show  # type: ignore[assignment]


def _run(command: str, arguments: list[str]) -> None:
    module = import_module(f"zsl.cli.{command.replace('-', '_')}")
    if command == "train":  # Hydra parses its own arguments
        module.train(arguments)
        return
    parser = argparse.ArgumentParser(
        prog=f"zsl {command}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    module.add_arguments(parser)
    with _collecting_rarely():
        module.run(parser.parse_intermixed_args(arguments))


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Searching the libraries' objects for garbage, as they load and at exit, is a quarter of a short run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def users_fault(error: BaseException | None) -> BaseException | None:
    """The error that the user can act on, which Hydra may have wrapped; None for a bug of ours."""
    while error is not None and not isinstance(error, ZslError | OSError):
        error = error.__cause__
    return error
