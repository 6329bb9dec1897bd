"""The results of a classification run: in `metrics.json`, in a table, and in the loggers."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, pstdev
from typing import Any

from rich import box
from rich.table import Table

from zsl.arrays import resolve_device
from zsl.data.dataset import ImageData
from zsl.experiments.classification.fold import TRANSDUCTIVE, FoldResult
from zsl.experiments.formatting import formatted, heading_of
from zsl.experiments.run import Run
from zsl.features import ImageFeatures
from zsl.features.text.word_vectors import load_word_vectors, word_vectors_path
from zsl.kernels import DSKernel

APART = "mau", "auc", "recall", "seen_stolen"
TOGETHER = "u", "s", "h", "ausuc"


def report_of(
    data: ImageData,
    folds: Sequence[FoldResult],
    selected: str,
    extractor: ImageFeatures | None,
    model: Any,
    device: str,
) -> dict[str, Any]:
    """The content of `metrics.json`."""
    by_fold = {
        fold.split.name: {name: scores.metrics for name, scores in fold.methods.items()} for fold in folds
    }
    tuning = {fold.split.name: fold.tuning for fold in folds if fold.tuning}
    return {
        "selected": selected,
        **summarise(by_fold),
        **({"tuning": tuning} if tuning else {}),
        "data": {"name": data.name, "classes": len(data.classes), "images": len(data.labels), **data.about},
        "split": {"folds": list(by_fold)},
        "features": describe_features(extractor, data),
        "vectors": describe_vectors(ds_kernel_of(model), data.descriptions),
        "device": str(resolve_device(device)),
    }


def summarise(by_fold: Mapping[str, Mapping[str, Mapping[str, float]]]) -> dict[str, Any]:
    """Each method's mean and deviation over the folds, and the folds' own results. Unmeasured is None."""
    first = next(iter(by_fold.values()), {})
    measured = list(next(iter(first.values()), {}))
    metrics = [*APART, *TOGETHER] if "mau" in measured else measured

    def over_folds(statistic: Callable[[list[float]], float], method: str) -> dict[str, float | None]:
        rows = [methods[method] for methods in by_fold.values()]
        values = {metric: [row[metric] for row in rows if metric in row] for metric in metrics}
        return {metric: statistic(each) if each else None for metric, each in values.items()}

    return {
        "methods": {method: over_folds(fmean, method) for method in first},
        "deviations": {method: over_folds(pstdev, method) for method in first},
        "folds": by_fold,
    }


def headline_of(report: Mapping[str, Any]) -> dict[str, float]:
    """What TensorBoard's hyperparameter table compares runs by."""
    metric, selected = report.get("headline", ["mau"])[-1], report["methods"].get(report["selected"], {})
    return {f"selected/{name}": value for name, value in selected.items() if value is not None} | {
        f"mean_{metric}/{name}": metrics[metric] for name, metrics in report["methods"].items()
    }


def describe_features(extractor: ImageFeatures | None, data: ImageData) -> str:
    source = getattr(extractor, "model", None) or getattr(extractor, "file", None)
    if extractor is None or (data.features is not None and not hasattr(extractor, "file")):
        return "given"
    if parts := getattr(extractor, "parts", None):
        return " + ".join(describe_features(part, data) for part in parts)
    return f"{type(extractor).__name__} {source}" if isinstance(source, str) else type(extractor).__name__


def ds_kernel_of(model: object) -> DSKernel | None:
    kernels = [getattr(model, "text_kernel", None), *(getattr(model, "text_kernels", None) or {}).values()]
    return next((kernel for kernel in kernels if isinstance(kernel, DSKernel)), None)


def describe_vectors(kernel: DSKernel | None, descriptions: Mapping[Any, Any]) -> dict[str, Any] | None:
    if kernel is None:
        return None
    vectors = load_word_vectors(kernel.vectors)
    texts = [text for each in descriptions.values() for text in ([each] if isinstance(each, str) else each)]
    return {
        "file": word_vectors_path(kernel.vectors).name,
        "sha256": vectors.checksum,
        "share_of_words_missing": vectors.share_missing(texts) if texts else 0.0,
    }


def print_table(run: Run, report: Mapping[str, Any]) -> None:
    folds, data, split, vectors = list(report["folds"]), report["data"], report["split"], report["vectors"]
    run.say(*(f"{fold}: {tuning['report']}" for fold, tuning in report.get("tuning", {}).items()))
    run.say(f"{data['name']}: {data.get('edition', data['images'])}", f"features: {report['features']}")
    if vectors:
        missing = vectors["share_of_words_missing"]
        run.say(f"word vectors: {vectors['file']}, which lack {missing:.1%} of the words")
    scope = [f"mean ± deviation of {len(folds)} folds" if len(folds) > 1 else folds[0]]
    scope += [f"{key}={split[key]}" for key in ("shots", "unlabelled") if split[key] is not None]
    run.say(f"{', '.join(scope)}; * is the selected method")
    if any(method.endswith(TRANSDUCTIVE) for method in report["methods"]):
        run.say(f"a {TRANSDUCTIVE} method has learned from the unlabelled test images")
    metrics = list(report["methods"][report["selected"]])
    run.console.print(_table(report, APART if "mau" in metrics else metrics))
    if "mau" in metrics and (together := _table(report, TOGETHER)).row_count:
        run.say("seen and unseen classes together, calibrated on seen data alone")
        run.console.print(together)


def _table(report: Mapping[str, Any], metrics: Sequence[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("method", overflow="fold")
    for metric in metrics:
        table.add_column(heading_of(metric), justify="right", no_wrap=True)
    for method, means in report["methods"].items():
        if means[metrics[0]] is not None:
            spreads = report["deviations"][method] if len(report["folds"]) > 1 else {}
            cells = [formatted(metric, means[metric], spreads.get(metric)) or "-" for metric in metrics]
            chosen = method == report["selected"]
            table.add_row(method + " *" * chosen, *cells, style="bold" if chosen else None)
    return table


def log_folds(run: Run, folds: Sequence[FoldResult]) -> None:
    """The terms of the loss against the solver's steps, and the metrics against the folds."""
    for number, fold in enumerate(folds):
        for step, terms in enumerate(fold.history, start=1):
            run.log({f"loss_{term}/{fold.split.name}": value for term, value in terms.items()}, step)
        for method, scores in fold.methods.items():
            run.log({f"{metric}/{method}": value for metric, value in scores.metrics.items()}, number)
