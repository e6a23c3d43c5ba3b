"""Index the course files that the web server may serve, and list its chapters in order."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from fileslab.core.filesystem import read_source
from fileslab.core.models import Statement, is_markdown
from fileslab.course import globs
from fileslab.course.exercises import Exercise
from fileslab.course.inputs import GRADING_DIRECTORY
from fileslab.course.layout import get_natural_sort_key, get_stem
from fileslab.course.lessons import find_main_pages, group_by_lesson, list_lesson_titles
from fileslab.course.loading import load_script
from fileslab.markdown.markers import find_exercise_ids
from fileslab.markdown.parser import find_first_paragraph, find_title
from fileslab.services.page_model import Part, get_statement_parts, read_redacted_source
from fileslab.services.snapshots import CourseSnapshot

_IMAGE_SUFFIXES = (".avif", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp")
_INDEX_NAMES = ("README.md", "index.md", "index.mdx")


class Chapter(NamedTuple):
    """A page of a lesson, or a lesson that has no page."""

    title: str
    url: str
    lesson: str
    page: str | None
    exercises: Sequence[Exercise]


class SiteIndex:
    def __init__(self, snapshot: CourseSnapshot) -> None:
        self._course_index, self._linked_paths = snapshot.course_index, snapshot.linked_paths
        self._course, self.pages = self._course_index.course, self._course_index.pages

    @cached_property
    def chapters(self) -> list[Chapter]:
        """The chapters in course order. A page below its lesson's main page is a translation."""
        course, main_pages = self._course, find_main_pages(self._course)
        pages = group_by_lesson(course, sorted(self.pages, key=get_natural_sort_key), str)
        exercises = group_by_lesson(
            course, self._course_index.exercises[0], lambda exercise: exercise.setup.path
        )
        chapters = []
        for lesson, title in list_lesson_titles(course):
            lesson_exercises = exercises.get(lesson, [])
            if not (main_page := main_pages.get(lesson)):
                chapters.append(
                    Chapter(title, quote(f"/_/lesson/{lesson}"), lesson, None, lesson_exercises)
                )
                continue
            siblings = [page for page in pages[lesson] if page.count("/") == main_page.count("/")]
            owners = {
                name: page
                for page in reversed(siblings)
                for name in find_exercise_ids(self._read_text(page))
            }
            for page in siblings:
                page_exercises = [
                    exercise
                    for exercise in lesson_exercises
                    if page
                    == owners.get(
                        exercise.id,
                        path if (path := exercise.setup.path) in siblings else main_page,
                    )
                ]
                page_title = title if siblings == [page] else self.get_title(page)
                chapters.append(
                    Chapter(page_title, quote(f"/{page}"), lesson, page, page_exercises)
                )
        return chapters

    def get_title(self, page: str) -> str:
        return find_title(self._read_text(page), page) or get_stem(page)

    def get_summary(self, page: str) -> str:
        return find_first_paragraph(self._read_text(page), page)

    def is_linked_document(self, path: str) -> bool:
        """Return whether `path` is a public Markdown file that a page links to."""
        return path in self._linked_paths and is_markdown(path) and self._is_public_file(path)

    def iter_lesson_statements(self, lesson: str) -> Iterator[tuple[Statement, list[Part]]]:
        """Yield each statement in the scripts of `lesson`, with the parts that display it."""
        for path in self._course_index.scripts:
            if self._course.get_lesson_id(path) == lesson:
                script = load_script(self._course, path)
                for index, statement in enumerate(script.statements):
                    if statement.location.path == path:
                        yield statement, get_statement_parts(self._course_index, script, index)

    def is_served(self, path: str) -> bool:
        path = self.resolve_index_page(path)
        if path in self.pages or self.is_linked_document(path) or self.is_image(path):
            return True
        return read_redacted_source(self._course_index, path) is not None

    def resolve_index_page(self, path: str) -> str:
        """Return the README or index page of the directory `path`, or else `path`."""
        candidates = (f"{path.rstrip('/')}/{name}" for name in _INDEX_NAMES)
        return next((page for page in candidates if page in self.pages), path)

    def is_image(self, path: str) -> bool:
        return path.lower().endswith(_IMAGE_SUFFIXES) and self._is_public_file(path)

    def _read_text(self, page: str) -> str:
        return read_source(self._course.root, page).decode("utf-8-sig", "replace")

    def _is_public_file(self, path: str) -> bool:
        """Return whether `path` is an author's file that is not hidden, secret or a symlink."""
        root, parts = self._course.root, path.split("/")
        if "\\" in path or "\0" in path or ":" in path or GRADING_DIRECTORY in parts or "" in parts:
            return False
        prefixes = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
        if any(globs.is_ignored(root, prefix) for prefix in prefixes):
            return False
        return (root / path).is_file() and (root / path).resolve() == root / path
