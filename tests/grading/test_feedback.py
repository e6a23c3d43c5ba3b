"""Feedback on a rejected answer: the author's reason, the fault location and dialect hints."""

import pytest
from conftest import Course, grade_cases

SETUP = """\
CREATE TABLE jobs AS FROM (VALUES
    (1, 'lint', 30, ['linux', 'small'], DATE '2026-03-02'),
    (2, 'test', 75, ['mac', 'big'], '2026-03-03'),
    (3, 'test', 140, ['linux'], '2026-03-05'),
    (4, 'docs', 12, ['linux', 'big'], '2026-03-09')
) t(id, name, seconds, labels, day);
CREATE TABLE notes AS FROM (VALUES (1, 'a'), (1, 'b'), (3, 'c')) t(job_id, note);
COPY jobs TO 'out/days' (FORMAT parquet, PARTITION_BY (day));
"""
APPEND_TO_DIRECTORY = (
    "COPY (FROM jobs WHERE id >= {}) TO 'out/days' (FORMAT parquet, PARTITION_BY (day), APPEND)"
)
SLOW_JOBS = "SELECT id FROM jobs WHERE seconds >= 60"
SLOW_JOBS_WITH_REASON = f"--| reject: >= ==> >\n--| because: A minute itself counts.\n{SLOW_JOBS}"
FIRST_LABEL = (
    "--| reject: [1] ==> [0]\n--| because: Lists count from 1.\nSELECT labels[1] FROM jobs"
)
TOTAL_SECONDS = "SELECT sum(seconds) FROM jobs"
NOTE_COUNTS = "SELECT name, count(note) FROM jobs\n{} JOIN notes ON job_id = id\nGROUP BY name"

# Case name -> (solution, answer, fragment required in the message, fragment forbidden in it).
CASES = {
    "author's reason": (
        SLOW_JOBS_WITH_REASON,
        "FROM jobs SELECT id WHERE 60 < seconds",
        "A minute itself",
        "Look at",
    ),
    "another mistake": (
        SLOW_JOBS_WITH_REASON,
        SLOW_JOBS.replace("60", "70"),
        "at a value: 70",
        "A minute",
    ),
    "reason of the matching reject directive": (
        "--| reject: >= 60 ==> >= 70\n--| because: Too high.\n" + SLOW_JOBS_WITH_REASON,
        SLOW_JOBS.replace(">=", ">"),
        "A minute itself",
        "Too high",
    ),
    "author's reason on course data": (
        FIRST_LABEL,
        "SELECT list_extract(labels, 0) FROM jobs",
        "count from 1",
        "values differ",
    ),
    "a comparison": (
        SLOW_JOBS,
        "SELECT id\nFROM jobs\nWHERE NOT seconds <= 60",
        "line 3, at a comparison: <=",
        ">=",
    ),
    "a join": (
        NOTE_COUNTS.format("LEFT"),
        NOTE_COUNTS.format("INNER"),
        "line 2, at a join: INNER",
        "LEFT",
    ),
    "distinct": (
        "SELECT DISTINCT name FROM jobs",
        "FROM jobs SELECT name",
        "repeated values",
        "fan-out",
    ),
    "an aggregate": (
        TOTAL_SECONDS,
        "FROM jobs AS j SELECT avg(j.seconds)",
        "function or operator: avg",
        "sum",
    ),
    "a sort key": (
        "FROM jobs ORDER BY day DESC",
        "SELECT * FROM jobs ORDER BY 5",
        "at the sorting",
        "day",
    ),
    "an index": (
        "SELECT labels[1] FROM jobs",
        "FROM jobs SELECT labels[2] AS os",
        "an index: 2",
        "[1]",
    ),
    "no fan-out without a join": (
        f"{TOTAL_SECONDS} WHERE id > 2",
        TOTAL_SECONDS,
        "too large",
        "fan-out",
    ),
    "slight fan-out": (
        f"{TOTAL_SECONDS} SEMI JOIN notes ON job_id = id",
        f"{TOTAL_SECONDS} JOIN notes ON job_id = id",
        "fan-out",
        "SEMI",
    ),
    "missing table": (SLOW_JOBS, "FROM slow_jobs", "has only `jobs`, `notes`.", "file"),
    "files appended to a directory": (
        f"--| verify: SELECT count(*) FROM 'out/days/*/*.parquet'\n{APPEND_TO_DIRECTORY.format(4)}",
        APPEND_TO_DIRECTORY.format(3),
        "1 row extra (expected 5, got 6)",
        "count",
    ),
    "wrong compression": (
        "--| verify: SELECT compression FROM parquet_metadata('out/j.parquet')\n"
        "COPY jobs TO 'out/j.parquet' (COMPRESSION zstd)",
        "COPY jobs TO 'out/j.parquet'",
        "not in the form asked for.\nWhat you made has the right rows.",
        "missing",
    ),
    "top": (SLOW_JOBS, "SELECT TOP 2 id FROM jobs", "LIMIT 5", "quotes"),
    "brackets": (
        SLOW_JOBS,
        "SELECT [id] FROM jobs WHERE seconds >= 60",
        "brackets make a list",
        "LIMIT",
    ),
    "a bracketed table": (SLOW_JOBS, "SELECT id FROM [jobs]", "double quotes", "LIMIT"),
    "double quotes": (
        SLOW_JOBS,
        'SELECT id FROM jobs WHERE name = "test"',
        "single quotes",
        "LIMIT",
    ),
    "misspelled column": (SLOW_JOBS, 'SELECT "idd" FROM jobs', "idd", "single quotes"),
    "to_char": (SLOW_JOBS, "SELECT to_char(day, 'YYYY') FROM jobs", "strftime(day", "now()"),
    "getdate": (SLOW_JOBS, "SELECT GETDATE()", "now()", "strftime(day"),
    "nvl": (SLOW_JOBS, "SELECT NVL(id, 0) FROM jobs", "coalesce(x", "now()"),
    "a name with a space": (
        '--| task: As `Unit Price`.\nSELECT seconds AS "Unit Price" FROM jobs',
        "SELECT seconds FROM jobs",
        'name it AS "Unit Price"',
        "AS Unit",
    ),
    "column name quoted in message": (
        "SELECT count(*) AS missing FROM jobs",
        "SELECT count(*) - 1 AS missing FROM jobs",
        "Column `missing`:",
        "Column missing",
    ),
    "solution expression is not leaked": (
        "SELECT max(seconds) - min(seconds) FROM jobs",
        "SELECT 1",
        "differ",
        "max(",
    ),
    "table not created": (
        f"--| verify: SELECT count(*) AS n_rows FROM slow\nCREATE TABLE slow AS {SLOW_JOBS}",
        f"CREATE TABLE slower AS {SLOW_JOBS}",
        "Expected: slow. You created: slower.",
        "Catalog Error",
    ),
    "table read by verify": (
        "--| verify: SELECT sum(id) AS id_sum FROM jobs\nDELETE FROM jobs WHERE seconds < 60",
        "DELETE FROM jobs WHERE seconds < 20",
        "In jobs, 1 row extra",
        "id_sum",
    ),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return Course(tmp_path_factory.mktemp("feedback"))


@pytest.fixture(scope="module")
def results(course):
    return grade_cases(course, SETUP, CASES)


@pytest.mark.parametrize("name", CASES)
def test_message_has_required_fragment_and_omits_forbidden_fragment(results, name):
    _, _, required_fragment, forbidden_fragment = CASES[name]
    assert results[name]["status"] in ("wrong", "error")
    assert (
        required_fragment in results[name]["message"]
        and forbidden_fragment not in results[name]["message"]
    )


def test_reports_do_not_leak_solution_expression(course, results):
    result = results["solution expression is not leaked"]
    assert "max(" not in str(result) + course("grade", result["exercise"], code=1).out


def test_terminal_report_shows_fault_location_counterexample_and_both_results(course, results):
    report = course("grade", results["a comparison"]["exercise"], code=1).out
    assert "3 | WHERE NOT seconds <= 60\n" + " " * 24 + "^^\n" in report
    assert "made-up data" in report and "60* │" in report and "labels" not in report
    assert any("Expected" in line and "Yours" in line for line in report.splitlines())


def test_long_result_is_truncated_around_differing_rows(directory):
    template = (
        "SELECT n, (SELECT count(*) FROM jobs WHERE seconds {} n) FROM range(31) t(n) ORDER BY n"
    )
    grade_cases(
        directory,
        SETUP,
        {"last row differs": (template.format(">"), template.format("> (n = 30)::INT * 99 +"))},
    )
    comparison = directory("grade", code=1).out.partition("Expected")[2].partition("Your result")[0]
    assert "│    30 │" in comparison and "31 rows (3 shown)" in comparison


def test_json_documents_are_shown_as_source_columns(directory):
    setup = f"{SETUP}CREATE TABLE raw AS SELECT to_json(jobs) AS doc FROM jobs;\n"
    template = "SELECT doc.name FROM raw WHERE doc.seconds::INT {} 60"
    grade_cases(directory, setup, {"boundary": (template.format(">="), template.format(">"))})
    report = directory("grade", code=1).out
    assert "60* │" in report and '"labels"' not in report


def test_store_rejects_compares_rejected_lines_and_ignores_reader_options(directory):
    directory.write("data/sales.csv", "id,cents\n1,350\n2,n/a\n3,280\n")
    load_template = (
        "CREATE TABLE sales AS FROM read_csv('data/sales.csv', store_rejects = true, {})"
    )
    solution = load_template.format("header = true, columns = {id: 'INT', cents: 'INT'}")
    cases = {
        "other options": (solution, load_template.format("types = {id: 'INT', cents: 'INT'}")),
        "rejects not stored": (solution, solution.replace("store_rejects", "ignore_errors")),
    }
    results = grade_cases(directory, "", cases)
    assert results["other options"]["status"] == "solved"
    assert "Expected: reject_errors" in results["rejects not stored"]["message"]
