"""A failure report gives the location, the cause and the next step, in a pipe or a terminal."""

import re
import sys

import pytest
from conftest import COMMAND, build_environment

requires_pty = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pty")
JOBS_CSV = "os,jobs\nmacos,12\nubuntu,80\nwindows,35\n"


@pytest.fixture
def stale_course(course):
    course.write("data/jobs.csv", JOBS_CSV)
    course.write(
        "sql/04-files.sql", "SELECT 1;\n\n--| name: per-os\nSELECT *\nFROM 'data/jobs.csv';"
    )
    course.write("sql/05-fine.sql", "SELECT 1")
    course("update")
    course.edit("data/jobs.csv", "35", "36")
    return course


def test_changed_cell_report_has_location_diff_and_hint(stale_course):
    assert stale_course("check", code=1).out.splitlines() == [
        "FAIL sql/04-files.sql",
        "",
        "sql/04-files.sql:4  per-os: 1 cell differs",
        "  4 | SELECT *",
        "  5 | FROM 'data/jobs.csv';",
        "  row 3 (os = windows), column jobs: expected 35, got 36",
        "    ┌─────────┬─────────┐",
        "    │   os    │  jobs   │",
        "    │ varchar │  int64  │",
        "    ├─────────┼─────────┤",
        "    │ macos   │      12 │",
        "    │ ubuntu  │      80 │",
        "  ~ │ windows │ 35 → 36 │",
        "    └─────────┴─────────┘",
        "  If this is intended: fileslab update 04-files",
        "",
        "ok   sql/05-fine.sql  1 output",
        "1 passed, 1 failed",
    ]


def format_even_rows_query(expression="i", suffix="", size=200):
    """Return a query for `expression` at each even `i` below `size`, followed by `suffix`."""
    return f"SELECT i, {expression} AS v FROM range({size}) t(i) WHERE i % 2 = 0 {suffix}"


THREE_QUERIES = "SELECT 1 AS a;\nSELECT 2 AS a;\nSELECT 3 AS a;"
CHANGES = {
    "inserted": (
        format_even_rows_query(),
        format_even_rows_query(suffix="OR i = 51"),
        "1 row inserted",
        "row 27 inserted: 51, 51",
    ),
    "missing": (
        format_even_rows_query(),
        format_even_rows_query(suffix="AND i <> 50"),
        "1 row missing",
        "row 26 missing: 50, 50",
    ),
    "both": (
        format_even_rows_query(),
        format_even_rows_query("if(i = 50, 0, i)", "OR i = 49"),
        "1 cell differs, 1 row inserted",
        "row 27 (i = 50), column v: expected 50, got 0",
    ),
    "inserted-among-floats": (
        format_even_rows_query("i / 7"),
        format_even_rows_query("i / 7 * (1 + 1e-14)", "OR i = 1"),
        "1 row inserted",
        "row 2 inserted",
    ),
    "order": (
        format_even_rows_query(),
        format_even_rows_query(suffix="ORDER BY i DESC"),
        "only the order",
        "--| order: any",
    ),
    "unordered": (
        "--| order: any\n" + format_even_rows_query(),
        "--| order: any\n" + format_even_rows_query(suffix="OR i = 51 ORDER BY i DESC"),
        "1 row inserted",
        "inserted: 51, 51",
    ),
    "many": (
        format_even_rows_query(),
        format_even_rows_query("i + 1"),
        "100 cells differ",
        "and 92 more",
    ),
    "long-end": (
        format_even_rows_query(size=9000),
        format_even_rows_query("if(i = 8998, 0, i)", size=9000),
        "1 cell differs",
        "row 4,500 (i = 8998)",
    ),
    "long-middle": (
        format_even_rows_query(size=9000),
        format_even_rows_query("nullif(i, 4000)", size=9000),
        "4,500 rows",
        "digest",
    ),
    "long-count": (
        format_even_rows_query(size=9000),
        format_even_rows_query(size=9002),
        "expected 4,500 rows, got 4,501",
        "",
    ),
    "space": ("SELECT 'ok' v", "SELECT 'ok ' v", "1 cell", "expected ok, got e'ok '"),
    "null": ("SELECT NULL::TEXT v", "SELECT 'NULL' v", "1 cell", "expected NULL, got e'NULL'"),
    "break": ("SELECT chr(10) v", r"SELECT '\n' v", "1 cell", r"expected e'\n', got \n"),
    "far-in-a-cell": (
        "SELECT repeat('x', 5000) || 'old' v",
        "SELECT repeat('x', 5000) || 'new' v",
        "1 cell",
        "xold, got …x",
    ),
    "type": ("SELECT 1 v", "SELECT '1' v", "columns differ", "v: expected int32, got varchar"),
    "name": ("SELECT 1 v", "SELECT 1 w", "columns differ", "expected the name v, got w"),
    "column": ("SELECT 1 v", "SELECT 0 u, 1 v", "columns differ", "column u is new"),
    "statement": (
        THREE_QUERIES,
        THREE_QUERIES.replace("\n", "\nSELECT 9 AS a;", 1),
        ":2  new output",
        "9 │",
    ),
    "statement-removed": (
        THREE_QUERIES,
        THREE_QUERIES.replace("SELECT 2 AS a;", ""),
        "no longer gives",
        "2 │",
    ),
    "text": (".print a", ".print b", "differs", "- a\n  + b"),
}


def test_each_change_kind_yields_one_short_specific_diagnostic(course):
    for name, (old_sql, *_) in CHANGES.items():
        course.write(f"sql/{name}.sql", old_sql)
    course("update")
    for name, (_, new_sql, *_) in CHANGES.items():
        course.write(f"sql/{name}.sql", new_sql)
    report = course("check", code=1).out
    assert "\x1b" not in report
    sections = {part.partition(".sql")[0]: part for part in report.split("FAIL sql/")}
    for name, (_, _, title, detail) in CHANGES.items():
        [headline] = re.findall(r"^sql/.*", sections[name], re.MULTILINE)
        assert title in headline
        assert detail in sections[name]
        assert f"fileslab update {name}\n" in sections[name]
        assert sections[name].count("\n") < 40
    assert len(re.findall(r"^  [-+~] ", sections["inserted"], re.MULTILINE)) == 1


def test_check_reports_all_errors_with_lines_and_suggested_directives(course):
    course.write("sql/01.sql", "SELECT 'é';\nSELECT 1,\n  nothing;\n\nSELEC 2;\nFROM 'gone.csv';")
    report = course("check", code=1).out
    assert re.findall(r"^sql/01.sql:(\d+)  failed", report, re.MULTILINE) == ["2", "5", "6"]
    assert re.findall(r"--\| error: (.*)", report) == ["Binder Error", "Parser Error", "IO Error"]
    excerpt, caret = re.search(r"^(.*LINE 3: .*)\n(.*)", report, re.MULTILINE).groups()
    assert caret.index("^") == excerpt.index("nothing")


def test_report_order_is_independent_of_completion_order(course):
    course.write("python/1-slow.py", "import time; time.sleep(1)")
    for index in range(2, 7):
        course.write(f"sql/{index}-quick.sql", "SELECT 1")
    for command, code, pattern in ("check", 1, r"^FAIL \w+/(\d)"), ("update", 0, r"expected/(\d)"):
        assert re.findall(pattern, course(command, code=code).out, re.MULTILINE) == list("123456")


def test_review_writes_only_accepted_changes(course):
    course.write("sql/01.sql", "SELECT 41 AS a;\nSELECT 51 AS b;\nSELECT 61 AS c;")
    course("update")
    golden = course.read("sql/expected/01.txt")
    course.edit("sql/01.sql", "1 AS", "2 AS")
    course("update", "--review", stdin="", code=1)
    assert course.read("sql/expected/01.txt") == golden
    course("update", "--review", stdin="r\nwhat\na\nq\n", code=1)
    assert course.read("sql/expected/01.txt") == golden.replace("51", "52")


def run_in_terminal(course, *arguments, width=80, keys="", **env):
    """Run fileslab in a pty of `width` columns, sending one of `keys` at each prompt.

    Return the raw output and the final screen.
    """
    import pexpect
    import pyte

    environment = build_environment(TERM="xterm-256color", **env)
    environment = {
        key: value for key, value in environment.items() if key not in ("COLUMNS", "LINES")
    }
    options = {"cwd": course.root, "env": environment, "dimensions": (200, width), "timeout": 120}
    with pexpect.spawn(
        COMMAND[0], [*COMMAND[1:], *arguments], encoding="utf-8", **options
    ) as child:
        raw_output = ""
        for key in keys:
            child.expect("q quits")
            assert child.waitnoecho()
            raw_output += child.before
            child.send(key)
        raw_output += child.read()
    screen = pyte.Screen(width, 200)
    pyte.Stream(screen).feed(raw_output)
    return raw_output, screen


@requires_pty
def test_terminal_shows_progress_bar_and_highlights_changed_cell(stale_course):
    raw_output, screen = run_in_terminal(stale_course, "check")
    assert "checking" in raw_output
    screen_text = "\n".join(line.rstrip() for line in screen.display).rstrip()
    assert screen_text == stale_course("check", code=1).out.rstrip()
    highlighted_characters = [
        cell.data for row in screen.buffer.values() for cell in row.values() if cell.reverse
    ]
    assert "".join(highlighted_characters).strip() == "35 → 36"
    assert "\x1b" not in run_in_terminal(stale_course, "check", NO_COLOR="1")[0]


@requires_pty
def test_boxes_fit_narrow_terminal_and_include_changed_column(course):
    columns = ", ".join(
        f"'{'漢' * 30}' AS c{index}, {index + 40} AS n{index}" for index in range(6)
    )
    course.write("sql/01.sql", f"SELECT {columns} FROM range(100)")
    course("update")
    course.edit("sql/01.sql", "43", "99")
    for command, expected_text in ("run", "100 rows"), ("check", "43 → 99"):
        lines = [
            line.rstrip() for line in run_in_terminal(course, command, "01", width=40)[1].display
        ]
        box_lines = [line for line in lines if re.search("[│─]", line)]
        assert all(re.fullmatch(r"[ ~]*[┌├│└].*[┐┤│┘]", line) for line in box_lines)
        assert 5 < len(box_lines) < 50
        assert expected_text in "\n".join(lines)


@requires_pty
def test_run_highlights_sql_and_steps_on_keypress(course):
    course.write("sql/01.sql", "SELECT 41;\nSELECT 42;\nSELECT 43;")
    raw_output, screen = run_in_terminal(course, "run", "01", "--step", keys=" q")
    assert "42" in "".join(screen.display)
    assert "43" not in raw_output
    row = screen.buffer[
        next(index for index, line in enumerate(screen.display) if "SELECT 41" in line)
    ]
    assert len({row[0].fg, row[7].fg, "default"}) == 3
