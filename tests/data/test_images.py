import numpy as np
import pytest
from PIL import Image

from zsl.data.formats import images
from zsl.data.formats.images import images_under, open_image
from zsl.errors import ZslError

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
GREY = PIXELS[..., 0]


def saved(image, path, **options):
    image.save(path, **options)
    opened = open_image(path)
    assert opened.mode == "RGB"
    return np.asarray(opened)


def test_cmyk_gives_the_same_colours(tmp_path):
    assert np.array_equal(saved(Image.fromarray(PIXELS).convert("CMYK"), tmp_path / "a.tif"), PIXELS)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (GREY, "a.png"),
        (GREY.astype(np.uint16) * 257, "a.png"),
        (GREY.astype(np.uint16) * 257, "a.tif"),
        (GREY.astype(np.float32) / 255, "a.tif"),
    ],
)
def test_grey_of_any_depth_keeps_its_shades(tmp_path, values, name):
    assert np.array_equal(saved(Image.fromarray(values), tmp_path / name), np.dstack([GREY] * 3))


def test_what_is_transparent_becomes_white(tmp_path):
    alpha = np.where(GREY > 128, 255, 0).astype(np.uint8)
    result = saved(Image.fromarray(np.dstack([PIXELS, alpha])), tmp_path / "a.png")
    assert np.array_equal(result, np.where(alpha[..., None], PIXELS, 255))


def test_a_transparent_palette_entry_becomes_white(tmp_path):
    assert (saved(Image.new("P", (4, 4), 0), tmp_path / "a.png", transparency=0) == 255).all()


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(saved(Image.fromarray(np.rot90(PIXELS)), tmp_path / "a.png", exif=exif), PIXELS)


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    Image.fromarray(PIXELS).save(tmp_path / "big.png")
    monkeypatch.setattr(images, "MAX_PIXELS", 50)
    with pytest.raises(ZslError, match=r"big\.png has more than 50 pixels"):
        open_image(tmp_path / "big.png")


def test_broken_files_are_named(tmp_path):
    Image.fromarray(PIXELS).resize((200, 200)).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:1500])
    (tmp_path / "text.jpg").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    for name, cause in [("cut", "cannot be read"), ("text", "is not an image"), ("gone", "does not exist")]:
        with pytest.raises(ZslError, match=rf"{name}\.jpg {cause}"):
            open_image(tmp_path / f"{name}.jpg")


def test_a_folder_lists_images_of_any_case_and_nothing_hidden(tmp_path):
    for name in ["b.JPG", "a/c.png", ".DS_Store", "._b.JPG", "notes.txt", "__MACOSX/d.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert images_under(tmp_path) == [tmp_path / "a/c.png", tmp_path / "b.JPG"]


def test_an_open_image_gives_the_features_of_its_file(tmp_path):
    from zsl.features import Pixels

    exif = Image.Exif()
    exif[0x0112] = 6  # lying on its side
    pixels = np.random.default_rng(0).integers(0, 256, (12, 20, 4), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as image:
        assert np.array_equal(Pixels().extract([image]), Pixels().extract([tmp_path / "a.png"]))
