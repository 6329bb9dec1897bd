import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from zsl.cli.main import main
from zsl.errors import ZslWarning
from zsl.features.cache import Cache, key_of


def entries(numbers):
    return {key_of(str(number)): str(number).encode() * 500 for number in numbers}


def test_concurrent_writers_lose_nothing_and_leave_one_file(empty_cache):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda start: Cache().write(entries(range(start, start + 60)).items()), range(0, 1200, 40)
            )
        )
    assert Cache().read(list(entries(range(1300)))) == entries(range(1220))
    assert len(list(empty_cache.iterdir())) == 1


def test_a_kill_in_the_middle_of_a_write_keeps_the_earlier_entries():
    (cache := Cache()).write(entries(range(200)).items())
    killed = (
        "import os, sqlite3, sys; d = sqlite3.connect(sys.argv[1]); d.execute('PRAGMA cache_size = 1');"
        "d.execute('UPDATE entries SET value = zeroblob(4000)'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", killed, cache.path])
    assert cache.path.with_name(f"{cache.path.name}-journal").exists()
    assert cache.read(list(entries(range(200)))) == entries(range(200))


def test_an_entry_that_was_changed_on_the_disk_is_a_miss():
    (cache := Cache()).write(entries([7, 8]).items())
    cache.path.write_bytes(cache.path.read_bytes().replace(b"7" * 100, b"9" * 100, 1))
    assert cache.read(list(entries([7, 8]))) == entries([8])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"no database" * 99,
        lambda data: data.replace(b"CREATE TABLE", b"CREATE \xff\xfeBLE"),
    ],
)
def test_a_damaged_file_is_started_again(damage):
    (cache := Cache()).write((wanted := entries(range(200))).items())
    cache.path.write_bytes(damage(cache.path.read_bytes()))
    assert cache.read(list(wanted)).items() < wanted.items()
    cache.write(wanted.items())
    assert cache.read(list(wanted)) == wanted


def test_a_full_disk_warns_and_keeps_what_is_there(monkeypatch):
    (cache := Cache()).write(entries(range(5)).items())
    connect = sqlite3.connect

    def with_no_room(*args, **options):
        database = connect(*args, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", with_no_room)
    with pytest.warns(ZslWarning, match="full"):
        cache.write(entries(range(5, 500)).items())
    assert cache.read(list(entries(range(500)))) == entries(range(5))


def test_the_command_shows_the_size_and_clears_only_what_can_be_computed_again(empty_cache, capsys):
    Cache().write(entries(range(1000, 2000)).items())
    for name in "features-v2/ab/old.npz", "data/birds.tgz", "notes.txt":
        (empty_cache / name).parent.mkdir(parents=True, exist_ok=True)
        (empty_cache / name).write_text("x")
    main(["cache"])
    assert f"{Cache().path.stat().st_size / 1e6:.1f} MB" in capsys.readouterr().out
    main(["cache", "--clear"])
    assert sorted(path.name for path in empty_cache.iterdir()) == ["data", "notes.txt"]
