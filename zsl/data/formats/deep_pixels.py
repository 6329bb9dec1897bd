"""Pixels of more than 8 bits, as microscopes, satellites and thermal cameras write them."""

from typing import Any

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, SAMPLEFORMAT

GDAL_NODATA = 42113
MOST_FILL = 0.1
# Pillow keeps the high byte of 16-bit colour. Read in the other byte order, the file gives the low one.
_OTHER_BYTE_ORDER = {"16B": "16L", "16L": "16B", "16N": "16B"}
_NATIVE = {"F;32BF": "F;32NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}


def with_true_byte_order(image: Any) -> Image.Image:
    """libtiff hands over a compressed file's values in native order, and Pillow would swap these again."""
    tiles = getattr(image, "tile", None)
    if tiles and tiles[0].codec_name == "libtiff" and _raw_mode(image) in _NATIVE:
        _set_raw_mode(image, _NATIVE[_raw_mode(image)])
    return image


def is_deep_grey(image: Any) -> bool:
    is_signed = getattr(image, "tag_v2", {}).get(SAMPLEFORMAT) == (2,)
    return image.mode.startswith("I") or image.mode == "F" or (image.mode == "L" and is_signed)


def grey_in_eight_bits(image: Any) -> Image.Image:
    """With those of TIFF's tags that Pillow ignores: the sign, the mark of no data, and white at zero."""
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if values.dtype == np.int32 and tags and tags.get(SAMPLEFORMAT, (1,)) == (1,):
        values = values.view(np.uint32)
    elif values.dtype == np.uint8:
        values = values.view(np.int8)
    if GDAL_NODATA in tags:
        values = np.where(values == float(tags[GDAL_NODATA]), np.nan, values)
    if tags.get(PHOTOMETRIC_INTERPRETATION) == 0:
        values = np.nanmax(values) - values
    return Image.fromarray(_eight_bits(values))


def with_deep_colour(image: Any) -> Image.Image:
    """An image that is not loaded yet, with any 16-bit colour scaled as deep grey is."""
    is_premultiplied = image.mode == "RGBA" and image.format == "TIFF" and _raw_mode(image)[:4] == "RGBa"
    if (values := _deep_bands(image)) is None:
        return image
    colour, alpha = values[..., :3], values[..., 3:]
    # A fourth band that is nowhere half opaque is a 12-bit camera's "opaque", or infrared.
    if alpha.max(initial=0) < 2**15:
        alpha = alpha[..., :0]
    if is_premultiplied and alpha.size:
        colour = (colour * (65535 / alpha.clip(min=1))).clip(max=65535).round().astype(np.uint16)
    scaled = Image.fromarray(np.dstack([_eight_bits(colour), (alpha >> 8).astype(np.uint8)]))
    scaled.info = image.info
    return scaled


def _deep_bands(image: Any) -> np.ndarray | None:
    """(height, width, 3 or 4) in 16 bits, which Pillow has no mode for. None for any other image."""
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "TIFF", "PPM"):
        return None
    file, tile = image.fp, image.tile[0]
    if tile.codec_name == "ppm" and tile.args[-1] > 255:
        file.seek(tile.offset)
        values = np.frombuffer(file.read(6 * image.width * image.height), ">u2")
        return values.reshape(image.height, image.width, 3)
    bands, _, order = _raw_mode(image).partition(";")
    if bands == "R" and image.tag_v2[BITSPERSAMPLE][0] > 8:  # Pillow would give noise
        raise ValueError("it has 16 bits a colour in separate planes")
    if (bands, order) == ("LA", "16B"):  # its four bytes a pixel pass for 8-bit colour
        _set_raw_mode(image, "RGBA")
        return np.array(image).view(">u2")[..., [0, 0, 0, 1]]
    if order not in _OTHER_BYTE_ORDER or bands not in ("RGB", "RGBA", "RGBa", "RGBX"):
        return None
    _set_raw_mode(image, f"{bands.upper()};{order}")
    high = np.asarray(image).astype(np.uint16)
    low = Image.open(file, formats=[image.format])
    _set_raw_mode(low, f"{bands.upper()};{_OTHER_BYTE_ORDER[order]}")
    return high << 8 | np.asarray(low)


def _raw_mode(image: Any) -> str:
    arguments = image.tile[0].args
    return arguments if isinstance(arguments, str) else arguments[0]


def _set_raw_mode(image: Any, mode: str) -> None:
    image.tile = [
        tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))
        for tile in image.tile
    ]


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """Deep pixels, scaled by their type's range if they fill half of it, and else stretched to their own.

    Microscopes and thermal cameras use a small part of 16 bits, and no tag says which.
    """
    values = _without_fill(values) if values.dtype.kind in "iu" else values
    values = values.astype(np.float64 if values.dtype.itemsize > 2 else np.float32)
    if not (finite := np.isfinite(values)).all():
        values[~finite] = values[finite].min() if finite.any() else 0
    least, most = values.min(), values.max()
    # A value counts once a neighbour reaches it too, so that a hot or dead pixel does not set the range.
    pairs = [(each[1:], each[:-1]) for each in (values, values.swapaxes(0, 1)) if len(each) > 1]
    low = min((np.maximum(*pair).min() for pair in pairs), default=least)
    high = max((np.minimum(*pair).max() for pair in pairs), default=most)
    ranges = [(0, white) for white in (1, 255, 65535) if least >= 0 and most <= white] + [(least, most)]
    if high > low:
        ranges = [(black, white) for black, white in ranges if white - black <= 2 * (high - low)]
    elif most > least:  # lone bright points are all that there is
        ranges = [(least, most)]
    black, white = ranges[0] if ranges else (low, high)
    return ((values - black) * (255 / (white - black or 1))).clip(0, 255).round().astype(np.uint8)


def _without_fill(values: np.ndarray) -> np.ndarray:
    """A few pixels at an end of the type, far from all others, are a border or a glare, and set no range."""
    ends = np.iinfo(values.dtype)
    others = values[(ends.min < values) & (values < ends.max)]
    if others.size < (1 - MOST_FILL) * values.size:
        return values
    low, high = int(others.min()), int(others.max())
    if low == high:
        return values
    floor = low if low - ends.min > high - low else ends.min
    ceiling = high if ends.max - high > high - low else ends.max
    return values.clip(floor, ceiling)
