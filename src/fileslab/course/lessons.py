"""List lessons: groups of scripts and pages that share a number or a directory."""

from collections.abc import Callable, Iterable

from fileslab.core.filesystem import read_source
from fileslab.course.layout import Course, get_natural_sort_key
from fileslab.markdown.parser import find_title


def find_main_pages(course: Course) -> dict[str, str]:
    """Return each lesson's page: the least nested one, as translations are in subdirectories."""
    deepest_first = sorted(
        course.list_pages(), key=lambda path: (path.count("/"), path), reverse=True
    )
    pages = {course.get_lesson_id(path): path for path in deepest_first}
    return {lesson: path for lesson, path in pages.items() if lesson.lower() != "readme"}


def group_by_lesson[T](
    course: Course, items: Iterable[T], get_path: Callable[[T], str]
) -> dict[str, list[T]]:
    """Return `items` by the id of the lesson that the script or page `get_path(item)` is in."""
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(course.get_lesson_id(get_path(item)), []).append(item)
    return groups


def list_lesson_titles(course: Course) -> list[tuple[str, str]]:
    """Return the id and title of each lesson of `course`, in natural order."""
    lesson_titles = {
        course.get_lesson_id(path): course.get_lesson_name(path)
        for path in reversed(course.list_scripts())
    }
    for lesson, path in find_main_pages(course).items():
        text = read_source(course.root, path).decode("utf-8-sig", "replace")
        lesson_titles[lesson] = find_title(text, path) or course.get_lesson_name(path)
    return sorted(lesson_titles.items(), key=lambda item: get_natural_sort_key(item[0]))
