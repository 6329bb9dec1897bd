"""Episodes: some seen classes play the unseen ones, and nothing of theirs is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from zsl.arrays import require_memory
from zsl.classification.classifier import scores_of
from zsl.classification.holdout import ClassSplit
from zsl.classification.methods.prototypes.class_means import (
    Moments,
    Prototypes,
    adjusted,
    seen_weights,
    spread_within_classes,
)
from zsl.classification.methods.prototypes.sample import Sample
from zsl.classification.methods.transfer.svm.svm_dt import SVMDT
from zsl.classification.text.mix import Readings, TextMix, of_classes
from zsl.storage import stored

STEPS, STEPS_THROUGH_QP = 90, 30
LEARNING_RATE = 0.1
# The cost of leaving the starting mix, in nats a class: the more classes, the less it matters.
MIX_PENALTY = 0.15
FIRST_TEMPERATURE = 15.0


@stored("choice", "bandwidth", "lambda1", "lambda2", "nugget", "hubness", "zeta", "mix")
@dataclass(frozen=True)
class Choice:
    """One value of everything that is tuned. `mix` has a weight for each view, and sums to 1."""

    bandwidth: float
    lambda1: float
    lambda2: float
    nugget: float
    hubness: float
    zeta: float | None
    mix: tuple[float, ...]

    @property
    def layer(self) -> SVMDT | None:
        return None if self.zeta is None else SVMDT(zeta=self.zeta, anchored=True)


@dataclass(frozen=True)
class Episode:
    held_out: Tensor  # class numbers
    kept: Tensor
    rows: Tensor  # the held-out classes' images
    targets: Tensor  # their places in `held_out`
    basis: Tensor  # those basis images that are of kept classes
    grams: Tensor  # (views, kept, kept)
    similarities: Tensor  # (views, held out, kept)


class Episodes:
    """Scores choices on held-out classes. Each stage is kept, so a choice pays only for what it changes."""

    def __init__(
        self, sample: Sample, views: TextMix, readings: Readings, splits: Sequence[ClassSplit]
    ) -> None:
        self.sample, self.labels, self.counts = sample, sample.labels, sample.labels.bincount()
        readings = of_classes(readings, sample.classes)
        self.episodes = [self._episode(split, views, readings) for split in splits]
        self._kernel_rows = lru_cache(maxsize=2)(self._compute_kernel_rows)
        self._fitted: dict[tuple[float, float], list[tuple[Prototypes, Tensor]]] = {}

    def prepare(self, bandwidth: float, lambdas: Sequence[float]) -> None:
        """Fit the image side for several λ₁ at once, since they share each episode's moments."""
        missing = [value for value in dict.fromkeys(lambdas) if (bandwidth, value) not in self._fitted]
        if not missing:
            return
        rows, unit = self._kernel_rows(bandwidth)
        total = Moments.of([(self.labels, rows)], self.counts)
        for episode in self.episodes:
            tested = rows[episode.rows][:, episode.basis].double()
            held_out = Moments.of([(episode.targets, tested)], self.counts[episode.held_out])
            kept = Moments(
                total.means[episode.kept][:, episode.basis],
                _square(total.scatter, episode.basis) - held_out.scatter,
            )
            for value in missing:
                prototypes = Prototypes.fit(kept, _square(rows, episode.basis), unit / value)
                fitted = prototypes, scores_of(prototypes.directions, tested)
                self._fitted.setdefault((bandwidth, value), []).append(fitted)

    def scores(self, at: int, choice: Choice, mix: Tensor, layer: SVMDT | None) -> Tensor:
        """Episode `at`'s images under its held-out classes' classifiers, differentiable in `mix` and ζ."""
        self.prepare(choice.bandwidth, [choice.lambda1])
        episode = self.episodes[at]
        prototypes, products = self._fitted[choice.bandwidth, choice.lambda1][at]
        gram, similarities = (torch.tensordot(mix, each, 1) for each in (episode.grams, episode.similarities))
        weights = seen_weights(gram, similarities, choice.nugget, choice.lambda2)
        if layer is None:
            scaled, bias = prototypes.combine(weights, choice.hubness)
            return products @ scaled.T + bias.T
        rows = self._kernel_rows(choice.bandwidth)[0]
        classifiers = adjusted(
            prototypes.classifiers(weights, choice.hubness), _square(rows, episode.basis), layer
        )
        return scores_of(classifiers, rows[episode.rows][:, episode.basis])

    @torch.no_grad()
    def accuracies(self, choice: Choice, count: int | None = None) -> Tensor:
        """Each class's accuracy when held out, as a mean over the first `count` episodes."""
        totals, times = self.counts.new_zeros(2, len(self.counts), dtype=torch.float64)
        mix = totals.new_tensor(choice.mix)
        for at, episode in enumerate(self.episodes[:count]):
            right = self.scores(at, choice, mix, choice.layer).argmax(1) == episode.targets
            totals.index_add_(0, self.labels[episode.rows], right.double())
            times[episode.held_out] += 1
        return totals / self.counts / times

    @torch.enable_grad()
    def learn(self, choice: Choice, learn_mix: bool) -> Choice:
        """Descend the held-out images' cross-entropy, one episode a step.

        With a `zeta`, the gradient passes through Eq. 9's QP, and ζ is learned too.
        """
        start = self.labels.new_tensor(choice.mix, dtype=torch.float64).log()
        log_mix = start.clone().requires_grad_(learn_mix)
        log_scales = start.new_tensor([FIRST_TEMPERATURE, choice.zeta or 1]).log().requires_grad_()
        steps = STEPS if choice.zeta is None else STEPS_THROUGH_QP
        optimiser = torch.optim.Adam([log_mix, log_scales], LEARNING_RATE)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
            at, (temperature, zeta) = step % len(self.episodes), log_scales.exp()
            layer = None if choice.zeta is None else SVMDT(zeta=zeta, anchored=True)
            scores = self.scores(at, choice, log_mix.softmax(0), layer)
            episode = self.episodes[at]
            loss = cross_entropy(
                temperature * scores, episode.targets, 1 / self.counts[episode.held_out].double()
            )
            optimiser.zero_grad()
            (loss + MIX_PENALTY * (log_mix - start).square().sum() / len(self.counts)).backward()
            optimiser.step()
        learned = None if choice.zeta is None else log_scales[1].exp().item()
        return replace(choice, mix=tuple(log_mix.softmax(0).tolist()), zeta=learned)

    def _episode(self, split: ClassSplit, views: TextMix, readings: Readings) -> Episode:
        kept, held_out = (torch.from_numpy(each).to(self.labels) for each in split)
        compared = views.fit(of_classes(readings, split.kept)).compare(readings).to(self.labels.device)
        tested = torch.isin(self.labels, held_out)
        return Episode(
            held_out=held_out,
            kept=kept,
            rows=tested.nonzero()[:, 0],
            targets=torch.searchsorted(held_out, self.labels[tested]),
            basis=(~tested[: self.sample.basis]).nonzero()[:, 0],
            grams=compared[:, kept],
            similarities=compared[:, held_out],
        )

    def _compute_kernel_rows(self, bandwidth: float) -> tuple[Tensor, float]:
        images, basis = self.sample.images, self.sample.basis
        rows = self.sample.kernel_for(bandwidth)(images, images[:basis]).detach().to(images)
        return rows, spread_within_classes(rows[:basis], self.labels[:basis])


def require_tuning_room(classes: int, basis: int, episodes: int, device: torch.device) -> None:
    """An episode keeps about seven text Gram matrices and five fits of the image side, in float64."""
    needed = 8 * episodes * classes * (10 * classes + 4 * basis)
    require_memory(needed, device, f"Tuning on {classes:,} classes", "lower repeats, to 0 for no tuning")


def _square(matrix: Tensor, places: Tensor) -> Tensor:
    return matrix.index_select(0, places).gather(1, places.expand(len(places), -1))
