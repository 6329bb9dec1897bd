"""One run: its folder, its seeds, its warnings, its console and its loggers."""

import hashlib
import json
import os
import platform
import random
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import torch
import yaml
from pytorch_lightning.loggers import Logger, TensorBoardLogger
from rich.console import Console

from zsl import __version__
from zsl.distributed import gather, rank
from zsl.errors import OutputError, SettingError, ZslWarning, listed
from zsl.experiments.settings import METRICS_FORMAT_VERSION, changed_settings, flat_settings, read_config
from zsl.files import atomic_write, stamp_of, text_file
from zsl.outputs import MARK, check_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LIBRARIES = (
    *("torch", "torchvision", "pytorch-lightning", "torchmetrics", "hydra-core", "gensim", "qpth"),
    *("transformers", "timm", "numpy", "scipy", "scikit-learn", "pillow"),
)
_FIGURES = "roc", "class_auc", "confusion", "predictions", "modes", "explanation[0-9]*"
_RESULTS = "model.pt", "held_out.csv", "predictions.csv", *(f"{name}.png" for name in _FIGURES)
_WRITTEN = ".written.json"  # the digests of the models and tables that runs have left in the folder
_STARTED = "folds/started.yaml"  # the config of a run in progress, where an earlier run's is still needed


def seed_generators(seed: int, fold: str = "") -> None:
    """Set Python's, NumPy's and torch's generators from the run's seed and the fold's name.

    It is called before each method, so a result does not depend on which methods or folds ran earlier.
    """
    state = zlib.crc32(f"{seed} {fold}".encode())
    random.seed(state)
    np.random.seed(state)
    torch.manual_seed(state)


@dataclass
class Run:
    """What a task writes and prints through. Under DDP every process holds one, and only the first writes."""

    output_dir: Path
    config: dict[str, Any] = field(default_factory=dict)
    sweep_cache: Path | None = None  # shared by the runs of one sweep
    loggers: Sequence[Logger] = ()  # beside TensorBoard's
    warned: list[str] = field(default_factory=list)  # the warnings so far, for metrics.json

    def __post_init__(self) -> None:
        self._earlier = {path: stamp_of(path) for name in _RESULTS for path in self.output_dir.glob(name)}
        self._resumes = bool(self.config.get("resume"))
        self._claimed: list[Path] = []
        self.force = bool(self.config.get("force"))
        data = flat_settings(self.config.get("data") or {}).values()
        self.inputs = [Path(each) for each in data if isinstance(each, str) and os.path.isfile(each)]  # noqa: PTH113

    @cached_property
    def console(self) -> Console:
        # Class and column names are users' text, not markup.
        return Console(quiet=rank() > 0, markup=False, highlight=False, emoji=False)

    @cached_property
    def logger(self) -> TensorBoardLogger:
        return TensorBoardLogger(self.output_dir, name="", version="tensorboard", default_hp_metric=False)

    def start(self) -> None:
        """Refuse a folder that this run would damage or cannot resume, and write the config."""
        if rank() > 0:
            return
        folder = self.output_dir
        finished = read_config(folder)
        self._check(folder / "config.yaml", replaceable=lambda _: finished is not None)
        self._check(folder / "metrics.json", columns=["format_version", "version"])
        for path in self._earlier:
            if path.suffix == ".png":
                self._check(path, replaceable=self._is_as_written)
        earlier = read_config(folder, _STARTED) or finished
        if self._resumes and earlier and (changed := changed_settings(earlier, self.config)):
            raise SettingError(
                f"resume=true needs the settings of the run in {folder}, and these differ: "
                f"{listed(changed)}. Restore them, or leave resume out."
            )
        self._write_config(_STARTED if (folder / "metrics.json").exists() else "config.yaml")

    def claim(self, *names: str) -> None:
        """Refuse to replace these files of the folder, unless an earlier run left them as they are now."""
        if rank() > 0:
            return
        for path in (self.output_dir / name for name in names):
            self._check(path, replaceable=lambda _: True)
            if path.exists() and not self.force and not self._is_as_written(path):
                raise OutputError(
                    f"{path} is not as a run left it, so what it holds would be lost. "
                    "Choose another output_dir, or add --force to replace it."
                )
            self._claimed.append(path)

    def checkpointed(self, name: str, inputs: str, compute: Callable[[], Any]) -> Any:
        """The result of `compute` as JSON holds it, written to `folds/<name>.json` as soon as it is there.

        A resumed run reads it back, if it was made with the same settings and the same digest of `inputs`.
        """
        path = self.output_dir / "folds" / f"{name}.json"
        key = joblib.hash((__version__, json.dumps(flat_settings(self.config), sort_keys=True), inputs))
        stored = json.loads(path.read_bytes()) if self._resumes and rank() == 0 and path.exists() else {}
        if (stored := gather(stored)[0]).get("key") == key:
            self.say(f"{name}: finished earlier")
            for message in stored["warnings"]:
                warnings.warn(message, ZslWarning, stacklevel=2)
            return stored["result"]
        before = len(self.warned)
        text = json.dumps({"key": key, "result": compute(), "warnings": self.warned[before:]})
        if rank() == 0:
            if self._claimed:
                self._record_written()
            with text_file(path) as file:
                file.write(text)
        return json.loads(text)["result"]

    def say(self, *lines: object) -> None:
        for line in lines:
            self.console.print(str(line), soft_wrap=True)

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        for logger in self.logger, *self.loggers:
            logger.log_metrics(dict(metrics), step)

    def save_figure(self, name: str, figure: "Figure") -> None:
        """Write `<name>.png`, and show the same picture in TensorBoard."""
        from PIL import Image

        if rank() > 0:
            return
        with atomic_write(self.output_dir / f"{name}.png") as partial:
            figure.savefig(partial, dpi=100, metadata={"Comment": MARK})
            with Image.open(partial) as picture:
                self.logger.experiment.add_image(name, np.array(picture.convert("RGB")), dataformats="HWC")

    def finish(self, report: Mapping[str, Any], headline: Mapping[str, float]) -> None:
        """Write `metrics.json`, and log `headline` beside the hyperparameters."""
        if rank() > 0:
            return
        self._record_written()
        libraries = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
        content = {
            "format_version": METRICS_FORMAT_VERSION,
            "version": __version__,
            **report,
            "warnings": sorted(self.warned),
            "libraries": libraries,
        }
        with text_file(self.output_dir / "metrics.json") as file:
            file.write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")
            file.flush()
            self._write_config("config.yaml")
        (self.output_dir / _STARTED).unlink(missing_ok=True)
        # `task` only wires the other sections together.
        settings = flat_settings({key: value for key, value in self.config.items() if key != "task"})
        self.logger.log_hyperparams(settings, dict(headline))
        for logger in self.loggers:
            logger.log_hyperparams(settings)
            logger.log_metrics(dict(headline))
        for logger in self.logger, *self.loggers:
            logger.finalize("success")
        stale = [path.name for path, stamp in self._earlier.items() if stamp_of(path) == stamp]
        if stale and not self._resumes:
            message = f"These files in {self.output_dir} are from before this run: {listed(stale, 20)}."
            warnings.warn(message, ZslWarning, stacklevel=2)
        self.say(f"Results are in {self.output_dir}")

    def _write_config(self, name: str) -> None:
        with text_file(self.output_dir / name) as file:
            yaml.safe_dump(self.config, file, sort_keys=False, allow_unicode=True)

    def _check(self, path: Path, **kind: Any) -> None:
        check_output(path, inputs=self.inputs, force=self.force, flag="output_dir", **kind)

    def _is_as_written(self, path: Path) -> bool:
        if path.suffix == ".png" and MARK.encode() in path.read_bytes():
            return True
        record, metrics = self.output_dir / _WRITTEN, self.output_dir / "metrics.json"
        if record.exists():
            return json.loads(record.read_bytes()).get(path.name) == _digest(path)
        # The first release kept no digests, and wrote metrics.json last.
        return metrics.exists() and path.stat().st_mtime_ns <= metrics.stat().st_mtime_ns

    def _record_written(self) -> None:
        kept = [path for path in self._earlier if path.exists() and self._is_as_written(path)]
        digests = {path.name: _digest(path) for path in (*kept, *self._claimed) if path.exists()}
        with text_file(self.output_dir / _WRITTEN) as file:
            json.dump(digests, file)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
