import hashlib
import io
import shutil
import threading
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from scripts.standin_gpu import standin_gpu
from zsl.errors import DataError, LimitError, UnreadableFileError, ZslWarning
from zsl.features import Concatenated, Pixels, extract_blocks, extract_with_digests
from zsl.features.cache import Cache
from zsl.features.images import extraction, gpu, reading
from zsl.features.images.extraction import Extractor, Plan
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.images.reading import Stage

STEPS = Preprocessing(8, 8, keep_shape=False, like_transformers=True)


@dataclass
class MeanColour(Extractor):
    settings: str = "mean"
    least_side: int = 16
    room: float = np.inf  # for so many images a batch
    device: str = "cpu"
    batches: list = field(default_factory=list)

    def plan(self):
        device = torch.device(self.device)
        return Plan(
            [Stage(self.settings, None, self.compute, device, 8, self.least_side, True, STEPS.cropped_tensor)]
        )

    def compute(self, crops):
        if len(crops) > self.room:
            raise torch.OutOfMemoryError
        self.batches.append(len(crops))
        return crops.float().mean((1, 2))


class Widths:
    def extract(self, images):
        return np.array([[(each if hasattr(each, "width") else Image.open(each)).width] for each in images])


@pytest.fixture
def reds(tmp_path):
    """Seventy files, of which the nth is n red."""
    paths = [tmp_path / f"red{level}.png" for level in range(70)]
    for level, path in enumerate(paths):
        Image.new("RGB", (9, 9), (level, 0, 0)).save(path)
    return paths


def test_each_file_is_read_and_decoded_once_and_not_on_the_main_thread(reds, monkeypatch):
    calls = []

    def counted(name, function):
        return lambda *args: calls.append((name, threading.current_thread())) or function(*args)

    monkeypatch.setattr(Path, "read_bytes", counted("read", Path.read_bytes))
    monkeypatch.setattr(reading, "decode_image", counted("decode", reading.decode_image))
    Concatenated([MeanColour("one", 448), MeanColour("other", 768)]).extract(reds)
    assert sorted(name for name, _ in calls) == ["decode"] * 70 + ["read"] * 70
    assert threading.main_thread() not in {thread for _, thread in calls}


@pytest.mark.parametrize("seed", range(3))
def test_rows_keep_their_order_among_hits_misses_and_faults(reds, tmp_path, seed):
    random = np.random.default_rng(seed)
    MeanColour().extract([reds[at] for at in random.permutation(70)[:30]])
    reds[3].write_bytes(b"no image")
    reds[40].unlink()
    order = random.integers(70, size=150)
    blocks = list(extract_blocks(MeanColour(), [reds[at] for at in order]))
    readable = [place for place, at in enumerate(order) if at not in (3, 40)]
    assert [place for block in blocks for place in block.places] == readable
    assert [row[0] for block in blocks for row in block.features] == order[readable].tolist()
    assert {place for block in blocks for place in block.faults} == set(range(150)) - set(readable)


def test_a_moved_file_is_a_hit_and_an_edited_one_or_other_settings_a_miss(reds, tmp_path):
    MeanColour().extract(reds)
    moved = shutil.move(reds[0], tmp_path / "moved.png")
    Image.new("RGB", (4, 4), "red").save(reds[1])
    again, other = MeanColour(), MeanColour("other")
    assert again.extract([reds[4], moved, reds[1]])[:, 0].tolist() == [4, 0, 255]
    other.extract(reds[2:5])
    assert again.batches == [1] and sum(other.batches) == 3


def test_images_in_memory_are_told_apart_by_their_palettes():
    red, blue = Image.new("P", (2, 2)), Image.new("P", (2, 2))
    red.putpalette([255, 0, 0])
    blue.putpalette([0, 0, 255])
    assert [MeanColour().extract(each).tolist() for each in (red, blue)] == [[[255, 0, 0]], [[0, 0, 255]]]


def test_an_upload_has_its_files_features_and_digest_and_is_not_cached(photos, empty_cache):
    features, digests = extract_with_digests(MeanColour(), [io.BytesIO(photos[0].read_bytes())])
    assert not empty_cache.exists()
    np.testing.assert_array_equal(features, MeanColour().extract(photos[0]))
    assert digests == [hashlib.sha256(photos[0].read_bytes()).hexdigest()]


@pytest.mark.parametrize("form", [str, Path, Image.open])
def test_one_image_needs_no_list_and_a_users_extractor_can_be_a_part(photos, form):
    both = Concatenated([Widths(), Pixels(1)])
    assert both.extract(form(photos[0])).tolist() == [[1, 1]]


def test_an_interrupted_extraction_resumes(reds):
    blocks = extract_blocks(MeanColour(), reds)
    done = len(next(blocks).places)
    blocks.close()
    assert (resumed := MeanColour()).extract(reds)[:, 0].tolist() == list(range(70))
    assert sum(resumed.batches) == 70 - done


def test_batches_shrink_when_memory_runs_out(reds):
    assert (tight := MeanColour(room=3)).extract(reds)[:, 0].tolist() == list(range(70))
    assert max(tight.batches) == 2
    with pytest.raises(LimitError):
        MeanColour("other", room=0).extract(reds)


def test_a_cache_that_cannot_be_written_warns_once(reds, empty_cache):
    empty_cache.write_text("a file in the folder's place")
    with pytest.warns(ZslWarning, match="ZSL_CACHE_DIR") as caught:
        assert MeanColour().extract(reds).shape == (70, 3)
    assert len(caught) == 1


def test_no_images_and_an_absent_one_are_refused(tmp_path):
    with pytest.raises(DataError):
        MeanColour().extract([])
    with pytest.raises(UnreadableFileError, match=r"absent\.jpg"):
        MeanColour().extract([tmp_path / "absent.jpg"])


def test_each_rank_computes_its_share_and_gets_every_row(reds, monkeypatch):
    """The second of two ranks, which is handed the first one's rows."""
    first = extract_with_digests(MeanColour("first"), reds[:2])
    monkeypatch.setattr("zsl.distributed.world_size", lambda: 2)
    monkeypatch.setattr("torch.distributed.get_rank", lambda: 1)
    monkeypatch.setattr(extraction, "gather", lambda own: [first, own])
    assert (second := MeanColour()).extract(reds[:5])[:, 0].tolist() == list(range(5))
    assert sum(second.batches) == 3


@pytest.mark.gpu
def test_a_gpu_gives_the_features_of_the_cpu(reds):
    assert MeanColour(device="cuda").extract(reds)[:, 0].tolist() == list(range(70))


def test_the_host_waits_for_no_upload_and_for_results_only_with_the_next_chunk_queued(reds, monkeypatch):
    monkeypatch.setattr(extraction, "usable_cores", lambda: 1)
    with standin_gpu() as counts:
        on_gpu = MeanColour(device="cuda")
        launched = [sum(on_gpu.batches) for _ in extract_blocks(on_gpu, reds)]
    assert launched == [64, 70, 70]
    assert counts.waits == len(on_gpu.batches) and counts.copies == 2 * len(on_gpu.batches)


def test_torchvision_decodes_only_plain_jpegs_and_gives_the_workers_pixels(photos, tmp_path):
    """Its decoder has one interface for both devices, so the CPU stands in."""
    image, turned = Image.open(photos[0]), Image.Exif()
    turned[0x0112] = 6
    paths = [tmp_path / f"{name}.jpg" for name in ("plain", "turned", "large", "cut")]
    image.save(paths[0])
    image.save(paths[1], exif=turned)
    image.resize((1100, 1100)).save(paths[2])
    paths[3].write_bytes(paths[0].read_bytes()[:-50])
    images = [photos[1], *paths, paths[0]]
    assert [gpu.is_plain_jpeg(path.read_bytes(), 512) for path in images] == [0, 1, 0, 0, 0, 1]

    stages, read = MeanColour().plan().stages, reading.Reader(MeanColour().plan().stages, images, Cache(), 1)
    expected = read(range(6)).batches[0].inputs[0][[1, 4]]
    read.jpegs = gpu.JpegDecoder(torch.device("cpu"), [stages[0].crop_tensor], 512, workers=1e-6)
    on_device, on_host = read(range(6)).batches
    assert on_device.rows.tolist() == [1, 4] and on_host.rows.tolist() == [0, 2, 3]
    torch.testing.assert_close(on_device.inputs[0], expected, atol=1, rtol=0)


def test_a_jpeg_that_the_device_cannot_decode_is_reported_like_any_other(photos, tmp_path):
    Image.open(photos[0]).save(good := tmp_path / "good.jpg")
    data = bytearray(good.read_bytes())
    data[data.index(b"\xff\xda") + 5] = 99  # the scan names a colour that the frame lacks
    (bad := tmp_path / "bad.jpg").write_bytes(data)
    assert gpu.is_plain_jpeg(bytes(data), 512)
    read = reading.Reader(MeanColour().plan().stages, [good, bad, good], Cache(), 1)
    read.jpegs = gpu.JpegDecoder(torch.device("cpu"), [STEPS.cropped_tensor], 512, workers=1e-6)
    chunk = read(range(3))
    assert chunk.places == [0, 2] and isinstance(chunk.faults[1], UnreadableFileError)
