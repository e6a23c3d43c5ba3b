"""Store a whole result in a Parquet file, so that it is computed once and read in pages.

Parquet would change many of DuckDB's types. Column N is therefore stored as `vN` if Parquet keeps
its type, and otherwise as its text `tN`, with `jN` for its JSON if it is nested.
"""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from fileslab.core.models import Column, Digest, Table
from fileslab.sql.lexer import quote_literal
from fileslab.sql.rewrite import bind_to_builtins

_PARQUET_TYPES = re.compile(
    r"U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|BOOLEAN|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)|VARCHAR|DATE"
    r"|TIMESTAMP"
)
_NESTED_TYPES = re.compile(r"(?s)(?:STRUCT|MAP|UNION|TUPLE)\(.*|.*\]|VARIANT|JSON")


def is_stored_natively(column: Column) -> bool:
    return bool(_PARQUET_TYPES.fullmatch(column.sql_type))


def is_nested(column: Column) -> bool:
    return bool(_NESTED_TYPES.fullmatch(column.sql_type))


def store_query(
    connection: DuckDBPyConnection, query: str, columns: tuple[Column, ...], path: str
) -> Table:
    """Write the rows of `query`, which has `columns`, to `path`. Return a table without rows."""
    projection = bind_to_builtins(
        f"SELECT {', '.join(_iter_stored_expressions(columns))} FROM fileslab_rows"
    ).replace("fileslab_rows", f"(\n{query}\n)")
    connection.execute(
        f"COPY ({projection}) TO {quote_literal(path)} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0)"
    ).fetchall()
    # COPY returns no count if its query has a dynamic PIVOT.
    count_query = bind_to_builtins(f"SELECT count(*) FROM read_parquet({quote_literal(path)})")
    [(row_count,)] = connection.execute(count_query).fetchall()
    return Table(columns, (), Digest(row_count, ""))


def _iter_stored_expressions(columns: Sequence[Column]) -> Iterator[str]:
    for index, column in enumerate(columns):
        value = f"#{index + 1}"
        yield (
            f"{value} AS v{index}"
            if is_stored_natively(column)
            else f"{value}::VARCHAR AS t{index}"
        )
        if is_nested(column):
            yield f"TRY_CAST({value} AS JSON)::VARCHAR AS j{index}"


def store_text_rows(connection: DuckDBPyConnection, table: Table, file: Path) -> Table:
    """Write the rows of `table` to `file`, and return what `store_query` would."""
    columns = [Column(column.name, column.type) for column in table.columns]
    texts = ", ".join(f"cells[{index + 1}] AS t{index}" for index in range(len(columns)))
    rows = f"unnest({quote_literal(json.dumps(table.rows))}::JSON::VARCHAR[][]) AS _(cells)"
    connection.execute(f"COPY (SELECT {texts} FROM {rows}) TO {quote_literal(str(file))}")
    return Table(tuple(columns), (), Digest(len(table.rows), ""))
