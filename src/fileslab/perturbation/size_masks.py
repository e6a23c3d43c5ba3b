"""Deriving masks for compressor-dependent values: perturb the sizes and compare the results."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from fileslab.core.models import (
    EXTENDED_ROW_LIMIT,
    Cell,
    Output,
    Row,
    RowLimit,
    Script,
    ScriptRun,
    SizeMask,
    Table,
)
from fileslab.execution.executor import Executor
from fileslab.golden.quantities import QUANTITY_PATTERN
from fileslab.perturbation.size_macros import (
    SIZE_COLUMNS,
    find_size_readers,
    run_with_perturbed_sizes,
)
from fileslab.sql import ast, ordering
from fileslab.sql.lexer import get_token_keys
from fileslab.sql.parser import (
    RewriteError,
    parse_expression,
)
from fileslab.sql.rewrite import rewrite, rewrite_statement
from fileslab.sql.statement_info import describe_statement

type ScriptSizeMasks = Mapping[int, frozenset[SizeMask]]
"""The masks of each result, by the statement's ordinal among those that can read a size."""
type CellMask = frozenset[int | None]
"""The indexes of the numbers in a cell that are sizes. None means the whole cell."""

# "x" keeps the real sizes, to detect nondeterministic values. NULL propagates to any value computed
# from a size, however it is rounded. The powers change both sizes and their ratios, up and down.
_FORMULAS = ("x", "NULL", "pow(x, 1.07)", "pow(x, 0.93)")
# A filter on a size stored in a table can't be removed. With this formula it selects the same rows.
_INCREMENT_FORMULA = "x + 1"
_WHOLE_CELL: CellMask = frozenset({None})


def compute_size_fingerprint(script: Script) -> str:
    """Return a hash of the SQL that determines the masks of `script`, or "" if it reads no size."""
    if not (readers := find_size_readers(script)):
        return ""
    token_keys = [
        list(map(get_token_keys, statement.sql_texts))
        for index, statement in enumerate(script.statements[: readers[-1] + 1])
        if index in readers or script.reads_request_log or describe_statement(statement.code).effect
    ]
    return hashlib.sha256(ascii(token_keys).encode()).hexdigest()[:12]


def run_with_size_masks(
    executor: Executor, script: Script, masks: ScriptSizeMasks | None
) -> tuple[ScriptRun, ScriptSizeMasks]:
    """Run `script` and attach `masks` to its results. If `masks` is None, derive them first."""
    readers = find_size_readers(script)
    outputs = list(executor.run(script, get_row_limits(script, masks or {})))
    if masks is None:
        masks = _derive_masks(executor, ScriptRun(script, tuple(outputs))) if readers else {}
        masked_outputs = (outputs[readers[ordinal]] for ordinal in masks)
        if any(isinstance(table, Table) and table.digest for table in masked_outputs):
            return run_with_size_masks(executor, script, masks)
    for ordinal, index in enumerate(readers):
        if isinstance(table := outputs[index], Table) and ordinal in masks:
            outputs[index] = replace(table, size_masks=masks[ordinal])
    return ScriptRun(script, tuple(outputs)), masks


def get_row_limits(script: Script, masks: ScriptSizeMasks) -> dict[int, RowLimit]:
    """Return the row limit for each statement of `script` that has `masks`, by index.

    A digest can exclude only whole columns, so a result with finer masks keeps all its rows.
    """
    return {
        index: EXTENDED_ROW_LIMIT
        if has_partial_column_mask(result_masks)
        else RowLimit(excluded_columns=frozenset(mask.column for mask in result_masks))
        for ordinal, index in enumerate(find_size_readers(script))
        if (result_masks := masks.get(ordinal))
    }


def has_partial_column_mask(masks: Iterable[SizeMask]) -> bool:
    """Return whether any of `masks` covers less than a whole column."""
    return any(mask != SizeMask(mask.column) for mask in masks)


def _derive_masks(executor: Executor, run: ScriptRun) -> ScriptSizeMasks:
    script, readers = run.script, find_size_readers(run.script)
    tables = {index: table for index in readers if isinstance(table := run.outputs[index], Table)}
    # A boolean is an assertion, such as "smaller than the JSON", so it is never masked.
    limits = {
        index: EXTENDED_ROW_LIMIT
        for index in tables
        if {column.type for column in tables[index].columns} != {"boolean"}
    }

    is_stored = any(describe_statement(script.statements[index].code).effect for index in readers)
    formulas = (*_FORMULAS, _INCREMENT_FORMULA) if is_stored else _FORMULAS

    def run_formulas(variant: Script) -> dict[int, list[Output]]:
        """Return, by statement index, a baseline output followed by one output per formula."""
        if variant != script or any(tables[index].digest for index in limits):
            return run_with_perturbed_sizes(executor, variant, ("x", *formulas), limits)
        perturbed = run_with_perturbed_sizes(executor, script, formulas, limits)
        return {index: [tables[index], *outputs] for index, outputs in perturbed.items()}

    results = run_formulas(unfiltered := _remove_size_filters(script))
    failed = [index for index in limits if not isinstance(results[index][0], Table)]
    if failed and unfiltered != script:
        results |= {
            index: outputs for index, outputs in run_formulas(script).items() if index in failed
        }
    masks = {
        readers.index(index): frozenset(_find_result_masks(tables[index], results[index]))
        for index in limits
    }
    return {ordinal: result_masks for ordinal, result_masks in masks.items() if result_masks}


def _remove_size_filters(script: Script) -> Script:
    """Return `script` without the filters and sort keys that use a size.

    With them, perturbed sizes would select different rows, and every column would seem to change.
    """
    size_names = set(SIZE_COLUMNS)

    def uses_size(tree: ast.Tree) -> bool:
        return any(column.name in size_names for column in ast.find_all(tree, ast.ColumnRef))

    def relax_condition(condition: ast.Expression | None) -> bool:
        if not (condition and uses_size(condition)):
            return False
        if isinstance(condition, ast.Conjunction) and condition.type == "CONJUNCTION_AND":
            return bool(sum(map(relax_condition, condition.children)))
        condition.replace_with(parse_expression("true"))
        return True

    def is_sorted_by_size(query: ast.Query, items: Sequence[ast.Expression]) -> bool:
        for key in ordering.get_sort_keys(query):
            position = ast.get_integer(key)
            sorted_by = items[position - 1 : position] if position else key
            if uses_size(items if isinstance(key, ast.Star) else sorted_by):
                return True
        return False

    def transform(node: ast.Node) -> bool:
        if isinstance(node, ast.Function | ast.Join):
            return relax_condition(
                node.filter if isinstance(node, ast.Function) else node.condition
            )
        if not isinstance(node, ast.Query):
            return False
        items, conditions = [], []
        if isinstance(node, ast.Select):
            items, conditions = node.select_list, [node.where_clause, node.having, node.qualify]
        size_names.update(item.alias.lower() for item in items if item.alias and uses_size(item))
        is_changed = bool(sum(map(relax_condition, conditions)))
        if not is_sorted_by_size(node, items):
            return is_changed
        node.modifiers = [item for item in node.modifiers if isinstance(item, ast.Distinct)]
        return True

    statements = list(script.statements)
    for index in find_size_readers(script):
        with suppress(RewriteError):
            statements[index] = rewrite_statement(
                statements[index], lambda sql: rewrite(sql, transform)
            )
    return replace(script, statements=tuple(statements))


def _find_result_masks(actual: Table, outputs: Sequence[Output]) -> Iterator[SizeMask]:
    """Yield the masks for `actual`. `outputs` has a baseline, then one output per formula."""
    if not isinstance(baseline := outputs[0], Table):
        return
    if len(baseline.columns) != len(actual.columns):
        return
    shape = baseline.row_count, len(baseline.columns)
    _, rerun_rows, null_rows, *perturbed = (
        output.rows
        if isinstance(output, Table) and (output.row_count, len(output.columns)) == shape
        else ()
        for output in outputs
    )
    if not null_rows and len(outputs) > 1 + len(_FORMULAS):
        # A filter uses a size, so only `_INCREMENT_FORMULA` selected the same rows.
        perturbed = perturbed[-1:]
    perturbed = list(filter(None, perturbed))

    def is_column_changed(rows: Sequence[Row], index: int) -> bool:
        return Counter(row[index] for row in rows) != Counter(row[index] for row in baseline.rows)

    changed_indexes = [
        index
        for index in range(len(baseline.columns))
        if any(is_column_changed(rows, index) for rows in perturbed)
    ]

    def sort_rows(rows: Sequence[Row]) -> list[Row]:
        """Sort `rows` by the unchanged columns, since perturbed sizes may reorder them."""
        return sorted(
            rows,
            key=lambda row: repr(
                [cell for index, cell in enumerate(row) if index not in changed_indexes]
            ),
        )

    baseline_rows, *others = map(sort_rows, (baseline.rows, null_rows, *perturbed))
    for index in changed_indexes:
        if not is_column_changed(rerun_rows, index) and actual.columns[index].type != "boolean":
            cells, null_cells, *perturbed_columns = (
                [row[index] for row in rows] for rows in (baseline_rows, *others)
            )
            cell_masks = _find_column_masks(cells, null_cells, perturbed_columns)
            masks_by_row = dict(zip(baseline_rows, cell_masks, strict=True))
            yield from _transfer_masks(actual, baseline, index, masks_by_row)


def _find_column_masks(
    cells: Sequence[Cell], null_cells: Sequence[Cell], perturbed_columns: Sequence[Sequence[Cell]]
) -> Iterator[CellMask]:
    """Yield a mask for each of `cells`. `null_cells` is the same column with NULL sizes."""
    counts = Counter(cells)
    other_counts = [Counter(column) for column in (null_cells, *perturbed_columns) if column]
    for index, cell in enumerate(cells):
        is_stable = all(other[cell] >= counts[cell] for other in other_counts)
        becomes_null = bool(null_cells) and null_cells[index] is None
        yield (
            frozenset()
            if is_stable
            else _find_cell_mask(
                cell, [column[index] for column in perturbed_columns], becomes_null
            )
        )


def _transfer_masks(
    actual: Table, baseline: Table, column_index: int, masks_by_row: Mapping[Row, CellMask]
) -> Iterator[SizeMask]:
    """Yield one column's masks for `actual`, whose rows may be a subset of those of `baseline`."""
    rows = (
        baseline.rows if actual.digest and actual.row_count == baseline.row_count else actual.rows
    )
    distinct_masks = set(filter(None, masks_by_row.values()))
    default_mask = distinct_masks.pop() if len(distinct_masks) == 1 else _WHOLE_CELL
    cell_masks = {
        row_index: masks_by_row.get(row, default_mask)
        for row_index, row in enumerate(rows)
        if row[column_index] is not None
    }
    if baseline.digest or len(rows) < actual.row_count:
        yield SizeMask(column_index)
    elif len(patterns := set(cell_masks.values())) == 1:
        yield from (SizeMask(column_index, None, number_index) for number_index in patterns.pop())
    else:
        yield from (
            SizeMask(column_index, row_index, number_index)
            for row_index in cell_masks
            for number_index in cell_masks[row_index]
        )


def _find_cell_mask(cell: Cell, perturbed_cells: Sequence[Cell], becomes_null: bool) -> CellMask:
    if not isinstance(cell, str) or all(other == cell for other in perturbed_cells):
        return _WHOLE_CELL if cell is not None and becomes_null else frozenset()
    templates = {QUANTITY_PATTERN.sub("#", str(value)) for value in (cell, *perturbed_cells)}
    if len(templates) > 1 or templates <= {"#", "-#"}:
        return _WHOLE_CELL
    numbers = zip(
        *(QUANTITY_PATTERN.findall(str(value)) for value in (cell, *perturbed_cells)), strict=False
    )
    return frozenset(index for index, values in enumerate(numbers) if len(set(values)) > 1)
