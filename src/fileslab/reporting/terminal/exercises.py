"""Format exercises and grades for a learner's terminal."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fileslab.core.spans import format_span
from fileslab.core.text import format_list
from fileslab.course.exercises import Exercise
from fileslab.course.layout import Course
from fileslab.course.lessons import group_by_lesson, list_lesson_titles
from fileslab.grading.grade import SOLVED_STATES, ExerciseSpec, Grade, GradeReason
from fileslab.reporting.messages.exercises import (
    describe_expected_columns,
    format_expected_title,
    get_setup_code,
)
from fileslab.reporting.terminal.console import (
    ACCENT,
    BLANK,
    BOLD,
    DIM,
    ERROR,
    SUCCESS,
    WARNING,
    Line,
    build_line,
    get_terminal_width,
    indent_lines,
    is_color_enabled,
    wrap_text,
)

_MAX_EXAMPLE_ROWS = 3
_STATE_STYLES = {"solved": SUCCESS, "fragile": ACCENT, "started": WARNING, "ungraded": WARNING}


def format_progress_bar(states: Sequence[str]) -> Line:
    solved_count, bar_width = sum(map(states.count, SOLVED_STATES)), 24
    filled_width = max(bar_width * solved_count // len(states), min(solved_count, 1))
    label = f" {solved_count} of {len(states)} solved"
    label += f", {states.count('fragile')} fragile" if "fragile" in states else ""
    return build_line(("█" * filled_width, SUCCESS), ("░" * (bar_width - filled_width), DIM), label)


def format_exercise_list(
    course: Course,
    exercises: Sequence[Exercise],
    states: Sequence[str],
    expanded_lesson: str | None = None,
) -> list[Line]:
    """Return the lessons of `course`, each followed by its `exercises` and their `states`.

    If `expanded_lesson` is given, only that lesson's exercises are listed.
    """
    lines: list[Line] = []
    task_width = (get_terminal_width() or 100) - 20
    pairs = group_by_lesson(
        course, zip(exercises, states, strict=True), lambda pair: pair[0].setup.path
    )
    for lesson, title in list_lesson_titles(course):
        lesson_exercises = pairs.get(lesson, [])
        solved_count = sum(state in SOLVED_STATES for _, state in lesson_exercises)
        lines.append(
            build_line(
                (title, BOLD),
                (f"  {solved_count}/{len(lesson_exercises)}" if lesson_exercises else "", DIM),
            )
        )
        for exercise, state in lesson_exercises if expanded_lesson in (None, lesson) else ():
            task = " ".join(exercise.solution.task.replace("`", "").split())
            task = exercise.solution.title or task
            task = task if len(task) <= task_width else task[: task_width - 1] + "…"
            state_span = (f"{state:<8}", _STATE_STYLES.get(state, DIM))
            lines.append(build_line(f"  {exercise.id:<6} ", state_span, f" {task}"))
    return [*lines, BLANK, format_progress_bar(states)] if states else lines


def format_task(
    exercise: Exercise, spec: ExerciseSpec | None, *, show_inputs: bool = True
) -> list[Line]:
    lines = wrap_text(title, BOLD) if (title := exercise.solution.title) else []
    lines += [*_highlight_code_spans(_wrap_markdown(exercise.solution.task)), BLANK]
    if spec and show_inputs:
        for table_name, column_names in spec.tables:
            lines += _format_labelled_text(table_name, ", ".join(column_names))
        if exercise.is_python:
            lines += _format_python_code("Set-up", get_setup_code(exercise))
            lines += _format_python_code("Then", exercise.solution.verify)
        if spec.files:
            lines += _format_labelled_text("Files", _summarize_paths(spec.files), DIM)
        lines.append(BLANK)
    if spec and not exercise.solution.verify:
        lines += _format_labelled_text("Expected", describe_expected_columns(exercise, spec), DIM)
    return [*lines, build_line(("Edit      ", DIM), (exercise.answer_path, ACCENT))]


def _format_python_code(label: str, code: str) -> list[Line]:
    """Return `code`, which runs before or after an answer, highlighted and beside `label`."""
    from fileslab.reporting.terminal.code import highlight_code

    first, *rest = highlight_code(re.sub(r"\n+", "\n", code), "python")
    return [((label.ljust(10), DIM), *first), *indent_lines(rest, " " * 10)] if code else []


def format_expected_result(spec: ExerciseSpec) -> list[Line]:
    from fileslab.reporting.terminal.boxes import format_table_lines

    title = build_line((f"{format_expected_title(spec)}:", DIM))
    return [title, *format_table_lines(spec.expected, get_terminal_width(), None, show_count=False)]


def _summarize_paths(paths: Sequence[str]) -> str:
    """Return `paths` as text, with those in a second-level directory collapsed to its path."""
    collapsed_paths = list(
        dict.fromkeys(re.sub(r"^([^/]+/[^/]+/).*", r"\1", path) for path in paths)
    )
    return format_list(collapsed_paths)


def _format_labelled_text(label: str, text: str, style: str = BOLD) -> list[Line]:
    margin = max(10, len(label) + 1)
    first, *rest = wrap_text(text, margin=margin)
    return [(*build_line((label.ljust(margin), style)), *first), *indent_lines(rest, " " * margin)]


def _wrap_markdown(text: str, style: str = "") -> list[Line]:
    """Return the task or hint `text` wrapped, with soft line breaks joined as in Markdown."""
    return wrap_text(re.sub(r"(?<!\n)\n(?![\n*-]|\d\.)", " ", text), style, margin=1)


def _highlight_code_spans(lines: list[Line]) -> list[Line]:
    """Return `lines` with code spans colored and their backticks removed, if color is enabled."""
    if not is_color_enabled():
        return lines
    highlighted_lines, in_code = [], False
    for *leading_spans, (text, _) in lines:
        segments = list(enumerate(text.split("`"), in_code))
        highlighted_lines.append(
            (
                *leading_spans,
                *((segment, "cyan" if index % 2 else "") for index, segment in segments),
            )
        )
        in_code = bool(segments[-1][0] % 2)
    return highlighted_lines


def format_hints(exercise: Exercise, hint_count: int) -> list[Line]:
    hints, lines = exercise.solution.hints, list[Line]()
    if hint_count and not hints:
        return [build_line(("This exercise has no hints.", DIM))]
    for number, hint in enumerate(hints[:hint_count], 1):
        lines += _highlight_code_spans(
            _format_labelled_text(f"Hint {number}/{len(hints)}", hint, WARNING)
        )
    return lines


def format_solution(exercise: Exercise) -> list[Line]:
    from fileslab.reporting.terminal import code

    return code.highlight_statement(exercise.solution)


def format_grade(exercise: Exercise, grade: Grade, max_rows: int = 10) -> list[Line]:
    """Return the status of `grade`, then its feedback, most useful first.

    If `max_rows` is 0, tables are omitted.
    """
    from fileslab.reporting.messages import grades
    from fileslab.reporting.terminal.counterexamples import format_counterexample

    if grade.is_fragile:
        lines = wrap_text(grades.format_fragile_verdict(exercise.id), f"bold {WARNING}", margin=1)
    elif grade.solved:
        lines = [build_line((f"Solved: exercise {exercise.id} is right.", f"bold {SUCCESS}"))]
        lines += (
            wrap_text(grades.explain_skipped_search(grade), DIM, 1)
            if grade.search_skip_reason
            else []
        )
    else:
        status_label = "Not graded" if grade.reason == GradeReason.NOT_GRADED else "Not yet"
        lines = wrap_text(
            f"{status_label}: {grades.summarize_grade(grade)}.", f"bold {ERROR}", margin=1
        )
    for text in grades.format_error(grade, (get_terminal_width() or 121) - 1).splitlines():
        lines += (
            [build_line((text, ERROR))]
            if text.startswith(("LINE ", " "))
            else wrap_text(text, ERROR, 1)
        )
    lines += indent_lines(
        line for note in grades.iter_notes(grade) for line in wrap_text(note, margin=3)
    )
    if grade.debug_output:
        lines += [
            build_line(("It printed:", DIM)),
            *indent_lines(map(build_line, grade.debug_output.splitlines())),
        ]
    if fault := grade.fault_location:
        source_line, carets = format_span(
            fault.span, f"{fault.span.location.line} | ", (get_terminal_width() or 200) - 3
        )
        title = f"{grades.describe_fix(grade, fault)}:"
        lines += indent_lines(
            [build_line(title), build_line(source_line), build_line((carets, ERROR))]
        )
    if max_rows and grade.counterexample:
        lines += format_counterexample(grade.counterexample)
    return lines + (
        _format_answer_result(exercise, grades.select_displayed_grade(grade), max_rows)
        if max_rows
        else []
    )


def _format_answer_result(exercise: Exercise, grade: Grade, max_rows: int) -> list[Line]:
    """Return the answer's result on the real data, or no lines if it fails only on other data."""
    from fileslab.reporting.terminal.boxes import format_output_lines

    if grade.counterexample and not (grade.missing_rows or grade.extra_rows or grade.mismatches):
        return []
    lines: list[Line] = []
    are_all_rows_extra = (
        grade.extra_rows
        and grade.actual
        and grade.extra_rows.row_count == grade.actual.row_count <= _MAX_EXAMPLE_ROWS
    )
    if grade.table_name:
        actual_title = f"Your {grade.table_name.removeprefix('the ')}"
    elif exercise.solution.verify and not exercise.is_python:
        actual_title = "Your result, read back"
    else:
        actual_title = "Your result"
    if grade.counterexample:
        actual_title += " on the real data"
    for title, table in (
        (actual_title, grade.actual),
        ("Missing", grade.missing_rows),
        ("Extra", None if are_all_rows_extra else grade.extra_rows),
    ):
        if table and table.columns:
            if table is not grade.actual:
                title += f" rows (up to {_MAX_EXAMPLE_ROWS})"
                table = replace(table, rows=table.rows[:_MAX_EXAMPLE_ROWS])
            lines += [build_line((title, DIM)), *format_output_lines(table, max_rows)]
    return lines
