import io
import struct
import warnings

import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.data.conftest import deep_png
from zsl.data.formats import images
from zsl.data.formats.images import as_seen, decode_image, images_under, open_image
from zsl.errors import UnreadableFileError

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
GREY = PIXELS[..., 0]
RAMP = np.tile(np.linspace(0, 1, 32), (4, 1))
HALVES = np.tile(np.repeat(np.uint8([20, 230]), 32), (32, 1))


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


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_undone_once(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = [PIXELS, PIXELS[:, ::-1], PIXELS[::-1, ::-1], PIXELS[::-1], PIXELS.swapaxes(0, 1)]
    stored += [np.rot90(PIXELS), PIXELS[::-1, ::-1].swapaxes(0, 1), np.rot90(PIXELS, -1)]
    assert np.array_equal(saved(Image.fromarray(stored[orientation - 1]), tmp_path / name, exif=exif), PIXELS)
    assert np.array_equal(as_seen(open_image(tmp_path / name)), PIXELS)


@pytest.mark.parametrize(
    "odd",
    [
        struct.pack("<HHI4s", 282, 2, 3, b"72"),  # a resolution as text
        struct.pack("<HHII", 34853, 4, 1, 38),  # a pointer to no GPS block
        struct.pack("<HHII", 305, 2, 900, 5000),  # a text beyond the end
    ],
)
def test_an_odd_exif_tag_does_not_stop_the_turn(tmp_path, odd):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHII", 8, 2, 274, 3, 1, 6) + odd + bytes(4)
    Image.fromarray(np.rot90(HALVES)).save(tmp_path / "a.jpg", exif=exif)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert np.allclose(open_image(tmp_path / "a.jpg").convert("L"), HALVES, atol=8)
    assert not caught


def test_a_phones_heic_is_read_upright(tmp_path):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    read = saved(Image.fromarray(np.rot90(HALVES)).convert("RGB"), tmp_path / "a.HEIC", exif=exif.tobytes())
    assert np.allclose(read[..., 0], HALVES, atol=16)


@pytest.mark.parametrize(
    ("low", "high", "kind", "name"),
    [
        (0, 1023, np.uint16, "a.png"),
        (200, 3000, np.uint16, "a.tif"),
        (29000, 29400, np.uint16, "a.png"),
        (-1000, 3000, np.int32, "a.tif"),
        (10**9, 10**9 + 500, np.int32, "a.tif"),
        (0, 1.02, np.float32, "a.tif"),
        (21.5, 24.0, np.float32, "a.tif"),
    ],
)
def test_a_narrow_range_of_deep_grey_keeps_its_contrast(tmp_path, low, high, kind, name):
    read = saved(Image.fromarray((low + RAMP * (high - low)).astype(kind)), tmp_path / name)
    assert np.allclose(read[..., 0], RAMP * 255, atol=2)


@pytest.mark.parametrize(
    ("values", "kind", "photometric"),
    [((RAMP * 3e9).astype("<u4"), 1, 1), ((1023 - RAMP * 1023).astype("<u2"), 1, 0), (RAMP * 1.1, 3, 1)],
    ids=["unsigned", "white at zero", "float64"],
)
def test_a_tiffs_own_kind_of_values_is_followed(values, kind, photometric):
    tags = {
        256: 32,
        257: 4,
        258: 8 * values.itemsize,
        262: photometric,
        273: 98,
        279: values.nbytes,
        339: kind,
    }
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    tiff = b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + values.tobytes()
    assert np.allclose(np.asarray(decode_image(tiff))[..., 0], RAMP * 255, atol=2)


@pytest.mark.parametrize(("kind", "odd"), [(np.uint16, 65535), (np.float32, np.nan), (np.float32, np.inf)])
def test_one_odd_pixel_does_not_take_the_contrast(tmp_path, kind, odd):
    values = (RAMP * 1023).astype(kind)
    values[0, 5] = odd
    assert np.allclose(saved(Image.fromarray(values), tmp_path / "a.tif")[1:, :, 0], RAMP[1:] * 255, atol=2)


@pytest.mark.parametrize("has_alpha", [False, True])
def test_twelve_bit_colour_keeps_its_contrast(has_alpha):
    colours = np.dstack([RAMP, 1 - RAMP, RAMP / 2])
    values = np.dstack([colours * 4095, *[np.full_like(RAMP, 65535)] * has_alpha])
    assert np.allclose(decode_image(deep_png(values)), colours * 255, atol=1)


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    image = Image.fromarray(PIXELS)
    assert np.allclose(saved(image, tmp_path / "a.png", icc_profile=swapped), PIXELS[..., ::-1], atol=1)
    assert np.array_equal(as_seen(open_image(tmp_path / "a.png")), open_image(tmp_path / "a.png"))
    for profile in srgb, b"damaged":
        assert np.array_equal(saved(image, tmp_path / "a.png", icc_profile=profile), PIXELS)


def test_bytes_are_decoded_small_and_named_in_errors():
    Image.new("RGB", (800, 400)).save(file := io.BytesIO(), "JPEG")
    assert decode_image(file.getvalue(), least_side=100).size == (200, 100)
    with pytest.raises(UnreadableFileError, match=r"mine\.jpg"):
        decode_image(b"no image", name="mine.jpg")


def test_an_image_too_big_for_memory_is_unreadable(tmp_path, monkeypatch):
    Image.new("1", (3000, 3000)).save(tmp_path / "big.png")
    monkeypatch.setattr(images, "available_memory", lambda: 10**7)
    with pytest.raises(UnreadableFileError, match=r"big\.png does not fit"):
        open_image(tmp_path / "big.png")


def test_pillows_warning_of_large_images_is_not_shown(tmp_path, monkeypatch, recwarn):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)
    assert np.array_equal(saved(Image.fromarray(PIXELS), tmp_path / "a.png"), PIXELS)
    assert not recwarn


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    Image.fromarray(PIXELS).save(tmp_path / "big.png")
    monkeypatch.setattr(images, "MAX_PIXELS", 50)
    with pytest.raises(UnreadableFileError, match=r"big\.png has more than 50 pixels"):
        open_image(tmp_path / "big.png")


def test_broken_files_are_named(tmp_path):
    Image.fromarray(PIXELS).resize((200, 200)).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:1500])
    (tmp_path / "text.jpg").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    for name, cause in [("cut", "cannot be read"), ("text", "is not an image"), ("gone", "does not exist")]:
        with pytest.raises(UnreadableFileError, match=rf"{name}\.jpg {cause}"):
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
