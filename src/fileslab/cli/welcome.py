"""Suggest next steps when `fileslab` runs without a command."""

import re
from collections.abc import Iterator

from fileslab.cli.common import open_course
from fileslab.cli.progress import open_graded_session
from fileslab.core.errors import CourseNotFoundError
from fileslab.reporting.terminal.console import ACCENT, BLANK, BOLD, build_line, print_lines
from fileslab.services.courses import find_lesson_page


def print_welcome() -> None:
    steps = [*_iter_next_steps(), ("--help", "see every command")]
    lines = [
        build_line((f"  fileslab {command:<20}", ACCENT), purpose) for command, purpose in steps
    ]
    print_lines(
        build_line(("fileslab", BOLD), ": a hands-on DuckDB course. What next?"), BLANK, *lines
    )


def _iter_next_steps() -> Iterator[tuple[str, str]]:
    """Yield the arguments and the description of each suggested command."""
    try:
        course = open_course()
    except CourseNotFoundError:
        yield "init duckdb-course", "copy the course into a new directory, then go there"
        yield "init --empty DIR", "start a course of your own"
        return
    yield "web", "read, run and solve the course in a browser"
    exercise = open_graded_session(course).find_next_unsolved()
    for script in [exercise.setup.path] if exercise else course.list_scripts()[:1]:
        lesson, name = course.get_lesson_id(script), course.get_lesson_name(script)
        name = re.split("[-_]", name)[0] if lesson.isdigit() else name
        if find_lesson_page(course, script):
            yield f"read {name}", "read the lesson"
        yield f"run {name}", "run its queries"
    if exercise:
        yield "learn", f"solve exercise {exercise.id}"
    yield "list", "see the lessons and your progress"
    yield "check", "check the course against its goldens"
