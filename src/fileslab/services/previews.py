"""Preview a page as `update` would write it from the files as they are now."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple

from fileslab.check.fixes import apply_edits
from fileslab.check.plan import CheckPlan
from fileslab.core import filesystem
from fileslab.core.results import Diagnostic
from fileslab.execution.pool import Pool
from fileslab.services.check import Checker
from fileslab.services.snapshots import CourseSnapshot


class Preview(NamedTuple):
    text: str
    diagnostics: Sequence[Diagnostic] = ()
    """Those that `update` can't fix."""


class PagePreviewer:
    """Computes one preview at a time. A request for another one cancels it."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._lock = pool, threading.Lock()
        self._checker, self._checker_key = Checker(pool), object()
        self._previews: dict[str, tuple[str, Preview]] = {}
        self._requested_key: tuple[str, str] | None = None
        self._running_key: tuple[str, str] | None = None

    def find_preview(self, snapshot: CourseSnapshot, path: str) -> Preview | None:
        """Return the preview of the page `path`, if it has been computed for `snapshot`."""
        version, preview = self._previews.get(path, ("", None))
        return preview if version == snapshot.version else None

    def compute_preview(self, snapshot: CourseSnapshot, path: str) -> Preview | None:
        """Return the preview of the page `path`, or None if a newer request has cancelled it."""
        key = self._requested_key = snapshot.version, path
        # Only the tasks of an older request can be running while this one waits.
        while not self._lock.acquire(timeout=0.02):
            if self._requested_key != key:
                return None
            if self._running_key != key:
                self._pool.cancel_tasks()
        try:
            self._running_key = key
            preview = self.find_preview(snapshot, path) or self._check_page(snapshot, path)
            self._previews[path] = snapshot.version, preview
            return preview
        except CancelledError:
            return None
        finally:
            self._lock.release()

    def _check_page(self, snapshot: CourseSnapshot, path: str) -> Preview:
        course_index = snapshot.course_index
        # A checker caches each script's outputs, so a change to only the page runs no script.
        if self._checker_key != snapshot.script_signatures:
            self._checker, self._checker_key = Checker(self._pool), snapshot.script_signatures
        text = filesystem.read_text(course_index.course.root, path)
        results = list(self._checker.check_plan(course_index, CheckPlan(pages=[path])))
        for result in (result for result in results if result.path == path):
            text = apply_edits(result.snapshot, result.diagnostics) if result.snapshot else text
            unfixed = tuple(item for item in result.diagnostics if not item.edit)
            return Preview(filesystem.normalize_text(text), unfixed)
        return Preview(text)
