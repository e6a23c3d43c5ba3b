"""Load or create a course, and read its pages."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from fileslab.course.discovery import find_course
from fileslab.course.layout import Course


def load_course(
    directory: Path,
    names: Sequence[str] = (),
    timeout: float | None = None,
    *,
    online: bool = False,
) -> Course:
    """Return the course that contains `directory`, or that of the Markdown files among `names`."""
    course = find_course(directory, names)
    settings = replace(course.settings, timeout=timeout or course.settings.timeout)
    return replace(course, settings=settings, online=online)


def create_course(directory: Path, *, empty: bool) -> AbstractContextManager[Path]:
    """Return a context that stages a new course, and moves it to `directory` on success."""
    from fileslab.course.scaffold import create_staged_course

    return create_staged_course(directory, empty=empty)


def find_page(course: Course, name: str) -> str:
    """Return the path of the page that the command-line argument `name` selects."""
    from fileslab.course.selection import select_page

    return select_page(course, name)


def find_lesson_page(course: Course, script: str) -> str | None:
    """Return the path of the page of the lesson that `script` belongs to."""
    from fileslab.course.lessons import find_main_pages

    return find_main_pages(course).get(course.get_lesson_id(script))


def read_page_text(course: Course, path: str) -> str:
    """Return the Markdown of the page `path`, without markers, hints and solutions."""
    from fileslab.markdown.markers import load_page
    from fileslab.markdown.plain import strip_markers

    return strip_markers(load_page(course.root, path))
