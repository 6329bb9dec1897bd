"""The search of `ZeroShotClassifierCV`: one setting at a time, from the defaults."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor

from zsl.classification.methods.prototypes.episodes import Choice, Episodes
from zsl.errors import SettingError, check_number

FIRST_ZETA = 4.0  # the ζ that learning starts from, where no candidate is a number


def candidates_of(settings: Mapping[str, Any], has_bandwidth: bool = True) -> dict[str, list[Any]]:
    """Each tuned setting's checked candidates."""
    candidates = {}
    for name in "bandwidth", "lambda1", "lambda2", "nugget", "hubness", "zeta":
        given = settings[name]
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        if not values:
            raise SettingError(f"{name} has no candidate. Give a number, or a list of them.")
        for value in values:
            if name in ("nugget", "hubness"):
                check_number(name, value, least=0)
            elif name != "zeta" or value is not None:
                check_number(name, value, above=0)
        candidates[name] = [value if value is None else float(value) for value in values]
    return candidates if has_bandwidth else candidates | {"bandwidth": [1.0]}


class Search:
    """A change is kept only if it gains more than its standard error over the classes.

    Held-out accuracy is noisy, and the best of many candidates would mostly be the luckiest.
    """

    def __init__(self, candidates: Mapping[str, Sequence[Any]], mix: tuple[float, ...]) -> None:
        self.candidates = candidates
        self.best = Choice(**{name: values[0] for name, values in candidates.items()}, mix=mix)
        self.score: float | None = None
        self.trials: list[tuple[Choice, dict[str, float]]] = []
        self._known: dict[tuple[Choice, int], Tensor] = {}

    def run(self, episodes: Episodes, one_round: int, learn_mix: bool, through_qp: bool) -> None:
        """The first `one_round` episodes hold out each class once."""
        self.episodes, every = episodes, len(episodes.episodes)
        zeta, self.best = self.best.zeta, replace(self.best, zeta=None)
        episodes.prepare(self.best.bandwidth, self.candidates["lambda1"])
        for name in "hubness", "nugget", "lambda2":
            self._vary(name, every)
        if learn_mix and len(self.best.mix) > 1:
            self._keep_best([episodes.learn(self.best, learn_mix)], every)
        for name in "lambda1", "bandwidth", "hubness", "nugget":
            self._vary(name, every)
        self.best = replace(self.best, zeta=zeta)
        if through_qp:
            start = next((value for value in self.candidates["zeta"] if value is not None), FIRST_ZETA)
            self.best = episodes.learn(replace(self.best, zeta=start), learn_mix)
        else:
            self._vary("zeta", one_round)  # QPs are slow
        self.score = float(self._accuracies(self.best, every).mean())

    def _accuracies(self, choice: Choice, count: int) -> Tensor:
        if (choice, count) not in self._known:
            self._known[choice, count] = self.episodes.accuracies(choice, count)
            self.trials.append((choice, {"mau": float(self._known[choice, count].mean()), "episodes": count}))
        return self._known[choice, count]

    def _vary(self, name: str, count: int) -> None:
        if len(self.candidates[name]) > 1:
            self._keep_best([replace(self.best, **{name: value}) for value in self.candidates[name]], count)

    def _keep_best(self, choices: Sequence[Choice], count: int) -> None:
        current, most = self._accuracies(self.best, count), 0.0
        for choice in choices:
            gains = self._accuracies(choice, count) - current
            if (gain := float(gains.mean())) > max(most, float(gains.std()) / len(gains) ** 0.5) + 1e-9:
                self.best, most = choice, gain
