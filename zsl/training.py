"""Running a Lightning module inside a library call: on a given device, with no output and no file."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities import rank_zero_only

from zsl.distributed import rank, world_size


class _JoinedGroup(LightningEnvironment):
    """The process group that is already running, with each process as a node of one device."""

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return rank()

    def teardown(self) -> None:
        """The group outlives this training."""


class _ProgramsSignals(Callback):
    """Leave SIGTERM and Ctrl-C to the program. Lightning would make them exits with 0 and with 1."""

    def __init__(self) -> None:
        self.handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._restore()
        if trainer.received_sigterm:
            signal.raise_signal(signal.SIGTERM)

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        if isinstance(exception, KeyboardInterrupt):
            self._restore()
            raise exception

    def _restore(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, handler in self.handlers.items():
                if handler is not None:
                    signal.signal(number, handler)


def train_quietly(
    module: LightningModule, batches: Iterable[Any], device: torch.device, ddp: bool = False
) -> None:
    """One epoch over `batches`. With `ddp`, the processes of a distributed run average their gradients."""
    processes = world_size() if ddp else 1
    index = torch.cuda.current_device() if device.type == "cuda" and device.index is None else device.index
    with _silence(), torch.enable_grad():
        trainer = Trainer(
            accelerator=device.type,
            devices=1 if device.type == "cpu" else [index or 0],
            num_nodes=processes,
            strategy=DDPStrategy() if processes > 1 else "auto",
            # Naming the environment keeps Lightning from probing for Slurm and MPI.
            plugins=[_JoinedGroup() if processes > 1 else LightningEnvironment()],
            callbacks=[_ProgramsSignals()],
            max_epochs=1,
            barebones=True,
            use_distributed_sampler=False,
        )
        trainer.fit(module, batches)


@contextmanager
def _silence() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        rank_zero_only.rank = rank()  # type: ignore[attr-defined]
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
