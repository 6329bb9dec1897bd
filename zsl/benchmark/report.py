"""Running the benchmark's stages, and writing their tables and plot."""

import json
import platform
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import psutil
import torch
from matplotlib.figure import Figure

from zsl.benchmark.measure import Measurement
from zsl.experiments.formatting import markdown_table
from zsl.files import atomic_write, text_file
from zsl.outputs import MARK, check_output


def run_stage(name: str, quick: bool) -> list[Measurement]:
    """Run a stage in a process of its own, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(import_module(f"zsl.benchmark.{name}").run, quick).result()


def hardware() -> str:
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    memory = psutil.virtual_memory().total / 2**30
    machine = f"{platform.machine()}, {torch.get_num_threads()} threads, {memory:.0f} GiB"
    return f"{machine}, {device}; torch {torch.__version__}"


def table(rows: Sequence[Measurement]) -> str:
    cells = [[row.name, _rounded(row.seconds), f"{row.peak_gib:.1f}", row.note] for row in rows]
    return markdown_table(["work", "seconds", "peak GiB", "comparison"], cells)


def check_folder(folder: Path, force: bool) -> None:
    """Refuse a folder in which `record` would replace a file of the user's."""
    check_output(folder / "performance.json", columns=("format_version", "stages"), force=force)
    for name in "performance.md", "growth.png":
        check_output(folder / name, force=force)


def record(folder: Path, name: str, rows: Sequence[Measurement]) -> None:
    """Add a stage to those that the folder has, and write the tables and the plot of them all."""
    path = folder / "performance.json"
    stages = json.loads(path.read_bytes()).get("stages", {}) if path.exists() else {}
    stages[name] = {"hardware": hardware(), "rows": [asdict(row) for row in rows]}
    with text_file(path) as file:
        print(json.dumps({"format_version": 1, "stages": stages}, indent=1), file=file)
    with text_file(folder / "performance.md") as file:
        print(f"<!-- {MARK} -->", file=file)
        for title, stage in stages.items():
            figures = table([Measurement(**row) for row in stage["rows"]])
            print(f"\n## {title}\n\n{stage['hardware']}\n", file=file)
            print(f"<!-- {title}:start -->\n\n{figures}\n\n<!-- {title}:end -->", file=file)
    sized = [row for stage in stages.values() for row in stage["rows"] if row["images"]]
    if sized:
        figure = _growth_plot(sorted(sized, key=lambda row: row["images"]))
        with atomic_write(folder / "growth.png") as partial:
            figure.savefig(partial, dpi=100, metadata={"Title": MARK})


def _rounded(seconds: float) -> str:
    return f"{seconds:,.0f}" if seconds >= 100 else f"{seconds:.3g}"


def _growth_plot(rows: Sequence[Mapping[str, float]]) -> Figure:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, key, label in zip(
        figure.subplots(1, 2), ("seconds", "peak_gib"), ("seconds", "peak GiB"), strict=True
    ):
        axes.plot([row["images"] for row in rows], [row[key] for row in rows], "o-")
        axes.set(
            xscale="log",
            yscale="log" if key == "seconds" else "linear",
            xlabel="training images",
            ylabel=label,
        )
        axes.grid(alpha=0.3)
    return figure
