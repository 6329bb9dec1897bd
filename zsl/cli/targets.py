"""Finding what a config's `_target_` names: your own modules, and ours under their earlier paths."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from zsl.errors import ZslError

# Users have copied the paths on the left into their own configs.
_MOVED = {
    "zsl.data.beta.": "zsl.data.sets.beta.",
    "zsl.data.birds.": "zsl.data.sets.birds.",
    "zsl.data.families.": "zsl.data.sets.families.",
    "zsl.data.flowers.": "zsl.data.sets.flowers.",
    "zsl.data.glyphs.": "zsl.data.sets.glyphs.",
    "zsl.data.own.": "zsl.data.sets.own.",
    "zsl.data.tasks.": "zsl.data.sets.tasks.",
    "zsl.data.xlsa17.": "zsl.data.sets.xlsa17.",
    "zsl.experiments.ablation.": "zsl.experiments.classification.ablation.",
    "zsl.experiments.classification.run_": "zsl.experiments.classification.experiment.run_",
    "zsl.experiments.hpm_family.": "zsl.experiments.regression.family.",
    "zsl.experiments.hpm_table.": "zsl.experiments.regression.table.",
    "zsl.experiments.own.": "zsl.experiments.classification.own.",
}


def with_importable_targets(config: Any, folder: str) -> Any:
    """A copy of a resolved config in which each `_target_` can be imported, from `folder` if need be."""
    if isinstance(config, list):
        return [with_importable_targets(item, folder) for item in config]
    if not isinstance(config, dict):
        return config
    copy = {key: with_importable_targets(value, folder) for key, value in config.items()}
    if isinstance(target := copy.get("_target_"), str):
        copy["_target_"] = _present_path(target)
        _reach(target.partition(".")[0], folder)
    return copy


def _present_path(target: str) -> str:
    for earlier, present in _MOVED.items():
        if target.startswith(earlier):
            return present + target.removeprefix(earlier)
    return target


def _reach(module: str, folder: str) -> None:
    """Let Python search `folder`, last, so that no file there stands in for a library."""
    own = PathFinder.find_spec(module, [folder])
    if own is None or module == "zsl":
        return
    if folder not in sys.path:
        sys.path.append(folder)
    found = find_spec(module)
    if own.origin and found and Path(found.origin or "").resolve() != Path(own.origin).resolve():
        raise ZslError(f"{own.origin} has the name of an installed module, which hides it. Rename it.")
