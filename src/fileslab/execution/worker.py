"""The pool's handle on a worker process: start it, enforce its limits, and kill it."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fileslab.core.errors import ExecutionAborted
from fileslab.course.layout import Course
from fileslab.execution.deadline import MAX_SLOWDOWN, WorkerStatus, read_worker_status
from fileslab.execution.worker_main import create_memory_error, run_worker

_POLL_SECONDS = 0.03
# Most tasks finish before the first limit check, so psutil is usually never imported.
_FIRST_LIMIT_CHECK_SECONDS = 0.5


class Worker:
    def __init__(self, course: Course, pool_directory: Path) -> None:
        self._course, self._pool_directory = course, pool_directory
        self._process: Any = None
        self._is_busy = False

    def start(self, all_workers: Sequence[Worker] = ()) -> None:
        self._directory = Path(tempfile.mkdtemp(prefix="worker-", dir=self._pool_directory))
        self._pipe, child_pipe = multiprocessing.Pipe()
        use_fork = _can_fork()
        context: Any = multiprocessing.get_context("fork" if use_fork else "spawn")
        # A fork inherits the pool's ends of the pipes, and must close them to ever receive EOF.
        inherited_pipes = [worker._pipe for worker in all_workers if use_fork]
        arguments = (self._course, self._directory, child_pipe, inherited_pipes)
        process = context.Process(target=run_worker, args=arguments, daemon=True)
        with _block_sigint(use_fork):
            process.start()
            self._process = process
        child_pipe.close()

    def run_task(self, request: object, is_cancelled: Callable[[], bool]) -> Any:
        """Send `request`, a task and its item, to the process, and return or raise the result."""
        if not (self._process and self._process.is_alive()):
            self.kill()
            self.start()
        self._is_busy, next_check_time = True, time.monotonic() + _FIRST_LIMIT_CHECK_SECONDS
        try:
            with suppress(OSError):
                self._pipe.send(request)
            while not self._pipe.poll(_POLL_SECONDS):
                if is_cancelled():
                    raise ExecutionAborted("cancelled")
                if time.monotonic() > next_check_time:
                    self._enforce_limits()
                    next_check_time = time.monotonic() + 0.1
            result, self._is_busy = self._pipe.recv(), False
        except EOFError, OSError:
            self._process.join(1)
            message = (
                f"the worker process crashed or was killed (exit code {self._process.exitcode})"
            )
            hint = "Run it again. If this recurs, the cause is too little memory or a DuckDB bug."
            raise ExecutionAborted(
                message, hint, read_worker_status(self._directory).location
            ) from None
        finally:
            if self._is_busy:
                self.kill()
        if isinstance(result, Exception):
            raise result
        return result

    def kill(self) -> None:
        if not self._process:
            return
        if self._is_busy:
            import psutil

            # Suspended first, so that it starts no child after the children have been listed.
            with suppress(psutil.Error):
                (process := psutil.Process(self._process.pid)).suspend()
                for child in process.children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
        self._process.kill()
        self._process.join()
        self._pipe.close()
        shutil.rmtree(self._directory, ignore_errors=True)
        self._process, self._is_busy = None, False

    def _enforce_limits(self) -> None:
        import psutil

        status, memory_mb = read_worker_status(self._directory), self._course.settings.memory_mb
        if seconds := status.exceeded_seconds:
            if not (status.runs_answer and self._is_starved(status)):
                hint = "Look for an infinite loop or a very large join, or raise --timeout."
                raise status.create_limit_error(f"stopped after {seconds:g} s", hint)
            if status.overdue_seconds > seconds * (MAX_SLOWDOWN - 1):
                message = f"the answer got under {seconds:g} s of CPU time before its deadline"
                raise ExecutionAborted(
                    message, "Grade it again on a less busy machine.", status.location
                )
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            # Listing the children reads every process of the machine. Only Python code has any.
            is_sql = status.location and status.location.path.lower().endswith(".sql")
            process_tree = [process, *([] if is_sql else process.children(recursive=True))]
            if max(member.memory_info().rss for member in process_tree) > memory_mb * 1e6:
                raise create_memory_error(memory_mb, status)

    def _is_starved(self, status: WorkerStatus) -> bool:
        """Return whether the answer is runnable, and has had less CPU time than its timeout."""
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            members = process.children(recursive=True) or [process]
            start_seconds = status.answer_start_cpu_seconds if members == [process] else 0
            cpu_seconds = max(sum(member.cpu_times()[:2]) for member in members) - start_seconds
            is_blocked = all(
                member.status() in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)
                for member in members
            )
            return cpu_seconds < status.exceeded_seconds and not is_blocked
        return False


def _can_fork() -> bool:
    """Return whether forking is safe, which it is only in a single-threaded Linux process."""
    threads_directory = "/proc/self/task"
    return (
        sys.platform == "linux"
        and os.path.isdir(threads_directory)
        and len(os.listdir(threads_directory)) == 1
    )


@contextmanager
def _block_sigint(use_fork: bool) -> Iterator[None]:
    """Block SIGINT. A new process inherits the mask, so an early Ctrl-C prints no traceback."""
    if sys.platform == "win32":
        yield
        return
    if not use_fork:
        from multiprocessing import resource_tracker

        # Spawning would start the resource tracker, which unblocks SIGINT.
        resource_tracker.ensure_running()
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
