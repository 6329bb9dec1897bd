"""A scheduler must be able to tell a stopped run from a finished one."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import torch
from pytorch_lightning import LightningModule

from zsl.cli.main import main
from zsl.training import train_quietly

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
CODES = [(signal.SIGTERM, 143), (signal.SIGINT, 130)]
SLOW_SOLVER = """
import os
import time
from pathlib import Path

from zsl.classification import LBFGS
from zsl.classification.methods.transfer import module


class Waits(LBFGS):
    def solve(self, problem):
        module.DomainTransfer.on_train_batch_start = wait
        return super().solve(problem)


def wait(*arguments):
    Path(f"{os.getpid()}.waiting").touch()
    time.sleep(600)
"""


class Signalled(LightningModule):
    def __init__(self, number):
        super().__init__()
        self.number, self.weight = number, torch.nn.Parameter(torch.ones(()))

    def training_step(self, batch):
        signal.raise_signal(self.number)
        return self.weight**2

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


@pytest.fixture(autouse=True)
def ctrl_c_as_in_a_terminal():
    """A test run in the background inherits an ignored SIGINT."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("flags", [[], ["-m", "seed=0,1"]], ids=["run", "sweep"])
@pytest.mark.parametrize("in_lightning", [True, False])
@pytest.mark.parametrize(("number", "code"), CODES)
def test_a_signal_ends_the_command_with_its_code(number, code, in_lightning, flags, tmp_path, monkeypatch):
    def task(*arguments):
        if in_lightning:
            train_quietly(Signalled(number), range(3), torch.device("cpu"))
        else:
            signal.raise_signal(number)

    monkeypatch.setattr("zsl.cli.launch._run_task", task)
    handler = signal.getsignal(number)
    with pytest.raises(SystemExit) as stop:
        main(["train", *flags, "+experiment=glyphs", f"output_dir={tmp_path}"])
    assert stop.value.code == code and signal.getsignal(number) is handler


def test_ctrl_c_in_a_fit_reaches_your_own_program():
    with pytest.raises(KeyboardInterrupt):
        train_quietly(Signalled(signal.SIGINT), range(3), torch.device("cpu"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "send", "number", "code"),
    [
        (["trainer.devices=2"], os.kill, signal.SIGTERM, 143),
        (["trainer.devices=2"], getattr(os, "killpg", None), signal.SIGINT, 130),
        (
            ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "seed=0,1"],
            os.kill,
            signal.SIGTERM,
            143,
        ),
    ],
)
def test_the_workers_end_with_the_command(how, send, number, code, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_SOLVER)
    small = ["+experiment=glyphs", "data.images_per_class=5", "fold=0", "device=cpu"]
    command = [sys.executable, "-m", "zsl", "train", *how, *small, "solver._target_=slow.Waits"]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as run:
        while len(waiting := list(tmp_path.glob("*.waiting"))) < 2:
            assert run.poll() is None
            time.sleep(0.1)
        workers = [psutil.Process(int(path.stem)) for path in waiting]
        send(run.pid, number)
        assert run.wait(120) == code
    assert not psutil.wait_procs(workers, timeout=10)[1]
