"""The data that the frozen models were fitted on, and the questions that they must go on answering alike."""

from itertools import product

import numpy as np
import pandas as pd
import torch
from PIL import Image

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220), "yellow": (230, 220, 30)}
SHAPES = "cube", "ball", "ring"
WORDS = (*COLOURS, *SHAPES)
KINDS = list(product(COLOURS, SHAPES))
NAMES = [" ".join(kind) for kind in KINDS]
NEW = NAMES[::5]
SEEN = [name for name in NAMES if name not in NEW]
TEXTS = {f"{colour} {shape}": f"This toy is a {shape}. It is {colour} in colour." for colour, shape in KINDS}
VECTORS = {name: [float(word in name.split()) for word in WORDS] for name in NAMES}


class Cubic(torch.nn.Module):
    """A user's own kernel, with a weight."""

    def __init__(self, offset=0.0):
        super().__init__()
        self.offset = torch.nn.Parameter(torch.tensor(offset))

    def forward(self, x, y):
        return (x @ y.T + self.offset) ** 3


def features(names, seed):
    noise = np.random.RandomState(seed).normal(size=(len(names), len(WORDS)))
    return (np.array([VECTORS[name] for name in names]) + 0.3 * noise).astype(np.float32)


def pictures(names, seed):
    random, made = np.random.RandomState(seed), []
    down, across = np.mgrid[-24:24, -24:24]
    for colour, shape in map(str.split, names):
        size = random.uniform(14, 20)
        distance = np.maximum(abs(down), abs(across)) if shape == "cube" else np.hypot(down, across)
        inside = (distance < size) & (distance >= size / 2 * (shape == "ring"))
        made.append(Image.fromarray(np.where(inside[..., None], COLOURS[colour], 255).astype(np.uint8)))
    return made


def answers_of_classifier(model):
    texts = isinstance(model.descriptions_[SEEN[0]], tuple)
    extractor = model.image_features
    x = features(NAMES, 1) if extractor is None else extractor.extract(pictures(NAMES, 1))
    answers = {among: model.classifier(among).predict_proba(x) for among in ("all", "new", "seen")}
    last = {NEW[-1]: (TEXTS if texts else VECTORS)[NEW[-1]]}
    answers["afresh"] = model.predict_classifiers(last).decision_function(x)
    answers["added"] = model.add_classes(last).classifier("all").predict_proba(x)
    answers["explained"] = np.array([weight for _, weight in model.explain(NEW[0], x[:1]).seen_classes])
    return answers


def answers_of_hpm(hpm):
    model = hpm.predict_model([2.5, 0.4])
    x = np.linspace(0.5, 1.9, 4)[:, None].repeat(len(model.bounds_), 1)
    return {"predicted": model.predict(x), "band": np.array(model.predict_band(x, 0.8))}


def answers_with_examples(model):
    """The features are repeated to the model's width."""
    x, more = (np.resize(features(NAMES, seed).T, (model.n_features_in_, len(NAMES))).T for seed in (1, 2))
    chosen = model.classifier("all")
    answers = {"all": chosen.predict_proba(x), "known": chosen.is_known(x, keep=0.5).astype(float)}
    return answers | {"more": model.add_examples(more[1:3], NAMES[1:3]).predict_proba(x)}


def runs():
    frame = pd.DataFrame(
        product([1, 2, 3, 5], ["steel", "brass"], [1, 2, 4, 6]), columns=["size", "metal", "force"]
    )
    return frame, frame.force**1.5 / frame["size"] * np.where(frame.metal == "steel", 1, 1.6)


def rounds_of_runs():
    """A table with every kind of column, and its two outputs. Its last four runs were an update."""
    frame = pd.DataFrame(
        product(["PLA", "ABS", "PET"], [0.1, 0.3], [0, 1, 10, 100, 1000]), columns=["resin", "layer", "hours"]
    ).assign(dried=np.arange(30) % 3 == 0, nozzle=np.resize(["a", "b", "b", "c"], 30), speed=50)
    frame = pd.concat(
        [frame, frame[:2], frame[4:8].assign(layer=0.2, hours=[3, 30, 2000, -1])], ignore_index=True
    )
    rate = np.exp(frame.hours.clip(0, 1000) ** 0.35 - 5 * frame.layer).round(4)
    return frame, pd.DataFrame({"rate": rate, "warp": (frame.layer - frame.dried).where(frame.index % 5 > 0)})


def answers_with_evidence(model):
    x = np.resize(features(NAMES, 1).T, (model.n_features_in_, len(NAMES))).T
    chosen = model.classifier("all")
    counts = len(model.labels_), model.unlabelled_count_
    return {
        "all": chosen.predict_proba(x),
        "known": chosen.is_known(x, keep=0.5).astype(float),
        "counts": counts,
    }


def answers_of_regressor(model):
    frame = rounds_of_runs()[0][:4].assign(layer=0.25)
    return {
        "predicted": model.predict(frame),
        "band": np.array(model.predict_band(frame)),
        "rounds": model.rounds_,
    }
