import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.io import savemat

import zsl
from zsl.features import Pixels

pytestmark = pytest.mark.usefixtures("folder")
PREDICT = ["predict", "run/model.pt"]
NEW = ["new/lime blue 0.png", "new/red yellow 1.png"]


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_table_csv_and_json_tell_the_models_own_probabilities(command):
    classifier = zsl.load("run/model.pt").classifier("all")
    expected = classifier.predict_proba(Pixels(2, colour=True).extract(NEW))
    table = command(*PREDICT, *NEW, "--top", "3").out.splitlines()
    command(*PREDICT, *NEW, "--top", "3", "--output", "out/p.CSV")
    command(*PREDICT, *NEW, "--top", "3", "--output", "p.json")
    rows, records = rows_of("out/p.CSV"), json.loads(Path("p.json").read_text())["predictions"]
    assert [(row["image"], row["rank"]) for row in rows] == [(image, rank) for image in NEW for rank in "123"]
    best = classifier.classes_[np.argsort(-expected)[:, :3]].ravel().tolist()
    assert [row["class"] for row in rows] == [c["class"] for each in records for c in each["classes"]] == best
    np.testing.assert_allclose([float(row["probability"]) for row in rows[::3]], expected.max(1), atol=1e-6)
    assert all(row["class"] in line[20:] for row, line in zip(rows, table[1:], strict=True))


@pytest.mark.parametrize(("among", "count"), [("new", 2), ("seen", 9), ("all", 11)])
def test_among_chooses_the_classes(command, among, count):
    command(*PREDICT, NEW[0], "--among", among, "--top", "99", "--output", "p.csv")
    assert len(rows_of("p.csv")) == count
    assert sum(float(row["probability"]) for row in rows_of("p.csv")) == pytest.approx(1, abs=1e-4)


def test_images_folders_and_features_mix(command):
    features = Pixels(2, colour=True).extract(NEW)
    np.save("f.npy", features)
    np.savez("f.npz", features=features, files=["a", "b"])
    Path("new/.DS_Store").touch()
    command(*PREDICT, "new", "f.npy", "f.npz", "--among", "new", "--output", "p.csv")
    found = {row["image"]: row["class"] for row in rows_of("p.csv")}
    assert len(found) == 10
    for names in (NEW, ["f.npy[0]", "f.npy[1]"], "ab"):
        assert [found[name] for name in names] == ["lime blue", "red yellow"]


def test_packed_images_and_matlabs_columns_are_classified(command):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(
        pa.table({"image": [{"bytes": Path(name).read_bytes()} for name in NEW]}), "t.parquet"
    )
    savemat("f.mat", {"features": Pixels(2, colour=True).extract(NEW).T})
    command(*PREDICT, "t.parquet", "f.mat", "--among", "new", "--output", "p.csv")
    assert [row["class"] for row in rows_of("p.csv")] == ["lime blue", "red yellow"] * 2


def test_transductive_predictions_are_labelled(command):
    images = [str(path) for path in sorted(Path("new").glob("[lr]*"))]
    command(*PREDICT, *images, "--among", "new", "--transductive", "--output", "p.csv")
    assert [row["class"] for row in rows_of("p.csv")] == ["lime blue"] * 2 + ["red yellow"] * 2
    assert "transductive probability" in rows_of("p.csv")[0]


@pytest.mark.slow
def test_odd_names_stay_text(train, command, folder):
    odd = {"red blue": "=1+1", "red lime": "../x", "blue red": "$\\frac$ [/b]", "lime red": "\x1b[2Jメジロ"}
    text = Path("flags.csv").read_text()
    for name, other in odd.items():
        text = text.replace(f"\n{name},", f"\n{other},")
    Path("flags.csv").write_text(text, "utf-8")
    rows = [f"{path},{odd.get(path.parent.name, path.parent.name)}" for path in Path("photos").glob("*/*")]
    Path("labels.csv").write_text("\n".join(["path,label", *rows]), "utf-8")
    shutil.copy(NEW[0], "@a.png")
    before = set(folder.parent.rglob("*"))
    train("data.images=labels.csv", "folds=2")
    assert all(path.is_relative_to(folder / "again") for path in set(folder.parent.rglob("*")) - before)
    command("predict", "again", "@a.png", "--top", "99", "--output", "p.csv")
    assert {"'=1+1", "../x"} < {row["class"] for row in rows_of("p.csv")}
    assert rows_of("p.csv")[0]["image"] == "'@a.png"
    assert "\\x1b[2Jメジロ" in command("predict", "again", "@a.png", "--top", "99").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cut.pt", "new"], "cut.pt is cut short"),
        (["foreign.pt", "new"], "foreign.pt is not a zsl model"),
        (["new", "run/model.pt"], "no model file at new"),
        (["run", "flags.csv"], "no features"),
        (["none.pt", "new"], "no model file at none.pt"),
        (["run", "wide.npy"], "wide.npy has 5 columns, and the model was trained on 12"),
        (["run", "nan.npy"], "nan.npy: row 0 (from 0) of `features` holds NaN"),
        (["run", "none"], "no file or folder at none"),
        (["run", "run/tensorboard"], "holds no images"),
        (["run", "new", "--top", "0"], "--top must be 1 or more"),
        (["run", "new", "--output", "run/model.pt"], "must name a .csv, .json or .html file"),
        (["run", "new", "--output", "flags.csv/p.csv"], "flags.csv is not a folder that can be written"),
        (["run", "flags.csv", "--output", "./flags.csv"], "is an input, and would be overwritten"),
        (["run", "new", "--format", "fiftyone"], "--output"),
        (["run", "new", "--device", "tpu"], "Unknown device"),
    ],
)
def test_bad_input_is_one_line(command, refusal, arguments, message):
    Path("cut.pt").write_bytes(Path("run/model.pt").read_bytes()[:3000])
    torch.save({"weight": torch.ones(2)}, "foreign.pt")
    np.save("wide.npy", np.ones((2, 5)))
    np.save("nan.npy", np.full((2, 12), np.nan))
    assert message in refusal(command, "predict", *arguments)


def test_a_model_of_features_asks_for_features(command, refusal):
    zsl.load("run/model.pt").set_params(image_features=None).save("run/model.pt")
    assert "trained on features" in refusal(command, *PREDICT, "new")


def test_a_full_disk_leaves_the_earlier_predictions(command, refusal, full_disk):
    Path("p.csv").write_text("earlier")
    with full_disk(2000):
        message = refusal(command, *PREDICT, "photos", "--top", "9", "--output", "p.csv", "--force")
    assert "Could not write p.csv (File too large)" in message
    assert Path("p.csv").read_text() == "earlier"


@pytest.mark.parametrize("name", [[], ["check"], ["add-class"], ["predict"]])
def test_help_does_not_wait_for_torch(name):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "zsl", *name, "--help"], capture_output=True
    )
    assert done.returncode == 0
    assert (b"examples:" if name else b"add-class") in done.stdout
    assert b"torch" not in done.stderr


def test_a_table_of_features_is_matched_by_its_column_names(command, refusal):
    import pandas as pd

    rows = np.eye(3).repeat(6, axis=0) + np.random.default_rng(0).normal(0, 0.05, (18, 3))
    frame = pd.DataFrame(rows, columns=["wing", "beak", "tail"]).assign(label=np.repeat(list("abc"), 6))
    frame.to_csv("f.csv")
    Path("d.csv").write_text("class,x,y\na,1,0\nb,0,1\nc,1,1")
    command("fit", "f.csv", "--descriptions", "d.csv", "--model", "classifier", "--output", "m.pt")
    frame[["tail", "wing", "beak"]].to_csv("new.csv", index=False)
    command("predict", "m.pt", "new.csv", "--output", "out.csv")
    assert pd.read_csv("out.csv")["class"].tolist() == frame["label"].tolist()
    frame[["wing", "beak"]].assign(toe=0.5).to_csv("new.csv")
    assert "no column 'tail'" in refusal(command, "predict", "m.pt", "new.csv")
