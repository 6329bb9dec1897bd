"""Embarrassingly simple zero-shot learning (Romera-Paredes and Torr, 2015)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zsl.classification.methods.baselines.base import BASELINE_FIELDS, Baseline, Settings
from zsl.classification.methods.baselines.seen import Scorer, SeenData
from zsl.storage import stored


@stored("eszsl", "normalise", *BASELINE_FIELDS)
@dataclass(kw_only=True)
class ESZSL(Baseline):
    """V = (XᵀX + γI)⁻¹XᵀYS(SᵀS + λI)⁻¹ on unit-length rows and 0/1 targets; the score is xᵀVs.

    That is the method as published. With `normalise` it also gets our centring and standardised scores.
    """

    normalise: bool = False
    folds: int = 5

    stages = ({"gamma": (1, 0.01, 0.1, 10, 100, 1000), "lambda": (1, 0.01, 0.1, 10, 100)},)

    @property
    def normalised(self) -> bool:
        return self.normalise

    def _scorer(self, seen: SeenData, vectors: Tensor, settings: Settings) -> Scorer:
        x, eye = seen.axes.coordinates, torch.eye(len(seen.gram), device=vectors.device)
        sums = seen.recall("XᵀY", lambda: x.T @ eye[seen.labels])
        # S(SᵀS + λI)⁻¹s = (SSᵀ + λI)⁻¹Ss, which is as small as the classes are few.
        mixture = torch.linalg.solve(seen.gram + settings["lambda"] * eye, seen.cosines(vectors).T)
        weights = sums @ mixture / (seen.axes.spectrum[:, None] + settings["gamma"])
        weights[-1] = 0  # the method has no bias
        return Scorer(weights)
