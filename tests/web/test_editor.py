"""The editor of `fileslab web`, in a real Chromium."""

import pytest
from browsing import BROWSER_MARKS, expect, open_page
from browsing import browser as browser
from conftest import Course
from serving import start_server

pytestmark = BROWSER_MARKS
SETUP = """\
CREATE TABLE trips AS SELECT 1 AS trip_id, 2 AS "total km", 3 AS "order",
    {'city': 'Oslo', 'geo': {'lat': 59.9}} AS origin, [{'stop_name': 'a'}] AS stops;
CREATE TABLE drivers AS SELECT 1 AS driver_id, 'Ada' AS trade_name;
CREATE SCHEMA mart; CREATE TABLE mart.totals AS SELECT 1 AS amount;
CREATE MACRO triple(x) AS 3 * x;
"""


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("editor"))
    course.write("sql/1.sql", SETUP)
    course.write("data/fares.csv", "fare_class,cents\na,1\n")
    with start_server(course) as server:
        yield open_page(browser.new_context(), server, "/_/scratch")


def fill_editor(page, text):
    """Fill the editor with `text`, with the caret at its `|`, and return the text area."""
    (textarea := page.locator("textarea")).fill(text.replace("|", ""))
    textarea.evaluate("(area, at) => area.setSelectionRange(at, at)", text.index("|"))
    return textarea


@pytest.mark.parametrize(
    ("text", "typed", "expected_names", "expected_text"),
    [
        ("FROM |", "tri", ["trips", "trim", "triple"], "FROM trips"),
        ("SELECT | FROM drivers", "tra", ["trade_name"], "SELECT trade_name FROM drivers"),
        ("SELECT | FROM trips", "tot", ["total km"], 'SELECT "total km" FROM trips'),
        ("SELECT | FROM trips", "ord", ["order"], 'SELECT "order" FROM trips'),
        ("SELECT d| FROM trips, drivers d", ".", ["driver_id", "trade_name"], None),
        ("SELECT origin.geo| FROM trips", ".", ["lat"], "SELECT origin.geo.lat FROM trips"),
        ("SELECT t.stops[1]| FROM trips t", ".", ["stop_name"], None),
        ("FROM mart|", ".", ["totals"], "FROM mart.totals"),
        ("FROM |", "'data/f", ["data/fares.csv"], "FROM 'data/fares.csv"),
        ("SELECT | FROM 'data/fares.csv'", "fare_", ["fare_class"], None),
        ("FROM drivers; SELECT | FROM trips", "trip_", ["trip_id"], None),
        ("WITH recent AS (FROM trips) FROM |", "rec", ["recent"], None),
    ],
)
def test_completion_offers_the_names_in_scope(page, text, typed, expected_names, expected_text):
    (textarea := fill_editor(page, text)).press_sequentially(typed)
    for index, name in enumerate(expected_names):
        expect(page.locator(".suggestions li").nth(index)).to_contain_text(f"{name} ")
    textarea.press("Tab")
    assert expected_text in (None, textarea.input_value())


def test_completion_leaves_out_columns_of_other_tables_and_comments(page):
    textarea = fill_editor(page, "SELECT | FROM trips")
    textarea.press("Control+Space")
    expect(page.locator(".suggestions")).to_contain_text("trip_id")
    expect(page.locator(".suggestions")).not_to_contain_text("driver_id")
    fill_editor(page, "-- |").press_sequentially("tri")
    expect(page.locator(".suggestions")).to_be_hidden()


def test_enter_accepts_only_a_chosen_suggestion_and_tab_never_traps(page):
    (textarea := fill_editor(page, "FROM |")).press_sequentially("dri")
    expect(page.locator(".suggestions")).to_be_visible()
    textarea.press("Enter")
    expect(textarea).to_have_value("FROM dri\n")
    fill_editor(page, "FROM |").press_sequentially("dri")
    textarea.press("ArrowDown")
    option_id = textarea.get_attribute("aria-activedescendant")
    expect(page.locator(f"#{option_id}")).to_contain_text("drivers")
    textarea.press("Enter")
    expect(textarea).to_have_value("FROM drivers")
    textarea.press("Tab")
    expect(textarea).not_to_be_focused()


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("SELECT (|", ["Enter"], "SELECT (\n    "),
        ("  a,|", ["Enter"], "  a,\n  "),
        ("a\n  b|\nc", ["Control+/"], "a\n  -- b\nc"),
        ("a\n  b|", ["Control+a", "Control+/"], "-- a\n--   b"),
        ("a\n  b|", ["Control+a", "Control+/", "Control+/"], "a\n  b"),
        ("a\nb|", ["Control+a", "Control+]", "Control+]", "Control+["], "    a\n    b"),
        ("a|", ["Control+/", "Control+z"], "a"),
    ],
)
def test_keys_edit_lines(page, text, keys, expected):
    textarea = fill_editor(page, text)
    for key in keys:
        textarea.press(key)
    expect(textarea).to_have_value(expected)


def test_brackets_are_matched_outside_strings_and_lines_stay_aligned(page):
    textarea = fill_editor(page, f"f(')', [1]{', long_name' * 40})|\n\nx")
    expect(page.locator(".bracket")).to_have_text(["(", ")"])
    assert page.locator(".editor pre > div").count() == 3
    assert textarea.evaluate("area => area.scrollHeight <= area.clientHeight")
