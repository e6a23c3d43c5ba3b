"""Diagnose why two results of one statement differ, and suggest a fix."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fileslab.core.models import Statement, Table
from fileslab.golden.compare import RowComparator
from fileslab.perturbation.environment import EnvironmentPerturbation
from fileslab.perturbation.reruns import Cause
from fileslab.sql import ast, ordering
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.ordering import LIST_AGGREGATES
from fileslab.sql.parser import (
    format_expression,
    try_parse,
)
from fileslab.sql.rewrite import find_nodes
from fileslab.sql.statement_info import collect_names, describe_statement

COMPRESSED_SIZE_CAUSE: Cause = (
    "the rows or a comparison change with compressed sizes, which differ between systems",
    "Choose and order rows by another column, and leave a wide margin in a comparison.",
)
PYTHON_OUTPUT_CAUSE: Cause = (
    "prints different output in another run",
    "Sort sets, seed random numbers, give time zones, and print no clock, address or path.",
)
ERROR_MESSAGE_CAUSE: Cause = (
    "the message depends on the order of the rows",
    "Declare only a fragment of it, one that is the same for every row.",
)
_ORDER_SENSITIVE_AGGREGATES = " ".join(
    [*LIST_AGGREGATES, "first last json_group_array json_group_object"]
)
# These are macros, which accept no ORDER BY.
_ORDERED_EQUIVALENTS = {
    "json_group_array": "to_json(list(x ORDER BY key))",
    "json_group_object": "to_json(map_from_entries(list((key, x) ORDER BY key)))",
}
_ARBITRARY_ROW_AGGREGATES = "any_value arbitrary mode arg_max arg_min max_by min_by argmax argmin"


def find_environment_cause(
    candidates: Sequence[EnvironmentPerturbation],
    statement: Statement,
    preceding: Sequence[Statement],
) -> Cause | None:
    """Return the cause for the first of `candidates` that can affect `statement`, or None.

    If none does directly, try the `preceding` statements that have side effects, last first.
    """
    with_side_effects = (
        earlier
        for earlier in reversed(preceding)
        if earlier.sql_texts and describe_statement(earlier.code).effect
    )
    for source in [statement, *with_side_effects]:
        for perturbation in candidates:
            if name := perturbation.find_affected_name(source.sql_texts):
                location = "" if source is statement else f" (at {source.location})"
                return f"`{name}`{location} {perturbation.cause}", perturbation.hint
    return None


def find_row_order_cause(
    statement: Statement, preceding: Sequence[Statement], baseline: Table, perturbed: Table
) -> Cause:
    """Return why reordering input rows changed the result from `baseline` to `perturbed`."""
    code, comparator = statement.sql_texts[-1], RowComparator.from_table(baseline, statement)
    query = try_parse(code)
    is_reordered = replace(comparator, any_order=True).are_rows_equal(baseline.rows, perturbed.rows)
    changed_columns = {
        index
        for baseline_row, perturbed_row in zip(baseline.rows, perturbed.rows, strict=False)
        for index in comparator.find_changed_columns(baseline_row, perturbed_row)
    }
    if not is_reordered and (cause := next(_find_nondeterministic_constructs(code), None)):
        return cause
    if (limit := query and query.get_modifier(ast.Limit)) or is_reordered:
        sort_keys = [
            _format_sort_key(key, baseline)
            for key in (ordering.get_sort_keys(query) if query else ())
        ]
        tiebreaker = _suggest_tiebreaker(baseline, perturbed, comparator, changed_columns)
        key_list = ", ".join(sort_keys)
        if tiebreaker in sort_keys:
            fix = "Sort by selected columns only, and sort the values of an ENUM."
            return f"the values of `{key_list}` are themselves nondeterministic", fix
        if sort_keys:
            return f"rows tie on `{key_list}`: add `{tiebreaker}` to ORDER BY", ""
        alternative = "" if limit else "If any order will do, say so: --| order: any"
        return f"the row order is unspecified: add ORDER BY {tiebreaker}", alternative
    if (
        changed_columns
        and all(comparator.shapes[index] for index in changed_columns)
        and _find_first_call("sum avg", code)
    ):
        fix = "Sum DECIMALs, round, or set a tolerance."
        return "the sum of floats depends on the order of the rows", fix
    tables = baseline, perturbed
    if len({re.sub(r"(\.\d{8})\d+", r"\1", repr(table.rows)) for table in tables}) == 1:
        fix = "Round it before it becomes text."
        return "a float's last digits vary, and are part of a text", fix
    for earlier in reversed(preceding):
        if earlier.sql_texts and analyze_dependencies(earlier.code).writes & collect_names([code]):
            for title, fix in _find_nondeterministic_constructs(earlier.code):
                return f"{title} (at {earlier.location})", fix
    fix = "Complete the ORDER BY in its subquery, or in the earlier statement that it builds on."
    return "the result depends on the order in which rows arrive", fix


def _find_nondeterministic_constructs(sql: str) -> Iterator[Cause]:
    """Yield a cause for each construct in `sql` that lets DuckDB choose among rows."""
    info = describe_statement(sql)
    if any(node.distinct_on_targets for node in find_nodes(sql, ast.Distinct)):
        yield "DISTINCT ON keeps any one of the rows that tie", "End ORDER BY with a unique key."
    if any(cte.key_targets for cte in find_nodes(sql, ast.RecursiveCte)):
        yield "USING KEY keeps any one of the rows with a key", "Make the key unique first."
    if info.kind == "MERGE_INTO" or (info.kind == "UPDATE" and "from" in info.names):
        fix = "Keep one source row for each key."
        yield "several source rows match one target row, and any may be applied", fix
    if name := _find_first_call("approx_quantile approx_top_k", sql):
        yield f"`{name}` varies with the order of the rows", "Compute it exactly, or mask it."
    if any(join.ref_type == "ASOF" for join in find_nodes(sql, ast.Join)):
        yield "ASOF JOIN takes any one of the rows that tie", "Make its key unique first."
    for window in find_nodes(sql, ast.Window):
        if ordering.is_positional(window) or window.name in ("last_value", "nth_value"):
            fix = "End the ORDER BY inside OVER (...) with a unique key."
            yield f"rows tie in the window of `{window.name}`", fix
    if name := _find_first_call(_ORDER_SENSITIVE_AGGREGATES, sql):
        arguments = (
            "DISTINCT x ORDER BY x"
            if any(call.distinct for call in find_nodes(sql, ast.Call))
            else "x ORDER BY key"
        )
        fix = f"Give it a complete order: {_ORDERED_EQUIVALENTS.get(name, f'{name}({arguments})')}"
        yield f"`{name}` takes rows in the order they arrive", fix
    if name := _find_first_call(_ARBITRARY_ROW_AGGREGATES, sql):
        fix = "Decide it yourself: min(x), or first(x ORDER BY ...) with a complete order."
        yield f"`{name}` has several rows to pick from, and may pick any", fix


def _find_first_call(function_names: str, sql: str) -> str:
    """Return the first of the space-separated `function_names` that `sql` calls, or ""."""
    return next(
        (name for name in function_names.split() if name in describe_statement(sql).calls), ""
    )


def _format_sort_key(key: ast.Expression, table: Table) -> str:
    if position := ast.get_integer(key):
        return table.columns[position - 1].name
    return "ALL" if isinstance(key, ast.Star) else re.sub(r'"(\w+)"', r"\1", format_expression(key))


def _suggest_tiebreaker(
    baseline: Table, perturbed: Table, comparator: RowComparator, changed_columns: set[int]
) -> str:
    """Return the names of the fewest `changed_columns` that distinguish the rows that moved.

    A unique column is preferred. Otherwise those with the most distinct values come first.
    """
    pairs = zip(baseline.rows, perturbed.rows, strict=False)
    moved_rows = {row for pair in pairs if not comparator.is_row_equal(*pair) for row in pair}
    selected: list[int] = []
    for candidate in sorted(
        changed_columns, key=lambda index: (-len({row[index] for row in moved_rows}), index)
    ):
        if len({tuple(row[index] for index in selected) for row in moved_rows}) < len(moved_rows):
            selected.append(candidate)
    row_count = len(baseline.rows)
    unique_columns = [
        index
        for index in sorted(changed_columns)
        if len({row[index] for row in baseline.rows}) == row_count > 1
    ]
    names = (baseline.columns[index].name for index in unique_columns[:1] or selected)
    return ", ".join(names) or "a unique key"
