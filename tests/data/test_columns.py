from pathlib import Path

import numpy as np
import pytest

from zsl.data.layouts.columns import Reading, is_id_name
from zsl.data.layouts.description_files import read_descriptions
from zsl.data.sets.own import load_own
from zsl.errors import ZslError, ZslWarning


def classes_of(files, text, reading=None, name="d.csv"):
    files(texts={name: text})
    return list(read_descriptions(Path(name), reading).descriptions)


@pytest.mark.parametrize(
    "text",
    [
        "kingdom,class,species,text|Animalia,Aves,jay,a|Animalia,Insecta,bee,b",
        "class,order,scientificName,text|Aves,x,jay,a|Insecta,y,bee,b",
        "label,name,text|0,jay,a|1,bee,b",
        "class_id,ClassName,text|0,jay,a|1,bee,b",
        "scientific_name,species,text|Garrulus,jay,a|Apis,bee,b",
        "class,category,text|jay,,a|bee,,b",
        "breed,text|jay,a|bee,b",
    ],
)
def test_the_class_column_is_found(files, text):
    assert classes_of(files, text) == ["jay", "bee"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.csv", "class,species,text|Aves,jay,a"),
        ("d.csv", "category,species,text|Aves,jay,a"),
        ("d.jsonl", '{"class": "Aves", "species": "jay", "text": "a"}'),
    ],
)
def test_two_possible_columns_are_a_question_unless_something_settles_it(files, name, text):
    with pytest.raises(ZslError, match=r"such as 'Aves'.*data\.class_column=NAME, or --class-column"):
        classes_of(files, text, name=name)
    assert classes_of(files, text, Reading("Species"), name) == ["jay"]
    assert classes_of(files, text, Reading(known=lambda: ["Jay"]), name) == ["jay"]
    assert classes_of(files, text, Reading(known=lambda: ["Aves"]), name) == ["Aves"]


def test_the_descriptions_settle_the_column_of_the_labels(files):
    files(
        "1.jpg 2.jpg",
        {"t.csv": "path,label,species|1.jpg,sick,oak|2.jpg,well,oak", "d.csv": "name,text|sick,a|well,b"},
    )
    assert load_own("d.csv", "t.csv").classes == ["sick", "well"]
    with pytest.raises(ZslError, match="could name the class"):
        load_own(images="t.csv")
    with pytest.raises(ZslError, match="No table has the class column 'speces'"):
        load_own("d.csv", "t.csv", class_column="speces")


def test_what_is_named_like_an_id():
    ids = [
        "ID",
        "taxon_id",
        "taxonID",
        "gbifID",
        "taxonKey",
        "Unnamed: 0",
        "No.",
        "class no",
        "id-taxon",
        "#",
    ]
    assert all(map(is_id_name, ids))
    assert not any(map(is_id_name, ["acid", "ACID", "humid", "refractive index", "leg number", "idle"]))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "taxon_id,class,genus,species,red|48,Aves,G,jay,1|7,Aves,T,wren,0"),
        ("a.json", '{"jay": {"taxon_id": 48, "red": 1}, "wren": {"taxon_id": 7, "red": 0}}'),
    ],
)
def test_an_id_is_no_attribute_unless_a_model_was_trained_with_it(files, name, text):
    files(texts={name: text})
    described = read_descriptions(Path(name), reading := Reading())
    assert (described.attribute_names, described.descriptions["jay"].tolist()) == (["red"], [1])
    assert "'taxon_id' is named like an id" in reading.notes[0]
    kept = read_descriptions(Path(name), attribute_names=["taxon_id", "red"])
    assert kept.descriptions["jay"].tolist() == [48, 1]


def test_a_column_that_looks_like_an_id_is_named(files, recwarn):
    files(texts={"a.csv": "class,legs,length|a,2,31|b,4,11|c,6,20"})
    read_descriptions(Path("a.csv"))
    assert not recwarn
    files(texts={"a.csv": "class,gbif,red|a,48211,1|b,7120,0|c,991,0"})
    with pytest.warns(ZslWarning, match="the column 'gbif' holds large whole numbers"):
        assert np.array_equal(read_descriptions(Path("a.csv")).descriptions["b"], [7120, 0])
