import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy.io import savemat

import zsl
from zsl.classification import ZeroShotClassifier
from zsl.data.formats import array_files, images
from zsl.data.sets.own import load_own
from zsl.experiments.classification import own
from zsl.features import Pixels

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("folder")]
EXTRACTOR = Pixels(size=2, colour=True)


def scores(run):
    classifier = zsl.load(f"{run}/model.pt").classifier("all")
    values = classifier.predict_proba(EXTRACTOR.extract(sorted(Path("new").iterdir())))
    return dict(zip(map(str.lower, classifier.classes_), values.T, strict=True))


def assert_same_model(tolerance=1e-6):
    expected, found = scores("run"), scores("again")
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[name] for name in expected], list(expected.values()), atol=tolerance)


def keep_classes(count):
    for path in sorted(Path("photos").iterdir())[count:]:
        shutil.rmtree(path)


def test_a_run_estimates_on_held_out_classes_and_then_fits_them_all():
    report = json.loads(Path("run/metrics.json").read_text())
    assert report["methods"].keys() == {"dt", "svm_dt", "svm_dt_anchored"}
    assert report["methods"][report["selected"]]["mau"] > 0.9
    assert len(report["split"]["folds"]) == 4
    assert report["split"]["chance"] == pytest.approx((1 / 3 + 3 / 2) / 4)
    model = zsl.load("run/model.pt")
    assert (len(model.classes_), len(model.centre_rows_)) == (9, 90)
    assert list(model.new_descriptions_) == ["lime blue", "red yellow"]
    assert torch.load("run/model.pt", weights_only=True)["format"] == "zsl"


def test_files_as_people_save_them_give_the_same_model(train):
    lines = Path("flags.csv").read_text().replace(",", " ; ").splitlines()
    rows = [line[:5].upper() + line[5:] for line in lines[:0:-1]]
    Path("flags.csv").write_text("\r\n".join(["Flags;", ";", " Class ;DESCRIPTION", *rows, ";"]), "utf-8-sig")
    for number, path in enumerate(sorted(Path("photos").rglob("*.png"))):
        image, exif = Image.open(path).convert("RGB"), Image.Exif()
        exif[0x0112] = 6
        path.unlink()
        if number % 3 == 0:
            image.convert("CMYK").save(path.with_suffix(".TIF"))
        elif number % 3 == 1:
            image.convert("RGBA").save(path.with_suffix(".PNG"))
        else:
            image.rotate(90, expand=True).save(path, exif=exif)
            assert ImageOps.exif_transpose(Image.open(path)).size == image.size
    Path("photos/.DS_Store").write_bytes(b"\0")
    Path("photos/red lime").rename("photos/Red Lime ")
    train()
    assert_same_model(tolerance=1e-3)  # the classes are in another order, so sums round otherwise


def test_a_large_features_file_reaches_the_estimator_as_a_memory_map(train, monkeypatch):
    data, fit, given = load_own("flags.csv", "photos"), ZeroShotClassifier.fit, []
    np.savez("f.npz", features=EXTRACTOR.extract(data.images), labels=data.labels)
    monkeypatch.setattr(array_files, "MAP_ABOVE_BYTES", 10)
    monkeypatch.setattr(own, "MOST_ESTIMATE_IMAGES", 45)
    monkeypatch.setattr(
        ZeroShotClassifier, "fit", lambda *call, **more: given.append(call[1]) or fit(*call, **more)
    )
    train("data.images=null", "data.features=f.npz", "folds=2", "fold=1")
    assert [type(features) for features in given if len(features) == 90] == [np.memmap]
    assert json.loads(Path("again/metrics.json").read_text())["split"]["images"] == 45
    assert_same_model()


def test_folds_never_train_on_a_held_out_class(monkeypatch):
    monkeypatch.setattr(own, "MOST_ESTIMATE_IMAGES", 54)
    data = load_own("flags.csv", "photos")
    splits = own.held_out_splits(data, 5, None)
    assert sorted(name for split in splits for name in split.unseen_classes) == data.classes
    for split in splits:
        assert set(data.labels[split.train]) == set(data.classes) - set(split.unseen_classes)
        assert sorted(data.labels[split.test_unseen]) == sorted(split.unseen_classes * 6)
        assert not set(split.train) & set(split.test_seen)


@pytest.mark.parametrize("model", [[], ["model=cv", "model.encoder=null"]])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_very_few_classes_still_give_a_model(train, command, count, model):
    keep_classes(count)
    lines = Path("flags.csv").read_text().splitlines()
    wanted = ("class", "red lime", *(path.name for path in Path("photos").iterdir()))
    Path("flags.csv").write_text("\n".join(line for line in lines if line.startswith(wanted)))
    output = train("folds=5", "fold=0", *model).out
    assert "S, classes with labelled images" in output and "U, " not in output
    assert "blue lime" in command("predict", "again", "photos/blue lime/0.png").out.splitlines()[1][20:]


def test_one_image_a_class_is_enough(train, command):
    for path in Path("photos").rglob("[1-9].png"):
        path.unlink()
    assert "Under 5 images" in train("folds=2").err
    assert len(command("predict", "again", "new").out.splitlines()) == 7


def test_the_tuned_model_is_saved_and_takes_new_classes(train, command):
    train("model=cv", "model.encoder=null", "model.repeats=1")
    command("add-class", "again", "yellow lime", "--text", "A flag of upperyellow above lowerlime.")
    model = zsl.load("again/model.pt")
    predicted = model.classifier("new").predict(EXTRACTOR.extract(sorted(Path("new").iterdir())))
    assert predicted[:4].tolist() == ["lime blue", "lime blue", "red yellow", "red yellow"]
    assert list(model.new_descriptions_) == ["lime blue", "red yellow", "yellow lime"]
    assert isinstance(model, zsl.ZeroShotClassifierCV)


def test_in_a_fold_a_text_with_no_known_word_is_only_a_warning(train):
    text = Path("flags.csv").read_text().replace("A flag of upperblue above lowerlime", "Qwerty zxcvb")
    Path("flags.csv").write_text(text)
    assert "'blue lime' has no word that the model knows" in train("folds=4", "fold=0").err
    assert Path("again/model.pt").exists()


@pytest.mark.parametrize(
    ("change", "override", "message"),
    [
        (("blue red,", "blue rde,"), "seed=0", "no description of 'blue red'"),
        (("A flag of upperred above loweryellow", "Qwerty"), "seed=0", "'red yellow' has no word that"),
        (("", ""), "folds=1", "folds must be 2 or more"),
        (("", ""), "model.svm_c=-1", "svm_c must be"),
        (("", ""), "data.descriptions=none.csv", "no descriptions at none.csv"),
    ],
)
def test_bad_input_is_refused_before_the_long_step(train, refusal, monkeypatch, change, override, message):
    monkeypatch.setattr(Pixels, "plan", lambda _: pytest.fail("the extraction started"))
    Path("flags.csv").write_text(Path("flags.csv").read_text().replace(*change))
    assert message in refusal(train, override)


def test_an_image_past_the_limit_is_refused_before_the_long_step(train, refusal, monkeypatch):
    monkeypatch.setattr(Pixels, "plan", lambda _: pytest.fail("the extraction started"))
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    Image.new("RGB", (11, 10)).save("photos/yellow red/z.png")
    assert "z.png has more than 100 pixels" in refusal(train)


def test_a_kernel_too_large_for_memory_is_refused_before_the_long_step(train, refusal, monkeypatch):
    monkeypatch.setattr(Pixels, "plan", lambda _: pytest.fail("the extraction started"))
    monkeypatch.setattr("zsl.arrays.free_memory", lambda device: 1000)
    assert "A kernel on 90 images of 9 classes needs" in refusal(train)


def test_a_full_disk_leaves_the_earlier_model_and_results(train, refusal, full_disk):
    before = {path: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}
    with full_disk(2000):
        message = refusal(train, "output_dir=run", "model.svm_c=1")
    assert "Could not write" in message
    assert {path: path.read_bytes() for path in Path("run").iterdir() if path.is_file()} == before


def test_xlsa17_runs_on_its_own_split(command):
    data = load_own("flags.csv", "photos")
    colours = ["red", "lime", "blue", "yellow"]
    attributes = [[part == colour for part in name.split() for colour in colours] for name in data.classes]
    rows = np.arange(1, 91).reshape(9, 10)
    seen, unseen = rows[[0, 1, 3, 5, 6, 7]], rows[[2, 4, 8]]
    parts = {"trainval_loc": seen[:, :8], "test_seen_loc": seen[:, 8:], "test_unseen_loc": unseen}
    content = {"att": np.array(attributes, float).T, "allclasses_names": np.array(data.classes, object)}
    savemat("att_splits.mat", content | {key: part.reshape(-1, 1) for key, part in parts.items()})
    savemat("res101.mat", {"features": EXTRACTOR.extract(data.images).T, "labels": (rows.ravel() + 9) // 10})
    command("train", "+experiment=xlsa17", "data.folder=.", "output_dir=again")
    report = json.loads(Path("again/metrics.json").read_text())
    assert report["split"]["folds"] == ["proposed"]
    assert report["methods"]["dt"]["mau"] > 0.75  # guessing gives a third


def test_a_run_into_a_used_folder_keeps_what_was_added_and_names_what_is_stale(train, command, refusal):
    command("add-class", "run", "banner", "--text", "A flag of upperyellow above lowerlime.")
    assert "'banner'" in refusal(train, "output_dir=run")
    assert "banner" in zsl.load("run/model.pt").new_descriptions_
    printed = train("output_dir=run", "--force").err
    [stale] = [line for line in printed.splitlines() if "from before this run" in line]
    assert "'confusion.png'" in stale and "model.pt" not in stale
    assert "warning" not in train("output_dir=run").err.replace(stale, "")


def test_unlabelled_images_are_learned_from_as_by_fit(train):
    Path("new").rename("photos/_unlabeled")
    train()
    assert zsl.load("again/model.pt").unlabelled_count_ == 6


def test_a_fault_during_a_run_prints_nothing_but_its_line(train, refusal, capsys):
    refusal(train, "data.descriptions=none.csv")
    assert capsys.readouterr().err == ""


def test_a_folder_of_splits_is_trained_on_its_train_part(train):
    Path("splits").mkdir()
    Path("photos").rename("splits/train")
    assert "splits/train: each folder in it is a class" in train("data.images=splits").out


def test_a_group_that_nothing_reads_is_a_warning(train):
    untuned = ["model=cv", "model.encoder=null", "model.repeats=0"]
    assert "Nothing in this run uses solver" in train(*untuned, "solver=bregman").err
    assert "Nothing in this run" not in train("solver=lbfgs", "adjust.zeta=1").err


def test_no_arguments_give_the_help(command, capsys):
    with pytest.raises(SystemExit):
        command("train")
    assert "usage: zsl train" in capsys.readouterr().out
