"""Serve a saved classifier or regressor over HTTP.

examples:
  zsl serve model.pt
  curl -F images=@bird.jpg http://127.0.0.1:8000/predict
  curl --json '{"rows": [{"thickness": 1.2, "force": 40}]}' http://127.0.0.1:8000/predict

POST /predict answers as `zsl predict` does. GET /health is a health check, and /docs describes the rest.
With a --host other than loopback, requests need a token: the one in ZSL_TOKEN, or else one that is printed.
"""

import argparse
import os
import sys
import warnings
from contextlib import suppress

from zsl.cli import options
from zsl.cli.columns import say
from zsl.cli.runs import is_regressor
from zsl.errors import ZslWarning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    add_address(parser, port=8000)
    options.add_among(parser)
    parser.add_argument(
        "--level",
        type=options.share,
        default=0.9,
        help="for a regressor: the share of measurements that a band holds (default 0.9)",
    )


def add_address(parser: argparse.ArgumentParser, port: int) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default 127.0.0.1)")
    parser.add_argument("--port", type=int, default=port, help=f"0 takes any free one (default {port})")


def run(args: argparse.Namespace) -> None:
    from zsl.cli.saved import as_classifier, class_names, open_model
    from zsl.server.app import Listener
    from zsl.server.serving import classifier_app, regressor_app

    model, token = open_model(args), os.environ.get("ZSL_TOKEN") or None
    with Listener(args.host, args.port, token) as listener, suppress(KeyboardInterrupt):
        if is_regressor(model):
            app = regressor_app(model, listener.access, args.level)
        else:
            among = options.among_of(args.among, class_names(as_classifier(model, args)))
            app = classifier_app(model, listener.access, among, args.keep)
        # The answers carry what a warning would say, and a client must not be able to fill the log.
        warnings.simplefilter("ignore", ZslWarning)
        say(f"Serving {args.model} at {listener.url('/docs', with_token=token is None)}", "Ctrl-C stops.")
        sys.stdout.flush()
        listener.run(app)
