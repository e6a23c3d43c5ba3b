"""Format the constraints on an exercise's data for a terminal."""

from fileslab.course.exercises import Exercise
from fileslab.grading.grade import ExerciseSpec
from fileslab.reporting.messages.constraints import describe_by_origin, get_introduction
from fileslab.reporting.messages.exercises import describe_comparison
from fileslab.reporting.terminal.console import (
    BLANK,
    BOLD,
    DIM,
    Line,
    build_line,
    indent_lines,
    wrap_text,
)


def format_constraints(exercise: Exercise, spec: ExerciseSpec) -> list[Line]:
    lines = wrap_text(f"Compared: {describe_comparison(exercise, spec)}.", margin=1)
    lines += wrap_text(get_introduction(spec), DIM, 1)
    for title, sentences in describe_by_origin(spec.constraints).items():
        lines += [BLANK, build_line((title, BOLD))]
        for sentence in sentences:
            first, *rest = wrap_text(sentence, margin=5)
            lines += [*indent_lines([first]), *indent_lines(rest, "    ")]
    return lines
