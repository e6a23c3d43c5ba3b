"""The terminal front end of `list`, `read` and `grade`."""

import os
import sys
from collections.abc import Sequence

import click

from fileslab.course.exercises import Exercise
from fileslab.course.layout import Course
from fileslab.grading.grade import EMPTY_GRADE, Grade, GradeReason
from fileslab.reporting.terminal.console import (
    BLANK,
    BOLD,
    DIM,
    ERROR,
    Line,
    build_line,
    print_lines,
)
from fileslab.reporting.terminal.exercises import (
    format_exercise_list,
    format_grade,
    format_progress_bar,
    format_task,
)
from fileslab.services.learner import LearnerSession


def open_graded_session(course: Course) -> LearnerSession:
    """Return a session for `course`, after grading each SQL answer changed since its last grade."""
    session = LearnerSession(course)
    if stale_exercises := session.list_ungraded():
        _grade_exercises(session, stale_exercises)
    return session


def _grade_exercises(session: LearnerSession, exercises: Sequence[Exercise]) -> list[Grade]:
    if len(exercises) > 3 and sys.stderr.isatty():
        print(f"Grading {len(exercises)} answers...", file=sys.stderr, flush=True)
    return session.grade_exercises(exercises)


def format_progress(session: LearnerSession, expanded_lesson: str | None = None) -> list[Line]:
    error_lines = [
        build_line((str(error).partition("\n")[0], ERROR)) for error in session.load_errors
    ]
    return [
        *format_exercise_list(
            session.course, session.exercises, session.get_states(), expanded_lesson
        ),
        *error_lines,
    ]


def show_page(course: Course, path: str) -> None:
    from fileslab.reporting.terminal.pages import render_markdown
    from fileslab.services.courses import read_page_text

    text = render_markdown(read_page_text(course, path))
    if sys.stdout.isatty():
        os.environ.setdefault("LESS", "-R")
        click.echo_via_pager(text, color=True)
    else:
        print(text, end="")


def grade_answers(session: LearnerSession, names: Sequence[str], *, as_json: bool) -> bool:
    """Grade and report the exercises in `names`, or all started ones if it is empty.

    Return whether there is at least one and all are solved.
    """
    exercises = [
        exercise
        for exercise in session.select_exercises(names)
        if names or session.progress.get_state(exercise) != "new"
    ]
    grades, unsolved = _grade_exercises(session, exercises), []
    all_solved = bool(grades) and all(grade.solved for grade in grades)
    if as_json:
        from fileslab.reporting.ci import dump_json
        from fileslab.reporting.submissions import GradeRecord, serialize_records

        records = [
            GradeRecord(None, exercise, grade)
            for exercise, grade in zip(exercises, grades, strict=True)
        ]
        print(dump_json(serialize_records(records)))
        return all_solved
    for exercise, grade in zip(exercises, grades, strict=True):
        print_lines(build_line((exercise.answer_path, BOLD)))
        task = format_task(exercise, None) if grade == EMPTY_GRADE else []
        max_rows = 0 if grade.reason == GradeReason.SOLVED and len(grades) > 1 else 10
        print_lines(*task, *format_grade(exercise, grade, max_rows), BLANK)
        if not (grade.solved or grade.reason == GradeReason.NOT_GRADED):
            unsolved.append(exercise)
    next_step = (
        f"For a hint: fileslab hint {unsolved[0].id}" if unsolved else "Next: fileslab learn"
    )
    if not exercises:
        next_step = (
            f"No answers yet. Run fileslab learn, or write {session.exercises[0].answer_path}."
        )
    print_lines(format_progress_bar(session.get_states()), build_line((next_step, DIM)))
    return all_solved
