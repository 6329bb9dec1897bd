import pytest
import torch

from scripts.standin_gpu import standin_gpu
from zsl import SVMDT, ZeroShotClassifier
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.classification.methods.transfer.optimiser import MEMORY, CompactLBFGS


def two_loops(gradient, pairs):
    """The textbook recursion (Nocedal and Wright, Algorithm 7.4)."""
    direction, shares = -gradient, []
    for step, change in reversed(pairs):
        shares.append(step @ direction / (step @ change))
        direction = direction - shares[-1] * change
    direction = direction * (pairs[-1][0] @ pairs[-1][1]) / pairs[-1][1].square().sum()
    for (step, change), share in zip(pairs, reversed(shares), strict=True):
        direction = direction + (share - change @ direction / (step @ change)) * step
    return direction


@pytest.mark.parametrize("count", [1, 4, MEMORY, 2 * MEMORY + 3])
def test_the_direction_is_that_of_the_two_loops(count):
    gradient, *steps = torch.randn(count + 1, 30, generator=torch.Generator().manual_seed(0)).double()
    pairs = [(step, step * torch.linspace(1, 9, 30)) for step in steps]
    optimiser = CompactLBFGS(torch.zeros_like(gradient))
    for pair in pairs:
        optimiser._remember(*pair)
    torch.testing.assert_close(optimiser._direction(gradient), two_loops(gradient, pairs[-MEMORY:]))


@pytest.mark.slow
def test_a_fit_and_its_qps_ask_little_of_a_gpu():
    classes = SyntheticClasses(classes=50, noise=2.2)
    model = ZeroShotClassifier(adjust=SVMDT(zeta=0.5, anchored=True), device="cuda")
    with standin_gpu() as counts:
        model.fit(*classes.images(800), classes.descriptions).predict_classifiers(classes.new_descriptions())
    assert 500 < counts.launches < 10_000 and counts.waits < 400 and counts.copies < 30
