import numpy as np
import pytest
import torch

import zsl
from zsl import ZslError, storage
from zsl.features import CLSI, Tfidf

BIRDS = [("red wing beak feather",), ("blue wing beak nest",), ("red feather nest song",)]
FLOWERS = [("pink petal stem leaf",), ("white petal stem thorn",), ("pink leaf thorn root red",)]
NEW = [("red petal wing",), ("song thorn", "blue root")]


def test_coordinates_are_least_squares_in_each_clusters_leading_vectors():
    tfidf = Tfidf().fit(BIRDS + FLOWERS)
    basis = np.vstack([np.linalg.svd(tfidf.transform(group).numpy())[2][:2] for group in (BIRDS, FLOWERS)])
    expected = np.linalg.lstsq(basis.T, tfidf.transform(NEW).numpy().T, rcond=None)[0].T
    found = CLSI(n_clusters=2, keep=0.6).fit(BIRDS + FLOWERS).transform(NEW).numpy()
    assert found.shape == (2, 4)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-5)  # signs and order are free


def test_one_cluster_kept_whole_preserves_the_seen_texts_products():
    seen = BIRDS + FLOWERS
    found, plain = (features.fit(seen).transform(seen) for features in (CLSI(n_clusters=1, keep=1), Tfidf()))
    torch.testing.assert_close(found @ found.T, plain @ plain.T)


def test_identical_texts_too_many_clusters_and_unknown_words_do_no_harm(recwarn):
    fitted = CLSI(n_clusters=9).fit([BIRDS[0], BIRDS[0], FLOWERS[0], ("the",)])
    known, unknown = fitted.transform([BIRDS[0], ("quartz",)])
    assert known.abs().sort().values.tolist() == pytest.approx([0, 1], abs=1e-5)
    assert not unknown.any()
    assert not recwarn


def test_it_survives_saving(tmp_path):
    fitted = CLSI(n_clusters=2).fit(BIRDS + FLOWERS)
    storage.save(fitted, tmp_path / "clsi.pt")
    assert torch.equal(zsl.load(tmp_path / "clsi.pt").transform(NEW), fitted.transform(NEW))


@pytest.mark.parametrize("settings", [{"keep": 0}, {"keep": 80}, {"n_clusters": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ZslError):
        CLSI(**settings)
