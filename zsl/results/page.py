"""Predictions as one HTML file that needs no network and no script: thumbnails, grouped for a review."""

import base64
import heapq
import io
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from zsl.data.formats.images import IMAGE_SUFFIXES, open_image
from zsl.errors import ZslError
from zsl.files import text_file
from zsl.outputs import MARK
from zsl.results.predictions import Batches, Prediction
from zsl.results.scores import Table

MOST_SHOWN = 10_000  # about 50 MB
UNFOLDED = 24  # of each section: a browser lays out only these when the page opens
THUMBNAIL = 128  # pixels


class Group(NamedTuple):
    order: int
    title: str
    note: str


MISTAKES = Group(0, "Mistakes", "The surest first, where a wrong label is likeliest.")
UNKNOWN = Group(1, "None of these", "Unlike every class. Each has the nearest one all the same.")
OTHERS = Group(2, "Other classes", "The labels of these are not among the classes to choose from.")


@dataclass(frozen=True)
class Review:
    """The images that most need a look, by section, and how many each section has in all."""

    shown: dict[Group, list[Prediction]]
    counts: Counter[Group]

    @staticmethod
    def of(batches: Batches, classes: Collection[Any]) -> "Review":
        counts: Counter[Group] = Counter()
        own = set(classes)

        def placed() -> Iterator[tuple[Group, Prediction]]:
            for each in (each for batch in batches for each in batch):
                counts[group := _group_of(each, own)] += 1
                yield group, each

        def urgency(item: tuple[Group, Prediction]) -> tuple[int, float]:
            probability = item[1].best[0][1]
            return item[0].order, -probability if item[0] == MISTAKES else probability

        shown = defaultdict(list)
        for group, each in heapq.nsmallest(MOST_SHOWN, placed(), key=urgency):
            shown[group].append(each)
        groups = sorted(counts, key=lambda group: (group.order, group.title.casefold()))
        return Review({group: shown[group] for group in groups}, counts)

    def write(
        self, path: Path, title: str, about: str, warnings: Sequence[str], tables: Sequence[Table] = ()
    ) -> None:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool, text_file(path) as file:
            parts = template.generate(
                title=title,
                about=about,
                warnings=warnings,
                mark=MARK,
                tables=tables,
                sections=self.shown,
                counts=self.counts,
                total=self.counts.total(),
                most=MOST_SHOWN,
                unfolded=UNFOLDED,
                with_thumbnails=lambda some: zip(some, pool.map(_thumbnail, some), strict=True),
            )
            file.writelines(parts)


def _group_of(prediction: Prediction, classes: Collection[Any]) -> Group:
    answer = prediction.best[0][0]
    if prediction.label in classes and prediction.label != answer:
        return MISTAKES
    if prediction.known is False:
        return UNKNOWN
    return Group(3, str(answer), "") if prediction.label in (None, answer) else OTHERS


def _thumbnail(prediction: Prediction) -> str | None:
    """A JPEG in base 64. A row of features has one only if it is named after an image that is there."""
    if Path(prediction.image).suffix.lower() not in IMAGE_SUFFIXES:
        return None
    try:
        image = open_image(prediction.image, least_side=THUMBNAIL)
    except ZslError:
        return None
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.info.clear()  # a photograph's comment is not for the page's readers
    image.save(content := io.BytesIO(), "JPEG", quality=70, optimize=True)
    return base64.b64encode(content.getvalue()).decode()
