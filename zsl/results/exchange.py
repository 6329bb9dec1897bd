"""Labels and predictions in the JSON forms that FiftyOne and Label Studio import."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from zsl.files import text_file
from zsl.outputs import MARK

FORMATS = "fiftyone", "label-studio"


class Answer(NamedTuple):
    image: str
    name: Any  # its class, or None for an image of none of the classes
    probability: float | None = None  # None for a label that a person gave


def as_exchange(form: str, answers: Iterable[Answer], classes: Sequence[Any]) -> Any:
    """The JSON content for one of `FORMATS`. Both tools find an image by its absolute path."""
    if form == "label-studio":
        return [_task(answer) for answer in answers]
    labels = {str(Path(answer.image).absolute()): _classification(answer) for answer in answers}
    return {"info": MARK, "classes": [str(name) for name in classes], "labels": labels}


def write_exchange(path: Path, form: str, answers: Iterable[Answer], classes: Sequence[Any]) -> None:
    content = as_exchange(form, answers, classes)
    with text_file(path) as file:
        print(json.dumps(content, indent=1, ensure_ascii=False), file=file)


def is_exchange(path: Path) -> bool:
    """Whether zsl wrote the file. Label Studio's own exports keep the mark, and number their tasks."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return False
    if isinstance(content, list):
        return all(
            isinstance(task, dict) and "id" not in task and task.get("meta") == _META for task in content
        )
    return isinstance(content, dict) and content.get("info") == MARK


_META = {"source": MARK}


def _classification(answer: Answer) -> dict[str, Any] | None:
    """An entry of a `FiftyOneImageClassificationDataset`."""
    return None if answer.name is None else {"label": str(answer.name), "confidence": answer.probability}


def _task(answer: Answer) -> dict[str, Any]:
    """A task for Label Studio's template "Image Classification", with the image in local storage."""
    path = Path(answer.image).absolute()
    address = "/data/local-files/?d=" + quote(
        path.relative_to(path.anchor).as_posix(), errors="surrogateescape"
    )
    task: dict[str, Any] = {"data": {"image": address}, "meta": _META}
    if answer.name is None:
        return task
    value = {"choices": [str(answer.name)]}
    result = [{"from_name": "choice", "to_name": "image", "type": "choices", "value": value}]
    if answer.probability is None:
        return task | {"annotations": [{"result": result}]}
    return task | {"predictions": [{"model_version": "zsl", "score": answer.probability, "result": result}]}
