"""A pretrained model's files, and the one way in which every network is pinned to them."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import safe_open
from torch import Tensor

from zsl.errors import DownloadError, UnreadableFileError, UnsupportedError
from zsl.features import hub
from zsl.features.cache import remembered
from zsl.features.locations import is_local, located, portable

Network = TypeVar("Network", bound="Pretrained")

# A config and the weights that may go with it, each in the order in which the libraries look for them.
LAYOUTS = {
    "config.json": (
        *("model.safetensors", "model.safetensors.index.json"),
        *("pytorch_model.bin", "pytorch_model.bin.index.json"),
    ),
    "open_clip_config.json": (
        *("open_clip_model.safetensors", "open_clip_pytorch_model.safetensors"),
        "open_clip_pytorch_model.bin",
    ),
}
_VOCABULARIES = (
    *("spiece.model", "sentencepiece.bpe.model", "tokenizer.model"),
    *("merges.txt", "vocab.json", "vocab.txt", "tokenizer.json"),
)


@dataclass
class ModelFiles:
    """A local folder, or a commit on the hub whose files are downloaded as they are needed."""

    model: str
    folder: Path
    commit: str | None = None

    @classmethod
    def of(cls, model: str, revision: str | None = None) -> "ModelFiles":
        if not is_local(model):
            name = model.removeprefix("hf-hub:").removeprefix("hf_hub:")
            folder = hub.snapshot_folder(name, revision)
            return cls(name, folder, folder.name)
        if not (folder := located(model)).is_dir():
            raise UnreadableFileError(
                f"There is no model folder at {folder}. If it has moved, name the new one with "
                "--backbone DIR, or in zsl.load(parts=...)."
            )
        return cls(str(folder.resolve()), folder.resolve())

    def has(self, name: str) -> bool:
        if self._is_here(name) or self.commit is None:
            return self._is_here(name)
        known_absent = (self.folder.parents[1] / ".no_exist" / self.commit / name).exists()
        return not known_absent and name in hub.file_names(self.model, self.commit)

    def paths(self, *names: str) -> list[Path]:
        if absent := [name for name in names if not self._is_here(name)]:
            if self.commit is None:
                raise UnreadableFileError(
                    f"{self.folder} has no {absent[0]}. Put the model's own copy there."
                )
            hub.download(self.model, self.commit, absent)
        return [self.folder / name for name in names]

    def settings(self, name: str) -> dict[str, Any]:
        """The content of a JSON file. It is empty for a model that has no such file."""
        try:
            return dict(json.loads(self.paths(name)[0].read_bytes())) if self.has(name) else {}
        except DownloadError:
            raise
        except (OSError, TypeError, ValueError) as error:
            raise UnreadableFileError(
                f"{self.folder / name} is damaged. Put the model's own copy there."
            ) from error

    @cached_property
    def layout(self) -> tuple[str, str]:
        """The names of the config, and of the weights or their index."""
        try:
            found = _first_layout(self.has)
        except DownloadError:  # without the hub, what the model's own library has cached will do
            if (found := _first_layout(self._is_here)) is None:
                raise
        if found is None:
            absent = "model.safetensors" if self.has("config.json") else "config.json"
            raise UnsupportedError(
                f"{self.model!r} has no {absent}, nor another form of transformers, timm or open_clip."
            )
        return found

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.settings(self.layout[0])

    @property
    def library(self) -> str:
        if self.layout[0] == "open_clip_config.json":
            return "open_clip"
        return "timm" if "architecture" in self.config else "transformers"

    def weights(self) -> list[Path]:
        """One file, or the shards."""
        if not self.layout[1].endswith(".json"):
            return self.paths(self.layout[1])
        shards = sorted(set(self.settings(self.layout[1]).get("weight_map", {}).values()))
        if not shards or any(Path(shard).name != shard for shard in shards):
            raise UnreadableFileError(
                f"{self.folder / self.layout[1]} does not list shards that lie beside it."
            )
        return self.paths(*shards)

    def tensor(self, name: str) -> Tensor:
        """One of the weights, without loading the others. A `KeyError` says that there is none."""
        for path in self.weights():
            if path.suffix != ".safetensors":
                tensors = torch.load(path, "cpu", weights_only=True, mmap=True)
                if name in tensors:
                    return tensors[name]
                continue
            with safe_open(path, "pt") as file:
                if name in file.keys():  # noqa: SIM118
                    return file.get_tensor(name)
        raise KeyError(name)

    def processor(self) -> dict[str, Any]:
        """The settings of `transformers`' image processor, in either of the files that it is saved to."""
        own = self.settings("preprocessor_config.json")
        return own or self.settings("processor_config.json").get("image_processor", {})

    def fetch_tokenizer(self) -> None:
        """Its settings come last, so that they mark a whole download."""
        if not (self._is_here("tokenizer_config.json") and any(map(self._is_here, _VOCABULARIES))):
            names = *_VOCABULARIES, "special_tokens_map.json", "added_tokens.json", "tokenizer_config.json"
            self.paths(*filter(self.has, names))

    def _is_here(self, name: str) -> bool:
        return (self.folder / name).is_file()


def _first_layout(has: Callable[[str], bool]) -> tuple[str, str] | None:
    pairs = ((config, weights) for config in LAYOUTS if has(config) for weights in LAYOUTS[config])
    return next((pair for pair in pairs if has(pair[1])), None)


class Pretrained:
    """The base of a frozen dataclass that names a pretrained network by these three fields."""

    model: str
    checksum: str | None
    revision: str | None

    def pinned(self: Network) -> Network:
        """A copy that accepts only the files that are there now, from any working folder."""
        files = self.files()
        return self._with(model=files.model, checksum=self.verified(), revision=files.commit)

    def files(self) -> ModelFiles:
        return ModelFiles.of(os.fspath(self.model), self.revision)

    def verified(self) -> str:
        """The checksum of the files as they are now. Files other than the pinned ones are refused."""
        found = checksum_of(self._checked_files())
        if self.checksum not in (None, found):
            raise DownloadError(
                f"The files of {self.model!r} (SHA-256 {found[:12]}) are not those that the model was "
                f"trained with ({str(self.checksum)[:12]}). Restore those, or train again."
            )
        return found

    def for_saving(self: Network) -> Network:
        pinned = self if self.checksum else self.pinned()  # a loaded model is saved again without the files
        return pinned._with(model=portable(pinned.model))

    def after_loading(self) -> None:
        if self.model.startswith("local:") and located(self.model).exists():
            vars(self)["model"] = str(located(self.model))

    def _checked_files(self) -> list[Path]:
        files = self.files()
        return [*files.paths(files.layout[0]), *files.weights()]

    def _with(self: Any, **changes: Any) -> Any:
        return replace(self, **changes)


def checksum_of(files: Sequence[Path]) -> str:
    """The SHA-256 of the files' bytes, one after another. They are read again only once they change."""
    stats = [(str(path.absolute()), path.stat()) for path in files]
    return _checksum(tuple((name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats))


@lru_cache
def _checksum(stamps: tuple[tuple[str, int, int, int, int], ...]) -> str:
    def compute() -> str:
        digest = hashlib.sha256()
        for name, *_ in stamps:
            with Path(name).open("rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
        return digest.hexdigest()

    return remembered(("checksum", stamps), compute)
