import gzip
import zipfile
from pathlib import Path

import numpy as np
import pytest

from zsl.data.formats.vector_files import read_vectors
from zsl.errors import AmbiguousInputError, UnreadableFileError

pytestmark = pytest.mark.usefixtures("files")

WORDS, VECTORS = ["red", "grün"], [[1, 0.5, -2], [0, 1, 3]]
TEXT = "red 1 0.5 -2\ngrün 0 1 3\n"
BINARY = b"2 3\n" + b"".join(
    f"{word} ".encode() + np.float32(row).tobytes() for word, row in zip(WORDS, VECTORS, strict=True)
)


def read(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    words, vectors = read_vectors(Path(name))
    return words, vectors.tolist()


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + TEXT, "\ufeff2 3\n" + TEXT, f"\n{TEXT}\n \n", TEXT.replace(" ", "\t"), TEXT + "red 9 9 9"],
)
def test_text_as_people_save_it(text):
    assert read("v.txt", text) == (WORDS, VECTORS)


def test_a_token_may_hold_spaces():
    assert read("v.txt", f". . . 1 2 3\n{TEXT}\xa0 1 1 1")[0] == [". . .", *WORDS, "\xa0"]


@pytest.mark.parametrize("row", ["flat 3", "flat 1 2 3 4", "flat 1 x 3", "flat 1 nan 3", "1 2 3"])
def test_a_wrong_row_is_refused_by_its_number(row):
    with pytest.raises(UnreadableFileError, match=r"v\.txt, row 3 "):
        read("v.txt", TEXT + row)


@pytest.mark.parametrize("content", [TEXT.encode(), BINARY])
def test_archives_are_opened_whatever_their_names(content):
    assert read("word2vec-300.gz", gzip.compress(content)) == (WORDS, VECTORS)
    with zipfile.ZipFile("v.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "About")
        archive.writestr("model", content)
    assert read("v.zip", Path("v.zip").read_bytes()) == (WORDS, VECTORS)


def test_one_of_several_in_a_zip_is_named_in_the_path():
    with zipfile.ZipFile("glove.zip", "w") as archive:
        archive.writestr("50d.txt", "red 1")
        archive.writestr("300d.txt", TEXT)
    with pytest.raises(AmbiguousInputError, match=r"as in glove\.zip/300d\.txt"):
        read_vectors(Path("glove.zip"))
    assert read_vectors(Path("glove.zip/300d.txt"))[1].tolist() == VECTORS
