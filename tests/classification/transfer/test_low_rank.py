import numpy as np
import pytest
import torch

from zsl import SVMDT, ZeroShotClassifier, ZslError, ZslWarning, arrays
from zsl.classification import centres, feature_rows
from zsl.kernels import GaussianKernel


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(feature_rows, "BLOCK", 50)


@pytest.mark.parametrize("seed", range(5))
def test_every_class_has_its_share_of_the_centres(seed):
    sizes = np.array([1, 2, 50, 300, 647])
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(5), sizes))
    chosen = centres.choose_centres(labels, 100, seed)
    counts = np.bincount(labels[chosen])
    assert len(np.unique(chosen)) == 100 and counts.min() >= 1
    assert np.abs(counts - sizes / 10).max() <= 2
    assert np.array_equal(chosen, centres.choose_centres(labels, 100, seed))
    assert not np.array_equal(chosen, centres.choose_centres(labels, 100, seed + 1))


def test_half_the_centres_give_nearly_the_exact_classifiers(toy):
    models = (ZeroShotClassifier(n_centres=n).fit(toy.x, toy.y, toy.descriptions) for n in ("all", 120))
    exact, low_rank = (model.predict_classifiers(toy.new).decision_function(toy.x_new) for model in models)
    assert np.corrcoef(exact.ravel(), low_rank.ravel())[0, 1] > 0.98


def test_changes_to_centres_by_itself_and_never_takes_the_whole_kernel(toy, monkeypatch):
    monkeypatch.setattr(centres, "EXACT_UP_TO", 200)
    monkeypatch.setattr(centres, "AUTO_CENTRES", 90)
    shapes = []

    def kernel(x, y):
        shapes.append((len(x), len(y)))
        return GaussianKernel()(x, y)

    model = ZeroShotClassifier(image_kernel=kernel, adjust=SVMDT(zeta=0.5, anchored=True))
    with pytest.warns(ZslWarning, match="240 images are more than 200.* 90 of them as Nyström centres"):
        model.fit(toy.x, toy.y, toy.descriptions)
    assert (model.predict_classifiers(toy.new).predict(toy.x_new) == toy.y_new).mean() > 0.7
    assert max(max(shape) for shape in shapes) == 90


def test_streaming_from_disk_with_no_room_for_blocks_gives_the_same(toy, tmp_path, monkeypatch):
    reads = []

    class Watched(np.memmap):
        def __getitem__(self, rows):
            values = np.array(super().__getitem__(rows))
            reads.append(len(values))
            return values

    in_memory = ZeroShotClassifier(n_centres=60).fit(toy.x, toy.y, toy.descriptions)
    np.save(tmp_path / "features.npy", toy.x)
    monkeypatch.setattr(centres, "free_memory", lambda device: 0)
    on_disk = np.load(tmp_path / "features.npy", mmap_mode="r").view(Watched)
    streamed = ZeroShotClassifier(n_centres=60).fit(on_disk, toy.y, toy.descriptions)
    assert torch.equal(streamed.transfer_.matrix, in_memory.transfer_.matrix)
    assert max(reads) == 60 and sum(reads) > 5 * len(toy.x)


def test_work_that_cannot_fit_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(arrays, "free_memory", lambda device: 16 * 2**30)
    model = ZeroShotClassifier(n_centres="all", image_kernel=lambda x, y: pytest.fail("it started"))
    with pytest.raises(ZslError, match=r"100,000 images .* needs 111\.8 GiB.* set n_centres to 4000"):
        model.fit(np.ones((100_000, 2)), np.arange(100_000) % 2, {0: "red", 1: "blue"})
