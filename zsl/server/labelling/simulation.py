"""Sittings at the labelling page with no browser and no user, on features whose true classes are known."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from zsl.features.images.extraction import Block
from zsl.server.labelling.journal import Journal
from zsl.server.labelling.pile import Pile
from zsl.server.labelling.session import Answer, Session
from zsl.server.labelling.store import Store
from zsl.storage import load


@contextmanager
def session_on(model: Path, features: np.ndarray, seed: int = 0) -> Iterator[tuple[Session, np.ndarray]]:
    """A session whose pile is these rows, and the row of each of its images. `seed` draws their order."""
    pile = Pile(model.parent, [f"{seed}/{row}" for row in range(len(features))])
    rows = np.array([int(name.partition("/")[2]) for name in pile.names])
    with Journal(model) as journal:
        session = Session(Store(model, lambda: load(model), pile, journal))
        session.add_images(Block(list(range(len(rows))), features[rows], pile.names, {}))
        yield session, rows


def label_truly(session: Session, truth: Sequence[Any], count: int) -> dict[str, Any]:
    """Answer `count` of the images that the page asks for. Returns the screen that follows."""
    screen = session.screen()
    while count > 0 and screen["cards"]:
        cards = [card for card in screen["cards"] if card["answer"] is None][:count]
        session.answer([Answer(card["image"], str(truth[card["image"]])) for card in cards])
        screen, count = session.screen(), count - len(cards)
    return screen


def accuracy_on_the_rest(session: Session, truth: np.ndarray) -> float:
    rest = np.flatnonzero(session.pile.usable & np.array([each is None for each in session.store.answers]))
    return float(np.mean(session.store.model.predict(session.pile.features[rest]) == truth[rest]))
