"""Learning from the unlabelled images that are to be classified. Nothing does so unless it is asked to."""

import math

import torch
from torch import Tensor

from zsl.errors import ZslError
from zsl.kernels.base import Kernel, gram_of

MOST_IMAGES = 4_000  # of more, a random sample
LEAST_A_CLASS = 2
ROUNDS = 8
STRENGTH = 15.0  # in nats, of a unanimous neighbourhood
RIDGE = 0.3  # times the images a class


def adaptation(logits: Tensor, images: Tensor, kernel: Kernel) -> tuple[Tensor, Tensor]:
    """Coefficients on the images, (classes, n), and biases, to add to the classifier that gave `logits`.

    Each round fits a kernel ridge regression to the current probabilities, so that images which look alike
    come to agree, and then balances the classes.
    """
    count, classes = logits.shape
    if count < LEAST_A_CLASS * classes:
        raise ZslError(
            f"The transductive option needs {LEAST_A_CLASS * classes} images or more for {classes} classes, "
            f"and has {count}. Give more at once, or do without it."
        )
    gram = gram_of(kernel, images)
    system = gram.clone()
    system.diagonal().add_(RIDGE * count / classes * gram.diagonal().mean())
    factors = torch.linalg.lu_factor(system)
    scores = logits
    for _ in range(ROUNDS):
        weights = STRENGTH * torch.linalg.lu_solve(*factors, (scores + balancing_bias(scores)).softmax(1))
        scores = logits + gram @ weights
    return weights.T, balancing_bias(scores)


def balancing_bias(logits: Tensor, steps: int = 50) -> Tensor:
    """Sinkhorn's iteration: what to add to each column so that all get an equal share of the probability."""
    count, classes = logits.shape
    bias = logits.new_zeros(classes)
    for _ in range(steps):
        bias = bias - (logits + bias).log_softmax(1).logsumexp(0) + math.log(count / classes)
    return bias
