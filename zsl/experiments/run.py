"""One run's outputs: its folder, its console and its TensorBoard log."""

import json
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from pytorch_lightning.loggers import TensorBoardLogger
from rich.console import Console

from zsl import __version__
from zsl.distributed import rank
from zsl.errors import ZslWarning, listed
from zsl.files import atomic_write, stamp_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METRICS_FORMAT_VERSION = 1
_FIGURES = "roc", "class_auc", "confusion", "predictions", "modes", "explanation[0-9]*"
_RESULTS = "model.pt", "held_out.csv", "predictions.csv", *(f"{name}.png" for name in _FIGURES)


@dataclass
class Run:
    """In a DDP run every process holds one, and only the first prints or writes."""

    output_dir: Path
    config: dict[str, Any] = field(default_factory=dict)
    sweep_cache: Path | None = None  # shared by the runs of one sweep

    def __post_init__(self) -> None:
        self._earlier = {path: stamp_of(path) for name in _RESULTS for path in self.output_dir.glob(name)}

    @cached_property
    def console(self) -> Console:
        # Class and column names are users' text, not markup.
        return Console(quiet=rank() > 0, markup=False, highlight=False, emoji=False)

    @cached_property
    def logger(self) -> TensorBoardLogger:
        return TensorBoardLogger(self.output_dir, name="", version="tensorboard", default_hp_metric=False)

    def say(self, *lines: str) -> None:
        for line in lines:
            self.console.print(line, soft_wrap=True)

    def save_figure(self, name: str, figure: "Figure") -> None:
        """Write `<name>.png`, and show the same picture in TensorBoard."""
        from PIL import Image

        if rank() > 0:
            return
        with atomic_write(self.output_dir / f"{name}.png") as partial:
            figure.savefig(partial, dpi=100)
            with Image.open(partial) as picture:
                self.logger.experiment.add_image(name, np.array(picture.convert("RGB")), dataformats="HWC")

    def finish(self, report: Mapping[str, Any], headline: Mapping[str, float]) -> None:
        """Write `metrics.json` and `config.yaml`, and log `headline` beside the hyperparameters.

        The two files are written together and last, so a run that fails leaves an earlier pair in step.
        """
        if rank() > 0:
            return
        content = {"format_version": METRICS_FORMAT_VERSION, "version": __version__, **report}
        with (
            atomic_write(self.output_dir / "metrics.json") as metrics,
            atomic_write(self.output_dir / "config.yaml") as config,
        ):
            metrics.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
            config.write_text(yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True), "utf-8")
        # `task` only wires the other sections together.
        settings = {key: value for key, value in self.config.items() if key != "task"}
        self.logger.log_hyperparams(dict(_flatten(settings)), dict(headline))
        self.logger.finalize("success")
        # They are not deleted, since one may be the user's own.
        if stale := [path.name for path, stamp in self._earlier.items() if stamp_of(path) == stamp]:
            message = f"These files in {self.output_dir} are from before this run: {listed(stale, 20)}."
            warnings.warn(message, ZslWarning, stacklevel=2)
        self.console.print(f"Results are in {self.output_dir}", soft_wrap=True)


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value if isinstance(value, int | float) else str(value)
