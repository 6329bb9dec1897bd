"""The runs of the results page, as `zsl train` overrides, and its tables beside Tell and Predict's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from zsl.experiments.formatting import formatted, heading_of, markdown_table

Reports: TypeAlias = Mapping[str, Mapping[str, Any]]  # each finished run's metrics.json, by the run's name

# The paper's "rbf" is the exponential kernel, on both sides.
_RBF = ("image_kernel=exponential", "text_kernel=exponential", "selected=svm_dt")
_TABLE_1 = (*_RBF, "image_features=logits", "text_features=tfidf_clsi", "baselines=[linear_dt,linear_2013]")
_DEFAULT_MODEL = ("split=random", "selected=dt", "baselines=eszsl")

# As in the paper, its tables use one split of the birds.
_PAPER = {
    "table1_birds": ("+experiment=birds_tfidf", *_TABLE_1, "fold=0"),
    "table1_flowers": ("+experiment=flowers_tfidf", *_TABLE_1, "image_features.model=timm/resnet18.a1_in1k"),
    "table2": ("+experiment=birds_mkl", "selected=svm_dt", "fold=0"),
    "table3_tfidf": (
        *("+experiment=birds_tfidf", *_RBF, "image_features=resnet50"),
        *("baselines=[linear_2013,conse]", "fold=0"),
    ),
    "table3_ds": (
        *("+experiment=birds_ds", "image_kernel=exponential", "selected=svm_dt", "image_features=resnet50"),
        *("baselines=none", "fold=0"),
    ),
    "table4": ("+experiment=birds_attributes", *_RBF, "image_features=logits", "baselines=dap", "fold=0"),
}
_MAIN = {
    "birds_tfidf": ("+experiment=birds_tfidf",),
    "flowers_tfidf": ("+experiment=flowers_tfidf",),
    "birds_attributes": ("+experiment=birds_attributes",),
    # Of the baselines, only ConSE reads the DS kernel. The rest would repeat the TF-IDF runs' figures.
    "birds_ds": ("+experiment=birds_ds", "baselines=conse"),
    "flowers_ds": ("+experiment=flowers_ds", "baselines=conse"),
    "birds_easy": ("+experiment=birds_tfidf", "split=easy"),
    "birds_hard": ("+experiment=birds_tfidf", "split=hard"),
    "birds_random": ("+experiment=birds_tfidf", *_DEFAULT_MODEL),
    "flowers_random": ("+experiment=flowers_tfidf", *_DEFAULT_MODEL),
    "birds_best": ("+experiment=birds_best", "explain=0"),
    "flowers_best": ("+experiment=flowers_best", "explain=0"),
    "birds_best_easy": ("+experiment=birds_best", "explain=0", "split=easy"),
    "birds_best_hard": ("+experiment=birds_best", "explain=0", "split=hard"),
    "birds_best_random": ("+experiment=birds_best", "explain=0", "split=random"),
    "flowers_best_random": ("+experiment=flowers_best", "explain=0", "split=random"),
}
_PHOTOGRAPHS = {"birds_ds_photographs": ("+experiment=birds_ds", "baselines=none")}

RUN_NAMES = (*_MAIN, *_PHOTOGRAPHS, *_PAPER)
GENERALISED_RUNS = ("birds_best", "flowers_best")  # U, S and H cost a second fit, so only these have them

OURS = ("tuned", "dt", "svm_dt", "svm_dt_anchored")
METHODS = (*OURS, "linear_dt", "linear_2013", "conse", "dap", "eszsl", "eszsl_normalised")
HEADINGS = {metric: heading_of(metric) for metric in ("mau", "auc", "recall", "seen_stolen")}
TOGETHER = {metric: heading_of(metric) for metric in ("u", "s", "h", "ausuc")}
FIVE_FOLD_RUNS = ("birds_tfidf", "birds_ds", "birds_attributes", "flowers_tfidf", "flowers_ds")
TUNED_RUNS = ("birds_best_random", "flowers_best_random", "birds_best_easy", "birds_best_hard")
TIE = 0.01  # of MAU

# The paper's figures, as printed: run -> method -> metric.
PUBLISHED: dict[str, dict[str, dict[str, str]]] = {
    "table1_flowers": {
        "svm_dt": {"mau": "9.1", "auc": "0.653", "recall": "40.34"},
        "dt": {"mau": "6.64", "auc": "0.623"},
        "linear_2013": {"mau": "5.93", "auc": "0.658", "recall": "31.33"},
        "linear_dt": {"mau": "5.79", "auc": "0.644"},
    },
    "table1_birds": {
        "svm_dt": {"mau": "3.4", "auc": "0.61", "recall": "44.05"},
        "dt": {"mau": "2.95", "auc": "0.57"},
        "linear_2013": {"mau": "2.62", "auc": "0.62", "recall": "36.56"},
        "linear_dt": {"mau": "2.47", "auc": "0.56"},
    },
    "table2": {"svm_dt": {"mau": "4.10"}, "linear_2013": {"mau": "2.74"}},
    "table3_ds": {"svm_dt": {"mau": "5.35"}},
    "table3_tfidf": {"svm_dt": {"mau": "4.20"}, "linear_2013": {"mau": "2.65"}, "conse": {"mau": "2.3"}},
    "table4": {
        "svm_dt": {"mau": "5.6", "recall": "76.7"},
        "dt": {"mau": "4.03"},
        "dap": {"mau": "4.8", "recall": "68.1"},
    },
}

# Each claim is that the first `run/method` of a pair beats the second.
CLAIMS = {
    "kernel over linear": [
        *((f"{run}/svm_dt", f"{run}/linear_2013") for run in ("table1_birds", "table1_flowers", "table2")),
        ("table3_tfidf/svm_dt", "table3_tfidf/linear_2013"),
        *((f"{run}/dt", f"{run}/linear_dt") for run in ("table1_birds", "table1_flowers")),
        *((f"{run}/svm_dt_anchored", f"{run}/linear_2013") for run in ("birds_tfidf", "flowers_tfidf")),
    ],
    "SVM-DT over DT": [
        (f"{run}/svm_dt", f"{run}/dt")
        for run in ("table1_birds", "table1_flowers", "table4", "birds_tfidf", "birds_ds", "flowers_tfidf")
    ],
    "DS over TF-IDF": [
        ("table3_ds/svm_dt", "table3_tfidf/svm_dt"),
        ("birds_ds/svm_dt_anchored", "birds_tfidf/svm_dt_anchored"),
        ("flowers_ds/svm_dt_anchored", "flowers_tfidf/svm_dt_anchored"),
    ],
    "attributes over text": [
        ("table4/svm_dt", "table1_birds/svm_dt"),
        ("birds_attributes/svm_dt_anchored", "birds_tfidf/svm_dt_anchored"),
    ],
}


def paper_runs(precomputed: bool) -> dict[str, tuple[str, ...]]:
    """With `precomputed` the main runs read stored features, and one more checks those against our own."""
    stored = {name: (*overrides, "image_features=precomputed") for name, overrides in _MAIN.items()}
    runs = {**stored, **_PHOTOGRAPHS, **_PAPER} if precomputed else {**_MAIN, **_PAPER}
    return {name: (*given, f"generalised={name in GENERALISED_RUNS}") for name, given in runs.items()}


def sections(reports: Reports) -> dict[str, str]:
    """The page's sections, by name. One whose runs have not all finished is left out."""
    claimed = dict.fromkeys(
        side.split("/")[0] for pairs in CLAIMS.values() for pair in pairs for side in pair
    )
    layout: dict[str, tuple[Callable[[Reports], str], Sequence[str]]] = {
        "main": (_all_metrics, FIVE_FOLD_RUNS),
        "extracted": (_side_by_side, ("birds_ds", "birds_ds_photographs")),
        "splits": (_side_by_side, ("birds_random", "flowers_random", "birds_easy", "birds_hard")),
        "tuned": (_side_by_side, (*GENERALISED_RUNS, *TUNED_RUNS)),
        "together": (_together, GENERALISED_RUNS),
        "table1": (_beside_the_paper, ("table1_flowers", "table1_birds")),
        "table2": (_beside_the_paper, ("table2",)),
        "table3": (_beside_the_paper, ("table3_ds", "table3_tfidf")),
        "table4": (_beside_the_paper, ("table4",)),
        "claims": (_claims, list(claimed)),
        "inputs": (_inputs, list(reports)),
    }
    return {
        name: render({run: reports[run] for run in runs})
        for name, (render, runs) in layout.items()
        if set(runs) <= set(reports) and (name != "inputs" or set(claimed) <= set(reports))
    }


def _figure(report: Mapping[str, Any], method: str, metric: str) -> str:
    mean = report["methods"].get(method, {}).get(metric)
    several = mean is not None and len(report["split"]["folds"]) > 1
    return formatted(metric, mean, report["deviations"][method][metric] if several else None)


def _methods(*reports: Mapping[str, Any]) -> list[str]:
    return [method for method in METHODS if any(method in report["methods"] for report in reports)]


def _all_metrics(reports: Reports) -> str:
    rows = []
    for run, report in reports.items():
        for place, method in enumerate(_methods(report)):
            name = f"**{method}**" if method == report["selected"] else method
            figures = [_figure(report, method, metric) for metric in HEADINGS]
            rows.append(["" if place else f"`{run}`", name, *figures])
    return markdown_table(["run", "method", *HEADINGS.values()], rows)


def _side_by_side(reports: Reports) -> str:
    rows = [
        [method, *(_figure(report, method, "mau") for report in reports.values())]
        for method in _methods(*reports.values())
    ]
    return markdown_table(["MAU %", *(f"`{run}`" for run in reports)], rows)


def _together(reports: Reports) -> str:
    rows = [
        [f"`{run}`", *(_figure(report, report["selected"], metric) for metric in TOGETHER)]
        for run, report in reports.items()
    ]
    return markdown_table(["run", *TOGETHER.values()], rows)


def _beside_the_paper(reports: Reports) -> str:
    printed = {metric for run in reports for figures in PUBLISHED[run].values() for metric in figures}
    metrics = [metric for metric in HEADINGS if metric in printed]
    rows = []
    for run, report in reports.items():
        for place, method in enumerate(_methods(report)):
            theirs = PUBLISHED[run].get(method, {})
            pairs = [(_figure(report, method, metric), theirs.get(metric, "")) for metric in metrics]
            rows.append(["" if place else f"`{run}`", method, *(cell for pair in pairs for cell in pair)])
    return markdown_table(["run", "method", *(c for m in metrics for c in (HEADINGS[m], "paper"))], rows)


def _claims(reports: Reports) -> str:
    def mau(side: str) -> float:
        run, method = side.split("/")
        return reports[run]["methods"][method]["mau"]

    rows = []
    for claim, pairs in CLAIMS.items():
        for place, (first, second) in enumerate(pairs):
            lead = mau(first) - mau(second)
            verdict = "tie" if abs(lead) < TIE else "yes" if lead > 0 else "no"
            rows.append(["" if place else claim, f"`{first}`", f"`{second}`", f"{100 * lead:+.1f}", verdict])
    return markdown_table(["claim", "should beat", "this", "MAU points", "holds"], rows)


def _inputs(reports: Reports) -> str:
    """What the runs really read, which depends on the user's files. Runs that read the same share a row."""
    runs: dict[tuple[str, ...], list[str]] = {}
    for run, report in reports.items():
        data, vectors = report["data"], report["vectors"] or {}
        inputs = (
            data.get("edition", data["name"]),
            report["features"],
            vectors.get("file", ""),
            report["device"],
        )
        runs.setdefault(inputs, []).append(f"`{run}`")
    rows = [[", ".join(names), *inputs] for inputs, names in runs.items()]
    return markdown_table(["runs", "images", "features", "word vectors", "device"], rows)
