"""The migration from format 2 to format 3. It only rearranges the tree, from the root down."""

from typing import Any

from zsl.storage.format2 import classifiers, features, regressors

MIGRATIONS = classifiers.MIGRATIONS | features.MIGRATIONS | regressors.MIGRATIONS


def migrate(tree: Any) -> Any:
    """A tree of format 2 as one of format 3. A part is migrated before the parts that it holds."""
    if isinstance(tree, list):
        return [migrate(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if tree["kind"] == "part" and tree["name"] in MIGRATIONS:
        tree = MIGRATIONS[tree["name"]](tree)
    if tree["kind"] == "part":
        return tree | {"state": {field: migrate(item) for field, item in tree["state"].items()}}
    return {key: migrate(item) for key, item in tree.items()}
