"""The classification experiment: the chosen methods on every fold of a protocol, and one report."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import torch
from tqdm import tqdm

from zsl.classification import VisionLanguageClassifier
from zsl.classification.methods.own import as_model
from zsl.classification.model import ZeroShotEstimator
from zsl.classification.text.descriptions import seen_descriptions
from zsl.data.dataset import ImageData, Split
from zsl.distributed import rank
from zsl.errors import DataWarning, SettingError, check_number, listed
from zsl.experiments.classification.few_shot import FewShotTask, asks_for_more, with_texts
from zsl.experiments.classification.figures import draw_explanations, draw_figures
from zsl.experiments.classification.fold import Extras, FoldResult, adjustments, own_method, run_fold
from zsl.experiments.classification.protocols import Draw, Protocol, without_names
from zsl.experiments.classification.report import headline_of, log_folds, print_table, report_of
from zsl.experiments.classification.scoring import MethodScores
from zsl.experiments.run import Run, seed_generators
from zsl.features import ImageFeatures, features_of
from zsl.memo import Memo


@dataclass(frozen=True)
class Methods:
    """A run's methods by name, divided by how they are scored."""

    names: list[str]  # the rows of the report
    # These get all of the paper's metrics, from `run_fold`. The first stands as its model.
    estimators: dict[str, ZeroShotEstimator]
    few_shot: dict[str, Any] = field(default_factory=dict)  # these get accuracies, from `FewShotTask`
    checkpoint: str | None = None  # of the text tower that they may ask for


def run_classification(
    run: Run,
    data: ImageData,
    image_features: ImageFeatures | None,
    model: Any,
    baselines: Mapping[str, Any] | None = None,
    split: str = "folds",
    fold: int | None = None,
    seed: int = 0,
    selected: str | None = None,
    generalised: bool = True,
    transductive: bool = False,
    explain: int = 0,
    named: bool = True,
    save_model: bool = False,
    shots: int | None = None,
    unlabelled: str | None = None,
    test_share: float = 0.3,
    methods: Sequence[str] | str | None = None,
    on_request: Sequence[str] = (),
    text_tower: str | None = None,
) -> float:
    """Returns the selected method's MAU, accuracy or harmonic mean, whichever the protocol ranks by."""
    run.say(*data.notes)
    check_number("explain", explain, least=0)
    if data.prompt is not None and "{}" not in data.prompt:
        raise SettingError(f"data.prompt needs {{}} where a class's name goes, and is {data.prompt!r}.")
    data = data if named else without_names(data, seed)
    protocol = Protocol(split, fold, seed, shots, unlabelled, test_share)
    draws = protocol.draws(data)
    extractor = image_features if data.features is None else None
    device = run.config.get("device", "auto")
    chosen = choose_methods(model, baselines or {}, methods, on_request, protocol, device)
    # Stored features do not say which network made them, so the model's own is taken.
    checkpoint = _first_network(extractor) if extractor else getattr(model, "model", None)
    chosen = replace(chosen, checkpoint=text_tower or checkpoint)
    if not chosen.estimators and (save_model or explain or transductive):
        raise SettingError(
            "save_model, explain and transductive need the paper's protocol and one of its methods."
        )
    check_backbone(model, extractor)
    check_methods(data, chosen, draws)
    own = own_method(as_model(model))
    selected = selected or (own if own in chosen.names else chosen.names[0])
    if selected not in chosen.names:
        raise SettingError(f"selected={selected} is not a method of this run: {listed(chosen.names, 20)}.")

    if save_model:
        run.claim("model.pt")
    path = run.output_dir / "model.pt" if save_model else None
    extras = Extras(generalised, transductive, int(explain), path, extractor, seed)
    features = _features_used(data, image_features, draws)
    if not protocol.holds_classes_out:
        _warn_of_copies(data, features, draws[0])
    folds = score_folds(run, data, features, chosen, draws, selected, extras)
    report = report_of(data, folds, selected, image_features, model, device)
    report["headline"] = protocol.metrics
    report["split"] |= {"name": split, "seed": seed, "shots": shots, "unlabelled": unlabelled}
    print_table(run, report)
    run.finish(report, headline_of(report))
    return report["methods"][selected][protocol.metrics[-1]]


def choose_methods(
    model: Any,
    baselines: Mapping[str, Any],
    wanted: Sequence[str] | str | None,
    on_request: Sequence[str],
    protocol: Protocol,
    device: str,
) -> Methods:
    """Those that are `wanted`, or else all but those `on_request`."""

    def has_all_metrics(method: Any) -> bool:
        return protocol.holds_classes_out and not protocol.unlabelled and not asks_for_more(method)

    own = own_method(as_model(model))
    forms = list(adjustments(as_model(model))) if has_all_metrics(model) else [own]
    others = {name: method for name, method in baselines.items() if method is not None}
    known = [*forms, *others]
    wanted = [wanted] if isinstance(wanted, str) else wanted
    if unknown := [name for name in wanted or () if name not in known]:
        raise SettingError(
            f"This run has no method {listed(unknown)}, only {listed(known, 20)}. "
            f"Add your own with +baselines.{unknown[0]}._target_=FILE.CLASS"
        )
    names = [name for name in known if (name in wanted if wanted else name not in on_request)]
    taken = {own: model} if set(forms) & set(names) else {}
    taken |= {name: method for name, method in others.items() if name in names}
    for name, method in taken.items():
        if isinstance(method, type) or not (
            hasattr(method, "fit") and hasattr(method, "predict_classifiers")
        ):
            raise SettingError(
                f"The method {name} needs `fit` and `predict_classifiers`. Check its _target_."
            )
    estimators = {
        name: as_model(each, device, protocol.seed) for name, each in taken.items() if has_all_metrics(each)
    }
    return Methods(names, estimators, {name: each for name, each in taken.items() if name not in estimators})


def check_backbone(model: Any, extractor: ImageFeatures | None) -> None:
    """Refuse a vision-language model whose text embeddings would meet another network's image embeddings."""
    network = _first_network(extractor)
    if isinstance(model, VisionLanguageClassifier) and model.model and network not in (None, model.model):
        raise SettingError(
            f"model.model is {model.model}, and the features start with those of {network}. "
            "Choose image_features=siglip_dinov2, which follows model.model, or set both to one checkpoint."
        )


def check_methods(data: ImageData, methods: Methods, draws: Sequence[Draw]) -> None:
    """Refuse what cannot work, before any long step."""
    for method in (*methods.estimators.values(), *methods.few_shot.values()):
        if isinstance(method, ZeroShotEstimator):
            descriptions = data.descriptions if method.reads_names else with_texts(data.descriptions)
            method.check(seen_descriptions(descriptions, np.array(data.classes), method.reads_names))
            if (layer := method.adjustment()) is not None:
                layer.check(min(len(draw.split.train) for draw in draws))


def score_folds(
    run: Run,
    data: ImageData,
    features: np.ndarray,
    methods: Methods,
    draws: Sequence[Draw],
    selected: str,
    extras: Extras,
) -> list[FoldResult]:
    """Score, log and draw the methods. What a resumed run has finished is not fitted again."""
    inputs = joblib.hash((features, data.labels, data.descriptions), coerce_mmap=True)
    memo, device, folds = Memo(run.sweep_cache).given(inputs), run.config.get("device", "auto"), []

    def score_alone(method: Any, draw: Draw) -> dict[str, Any]:
        seed_generators(extras.seed, draw.split.name)
        return _as_json(FewShotTask(data, features, draw, methods.checkpoint, device).score(method))

    for draw in tqdm(draws, "folds", unit="fold", leave=False, disable=True if rank() > 0 else None):
        split = draw.split
        fold: dict[str, Any] = {"methods": {}, "history": [], "tuning": None}
        if methods.estimators:
            work = partial(_score_estimators, run, data, features, methods, split, memo, extras)
            fold = run.checkpointed(split.name, inputs, work)
        stored = fold["methods"]
        for name, method in methods.few_shot.items():
            stored[name] = run.checkpointed(
                f"{split.name}.{name}", inputs, partial(score_alone, method, draw)
            )
        scores = {name: _from_json(stored[name]) for name in dict.fromkeys([*methods.names, *stored])}
        folds.append(FoldResult(split, scores, fold["history"], fold["tuning"], []))
        extras = replace(extras, explain=0, model_path=None)  # they are of the first fold
    if rank() == 0:
        log_folds(run, folds)
        draw_figures(run, data, folds, selected)
    return folds


def _score_estimators(
    run: Run,
    data: ImageData,
    features: np.ndarray,
    methods: Methods,
    split: Split,
    memo: Memo,
    extras: Extras,
) -> dict[str, Any]:
    (name, model), *others = methods.estimators.items()
    if not all(each.reads_names for each in methods.estimators.values()):
        data = replace(data, descriptions=with_texts(data.descriptions))
    fold = run_fold(model, dict(others), data, features, split, memo, extras)
    draw_explanations(run, data, fold)
    own, kept = own_method(model), {}
    for key, scores in fold.methods.items():
        if key in (own, f"{own}_transductive"):
            key = name + key.removeprefix(own)
        elif name != own and key not in methods.estimators:
            continue  # another form of a baseline that stands as the model
        if key in methods.names or key == f"{name}_transductive":
            kept[key] = _as_json(scores)
    return {"methods": kept, "history": fold.history, "tuning": fold.tuning}


def _first_network(extractor: ImageFeatures | None) -> str | None:
    """The checkpoint that gives the first columns, if it is known."""
    name = getattr(getattr(extractor, "parts", [extractor])[0], "model", None)
    return name if isinstance(name, str) else None


def _warn_of_copies(data: ImageData, features: np.ndarray, draw: Draw) -> None:
    split = draw.split
    labelled = {hash(features[row].tobytes()) for row in (*split.train, *draw.validation)}
    tested = [*split.test_seen, *split.test_unseen]
    if copies := sum(hash(features[row].tobytes()) in labelled for row in tested):
        message = (
            f"{data.name}: {copies:,} of the {len(tested):,} test images are copies of labelled ones, "
            "so the figures are too high. `zsl check` names copies."
        )
        warnings.warn(message, DataWarning, stacklevel=2)


def _features_used(data: ImageData, extractor: ImageFeatures | None, draws: Sequence[Draw]) -> np.ndarray:
    """A row for each image. Those that no draw uses are not extracted, and are zero."""
    rows = np.unique(np.concatenate([draw.rows() for draw in draws]))
    if data.features is not None or data.images is None or len(rows) == len(data.labels):
        return features_of(data, extractor)
    used = features_of(replace(data, images=[data.images[row] for row in rows]), extractor)
    features = np.zeros((len(data.labels), used.shape[1]), used.dtype)
    features[rows] = used
    return features


def _as_json(scores: MethodScores) -> dict[str, Any]:
    return {key: value.tolist() if torch.is_tensor(value) else value for key, value in vars(scores).items()}


def _from_json(stored: Mapping[str, Any]) -> MethodScores:
    tensors = {key: torch.tensor(value) for key, value in stored.items() if key != "metrics"}
    return MethodScores(stored["metrics"], **tensors)
