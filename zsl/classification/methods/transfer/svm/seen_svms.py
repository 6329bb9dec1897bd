"""One kernel SVM for each seen class, against the rest."""

import warnings

import torch
from torch import Tensor

from zsl.classification.classifier import KernelClassifier
from zsl.classification.inputs.training_set import KeptImages
from zsl.classification.methods.transfer.svm.box_qp import PROBLEMS_AT_A_TIME, multiplier, solve_box_qps
from zsl.errors import ConvergenceWarning
from zsl.kernels import GaussianKernel
from zsl.kernels.base import gram_of

DEFAULT_C = 10.0
TOLERANCE = 1e-3  # on the margin, as in LIBSVM


def fit_seen_svms(gram: Tensor, labels: Tensor, c: float) -> Tensor:
    """The duals min ½ βᵀKβ − yᵀβ subject to Σβ = 0 and 0 ≤ yᵢβᵢ ≤ c, for all classes together.

    (N, N) and (N,) class numbers from 0 -> (classes, N + 1), each row's bias last.
    """
    svms, all_converged = [], True
    for classes in torch.arange(int(labels.max()) + 1, device=gram.device).split(PROBLEMS_AT_A_TIME):
        signs = torch.where(labels == classes[:, None], 1, -1).to(gram.dtype)
        box = (c * signs).clamp_max(0), (c * signs).clamp_min(0)
        beta, gradient, converged = solve_box_qps(gram, torch.zeros_like(signs), -signs, *box, TOLERANCE)
        svms.append(torch.cat([beta, -multiplier(beta, gradient, *box)], 1))
        all_converged &= converged
    if not all_converged:
        message = "The seen classes' SVMs have not converged. A smaller svm_c makes them easier."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return torch.cat(svms)


def default_seen_classifier(kept: KeptImages) -> KernelClassifier:
    """Gaussian SVMs, for a method that says nothing of the seen classes."""
    labels = torch.from_numpy(kept.labels).to(kept.centres.device)
    kernel = GaussianKernel().fit(kept.centres, labels)
    return kept.classifier(fit_seen_svms(gram_of(kernel, kept.centres), labels, DEFAULT_C), kernel)
