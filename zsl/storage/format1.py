"""The migration from format 1, whose fields were each class's attributes. It only rearranges the tree."""

from typing import Any

# By part. A field not named here keeps its name, less the underscores at its ends.
RENAMED = {
    "clsi": {"features_": "fitted_features"},
    "gaussian_process_head": {"basis_": "trend_basis"},
    "polynomial_head": {"basis_": "trend_basis"},
    "radial_basis_head": {"basis_": "trend_basis"},
}
# By part: fields that format 1 lacks, with the values that keep its answers.
ADDED: dict[str, dict[str, Any]] = {
    **{
        name: {"revision": None, "reduced_jpeg": False}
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
    return _part(name, state | ADDED.get(name, {}))


def _part(name: str, state: dict[str, Any]) -> dict[str, Any]:
    return {"kind": "part", "name": name, "state": state}
