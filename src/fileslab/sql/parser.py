"""DuckDB's parser: SQL to syntax trees and back. It runs in a private in-memory database."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import duckdb

from fileslab.sql import ast, compatibility
from fileslab.sql.lexer import Token, find_clause_end, get_top_level_tokens, quote_literal, tokenize

_PIVOT_PLACEHOLDER = re.compile(r"FROM fileslab_pivot_(\w+)")
_PREPARED_STATEMENTS = """PREPARE to_tree AS SELECT json_serialize_sql(?::VARCHAR);
    PREPARE to_text AS SELECT json_deserialize_sql(?::JSON)"""
_PRIVATE_CONFIG: dict[str, Any] = {
    **compatibility.SINGLE_THREAD_CONFIG,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


class RewriteError(Exception):
    """DuckDB gives no syntax tree for a query, or no SQL for a tree."""


@cache
def _get_private_connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_PRIVATE_CONFIG).execute(_PREPARED_STATEMENTS)


def query_private(sql: str) -> list[tuple[Any, ...]]:
    """Return the rows of `sql` in the private database, where no script can change its meaning."""
    return _get_private_connection().execute(sql).fetchall()


def try_query_private(sql: str) -> list[tuple[Any, ...]] | None:
    """Return the rows of `sql` in the private database, or None if it fails."""
    try:
        return query_private(sql)
    except duckdb.Error:
        return None


def get_statement_kind(sql: str) -> str:
    """Return DuckDB's name for the kind of `sql`, such as SELECT. A syntax error is INVALID."""
    try:
        [kind] = compatibility.get_statement_kinds(_get_private_connection(), sql)
    except duckdb.Error:
        return "INVALID"
    except ValueError:
        # Not one statement, or of a kind that DuckDB's Python package has no name for.
        return "UNKNOWN"
    return get_statement_kind(_hide_pivots(sql)) if kind == "MULTI" and find_pivots(sql) else kind


@lru_cache(maxsize=1024)
def serialize(query: str) -> str:
    """Return the syntax tree of `query` as JSON, or "" if DuckDB gives none."""
    [(text,)] = query_private(f"EXECUTE to_tree({quote_literal(query)})")
    if text.startswith('{"error":false'):
        return compatibility.upgrade_tree(text)
    return serialize(_hide_pivots(query)) if find_pivots(query) else ""


def try_parse(query: str) -> ast.Query | None:
    """Return a new tree for `query`, or None if DuckDB gives none."""
    return ast.load_tree(text) if (text := serialize(query)) else None


def parse(query: str) -> ast.Query:
    """Return a new tree for `query`. Raise RewriteError if DuckDB gives none."""
    if not (tree := try_parse(query)):
        raise RewriteError
    return tree


def parse_select(query: str) -> ast.Select:
    """Return a new tree for `query`. Raise RewriteError unless it is a single SELECT."""
    if not isinstance(tree := parse(query), ast.Select):
        raise RewriteError
    return tree


def parse_expression(sql: str) -> ast.Expression:
    return parse_select(f"SELECT {sql}").select_list[0]


def parse_call(sql: str, *operands: ast.Expression) -> ast.Function:
    """Return a tree for the call `sql`, with `operands` in place of its first arguments."""
    call = parse_expression(sql)
    assert isinstance(call, ast.Function)
    for argument, operand in zip(call.arguments, operands, strict=False):
        argument.expression = operand
    return call


def parse_table(sql: str) -> ast.TableRef:
    """Return a tree for the content `sql` of a FROM clause."""
    return parse_select(f"FROM {sql}").from_table


def to_sql(query: ast.Query) -> str:
    """Return the SQL of `query`. Raise RewriteError if DuckDB rejects the tree."""
    tree = compatibility.downgrade_tree(ast.dump_tree(query))
    if not (rows := try_query_private(f"EXECUTE to_text({quote_literal(tree)})")):
        raise RewriteError
    return _PIVOT_PLACEHOLDER.sub(
        lambda match: f"FROM ({bytes.fromhex(match[1]).decode()})", rows[0][0]
    )


def format_expression(expression: ast.Expression) -> str:
    """Return the SQL of `expression`, without its alias."""
    query = parse_select("SELECT 1")
    query.select_list = [expression.with_alias("")]
    return to_sql(query).removeprefix("SELECT ")


def format_table(table: ast.TableRef) -> str:
    """Return the SQL of `table`, as it follows FROM."""
    query = parse_select("FROM t")
    query.from_table = table
    return to_sql(query).partition("FROM ")[2]


def find_pivots(sql: str) -> list[Token]:
    """Return the first token of each `PIVOT rows ON columns` in `sql`."""
    if "pivot" not in sql.lower():
        return []
    return [
        token
        for token, following in pairwise(tokenize(sql))
        if token.key in ("pivot", "pivot_wider") and "on" in _get_keys_from(sql, token.start)
        # In the standard's `rows PIVOT (... FOR ...)`, an ON belongs to a join.
        if following.key != "(" or "for" not in _get_keys_from(sql, following.end)
    ]


def _get_keys_from(sql: str, start: int) -> list[str]:
    return [token.key for token in get_top_level_tokens(sql, start)]


def _hide_pivots(sql: str) -> str:
    """Return `sql` with an equally unordered query in place of each dynamic PIVOT.

    Those have no tree. The placeholder's table name encodes the PIVOT, so `to_sql` can restore it.
    """
    while pivots := find_pivots(sql):
        start = pivots[0].start
        end = find_clause_end(sql, start, ("order", "limit"))
        name = f"fileslab_pivot_{sql[start:end].encode().hex()}"
        sql = f"{sql[:start]}SELECT DISTINCT * FROM {name}{sql[end:]}"
    return sql


def get_hidden_pivots(tree: str) -> list[str]:
    """Return the SQL of each PIVOT that has a placeholder in the serialized `tree`."""
    return [bytes.fromhex(name).decode() for name in re.findall(r'"fileslab_pivot_(\w+)"', tree)]
