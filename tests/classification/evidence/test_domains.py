"""What docs/methods/evidence.md promises, on the stored features of seven domains."""

import json

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::zsl.ZslWarning")

AT_LEAST = {
    **{"pile_0": 71, "pile_1": 82, "pile_4": 88, "labels_1": 76, "labels_4": 86, "labels_12": 90},
    **{"unequal": 66, "some_labelled": 75, "wrong_found": 85, "sure_right": 90, "interval_holds": 75},
    **{"listed_known": 92, "unlisted_unknown": 30, "named_known": 90},
}
AT_MOST = {"absurd": 1, "absurd_no_pile": 1, "wrong_cost": 3, "interval_width": 35}


def domain(data_dir, name):
    with np.load(data_dir / "domains" / f"{name}.npz") as stored:
        return stored["features"].astype(np.float32), stored["labels"]


def test_the_means_over_the_domains(data_dir, tmp_path):
    reports = []
    for name in "birds", "dtd", "eurosat", "flowers", "grocery", "pets", "steel":
        data = "data=features", f"data.file={data_dir}/domains/{name}.npz"
        main(["train", "+experiment=evidence", *data, "shots=[1,4,12]", f"output_dir={tmp_path / name}"])
        reports.append(json.loads((tmp_path / name / "metrics.json").read_text())["methods"])
        assert (tmp_path / name / "labels.png").exists()
    ours, rival = (
        100 * pd.DataFrame([each[key] for each in reports])
        for key in ("vision_language", "logistic_regression")
    )
    means = ours.mean()
    assert not {key: means[key] for key, least in AT_LEAST.items() if means[key] < least}
    assert not {key: means[key] for key, most in AT_MOST.items() if means[key] > most}
    assert means.suggested > means.random + 2.5
    assert (ours - rival)[["pile_1", "pile_4", "pile_12"]].min(axis=None) > -1


def test_an_absurd_class_takes_next_to_nothing(data_dir):
    x, y = domain(data_dir, "steel")
    four = np.isin(y, np.unique(y)[:4])
    x, y = x[four], y[four]
    model = zsl.VisionLanguageClassifier().fit(x[::10], y[::10]).add_classes(["banana"])
    assert np.mean(model.predict(x) == "banana") <= 0.01


def test_another_kind_of_thing_is_unknown_to_a_model_of_names_and_a_pile(data_dir):
    (x, y), (other, _) = domain(data_dir, "pets"), domain(data_dir, "grocery")
    model = zsl.VisionLanguageClassifier().add_classes(np.unique(y).tolist()).add_unlabelled(x[::2])
    assert model.classifier("all").is_known(x[1::2]).mean() > 0.9
    assert model.classifier("all").is_known(other).mean() <= 0.01


def test_one_wrong_example_among_five_takes_no_class_over(data_dir):
    x, y = domain(data_dir, "pets")
    names = np.unique(y)[::6]
    rows = [np.flatnonzero(y == name) for name in names]
    trained = np.concatenate([each[:5] for each in rows[1:]])
    model = zsl.VisionLanguageClassifier().fit(x[trained], y[trained])
    model.add_examples(x[[*rows[0][:5], rows[1][5]]], [names[0]] * 6)
    assert np.mean(model.predict(x[rows[1][6:]]) == names[1]) > 0.9
    assert model.label_errors(1).likelier[0] == names[1]
