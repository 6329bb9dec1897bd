import shutil
import threading

import numpy as np
import pytest
from PIL import Image

from zsl import ZslError, ZslWarning
from zsl.features.images import cache
from zsl.features.images.base import decoded, prepared_batches
from zsl.features.images.cache import FeatureCache


def mean_colour(image):
    return np.asarray(decoded(image)).mean((0, 1), dtype=np.float32)


class MeanColour:
    def __init__(self):
        self.seen = []

    def __call__(self, image):
        self.seen.append(image)
        return mean_colour(image)


def rows(images, prepare=mean_colour, compute=np.copy, **settings):
    return FeatureCache("test", settings).rows(images, prepare, compute, 1)


def test_a_moved_file_is_a_hit_and_an_edited_one_a_miss(photos, tmp_path):
    first, compute = rows(photos), MeanColour()
    moved = shutil.move(photos[0], tmp_path / "moved.png")
    Image.new("RGB", (4, 4), "red").save(photos[1])
    again = rows([photos[4], moved, photos[1], photos[4]], compute)
    assert compute.seen == [photos[1]]
    np.testing.assert_array_equal(again, [first[4], first[0], [255, 0, 0], first[4]])


def test_other_settings_share_nothing(photos):
    rows(photos, size=1)
    rows(photos, compute := MeanColour(), size=2)
    assert set(compute.seen) == set(photos)


def test_images_in_memory_are_told_apart_by_their_palettes():
    red, blue = Image.new("P", (2, 2)), Image.new("P", (2, 2))
    red.putpalette([255, 0, 0])
    blue.putpalette([0, 0, 255])
    assert rows([red, blue]).tolist() == [[255, 0, 0], [0, 0, 255]]


def test_an_interrupted_extraction_resumes(photos):
    def stopped_at_the_fourth(batch):
        if np.array_equal(batch[0], mean_colour(photos[3])):
            raise KeyboardInterrupt
        return batch

    with pytest.raises(KeyboardInterrupt):
        rows(photos, compute=stopped_at_the_fourth)
    resumed = rows(photos, prepare := MeanColour())
    assert set(prepare.seen) == set(photos[3:])
    np.testing.assert_array_equal(resumed, [mean_colour(photo) for photo in photos])


def test_a_look_up_opens_only_its_own_row(photos, monkeypatch):
    rows(photos)
    opened, real = [], np.load
    monkeypatch.setattr(np, "load", lambda file: opened.append(file) or real(file))
    rows(photos[:1])
    assert len(opened) == 1


def test_the_next_batch_and_no_more_is_prepared_while_the_caller_has_one():
    started = [threading.Event() for _ in range(7)]
    batches = prepared_batches(range(7), lambda number: started[number].set() or number, 2)
    assert next(batches).tolist() == [0, 1]
    assert started[3].wait(60) and not started[4].is_set()
    assert [batch.tolist() for batch in batches] == [[2, 3], [4, 5], [6]]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_is_computed_again(photos, empty_cache, kept):
    first = rows(photos)
    file = next(empty_cache.rglob("*.npz"))
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    np.testing.assert_array_equal(rows(photos), first)


def test_a_cache_that_cannot_be_written_only_warns(photos, empty_cache):
    empty_cache.write_text("a file in the folder's place")
    with pytest.warns(ZslWarning, match="ZSL_CACHE_DIR"):
        assert rows(photos).shape == (5, 3)


def test_no_images_and_an_absent_one_are_refused(tmp_path):
    with pytest.raises(ZslError, match="no images"):
        rows([])
    with pytest.raises(ZslError, match=r"absent\.jpg"):
        rows([tmp_path / "absent.jpg"])


def test_each_rank_computes_its_share_and_gets_every_row(photos, monkeypatch):
    """The second of two ranks, which is handed the first one's rows."""
    whole, compute = [mean_colour(photo) for photo in photos], MeanColour()
    monkeypatch.setattr("zsl.distributed.world_size", lambda: 2)
    monkeypatch.setattr("torch.distributed.get_rank", lambda: 1)
    monkeypatch.setattr(cache, "gather", lambda own: [list(whole[:2]), own])
    np.testing.assert_array_equal(rows(photos, compute), whole)
    assert set(compute.seen) == set(photos[2:])
