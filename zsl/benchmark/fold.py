"""One fold through the estimator, and its stages, against a bare N×N matrix product."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from zsl.benchmark.measure import Measurement, measure
from zsl.benchmark.workload import bird_fold
from zsl.classification import LBFGS, SVMDT, KernelClassifier, ZeroShotClassifier
from zsl.classification.methods.transfer.problem import TransferProblem
from zsl.classification.methods.transfer.svm.seen_svms import fit_seen_svms
from zsl.classification.text.descriptions import seen_descriptions
from zsl.classification.text.mix import TextMix
from zsl.classification.text.views import single_view
from zsl.features.text.words import count_words, stem_of


def run(quick: bool) -> list[Measurement]:
    fold, repeats = bird_fold(quick), 1 if quick else 3
    model = ZeroShotClassifier(adjust=SVMDT(zeta=0.5, anchored=True))

    def forget_words() -> None:
        count_words.cache_clear()
        stem_of.cache_clear()

    def whole() -> KernelClassifier:
        forget_words()
        return model.fit(fold.features, fold.labels, fold.descriptions).predict_classifiers(fold.new)

    def texts() -> None:
        forget_words()
        seen = seen_descriptions(fold.descriptions, model.classes_)
        TextMix(single_view(None, None, ("",))).read_seen(seen)

    mau = fold.mau(whole())  # and the imports are done
    problem, seen = transfer_problem(model), model.expansion
    gram, count = problem.image_gram, len(fold.labels)
    beta_dt = (
        model.with_adjustment(None).set_params(standardise=False).predict_classifiers(fold.new).coefficients
    )
    stages: dict[str, Callable[[], object]] = {
        f"a {fold.name} fold through the estimator, MAU {mau:.1f}%": whole,
        "– text features": texts,
        "– image kernel": lambda: seen.image_kernel(seen.centres, seen.centres),
        f"– {len(model.classes_)} seen SVMs": lambda: fit_seen_svms(gram, problem.labels, model.svm_c),
        f"– T, {len(model.transfer_.history)} steps": lambda: LBFGS().solve(problem),
        f"– {len(fold.new)} QPs": lambda: model.adjust and model.adjust.adjust(gram, beta_dt),
    }
    product = measure(f"one N×N float32 product, N = {count:,}", lambda: gram @ gram, repeats)[0]
    rows = [measure(name, work, repeats)[0] for name, work in stages.items()]
    return [product, *(replace(row, note=f"{row.seconds / product.seconds:.2f} products") for row in rows)]


def transfer_problem(model: ZeroShotClassifier) -> TransferProblem:
    """The problem that a fitted model solved, where all its images are centres."""
    gram = model.centre_gram()
    labels = gram.new_tensor(np.asarray(model.kept_.labels)).long()
    svms = model.expansion.coefficients
    return TransferProblem(model.text_gram_.to(gram), gram, labels, svms, model.lambda1, model.lambda2)
