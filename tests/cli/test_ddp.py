"""Two CPU processes on loopback, against one."""

import json
import os
import socket
import subprocess
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from zsl.cli.train import run_experiment

pytestmark = pytest.mark.slow
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
SMALL = ["+experiment=glyphs", "data.images_per_class=5", "fold=0", "device=cpu", "generalised=true"]
PARTS = """
import os
from pathlib import Path

from zsl import ZslError
from zsl.classification import LBFGS
from zsl.distributed import rank


class Watched(LBFGS):
    def solve(self, problem):
        transfer = super().solve(problem)
        rows = sum(len(block) for _, block in problem.blocks())
        with Path(f"rank{rank()}.txt").open("a") as log:
            print(rows, len(problem.labels), transfer.history, transfer.matrix.sum().item(), file=log)
        return transfer


class Dies(LBFGS):
    def solve(self, problem):
        return os._exit(9) if rank() == 1 else super().solve(problem)


class Refuses(LBFGS):
    def solve(self, problem):
        if rank() == 1:
            raise ZslError("Only one process met this.")
        return super().solve(problem)
"""


def two_processes(folder, solver, *overrides):
    (folder / "parts.py").write_text(PARTS)
    command = [sys.executable, "-m", "zsl", "train", *SMALL, *overrides, f"solver._target_=parts.{solver}"]
    environment = os.environ | LOOPBACK
    command += ["trainer.devices=2", "output_dir=two"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)


def results_in(folder):
    loss = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("loss_total/fold0")[-1].value
    return loss, json.loads((folder / "metrics.json").read_text())["methods"]["dt"]["auc"]


@pytest.mark.parametrize("centres", ["all", "200"])
def test_two_processes_share_the_images_and_reach_what_one_does(centres, tmp_path):
    done = two_processes(tmp_path, "Watched", f"model.n_centres={centres}")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Results are in") == 1
    first, second = (
        (tmp_path / f"rank{rank}.txt").read_text().splitlines()[0].split(" ", 2) for rank in (0, 1)
    )
    assert int(first[0]) + int(second[0]) == int(first[1]) and abs(int(first[0]) - int(second[0])) <= 1
    assert first[2] == second[2]
    run_experiment([*SMALL, f"model.n_centres={centres}"], tmp_path / "one")
    assert results_in(tmp_path / "two") == pytest.approx(results_in(tmp_path / "one"), rel=2e-3)


@pytest.mark.parametrize(
    ("solver", "message"), [("Dies", "A worker died"), ("Refuses", "Only one process met")]
)
def test_a_worker_that_stops_ends_the_run_with_an_error(solver, message, tmp_path):
    done = two_processes(tmp_path, solver)
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith(f"error: {message}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def under_torchrun(folder, arguments):
    launcher = ["torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"]
    command = [sys.executable, "-m", *launcher, "-m", "zsl", "train", *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | LOOPBACK, check=True, timeout=900)


def under_slurm(folder, arguments):
    """What `srun --ntasks=2` sets."""
    step = {
        "SLURM_NTASKS": "2",
        "SLURM_STEP_ID": "0",
        "SLURM_NODELIST": "127.0.0.1",
        "MASTER_PORT": free_port(),
    }
    tasks = [
        subprocess.Popen(
            [sys.executable, "-m", "zsl", "train", *(argument.format(rank=rank) for argument in arguments)],
            cwd=folder,
            env=os.environ | LOOPBACK | step | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank},
        )
        for rank in "01"
    ]
    assert [task.wait(900) for task in tasks] == [0, 0]


@pytest.mark.parametrize("start", [under_torchrun, under_slurm])
def test_a_launchers_processes_share_one_run(start, tmp_path, capfd):
    (tmp_path / "parts.py").write_text(PARTS)
    start(tmp_path, [*SMALL, "solver._target_=parts.Watched"])
    first, second = ((tmp_path / f"rank{rank}.txt").read_text().split(" ", 2) for rank in (0, 1))
    assert int(first[0]) + int(second[0]) == int(first[1])
    assert capfd.readouterr().out.count("Results are in") == 1
    (folder,) = tmp_path.glob("outputs/*/*")
    assert (folder / "metrics.json").exists()


def test_tasks_with_different_arguments_are_different_runs(tmp_path):
    under_slurm(tmp_path, [*SMALL, "generalised=false", "fold={rank}", "output_dir=fold{rank}"])
    assert results_in(tmp_path / "fold0") and (tmp_path / "fold1" / "metrics.json").exists()
