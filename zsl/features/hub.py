"""A model's files at one commit of the Hugging Face hub. Once they are cached, the hub is not asked again."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from zsl.errors import DownloadError
from zsl.features.cache import remembered

# A repository's main branch moves on, so the models that we choose are taken at these commits.
REVISIONS = {
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


def snapshot_folder(model: str, revision: str | None) -> Path:
    """Where the hub's client keeps that revision, or else the one in `REVISIONS`, or else the main branch.

    The folder's name is the commit. Its layout is documented, and the client's own look-up is slow to import.
    """
    from huggingface_hub import constants

    wanted = revision or REVISIONS.get(model, "main")
    repository = Path(constants.HF_HUB_CACHE, f"models--{model.replace('/', '--')}")
    if re.fullmatch("[0-9a-f]{40}", wanted):
        return repository / "snapshots" / wanted
    if (branch := repository / "refs" / wanted).is_file():
        return repository / "snapshots" / branch.read_text().strip()

    from huggingface_hub import hf_hub_download

    with _explained(model, wanted):
        # Downloading a file by the branch's name makes the client record its commit.
        names = [name for name in _listed(model, wanted) if "/" not in name]
        small = min(names, key=lambda name: (not name.endswith("config.json"), len(name)))
        return Path(hf_hub_download(model, small, revision=wanted)).parent


def file_names(model: str, commit: str) -> list[str]:
    """Every file of the commit, downloaded or not."""

    def ask() -> list[str]:
        with _explained(model, commit):
            return _listed(model, commit)

    return remembered(("files", model, commit), ask)


def _listed(model: str, revision: str) -> list[str]:
    from huggingface_hub import model_info

    return [file.rfilename for file in model_info(model, revision=revision).siblings]


def download(model: str, commit: str, names: Sequence[str]) -> None:
    """The size is said first, and the hub's client draws the progress bars."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    with _explained(model, commit):
        size = sum(get_hf_file_metadata(hf_hub_url(model, name, revision=commit)).size or 0 for name in names)
        if size >= 1e6:
            print(f"Downloading {model} ({size / 1e6:,.0f} MB), once.", file=sys.stderr)
        for name in names:
            hf_hub_download(model, name, revision=commit)


@contextmanager
def _explained(model: str, revision: str) -> Iterator[None]:
    from huggingface_hub import constants

    named = repr(model) if revision == "main" else f"{model!r} at revision {revision[:12]}"
    if constants.HF_HUB_OFFLINE:
        raise DownloadError(
            f"{named} is not wholly in the cache, and HF_HUB_OFFLINE forbids a download. "
            "Unset it once, or give a folder that holds the model."
        )
    try:
        yield
    except Exception as error:  # The hub's errors and its HTTP client's share no base.
        raise DownloadError(f"{named} is no folder here, and {_cause_of(error)}") from error


def _cause_of(error: Exception) -> str:
    answers = (getattr(each, "response", None) for each in (error, error.__cause__))
    status = next((answer.status_code for answer in answers if answer is not None), None)
    if status in (401, 403):
        return (
            f"the hub refuses it (HTTP {status}). Check the name. For a gated or private model, accept its "
            "terms on the hub and set HF_TOKEN."
        )
    if status == 404:
        return "the hub has no such model or revision (HTTP 404). Check the name."
    if status is not None:
        return f"the hub answered HTTP {status}. Try again later."
    if type(error).__name__ == "HFValidationError":
        return "is no name on the hub either. Check the path."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written ({error.strerror}). Make room, or set HF_HOME."
    return f"the hub cannot be reached ({type(error).__name__}). Check the connection, or give a folder."
