import pytest
import torch

from zsl import ZslError, memory
from zsl.arrays import require_memory
from zsl.memory import available_memory

MIB = 2**20


@pytest.fixture(autouse=True)
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/", "memory.max": 100 * MIB, "memory.current": 40 * MIB},
        {
            "own": "0::/job/step",
            "job/step/memory.max": "max",
            "job/step/memory.current": 0,
            "job/memory.max": 100 * MIB,
            "job/memory.current": 90 * MIB,
            "job/memory.stat": f"anon {40 * MIB}\nactive_file {20 * MIB}\ninactive_file {30 * MIB}",
        },
        {
            "own": "5:cpu,cpuacct:/\n4:memory:/docker/seen-only-from-the-host",
            "memory/memory.limit_in_bytes": 100 * MIB,
            "memory/memory.usage_in_bytes": 40 * MIB,
        },
    ],
)
def test_a_cgroup_limits_the_work(groups, files):
    groups(files)
    assert available_memory() == 60 * MIB
    with pytest.raises(ZslError, match="The kernel needs"):
        require_memory(61 * MIB, torch.device("cpu"), "The kernel", "use fewer centres")


@pytest.mark.parametrize(
    "job", [{"SLURM_MEM_PER_NODE": "8"}, {"SLURM_MEM_PER_CPU": "2", "SLURM_CPUS_ON_NODE": "4"}]
)
def test_a_slurm_job_limits_the_work(monkeypatch, job):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # the whole node
    assert available_memory() > 8 * MIB
    for name, value in job.items():
        monkeypatch.setenv(name, value)
    assert available_memory() == 0  # Python alone takes more
