import numpy as np
import pytest

from zsl.data.dataset import ImageData
from zsl.data.splits import choose_splits
from zsl.errors import SettingError

CLASSES = list("lkjihgfedcba")
DATA = ImageData("letters", CLASSES, np.random.default_rng(0).permutation(CLASSES * 10), {})


@pytest.mark.parametrize("name", ["folds", "random"])
def test_each_class_is_unseen_once_and_each_row_plays_one_part(name):
    splits = choose_splits(DATA, name)
    assert sorted(label for split in splits for label in split.unseen_classes) == sorted(CLASSES)
    for split in splits:
        assert sorted([*split.train, *split.test_seen, *split.test_unseen]) == list(range(120))
        assert sorted(DATA.labels[split.test_unseen]) == sorted(split.unseen_classes * 10)
        assert len(split.train) == 4 * len(split.test_seen)


def test_folds_follow_the_data_sets_order_and_random_ones_the_seed():
    assert choose_splits(DATA, fold=1)[0].unseen_classes == ["k", "f", "a"]
    first, again, other = (choose_splits(DATA, "random", 0, seed)[0].unseen_classes for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("name", "fold", "message"), [("easy", None, "no split"), ("folds", 5, "0 to 4")])
def test_an_unknown_split_or_fold_is_refused(name, fold, message):
    with pytest.raises(SettingError, match=message):
        choose_splits(DATA, name, fold)
