"""`grade --submissions` treats submissions as untrusted and grades them in isolation."""

import csv
import json
import sys

import pytest
from conftest import format_exercise

pytestmark = pytest.mark.windows

SLOW_JOBS = "SELECT id FROM jobs WHERE seconds >= 60"
JOB_COUNT = "SELECT count(*) FROM jobs"
INFINITE_QUERY = "WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL FROM r) SELECT max(id) FROM r"


@pytest.fixture
def jobs_course(course):
    course.write("data/jobs.csv", "id,seconds\n1,30\n2,75\n3,140\n")
    course.write("sql/lib/macros.sql", "CREATE OR REPLACE MACRO is_slow(s) AS s >= 60;")
    course.write(
        "sql/01.sql",
        ".read sql/lib/macros.sql\nCREATE TABLE jobs AS FROM 'data/jobs.csv';\n"
        + format_exercise(
            "1.1", f"--| reject: >= ==> >\n--| because: A minute counts.\n{SLOW_JOBS}"
        )
        + format_exercise("1.10", JOB_COUNT),
    )
    course("update")
    return course


def write_submissions(course, answers):
    """Write `answers`, a mapping of relative path to content, under class/ in `course`."""
    for path, text in answers.items():
        course.write(f"class/{path}", text)


def get_statuses(course, *options, code=0):
    """Return the status by (learner, exercise) from `grade` with `options` and exit `code`."""
    report = json.loads(
        course("grade", "--submissions", "class", "--json", *options, code=code).out
    )
    return {
        (result["learner"], result["exercise"]): result["status"] for result in report["results"]
    }


def test_report_has_row_per_learner_and_most_common_mistakes(jobs_course):
    names = ["ash", "=1+1", "007", "élan, two"]
    write_submissions(
        jobs_course, {f"{name}/1.1.sql": SLOW_JOBS.replace(">=", ">") for name in names[1:]}
    )
    write_submissions(
        jobs_course,
        {"ash/1.1.sql": SLOW_JOBS, "ash/1.10.sql": JOB_COUNT, "007/1.10.sql": "SELECT nope"},
    )
    write_submissions(jobs_course, {".git/1.1.sql": SLOW_JOBS, "list.txt": "not a learner"})
    report = jobs_course("grade", "--submissions", "class", "--csv", "marks.csv").out
    assert "1 of 4 answers right\n   3  A minute counts." in report and "nope" in report
    with (jobs_course.root / "marks.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream)) == [
            ["learner", "solved", "exercise 1.1", "exercise 1.10", "points", "learner id"],
            ["'007", "0", "wrong", "error", "0", ""],
            ["'=1+1", "0", "wrong", "empty", "0", ""],
            ["ash", "2", "solved", "solved", "2", ""],
            ["élan, two", "0", "wrong", "empty", "0", ""],
        ]
    jobs_course("grade", "--submissions", "class", "--csv", "marks.csv")
    assert not (jobs_course.root / "answers").exists()


def test_json_has_documented_fields(jobs_course):
    jobs_course.write("answers/1.1.sql", SLOW_JOBS.replace(">=", ">"))
    report = json.loads(jobs_course("grade", "--json", "1", code=1).out)
    wrong_result, empty_result = report["results"]
    assert report["version"] == 1
    assert list(wrong_result) == [
        "learner",
        "exercise",
        "status",
        "reason",
        "message",
        "counterexample",
        "points",
        "learner_id",
    ]
    assert (wrong_result["learner"], wrong_result["status"], wrong_result["reason"]) == (
        None,
        "wrong",
        "counterexample",
    )
    jobs = wrong_result["counterexample"]["tables"]["jobs"]
    assert jobs["columns"] == ["id", "seconds"] and [row[1] for row in jobs["rows"]] == ["60"]
    assert wrong_result["counterexample"]["got"] == {"columns": ["id"], "rows": []}
    assert (empty_result["status"], empty_result["counterexample"]) == ("empty", None)


def test_submission_cannot_read_solutions_or_other_submissions(jobs_course):
    root = jobs_course.root.as_posix()
    attempts = [
        ".read sql/01.sql",
        ".read ../honest/1.10.sql",
        ".read class/honest/1.10.sql",
        f".read {root}/sql/01.sql",
        "FROM read_text('sql/01.sql')",
        f"FROM read_text('{root}/sql/expected/01.txt')",
        f"FROM read_text('{root}/class/honest/1.10.sql')",
    ]
    write_submissions(
        jobs_course, {f"{index}/1.10.sql": text for index, text in enumerate(attempts)}
    )
    write_submissions(jobs_course, {"honest/1.10.sql": JOB_COUNT})
    if sys.platform != "win32":
        (jobs_course.root / "class/link").mkdir()
        (jobs_course.root / "class/link/1.10.sql").symlink_to("../honest/1.10.sql")
    result = jobs_course("grade", "--submissions", "class", "--json", "1.10", code=None)
    solved_learners = [
        entry["learner"]
        for entry in json.loads(result.out)["results"]
        if entry["status"] == "solved"
    ]
    assert (
        solved_learners == ["honest"]
        and "count(*)" not in result.out
        and "count_star" not in result.out
    )


def test_submission_can_read_its_files_and_setup_files(jobs_course):
    answer = ".read sql/lib/macros.sql\n.read answers/mine.sql"
    included_query = "SELECT id FROM jobs WHERE is_slow(seconds)"
    write_submissions(
        jobs_course, {"ash/answers/1.1.sql": answer, "ash/answers/mine.sql": included_query}
    )
    assert get_statuses(jobs_course, "1.1") == {("ash", "1.1"): "solved"}


def test_submissions_are_isolated_and_grade_cache_is_ignored(jobs_course):
    jobs_course.write("answers/1.10.sql", JOB_COUNT)
    jobs_course("grade")
    write_submissions(
        jobs_course,
        {
            "a/1.10.sql": INFINITE_QUERY,
            "b/1.10.sql": "DROP TABLE jobs; CREATE MACRO count_star() AS 3; SELECT 3",
            "c/1.10.sql": JOB_COUNT.encode("utf-16"),
            "d/1.10.sql": "SELECT 4",
            "d/.grades.json": jobs_course.read("answers/.grades.json"),
            "e/1.10.sql": f"\ufeff-- é\r\n{JOB_COUNT};\r\n".encode(),
        },
    )
    statuses = get_statuses(jobs_course, "1.10", "--timeout", "6", code=None)
    assert list(statuses.values()) == ["error", "wrong", "error", "wrong", "solved"]


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [
        (["--submissions", "class", "--online"], "--online"),
        (["--csv", "marks.csv"], "needs --submissions"),
        (["--submissions", "class/ash"], "no learner directories in"),
        (["--submissions", "nowhere"], "no learner directories in nowhere"),
        (["--submissions", "class", "--csv", "data/jobs.csv"], "would be lost"),
        (["--submissions", "data/class"], "every answer could read"),
    ],
)
def test_usage_error_leaves_files_unchanged(jobs_course, options, expected_error):
    write_submissions(
        jobs_course, {"ash/1.1.sql": SLOW_JOBS, "../data/class/ash/1.1.sql": SLOW_JOBS}
    )
    files_before = jobs_course.read_files()
    assert expected_error in jobs_course("grade", *options, code=2).err
    assert jobs_course.read_files() == files_before


def test_misnamed_answer_is_graded_even_if_answer_stub_exists(course):
    course.write("sql/a.sql", format_exercise("1.1", "FROM range(3)"))
    course.write("class/one/1.1.sql", "-- Exercise 1.1\n")
    course.write("class/one/1.1.sql.txt", "FROM range(3)")
    assert get_statuses(course) == {("one", "1.1"): "solved"}
