"""One run's outputs: its folder, its console and its loggers."""

import json
import os
import platform
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import yaml
from pytorch_lightning.loggers import Logger, TensorBoardLogger
from rich.console import Console

from zsl import __version__
from zsl.distributed import gather, rank
from zsl.errors import OutputError, SettingError, ZslWarning, listed
from zsl.experiments.settings import METRICS_FORMAT_VERSION, changed_settings, flat_settings, read_config
from zsl.files import atomic_write, stamp_of, text_file
from zsl.outputs import MARK, check_output, is_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LIBRARIES = (
    *("torch", "torchvision", "pytorch-lightning", "torchmetrics", "hydra-core", "gensim", "qpth"),
    *("transformers", "timm", "numpy", "scipy", "scikit-learn", "pillow"),
)
_FIGURES = "roc", "class_auc", "confusion", "predictions", "modes", "explanation[0-9]*"
_RESULTS = "model.pt", "held_out.csv", "predictions.csv", *(f"{name}.png" for name in _FIGURES)


@dataclass
class Run:
    """In a DDP run every process holds one, and only the first prints or writes."""

    output_dir: Path
    config: dict[str, Any] = field(default_factory=dict)
    sweep_cache: Path | None = None  # shared by the runs of one sweep
    loggers: Sequence[Logger] = ()  # beside TensorBoard's

    def __post_init__(self) -> None:
        self._earlier = {path: stamp_of(path) for name in _RESULTS for path in self.output_dir.glob(name)}
        self._resumes = bool(self.config.get("resume"))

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
        self._check_outputs()
        earlier = read_config(self.output_dir)
        if self._resumes and earlier and (changed := changed_settings(earlier, self.config)):
            raise SettingError(
                f"resume=true needs the settings of the run in {self.output_dir}, and these differ: "
                f"{listed(changed)}. Restore them, or leave resume out."
            )
        # An earlier run's metrics keep their own config until both are replaced.
        if not (self.output_dir / "metrics.json").exists():
            self._write_config()

    def checkpointed(self, name: str, inputs: str, compute: Callable[[], Any]) -> Any:
        """The result of `compute` as JSON holds it, written to `folds/<name>.json` as soon as it is there.

        A resumed run reads it back, if it was made with the same settings and the same digest of `inputs`.
        """
        path = self.output_dir / "folds" / f"{name}.json"
        key = joblib.hash((__version__, json.dumps(flat_settings(self.config), sort_keys=True), inputs))
        stored = json.loads(path.read_bytes()) if self._resumes and rank() == 0 and path.exists() else {}
        if (stored := gather(stored)[0]).get("key") == key:
            self.say(f"{name}: finished earlier")
            return stored["result"]
        text = json.dumps({"key": key, "result": compute()})
        if rank() == 0:
            with text_file(path) as file:
                file.write(text)
        return json.loads(text)["result"]

    def say(self, *lines: str) -> None:
        for line in lines:
            self.console.print(line, soft_wrap=True)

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
        libraries = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
        content = {
            "format_version": METRICS_FORMAT_VERSION,
            "version": __version__,
            **report,
            "libraries": libraries,
        }
        with text_file(self.output_dir / "metrics.json") as file:
            file.write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")
            file.flush()
            self._write_config()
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

    def _write_config(self) -> None:
        with text_file(self.output_dir / "config.yaml") as file:
            yaml.safe_dump(self.config, file, sort_keys=False, allow_unicode=True)

    def _check_outputs(self) -> None:
        """A result may be replaced if an earlier run left it here, and nobody has changed it since."""
        folder, force = self.output_dir, bool(self.config.get("force"))
        data = flat_settings(self.config.get("data") or {})
        rule: dict[str, Any] = {"force": force, "flag": "output_dir"}
        names = [each for each in data.values() if isinstance(each, str)]
        rule["inputs"] = [Path(name) for name in filter(os.path.isfile, names)]
        is_ours = read_config(folder) is not None
        check_output(folder / "config.yaml", replaceable=lambda _: is_ours, **rule)
        check_output(folder / "metrics.json", columns=["format_version", "version"], **rule)
        records = [folder / "config.yaml", folder / "metrics.json", *folder.glob("folds/*.json")]
        last = max((path.stat().st_mtime_ns for path in records if path.exists()), default=0)
        for path in self._earlier:
            is_model_file = path.suffix == ".pt"
            check_output(
                path, replaceable=lambda path: is_ours and (path.suffix != ".pt" or is_model(path)), **rule
            )
            is_marked = not is_model_file and MARK.encode() in path.read_bytes()
            if not force and not is_marked and path.stat().st_mtime_ns > last:
                raise OutputError(
                    f"{path} has changed since a run wrote it, and what was added to it would be lost. "
                    "Choose another output_dir, or add --force to replace it."
                )
