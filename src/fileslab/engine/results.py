"""Execute one statement and fetch its result as text."""

import re
from collections.abc import Sequence
from typing import Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from fileslab.core.errors import ExecutionAborted
from fileslab.core.models import (
    HEAD_TAIL_ROW_COUNT,
    RenderedOutput,
    Row,
    RowLimit,
    Statement,
    Table,
    TextOutput,
)
from fileslab.engine import types
from fileslab.engine.digest import compute_digest
from fileslab.engine.stored_results import store_query
from fileslab.engine.versions import INTERNAL_MARKER, SCRIPT_LOG_QUERY, materialize_result
from fileslab.sql import ast
from fileslab.sql.lexer import tokenize
from fileslab.sql.rewrite import (
    bind_to_builtins,
    rewrite,
    wrap_table,
)
from fileslab.sql.statement_info import describe_statement

MAX_CELL_CHARACTERS = 1_000_000
MAX_BOX_CHARACTERS = 100_000_000
_BATCH_SIZE = 128
# The second half of the columns is all NULL and carries the types. A query is thus bound (and its
# files are sniffed or fetched) once, instead of once for the types and again for the text.
_TEXT_AND_TYPES = "SELECT COLUMNS(*)::VARCHAR, CASE WHEN false THEN COLUMNS(*) END"
_LOG_TABLES = frozenset({"duckdb_logs", "duckdb_logs_parsed"})


def run_query(connection: DuckDBPyConnection, statement: Statement, limit: RowLimit) -> Table:
    """Return the result of `statement`, which must be a query without side effects.

    The rows are streamed. If they exceed `limit`, the query runs again to compute a digest.
    """
    return _read_table(connection, statement.code, statement, limit)


def run_statement(
    connection: DuckDBPyConnection, statement: Statement, limit: RowLimit
) -> RenderedOutput | None:
    """Execute any `statement` exactly once, and return its output, or None if it has none.

    The whole result is materialized in memory.
    """
    code, info = statement.code, describe_statement(statement.code)
    if info.references(_LOG_TABLES):
        code = rewrite(code, _filter_internal_queries)
    if info.returns_no_rows:
        connection.execute(code)
        return None
    relation = connection.sql(code)
    if relation is None or _is_status_result(connection, relation, code):
        return None
    if info.kind == "EXPLAIN":
        return TextOutput("plan", "\n".join(plan.rstrip("\n") for _, plan in relation.fetchall()))
    with materialize_result(connection, relation, code) as query:
        return _read_table(connection, query, statement, limit, relation.columns)


def _filter_internal_queries(node: ast.Node) -> bool:
    """If `node` reads DuckDB's log, filter fileslab's internal queries out and return True."""
    if not isinstance(node, ast.TableRef) or ast.get_table_name(node).lower() not in _LOG_TABLES:
        return False
    node.replace_with(wrap_table(SCRIPT_LOG_QUERY, node.copy()))
    return True


def _is_status_result(
    connection: DuckDBPyConnection, relation: DuckDBPyRelation, code: str
) -> bool:
    """Return whether `relation` is only a success flag or a row count, which the CLI hides."""
    if describe_statement(code).kind == "SELECT" or len(relation.columns) > 1:
        return False
    if relation.columns == ["Success"]:
        return not relation.fetchall()
    prepared_info = describe_statement(resolve_prepared_sql(connection, code))
    return prepared_info.returns_no_rows or prepared_info.kind in ("COPY", "CREATE")


def resolve_prepared_sql(connection: DuckDBPyConnection, sql: str) -> str:
    """Return the prepared statement if `sql` is an EXECUTE, and otherwise `sql` itself."""
    if describe_statement(sql).kind != "EXECUTE":
        return sql
    query = (
        f"SELECT name, statement FROM system.main.duckdb_prepared_statements() -- {INTERNAL_MARKER}"
    )
    prepared = {name.lower(): str(text) for name, text in connection.execute(query).fetchall()}
    return prepared.get(tokenize(sql)[1].text.strip('"').lower(), sql)


def _read_table(
    connection: DuckDBPyConnection,
    query: str,
    statement: Statement,
    limit: RowLimit,
    names: list[str] | None = None,
) -> Table:
    def execute_wrapped(outer_query: str) -> DuckDBPyConnection:
        return connection.execute(outer_query.replace("fileslab_rows", f"(\n{query}\n)"))

    def fetch_all(outer_query: str) -> list[Any]:
        return execute_wrapped(bind_to_builtins(outer_query)).fetchall()

    if limit.storage_path:
        descriptions = execute_wrapped("FROM fileslab_rows LIMIT 0").description
        names = names or _get_column_names(connection, query, descriptions)
        columns = tuple(
            map(types.create_column, names, [item[1] for item in descriptions], strict=True)
        )
        return store_query(connection, query, columns, limit.storage_path)
    descriptions = execute_wrapped(f"{_TEXT_AND_TYPES} FROM fileslab_rows").description
    column_count = len(descriptions) // 2
    column_types = [column[1] for column in descriptions[column_count:]]
    text_expressions = [
        types.build_text_sql(f"#{number}", type_) for number, type_ in enumerate(column_types, 1)
    ]
    has_tags = any(text != f"#{number}::VARCHAR" for number, text in enumerate(text_expressions, 1))
    if has_tags:
        execute_wrapped(
            bind_to_builtins(f"SELECT {', '.join(text_expressions)} FROM fileslab_rows")
        )
    rows = _fetch_rows(connection, column_count, limit.max_rows, statement)
    names = names or _get_column_names(connection, query, descriptions[:column_count])
    columns, digest = tuple(map(types.create_column, names, column_types, strict=True)), None
    if len(rows) > limit.max_rows:
        masked_indexes = limit.excluded_columns | {
            index for index, name in enumerate(names) if statement.is_column_masked(name)
        }
        digest, last_rows = compute_digest(
            fetch_all, columns, text_expressions, statement, masked_indexes
        )
        rows = [*rows[:HEAD_TAIL_ROW_COUNT], *last_rows]
        _find_longest_cells(rows, len(rows), statement)
    cli_rows = None
    if has_tags and (statement.fence_line or statement.name):
        # A page may show this result. It is computed again, so a random value is another one.
        tail_offset = digest.row_count - HEAD_TAIL_ROW_COUNT if digest else len(rows)
        head_count = HEAD_TAIL_ROW_COUNT if digest else len(rows)
        plain_query = "SELECT COLUMNS(*)::VARCHAR FROM fileslab_rows"
        cli_rows = (*fetch_all(f"{plain_query} LIMIT {head_count}"),)
        cli_rows += (*fetch_all(f"{plain_query} OFFSET {tail_offset}"),) if digest else ()
    return Table(columns, tuple(rows), digest, cli_rows=cli_rows)


def _get_column_names(
    connection: DuckDBPyConnection, query: str, descriptions: Sequence[Sequence[Any]]
) -> list[str]:
    """Return the column names of `query`, given the `descriptions` of it as a subquery."""
    names = [description[0] for description in descriptions]
    # A subquery adds numeric suffixes to duplicate column names.
    if not any(re.search(r"[_:]\d+$", name) for name in names):
        return names
    connection.execute("SELECT 1").fetchall()
    return connection.sql(query).columns


def _fetch_rows(
    connection: DuckDBPyConnection, column_count: int, max_rows: int, statement: Statement
) -> list[Row]:
    """Return all rows of the pending result, or stop after the batch that exceeds `max_rows`."""
    rows: list[Row] = []
    widest: list[Row] = []
    while len(rows) <= max_rows and (
        batch := [row[:column_count] for row in connection.fetchmany(_BATCH_SIZE)]
    ):
        rows += batch
        widest = [_find_longest_cells(widest + batch, len(rows), statement)]
    return rows


def _find_longest_cells(rows: Sequence[Row], row_count: int, statement: Statement) -> Row:
    """Return each column's longest cell in `rows`.

    Raises ExecutionAborted if a cell exceeds MAX_CELL_CHARACTERS, or if `row_count` rows of these
    cells would exceed MAX_BOX_CHARACTERS.
    """
    longest = tuple(
        max((cell for cell in cells if isinstance(cell, str)), key=len, default="")
        for cells in zip(*rows, strict=True)
    )
    widths = list(map(len, longest))
    if max(widths) > MAX_CELL_CHARACTERS or sum(widths) * row_count > MAX_BOX_CHARACTERS:
        message = (
            f"the result exceeds the limit of {MAX_CELL_CHARACTERS:,} characters"
            f" in a cell or {MAX_BOX_CHARACTERS:,} in a box"
        )
        hint = "Select length(...) or md5(...) of the long values instead."
        raise ExecutionAborted(message, hint, statement.location)
    return longest
