import pytest

from zsl import ZslWarning
from zsl.classification.methods.vision_language.prompts import colour_sentences, spoken, spoken_names
from zsl.experiments.classification.unnamed import struck


@pytest.mark.parametrize(
    "name",
    ["017.Blue_Jay", "blue_jay", " Blue  jay", "3 - blue jay", "(4) blue jay", "blue_jay_12", "blue jay #2"],
)
def test_a_name_is_read_without_its_number(name):
    assert spoken(name) == "blue jay"


def test_a_number_is_read_only_where_nothing_else_tells_classes_apart():
    names = {"01_boeing_737": (), "02_boeing_747": (), "cessna 172": (), "A380": (), "3d printer": ()}
    assert spoken_names(names) == ["boeing 737", "boeing 747", "cessna", "a380", "3d printer"]
    assert spoken_names({"boeing 747": ()}, seen=["boeing 737"]) == ["boeing 747"]
    assert spoken_names({"class 1": ("A jay.",), "class 2": ("A crow.",)}) == ["class", "class"]


@pytest.mark.parametrize("names", [[7, "jay"], ["1.jay", "2.jay"], ["blue jay", "Blue_Jay"]])
def test_names_with_no_words_of_their_own_are_warned_of(names):
    with pytest.warns(ZslWarning, match="no words of their own"):
        spoken_names(dict.fromkeys(names, ()))


def test_the_sentences_with_most_colours_are_chosen():
    texts = "A jay. It nests. It is blue and white.", "It sings. A black bill."
    assert colour_sentences(texts) == ["It is blue and white.", "A black bill.", "A jay."]


def test_a_name_is_struck_from_its_description_but_for_its_colours():
    text = "Red water Lilies, or red lily-pads, like waters and watering."
    assert struck("07.Red_Water_Lily", text).split() == [
        "Red",
        ",",
        "or",
        "red",
        "-pads,",
        "like",
        "and",
        "watering.",
    ]
