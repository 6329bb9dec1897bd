import numpy as np
import pytest

from zsl.classification.holdout import class_splits


@pytest.mark.parametrize("seed", range(5))
def test_each_class_is_held_out_once_and_nothing_of_it_is_trained_on(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(3, 30))
    labels = random.permutation(np.repeat(np.arange(count), random.integers(1, 9, count)))
    splits = class_splits(count, seed)
    assert sorted(np.concatenate([split.held_out for split in splits])) == list(range(count))
    for turn, split in enumerate(splits):
        train, spare, unseen = split.images(labels, turn)
        assert (np.sum([train, spare, unseen], 0) == 1).all()
        assert set(labels[train]) == set(split.kept) and set(labels[unseen]) == set(split.held_out)
