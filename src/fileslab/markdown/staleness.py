"""Decide whether the unmasked values on a page are current, allowing masked values to drift."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from fileslab.core.models import (
    Cell,
    ExecutionError,
    RenderedOutput,
    SizeMask,
    Statement,
    Table,
    TextOutput,
)
from fileslab.golden.box import parse_box
from fileslab.golden.compare import RowComparator, are_outputs_equal
from fileslab.golden.floats import are_cells_equal
from fileslab.golden.masks import group_size_masks_by_cell, mask_message, mask_output, mask_plan
from fileslab.golden.quantities import QUANTITY_PATTERN, mask_quantities, parse_quantities
from fileslab.markdown.blocks import format_fence, format_output_block, split_display_lines
from fileslab.markdown.shown_tables import is_box, parse_result_box
from fileslab.markdown.truncated_tables import expand_box

MAX_RELATIVE_DRIFT = 0.05
# A chunk of 316 bytes on Linux has 363 on Windows, so any size may also drift by this fraction of
# the largest size in its column.
MAX_DRIFT_OF_COLUMN_MAXIMUM = 0.01


def parse_output_block(
    lines: list[str], output: RenderedOutput, row_limit: int | None
) -> RenderedOutput | None:
    """Return the output that `lines` show, or None unless `update` would format it that way.

    Rows that `row_limit` omits are taken from `output`.
    """
    body = lines[1:-1]
    if isinstance(output, TextOutput):
        return (
            TextOutput(output.kind, "\n".join(body))
            if format_fence("text", body) == lines
            else None
        )
    table = None
    if row_limit and row_limit < output.row_count and is_box(body):
        table = (box := parse_result_box(body)) and expand_box(box, output)
    else:
        with suppress(ValueError):
            box_table = parse_box([line for line in body if not line.startswith(" ")])
            table = replace(box_table, digest=output.digest)
    return table if table and format_output_block(table, row_limit) == lines else None


def is_current(
    page_output: RenderedOutput, statement: Statement, output: RenderedOutput | ExecutionError
) -> bool:
    """Return whether `page_output` matches `output`, within the drift allowed for masked values."""
    if isinstance(page_output, TextOutput):
        return not isinstance(output, Table) and _is_current_text(page_output, statement, output)
    if not isinstance(output, Table):
        return False
    column_masks = frozenset(SizeMask(mask.column) for mask in output.size_masks)
    tables = page_output, output
    old, new = (mask_output(statement, replace(table, size_masks=column_masks)) for table in tables)
    if not are_outputs_equal(old, new, statement):
        return False
    row_pairs = zip(*(_sort_row_indexes(table, statement, output) for table in tables), strict=True)
    is_within_tolerance = build_cell_predicate(output, statement)
    return all(
        is_within_tolerance(page_output.rows[page_row_index][mask.column], row_index, mask.column)
        for page_row_index, row_index in row_pairs
        for mask in column_masks
    )


def build_cell_predicate(table: Table, statement: Statement) -> Callable[[Cell, int, int], bool]:
    """Return a test of whether a page's cell is current for a row index and column of `table`."""
    cell_masks = group_size_masks_by_cell(table)
    tolerances = {
        column_index: MAX_DRIFT_OF_COLUMN_MAXIMUM * _get_max_size(table, column_index, cell_masks)
        for column_index in {mask.column for mask in table.size_masks}
    }
    return lambda page_cell, row_index, column_index: _is_within_tolerance(
        page_cell,
        table,
        row_index,
        column_index,
        statement,
        cell_masks.get((row_index, column_index), ()),
        tolerances.get(column_index, 0),
    )


def _get_max_size(
    table: Table, column_index: int, cell_masks: Mapping[tuple[int, int], object]
) -> float:
    cells = (
        str(row[column_index])
        for row_index, row in enumerate(table.rows)
        if (row_index, column_index) in cell_masks
    )
    return max((size for cell in cells for size, _ in parse_quantities(cell)[:1]), default=0)


def _sort_row_indexes(table: Table, statement: Statement, actual: Table) -> list[int]:
    """Return the row indexes of `table` in comparison order.

    Under `order: any`, rows are sorted by their unmasked cells, and sizes only break ties.
    """
    comparator, size_columns = (
        RowComparator.from_table(actual, statement),
        {mask.column for mask in actual.size_masks},
    )

    def get_sort_key(row_index: int) -> tuple[str, list[list[tuple[float, float]]]]:
        row = table.rows[row_index]
        cells = enumerate(zip(comparator.round_floats(row, 5), table.columns, strict=True))
        unmasked = [
            cell
            for index, (cell, column) in cells
            if not (index in size_columns or statement.is_column_masked(column.name))
        ]
        return repr(unmasked), [parse_quantities(str(row[index])) for index in sorted(size_columns)]

    indexes = range(len(table.rows))
    if statement.any_order and size_columns:
        return sorted(indexes, key=get_sort_key)
    return list(indexes)


def _is_current_text(
    page_output: TextOutput, statement: Statement, output: TextOutput | ExecutionError
) -> bool:
    if isinstance(output, ExecutionError):
        kind, fragment = statement.declared_error
        if fragment:
            prefix = "\n".join(split_display_lines(output.printed + kind))
            return page_output.text.startswith(prefix) and fragment in page_output.text
        output = TextOutput("error", output.printed + output.message)
    mask = {"plan": mask_plan, "error": mask_message}.get(output.kind, str)
    old, new = (
        TextOutput(output.kind, mask("\n".join(split_display_lines(text))))
        for text in (page_output.text, output.text)
    )
    return are_outputs_equal(old, new)


def is_current_cell(
    page_cell: Cell, table: Table, row_index: int, column_index: int, statement: Statement
) -> bool:
    """Return whether `page_cell` matches the cell of `table` at `row_index` and `column_index`."""
    size_indexes = group_size_masks_by_cell(table).get((row_index, column_index), ())
    return _is_within_tolerance(
        page_cell, table, row_index, column_index, statement, size_indexes, 0
    )


def _is_within_tolerance(
    page_cell: Cell,
    table: Table,
    row_index: int,
    column_index: int,
    statement: Statement,
    size_indexes: Collection[int | None],
    absolute_tolerance: float,
) -> bool:
    """Return whether `page_cell` matches the cell of `table`.

    `size_indexes` selects the numbers in the cell that may drift. None selects the whole cell.
    """
    actual, column = table.rows[row_index][column_index], table.columns[column_index]
    if not (isinstance(page_cell, str) and isinstance(actual, str) and page_cell):
        return page_cell == actual
    if statement.is_column_masked(column.name):
        return True
    if None not in size_indexes:
        old, new = (mask_quantities(text, size_indexes, "#") for text in (page_cell, actual))
        if not are_cells_equal(old, new, column.shape, statement.tolerance):
            return False
    elif QUANTITY_PATTERN.sub("#", page_cell) != QUANTITY_PATTERN.sub("#", actual):
        # A bar chart or a checksum has no size to compare, but a number must remain a number.
        words = (word.strip("%(),.x") for word in actual.split())
        return not column.is_numeric and not any(map(QUANTITY_PATTERN.fullmatch, words))
    quantity_pairs = zip(parse_quantities(page_cell), parse_quantities(actual), strict=False)
    return all(
        abs(old - new) <= max(MAX_RELATIVE_DRIFT * new, step * 1.001, absolute_tolerance)
        for index, ((old, _), (new, step)) in enumerate(quantity_pairs)
        if None in size_indexes or index in size_indexes
    )
