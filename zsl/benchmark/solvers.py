"""Each solver beside its peers, on the same problem and with the same answer."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.svm import SVC
from torch import Tensor

from zsl.benchmark.fold import transfer_problem
from zsl.benchmark.measure import Measurement, measure, require_agreement
from zsl.benchmark.peers import dense_qpth, osqp
from zsl.benchmark.workload import Workload, bird_fold
from zsl.classification import LBFGS, SVMDT, ZeroShotClassifier
from zsl.classification.classifier import scores_of
from zsl.classification.methods.transfer.problem import TransferProblem
from zsl.classification.methods.transfer.svm.seen_svms import fit_seen_svms
from zsl.errors import ConvergenceWarning

ZETA = 0.1
PLAIN_STEPS = 1_300
OSQP_TOLERANCE = 1e-5
DENSE_CLASSES = 2  # dense qpth takes them one at a time, so its time for all is in proportion


def run(quick: bool) -> list[Measurement]:
    fold = bird_fold(quick)
    small, large = (_fitted(fold, count) for count in ((60, 100) if quick else (1000, 2000)))
    return [
        *_against_svc(transfer_problem(_fitted(fold, len(fold.labels)))),
        *_against_plain_lbfgs(transfer_problem(small)),
        *_against_osqp(large.centre_gram(), large.predict_classifiers(fold.new).coefficients[:, :-1]),
        *_against_dense_qpth(small.centre_gram(), small.predict_classifiers(fold.new).coefficients[:, :-1]),
    ]


def _fitted(fold: Workload, count: int) -> ZeroShotClassifier:
    return ZeroShotClassifier(standardise=False).fit(*fold.sample(count), fold.descriptions)


def _pair(ours: Measurement, peer: Measurement, agreement: str) -> list[Measurement]:
    return [
        replace(ours, note=f"{peer.seconds / ours.seconds:,.1f} times as fast"),
        replace(peer, note=agreement),
    ]


def _against_svc(problem: TransferProblem) -> list[Measurement]:
    gram, classes = problem.image_gram, len(problem.text_gram)
    matrix, labels = gram.double().cpu().numpy(), problem.labels.cpu().numpy()
    name = f"{classes} seen SVMs, N = {len(gram):,}"
    ours, svms = measure(name, lambda: fit_seen_svms(gram, problem.labels, 10), 3)
    peer, models = measure(
        "– scikit-learn's SVC, on the same Gram matrix",
        lambda: [SVC(kernel="precomputed", C=10).fit(matrix, labels == k) for k in range(classes)],
    )
    scores = np.stack([matrix[:, svc.support_] @ svc.dual_coef_[0] + svc.intercept_ for svc in models], 1)
    difference = float(np.abs(scores - scores_of(svms, gram).cpu().numpy()).max())
    require_agreement("the SVMs' scores", difference, 0.01)
    return _pair(ours, peer, f"scores differ by {difference:.1e} at most")


def _against_plain_lbfgs(problem: TransferProblem) -> list[Measurement]:
    ours, fast = measure(f"T, N = {len(problem.labels):,}", lambda: LBFGS().solve(problem), 3)
    # The plain method creeps, so no tolerance stops it at the same loss: count its steps up to there.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        solver = LBFGS(PLAIN_STEPS, tol=0, precondition=False)
        peer, plain = measure("– plain L-BFGS, for the steps that it needs", lambda: solver.solve(problem))
    goal, losses = fast.history[-1]["total"], [terms["total"] for terms in plain.history]
    steps = next((step for step, loss in enumerate(losses, 1) if loss <= goal), len(losses))
    peer = replace(peer, seconds=peer.seconds * steps / len(losses))
    difference = abs(losses[steps - 1] / goal - 1)
    require_agreement("the losses of T", difference, 2e-3)
    return _pair(
        ours, peer, f"{steps} steps against {len(fast.history)}; losses differ by {difference:.0e} of theirs"
    )


def _ours(gram: Tensor, beta_dt: Tensor) -> tuple[Measurement, Tensor]:
    return measure(
        f"Eq. 9, N = {len(gram):,}, {len(beta_dt)} classes", lambda: SVMDT(zeta=ZETA)(gram, beta_dt), 5
    )


def _agreement(ours: Tensor, theirs: Tensor, cap: float) -> str:
    difference = float((ours - theirs).abs().max()) / cap
    require_agreement("the solutions of Eq. 9, in units of C,", difference, 0.05)
    return f"β differs by {difference:.0e} of C at most"


def _against_osqp(gram: Tensor, beta_dt: Tensor) -> list[Measurement]:
    (ours, beta), cap = _ours(gram, beta_dt), 8 / len(gram)
    name = f"– OSQP, factorised once, tolerance {OSQP_TOLERANCE:g}"
    peer, theirs = measure(name, lambda: osqp(gram, beta_dt, cap, ZETA, tol=OSQP_TOLERANCE))
    return _pair(ours, peer, _agreement(beta, theirs, cap))


def _against_dense_qpth(gram: Tensor, beta_dt: Tensor) -> list[Measurement]:
    (ours, beta), cap = _ours(gram, beta_dt), 8 / len(gram)
    name = f"– dense qpth, timed on {DENSE_CLASSES} classes and scaled to {len(beta_dt)}"
    peer, theirs = measure(name, lambda: dense_qpth(gram, beta_dt[:DENSE_CLASSES], cap, ZETA))
    peer = replace(peer, seconds=peer.seconds * len(beta_dt) / DENSE_CLASSES)
    return _pair(ours, peer, _agreement(beta[:DENSE_CLASSES], theirs, cap))
