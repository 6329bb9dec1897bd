"""Timing a piece of work, and the row that reports it."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import TypeVar

import psutil
import torch

from zsl.errors import ZslError

Result = TypeVar("Result")


@dataclass(frozen=True)
class Measurement:
    name: str
    seconds: float
    peak_gib: float  # the process's largest resident memory meanwhile
    note: str = ""  # the ratio to a peer, and the evidence that both gave the same answer
    images: int | None = None  # set on the rows that the plot of growth shows


def measure(name: str, work: Callable[[], Result], repeats: int = 1) -> tuple[Measurement, Result]:
    """The fastest of `repeats` calls, and the last result. Add a note with `dataclasses.replace`."""
    process, done, resident = psutil.Process(), Event(), [0]

    def watch() -> None:
        while not done.wait(0.02):
            resident.append(process.memory_info().rss)

    watcher = Thread(target=watch)
    watcher.start()
    times = []
    try:
        for _ in range(repeats):
            start = time.perf_counter()
            result = work()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
    finally:
        done.set()
        watcher.join()
    return Measurement(name, min(times), max(*resident, process.memory_info().rss) / 2**30), result


def measure_command(name: str, arguments: Sequence[str]) -> Measurement:
    """`zsl` with these arguments as a user runs it, from a cold start, with that process's peak memory."""
    return measure_python(name, ["-m", "zsl", *arguments])


def measure_python(name: str, arguments: Sequence[str]) -> Measurement:
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss)
            time.sleep(0.02)
    if child.returncode != 0:
        raise ZslError(f"`python {' '.join(arguments)}` failed.")
    return Measurement(name, time.perf_counter() - start, peak / 2**30)


def require_agreement(what: str, difference: float, most: float) -> None:
    """A ratio of times means nothing unless both sides reach the same answer."""
    if not difference <= most:
        raise ZslError(f"The benchmark is void: {what} differ by {difference:.3g}, which is over {most:g}.")
