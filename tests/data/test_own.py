import unicodedata
from pathlib import Path

import numpy as np
import pytest

from zsl.data.sets.own import load_own
from zsl.errors import AmbiguousInputError, DataError, DataWarning, ZslError

FILES = ["photos/blue_jay/a.jpg", "photos/blue_jay/may/b.JPG", "photos/Grünfink/a.png"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [*FILES, "photos/.DS_Store", "photos/blue_jay/._a.jpg", "photos/blue_jay/notes.txt"]:
        write(unicodedata.normalize("NFD", name), "")  # as macOS names files
    write("d.csv", "class,description\nwren,brown\n GRÜNFINK ,green\nBlue  Jay.,blue")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")
    return name


def assert_is_the_data(data):
    assert data.classes == ["blue_jay", "Grünfink"]
    assert data.labels.tolist() == ["blue_jay", "blue_jay", "Grünfink"]
    assert data.descriptions == {"blue_jay": ("blue",), "Grünfink": ("green",), "wren": ("brown",)}


def test_class_folders_are_joined_to_descriptions_however_they_are_spelt():
    data = load_own("d.csv", "photos/")
    assert_is_the_data(data)
    assert [image.name for image in data.images] == ["a.jpg", "b.JPG", "a.png"]


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("t.csv", str),
        ("t.csv", lambda file: file.replace("/", "\\").lower()),
        ("lists/t.csv", lambda file: f"../{file}"),
        ("lists/t.csv", str),
        ("lists/t.csv", lambda file: Path(unicodedata.normalize("NFD", file)).resolve()),
    ],
)
def test_a_table_of_paths_gives_the_same_as_folders(name, spell):
    rows = [f"{file.split('/')[1]};{spell(file)}" for file in [*FILES[::-1], FILES[0]]]
    data = load_own("d.csv", write(name, "\n".join(["Label;File name", *rows])))
    assert_is_the_data(data)
    assert all(map(Path.samefile, data.images, load_own("d.csv", "photos").images))


def test_features_have_their_labels_inside_or_beside_them():
    labels = ["blue_jay", "blue_jay ", "Grünfink"]
    np.savez("f.npz", features=np.eye(3), labels=labels)
    np.save("f.npy", np.eye(3))
    np.save("labels.npy", labels)
    write("labels.csv", "\n".join(["label", *labels]))
    for features, beside in [("f.npz", None), ("f.npy", "labels.npy"), ("f.npy", "labels.csv")]:
        data = load_own("d.csv", features=features, labels=beside)
        assert_is_the_data(data)
        assert np.array_equal(data.features, np.eye(3))
    with pytest.raises(DataError, match=r"f\.npy has no labels"):
        load_own("d.csv", features="f.npy")
    with pytest.raises(DataError, match=r"has 1 labels, and f\.npy has 3 rows"):
        load_own("d.csv", features="f.npy", labels=write("labels.csv", "label\nwren"))


def test_class_folders_need_no_descriptions():
    assert load_own(images="photos").descriptions == {"blue_jay": (), "Grünfink": ()}


def test_a_published_spelling_is_joined_with_a_note():
    data = load_own(write("d.csv", "class,description\n017.Blue-Jay,a\nGrünfink,b"), "photos")
    assert data.descriptions == {"blue_jay": ("a",), "Grünfink": ("b",)}
    assert "Names taken as one class: '017.Blue-Jay = blue_jay'." in data.notes


def test_class_numbers_match_however_a_program_wrote_them():
    np.savez("f.npz", features=np.eye(2), labels=[7, 10])
    data = load_own(write("d.csv", "class,description\n007,a\n10.0,b"), features="f.npz")
    assert data.descriptions == {"7": ("a",), "10": ("b",)}


def test_an_image_outside_the_class_folders_is_unlabelled():
    write("photos/cover.jpg", "")
    assert_is_the_data(data := load_own("d.csv", "photos"))
    assert data.unlabelled_images == [Path("photos/cover.jpg")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("blue jay,a\nGrunfink,b", "no description of 'Grünfink'.* Is 'Grünfink' the same as 'Grunfink'"),
        ("blue jay,a\nGrünfink, ", "row 3: the description of 'Grünfink' is empty"),
    ],
)
def test_a_class_with_no_description_is_refused(rows, message):
    with pytest.raises(DataError, match=message):
        load_own(write("d.csv", f"class,description\n{rows}"), "photos")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("photos/x.jpg,wren", r"row 2: .*'photos/x\.jpg'"),
        (f"{FILES[0]},", "has no labels"),
        (f"{FILES[0]},wren\n{FILES[0]},jay", "row 3: .* 'wren', 'jay'"),
        (f"{FILES[0]},wren", "only the class 'wren'"),
    ],
)
def test_faults_in_a_table_of_paths_are_named(rows, message):
    with pytest.raises(DataError, match=message):
        load_own("d.csv", write("t.csv", f"path,label\n{rows}"))


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (None, "Give either"),
        ("fotos", "no images at fotos"),
        (FILES[0], "no folder"),
        (2024, "at 2024"),
    ],
)
def test_a_wrong_place_for_the_images_is_named(images, message):
    with pytest.raises(ZslError, match=message):
        load_own("d.csv", images)


def test_labels_that_name_their_images_are_joined_by_name():
    np.savez("f.npz", features=np.eye(2), files=["img/b.jpg", "img/a.jpg"])
    data = load_own(features="f.npz", labels=write("labels.csv", "id,label\na,jay\nc,bee\nb,wren"))
    assert data.labels.tolist() == ["wren", "jay"]


def test_with_all_classes_listed_other_folders_and_labels_are_unlabelled(files):
    table = "path,label|p/2024/2.jpg,Blue_Jay|p/trip/3.jpg,blurred"
    files("p/001.Blue_Jay/1.jpg p/2024/2.jpg p/trip/3.jpg p/4.jpg p/films/5.mov", {"t.csv": table})
    options = {"known": ["blue jay", "wren"], "only_known": True, "needs_labels": False}
    with pytest.warns(DataWarning):
        data = load_own(images="p", **options)
    assert (data.labels.tolist(), data.images) == (["blue jay"], [Path("p/001.Blue_Jay/1.jpg")])
    assert [image.stem for image in data.unlabelled_images] == ["4", "2", "3"]
    data = load_own(images="t.csv", **options)
    assert (data.labels.tolist(), data.unlabelled_images) == (["blue jay"], [Path("p/trip/3.jpg")])


@pytest.mark.parametrize(("first", "second"), [("jay", "wrens"), ("0", "1")])
def test_labels_that_may_mean_a_listed_class_are_not_dropped(files, first, second):
    files("1.jpg 2.jpg", {"t.csv": f"path,label|1.jpg,{first}|2.jpg,{second}"})
    with pytest.raises(AmbiguousInputError):
        load_own(images="t.csv", known=["jay", "wren"], only_known=True, needs_labels=False)
