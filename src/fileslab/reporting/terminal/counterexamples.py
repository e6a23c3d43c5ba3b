"""Format a counterexample for a terminal: its input rows, then the expected and actual results."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from fileslab.core.models import Table
from fileslab.core.text import format_count, get_display_width
from fileslab.golden.box import build_grid
from fileslab.grading.columns import select_columns
from fileslab.grading.grade import Counterexample, Grade
from fileslab.reporting.messages import grades
from fileslab.reporting.messages.counterexamples import (
    MAX_DISPLAYED_ROWS,
    TIE_ORDER_NOTE,
    CellPositions,
    find_differing_cells,
    has_edits,
    project_inputs,
    trim_to_differences,
)
from fileslab.reporting.terminal.boxes import fit_grid, style_box_line
from fileslab.reporting.terminal.console import (
    BOLD,
    DIM,
    ERROR,
    Line,
    build_line,
    get_terminal_width,
    wrap_text,
)


def format_counterexample(counterexample: Counterexample) -> list[Line]:
    legend = " A * marks a value that was edited." if has_edits(counterexample) else ""
    lines = wrap_text(f"It goes wrong on this made-up data.{legend}", DIM, 1)
    lines += _join_side_by_side(
        [
            _format_titled_box(source.name, source.table, source.edited_cells, marker="*")
            for source in project_inputs(counterexample)
        ]
    )
    grade = grades.select_displayed_grade(counterexample.grade)
    if not (grade.expected and grade.actual):
        message = grades.format_error(grade) or grades.summarize_grade(grade).capitalize()
        boxes = _join_side_by_side(
            [_format_titled_box("Expected", counterexample.expected, ())]
            if counterexample.expected.columns
            else []
        )
        return [*lines, *boxes, *wrap_text(f"Yours: {message.partition('\n')[0]}", ERROR, 1)]
    lines += _format_result_pair(trim_to_differences(grade))
    return lines + ([] if counterexample.fails_as_written else wrap_text(TIE_ORDER_NOTE, DIM, 1))


def _format_result_pair(grade: Grade) -> list[Line]:
    """Return the expected and actual results of `grade` as boxes.

    If they do not fit side by side, only the first column and the differing columns are shown.
    """
    expected, actual = grade.expected, grade.actual
    assert expected and actual
    marked_cells, title = find_differing_cells(grade), f"Expected {grade.table_name}".strip()
    full_boxes = [
        _format_titled_box(title, expected, marked_cells[0]),
        _format_titled_box("Yours", actual, marked_cells[1]),
    ]
    column_indexes = sorted({0, *(index for cells in marked_cells for _, index in cells)})
    lines = _join_side_by_side(full_boxes)
    if len(lines) == max(map(len, full_boxes)) or not any(marked_cells):
        return lines
    expected_cells, actual_cells = (
        [(row, column_indexes.index(index)) for row, index in cells] for cells in marked_cells
    )
    title_suffix = " (some columns)" if len(column_indexes) < len(actual.columns) else ""
    return _join_side_by_side(
        [
            _format_titled_box(
                title + title_suffix, select_columns(expected, column_indexes), expected_cells
            ),
            _format_titled_box("Yours", select_columns(actual, column_indexes), actual_cells),
        ]
    )


def _format_titled_box(
    title: str, table: Table, marked_cells: CellPositions, marker: str = ""
) -> list[Line]:
    """Return `table` as a box below `title`, with `marker` appended to each of `marked_cells`."""
    full_grid = build_grid(replace(table, rows=table.rows[:MAX_DISPLAYED_ROWS], digest=None))
    rows = [
        [
            text + marker if (row_index, column_index) in marked_cells else text
            for column_index, text in enumerate(row)
        ]
        for row_index, row in enumerate(full_grid.rows)
    ]
    fitted_grid, column_indexes = fit_grid(
        replace(full_grid, rows=rows),
        get_terminal_width(),
        {column_index for _, column_index in marked_cells},
    )
    text_lines = fitted_grid.render_lines()
    lines = [build_line((title, BOLD)), *map(style_box_line, text_lines[:2])]
    for row_index, text in enumerate(text_lines[3:], -1):
        # Positions after the ellipsis column are shifted by one.
        marked_columns = [
            position + (position != column_index)
            for position, column_index in enumerate(column_indexes)
            if (row_index, column_index) in marked_cells
        ]
        lines.append(style_box_line(text, marked_columns=marked_columns))
    is_truncated = len(rows) < table.row_count
    count_note = f"  {format_count(table.row_count, 'row')}"
    if is_truncated:
        count_note += f" ({len(rows)} shown)"
    if is_truncated or not rows:
        lines.append(build_line((count_note, DIM)))
    return lines


def _join_side_by_side(boxes: Sequence[list[Line]]) -> list[Line]:
    """Return `boxes` arranged in rows, with as many in each row as the terminal's width allows."""

    def measure_line(line: Line) -> int:
        return sum(get_display_width(text) for text, _ in line)

    rows: list[list[Line]] = []
    for box in boxes:
        used_width = max(map(measure_line, rows[-1])) + 2 if rows else 0
        if not rows or used_width + max(map(measure_line, box)) > (get_terminal_width() or 100):
            rows.append(box)
        else:
            pairs = zip_longest(rows[-1], box, fillvalue=())
            rows[-1] = [
                (*left, (" " * (used_width - measure_line(left)), ""), *right)
                for left, right in pairs
            ]
    return [line for row in rows for line in row]
