"""Grading accepts correct answers, rejects wrong ones with feedback, and tracks progress.

Each case table becomes one course with one exercise per case, graded by a single command.
"""

import gzip
import json
import re
import shutil
import subprocess
import time
from textwrap import dedent
from typing import NamedTuple

import duckdb
import pytest
from conftest import COMMAND, REPOSITORY, Course, build_environment, format_exercise

FRAGILE = "Solved, but fragile"
SOLVED, REJECTED = "Solved:", "Not yet:"
CONSTANT_MESSAGE = "same result when rows are removed"
ORDER_DEPENDENT_MESSAGE = "only while the rows are in this order"
GRADING_DATA_MESSAGE = "not on a second set"
COUNTEREXAMPLE_MESSAGE = "goes wrong on this made-up data"
WRONG_ORDER_MESSAGE = "not in the right order"


class Case(NamedTuple):
    solution: str
    answer: str | bytes
    expected_fragment: str = SOLVED
    """Text required in the report. Any value but SOLVED also requires a rejection."""


def parse_reports(result):
    """Return the report for each exercise id, parsed from the `result` of `grade`."""
    parts = re.split(r"^answers/(\S+)\.sql$", result.out, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def grade_cases(course, setup, cases, **env):
    """Grade one exercise per item of `cases`, after `setup`. Return the reports by case name."""
    numbers = {name: f"1.{index}" for index, name in enumerate(cases, 1)}
    exercises = "".join(
        format_exercise(numbers[name], case.solution) for name, case in cases.items()
    )
    course.write("sql/01-cases.sql", dedent(setup) + exercises)
    for name, case in cases.items():
        course.write(f"answers/{numbers[name]}.sql", case.answer)
    reports = parse_reports(course("grade", "1", code=None, **env))
    return {name: reports[number] for name, number in numbers.items()}


def assert_report(report, expected_fragment):
    """Assert that `report` contains `expected_fragment` and has the status that it implies."""
    is_rejected = REJECTED in report or "Not graded:" in report
    assert (SOLVED in report, is_rejected) == (
        expected_fragment == SOLVED,
        expected_fragment not in (SOLVED, FRAGILE),
    ), report
    assert expected_fragment in " ".join(report.split()), report


# One course without data/grading/. Its rows are already sorted by id and by team.

RUNS_CSV = """\
id,team,score,cost,at
1,ant,10,1.25,2026-09-13 10:00:00+00
2,ant,30,,2026-09-13 23:30:00+00
3,bee,30,2.5,2026-09-14 10:00:00+00
4,bee,30,0.1,2026-09-15 10:00:00+00
5,bee,20,0.2,2026-09-15 12:00:00+00
6,cat,5,,2026-09-16 10:00:01+00
"""
SETUP = """\
    CREATE TABLE runs AS SELECT * RENAME ("at" AS began) FROM 'data/runs.csv';
    CREATE TABLE tags AS FROM (VALUES (1, 'x'), (1, 'y'), (3, 'x'), (3, 'z')) t(id, tag);
    CREATE TABLE words AS FROM (VALUES ('a'), ('A'), ('b'), ('NULL'), (''), (NULL)) t(word);
    CREATE TABLE many AS SELECT i, i % 7 AS k FROM range(5000) t(i);
    COPY tags TO 'out/tags.parquet';
    CREATE SEQUENCE unused;
    PREPARE latest AS SELECT id FROM runs ORDER BY id DESC;
"""
IDS = "SELECT id FROM runs"
SORTED_IDS = "SELECT id FROM runs ORDER BY id"
BY_SCORE = "SELECT id, score FROM runs ORDER BY score DESC"
TEAM_COUNTS = "SELECT team, count(*) AS n FROM runs GROUP BY team"
MEAN_COST = "SELECT avg(cost) AS mean FROM runs"
TOP_SCORER = f"{IDS} QUALIFY row_number() OVER (ORDER BY score DESC{{}}) = 1"
EXPORT_SOLUTION = (
    "--| verify: FROM 'out/x.csv'\nCOPY (SELECT id FROM runs WHERE score > 10) TO 'out/x.csv'"
)
INFINITE_QUERY = "WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL FROM r) SELECT max(id) AS id FROM r"

CORRECT_CASES = {
    "float error for exact zero": Case("SELECT 0.1e0 + 0.2e0 - 0.3e0 AS d", "SELECT 0 AS d"),
    "a tiny value, by another formula": Case("SELECT 4e-20 AS p", "SELECT 2e-10 * 2e-10 AS p"),
    "a masked empty text": Case("--| mask: s\nSELECT '' AS s", "SELECT 'x' AS s"),
    "a verify of two statements": Case(
        "--| verify: CREATE VIEW w AS FROM t; FROM w\nCREATE TABLE t AS SELECT id FROM runs",
        f"CREATE TABLE t AS {SORTED_IDS} DESC",
    ),
    "ties in parentheses": Case(f"({BY_SCORE})", f"{BY_SCORE}, id DESC"),
    "ties in another order": Case(BY_SCORE, f"{BY_SCORE}, id DESC"),
    "ties on an unselected key": Case(f"{IDS} ORDER BY score", f"{IDS} ORDER BY score, id DESC"),
    "ties under a collation": Case(
        "FROM words ORDER BY word COLLATE nocase", "FROM words ORDER BY lower(word), word DESC"
    ),
    "ties in a union": Case(
        f"{IDS} UNION SELECT -id FROM tags ORDER BY 1",
        f"FROM (SELECT DISTINCT -id AS id FROM tags UNION ALL {IDS}) ORDER BY id",
    ),
    "ties in thousands of rows": Case("FROM many ORDER BY k", "FROM many ORDER BY k, i DESC"),
    "limit through ties, first": Case(f"{BY_SCORE} LIMIT 2", f"{BY_SCORE}, id LIMIT 2"),
    "limit through ties, last": Case(f"{BY_SCORE} LIMIT 2", f"{BY_SCORE}, id DESC LIMIT 2"),
    "limit through ties, middle": Case(f"{BY_SCORE} LIMIT 1", f"{BY_SCORE}, abs(id - 3) LIMIT 1"),
    "offset through ties": Case(
        f"{BY_SCORE} LIMIT 2 OFFSET 2", f"{BY_SCORE}, id DESC LIMIT 2 OFFSET 2"
    ),
    "different row among ties": Case(
        TOP_SCORER.format(""), TOP_SCORER.format(", abs(id - 3) DESC")
    ),
    "any order": Case(IDS, f"{IDS} ORDER BY id DESC"),
    "any order, as declared": Case(f"--| order: any\n{SORTED_IDS}", f"{SORTED_IDS} DESC"),
    "a window's order is not the result's": Case(
        "SELECT id, rank() OVER (ORDER BY score) AS r FROM runs",
        "SELECT id, 1 + (SELECT count(*) FROM runs o WHERE o.score < runs.score) AS r FROM runs",
    ),
    "sorted in a subquery": Case(SORTED_IDS, f"FROM ({SORTED_IDS})"),
    "sorted into a table": Case(SORTED_IDS, f"CREATE TABLE t AS {SORTED_IDS}; FROM t"),
    "integer for bigint": Case(TEAM_COUNTS, "SELECT team, count(*)::INT AS n FROM runs GROUP BY 1"),
    "double for bigint": Case(TEAM_COUNTS, "SELECT team, sum(1e0) AS n FROM runs GROUP BY 1"),
    "decimal for double": Case(MEAN_COST, "SELECT avg(cost)::DECIMAL(18, 6) AS mean FROM runs"),
    "another formula": Case(MEAN_COST, "SELECT sum(cost / 4) * 4 / count(cost) AS mean FROM runs"),
    "float error in a sum near zero": Case(
        "SELECT sum(cost::DECIMAL(9, 2)) - 0.3 AS d, count(*) AS n FROM runs WHERE id IN (4, 5)",
        "SELECT sum(cost) - 0.3 AS d, count(*) AS n FROM runs WHERE id IN (4, 5)",
    ),
    "a list of another number type": Case(
        "SELECT list(score / 2 ORDER BY id) AS l FROM runs",
        "SELECT list((score / 2)::DECIMAL(9, 2) ORDER BY id) AS l FROM runs",
    ),
    "midnight for a date": Case(
        "SELECT began::DATE AS day FROM runs", "SELECT date_trunc('day', began) AS day FROM runs"
    ),
    "the same instants in another zone": Case(
        "SELECT began FROM runs", "SET TimeZone = 'Asia/Tokyo'; SELECT began FROM runs"
    ),
    "hours for days": Case(
        "SELECT max(began) - min(began) AS span FROM runs",
        "SELECT to_seconds(epoch(max(began)) - epoch(min(began))) AS span FROM runs",
    ),
    "a cte for a subquery": Case(
        f"{IDS} WHERE score > (SELECT avg(score) FROM runs)",
        "WITH m AS (SELECT avg(score) AS a FROM runs) SELECT id FROM runs, m WHERE score > a",
    ),
    "another letter case": Case(
        TEAM_COUNTS, "select TEAM as Team, count(*) as N from RUNS group by 1"
    ),
    "unaliased aggregate": Case("SELECT count(*) FROM runs", "SELECT count(id) AS n FROM runs"),
    "unaliased subscript": Case(
        "SELECT team[1] FROM runs", "SELECT left(team, 1) AS initial FROM runs"
    ),
    "schema query independent of rows": Case(
        "SELECT column_name FROM (DESCRIBE 'out/tags.parquet')",
        "SELECT name AS column_name FROM pragma_table_info('tags')",
    ),
    "a struct's fields in another case": Case(
        "SELECT {'id': id} AS s FROM runs", "SELECT {'ID': id::INT} AS s FROM runs"
    ),
    "an enum for text": Case(
        "SELECT team FROM runs", "SELECT team::ENUM('cat', 'bee', 'ant') AS team FROM runs"
    ),
    "the file for its table": Case(IDS, "SELECT id FROM 'data/runs.csv'"),
    "last result is graded": Case(IDS, f"FROM tags; {IDS};; -- done"),
    "BOM and CRLF": Case(IDS, "\ufeff-- é\r\nSELECT id\r\nFROM runs;\r\n".encode()),
    "a display command": Case(IDS, f".mode line\n{IDS}"),
    "constants where the solution has them": Case("SELECT 7 // 2 AS q", "SELECT 3 AS q"),
    "a file written another way": Case(
        EXPORT_SOLUTION,
        f"COPY ({IDS} WHERE score >= 11 ORDER BY id DESC) TO 'out/x.csv' (DELIMITER ';')",
    ),
}

WRONG_CASES = {
    "another tiny value": Case("SELECT 4e-20 AS p", "SELECT 9e-20 AS p", REJECTED),
    "zero for a tiny value": Case("SELECT 4e-20 AS p", "SELECT 0e0 AS p", REJECTED),
    "another tiny decimal": Case("SELECT 0.0 AS p", "SELECT 0.000000000000000009 AS p", REJECTED),
    "reversed, by a column called copy": Case(
        "SELECT id AS copy FROM runs ORDER BY copy",
        "SELECT id AS copy FROM runs ORDER BY 1 DESC",
        WRONG_ORDER_MESSAGE,
    ),
    "reversed, by a column called sequence": Case(
        "SELECT id AS sequence FROM runs ORDER BY sequence",
        "SELECT id AS sequence FROM runs ORDER BY 1 DESC",
        WRONG_ORDER_MESSAGE,
    ),
    "reversed, against a solution in parentheses": Case(
        f"({SORTED_IDS})", f"{SORTED_IDS} DESC", WRONG_ORDER_MESSAGE
    ),
    "reversed, against a solution that calls nextval": Case(
        "SELECT id, nextval('unused') * 0 AS z FROM runs ORDER BY id",
        "SELECT id, 0 AS z FROM runs ORDER BY id DESC",
        WRONG_ORDER_MESSAGE,
    ),
    "reversed, against a prepared solution": Case(
        "EXECUTE latest", SORTED_IDS, WRONG_ORDER_MESSAGE
    ),
    "wrong file path": Case(IDS, "SELECT id FROM 'runs.csv'", "It is at data/runs.csv"),
    "empty": Case(IDS, "", "no code"),
    "only a comment": Case(IDS, f"-- {IDS}\n/* later */", "no code"),
    "no result": Case(IDS, f"CREATE TABLE t AS {IDS}", "no result"),
    "correct result is not last": Case(IDS, f"{IDS}; FROM tags", REJECTED),
    "error after correct result": Case(IDS, f"{IDS}; FROM nowhere", "nowhere"),
    "constants": Case(
        TEAM_COUNTS, "FROM (VALUES ('ant', 2), ('bee', 3), ('cat', 1)) t(team, n)", CONSTANT_MESSAGE
    ),
    "constants that name the table": Case(
        "SELECT max(score) AS top FROM runs",
        "SELECT DISTINCT 30 AS top FROM runs",
        COUNTEREXAMPLE_MESSAGE,
    ),
    "constants over a table of values": Case(
        "SELECT count(*) AS n FROM tags", "SELECT 4 AS n", CONSTANT_MESSAGE
    ),
    "constants through ties": Case(f"{BY_SCORE} LIMIT 1", "SELECT 3 AS id, 30 AS score", REJECTED),
    "constants in a file": Case(
        EXPORT_SOLUTION, "COPY (FROM range(2, 6) t(id)) TO 'out/x.csv'", CONSTANT_MESSAGE
    ),
    "no rows": Case(IDS, f"{IDS} WHERE id NOT IN (1, NULL)", "The result is empty"),
    "a variant for text": Case(
        "SELECT team FROM runs", "SELECT team::VARIANT AS team FROM runs", "variant for varchar"
    ),
    "no file": Case(
        EXPORT_SOLUTION, f"{IDS} WHERE score > 10", "Expected: out/x.csv. You created: nothing new"
    ),
    "missing ORDER BY": Case(SORTED_IDS, IDS, ORDER_DEPENDENT_MESSAGE),
    "missing ORDER BY after GROUP BY": Case(
        "SELECT id, count(*) AS n FROM tags GROUP BY id ORDER BY id",
        "SELECT id, count(*) AS n FROM tags GROUP BY id",
        REJECTED,
    ),
    "missing second sort key": Case(f"{BY_SCORE}, id", BY_SCORE, REJECTED),
    "missing ORDER BY in list aggregate": Case(
        "SELECT list(id ORDER BY id) AS l FROM runs",
        "SELECT list(id) AS l FROM runs",
        ORDER_DEPENDENT_MESSAGE,
    ),
    "order-dependent, against a solution with ties": Case(
        "SELECT DISTINCT ON (team) team, id FROM runs ORDER BY team",
        "SELECT team, min(id) AS id FROM runs GROUP BY team ORDER BY min(rowid)",
        REJECTED,
    ),
    "a limit without order": Case(
        f"{SORTED_IDS} LIMIT 2", f"{IDS} LIMIT 2", ORDER_DEPENDENT_MESSAGE
    ),
    "one tied row twice": Case(
        f"{BY_SCORE} LIMIT 2",
        f"FROM ({BY_SCORE} LIMIT 1), (SELECT) UNION ALL ({BY_SCORE} LIMIT 1)",
        REJECTED,
    ),
    "every tied row, past the limit": Case(f"{BY_SCORE} LIMIT 2", f"{BY_SCORE} LIMIT 3", REJECTED),
    "a row from below the ties": Case(
        f"{BY_SCORE} LIMIT 2", f"{BY_SCORE} LIMIT 2 OFFSET 2", REJECTED
    ),
    "distinct added": Case("SELECT team FROM runs", "SELECT DISTINCT team FROM runs", "DISTINCT"),
    "distinct omitted": Case("SELECT DISTINCT team FROM runs", "SELECT team FROM runs", "DISTINCT"),
    "the table emptied": Case(IDS, f"DELETE FROM runs; {IDS}", "6 rows missing"),
    "the file overwritten": Case(
        "SELECT id FROM 'data/runs.csv'",
        "COPY (SELECT 1 AS id) TO 'data/runs.csv'; FROM 'data/runs.csv'",
        "5 rows missing",
    ),
    "the text NULL": Case(
        "FROM words", "SELECT coalesce(word, 'NULL') AS word FROM words", REJECTED
    ),
    "null for empty text": Case(
        "FROM words", "SELECT nullif(word, '') AS word FROM words", REJECTED
    ),
    "a trailing space": Case(
        "SELECT team FROM runs", "SELECT team || ' ' AS team FROM runs", REJECTED
    ),
    "one row of thousands": Case(
        "FROM many", "SELECT i, k + (i = 2500)::INT AS k FROM many", REJECTED
    ),
    "a second off, as a double": Case(
        "SELECT epoch(max(began)) AS s FROM runs",
        "SELECT epoch(date_trunc('minute', max(began))) AS s FROM runs",
        REJECTED,
    ),
    "local time for an instant": Case(
        "SELECT began FROM runs",
        "SELECT began AT TIME ZONE 'Asia/Tokyo' AS began FROM runs",
        REJECTED,
    ),
    "saved as UTF-16": Case(IDS, IDS.encode("utf-16"), "UTF-8"),
    "a shell command": Case(IDS, f".shell echo hello\n{IDS}", ".shell"),
}

FEEDBACK_CASES = {
    "actual result shown": Case(IDS, "SELECT id + 700 AS id FROM runs", "│ 701 │"),
    "a missing column": Case(BY_SCORE, IDS, "Missing: `score`"),
    "an extra column": Case(IDS, "SELECT id, team FROM runs", "Extra: `team`"),
    "rows missing": Case(IDS, f"{IDS} WHERE id < 5", "2 rows missing (expected 6, got 4)"),
    "a missing row shown": Case(TEAM_COUNTS, f"{TEAM_COUNTS} HAVING n > 1", "│ cat │ 1 │"),
    "rows extra": Case(f"{IDS} WHERE id < 6", IDS, "1 row extra (expected 5, got 6)"),
    "an extra row shown": Case(f"{IDS} WHERE id < 6", IDS, "Extra rows"),
    "fan-out in rows": Case(IDS, f"{IDS} LEFT JOIN tags USING (id)", "fan-out"),
    "fan-out in a sum": Case(
        "SELECT sum(score) AS s FROM runs SEMI JOIN tags USING (id)",
        "SELECT sum(score) AS s FROM runs JOIN tags USING (id)",
        "fan-out",
    ),
    "very large fan-out": Case(IDS, f"{IDS}, range(50000)", "fan-out"),
    "wrong order": Case(SORTED_IDS, f"{IDS} ORDER BY score", WRONG_ORDER_MESSAGE),
    "reverse order": Case(SORTED_IDS, f"{SORTED_IDS} DESC", "ASC and DESC"),
    "null for zero": Case(
        "SELECT id, coalesce(cost, 0) AS cost FROM runs",
        "SELECT id, cost FROM runs",
        "NULL where 0 is expected",
    ),
    "zero for null": Case(
        "SELECT id, cost FROM runs",
        "SELECT id, coalesce(cost, 0) AS cost FROM runs",
        "0 where NULL is expected",
    ),
    "not rounded": Case("SELECT round(avg(cost), 1) AS mean FROM runs", MEAN_COST, "rounded"),
    "rounded": Case(MEAN_COST, "SELECT round(avg(cost), 2) AS mean FROM runs", "rounded"),
    "a caret": Case(IDS, "-- né\nSELECT 'é';\n\nSELECT 'é', idd\nFROM runs", "LINE 4"),
    "a syntax error": Case(IDS, "-- one\n-- two\nSELECT id\nFROM runs WHERE AND", "LINE 4"),
}

# These cases run after the answers that delete rows, overwrite files and change settings.
ISOLATION_CASES = {
    "table is restored": Case("SELECT count(*) AS n FROM runs", "SELECT 6 AS n", CONSTANT_MESSAGE),
    "time zone is restored": Case(
        "SELECT hour(began AT TIME ZONE 'UTC') AS h FROM runs", "SELECT hour(began) AS h FROM runs"
    ),
}
CASES = CORRECT_CASES | WRONG_CASES | FEEDBACK_CASES | ISOLATION_CASES


@pytest.fixture(scope="module")
def case_reports(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("cases"))
    course.write("data/runs.csv", RUNS_CSV)
    course.write("data/broken.csv.gz", gzip.compress(b"a\n1\n")[:10] + b"\xff" * 20)
    reports = grade_cases(course, SETUP, CASES, TZ="America/Los_Angeles")
    assert course.read("data/runs.csv") == RUNS_CSV
    return reports


@pytest.mark.parametrize("name", CASES)
def test_answer_gets_expected_report(case_reports, name):
    assert_report(case_reports[name], CASES[name].expected_fragment)


def test_caret_points_to_error_column(case_reports):
    source_line, caret_line = re.search(
        r"^(LINE 4:.*)\n(.*)", case_reports["a caret"], re.M
    ).groups()
    assert caret_line.index("^") == source_line.index("idd")


def test_feedback_leaks_neither_solution_nor_all_rows(case_reports):
    case_names = [name for name, case in FEEDBACK_CASES.items() if case.solution not in case.answer]
    assert case_names and not [
        name for name in case_names if FEEDBACK_CASES[name].solution in case_reports[name]
    ]
    shown_ids = set(re.findall(r"│ +([1-6]) │", case_reports["the table emptied"]))
    assert 0 < len(shown_ids) < 6


def test_infinite_loop_times_out_and_next_answer_is_graded(course):
    course.write("pyproject.toml", "[tool.fileslab]\ntimeout = 5\n")
    course.write("data/runs.csv", RUNS_CSV)
    reports = grade_cases(
        course, SETUP, {"infinite loop": Case(IDS, INFINITE_QUERY), "next": Case(IDS, IDS)}
    )
    assert_report(reports["infinite loop"], "stopped")
    assert_report(reports["next"], SOLVED)


def test_wrong_answers_are_rejected_and_grading_data_is_unreadable(course):
    course.write("data/runs.csv", RUNS_CSV)
    course.write("data/grading/runs.csv", RUNS_CSV + "7,,99,4.5,2026-09-17 10:00:00+00\n")
    solution = f"{IDS} WHERE score = (SELECT max(score) FROM runs)"
    cases = {
        "right": Case(solution, f"{IDS} QUALIFY rank() OVER (ORDER BY score DESC) = 1"),
        "hard-coded": Case(solution, f"{IDS} WHERE score = 30", COUNTEREXAMPLE_MESSAGE),
        "nullable column counted": Case(
            "SELECT count(*) FROM runs", "SELECT count(team) FROM runs", COUNTEREXAMPLE_MESSAGE
        ),
        "reads grading data": Case(IDS, "SELECT id FROM 'data/grading/runs.csv'", "No files found"),
    }
    for name, report in grade_cases(course, SETUP, cases).items():
        assert_report(report, cases[name].expected_fragment)


def test_grading_data_is_used_when_instances_cannot_be_generated(course):
    course.write("data/notes.md", "one two")
    course.write("data/grading/notes.md", "one  two")
    word_count_template = "SELECT len(string_split{}) FROM read_text('data/notes.md')"
    solution = word_count_template.format("_regex(content, ' +')")
    cases = {
        "right": Case(solution, solution),
        "wrong": Case(solution, word_count_template.format("(content, ' ')"), GRADING_DATA_MESSAGE),
        "hard-coded": Case(solution, "SELECT 2", CONSTANT_MESSAGE),
    }
    reports = grade_cases(course, "", cases)
    for name, report in reports.items():
        assert_report(report, cases[name].expected_fragment)
    assert "not tried on made-up rows" in reports["right"]


# For every data source, a correct answer passes, and constant or order-dependent answers fail.

PEOPLE = [{"id": n, "name": name} for n, name in enumerate(["Ann", "Bo", "Cy", "Zoë"], 1)]
PEOPLE_CSV = "id,name\n1,Ann\n2,Bo\n3,Cy\n4,Zoë\n"
FILES = {
    "plain.csv": PEOPLE_CSV.encode(),
    "bom.csv": PEOPLE_CSV.encode("utf-8-sig"),
    "crlf.csv": PEOPLE_CSV.replace("\n", "\r\n").encode(),
    "cr.csv": PEOPLE_CSV.replace("\n", "\r").encode(),
    "semicolons.csv": PEOPLE_CSV.replace(",", ";").encode(),
    "tabs.tsv": PEOPLE_CSV.replace(",", "\t").encode(),
    "title.csv": f"Staff list\nSeptember\n{PEOPLE_CSV}".encode(),
    "title-and-gap.csv": f"Staff list\n\n{PEOPLE_CSV}".encode(),
    "line-breaks.csv": PEOPLE_CSV.replace("Bo", '"Bo\n9,""B"""').encode(),
    "no-final-newline.csv": PEOPLE_CSV.rstrip().encode(),
    "empty-lines.csv": PEOPLE_CSV.replace("Bo\n", "Bo\n\n").encode() + b"\n\n",
    "CAPITALS.CSV": PEOPLE_CSV.encode(),
    "zipped.csv.gz": gzip.compress(PEOPLE_CSV.encode()),
    "export.txt": PEOPLE_CSV.encode(),
    "latin.csv": PEOPLE_CSV.encode("latin-1"),
    "utf16.csv": PEOPLE_CSV.encode("utf-16"),
    "array.json": json.dumps(PEOPLE, indent=2).encode(),
    "lines.ndjson": "".join(json.dumps(row) + "\r\n" for row in PEOPLE).encode(),
}
SOURCES = {name: f"'data/{name}'" for name in [*FILES, "people.parquet"]} | {
    "export.txt": "read_csv('data/export.txt')",
    "latin.csv": "read_csv('data/latin.csv', encoding = 'latin-1')",
    "utf16.csv": "read_csv('data/utf16.csv', encoding = 'utf-16')",
    "values": "typed",
    "a view of values": "viewed",
    "a referenced table": "parent",
    "a table with a foreign key": "child",
    "a table with a generated column": "other.derived",
    "a file written by the setup": "'out/written.csv'",
}
SOURCE_SETUP = """\
    CREATE TABLE typed AS FROM (VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')) t(id, name);
    CREATE VIEW viewed AS FROM typed;
    CREATE TABLE parent (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL);
    CREATE TABLE child (id INTEGER REFERENCES parent, name VARCHAR);
    CREATE SCHEMA other;
    CREATE TABLE other.derived (id INTEGER, name AS ('n' || id), code VARCHAR);
    INSERT INTO other.derived FROM typed;
    INSERT INTO parent FROM typed;
    INSERT INTO child FROM typed;
    COPY (FROM 'data/plain.csv') TO 'out/written.csv';
"""


def build_source_cases(source):
    """Return a correct, a constant and an order-dependent case that read from `source`."""
    ids_query, sum_query = (
        f"SELECT id FROM {source} ORDER BY id",
        f"SELECT sum(id) AS n FROM {source}",
    )
    return {
        "right": Case(ids_query, f"SELECT DISTINCT id FROM {source} ORDER BY 1"),
        "constants": Case(sum_query, "SELECT 10 AS n", CONSTANT_MESSAGE),
        "order-dependent": Case(ids_query, f"SELECT id FROM {source}", ORDER_DEPENDENT_MESSAGE),
    }


SOURCE_CASES = {
    f"{name}: {kind}": case
    for name, source in SOURCES.items()
    for kind, case in build_source_cases(source).items()
}


@pytest.fixture(scope="module")
def source_reports(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("sources"))
    for name, content in FILES.items():
        course.write(f"data/{name}", content)
    with duckdb.connect() as connection:
        people = connection.sql("SELECT unnest(?, recursive := true)", params=[PEOPLE])
        people.write_parquet(str(course.root / "data/people.parquet"))
    return grade_cases(course, SOURCE_SETUP, SOURCE_CASES)


@pytest.mark.parametrize("name", SOURCE_CASES)
def test_data_source_gets_expected_report(source_reports, name):
    assert_report(source_reports[name], SOURCE_CASES[name].expected_fragment)


# The exercises of bundled lesson 4, on the bundled data.

TIME_FORMAT = "'%d/%m/%Y %H:%M'"
CSV_JOIN_RUNS = (
    f"read_csv('out/runs-fr.csv', timestampformat = {TIME_FORMAT}) JOIN runs ON id = databaseId"
)
SECONDS_LOST = "SELECT count(*) AS runs, {} AS seconds_lost FROM " + CSV_JOIN_RUNS
SELECT_JOB_COUNTS = "SELECT count(*) AS jobs, count_if(conclusion = 'failure') AS failures FROM "
PARTITION_GLOB = "'out/jobs/*/*.parquet'"
SUMMARY_TEMPLATE = (
    "SELECT max(count) AS row_count, count(*) AS column_count, {} AS never_null FROM (SUMMARIZE {})"
)
NON_NULL_COLUMNS = "list(column_name ORDER BY column_name) FILTER (null_percentage = 0)"
FAILED_JOBS = "SELECT *, labels[1] AS os FROM jobs WHERE conclusion = 'failure'"
COPY_OPTIONS = "FORMAT parquet, COMPRESSION zstd, PARTITION_BY os"
READ_ORDERS = f"""read_csv('out/orders-fr.csv', timestampformat = {TIME_FORMAT},
    decimal_separator = ',', nullstr = 'n/d')"""
SELECT_DAILY_STATS = (
    "SELECT ordered::DATE AS day, count_if(km IS NULL) AS unknown, max(km) AS longest_km FROM "
)


def format_copy(query=FAILED_JOBS, options=COPY_OPTIONS, output_path="out/failed"):
    """Return a COPY statement that writes `query` to `output_path` with `options`."""
    return f"COPY ({query}) TO '{output_path}' ({options})"


LESSON_4_CASES = {
    "4.1 date_diff": (SECONDS_LOST.format("sum(date_diff('second', created, createdAt))"), SOLVED),
    "4.1 doubles": (SECONDS_LOST.format("sum(epoch(createdAt)) - sum(epoch(created))"), SOLVED),
    "4.1 a table first": (
        "CREATE TABLE s AS SELECT id,"
        f""" strptime(created, {TIME_FORMAT}) AS t FROM 'out/runs-fr.csv';
        SELECT count(t) AS RUNS, sum(second(createdAt - t)) AS Seconds_Lost
        FROM runs, s WHERE id = databaseId""",
        SOLVED,
    ),
    "4.1 swapped operands": (
        SECONDS_LOST.format("sum(epoch(created - createdAt))"),
        "seconds_lost",
    ),
    "4.1 another column": (SECONDS_LOST.format("sum(epoch(startedAt - created))"), "seconds_lost"),
    "4.1 unparsed timestamp": (
        SECONDS_LOST.format("sum(epoch(createdAt - created))").replace("%d/%m", "%m/%d"),
        "Binder Error",
    ),
    "4.1 hard-coded count": (
        SECONDS_LOST.format("sum(epoch(createdAt - created))").replace("count(*)", "125"),
        COUNTEREXAMPLE_MESSAGE,
    ),
    "4.2 one directory": (SELECT_JOB_COUNTS + "'out/jobs/os=windows-latest/*.parquet'", SOLVED),
    "4.2 by file name": (
        SELECT_JOB_COUNTS + "'out/jobs/**/*.parquet' WHERE filename LIKE '%win%'",
        FRAGILE,
    ),
    "4.2 having": (
        SELECT_JOB_COUNTS + f"{PARTITION_GLOB} GROUP BY os HAVING os = 'windows-latest'",
        FRAGILE,
    ),
    "4.2 no filter": (SELECT_JOB_COUNTS + PARTITION_GLOB, "Column `jobs`"),
    "4.2 filtered before aggregation": (
        SELECT_JOB_COUNTS
        + f"{PARTITION_GLOB} WHERE os = 'windows-latest' AND conclusion = 'failure'",
        "Column `jobs`",
    ),
    "4.2 constants": ("SELECT 35 AS jobs, 3 AS failures", CONSTANT_MESSAGE),
    "4.2 by the job's name": (
        SELECT_JOB_COUNTS + f"{PARTITION_GLOB} WHERE name = 'test (windows)'",
        REJECTED,
    ),
    "4.3 list_sort": (
        SUMMARY_TEMPLATE.format(
            "list_sort(list(column_name) FILTER (null_percentage = 0))", "'data/*.json'"
        ),
        SOLVED,
    ),
    "4.3 a union by name": (
        SUMMARY_TEMPLATE.format(
            NON_NULL_COLUMNS, "FROM 'data/runs.json' UNION ALL BY NAME FROM 'data/jobs.json'"
        ),
        SOLVED,
    ),
    "4.3 subqueries": (
        """CREATE VIEW v AS FROM 'data/*.json';
        SELECT (SELECT count(*) FROM v) AS row_count,
            (SELECT count(*) FROM (DESCRIBE v)) AS column_count,
            ARRAY(SELECT column_name FROM (SUMMARIZE v) WHERE null_percentage = 0 ORDER BY 1)
                AS never_null""",
        SOLVED,
    ),
    "4.3 one file": (
        SUMMARY_TEMPLATE.format(NON_NULL_COLUMNS, "'data/jobs.json'"),
        "describes the jobs alone",
    ),
    "4.3 descending": (
        SUMMARY_TEMPLATE.format(
            NON_NULL_COLUMNS.replace("BY column_name", "BY column_name DESC"), "'data/*.json'"
        ),
        "Column `never_null`",
    ),
    "4.3 constants": (
        "SELECT 440 AS row_count, 20 AS column_count, ['conclusion', 'status'] AS never_null",
        CONSTANT_MESSAGE,
    ),
    "4.4 other column order": (
        format_copy(
            "SELECT steps, labels[1] AS os, * EXCLUDE (steps) FROM jobs WHERE conclusion[1] = 'f'"
        ),
        SOLVED,
    ),
    "4.4 other file names": (
        format_copy(options=f"{COPY_OPTIONS}, FILENAME_PATTERN 'f_{{uuid}}'"),
        SOLVED,
    ),
    "4.4 partition column written, then a query": (
        format_copy(options=f"{COPY_OPTIONS}, WRITE_PARTITION_COLUMNS")
        + "; FROM glob('out/failed/**')",
        SOLVED,
    ),
    "4.4 snappy": (
        format_copy(options="FORMAT parquet, PARTITION_BY os"),
        "compressed with Snappy",
    ),
    "4.4 every job": (
        format_copy(FAILED_JOBS.partition(" WHERE")[0]),
        "in out/failed/os=…/….parquet, 289 rows extra",
    ),
    "4.4 missing column": (
        format_copy(FAILED_JOBS.replace("*", "* EXCLUDE (steps)")),
        "Missing: `steps`",
    ),
    "4.4 truncated column": (
        format_copy(FAILED_JOBS.replace("*", "* REPLACE (steps[:1] AS steps)")),
        REJECTED,
    ),
    "4.4 wrong output path": (
        format_copy(output_path="out/failures"),
        "You created: out/failures/os=",
    ),
    "4.4 nothing written": (FAILED_JOBS, "You created: nothing new"),
    "4.5 options": (SELECT_DAILY_STATS + f"{READ_ORDERS} GROUP BY ALL ORDER BY ALL", SOLVED),
    "4.5 explicit parsing": (
        SELECT_DAILY_STATS
        + f"""(SELECT strptime(ordered, {TIME_FORMAT}) AS ordered,
            try_cast(replace(km, ',', '.') AS DOUBLE) AS km FROM 'out/orders-fr.csv')
        GROUP BY 1 ORDER BY 1""",
        SOLVED,
    ),
    "4.5 windows": (
        f"""SELECT DISTINCT ordered::DATE AS day, count_if(km IS NULL) OVER w AS unknown,
            max(km) OVER w AS longest_km
        FROM {READ_ORDERS} WINDOW w AS (PARTITION BY ordered::DATE) ORDER BY day""",
        SOLVED,
    ),
    "4.5 no order": (SELECT_DAILY_STATS + f"{READ_ORDERS} GROUP BY ALL", "order"),
    "4.5 latest first": (
        SELECT_DAILY_STATS + f"{READ_ORDERS} GROUP BY ALL ORDER BY day DESC",
        WRONG_ORDER_MESSAGE,
    ),
    "4.5 NULL rows dropped": (
        SELECT_DAILY_STATS + f"{READ_ORDERS} WHERE km > 0 GROUP BY ALL ORDER BY ALL",
        "Column `unknown`",
    ),
    "4.5 km as text": (
        SELECT_DAILY_STATS
        + READ_ORDERS.replace("decimal_separator = ',', ", "")
        + " GROUP BY ALL ORDER BY ALL",
        "`longest_km` is VARCHAR, and must be DOUBLE.",
    ),
}


@pytest.fixture(scope="module")
def lesson_4_reports(tmp_path_factory):
    """Reports by case name. Each exercise is duplicated in the script, once per case."""
    course = Course(tmp_path_factory.mktemp("lesson"))
    shutil.copytree(REPOSITORY / "data", course.root / "data")
    numbers = {name: f"4.{index}" for index, name in enumerate(LESSON_4_CASES, 1)}

    def copy_exercise(match):
        exercise_ids = (number for name, number in numbers.items() if name.split()[0] == match[1])
        body = re.sub(r"--\| name: .*\n", "", match[2])
        return "".join(f"--| exercise: {number}\n{body}" for number in exercise_ids)

    script = (REPOSITORY / "sql/04-exercises.sql").read_text(encoding="utf-8")
    course.write(
        "sql/04-x.sql", re.sub(r"(?s)--\| exercise: (\S+)\n(.*?;\n)", copy_exercise, script)
    )
    for name, (answer, _) in LESSON_4_CASES.items():
        course.write(f"answers/{numbers[name]}.sql", answer)
    reports = parse_reports(course("grade", code=1))
    return {name: reports[number] for name, number in numbers.items()}


@pytest.mark.parametrize("name", LESSON_4_CASES)
def test_lesson_4_answer_gets_expected_report(lesson_4_reports, name):
    assert_report(lesson_4_reports[name], LESSON_4_CASES[name][1])


# Commands related to grading, on a course with two lessons.

WIDE_QUERY = "SELECT " + ", ".join(f"'{c * 24}' AS {c}" for c in "abcdef")


@pytest.fixture
def runs_course(course):
    course.write("data/runs.csv", RUNS_CSV)
    course.write(
        "sql/01-start.sql",
        f"""\
        CREATE TABLE runs AS FROM 'data/runs.csv';
        --| name: wide
        {WIDE_QUERY};
        --| exercise: 1.1
        --| task: List every `id`.
        --| hint: First nudge.
        --| hint: Second nudge.
        SELECT id FROM runs AS secret;
        --| exercise: 1.2
        --| task: Count the runs as `n`.
        --| hint: Count.
        SELECT count(*) AS n FROM runs AS secret;
        """,
    )
    course.write("sql/02-more.sql", format_exercise("2.1", "SELECT max(id) FROM 'data/runs.csv'"))
    return course


def get_statuses(course):
    """Return the status of each exercise in `course`, parsed from `fileslab list`."""
    return dict(re.findall(r"^ +(\d\.\d) +(\w+)", course("list").out, re.M))


def test_hints_are_incremental_and_solution_is_shown_only_on_request(runs_course):
    first_hint, all_hints = runs_course("hint", "1.1").out, runs_course("hint", "1.1", "9").out
    assert (
        "First nudge" in first_hint
        and "Second" not in first_hint
        and "fileslab hint 1.1 2" in first_hint
    )
    assert "Second nudge" in all_hints and "fileslab solution 1.1" in all_hints
    run_output = runs_course("run", "01").out
    assert (
        "List every" in run_output
        and "secret" not in first_hint + all_hints + run_output
        and "nudge" not in run_output
    )
    assert "SELECT id FROM runs AS secret" in runs_course("solution", "1.1").out
    assert "no exercise 1.3" in runs_course("hint", "1.3", code=2).err
    assert not (runs_course.root / "answers").exists()


def test_fileslab_without_arguments_suggests_next_step(runs_course):
    assert "fileslab init" in runs_course(cwd="..").out
    assert "exercise 1.1" in runs_course().out
    runs_course.write("answers/1.1.sql", IDS)
    assert "exercise 1.2" in runs_course(cwd="sql").out


def test_exercises_are_listed_in_page_order(runs_course):
    blocks = (
        f"<!-- fileslab: exercise {exercise_id} -->\n<!-- /fileslab -->\n"
        for exercise_id in ("1.2", "1.1")
    )
    runs_course.write("lessons/01-start.md", "\n".join(["# Start\n", *blocks]))
    assert list(get_statuses(runs_course)) == ["1.2", "1.1", "2.1"]
    assert "exercise 1.2" in runs_course().out


def test_grade_reports_script_that_fails_to_load(runs_course):
    runs_course.write("answers/1.1.sql", IDS)
    runs_course.write("sql/03-broken.sql", "--| exercise: 3.1\n--| tsak: Count.\nSELECT 1;")
    result = runs_course("grade", code=2)
    assert "Solved" in result.out and "sql/03-broken.sql:2" in result.err


def test_learn_without_terminal_suggests_grade(runs_course):
    assert "fileslab grade" in runs_course("learn", code=2).err
    assert "answers/1.1.sql" in runs_course("grade", code=1).out


def test_progress_is_recomputed_after_course_update(runs_course):
    runs_course.write("answers/1.1.sql", IDS)
    runs_course.write("answers/1.2.sql", "SELECT count(cost) AS n FROM runs")
    assert get_statuses(runs_course) == {"1.1": "solved", "1.2": "started", "2.1": "new"}
    runs_course.edit("sql/01-start.sql", "List every", "Show every")
    runs_course.edit("sql/01-start.sql", "count(*) AS n", "count(cost) AS n")
    runs_course.write("sql/00-new.sql", format_exercise("0.1", "SELECT 1"))
    assert get_statuses(runs_course) == {
        "0.1": "new",
        "1.1": "solved",
        "1.2": "solved",
        "2.1": "new",
    }
    runs_course.edit("sql/01-start.sql", "SELECT id FROM", "SELECT id + 1 AS id FROM")
    (runs_course.root / "answers/1.2.sql").unlink()
    assert get_statuses(runs_course) == {"0.1": "new", "1.1": "started", "1.2": "new", "2.1": "new"}
    assert runs_course.read("answers/1.1.sql") == IDS


def test_list_matches_grade_after_included_file_changes(runs_course):
    runs_course.write("answers/mine.sql", IDS)
    runs_course.write("answers/1.1.sql", ".read answers/mine.sql")
    runs_course("grade", "1.1")
    for text in ("SELECT nothing", "/* open"):
        runs_course.write("answers/mine.sql", text)
        assert get_statuses(runs_course)["1.1"] != "solved"
        runs_course("grade", "1.1", code=1)
        runs_course.write("answers/mine.sql", IDS)
        assert get_statuses(runs_course)["1.1"] == "solved"


def test_progress_recovers_from_killed_process_and_corrupt_grade_cache(runs_course):
    runs_course.write("answers/1.1.sql", IDS)
    runs_course("grade")
    runs_course.write("answers/1.2.sql", INFINITE_QUERY)
    with subprocess.Popen(
        [*COMMAND, "grade"], cwd=runs_course.root, env=build_environment()
    ) as process:
        time.sleep(2)
        process.kill()
    runs_course.write("answers/1.2.sql", "SELECT count(id) AS n FROM runs")
    assert "2 of 3 solved" in runs_course("list").out
    for file in (runs_course.root / "answers").glob(".*.json"):
        file.write_bytes(file.read_bytes()[:20])
    assert "2 of 3 solved" in runs_course("list").out


def test_read_does_not_wrap_boxes_and_hides_solutions(runs_course):
    runs_course.write(
        "lessons/01-start.md",
        """\
        # 01 Start

        <!-- fileslab: output 01-start#wide -->
        <!-- /fileslab -->

        <!-- fileslab: exercise 1.1 -->
        <!-- /fileslab -->

        <details><summary>Once you have solved it</summary>

        The spoiler.

        </details>
        """,
    )
    runs_course("update", "01")
    assert "secret" in runs_course.read("lessons/01-start.md")
    page = runs_course("read", "1").out
    assert "List every id" in page and "fileslab learn 1.1" in page
    assert not re.search("secret|nudge|<!--|<details", page)
    box_lines = [line for line in page.split("\n") if re.search("[│─]", line)]
    assert len(box_lines) == 6 and len(set(map(len, box_lines))) == 1
    assert "spoiler" not in page.partition("Once you have solved it")[0], "shown without warning"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_byte_order_mark_is_reported_as_cause(course, encoding):
    rows = '[{"id": 1}, {"id": 2}]'
    setup = "CREATE TABLE t AS FROM 'data/t.json';\nSELECT max(id) FROM t;\n"
    course.write("sql/1.sql", setup + format_exercise("1.1", "SELECT id FROM t"))
    course.write("answers/1.1.sql", "SELECT id FROM t")
    course.write("data/t.json", rows)
    course.write("data/grading/t.json", rows.encode(encoding))
    assert "data/grading/t.json starts with a byte order mark" in course("audit", code=1).out
    course.write("data/t.json", rows.encode(encoding))
    for command in (["check"], ["audit"], ["run", "1"], ["grade"]):
        report = course(*command, code=1).out
        assert "data/t.json starts with a byte order mark" in report
    assert "Not graded" in report
    assert "hint" not in report


def test_setup_failure_is_reported_as_not_graded(runs_course):
    runs_course.write("answers/1.1.sql", IDS)
    (runs_course.root / "data/runs.csv").unlink()
    report = runs_course("grade", code=1).out
    assert "Not graded" in report
    assert "set-up fails: IO Error" in report


def test_txt_extension_and_curly_quotes_are_reported(runs_course):
    runs_course.write("answers/1.1.sql.txt", IDS)
    assert "Rename it to 1.1.sql" in runs_course("grade", "1.1", code=1).out
    runs_course.write("answers/1.1.sql", "SELECT id FROM runs WHERE id <> ‘x’")
    assert "curly quotes" in runs_course("grade", "1.1", code=1).out


def test_script_and_page_resolve_by_either_name(course):
    course.write("sql/01-queries.sql", "SELECT 6 * 7")
    course.write("lessons/01-start.md", "# The page")
    assert "The page" in course("read", "01-queries").out
    assert "42" in course("run", "01-start").out
