"""A model's figures on labelled images, counted as the predictions come."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, harmonic_mean
from typing import Any, NamedTuple

from zsl.results.predictions import Prediction

FORMAT_VERSION = 1
JSON_KEYS = "format_version", "accuracy", "confusions"
MOST_CONFUSIONS = 20
_MEANINGS = {
    "accuracy": "the mean over classes of the share named rightly",
    "u": "the same for the new classes alone",
    "s": "the same for the seen classes alone",
    "h": "the harmonic mean of U and S",
    "known": "of these images are taken for one of the classes",
    "strangers_known": "of the images of other classes are taken for one of the classes",
}


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: list[Sequence[str]]


@dataclass
class Scores:
    """`classes` are those to choose from. An image with any other label counts only in `strangers`."""

    classes: Sequence[Any]
    new: Collection[Any]
    pairs: Counter[tuple[Any, Any]] = field(default_factory=Counter)  # (label, answer)
    known: Counter[Any] = field(default_factory=Counter)  # by label; empty if the model cannot tell
    left_out: int = 0  # images that the model was trained on

    def add(self, predictions: Iterable[Prediction]) -> None:
        for each in predictions:
            self.pairs[each.label, each.best[0][0]] += 1
            if each.known is not None:
                self.known[each.label] += each.known

    def report(self) -> dict[str, Any]:
        """The content of the JSON file. A figure with no image to measure it on is None."""
        own = set(self.classes)
        images: Counter[Any] = Counter()
        answers: Counter[Any] = Counter()
        for (label, answer), count in self.pairs.items():
            images[label] += count
            answers[answer] += count * (label in own)
        scored, strangers = [name for name in self.classes if images[name]], set(images) - own
        accuracy = {name: self.pairs[name, name] / images[name] for name in scored}
        u, s = (_mean([accuracy[n] for n in scored if (n in self.new) == new]) for new in (True, False))

        def known(names: Collection[Any]) -> float | None:
            total = sum(images[name] for name in names)
            return sum(self.known[name] for name in names) / total if self.known and total else None

        return {
            "format_version": FORMAT_VERSION,
            "accuracy": _mean(list(accuracy.values())),
            "u": u,
            "s": s,
            "h": None if u is None or s is None else float(harmonic_mean([u, s])),
            "images": sum(images[name] for name in scored),
            "known": known(scored),
            "left_out": self.left_out,
            "strangers": sum(images[name] for name in strangers),
            "strangers_known": known(strangers),
            "classes": [
                {
                    "class": name,
                    "kind": "new" if name in self.new else "seen",
                    "images": images[name],
                    "accuracy": accuracy[name],
                    "precision": self.pairs[name, name] / answers[name] if answers[name] else None,
                    "known": known([name]),
                }
                for name in sorted(scored, key=accuracy.__getitem__)
            ],
            "confusions": [
                {"class": label, "taken_for": answer, "images": count}
                for (label, answer), count in self.pairs.most_common()
                if label != answer and label in own
            ][:MOST_CONFUSIONS],
        }


def tables_of(report: dict[str, Any]) -> list[Table]:
    """The report as the terminal and the page show it."""
    labels = {"u": "U", "s": "S", "h": "H", "strangers_known": "others"}
    figures: list[Sequence[str]] = [
        (labels.get(key, key), _percent(report[key]), meaning)
        for key, meaning in _MEANINGS.items()
        if report[key] is not None
    ]
    shares = "accuracy", "precision", "known"
    classes: list[Sequence[str]] = [
        (str(row["class"]), row["kind"], f"{row['images']:,}", *(_percent(row[key]) for key in shares))
        for row in report["classes"]
    ]
    confusions: list[Sequence[str]] = [
        (str(row["class"]), str(row["taken_for"]), f"{row['images']:,}") for row in report["confusions"]
    ]
    tables = [
        Table("Each class, the weakest first", ("class", "kind", "images", *shares), classes),
        Table("The most confused pairs", ("class", "taken for", "images"), confusions),
        Table(f"On {report['images']:,} images", ("figure", "value", "meaning"), figures),
    ]
    return [table for table in tables if table.rows]


def _mean(shares: list[float]) -> float | None:
    return fmean(shares) if shares else None


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
