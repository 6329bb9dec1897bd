"""Means, confidence intervals and paired differences of several runs."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple, TypeAlias

from scipy.special import stdtrit

from zsl.errors import DataError, DataWarning, SettingError, listed
from zsl.experiments.compare.runs import FinishedRun, default_metrics, differing_settings

Results: TypeAlias = dict[tuple[Any, str], float]  # by seed and fold
MEAN = "mean"  # over the data sets


class Cell(NamedTuple):
    settings: tuple[Any, ...]
    method: str
    metric: str


class Estimate(NamedTuple):
    mean: float
    interval: float  # half the width of the 95% interval; NaN from one result
    size: int  # the number of results


@dataclass(frozen=True)
class Comparison:
    """Each method's estimate under each combination of the settings `keys`, and its lead over `against`."""

    keys: list[str]
    against: str
    estimates: dict[Cell, Estimate]
    differences: dict[Cell, Estimate]
    warnings: list[str]  # those that the runs gave

    def values_of(self, key: str) -> list[Any]:
        return list(dict.fromkeys(cell.settings[self.keys.index(key)] for cell in self.estimates))

    def swept_numbers(self) -> list[str]:
        """The settings that can be an axis."""
        return [key for key in self.keys if all(type(value) in (int, float) for value in self.values_of(key))]


def compare(
    runs: Sequence[FinishedRun], metrics: Sequence[str] = (), against: str | None = None
) -> Comparison:
    """By default, of the metrics that the protocols rank by, and against the first run's selected method."""
    settings = differing_settings(runs)
    measured = list(dict.fromkeys(metric for run in runs for *_, each in run.results() for metric in each))
    if not measured:
        raise DataError("These runs have no results to compare.")
    metrics = metrics or default_metrics([run.report for run in runs], measured)
    if unknown := [metric for metric in metrics if metric not in measured]:
        raise SettingError(
            f"These runs did not measure {listed(unknown)}. Choose from {listed(measured, 20)}."
        )
    results = _collect(runs, list(settings.values()), metrics)
    methods = list(dict.fromkeys(cell.method for cell in results))
    if against is not None and against not in methods:
        raise SettingError(f"These runs have no method {against!r}. Choose one of {listed(methods, 20)}.")
    selected = runs[0].report.get("selected")
    against = against or (selected if selected in methods else methods[0])
    if "data" in settings:
        results |= _means_over_data(results, list(settings).index("data"))
    order = sorted(
        results, key=lambda cell: ([_rank(value) for value in cell.settings], methods.index(cell.method))
    )
    differences = {cell: _paired(results, cell, against) for cell in order if cell.method != against}
    return Comparison(
        list(settings),
        against,
        {cell: estimate(results[cell]) for cell in order},
        {cell: estimate(each) for cell, each in differences.items() if each},
        sorted({message for run in runs for message in run.report.get("warnings", ())}),
    )


def estimate(results: Results) -> Estimate:
    """The mean, with Student's interval. Seeds that repeat the same folds do not narrow it below theirs."""
    by_fold = _grouped((fold, value) for (_, fold), value in results.items())
    samples = [list(results.values()), [fmean(values) for values in by_fold.values()]]
    widths = [
        stdtrit(len(each) - 1, 0.975) * stdev(each) / math.sqrt(len(each))
        for each in samples
        if len(each) > 1
    ]
    return Estimate(fmean(samples[0]), float(max(widths, default=math.nan)), len(results))


def _collect(
    runs: Sequence[FinishedRun], settings: list[list[Any]], metrics: Sequence[str]
) -> dict[Cell, Results]:
    results: dict[Cell, Results] = defaultdict(dict)
    replaced = set()
    for at, run in enumerate(runs):
        for fold, method, measured in run.results():
            for metric in metrics:
                if math.isfinite(value := measured.get(metric, math.nan)):
                    held = results[Cell(tuple(values[at] for values in settings), method, metric)]
                    if not math.isclose(held.get((run.seed, fold), value), value):
                        replaced.add(method)
                    held[run.seed, fold] = value
    if replaced:
        message = f"Runs of equal settings and seed differ on {listed(sorted(replaced))}. The newest counts."
        warnings.warn(message, DataWarning, stacklevel=3)
    return dict(results)


def _means_over_data(results: Mapping[Cell, Results], at: int) -> dict[Cell, Results]:
    """Only of the seeds and folds that every data set has, so that all such means are of the same data."""
    count = len({cell.settings[at] for cell in results})
    groups = _grouped(
        (cell._replace(settings=(*cell.settings[:at], MEAN, *cell.settings[at + 1 :])), each)
        for cell, each in results.items()
    )
    means = {
        cell: {
            key: fmean(each[key] for each in group) for key in group[0] if all(key in each for each in group)
        }
        for cell, group in groups.items()
        if len(group) == count
    }
    return {cell: each for cell, each in means.items() if each}


def _paired(results: Mapping[Cell, Results], cell: Cell, against: str) -> Results:
    """The differences on the same seeds and folds. The reference's run may lack one of the settings."""
    references = (
        each
        for other, each in results.items()
        if other[1:] == (against, cell.metric)
        and all(theirs in (ours, "") for ours, theirs in zip(cell.settings, other.settings, strict=True))
    )
    reference = results.get(cell._replace(method=against)) or next(references, {})
    return {key: value - reference[key] for key, value in results[cell].items() if key in reference}


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _rank(value: Any) -> tuple[int, Any]:
    return (0, value) if isinstance(value, int | float) else (1 + (value == MEAN), str(value))
