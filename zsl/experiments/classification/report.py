"""The figures of a classification run: in `metrics.json`, in a table, and in TensorBoard."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, pstdev
from typing import Any

from rich import box
from rich.table import Table

from zsl.experiments.classification.fold import TRANSDUCTIVE, FoldResult
from zsl.experiments.run import Run
from zsl.features.text.word_vectors import load_word_vectors, word_vectors_path
from zsl.kernels import DSKernel

# The heading, and the factor and digits that it is shown with.
COLUMNS = {
    "mau": ("MAU %", 100, 1),
    "auc": ("AUC", 1, 3),
    "recall": ("recall %", 100, 1),
    "seen_stolen": ("seen stolen %", 100, 1),
    "u": ("U %", 100, 1),
    "s": ("S %", 100, 1),
    "h": ("H %", 100, 1),
    "ausuc": ("AUSUC", 1, 3),
}
APART, TOGETHER = list(COLUMNS)[:4], list(COLUMNS)[4:]


def summarise(folds: Sequence[FoldResult]) -> dict[str, Any]:
    """Each method's mean and deviation over the folds, and the folds' own figures. Unmeasured is None."""
    by_fold = {
        fold.split.name: {name: scores.metrics for name, scores in fold.methods.items()} for fold in folds
    }

    def over_folds(statistic: Callable[[list[float]], float], method: str) -> dict[str, float | None]:
        rows = [methods[method] for methods in by_fold.values()]
        values = {metric: [row[metric] for row in rows if metric in row] for metric in COLUMNS}
        return {metric: statistic(measured) if measured else None for metric, measured in values.items()}

    return {
        "methods": {method: over_folds(fmean, method) for method in folds[0].methods},
        "deviations": {method: over_folds(pstdev, method) for method in folds[0].methods},
        "folds": by_fold,
    } | ({"tuning": {fold.split.name: fold.tuning for fold in folds}} if folds[0].tuning else {})


def ds_kernel_of(model: object) -> DSKernel | None:
    kernels = [getattr(model, "text_kernel", None), *(getattr(model, "text_kernels", None) or {}).values()]
    return next((kernel for kernel in kernels if isinstance(kernel, DSKernel)), None)


def describe_vectors(kernel: object, descriptions: Mapping[Any, Any]) -> dict[str, Any] | None:
    if not isinstance(kernel, DSKernel):
        return None
    vectors = load_word_vectors(kernel.vectors)
    return {
        "file": word_vectors_path(kernel.vectors).name,
        "sha256": vectors.checksum,
        "share_of_words_missing": vectors.share_missing(
            [text for texts in descriptions.values() for text in texts]
        ),
    }


def print_table(run: Run, report: Mapping[str, Any]) -> None:
    folds = list(report["folds"])
    data, vectors = report["data"], report["vectors"]
    lines = [
        f"{data['name']}: {data.get('edition', str(data['images']) + ' images')}",
        f"features: {report['features']}",
    ]
    if vectors:
        missing = vectors["share_of_words_missing"]
        lines.append(f"word vectors: {vectors['file']}, which lack {missing:.1%} of the words")
    scope = f"mean ± deviation of {len(folds)} folds" if len(folds) > 1 else folds[0]
    lines.append(f"{scope}; * is the selected method")
    if any(method.endswith(TRANSDUCTIVE) for method in report["methods"]):
        lines.append(f"a {TRANSDUCTIVE} method has learned from the unlabelled test images")
    tuned = [f"{fold}: {tuning['report']}" for fold, tuning in report.get("tuning", {}).items()]
    run.console.print("\n".join([*tuned, *lines]), soft_wrap=True)
    run.console.print(_table(report, APART))
    if (together := _table(report, TOGETHER)).row_count:
        run.console.print("seen and unseen classes together, calibrated on seen data alone")
        run.console.print(together)


def _table(report: Mapping[str, Any], metrics: Sequence[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("method", overflow="fold")
    for metric in metrics:
        table.add_column(COLUMNS[metric][0], justify="right", no_wrap=True)
    for method, means in report["methods"].items():
        if means[metrics[0]] is not None:
            spreads = report["deviations"][method] if len(report["folds"]) > 1 else {}
            cells = [_cell(metric, means[metric], spreads.get(metric)) for metric in metrics]
            chosen = method == report["selected"]
            table.add_row(method + " *" * chosen, *cells, style="bold" if chosen else None)
    return table


def _cell(metric: str, mean: float | None, spread: float | None) -> str:
    _, factor, digits = COLUMNS[metric]
    return " ± ".join(f"{factor * value:.{digits}f}" for value in (mean, spread) if value is not None) or "-"


def log_folds(run: Run, folds: Sequence[FoldResult]) -> None:
    """The terms of the loss against the solver's steps, and the metrics against the folds."""
    for number, fold in enumerate(folds):
        for step, terms in enumerate(fold.history, start=1):
            run.logger.log_metrics(
                {f"loss_{term}/{fold.split.name}": value for term, value in terms.items()}, step
            )
        for method, scores in fold.methods.items():
            run.logger.log_metrics(
                {f"{metric}/{method}": value for metric, value in scores.metrics.items()}, number
            )
