"""Running a resolved config's task, in one process or in the several of a DDP run."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import cache, partial
from importlib import import_module
from multiprocessing.process import BaseProcess
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any

import hydra

from zsl.cli.cluster import join, place_from_launcher
from zsl.cli.main import INTERRUPTED, TERMINATED, exit_on_sigterm, show_warnings_plainly, users_fault
from zsl.cli.targets import give_seed
from zsl.errors import SettingError, ZslError, recorded_warnings

GRACE_SECONDS = 5


def launch(config: dict[str, Any], output_dir: Path, sweep_cache: Path | None) -> float:
    """Run the task here, in the group that a launcher has started, or in new processes."""
    trainer = {"devices": 1, "num_nodes": 1} | config.get("trainer", {})
    several = not trainer["devices"] == trainer["num_nodes"] == 1
    if place := place_from_launcher():
        _import_libraries()
        join(place, config["device"], whatever_the_commands=several)
        return _run_in_group(config, output_dir, sweep_cache)
    work = partial(_run_task, config, output_dir, sweep_cache)
    return _spawn(work, config["device"], trainer["devices"], trainer["num_nodes"]) if several else work()


def _run_in_group(config: dict[str, Any], output_dir: Path, sweep_cache: Path | None) -> float:
    from zsl.distributed import gather, rank

    # A folder's name holds the time, which each process has read for itself.
    first_dir, first_cache = gather((output_dir, sweep_cache))[0]
    if first_dir != output_dir:
        with suppress(OSError):
            output_dir.rmdir()
    show_warnings_plainly(quiet=rank() > 0)
    return gather(_run_task(config, first_dir, first_cache))[0]


def _run_task(config: dict[str, Any], output_dir: Path, sweep_cache: Path | None) -> float:
    _import_libraries()
    from zsl.experiments.run import Run, seed_generators

    if type(config["seed"]) is not int or config["seed"] < 0:
        raise SettingError(f"seed must be a whole number from 0, not {config['seed']!r}.")
    run = Run(output_dir, config | {"output_dir": str(output_dir)}, sweep_cache)
    run.start()
    parts = deepcopy({"task": config["task"], "logger": config.get("logger")})
    give_seed(parts, config["seed"])
    seed_generators(config["seed"])  # a method's constructor may draw too
    with recorded_warnings() as run.warned:
        made = hydra.utils.instantiate(parts, _convert_="all")
        run.loggers = [made["logger"]] if made["logger"] else []
        return made["task"](run)


@cache
def _import_libraries() -> None:
    """Their objects never die, and searching them for garbage would take a quarter of the start-up."""
    gc.disable()
    try:
        import_module("pytorch_lightning")
        gc.freeze()
    finally:
        gc.enable()


def _spawn(work: Callable[[], float], device: str, devices: int | str, nodes: int) -> float:
    import torch
    from lightning_fabric import Fabric
    from lightning_fabric.plugins.environments import LightningEnvironment
    from torch import multiprocessing

    from zsl.arrays import resolve_device

    kind = resolve_device(device).type
    present = torch.cuda.device_count() if kind == "cuda" else 1
    count = present if devices == "auto" else devices
    if not (isinstance(count, int) and isinstance(nodes, int) and min(count, nodes) >= 1):
        raise SettingError(
            f"trainer.devices and trainer.num_nodes must be 1 or more, not {devices} and {nodes}."
        )
    if kind == "cuda" and (count > present or device.startswith("cuda:")):
        raise SettingError(
            f"For several devices use device=auto, and a trainer.devices of {present} at most."
        )
    if count * nodes == 1:
        return work()
    if nodes > 1 and not all(name in os.environ for name in ("MASTER_ADDR", "MASTER_PORT", "NODE_RANK")):
        raise SettingError(
            "On several machines, set MASTER_ADDR, MASTER_PORT and NODE_RANK on each, or use torchrun."
        )
    faults = multiprocessing.get_context("spawn").SimpleQueue()
    fabric = Fabric(
        accelerator=kind, strategy="ddp_spawn", devices=count, num_nodes=nodes, plugins=LightningEnvironment()
    )
    others = set(multiprocessing.active_children())
    try:
        threads = max(torch.get_num_threads() // count, 1)
        return fabric.launch(partial(_worker, work=work, faults=faults, threads=threads))
    except (multiprocessing.ProcessExitedException, multiprocessing.ProcessRaisedException) as error:
        if not faults.empty():
            raise ZslError(faults.get()) from None
        if isinstance(error, multiprocessing.ProcessRaisedException):
            raise
        if error.exit_code in (INTERRUPTED, TERMINATED, -signal.SIGTERM):
            sys.exit(INTERRUPTED if error.exit_code == INTERRUPTED else TERMINATED)
        raise ZslError(
            f"A worker died ({error}), so the run has ended. It may have run out of memory."
        ) from None
    finally:
        _end(set(multiprocessing.active_children()) - others)


def _end(workers: "set[BaseProcess]") -> None:
    """A signal may have reached this process alone, which would wait for its workers before it exits."""
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(GRACE_SECONDS)
        worker.kill()


def _worker(fabric: Any, work: Callable[[], float], faults: "SimpleQueue[str]", threads: int) -> float:
    import torch
    from tqdm import tqdm

    torch.set_num_threads(threads)
    tqdm.set_lock(threading.RLock())  # its default is a semaphore, which a worker that is ended would leak
    show_warnings_plainly(quiet=fabric.global_rank > 0)
    try:
        with exit_on_sigterm():
            return work()
    except KeyboardInterrupt:  # torch would report a success
        sys.exit(INTERRUPTED)
    except Exception as error:
        if (fault := users_fault(error)) is None:
            raise
        faults.put(str(fault))
        sys.exit(1)
