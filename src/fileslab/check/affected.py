"""Select the files that must be checked again after some files have been saved."""

import re
from collections.abc import Collection
from pathlib import Path

from fileslab.check.plan import CheckPlan, CourseIndex
from fileslab.core.errors import CourseError
from fileslab.core.filesystem import scan_directory
from fileslab.core.models import Script
from fileslab.course import globs
from fileslab.course.inputs import GRADING_DIRECTORY, to_relative_path
from fileslab.course.layout import Course, get_golden_path
from fileslab.course.loading import load_script
from fileslab.course.settings import DATA_DIRECTORY
from fileslab.sql.lexer import extract_words
from fileslab.sql.paths import find_path_candidates, may_build_path


def select_affected(
    course_index: CourseIndex, plan: CheckPlan, saved_paths: Collection[str]
) -> CheckPlan:
    """Return the subset of `plan` that `saved_paths` may affect."""
    course = course_index.course
    saved_paths = {
        *saved_paths,
        *(path for saved in saved_paths for path in _list_directory_files(course.root, saved)),
    }
    inputs = find_saved_inputs(course, saved_paths)
    scripts = [
        path
        for path in plan.scripts
        if _is_script_affected(course_index, path, saved_paths, inputs)
    ]
    if any((course.root / path).is_file() for path in inputs) and not scripts:
        # A script may compute the input's path in a way that static analysis misses.
        scripts = list(plan.scripts)
    prefixes = tuple(f"{directory}/" for directory in course.list_source_directories())
    removed = (path for path in saved_paths if not (course.root / path).exists())
    has_removal = any(f"{path}/".startswith(prefixes) or course.is_script(path) for path in removed)
    dependent_pages = set(course_index.find_dependent_pages(scripts)) if scripts else set()

    def is_page_affected(page: str) -> bool:
        return (
            page in saved_paths
            or page in dependent_pages
            or (bool(scripts) and _has_unresolved_marker(course_index, page))
        )

    orphaned_goldens = [
        path for path in plan.orphaned_goldens if has_removal or path in saved_paths
    ]
    pages = [
        page for page in [*plan.pages, *plan.related_pages] if has_removal or is_page_affected(page)
    ]
    return CheckPlan(scripts, orphaned_goldens, pages)


def find_saved_inputs(course: Course, saved_paths: Collection[str]) -> list[str]:
    """Return the `saved_paths` that may be inputs of a script."""
    patterns = [
        f"**/{name}/**" for name in course.settings.inputs or [DATA_DIRECTORY] if name[0] != "!"
    ]
    uses_script_directory = course.settings.workdir == "script"

    def is_input(path: str) -> bool:
        is_course_file = course.is_script(path) or course.is_page(path) or path in goldens
        is_ignored = globs.is_ignored(course.root, path) or path.endswith("~")
        return globs.matches(path, patterns) or (
            uses_script_directory and not (is_course_file or is_ignored)
        )

    goldens = set(map(get_golden_path, course.list_scripts())) if uses_script_directory else set()
    return list(filter(is_input, saved_paths))


def _list_directory_files(root: Path, path: str) -> Collection[str]:
    """Return the files below `path` if it is a directory, since a move raises no per-file event."""
    return (
        scan_directory(root / path, f"{path}/")
        if (root / path).is_dir() and not globs.is_ignored(root, path)
        else ()
    )


def _has_unresolved_marker(course_index: CourseIndex, path: str) -> bool:
    page = course_index.get_page(path)
    return not isinstance(page, CourseError) and not all(
        map(course_index.find_marker_scripts, page.markers)
    )


def _is_script_affected(
    course_index: CourseIndex, path: str, saved_paths: Collection[str], inputs: list[str]
) -> bool:
    if path in saved_paths or get_golden_path(path) in saved_paths:
        return True
    included_paths = course_index.get_included_paths(path)
    if included_paths is None or any(included in saved_paths for included in included_paths):
        return True
    if not inputs:
        return False
    try:
        script = load_script(course_index.course, path)
    except CourseError:
        return True
    return any(
        _may_read(script, to_relative_path(input_path, directory))
        for input_path in inputs
        for directory in (script.working_directory, *script.included_directories)
    )


def _may_read(script: Script, path: str) -> bool:
    """Return whether some text in `script` may name the input `path`, or be a part of its name."""
    path = f"/{path}".replace(f"/{GRADING_DIRECTORY}/", "/", 1)[1:]
    candidates = [text for code in script.sql_texts for text in find_path_candidates(code)]
    # SQL inside a string, or inside a Python program, has its paths in nested quotes.
    python_cells = (statement for statement in script.statements if statement.kind == "python")
    sources = [*candidates, *(f"{cell.code} {cell.verify}" for cell in python_cells)]
    candidates += re.findall(r"""(?<=['"])[^'"\n]+(?=['"])""", "\n".join(sources))
    has_variable = any("getvariable" in extract_words(code) for code in script.sql_texts)
    return has_variable or any(may_build_path(text, path) for text in candidates)
