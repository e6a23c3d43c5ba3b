"""Format and expand boxes that omit rows or columns, or have the short form of a DESCRIBE."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fileslab.core.models import HEAD_TAIL_ROW_COUNT, Cell, Column, Digest, Table
from fileslab.core.text import format_count
from fileslab.golden.box import build_grid, format_footer
from fileslab.golden.cells import GAP_CELL, parse_cell, unquote
from fileslab.markdown.shown_cells import render_cell
from fileslab.markdown.shown_tables import ShownTable, is_box, is_type_name, parse_result_box

_ELLIPSIS = "…"
_DESCRIBE_COLUMNS = ["column_name", "column_type", "null", "key", "default"]


def expand_box(box: ShownTable, actual: Table) -> Table | None:
    """Return `box` as a table, with omitted rows, columns and characters taken from `actual`.

    Return None if its row count or column count is inconsistent with `actual`.
    """
    head_rows, tail_rows, names = box.head_rows, box.tail_rows or (), list(box.column_names or ())
    hidden_row_count, hidden_column_count = len(actual.rows) - len(head_rows) - len(tail_rows), 0
    if _ELLIPSIS in names and _ELLIPSIS not in (column.name for column in actual.columns):
        hidden_column_count = len(actual.columns) - len(names) + 1
    if not matches_footer(box.footer, actual) or hidden_row_count < 0 or hidden_column_count < 0:
        return None
    if (hidden_row_count or actual.digest) and box.tail_rows is None:
        return None
    if actual.digest and max(len(head_rows), len(tail_rows)) > HEAD_TAIL_ROW_COUNT:
        return None

    def expand_row(texts: Sequence[str] | None, actual_cells: Sequence[Cell]) -> tuple[Cell, ...]:
        row = list(texts or [_ELLIPSIS] * len(names))
        if hidden_column_count:
            index = names.index(_ELLIPSIS)
            row[index : index + 1] = [_ELLIPSIS] * hidden_column_count
        if len(row) != len(actual_cells):
            return tuple(map(parse_cell, row))
        return tuple(map(_expand_cell, row, actual_cells, strict=True))

    header = (
        expand_row(names, [column.name for column in actual.columns]),
        expand_row(box.column_types, [column.type for column in actual.columns]),
    )
    columns = tuple(
        Column(unquote(str(name)), str(type_name)) for name, type_name in zip(*header, strict=True)
    )
    box_rows = [*head_rows, *[None] * hidden_row_count, *tail_rows]
    rows = map(expand_row, box_rows, actual.rows, strict=True)
    return Table(columns, tuple(rows), actual.digest)


def matches_footer(footer_text: str, actual: Table) -> bool:
    """Return whether the row and column counts in `footer_text` are those of `actual`."""
    actual_counts = {"row": actual.row_count, "column": len(actual.columns)}
    footer_counts = re.findall(r"(>?)(\d+) (row|column)", footer_text)
    return all(
        actual_counts[unit] > int(count) if is_lower_bound else actual_counts[unit] == int(count)
        for is_lower_bound, count, unit in footer_counts
    )


def format_result_box(
    table: Table, head_count: int | None = None, tail_count: int = 0
) -> list[str]:
    """Return the lines of the box for `table`.

    With `head_count`, a gap replaces all but the first `head_count` and last `tail_count` rows.
    """
    if table.digest and head_count is not None:
        head_count, tail_count = (
            min(head_count, HEAD_TAIL_ROW_COUNT),
            min(tail_count, HEAD_TAIL_ROW_COUNT),
        )
    if head_count is None or head_count + tail_count >= table.row_count:
        return build_grid(table).render_lines() + format_footer(table)
    rows = table.rows[:head_count] + table.rows[len(table.rows) - tail_count :]
    box = build_grid(replace(table, rows=rows, digest=None))
    row_texts = [*box.rows[:head_count], [GAP_CELL] * len(table.columns), *box.rows[head_count:]]
    footer_line = f"  {format_count(table.row_count, 'row')} ({len(rows)} shown)"
    return [*replace(box, rows=row_texts).render_lines(), footer_line]


def is_describe_result(table: Table) -> bool:
    """Return whether `table` is the result of a DESCRIBE."""
    return [column.name for column in table.columns[:5]] == _DESCRIBE_COLUMNS


def has_describe_layout(lines: Sequence[str]) -> bool:
    """Return whether the box `lines` has the layout of the CLI's short form of a DESCRIBE."""
    rows = _get_describe_rows(lines)
    has_separator = any(line.lstrip().startswith("├") for line in lines)
    return (
        bool(rows)
        and not has_separator
        and all(any(map(is_type_name, row.split())) for row in rows)
    )


def _get_describe_rows(lines: Sequence[str]) -> list[str]:
    return [line.strip("│ ") for line in lines if line.lstrip().startswith("│")][2:]


def matches_describe_result(lines: Sequence[str], actual: Table) -> bool:
    """Return whether the box `lines` is the CLI's short form of the DESCRIBE result `actual`.

    That form has a title, then the name and type of each column.
    """
    if not is_describe_result(actual):
        return False
    rows = _get_describe_rows(lines)
    patterns = [
        _build_column_pattern(str(row[0]), str(row[1]), row[2], row[4]) for row in actual.rows
    ]
    return len(rows) == len(patterns) and all(map(re.fullmatch, patterns, rows, strict=True))


def _build_column_pattern(name: str, type_name: str, nullable: Cell, default: Cell) -> str:
    type_pattern = "|".join(map(re.escape, (type_name, type_name.partition("(")[0])))
    null_pattern = " +not null" if nullable == "NO" else ""
    default_pattern = f" +default {re.escape(str(default))}" if default else ""
    return rf"{re.escape(name)} +(?i:{type_pattern}){null_pattern}{default_pattern}"


def _expand_cell(text: str, actual: Cell) -> Cell:
    """Return `actual` if `text` is its CLI rendering, whole or truncated, or else parse `text`."""
    rendered = render_cell(actual)
    is_truncated = text.endswith(_ELLIPSIS) and rendered.startswith(text[:-1].rstrip())
    return actual if text == rendered or is_truncated else parse_cell(text)


def parse_recorded_table(lines: Sequence[str]) -> Table | None:
    """Return the result that the box `lines` shows, or None if it is not a box with column types.

    A box with a gap yields the rows above the gap, and needs a row count in its footer.
    """
    box = parse_result_box(lines) if is_box(lines) else None
    if not (box and box.column_names and box.column_types):
        return None
    rows = tuple(tuple(map(parse_cell, row)) for row in box.head_rows)
    table = Table(tuple(map(Column, box.column_names, box.column_types, strict=True)), rows)
    row_count = re.search(r"(\d+) rows", box.footer)
    if box.tail_rows is None:
        return table
    return replace(table, digest=Digest(int(row_count[1]), "")) if row_count else None
