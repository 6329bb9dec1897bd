"""The manual and the docstrings. `make docs` checks the links within the manual."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

from scripts.update_docs import SECTION, update
from zsl.storage.homes import HOMES

ROOT = Path(__file__).parents[1]
SOURCES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("zsl/**/*.py")}


def test_a_measured_table_replaces_its_namesake_in_the_manual(tmp_path):
    for folder in "docs", "output":
        (tmp_path / folder).mkdir()
    page = "# Speed\n<!-- a:start -->{}<!-- a:end -->\nText.\n<!-- b:start -->old<!-- b:end -->\n"
    (tmp_path / "docs" / "page.md").write_text(page.format("old"))
    (tmp_path / "output" / "tables.md").write_text("## a\n<!-- a:start -->new<!-- a:end -->")
    update(tmp_path / "docs", tmp_path / "output")
    assert (tmp_path / "docs" / "page.md").read_text() == page.format("new")


def test_no_two_measured_tables_share_a_name():
    pages = (page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    names = [name for text in pages for name in SECTION.findall(text)]
    assert names and len(set(names)) == len(names)


def test_every_stored_part_has_its_home_listed():
    declared = {
        name: module
        for module, path in SOURCES.items()
        for name in re.findall(r'^@stored\(\s*"(\w+)"', path.read_text("utf-8"), re.M)
        if not module.startswith("zsl.experiments")  # a sweep's cache, which no model holds
    }
    assert declared == HOMES


@pytest.mark.filterwarnings("ignore::zsl.ZslWarning")
@pytest.mark.parametrize(
    "module", [name for name, path in SOURCES.items() if ">>> " in path.read_text("utf-8")]
)
def test_the_examples_in_docstrings_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(import_module(module)).failed == 0


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_into_the_manual_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                target
            )
