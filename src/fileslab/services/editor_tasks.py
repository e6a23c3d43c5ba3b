"""Track each editor's current task, so that a newer request cancels it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple

from fileslab.core.errors import ExecutionAborted
from fileslab.execution.pool import wait_for_result

CANCELLED_MESSAGE = "stopped, by Stop or to let a newer request run"
PREEMPTION_SECONDS = 1.0
"""A request waits at most until another editor's task has had this much time."""


class EditorRequest(NamedTuple):
    editor_key: str
    sequence_number: float
    """It increases with each request of the editor, which may arrive out of order."""


class _Task(NamedTuple):
    request: EditorRequest
    start_time: float


class EditorTasks:
    """The tasks that share one worker."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks: dict[Future[Any], _Task] = {}
        self._latest_numbers: dict[str, float] = {}

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def cancel_older(self, request: EditorRequest) -> None:
        """Cancel the tasks of the editor's requests before `request`, also any still to arrive."""
        key, number = request
        with self._lock:
            latest = self._latest_numbers[key] = max(number, self._latest_numbers.get(key, 0))
            for future, task in self._tasks.items():
                if task.request.editor_key == key and task.request.sequence_number < latest:
                    future.cancel()

    def wait_for_task[R](
        self, request: EditorRequest, future: Future[R], *, preempts: bool = True
    ) -> R:
        """Return the result of `future`. Raise ExecutionAborted if it is cancelled."""
        with self._lock:
            earlier_tasks = dict(self._tasks) if preempts else {}
            self._tasks[future] = _Task(request, time.monotonic())
        self.cancel_older(request)
        timers = [
            _start_timer(task.start_time + PREEMPTION_SECONDS - time.monotonic(), other.cancel)
            for other, task in earlier_tasks.items()
        ]
        try:
            return wait_for_result(future)
        except CancelledError:
            raise ExecutionAborted(CANCELLED_MESSAGE) from None
        finally:
            for timer in timers:
                timer.cancel()
            with self._lock:
                del self._tasks[future]


def _start_timer(seconds: float, function: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(max(seconds, 0), function)
    timer.daemon = True
    timer.start()
    return timer
