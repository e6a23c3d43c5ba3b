"""A pool of worker processes. Any thread may submit or cancel a task."""

import os
import queue
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fileslab.core.errors import CourseError
from fileslab.course.layout import Course
from fileslab.execution.worker import Worker

if TYPE_CHECKING:
    from fileslab.execution.executor import Executor

type Task[T, R] = Callable[[Executor, T], R]


class Pool:
    """Runs tasks in isolation: a timeout, memory overrun or crash fails only that task."""

    def __init__(self, course: Course, size: int = 32) -> None:
        affinity = getattr(os, "sched_getaffinity", None)
        core_count = len(affinity(0)) if affinity else os.cpu_count() or 1
        self.course, self.max_workers = course, min(size, core_count)
        self._temporary_directory = Path(tempfile.mkdtemp(prefix="fileslab-")).resolve()
        self._lock = threading.RLock()
        self._job_queue = queue.SimpleQueue[list[tuple[Future[Any], object]] | None]()
        self._pending_futures: set[Future[Any]] = set()
        self._workers: list[Worker] = []
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        try:
            self._stop()
        finally:
            # Repeated in case a KeyboardInterrupt aborted the first call.
            self._stop()
            shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def start(self, task_count: int) -> None:
        """Start enough workers for `task_count` tasks, so that they load DuckDB in advance.

        Before the first task is submitted they can be forked, which is faster than spawning them.
        """
        with self._lock:
            while len(self._workers) < min(task_count, self.max_workers):
                self._workers.append(worker := Worker(self.course, self._temporary_directory))
                worker.start(self._workers)

    def submit[T, R](self, task: Task[T, R], item: T) -> Future[R]:
        """Schedule `task` on `item`, and return its future.

        The future can be cancelled at any time. If the task is running, its worker is killed.
        """
        return self.submit_sequence(task, [item])[0]

    def submit_sequence[T, R](self, task: Task[T, R], items: Sequence[T]) -> list[Future[R]]:
        """Like `submit`, for `items` that one worker runs in order, sharing its caches."""
        futures = [Future[R]() for _ in items]
        with self._lock:
            self._pending_futures.update(futures)
            self.start(len(self._pending_futures))
            for worker in self._workers[len(self._threads) :]:
                thread = threading.Thread(target=self._dispatch_jobs, args=[worker], daemon=True)
                thread.start()
                self._threads.append(thread)
        for future in futures:
            future.add_done_callback(self._pending_futures.discard)
        self._job_queue.put(
            [(future, (task, item)) for future, item in zip(futures, items, strict=True)]
        )
        return futures

    def map[T, R](
        self, task: Task[T, R], items: Sequence[T], is_slow: Callable[[T], bool] = lambda _: False
    ) -> Iterator[R | CourseError]:
        """Yield the result of `task`, or the CourseError it raised, for each of `items` in order.

        Items for which `is_slow` is true are submitted first, to balance the load at the end.
        """
        self.start(len(items))
        submission_order = sorted(range(len(items)), key=lambda index: not is_slow(items[index]))
        futures_by_index = {index: self.submit(task, items[index]) for index in submission_order}
        futures = [futures_by_index.pop(index) for index in reversed(range(len(items)))]
        try:
            while futures:
                try:
                    yield wait_for_result(futures[-1])
                except CourseError as error:
                    yield error
                futures.pop()
        finally:
            for future in futures:
                future.cancel()

    def call[T, R](self, task: Task[T, R], item: T) -> R:
        """Run `task` on `item` in a worker, and return the result."""
        return wait_for_result(self.submit(task, item))

    def cancel_tasks(self) -> None:
        for future in list(self._pending_futures):
            future.cancel()

    def _dispatch_jobs(self, worker: Worker) -> None:
        for future, request in chain.from_iterable(iter(self._job_queue.get, None)):
            with suppress(InvalidStateError):
                try:
                    if not future.cancelled():
                        future.set_result(worker.run_task(request, future.cancelled))
                except Exception as error:
                    future.set_exception(error)

    def _stop(self) -> None:
        self.cancel_tasks()
        for _ in self._workers:
            self._job_queue.put(None)
        for thread in self._threads:
            thread.join()
        for worker in self._workers:
            worker.kill()


def wait_for_result[R](future: Future[R]) -> R:
    """Return the result of `future`. It polls, since Ctrl-C can't interrupt a wait on Windows."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(0.05)
    return future.result()
