"""Boxes match the DuckDB CLI's byte for byte, wherever its rendering is lossless."""

import re
import shutil
import subprocess
from pathlib import Path

import duckdb_cli
from conftest import build_environment, requires_duckdb_2

CLI_PATH = shutil.which("duckdb", path=Path(duckdb_cli.__file__).parent)
# The columns of test_all_types(), excluding those whose values a box renders ambiguously.
TYPE_COLUMNS = """
    bool tinyint smallint int bigint hugeint uhugeint utinyint usmallint uint ubigint date time
    timestamp timestamp_s timestamp_ms timestamp_ns time_tz timestamp_tz float double dec_4_1
    dec_9_4 dec_18_6 dec38_10 uuid interval blob bit small_enum int_array double_array date_array
    timestamp_array timestamptz_array nested_int_array fixed_int_array
    fixed_nested_int_array list_of_fixed_int_array time_ns
"""
VALUES = [
    *["NULL", "[NULL]", "[]", "''", "1::BIGNUM", "-0.0::DOUBLE", "1e100", "'inf'::FLOAT"],
    *["'{\"a\": [1, null]}'::JSON", "['1'::JSON]", "MAP {'k': 1}", "row(1, 'a')", "[1.5, 2]"],
    *["{'Big Name': 1, 'b': ['x y', NULL]}", "'a'::ENUM('a', 'B')", "['a'::ENUM('a', 'B')]"],
    *["'a' COLLATE nocase", "'POINT (1 2)'::GEOMETRY", "'a  b'", "'it''s'", r"'a\b'"],
    *[
        "'é'",
        "'e' || chr(769)",
        "'漢字かな'",
        "'한글'",
        "'ｆｕｌｌ'",
        "'ﾊﾝｶｸ'",
        "'ภาษาไทย'",
        "'हिन्दी'",
    ],
    *["'مرحبا'", "'🦆'", "'👍🏽'", "'👩‍👩‍👧'", "'🇳🇱'", "'❤️'", "'1️⃣'", "'±→…█▌'"],
]
QUERIES = [
    *[f'SELECT "{name}" AS v FROM test_all_types()' for name in TYPE_COLUMNS.split()],
    *[f"SELECT {value} AS v, 1 AS n UNION ALL SELECT NULL, 1000000" for value in VALUES],
    *[f"FROM range({size})" for size in (0, 1, 9, 10, 11, 41, 1000)],
    "SELECT 1 AS a LIMIT 0",
    "SELECT 1 AS a, 'x' AS b LIMIT 0",
    "SELECT 1 AS a_long_name_for_a_column LIMIT 0",
    'SELECT 1 AS "漢字の名前", 2 AS "a b", 3 AS a, 4 AS a, 5 AS "A", 1 + 1',
    "SELECT repeat('wide ', 30) || 'end' AS v, 12345678901234 AS n",
    "SELECT 1000000 AS million",
    "PIVOT (VALUES ('a', 1), ('b', 2)) t(k, v) ON k USING sum(v)",
    "CALL range(2)",
    "CREATE TABLE t (a INT); INSERT INTO t VALUES (1) RETURNING a",
    "INSERT INTO t VALUES (2); UPDATE t SET a = 3; SET threads = 1; PRAGMA table_info('t')",
    "PREPARE counted AS SELECT count(*) FROM t; EXECUTE counted",
    "COPY t TO 'out/t.csv'; DELETE FROM t; DROP TABLE t; FROM 'out/t.csv'",
]


def extract_boxes(text):
    return re.findall(r"^┌.*?^└.*?┘", text, re.MULTILINE | re.DOTALL)


def run_duckdb_cli(script, directory):
    """Run `script` with the DuckDB CLI in `directory` and return its stdout."""
    (directory / "out").mkdir()
    preamble = ".mode duckbox\n.maxrows 5000\n.maxwidth 5000\n.large_number_rendering off\n"
    process = subprocess.run(
        [CLI_PATH, "-no-init"],
        input=f"{preamble}SET TimeZone = 'UTC';\n{script}",
        cwd=directory,
        env=build_environment(DUCKDB_AGENT_MODE="0"),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert not process.stderr
    return process.stdout


@requires_duckdb_2
def test_boxes_match_duckdb_cli(course, tmp_path):
    script = "".join(f"{query};\n" for query in QUERIES)
    course.write("sql/01.sql", script)
    course("update")
    golden_boxes = extract_boxes(course.read("sql/expected/01.txt"))
    assert extract_boxes(course("run", "01").out) == golden_boxes
    comparisons = zip(
        QUERIES, golden_boxes, extract_boxes(run_duckdb_cli(script, tmp_path)), strict=True
    )
    differences = [
        "\n".join(comparison) for comparison in comparisons if comparison[1] != comparison[2]
    ]
    assert not differences, "\n".join(differences)


def test_every_type_round_trips_through_golden_in_short_and_long_results(course):
    columns = "* EXCLUDE (medium_enum, large_enum, bignum)"
    course.write("sql/01.sql", f"SELECT {columns} FROM test_all_types()")
    course.write("sql/02.sql", f"SELECT {columns} FROM test_all_types(), range(400) ORDER BY range")
    course("update")
    course("check")


def test_ambiguous_values_are_escaped(course):
    expected_cells = {
        "'NULL'": "e'NULL'",
        "'<masked>'": "e'<masked>'",
        "' a '": "e' a '",
        "'a' || chr(10) || chr(9)": r"e'a\n\t'",
        "'a│b'": r"e'a\u2502b'",
        "chr(27)": r"e'\u001b'",
        "'e''x'''": r"e'e\'x\''",
        "42::VARIANT": "42 (INT32)",
        "'42'::VARIANT": "42 (VARCHAR)",
        "union_value(a := 1)": "a: 1",
    }
    course.write("sql/01.sql", "".join(f"SELECT {value} AS v;" for value in expected_cells))
    actual_cells = [
        box.split("\n")[4].strip("│ ") for box in extract_boxes(course("run", "01").out)
    ]
    assert actual_cells == list(expected_cells.values())


def test_explain_output_is_rendered_as_plan(course):
    course.write("sql/01.sql", "EXPLAIN SELECT sum(i) FROM range(5) t(i)")
    course("update")
    title, _, plan = course.read("sql/expected/01.txt").partition("\n\n")[2].partition("\n")
    assert title == "== plan"
    assert "aggregate" in plan.lower()
    assert "explain_value" not in plan
    assert plan in course("run", "01").out
