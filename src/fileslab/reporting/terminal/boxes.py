"""Format outputs for a terminal: boxes fitted to its width, and diffs between outputs."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from fileslab.core.models import RenderedOutput, Statement, Table, TextOutput
from fileslab.core.text import format_count, get_display_width
from fileslab.golden.box import Grid, build_grid, format_footer
from fileslab.golden.cells import GAP_CELL, format_cell
from fileslab.golden.diff import (
    RowChange,
    diff_lines,
    diff_rows,
    get_comparable_tables,
    truncate_around_difference,
)
from fileslab.reporting.terminal.console import (
    DIM,
    ERROR,
    SUCCESS,
    Line,
    Span,
    build_line,
    get_terminal_width,
)

_MARK_STYLES = {"-": ERROR, "+": SUCCESS, "~": "bold reverse", " ": ""}
_MIN_COLUMN_WIDTH = 18
_MAX_CHANGES = 12


def format_output_lines(
    output: RenderedOutput, max_rows: int | None, margin: int = 0
) -> list[Line]:
    max_width = (
        None if (terminal_width := get_terminal_width()) is None else terminal_width - margin
    )
    if isinstance(output, Table):
        return format_table_lines(output, max_width, max_rows)
    text_lines = output.text.split("\n")
    if output.kind == "error":
        return [build_line((text, ERROR)) for text in text_lines]
    return [
        build_line(
            truncate_to_width(text, max_width) if max_width and is_diagram(text_lines) else text
        )
        for text in text_lines
    ]


def is_diagram(text_lines: Sequence[str]) -> bool:
    """Return whether `text_lines` start with box-drawing rules, and so must not be wrapped."""
    return any("─" in text for text in text_lines[:5])


def format_table_lines(
    table: Table, max_width: int | None, max_rows: int | None, *, show_count: bool = True
) -> list[Line]:
    """Return `table` as a box limited to `max_width` and about `max_rows`. None means no limit."""
    full_grid, notes = (
        build_grid(table),
        [text.strip() for text in format_footer(table) if show_count],
    )
    if max_rows and len(full_grid.rows) > max_rows + 1:
        half_count, gap_row = max_rows // 2, [GAP_CELL] * len(full_grid.names)
        full_grid = replace(
            full_grid, rows=[*full_grid.rows[:half_count], gap_row, *full_grid.rows[-half_count:]]
        )
        notes = [f"{format_count(table.row_count, 'row')} ({half_count * 2} shown)"]
    fitted_grid, column_indexes = fit_grid(full_grid, max_width)
    if len(column_indexes) < len(full_grid.names):
        notes.append(
            f"{format_count(len(full_grid.names), 'column')} ({len(column_indexes)} shown)"
        )
    footer_lines = [build_line((f"  {', '.join(notes)}", DIM))] if notes else []
    return [*map(style_box_line, fitted_grid.render_lines()), *footer_lines]


def truncate_to_width(text: str, max_width: int) -> str:
    if get_display_width(text) <= max_width:
        return text
    text = text[:max_width]
    while get_display_width(text) >= max_width:
        text = text[:-1]
    return text + "…"


def fit_grid(
    full_grid: Grid, max_width: int | None, priority_columns: Collection[int] = ()
) -> tuple[Grid, list[int]]:
    """Return `full_grid` fitted to `max_width`, and the indexes of the columns that remain.

    Long cells are truncated. If that is not enough, columns are omitted from the middle outward,
    with `priority_columns` last.
    """
    widths, column_indexes = full_grid.compute_widths(), list(range(len(full_grid.names)))

    def compute_total_width(cell_width: int) -> int:
        return sum(min(widths[index], cell_width) + 3 for index in column_indexes) + (
            1 if len(column_indexes) == len(widths) else 5
        )

    if max_width is None or compute_total_width(max(widths)) <= max_width:
        return full_grid, column_indexes
    middle = len(column_indexes) / 2
    for index in sorted(
        column_indexes,
        key=lambda index: (index in priority_columns, index == 0, abs(index - middle)),
    ):
        if len(column_indexes) > 1 and compute_total_width(_MIN_COLUMN_WIDTH) > max_width:
            column_indexes.remove(index)
    cell_width = next(
        (
            cell_width
            for cell_width in range(max_width, 2, -1)
            if compute_total_width(cell_width) <= max_width
        ),
        2,
    )
    gap_position = next(
        (position for position, index in enumerate(column_indexes) if position != index),
        len(column_indexes),
    )

    def fit_row(row_cells: Sequence[str], placeholder: str) -> list[str]:
        cells = [truncate_to_width(row_cells[index], cell_width) for index in column_indexes]
        return (
            cells
            if len(column_indexes) == len(widths)
            else [*cells[:gap_position], placeholder, *cells[gap_position:]]
        )

    numeric = [full_grid.is_numeric[index] for index in column_indexes]
    if len(column_indexes) < len(widths):
        numeric.insert(gap_position, False)
    rows = [fit_row(row, "…") for row in full_grid.rows]
    names, types = fit_row(full_grid.names, "…"), fit_row(full_grid.types, "")
    return Grid(names, types, numeric, rows), column_indexes


def style_box_line(text: str, style: str = "", marked_columns: Collection[int] = ()) -> Line:
    """Return the box line `text` with its cells in `style` and `marked_columns` inverted."""
    if not text.startswith("│"):
        return ((text, DIM),)
    spans: list[Span] = [("│", DIM)]
    for index, cell in enumerate(text.split("│")[1:-1]):
        default_style = DIM if cell.strip() in ("NULL", "<masked>") else ""
        spans += [
            (cell, _MARK_STYLES["~"] if index in marked_columns else style or default_style),
            ("│", DIM),
        ]
    return tuple(spans)


def format_output_diff(
    expected: RenderedOutput | None, actual: RenderedOutput | None, statement: Statement | None
) -> list[Line]:
    """Return a diff of `expected` and `actual` if they are comparable, else each output in turn."""
    if isinstance(expected, TextOutput) and isinstance(actual, TextOutput):
        marked_lines = diff_lines(expected, actual)
        indexes = _select_context_indexes([mark for mark, _ in marked_lines], 3 * _MAX_CHANGES)
        rows = ((" ", "…") if index is None else marked_lines[index] for index in indexes)
        return [
            build_line((f"{mark} {truncate_to_width(text, 400)}", _MARK_STYLES[mark]))
            for mark, text in rows
        ]
    if (tables := get_comparable_tables(expected, actual)) and tables[0].columns == tables[
        1
    ].columns:
        changes = diff_rows(*tables, statement)
        return (
            _format_diff_box(tables[1], changes)
            if any(change.symbol != " " for change in changes)
            else []
        )
    lines: list[Line] = []
    for mark, output in ("-", expected), ("+", actual):
        output_box = format_output_lines(output, 6, margin=4)[: 3 * _MAX_CHANGES] if output else []
        lines += [((f"{mark} ", _MARK_STYLES[mark]), *line) for line in output_box]
    return lines


def _format_diff_box(table: Table, changes: Sequence[RowChange]) -> list[Line]:
    indexes = _select_context_indexes([change.symbol for change in changes], _MAX_CHANGES)
    visible_changes = [None if index is None else changes[index] for index in indexes]
    rows = [
        _format_change_cells(change) if change else [GAP_CELL] * len(table.columns)
        for change in visible_changes
    ]
    changed_columns = {
        index for change in visible_changes if change for index in change.changed_columns
    }
    full_grid = replace(build_grid(replace(table, rows=(), digest=None)), rows=rows)
    fitted_grid, column_indexes = fit_grid(
        full_grid, (get_terminal_width() or 164) - 4, changed_columns
    )
    text_lines = fitted_grid.render_lines()
    lines = [(("  ", ""), *style_box_line(text)) for text in text_lines]
    for line_index, change in enumerate(visible_changes, 4):
        if change and change.symbol != " ":
            # Positions after the ellipsis column are shifted by one.
            marked_columns = [
                position + (position != index)
                for position, index in enumerate(column_indexes)
                if index in change.changed_columns
            ]
            style = "" if change.changed_columns else _MARK_STYLES[change.symbol]
            lines[line_index] = (
                (f"{change.symbol} ", style or "bold"),
                *style_box_line(text_lines[line_index], style, marked_columns),
            )
    return lines


def _format_change_cells(change: RowChange) -> list[str]:
    cells = [format_cell(cell) for cell in change.actual or change.expected or ()]
    if change.expected and change.actual:
        for index in change.changed_columns:
            cells[index] = " → ".join(
                truncate_around_difference(change.expected[index], change.actual[index])
            )
    return cells


def _select_context_indexes(marks: Sequence[str], max_changes: int) -> list[int | None]:
    """Return the indexes of the first `max_changes` changes in `marks` and of their context.

    None represents each run of omitted indexes.
    """
    changed_indexes = [index for index, mark in enumerate(marks) if mark != " "][:max_changes]
    context_indexes = {
        neighbor for index in changed_indexes for neighbor in range(index - 2, index + 3)
    }
    indexes: list[int | None] = []
    for index in range(len(marks)):
        if index in context_indexes:
            indexes.append(index)
        elif indexes[-1:] != [None]:
            indexes.append(None)
    return indexes
