"""Find the course that a command operates on."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fileslab.core.errors import CourseError, CourseNotFoundError
from fileslab.core.models import BASELINE_FILE, is_markdown
from fileslab.course import globs
from fileslab.course.layout import GOLDEN_DIRECTORY, Course
from fileslab.course.settings import Settings, create_settings_error, has_settings, read_settings


def find_course(start: Path, names: Sequence[str] = ()) -> Course:
    """Return the course that contains the Markdown files in `names`, or else the directory `start`.

    Those files, and the ones in a named directory, are treated as scripts unless they are pages of
    the course. They may be outside any course.
    """
    posts = {_resolve_parent(start / name): name for name in names if is_markdown(name)}
    posts = {file: name for file, name in posts.items() if file.is_file()}
    # The files of a named directory are in its course, whatever directories it contains.
    locations = {file.parent for file in posts}
    for name in names:
        if directory_posts := _find_posts_in_directory(start, name):
            posts |= directory_posts
            locations.add((start / name).resolve())
    if not posts:
        return _find_enclosing_course(start)
    courses = set(map(_try_find_course, locations))
    if len(courses) > 1:
        raise CourseError("these files are not all in one course", "Name them one at a time.")
    if not (course := courses.pop()):
        is_below = all(file.is_relative_to(start) for file in posts)
        root = start if is_below else Path(os.path.commonpath([file.parent for file in posts]))
        roots = (path for path in [root, *root.parents] if (path / BASELINE_FILE).is_file())
        root = next(roots, root)
        course = Course(root, Settings(scripts=(), pages=(), workdir="post"))
    paths = {file.relative_to(course.root).as_posix(): name for file, name in posts.items()}
    named_scripts = (
        (path, name)
        for path, name in paths.items()
        if not (course.is_page(path) or course.is_script(path))
    )
    return replace(course, named_scripts=tuple(named_scripts))


def _find_posts_in_directory(start: Path, name: str) -> dict[Path, str]:
    """Return the Markdown files with SQL in the directory `name`, each with an argument for it.

    There are none if the directory has a script of its course.
    """
    if not (directory := (start / name).resolve()).is_dir():
        return {}
    if (course := _try_find_course(directory)) and any(
        (course.root / path).is_relative_to(directory) for path in course.list_scripts()
    ):
        return {}
    from fileslab.markdown.examples import SQL_HINT

    return {
        directory / path: posixpath.normpath(f"{name}/{path}")
        for path in filter(is_markdown, globs.find_paths(directory, ["**"]))
        if (directory / path).is_file()
        and SQL_HINT.search((directory / path).read_text("utf-8", "replace"))
    }


def _resolve_parent(file: Path) -> Path:
    """Resolve only the parent of `file`: a symlinked page belongs to the symlink's directory."""
    return file.parent.resolve() / file.name


def _try_find_course(directory: Path) -> Course | None:
    with suppress(CourseNotFoundError):
        return _find_enclosing_course(directory)
    return None


def _find_enclosing_course(start: Path) -> Course:
    ancestors = [start, *start.parents]
    configured_root = next(filter(has_settings, ancestors), None)
    # python/ is a common name, so it identifies a course only if no ancestor has sql/.
    root_markers = [
        ("sql", ancestors),
        (f"python/{GOLDEN_DIRECTORY}", ancestors),
        ("python", ancestors[:2]),
    ]
    inferred_root = next(
        (
            directory
            for marker, candidates in root_markers
            for directory in candidates
            if (directory / marker).is_dir()
        ),
        None,
    )
    if configured_root and not (
        inferred_root
        and configured_root in inferred_root.parents
        and _is_independent(inferred_root, configured_root)
    ):
        return _load_course(configured_root)
    if inferred_root:
        return _load_course(inferred_root)
    raise CourseNotFoundError(
        "no course here: neither this directory nor one above it has a sql/ directory or settings",
        "Put your scripts in sql/, or name them under [tool.fileslab] in pyproject.toml."
        " To get the bundled course: fileslab init DIR",
    )


def _is_independent(inner_root: Path, outer_root: Path) -> bool:
    """Return whether `inner_root` contains none of the scripts of the course at `outer_root`."""
    with suppress(CourseError):
        scripts = Course(outer_root, read_settings(outer_root)).list_scripts()
        return not any((outer_root / path).is_relative_to(inner_root) for path in scripts)
    return True


def _load_course(root: Path) -> Course:
    """Return the course at `root`. Raise CourseError if a pattern in `inputs` matches nothing."""
    course = Course(root, read_settings(root))
    if (workdir := course.settings.workdir).endswith("/") and not (root / workdir).is_dir():
        hint = 'Choose "course", "script" or a directory of the course.'
        raise create_settings_error(f"workdir: there is no directory {workdir[:-1]}", hint)
    for pattern in course.settings.inputs or ():
        if not pattern.startswith("!") and not globs.find_paths(root, [pattern]):
            directories = set(map(course.get_working_directory, course.list_scripts()))
            if not any(globs.find_paths(root / directory, [pattern]) for directory in directories):
                raise create_settings_error(
                    f"inputs: no file or directory matches {pattern}",
                    "Create it, or correct the name.",
                )
    return course
