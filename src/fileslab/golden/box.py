"""Render a result as a box, as DuckDB's CLI does, and parse such a box."""

from collections.abc import Sequence
from dataclasses import dataclass

from fileslab.core.models import HEAD_TAIL_ROW_COUNT, Column, Table
from fileslab.core.text import format_count, get_display_width
from fileslab.golden.cells import GAP_CELL, format_cell, parse_cell, unquote

_EMPTY_WIDTH = len("0 rows")


@dataclass(frozen=True)
class Grid:
    """The formatted cells of a box, before padding and borders are added."""

    names: Sequence[str]
    types: Sequence[str]
    is_numeric: Sequence[bool]
    rows: Sequence[Sequence[str]]

    def compute_widths(self) -> list[int]:
        """Return the display width of each column."""
        columns = zip(self.names, self.types, *self.rows, strict=True)
        widths = [max(map(get_display_width, column)) for column in columns]
        return [max(widths[0], _EMPTY_WIDTH)] if len(widths) == 1 and not self.rows else widths

    def render_lines(self) -> list[str]:
        """Return the lines of the box, including its borders."""
        widths = self.compute_widths()

        def render_border(left: str, middle: str, right: str) -> str:
            return left + middle.join("─" * (column_width + 2) for column_width in widths) + right

        def render_row(texts: Sequence[str], *, centered: bool = False) -> str:
            cells = []
            for text, column_width, is_numeric in zip(texts, widths, self.is_numeric, strict=True):
                padding = column_width - get_display_width(text)
                left = (
                    padding // 2 if centered or text == GAP_CELL else padding if is_numeric else 0
                )
                cells.append(" " * left + text + " " * (padding - left))
            return f"│ {' │ '.join(cells)} │"

        header = [
            render_border("┌", "┬", "┐"),
            render_row(self.names, centered=True),
            render_row(self.types, centered=True),
        ]
        body = [render_border("├", "┼", "┤"), *map(render_row, self.rows)] if self.rows else []
        return [*header, *body, render_border("└", "┴", "┘")]


def build_grid(table: Table) -> Grid:
    """Return the formatted cells of `table`, with a gap row if it has a digest."""
    rows = [[format_cell(cell) for cell in row] for row in table.rows]
    if table.digest:
        rows.insert(HEAD_TAIL_ROW_COUNT, [GAP_CELL] * len(table.columns))
    return Grid(
        [format_cell(column.name) for column in table.columns],
        [format_cell(column.type) for column in table.columns],
        [column.is_numeric for column in table.columns],
        rows,
    )


def format_footer(table: Table) -> list[str]:
    """Return a line with the row count of `table`, or no line if it has 1 to 9 rows."""
    return [] if 0 < table.row_count < 10 else [f"  {format_count(table.row_count, 'row')}"]


def parse_box(lines: Sequence[str]) -> Table:
    """Return the table in `lines`, without its gap row. Raise ValueError if they are not a box."""
    if len(lines) < 4 or lines[0][:1] != "┌" or lines[-1][:1] != "└":
        raise ValueError("a box is truncated")
    if len(lines) > 4 and lines[3][:1] != "├":
        raise ValueError("a box has no line below its types")
    names, types, *rows = map(_split_row, [*lines[1:3], *lines[4:-1]])
    if any(len(texts) != len(names) for texts in [types, *rows]):
        raise ValueError("the rows of a box differ in their number of cells")
    return Table(
        tuple(map(Column, map(unquote, names), map(unquote, types), strict=True)),
        tuple(tuple(map(parse_cell, row)) for row in rows if row[0] != GAP_CELL),
    )


def _split_row(line: str) -> list[str]:
    parts = line.rstrip(" ").split("│")
    if len(parts) < 3 or parts[0] or parts[-1]:
        raise ValueError("a line in a box is not a row")
    return [part.strip(" ") for part in parts[1:-1]]
