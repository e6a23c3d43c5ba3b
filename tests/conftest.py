import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from textwrap import dedent

import pytest
from forked_cli import run_forked
from hypothesis import HealthCheck, settings
from hypothesis.configuration import set_hypothesis_home_dir

REPOSITORY = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "fileslab"]
BUILDS = os.environ.get("FILESLAB_BUILDS", "").replace(",", " ").split()
IS_DUCKDB_2 = version("duckdb").startswith("2.")
requires_duckdb_2 = pytest.mark.skipif(not IS_DUCKDB_2, reason="needs DuckDB 2.0")

# Property tests are seeded and have no time limit, so every run tries the same examples.
set_hypothesis_home_dir(Path(tempfile.gettempdir()) / "hypothesis")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def keep_on_duckdb_2(value):
    """Return `value` (SQL or test cases) on DuckDB 2, or an empty value of its type on 1.5."""
    return value if IS_DUCKDB_2 else type(value)()


def wait_until(condition, timeout_seconds=120):
    """Poll `condition` for up to `timeout_seconds`, and return its first truthy value."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def build_environment(**overrides):
    """Return `os.environ` without the GITHUB_* and NO_COLOR variables, plus `overrides`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GITHUB_", "NO_COLOR"))
    }
    return inherited | overrides


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


@dataclass
class Course:
    """A course in the temporary directory `root`. Calling it runs the fileslab CLI there."""

    root: Path

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(dedent(content).encode() if isinstance(content, str) else content)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new).encode())

    def read_files(self):
        files = (file for file in self.root.rglob("*") if file.is_file())
        return {file.relative_to(self.root).as_posix(): file.read_bytes() for file in files}

    def __call__(self, *arguments, code=0, stdin="", cwd=".", **env):
        """Run fileslab with `arguments` and the extra variables `env`, and return the result.

        Assert that it prints no traceback and exits with `code` (None accepts any exit code).
        """
        arguments, directory = list(map(str, arguments)), self.root / cwd
        # A variable may act when Python starts, so it needs a new process.
        if sys.platform == "linux" and not env:
            process = run_forked(arguments, directory, build_environment(), stdin)
        else:
            process = subprocess.run(
                [*COMMAND, *arguments],
                cwd=directory,
                env=build_environment(**env),
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                timeout=600,
            )
        result = Result(process.returncode, process.stdout, process.stderr)
        assert "Traceback" not in result.text, result.text
        assert code in (None, result.code), f"exit code {result.code}\n{result.text}"
        return result


def get_diagnostics(course, *arguments, code):
    """Run `check` with `arguments`; return each path's diagnostics as one string each."""
    report = json.loads(course("check", "--json", *arguments, code=code).out)
    return {
        result["path"]: [
            " ".join(
                [
                    f"{diagnostic['path']}:{diagnostic['line']}",
                    diagnostic["title"],
                    *diagnostic["notes"],
                    diagnostic["advice"],
                ]
            )
            for diagnostic in result["findings"]
        ]
        for result in report["results"]
    }


def get_results(course, *options):
    """Run `check --json` with `options`, and return the results by path."""
    report = json.loads(course("check", "--json", *options, code=None).out)
    return {result["path"]: result for result in report["results"]}


def parse_rows(text):
    """Return the cells of each data row of the boxes in `text`, without the header rows."""
    bodies = re.findall(r"^├.*?\n(.*?)^└", text, re.MULTILINE | re.DOTALL)
    lines = [line for body in bodies for line in body.splitlines()]
    return [[cell.strip() for cell in line.split("│")[1:-1]] for line in lines]


def format_exercise(exercise_id, solution):
    task = "" if "--| task:" in solution else "--| task: Do it.\n"
    return f"--| exercise: {exercise_id}\n{task}--| hint: Think.\n{solution};\n"


def grade_cases(course, setup, cases, **env):
    """Grade `cases`, and return the JSON result of each by name.

    `cases` maps a name to a solution and an answer. `setup` is the SQL before the exercises.
    """
    case_names = {f"1.{index}": name for index, name in enumerate(cases, 1)}
    exercises = "".join(
        format_exercise(exercise_id, cases[name][0]) for exercise_id, name in case_names.items()
    )
    course.write("sql/01-cases.sql", dedent(setup) + exercises)
    for exercise_id, name in case_names.items():
        course.write(f"answers/{exercise_id}.sql", cases[name][1])
    report = json.loads(course("grade", "--json", "1", code=None, **env).out)
    return {case_names[result["exercise"]]: result for result in report["results"]}


def format_settings(*lines):
    return "\n".join(["[tool.fileslab]", *lines, ""])


@pytest.fixture
def directory(tmp_path):
    """An empty directory that is not yet a course."""
    (tmp_path / "folder").mkdir()
    return Course(tmp_path / "folder")


@pytest.fixture
def course(tmp_path):
    (tmp_path / "course" / "sql").mkdir(parents=True)
    return Course(tmp_path / "course")
