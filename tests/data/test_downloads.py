"""The downloader, against a server on the loopback address only."""

import hashlib
import io
import os
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from torchvision.datasets import Flowers102

from zsl.data import downloads
from zsl.data.downloads import Source, fetch
from zsl.data.sets import birds, flowers
from zsl.errors import DownloadError, SettingError

CONTENT = np.random.default_rng(0).bytes(5000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        self.send_response(404 if content is None else 200)
        if self.server.tells_length:
            self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write((content or b"")[: self.server.cut_at])

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests, self.cut_at, self.tells_length = {}, [], None, True

    def offer(self, source, content):
        """`source`, with its address and any checksum replaced by those of `content` here."""
        self.files[f"/{source.path}"] = content
        checksum = source.checksum and f"md5:{hashlib.md5(content).hexdigest()}"
        return replace(source, url=f"http://127.0.0.1:{self.server_port}/{source.path}", checksum=checksum)


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("ZSL_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("ZSL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ZSL_WORD_VECTORS", raising=False)
    return tmp_path / "data"


@pytest.fixture
def source(server):
    return server.offer(Source("the file", "", "set/file.bin", "md5:"), CONTENT)


def archive(files, link=None):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        if link:
            member = tarfile.TarInfo(link)
            member.type, member.linkname = tarfile.SYMTYPE, "a"
            tar.addfile(member)
    return content.getvalue()


def photograph(width=8):
    content = io.BytesIO()
    Image.new("RGB", (width, 6)).save(content, "JPEG")
    return content.getvalue()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_with_a_progress_bar(server, source, folder, capsys):
    assert fetch(source) == fetch(source) == folder / "set/file.bin"
    assert files_in(folder) == [folder / "set/file.bin"]
    assert fetch(source).read_bytes() == CONTENT
    assert len(server.requests) == 1
    assert "100%" in capsys.readouterr().err


def test_without_a_data_folder_it_goes_to_the_cache(source, tmp_path, monkeypatch):
    monkeypatch.delenv("ZSL_DATA_DIR")
    assert fetch(source) == tmp_path / "cache/data/set/file.bin"


def test_past_a_read_only_data_folder_it_goes_to_the_cache(server, source, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder)  # chmod does not bind root
    assert fetch(source) == fetch(source) == tmp_path / "cache/data/set/file.bin"
    assert len(server.requests) == 1


def test_a_mistyped_data_folder_starts_no_download(server, source, tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_DATA_DIR", str(tmp_path / "dta"))
    with pytest.raises(SettingError, match=r"ZSL_DATA_DIR names .*dta, which is not a folder"):
        fetch(source)
    assert not server.requests


def test_a_cut_connection_leaves_nothing_and_the_next_try_works(server, source, folder):
    server.cut_at = 1000
    with pytest.raises(DownloadError, match="the connection was cut"):
        fetch(replace(source, checksum=None))
    assert not files_in(folder)
    server.cut_at = None
    assert fetch(source).read_bytes() == CONTENT


def test_a_cut_archive_is_noticed_with_neither_length_nor_checksum(server, folder):
    content = archive({"top/a": CONTENT, "top/b": CONTENT[::-1]})
    source = server.offer(Source("the set", "", "set", unpack="top"), content)
    server.tells_length = False
    for server.cut_at in range(500, len(content), 500):
        with pytest.raises(DownloadError):
            fetch(source)
        assert not files_in(folder)


def test_a_wrong_checksum_leaves_nothing(source, folder):
    with pytest.raises(DownloadError, match="checksum"):
        fetch(replace(source, checksum="sha256:00"))
    assert not files_in(folder)


def test_a_404_says_how_to_do_it_by_hand(source, folder):
    with pytest.raises(DownloadError, match=r"answered 404.* fetch http://127.* save it as .*file\.bin"):
        fetch(replace(source, url=source.url + "x"))
    assert not files_in(folder)


@pytest.mark.parametrize("name", ["../../outside", "top/../../../../outside", "{tmp_path}/outside"])
def test_an_archive_cannot_write_outside_its_folder(server, tmp_path, name):
    content = archive({"top/a": b"a", name.format(tmp_path=tmp_path): b"b"})
    unpacked = fetch(server.offer(Source("the set", "", "set", unpack="top"), content))
    assert files_in(tmp_path) == [unpacked / "a"]


def test_a_link_is_refused_where_it_would_be_unpacked(server):
    source = Source("the set", "", "set", unpack="top")
    with pytest.raises(DownloadError, match="holds a link"):
        fetch(server.offer(source, archive({"top/a": b"a"}, link="top/b")))
    unpacked = fetch(server.offer(source, archive({"top/a": b"a"}, link="elsewhere")))
    assert files_in(unpacked.parent) == [unpacked / "a"]


def test_runs_can_download_the_same_archive_at_once(server, folder):
    source = server.offer(Source("the set", "", "set", unpack="top"), archive({"top/a": CONTENT}))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fetch, [source] * 4)) == {folder / "set"}
    assert [file.read_bytes() for file in files_in(folder)] == [CONTENT]


def test_word_vectors_are_the_named_file_or_else_the_download(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "GOOGLE_NEWS", server.offer(downloads.GOOGLE_NEWS, CONTENT))
    assert downloads.word_vectors_file().read_bytes() == CONTENT
    monkeypatch.setenv("ZSL_WORD_VECTORS", str(tmp_path / "mine.bin"))
    with pytest.raises(SettingError, match=r"ZSL_WORD_VECTORS names .*mine\.bin, which is not a file"):
        downloads.word_vectors_file()
    (tmp_path / "mine.bin").touch()
    assert downloads.word_vectors_file() == tmp_path / "mine.bin"


def test_the_deep_drawing_table_is_downloaded(server, folder, monkeypatch):
    monkeypatch.setattr(downloads, "DEEP_DRAWING", server.offer(downloads.DEEP_DRAWING, CONTENT))
    assert downloads.deep_drawing_file() == folder / "regression/deep_drawing_dataset.csv"


def test_the_birds_of_2011_need_no_other_step(server, monkeypatch):
    names = ["001.Albatross", "002.Auklet", "161.Warbler"]
    images = {f"CUB_200_2011/images/{name}/{i}.jpg": photograph(8 + i) for name in names for i in range(2)}
    rows = "".join(f"{row} 0\n" for row in range(1, 201)).encode()
    images["CUB_200_2011/attributes/class_attribute_labels_continuous.txt"] = rows
    articles = {f"{birds.ARTICLES.unpack}/{name.lstrip('0')}.txt": name[4:].encode() for name in names}
    monkeypatch.setattr(birds, "CUB_2011", server.offer(birds.CUB_2011, archive(images)))
    monkeypatch.setattr(birds, "ARTICLES", server.offer(birds.ARTICLES, archive(articles)))
    monkeypatch.setitem(birds._EDITIONS, 6, birds._EDITIONS[11788])
    data = birds.load_birds()
    assert data.labels.tolist() == np.repeat(names, 2).tolist()
    assert data.descriptions == {name: name[4:] for name in names}
    assert data.about["edition"] == "CUB-200-2011, 6 images"
    assert data.splits["hard"].unseen_classes == ["161.Warbler"]
    assert birds.load_birds("attributes").descriptions["161.Warbler"].tolist() == [161, 0]


@pytest.mark.filterwarnings("ignore:Some flower articles")
def test_the_flowers_need_no_other_step(server, tmp_path, monkeypatch):
    savemat(tmp_path / "labels.mat", {"labels": [2, 2, 1, 1, 2, 1]})
    savemat(tmp_path / "ids.mat", {"trnid": [5, 6], "valid": [1, 3], "tstid": [2, 4]})
    images = archive({f"jpg/image_{number:05}.jpg": photograph() for number in range(1, 7)})
    contents = [images, (tmp_path / "labels.mat").read_bytes(), (tmp_path / "ids.mat").read_bytes()]
    offered = list(map(server.offer, flowers.PHOTOGRAPHS, contents))
    for key, real, served in zip(("image", "label", "setid"), flowers.PHOTOGRAPHS, offered, strict=True):
        name, md5 = Flowers102._file_dict[key]
        assert (real.url, real.checksum) == (Flowers102._download_url_prefix + name, f"md5:{md5}")
        monkeypatch.setitem(Flowers102._file_dict, key, (name, served.checksum[4:]))
    first, second = Flowers102.classes[:2]
    lines = "".join(
        f'{{"class_name": "{name}", "wikipedia_text": "On {name}"}}\n' for name in (second, first)
    )
    monkeypatch.setattr(flowers, "PHOTOGRAPHS", offered)
    monkeypatch.setattr(flowers, "ARTICLES", server.offer(flowers.ARTICLES, lines.encode()))
    data = flowers.load_flowers()
    assert data.labels.tolist() == [second, second, first, first, second, first]
    assert data.descriptions == {first: f"On {first}", second: f"On {second}"}
