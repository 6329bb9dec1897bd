"""Each baseline against its paper's equations, written as plain loops."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.preprocessing import normalize

from zsl.classification.methods.few_shot import GDA, CoOp, LinearProbe, NearestText, TipAdapter, TransCLIP
from zsl.classification.methods.few_shot.base import readable_name
from zsl.errors import DataError

NAMES, WIDTH = ["crow", "jay", "wren"], 12
DESCRIBED = dict.fromkeys(NAMES, "")
RANDOM = np.random.default_rng(0)
LOOKS = 2 + RANDOM.normal(size=(3, WIDTH))
TEXTS = normalize(8 + LOOKS + 0.5 * RANDOM.normal(size=LOOKS.shape))


def images(each):
    codes = np.repeat(range(3), each)
    return normalize(LOOKS[codes] + 0.8 * RANDOM.normal(size=(len(codes), WIDTH))), np.array(NAMES)[codes]


(X, LABELS), (TEST, TRUTH), VALIDATION = images(4), images(12), images(30)
ONE_HOT = (LABELS[:, None] == np.array(NAMES)).astype(float)


def fit(method, rows=slice(None), **more):
    def embed_names(names):
        return TEXTS[[NAMES.index(name) for name in names]]

    seen = dict.fromkeys(LABELS[rows].tolist() or NAMES, "")
    return method.fit(X[rows], LABELS[rows], seen, embed_names=embed_names, **more)


def scores(method, x=TEST, **more):
    return method.predict_classifiers(DESCRIBED, **more).decision_function(x)


def test_tip_adapter():
    expected = 100 * TEST @ TEXTS.T
    for row, image in enumerate(TEST):
        for key, label in zip(X, LABELS, strict=True):
            expected[row, NAMES.index(label)] += 2 * math.exp(-3 * (1 - image @ key))
    assert scores(fit(TipAdapter(alpha=2, beta=3))) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("labelled", [12, 8])
def test_gda(labelled):
    groups = [X[:labelled][LABELS[:labelled] == name] for name in NAMES]
    if labelled == 8:
        groups[2] = X[np.argsort(-X[:8] @ TEXTS[2])[:3]]
    centred = np.vstack([group - group.mean(0) for group in groups])
    covariance = np.cov(centred.T)
    precision = WIDTH * np.linalg.inv((len(centred) - 1) * covariance + covariance.trace() * np.eye(WIDTH))
    means = [group.mean(0) for group in groups]
    gaussian = [[x @ precision @ mean - mean @ precision @ mean / 2 for mean in means] for x in TEST]
    found = scores(fit(GDA(alpha=0.5, neighbours=3), slice(labelled)))
    assert found == pytest.approx(100 * TEST @ TEXTS.T + 0.5 * np.array(gaussian), rel=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_linear_probe(classes):
    rows = slice(4 * classes)

    def loss(flat):
        weights, bias = flat[:-classes].reshape(WIDTH, classes), flat[-classes:]
        likelihood = (log_softmax(X[rows] @ weights + bias, 1) * ONE_HOT[rows, :classes]).sum()
        return (weights**2).sum() / 2 - 10 * likelihood

    best = minimize(loss, np.zeros((WIDTH + 1) * classes)).x
    expected = softmax(TEST @ best[:-classes].reshape(WIDTH, classes) + best[-classes:], 1)
    found = fit(LinearProbe(C=10), rows).predict_classifiers(dict.fromkeys(NAMES[:classes]))
    assert softmax(found.decision_function(TEST), 1) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("shots", [0, 12])
def test_transclip(shots):
    x, y, count = X[:shots], ONE_HOT[:shots], len(TEST)
    prior = softmax(100 * TEST @ TEXTS.T, 1)
    links = np.zeros((count + shots, count + shots))
    for row, image in enumerate([*TEST, *x]):
        for other in [at for at in np.argsort(-TEST @ image) if at != row][:3]:
            links[row, other] = image @ TEST[other]
    surest = [np.argsort(-prior[:, k])[:8] for k in range(3)]
    means = normalize(y.T @ x if shots else [prior[rows, k] @ TEST[rows] for k, rows in enumerate(surest)])
    z, variance = prior, np.full(WIDTH, 1 / WIDTH)
    for _ in range(11):
        density = np.array(
            [[-((image - mean) ** 2 / variance).sum() / 2 for mean in means] for image in TEST]
        )
        for _ in range(5):
            graph = ((links + links.T) @ np.vstack([z, y]))[:count] / 6
            z = normalize(prior ** (0.5 if shots else 1) * np.exp(density / 50 + graph), "l1")
        weights, points = np.vstack([z / count, 50 * 0.02 * y / max(shots, 1)]), np.vstack([TEST, x])
        means = normalize(weights.T @ points)
        variance = sum(weights[:, k] @ (points - means[k]) ** 2 for k in range(3)) / weights.sum()
    assert np.abs(z - prior).max() > 0.2
    assert np.exp(scores(fit(TransCLIP(), slice(shots)), unlabelled=TEST)) == pytest.approx(z, abs=1e-3)


@pytest.mark.parametrize("method", [TipAdapter(alpha=1e-3), GDA(alpha=1e-6), LinearProbe(C=1e-6)])
def test_validation_images_choose_the_settings(method):
    rows = [0, 1, 2, 3, 4, 5, 8, 9]  # unequal classes, which a strong penalty confuses

    def accuracy(**more):
        return np.mean(
            fit(method, rows, **more).predict_classifiers(DESCRIBED).predict(VALIDATION[0]) == VALIDATION[1]
        )

    assert accuracy(validation=VALIDATION) > accuracy() + 0.03


@pytest.mark.parametrize("kind", [TipAdapter, GDA, LinearProbe, TransCLIP])
def test_with_no_image_a_baseline_is_the_text_classifier_and_one_a_class_is_enough(kind):
    assert scores(fit(kind(), slice(0))) == pytest.approx(100 * TEST @ TEXTS.T, abs=1e-3)
    one_shot = fit(kind(), slice(None, None, 4), validation=VALIDATION)
    assert np.mean(one_shot.predict_classifiers(DESCRIBED).predict(TEST) == TRUTH) > 0.6


def test_features_of_another_network_are_refused():
    with pytest.raises(DataError, match="5 columns"):
        scores(fit(NearestText()), TEST[:, :5])


def test_a_name_keeps_the_numbers_that_are_part_of_it():
    names = ["017.Blue_Jay", "737-300", "speed_limit_30", "2.5 mm"]
    assert list(map(readable_name, names)) == ["Blue Jay", "737-300", "speed limit 30", "2.5 mm"]


class Tower(torch.nn.Module):
    first_word = 1

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.token_embedding, self.mix = torch.nn.Embedding(5, 6), torch.nn.Linear(4 * 6, WIDTH)
        self.requires_grad_(False)

    def tokenize(self, texts):
        words = ["start", "the", *(f"{name}." for name in NAMES)]
        return torch.tensor(
            [[0, *map(words.index, text.split())] for text in texts], device=self.mix.bias.device
        )

    def forward(self, ids, embeddings):
        return torch.nn.functional.normalize(self.mix(embeddings.flatten(1)).tanh())


def tower_of(network):
    return SimpleNamespace(network=network.to, checkpoint=lambda: SimpleNamespace(width=WIDTH, scale=20.0))


def test_coop():
    tower, x = Tower(), torch.tensor(X).float()
    start = 0.02 * torch.randn(2, 6, generator=torch.Generator().manual_seed(3))

    def logits(context, rows):
        words = tower.token_embedding.weight
        prompts = torch.stack([torch.cat([words[:1], context, words[2 + k : 3 + k]]) for k in range(3)])
        return 20 * rows @ tower(None, prompts).T

    context, velocity = start, 0
    for rate in [1e-5, *(0.1 * (1 + math.cos(math.pi * epoch / 6)) / 2 for epoch in range(5))]:
        slope = torch.func.grad(
            lambda c: -(logits(c, x).log_softmax(1) * torch.tensor(ONE_HOT)).sum(1).mean()
        )
        velocity = 0.9 * velocity + slope(context) + 5e-4 * context
        context = context - rate * velocity
    method = CoOp(context=2, epochs=6, learning_rate=0.1, random_state=3, device="cpu")
    method.fit(X, LABELS, DESCRIBED, text_tower=tower_of(tower))
    assert (context - start).abs().max() > 0.05
    assert scores(method) == pytest.approx(logits(context, torch.tensor(TEST).float()).numpy(), abs=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [TipAdapter, GDA, TransCLIP])
def test_a_gpu_gives_the_same_scores(kind):
    more = {"unlabelled": TEST} if kind is TransCLIP else {}
    on_cpu, on_gpu = (
        scores(fit(kind(device=device), validation=VALIDATION), **more) for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, rel=1e-3, abs=1e-2)
