"""`check` detects stale pages, and `update` changes no byte outside the markers."""

import json
import re

import pytest
from conftest import Course
from markdown_it import MarkdownIt

CLOSE_MARKER = "<!-- /fileslab -->"
SCRIPT = """\
--| name: load
CREATE TABLE birds AS FROM (VALUES ('wren', 7), ('kite', 2)) t(species, seen);
--| name: total
SELECT sum(seen) AS seen FROM birds;
--| name: each
SELECT species, seen
FROM birds ORDER BY species;
--| name: oops
--| error: Conversion Error
SELECT 'wren'::INTEGER;
--| exercise: 1.1
--| task: Name each `species`.
--| hint: One column.
SELECT species FROM birds;
"""


def format_block(reference, content="", indent=""):
    return f"{indent}<!-- fileslab: {reference} -->\n{content}{indent}{CLOSE_MARKER}\n"


def format_value(reference, content=""):
    return f"<!-- fileslab: value {reference} -->{content}{CLOSE_MARKER}"


def clear_markers(page):
    """Return `page` with the generated content between its markers removed."""
    page = re.sub(r"(<!-- fileslab: value .*?-->).*?(?=<!-- /)", r"\1", page)
    return re.sub(r"(?s)(<!-- fileslab: [soe][^\n]*\n).*?(?<=\n)(?=[ \t>]*<!-- /)", r"\1", page)


def render_html(page):
    return MarkdownIt().enable("table").render(page)


def get_check_results(course, *names):
    report = json.loads(course("check", "--json", *names, code=None).out)
    return {result["path"]: result for result in report["results"]}


def create_course(factory, files):
    course = Course(factory.mktemp("course"))
    for path, text in files.items():
        course.write(path, text.encode() if isinstance(text, str) else text)
    return course


EMPTY_VALUE, STALE_VALUE = format_value("01#total.seen"), format_value("01#total.seen", "stale")
EMPTY_BLOCK = format_block("output 01#each")
BLOCK_REFERENCES = ["source 01#each", "output 01#each", "output 01#oops", "exercise 1.1"]
FULL_PAGE = f"# Birds  \n\nWe saw {EMPTY_VALUE} birds.\t\n\n" + "\nZoë's words\n\n".join(
    map(format_block, BLOCK_REFERENCES)
)
LAYOUTS = {
    "plain": FULL_PAGE,
    "crlf": FULL_PAGE.replace("\n", "\r\n"),
    "bom": f"\ufeff{format_block('source 01#each')}\n{FULL_PAGE}",
    "mixed-endings": f"One\ntwo\r\nSaw {EMPTY_VALUE}\r\n\n{EMPTY_BLOCK}three\r\n",
    "no-final-newline": FULL_PAGE.rstrip(),
    "unicode-line-breaks": f"a\x0cb\u2028c\x85d\n\n```\nx\n```\n{FULL_PAGE}",
    "fr/deep (1)/page": FULL_PAGE,
    "list": "1. Look:\n\n"
    + "".join(format_block(reference, indent="   ") for reference in BLOCK_REFERENCES)
    + "2. Next\n",
    "nested-list": f"- a\n  - b\n\n{format_block('source 01#each', indent='    ')}- c\n",
    "quote": "> Look:\n>\n"
    + "".join(format_block(reference, indent="> ") for reference in BLOCK_REFERENCES),
    "details": f"<details><summary>More</summary>\n\n{EMPTY_BLOCK}\n</details>\n",
    "heading-and-table": f"# All {EMPTY_VALUE}\n\n| a | b |\n|---|---|\n| `x` | {EMPTY_VALUE} |\n",
    "lone-backticks": f"One ` here.\n\nWe saw {EMPTY_VALUE}.\n\n- a `\n- b {EMPTY_VALUE}\n- c `\n",
    "backticks-in-cells": f"| a | b | c |\n|---|---|---|\n| ` | {EMPTY_VALUE} | ` |\n",
    "non-marker-comment": f"<!-- fileslab keeps this page true -->\n\nWe saw {EMPTY_VALUE}.\n",
}
CODE_EXAMPLES = {
    "fence": f"```markdown\n{EMPTY_BLOCK}Saw {STALE_VALUE}\n```\n",
    "tildes": f"~~~\n```\n{EMPTY_BLOCK}~~~\n",
    "long-fence": "````\n" + format_block("output 01#each", "```\nold\n```\n") + "````\n",
    "fence-in-list": f"- a\n\n  ```\n{format_block('output gone#x', indent='  ')}  ```\n",
    "fence-in-quote": f"> ```\n{format_block('output gone#x', indent='> ')}> ```\n",
    "indented": f"Like this:\n\n{format_block('output gone#x', indent='    ')}",
    "spans": f"Write `{STALE_VALUE}`, end with ``{CLOSE_MARKER}``, or `a\nb {STALE_VALUE}`.\n",
    "span-in-table": f"| a |\n|---|\n| `{CLOSE_MARKER}` |\n",
}


@pytest.fixture(scope="module")
def filled_pages(tmp_path_factory):
    pages = {f"lessons/{name}.md": text for name, text in (LAYOUTS | CODE_EXAMPLES).items()}
    course = create_course(tmp_path_factory, {"sql/01.sql": SCRIPT, **pages})
    course("update", code=None)
    return course, get_check_results(course)


@pytest.mark.parametrize("name", LAYOUTS)
def test_update_fills_markers_and_preserves_other_text(filled_pages, name):
    course, results = filled_pages
    page = course.read(f"lessons/{name}.md")
    assert page != LAYOUTS[name] and EMPTY_VALUE not in page
    assert clear_markers(page) == LAYOUTS[name]
    assert results[f"lessons/{name}.md"]["status"] == "passed"


@pytest.mark.parametrize("name", CODE_EXAMPLES)
def test_markers_inside_code_are_ignored(filled_pages, name):
    course, results = filled_pages
    assert course.read(f"lessons/{name}.md") == CODE_EXAMPLES[name]
    notes = results.get(f"lessons/{name}.md", {}).get("passed_over", [])
    assert ["in code, ignored" in note for note in notes] == (
        [True] if "fileslab:" in CODE_EXAMPLES[name] else []
    )


def test_filled_blocks_contain_source_output_and_exercise(filled_pages):
    course, _ = filled_pages
    page = course.read("lessons/plain.md")
    assert format_value("01#total.seen", "9") in page
    assert "[sql/01.sql, lines 6-7](../sql/01.sql#L6-L7)" in page
    assert "```sql\nSELECT species, seen\nFROM birds ORDER BY species;\n```" in page
    assert "│ kite    │     2 │" in page and "Conversion Error: Could not convert" in page
    assert re.search(r"(?s)Name each `species`.*<details>.*One column.*<details>.*SELECT", page)
    assert course.read("lessons/crlf.md") == page.replace("\n", "\r\n")
    assert course.read("lessons/fr/deep (1)/page.md") == page.replace("(../", "(../../../")
    for name, tag in ("list", "li"), ("quote", "blockquote"):
        container_html = render_html(course.read(f"lessons/{name}.md")).partition(f"</{tag}>")[0]
        assert container_html.count("<pre>") == len(BLOCK_REFERENCES)


def test_update_is_idempotent(filled_pages):
    course, _ = filled_pages
    original_files = course.read_files()
    assert "0 written" in course("update", code=None).out
    assert course.read_files() == original_files


PROSE = "\nAn afternoon's work.\n\n"
OPEN_MARKER = "<!-- fileslab: output 01#each -->"
FILLED_BLOCK = format_block("output 01#each", "```text\nold\n```\n")
MALFORMED_MARKERS = {
    "never-closed": (f"{OPEN_MARKER}\n{PROSE}", "never closed"),
    "closed-by-the-next": (f"{OPEN_MARKER}\n{PROSE}{EMPTY_BLOCK}", "never closed"),
    "misspelt-close": (f"{OPEN_MARKER}\n<!-- /filelab -->\n{PROSE}{EMPTY_BLOCK}", "never closed"),
    "close-in-a-span": (f"{OPEN_MARKER}\n{PROSE}End with `{CLOSE_MARKER}`.\n", "never closed"),
    "close-in-a-sentence": (f"{OPEN_MARKER}\n{PROSE}End a block with {CLOSE_MARKER} always.\n", ""),
    "text-after-open-marker": (f"{OPEN_MARKER} An afternoon's work.\n{CLOSE_MARKER}\n", ""),
    "merged-blocks": (
        f"{OPEN_MARKER}\n```text\nold\n```\n{PROSE}```text\nx\n```\n{CLOSE_MARKER}\n",
        "",
    ),
    "open-fence": (f"{OPEN_MARKER}\n```text\n{CLOSE_MARKER}\n{PROSE}{FILLED_BLOCK}", "fence"),
    "open-fence-indented-close": (
        f"{OPEN_MARKER}\n```text\n  {CLOSE_MARKER}\n{PROSE}{FILLED_BLOCK}",
        "",
    ),
    "open-fence-tight-close": (
        f"{OPEN_MARKER}\n```text\n<!--/fileslab-->\n{PROSE}{FILLED_BLOCK}",
        "",
    ),
    "prose-in-a-new-block": (f"{OPEN_MARKER}\n{PROSE}And an evening's.\n{CLOSE_MARKER}\n", ""),
    "prose-below-the-box": (
        FILLED_BLOCK.replace(CLOSE_MARKER, PROSE + CLOSE_MARKER),
        "would overwrite",
    ),
    "code-in-an-output": (
        f"{OPEN_MARKER}\n```python\nprint(1)\n```\n{CLOSE_MARKER}\n",
        "would overwrite",
    ),
    "merged-values": ("Saw " + format_value("01#total", "9 in all, <!-- value x -->2"), ""),
    "unmatched-close": (f"{CLOSE_MARKER}\n", "closes nothing"),
    "unterminated-comment": (f"<!-- fileslab: output 01#each\n{CLOSE_MARKER}\n", "does not end"),
    "unknown-kind": (format_block("ouptut 01#each"), "output"),
    "no-name": (format_block("output 01"), "Write it like this"),
    "mid-line": (f"See {EMPTY_BLOCK}", "line of its own"),
    "value-over-lines": (f"Saw {format_value('01#total.seen', PROSE)}\n", "not closed on its line"),
}
INVALID_REFERENCES = {
    "script": (format_block("output 02#each", "old\n"), "no script 02"),
    "statement": (format_block("source 01#eahc", "old\n"), "each"),
    "exercise": (format_block("exercise 1.2", "old\n"), "no exercise 1.2"),
    "no-output": (format_block("output 01#load", "old\n"), "no output"),
    "column": (f"Saw {format_value('01#total.sen', '9')}\n", "seen"),
    "ambiguous-column": (f"Saw {format_value('01#each', '9')}\n", "column"),
    "ambiguous-row": (f"Saw {format_value('01#each.seen', '2')}\n", "2 rows"),
    "row-0": (f"Saw {format_value('01#each.seen[0]', '7')}\n", "2 rows"),
    "row-3": (f"Saw {format_value('01#each.seen[3]', '7')}\n", "2 rows"),
    "prose-in-a-value": (f"Saw {format_value('01#total.seen', '9 birds.')}\n", "would overwrite"),
    "value-of-an-error": (f"Saw {format_value('01#oops', '7')}\n", "no such value"),
}
# Once filled, this block would parse as indented code, which hides its markers.
UNFILLABLE_PAGE = f"<details>\n{format_block('source 01#each', indent='    ')}</details>\n"


@pytest.fixture(scope="module")
def invalid_pages(tmp_path_factory):
    pages = {
        f"lessons/{name}.md": f"Saw {STALE_VALUE}\n\n{text}"
        for name, (text, _) in MALFORMED_MARKERS.items()
    }
    pages |= {
        f"lessons/{name}.md": f"# A\n\n{text}" for name, (text, _) in INVALID_REFERENCES.items()
    }
    pages["lessons/latin-1.md"] = f"# A\n\nZoë saw {STALE_VALUE}\n".encode("latin-1")
    pages |= {"lessons/sound.md": f"Saw {STALE_VALUE}\n", "lessons/unfillable.md": UNFILLABLE_PAGE}
    course = create_course(tmp_path_factory, {"sql/01.sql": SCRIPT, **pages})
    original_files, result = course.read_files(), course("update", code=None)
    assert result.code
    return course, original_files, result.out


@pytest.mark.parametrize("name", [*MALFORMED_MARKERS, *INVALID_REFERENCES, "latin-1"])
def test_invalid_marker_is_reported_with_line_and_page_is_unchanged(invalid_pages, name):
    course, original_files, output = invalid_pages
    path, (_, expected_message) = (
        f"lessons/{name}.md",
        (MALFORMED_MARKERS | INVALID_REFERENCES).get(name, ("", "UTF-8")),
    )
    assert (course.root / path).read_bytes() == original_files[path]
    message = re.search(rf"(?s){path}:\d+  (.*?)\n\n", output)
    assert message and expected_message in message[1]
    assert f"{path}:3 " in output or not expected_message


def test_invalid_page_does_not_block_other_updates(invalid_pages):
    assert (
        invalid_pages[0].read("lessons/sound.md") == f"Saw {format_value('01#total.seen', '9')}\n"
    )


def test_update_never_writes_page_that_check_cannot_parse(invalid_pages):
    course = invalid_pages[0]
    if course.read("lessons/unfillable.md") != UNFILLABLE_PAGE:
        course("check", "lessons/unfillable.md")
    else:
        assert "lessons/unfillable.md:2 " in invalid_pages[2]


NONDETERMINISTIC_SCRIPT = """\
COPY (SELECT md5(i::VARCHAR) AS h FROM range(2000) t(i)) TO 'out/h.parquet';
--| name: size
SELECT total_compressed_size AS bytes, num_values AS n,
    'about ' || total_compressed_size || ' in all' AS words
FROM parquet_metadata('out/h.parquet');
--| name: clock
--| mask: noise
SELECT 'steady' AS word, (random() * 1e6)::INTEGER + 1000000 AS noise;
--| name: third
SELECT 1 / 3 AS x;
--| name: loose
--| order: any
FROM (VALUES ('ab'), ('cd')) t(x);
--| name: long
SELECT 'row' || i AS x FROM range(5000) t(i);
--| name: plan
EXPLAIN SELECT * FROM range(3);
"""


def make_replacer(old, new):
    """Return a function that replaces `old` with `new` in a page."""
    return lambda page: page.replace(old, new)


def make_size_scaler(factor):
    """Return a function that multiplies each five-digit number in a page by `factor`."""
    return lambda page: re.sub(r"\b\d{5}\b", lambda size: str(int(int(size[0]) * factor)), page)


# Each case: the marker, an edit to the filled page, and whether the edited page is still current.
EDITS = {
    "cell": ("output 01#each", make_replacer("  7 │", "  8 │"), False),
    "column": ("output 01#each", make_replacer("seen", "sean"), False),
    "type": ("output 01#each", make_replacer("int32", "int64"), False),
    "row-deleted": ("output 01#each", make_replacer("│ kite    │     2 │\n", ""), False),
    "note-in-the-fence": ("output 01#each", make_replacer("┘\n", "┘\n  so 9 in all\n"), False),
    "error": ("output 01#oops", make_replacer("wren", "kite"), False),
    "sql": ("source 01#each", make_replacer("ORDER BY species", "ORDER BY seen"), False),
    "range": ("source 01#each", make_replacer("lines 6-7", "lines 6-8"), False),
    "link": ("source 01#each", make_replacer("#L6", "#L5"), False),
    "hint": ("exercise 1.1", make_replacer("One column", "Two columns"), False),
    "value": ("value 01#each.seen[2]", make_replacer(">7<", ">2<"), False),
    "value-padded": ("value 01#total.seen", make_replacer(">9<", ">9.0<"), False),
    "size-up-4": ("value 02#size.bytes", make_size_scaler(1.04), True),
    "size-down-4": ("value 02#size.bytes", make_size_scaler(0.96), True),
    "size-up-6": ("value 02#size.bytes", make_size_scaler(1.06), False),
    "size-down-6": ("value 02#size.bytes", make_size_scaler(0.94), False),
    "size-negative": ("value 02#size.bytes", make_replacer("bytes -->", "bytes -->-"), False),
    "box-up-4": ("output 02#size", make_size_scaler(1.04), True),
    "box-up-6": ("output 02#size", make_size_scaler(1.06), False),
    "beside-a-size": ("output 02#size", make_replacer(" 2000 ", " 2001 "), False),
    "size-in-text-up-6": ("value 02#size.words", make_size_scaler(1.06), False),
    "size-in-changed-text": (
        "value 02#size.words",
        lambda page: make_size_scaler(9)(page.replace("about", "under")),
        False,
    ),
    "size-removed-from-text": (
        "value 02#size.words",
        lambda page: re.sub(r"\d{5}", "nil", page),
        False,
    ),
    "masked": ("output 02#clock", lambda page: re.sub(r"\d{7}", "7777777", page), True),
    "beside-a-mask": ("output 02#clock", make_replacer("steady", "shaken"), False),
    "last-digit": ("value 02#third.x", make_replacer("33<", "34<"), True),
    "rounded": ("value 02#third.x", lambda page: re.sub("3{9,}", "33", page), False),
    "any-order": (
        "output 02#loose",
        lambda page: re.sub(r"(.*ab  .*\n)(.*\n)", r"\2\1", page),
        True,
    ),
    "any-order-cell": ("output 02#loose", make_replacer("│ cd", "│ ab"), False),
    "long": ("output 02#long", make_replacer("row1 ", "rowX "), False),
    "plan": ("output 02#plan", lambda page: re.sub("(?i)range", "Table", page), False),
}


@pytest.fixture(scope="module")
def edited_pages(tmp_path_factory):
    files = {"sql/01.sql": SCRIPT, "sql/02.sql": NONDETERMINISTIC_SCRIPT}
    for name, (marker, _, _) in EDITS.items():
        text = (
            f"Is {format_value(marker[6:])}\n"
            if marker.startswith("value")
            else format_block(marker)
        )
        files[f"lessons/{name}.md"] = f"# A\n\n{text}"
    course = create_course(tmp_path_factory, files)
    course("update")
    original_files = course.read_files()
    for name, (_, edit, _) in EDITS.items():
        course.write(f"lessons/{name}.md", edit(course.read(f"lessons/{name}.md")).encode())
    edited_files, results = course.read_files(), get_check_results(course)
    assert course.read_files() == edited_files
    course("update")
    return original_files, edited_files, results, course.read_files()


@pytest.mark.parametrize("name", EDITS)
def test_page_fails_and_is_rewritten_only_when_stale(edited_pages, name):
    original_files, edited_files, results, updated_files = edited_pages
    path, is_current = f"lessons/{name}.md", EDITS[name][2]
    assert edited_files[path] != original_files[path]
    assert [diagnostic["line"] for diagnostic in results[path]["findings"]] == (
        [] if is_current else [3]
    )
    assert (updated_files[path] == edited_files[path]) == is_current


def test_pages_show_values_that_goldens_mask(edited_pages):
    original_files = edited_pages[0]
    assert b"<masked>" in original_files["sql/expected/02.txt"]
    assert re.search(rb"about \d{5} in all", original_files["lessons/box-up-4.md"])


def test_page_cannot_index_or_truncate_unordered_result(course):
    for name, row_count in ("01", 2), ("02", 5000):
        course.write(
            f"sql/{name}.sql", f"--| name: a\n--| order: any\nFROM range({row_count}) t(x);"
        )
    page = f"First {format_value('01#a.x[1]')}\n\n{format_block('output 02#a')}"
    course.write("lessons/01.md", page)
    output = course("update", code=1).out
    assert "lessons/01.md:1" in output and "lessons/01.md:3" in output
    assert course.read("lessons/01.md") == page


SPECIAL_STRINGS = [
    "```",
    CLOSE_MARKER,
    "<!-- fileslab: output 01#x -->",
    "::error::x",
    "│",
    "[red]x[/]",
]
SPECIAL_STRINGS += [
    "\x1b[2J",
    "a|b",
    "*a* _b_ ~c~",
    "<b>&amp;",
    "`",
    "a\\",
    "a\n```\nb",
    "",
    "NULL",
]


def test_special_strings_are_escaped_in_pages(course):
    rows = ", ".join(f"($${text}$$)" for text in SPECIAL_STRINGS)
    course.write("sql/01.sql", f"--| name: all\nFROM (VALUES {rows}) t(v);".encode())
    printed = "\n".join(SPECIAL_STRINGS)
    course.write("python/02.py", f"# %%\n#| name: all\nprint({printed!r})\n")
    markers = ["source 01#all", "output 01#all", "source 02#all", "output 02#all"]
    page = "".join(
        format_block(marker, indent=indent) + PROSE for marker in markers for indent in ("", "> ")
    )
    page += "| v |\n|---|\n"
    page += "".join(
        f"| {format_value(f'01#all.v[{index + 1}]')} |\n" for index in range(len(SPECIAL_STRINGS))
    )
    course.write("lessons/01.md", page)
    course("update")
    course("check")
    html = render_html(course.read("lessons/01.md"))
    assert "\x1b" not in course.read("lessons/01.md")
    assert html.count("<pre>") == html.count("<p>An afternoon's work.</p>") == 8
    cells = re.findall(rf"<td><!--.*?-->(.*){CLOSE_MARKER}</td>", html)
    escaped = {"│": "e'\\u2502'", "\x1b[2J": "e'\\u001b[2J'", "NULL": "e'NULL'"}
    escaped["a\n```\nb"] = "e'a\\n```\\nb'"
    expected = [escaped.get(text, text) for text in SPECIAL_STRINGS]
    assert cells == [
        text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") for text in expected
    ]


def test_marker_prefix_is_case_insensitive(course):
    course.write("sql/01.sql", SCRIPT)
    course.write("lessons/01.md", f"Saw {STALE_VALUE.replace('fileslab', 'Fileslab')}\n")
    assert "the page says stale, the script gives 9" in course("check", code=1).out


def test_moved_statement_updates_source_link_but_not_golden(course):
    course.write("sql/lib/shared.sql", "--| name: one\nSELECT 1 AS one;\n")
    course.write("sql/01.sql", ".read sql/lib/shared.sql\n")
    course.write("lessons/01.md", format_block("source 01#one"))
    course("update")
    golden = course.read("sql/expected/01.txt")
    course.edit("sql/lib/shared.sql", "--|", "\n\n--|")
    assert "1 passed, 1 failed" in course("check", "01", code=1).out
    course("update", "01", cwd="lessons")
    assert "(../sql/lib/shared.sql#L4)" in course.read("lessons/01.md")
    assert course.read("sql/expected/01.txt") == golden


def test_blocks_of_skipped_failing_and_unselected_scripts_are_unchanged(course):
    def format_page(*numbers):
        return "".join(
            f"Is {format_value(f'0{script_number}#n.n', number)}\n"
            for script_number, number in enumerate(numbers, 1)
        )

    for script_number, extra_sql in enumerate(
        ["", "--| needs: an_absent_package\nSELECT 1;", "FROM gone;", ""], 1
    ):
        course.write(
            f"sql/0{script_number}.sql", f"--| name: n\nSELECT {script_number} AS n;\n{extra_sql}"
        )
    course.write("lessons/all.md", format_page(0, 0, 0, 0))
    course("update", "01", "02", "03", code=1)
    assert course.read("lessons/all.md") == format_page(1, 0, 0, 0)
    course("update", code=1)
    assert course.read("lessons/all.md") == format_page(1, 0, 0, 4)
    assert get_check_results(course)["lessons/all.md"]["status"] == "skipped"
    course("check", "lessons/all.md", code=1)


def test_update_preserves_concurrent_page_edit(course):
    page_path, saved_text = (
        course.root / "lessons/01.md",
        f"New words. Saw {format_value('01#n')}\n",
    )
    save_code = f"open({str(page_path)!r}, 'wb').write({saved_text.encode()!r})"
    course.write("python/01.py", f"# %%\n#| name: n\n{save_code}\nprint(7)\n")
    course.write("lessons/01.md", f"Saw {format_value('01#n')}\n")
    assert "lessons/01.md  changed while" in course("update", code=1).out
    assert course.read("lessons/01.md") == saved_text
