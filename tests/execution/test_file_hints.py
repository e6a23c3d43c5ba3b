"""The diagnostic for an error caused by a file names that file."""

import pytest
from conftest import get_diagnostics

pytestmark = pytest.mark.windows

EXPECTED_HINTS_BY_QUERY = {
    "FROM 'in-data.csv'": "It is at data/in-data.csv",
    "FROM read_json('deep.json')": "It is at data/2026/deep.json",
    "CREATE TABLE t (n INT); COPY t FROM '../data/in-data.csv'": "It is at data/in-data.csv",
    "FROM 'in-*.csv'": "It is at data/in-data.csv",
    "FROM 'top.csv'": "It is at top.csv, which a script can't see. Move it into data/",
    "FROM 'data/top.csv'": "It is at top.csv",
    "FROM 'beside.csv'": "It is at sql/beside.csv",
    "FROM 'raw/other.csv'": "It is at raw/other.csv",
}


def test_misplaced_file_gets_path_hint_and_no_error_directive(course):
    for path in (
        "data/in-data.csv",
        "data/2026/deep.json",
        "top.csv",
        "sql/beside.csv",
        "raw/other.csv",
    ):
        course.write(path, "n\n1\n")
    for index, script in enumerate(EXPECTED_HINTS_BY_QUERY):
        course.write(f"sql/{index}.sql", script)
    for [diagnostic], expected_hint in zip(
        get_diagnostics(course, code=1).values(), EXPECTED_HINTS_BY_QUERY.values(), strict=True
    ):
        assert expected_hint in diagnostic and "error:" not in diagnostic


@pytest.mark.parametrize(
    ("text", "expected_hint"),
    [
        ("", "data/a.csv is empty. Restore its contents. DuckDB saw the columns: column0"),
        ("Sales,\nitem,price\ntea,free\n", "DuckDB saw the columns: Sales, column1"),
        ("what,cost\r\nitem,price\r\ntea,3\r\n", "DuckDB saw the columns: what, cost"),
    ],
)
def test_undetected_csv_header_reports_file_and_detected_columns(course, text, expected_hint):
    course.write("data/a.csv", text.encode())
    course.write("sql/1.sql", "SELECT price FROM 'data/a.csv'")
    course.write(
        "sql/2.sql", "CREATE TABLE t AS FROM read_csv('data/*.csv'); SELECT t.price FROM t"
    )
    for [diagnostic] in get_diagnostics(course, code=1).values():
        assert (
            "data/a.csv" in diagnostic
            and expected_hint in diagnostic
            and "error:" not in diagnostic
        )


@pytest.mark.parametrize("path", ["data/**.csv", "", "[", "data/"])
def test_malformed_path_reports_duckdb_error(course, path):
    course.write("data/a.txt", "")
    course.write("sql/1.sql", f"FROM read_csv('{path}')")
    assert "internal error" not in (report := course("check", code=1).out) and " Error" in report


def test_misspelled_column_gets_no_file_hint(course):
    course.write("data/a.csv", "item,price\ntea,3\n")
    course.write("sql/1.sql", "SELECT prize FROM 'data/a.csv'")
    assert "DuckDB saw" not in course("check", code=1).out
