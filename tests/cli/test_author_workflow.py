"""End-to-end authoring: create an empty course, add a lesson, then cause and fix five failures."""

import pytest
from conftest import Course

pytestmark = pytest.mark.windows

DATA_PATH, SCRIPT_PATH, PAGE_PATH = (
    "data/crossings.csv",
    "sql/02-ferries.sql",
    "lessons/02-ferries.md",
)
LESSON_FILES = {
    DATA_PATH: """\
        day,route,passengers
        2026-06-01,Skerry,112
        2026-06-01,Holm,58
        2026-06-02,Skerry,97
        2026-06-02,Holm,64
        2026-06-03,Ness,31
        """,
    SCRIPT_PATH: """\
        CREATE TABLE crossings AS FROM 'data/crossings.csv';

        --| name: total
        SELECT sum(passengers) AS people FROM crossings;

        --| name: per-route
        SELECT route, count(*) AS trips FROM crossings
        GROUP BY route ORDER BY trips DESC;

        --| exercise: 2.1
        --| task: Give each `day` and its `people`, earliest first.
        --| hint: Group by the day.
        SELECT day, sum(passengers) AS people FROM crossings GROUP BY day ORDER BY day;
        """,
    PAGE_PATH: """\
        # 02 Ferries

        The boats carried <!-- fileslab: value 02-ferries#total.people --><!-- /fileslab --> people.

        <!-- fileslab: source 02-ferries#per-route -->
        <!-- /fileslab -->

        <!-- fileslab: output 02-ferries#per-route -->
        <!-- /fileslab -->

        <!-- fileslab: exercise 2.1 -->
        <!-- /fileslab -->
        """,
}


def test_authoring_workflow(tmp_path):
    Course(tmp_path)("init", "--empty", "ferry")
    course = Course(tmp_path / "ferry")
    course("check", "--no-skip")
    workflow = course.read(".github/workflows/check.yml")
    assert all(f"{system}-latest" in workflow for system in ("ubuntu", "windows", "macos"))
    assert list(course.root.glob(".github/runner/fileslab-*.whl"))

    # Replace the sample lesson with a new one.
    for path in "sql/01-first.sql", "lessons/01-first.md", "data/trees.csv":
        (course.root / path).unlink()
    for path, text in LESSON_FILES.items():
        course.write(path, text)
    assert "removed sql/expected/01-first.txt" in course("update").out
    assert "-->362<!--" in course.read(PAGE_PATH)

    # 1. Two routes tie in ORDER BY, which only `audit` detects.
    assert "add `route` to ORDER BY" in course("audit", code=1).out
    course.edit(SCRIPT_PATH, "trips DESC", "trips DESC, route")
    course("update", "02")

    # 2. A row is appended to the data.
    course.write(DATA_PATH, course.read(DATA_PATH) + "2026-06-03,Holm,40\n")
    output = course("check", code=1).out
    assert "expected 362, got 402" in output and f"{PAGE_PATH}:3" in output
    course("update", "--review", stdin="a\na\na\n")
    assert "-->402<!--" in course.read(PAGE_PATH)
    passing_files = course.read_files()

    # 3. A box is edited manually.
    course.edit(PAGE_PATH, "│ Ness ", "│ Mess ")
    assert "expected Mess, got Ness" in course("check", code=1).out
    course("update", "02")
    assert course.read_files() == passing_files

    # 4. A column is renamed in the data: `update` does not record the errors as goldens.
    course.edit(DATA_PATH, "passengers", "riders")
    assert "Binder Error" in course("update", code=1).out
    course.edit(DATA_PATH, "riders", "passengers")
    assert course.read_files() == passing_files

    # 5. A statement is renamed and shifted by a comment: the page's name and line range are stale.
    course.edit(SCRIPT_PATH, "--| name: total", "-- All routes together.\n--| name: everyone")
    output = course("check", code=1).out
    assert "no statement is named total" in output and "lines 8-9" in output
    course.edit(PAGE_PATH, "#total.", "#everyone.")
    course("update")
    assert "[sql/02-ferries.sql, lines 8-9]" in course.read(PAGE_PATH)

    assert "2 passed, 0 failed" in course("check", "--no-skip").out
    course("audit")
