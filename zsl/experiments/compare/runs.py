"""Reading finished runs, and finding the settings that tell them apart."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zsl.errors import DataWarning, UnreadableFileError, UnsupportedError, listed
from zsl.experiments.settings import METRICS_FORMAT_VERSION, flat_settings, read_config

# These repeat a measurement, or choose what is measured. They do not change it.
_REPEATS = "seed", "random_state"
_CHOICES = "task", "name", "fold", "methods", "on_request", "selected", "explain", "save_model", "trainer"


@dataclass(frozen=True)
class FinishedRun:
    settings: dict[str, Any]
    seed: Any
    report: dict[str, Any]

    def results(self) -> Iterator[tuple[str, str, dict[str, float]]]:
        """The fold, the method and its metrics. A run with no folds counts as one."""
        folds = self.report.get("folds")
        if not (folds and isinstance(folds, dict)):
            folds = {"": self.report.get("methods", {})}
        for fold, methods in folds.items():
            for method, metrics in methods.items():
                named = (
                    metrics if isinstance(metrics, dict) else {"mau": metrics}
                )  # an ablation has only that
                numbers = {key: value for key, value in named.items() if isinstance(value, int | float)}
                yield fold, method, numbers


def find_reports(paths: Sequence[Path]) -> list[Path]:
    """Every `metrics.json` at or under the paths, the oldest first. Unfinished runs get a warning."""
    files, unfinished = [], []
    for path in paths:
        found = [path] if path.is_file() else list(path.rglob("metrics.json"))
        started = [config.parent for config in path.rglob("config.yaml") if read_config(config.parent)]
        if not found and not started:
            raise UnreadableFileError(f"There is no run at {path}. Give a run's folder, or a sweep's.")
        files += found
        unfinished += [folder for folder in started if folder / "metrics.json" not in found]
    if not files:
        raise UnreadableFileError(f"No run has finished: {listed(unfinished)}. Go on with resume=true.")
    if unfinished:
        warnings.warn(
            f"These runs have not finished, and are left out: {listed(unfinished)}.", DataWarning, 2
        )
    return sorted(set(files), key=lambda file: (file.stat().st_mtime_ns, file))


def read_run(file: Path) -> FinishedRun:
    try:
        report = json.loads(file.read_bytes())
        version = int(report["format_version"])
    except (KeyError, TypeError, ValueError) as error:
        raise UnreadableFileError(f"{file} is damaged, or is not the metrics.json of a zsl run.") from error
    if version > METRICS_FORMAT_VERSION:
        raise UnsupportedError(f"{file} was written by a newer zsl. Upgrade to read it.")
    # A regression run has a line of text for each of these.
    split, data = (each if isinstance(each := report.get(key), dict) else {} for key in ("split", "data"))
    # A metrics.json that was copied without its config still says this much.
    known = {key: split[key] for key in ("seed", "shots", "unlabelled") if key in split}
    config = read_config(file.parent) or known | {
        "split": split.get("name"),
        "features": report.get("features"),
    }
    flat = flat_settings({key: value for key, value in config.items() if key not in _CHOICES})
    settings = {key: value for key, value in flat.items() if key.rpartition(".")[2] not in _REPEATS}
    name = {"data": data["name"]} if "name" in data else {}
    return FinishedRun(name | {"shots": None, "unlabelled": None} | settings, config.get("seed", 0), report)


def differing_settings(runs: Sequence[FinishedRun]) -> dict[str, list[Any]]:
    """The fewest settings that tell the runs apart, each with its value in every run.

    A key that only repeats another is left out, as `model.adjust.zeta` repeats `adjust.zeta`. So are the
    keys that follow from the choice of a data set or a class. A run that lacks a key has "".
    """
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    kept: dict[str, list[Any]] = {}
    for key in sorted(keys, key=lambda key: key.removesuffix("._target_").count(".")):
        values = [run.settings.get(key, "") for run in runs]
        if len({run.settings[key] for run in runs if key in run.settings}) < 2:
            continue
        if key.endswith("._target_"):
            key, values = key.removesuffix("._target_"), [value.rpartition(".")[2] for value in values]
        owners = [kept[owner] for owner in kept if f"{key}.".startswith(f"{owner}.")]
        repeats = any(all(b in (a, "") for a, b in zip(each, values, strict=True)) for each in kept.values())
        if not repeats and not any(_determines(owner, values) for owner in owners):
            kept[f"{key}._target_" if key in kept else key] = values
    return kept


def default_metrics(reports: Sequence[Mapping[str, Any]], measured: Sequence[str]) -> list[str]:
    """Those that the runs' protocols are ranked by."""
    usual = [metric for metric in ("mau", "rmse", "mse") if metric in measured][:1] or list(measured[:1])
    return list(dict.fromkeys(metric for report in reports for metric in report.get("headline", usual)))


def _determines(first: list[Any], second: list[Any]) -> bool:
    return len(set(zip(first, second, strict=True))) == len(set(first))
