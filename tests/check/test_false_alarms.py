"""Differences that must not change the result of a check."""

import json
import shutil
import subprocess
import sys

import pytest
from conftest import COMMAND, Course, build_environment

pytestmark = pytest.mark.windows

SCRIPT = """\
-- Crème brûlée; it's 漢字.
--| name: first
SELECT 'é;' AS "a;b", $$it's; $$ AS d, $x$ $$; $x$ AS t, e'\\';' AS e; -- beside; it
/* a; /* nested; */ ' */
.print it's here
SELECT 'two
lines' AS v, /* ; */ 1 AS n -- ;
;;
--| error: Conversion Error
SELECT 'x'::INT;
--| name: last
SELECT 41 AS n;
"""
PAGE = "# É\n\nIt is <!-- fileslab: value 01#last.n --><!-- /fileslab -->.\n"
PAGE += "\n<!-- fileslab: output 01#first -->\n<!-- /fileslab -->\n"
BOM = "\ufeff"
TEXT_VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: BOM + text,
    "both": lambda text: BOM + text.replace("\n", "\r\n"),
    "no-final-newline": lambda text: text.rstrip("\n"),
    "blank-lines-after": lambda text: text + "\n\n",
}


def test_script_text_variants_have_same_golden_and_line_numbers(course):
    variants = TEXT_VARIANTS | {
        "clean": lambda text: text,
        "stray-bom": lambda text: text + BOM,
        "joined": lambda text: text.replace("--| name: last", f"{BOM}--| name: last"),
        "no-semicolon": lambda text: text.rstrip(";\n"),
        "last-comment": lambda text: text.rstrip(";\n") + " -- the end",
        "trailing-spaces": lambda text: text.replace(";\n", ";  \n").replace("first", "first \t"),
    }
    for name, transform in variants.items():
        course.write(f"sql/{name}.sql", transform(SCRIPT).encode())
    course("update")
    [golden] = {course.read(f"sql/expected/{name}.txt") for name in variants}
    assert golden.count("\n== ") == 5
    assert r"e'two\nlines'" in golden
    for name in variants:
        course.edit(f"sql/{name}.sql", "41", "42")
    report = json.loads(course("check", "--json", code=1).out)["results"]
    assert [[diagnostic["line"] for diagnostic in result["findings"]] for result in report] == [
        [12]
    ] * len(variants)


def test_golden_and_page_text_variants_pass_check(course):
    for name in TEXT_VARIANTS:
        course.write(f"sql/{name}.sql", SCRIPT)
        course.write(f"lessons/{name}.md", PAGE.replace("01#", f"{name}#"))
    course("update")
    for name, transform in TEXT_VARIANTS.items():
        for path in (f"sql/expected/{name}.txt", f"lessons/{name}.md"):
            course.write(path, transform(course.read(path)).encode())
    before = course.read_files()
    course("check")
    course("update")
    assert course.read_files() == before


def test_comments_formatting_and_duckdb_version_are_ignored(course):
    script = "SELECT 1 AS a;\n--| error: Binder Error\nSELECT b;\n--| error: Parser Error\nSELEC 1;"
    course.write("sql/01.sql", script)
    course("update")
    course.write("sql/01.sql", "\n\n-- New.\n.timer on\n" + script.replace("SELECT ", "select\n\t"))
    first_line = course.read("sql/expected/01.txt").partition("\n")[0]
    course.edit("sql/expected/01.txt", first_line, "fileslab golden 1, DuckDB 1.9.9")
    course("check")
    course.edit("sql/01.sql", "1 AS a", "2 AS a")
    assert "DuckDB 1.9.9" in course("check", code=1).out


def test_non_utf_8_script_is_reported_with_path(course):
    encodings = ["cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
    for encoding in encodings:
        course.write(f"sql/{encoding}.sql", "SELECT 1;\nSELECT 'é';".encode(encoding))
    report = json.loads(course("check", "--json", code=2).out)["results"]
    hints_by_path = {
        diagnostic["path"]: diagnostic["advice"]
        for result in report
        for diagnostic in result["findings"]
    }
    assert hints_by_path == {f"sql/{name}.sql": "Save the file as UTF-8." for name in encodings}


def test_each_run_starts_with_empty_output_directory(course):
    script = "COPY (SELECT i k, 1 v FROM range({}) t(i)) TO 'out/p' (PARTITION_BY k);\n"
    script += "FROM glob('out/**') ORDER BY ALL"
    course.write("sql/01.sql", script.format(5))
    course.write("sql/02.sql", script.format(2))
    course("update")
    course("run", "01")
    assert "k=4" not in course("run", "02").out
    assert "out/p/k=4/data_0.csv" in course.read_files()
    course("check")


@pytest.fixture
def environment_sensitive_course(course):
    """A course whose outputs would expose the time zone, the locale or its absolute path."""
    course.write("data/k=1/é.csv", "at,v\n2026-01-01 23:30:00+00,漢\n")
    course.write(
        "sql/01-é.sql",
        """
        SELECT *, "at"::DATE AS day, year("at") FROM read_csv('data/*/*.csv', filename = true);
        COPY (SELECT 1 k, 2 v) TO 'out/p' (FORMAT parquet, PARTITION_BY k, RETURN_FILES);
        SELECT file_name, total_compressed_size FROM parquet_metadata('out/p/*/*');
        ATTACH 'out/a.db';
        SELECT path FROM duckdb_databases() WHERE database_name = 'a';
        EXPLAIN FROM 'data/k=1/é.csv';
        --| error: IO Error
        COPY (SELECT 1) TO 'out/no/a.csv';
        """,
    )
    course.write("python/02.py", "import os\nprint('漢', {'a', 'b', 'c'}, os.path.abspath('out'))")
    course("update")
    return course


def test_check_is_independent_of_environment_variables(environment_sensitive_course):
    env = {"TZ": "Asia/Tokyo", "COLUMNS": "40", "PYTHONIOENCODING": "cp1252"}
    for locale in ("C", "th_TH.UTF-8"):
        environment_sensitive_course("check", LC_ALL=locale, LANG=locale, PYTHONHASHSEED="7", **env)
    assert "│ 漢" in environment_sensitive_course("run", "01", LC_ALL="C", **env).out
    environment_sensitive_course.edit("data/k=1/é.csv", "漢", "字")
    assert (
        "expected 漢, got 字"
        in environment_sensitive_course("check", code=1, LC_ALL="C", **env).out
    )


def test_check_is_independent_of_course_and_temp_directory_paths(
    environment_sensitive_course, tmp_path
):
    unusual_directory = tmp_path / "os=linux" / "lab[1]" / "Zoë's files"
    shutil.copytree(environment_sensitive_course.root, unusual_directory / "course")
    (unusual_directory / "temp").mkdir()
    moved_course = Course(unusual_directory / "course")
    moved_course("check", cwd="data/k=1")
    moved_course(
        "check", **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(unusual_directory / "temp"))
    )


def test_values_resembling_markup_are_treated_as_text(course):
    values = ["│", "[red]x[/]", "```", "<!-- /fileslab -->", "::error::x", "\x1b[2J", "\x9b2J"]
    values += ["\n== result\n", "\n<<<<<<< HEAD\n", "\n└─┘", "·", "e'x'", "\u202eabc", "\u2028"]
    for index, value in enumerate(values):
        text = " || ".join(f"chr({ord(character)})" for character in value)
        script = f"SELECT {text} AS v;\n--| error: Invalid Input Error\nSELECT error({text});"
        course.write(f"sql/{index}.sql", f'{script}\nSELECT 1 AS "{value}";'.encode())
    course.write("python/text.py", f"for value in {values!r}:\n    print(value)")
    course("update")
    course("check")
    goldens = [course.read(path) for path in course.read_files() if "expected" in path]
    run_output = course("run", *range(len(values)), "text").out
    for index in range(len(values)):
        course.write(f"sql/{index}.sql", "SELECT 'x' AS v")
    report = course("check", code=1).out
    for text in ("".join(goldens), run_output, report):
        assert not set(text) & set("\x1b\x9b\u202e\u2028")
        assert all(value in text for value in values[1:5])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGPIPE")
def test_broken_pipe_prints_no_traceback(course):
    course.write("sql/01.sql", "SELECT repeat('x', 500) FROM range(1000)")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "run", "01"], cwd=course.root, env=build_environment(), **pipes
    ) as process:
        assert process.stdout.readline() == b"sql/01.sql\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_long_results_with_same_hash_have_separate_digests(course):
    from_clause = "FROM (SELECT range::INTEGER AS cents FROM range(2000));"
    course.write(
        "sql/1.sql", f"SELECT cents {from_clause}\nSELECT cents * 0.01 AS dollars {from_clause}"
    )
    course("update")
    course("check")
