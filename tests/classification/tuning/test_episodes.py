from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, normalize

from zsl import SVMDT
from zsl.classification.classifier import scores_of
from zsl.classification.holdout import class_splits
from zsl.classification.inputs.sampling import content_order
from zsl.classification.methods.prototypes.class_means import Moments, Prototypes, seen_weights
from zsl.classification.methods.prototypes.episodes import Choice, Episodes
from zsl.classification.methods.prototypes.sample import Sample
from zsl.classification.methods.prototypes.search import Search
from zsl.classification.text.mix import TextMix
from zsl.kernels import GaussianKernel, LinearKernel
from zsl.kernels.descriptions import VectorView

CHOICE = Choice(bandwidth=1, lambda1=200, lambda2=100, nugget=0.1, hubness=0.2, zeta=None, mix=(0.5, 0.5))


def episodes_of(toys):
    """One view is the true attributes, and the other is noise."""
    names, codes = np.unique(toys.train[1], return_inverse=True)
    images = normalize(torch.from_numpy(toys.train[0]))
    order = content_order(images, codes, 0)
    sample = Sample.of(images[order], codes[order], 100, GaussianKernel(1.0))
    readings = {
        "true": [torch.tensor(toys.attributes[name]) for name in names],
        "noise": list(torch.randn(20, 4, generator=torch.Generator().manual_seed(0))),
    }
    views = TextMix(dict.fromkeys(readings, VectorView(LinearKernel())), None)
    return Episodes(sample, views, readings, class_splits(20, 0, 2))


def test_with_a_linear_kernel_prototypes_are_regularised_discriminant_analysis():
    generator = torch.Generator().manual_seed(0)
    x, new = torch.randn(2, 30, 5, generator=generator, dtype=torch.float64)
    labels = torch.tensor([0] * 5 + [1] * 10 + [2] * 15)
    blocks = [(labels[at : at + 7], x[at : at + 7] @ x.T) for at in range(0, 30, 7)]
    fitted = Prototypes.fit(Moments.of(blocks, labels.bincount()), x @ x.T, ridge=0.3)

    means = torch.stack([x[labels == c].mean(0) for c in range(3)])
    within = sum(x[labels == c].T.cov(correction=0) for c in range(3)) / 3
    metric, centre = torch.linalg.inv(within + 0.3 * torch.eye(5)), means.mean(0)
    products = (means - centre) @ metric @ (means - centre).T
    expected = (new - centre) @ metric @ (means - centre).T / products.diagonal().mean()
    torch.testing.assert_close(scores_of(fitted.directions, new @ x.T), expected, atol=1e-3, rtol=0)
    torch.testing.assert_close(fitted.products, products / products.diagonal().mean(), atol=1e-3, rtol=0)


def test_the_seen_weights_are_those_of_the_optimal_transfer():
    rng = np.random.default_rng(0)
    texts, new, seen = rng.normal(size=(6, 4)), rng.normal(size=(2, 4)), rng.normal(size=(6, 3))
    gram, centring = texts @ texts.T, np.eye(6) - 1 / 6
    padded, root = centring @ (gram + 0.3 * np.eye(6)) @ centring, np.sqrt(2 * 5.0)
    stacked = np.vstack([root * padded, np.eye(6)]), np.vstack([root * seen, np.zeros((6, 3))])
    expected = (new @ texts.T - gram.mean(0)) @ centring @ np.linalg.lstsq(*stacked, rcond=None)[0]
    weights = seen_weights(torch.tensor(gram), torch.tensor(new @ texts.T), nugget=0.3, lambda2=5.0)
    np.testing.assert_allclose(weights.numpy() @ seen, expected, atol=1e-9)


def test_an_episode_equals_a_fit_that_never_saw_the_held_out_classes(toys):
    episodes = episodes_of(toys)
    episode, sample = episodes.episodes[0], episodes.sample
    kept = torch.isin(sample.labels, episode.kept)
    basis = sample.images[:100][kept[:100]]
    labels = torch.searchsorted(episode.kept, sample.labels[kept])
    moments = Moments.of([(labels, sample.image_kernel(sample.images[kept], basis))], labels.bincount())
    ridge = episodes._kernel_rows(1)[1] / CHOICE.lambda1
    prototypes = Prototypes.fit(moments, sample.image_kernel(basis, basis), ridge)
    weights = seen_weights(episode.grams.mean(0), episode.similarities.mean(0), CHOICE.nugget, CHOICE.lambda2)
    rows = sample.image_kernel(sample.images[~kept], basis)
    expected = scores_of(prototypes.classifiers(weights, CHOICE.hubness), rows)
    found = episodes.scores(0, CHOICE, torch.tensor([0.5, 0.5]).double(), None)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("zeta", [None, 1.0])
@pytest.mark.slow
def test_learning_favours_the_view_that_tells(toys, zeta):
    episodes, start = episodes_of(toys), replace(CHOICE, zeta=zeta)
    learned = episodes.learn(start, learn_mix=True)
    assert learned.mix[0] > 0.75
    assert episodes.accuracies(learned).mean() > episodes.accuracies(start).mean()
    assert zeta is None or abs(np.log(learned.zeta / zeta)) > 0.02


def test_the_gradient_through_the_qp_agrees_with_finite_differences(toys):
    episodes = episodes_of(toys)

    def loss(free):
        scores = episodes.scores(0, CHOICE, free[:2], SVMDT(zeta=free[2], anchored=True))
        return cross_entropy(5 * scores, episodes.episodes[0].targets)

    free = torch.tensor([0.6, 0.4, 2.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(loss, free, eps=1e-3, atol=1e-4, rtol=0.03, nondet_tol=1e-8)


@pytest.mark.slow
def test_through_qp_learns_zeta(toys, quick):
    model = quick(through_qp=True, lambda1=200, bandwidth=1).fit(*toys.train, toys.texts)
    assert model.best_params_["zeta"] not in (None, 4)
    assert model.adjustment().zeta == model.best_params_["zeta"]


@pytest.mark.parametrize(
    ("gains", "chosen"), [([0.5, -0.4, 0.5, -0.4], 0.2), ([0.05, 0.04, 0.06, 0.05], 0.5)]
)
def test_a_gain_within_its_standard_error_is_not_followed(gains, chosen):
    class Scripted:
        episodes = (None,)

        def prepare(self, bandwidth, lambdas):
            pass

        def accuracies(self, choice, count):
            return 0.5 + torch.tensor(gains) * (choice.hubness == 0.5)

    fixed = {name: [getattr(CHOICE, name)] for name in ("bandwidth", "lambda1", "lambda2", "nugget", "zeta")}
    search = Search(fixed | {"hubness": [0.2, 0.5]}, (1.0,))
    search.run(Scripted(), 1, learn_mix=False, through_qp=False)
    assert search.best.hubness == chosen


@pytest.mark.parametrize("classes", [8, 9, 23])
def test_each_class_is_held_out_once_and_never_alone(classes):
    groups = [split.held_out for split in class_splits(classes, seed=3, least=2)]
    assert sorted(np.concatenate(groups)) == list(range(classes))
    assert min(map(len, groups)) >= 2
