"""Each closed form of the evidence model, against doing it the long way."""

import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from torch.nn.functional import normalize, one_hot

from zsl.classification.evidence import Evidence, discriminant, layout, learn, process
from zsl.classification.evidence.images import ranks_in_class
from zsl.classification.evidence.mixture import Members, fit_mixture
from zsl.classification.evidence.space import damping_of, principal_axes, whitened


def clusters(seed, counts=(9, 6, 3, 2), width=20, noise=0.8):
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    means = torch.randn(len(counts), width, generator=generator)
    return normalize(means[labels] + noise * torch.randn(len(labels), width, generator=generator)), labels


@pytest.mark.parametrize("seed", range(3))
def test_the_regression_is_scikit_learns_and_leaves_each_image_out(seed, monkeypatch):
    monkeypatch.setattr(process, "JITTER", 1e-5)
    points, labels = clusters(seed)
    targets, ours = one_hot(labels).float(), process.Regression(points, points)

    def theirs(rows, asked):
        model = GaussianProcessRegressor(RBF(2**0.5), alpha=process.NOISE, optimizer=None)
        return model.fit(points[rows], targets[rows]).predict(asked)

    asked, rows = clusters(seed + 9)[0], torch.arange(len(labels))
    found = process.kernel(asked, points) @ ours.weights(targets)
    np.testing.assert_allclose(found, theirs(rows, asked), atol=5e-3)
    left_out = np.vstack([theirs(rows != at, points[at, None]) for at in rows])
    np.testing.assert_allclose(targets - ours.held_out_residuals(targets), left_out, atol=5e-3)


def test_the_low_rank_whitening_inverts_the_scatter():
    rows, ridge = clusters(0)[0], 0.3
    root = whitened(torch.eye(20), damping_of(*principal_axes(rows, 20), ridge))
    torch.testing.assert_close(
        root @ root, ridge * (rows.T @ rows + ridge * torch.eye(20)).inverse(), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_discriminant_holds_an_image_out_of_its_mean_and_its_whitening(seed, monkeypatch):
    monkeypatch.setattr(discriminant, "CROWDING", 0)
    points, labels = clusters(seed, (9, 6, 3, 1))
    held_out, halves = discriminant.Discriminant.fit(points, labels, 5)[1], ranks_in_class(labels) % 2
    for at in range(len(labels)):
        other = halves != halves[at]
        rows = whitened(points, discriminant._damping(points[other], labels[other], 5))
        marks = one_hot(labels, 5).float().index_fill(0, torch.tensor(at), 0)
        expected = normalize(marks.T @ rows) @ normalize(rows)[at] - discriminant._levels(marks.sum(0), 0)
        torch.testing.assert_close(held_out[at], expected, atol=1e-4, rtol=0)


def test_in_the_mixture_no_image_votes_for_itself():
    points, labels = clusters(0)
    given, everyone, base = one_hot(labels).float(), torch.ones(4, dtype=torch.bool), torch.zeros(20, 4)

    def fitted(given):
        members = Members(points, given, torch.zeros(20, dtype=torch.bool), everyone, torch.tensor(1.0))
        return fit_mixture(members, base, 1.0)

    mixture, logits = fitted(given)
    for at in 0, 10, 19:
        without = fitted(given.index_fill(0, torch.tensor(at), 0))[0]
        torch.testing.assert_close(logits[at] - mixture.offsets, without(points)[at] - without.offsets)


def evidence_of(points, labels, labelled):
    prior, is_labelled = torch.zeros(len(points), 4), torch.isin(torch.arange(len(points)), labelled)
    parts = points[labelled], labels[labelled], prior[labelled], points[~is_labelled], prior[~is_labelled]
    return Evidence(*parts, torch.ones(4, dtype=torch.bool))


def test_an_earlier_posterior_changes_no_answer():
    points, labels = clusters(0, (30,) * 4)
    earlier, later = (evidence_of(points, labels, torch.arange(0, 120, step)) for step in (30, 10))
    first = learn(earlier)
    reused, afresh, prior = learn(later, first), learn(later), torch.zeros(120, 4)
    assert reused.placed is first.placed
    torch.testing.assert_close(reused.logits(points, prior), afresh.logits(points, prior))


@pytest.mark.parametrize("step", [1, 20], ids=["all labelled", "a pile"])
def test_samples_of_centres_and_anchors_answer_as_all_images_do(step, monkeypatch):
    points, labels = clusters(1, (100,) * 4, width=40, noise=1.2)
    evidence, prior = evidence_of(points[::2], labels[::2], torch.arange(0, 200, step)), torch.zeros(200, 4)
    exact = learn(evidence).logits(points[1::2], prior).argmax(1)
    monkeypatch.setattr(process, "MOST_CENTRES", 60)
    monkeypatch.setattr(layout, "MOST_ANCHORS", 60)
    sampled = learn(evidence).logits(points[1::2], prior).argmax(1)
    assert (sampled == exact).float().mean() > 0.95 and (exact == labels[1::2]).float().mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_one_label_keeps_its_images_beside_classes_of_many(seed):
    points, labels = clusters(seed, (60,) * 4, width=64, noise=1.2)
    labelled = torch.cat(
        [torch.arange(20), torch.arange(60, 80), torch.arange(120, 140), torch.tensor([180])]
    )
    evidence = evidence_of(points[labelled], labels[labelled], torch.arange(len(labelled)))
    right = learn(evidence).logits(points, torch.zeros(240, 4)).argmax(1) == labels
    assert right[180:].float().mean() > 0.85 and right[:180].float().mean() > 0.9
