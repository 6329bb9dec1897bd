"""Folders of images."""

from pathlib import Path

from zsl.data.formats.images import images_under


def find_images(path: Path) -> list[Path]:
    """The images in a folder at any depth, or the one at `path`."""
    return images_under(path) if path.is_dir() else [path]
