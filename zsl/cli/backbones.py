"""Find the backbone that suits your photographs: its accuracy with 0, 1 and 4 labels a class, and its speed.

examples:
  zsl backbones labelled/
  zsl backbones labelled/ --backbone default --backbone timm/resnet50.a1_in1k
  zsl backbones tiles/ --prompt "a satellite photo of {}"

Each backbone is downloaded, and its features are cached for `zsl fit`. Labels are drawn at random, and the
accuracy is the mean over classes on the other photographs.
"""

import argparse
import sys

from zsl.cli import options
from zsl.errors import SettingError, check_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="+",
        type=options.typed_path,
        help="labelled photographs, in any layout that `zsl fit` reads",
    )
    parser.add_argument(
        "--backbone",
        action="append",
        metavar="NAME|DIR",
        help="as for `zsl fit`; may be repeated (default: fast, default and accurate)",
    )
    parser.add_argument(
        "--prompt",
        action="append",
        metavar="TEXT",
        help="what the photographs are; once, or once for each set",
    )
    parser.add_argument("--images", type=int, default=400, help="how many to take of each set (default 400)")
    parser.add_argument("--draws", type=int, default=3, help="how often to draw the labels (default 3)")
    parser.add_argument("--seed", type=int, default=0)
    options.add_labels(parser)
    options.add_skip_unreadable(parser)
    options.add_device(parser)


def run(args: argparse.Namespace) -> None:
    for flag, least in ("images", 1), ("draws", 1), ("seed", 0):
        check_number(f"--{flag}", getattr(args, flag), least=least)
    prompts = args.prompt or [None]
    if len(prompts) not in (1, len(args.data)):
        raise SettingError(f"Give --prompt once, or once for each of the {len(args.data)} sets.")

    from zsl.cli.labelled import sources_of
    from zsl.data.sets.own import read_own
    from zsl.experiments import backbones
    from zsl.experiments.formatting import text_table

    samples, results = [], []
    for path, prompt in zip(args.data, prompts * len(args.data), strict=False):
        data = read_own(**sources_of(path, args))[0]
        samples.append(
            backbones.sample_of(data, path.resolve().name, prompt, args.images, args.draws, args.seed)
        )
    for option in args.backbone or ["fast", "default", "accurate"]:
        print(
            f"Trying {option} on {sum(len(each.files) for each in samples):,} photographs.", file=sys.stderr
        )
        results.append(backbones.try_backbone(option, samples, args.device))
    print(text_table(*backbones.summary_table(results)))
    if len(samples) > 1:
        print(f"\n{text_table(*backbones.detail_table(results, samples))}")
