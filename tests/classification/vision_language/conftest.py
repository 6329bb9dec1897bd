from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

WIDTH = 32
KINDS = list(product(("red", "green", "blue", "black"), ("jay", "wren", "crow", "gull", "tern")))


@pytest.fixture(scope="session")
def aviary(word_tower):
    """Fifteen seen and five new birds. The tower knows each word of their names, though not exactly."""
    random = np.random.default_rng(0)
    looks = {word: random.normal(size=WIDTH + 16) for word in ("bird", *np.unique(KINDS))}
    known = {word: look[:WIDTH] + 0.6 * random.normal(size=WIDTH) for word, look in looks.items()}
    means = {
        f"{colour} {kind}": looks["bird"] + looks[colour] + looks[kind] + 0.7 * random.normal(size=WIDTH + 16)
        for colour, kind in KINDS
    }
    new = list(means)[::4]
    seen = [name for name in means if name not in new]

    def images(names, each):
        labels = np.repeat(names, each)
        centres = np.array([means[name] for name in labels])
        return (centres + 1.5 * random.normal(size=centres.shape)).astype(np.float32), labels

    return SimpleNamespace(
        tower=word_tower(known),
        width=WIDTH,
        seen=seen,
        new=new,
        texts={f"{colour} {kind}": f"This is a {kind}. Its wings are {colour}." for colour, kind in KINDS},
        train=images(seen, 10),
        test_seen=images(seen, 20),
        test_new=images(new, 40),
    )
