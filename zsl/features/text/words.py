"""Cutting a text into words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

# Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
# The vowel signs of the Indic and Thai scripts are not letters to `re`.
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+(?:[\u0900-\u0963\u0966-\u0e7f]+[^\W_{_UNSPACED}]*)*|[{_UNSPACED}]")


def words_of(text: str) -> list[str]:
    """In order and in lower case."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=2048)
def count_words(text: str, drop_stop_words: bool = True, min_length: int = 2) -> Mapping[str, int]:
    from gensim.parsing.preprocessing import STOPWORDS  # slow to import

    dropped = STOPWORDS if drop_stop_words else frozenset()
    return {
        word: count
        for word, count in Counter(words_of(text)).items()
        if word not in dropped and (len(word) >= min_length or _UNSPACED_CHARACTER.match(word))
    }


@lru_cache(maxsize=2**17)
def stem_of(word: str) -> str:
    from gensim.parsing.porter import PorterStemmer

    return PorterStemmer().stem(word)
