"""Fixtures and helpers for tests in a real Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from serving import start_server, write_sales_course

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AXE_SCRIPT = (
    Path(os.environ.get("FILESLAB_NODE_TOOLS", "nowhere")) / "node_modules/axe-core/axe.min.js"
)
LESSON_PATH = "/lessons/01-sales.md"
WRONG_ANSWER, CORRECT_ANSWER = (
    f"SELECT item FROM sales WHERE cents {operator} 300" for operator in (">", ">=")
)
BROWSER_MARKS = [
    pytest.mark.external_tools,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium"),
]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def context(browser):
    """A browser context that fails the test on a JavaScript error or a request to another host."""
    context, errors = browser.new_context(), []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on(
        "request",
        lambda request: request.url.startswith("http://127.0.0.1:") or errors.append(request.url),
    )
    yield context
    context.close()
    assert errors == []


def open_page(context, server, path=LESSON_PATH):
    page = context.new_page()
    page.goto(server.address)
    page.goto(server.build_url(path))
    return page


@pytest.fixture
def page(course, context):
    with start_server(write_sales_course(course)) as server:
        page = open_page(context, server)
        page.server = server
        yield page


def run_cell(cell, sql=None, key="Control+Enter"):
    """Fill `cell` with `sql` if given, press `key`, and return the locator of the result."""
    if sql is not None:
        cell.locator("textarea").fill(sql)
    cell.locator("textarea").press(key)
    return cell.locator(".result")


def click_button(cell, name):
    cell.get_by_role("button", name=name, exact=True).click()
