"""How the parts of format 2's classifiers become those of format 3.

Training images and examples become one set of labelled images. A model with no examples also gets the scores
and the out-of-distribution test that it had, which stand until its next edit.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import normalize

Node: TypeAlias = dict[str, Any]

USUAL_SCALE = 100.0  # of a vision-language model's logits, where the file does not show it


def _estimator(node: Node) -> Node:
    model = dict(node["state"])
    classes = model["class_list"]["state"] if model.get("class_list") else {}
    seen, new, new_columns, examples = (
        classes.get(table, _dict([]))["items"] for table in ("seen", "new", "new_columns", "examples")
    )
    kept = model["kept"]["state"] if "kept" in model else None
    descriptions = [each for _, each in kept["descriptions"]["items"]] if kept else []
    # Examples alone made a class, unless a model that reads names has predicted it.
    implied = [
        [name, None] for name, each in new if _is_empty(each) and name not in [n for n, _ in new_columns]
    ]
    fit_names = [name for name, _ in kept["descriptions"]["items"]] if kept else []
    model["class_list"] = _part(
        "class_list",
        seen=_dict([[name, descriptions[column]] for name, column in seen]),
        new=_dict(new),
        implied=_dict(implied),
        read_as=_dict([[name, fit_names[column]] for name, column in seen if name != fit_names[column]]),
        fit_columns=_dict(seen),
        new_columns=_dict(new_columns),
    )
    files = dict((model.pop("image_names", None) or _dict([]))["items"])
    model["images"] = _images(model, kept, seen, examples, files)
    if kept:
        model["centre_rows"] = kept["rows"]
    if findings := model.pop("saved_findings", None):
        model["saved_validation"] = _part(
            "validation_results", calibration=findings["state"].get("calibration")
        )
    tells, limits = model.pop("tells_strangers", False), model.pop("held_out_distances", None)
    if not examples:
        has_test = tells and limits is not None and seen
        references = model["images"]["state"]["positions"] if has_test else None
        distances = _part("distance_test", references=references, limits=limits) if has_test else None
        test = _part(
            "out_of_distribution_test",
            distances=distances,
            names=_name_test(model, new_columns),
            rejected=None,
        )
        model["learned"] = _part("learned", posterior=None, decides=False, test=test)
    return node | {"state": model}


def _images(
    model: Node, kept: Node | None, seen: list[Any], examples: list[Any], files: dict[int, str]
) -> Node | None:
    positions: list[Tensor] = []
    labels, rows = [], []
    if kept:
        name_of = {column: name for name, column in seen}
        columns = kept["labels"]["items"].tolist()
        places = [at for at, column in enumerate(columns) if column in name_of]
        every = kept["centres"] if kept.get("lengths") is None else kept["centres"] * kept["lengths"]
        positions.append(every if len(places) == len(every) else every[places])
        labels, rows = [name_of[columns[at]] for at in places], kept["rows"]["items"][places].tolist()
        preparation = kept.get("preparation") or _preparation(None)
    elif examples:
        scores = model.get("new_classifier")
        preparation = _preparation(scores["state"]["texts"].shape[1] if scores else None)
    else:
        return None
    trained, first = len(labels), int(kept["counts"]["items"].sum()) if kept else 0
    for name, each in examples:
        positions.append(each)
        labels += [name] * len(each)
    rows += range(first, first + len(labels) - trained)
    joined = positions[0] if len(positions) == 1 else torch.cat(positions)
    kept_rows = _without_repeats(joined, labels, trained)
    return _part(
        "held_images",
        preparation=preparation,
        positions=joined if len(kept_rows) == len(joined) else joined[kept_rows],
        labels=_list([labels[at] for at in kept_rows]),
        files=_list([files.get(rows[at]) for at in kept_rows]),
        rows=_array(torch.tensor([rows[at] for at in kept_rows], dtype=torch.long)),
        is_example=_array(torch.tensor(kept_rows, dtype=torch.long) >= trained),
        unlabelled=joined.new_zeros(0, joined.shape[1]),
    )


def _without_repeats(positions: Tensor, labels: list[Any], trained: int) -> list[int]:
    """The rows that stay, once each image is there once, with its last label."""
    gone: set[int] = set()
    for row in range(trained, len(labels)):
        same = (positions[:row] - positions[row]).norm(dim=1) <= 1e-3 * positions[row].norm()
        for earlier in set(same.nonzero()[:, 0].tolist()) - gone:
            gone.add(row if labels[earlier] == labels[row] else earlier)
    return [row for row in range(len(labels)) if row not in gone]


def _name_test(model: Node, new_columns: list[Any]) -> Node | None:
    names = (model.get("new_classifier") or {}).get("state", {}).get("names")
    if not (names and new_columns):
        return None
    embeddings = names["state"]["embeddings"][[column for _, column in new_columns]]
    return _part("name_test", embeddings=embeddings, bias=names["state"]["bias"])


def _vision_language(node: Node) -> Node:
    """Format 2 kept no class's embedding, but its classifiers hold weighted sums of them."""
    model = _estimator(node)["state"]
    classes, subject = model["class_list"]["state"], model.pop("subject_in_use", None)
    texts = [
        model[side]["state"]["texts"][[column for _, column in classes[columns]["items"]]]
        for side, columns in (("seen_classifier", "fit_columns"), ("new_classifier", "new_columns"))
        if model.get(side)
    ]
    if texts and sum(map(len, texts)) == len(classes["seen"]["items"]) + len(classes["new"]["items"]):
        plain, names = torch.cat(texts), (model.get("new_classifier") or {}).get("state", {}).get("names")
        if "kept" in model:
            scale = names["state"]["embeddings"].norm(dim=1).max() if names else 0
            plain = normalize(plain) * (scale or USUAL_SCALE)
        bias = names["state"]["bias"] if names else None
        model["embeddings"] = _part("class_embeddings", subject=subject, plain=plain, views=None, bias=bias)
    if "kept" not in model:
        model["new_classifier"], classes["new_columns"] = None, _dict([])
    return node | {"state": model | {"prompt": None}}


def _scores(node: Node) -> Node:
    return node | {"state": {field: each for field, each in node["state"].items() if field != "names"}}


def _preparation(split: int | None) -> Node:
    return _part("preparation", columns=None, origin=None, length=1.0, split=split)


def _is_empty(description: Any) -> bool:
    return isinstance(description, dict) and not description["items"]


def _array(items: Tensor) -> Node:
    return {"kind": "array", "items": items, "objects": False}


def _list(items: list[Any]) -> Node:
    return {"kind": "list", "items": items}


def _dict(pairs: list[Any]) -> Node:
    return {"kind": "dict", "items": pairs}


def _part(name: str, /, **state: Any) -> Node:
    return {"kind": "part", "name": name, "state": state}


_ESTIMATORS = (
    *("zero_shot_classifier", "zero_shot_classifier_cv", "own_method", "vision_language_alone"),
    *("conse", "dap", "eszsl", "linear_2013", "linear_dt"),
)
# By the part's name in format 2: a function from its node to the node of format 3.
MIGRATIONS: dict[str, Callable[[Node], Node]] = dict.fromkeys(_ESTIMATORS, _estimator) | {
    "vision_language_classifier": _vision_language,
    "vision_language_scores": _scores,
}
