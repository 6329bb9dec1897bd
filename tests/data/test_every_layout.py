"""One random labelled set, written in every layout and shuffled, gives the same pairs of image and label."""

import json
import random
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from scipy.io import savemat

from zsl.data.sets.own import load_own

CLASSES = ["blue jay", "wren", "Grünfink", "crow", "barn owl"]


class Item(NamedTuple):
    id: int  # of its row, which is also the name of some other image
    stem: str
    label: str
    number: int  # of its class, from 0


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content) if str(path).endswith(".json") else "\n".join(content)
    Path(path).write_text(text, "utf-8")
    return str(path)


def put(items, form="d/images/{stem}.png"):
    """An image's content is its stem, by which it is recognised wherever it lies."""
    for item in items:
        write(form.format(**item._asdict(), initial=item.label[0].lower()), [item.stem])
    return "d"


def lines(path, items, form, *header):
    return write(path, [*header, *(form.format(**item._asdict()) for item in items)])


def table(items, name, save):
    put(items)
    rows = [{"id": item.id, "file": f"images/{item.stem}.png", "label": item.label} for item in items]
    save(pd.DataFrame(rows), name)
    return name


def listed(name, form, *header):
    return lambda items: put(items) and lines(f"d/{name}", items, form, *header)


def in_json(name, content):
    return lambda items: put(items) and write(f"d/{name}", content(items))


def imagenet(items):
    write("d/words.txt", [f"n0000000{at} {name}, a bird" for at, name in enumerate(CLASSES)])
    return put(items, "d/train/n0000000{number}/images/{stem}.JPEG")


def one_hot(items):
    rows = [",".join([item.stem, *(str(int(name == item.label)) for name in CLASSES)]) for item in items]
    return put(items) and write("d/truth.csv", [",".join(["image_id", *CLASSES]), *rows])


def oxford(items):
    write("d/cat_to_name.json", dict(enumerate(CLASSES, start=1)))
    savemat(
        "d/imagelabels.mat", {"labels": [item.number + 1 for item in sorted(items, key=lambda x: x.stem)]}
    )
    return put(items)


def in_order(items):
    return put(items) and lines("d/labels.txt", sorted(items, key=lambda item: item.stem), "{label}") and "d"


def cub(items):
    write("d/classes.txt", [f"{at} {name}" for at, name in enumerate(CLASSES)])
    lines("d/images.txt", items, "{id} {stem}.png")
    lines("d/image_class_labels.txt", items[::-1], "{id} {number}")
    return put(items)


def hugging_face(items):
    lines("d/train/metadata.jsonl", items, '{{"file_name": "{stem}.png", "label": "{label}"}}')
    return put(items, "d/train/{stem}.png")


def packed(items):
    pytest.importorskip("pyarrow")
    rows = [{"image": {"bytes": item.stem.encode(), "path": None}, "label": item.label} for item in items]
    pd.DataFrame(rows).to_parquet("train.parquet")
    return "train.parquet"


def coco(items):
    return {
        "images": [{"id": item.id, "file_name": f"{item.stem}.png"} for item in items],
        "categories": [{"id": at, "name": name} for at, name in enumerate(CLASSES)][::-1],
        "annotations": [{"image_id": item.id, "category_id": item.number} for item in items[::-1]],
    }


def upload(item):
    return {"id": item.id, "image": f"/data/upload/1/c0ffee12-{item.stem}.png"}


def task(item):
    result = {"from_name": "choice", "type": "choices", "value": {"choices": [item.label]}}
    return {"id": item.id, "data": upload(item), "annotations": [{"result": [result]}]}


def prediction(item):
    return {"image": f"d/images/{item.stem}.png", "classes": [{"class": item.label}], "known": True}


LAYOUTS = {
    "class folders": lambda items: put(items, "d/{label}/{stem}.png"),
    "a lone folder": lambda items: put(items, "d/images/{label}/may/{stem}.png"),
    "initials": lambda items: put(
        [x._replace(label=x.label.lower()) for x in items], "d/{initial}/{label}/{stem}.png"
    ),
    "parts": lambda items: put(items, "d/test/other/{stem}.png") and put(items, "d/train/{label}/{stem}.png"),
    "ImageNet": imagenet,
    "names": lambda items: put(items, "d/{label}_{stem}.png"),
    "CSV": lambda items: table(items, "d/t.csv", pd.DataFrame.to_csv),
    "Excel": lambda items: table(items, "d/t.xlsx", pd.DataFrame.to_excel),
    "Parquet": lambda items: (
        pytest.importorskip("pyarrow") and table(items, "d/t.parquet", pd.DataFrame.to_parquet)
    ),
    "records": lambda items: table(items, "d/t.json", lambda x, name: x.to_json(name, orient="records")),
    "JSON Lines": listed("t.jsonl", '{{"path": "{stem}.png", "class": "{label}"}}'),
    "a mapping": in_json("t.json", lambda items: {f"{item.stem}.png": item.label for item in items}),
    "Kaggle": listed("train.csv", "{stem},{label}", "id,label"),
    "iNaturalist": listed("t.csv", "{stem},https://host/{id}/medium.jpg,{label}", "id,image_url,common_name"),
    "one-hot": one_hot,
    "a bare list": listed("train.txt", "images/{stem}.png {label}"),
    "bare ids": listed("train.txt", "{stem} {label}"),
    "bare paths": lambda items: (
        put(items, "d/{label}/{stem}.png") and lines("d/l.txt", items, "{label}/{stem}.png")
    ),
    "Oxford": oxford,
    "in order": in_order,
    "CUB": cub,
    "Hugging Face": hugging_face,
    "packed": packed,
    "COCO": in_json("t.json", coco),
    "CoOp": in_json("t.json", lambda items: {"train": [[f"{x.stem}.png", x.number, x.label] for x in items]}),
    "FiftyOne": in_json(
        "t.json", lambda items: {"classes": CLASSES, "labels": {x.stem: x.number for x in items}}
    ),
    "Label Studio's CSV": listed(
        "t.csv", "{id},/data/upload/1/c0ffee12-{stem}.png,{label}", "id,image,choice"
    ),
    "Label Studio's short JSON": in_json(
        "t.json", lambda items: [upload(x) | {"choice": x.label} for x in items]
    ),
    "Label Studio's JSON": in_json("t.json", lambda items: list(map(task, items))),
    "predictions": listed(
        "p.csv", "d/images/{stem}.png,1,{label},0.9,true", "image,rank,class,probability,known"
    ),
    "predictions in JSON": in_json("p.json", lambda items: {"predictions": list(map(prediction, items))}),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_pairs(files, layout, seed):
    rng = random.Random(seed)
    numbers = [at for at in range(len(CLASSES)) for _ in range(rng.randint(2, 5))]
    ids, stems = (rng.sample(range(10, 10 + len(numbers)), len(numbers)) for _ in range(2))
    items = [Item(ids[at], str(stems[at]), CLASSES[number], number) for at, number in enumerate(numbers)]
    rng.shuffle(items)
    data = load_own(images=LAYOUTS[layout](items))
    found = [
        (image.read_text(), label.lower()) for image, label in zip(data.images, data.labels, strict=True)
    ]
    assert sorted(found) == sorted((item.stem, item.label.lower()) for item in items)
    assert not data.unlabelled_images
