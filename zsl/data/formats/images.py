"""Image files, read as a person sees them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from zsl.errors import ZslError

# Just under the size at which Pillow itself refuses a file.
MAX_PIXELS = 175_000_000
# Only plain raster formats: Pillow would hand an EPS file to Ghostscript, whatever its name.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")
_LEFT_BEHIND = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")
# HEIC is listed so that a phone's photographs are reported as unreadable, and not passed over.
IMAGE_SUFFIXES = frozenset(
    f".{name}"
    for name in "jpg jpeg jpe jfif png webp tif tiff bmp gif ppm pgm pbm avif heic heif".split()  # noqa: SIM905
)


def open_image(path: str | os.PathLike[str], least_side: int | None = None) -> Image.Image:
    """The image at `path` in 8-bit RGB: upright by its EXIF tag, and on white where it is transparent.

    With `least_side`, a JPEG is decoded as small as its format allows with both sides at least that long.
    """
    with _opened(path) as image:
        if least_side:
            image.draft(None, (least_side, least_side))
        return as_seen(image)


def as_seen(image: Image.Image) -> Image.Image:
    """A copy of an open image, as `open_image` would give its file."""
    return _as_rgb(ImageOps.exif_transpose(image))


def require_images(paths: Iterable[Path]) -> None:
    """Refuse what is no image, or too large a one, by its header alone: a quick test before a long step."""
    for path in paths:
        with _opened(path):
            pass


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    too_large = f"{path} has more than {MAX_PIXELS:,} pixels, the limit for an image: scale it down."
    Image.init()
    try:
        with Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise ZslError(too_large) from None
    except FileNotFoundError:
        raise ZslError(f"The image {path} does not exist: check the path.") from None
    except UnidentifiedImageError:
        raise ZslError(
            f"{path} is not an image that zsl reads: save it as JPEG or PNG, or remove it."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three.
        raise ZslError(f"The image {path} cannot be read ({error}): replace or remove it.") from None


def is_hidden(name: str) -> bool:
    """Whether systems and editors leave such a file or folder behind, like `.DS_Store` or `Thumbs.db`."""
    return name.startswith((".", "~$")) or name.casefold() in _LEFT_BEHIND


def files_under(folder: Path) -> list[Path]:
    """The files at any depth of `folder` that are not hidden, sorted. Links to folders are followed once."""
    files, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse_folder):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name for name in folders if not is_hidden(name) and Path(parent, name).resolve() not in visited
        )
        files += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(files)


def images_under(folder: Path) -> list[Path]:
    """The image files at any depth of `folder`, sorted."""
    return [path for path in files_under(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


def _refuse_folder(error: OSError) -> None:
    raise ZslError(f"The folder {error.filename} cannot be read ({error.strerror}): check the path.")


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips deep grey at 255, which turns most of a 16-bit image white.
        grey = np.nan_to_num(np.asarray(image, dtype=np.float32))
        white = 1.0 if image.mode == "F" and grey.max() <= 1 else 255.0 if image.mode == "F" else 65535.0
        image = Image.fromarray((grey.clip(0) * (255 / max(white, grey.max()))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
