"""Sorting into folders, and learning from what the user then moves."""

import shutil
from pathlib import Path

import pytest

import zsl
from tests.cli.own_data.conftest import draw
from zsl.errors import DataError, OutputError
from zsl.results.folders import SortedFolder

SORT = ["sort", "run", "pile", "--output", "sorted", "--keep", "0.999999", "--sure", "0.01"]


@pytest.fixture(autouse=True)
def pile(folder):
    """Three of each of two flags, whose files have the same names."""
    for day, flag in ("monday", "red blue"), ("tuesday", "blue red"):
        for number in range(3):
            draw(flag, Path("pile", day, f"{number}.png"), 20 + number)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*.png")}


def labels(*images):
    return zsl.load("run/model.pt").labels_of(list(images))


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_each_image_arrives_in_its_class_and_the_originals_stay(command, link):
    originals = contents("pile")
    command(*SORT, *link)
    assert contents("pile") == originals
    assert contents("sorted") == {
        name.replace("monday", "red blue").replace("tuesday", "blue red"): data
        for name, data in originals.items()
    }
    assert Path("sorted/red blue/0.png").is_symlink() == bool(link)


def test_files_of_one_name_all_arrive_once_however_often_they_are_sorted(command):
    shutil.copytree("pile/monday", "pile/again")
    draw("red blue", Path("pile/other/0.PNG"), 30)
    for _ in range(2):
        command(*SORT)
        assert len(list(Path("sorted/red blue").iterdir())) == 7


def test_a_dry_run_writes_nothing(command):
    assert "sorted/red blue/0.png" in command(*SORT, "--dry-run").out
    assert not Path("sorted").exists()


def test_the_doubtful_and_the_unknown_stand_apart(command):
    command(*SORT, "--among", "lime blue,red yellow,lime red", "--sure", "0.999999999")
    assert "_doubtful" in {path.name for path in Path("sorted").iterdir()}
    draw("white black", Path("pile/other.png"), 0)
    command(*SORT, "--keep", "0.5")
    assert [name for name in contents("sorted") if name.startswith("_unknown")] == ["_unknown/other.png"]


def test_a_name_cannot_lead_out_of_the_folder_or_share_one():
    names = ["../x", "/etc", "..", ".", "a/b", "a_b", "A_B", "_unknown", "CON", "c:\\x", "é" * 300, "\0", 7]
    folder = SortedFolder(Path("sorted"), {"../planted": "planted"})
    folders = [folder.folder_of(name) for name in [*names, "planted"]]
    assert len({each.casefold() for each in folders}) == len(folders)
    for each in folders:
        Path("sorted", each).mkdir(parents=True)
        assert each[0] not in "._" and Path("sorted", each).resolve().parent == Path("sorted").resolve()


def test_only_what_she_moved_is_learned_and_a_mistake_is_taken_back(command):
    command(*SORT)
    Path("sorted/red blue/0.png").rename("sorted/blue red/moved.png")
    command(*SORT)
    assert len(contents("sorted")) == 6 and Path("sorted/blue red/moved.png").exists()
    command("update", "run", "sorted")
    assert labels("pile/monday/0.png", "pile/monday/1.png") == ["blue red", None]
    Path("sorted/blue red/moved.png").rename("sorted/red blue/0.png")
    command("update", "run", "sorted")
    assert labels("pile/monday/0.png", "pile/monday/1.png") == ["red blue", None]
    command("update", "run", "sorted", "--all")
    assert labels("pile/monday/1.png", "pile/tuesday/1.png") == ["red blue", "blue red"]


@pytest.mark.parametrize("more", [[], ["--all"]])
@pytest.mark.parametrize(
    ("edit", "label"),
    [
        (["update", "run", "fix.csv"], "red blue"),
        (["update", "run", "--remove", "pile/monday/0.png"], None),
        (["rename-class", "run", "blue red", "ensign"], "ensign"),
    ],
)
def test_a_move_is_learned_once_so_that_a_later_edit_stands(command, edit, label, more):
    command(*SORT)
    shutil.copy("sorted/red blue/0.png", "sorted/blue red/copied.png")
    command("update", "run", "sorted", *more)
    assert labels("pile/monday/0.png") == ["blue red"]
    Path("fix.csv").write_text("image,label\npile/monday/0.png,red blue\n")
    command(*edit)
    command("update", "run", "sorted", *more)
    assert labels("pile/monday/0.png") == [label]


def test_a_guess_does_not_replace_a_label(command):
    command(*SORT)
    Path("fix.csv").write_text("image,label\npile/monday/0.png,blue red\n")
    command("update", "run", "fix.csv")
    command("update", "run", "sorted", "--all")
    assert labels("pile/monday/0.png", "pile/monday/1.png") == ["blue red", "red blue"]


def test_another_model_learns_the_moves_too(command):
    shutil.copy("run/model.pt", "other.pt")
    command(*SORT)
    Path("sorted/red blue/0.png").rename("sorted/blue red/moved.png")
    for model in "run", "other.pt":
        command("update", model, "sorted")
    assert zsl.load("other.pt").labels_of(["pile/monday/0.png"]) == ["blue red"]


def test_a_move_into_a_renamed_class_s_old_folder_does_not_split_it(command, refusal):
    command(*SORT)
    command("rename-class", "run", "blue red", "ensign")
    Path("sorted/red blue/0.png").rename("sorted/blue red/moved.png")
    refusal(command, "update", "run", "sorted", kind=DataError)
    command(*SORT)
    Path("sorted/blue red/moved.png").rename("sorted/ensign/moved.png")
    command("update", "run", "sorted")
    assert labels("pile/monday/0.png") == ["ensign"]


def test_her_own_folders_are_classes_and_none_of_these(command):
    command("rename-class", "run", "blue red", "blue/red")
    command(*SORT)
    for number, folder in enumerate(["banner", "_unknown", "blue_red"]):
        Path("sorted", folder).mkdir(exist_ok=True)
        Path(f"sorted/red blue/{number}.png").rename(f"sorted/{folder}/moved.png")
    command("update", "run", "sorted")
    assert labels(*sorted(Path("pile/monday").iterdir())) == ["banner", zsl.NONE_OF_THESE, "blue/red"]
    command("sort", "run", "pile/monday", "--output", "anew")
    assert sorted(contents("anew")) == ["_unknown/1.png", "banner/0.png", "blue_red/2.png"]


def test_a_sorted_folder_within_the_pile_is_not_sorted_itself(command):
    for _ in range(2):
        command(*SORT, "--output", "pile/sorted")
    assert len(contents("pile/sorted")) == 6


@pytest.mark.parametrize("output", ["photos", "pile", ".", "flags.csv"])
def test_her_own_folder_is_not_sorted_into(command, refusal, output):
    before = contents(".")
    refusal(command, *SORT, "--output", output, kind=OutputError)
    assert contents(".") == before


ELSEWHERE = [*SORT, "--among", "lime red,yellow red"]


def test_sorting_again_deletes_no_copy_that_she_made(command):
    command(*SORT)
    shutil.copytree("sorted/red blue", "sorted/red blue/favourites")
    hers = contents("sorted/red blue/favourites")
    command(*ELSEWHERE)
    assert contents("sorted/red blue/favourites") == hers
    command("update", "run", "sorted")
    assert labels("pile/monday/0.png") == [None]


def test_a_guess_that_she_tagged_in_place_is_kept_and_stays_a_guess(command):
    command(*SORT)
    tagged = Path("sorted/red blue/0.png")
    tagged.write_bytes(edited := tagged.read_bytes() + b"five stars")
    command(*ELSEWHERE)
    command("update", "run", "sorted")
    assert labels("pile/monday/0.png") == [None]
    assert tagged.read_bytes() == edited and len(contents("sorted")) == 6


def test_a_link_whose_original_is_gone_stops_nothing(command):
    command(*SORT, "--link")
    Path("pile/monday/0.png").unlink()
    Path("sorted/red blue/1.png").rename("sorted/blue red/moved.png")
    command(*SORT, "--link")
    command("update", "run", "sorted")
    assert labels("pile/monday/1.png") == ["blue red"]
