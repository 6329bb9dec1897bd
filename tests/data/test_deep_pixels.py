"""Deep images as scientific tools write them show the picture that was in them."""

import numpy as np
import pytest
import tifffile

from tests.data.conftest import deep_png
from zsl.data.formats.images import decode_image, open_image

COLOUR = np.random.default_rng(0).integers(0, 256, (40, 60, 3)).astype(np.uint16)
COLOUR[-2:, :2], COLOUR[-2:, 2:4] = 0, 255
GREY, OPAQUE = COLOUR[..., 0], np.full((40, 60), 65535, np.uint16)


def shown(path, values, **options):
    tifffile.imwrite(path, values, **options)
    pixels = np.asarray(open_image(path)).astype(int)
    assert np.array_equal(pixels, decode_image(path.read_bytes()))
    return pixels


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "values",
    [
        (GREY / 255).astype("f4"),
        (GREY * 13).astype("i2") - 1000,
        (GREY * 13).astype("i4") - 1000,
        (GREY.astype("i2") - 128).astype("i1"),
    ],
    ids=lambda values: str(values.dtype),
)
def test_grey_is_the_same_in_each_type_and_byte_order(tmp_path, values, order, compression):
    pixels = shown(tmp_path / "a.tif", values, byteorder=order, compression=compression)
    assert np.allclose(pixels[..., 0], GREY, atol=1)


@pytest.mark.parametrize(
    ("values", "fill", "tags"),
    [
        ((GREY / 255).astype("f4"), -9999, [(42113, "s", 0, "-9999", True)]),
        (GREY + 7800, 0, []),
        (GREY * 4 + 1, 65535, []),
    ],
)
def test_a_border_of_fill_does_not_take_the_contrast(tmp_path, values, fill, tags):
    values = values.copy()
    values[:2] = fill
    assert np.allclose(shown(tmp_path / "a.tif", values, extratags=tags)[2:, :, 0], GREY[2:], atol=1)


@pytest.mark.parametrize(("fourth", "kind"), [(OPAQUE >> 4, 2), (GREY * 16, 2), (OPAQUE, 1)])
def test_a_fourth_band_of_a_twelve_bit_camera_hides_nothing(tmp_path, fourth, kind):
    values = np.dstack([COLOUR * 16, fourth])
    assert np.allclose(
        shown(tmp_path / "a.tif", values, photometric="rgb", extrasamples=[kind]), COLOUR, atol=1
    )


def test_deep_premultiplied_colour_lies_on_white(tmp_path):
    values = np.dstack([COLOUR * 257, OPAQUE]) // np.where(np.arange(60) < 30, 1, 2).astype("u2")[:, None]
    pixels = shown(tmp_path / "a.tif", values, photometric="rgb", extrasamples=[1])
    assert np.allclose(pixels, np.hstack([COLOUR[:, :30], (COLOUR[:, 30:] + 255) / 2]), atol=2)


@pytest.mark.parametrize("values", [GREY.astype("u1"), GREY * 257])
def test_a_plain_grey_tiff_on_its_side_is_turned(tmp_path, values):
    pixels = shown(tmp_path / "a.tif", np.rot90(values), extratags=[(274, "H", 1, 6, True)])
    assert np.array_equal(pixels[..., 0], GREY)


def test_ten_bits_in_a_deep_ppm_keep_their_contrast():
    assert np.allclose(
        decode_image(b"P6 60 40 65535\n" + (COLOUR * 4).astype(">u2").tobytes()), COLOUR, atol=1
    )


def test_ten_bit_grey_with_alpha_keeps_its_contrast():
    png = deep_png(np.dstack([GREY * 4, OPAQUE]))
    assert np.allclose(np.asarray(decode_image(png))[..., 0], GREY, atol=1)
