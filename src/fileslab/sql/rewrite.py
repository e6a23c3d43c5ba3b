"""Finding the queries in any statement, and changing their syntax trees."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from fileslab.core.models import Statement
from fileslab.sql import ast
from fileslab.sql.compatibility import wrap_modification
from fileslab.sql.lexer import find_clause_end, get_top_level_tokens, join_lines, tokenize
from fileslab.sql.parser import (
    RewriteError,
    find_pivots,
    get_statement_kind,
    parse,
    parse_call,
    parse_select,
    parse_table,
    to_sql,
    try_parse,
)
from fileslab.sql.statement_info import describe_statement, find_inner_statement

type Transform = Callable[[ast.Node], bool]
"""Changes a node in place, and returns whether it did."""

_QUERY_KEYWORDS = ("select", "from", "with", "values", "pivot", "unpivot")
_ON_CONFLICT = re.compile(r"\s*\bon\s+conflict\b", re.IGNORECASE)
# DuckDB looks these operators up as functions too.
_SUBSCRIPT_OPERATORS = ("ARRAY_SLICE", "ARRAY_EXTRACT")


def rewrite(sql: str, transform: Transform) -> str:
    """Return `sql` with `transform` applied to each node of its queries, children first.

    A query that `transform` does not change stays as it is written.
    """
    # A tree has only a placeholder for a PIVOT, so its source is rewritten separately.
    for source in (get_top_level_tokens(sql, pivot.end)[0] for pivot in reversed(find_pivots(sql))):
        end = find_clause_end(sql, source.end, ())
        if source.text == "(" and not find_pivots(inner := sql[source.end : end]):
            sql = sql[: source.end] + rewrite(inner, transform) + sql[end:]
    for start, end in reversed(list(_find_query_spans(sql))):
        tree = parse(sql[start:end])
        if sum(map(transform, list(ast.walk(tree)))):
            sql = sql[:start] + to_sql(tree) + sql[end:]
    return sql


def rewrite_statement(statement: Statement, rewrite_sql: Callable[[str], str]) -> Statement:
    """Return `statement` with `rewrite_sql` applied to its code and its `verify` query."""
    if not statement.sql_texts:
        return statement
    verify = statement.verify and rewrite_sql(statement.verify)
    return replace(statement, code=rewrite_sql(statement.code), verify=verify)


def qualify_call(call: ast.Call, *path: str) -> None:
    """Make `call` look its function up in the catalog and schema `path`, or anywhere."""
    call.catalog, call.schema = path or ("", "")
    call.qualified_name = ast.QualifiedName()
    call.qualified_name.path = [*path, call.function_name]
    if isinstance(call, ast.Function):
        call.is_operator = False


@lru_cache(maxsize=256)
def bind_to_builtins(query: str) -> str:
    """Return `query` with every function qualified, so that no macro of a script shadows it."""
    tree = parse(query)
    for node in ast.walk(tree):
        if isinstance(node, ast.Operator) and node.type in _SUBSCRIPT_OPERATORS:
            placeholders = ", ".join("x" * len(node.children))
            call = parse_call(f"{node.type}({placeholders})", *node.children)
            node.replace_with(call.with_alias(node.alias))
        if isinstance(node, ast.Call) and not node.function_name.startswith("fileslab_"):
            qualify_call(node, "system", "main")
    return to_sql(tree)


def wrap_table(query: str, table: ast.TableRef) -> ast.TableRef:
    """Return `query` as a subquery with the name of `table`, which `query` reads as `t`."""
    wrapper = parse_table(f"({bind_to_builtins(query)})")
    assert isinstance(wrapper, ast.DerivedTable) and isinstance(wrapper.query, ast.Select)
    wrapper.query.from_table = table
    wrapper.alias = table.alias or ast.get_table_name(table).rpartition("/")[2].partition(".")[0]
    return wrapper


@lru_cache(maxsize=64)
def format_temporary_macro(signature: str, query: str) -> str:
    """Return SQL for a macro that gives the rows of `query`, or its value if it has no FROM."""
    body = bind_to_builtins(query)
    is_scalar = isinstance(parse_select(query).from_table, ast.EmptyTable)
    definition = body.removeprefix("SELECT ") if is_scalar else f"TABLE {body}"
    return f"CREATE OR REPLACE TEMP MACRO {signature} AS {definition}"


@lru_cache(maxsize=256)
def normalize_sql(sql: str) -> str:
    """Return a text that is equal only for statements that differ in layout or comments alone."""
    with suppress(RewriteError):
        if describe_statement(sql).kind == "SELECT":
            return to_sql(parse(sql))
    return join_lines(sql)


def find_queries(sql: str) -> list[str]:
    """Return the outermost queries in the statement `sql`."""
    return [sql[start:end] for start, end in _find_query_spans(sql)]


def parse_queries(sql: str) -> list[ast.Query]:
    """Return new trees for the outermost queries in `sql` for which DuckDB gives one."""
    return list(filter(None, map(try_parse, find_queries(sql))))


@lru_cache(maxsize=256)
def get_trees(sql: str) -> tuple[ast.Query, ...]:
    """Return all the trees that can be had for `sql`. They are shared, and must not be changed.

    Unlike `parse_queries`, they cover INSERT, UPDATE and DELETE, and the source of a PIVOT.
    """
    if describe_statement(sql).kind in ("INSERT", "UPDATE", "DELETE"):
        for tree in filter(None, map(try_parse, wrap_modification(sql))):
            return (tree,)
    sources = (
        sql[pivot.end : find_clause_end(sql, pivot.end, ("on",))] for pivot in find_pivots(sql)
    )
    statements = [sql, *(f"FROM {source}" for source in sources)]
    return tuple(tree for statement in statements for tree in parse_queries(statement))


@lru_cache(maxsize=256)
def get_nodes(sql: str) -> tuple[ast.Node, ...]:
    """Return the nodes of `get_trees(sql)`, children first."""
    return tuple(ast.walk(get_trees(sql)))


def find_nodes[Kind: ast.Node](sql: str, kind: type[Kind]) -> list[Kind]:
    """Return the nodes of the class `kind` in `get_trees(sql)`, children first."""
    return [node for node in get_nodes(sql) if isinstance(node, kind)]


def _find_query_spans(sql: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each outermost query. The lexer proposes, and the parser confirms."""
    kind, end = describe_statement(sql).kind, 0
    if kind == "SELECT":
        yield 0, len(sql)
    elif kind in ("EXPLAIN", "PREPARE"):
        if offset := find_inner_statement(sql):
            spans = _find_query_spans(sql[offset:])
            yield from ((start + offset, end + offset) for start, end in spans)
    elif kind != "INVALID":
        top_level = {
            token.start for token in get_top_level_tokens(sql)[1:] if kind in ("CREATE", "INSERT")
        }
        for previous, token in itertools.pairwise(tokenize(sql)):
            may_start_query = previous.key == "(" or token.start in top_level
            if may_start_query and token.start >= end and token.key in _QUERY_KEYWORDS:
                last = find_clause_end(sql, token.start, ("returning",))
                if conflict := _ON_CONFLICT.search(sql, token.end, last):
                    last = conflict.start()
                if get_statement_kind(sql[token.start : last]) == "SELECT":
                    yield token.start, (end := last)
