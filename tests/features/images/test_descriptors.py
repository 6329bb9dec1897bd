import itertools

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.distance import cdist

from zsl import ZslError
from zsl.benchmark import descriptors as benchmark
from zsl.features import KernelDescriptors
from zsl.features.images import match_kernels
from zsl.features.images.codebooks import Codebook, dead_leaves
from zsl.features.images.match_kernels import FLAT, KINDS, MatchKernel

SMALL = {"words": 6, "size": 40}


def grid(*sides):
    return np.array(list(itertools.product(*(np.linspace(0, 1, side) for side in sides))))


def attributes_by_the_book(kind, pixels):
    """Each pixel's attribute and weight, then the attribute's grid and γ."""
    grey = np.pad(pixels @ [77, 150, 29] / 2**16, 1, mode="edge")
    around = np.lib.stride_tricks.sliding_window_view(grey, (3, 3)).reshape(*pixels.shape[:2], 9)
    if kind == "gradient":
        gradient = around[..., 5] - around[..., 3] + 1j * (around[..., 7] - around[..., 1])
        angle, turns = np.angle(gradient), np.arange(25) * 2 * np.pi / 25
        return (
            np.stack([np.cos(angle), np.sin(angle)], -1),
            abs(gradient),
            np.c_[np.cos(turns), np.sin(turns)],
            5,
        )
    if kind == "lbp":
        return np.delete(around > around[..., 4:5], 4, -1), around.std(-1), grid(*[2] * 8), 2
    colours = pixels / 255 if kind == "colour" else (pixels + 1) / (pixels + 1).sum(-1, keepdims=True)
    return colours, None, grid(5, 5, 5), 4


def feature_map(points, basis, gamma):
    values, vectors = np.linalg.eigh(np.exp(-gamma * cdist(basis, basis, "sqeuclidean")))
    return np.exp(-gamma * cdist(points, basis, "sqeuclidean")) @ vectors / np.sqrt(values), values


def naive_descriptors(kind, pixels):
    """One patch at a time, on the whole joint grid, with each dimension's eigenvalue."""
    attribute, weight, basis, gamma = attributes_by_the_book(kind, pixels)
    places, place_values = feature_map(grid(16, 16), grid(5, 5), 3)
    patches = []
    for row, column in itertools.product(*(range(0, side - 15, 8) for side in pixels.shape[:2])):
        window = np.s_[row : row + 16, column : column + 16]
        phi, values = feature_map(attribute[window].reshape(256, -1), basis, gamma)
        m = np.ones(256) / 16 if weight is None else weight[window].ravel()
        m = m if weight is None else m / np.sqrt((m**2).sum() + FLAT)
        patches.append(np.einsum("z,za,zp->ap", m / 16, phi, places).ravel())
    return np.array(patches), np.outer(values, place_values).ravel()


@pytest.mark.parametrize("kind", KINDS)
def test_descriptors_are_the_leading_components_of_the_patch_sum(kind, monkeypatch):
    pixels = dead_leaves(1)[:, 30:54, 20:52]
    naive, spectrum = naive_descriptors(kind, pixels[0].numpy())
    # The components of a repeated eigenvalue have no order, so the cut is moved to the next gap.
    ranked = np.sort(spectrum)[::-1]
    kept = naive[:, spectrum > ranked[199] * (1 - 1e-5)]
    monkeypatch.setattr(match_kernels, "DIMENSIONS", kept.shape[1])
    fast = MatchKernel.of(kind, torch.device("cpu"), torch.float64)(pixels)
    assert fast.shape == (1, 2, 3, kept.shape[1])
    fast = fast.flatten(0, 2).numpy()
    coded_exactly = kind in ("colour", "lbp")
    np.testing.assert_allclose(fast @ fast.T, kept @ kept.T, rtol=1e-6 if coded_exactly else 1e-2)


def test_each_cell_of_the_pyramid_counts_its_own_patches():
    descriptors = torch.zeros(1, 12, 12, 2)
    descriptors[0, :3, 9:] = 1  # the top right sixteenth is the second word
    pooled = Codebook(torch.tensor([[0.0, 0], [1, 1]]), 1e-3).pooled(descriptors)
    counts = (pooled.square() * 4 * 144).round().view(30, 2)
    assert counts.sum(1).tolist() == [144] + [36] * 4 + [16] * 9 + [9] * 16
    assert counts[:, 1].tolist() == [9 * (cell in (0, 2, 7, 17)) for cell in range(30)]


def test_the_default_is_the_papers():
    assert KernelDescriptors().widths == [30_000] * 4
    described = MatchKernel.of("gradient", torch.device("cpu"), torch.float32)(torch.zeros(1, 224, 224, 3))
    assert described.shape == (1, 27, 27, 200)


def test_an_images_row_depends_on_no_other_image(photos, tmp_path, monkeypatch):
    """So no unseen class can reach the codebooks. They also come out the same when learned again."""
    together = KernelDescriptors(**SMALL, batch_size=3).extract([*photos, Image.new("RGB", (5, 9))])
    np.testing.assert_allclose(np.linalg.norm(together.reshape(6, 4, 180), axis=2), 1, atol=2e-3)
    monkeypatch.setenv("ZSL_CACHE_DIR", str(tmp_path / "another"))
    np.testing.assert_allclose(KernelDescriptors(**SMALL).extract(photos[3:4])[0], together[3], atol=1e-3)
    assert abs(together[3] - together[2]).max() > 0.05


def test_cached_descriptors_need_no_codebook(photos, monkeypatch):
    extractor = KernelDescriptors(["colour"], **SMALL)
    first = extractor.extract(photos)
    monkeypatch.delattr(Codebook, "learn")
    np.testing.assert_array_equal(extractor.extract(photos), first)


@pytest.mark.parametrize("settings", [{"kinds": "lbp"}, {"kinds": []}, {"words": 1}, {"size": 100}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ZslError):
        KernelDescriptors(**settings)


def test_the_benchmark_leaves_the_users_cache_alone(empty_cache):
    cold, warm = benchmark.run(quick=True)
    assert "images/s" in cold.note
    assert warm.note.endswith(" 0")
    assert not empty_cache.exists()


@pytest.mark.gpu
def test_a_gpu_gives_the_descriptors_of_the_cpu(photos, tmp_path, monkeypatch):
    on_cpu = KernelDescriptors(**SMALL, device="cpu").extract(photos)
    monkeypatch.setenv("ZSL_CACHE_DIR", str(tmp_path / "another"))
    np.testing.assert_allclose(KernelDescriptors(**SMALL, device="cuda").extract(photos), on_cpu, atol=5e-3)
