import shutil
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch

import zsl
from zsl import storage
from zsl.errors import DownloadError, SettingError, UnreadableFileError
from zsl.features import Backbone, choose_backbone, hub

OLD, NEW = "a" * 40, "b" * 40


def write_model(folder, kind="dinov2"):
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(f'{{"model_type": "{kind}"}}')
    (folder / "model.safetensors").write_text(folder.name)
    return str(folder)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An offline cache of the hub, whose main branch is at NEW."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    write_model((folder := tmp_path / "models--someone--net") / "snapshots" / NEW)
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text(NEW)
    return folder


def test_a_pinned_revision_is_never_replaced_by_the_cached_main(repository, monkeypatch):
    assert Backbone("someone/net").pinned().revision == NEW
    monkeypatch.setitem(hub.REVISIONS, "someone/net", OLD)
    for backbone in Backbone("someone/net"), Backbone("someone/net", revision=OLD):
        with pytest.raises(DownloadError, match=r"aaaa.*HF_HUB_OFFLINE"):
            backbone.pinned()


def test_a_saved_backbone_outlives_a_change_to_its_repository(repository, tmp_path):
    storage.save(Backbone("someone/net"), tmp_path / "model.pt")
    write_model(repository / "snapshots" / OLD)
    (repository / "refs/main").write_text(OLD)
    loaded = zsl.load(tmp_path / "model.pt")
    assert loaded.verified() == loaded.checksum != Backbone("someone/net").verified()


@pytest.mark.parametrize(
    ("status", "words"), [(401, "HF_TOKEN"), (404, "no such model"), (503, "HTTP 503"), (None, "connection")]
)
def test_each_failure_of_the_hub_has_its_own_message(repository, monkeypatch, status, words):
    def fail(*_, **__):
        error = OSError()
        error.response = status and SimpleNamespace(status_code=status)
        raise error

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub, "model_info", fail)
    with pytest.raises(DownloadError, match=words):
        Backbone("someone/other").pinned()


def test_a_saved_model_finds_a_local_folder_without_holding_its_path(tmp_path, monkeypatch):
    folder = write_model(tmp_path / "private" / "net")
    storage.save(Backbone(folder), file := tmp_path / "model.pt")
    assert "private" not in str(torch.load(file))
    assert zsl.load(file).model == folder

    shutil.rmtree(tmp_path / "state")  # as on another machine
    storage.save(zsl.load(file), file)
    with pytest.raises(UnreadableFileError, match="--backbone"):
        zsl.load(file).verified()
    monkeypatch.chdir(tmp_path / "private")
    assert zsl.load(file).model == folder


def test_a_named_backbone_replaces_the_default_of_its_kind(tmp_path):
    def chosen(option, reads_text):
        checkpoint, extractor = choose_backbone(option, reads_text)
        return checkpoint, [part.model for part in getattr(extractor, "parts", [extractor])]

    clip, dino = write_model(tmp_path / "clip", "clip"), write_model(tmp_path / "a+b")
    siglip, small = chosen(None, True)[1]
    assert chosen(clip, True) == (clip, [clip, small])
    assert chosen(dino, True) == (siglip, [siglip, dino])
    assert chosen(dino, False) == (None, [dino])
    assert chosen(f"{clip}+None", True) == (clip, [clip])
    assert chosen(" Fast", True) == (siglip, [siglip])
    with pytest.raises(SettingError):
        chosen("none", True)
    other = write_model(tmp_path / "other")
    assert chosen(f"{other}+{clip}", True) == (clip, [clip, other])
