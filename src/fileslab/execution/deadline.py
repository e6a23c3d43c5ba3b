"""A worker's deadline and current source location, stored in a small status file.

The pool reads the file only when a worker is slow or has died, so executing a statement needs no
message to the pool.
"""

import signal
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from fileslab.core.errors import AnswerLimitError, ExecutionAborted
from fileslab.core.models import SourceLocation

_STATUS_FILE, _STATUS_RECORD = "deadline", struct.Struct("ddd?q1024s")
MAX_SLOWDOWN = 5
"""An answer's timeout is on CPU time. On a loaded machine it may take this many times as long."""


class Deadline:
    def __init__(self, directory: Path) -> None:
        self._file = (directory / _STATUS_FILE).open("wb", buffering=0)
        self._expiry_time = self._timeout_seconds = self._answer_start_cpu_seconds = 0.0
        self._runs_answer = False

    @contextmanager
    def limit(self, seconds: float, location: SourceLocation) -> Iterator[None]:
        """Apply a timeout of `seconds` to the block; 0 disables it. An outer timeout is paused."""
        outer_timeout, remaining_seconds = (
            self._timeout_seconds,
            self._expiry_time - time.monotonic(),
        )
        self._start_timer(seconds, seconds, location)
        try:
            yield
        finally:
            self._start_timer(outer_timeout, remaining_seconds, self._location)

    @contextmanager
    def attribute_to_answer(self) -> Iterator[None]:
        """Attribute a limit that is exceeded in the block to the learner's answer."""
        self._runs_answer, self._answer_start_cpu_seconds = True, time.process_time()
        try:
            yield
        except ExecutionAborted as error:
            raise AnswerLimitError(error.message, error.hint, error.location) from None
        finally:
            self._runs_answer = False
            self.set_location(self._location)

    def set_location(self, location: SourceLocation) -> None:
        """Write the status file, with `location` as the statement being executed."""
        self._location = location
        self._file.seek(0)
        path = location.path.encode(errors="replace")
        self._file.write(
            _STATUS_RECORD.pack(
                self._expiry_time,
                self._timeout_seconds,
                self._answer_start_cpu_seconds,
                self._runs_answer,
                location.line,
                path,
            )
        )

    def _start_timer(
        self, seconds: float, remaining_seconds: float, location: SourceLocation
    ) -> None:
        self._timeout_seconds, self._expiry_time = seconds, time.monotonic() + remaining_seconds
        self.set_location(location)
        if sys.platform != "win32":
            # SIGALRM terminates a query that exceeds the timeout, even if the pool has been killed.
            grace_seconds = seconds * (MAX_SLOWDOWN - 1) if self._runs_answer else 0
            signal.alarm(max(int(remaining_seconds + grace_seconds), 0) + 3 if seconds else 0)


class WorkerStatus(NamedTuple):
    """The record that a worker last wrote."""

    location: SourceLocation | None = None
    exceeded_seconds: float = 0
    """The timeout if it has expired, and otherwise 0."""
    runs_answer: bool = False
    overdue_seconds: float = 0
    """The time since the timeout expired."""
    answer_start_cpu_seconds: float = 0

    def create_limit_error(self, message: str, hint: str) -> ExecutionAborted:
        """Return the error for a limit that the worker has exceeded."""
        return (AnswerLimitError if self.runs_answer else ExecutionAborted)(
            message, hint, self.location
        )


def read_worker_status(directory: Path) -> WorkerStatus:
    """Return the status of the worker that owns `directory`."""
    try:
        expiry_time, seconds, start_cpu_seconds, runs_answer, line, path = _STATUS_RECORD.unpack(
            (directory / _STATUS_FILE).read_bytes()
        )
    except OSError, struct.error:
        return WorkerStatus()
    decoded_path = path.rstrip(b"\0").decode(errors="replace")
    location = SourceLocation(decoded_path, line) if decoded_path else None
    overdue_seconds = time.monotonic() - expiry_time
    exceeded_seconds = seconds if overdue_seconds > 0 else 0
    return WorkerStatus(location, exceeded_seconds, runs_answer, overdue_seconds, start_cpu_seconds)
