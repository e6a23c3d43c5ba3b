"""Cache snapshots of a course for a front end that polls it."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from fileslab.check.plan import CourseIndex
from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import BASELINE_FILE, Script
from fileslab.course.inputs import collect_inputs
from fileslab.course.layout import Course
from fileslab.course.settings import SETTINGS_FILE
from fileslab.markdown.parser import find_link_targets, resolve_link

type Signatures = Mapping[str, filesystem.FileSignature | None]
"""By path. None stands for a missing file."""


@dataclass(frozen=True)
class CourseSnapshot:
    """The state of a course between two changes to its files."""

    course_index: CourseIndex
    script_signatures: Signatures
    """Those of the settings, and of the scripts with their included files and their inputs."""
    page_signatures: Signatures
    """Those of the pages, and of the pictures and other files that they link to."""
    linked_paths: frozenset[str]

    @cached_property
    def version(self) -> str:
        return str(zlib.crc32(ascii((self.script_signatures, self.page_signatures)).encode()))


class SnapshotCache:
    def __init__(self, open_course: Callable[[], Course]) -> None:
        self._open_course, self._included_paths = open_course, set[str]()
        self._snapshot: CourseSnapshot | None = None

    def get_snapshot(self) -> CourseSnapshot:
        """Return the current snapshot. It is reused until a file signature changes."""
        course, cached = self._open_course(), self._snapshot
        if cached and cached.course_index.course == course:
            signatures = self._read_signatures(course, cached.linked_paths)
            if signatures == (cached.script_signatures, cached.page_signatures):
                return cached
        course_index = CourseIndex(course)
        for script in course_index.scripts:
            self._included_paths.update(course_index.get_included_paths(script) or ())
        linked_paths = frozenset(_find_linked_paths(course_index))
        signatures = self._read_signatures(course, linked_paths)
        self._snapshot = CourseSnapshot(course_index, *signatures, linked_paths)
        return self._snapshot

    def _read_signatures(
        self, course: Course, linked_paths: Iterable[str]
    ) -> tuple[Signatures, Signatures]:
        scripts = course.list_scripts()
        paths = [SETTINGS_FILE, BASELINE_FILE, *scripts, *self._included_paths]
        script_signatures = _read_file_signatures(course, paths)
        for directory in sorted(set(map(course.get_working_directory, scripts))):
            with suppress(CourseError):
                inputs = collect_inputs(course, Script("", (), working_directory=directory))
                script_signatures.update(inputs.values())
        return script_signatures, _read_file_signatures(
            course, [*course.list_pages(), *linked_paths]
        )


def _find_linked_paths(course_index: CourseIndex) -> Iterable[str]:
    for page in course_index.pages:
        with suppress(CourseError):
            text = filesystem.read_source(course_index.course.root, page).decode(errors="replace")
            yield from (resolve_link(page, target) for target in find_link_targets(text))


def _read_file_signatures(
    course: Course, paths: Iterable[str]
) -> dict[str, filesystem.FileSignature | None]:
    signatures: dict[str, filesystem.FileSignature | None] = dict.fromkeys(sorted(paths))
    for path in signatures:
        with suppress(OSError, ValueError):
            if (file := course.root / path).is_file():
                signatures[path] = filesystem.get_signature(file)
    return signatures
