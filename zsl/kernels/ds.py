"""The distributional semantic kernel."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor

from zsl.data.formats.vector_files import file_holding
from zsl.errors import DataError, SettingError, UnreadableFileError
from zsl.features.locations import located, portable
from zsl.features.text.base import Texts
from zsl.features.text.word_vectors import WordVectors, load_word_vectors, word_vectors_path
from zsl.kernels.descriptions import VectorView
from zsl.kernels.linear import LinearKernel
from zsl.storage import stored


@stored("ds_kernel", "vectors", "file_", "checksum_", "sums_")
@dataclass
class DSKernel:
    """A kernel between texts through their words' vectors: g(D, D′) = FᵀV V′ᵀF′, the paper's Eq. 10.

    F is a text's word counts and V those words' unit vectors.
    Raw, that mostly measures the texts' lengths, so it is normalised as in `VectorView`. `vectors` is a file;
    with none, it is `ZSL_WORD_VECTORS`, or else the GoogleNews download. A saved model holds its name and
    checksum but not its path, and finds a file that has moved through `ZSL_WORD_VECTORS`.
    """

    vectors: str | os.PathLike[str] | None = None
    file_: str | Path = field(init=False, repr=False, compare=False)
    checksum_: str = field(init=False, repr=False, compare=False)
    sums_: VectorView = field(init=False, repr=False, compare=False)

    def check(self, descriptions: Sequence[object]) -> None:
        if not isinstance(descriptions[0], tuple):
            raise SettingError(
                "The DS kernel reads words, and these descriptions are vectors. Use text_kernel=linear."
            )
        load_word_vectors(self.vectors)

    def fit(self, descriptions: Sequence[Texts]) -> "DSKernel":
        self.check(descriptions)
        fitted, vectors = copy(self), load_word_vectors(self.vectors)
        fitted.file_, fitted.checksum_ = word_vectors_path(self.vectors), vectors.checksum
        sums = vectors.embed(descriptions)
        if not sums.any():
            raise DataError(
                f"No word of the descriptions is in {fitted.file_}. Use vectors of their language."
            )
        fitted.sums_ = VectorView(LinearKernel()).fit(sums)
        return fitted

    def compare(self, descriptions: Sequence[Texts]) -> Tensor:
        sums = self.word_vectors().embed(descriptions)
        similarities = self.sums_.compare(sums)
        return similarities * sums.any(1, keepdim=True).to(similarities)

    def for_saving(self) -> "DSKernel":
        saved = copy(self)
        vars(saved).update(
            {key: portable(vars(self)[key]) for key in vars(self).keys() & {"vectors", "file_"}}
        )
        return saved

    def word_vectors(self) -> WordVectors:
        """The word vectors that the kernel was fitted with. Any others are refused."""
        places = [located(place) for place in (self.file_, os.environ.get("ZSL_WORD_VECTORS")) if place]
        present = [place for place in places if file_holding(place)]
        for place in present:
            if (vectors := load_word_vectors(place)).checksum == self.checksum_:
                return vectors
        fault = f"{present[-1]} holds other ones" if present else "they are not there now"
        raise UnreadableFileError(
            f"The model was trained with the word vectors {places[0]} (SHA-256 {self.checksum_[:12]}), "
            f"and {fault}. Set ZSL_WORD_VECTORS to a copy of that file."
        )
