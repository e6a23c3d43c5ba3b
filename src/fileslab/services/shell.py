"""Prepare a scratch workspace in which DuckDB's CLI starts with a lesson's tables and files."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from fileslab.core.errors import CourseError, format_install_command
from fileslab.core.models import Script, SourceLocation, is_python
from fileslab.course.exercises import list_exercises
from fileslab.course.inputs import collect_inputs
from fileslab.course.layout import Course
from fileslab.course.loading import load_script
from fileslab.course.selection import select_scripts
from fileslab.execution.output_directory import (
    CopiedFiles,
    Manifest,
    copy_to_output_directory,
    scan_output_directory,
)
from fileslab.execution.pool import Pool
from fileslab.execution.workspace import Dataset, Workspace
from fileslab.services import tasks

_STARTUP_FILES = _INIT_FILE, _OUTPUT_FILE, _READY_FILE = (
    ".lesson.sql",
    ".lesson.txt",
    ".lesson.ready",
)
_HISTORY_FILE = ".lesson.history"
# The setup's output is redirected to a file. Any file older than _READY_FILE is the setup's.
_INIT_TEMPLATE = f""".output {_OUTPUT_FILE}
SET TimeZone = 'UTC';
SET allow_persistent_secrets = false;
{{}}SELECT system.main.sleep_ms(20);
.output {_READY_FILE}
.output
"""
# DuckDB creates the extension directory before it downloads, and can't create one below a file.
_OFFLINE_SETTINGS = f"""SET autoinstall_known_extensions = false;
SET autoload_known_extensions = false;
SET extension_directories = ['{_INIT_FILE}/offline: use fileslab shell --online'];
"""
# With -no-init, the CLI does not run ~/.duckdbrc, which may open one of the user's databases.
_DUCKDB_COMMAND = [
    sys.executable,
    "-P",
    "-m",
    "duckdb_cli",
    "-no-init",
    "-cmd",
    f".read {_INIT_FILE}",
]
_PYTHON_COMMAND = [sys.executable, "-q", "-i", _INIT_FILE]


def _load_scripts(course: Course, name: str) -> list[Script]:
    """Return the SQL scripts that `name` selects, or else the setup of the exercise `name`."""
    try:
        paths = select_scripts(course, [name])
    except CourseError:
        if setups := [
            exercise.setup
            for exercise in list_exercises(course)[0]
            if exercise.id.lower() == name.lower()
        ]:
            return setups
        raise
    return [load_script(course, path) for path in paths if not is_python(path)]


def _merge_scripts(scripts: Sequence[Script]) -> Script:
    if len(directories := {script.working_directory for script in scripts}) > 1:
        paths = ", ".join(script.path for script in scripts)
        raise CourseError(
            "these scripts have different working directories", f"Name one of: {paths}"
        )
    statements = tuple(statement for script in scripts for statement in script.statements)
    borrowed = tuple(
        dict.fromkeys(path for script in scripts for path in script.included_directories)
    )
    requirements = (
        ("network",) if any("network" in script.requirements for script in scripts) else ()
    )
    return Script(
        "shell",
        statements,
        requirements,
        working_directory=next(iter(directories), ""),
        included_directories=borrowed,
    )


def _build_init_code(
    course: Course, lesson: Script, in_python: bool
) -> tuple[str, list[str], list[SourceLocation]]:
    """Return the startup code of `lesson`, the paths it writes, and where it skips statements."""
    if in_python:
        return "\n".join(cell.code for cell in lesson.statements if not cell.error), [], []
    if not find_spec("duckdb_cli"):
        hint = f"To get it: {format_install_command(['duckdb-cli'])}"
        raise CourseError("DuckDB's CLI is not installed", hint)
    with Pool(course) as pool:
        sql, written_paths, skipped_locations = pool.call(tasks.build_shell_setup, lesson)
    return (
        _INIT_TEMPLATE.format(sql if course.online else _OFFLINE_SETTINGS + sql),
        written_paths,
        skipped_locations,
    )


class Shell:
    """A scratch workspace. Run `command` in `directory`, then call `save_and_close`.

    For a Python exercise, `command` starts the Python REPL instead of DuckDB's CLI.
    """

    def __init__(self, course: Course, target: str | Script | None) -> None:
        scripts = (
            _load_scripts(course, target) if isinstance(target, str) else [*filter(None, [target])]
        )
        lesson = _merge_scripts(scripts)
        self.is_python = any(is_python(script.path) for script in scripts)
        self.command = _PYTHON_COMMAND if self.is_python else _DUCKDB_COMMAND
        self.needs_server = any("server" in script.requirements for script in scripts)
        init_code, self._setup_files, self.skipped_locations = _build_init_code(
            course, lesson, self.is_python
        )
        self._inputs = collect_inputs(course, lesson) | scan_output_directory(
            course.root, self._setup_files
        )
        self.shadowed_files = list(filter(Manifest(course.root).is_user_file, self._setup_files))
        """The user's files that are not copied in, since the lesson writes the same paths."""
        self._root = Path(tempfile.mkdtemp(prefix="fileslab-"))
        self._workspace, self.directory = (
            Workspace(self._root, course.root),
            self._root / lesson.working_directory,
        )
        history_path = str(self.directory / _HISTORY_FILE)
        self.environment = os.environ | {
            "DUCKDB_HISTORY": history_path,
            "PYTHON_HISTORY": history_path,
        }
        """The environment for `command`, which prevents it from using the user's history files."""
        try:
            self._workspace.populate(Dataset("shell", self._inputs, lesson.working_directory))
            (self.directory / _INIT_FILE).write_text(init_code, encoding="utf-8")
        except BaseException:
            shutil.rmtree(self._root, ignore_errors=True)
            raise

    def save_and_close(self) -> CopiedFiles:
        """Copy the learner's files to out/, delete the workspace, and return what was copied."""
        try:
            copied_files = copy_to_output_directory(
                self._workspace,
                self._inputs,
                [*_STARTUP_FILES, _HISTORY_FILE, *self._list_unmodified_files()],
            )
        except OSError as error:
            message = f"your files can't be copied into out/: {error.strerror}"
            raise CourseError(message, f"They are still in {self.directory}") from None
        shutil.rmtree(self._root, ignore_errors=True)
        return copied_files

    def _list_unmodified_files(self) -> list[str]:
        """Return the files that the setup wrote and that have not been modified since."""
        mtimes = {
            path: signature[1]
            for path, signature in self._workspace.scan().items()
            if signature[1:]
        }
        return [
            path
            for path in self._setup_files
            if path in mtimes and mtimes[path] < mtimes.get(_READY_FILE, 0)
        ]
