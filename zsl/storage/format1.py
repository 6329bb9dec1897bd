"""The migration from format 1, whose fields were each class's attributes. It only rearranges the tree."""

from typing import Any

# By part. A field not named here keeps its name, less the underscores at its ends.
RENAMED = {
    "clsi": {"features_": "fitted_features"},
    "views": {"telling_": "vocabulary_view"},
    "zero_shot_classifier_cv": {"views_": "text_mix"},
    "gaussian_process_head": {"basis_": "trend_basis"},
    "polynomial_head": {"basis_": "trend_basis"},
    "radial_basis_head": {"basis_": "trend_basis"},
}
# By part: fields that format 1 lacks, with the values that keep its answers.
ADDED: dict[str, dict[str, Any]] = {
    "zero_shot_classifier": {"damped": False},
    "zero_shot_classifier_cv": {"damped": False},
    **{
        name: {"revision": None, "approximate": False}
        for name in ("alexnet_fc6", "dinov2", "logits", "resnet")
    },
    "sentence_encoder": {"revision": None, "pooling": "mean", "prompt": ""},
}
# These belonged to the process that saved the model.
DROPPED = "device", "cache_dir", "_gram", "_refitted"


def migrate(tree: Any) -> Any:
    """A tree of format 1 as one of format 2."""
    if isinstance(tree, list):
        return [migrate(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if tree["kind"] != "part":
        return {key: migrate(item) for key, item in tree.items()}
    name = tree["name"]
    state = {
        RENAMED.get(name, {}).get(field, field.strip("_")): migrate(item)
        for field, item in tree["state"].items()
        if field not in DROPPED
    }
    if name == "zero_shot_classifier":
        _move_text_space(state)
    if name in ("zero_shot_classifier", "zero_shot_classifier_cv"):
        _move_classes(state)
    return _part("text_mix" if name == "views" else name, **state | ADDED.get(name, {}))


def _move_text_space(model: dict[str, Any]) -> None:
    """The paper's method has a mix of one view."""
    space = model.pop("text_space")["state"]
    kernels = _dict([["text", space["text_kernel"]]])
    model["text_mix"] = _part("text_mix", kernels=kernels, reader=None, kind=space["kind"])
    model["text_gram"], model["text_means"] = space["gram"], space["means"]


def _move_classes(model: dict[str, Any]) -> None:
    """Into the kept images and the class list. Of the calibrations, the one in use is stored."""
    seen, new = model.pop("descriptions"), model.pop("new_descriptions")
    labels = model.pop("centre_classes")
    model["kept"] = _part(
        "kept_images",
        descriptions=seen,
        centres=model["seen_classifier"]["state"]["centres"],
        labels=labels,
        rows=model.pop("centre_rows"),
        counts=labels | {"items": labels["items"].bincount()},
    )
    model["class_list"] = _part(
        "class_list", seen=_columns(seen), new=new, new_columns=_columns(new), examples=_dict([])
    )
    del model["classes"], model["n_features_in"]
    settings = _prediction_settings(model)
    calibration = dict(model.pop("calibrations")["items"]).get(settings)
    model["saved_findings"] = _part("held_out_findings", calibration=calibration)
    if model.pop("added_with", None) != settings:  # it is predicted again on first use
        model["new_classifier"] = None


def _prediction_settings(model: dict[str, Any]) -> str:
    """As format 1 spelt the key of a calibration."""
    layer = model.get("adjust", model.get("layer"))
    if layer is not None and layer["kind"] == "part":
        settings = (f"{key}={layer['state'][key]}" for key in ("C", "zeta", "l", "anchored"))
        layer = f"SVMDT({', '.join(settings)})"
    return f"{layer}, standardise={model['standardise']}" if "standardise" in model else str(layer)


def _columns(described: dict[str, Any]) -> dict[str, Any]:
    return _dict([[name, column] for column, (name, _) in enumerate(described["items"])])


def _dict(pairs: list[list[Any]]) -> dict[str, Any]:
    return {"kind": "dict", "items": pairs}


def _part(name: str, /, **state: Any) -> dict[str, Any]:
    return {"kind": "part", "name": name, "state": state}
