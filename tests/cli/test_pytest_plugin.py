"""`pytest --fileslab`: one test for each script and page, with the failures of `check`."""

import re
import subprocess
import sys

import pytest
from conftest import build_environment

EXPECTED_OUTCOMES = {
    "sql/01-birds.sql": "PASSED",
    "sql/02-sum.sql": "FAILED",
    "sql/03-remote.sql": "SKIPPED",
    "python/04_test.py": "PASSED",
    "lessons/01-birds.md": "PASSED",
    "lessons/build/02-sum.md": "FAILED",
}


def run_pytest(course, *arguments, code, cwd=".", options=("--fileslab",)):
    """Run pytest in `course` with `options` and `arguments`, and assert exit code `code`.

    Return the combined output and the outcomes keyed by path.
    """
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--color=no", *options, *arguments],
        cwd=course.root / cwd,
        env=build_environment(PYTHONIOENCODING="utf-8", PYTEST_ADDOPTS=""),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert process.returncode == code, process.stdout + process.stderr
    lines = re.findall(r"(?m)^.*\[ *\d+%\].*$", process.stdout.replace("\\", "/"))
    outcomes = [
        (re.search(r"(\S+)::", line)[1], re.search("PASSED|FAILED|SKIPPED", line)[0])
        for line in lines
        if "::" in line
    ]
    assert len(dict(outcomes)) == len(outcomes)
    return process.stdout + process.stderr, dict(outcomes)


@pytest.fixture
def mixed_course(course):
    """A course with passing, failing and skipped files."""
    course.write("pytest.ini", "[pytest]\n")
    course.write("sql/01-birds.sql", "--| name: n\nSELECT 1 AS n;\n")
    course.write("sql/02-sum.sql", "--| name: n\nSELECT 20 AS n;\n")
    course.write("sql/03-remote.sql", "--| needs: network\nLOAD httpfs;\n")
    course.write("sql/lib/unused.sql", "FROM nowhere;\n")
    course.write("python/04_test.py", "open('out/made.txt', 'w').close()\nprint(4)\n")
    course.write("lessons/README.md", "No markers.\n")
    for path, name in ("01-birds", "01-birds"), ("build/02-sum", "02-sum"):
        course.write(
            f"lessons/{path}.md", f"Is <!-- fileslab: value {name}#n --><!-- /fileslab -->"
        )
    course("update")
    course.edit("sql/02-sum.sql", "20", "21")
    return course


def test_outcomes_and_messages_match_check(mixed_course):
    before = mixed_course.read_files()
    output, outcomes = run_pytest(mixed_course, "-p", "no:cacheprovider", code=1)
    assert mixed_course.read_files() == before
    details = [
        line for line in mixed_course("check", code=1).out.splitlines() if line.startswith(" ")
    ]
    assert "expected 20, got 21" in output and "Traceback" not in output
    assert outcomes == EXPECTED_OUTCOMES
    assert [line for line in details if line not in output] == []


def test_selection_last_failed_and_xdist(mixed_course):
    mixed_course.write("lessons/02.md", mixed_course.read("lessons/build/02-sum.md"))
    (mixed_course.root / "lessons/build/02-sum.md").unlink()
    expected = {
        path.replace("build/02-sum", "02"): outcome for path, outcome in EXPECTED_OUTCOMES.items()
    }
    assert run_pytest(mixed_course, "-n", "2", code=1)[1] == expected
    assert set(run_pytest(mixed_course, "--lf", code=1)[1]) == {"sql/02-sum.sql", "lessons/02.md"}
    assert set(run_pytest(mixed_course, "-k", "birds", code=0)[1]) == {
        "sql/01-birds.sql",
        "lessons/01-birds.md",
    }
    selected_outcomes = run_pytest(
        mixed_course, "python/04_test.py", "lessons/02.md::check", code=1
    )[1]
    assert selected_outcomes == {"python/04_test.py": "PASSED", "lessons/02.md": "FAILED"}


def test_check_failures_are_reported_alongside_project_tests(course):
    course.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    course.write("tests/test_own.py", "def test_own():\n    assert 1 + 1 == 2\n")
    course.write("sql/01-gone.sql", "SELECT 1;")
    course("update")
    (course.root / "sql/01-gone.sql").rename(course.root / "sql/02-new.sql")
    course.write("sql/03-typo.sql", "--| maks: a\nSELECT 1;")
    course.write("lessons/broken.md", "<!-- /fileslab -->\n")
    failing_paths = [
        "sql/expected/01-gone.txt",
        "sql/02-new.sql",
        "sql/03-typo.sql",
        "lessons/broken.md",
    ]
    expected = dict.fromkeys(failing_paths, "FAILED") | {"tests/test_own.py": "PASSED"}
    assert run_pytest(course, code=1)[1] == expected


def test_course_without_scripts_is_usage_error(course):
    assert "no scripts" in run_pytest(course, code=4)[0]


def test_nothing_is_collected_or_imported_without_option(course):
    course.write("sql/01.sql", "FROM nowhere;")
    course.write(
        "test_own.py",
        """\
        import sys

        def test_own():
            packages = ("fileslab", "duckdb", "rich", "click", "watchdog")
            loaded = {name for name in sys.modules if name.split(".")[0] in packages}
            assert loaded == {"fileslab", "fileslab.pytest_plugin"}
        """,
    )
    assert run_pytest(course, code=0, options=())[1] == {"test_own.py": "PASSED"}
