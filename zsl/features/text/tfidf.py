"""TF-IDF."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from zsl.errors import DataError, check_number
from zsl.features.text.base import Texts, mean_direction
from zsl.features.text.words import count_words, stem_of
from zsl.storage import stored


@stored("tfidf", "stem", "drop_stop_words", "min_word_length", "idf_", "vocabulary_")
@dataclass
class Tfidf:
    """(1 + ln count) × inverse document frequency, over the words of the seen descriptions.

    The Porter stemmer and the stop words are English. They do little harm to other languages.
    """

    stem: bool = True
    drop_stop_words: bool = True
    min_word_length: int = 2
    vocabulary_: list[str] = field(init=False, repr=False, compare=False)
    idf_: Tensor = field(init=False, repr=False, compare=False)

    def fit(self, descriptions: Sequence[Texts]) -> "Tfidf":
        from sklearn.feature_extraction import DictVectorizer  # slow to import
        from sklearn.feature_extraction.text import TfidfTransformer

        check_number("min_word_length", self.min_word_length, least=1)
        # A class is one document, so that its having many texts does not make its own words common.
        terms = [self.terms("\n".join(texts)) for texts in descriptions]
        if not any(terms):
            raise DataError("The descriptions hold only stop words and very short words. Write fuller ones.")
        counter = DictVectorizer()
        fitted = copy(self)
        fitted.idf_ = torch.from_numpy(TfidfTransformer().fit(counter.fit_transform(terms)).idf_).float()
        fitted.vocabulary_ = list(counter.feature_names_)
        return fitted

    def transform(self, descriptions: Sequence[Texts]) -> Tensor:
        return mean_direction(descriptions, self._weights)

    def terms(self, text: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for word, count in count_words(text, self.drop_stop_words, self.min_word_length).items():
            counts[stem_of(word) if self.stem else word] += count
        return counts

    def _weights(self, texts: list[str]) -> Tensor:
        from sklearn.feature_extraction import DictVectorizer

        counter = DictVectorizer(dtype=np.float32).fit([dict.fromkeys(self.vocabulary_, 1)])
        counts = counter.transform([self.terms(text) for text in texts])
        counts.data = 1 + np.log(counts.data)
        return torch.from_numpy(counts.toarray()).to(self.idf_.device) * self.idf_
