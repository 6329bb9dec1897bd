import numpy as np
import pytest

import zsl
from zsl.classification.methods.vision_language.prompts import (
    colour_sentences,
    spoken,
    spoken_names,
    warn_of_unreadable,
)
from zsl.errors import DataWarning
from zsl.experiments.classification.protocols import struck
from zsl.features.text.tower import TextTower


@pytest.mark.parametrize(
    "name",
    ["017.Blue_Jay", "blue_jay", " Blue  jay", "3 - blue jay", "(4) blue jay", "blue_jay_12", "blue jay #2"],
)
def test_a_name_is_read_without_its_number(name):
    assert spoken(name) == "blue jay"


def test_a_number_is_read_only_where_nothing_else_tells_classes_apart():
    read = spoken_names(
        ["01_boeing_737", "02_boeing_747", "cessna 172", "A380", "3d printer", "30 mph", "50 mph"]
    )
    assert list(read.values()) == [
        "boeing 737",
        "boeing 747",
        "cessna",
        "a380",
        "3d printer",
        "30 mph",
        "50 mph",
    ]


@pytest.mark.parametrize(
    "unreadable", [[7], ["A-101", "A-102"], ["class 1", "class 2"], ["сойка"], ["jay.", "Jay"]]
)
def test_names_that_cannot_be_read_or_told_apart_are_warned_of(unreadable):
    names = [*unreadable, "crow", "boeing 747", "pâté"]
    with pytest.warns(DataWarning) as caught:
        warn_of_unreadable(names, spoken_names(names), "google/siglip-base-patch16-224")
    assert [name for name in names if repr(str(name)) in str(caught[0].message)] == unreadable
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_a_multilingual_checkpoint_reads_other_scripts():
    assert warn_of_unreadable(["сойка"], spoken_names(["сойка"]), "google/siglip2-base-patch16-224") is None


def test_numbers_in_names_are_read_with_descriptions_too(word_tower, monkeypatch):
    asked, tower, embed = [], word_tower({"sign": np.ones(8)}), TextTower.embed
    monkeypatch.setattr(TextTower, "embed", lambda *given: asked.extend(given[1]) or embed(*given))
    model = zsl.VisionLanguageClassifier(tower, prompt="a sign that says {}")
    model.add_classes({"speed limit 30": "A round sign."}).add_classes({"speed limit 50": "A round sign."})
    model.calibrate()
    assert {"a sign that says speed limit 30", "a sign that says speed limit 50"} <= set(asked)


def test_the_sentences_with_most_colours_are_chosen():
    texts = "A jay. It nests. It is blue and white.", "It sings. A black bill."
    assert colour_sentences(texts) == ["It is blue and white.", "A black bill.", "A jay."]


def test_a_name_is_struck_from_its_description_but_for_its_colours():
    text = "Red water Lilies, or red lily-pads, like waters and watering."
    assert " ".join(struck("07.Red_Water_Lily", text).split()) == "Red , or red -pads, like and watering."
