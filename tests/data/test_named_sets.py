"""Each data set by name, on a small tree in its published layout."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from torchvision.datasets import dtd

from zsl.data.sets.folder import load_features, load_folder
from zsl.data.sets.torchvision_sets import READERS, load_torchvision
from zsl.errors import DownloadError, UnreadableFileError

PARTS = "train", "val", "test"
# The text files, and then each image with the class and part that it must get.
LAYOUTS = {
    "aircraft": (
        {"fgvc-aircraft-2013b/data/variants.txt": "707-320\nF/A-18\n"}
        | {f"fgvc-aircraft-2013b/data/images_variant_{p}.txt": f"{p}0 707-320\n{p}1 F/A-18\n" for p in PARTS},
        {
            f"fgvc-aircraft-2013b/data/images/{p}{n}.jpg": (c, p)
            for n, c in enumerate(["707-320", "F/A-18"])
            for p in PARTS
        },
    ),
    "caltech101": (
        {
            f"caltech101/101_ObjectCategories/{name}/image_0001.jpg": ""
            for name in ("BACKGROUND_Google", "Faces_easy")
        },
        {
            "caltech101/101_ObjectCategories/Faces/image_0001.jpg": ("face", None),
            "caltech101/101_ObjectCategories/car_side/image_0001.jpg": ("car side", None),
        },
    ),
    "dtd": (
        {f"dtd/dtd/labels/{p}1.txt": f"woven/{p}.jpg\nbanded/{p}.jpg\n" for p in PARTS},
        {f"dtd/dtd/images/{c}/{p}.jpg": (c, p) for c in ("banded", "woven") for p in PARTS},
    ),
    "eurosat": (
        {},
        {
            "eurosat/2750/AnnualCrop/AnnualCrop_1.jpg": ("annual crop land", None),
            "eurosat/2750/SeaLake/SeaLake_1.jpg": ("sea or lake", None),
        },
    ),
    "food101": (
        {
            f"food-101/meta/{p}.json": json.dumps({c: [f"{c}/{p}"] for c in ("pho", "apple_pie")})
            for p in PARTS
        },
        {
            f"food-101/images/{c}/{p}.jpg": (c.replace("_", " "), p)
            for c in ("apple_pie", "pho")
            for p in ("train", "test")
        },
    ),
    "gtsrb": (
        {"gtsrb/GT-final_test.csv": "Filename;Width;ClassId\n00000.ppm;53;42\n00001.ppm;42;14\n"},
        {
            "gtsrb/GTSRB/Training/00000/00000_00000.ppm": ("speed limit 20 km/h", "train"),
            "gtsrb/GTSRB/Final_Test/Images/00001.ppm": ("stop", "test"),
            "gtsrb/GTSRB/Final_Test/Images/00000.ppm": ("end of no overtaking by trucks", "test"),
        },
    ),
    "pets": (
        {
            f"oxford-iiit-pet/annotations/{p}.txt": f"Abyssinian_{n} 1 1 1\nshiba_inu_{n} 2 2 1\n"
            for n, p in enumerate(["trainval", "test"])
        },
        {
            f"oxford-iiit-pet/images/{file}_{n}.jpg": (c, p)
            for file, c in (("Abyssinian", "Abyssinian"), ("shiba_inu", "Shiba Inu"))
            for n, p in enumerate(["train", "test"])
        },
    ),
    "sun397": (
        {"SUN397/ClassName.txt": "/a/abbey\n/a/apartment_building/outdoor\n"},
        {
            "SUN397/a/abbey/sun_a.jpg": ("abbey", None),
            "SUN397/a/apartment_building/outdoor/sun_b.jpg": ("outdoor apartment building", None),
        },
    ),
}


def write(root, texts, images):
    for name in (*texts, *images):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (root / name).write_text(text)
    for at, name in enumerate(images):
        Image.new("RGB", (8, 8), (20 * at, 0, 0)).save(root / name)


def rows_of(data, root):
    parts = [None] * len(data.labels) if data.parts is None else data.parts
    return {
        image.relative_to(root).as_posix(): row
        for image, *row in zip(data.images, data.labels, parts, strict=True)
    }


@pytest.mark.parametrize("name", READERS)
def test_a_published_layout_gives_readable_names_and_its_parts(name, tmp_path):
    write(tmp_path, *LAYOUTS[name])
    config = yaml.safe_load((Path(__file__).parents[2] / f"configs/data/{name}.yaml").read_text())
    data, expected = load_torchvision(config["name"], tmp_path, config["prompt"]), LAYOUTS[name][1]
    assert rows_of(data, tmp_path) == {image: list(row) for image, row in expected.items()}
    assert (
        data.classes == list(dict.fromkeys(label for label, _ in expected.values())) and "{}" in data.prompt
    )


def test_a_download_appears_whole_or_not_at_all_and_a_wrong_root_starts_none(tmp_path, monkeypatch):
    def cut_short(url, download_root, md5):
        Path(download_root, "dtd").mkdir(parents=True)
        raise OSError("cut")

    monkeypatch.setenv("ZSL_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(dtd, "download_and_extract_archive", cut_short)
    with pytest.raises(UnreadableFileError):
        load_torchvision("dtd", tmp_path / "typo")
    with pytest.raises(DownloadError):
        load_torchvision("dtd")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(
        dtd,
        "download_and_extract_archive",
        lambda url, download_root, md5: write(Path(download_root).parent, *LAYOUTS["dtd"]),
    )
    assert all(image.is_file() for image in load_torchvision("dtd").images)


@pytest.mark.parametrize(
    ("folders", "parts"), [([""], [None]), (PARTS, PARTS), (["train", "val"], ["train", "test"])]
)
def test_class_folders_keep_their_parts(folders, parts, tmp_path):
    pairs = zip(folders, parts, strict=True)
    expected = {
        Path(folder, c, "a.png").as_posix(): [c, part] for folder, part in pairs for c in ("jay", "wren")
    }
    write(tmp_path, {}, expected)
    assert rows_of(load_folder(tmp_path), tmp_path) == expected


def test_a_coop_split_file_gives_its_parts_and_its_order_of_classes(tmp_path):
    split = {p: [[f"{p}{n}.png", n, c] for n, c in enumerate(["wren", "blue jay"])] for p in PARTS}
    expected = {file: [c, p] for p in PARTS for file, _, c in split[p]}
    write(tmp_path, {"split_zhou_Birds.json": json.dumps(split)}, [f"images/{file}" for file in expected])
    for data in load_folder(tmp_path / "images", tmp_path / "split_zhou_Birds.json"), load_folder(tmp_path):
        assert rows_of(data, tmp_path / "images") == expected and data.classes == ["wren", "blue jay"]


def test_stored_features_bring_their_prompt_and_text_embeddings(tmp_path):
    file = tmp_path / "steel.npz"
    np.savez(file, features=np.eye(4), labels=list("aaBB"), template="a {} defect", prompts=[[1, 2], [3, 4]])
    data = load_features(file, columns=3)
    assert (data.name, data.prompt, data.features.shape) == ("steel", "a {} defect", (4, 3))
    assert {name: row.tolist() for name, row in data.text_embeddings.items()} == {"B": [1, 2], "a": [3, 4]}
    assert not load_features(file, prompt="a {}").text_embeddings
