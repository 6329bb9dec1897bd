"""Joining the processes that `torchrun` or Slurm's `srun` has started."""

import atexit
import os
import signal
import sys
import warnings
from dataclasses import dataclass
from functools import cache

from zsl.errors import SettingError, ZslWarning


@dataclass(frozen=True)
class Place:
    """This process among those that the launcher started."""

    rank: int
    local_rank: int  # on its machine
    processes: int


def place_from_launcher() -> Place | None:
    """None where no launcher has started several copies of this command."""
    variables = os.environ
    if "LOCAL_RANK" in variables and "WORLD_SIZE" in variables:
        local_rank, processes = int(variables["LOCAL_RANK"]), int(variables["WORLD_SIZE"])
        place = Place(int(variables.get("RANK", local_rank)), local_rank, processes)
    elif _started_by_srun():
        processes = int(variables.get("SLURM_STEP_NUM_TASKS") or variables.get("SLURM_NTASKS", "1"))
        place = Place(int(variables["SLURM_PROCID"]), int(variables.get("SLURM_LOCALID", 0)), processes)
    else:
        return None
    return place if place.processes > 1 else None


def _started_by_srun() -> bool:
    """A batch script and an interactive shell see the job's count of tasks too, but are one process."""
    variables = os.environ
    in_script = variables.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in variables
    in_shell = "SLURM_PTY_PORT" in variables or variables.get("SLURM_JOB_NAME") in ("bash", "interactive")
    # An `srun` that is typed in such a shell hands those variables on, but its task is this very process.
    is_task = variables.get("SLURM_TASK_PID") == str(os.getpid())
    return "SLURM_PROCID" in variables and not in_script and (is_task or not in_shell)


@cache  # the runs of a sweep keep one group
def join(place: Place, device: str, whatever_the_commands: bool) -> None:
    """Form one process group, unless the launcher gave its processes different commands to run."""
    import torch
    import torch.distributed as dist

    from zsl.arrays import resolve_device
    from zsl.distributed import gather

    on_gpu = resolve_device(device).type == "cuda"
    if on_gpu:  # Slurm may show each task only its own GPU
        torch.cuda.set_device(place.local_rank % torch.cuda.device_count())
    if "SLURM_PROCID" in os.environ:
        _meet_on_first_node()
    if not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        raise SettingError(
            "WORLD_SIZE is set, so MASTER_ADDR and MASTER_PORT must be too. torchrun sets them."
        )
    backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
    # Python's handlers cannot run while torch waits for the other processes.
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        dist.init_process_group(backend, rank=place.rank, world_size=place.processes)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not whatever_the_commands and len(set(gather(tuple(sys.argv[1:])))) > 1:
        dist.destroy_process_group()
        message = "The launcher's processes have different arguments, so each runs by itself."
        warnings.warn(message, ZslWarning, stacklevel=2)
    elif device.startswith("cuda:"):
        raise SettingError("With several processes use device=auto, which gives each its own GPU.")
    else:
        atexit.register(dist.destroy_process_group)


def _meet_on_first_node() -> None:
    from lightning_fabric.plugins.environments import SLURMEnvironment

    variables = os.environ
    nodes = variables.get("SLURM_STEP_NODELIST") or variables.get("SLURM_NODELIST", "127.0.0.1")
    variables.setdefault("MASTER_ADDR", SLURMEnvironment.resolve_root_node_address(nodes))
    # Jobs and steps that share a machine need different ports.
    number = int(variables.get("SLURM_JOB_ID", 0)) + 1009 * int(variables.get("SLURM_STEP_ID", 0))
    variables.setdefault("MASTER_PORT", str(15000 + number % 10000))
