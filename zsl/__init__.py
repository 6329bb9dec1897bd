"""Classifiers and regressors for unseen classes and tasks, from their descriptions alone."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that `zsl --help` does not wait for torch.
_HOMES = {
    "ConvergenceWarning": "zsl.errors",
    "KernelClassifier": "zsl.classification",
    "NONE_OF_THESE": "zsl.classification",
    "SVMDT": "zsl.classification",
    "VisionLanguageClassifier": "zsl.classification",
    "ZeroShotClassifier": "zsl.classification",
    "HyperProcessModel": "zsl.regression",
    "ZeroShotClassifierCV": "zsl.classification",
    "ZeroShotModel": "zsl.classification",
    "ZeroShotRegressor": "zsl.regression",
    "ZslError": "zsl.errors",
    "ZslWarning": "zsl.errors",
    "load": "zsl.storage",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zsl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
