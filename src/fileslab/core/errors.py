"""Exceptions for errors that a user can cause, and helpers that build their hints."""

import sys
from collections.abc import Iterable, Sequence

from fileslab.core.models import SourceLocation
from fileslab.core.results import Diagnostic, FileResult


class CourseError(Exception):
    """An error with a `message`, a `hint` that gives the next step, and an optional `location`."""

    def __init__(
        self, message: str, hint: str = "", location: SourceLocation | None = None
    ) -> None:
        super().__init__(message, hint, location)
        self.message, self.hint, self.location = message, hint, location

    def __str__(self) -> str:
        summary = f"{self.location}: {self.message}" if self.location else self.message
        return f"{summary}\n  {self.hint}" if self.hint else summary

    def to_diagnostic(self, path: str) -> Diagnostic:
        """Return this error as a diagnostic, located in `path` if it has no location."""
        location, is_unreadable = (
            self.location or SourceLocation(path),
            not isinstance(self, ExecutionAborted),
        )
        return Diagnostic(location, self.message, hint=self.hint, is_unreadable=is_unreadable)

    def to_file_result(self, path: str) -> FileResult:
        """Return a result for `path` with this error as its only diagnostic."""
        return FileResult(path, (self.to_diagnostic(path),))


class CourseNotFoundError(CourseError):
    """The current directory is not inside a course."""


class ExecutionAborted(CourseError):
    """Execution exceeded a time or resource limit, or its process died."""


class AnswerLimitError(ExecutionAborted):
    """A learner's answer itself exceeded a limit. No other `ExecutionAborted` fails an answer."""


def suggest_closest(word: str, candidates: Iterable[str]) -> str:
    """Return a hint that names the closest of `candidates` to `word`, or else lists them."""
    from difflib import get_close_matches

    choices = list(dict.fromkeys(candidates))
    if matches := get_close_matches(word.lower(), choices, 1):
        return f"Did you mean {matches[0]}?"
    suffix = ", ..." if len(choices) > 12 else "."
    return f"Choose from: {', '.join(choices[:12])}{suffix}" if choices else "There are none yet."


def format_install_command(packages: Sequence[str]) -> str:
    """Return the pip command that installs `packages` for the running interpreter."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m pip install {' '.join(packages)}"
