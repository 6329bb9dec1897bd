import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from zsl.features import Tfidf
from zsl.features.text.words import words_of

TEXTS = ["A red bird with red wings.", "The blue bird sings", "wings of a black crow, 30 cm"]
SEEN = [(text,) for text in TEXTS]


def test_agrees_with_scikit_learn():
    ours = Tfidf(stem=False, drop_stop_words=False).fit(SEEN)
    theirs = TfidfVectorizer(sublinear_tf=True).fit(TEXTS)
    texts = [*TEXTS, "red red red crow unheard"]
    assert ours.vocabulary_ == theirs.get_feature_names_out().tolist()
    np.testing.assert_allclose(
        ours.transform([(text,) for text in texts]), theirs.transform(texts).toarray(), atol=1e-6
    )


def test_stems_and_drops_stop_words_unless_told_not_to():
    assert Tfidf().terms("The wings and a winged X") == {"wing": 2}
    assert Tfidf(False, False, 1).terms("letter A with") == {"letter": 1, "a": 1, "with": 1}


def test_several_texts_count_alike_whatever_their_length():
    features = Tfidf().fit(SEEN)
    both, red, blue = features.transform([("red " * 50, "blue"), ("red",), ("blue",)])
    np.testing.assert_allclose(both, (red + blue) / 2**0.5, atol=1e-6)
    assert not features.transform([("unheard",)]).any()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Black_footed, B-52!", ["black", "footed", "b", "52"]),
        ("GRU\u0308N Gr\u00fcn \ufb01n", ["grün", "grün", "fin"]),
        ("Синяя птица", ["синяя", "птица"]),
        ("青い鳥 jay", ["青", "い", "鳥", "jay"]),
        ("नीली चिड़िया।", ["नीली", "चिड़िया"]),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of(text) == words
