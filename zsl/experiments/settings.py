"""A run's config as flat settings, for telling runs apart."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

METRICS_FORMAT_VERSION = 1
# They change no result.
BOOKKEEPING = "output_dir", "resume", "force", "logger"


def read_config(folder: Path, name: str = "config.yaml") -> dict[str, Any] | None:
    """The config that a run left in `folder`, or None if there is none of zsl's."""
    try:
        config = yaml.safe_load((folder / name).read_bytes())
    except (OSError, yaml.YAMLError):
        return None
    return config if isinstance(config, dict) and {"task", "output_dir"} <= config.keys() else None


def flat_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that can change a result, by their dotted keys."""
    return dict(_flatten({key: value for key, value in config.items() if key not in BOOKKEEPING}))


def changed_settings(earlier: Mapping[str, Any], config: Mapping[str, Any]) -> list[str]:
    """The keys that differ, the outermost first."""
    before, now = flat_settings(earlier), flat_settings(config)
    changed = [key for key in before | now if before.get(key, ...) != now.get(key, ...)]
    return sorted(changed, key=lambda key: (key.startswith("task."), key.count(".")))


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value if isinstance(value, int | float | None) else str(value)
