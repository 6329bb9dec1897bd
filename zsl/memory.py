"""How much main memory this process may still take, which in a container or a job is not the host's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
# For cgroups 2 and 1: the folder, the limit, the use, and the line of memory.stat for files' cached pages.
_VERSIONS = {
    "": (".", "memory.max", "memory.current", "{}_file"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_{}_file"),
}


def available_memory() -> int:
    """Bytes, under the tightest of the host's memory, the cgroups, the Slurm job and `ulimit -v`."""
    return max(min(psutil.virtual_memory().available, *_left_in_groups(), *_left_to_process(), 2**63), 0)


def _left_in_groups() -> Iterator[int]:
    """A limit on any group above ours binds us too. A container sees its own group as the top one."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ["0::/"]:
        _, controllers, own = line.split(":", 2)
        for version in set(controllers.split(",")) & set(_VERSIONS):
            top, limit, use, cached = _VERSIONS[version]
            path = Path(own.lstrip("/"))
            for group in (GROUPS / top / each for each in (path, *path.parents)):
                with suppress(OSError, ValueError):  # no such group here, or the limit "max"
                    left = int((group / limit).read_text()) - int((group / use).read_text())
                    yield left + _reclaimable(group / "memory.stat", cached)


def _reclaimable(stat: Path, key: str) -> int:
    counts = dict(map(str.split, stat.read_text().splitlines())) if stat.exists() else {}
    return sum(int(counts.get(key.format(kind), 0)) for kind in ("active", "inactive"))


def _left_to_process() -> Iterator[int]:
    """Slurm may enforce its limit by watching the job, with no cgroup. It counts in MiB, and 0 is all."""
    process = psutil.Process()
    cpus = _number("SLURM_CPUS_ON_NODE") or _number("SLURM_CPUS_PER_TASK") or 1
    if job := _number("SLURM_MEM_PER_NODE") or _number("SLURM_MEM_PER_CPU") * cpus:
        yield job * 2**20 - process.memory_info().rss
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        yield limit - process.memory_info().vms


def _number(variable: str) -> int:
    return int(value) if (value := os.environ.get(variable, "")).isdecimal() else 0
