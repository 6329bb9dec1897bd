"""Telling the user when a new class will be hard to tell from a seen one."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize, one_hot

from zsl.classification.classifier import Classifier
from zsl.classification.holdout import quietly
from zsl.classification.method import Method
from zsl.data.splits import place_in_class
from zsl.errors import ZslWarning

IMAGES_A_CLASS = 5
LEAST_CORRELATION = 0.7
LEAST_HEIGHT = 0.7
MOST_NAMED = 10


def warn_of_look_alikes(
    model: Method, new: Classifier, added: Mapping[Any, int], seen: Mapping[Any, int]
) -> None:
    """Warn of each `added` class that resembles a `seen` one. Both map names to their classifiers' columns.

    A classifier's profile is its mean score on each seen class's images. A new class resembles the class at
    that profile's peak if the class's own description gives a like profile, with hardly a higher peak.
    """
    kept = model.kept_
    places = np.flatnonzero(place_in_class(kept.labels) < IMAGES_A_CLASS)
    images, labels = model.features_of(places), torch.from_numpy(kept.labels[places])
    shares = normalize(one_hot(labels).float(), p=1, dim=0)

    def profiles(classifier: Classifier) -> torch.Tensor:
        means = shares.T @ torch.from_numpy(classifier.decision_function(images))
        return means - means.mean(0)

    found = profiles(new)[:, list(added.values())]
    heights, peaks = found.max(0)
    nearest, which = peaks.unique(return_inverse=True)
    with quietly():
        described = {name: kept.descriptions[name] for name in kept.classes[nearest.numpy()].tolist()}
        own = profiles(model.predict_classifiers(described, strict=False))[:, which]
    correlations = (normalize(found, dim=0) * normalize(own, dim=0)).sum(0)
    alike = (correlations > LEAST_CORRELATION) & (heights > LEAST_HEIGHT * own.gather(0, peaks[None])[0])
    names, seen_names = list(added), {column: name for name, column in seen.items()}
    pairs = {
        names[at]: seen_names[int(peaks[at])]
        for at in correlations.argsort(descending=True).tolist()
        if alike[at] and int(peaks[at]) in seen_names
    }
    if pairs:
        named = [f"{str(new)!r} resembles {str(seen)!r}" for new, seen in pairs.items()]
        rest = f"; and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else ""
        message = (
            f"{'; '.join(named[:MOST_NAMED])}{rest}. Either of such a pair may be taken for the other, more "
            "often than any estimate says. A few example images of the new class help."
        )
        warnings.warn(message, ZslWarning, stacklevel=4)
