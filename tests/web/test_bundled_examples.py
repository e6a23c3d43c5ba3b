"""Every Run button of the bundled course gives what its page shows."""

import re

import pytest
from browsing import BROWSER_MARKS, open_page
from browsing import browser as browser
from conftest import REPOSITORY, Course
from serving import start_server

pytestmark = BROWSER_MARKS
READ_OUTPUT_SCRIPT = """(output) => ({
    text: output.textContent,
    hasError: Boolean(output.querySelector(".problem")),
    hasPlan: Boolean(output.querySelector(".plan")),
    rows: [...output.querySelectorAll(".rows tr")].map((row) => [...row.cells].map(
        (cell) => (cell.querySelector(".sort, .value > summary") ?? cell.firstChild)
            ?.textContent ?? ""))
})"""

PRESS_RUN_SCRIPT = """(cell) => new Promise((resolve) => {
    new MutationObserver(resolve).observe(cell.querySelector(".output"), {childList: true});
    cell.querySelector("[data-do=run]").click();
}).then(() => null)"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    (parent := Course(tmp_path_factory.mktemp("bundled")))("init", "course")
    with start_server(Course(parent.root / "course")) as server:
        yield server


def is_same_cell(shown, actual):
    """Either text may be cut short, and a compressed size or a timing is not reproducible."""
    shown, actual = (text.replace("\n", "↵").removesuffix("…") for text in (shown, actual))
    return actual.startswith(shown) or (len(actual) == 80 and shown.startswith(actual))


def find_difference(shown, actual):
    if actual["hasError"] or re.match(r"\s*[\w ]+(Error|Exception):", shown["text"]):
        shown_start = " ".join(shown["text"].split())[:40]
        return None if shown_start and shown_start in " ".join(actual["text"].split()) else "error"
    if shown["rows"]:
        row_pairs = list(zip(shown["rows"], actual["rows"], strict=False))
        is_same = len(row_pairs) >= min(len(shown["rows"]), 50) and all(
            len(left) == len(right) and all(map(is_same_cell, left, right, strict=True))
            for left, right in row_pairs
        )
        return None if is_same else "rows"
    words = set(re.findall(r"\w+", actual["text"].lower()))
    missing_words = set(re.findall(r"\w+", shown["text"].lower())) - words
    return None if actual["hasPlan"] or not missing_words else f"text {sorted(missing_words)}"


@pytest.mark.parametrize("name", sorted(file.name for file in REPOSITORY.glob("lessons/[!R]*.md")))
def test_every_run_button_gives_what_the_page_shows(browser, server, name):
    page = open_page(browser.new_context(), server, "/_/contents")
    # `check` proves that the preview equals the page.
    page.route("**/_/do/preview", lambda route: route.fulfill(json={"differs": False}))
    page.route("**/_/do/changes", lambda route: None)
    page.goto(server.build_url(f"/lessons/{name}"))
    page.evaluate("document.querySelectorAll('details.query').forEach((item) => item.open = true)")
    differences, cells = [], page.locator("[data-original]").all()
    for cell in cells:
        shown = (output := cell.locator(".output")).evaluate(READ_OUTPUT_SCRIPT)
        cell.evaluate(PRESS_RUN_SCRIPT)
        actual = output.evaluate(READ_OUTPUT_SCRIPT)
        if difference := find_difference(shown, actual):
            differences.append(
                (difference, cell.get_attribute("data-original")[:80], shown, actual)
            )
    page.context.close()
    assert cells and not differences
