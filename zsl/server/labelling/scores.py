"""The model's guess for every image of the pile, refreshed a block at a time."""

from typing import Any

import numpy as np

from zsl.server.labelling.pile import SAMPLE, Pile


class Scores:
    """An image keeps the guess of an earlier classifier until its turn comes.

    A classifier does not change, so `update` needs no lock.
    """

    def __init__(self, pile: Pile) -> None:
        self.pile = pile
        self.guess = np.full(len(pile), None, object)
        self.probability = np.zeros(len(pile))
        self.known = np.ones(len(pile), bool)
        self._rounds = np.zeros(len(pile), int)  # the round of the classifier that scored each image
        self._latest: tuple[int, Any] = 0, None

    @property
    def classifier(self) -> Any:
        return self._latest[1]

    @property
    def has_score(self) -> np.ndarray:
        return self._rounds > 0

    def use(self, classifier: Any) -> None:
        self._latest = self._latest[0] + 1, classifier

    def stale(self) -> np.ndarray:
        """The images that the latest classifier has not scored: the sample's, and then the oldest scores."""
        numbers = np.flatnonzero(self.pile.usable & (self._rounds < self._latest[0]))
        return numbers[np.where(numbers < SAMPLE, -1, self._rounds[numbers]).argsort(kind="stable")]

    def update(self, numbers: Any) -> np.ndarray:
        """Score these images, and return their probabilities."""
        if not len(numbers):
            return np.empty((0, 0))
        (latest, classifier), features = self._latest, self.pile.features[numbers]
        probabilities = classifier.predict_proba(features)
        self.known[numbers] = classifier.is_known(features) if classifier.can_tell_unknown else True
        self.guess[numbers] = classifier.classes_[probabilities.argmax(1)].tolist()
        self.probability[numbers], self._rounds[numbers] = probabilities.max(1), latest
        return probabilities
