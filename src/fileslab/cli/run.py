"""The terminal front end of `run` and `shell`."""

import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from fileslab.core.errors import CourseError
from fileslab.core.models import SERVER_URL, Script, ScriptRun
from fileslab.core.results import FileResult
from fileslab.core.text import format_list
from fileslab.course.layout import Course
from fileslab.reporting.terminal.console import (
    BLANK,
    BOLD,
    DIM,
    WARNING,
    build_line,
    print_lines,
    wrap_text,
)
from fileslab.reporting.terminal.results import format_file_result
from fileslab.reporting.terminal.runs import format_copied_files, format_executed_statement
from fileslab.services.batches import run_lessons
from fileslab.services.shell import Shell

_SQL_BANNER = "A scratch copy: .tables lists its tables, .quit leaves. New files are kept in out/."
_PYTHON_BANNER = "Python, after the set-up, in a scratch copy. exit() leaves."
_NO_SERVER_WARNING = (
    f"This shell can't reach {SERVER_URL}. Leave that out of an address,"
    " and you read the same file from disk."
)


def run_scripts(course: Course, names: Sequence[str], *, step: bool) -> list[FileResult]:
    if step and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise CourseError("--step needs a terminal", "Leave it out to see everything at once.")
    results = []
    with run_lessons(course, names) as runs:
        for result, run, copied_files in runs:
            should_continue = not run or _print_run(run, step)
            if copied_files and (lines := format_copied_files(copied_files)):
                print_lines(*lines, BLANK)
            results.append(result)
            if result.status != "passed":
                print_lines(*format_file_result(result))
            if not should_continue:
                break
    return results


def _print_run(run: ScriptRun, step: bool) -> bool:
    """Print `run`, pausing after each statement if `step` is set. Return False on quit."""
    print_lines(build_line((run.script.path, f"{BOLD} underline")), BLANK)
    for statement, output in run.get_statement_outputs():
        print_lines(*format_executed_statement(statement, output))
        if step and not _prompt_to_continue():
            return False
    return True


def _prompt_to_continue() -> bool:
    prompt = "Any key goes on, q quits."
    print(prompt, end="", flush=True)
    try:
        return click.getchar() != "q"
    except EOFError:
        return False
    finally:
        print("\r" + " " * len(prompt), end="\r", flush=True)


def open_shell(course: Course, subject: str | Script | None) -> int:
    """Run an interactive shell, and return its exit code.

    `subject` is a set-up script, or the name of a lesson or an exercise.
    """
    shell = Shell(course, subject)
    try:
        print_lines(*wrap_text(_PYTHON_BANNER if shell.is_python else _SQL_BANNER, DIM, 0))
        if shell.needs_server:
            print_lines(*wrap_text(_NO_SERVER_WARNING, WARNING, 0))
        if locations := ", ".join(map(str, shell.skipped_locations)):
            print_lines(*wrap_text(f"Left out, since they fail here: {locations}", WARNING, 0))
        if paths := format_list(shell.shadowed_files, 6):
            hint = "Yours are kept. To go on with those, start without a lesson: fileslab shell"
            print_lines(*wrap_text(f"The lesson has written its own {paths}. {hint}", WARNING, 0))
        return run_in_foreground(shell.command, shell.directory, shell.environment)
    finally:
        # The files are copied even if the terminal has been closed.
        print_lines(*format_copied_files(shell.save_and_close()))


def run_in_foreground(
    command: Sequence[str], working_directory: Path, environment: Mapping[str, str] | None = None
) -> int:
    """Run `command` on this terminal, and return its exit code. Only the child handles Ctrl-C."""
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with subprocess.Popen(command, cwd=working_directory, env=environment) as process:
            return process.wait()
    finally:
        signal.signal(signal.SIGINT, previous_handler)
