import gzip
from collections import Counter

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from sklearn.preprocessing import normalize

import zsl
from zsl.errors import UnreadableFileError, ZslError
from zsl.features.text import word_vectors
from zsl.features.text.word_vectors import load_word_vectors
from zsl.kernels import DSKernel

WORDS = ["red", "crimson", "blue", "azure", "wing", "Tanager", "the"]
VECTORS = np.random.default_rng(0).normal(size=(7, 5)).astype(np.float32)
SEEN = [("The red, red wing",), ("blue wing of a tanager",), ("crimson azure",), ("red blue blue",)]


def write(path, vectors=VECTORS, binary=True, header=True):
    keyed = KeyedVectors(5)
    keyed.add_vectors(WORDS, vectors)
    keyed.save_word2vec_format(str(path), binary=binary, write_header=header)
    return path


def test_is_equation_10_normalised_and_centred(tmp_path):
    unit = dict(zip([word.lower() for word in WORDS], normalize(VECTORS), strict=True))
    texts = ["red red wing", "blue wing tanager", "crimson azure", "red blue blue", "azure wing wing"]
    sums = normalize([sum(n * unit[word] for word, n in Counter(text.split()).items()) for text in texts])
    centred = normalize(sums - sums[:4].mean(0))
    kernel = DSKernel(write(tmp_path / "v.bin")).fit(SEEN)
    compared = kernel.compare([*SEEN, ("Azure wing, unheard wing.",)])
    np.testing.assert_allclose(compared, centred @ centred[:4].T, atol=1e-5)
    assert not kernel.compare([("the unheard",)]).any()
    assert kernel.word_vectors().share_missing(["the red red blue unheard"]) == 0.25


def test_every_format_gives_the_same_vectors(tmp_path, monkeypatch):
    binary, packed = write(tmp_path / "v.bin"), tmp_path / "v.bin.gz"
    packed.write_bytes(gzip.compress(binary.read_bytes()))
    text, glove = (
        write(tmp_path / "v.vec", binary=False),
        write(tmp_path / "glove.txt", binary=False, header=False),
    )
    windows = tmp_path / "windows.txt"
    windows.write_bytes(glove.read_bytes().replace(b"\n", b"\r\n"))
    for path in binary, packed, text, glove, windows:
        loaded = load_word_vectors(path)
        assert list(loaded.row_of) == WORDS
        np.testing.assert_array_equal(loaded.vectors, VECTORS)
    monkeypatch.setattr(word_vectors, "MAPPED_FROM_BYTES", 0)
    mapped = load_word_vectors(write(tmp_path / "large.bin"))
    assert isinstance(mapped.vectors, np.memmap)
    assert torch.equal(mapped.embed(SEEN), load_word_vectors(binary).embed(SEEN))


def test_absent_cut_and_foreign_files_are_refused(tmp_path):
    with pytest.raises(UnreadableFileError, match=r"absent\.bin"):
        load_word_vectors(tmp_path / "absent.bin")
    cases = {
        "cut.bin": write(tmp_path / "v.bin").read_bytes()[:70],
        "notes.txt": b"a few words\n",
        "empty.txt": b"",
    }
    for name, content in cases.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(ZslError, match=name):
            load_word_vectors(tmp_path / name)


def test_a_saved_model_finds_its_own_vectors_and_no_others(tmp_path, monkeypatch):
    monkeypatch.delenv("ZSL_WORD_VECTORS", raising=False)
    path, new = write(tmp_path / "v.bin"), {"new": "azure wing"}
    model = zsl.ZeroShotClassifier(text_kernel=DSKernel(path)).fit(np.eye(4), range(4), dict(enumerate(SEEN)))
    expected = model.add_classes(new).new_classifier_.coefficients
    with pytest.warns(zsl.ZslWarning, match="not calibrated"):
        model.save(tmp_path / "model.pt")
    assert str(tmp_path).encode() not in (tmp_path / "model.pt").read_bytes()
    torch.testing.assert_close(
        zsl.load(tmp_path / "model.pt").predict_classifiers(new).coefficients, expected
    )
    moved = path.rename(tmp_path / "moved.bin")
    loaded = zsl.load(tmp_path / "model.pt")
    assert loaded.classifier().predict(np.eye(4)).tolist() == ["new"] * 4
    with pytest.raises(UnreadableFileError, match=r"v\.bin.*ZSL_WORD_VECTORS"):
        loaded.predict_classifiers(new)
    monkeypatch.setenv("ZSL_WORD_VECTORS", str(write(tmp_path / "other.bin", VECTORS + 1)))
    with pytest.raises(UnreadableFileError, match=r"other\.bin"):
        loaded.predict_classifiers(new)
    monkeypatch.setenv("ZSL_WORD_VECTORS", str(moved))
    torch.testing.assert_close(loaded.predict_classifiers(new).coefficients, expected)
