"""List what a query can read and call at a position in a script. This runs in a worker."""

from collections.abc import Iterable

from fileslab.engine import catalog, types
from fileslab.engine.session import Session
from fileslab.execution.database import Database
from fileslab.execution.executor import Executor
from fileslab.generation.data_sources import build_file_query
from fileslab.grading.side_effects import group_files
from fileslab.query.replay import open_database_at
from fileslab.query.requests import Catalog, Field, QuerySource, ScriptPosition
from fileslab.sql.lexer import quote_literal

_MAX_PATHS = 2000
_READABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".gz")
_FUNCTIONS_QUERY = """SELECT DISTINCT function_name FROM duckdb_functions()
    WHERE function_type <> 'pragma' AND regexp_matches(function_name, '^[a-zA-Z]') ORDER BY 1"""
_COLUMNS_QUERY = """SELECT database_name, schema_name, table_name, column_name, data_type
    FROM duckdb_columns() WHERE NOT internal ORDER BY table_name, column_index"""


def list_sources(executor: Executor, position: ScriptPosition) -> list[QuerySource]:
    """Return the tables, views and files that a query can read at `position`."""
    with open_database_at(executor, position) as database:
        sources = [
            QuerySource(
                catalog.format_short_name(path), columns, f"FROM {catalog.quote_names(path)}"
            )
            for path, columns in catalog.get_column_names(database.session).items()
        ]
        paths = [
            path for path in _list_files(database) if path.lower().endswith(_READABLE_SUFFIXES)
        ]
    return sources + [
        QuerySource(name.removeprefix("./"), (), build_file_query(group_paths))
        for name, group_paths in group_files(paths).items()
    ]


def read_catalog(executor: Executor, position: ScriptPosition) -> Catalog:
    with open_database_at(executor, position) as database:
        session, tables = database.session, dict[str, list[Field]]()
        for *path, name, type_sql in session.fetch_all(_COLUMNS_QUERY):
            fields = _describe_query(session, f"SELECT NULL::{type_sql}") if "(" in type_sql else []
            tables.setdefault(catalog.format_short_name(tuple(path)), []).append(
                Field(name, type_sql, fields[0].fields if fields else ())
            )
        return Catalog(
            [Field(name, "table", columns) for name, columns in tables.items()],
            _list_files(database)[:_MAX_PATHS],
            [name for (name,) in session.fetch_all(_FUNCTIONS_QUERY)],
        )


def describe_file(executor: Executor, position: ScriptPosition, path: str) -> list[Field]:
    """Return the columns of the local file or glob `path`, or none if DuckDB can't read it."""
    if "://" in path:
        # A request would appear in the log that some lessons read.
        return []
    with open_database_at(executor, position) as database:
        return _describe_query(database.session, f"FROM {quote_literal(path)}")


def _list_files(database: Database) -> list[str]:
    return sorted(path for path, signature in database.workspace.scan().items() if signature)


def _describe_query(session: Session, query: str) -> list[Field]:
    return _create_fields(session.get_column_types(query).items())


def _create_fields(members: Iterable[types.Member]) -> list[Field]:
    return [
        Field(name, str(type_), _create_fields(types.get_struct_members(type_)))
        for name, type_ in members
    ]
