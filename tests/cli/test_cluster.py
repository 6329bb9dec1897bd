import os

import pytest

from zsl.cli.cluster import Place, _meet_on_first_node, place_from_launcher

JOB = {"SLURM_JOB_ID": "81234", "SLURM_NTASKS": "8", "SLURM_NODELIST": "gpu[07-08]"}
SCRIPT = JOB | {"ENVIRONMENT": "BATCH", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}
STEP = SCRIPT | {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "5", "SLURM_LOCALID": "1"}
SHELL = JOB | {"SLURM_PROCID": "0", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "8"}
TORCHRUN = {"RANK": "3", "LOCAL_RANK": "1", "WORLD_SIZE": "4"}


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({}, None),
        (JOB, None),
        (SCRIPT, None),
        (SHELL | {"SLURM_PTY_PORT": "40000", "SLURM_TASK_PID": "0"}, None),
        (SHELL | {"SLURM_JOB_NAME": "bash", "SLURM_TASK_PID": "0"}, None),
        (SHELL | {"SLURM_PTY_PORT": "40000", "SLURM_TASK_PID": str(os.getpid())}, Place(0, 0, 8)),
        (STEP, Place(5, 1, 8)),
        (STEP | {"SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}, None),
        (TORCHRUN, Place(3, 1, 4)),
        (STEP | TORCHRUN, Place(3, 1, 4)),
    ],
    ids=[
        "alone",
        "salloc",
        "sbatch",
        "pty",
        "bash",
        "srun in a shell",
        "srun",
        "srun -n 1",
        "torchrun",
        "both",
    ],
)
def test_the_layout_comes_from_the_launcher(variables, place, monkeypatch):
    monkeypatch.setattr("os.environ", variables)
    assert place_from_launcher() == place


def test_slurms_tasks_meet_on_the_first_node(monkeypatch):
    monkeypatch.setattr("os.environ", variables := dict(STEP))
    _meet_on_first_node()
    assert (variables["MASTER_ADDR"], variables["MASTER_PORT"]) == ("gpu07", "16234")
