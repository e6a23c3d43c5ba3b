"""Statement results match the DuckDB CLI's, regardless of earlier statements in the script."""

import re

import duckdb
import pytest
from conftest import format_exercise, keep_on_duckdb_2, parse_rows

CREATE_TABLE_SQL = "CREATE TABLE t AS SELECT 1 AS id;"


@pytest.mark.parametrize(
    "setup_sql", ["CREATE SEQUENCE s", "SELECT setseed(0.5)", "CALL enable_logging()"]
)
def test_duplicate_column_names_are_preserved(course, setup_sql):
    course.write("sql/1.sql", f"{CREATE_TABLE_SQL} {setup_sql}; SELECT a.id, b.id FROM t a, t b")
    assert re.search(r"│ +id +│ +id +│", course("run", "1").out)


def test_affected_row_count_is_not_an_output(course):
    silent_statements = [
        "PREPARE p AS INSERT INTO t VALUES (?); EXECUTE p(2)",
        'PREPARE "D e" AS DELETE FROM t WHERE id = 2; EXECUTE "d E"',
        keep_on_duckdb_2(
            "CREATE TABLE u (a INT); CREATE TRIGGER g AFTER INSERT ON u FOR EACH STATEMENT"
        )
        + f" INSERT INTO t VALUES (5); {keep_on_duckdb_2('INSERT INTO u VALUES (1)')}",
        "INSERT INTO t SELECT 3 AS returning",
        "CREATE TABLE secret AS PIVOT t ON id",
        "COPY t TO 'out/returning.csv'",
    ]
    course.write(
        "sql/1.sql", CREATE_TABLE_SQL + ";".join(silent_statements) + "; SELECT sum(id) FROM t"
    )
    assert parse_rows(course("run", "1").out) == [["9"]]


def test_query_log_excludes_runner_statements(course):
    logged_statements = ["SELECT 1 AS a", "CALL range(1)", "SELECT 2::VARIANT"]
    script = (
        f"SELECT current_query(); CALL enable_logging('QueryLog'); {'; '.join(logged_statements)};"
    )
    course.write(
        "sql/1.sql", f"{script} SELECT message FROM duckdb_logs; FROM duckdb_logs() SELECT count(*)"
    )
    course("update")
    course("check")
    current_query_row, _, _, _, *log_rows, count_row = parse_rows(course.read("sql/expected/1.txt"))
    assert (current_query_row, log_rows, count_row) == (
        ["SELECT current_query()"],
        [[statement] for statement in logged_statements],
        ["3"],
    )


def build_shadowing_macros():
    """Return SQL that shadows every function and operator the runner might call with a macro.

    setseed is excluded: any reference to it would rebuild each generated instance, macros included.
    """
    query = """SELECT DISTINCT function_name FROM duckdb_functions()
        WHERE function_type IN ('scalar', 'aggregate', 'window', 'macro')
        AND function_name NOT IN ('range', 'list_value', 'setseed')"""
    overloads = "() AS 0, (a) AS 0, (a, b) AS 0, (a, b, c) AS 0"
    return "".join(
        f'CREATE MACRO "{name}"{overloads};\n' for (name,) in duckdb.sql(query).fetchall()
    )


def test_script_macros_do_not_affect_runner_sql(course):
    setup_sql = (
        "CREATE TABLE t AS SELECT *, n::VARIANT AS v, [n / 7] AS l, n / 3 AS x FROM 'data/a.csv';"
    )
    setup_sql += (
        "COPY (SELECT n FROM t) TO 'out/a.parquet'; CREATE TABLE few AS SELECT n FROM t LIMIT 3;"
    )
    queries = "FROM t; SELECT size FROM read_blob('out/a.parquet');\n"
    course.write("data/a.csv", "n\n" + "".join(f"{number}\n" for number in range(2000)))
    course.write("sql/1.sql", setup_sql + queries + format_exercise("1.1", "FROM few ORDER BY n"))
    course.write(
        "sql/2.sql",
        setup_sql
        + build_shadowing_macros()
        + queries
        + format_exercise("2.1", "FROM few ORDER BY n"),
    )
    course("update")
    plain_golden, shadowed_golden = (
        course.read(f"sql/expected/{number}.txt").split("\n", 2)[2] for number in (1, 2)
    )
    assert plain_golden == shadowed_golden
    course("audit", "--timeout", 300)
    course.write("answers/2.1.sql", "FROM few")
    assert "only while the rows are in this order" in course("grade", code=1).out
    course.edit("data/a.csv", "\n1000\n", "\n1\n")
    assert "0 passed, 2 failed" in course("check", code=1).out
