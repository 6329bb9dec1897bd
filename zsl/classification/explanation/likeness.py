"""What a new class resembles, for a model whose score is no sum over training images."""

from collections import Counter
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from zsl.classification.explanation.attribution import Explanation, TrainingImage, check_request
from zsl.classification.inputs.feature_rows import FeatureRows
from zsl.errors import ZslError


@torch.no_grad()
def explain_by_likeness(model: Any, name: Any, features: Any, top: int) -> Explanation:
    """The training images that the class scores highest or, given images, those that are most like them.

    An image's weight is how far it stands above the others, in standard deviations. A seen class's share is
    that of its images' squared weights.
    """
    check_request(model, name, top)
    if not model.__sklearn_is_fitted__():
        raise ZslError("The model has no training images to explain a class by. Fit it on labelled images.")
    kept = model.kept_
    if features is None:
        scores = model.classifier([name]).decision_function(kept.preparation.features_at(kept.positions))[
            :, 0
        ]
    else:
        one = getattr(features, "ndim", 2) == 1
        rows = FeatureRows(
            features[None] if one else features, kept.centres.device, model.n_features_in_, kept.preparation
        )
        if len(rows) == 0:
            raise ZslError("There is no image to explain. Give the features of one or more, or None.")
        total = torch.stack([rows[block].sum(0) for block in rows.blocks()]).sum(0)
        scores = (kept.centres @ normalize(total, dim=0)).cpu().numpy()
    weights = (scores - scores.mean()) / (scores.std() or 1)
    labels, above = model.trained_names(), np.flatnonzero(weights > 0)
    support: Counter[Any] = Counter()
    for at in above:
        support[labels[kept.labels[at]]] += float(weights[at]) ** 2  # type: ignore[assignment]
    return Explanation(
        name,
        [],
        [(label, value / support.total()) for label, value in support.most_common(top)],
        [
            TrainingImage(int(kept.rows[at]), labels[kept.labels[at]], float(weights[at]))
            for at in above[np.argsort(-weights[above], kind="stable")[:top]]
        ],
        model.image_names_ or {},
        by_likeness=True,
    )
