import json
from pathlib import Path

import pytest
from scipy.io import savemat

from zsl.data.checks import class_findings
from zsl.data.layouts.feature_files import holds_features
from zsl.data.layouts.parts import MissingPartError
from zsl.data.sets.own import load_own, read_own
from zsl.errors import AmbiguousInputError, DataError, UnreadableFileError


def labelled(images, **options):
    data = read_own(images=images, **options)[0]
    return {image.as_posix(): label for image, label in zip(data.images, data.labels, strict=True)}


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train", "test"),
        ("seg_train/seg_train", "seg_test"),
        ("Training", "valid"),
        ("birds_train", "birds_test"),
        ("train_cropped", "val_raw"),
    ],
)
def test_training_and_testing_each_read_their_own_part(files, train, test):
    files(f"d/{train}/a/1.jpg d/{train}/b/2.jpg d/{test}/a/3.jpg d/{test}/b/4.jpg")
    assert labelled("d") == {f"d/{train}/a/1.jpg": "a", f"d/{train}/b/2.jpg": "b"}
    assert labelled("d", part="test") == {f"d/{test}/a/3.jpg": "a", f"d/{test}/b/4.jpg": "b"}
    assert load_own(images="d").part == "train"


def test_a_train_may_be_a_vehicle(files):
    files("d/train/1.jpg d/car/2.jpg")
    assert load_own(images="d").classes == ["car", "train"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.csv", "id,breed|1,jay|02,wren"),
        ("trainLabels.csv", "ImageId;Kind|1.JPG;jay|2.jpg;wren"),
        ("train_labels.csv", "Image,Id|1.jpg,jay|2.jpg,wren"),
        ("train.csv", "1.jpg,jay|2.jpg,wren"),
        ("train.txt", "1.jpg\tjay\t0\t63|2.jpg\twren\t5\t60"),
        (
            "train.csv",
            "id,image_url,scientific_name,common_name|1,https://x/1.jpg,jay,a|2,https://x/2.jpg,wren,b",
        ),
    ],
)
def test_a_competition_is_read_from_its_table_or_its_folders(files, name, text):
    files(
        "k/train/1.jpg k/train/2.jpg k/test/1.jpg k/test/3.jpg",
        {f"k/{name}": text, "k/sample_submission.csv": "id"},
    )
    expected = {"k/train/1.jpg": "jay", "k/train/2.jpg": "wren"}
    assert labelled(f"k/{name}") == labelled("k") == labelled("k/train") == expected
    assert labelled("k/train", labels=f"k/{name}") == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labels.csv", "id,label|1,jay|2,wren", "row 2: .*'1' could be"),
        ("train.csv", "id,label|2,wren|3,jay", "row 3: .*'3' is not found"),
        ("train.csv", "id,jay,wren|1,1,1|2,0,1", "row 2: .* several labels"),
        ("train.csv", "id,age,site|1,3,a|2,4,b", "no column 'class'.*class_column"),
        (
            "export.csv",
            "id,url,image_url,species|8,https://x,https://x/a.jpg,jay",
            "download them first",
        ),
    ],
)
def test_a_table_that_cannot_be_followed_says_why(files, name, text, message):
    files("train/1.jpg train/2.jpg test/1.jpg test/3.jpg", {name: text})
    with pytest.raises(DataError, match=message):
        load_own(images=name)


def test_photographs_from_two_cameras_are_not_two_classes(files):
    files("d/IMG_1.jpg d/IMG_2.jpg d/DSC_1.jpg d/DSC_2.jpg")
    with pytest.raises(DataError, match="has no labels"):
        load_own(images="d")


def test_labels_in_order_need_one_order(files):
    files("f/jpg/image_09.jpg f/jpg/image_10.jpg", {"f/cat_to_name.json": '{"1": "rose", "2": "iris"}'})
    savemat("f/imagelabels.mat", {"labels": [[2, 1]]})
    assert labelled("f") == {"f/jpg/image_09.jpg": "iris", "f/jpg/image_10.jpg": "rose"}
    Path("f/jpg/image_09.jpg").rename("f/jpg/image_9.jpg")
    with pytest.raises(AmbiguousInputError):
        labelled("f")


def test_synsets_get_names_unless_they_are_described_as_they_are(files):
    root = "i/ILSVRC/Data/CLS-LOC"
    words = "n02012849 crane|n03126707 crane|n01440764 tench, Tinca tinca"
    files(
        " ".join(f"{root}/train/{line[:9]}/1.jpg" for line in words.split("|")),
        {"i/LOC_synset_mapping.txt": words},
    )
    assert load_own(images="i").classes == ["crane (n02012849)", "crane (n03126707)", "tench"]
    files(texts={"d.csv": "wnid,text|n02012849,a|n03126707,b|n01440764,c"})
    assert load_own("d.csv", "i").classes == ["n01440764", "n02012849", "n03126707"]


def test_captions_do_not_hide_class_folders(files):
    files("d/a/1.jpg d/b/2.jpg", {"d/metadata.csv": "file_name,text|a/1.jpg,hello|b/2.jpg,there"})
    assert load_own(images="d").classes == ["a", "b"]


def test_a_hugging_face_data_set_has_its_names_and_parts(files):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    files("hub/data/README disk/train/state.json")
    about = {"info": {"features": {"image": {"_type": "Image"}, "label": {"names": ["wren", "jay"]}}}}
    for part in "test", "train":
        images = [{"bytes": f"{part} {at}".encode(), "path": "../../outside.jpg"} for at in (0, 1)]
        table = pa.table({"image": images, "label": [0, 1]}, metadata={"huggingface": json.dumps(about)})
        parquet.write_table(table, f"hub/data/{part}-00000-of-00001-9f3c2a.parquet")
    with pa.ipc.new_stream("disk/train/data-00000-of-00001.arrow", table.schema) as stream:
        stream.write_table(table)
    for folder, part in ("hub", "train"), ("hub", "test"), ("disk", "train"):
        found = {Path(image).read_text(): label for image, label in labelled(folder, part=part).items()}
        assert found == {f"{part} 0": "wren", f"{part} 1": "jay"}
    parquet.write_table(table, "hub/data/validation-00000-of-00001.parquet")
    hidden = table.set_column(1, "label", pa.array([-1, -1]))
    parquet.write_table(hidden, "hub/data/test-00000-of-00001-9f3c2a.parquet")
    assert read_own(images="hub", part="test")[0].part == "val"


def test_a_model_that_reads_names_needs_no_text_for_each_and_a_near_name_is_a_warning(files):
    files(
        "d/blue_jay/1.jpg d/wren/2.jpg",
        {"d.csv": "class,text|wren,brown", "e.csv": "class,text|wren,a|blue jya,b"},
    )
    assert load_own("d.csv", "d", texts_optional=True).descriptions == {"blue_jay": (), "wren": ("brown",)}
    data = load_own("e.csv", "d", texts_optional=True)
    assert data.descriptions == {"blue_jay": (), "blue jya": ("b",), "wren": ("a",)}
    assert "'blue jya' has no images, and nearly matches 'blue_jay'" in str(list(class_findings(data)))
    with pytest.raises(DataError, match=r"'blue_jay'.*'blue jya'"):
        load_own("e.csv", "d")


def test_a_few_measurements_beside_the_images_are_no_features(files):
    files(texts={"t.csv": "id,label,beak,wing|a,jay,51.5,-0.12|b,wren,48.9,2.35"})
    assert holds_features(Path("t.csv"))
    files("img/a.jpg img/b.jpg")
    assert not holds_features(Path("t.csv"))


@pytest.mark.parametrize(
    "text", ["file,width,height,class|a.jpg,640,480,jay|b.jpg,320,240,wren", "id,label|17,3|18,4"]
)
def test_a_table_whose_images_are_missing_is_no_features(files, text):
    files(texts={"t.csv": text})
    assert not holds_features(Path("t.csv"))


def test_imagenet_as_kaggle_has_it(files):
    images = "train/n01580077/a train/n01584225/b val/v1 val/v2 test/t1"
    files(
        " ".join(f"k/ILSVRC/Data/CLS-LOC/{image}.JPEG" for image in images.split()),
        {
            "k/LOC_synset_mapping.txt": "n01580077 jay, garrulus|n01584225 wren",
            "k/LOC_val_solution.csv": "ImageId,PredictionString|v1,n01584225 1 2 3 4|v2,n01580077 5 6 7 8",
            "k/caffe.txt": "v1.JPEG 1|v2.JPEG 0",
        },
    )
    val = "k/ILSVRC/Data/CLS-LOC/val"
    for source in "k", val, "k/LOC_val_solution.csv", "k/caffe.txt":
        assert labelled(source, part="test") == {f"{val}/v1.JPEG": "wren", f"{val}/v2.JPEG": "jay"}


def test_each_part_has_its_own_table(files):
    tables = {"d/train.csv": "id,label|1,a|2,b", "d/val.csv": "id,label|1,b|3,a"}
    files("d/images/1.jpg d/images/2.jpg d/images/3.jpg", tables)
    assert labelled("d", part="test") == {"d/images/1.jpg": "b", "d/images/3.jpg": "a"}
    files("d/test/1.jpg d/test/3.jpg")
    with pytest.raises(DataError, match="has no labels"):
        labelled("d/test", part="test")


@pytest.mark.parametrize(
    "images",
    [
        "d/2750/jay/1.jpg d/2750/wren/2.jpg",
        "d/j/jay/1.jpg d/w/wren/2.jpg",
        "d/train/jay/1.jpg d/train/wren/2.jpg d/test/jay/3.jpg d/x/4.jpg d/y/5.jpg d/z/6.jpg",
        "d/images/jay_1.jpg d/images/jay_2.jpg d/images/wren_1.jpg d/images/wren_2.jpg d/annotations/m/1.png",
    ],
)
def test_folders_that_are_no_classes(files, images):
    files(images)
    assert load_own(images="d").classes == ["jay", "wren"]


def test_described_folders_go_before_other_labels(files):
    metadata = "file_name,label|jay/1.jpg,0|wren/2.jpg,1"
    files("d/jay/1.jpg d/wren/2.jpg", {"d/metadata.csv": metadata, "t.csv": "class,text|jay,a|wren,b"})
    assert load_own("t.csv", "d").classes == ["jay", "wren"]


def test_a_table_beside_the_images_is_read_or_asked_about(files):
    table = "file_name,breed|1.jpg,pug|2.jpg,collie"
    files("d/1.jpg d/2.jpg e/x/1.jpg e/x/2.jpg", {"d/metadata.csv": table, "e/labels.csv": table})
    assert labelled("d") == {"d/1.jpg": "pug", "d/2.jpg": "collie"}
    with pytest.raises(AmbiguousInputError, match="--labels"):
        labelled("e")
    assert labelled("e", labels="e/labels.csv") == {"e/x/1.jpg": "pug", "e/x/2.jpg": "collie"}
    assert labelled("e", known=["x", "y"]) == {"e/x/1.jpg": "x", "e/x/2.jpg": "x"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "jay_1.jpg,jay,day|wren_1.jpg,wren,night"),
        ("t.json", '{"jay_1.jpg": "jay", "wren_1.jpg": "wren"}'),
    ],
)
def test_the_label_is_one_value_of_a_bare_row(files, name, text):
    files("jay_1.jpg wren_1.jpg", {name: text})
    assert labelled(name) == {"jay_1.jpg": "jay", "wren_1.jpg": "wren"}


@pytest.mark.parametrize(
    "text", ["file,caption|1.jpg,a jay|2.jpg,two wrens|3.jpg,a nest", "1.jpg,39,116,14|2.jpg,36,110,14"]
)
def test_captions_and_boxes_are_no_classes(files, text):
    files("1.jpg 2.jpg 3.jpg", {"t.csv": text})
    with pytest.raises(DataError, match="class"):
        labelled("t.csv")


@pytest.mark.parametrize(
    "text", ["My birds||1.jpg,jay|2.jpg,jay|3.jpg,wren", "jay,1.jpg|jay,2.jpg|wren,3.jpg"]
)
def test_a_first_image_is_never_lost_as_a_header(files, text):
    files("1.jpg 2.jpg 3.jpg", {"t.csv": text})
    with pytest.raises(UnreadableFileError, match=r"1\.jpg"):
        labelled("t.csv")


def test_a_column_of_folders_tells_namesakes_apart(files):
    files("1.jpg 2.jpg day2/2.jpg", {"l.csv": "folder,filename,label|.,1.jpg,jay|day2,2.jpg,wren"})
    assert labelled("l.csv") == {"1.jpg": "jay", "day2/2.jpg": "wren"}


def test_a_column_of_folders_that_are_gone_is_passed_over(files):
    files("img/1.jpg img/2.jpg", {"l.csv": "folder,filename,label|may,1.jpg,jay|june,2.jpg,wren"})
    assert labelled("l.csv") == {"img/1.jpg": "jay", "img/2.jpg": "wren"}


@pytest.mark.parametrize("other", ["masks", "thumbnails"])
def test_an_absent_image_is_not_taken_from_a_folder_that_the_others_passed_over(files, other):
    files(f"img/1.jpg img/3.jpg {other}/1.png {other}/2.png {other}/3.png")
    files(texts={"l.csv": "filename,label|1.jpg,jay|2.jpg,jay|3.jpg,wren"})
    with pytest.raises(UnreadableFileError, match=r"2\.jpg"):
        labelled("l.csv")


@pytest.mark.parametrize("source", ["d", "d/metadata.csv"])
@pytest.mark.parametrize("folders", [("train/", "test/"), ("", "")])
def test_one_table_of_images_in_train_and_test_folders_has_their_parts(files, source, folders):
    rows = "file_name,label|{0}1.jpg,jay|{0}2.jpg,wren|{1}3.jpg,jay|{1}4.jpg,wren".format(*folders)
    files("d/train/1.jpg d/train/2.jpg d/test/3.jpg d/test/4.jpg", {"d/metadata.csv": rows})
    assert labelled(source) == {"d/train/1.jpg": "jay", "d/train/2.jpg": "wren"}
    assert labelled(source, part="test") == {"d/test/3.jpg": "jay", "d/test/4.jpg": "wren"}


def test_a_table_that_is_named_for_a_part_overrules_the_folders(files):
    files("train/1.jpg val/2.jpg", {"trainval.csv": "path,label|train/1.jpg,jay|val/2.jpg,wren"})
    assert labelled("trainval.csv") == {"train/1.jpg": "jay", "val/2.jpg": "wren"}


@pytest.mark.parametrize(
    "rows",
    [
        "path,label,data_split|1.jpg,a,0|2.jpg,b,0|3.jpg,a,1",
        "path,name,breed|1.jpg,Rex,pug|2.jpg,Bo,pug|3.jpg,Kit,collie",
    ],
)
def test_a_column_that_may_mean_two_things_is_asked_about(files, rows):
    files("1.jpg 2.jpg 3.jpg", {"l.csv": rows})
    with pytest.raises(AmbiguousInputError):
        labelled("l.csv")


def test_masks_within_a_class_are_left_out(files):
    files("d/a/images/1.png d/a/masks/1.png d/a/masks/9.png d/b/2.png d/b/2_mask.png d/b/3_mask.png")
    assert set(labelled("d")) == {"d/a/images/1.png", "d/a/masks/9.png", "d/b/2.png", "d/b/3_mask.png"}


def test_a_bin_is_no_class_and_neither_is_a_camera(files):
    files("d/a/1.jpg d/b/2.jpg d/$RECYCLE.BIN/3.jpg e/DJI_1.jpg e/DJI_2.jpg e/GOPR_1.jpg e/GOPR_2.jpg")
    assert labelled("d") == {"d/a/1.jpg": "a", "d/b/2.jpg": "b"}
    assert labelled("e", needs_labels=False) == {}


def coco(*splits):
    groups = "dog", "cat"
    return json.dumps(
        {
            "images": [{"id": at, "file_name": f"{at}.jpg", "split": each} for at, each in enumerate(splits)],
            "categories": [
                {"id": at, "name": "other", "supercategory": each} for at, each in enumerate(groups)
            ],
            "annotations": [{"image_id": at, "category_id": at} for at in range(2)],
        }
    )


def test_cocos_categories_of_one_name_stay_apart(files):
    files("0.jpg 1.jpg", {"a.json": coco(None, None)})
    assert labelled("a.json") == {"0.jpg": "other (dog)", "1.jpg": "other (cat)"}


@pytest.mark.parametrize("splits", [(0, 1), (1, 2)])
def test_numbers_do_not_tell_cocos_training_part(files, splits):
    files("0.jpg 1.jpg", {"a.json": coco(*splits)})
    with pytest.raises(MissingPartError):
        labelled("a.json")
