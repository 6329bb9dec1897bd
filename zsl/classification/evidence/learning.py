"""From the evidence to the posterior."""

import torch
from torch import Tensor

from zsl.classification.evidence.discriminant import Discriminant
from zsl.classification.evidence.images import (
    BLOCK,
    NONE_OF_THESE,
    Evidence,
    distinct,
    fingerprints,
    near_copies,
)
from zsl.classification.evidence.labelled import Labelled
from zsl.classification.evidence.layout import PlacedImages, rows_of
from zsl.classification.evidence.likeness import Likeness, choose_images
from zsl.classification.evidence.mixture import Members, fit_mixture
from zsl.classification.evidence.posterior import Posterior
from zsl.classification.evidence.process import Process
from zsl.classification.evidence.scorer import Scorer, log_prior

NAMES, PROCESS, DISCRIMINANT = 0.75, 6.5, 26.0  # weights in the logits. The first is times the trust.
SCALE = 0.7  # of their sum, before it is calibrated
USUAL_TRUST, TRUST_DEVIATION = 0.7, 0.4
SCALE_DEVIATION = 0.3  # of the logarithm of the factor that calibrates the logits
WRONG_LABELS = 0.05  # the share that the two factors allow for
MOST_MEASURED = 2_000  # images from which a factor or a threshold is taken
IMPOSSIBLE = -50.0  # the logit of a class with no description and no label


@torch.no_grad()
def learn(evidence: Evidence, previous: Posterior | None = None) -> Posterior:
    """Learn from all the evidence. A `previous` posterior of the same images only saves time."""
    described, count = evidence.described, len(evidence.labels)
    sources = evidence.labelled, evidence.pile
    if not count + len(evidence.pile):
        return Posterior(None, Labelled.none(evidence.labelled_prior))

    # Each image once, in an order that depends on content alone. A labelled copy comes last, so it counts.
    prints = torch.cat([fingerprints(evidence.pile), fingerprints(evidence.labelled)])
    rows, places = distinct(prints)
    prints, places, rows = prints[rows], places[len(evidence.pile) :], (rows + count) % len(prints)
    unlabelled, labelled = rows >= count, (rows < count).nonzero()[:, 0]
    has_pile = len(labelled) < len(rows)
    placed = previous and previous.placed
    if not (placed and (placed.graph is not None) == has_pile and torch.equal(placed.prints, prints)):
        placed = PlacedImages.of(sources, rows, prints, evidence.split, has_pile)

    # "None of these" is learned as one more class, where it has labels.
    classes, labels = len(described), evidence.labels[rows[labelled]]
    columns = classes + bool((labels == NONE_OF_THESE).any())
    labels = labels.masked_fill(labels == NONE_OF_THESE, classes)
    described = torch.cat([described, described.new_zeros(columns - classes)])
    prior = log_prior(rows_of((evidence.labelled_prior, evidence.pile_prior), rows), described)
    layout, smooth_prior = placed.layout(prior)

    leaders, copied = near_copies(placed.sketches, labelled, labels)
    leads = leaders == torch.arange(len(leaders), device=leaders.device)
    taught, answers = labelled[leads], labels[leads]
    given = torch.zeros_like(prior).index_put((taught, answers), prior.new_ones(()))
    possible = described | (given.sum(0) > 0)

    trust = _trust(prior[taught], answers, described)
    excluded = IMPOSSIBLE * ~possible
    logits = NAMES * trust * smooth_prior + excluded
    # The discriminant takes over from the mixture as the images get labels.
    complete = round((len(labelled) / len(rows)) ** 2, 2)
    # A mean of n images is worth n / (n + 1) of the true one.
    sharpness = complete * DISCRIMINANT * len(taught) / max(len(taught) + int(given.any(0).sum()), 1)
    process = discriminant = mixture = None
    untaught = (given.sum(1) == 0).nonzero()[:, 0].split(BLOCK)
    if len(taught):
        process, held_out = Process.fit(placed.points[taught], smooth_prior[taught], answers)
        logits[taught] += PROCESS * held_out
        for block in untaught:
            logits[block] += PROCESS * process(placed.points[block], smooth_prior[block])
    if complete:
        discriminant, held_out = Discriminant.fit(placed.points[taught], answers, columns)
        logits[taught] += sharpness * held_out
        for block in untaught:
            logits[block] += sharpness * discriminant(placed.points[block])
    listed = possible & (torch.arange(columns, device=prior.device) < classes)
    members = Members(placed.points, given, unlabelled & ~copied, listed, trust)
    if complete < 1:
        mixture, logits = fit_mixture(members, logits, 1 - complete)
    weights = torch.cat([NAMES * trust[None], trust.new_tensor([PROCESS, sharpness, 1 - complete])])
    scale = SCALE * _scale(SCALE * logits[taught], answers, given.sum(0) + has_pile)

    scorer = Scorer(layout, described, process, discriminant, mixture, weights, excluded, scale)
    of_a_class = members.free & (logits.argmax(1) < classes)
    typical, *others = choose_images(logits[:, :classes], given[:, :classes], of_a_class)
    likeness = Likeness.fit(placed.space.uncentred(rows_of(sources, rows[typical])), *others)
    # From each row as it was given to its image among the labelled ones, and on to that one's leader.
    own = (~unlabelled).cumsum(0)[places] - 1
    independent = torch.zeros_like(evidence.labels, dtype=torch.bool).index_put((rows[labelled],), leads)
    summary = Labelled(
        prints[places],
        evidence.labels[rows[places]],
        (scale * logits[labelled[leaders[own]], :classes]).log_softmax(1),
        independent & (evidence.labels != NONE_OF_THESE),
        has_pile,
    )
    return Posterior(scorer, summary, likeness, placed, smooth_prior)


def _trust(prior: Tensor, labels: Tensor, described: Tensor) -> Tensor:
    """The factor on the prior's logits, by how well they name the labelled images of described classes."""
    factors = torch.linspace(0, 2 * USUAL_TRUST, 15, device=prior.device)
    fit = _likelihoods(factors, prior, labels, described[labels], described)
    return (fit - ((factors - USUAL_TRUST) / TRUST_DEVIATION).square() / 2).softmax(0) @ factors


def _scale(logits: Tensor, labels: Tensor, counts: Tensor) -> Tensor:
    """The inverse temperature, from held-out images whose class has another label to go by."""
    steps = torch.linspace(-5, 5, 41, device=logits.device)
    factors = (SCALE_DEVIATION * steps).exp()
    fit = _likelihoods(factors, logits, labels, counts[labels] > 1, torch.ones_like(counts, dtype=torch.bool))
    return (fit - steps.square() / 2).softmax(0) @ factors


def _likelihoods(factors: Tensor, logits: Tensor, labels: Tensor, counted: Tensor, among: Tensor) -> Tensor:
    """The log-likelihood of the `counted` labels under each factor on the logits of the classes `among`."""
    logits, labels, counted = logits[:MOST_MEASURED], labels[:MOST_MEASURED, None], counted[:MOST_MEASURED]
    fits = []
    for factor in factors:
        right = (factor * logits).masked_fill(~among, -1e4).softmax(1).gather(1, labels)[:, 0]
        fits.append(
            (((1 - WRONG_LABELS) * right + WRONG_LABELS / among.sum().clamp_min(1)).log() * counted).sum()
        )
    return torch.stack(fits)
