"""Choose the evidence model's constants with each domain left out in turn.

    python scripts/choose_constants.py domains/*.npz

Each constant is tried lower and higher, one at a time. For a domain, the changes that help the *other*
domains, and keep absurd names within their limit there, are then made together and scored on it. The draws
are not those of the manual's tables.
"""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

import zsl
from zsl.classification import evidence
from zsl.data.sets.folder import load_features
from zsl.experiments.evidence.draws import Draw
from zsl.experiments.evidence.measures import ABSURD_NAMES

# All that bear on the accuracy. The rest limit the cost, or calibrate the probabilities.
CONSTANTS = {
    "learning": "NAMES PROCESS DISCRIMINANT USUAL_TRUST TRUST_DEVIATION",
    "process": "NOISE SOFTENING USUAL_SHARE SHARE_PRECISION",
    "discriminant": "LEVEL FEW MANY CROWDING RIVALS",
    "mixture": "CONCENTRATION LEVEL SHARPENING ROUNDS FIRST_UNEVEN UNEVEN ABSENT LEAST_SHARE",
    "graph": "NEIGHBOURS SPREAD OWN_WEIGHT ONE_WAY STEPS",
    "space": "RIDGE_IMAGES RIDGE_SHARE",
}
FACTORS = 2 / 3, 3 / 2
SEEDS = 2, 3, 4
LEAST_GAIN = 0.05  # points, in the mean of the accuracies
ABSURD, MOST_ABSURD = ["absurd, pile", "absurd, no pile"], 1.0  # percent of the images
SIGLIP_WIDTH = 768

Changes = Mapping[str, float]


@dataclass
class Case:
    """One draw of a domain. The prior's last columns are the absurd names'."""

    draw: Draw
    prior: Tensor
    earlier: dict[bytes, evidence.Posterior] = field(default_factory=dict)

    def figures(self) -> dict[str, float]:
        draw, none = self.draw, np.array([], int)
        unequal, some = draw.unequal_pile(), draw.shots(8, draw.labelled_classes)
        figures = {f"pile {n}": draw.accuracy(self._answers(draw.shots(n), draw.pile)) for n in (0, 1, 4)}
        figures |= {f"no pile {n}": draw.accuracy(self._answers(draw.shots(n), none)) for n in (1, 4)}
        for title, pile in zip(ABSURD, (draw.pile, none), strict=True):
            figures[title] = float(
                np.mean(self._answers(draw.shots(4), pile, absurd=True) >= len(draw.classes))
            )
        return figures | {
            "unequal": float(np.mean(self._answers(none, unequal, unequal) == draw.labels[unequal])),
            "H": draw.harmonic_mean(self._answers(some, draw.pile)),
            "H, 8 and 1": draw.harmonic_mean(self._answers(np.union1d(some, draw.shots(1)), none)),
        }

    def _answers(
        self, labelled: np.ndarray, pile: np.ndarray, tested: np.ndarray | None = None, absurd: bool = False
    ) -> np.ndarray:
        x, labels = torch.from_numpy(self.draw.features), torch.from_numpy(self.draw.labels[labelled])
        prior = self.prior if absurd else self.prior[:, : len(self.draw.classes)]
        described = torch.ones(prior.shape[1], dtype=torch.bool)
        given = x[labelled], labels, prior[labelled], x[pile], prior[pile], described, SIGLIP_WIDTH
        images = np.union1d(labelled, pile).tobytes()
        self.earlier[images] = posterior = evidence.learn(evidence.Evidence(*given), self.earlier.get(images))
        tested = self.draw.later if tested is None else tested
        return posterior.logits(x[tested], prior[tested]).argmax(1).numpy()


def cases_of(file: str) -> list[Case]:
    data = load_features(file)
    names, codes = np.unique(data.labels, return_inverse=True)
    features = np.asarray(data.features, np.float32)
    model = zsl.VisionLanguageClassifier(prompt=data.prompt, device="cpu")
    prior = model.add_classes([*names.tolist(), *ABSURD_NAMES]).classifier().decision_function(features)
    return [Case(Draw.of(features, codes, seed), torch.from_numpy(prior)) for seed in SEEDS]


def figures(cases: list[Case], changes: Changes) -> pd.Series:
    """In percent, the mean over the cases."""
    if any(name.startswith(("graph", "space")) for name in changes):  # the images must be placed again
        cases = [Case(case.draw, case.prior) for case in cases]
    with ExitStack() as patches:
        for name, value in changes.items():
            patches.enter_context(patch(f"{evidence.__name__}.{name}", value))
        return 100 * pd.DataFrame([case.figures() for case in cases]).mean()


def candidates() -> list[tuple[str, float]]:
    found = []
    for module, names in CONSTANTS.items():
        for name in names.split():
            usual = getattr(getattr(evidence, module), name)
            digits = None if isinstance(usual, int) else 4
            found += [(f"{module}.{name}", round(factor * usual, digits)) for factor in FACTORS]
    return found


def table_of(domains: Mapping[str, list[Case]], changes: Changes) -> pd.DataFrame:
    return pd.DataFrame({file: figures(cases, changes) for file, cases in domains.items()})


def chosen(usual: pd.DataFrame, tried: Mapping[tuple[str, float], pd.DataFrame], files: list[str]) -> Changes:
    """Of each constant, the value that gains most on these domains, where that is enough."""
    gains = {
        change: (table - usual)[files].drop(ABSURD).mean(axis=None)
        for change, table in tried.items()
        if table.loc[ABSURD, files].mean(axis=1).max() <= MOST_ABSURD
    }
    return dict(change for change in sorted(gains, key=gains.__getitem__) if gains[change] > LEAST_GAIN)


def main(files: list[str]) -> None:
    domains = {file: cases_of(file) for file in files}
    usual = table_of(domains, {})
    tried = {(name, value): table_of(domains, {name: value}) for name, value in tqdm(candidates())}
    choices = {file: chosen(usual, tried, [other for other in files if other != file]) for file in files}
    for file, changes in choices.items():
        print(f"Without {file}: {changes}")
    print(f"With all domains: {chosen(usual, tried, files)}")
    left_out = pd.DataFrame({file: figures(cases, choices[file]) for file, cases in domains.items()})
    for title, table in ("As they are", usual), ("As chosen without that domain", left_out):
        print(title, table.assign(mean=table.mean(axis=1)).round(1).to_string(), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
