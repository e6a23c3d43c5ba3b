"""The GitHub workflows, and the tool with which .ci/run executes them."""

import re
import tomllib
from importlib.metadata import version

import pytest
from conftest import REPOSITORY
from run_workflow import WORKFLOW_PATH, UnsupportedSyntaxError, parse_jobs

WORKFLOW = (REPOSITORY / WORKFLOW_PATH).read_text(encoding="utf-8")


def find_systems(workflow, command):
    """Return the system of each job in `workflow` that has a step with `command`."""
    jobs = parse_jobs(workflow)
    return sorted(job.system for job in jobs if any(command in step.script for step in job.steps))


def test_lint_and_audit_run_in_one_job():
    for command in ("ruff check", "mypy", "fileslab audit"):
        assert find_systems(WORKFLOW, command) == ["ubuntu-latest"]


def test_extras_install_everything_that_mypy_and_the_server_tests_import():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    assert "fileslab[test]" in extras["lint"]
    assert "fileslab[shell,web]" in extras["test"]


def test_duckdb_is_pinned_to_the_version_of_the_bundled_goldens():
    constraints = (REPOSITORY / ".github/constraints.txt").read_text(encoding="utf-8")
    headers = (path.read_bytes().split(b"\n")[0] for path in REPOSITORY.glob("sql/expected/*.txt"))
    golden_versions = {header.split()[-1].decode() for header in headers}
    assert set(re.findall(r"==(\S+)", constraints)) == golden_versions


def test_new_course_pins_duckdb_and_uses_the_same_actions(course):
    course("init", "--empty", "mine")
    workflow = course.read(f"mine/{WORKFLOW_PATH}")
    for job in parse_jobs(workflow):
        assert "duckdb==$DUCKDB_VERSION" in job.steps[0].script
        assert job.steps[0].environment["DUCKDB_VERSION"] == version("duckdb")
    assert len(find_systems(workflow, "fileslab check --no-skip")) == 3
    assert find_systems(workflow, "fileslab audit") == ["ubuntu-latest"]
    assert set(re.findall(r"uses: (.*)", workflow)) == set(re.findall(r"uses: (.*)", WORKFLOW))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- run: lint-imports", "- run: lint-imports\n        if: runner.os == 'macOS'"),
        ("- run: lint-imports", "- uses: other/action@v1"),
        ("- run: lint-imports", "- run: echo ${{ github.sha }}"),
        ("matrix.extras", "matrix.misspelled"),
        ("shell: bash", "shell: pwsh"),
    ],
)
def test_syntax_unsupported_by_local_runner_is_rejected(old, new):
    with pytest.raises(UnsupportedSyntaxError):
        list(parse_jobs(WORKFLOW.replace(old, new)))
