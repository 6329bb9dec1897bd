import shutil

import h5py
import numpy as np
import pytest
from scipy.io import loadmat, savemat

from zsl.data.sets.xlsa17 import load_xlsa17
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError

NAMES = ["zebra", "killer+whale", "bär", "cow"]
FEATURES, ATTRIBUTES = np.arange(36.0).reshape(12, 3), np.arange(8.0).reshape(4, 2)
LOCATIONS = {
    "trainval_loc": [1, 2, 4, 5, 7, 8],
    "test_seen_loc": [3, 6, 9],
    "test_unseen_loc": [10, 11, 12],
    "train_loc": [1, 2, 3, 4, 5, 6],
    "val_loc": [7, 8, 9],
}


def save_version_5(path, arrays):
    savemat(path, arrays)


def save_version_7_3(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for key, array in arrays.items():
            if array.dtype == object:
                codes = [np.array([[ord(letter)] for letter in name], np.uint16) for name in array.ravel()]
                references = [
                    file.create_dataset(f"#refs#/{i}", data=name).ref for i, name in enumerate(codes)
                ]
                file.create_dataset(key, data=[references], dtype=h5py.ref_dtype)
            else:
                file[key] = array.T


def write(folder, save=save_version_5, changes=()):
    columns = {key: np.array(rows, np.uint16)[:, None] for key, rows in (LOCATIONS | dict(changes)).items()}
    names = np.array(NAMES, object)[:, None]
    save(folder / "att_splits.mat", {"att": ATTRIBUTES.T, "allclasses_names": names, **columns})
    save(folder / "res101.mat", {"features": FEATURES.T, "labels": np.repeat([1, 2, 3, 4], 3)[:, None]})
    return folder


@pytest.mark.parametrize("save", [save_version_5, save_version_7_3])
def test_columns_become_rows_and_indices_start_at_zero(tmp_path, save):
    data = load_xlsa17(write(tmp_path, save))
    assert (data.classes, data.labels.tolist()) == (NAMES, np.repeat(NAMES, 3).tolist())
    assert np.array_equal(data.features, FEATURES)
    assert data.descriptions["bär"].tolist() == [4, 5]
    split = data.splits["proposed"]
    assert (split.unseen_classes, split.train.tolist()) == (["cow"], [0, 1, 3, 4, 6, 7])
    assert (split.test_seen.tolist(), split.test_unseen.tolist()) == ([2, 5, 8], [9, 10, 11])


def test_the_validation_split_has_no_test_image(tmp_path):
    split = load_xlsa17(write(tmp_path)).splits["validation"]
    assert (split.unseen_classes, split.test_unseen.tolist()) == (["bär"], [6, 7])
    assert sorted([*split.train, *split.test_seen]) == [0, 1, 3, 4]


def test_texts_replace_the_attributes_by_name(tmp_path):
    rows = "".join(f"{name.upper()},on {name}\n" for name in sorted(NAMES))
    (tmp_path / "d.csv").write_text(f"class,description\n{rows}", "utf-8")
    data = load_xlsa17(write(tmp_path), tmp_path / "d.csv")
    assert data.descriptions == {name: (f"on {name}",) for name in NAMES}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trainval_loc": [0, 1]}, "`trainval_loc` must be whole numbers from 1 to 12"),
        ({"test_unseen_loc": [13]}, "from 1 to 12"),
        ({"trainval_loc": [1, 10]}, "both training and unseen images of 'cow'"),
        ({"test_seen_loc": [1]}, "tests on training images"),
    ],
)
def test_a_split_that_does_not_fit_is_refused(tmp_path, changes, message):
    with pytest.raises(DataError, match=message):
        load_xlsa17(write(tmp_path, changes=changes))


@pytest.mark.parametrize("save", [save_version_5, save_version_7_3])
def test_a_cut_or_missing_file_is_named(tmp_path, save):
    path = write(tmp_path, save) / "res101.mat"
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(UnreadableFileError, match=r"res101\.mat"):
        load_xlsa17(tmp_path)
    path.unlink()
    with pytest.raises(UnreadableFileError, match=r"res101\.mat"):
        load_xlsa17(tmp_path)


@pytest.mark.parametrize(("name", "seen", "unseen", "width"), [("CUB", 150, 50, 312), ("AWA1", 40, 10, 85)])
def test_the_real_split_files_are_read(data_dir, tmp_path, name, seen, unseen, width):
    path = data_dir / "xlsa17" / name / "att_splits.mat"
    if not path.exists():
        pytest.skip(f"needs {path}")
    rows = {key: value.ravel() - 1 for key, value in loadmat(path).items() if key.endswith("_loc")}
    labels = np.arange(max(map(np.max, rows.values())) + 1) % (seen - 1) + 1
    labels[rows.get("val_loc", rows["trainval_loc"][:1])] = seen
    labels[rows["test_unseen_loc"]] = np.arange(len(rows["test_unseen_loc"])) % unseen + seen + 1
    shutil.copy(path, tmp_path)
    savemat(tmp_path / "res101.mat", {"features": np.ones((2, len(labels))), "labels": labels[:, None]})
    data = load_xlsa17(tmp_path)
    assert np.shape(list(data.descriptions.values())) == (seen + unseen, width)
    assert data.splits["proposed"].unseen_classes == data.classes[seen:]
    assert data.classes[0] in ("002.Laysan_Albatross", "antelope")


def test_a_folder_may_lack_names_and_have_other_splits(tmp_path):
    arrays = loadmat(write(tmp_path) / "att_splits.mat")
    (tmp_path / "att_splits.mat").unlink()
    savemat(tmp_path / "sent_splits.mat", {key: arrays[key] for key in ("att", *LOCATIONS)})
    data = load_xlsa17(tmp_path)
    assert (data.splits["proposed"].unseen_classes, data.descriptions["3"].tolist()) == (["4"], [4, 5])
    (tmp_path / "names.txt").write_text("\n".join(NAMES), "utf-8")
    assert load_xlsa17(tmp_path, class_names=tmp_path / "names.txt").classes == NAMES
    shutil.copy(tmp_path / "sent_splits.mat", tmp_path / "w2v_splits.mat")
    with pytest.raises(AmbiguousInputError, match=r"data\.splits_file"):
        load_xlsa17(tmp_path)


@pytest.mark.slow
def test_a_run_leaves_a_model_that_has_the_unseen_classes(tmp_path):
    from zsl import load
    from zsl.cli.main import main

    main(["train", "+experiment=xlsa17", f"data.folder={write(tmp_path)}", f"output_dir={tmp_path}/run"])
    model = load(tmp_path / "run/model.pt")
    assert (sorted(model.classes_), list(model.new_descriptions_)) == (sorted(NAMES[:3]), ["cow"])
