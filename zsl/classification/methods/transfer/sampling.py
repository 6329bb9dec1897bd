"""Eq. 4 on a sample of the images, corrected by one pass over all of them."""

from dataclasses import replace

import torch
from torch import Tensor

from zsl.classification.methods.transfer.problem import TransferProblem, hinge_term


def on_sample(problem: TransferProblem) -> TransferProblem:
    """Each sampled image weighs as much as those that it stands for."""
    assert problem.image_sample is not None
    blocks, share = problem.image_sample
    return replace(problem, lambda1=problem.lambda1 / share, image_blocks=blocks, image_sample=None)


def corrected_at(transfer: Tensor, problem: TransferProblem) -> TransferProblem:
    """The sample's problem, with a linear term that gives it the true loss and gradient at `transfer`.

    The sample then supplies only the curvature, so its minimum is a Newton step of the whole problem
    (Shamir, Srebro and Zhang, 2014, https://arxiv.org/abs/1312.7853).
    """
    sampled, origin = on_sample(problem), (problem.text_gram @ transfer).detach()
    with torch.enable_grad():
        leaf = origin.clone().requires_grad_()
        missing = hinge_term(leaf, problem) - hinge_term(leaf, sampled)
        (slope,) = torch.autograd.grad(missing, leaf)
    offset = missing.detach()
    return replace(
        sampled, hinge_correction=lambda classifiers: offset + (slope * (classifiers - origin)).sum()
    )
