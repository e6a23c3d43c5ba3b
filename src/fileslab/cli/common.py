"""Helpers shared by the commands: course loading, options, error handling and exit codes."""

import errno
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from fileslab.core.results import FileResult
    from fileslab.course.layout import Course


_OS_ERROR_HINTS = {
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Check the free space, then try again."
    ),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS), "Check the permissions, then try again."
    ),
    errno.ELOOP: "That path has a symlink loop. Remove the symlink, then try again.",
}


def is_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def add_run_options[F: Callable[..., object]](command: F) -> F:
    seconds_type = click.FloatRange(0, 1e9, min_open=True)
    timeout_option = click.option(
        "--timeout", type=seconds_type, metavar="SECONDS", help="Time allowed for a script (60)."
    )
    online_option = click.option(
        "--online", is_flag=True, help="Run the scripts that need the network."
    )
    return timeout_option(online_option(command))


def open_course(
    timeout: float | None = None, online: bool = False, names: Sequence[str] = ()
) -> Course:
    from pathlib import Path

    from fileslab.services.courses import load_course

    if timeout != timeout:
        raise click.BadParameter("nan is not a number of seconds", param_hint="--timeout")
    return load_course(Path.cwd().resolve(), names, timeout, online=online)


def compute_exit_code(results: Sequence[FileResult], no_skip: bool = False) -> int:
    """Return 2 if a file in `results` is unreadable, 1 for any other failure, else 0.

    It is also a failure if nothing was checked, or if `no_skip` is set and anything was skipped.
    """
    diagnostics = [diagnostic for result in results for diagnostic in result.diagnostics]
    if diagnostics:
        return 2 if any(diagnostic.is_unreadable for diagnostic in diagnostics) else 1
    skipped_results = [result for result in results if result.skip_reason]
    is_nothing_checked = all(result.skip_reason and not result.is_partial for result in results)
    return int(is_nothing_checked or (no_skip and bool(skipped_results)))


@contextmanager
def disable_workflow_commands(active: bool = True) -> Iterator[None]:
    """Stop GitHub Actions from parsing the block's output as workflow commands, if `active`."""
    if not (active and is_github_actions()):
        yield
        return
    token = os.urandom(16).hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


@contextmanager
def handle_user_errors() -> Iterator[None]:
    """Convert any exception that a user can cause into an error message and an exit code."""
    from fileslab.core.errors import CourseError, ExecutionAborted

    try:
        yield
    except KeyboardInterrupt, click.Abort:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _exit_with_error("interrupted", 130)
    except CourseError as error:
        _exit_with_error(str(error), 1 if isinstance(error, ExecutionAborted) else 2)
    except BrokenPipeError:
        raise
    except OSError as error:
        path = error.filename2 or error.filename
        message = f"{path}: {error.strerror}" if path else error.strerror or str(error)
        hint = _OS_ERROR_HINTS.get(error.errno or 0, "Correct that, then try again.")
        _exit_with_error(f"{message}\n  {hint}", 2)


def _exit_with_error(message: str, exit_code: int) -> NoReturn:
    from fileslab.core.text import escape_invisible

    print("fileslab:", "\n".join(map(escape_invisible, message.split("\n"))), file=sys.stderr)
    sys.exit(exit_code)
