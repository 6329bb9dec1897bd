"""Time each stage beside its peers, with peak memory. Run it on a machine that is otherwise idle.

Each table is printed, and written to performance.md and performance.json in the output folder.
"""

import argparse
import sys
from pathlib import Path

from zsl.cli import options
from zsl.errors import SettingError, ZslError, listed

USUAL = (
    *("fold", "solvers", "growth", "classes"),
    *("commands", "hpm", "regressor", "tuning", "own", "startup", "server"),
    *("photographs", "examples", "pile", "vision_language"),
)
LONG = "huge", "descriptors", "agreement", "sittings"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stages = f"any of {', '.join(USUAL)}, which run by default, and the long {', '.join(LONG)}"
    parser.add_argument("stages", nargs="*", default=USUAL, metavar="stage", help=stages)
    parser.add_argument("--quick", action="store_true", help="tiny sizes and no data, to see that it works")
    parser.add_argument("--output", type=Path, default=Path("outputs/benchmark"), help="default: %(default)s")
    options.add_force(parser)


def run(args: argparse.Namespace) -> None:
    if unknown := [name for name in args.stages if name not in USUAL + LONG]:
        raise SettingError(f"There is no stage {listed(unknown)}. Choose from {', '.join(USUAL + LONG)}.")
    from zsl.benchmark.report import check_folder, hardware, record, run_stage, table

    check_folder(args.output, args.force)
    print(hardware())
    failed = []
    for name in args.stages:
        try:
            rows = run_stage(name, args.quick)
        except ZslError as error:
            print(f"\n{name}: {error}", file=sys.stderr)
            failed.append(name)
            continue
        print(f"\n{name}\n{table(rows)}", flush=True)
        record(args.output, name, rows)
    if failed:
        raise ZslError(f"These stages gave no figures: {', '.join(failed)}.")
