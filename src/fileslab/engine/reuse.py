"""Decide whether a script can tell a reset DuckDB instance from a new one, or can't be undone."""

import re
from collections.abc import Sequence

from fileslab.sql import ast
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import extract_words, get_token_keys
from fileslab.sql.rewrite import find_nodes, get_nodes
from fileslab.sql.statement_info import Effect, describe_statement

RESETTABLE_SETTINGS = extract_words(
    """calendar default_collation default_null_order default_order disabled_optimizers
    explain_output ieee_floating_point_ops memory_limit preserve_insertion_order threads timezone"""
)
"""Global settings that leave no state behind once they have their first value again."""
STABLE_NAMES = extract_words(
    """duckdb_extensions duckdb_keywords duckdb_optimizers duckdb_prepared_statements
    duckdb_settings duckdb_variables pg_timezone_names pg_typeof pragma_collations pragma_platform
    pragma_show pragma_storage_info pragma_table_info pragma_version"""
)
"""Introspection functions that do not depend on what the instance has run before."""
CATALOG_FUNCTIONS = extract_words(
    """duckdb_columns duckdb_constraints duckdb_databases duckdb_functions duckdb_indexes
    duckdb_schemas duckdb_sequences duckdb_tables duckdb_triggers duckdb_types duckdb_views"""
)
"""Those that depend on it only in the columns that `HISTORY_COLUMN` matches."""
HISTORY_COLUMN = re.compile(r"(?:\w+_)?oid|is_bound|column_count")
_INTROSPECTION_NAME = re.compile(r"duckdb_|pragma_|pg_|txid_|current_\w+_id|database_(?:list|size)")


def find_new_instance_reason(codes: Sequence[str]) -> str:
    """Return why the statements `codes` need an instance of their own, or "" if they do not."""
    table_name_takers = {"query_table"}
    for sql in codes:
        info = describe_statement(sql)
        if info.effect == Effect.INSTANCE and not get_resettable_setting(sql):
            return f"{info.kind} may change the instance"
        names = set(filter(_INTROSPECTION_NAME.match, extract_words(sql))) - STABLE_NAMES
        if info.references(table_name_takers):
            if _may_compute_table_name(sql, table_name_takers):
                return "a table name is computed"
            table_name_takers |= analyze_dependencies(sql).defines
        elif names and info.kind == "SELECT":
            names &= info.names
            names -= CATALOG_FUNCTIONS if _reads_only_stable_columns(sql) else set()
        if names:
            return f"it reads {min(names)}"
    return ""


def get_resettable_setting(sql: str) -> str:
    """Return the one of `RESETTABLE_SETTINGS` that `sql` sets to a constant or resets, or ""."""
    if describe_statement(sql).kind != "SET" or "(" in (keys := get_token_keys(sql)):
        return ""
    name = next((key for key in keys[1:] if key not in ("global", "session")), "")
    return name if name in RESETTABLE_SETTINGS else ""


def _may_compute_table_name(sql: str, functions: set[str]) -> bool:
    """Return whether `sql` may pass one of `functions` a name that is not among its own words."""
    calls = [call for call in find_nodes(sql, ast.Function) if call.name in functions]
    mention_count = sum(key.strip('"').lower() in functions for key in get_token_keys(sql))
    # A macro's default value, or a part of the statement without a tree, may hold any expression.
    has_defaults = analyze_dependencies(sql).is_lazy and "=" in _get_signature_keys(sql)
    if has_defaults or len(calls) < mention_count or "\\" in sql:
        return True
    arguments = ast.find_all([call.arguments for call in calls], ast.Expression)
    return not all(
        isinstance(node, ast.Constant | ast.ColumnRef)
        or (isinstance(node, ast.Function) and node.name == "list_value")
        for node in arguments
    )


def _get_signature_keys(sql: str) -> Sequence[str]:
    keys = get_token_keys(sql)
    return keys[: keys.index("as")] if "as" in keys else keys


def _reads_only_stable_columns(query: str) -> bool:
    """Return whether `query` reads columns only by name, and none that `HISTORY_COLUMN` matches."""
    keys, tables = get_token_keys(query), find_nodes(query, ast.TableRef)
    if not get_nodes(query) or not {"#", "natural", "pivot", "unpivot"}.isdisjoint(keys):
        return False
    # A table's name stands for a struct of all its columns.
    row_names = CATALOG_FUNCTIONS | {table.alias.lower() for table in tables}
    return not (
        find_nodes(query, ast.Star)
        or any(table.column_name_alias for table in tables)
        or any(column.name in row_names for column in find_nodes(query, ast.ColumnRef))
        or any(map(HISTORY_COLUMN.fullmatch, extract_words(query)))
    )
