"""Seeding the global random generators, which a researcher's own method may draw from."""

import random
import zlib

import numpy as np
import torch


def seed_generators(seed: int, fold: str = "") -> None:
    """Set Python's, NumPy's and torch's generators from the run's seed and the fold's name.

    It is called before each method, so a result does not depend on which methods or folds ran earlier.
    """
    state = zlib.crc32(f"{seed} {fold}".encode())
    random.seed(state)
    np.random.seed(state)
    torch.manual_seed(state)
