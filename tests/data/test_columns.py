from pathlib import Path

import numpy as np
import pytest

from zsl.data.layouts.columns import is_id_name
from zsl.data.layouts.description_files import read_descriptions
from zsl.data.layouts.reader import Hints
from zsl.data.sets.own import load_own
from zsl.errors import AmbiguousInputError, DataError, UnknownNameError, ZslWarning


def classes_of(files, text, hints=None, name="d.csv"):
    files(texts={name: text})
    return list(read_descriptions(Path(name), hints).descriptions)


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
        "category,species,text|Aves,jay,a|Insecta,bee,b",
        "label,species,text|jay,Garrulus glandarius,a|bee,Apis mellifera,b",
        "class,category,text|jay,bird,a|bee,insect,b",
        "class,name,text|jay,animal,a|bee,animal,b",
        "class,genus,text|jay,Garrulus,a|bee,Apis,b",
        "animal,text|jay,a|bee,b",
        "animal,red,|jay,1,|bee,0,",
        ",0,1|jay,1,0|bee,0,1",
    ],
)
def test_the_class_column_is_found(files, text):
    assert classes_of(files, text) == ["jay", "bee"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.csv", "class,species,text|Aves,jay,a"),
        ("d.csv", "label,species,text|Aves,jay,a|Aves,crow,b"),
        ("d.jsonl", '{"class": "Aves", "species": "jay", "text": "a"}'),
    ],
)
def test_two_possible_columns_are_a_question_unless_something_settles_it(files, name, text):
    with pytest.raises(
        AmbiguousInputError, match=r"such as 'Aves'.*data\.class_column=NAME, or --class-column"
    ):
        classes_of(files, text, name=name)
    assert classes_of(files, text, Hints("Species"), name)[0] == "jay"
    assert classes_of(files, text, Hints(known=["Jay"]), name)[0] == "jay"
    assert classes_of(files, text, Hints(known=["Aves"]), name) == ["Aves"]


@pytest.mark.parametrize(
    "text",
    [
        "kingdom,class,genus,text|Animalia,Aves,Pica,a",
        "class,family,text|Aves,Corvidae,a|Aves,Paridae,b",
        "class,breed,text|dog,pug,a|dog,collie,b",
    ],
)
def test_a_class_above_a_lower_rank_is_a_question(files, text):
    with pytest.raises(AmbiguousInputError, match="--class-column"):
        classes_of(files, text)


def test_many_classes_with_a_name_each_are_no_question(files):
    rows = "|".join(f"c{at},name {at},a" for at in range(6))
    assert classes_of(files, f"class,name,text|{rows}") == [f"c{at}" for at in range(6)]


def test_a_model_of_numbered_classes_is_given_numbers(files):
    assert classes_of(files, "label,name,text|2,jay,a", Hints(known=["0", "1"])) == ["2"]


@pytest.mark.parametrize("text", ["jay: A blue bird.|wren: A brown one.", "jay 1 0 0|wren 0 1 1"])
def test_lines_of_descriptions_are_no_list_of_names(files, text):
    with pytest.raises(DataError):
        classes_of(files, text, name="d.txt")


def test_a_first_row_of_attributes_is_no_header(files):
    with pytest.raises(DataError, match="--class-column"):
        classes_of(files, "jay,0.5,0.25|wren,0.1,0.2")


def test_the_descriptions_settle_the_column_of_the_labels(files):
    files(
        "1.jpg 2.jpg 3.jpg",
        {
            "t.csv": "path,label,species|1.jpg,sick,oak|2.jpg,well,oak|3.jpg,well,elm",
            "d.csv": "name,text|sick,a|well,b",
        },
    )
    assert load_own("d.csv", "t.csv").classes == ["sick", "well"]
    with pytest.raises(AmbiguousInputError, match="--class-column"):
        load_own(images="t.csv")
    with pytest.raises(UnknownNameError, match="'speces'"):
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
    described = read_descriptions(Path(name))
    assert (described.attribute_names, described.descriptions["jay"].tolist()) == (["red"], [1])
    assert "'taxon_id' is named like an id" in described.notes[0]
    kept = read_descriptions(Path(name), attribute_names=["taxon_id", "red"])
    assert kept.descriptions["jay"].tolist() == [48, 1]


def test_a_column_that_looks_like_an_id_is_named(files, recwarn):
    files(texts={"a.csv": "class,legs,length|a,2,31|b,4,11|c,6,20"})
    read_descriptions(Path("a.csv"))
    assert not recwarn
    files(texts={"a.csv": "class,gbif,red|a,48211,1|b,7120,0|c,991,0"})
    with pytest.warns(ZslWarning, match="the column 'gbif' holds large whole numbers"):
        assert np.array_equal(read_descriptions(Path("a.csv")).descriptions["b"], [7120, 0])
