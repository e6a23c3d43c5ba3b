"""The differences between executing SQL on DuckDB 1.5 and on 2.0.

`sql.compatibility` converts the syntax trees. The rest of fileslab is written for 2.0.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from fileslab.core.errors import CourseError
from fileslab.sql.compatibility import DUCKDB_VERSION, IS_DUCKDB_1
from fileslab.sql.lexer import get_token_keys, quote_literal

INTERNAL_MARKER = "__duckdb_source_"
"""DuckDB's prefix for a materialized result. It identifies fileslab's queries in the log."""

_PREPARE = f"PREPARE {INTERNAL_MARKER} AS "
_INTERNAL_PATTERN = f"{INTERNAL_MARKER}|unnamed_relation_|^$"
SCRIPT_LOG_QUERY = (
    f"""SELECT * REPLACE (replace(message, '{_PREPARE}', '') AS message) FROM t
    WHERE NOT regexp_matches(replace(message, '{_PREPARE}', ''), '{_INTERNAL_PATTERN}')"""
    if IS_DUCKDB_1
    else f"FROM t WHERE NOT contains(message, '{INTERNAL_MARKER}')"
)
"""A query that reads DuckDB's log as `t` and filters out fileslab's internal queries."""
GLOB_USES_SYSTEM_SEPARATOR = IS_DUCKDB_1
"""Whether the paths that a glob matches have backslashes on Windows."""
SUPPORTS_COPY_IN_CTE = not IS_DUCKDB_1
"""Whether COPY is allowed in a WITH clause."""
MISSING_PARQUET_METADATA_COLUMNS = (
    {"column_index_offset", "offset_index_offset", "offset_index_length"} if IS_DUCKDB_1 else set()
)
"""The columns of `parquet_metadata` that this version lacks."""
READ_FILE_OPTIONS = (
    ("", "") if IS_DUCKDB_1 else (", allow_empty := false", ", allow_empty := allow_empty")
)
"""The options of `read_text` and `read_blob`: as macro parameters, and as forwarded arguments."""
IS_GENERATED_SQL = (
    """EXISTS (FROM duckdb_tables() t WHERE t.table_oid = c.table_oid AND regexp_matches(t.sql,
        '[( ]"?' || regexp_escape(column_name) || '"? [^,]*(,\\d+\\))? ?GENERATED ALWAYS'))"""
    if IS_DUCKDB_1
    else "is_generated"
)
"""A SQL predicate: whether the row `c` of `duckdb_columns()` is a generated column."""


def require_supported_version() -> None:
    """Raise CourseError unless the installed DuckDB is version 1.5 or 2.0."""
    if not re.match(r"1\.5\.|2\.0\.", DUCKDB_VERSION):
        hint = 'Install a supported version: python -m pip install "duckdb>=2.0.1,<2.1"'
        raise CourseError(
            f"this is DuckDB {DUCKDB_VERSION}, and fileslab works with 1.5 and 2.0", hint
        )


@contextmanager
def materialize_result(
    connection: DuckDBPyConnection, relation: DuckDBPyRelation, sql: str
) -> Iterator[str]:
    """Execute `relation`, created from `sql`, exactly once, and yield a query on its result."""
    if not IS_DUCKDB_1:
        yield (materialized := relation.materialize()).sql_query()
        del materialized
        return
    if str(relation.type) == "QUERY_RELATION":
        # A query relation is executed on every read. Only non-SELECT statements run eagerly.
        if get_token_keys(sql)[0] == "pragma" or len(connection.extract_statements(sql)) > 1:
            sql = relation.sql_query()
        sql = re.sub(
            r"(?i)(?<!['\w])current_query\(\)", lambda call: quote_literal(call.string), sql
        )
        relation = connection.execute(_PREPARE + sql).sql(f"EXECUTE {INTERNAL_MARKER}")
        connection.execute(f"DEALLOCATE {INTERNAL_MARKER}")
    connection.register(INTERNAL_MARKER, relation)
    try:
        yield f"FROM {INTERNAL_MARKER}"
    finally:
        with suppress(duckdb.Error):
            connection.unregister(INTERNAL_MARKER)


def clear_file_cache(connection: DuckDBPyConnection) -> None:
    """Clear DuckDB 1.5's cache of local files, which may miss a rewrite within the same second."""
    setting = f"enable_external_file_cache /* {INTERNAL_MARKER} */"
    is_enabled_query = f"SELECT current_setting('enable_external_file_cache') AS {INTERNAL_MARKER}"
    with suppress(duckdb.Error):
        if IS_DUCKDB_1 and connection.execute(is_enabled_query).fetchall() == [(True,)]:
            connection.execute(f"SET {setting} = false; SET {setting} = true")


def build_variant_checksum_sql(value: str) -> str:
    """Return SQL for a checksum of the types in the VARIANT `value`.

    The SQL evaluates to '' if a round trip through JSON preserves those types.
    """
    template = (
        "variant_to_parquet_variant({})::VARCHAR" if IS_DUCKDB_1 else "variant_comparator({})"
    )
    original, round_tripped = template.format(value), template.format(f"{value}::JSON::VARIANT")
    return f"if({original} = {round_tripped}, '', ' #' || md5({original})[1:8])"


def build_set_sequence_sql(name: str, last_value: int, step_count: int) -> str:
    """Return SQL that advances the new sequence `name` to `last_value`.

    `step_count` is the number of increments from its start value to `last_value`.
    """
    if IS_DUCKDB_1:
        return f"SELECT max(nextval({quote_literal(name)})) FROM range({step_count + 1})"
    return f"SELECT setval({quote_literal(name)}, {last_value})"
