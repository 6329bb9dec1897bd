"""A pile of noisy coloured squares, whose names tell their classes, and a model that needs no network."""

from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image, ImageColor

import zsl
from zsl.classification.holdout import quietly
from zsl.features import Pixels
from zsl.server.labelling.journal import Journal
from zsl.server.labelling.pile import Pile
from zsl.server.labelling.session import Session
from zsl.server.labelling.store import Store

COLOURS = ["red", "lime", "blue"]


def paint(folder, numbers, colours=COLOURS):
    folder.mkdir(exist_ok=True)
    for colour in colours:
        for number in numbers:
            noise = np.random.default_rng([number, *colour.encode()]).uniform(0, 120, (4, 4, 3))
            pixels = (0.5 * np.array(ImageColor.getrgb(colour)) + noise).astype(np.uint8)
            Image.fromarray(pixels).resize((32, 32), 0).save(folder / f"{colour} {number}.png")


def colour_of(file):
    return str(file).rpartition("/")[2].split()[0]


def labels_in(model, folder):
    """The labels that the model's file has for the images of `folder`, by their names."""
    paths = sorted(folder.glob("*.png"))
    labels = zsl.load(model).labels_of(paths)
    return {path.name: label for path, label in zip(paths, labels, strict=True) if label is not None}


@pytest.fixture
def pile(tmp_path):
    paint(tmp_path / "pile", range(25))
    return tmp_path / "pile"


@pytest.fixture
def model(tmp_path):
    names = zsl.VisionLanguageClassifier(None, image_features=Pixels(4, colour=True))
    with quietly():  # it reads no text
        names.add_classes(COLOURS).save(tmp_path / "model.pt")
    return tmp_path / "model.pt"


@pytest.fixture
def sitting(model, pile):
    """Opens a session with no background work, so leaving it is a kill: the model is not saved."""

    @contextmanager
    def opened(folder=pile, read=10**6):
        with Journal(model) as journal:
            session = Session(Store(model, lambda: zsl.load(model), Pile.of_folder(folder), journal))
            for block in session.pile.extract_next(read, session.store.model.image_features):
                session.add_images(block)
            yield session

    return opened
