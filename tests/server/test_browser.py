"""`zsl label` in Chromium. Set ZSL_SCREENSHOTS to a folder to keep pictures of the page."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import zsl
from tests.server.conftest import colour_of, labels_in
from zsl.cli.main import main

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
DIGITS = {"red": "1", "lime": "2", "blue": "3"}


@pytest.fixture
def tabs():
    """Opens a tab. At the end, none may have thrown, shown an alert, or asked for another address."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with playwright.sync_playwright() as driver:
        if not (chromium or Path(driver.chromium.executable_path).exists() or os.environ.get("CI")):
            pytest.skip("needs Chromium")
        expect.set_options(timeout=60_000)
        context = driver.chromium.launch(executable_path=chromium).new_context()
        faults = []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on(
            "request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url)
        )

        def opened(address):
            page = context.new_page()
            page.goto(address)
            expect(page.locator(".card")).to_have_count(12)
            return page

        yield opened
        assert faults == []


@contextmanager
def server(folder, model):
    """Yields the page's address, and ends with a kill."""
    command = [sys.executable, "-m", "zsl", "label", folder, "--model", model, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127.0.0.1:\d+/\?token=\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def files_on(page):
    expect(page.locator("#cards")).to_have_attribute("aria-busy", "false")
    return page.locator(".card img").evaluate_all("images => images.map(image => image.alt)")


def press(page, *keys, labelled):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#labelled")).to_have_text(str(labelled))
    return files_on(page)


def picture(page, name):
    if folder := os.environ.get("ZSL_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_a_pile_is_labelled_by_keyboard_and_no_label_is_lost(tabs, pile, model):
    (pile / "red 0.png").rename(pile / f"red {MARKUP}.png")
    with server(pile, model) as address:
        page = tabs(address)
        first = files_on(page)
        given = {file: colour_of(file) for file in first}
        second = press(page, *map(DIGITS.get, given.values()), "Enter", labelled=12)
        expect(page.locator("#interval")).to_contain_text("from 3 random")
        assert not set(first) & set(second)

        third = press(page, "Enter", labelled=24)
        assert press(page, "Backspace", labelled=12) == second != third
        other_tab = tabs(address)
        page.bring_to_front()
        press(page, "0", "-", labelled=13)
        page.keyboard.type("blu")
        press(page, "Enter", labelled=14)
        page.keyboard.type(f"a {MARKUP}")
        page.keyboard.press("Enter")
        expect(page.locator("#name")).to_have_value(f"a {MARKUP}")
        press(page, "Enter", labelled=15)
        given |= {second[0]: zsl.NONE_OF_THESE, second[2]: "blue", second[3]: f"a {MARKUP}"}
        picture(page, "labelling")

        page.reload()
        expect(page.locator(".card.given")).to_have_count(3)
        page.keyboard.press("Space")
        expect(page.locator("#zoom-file")).to_have_text(second[4])
        expect(page.locator("#zoom-image")).to_have_js_property("naturalWidth", 32)
        page.keyboard.press("Space")
        main(["add-class", str(model), "teal"])
        expect(page.locator("#classes .text")).to_have_text([*DIGITS, f"a {MARKUP}", "teal"])

        other_tab.bring_to_front()  # it still shows guesses where the first tab has made corrections
        given |= dict(zip(second[4:], other_tab.locator(".answer .text").all_inner_texts()[4:], strict=True))
        last = press(other_tab, "Enter", labelled=23)[0]
        press(other_tab, "5", labelled=24)
        given[last] = "teal"

    other_tab.keyboard.press("1")
    expect(other_tab.locator("#saved")).to_have_text("Not saved")
    expect(other_tab.locator("#fault")).to_contain_text("has stopped")
    picture(other_tab, "stopped")

    moved = pile.rename(pile.with_name("moved"))
    with server(moved, model) as address:
        page = tabs(address)
        expect(page.locator("#labelled")).to_have_text("24")
        page.get_by_role("button", name="Skipped").click()
        assert files_on(page) == [second[1]]
        press(page, "2", "Enter", labelled=25)
        expect(page.locator("#empty-title")).to_have_text("Nothing skipped")
        picture(page, "empty")
        page.locator("#classes button", has_text="teal").click()
        expect(page.locator("#title")).to_have_text("teal")
        page.keyboard.press("=")
        page.locator("#name").fill("cyan")
        page.keyboard.press("Enter")
        expect(page.locator("#title")).to_have_text("cyan")
    assert labels_in(model, moved) == given | {second[1]: "lime", last: "cyan"}
