"""`update` preserves manual edits inside a block, and replaces stale generated text."""

import re

import pytest
from conftest import Course

CLOSE_MARKER = "<!-- /fileslab -->"
SCRIPT = """\
--| name: bird
SELECT 'great spotted woodpecker of old' AS name, 'wren' AS other, 9 AS seen;
--| exercise: 1.1
--| task: Name each bird that was seen in the spring.
--| task:
--| task: Sort them.
--| hint: One column will do for this.
--| hint: Look again.
SELECT 'wren' AS name;
"""
MARKERS = {
    "exercise": f"<!-- fileslab: exercise 1.1 -->\n{CLOSE_MARKER}\n",
    "source": f"<!-- fileslab: source 1#bird -->\n{CLOSE_MARKER}\n",
    "output": f"<!-- fileslab: output 1#bird -->\n{CLOSE_MARKER}\n",
    "text": f"A <!-- fileslab: value 1#bird.other -->{CLOSE_MARKER}\n",
    "number": f"A <!-- fileslab: value 1#bird.seen -->{CLOSE_MARKER}\n",
}
AUTHOR_TEXT = "Mine, all mine."


def make_inserter(anchor, text):
    """Return a function that inserts `text` after the first `anchor` in a page."""
    return lambda page: page.replace(anchor, anchor + text, 1)


def make_content_replacer(line):
    """Return a function that replaces the content between a page's markers with `line`."""
    return lambda page: re.sub(r"(?s)(?<=-->)(\n?).*(?=<!-- /)", rf"\g<1>{line}\1", page)


def make_legacy_edit(edit):
    """Return a function that applies `edit` to a block without a checksum (the 0.1.0 format)."""
    return lambda page: edit(re.sub("<!-- written by .*\n", "", page))


EXERCISE_EDITS = {
    "paragraph": make_inserter("Sort them.\n", f"\n{AUTHOR_TEXT}\n"),
    "line": make_inserter("Sort them.\n", f"{AUTHOR_TEXT}\n"),
    "sentence": make_inserter("spring.", f" {AUTHOR_TEXT}"),
    "above": make_inserter("1.1 -->\n", f"{AUTHOR_TEXT}\n\n"),
    "image": make_inserter("</details>\n", "\n![mine](a.png)\n"),
    "details": make_inserter(
        "</details>\n", f"\n<details><summary>More</summary>\n\n{AUTHOR_TEXT}\n\n</details>\n"
    ),
    "hint": make_inserter(
        "</details>\n", f"\n<details><summary>Hint</summary>\n\n{AUTHOR_TEXT}\n\n</details>\n"
    ),
    "in-a-hint": make_inserter("Look again.\n", f"\n{AUTHOR_TEXT}\n"),
    "in-the-solution": make_inserter("name;\n```\n", f"\n{AUTHOR_TEXT}\n"),
    "at-the-end": lambda page: page.replace(CLOSE_MARKER, f"{AUTHOR_TEXT}\n{CLOSE_MARKER}"),
}
PRESERVED_EDITS = {
    **{name: ("exercise", edit) for name, edit in EXERCISE_EDITS.items()},
    **{
        f"legacy-{name}": ("exercise", make_legacy_edit(edit))
        for name, edit in EXERCISE_EDITS.items()
    },
    "after-the-link": ("source", make_inserter("#L2)", f" {AUTHOR_TEXT}")),
    "replaced-link": ("source", lambda page: re.sub(r"\[sql.*", AUTHOR_TEXT, page)),
    **{
        f"line-in-{kind}": (kind, make_content_replacer(AUTHOR_TEXT))
        for kind in ("exercise", "source", "output")
    },
    "reworded-hint": (
        "exercise",
        lambda page: page.replace("One column will do for this.", AUTHOR_TEXT),
    ),
    "in-the-link": ("source", lambda page: page.replace("[sql/", "[mine sql/")),
    "custom-link": ("source", make_content_replacer("[mine](../python/a.py#L10)")),
    "custom-code": ("source", make_content_replacer("```python\nmine()\n```")),
    "several-words": ("output", make_content_replacer("(mine goes here)")),
    "bold-word": ("output", make_content_replacer("**Mine**")),
    "image-alone": ("output", make_content_replacer("![](mine.png)")),
    "chinese-alone": ("output", make_content_replacer("我的话")),
    "word-after-text": ("text", make_inserter(">wren", " (mine)")),
    "word-before-text": ("text", lambda page: page.replace(">wren", ">mine wren")),
    "sign-after-number": ("number", make_inserter(">9", "%")),
}
OVERWRITTEN_EDITS = {
    **{
        f"{index}": ("output", make_content_replacer(placeholder))
        for index, placeholder in enumerate(["TODO", "...", "(output)"])
    },
    "placeholder-in-exercise": ("exercise", make_content_replacer("TBD")),
    "placeholder-value": ("number", make_content_replacer("?")),
    "no-value": ("number", make_content_replacer("n/a")),
    "other-value": ("text", make_content_replacer("great tit")),
    "other-number": ("number", make_content_replacer("1,234.5")),
    "edited-box": ("output", make_inserter("wren", "s")),
    "edited-hint": ("exercise", lambda page: page.replace("Look again", "Look twice")),
    "legacy-and-stale": (
        "exercise",
        make_legacy_edit(lambda page: page.replace("Name each", "List any wild")),
    ),
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    course, cases = Course(tmp_path_factory.mktemp("prose")), PRESERVED_EDITS | OVERWRITTEN_EDITS
    course.write("sql/1.sql", SCRIPT)
    for name, (kind, _) in cases.items():
        course.write(f"lessons/{name}.md", MARKERS[kind])
    course("update")
    original_files = course.read_files()
    for name, (_, edit) in cases.items():
        course.write(f"lessons/{name}.md", edit(course.read(f"lessons/{name}.md")).encode())
    edited_files, report = course.read_files(), course("update", code=None).out
    return original_files, edited_files, course.read_files(), report


@pytest.mark.parametrize("name", PRESERVED_EDITS)
def test_manual_edits_are_preserved_and_reported(pages, name):
    original_files, edited_files, updated_files, report = pages
    path = f"lessons/{name}.md"
    assert updated_files[path] == edited_files[path] != original_files[path]
    message = re.search(rf"(?s){path}:1  (.*?)\n\n", report)[1]
    assert "would overwrite" in message and re.search("(?i)mine|More|我|9%|Look again", message)


@pytest.mark.parametrize("name", OVERWRITTEN_EDITS)
def test_placeholders_and_stale_text_are_replaced(pages, name):
    original_files, edited_files, updated_files, _ = pages
    path = f"lessons/{name}.md"
    assert updated_files[path] == original_files[path] != edited_files[path]


def test_text_removed_from_script_is_removed_from_page(course):
    course.write("sql/1.sql", SCRIPT)
    course.write("lessons/1.md", MARKERS["exercise"] + MARKERS["text"].replace("other", "name"))
    course("update")
    for removed_text in (
        "--| hint: Look again.\n",
        "--| task: Sort them.\n",
        " in the spring",
        "great spotted ",
    ):
        course.edit("sql/1.sql", removed_text, "")
        course("update")
        assert removed_text.rpartition(": ")[2] not in course.read("lessons/1.md")
