"""Labels as the tools of this field write them."""

import json
from pathlib import Path

import numpy as np
import pytest

from zsl.data.layouts.feature_files import holds_features
from zsl.data.layouts.folders import find_images
from zsl.data.sets.own import load_own
from zsl.errors import AmbiguousInputError, DataError, DataWarning, UnreadableFileError
from zsl.results.exchange import FORMATS, Answer, write_exchange

BOTH = {"1.png": "jay", "2.png": "wren"}


def read(images, **options):
    """The labels by the files' names, with "" for an unlabelled image."""
    data = load_own(images=images, needs_labels=False, **options)
    pairs = [*zip(data.images, data.labels, strict=True), *((each, "") for each in data.unlabelled_images)]
    return {image.name: label for image, label in pairs}


def write_json(name, content):
    Path(name).write_text(json.dumps(content))
    return name


@pytest.mark.parametrize(
    "form",
    [
        "/data/upload/4/9f3a07bc-{}",
        "/data/local-files/?d=my%20birds/{}",
        "s3://bucket/birds/{}",
        "https://host/birds/{}?size=large",
        "C:\\Users\\ann\\{}",
    ],
)
def test_an_image_is_found_by_the_end_of_its_cell_and_never_by_the_rows_id(files, form):
    rows = f"id,image,choice|1,{form.format('2.png')},wren|2,{form.format('1.png')},jay"
    files("1.png 2.png", {"t.csv": rows, "gone.csv": rows.replace(".png", "0.png")})
    assert read("t.csv") == BOTH
    with pytest.raises(UnreadableFileError, match=r"20\.png"):
        read("gone.csv", skip_unreadable=True)


@pytest.mark.parametrize(
    ("column", "form"),
    [("Photo Name", "{}"), ("rel_path", "x/{}"), ("url", "https://host/{}.png"), ("x", "{}.PNG")],
)
def test_a_column_of_images_goes_before_the_id_whatever_it_is_called(files, column, form):
    rows = "id,{},label|1,{},wren|2,{},jay".format
    texts = {
        "t.csv": rows(column, *map(form.format, "21")),
        "gone.csv": rows(column, *map(form.format, "ab")),
    }
    files("1.png 2.png", texts)
    assert read("t.csv") == BOTH
    with pytest.raises(UnreadableFileError):
        read("gone.csv")


@pytest.mark.parametrize("form", ["['{}']", '"[""{}""]"', '"{{""choices"": [""{}""]}}"'])
def test_a_list_of_one_label_is_that_label(files, form):
    two = form.format("jay', 'wren" if "'" in form else 'jay"", ""wren')
    rows = f"path;labels|1.png;{form.format('jay')}|2.png;{form.format('wren')}|3.png;[]|4.png;{two}"
    files("1.png 2.png 3.png 4.png", {"t.csv": rows})
    with pytest.warns(DataWarning, match=r"4\.png"):
        assert read("t.csv", skip_unreadable=True) == BOTH | {"3.png": ""}


@pytest.mark.parametrize("start", ["", "/mnt/card/"])
def test_an_absent_image_is_not_taken_for_its_namesake(files, start):
    rows = f"path,label|{start}a/1.png,jay|{start}a/2.png,wren|{start}b/3.png,crow"
    files("a/1.png a/2.png a/3.png", {"t.csv": rows})
    with pytest.warns(DataWarning) as caught:
        assert read("t.csv", skip_unreadable=True) == BOTH
    assert "b/3.png" in str(caught[0].message)
    assert "crow" in str(caught[1].message)


def test_two_uploads_of_one_name_are_not_one_file(files):
    files(
        "1.png", {"t.csv": "image,choice|/data/upload/1/aaaaaaaa-1.png,jay|/data/upload/1/bbbbbbbb-1.png,jay"}
    )
    with pytest.raises(UnreadableFileError):
        read("t.csv")


@pytest.mark.parametrize(
    ("column", "train", "test"),
    [
        ("split", "train", "test"),
        ("Usage", "Training", "PublicTest"),
        ("set", "TRAIN", "valid"),
        ("is_train", "1", "0"),
        ("is_valid", "False", "True"),
        ("subset", "", "holdout"),
        ("set", "tr", "te"),
        ("holdout", "no", "yes"),
        ("is_training_image", "1", "0"),
        ("mode", "TRAIN", "VALIDATE"),
        ("phase", "train", "test_seen"),
        ("use_for_training", "yes", "no"),
    ],
)
def test_training_and_testing_each_take_their_own_rows(files, column, train, test):
    rows = f"path,label,{column}|3.png,jay,{test}|1.png,jay,{train}|2.png,wren,{train}|4.png,,{test}"
    files("1.png 2.png 3.png 4.png", {"t.csv": rows})
    assert read("t.csv") == read(".", labels="t.csv") == BOTH
    assert read("t.csv", part="test") == {"3.png": "jay", "4.png": ""}


@pytest.mark.parametrize(
    "rows",
    [
        "path,label,phase|1.png,jay,train|2.png,wren,train|3.png,jay,test|4.png,jay,dropped",
        "1.png jay train|2.png wren train|3.png jay test",
    ],
)
def test_the_parts_need_no_usual_header(files, rows):
    files("1.png 2.png 3.png 4.png", {"t.txt": rows})
    assert (read("t.txt"), read("t.txt", part="test")) == (BOTH, {"3.png": "jay"})


def test_an_unclear_known_is_not_taken_for_true(files):
    files("1.png 2.png", {"t.csv": "image;class;known|1.png;jay;true|2.png;jay;FALSCH"})
    with pytest.raises(DataError, match="row 3"):
        read("t.csv")


@pytest.mark.parametrize("column", ["split", "train_test_split"])
def test_parts_that_are_only_numbers_are_a_question_and_folds_are_not(files, column):
    rows = f"path,label,{column}|1.png,jay,0|2.png,wren,1"
    files("1.png 2.png", {"t.csv": rows, "folds.csv": rows.replace(column, "fold")})
    assert read("folds.csv") == BOTH
    with pytest.raises(AmbiguousInputError):
        read("t.csv")


@pytest.mark.parametrize(
    ("images", "texts"),
    [
        (
            "d/images/a/1.png d/images/b/2.png d/images/b/3.png",
            {
                "d/images.txt": "1 b/3.png|2 a/1.png|3 b/2.png",
                "d/image_class_labels.txt": "1 2|2 1|3 2",
                "d/train_test_split.txt": "1 0|2 1|3 1",
                "d/classes.txt": "1 jay|2 wren",
            },
        ),
        ("d/jay/1.png d/wren/2.png d/wren/3.png", {"d/test.txt": "wren/3.png"}),
        ("d/jay/1.png d/wren/2.png d/wren/3.png", {"d/all.csv": "file,label,set|1.png,0,train|3.png,1,test"}),
        ("d/images/jay/1.png d/images/wren/2.png d/images/wren/3.png", {"d/meta/test.txt": "wren/3"}),
        ("d/jay/train/1.png d/wren/train/2.png d/wren/test/3.png", {}),
        (
            "d/train/1.png d/train/2.png d/test/3.png",
            {"d/labels.csv": "id,label,split|1,jay,train|2,wren,train|3,wren,test"},
        ),
    ],
)
def test_a_published_split_of_a_folder_is_followed(files, images, texts):
    files(images, texts)
    assert read("d") == BOTH
    assert read("d", part="test") == {"3.png": "wren"}


@pytest.mark.parametrize("mark", ["", "-1", "-1.0", "NA", "nan", "?", "Unlabeled"])
def test_a_row_with_no_label_is_unlabelled(files, mark):
    files("1.png 2.png 3.png", {"t.csv": f"path,label|3.png,{mark}|1.png,jay|2.png,wren"})
    assert read("t.csv") == BOTH | {"3.png": ""}


def test_minus_one_is_a_class_beside_plus_one_or_where_it_is_known(files):
    files("1.png 2.png 3.png", {"t.csv": "path,y|1.png,-1|2.png,1", "u.csv": "path,label|1.png,-1|2.png,0"})
    assert read("t.csv") == {"1.png": "-1", "2.png": "1"}
    assert read("u.csv", known=["-1", "0"]) == {"1.png": "-1", "2.png": "0"}


def test_features_have_parts_and_unlabelled_rows_too(files):
    files(texts={"f.csv": "a,b,label,is_test|.1,.2,0,no|.3,.4,-1,no|.5,.6,1,no|.7,.8,1,yes"})
    x = np.float32([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6], [0.7, 0.8]])
    np.savez("f.npz", features=x, labels=[0, np.nan, 1, 1], split=["train"] * 3 + ["test"])
    for name in "f.csv", "f.npz":
        data = load_own(features=name)
        assert (data.labels.tolist(), data.features.tolist()) == (["0", "1"], x[[0, 2]].tolist())
        assert np.array_equal(data.unlabelled_features, x[[1]])
        assert np.array_equal(load_own(features=name, part="test", needs_labels=False).features, x[[3]])


def test_predictions_give_the_likeliest_class_of_each_known_image(files):
    rows = "1.png,1,jay,.9,true|1.png,2.0,wren,.1,true|2.png,1,wren,.8,|3.png,1,jay,.5,false"
    files(texts={"p.csv": f"image,rank,class,probability,known|{rows}"})
    assert not holds_features(Path("p.csv"))
    files("1.png 2.png 3.png")
    answers = [("1.png", "jay", True), ("2.png", "wren", None), ("3.png", "jay", False)]
    records = [{"image": a, "classes": [{"class": b}, {"class": "x"}], "known": c} for a, b, c in answers]
    assert read("p.csv") == read(write_json("p.json", {"predictions": records})) == BOTH | {"3.png": ""}


def test_earlier_predictions_beside_class_folders_change_nothing(files):
    rows = "image,rank,class,probability,known|jay/1.png,1,jay,.9,true|wren/2.png,1,jay,.6,true"
    files("d/jay/1.png d/wren/2.png", {"d/test.csv": rows})
    assert read("d") == BOTH


@pytest.mark.parametrize("form", FORMATS)
def test_what_zsl_exports_reads_back(files, form):
    files("grün/1.png grün/2.png grün/3.png out/x")
    labels = BOTH | {"3.png": ""}
    answers = [Answer(f"grün/{name}", label or None) for name, label in labels.items()]
    write_exchange(Path("out/l.json"), form, answers, ["jay", "wren"])
    assert read("out/l.json") == labels


@pytest.mark.parametrize(
    "name",
    "_unlabeled Unlabelled no_label unsorted unlabel_images not-yet-tagged _doubtful/jay _unknown".split(),  # noqa: SIM905
)
@pytest.mark.parametrize("above", ["d", "d/train", "d/labelled"])
def test_a_folder_of_unlabelled_images_is_no_class(files, name, above):
    files(f"{above}/jay/1.png {above}/wren/2.png d/{name}/3.png")
    assert read("d") == BOTH | {"3.png": ""}


def test_a_class_may_be_named_like_no_label(files):
    files("d/no_label/1.png d/unknown/2.png d/_unknown/3.png")
    assert read("d", known=["no label", "unknown"]) == {"1.png": "no_label", "2.png": "unknown", "3.png": ""}


def test_sorted_copies_may_be_links(files):
    files("pile/1.png pile/2.png s/jay/.keep s/_doubtful/.keep")
    Path("s/jay/1.png").symlink_to(Path("pile/1.png").absolute())
    Path("s/_doubtful/2.png").hardlink_to("pile/2.png")
    assert read("s") == {"1.png": "jay", "2.png": ""}


def test_a_pile_is_unlabelled_whatever_its_files_are_called(files):
    files("p/north_1.png p/north_2.png p/south_1.png p/south_2.png")
    assert set(read("p", known=["jay", "wren"]).values()) == {""}
    with pytest.raises(DataError):
        load_own(images="p", known=["jay", "wren"])


def test_with_the_classes_listed_loose_images_are_unlabelled_but_for_those_in_a_table(files):
    listed = {"known": ["jay", "wren"], "only_known": True}
    texts = {"p/metadata.csv": "file,day,place|jay_1.png,1,a", "t.csv": "file,label|jay_1.png,None of these"}
    files("p/jay_1.png p/wren_1.png", texts)
    assert read("p", **listed) == {"jay_1.png": "", "wren_1.png": ""}
    assert read("p", labels="t.csv", **listed) == {"jay_1.png": "none of these", "wren_1.png": ""}
    files(texts={"test.csv": "file,label|wren_1.png,wren"})
    assert read("p", labels="t.csv", **listed) == {"jay_1.png": "none of these"}


def test_files_that_are_passed_over_are_counted_by_type(files):
    files("d/jay/1.png d/jay/a.NEF d/jay/b.nef d/wren/2.png d/wren/c.mp4 d/meta/notes.txt d/.DS_Store")
    with pytest.warns(DataWarning, match=r"2 \.nef, 1 \.mp4\.$"):
        assert load_own(images="d").classes == ["jay", "wren"]
    with pytest.warns(DataWarning, match=r"2 \.nef"):
        assert len(find_images(Path("d"))) == 2


@pytest.mark.parametrize("suffix", [".CR2", ".dcm", ".jxl", ".mov", ""])
@pytest.mark.parametrize("form", ["d/{}/{}", "d/train/{}/{}", "d/{}_{}"])
def test_a_class_of_unread_files_is_an_error(files, form, suffix):
    kinds = {"jay": ".png", "wren": ".png", "crow": suffix}
    files(" ".join(form.format(name, at) + kind for name, kind in kinds.items() for at in (1, 2)))
    with pytest.raises(UnreadableFileError, match="'crow'"):
        load_own(images="d", skip_unreadable=True)


UPLOADS = {f"/data/upload/2/0a1b2c3d-{name}": label for name, label in (BOTH | {"3.png": None}).items()}


def task(image, *labels, field="kind"):
    results = [
        [{"from_name": field, "type": "choices", "value": {"choices": [name]}}] for name in labels if name
    ]
    skipped = {"result": [], "was_cancelled": True}
    guess = {"result": [{"from_name": field, "type": "choices", "value": {"choices": ["crow"]}}]}
    annotations = [skipped, *({"result": result} for result in results)]
    return {"id": 1, "data": {"image": image}, "annotations": annotations, "predictions": [guess]}


@pytest.mark.parametrize("field", ["choice", "kind"])
@pytest.mark.parametrize("export", ["t.csv", "min.json", "full.json"])
@pytest.mark.parametrize("prefix", ["", "0a1b2c3d-"])
def test_label_studios_three_exports(files, field, export, prefix):
    about = {"annotation_id": 7, "annotator": 1, "created_at": "2025-05-01", "id": 3, "lead_time": 2.5}
    records = [about | {"image": image, field: label or ""} for image, label in UPLOADS.items()]
    table = "|".join(",".join(map(str, row)) for row in [records[0], *(each.values() for each in records)])
    files(" ".join(f"up/{prefix}{at}.png" for at in (1, 2, 3)), {"t.csv": table})
    write_json("min.json", records)
    write_json("full.json", [task(image, label, field=field) for image, label in UPLOADS.items()])
    expected = {prefix + name: label for name, label in (BOTH | {"3.png": ""}).items()}
    assert not holds_features(Path(export))
    assert read("up", labels=export) == read("up", labels=export, class_column=field) == expected


def test_annotators_who_disagree_and_two_questions_are_not_settled_by_chance(files):
    files("1.png 2.png")
    with pytest.raises(UnreadableFileError, match="--skip-unreadable"):
        read(write_json("t.json", [task("1.png", "jay", "wren"), task("2.png", "wren", "wren")]))
    write_json("t.json", [task("1.png", "jay"), task("2.png", "blurred", field="quality")])
    with pytest.raises(AmbiguousInputError, match="--class-column"):
        read("t.json")
    assert read("t.json", class_column="kind") == {"1.png": "jay", "2.png": ""}


@pytest.mark.parametrize(
    ("classes", "first", "second"),
    [
        (["wren", "jay"], 1, 0),
        (["wren", "jay"], 1.0, "0"),
        (None, "jay", "wren"),
        (["wren", "jay"], {"label": 1}, [{"label": "wren"}]),
    ],
)
def test_fiftyones_labels(files, classes, first, second):
    files("e/data/1.png e/data/x/2.png e/data/3.png")
    write_json("e/labels.json", {"classes": classes, "labels": {"1": first, "x/2": second, "3": None}})
    assert read("e") == read("e/labels.json") == BOTH | {"3.png": ""}


def test_coops_split(files):
    files("d/images/a/1.png d/images/b/2.png d/images/a/3.png d/images/b/4.png")
    parts = {"train": [["a/1.png", 0, "jay"], ["b/2.png", 1, "wren"]], "val": [["a/3.png", 0, "jay"]]}
    split = write_json("d/split_zhou_Birds.json", parts | {"test": [["b/4.png", 1, "wren"]], "seed": 1})
    assert read("d") == read(split) == read("d/images", labels=split) == BOTH
    assert (read(split, part="val"), read(split, part="test")) == ({"3.png": "jay"}, {"4.png": "wren"})


@pytest.mark.parametrize(("present", "species"), [("s/3.png", [1, 2]), ("other/3.png", [1])])
def test_a_camera_traps_odd_image_is_named_and_can_be_skipped(files, present, species):
    files(f"s/1.png s/2.png s/4.png {present}")
    marks = [(1, 1), (1, 1), (2, 2), *((3, each) for each in species)]
    content = {
        "images": [{"id": at, "file_name": f"s/{at}.png"} for at in (1, 2, 3, 4)],
        "categories": [{"id": 0, "name": "empty"}, {"id": 1, "name": "jay"}, {"id": 2, "name": "wren"}],
        "annotations": [{"image_id": image, "category_id": kind} for image, kind in marks],
    }
    with pytest.raises(UnreadableFileError, match=r"s/3\.png.*--skip-unreadable"):
        read(write_json("t.json", content))
    with pytest.warns(DataWarning, match=r"s/3\.png"):
        assert read("t.json", skip_unreadable=True) == BOTH | {"4.png": ""}


@pytest.mark.parametrize(
    "content",
    [
        {"images": [{"id": 1}], "categories": []},
        {"classes": ["jay"], "labels": {"1": 5}},
        {"train": [["1.png"]]},
        [{"data": {"image": "1.png"}, "annotations": [{}]}],
        {"1.png": {"x": 1}},
    ],
)
def test_a_form_that_is_recognised_and_damaged_is_not_read_as_another(files, content):
    files("1.png")
    with pytest.raises(UnreadableFileError):
        read(write_json("t.json", content))
