"""What the held-out tasks say of one output's model."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from torch import Tensor

from zsl.arrays import as_numpy
from zsl.regression.misses import Doubts
from zsl.regression.output import OutputModel
from zsl.regression.rows import Rows
from zsl.regression.stack import HeldOut

COMBINED = "combined"


@dataclass(frozen=True)
class HeldOutRows:
    """Rows of the fitted table, as predicted without their tasks."""

    numbers: np.ndarray  # their places in the table, from 0
    tasks: np.ndarray  # near-equal ones count as one
    folds: np.ndarray  # of all the rows of the table that have this output
    measured: np.ndarray  # the places of those
    truth: np.ndarray
    predicted: dict[str, np.ndarray]  # by each part, and `COMBINED`
    doubts: Doubts
    model: OutputModel

    @staticmethod
    def of(
        model: OutputModel,
        held_out: HeldOut,
        rows: Rows,
        y: Tensor,
        places: Tensor,
        tasks: Tensor,
        folds: Tensor,
    ) -> "HeldOutRows":
        rows, predicted = rows[held_out.numbers], held_out.by_part | {COMBINED: held_out.estimates.mean}
        return HeldOutRows(
            as_numpy(places[held_out.numbers]),
            as_numpy(tasks[held_out.numbers]),
            as_numpy(folds),
            as_numpy(places),
            as_numpy(y[held_out.numbers]),
            {name: as_numpy(model.axis.decode(values)) for name, values in predicted.items()},
            model.misses.doubts(rows, held_out.estimates),
            model,
        )

    def rmse(self, predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((predicted - self.truth) ** 2)))

    def rmse_interval(self) -> tuple[float, float]:
        """A 90% interval for the combined RMSE. The tasks, and not the rows, are the independent draws."""
        squares = (self.predicted[COMBINED] - self.truth) ** 2
        count, mean = len(np.unique(self.tasks)), squares.mean()
        if mean == 0:
            return 0.0, 0.0
        of_log = np.linalg.norm(np.bincount(self.tasks, squares - mean)) / squares.sum() * count / (count - 1)
        # A few tasks can agree by luck, so it is no narrower than for independent rows.
        factor = np.exp(stats.t.ppf(0.95, count - 1) * max(of_log, (2 / len(squares)) ** 0.5) / 2)
        return float(mean**0.5 / factor), float(mean**0.5 * factor)

    def band(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.model.band_around(self.doubts.mean, self.doubts.miss.hypot(self.doubts.noise), level)
        return as_numpy(low), as_numpy(high)
