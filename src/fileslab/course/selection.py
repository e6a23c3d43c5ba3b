"""Resolve the names on a command line to scripts and pages."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fileslab.core.errors import CourseError, suggest_closest
from fileslab.core.models import is_markdown
from fileslab.course.layout import Course, get_stem
from fileslab.course.settings import SETTINGS_FILE, Settings


def select_paths(course: Course, paths: Sequence[str], names: Iterable[str]) -> list[str]:
    """Return the `paths` that match one of `names`, or all `paths` if `names` is empty."""
    selected: set[str] = set()
    for name in names:
        file_path = _resolve_file_name(course, name)
        candidates = [file_path] if file_path in paths else paths
        matches = {path for path in candidates if _matches_name(course, path, name)}
        if not matches:
            raise CourseError(
                f"no file or lesson matches {name}", suggest_closest(name, map(get_stem, paths))
            )
        selected |= matches
    return [path for path in paths if path in selected or not selected]


def select_scripts(course: Course, names: Iterable[str]) -> list[str]:
    """Return the scripts that match one of `names`, or all scripts if `names` is empty."""
    if not (scripts := course.list_scripts()):
        hint = f"Put a .sql file in sql/, or name yours under [tool.fileslab] in {SETTINGS_FILE}."
        if course.settings.scripts != Settings.scripts:
            hint = (
                f"No file matches scripts in {SETTINGS_FILE}: {', '.join(course.settings.scripts)}"
            )
        raise CourseError("the course has no scripts", hint)
    return select_paths(
        course, scripts, _resolve_names(course, names, scripts, course.list_pages())
    )


def select_page(course: Course, name: str) -> str:
    """Return the page that matches `name`. Of several, return the one that is not a translation."""
    pages = course.list_pages()
    matches = select_paths(
        course, pages, _resolve_names(course, [name], pages, course.list_scripts())
    )
    return min(matches, key=lambda path: path.count("/"))


def _resolve_names(
    course: Course, names: Iterable[str], target_paths: Sequence[str], other_paths: Sequence[str]
) -> Iterator[str]:
    """Yield `names`, with lesson ids substituted for those that match only `other_paths`.

    The name of a page thus selects the scripts of its lesson, and vice versa.
    """
    for name in names:
        if any(_matches_name(course, path, name) for path in target_paths):
            yield name
        else:
            lessons = {
                course.get_lesson_id(path)
                for path in other_paths
                if _matches_name(course, path, name)
            }
            target_lessons = sorted(lessons.intersection(map(course.get_lesson_id, target_paths)))
            yield from target_lessons or [min(lessons, default=name)]


def format_update_command(course: Course, script: str, namesakes: Iterable[str] = ()) -> str:
    """Return the command that updates `script`. `namesakes` are the scripts with the same stem."""
    if is_markdown(script):
        name = dict(course.named_scripts).get(script, script)
    else:
        lessons = set(map(course.get_lesson_id, [script, *namesakes]))
        name = get_stem(script) if len(lessons) == 1 else script
    return f"fileslab update {shlex.quote(name)}"


def _resolve_file_name(course: Course, name: str) -> str:
    """Return the path in `course` of the existing file `name`, or "" if there is none."""
    file = Path(name.replace("\\", "/"))
    if file.is_file() and (file := file.parent.resolve() / file.name).is_relative_to(course.root):
        return "" if name.isdecimal() else file.relative_to(course.root).as_posix()
    return ""


def _matches_name(course: Course, path: str, name: str) -> bool:
    """Return whether the command-line argument `name` selects `path`.

    An existing file or directory selects only itself, and not others with the same name.
    """
    lesson, name = course.get_lesson_id(path), name.replace("\\", "/")
    if name.isdecimal() and lesson.isdecimal():
        return lesson == (name.lstrip("0") or "0")
    if file_path := _resolve_file_name(course, name):
        return Path(path) == Path(file_path)
    if (file := Path(name)).is_dir() and (course.root / path).is_relative_to(file.resolve()):
        return True
    aliases = (path, path.rpartition(".")[0], get_stem(path), path.rpartition("/")[2])
    return name in (*aliases, lesson, course.get_lesson_name(path))
