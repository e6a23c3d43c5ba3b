"""Interrupts a statement that exceeds a limit on CPU time, which load on the machine can't do."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

_POLL_SECONDS = 0.02


class _Watchdog:
    """One thread for all statements of a process, since starting a thread costs as much as one."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._limit: tuple[float, Callable[[], None]] | None = None
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def limit_cpu_time(self, seconds: float, interrupt: Callable[[], None]) -> Iterator[None]:
        """Call `interrupt` if the process uses over `seconds` of CPU time in the block."""
        with self._condition:
            self._limit = time.process_time() + seconds, interrupt
        try:
            yield
        finally:
            with self._condition:
                self._limit = None

    def _watch(self) -> None:
        with self._condition:
            while not self._condition.wait(_POLL_SECONDS):
                if self._limit and time.process_time() > self._limit[0]:
                    self._limit[1]()


get_watchdog = cache(_Watchdog)
