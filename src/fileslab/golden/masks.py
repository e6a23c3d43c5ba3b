"""Mask the machine-dependent parts of an output, so that it can be stored in a golden."""

import re
from dataclasses import replace

from fileslab.core.models import (
    MASKED,
    Cell,
    ExecutionError,
    RenderedOutput,
    Statement,
    Table,
    TextOutput,
)
from fileslab.golden.quantities import mask_quantities

_PLAN_METRICS = re.compile(
    r"(?P<label>(?:Total Time|Data Read|Data Written|Optimizer|Planner): +)[\d.,]+ ?[A-Za-zµ]+"
    r"|(?P<rows>(?:\d rows?|│) +)[\d.]+(?:µs|ms|s)(?= │)"
)
_JSON_PLAN_METRICS = re.compile(
    r'("\w*(?:bytes|memory|size|operations|tim(?:e|ing))\w*": )[\d.e+-]+'
    r'|("\w+": )\d[\d.]*(?:\.\d+|e-\d+)'
)
_OS_ERROR_MESSAGE = re.compile(
    r"""^(.*IO Error: (?:Cannot|Could not|Failed to) [a-z ]+? )("[^"\n]*"|'[^'\n]*'): .*""",
    re.DOTALL,
)


def to_rendered_output(output: RenderedOutput | ExecutionError) -> RenderedOutput:
    """Return `output` unmasked, with an error converted to text."""
    if not isinstance(output, ExecutionError):
        return output
    return TextOutput("error", output.printed + output.message)


def mask_output(statement: Statement, output: RenderedOutput | ExecutionError) -> RenderedOutput:
    """Return `output` with the masks of `statement` and all automatic masks applied."""
    if isinstance(output, Table):
        return _mask_table(statement, output)
    if isinstance(output, ExecutionError):
        kind, fragment = statement.declared_error
        if fragment and statement.matches_declared_error(output):
            return TextOutput("error", f"{output.printed}{kind}: … {fragment} …")
        return TextOutput("error", output.printed + mask_message(output.message))
    return TextOutput("plan", mask_plan(output.text)) if output.kind == "plan" else output


def _mask_table(statement: Statement, table: Table) -> Table:
    masked_columns = {
        index
        for index, column in enumerate(table.columns)
        if statement.is_column_masked(column.name)
    }
    if not masked_columns and not table.size_masks:
        return table
    cell_masks = group_size_masks_by_cell(table)

    def mask_cell(row_index: int, column_index: int, cell: Cell) -> Cell:
        number_indexes = cell_masks.get((row_index, column_index), ())
        if not isinstance(cell, str):
            return cell
        if column_index in masked_columns or None in number_indexes:
            return MASKED
        return mask_quantities(cell, number_indexes, MASKED.value) if number_indexes else cell

    rows = (
        tuple(mask_cell(row_index, *pair) for pair in enumerate(row))
        for row_index, row in enumerate(table.rows)
    )
    return replace(table, rows=tuple(rows))


def group_size_masks_by_cell(table: Table) -> dict[tuple[int, int], set[int | None]]:
    """Return the indexes of the numbers to mask in `table`, by row index and column index.

    An index of None means the whole cell.
    """
    cell_masks: dict[tuple[int, int], set[int | None]] = {}
    for mask in table.size_masks:
        for row in range(len(table.rows)) if mask.row is None else [mask.row]:
            cell_masks.setdefault((row, mask.column), set()).add(mask.number_index)
    return cell_masks


def mask_message(message: str) -> str:
    """Return the I/O error `message` with the operating system's text masked and / in its path."""
    if not (match := _OS_ERROR_MESSAGE.match(message)):
        return message
    path = match[2].replace("\\", "/")
    return f"{match[1]}{path}: {MASKED.value}"


def mask_plan(plan: str) -> str:
    """Return the analyzed `plan` with its timings and byte counts masked."""
    if plan.lstrip().startswith("{"):
        return _JSON_PLAN_METRICS.sub(lambda match: (match[1] or match[2]) + MASKED.value, plan)
    if "Total Time" not in plan:
        return plan

    def mask_metric(match: re.Match[str]) -> str:
        label = (match["label"] or match["rows"]).rstrip()
        return f"{label} {MASKED.value.rjust(len(match[0]) - len(label) - 1)}"

    return _PLAN_METRICS.sub(mask_metric, plan)
