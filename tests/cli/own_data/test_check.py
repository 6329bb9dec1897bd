import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from zsl.cli.main import main

pytestmark = pytest.mark.usefixtures("folder")
CHECK = ["check", "data.images=photos", "data.descriptions=flags.csv"]


def test_clean_data_are_counted_and_nothing_is_written(command, folder):
    before = set(folder.rglob("*"))
    output = command(*CHECK).out
    assert re.search(r"blue lime +10 +6 words", output)
    assert re.search(r"red yellow +none \(unseen\)", output)
    assert "90 images. Seen classes: 9. Unseen: 2." in output
    assert "No word vectors are at hand" in output
    assert output.endswith("Ready to train. Warnings: 0.\n")
    assert set(folder.rglob("*")) == before


def test_every_fault_is_reported_at_once(refusal, capsys):
    text = Path("flags.csv").read_text().replace("blue red,", "bleu red,")
    text = (
        text.replace("A flag of upperlime above lowerred.", "") + "twin,Flag.\nother twin,flag\nTotal,all\n"
    )
    Path("flags.csv").write_text(text + "Yellow-Red,A flag that is like another one.\n")
    Path("photos/red blue/notes.jpg").write_text("no image")
    cut = Path("photos/red blue/0.png")
    cut.write_bytes(cut.read_bytes()[:50])
    Image.open("photos/red lime/1.png").save("photos/blue lime/copy.bmp")
    shutil.copy("photos/red lime/2.png", "photos/loose.png")
    assert "Errors: 4." in refusal(main, CHECK)
    output = capsys.readouterr().out
    for expected in (
        r"error: .* no description of 'blue red'.* Is 'blue red' the same as 'bleu red'",
        r"error: flags\.csv, row \d+: the description of 'lime red' is empty",
        r"error: .*notes\.jpg is not an image",
        r"error: .*0\.png cannot be read",
        r"warning: Duplicate images .*copy\.bmp.*1\.png', in the different classes 'blue lime', 'red lime'",
        r"warning: Very short texts.* 'other twin', 'Total', 'twin'",
        r"warning: Identical descriptions: 'other twin', 'twin'",
        r"warning: 'Yellow-Red' has no images, and nearly matches 'yellow red'",
        r"warning: 'Total' is taken as a class",
        r"note: photos: 1 of .* unlabelled",
    ):
        assert re.search(expected, output)


def test_words_without_a_vector_are_counted(command, monkeypatch):
    Path("v.txt").write_text("flag 1 0\nupperred 0 1\n")
    monkeypatch.setenv("ZSL_WORD_VECTORS", "v.txt")
    output = command(*CHECK).out
    assert f"note: {19 / 33:.1%} of the words have no vector in v.txt, most often 'upperblue'" in output
    assert "warning: Most words have no vector in the descriptions of 'blue lime'" in output


def test_a_new_class_with_no_known_word_is_an_error(command, refusal):
    Path("flags.csv").write_text(Path("flags.csv").read_text() + "odd,Qwerty zxcvb asdfg\n")
    assert "'odd' has no word that the model knows" in refusal(command, *CHECK)


def test_features_are_checked_too(command):
    np.savez("f.npz", features=[[1, 0], [0, 1], [1, 0]], labels=["blue lime", "red blue", "red blue"])
    Path("two.csv").write_text("class,description\nblue lime,Cold colours\nred blue,Warm colours")
    output = command("check", "data.features=f.npz", "data.descriptions=two.csv").out
    assert "3 images, as features of 2 columns" in output
    assert "Duplicate features in the rows '0', '2' (from 0), in the different classes" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data.images=photos"], "data.descriptions is not set"),
        ([*CHECK[1:], "data.imgs=x"], "has no key data.imgs"),
        ([*CHECK[1:], "+data.imgs=x"], "no key data.imgs"),
        (["photos", "flags.csv"], "'photos' is not KEY=VALUE"),
        ([*CHECK[1:], "model=hpm"], "cannot be mixed"),
        (["+experiment=hpm_beta"], "for images and descriptions"),
    ],
)
def test_a_wrong_command_line_is_one_line(command, refusal, arguments, message):
    assert message in refusal(command, "check", *arguments)


def test_a_console_without_a_names_letters_shows_them_escaped(monkeypatch):
    with Path("flags.csv").open("a", encoding="utf-8") as table:
        table.write("旗,A flag of upperred above lowerblue again.\n")
    console = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", console)
    main(CHECK)
    assert rb"\u65d7" in console.buffer.getvalue()
