import io

import numpy as np
import pytest
import torch
from tqdm import tqdm

from zsl import SVMDT, ZeroShotClassifier, ZslError, ZslWarning, arrays
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.classification import LBFGS
from zsl.classification.inputs import feature_rows
from zsl.classification.inputs import sampling as centres
from zsl.classification.methods.transfer import kernel_blocks, lbfgs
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
    monkeypatch.setattr(kernel_blocks, "free_memory", lambda device: 0)
    on_disk = np.load(tmp_path / "features.npy", mmap_mode="r").view(Watched)
    streamed = ZeroShotClassifier(n_centres=60).fit(on_disk, toy.y, toy.descriptions)
    assert torch.equal(streamed.transfer_.matrix, in_memory.transfer_.matrix)
    assert max(reads) == 60 and sum(reads) > 5 * len(toy.x)


@pytest.fixture
def many(monkeypatch):
    """Fits 3,000 images, sorted by class, through a sample. It gives T, and the passes that it made."""
    x, y = SyntheticClasses(classes=10, width=8, traits=6, noise=1.0).images(3000)
    order, passes = np.argsort(y, kind="stable"), []
    texts = {name: np.random.default_rng(at).normal(size=4) for at, name in enumerate(np.unique(y))}

    def kernel(x, y):
        passes.append(len(x) / 3000)
        return GaussianKernel()(x, y)

    def fit(sample, solver=None, device="cpu"):
        monkeypatch.setattr(kernel_blocks, "SAMPLE", sample)
        monkeypatch.setattr(kernel_blocks, "SAMPLE_A_CLASS", 1)
        passes.clear()
        model = ZeroShotClassifier(image_kernel=kernel, n_centres=16, solver=solver, device=device)
        return model.fit(x[order], y[order], texts).transfer_, sum(passes)

    monkeypatch.setattr(feature_rows, "BLOCK", 500)
    return fit


@pytest.mark.slow
def test_a_sample_with_its_corrections_reaches_the_optimum_of_all_the_images(many, monkeypatch):
    exact, _ = many(3000, LBFGS(tol=1e-7))
    quick, passes = many(600)
    tight, _ = many(600, LBFGS(tol=1e-7))
    monkeypatch.setattr(lbfgs, "SHARE_OF_CORRECTION", 0)
    monkeypatch.setattr(lbfgs, "STEPS_A_PASS", 1e9)
    uncorrected, _ = many(600)
    errors = [
        (each.matrix - exact.matrix).norm() / exact.matrix.norm() for each in (tight, quick, uncorrected)
    ]
    assert passes < 6
    assert errors[0] < 0.01 and errors[1] < errors[2] / 2


@pytest.mark.gpu
def test_a_sample_gives_the_same_on_a_gpu(many):
    on_gpu = many(600, device="cuda")[0].matrix
    assert on_gpu.is_cuda
    on_cpu = many(600)[0].matrix
    assert (on_gpu.cpu() - on_cpu).norm() < 0.03 * on_cpu.norm()  # each stops within its tolerance


@pytest.mark.slow
def test_a_sample_that_misleads_is_given_up(many, monkeypatch):
    exact, _ = many(3000, LBFGS(tol=1e-6))
    monkeypatch.setattr(lbfgs, "SHARE_OF_CORRECTION", 10)
    found, _ = many(40, LBFGS(tol=1e-6))
    assert found.history[-1]["total"] == pytest.approx(exact.history[-1]["total"], rel=1e-3)


def test_a_long_pass_shows_a_progress_bar_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setattr(feature_rows, "tqdm", lambda **settings: tqdm(**settings | {"delay": 0}))
    feature_rows.FeatureRows(np.ones((120, 2)), torch.device("cpu")).check_finite()
    assert "reading features" in terminal.getvalue() and "/120" in terminal.getvalue()


def test_work_that_cannot_fit_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(arrays, "free_memory", lambda device: 16 * 2**30)
    model = ZeroShotClassifier(n_centres="all", image_kernel=lambda x, y: pytest.fail("it started"))
    with pytest.raises(ZslError, match=r"100,000 images .* needs 111\.8 GiB.* set n_centres to 4000"):
        model.fit(
            np.random.default_rng(0).normal(size=(100_000, 8)), np.arange(100_000) % 2, {0: "red", 1: "blue"}
        )
