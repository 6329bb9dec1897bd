import pytest

from zsl.data.names import match_names, near_pairs


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("Red Disc", "001.Red_Disc"),
        ("red disc", "red+disc"),
        ("Red-winged Blackbird", "010.Red_winged_Blackbird"),
        ("1 red disc", "001.Red_Disc"),
        ("Maltese dog", "n02085936-Maltese_dog"),
        ("annual crop", "AnnualCrop"),
        ("007", 7),
    ],
)
def test_published_spellings_are_one_class(name, known):
    assert match_names([name, "other"], [known, "another"]) == {name: known}
    assert match_names([known], [name]) == {known: name}


@pytest.mark.parametrize(
    ("names", "known"),
    [
        (["3 series"], ["5 series"]),
        (["B+"], ["B-"]),
        (["C++"], ["C"]),
        (["1-12"], ["11-2"]),
        (["cent"], ["10 cent", "20 cent"]),
        (["red-disc", "red+disc"], ["001.Red_Disc"]),
    ],
)
def test_what_may_be_two_classes_is_not_joined(names, known):
    assert match_names(names, known) == {}


def test_slips_are_told_from_other_names():
    names = ["crwo", "bleu jay", "class 11", "wren", "green heron"]
    assert dict(near_pairs(names, ["crow", "blue jay", "class 1"])) == {
        "crwo": "crow",
        "bleu jay": "blue jay",
    }
