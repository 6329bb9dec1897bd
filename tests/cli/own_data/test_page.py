import base64
import io
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.own_data.conftest import draw
from zsl.results import page
from zsl.results.predictions import Prediction

pytestmark = pytest.mark.usefixtures("folder")


class Page(HTMLParser):
    """The tags of a page, and the paths under each section's title."""

    def __init__(self, path="p.html"):
        super().__init__()
        self.tags, self.sections, self.texts = [], {}, []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if not (text := text.strip()):
            return
        self.texts.append(text)
        if self.tags[-1][0] == "h2" and self.tags[-2][0] == "section":
            self.paths = self.sections[text] = []
        elif self.tags[-1][1].get("class") == "path":
            self.paths.append(text)


def written(predictions, classes=()):
    page.Review.of([predictions], classes).write(Path("p.html"), "title", "about", [])
    return Page()


def test_the_page_holds_a_thumbnail_of_each_image_and_needs_no_other_file(command):
    command("predict", "run", "new/lime blue 0.png", "photos/red blue", "--output", "p.html")
    found = Page()
    sources = [value for _, each in found.tags for key, value in each.items() if key in ("src", "href")]
    assert all(source.startswith(("#", "data:image/jpeg;base64,")) for source in sources)
    paths = [path for section in found.sections.values() for path in section]
    pictures = dict(zip(paths, (source for source in sources if source[0] != "#"), strict=True))
    assert len(pictures) == 11
    for path, source in pictures.items():
        shown = np.array(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))
        np.testing.assert_allclose(shown.mean((0, 1)), np.array(Image.open(path)).mean((0, 1)), atol=12)


def test_mistakes_and_strangers_stand_apart_and_the_least_sure_come_first():
    predictions = [
        Prediction("sure", [("jay", 0.9)], True, "jay"),
        Prediction("unsure", [("jay", 0.4)], True, "jay"),
        Prediction("doubtful mistake", [("jay", 0.5)], True, "crow"),
        Prediction("bold mistake", [("crow", 0.99)], False, "jay"),
        Prediction("rose", [("crow", 0.99)], False, "flower"),
        Prediction("tulip", [("crow", 0.99)], True, "flower"),
    ]
    assert list(written(predictions, ["jay", "crow"]).sections.items()) == [
        ("Mistakes", ["bold mistake", "doubtful mistake"]),
        ("None of these", ["rose"]),
        ("Other classes", ["tulip"]),
        ("jay", ["unsure", "sure"]),
    ]


def test_of_too_many_images_the_least_sure_are_shown(monkeypatch):
    monkeypatch.setattr(page, "MOST_SHOWN", 30)
    found = written([Prediction(str(at), [("jay", 1 - at / 100)], None) for at in range(100)])
    assert found.sections["jay"] == [str(at) for at in range(99, 69, -1)]
    assert any("Only the 30" in text for text in found.texts)


def test_names_and_paths_stay_text():
    name, path = '</title><script>"{{ 1 + 1 }}"&amp;', "<b onclick='x'>\udcff.png"
    shutil.copy("new/lime blue 0.png", path)
    found = written([Prediction(path, [(name, 1.0)], True)])
    assert found.sections == {name: ["<b onclick='x'>\\udcff.png"]}
    assert not {"script", "b"} & {tag for tag, _ in found.tags}


def test_the_page_of_evaluate_has_the_figures_and_the_mistakes(command):
    for number, flag in enumerate(["blue red", "red blue", "red blue", "red blue"]):
        draw(flag, Path(f"photos/red blue/fresh {number}.png"), 20 + number)
    command("evaluate", "run", "photos", "--output", "p.html")
    assert Page().sections["Mistakes"] == ["photos/red blue/fresh 0.png"]
    assert "75.0%" in Page().texts


@pytest.mark.parametrize("name", ["predict", "evaluate"])
def test_the_page_names_the_files_that_were_skipped(command, name):
    draw("red blue", Path("photos/red blue/fresh.png"), 20)
    Path("photos/red blue/bad.png").touch()
    command(name, "run", "photos", "--skip-unreadable", "--output", "p.html")
    assert any("Skipped" in text and "photos/red blue/bad.png" in text for text in Page().texts)
