import textwrap

import numpy as np
import pytest
from sklearn.utils import murmurhash3_32

from zsl.features.text.articles import ArticleReader, name_terms, sentences_of
from zsl.features.text.words import words_of

CAR = "The Zephyr is a saloon car. Sales began in 1951. Its roof is white, with dark stripes. Built in Essex."


def read(*texts):
    views = ArticleReader(None).fit([(CAR,)]).read(["x"], [texts])
    return {view: dict(zip(*bags[0], strict=True)) for view, bags in views.items()}


def weight(reading, view, term):
    return reading[view].get(murmurhash3_32(term), 0) ** 2


def test_each_view_weighs_its_own_sentences():
    reading = read(CAR)
    assert weight(reading, "words", "is") == pytest.approx(2)
    assert [weight(reading, "lead", word) for word in ("saloo", "roof", "is")] == pytest.approx([1, 1 / 3, 0])
    assert [weight(reading, "opening", word) for word in ("saloon", "roof")] == [1, 0]
    assert weight(reading, "appearance", "roof") > 20 * weight(reading, "appearance", "essex")


def test_a_pair_has_no_order():
    assert read("A white roof.")["pairs"].keys() == read("The roof is white.")["pairs"].keys() != set()


def test_each_of_several_texts_has_its_own_lead():
    reading = read(CAR, "A limousine.")
    assert weight(reading, "opening", "limousin") == weight(reading, "opening", "saloon") == 1


def test_line_wrapping_makes_no_difference():
    assert read(textwrap.fill(CAR, 20).replace("\n", "\r\n")) == read(CAR)


@pytest.mark.parametrize(
    "text", ["word " * 2000 + "end", "赤い鳥。" * 50 + "青" * 1500, "Title\n\nOne! Two? 3.5 cm."]
)
def test_no_word_is_lost(text):
    sentences = sentences_of(text)
    assert [word for sentence in sentences for word in words_of(sentence)] == words_of(text)
    assert len(sentences) > 3
    assert max(map(len, sentences)) <= 600


def test_a_text_without_words_reads_as_nothing():
    assert not any(read("?! \ud800")[view] for view in ("words", "lead", "pairs"))


def test_a_name_has_no_numbers():
    assert name_terms("073.Blue_Jay") == name_terms("blue jay") == name_terms("BLUE-JAY 2")
    assert not name_terms(np.int64(73))
