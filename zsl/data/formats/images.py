"""Image files, decoded as a viewer shows them: upright, in sRGB, and on white where they are transparent."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any

from PIL import ExifTags, Image, ImageCms, TiffImagePlugin, UnidentifiedImageError

from zsl.data.formats.deep_pixels import (
    grey_in_eight_bits,
    is_deep_grey,
    with_deep_colour,
    with_true_byte_order,
)
from zsl.errors import UnreadableFileError
from zsl.memory import available_memory

Source = str | os.PathLike[str] | IO[bytes]

MAX_PIXELS = 175_000_000  # just under the size at which Pillow itself refuses a file
IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for name in "jpg jpeg jpe jfif png webp tif tiff bmp gif ppm pgm pbm avif heic heif hif".split()  # noqa: SIM905
)
# Only plain raster formats: Pillow would hand an EPS file to Ghostscript, whatever its name.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "HEIF")
_LEFT_BEHIND = ("__macosx", "thumbs.db", "desktop.ini", "@eadir", "@__thumb", "$recycle.bin", "#recycle")
_LARGE, _BYTES_A_PIXEL = 2**22, 16  # from this many pixels, there must be memory for a few copies
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def open_image(source: Source, least_side: int | None = None) -> Image.Image:
    """The image in a file, in 8-bit sRGB. Any failure is an `UnreadableFileError`.

    With `least_side`, a JPEG is decoded as small as its format allows with both sides at least that long.
    """
    with _opened(source) as image:
        if least_side:
            image.draft(None, (least_side, least_side))
        pixels = image.width * image.height
        if pixels > _LARGE and pixels * _BYTES_A_PIXEL > available_memory():
            raise MemoryError
        return as_seen(with_deep_colour(image), copy=False)


def decode_image(data: bytes, least_side: int | None = None, name: str = "upload") -> Image.Image:
    """The image that `open_image` gives for a file of these bytes. Errors call it `name`."""
    file = io.BytesIO(data)
    file.name = str(name)
    return open_image(file, least_side)


def as_seen(image: Image.Image, copy: bool = True) -> Image.Image:
    """An open image upright and in sRGB, with no metadata left to apply a second time.

    Without `copy`, the result may be `image` itself.
    """
    with_true_byte_order(image).load()  # which already turns a TIFF
    turn, profile, alpha = _turn(image), image.info.get("icc_profile"), None
    if is_deep_grey(image):
        image, profile = grey_in_eight_bits(image), None
    elif image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    transform = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    if transform:
        image = transform.apply(image)
    elif copy or image.mode != "RGB":
        image = image.convert("RGB")
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    image.info = {}
    return image if turn is None else image.transpose(turn)


def require_images(paths: Iterable[Path]) -> None:
    """Refuse what is no image, or too large a one, by its header alone: a quick test before a long step."""
    for path in paths:
        with _opened(path):
            pass


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_hidden(name: str) -> bool:
    """Whether systems and editors leave such a file or folder behind, like `.DS_Store` or `Thumbs.db`."""
    return name.startswith((".", "~$")) or name.casefold() in _LEFT_BEHIND


def files_under(folder: Path) -> list[Path]:
    """The files at any depth of `folder` that are not hidden, sorted. Links to folders are followed once."""

    def refuse(error: OSError) -> None:
        raise UnreadableFileError(
            f"The folder {error.filename} cannot be read ({error.strerror}): check the path."
        )

    files, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=refuse):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name for name in folders if not is_hidden(name) and Path(parent, name).resolve() not in visited
        )
        files += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(files)


def images_under(folder: Path) -> list[Path]:
    """The image files at any depth of `folder`, sorted."""
    return list(filter(is_image, files_under(folder)))


@cache
def _formats() -> list[str]:
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False)
    Image.init()
    # Grey in float64, as tifffile and scikit-image save it. Pillow lacks only this entry for it.
    TiffImagePlugin.OPEN_INFO.setdefault((b"II", 1, (3,), 1, (64,), ()), ("F", "F;64F"))
    return [name for name in _FORMATS if name in Image.OPEN]


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "upload")
    formats = _formats()
    # A filter that stays, since images are decoded in threads and `catch_warnings` is not safe there.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")  # about odd EXIF tags
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and then garbles one that is on its side.
        stream = Path(source).open("rb") if isinstance(source, str | os.PathLike) else nullcontext(source)  # noqa: SIM115
        with stream as file, Image.open(file, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
            return
    except Image.DecompressionBombError:
        fault = f"{name} has more than {MAX_PIXELS:,} pixels, the limit for an image: scale it down."
    except MemoryError:
        fault = f"The image {name} does not fit in the free memory: scale it down."
    except FileNotFoundError:
        fault = f"The image {name} does not exist: check the path."
    except UnidentifiedImageError:
        fault = f"{name} is not an image that zsl reads: save it as JPEG or PNG, or remove it."
    except Exception as error:  # each of Pillow's decoders has errors of its own
        fault = f"The image {name} cannot be read ({str(error).strip()}): replace or remove it."
    raise UnreadableFileError(fault)


def _turn(image: Image.Image) -> Image.Transpose | None:
    """Only the orientation tag is read. `ImageOps.exif_transpose` rewrites all, and fails on odd ones."""
    with suppress(Exception):  # EXIF too damaged to parse says nothing
        return _TURNS.get(int(image.getexif()[ExifTags.Base.Orientation]))
    return None


@lru_cache(32)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or of another mode, which viewers ignore."""
    with suppress(OSError, ImageCms.PyCMSError):
        own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not ImageCms.getProfileDescription(own).startswith(("sRGB IEC", "sRGB built-in")):
            return ImageCms.buildTransform(own, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
