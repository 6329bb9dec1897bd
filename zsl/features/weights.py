"""Finding a pretrained model's files, and telling that they are the same ones as before."""

import hashlib
import json
import re
import sys
import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from zsl.errors import ZslError, ZslWarning
from zsl.files import stamp_of

MODEL_FILES = ("config.json", "model.safetensors")
# A repository's main branch moves on, so the models that we choose are taken at these commits.
REVISIONS = {
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


def model_files(model: str, names: Sequence[str] = MODEL_FILES, revision: str | None = None) -> list[Path]:
    """The files of `model`: a local folder, or a name on the Hugging Face hub, which is asked only once.

    With no `revision`, a download takes the commit in `REVISIONS`, or else the newest.
    """
    folder = Path(model).expanduser()
    if folder.is_dir():
        if absent := [name for name in names if not (folder / name).is_file()]:
            raise ZslError(f"The model folder {folder} has no {absent[0]}. Put the model's own copy there.")
        return [folder / name for name in names]
    if folder.is_absolute():
        raise ZslError(
            f"The model folder {folder} is not there. If it has moved, name the new one with --backbone DIR, "
            "or in zsl.load(parts=...)."
        )

    from huggingface_hub import try_to_load_from_cache

    wanted = revision or REVISIONS.get(model, "main")
    try:
        for at in (wanted, revision or "main"):
            cached = [try_to_load_from_cache(model, name, revision=at) for name in names]
            if all(isinstance(path, str) for path in cached):
                return [Path(path) for path in cached]
        return _downloaded(model, names, wanted)
    except Exception as error:  # The hub's errors and its HTTP client's share no base.
        raise ZslError(
            f"The model {model!r} is no folder here, and could not be downloaded ({type(error).__name__}). "
            "Check the name and the connection, or give a folder that holds it."
        ) from error


def _downloaded(model: str, names: Sequence[str], revision: str) -> list[Path]:
    """The size is said first, and the hub's client draws the progress bars."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    size = sum(get_hf_file_metadata(hf_hub_url(model, name, revision=revision)).size or 0 for name in names)
    if size >= 1e6:  # settings take no time
        print(f"Downloading {model} ({size / 1e6:,.0f} MB), once.", file=sys.stderr)
    return [Path(hf_hub_download(model, name, revision=revision)) for name in names]


def settings_file(model: str, name: str, revision: str | None) -> dict[str, Any]:
    """The content of a JSON file that only some models have. It is empty for the others."""
    folder = Path(model).expanduser()
    path = folder / name if folder.is_dir() else _optional_download(model, name, revision)
    try:
        return dict(json.loads(path.read_bytes())) if path and path.is_file() else {}
    except (TypeError, ValueError) as error:
        raise ZslError(f"{path} is damaged. Put the model's own copy there.") from error


def _optional_download(model: str, name: str, revision: str | None) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if (cached := try_to_load_from_cache(model, name, revision=revision)) is not None:
        return Path(cached) if isinstance(cached, str) else None  # the cache remembers absent files too
    try:
        return Path(hf_hub_download(model, name, revision=revision))
    except Exception as error:  # as in `model_files`
        answers = [getattr(each, "response", None) for each in (error, error.__cause__)]
        if not any(getattr(answer, "status_code", None) == 404 for answer in answers):
            message = f"The hub cannot be asked whether {model!r} has a {name}, so its defaults are used."
            warnings.warn(message, ZslWarning, stacklevel=2)
        return None


def revision_of(files: Sequence[Path]) -> str | None:
    """The commit that `model_files` took these from, to store beside their checksum. A folder has none."""
    snapshot = re.search(r"/snapshots/([0-9a-f]{40})/", files[0].as_posix())
    return snapshot[1] if snapshot else None


def checksum_of(files: Sequence[Path]) -> str:
    """The SHA-256 of the files' bytes, one after another. They are read again only once they change."""
    return _checksum(tuple((path.resolve(), stamp_of(path), path.stat().st_size) for path in files))


@lru_cache
def _checksum(stamped: tuple[tuple[Path, object, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, *_ in stamped:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()
