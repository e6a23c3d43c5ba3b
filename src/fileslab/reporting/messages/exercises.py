"""Describe an exercise's set-up and expected result."""

import re

from fileslab.core.text import format_count
from fileslab.course.exercises import Exercise
from fileslab.grading.grade import PRINTED_COLUMN, ExerciseSpec


def get_setup_code(exercise: Exercise) -> str:
    """Return the set-up code of `exercise`, without the docstring of the whole script."""
    code = "\n\n".join(cell.source for cell in exercise.setup.statements)
    return re.sub(r'\A""".*?"""\s*', "", code, flags=re.DOTALL)


def describe_expected_columns(exercise: Exercise, spec: ExerciseSpec) -> str:
    if spec.table_name:
        return "the tables afterwards, as the task describes them"
    if exercise.is_python and spec.columns == (PRINTED_COLUMN,):
        return f"{format_count(spec.row_count, 'line')}, printed"
    names = (
        column.name if column.name in spec.required_names else "any name" for column in spec.columns
    )
    text = ", ".join(
        f"{name} ({column.type})" for name, column in zip(names, spec.columns, strict=True)
    )
    text += "" if exercise.solution.exact_types else ", or types that fit"
    return f"{text}; the order of the rows counts" if spec.is_ordered else text


def describe_comparison(exercise: Exercise, spec: ExerciseSpec) -> str:
    if exercise.solution.verify and not exercise.is_python:
        return "what the answer leaves behind, as read by a query of the author's"
    return describe_expected_columns(exercise, spec)


def format_expected_title(spec: ExerciseSpec) -> str:
    subject = f"{spec.table_name} afterwards" if spec.table_name else "The expected result"
    displayed_count = spec.expected.row_count
    suffix = f", of which the first {displayed_count}" if spec.row_count > displayed_count else ""
    return f"{subject} has {format_count(spec.row_count, 'row')}{suffix}"
