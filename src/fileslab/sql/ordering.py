"""What a query's syntax tree says about the order of its rows."""

from collections.abc import Set
from functools import cache

from fileslab.sql import ast
from fileslab.sql.ast import find_outside_subqueries
from fileslab.sql.parser import query_private

LIST_AGGREGATES = ("list", "array_agg", "string_agg", "group_concat", "listagg")
_POSITIONAL_WINDOWS = ("row_number", "ntile", "lag", "lead", "first_value")
_ORDER_SENSITIVE_WINDOWS = (*LIST_AGGREGATES, "last_value", "nth_value", "first", "last")


@cache
def _get_aggregate_names() -> frozenset[str]:
    rows = query_private(
        "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
    )
    return frozenset(name for (name,) in rows) | {"json_group_array", "json_group_object"}


def _get_clauses_after_grouping(select: ast.Select) -> ast.Tree:
    return [select.select_list, select.having, select.qualify, select.modifiers]


def _get_function_names(tree: ast.Tree) -> set[str]:
    return {call.name for call in find_outside_subqueries(tree, ast.Function)}


def has_aggregate(tree: ast.Tree, aggregate_macros: Set[str]) -> bool:
    """Return whether `tree` calls a built-in aggregate or one of the `aggregate_macros`."""
    names = _get_function_names(tree)
    return any(name in aggregate_macros or name in _get_aggregate_names() for name in names)


def get_windows(select: ast.Select) -> list[ast.Window]:
    return find_outside_subqueries(_get_clauses_after_grouping(select), ast.Window)


def get_sort_keys(query: ast.Query) -> list[ast.Expression]:
    """Return the expressions in the ORDER BY of `query` itself."""
    order_by = query.get_modifier(ast.OrderBy)
    return [key.expression for key in order_by.orders] if order_by else []


def is_distinct_on(query: ast.Query) -> bool:
    distinct = query.get_modifier(ast.Distinct)
    return bool(distinct and distinct.distinct_on_targets)


def remove_limit(query: ast.Query) -> tuple[ast.Query, int]:
    """Return a copy of `query` without its LIMIT, and the number of rows that its OFFSET skips.

    If the OFFSET is no integer constant, return `query` itself and 0.
    """
    limit = query.get_modifier(ast.Limit)
    offset = ast.get_integer(limit.offset) if limit and limit.offset else 0
    if offset is None:
        return query, 0
    unlimited = query.copy()
    unlimited.modifiers = [modifier for modifier in query.modifiers if modifier is not limit]
    return unlimited, offset


def is_grouped(select: ast.Select) -> bool:
    return bool(select.group_expressions) or select.aggregate_handling == "FORCE_AGGREGATES"


def is_unordered_join(table: ast.TableRef) -> bool:
    """Return whether `table` is a join that does not keep the order of its inputs."""
    return isinstance(table, ast.Join) and table.ref_type != "POSITIONAL"


def is_positional(window: ast.Window) -> bool:
    """Return whether `window` gives different values to rows that tie in its ORDER BY."""
    return window.function_name in _POSITIONAL_WINDOWS or "ROWS" in window.start + window.end


def _is_sorted(window: ast.Window) -> bool:
    return bool(window.partitions or window.orders)


def _needs_scan_order(select: ast.Select) -> bool:
    """Return whether an empty OVER () or a seeded random() may rely on a plain scan's order."""
    needs_order = "random" in _get_function_names(_get_clauses_after_grouping(select)) or any(
        not _is_sorted(window)
        for window in get_windows(select)
        if is_positional(window) or window.function_name in _ORDER_SENSITIVE_WINDOWS
    )
    return needs_order and not is_grouped(select) and not _has_join(select)


def _has_from_clause(query: ast.Query) -> bool:
    return not (isinstance(query, ast.Select) and isinstance(query.from_table, ast.EmptyTable))


def _get_subqueries(select: ast.Select) -> list[ast.Subquery]:
    """Return the subqueries that read a table, unlike the one that `= ANY(list)` stands for."""
    clauses = [select.where_clause, _get_clauses_after_grouping(select)]
    subqueries = find_outside_subqueries(clauses, ast.Subquery)
    return [subquery for subquery in subqueries if _has_from_clause(subquery.query)]


def has_column_comparison(query: ast.Query) -> bool:
    """Return whether the WHERE clause of `query` compares one column with another."""
    return isinstance(query, ast.Select) and any(
        all(find_outside_subqueries(side, ast.ColumnRef) for side in (test.left, test.right))
        for test in find_outside_subqueries(query.where_clause, ast.Comparison)
    )


def find_correlated_subqueries(select: ast.Select) -> list[ast.Query]:
    """Return the subqueries that compare two columns, and so presumably one of `select`."""
    table, queries = select.from_table, [subquery.query for subquery in _get_subqueries(select)]
    while isinstance(table, ast.Join) and is_unordered_join(table):
        if isinstance(table.right, ast.DerivedTable):
            queries.append(table.right.query)
        table = table.left
    return list(filter(has_column_comparison, queries))


def _has_join(select: ast.Select) -> bool:
    """Return whether `select` runs a join. IN, EXISTS and correlated subqueries are joins too."""
    return _has_from_clause(select) and (
        is_unordered_join(select.from_table)
        or any(subquery.subquery_type != "SCALAR" for subquery in _get_subqueries(select))
        or bool(find_correlated_subqueries(select))
    )


def is_scan(query: ast.Query) -> bool:
    """Return whether `query` reads one table or table function directly."""
    return isinstance(query, ast.Select) and bool(ast.get_table_name(query.from_table))


def is_unordered(query: ast.Query) -> bool:
    """Return whether DuckDB guarantees no order for `query`, apart from its ORDER BY."""
    if isinstance(query, ast.SetOperation):
        return not (query.setop_all and query.setop_type.startswith("UNION"))
    return isinstance(query, ast.Select) and (
        is_grouped(query)
        or _has_join(query)
        or (isinstance(query.from_table, ast.Pivot) and bool(query.from_table.aggregates))
        or bool(query.get_modifier(ast.Distinct))
        or any(map(_is_sorted, get_windows(query)))
    )


def accepts_any_input_order(select: ast.Select, aggregate_macros: Set[str]) -> bool:
    """Return whether DuckDB may feed `select` its input rows in any order."""
    is_aggregate = has_aggregate(_get_clauses_after_grouping(select), aggregate_macros)
    is_reordered = is_aggregate or is_unordered(select) or bool(select.get_modifier(ast.OrderBy))
    return is_reordered and not _needs_scan_order(select)


def get_group_keys(select: ast.Select, aggregate_macros: Set[str]) -> list[ast.Expression]:
    """Return the expressions that distinguish the rows of the grouped query `select`."""

    def is_key(item: ast.Expression) -> bool:
        kinds = {type(node) for node in find_outside_subqueries(item, ast.Expression)}
        is_plain = ast.ColumnRef in kinds and kinds.isdisjoint([ast.Window, ast.Star])
        return is_plain and not has_aggregate(item, aggregate_macros)

    return list(filter(is_key, [*select.select_list, *select.group_expressions]))
