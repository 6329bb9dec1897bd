"""All that can be told about a data set and a model's settings before a long step."""

import os
from collections import Counter
from collections.abc import Iterator

from zsl.classification.build import check_settings
from zsl.classification.model import ZeroShotEstimator
from zsl.data.checks import Finding, class_findings, description_findings, image_findings, text_of
from zsl.data.dataset import ImageData
from zsl.data.downloads import GOOGLE_NEWS, find
from zsl.errors import ZslError, listed
from zsl.experiments.classification.report import ds_kernel_of
from zsl.features.text.word_vectors import load_word_vectors, word_vectors_path
from zsl.features.text.words import count_words
from zsl.kernels import DSKernel

_MANY_MISSING = 0.5


def findings(data: ImageData, model: ZeroShotEstimator, joined: bool) -> Iterator[Finding]:
    """`joined` says that every class has a description, without which the model cannot be tried."""
    yield from class_findings(data)
    yield from description_findings(data)
    try:
        yield from _vector_findings(data, ds_kernel_of(model))
        if joined:
            check_settings(model, data)
    except ZslError as error:
        yield Finding("error", str(error))
    yield from image_findings(data)


def _vector_findings(data: ImageData, kernel: DSKernel | None) -> Iterator[Finding]:
    path = None if kernel is None else kernel.vectors
    texts = {name: text for name, description in data.descriptions.items() if (text := text_of(description))}
    if not texts:
        return
    if not (path or os.environ.get("ZSL_WORD_VECTORS") or find(GOOGLE_NEWS.path)):
        yield Finding(
            "note", "No word vectors are at hand, so no word was looked up. Only text_kernel=ds needs them."
        )
        return
    vectors, file = load_word_vectors(path), word_vectors_path(path).name
    words = sum((Counter(count_words(text)) for text in texts.values()), Counter())
    missing = [word for word, _ in words.most_common() if vectors.find(word) is None and not word.isdigit()]
    share = vectors.share_missing(list(texts.values()))
    commonest = f", most often {listed(missing, 15)}" if missing else ""
    yield Finding("note", f"{share:.1%} of the words have no vector in {file}{commonest}.")
    if poor := [name for name, text in texts.items() if vectors.share_missing([text]) > _MANY_MISSING]:
        yield Finding("warning", f"Most words have no vector in the descriptions of {listed(poor, 20)}.")
