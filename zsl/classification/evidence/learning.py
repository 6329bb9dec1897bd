"""From the evidence to the posterior."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from zsl.classification.evidence.images import BLOCK, Evidence, distinct, fingerprints, near_copies
from zsl.classification.evidence.posterior import Posterior, filled
from zsl.classification.evidence.space import Space


@torch.no_grad()
def learn(evidence: Evidence, previous: Posterior | None = None) -> Posterior:
    e, classes = evidence, len(evidence.described)
    prints, pile_prints = fingerprints(e.labelled), fingerprints(e.pile)
    if not len(prints) + len(pile_prints):
        none = e.labelled_prior
        return Posterior(None, e.described, 1.0, none, none, none, none, prints, e.labels, none, prints > 0)
    rows, places = distinct(prints)
    others = distinct(pile_prints)[0]
    others = others[~torch.isin(pile_prints[others], prints)]
    space = Space.fit(torch.cat([e.labelled[rows], e.pile[others[:8192]]]), e.split)
    labelled, labels = space(e.labelled[rows]), e.labels[rows]
    pile = torch.cat([space(e.pile[block]) for block in others.split(BLOCK)])
    leaders, copied = near_copies(labelled, labels, pile)
    leads = (leaders == torch.arange(len(rows), device=rows.device)) & (labels >= 0)
    images = torch.cat([labelled, pile[~copied]])
    prior = filled(torch.cat([e.labelled_prior[rows], e.pile_prior[others[~copied]]]), e.described)
    given = one_hot(labels.clamp_min(0), classes) * leads[:, None]
    factors = torch.linspace(0, 1.3, 14).to(prior)
    fit = torch.stack([((f * prior[: len(rows)]).log_softmax(1) * given).sum() for f in factors])
    trust = float((fit - (factors - 0.7).square() / 0.32).softmax(0) @ factors)
    logits = trust * prior
    for _ in range(5):
        shares = (logits / 2).softmax(1)
        shares[: len(rows)] = given
        sums, mass = shares.T @ images, shares.sum(0)
        dots, squares = images @ sums.T, sums.square().sum(1)
        cosines = (dots - shares) / (squares - 2 * shares * dots + shares.square()).clamp_min(1e-4).sqrt()
        worth = _worth(mass - shares)
        logits = trust * prior + 30 * worth * (cosines - 0.25 * worth)
    own = torch.zeros_like(prints, dtype=torch.bool).index_put((rows,), leads)
    usual = cosines.amax(1)[:1000].sort().values
    directions, offsets = 30 * _worth(mass)[:, None] * normalize(sums), -7.5 * _worth(mass).square()
    held_out = logits[leaders[places]].log_softmax(1)
    return Posterior(
        space,
        e.described,
        trust,
        directions,
        offsets,
        normalize(sums),
        usual,
        prints,
        labels[places],
        held_out,
        own,
    )


def _worth(images: Tensor) -> Tensor:
    return (images.clamp_min(0) / (images + 2)).sqrt()
