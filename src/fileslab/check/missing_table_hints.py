"""Build the hint for a script that uses a table which only another script creates."""

import re
import shlex
from contextlib import suppress

from fileslab.core.errors import CourseError
from fileslab.core.models import ExecutionError, Script, is_markdown, is_python
from fileslab.course.inputs import to_relative_path
from fileslab.course.layout import Course
from fileslab.course.loading import load_script
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import extract_words
from fileslab.sql.statement_info import describe_statement

_MAX_BOOK_CHAPTERS = 30
"""More pages are taken to be a reference, in which a table of the same name is a coincidence."""
_MISSING_OBJECT_ERROR = re.compile(r'Catalog Error: [\w ]+ with name "?(.+?)"? does not exist')


def build_missing_table_hint(course: Course, script: Script, error: ExecutionError) -> str:
    """Return a hint that names the last earlier script to create what `error` reports missing.

    That may be a table, a view or a macro. Return "" if there is no such script.
    """
    if not (match := _MISSING_OBJECT_ERROR.match(error.message)) or _has_definition(
        script, name := match[1]
    ):
        return ""
    scripts = [path for path in course.list_scripts() if not is_python(path)]
    earlier = scripts[: scripts.index(script.path)] if script.path in scripts else []
    if is_markdown(script.path) and len(scripts) > _MAX_BOOK_CHAPTERS:
        return ""
    for path in reversed(earlier):
        with suppress(CourseError):
            if _has_definition(load_script(course, path), name):
                position = "in a first sql fence" if is_markdown(script.path) else "at the top"
                return (
                    f"{path} creates {name}, but each script starts with an empty database."
                    f" To run that one first, put this {position}:\n"
                    f".read {shlex.quote(to_relative_path(path, script.working_directory))}"
                )
    return ""


def _has_definition(script: Script, name: str) -> bool:
    codes = (
        code
        for statement in script.statements
        if not statement.exercise
        for code in statement.sql_texts
    )
    return any(name.lower().split(".")[0] in _get_created_names(code) for code in codes)


def _get_created_names(sql: str) -> frozenset[str]:
    kind = describe_statement(sql).kind
    is_creation = kind in ("CREATE", "ATTACH") or (
        kind == "ALTER" and "rename" in extract_words(sql)
    )
    return analyze_dependencies(sql).writes if is_creation else frozenset()
