"""Solutions and answers have no side effects, and setup statements are not rerun needlessly."""

import subprocess
import sys

import pytest
from conftest import build_environment, format_exercise, keep_on_duckdb_2, parse_rows

SETUP = """
CREATE TABLE t AS FROM range(3) r(n);
COPY t TO 'out/t.csv';
SET VARIABLE x = 1;
"""
STATE_QUERY = """
SELECT sum(n), (SELECT count(*) FROM (SHOW TABLES)), getvariable('x'), 7 / 2,
    (SELECT sum(size) FROM read_blob('**')) FROM t;
"""
SIDE_EFFECT_CASES = {
    "delete": ("", "DELETE FROM t WHERE n = 2"),
    "insert": ("", "INSERT INTO t VALUES (5)"),
    **keep_on_duckdb_2({"in-a-cte": ("", "WITH gone AS (DELETE FROM t RETURNING n) FROM gone")}),
    "create": ("", "CREATE TEMP TABLE u AS FROM t"),
    "new-file": ("", "COPY (SELECT 1 k, 2 v) TO 'out/p' (PARTITION_BY k)"),
    "overwrite": ("", "COPY (SELECT 12345) TO 'out/t.csv'"),
    "variable": ("", "SET VARIABLE x = 2"),
    "setting": ("", "SET integer_division = true"),
    "in-a-transaction": ("BEGIN; INSERT INTO t VALUES (4);", "DELETE FROM t"),
    "sequence": (
        "CREATE SEQUENCE s; CREATE TABLE u (id INT DEFAULT nextval('s'));",
        "INSERT INTO u DEFAULT VALUES",
    ),
    "through-a-view": ("CREATE SEQUENCE s; CREATE VIEW v AS SELECT nextval('s');", "FROM v"),
    "through-view-and-macro": (
        "CREATE SEQUENCE s; CREATE MACRO m() AS nextval('s'); CREATE VIEW v AS SELECT m();",
        "FROM query_table('v')",
    ),
}


def test_solution_has_no_side_effects_in_any_command(course):
    for index, (extra_setup, solution) in enumerate(SIDE_EFFECT_CASES.values()):
        state_query = STATE_QUERY + ("SELECT nextval('s');" if "SEQUENCE" in extra_setup else "")
        script = (
            SETUP
            + extra_setup
            + "\n"
            + format_exercise(f"{index}.1", f"--| verify: SELECT 'seen'\n{solution}")
        )
        course.write(
            f"sql/{index}.sql",
            script + state_query + "\n" + format_exercise(f"{index}.2", "FROM t ORDER BY n"),
        )
        course.write(f"answers/{index}.1.sql", solution)
        course.write(f"answers/{index}.2.sql", "FROM t ORDER BY n")
    course("update")
    course("grade")
    for index, name in enumerate(SIDE_EFFECT_CASES):
        [verify_row, *golden_rows], run_rows = (
            parse_rows(course.read(f"sql/expected/{index}.txt")),
            parse_rows(course("run", index).out),
        )
        assert verify_row == ["seen"] and golden_rows[: len(run_rows)] == run_rows, name
        assert golden_rows[len(run_rows) :][:3] == [["0"], ["1"], ["2"]], name


def test_solution_requests_are_excluded_from_request_log(course):
    log_query = "SELECT count(*) FROM 'http://files.test/_requests.json';"
    http_query = "FROM 'http://files.test/out/t.csv';\n"
    course.write(
        "sql/1.sql",
        f"--| needs: server\n{SETUP}{http_query}{log_query}\n"
        f"{format_exercise('1.1', http_query)}{log_query}",
    )
    course("update")
    *_, count_before, _, _, _, count_after = parse_rows(course.read("sql/expected/1.txt"))
    assert count_before == count_after != ["0"]


def test_multi_statement_answer_runs_in_autocommit_mode(course):
    """In one transaction, a foreign key would reject the second DELETE."""
    setup = "CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (id INT REFERENCES p);"
    setup += "INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (1);\n"
    solution = "--| verify: SELECT count(*) AS n FROM p\nDELETE FROM p WHERE id = 2"
    course.write(
        "sql/1.sql", setup + format_exercise("1.1", solution) + format_exercise("1.2", "FROM c")
    )
    course.write("answers/1.1.sql", "DELETE FROM c; DELETE FROM p WHERE id = 1")
    course.write("answers/1.2.sql", "FROM c")
    assert "Error" not in course("grade", code=None).out


STATEMENT_COUNTER_SCRIPT = """
import os, sys
from fileslab.cli import main
from fileslab.engine.session import Session

log, run = open(sys.argv.pop(1), "ab", buffering=0), Session.run
Session.run = lambda *arguments: log.write(b".") and run(*arguments)
if __name__ == "__main__":
    main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="concurrent appends are unsafe on Windows")
@pytest.mark.parametrize("command", ["update", "audit"])
def test_executed_statement_count_is_linear_in_exercise_count(course, command):
    def count_executed_statements(table_count):
        sections = (
            f"CREATE TABLE t{index} AS FROM range(4) r(n);\n"
            + format_exercise(f"1.{index}", f"FROM t{index} ORDER BY n")
            + format_exercise(
                f"2.{index}", f"--| verify: FROM t{index}\nDELETE FROM t{index} WHERE n < 2"
            )
            for index in range(table_count)
        )
        course.write("sql/1.sql", "".join(sections))
        course.write("../log", "")
        course.write(
            "../counting.py",
            STATEMENT_COUNTER_SCRIPT.replace("sys.argv.pop(1)", repr(str(log_path))),
        )
        arguments = [sys.executable, course.root.parent / "counting.py", command]
        subprocess.run(arguments, cwd=course.root, env=build_environment(), check=True)
        return log_path.stat().st_size

    log_path = course.root.parent / "log"
    assert 0 < count_executed_statements(24) <= 4 * count_executed_statements(6)
