"""Rewriting a query to use a different row order wherever DuckDB guarantees none.

Guaranteed orders, such as that of a plain scan, are preserved. So a query whose result changes
under these rewrites is nondeterministic.
"""

import re
from collections.abc import Set
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

from fileslab.sql import ast, ordering
from fileslab.sql.lexer import find_clause_end, get_top_level_tokens
from fileslab.sql.parser import (
    find_pivots,
    format_table,
    parse,
    parse_call,
    parse_expression,
    parse_table,
    to_sql,
)
from fileslab.sql.rewrite import rewrite, wrap_table
from fileslab.sql.statement_info import describe_statement

TIE_DIRECTIONS = ("ASC", "DESC")
REVERSED_ORDER = "row_number() OVER () DESC"
SHUFFLED_ORDER = "hash(row_number() OVER ())"
_COLUMN_LIST = re.compile(r"""^copy\s+([\w."]+)\s*\(([^)]*)\)""", re.IGNORECASE)
_FILE_VIRTUAL_COLUMNS = frozenset({"filename", "file_index", "file_row_number"})
# Under an alias, the single column of these functions can still be referenced by function name.
_SINGLE_COLUMN_FUNCTIONS = frozenset({"range", "generate_series", "unnest"})
VIRTUAL_COLUMNS = _FILE_VIRTUAL_COLUMNS | _SINGLE_COLUMN_FUNCTIONS | {"rowid"}


@dataclass(frozen=True)
class RowOrder:
    tie_direction: str
    """ASC or DESC: the sort direction for rows that ORDER BY leaves tied."""
    input_order: str = ""
    """The order in which rows reach a join, an aggregate, a window or a sort."""
    scans_are_unordered: bool = False
    """Whether even a plain scan is unordered, as with preserve_insertion_order = false."""
    aggregate_macros: frozenset[str] = frozenset()
    """The names of the script's macros that contain an aggregate."""
    virtual_columns: frozenset[str] = frozenset()
    """The virtual columns to project from a table that is reordered in a subquery."""

    def rewrite_queries(self, sql: str) -> str:
        """Return the statement `sql` with this order applied wherever DuckDB guarantees none."""
        if describe_statement(sql).kind in ("UPDATE", "DELETE", "MERGE_INTO"):
            sql = rewrite(sql, self._sort_correlated_query)
        sql = rewrite(sql, self._transform)
        return self._reorder_sources(sql) if self.input_order else sql

    def reorder_result(self, query: ast.Query) -> str:
        """Return the SQL of `query` with only the order of its final rows changed."""
        self._break_ties(query := deepcopy(query))
        return to_sql(query)

    def _reorder_sources(self, sql: str) -> str:
        """Return `sql` with reordered input for the clauses that have no syntax tree."""

        def reorder_clause(start: int, *end_keywords: str, template: str = "{}") -> str:
            end = find_clause_end(sql, start, end_keywords)
            source = format_table(self._reorder_table(parse_table(sql[start:end]), []))
            return f"{sql[:start]} {template.format(source)} {sql[end:]}"

        for pivot in reversed(find_pivots(sql)):
            sql = reorder_clause(pivot.end, "on")
        info, top_level = describe_statement(sql), get_top_level_tokens(sql)
        # Rows reach a partition's file in any order, even from a sorted query.
        if info.kind == "COPY" and "partition_by" in info.names:
            sql = _COLUMN_LIST.sub(r"COPY (SELECT \2 FROM \1)", sql)
            return reorder_clause(top_level[0].end, "to", template="(FROM {})")
        # Of several source rows that match one target row, any may be applied.
        for previous, token in pairwise(top_level):
            if (info.kind, token.key) == ("UPDATE", "from") and previous.key != "distinct":
                return reorder_clause(token.end, "where", "returning")
            if (info.kind, token.key) == ("MERGE_INTO", "using"):
                return reorder_clause(token.end, "on", "using")
        return sql

    def _transform(self, node: ast.Node) -> bool:
        match node:
            case ast.Function(name="mode", arguments=[_, *_]):
                self._rewrite_mode(node)
            case ast.Function(distinct=True) if node.name in ordering.LIST_AGGREGATES:
                # DISTINCT emits values in an order that is independent of the input order.
                node.order_bys.orders.append(self._create_sort_key(node.operands[0]))
            case ast.RecursiveCte():
                node.left, node.right = (
                    self._wrap_recursive_term(node, term) for term in (node.left, node.right)
                )
            case ast.Select():
                return self._transform_select(node)
            case ast.SetOperation():
                return self._break_ties(node)
            case _:
                return False
        return True

    def _transform_select(self, select: ast.Select) -> bool:
        windows = ordering.get_windows(select)
        if ordering.is_grouped(select):
            group_keys = ordering.get_group_keys(select, self.aggregate_macros)
            for window in filter(ordering.is_positional, windows):
                window.orders += map(self._create_sort_key, group_keys)
        for window in windows:
            if window.arg_orders:
                window.arg_orders += map(self._create_sort_key, window.operands)
        for subquery in (correlated := ordering.find_correlated_subqueries(select)):
            self._sort_correlated_query(subquery)
        is_reordered = bool(self.input_order) and ordering.accepts_any_input_order(
            select, self.aggregate_macros
        )
        if is_reordered:
            added_columns: list[str] = []
            _drop_schemas(select)
            select.from_table = self._reorder_table(select.from_table, added_columns)
            for item in select.select_list:
                if isinstance(item, ast.Star):
                    item.exclude_list += set(added_columns)
        return self._break_ties(select) or is_reordered or bool(windows or correlated)

    def _sort_correlated_query(self, node: ast.Node) -> bool:
        """Sort `node` if it is a correlated subquery with a LIMIT, which may then take any rows."""
        if not (isinstance(node, ast.Query) and ordering.has_column_comparison(node)):
            return False
        if not node.get_modifier(ast.Limit) or node.get_modifier(ast.OrderBy):
            return False
        self._sort_by_all(node)
        return True

    def _wrap_recursive_term(self, cte: ast.RecursiveCte, term: ast.Query) -> ast.Query:
        """Return `term` in a subquery, since only there can it be sorted.

        With USING KEY it is sorted here, because any row of a key may be kept.
        """
        if cte.key_targets and not term.get_modifier(ast.OrderBy):
            self._sort_by_all(term)
        wrapper = parse("FROM (SELECT 1)")
        ast.find_all(wrapper, ast.SelectStatement)[0].node = term
        return wrapper

    def _rewrite_mode(self, call: ast.Function) -> None:
        """Compute mode() from a sorted list. DuckDB plans it as a GROUP BY, which has no order."""
        values = parse_call("system.main.list(x)")
        values.arguments, values.filter, values.distinct = (
            call.arguments,
            call.filter,
            call.distinct,
        )
        values.order_bys.orders = [*call.order_bys.orders, self._create_sort_key(call.operands[0])]
        mode = parse_call("system.main.list_aggr(x, 'mode')", values)
        call.replace_with(mode.with_alias(call.alias))

    def _break_ties(self, query: ast.Query) -> bool:
        """Give `query` a total order unless it is a plain scan. Return whether it has ORDER BY."""
        if order_by := query.get_modifier(ast.OrderBy):
            if not isinstance(order_by.orders[0].expression, ast.Star):
                order_by.orders += map(self._create_sort_key, _create_output_keys(query))
        elif ordering.is_unordered(query) or (self.scans_are_unordered and ordering.is_scan(query)):
            self._sort_by_all(query)
        return bool(query.get_modifier(ast.OrderBy))

    def _sort_by_all(self, query: ast.Query) -> None:
        order_by = _parse_order_by("ALL")
        order_by.orders = [self._create_sort_key(order_by.orders[0].expression)]
        query.modifiers.insert(1 if query.get_modifier(ast.Distinct) else 0, order_by)

    def _create_sort_key(self, expression: ast.Expression) -> ast.SortKey:
        nulls = "NULLS LAST" if self.tie_direction == "ASC" else "NULLS FIRST"
        [key] = _parse_order_by(f"1 {self.tie_direction} {nulls}").orders
        key.expression = expression.with_alias("")
        return key

    def _reorder_table(self, table: ast.TableRef, added_columns: list[str]) -> ast.TableRef:
        """Return `table` reordered. Append its projected virtual columns to `added_columns`."""
        if isinstance(table, ast.Join) and ordering.is_unordered_join(table):
            table.left = self._reorder_table(table.left, added_columns)
            table.right = self._reorder_table(table.right, added_columns)
        elif isinstance(table, ast.Pivot):
            table.source = self._reorder_table(table.source, added_columns)
        elif isinstance(table, ast.BaseTable | ast.DerivedTable | ast.TableFunction):
            added_columns += (columns := sorted(self.virtual_columns & _get_virtual_columns(table)))
            query = f"SELECT {', '.join(['*', *columns])} FROM t ORDER BY {self.input_order}"
            return wrap_table(query, table)
        return table


def _get_virtual_columns(table: ast.TableRef) -> Set[str]:
    name = ast.get_table_name(table)
    if isinstance(table, ast.TableFunction) and name in _SINGLE_COLUMN_FUNCTIONS:
        return {name} if table.alias else set()
    if isinstance(table, ast.TableFunction) or "." in name:
        return _FILE_VIRTUAL_COLUMNS
    return {"rowid"} if isinstance(table, ast.BaseTable) else set()


def _drop_schemas(query: ast.Query) -> None:
    """Change main.t.x to t.x in `query`, since a table that is wrapped has no schema."""
    base_tables = ast.find_all(query, ast.BaseTable)
    tables = {(table.schema_name or "main", table.table_name) for table in base_tables}
    for names in (column.column_names for column in ast.find_all(query, ast.ColumnRef)):
        # A schema's name is first, or second after a catalog's.
        for index in (1, 2):
            if tuple(names[index - 1 : index + 1]) in tables and len(names) > index + 1:
                del names[:index]
                break


def _parse_order_by(keys: str) -> ast.OrderBy:
    return ast.find_all(parse(f"FROM t ORDER BY {keys}"), ast.OrderBy)[0]


def _create_output_keys(query: ast.Query) -> list[ast.Expression]:
    """Return ORDER BY expressions for all the output columns of `query`."""
    first = query
    while isinstance(first, ast.SetOperation):
        first = first.children[0]
    if not isinstance(first, ast.Select):
        return []
    has_star = any(isinstance(item, ast.Star) for item in first.select_list)
    if has_star and (first is not query or not ordering.is_grouped(first)):
        return [_parse_order_by("ALL").orders[0].expression]
    return [parse_expression(str(number)) for number in range(1, len(first.select_list) + 1)]
