"""`update --review` writes only accepted changes, and keeps pages consistent with goldens."""

import sys

import pytest
from conftest import COMMAND, build_environment

PROMPT = "[a]ccept, [r]eject or [q]uit?"
STATEMENT_NAMES = ["first", "second", "third"]


def format_script(*values):
    pairs = zip(STATEMENT_NAMES, values, strict=True)
    return "".join(
        f"--| name: {name}\nSELECT 'wren' AS bird, {value} AS n;\n" for name, value in pairs
    )


def format_page(*values):
    marker = "Saw <!-- fileslab: value 01#{}.n -->{}<!-- /fileslab -->\n"
    return "".join(marker.format(*pair) for pair in zip(STATEMENT_NAMES, values, strict=True))


def read_golden_values(course):
    rows = [line for line in course.read("sql/expected/01.txt").split("\n") if "wren" in line]
    return [int(row.split("│")[2]) for row in rows]


@pytest.fixture
def stale_course(course):
    course.write("sql/01.sql", format_script(10, 20, 30))
    course.write("lessons/01.md", format_page("", "", ""))
    course("update")
    course.write("sql/01.sql", format_script(11, 21, 31))
    return course


def test_review_prompts_once_per_change(stale_course):
    output = stale_course("update", "--review", stdin="a\nwhat?\n\nr\nA\n", code=1).out
    assert output.count(PROMPT) == 5
    assert "sql/01.sql:4  second: 1 cell differs" in output and "expected 20, got 21" in output
    assert output.splitlines()[-1] == "2 written; 1 change not accepted"
    assert read_golden_values(stale_course) == [11, 20, 31]
    assert stale_course.read("lessons/01.md") == format_page(11, 20, 31)
    assert stale_course("update", "--review", stdin="a\n").out.count(PROMPT) == 1
    assert PROMPT not in stale_course("update", "--review").out
    stale_course("check")


def test_reject_quit_and_eof_write_only_accepted_changes(stale_course):
    original_files = stale_course.read_files()
    for keys in "r\nr\nr\n", "q\na\na\n", "":
        assert "0 written" in stale_course("update", "--review", stdin=keys, code=1).out
        assert stale_course.read_files() == original_files
    assert stale_course("update", "--review", stdin="a\nq\na\n", code=1).out.count(PROMPT) == 2
    assert read_golden_values(stale_course) == [11, 20, 30]
    assert stale_course.read("lessons/01.md") == format_page(11, 20, 30)


def test_added_and_removed_outputs_are_reviewed_separately(stale_course):
    remaining_statements = format_script(10, 20, 30).split("\n", 2)[2]
    stale_course.write("sql/01.sql", remaining_statements + "SELECT 'wren' AS new, 40 AS n;\n")
    (stale_course.root / "lessons/01.md").unlink()
    stale_course("update", "--review", stdin="r\na\n", code=1)
    assert read_golden_values(stale_course) == [10, 20, 30, 40]
    stale_course("update", "--review", stdin="a\n")
    assert read_golden_values(stale_course) == [20, 30, 40]


def test_new_golden_is_shown_before_prompt(course):
    course.write("sql/01.sql", "SELECT 6 * 7 * 101 AS n;")
    output = course("update", "--review", stdin="r\n", code=1).out
    assert not (course.root / "sql/expected/01.txt").exists()
    assert "4242" in output.partition(PROMPT)[0]


def test_shared_statement_is_reviewed_per_script_in_pages(course):
    format_value_line = "Is <!-- fileslab: value {}#n -->{}<!-- /fileslab -->\n".format
    course.write("sql/lib/n.sql", "--| name: n\nSELECT getvariable('n') AS n;\n")
    for name in "01", "02":
        course.write(f"sql/{name}.sql", "SET VARIABLE n = 1;\n.read sql/lib/n.sql\n")
    course.write("lessons/all.md", format_value_line("01", "") + format_value_line("02", ""))
    course("update")
    for name in "01", "02":
        course.edit(f"sql/{name}.sql", "= 1", "= 2")
    course("update", "--review", stdin="r\na\n", code=1)
    assert course.read("lessons/all.md") == format_value_line("01", 1) + format_value_line("02", 2)


def test_orphaned_golden_is_removed_and_reported_only_by_full_update(stale_course):
    stale_course.write("sql/expected/02.txt", stale_course.read("sql/expected/01.txt").encode())
    stale_course.write("sql/expected/notes.txt", "mine")
    stale_course("update", "01", "02", code=1)
    assert "sql/expected/02.txt" in stale_course("update", "--review", stdin="r\n", code=1).out
    assert "sql/expected/02.txt" in stale_course.read_files()
    assert "removed sql/expected/02.txt" in stale_course("update").out
    assert "sql/expected/02.txt" not in stale_course.read_files()
    assert stale_course.read("sql/expected/notes.txt") == "mine"


def test_upgrade_reports_both_versions_until_all_changes_are_accepted(stale_course):
    current_version = stale_course.read("sql/expected/01.txt").split("\n")[0].rpartition(" ")[2]
    stale_course.edit("sql/expected/01.txt", current_version, "1.5.0")
    version_notice = f"from DuckDB 1.5.0; this is DuckDB {current_version}"
    output = stale_course("check", code=1).out
    assert output.count(version_notice) == 3 and "fileslab update 01 --review" in output
    assert version_notice in stale_course("update", "--review", stdin="a\nq\n", code=1).out
    assert stale_course("update", "--review", stdin="a\na\n").out.count(version_notice) == 2
    assert stale_course.read("sql/expected/01.txt").split("\n")[0].endswith(current_version)


@pytest.mark.skipif(sys.platform == "win32", reason="pexpect needs a Unix terminal")
@pytest.mark.parametrize("last_key", ["a", "\x03"])
def test_terminal_review_reads_single_keys_and_preserves_concurrent_edit(stale_course, last_key):
    import pexpect

    arguments = [*COMMAND[1:], "update", "--review"]
    child = pexpect.spawn(
        COMMAND[0], arguments, cwd=stale_course.root, env=build_environment(), timeout=120
    )
    saved_page = f"New words.\n\n{format_page(10, 20, 30)}"
    for key in "a", "r", last_key:
        child.expect_exact(PROMPT)
        stale_course.write("lessons/01.md", saved_page)
        child.waitnoecho()
        child.send(key)
    output = child.read()
    child.close()
    assert stale_course.read("lessons/01.md") == saved_page and b"Traceback" not in output
    expected = (1, [11, 20, 31]) if last_key == "a" else (130, [11, 20, 30])
    assert (child.exitstatus, read_golden_values(stale_course)) == expected
