"""Find inputs that reach a target, at a setting of the conditions.

examples:
  zsl solve model.pt --target 12.5 --fixed thickness=1.8 material=steel
  zsl solve model.pt --target depth=12.5 wear=0.3 --fixed thickness=1.8 material=steel speed=40

It prints up to ten settings, with the free inputs in their measured range. If there is none, it fails and
names the nearest. For limits, steps or free conditions, use `zsl best --target`.
"""

import argparse

from zsl.cli.runs import answers, search, shared, suggest
from zsl.errors import recorded_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    search.add_target(parser, required=True)
    search.add_fixed(parser, "every condition, and any inputs")
    shared.add_level(parser)
    shared.add_output(parser)


def run(args: argparse.Namespace) -> None:
    from zsl.results.runs.predictions import Sheet

    answers.check_early(args)
    model = shared.open_regressor(args)
    targets, fixed = search.targets_of(model, args), search.fixed_of(model, args)
    with recorded_warnings() as warned:
        frame = suggest.found_by(lambda: model.solve(targets, fixed))
        sheet = Sheet.of_values(frame, model).with_predictions(model, frame, args.level)
    heading = f"Settings that reach {' and '.join(args.target)}"
    answers.show_settings(model, sheet, heading, args, fixed=fixed, warnings=warned)
