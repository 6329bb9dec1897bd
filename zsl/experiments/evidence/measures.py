"""The figures of one draw. Our model is used through its public methods alone."""

import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from zsl.classification import VisionLanguageClassifier
from zsl.experiments.evidence.draws import Draw

ABSURD_NAMES = ["banana split", "fire engine", "grand piano"]
ASKING_ROUNDS = 4  # of half a label a class
FEW, SEVERAL = 4, 8  # labels a class: beside absurd names; and for H, wrong labels and reliability

Figures = dict[str, float]


def ours(named: VisionLanguageClassifier, draw: Draw, shots: Sequence[int]) -> Figures:
    """`named` has the classes and no image."""
    later = draw.features[draw.later]
    piled = deepcopy(named).add_unlabelled(draw.features[draw.pile])
    figures = {"pile_0": draw.accuracy(piled.predict(later)), "labels_0": draw.accuracy(named.predict(later))}
    for count in shots:
        for kind, model in ("pile", piled), ("labels", named):
            figures[f"{kind}_{count}"] = draw.accuracy(_taught(model, draw, draw.shots(count)).predict(later))

    x, truth = draw.examples(draw.unequal_pile())
    figures["unequal"] = float(np.mean(deepcopy(named).add_unlabelled(x).predict(x) == truth))
    partly = _taught(piled, draw, draw.shots(SEVERAL, draw.labelled_classes))
    figures["some_labelled"] = draw.harmonic_mean(partly.predict(later))
    figures |= {"absurd": _absurd_share(piled, draw), "absurd_no_pile": _absurd_share(named, draw)}
    return figures | _asking(piled, draw) | _wrong_labels(piled, draw) | _reliability(named, piled, draw)


def names_alone(texts: Mapping[str, np.ndarray], draw: Draw, shots: Sequence[int]) -> Figures:
    """The class whose text embedding is nearest to the first columns of the features."""
    embeddings = normalize(np.array(list(texts.values()), np.float32))
    predicted = np.array(list(texts))[(draw.features[:, : embeddings.shape[1]] @ embeddings.T).argmax(1)]
    later, unequal = predicted[draw.later], draw.unequal_pile()
    return {
        f"{kind}_{count}": draw.accuracy(later) for kind in ("pile", "labels") for count in (0, *shots)
    } | {
        "unequal": float(np.mean(predicted[unequal] == draw.labels[unequal])),
        "some_labelled": draw.harmonic_mean(later),
    }


def logistic_regression(split: int, draw: Draw, shots: Sequence[int]) -> Figures:
    """With C = 100, on the columns before and from `split`, each at unit length, centred and scaled again."""
    x = np.hstack([normalize(block) for block in np.hsplit(draw.features, [split]) if block.size])
    figures = {}
    for count in shots:
        rows = draw.shots(count)
        train, later = (normalize(x[each] - x[rows].mean(0)) for each in (rows, draw.later))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # with one label a class
            model = LogisticRegression(C=100, max_iter=1000).fit(train, draw.labels[rows])
        figures[f"pile_{count}"] = figures[f"labels_{count}"] = draw.accuracy(model.predict(later))
    return figures


def _taught(model: VisionLanguageClassifier, draw: Draw, rows: np.ndarray) -> VisionLanguageClassifier:
    return deepcopy(model).add_examples(*draw.examples(rows))


def _asking(piled: VisionLanguageClassifier, draw: Draw) -> Figures:
    model, pile, later = deepcopy(piled), draw.features[draw.pile], draw.features[draw.later]
    ends = np.arange(ASKING_ROUNDS + 1) * len(draw.classes) // 2
    for count in np.diff(ends).tolist():
        if len(chosen := model.suggest(pile, count)):
            model.add_examples(*draw.examples(draw.pile[chosen]))
    at_random = _taught(piled, draw, draw.pile[: ends[-1]])
    return {
        "suggested": draw.accuracy(model.predict(later)),
        "random": draw.accuracy(at_random.predict(later)),
    }


def _absurd_share(model: VisionLanguageClassifier, draw: Draw) -> float:
    names = [name for name in ABSURD_NAMES if name not in draw.classes]
    model = _taught(deepcopy(model).add_classes(names), draw, draw.shots(FEW))
    return float(np.isin(model.predict(draw.features[draw.later]), names).mean())


def _wrong_labels(piled: VisionLanguageClassifier, draw: Draw) -> Figures:
    rows, later = draw.shots(SEVERAL), draw.features[draw.later]
    rows = np.random.default_rng(rows).permutation(rows)
    labels = draw.with_wrong_labels(rows)
    misled = deepcopy(piled).add_examples(draw.features[rows], labels)
    wrong = misled.labelled_rows(draw.features[rows[labels != draw.labels[rows]]])
    cost = draw.accuracy(_taught(piled, draw, rows).predict(later)) - draw.accuracy(misled.predict(later))
    found = np.isin(wrong, misled.label_errors(len(rows) // 5)["row"])
    return {"wrong_cost": cost, "wrong_found": float(found.mean())}


def _reliability(named: VisionLanguageClassifier, piled: VisionLanguageClassifier, draw: Draw) -> Figures:
    (later, truth), listed = draw.examples(draw.later), draw.labelled_classes
    model = _taught(piled, draw, draw.shots(SEVERAL))
    predicted, estimate = model.predict(later), model.estimate()
    figures = {}
    if (is_sure := model.predict_proba(later).max(1) > 0.9).any():
        figures["sure_right"] = float(np.mean((predicted == truth)[is_sure]))
    if estimate is not None:
        figures["interval_holds"] = float(estimate.s.low <= draw.accuracy(predicted) <= estimate.s.high)
        figures["interval_width"] = estimate.s.high - estimate.s.low
    described = _taught(named, draw, draw.shots(SEVERAL, listed))
    unlisted = deepcopy(described).remove_classes(draw.classes[len(listed) :].tolist())
    if (tested := unlisted.classifier("all")).can_tell_unknown:
        is_listed, known = np.isin(truth, listed), tested.is_known(later)
        figures["listed_known"] = float(known[is_listed].mean())
        figures["unlisted_unknown"] = 1 - float(known[~is_listed].mean())
        figures["named_known"] = float(described.classifier("all").is_known(later[~is_listed]).mean())
    return figures
