"""Read a database's catalog: its tables, their constraints, and its views."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fileslab.engine.session import Session
from fileslab.engine.versions import IS_GENERATED_SQL
from fileslab.sql.lexer import quote_identifier

type TablePath = tuple[str, str, str]
"""The names of a database, a schema, and a table or view in it."""

_PATH_COLUMNS = "database_name, schema_name, table_name"
_OIDS_QUERY = f"SELECT {_PATH_COLUMNS}, table_oid FROM duckdb_tables() ORDER BY table_oid"
_DDL_QUERY = f"""SELECT {_PATH_COLUMNS}, sql FROM (
    SELECT {_PATH_COLUMNS}, sql, table_oid AS oid FROM duckdb_tables() UNION ALL
    SELECT {_PATH_COLUMNS}, sql, index_oid FROM duckdb_indexes() WHERE is_unique) ORDER BY oid"""
_COLUMNS_QUERY = f"""SELECT {_PATH_COLUMNS}, column_name FROM duckdb_columns() c
    WHERE NOT {IS_GENERATED_SQL} AND NOT internal ORDER BY column_index"""
_CONSTRAINTS_QUERY = f"""SELECT {_PATH_COLUMNS},
    constraint_type, constraint_text, constraint_column_names,
    referenced_table, referenced_column_names FROM duckdb_constraints() ORDER BY constraint_index"""
_COLUMN_NAMES_QUERY = """SELECT database_name, schema_name, table_name,
    list(column_name ORDER BY column_index)
    FROM duckdb_columns() WHERE NOT internal GROUP BY ALL ORDER BY ALL"""
_VIEWS_QUERY = """SELECT database_name, schema_name, view_name, sql FROM duckdb_views()
    WHERE NOT internal ORDER BY view_oid"""


@dataclass(frozen=True)
class Constraint:
    kind: str
    """DuckDB's constraint type: PRIMARY KEY, UNIQUE, FOREIGN KEY, NOT NULL or CHECK."""
    text: str
    columns: Sequence[str]
    parent: str | None
    parent_columns: Sequence[str]


@dataclass(frozen=True, eq=False)
class StoredTable:
    path: TablePath
    definitions: Sequence[str]
    """The CREATE TABLE statement, followed by those of the table's unique indexes."""
    columns: Sequence[str]
    """The column names, excluding generated columns."""
    constraints: Sequence[Constraint]

    def build_ddl(self, parents: Collection[str]) -> str:
        """Return the table's DDL, keeping only the foreign keys to the tables in `parents`."""
        sql = ";".join(self.definitions)
        for constraint in self.constraints:
            if constraint.parent and constraint.parent.lower() not in parents:
                sql = sql.replace(f", {constraint.text}", "")
        return sql


def get_table_oids(session: Session) -> dict[TablePath, int]:
    """Return the OID of each table. A recreated table has a new OID."""
    return {
        (database, schema, name): oid
        for database, schema, name, oid in session.fetch_all(_OIDS_QUERY)
    }


def get_stored_tables(session: Session) -> list[StoredTable]:
    """Return all tables of `session`, in OID order."""
    definitions, columns, constraints = map(
        session.fetch_all, (_DDL_QUERY, _COLUMNS_QUERY, _CONSTRAINTS_QUERY)
    )
    return [
        StoredTable(
            path,
            [row[3] for row in definitions if row[:3] == path],
            [row[3] for row in columns if row[:3] == path],
            [Constraint(*row[3:]) for row in constraints if row[:3] == path],
        )
        for path in get_table_oids(session)
    ]


def get_column_names(session: Session) -> dict[TablePath, list[str]]:
    """Return the column names of each table and view."""
    return {
        (database, schema, name): columns
        for database, schema, name, columns in session.fetch_all(_COLUMN_NAMES_QUERY)
    }


def get_views(session: Session) -> dict[TablePath, str]:
    """Return the CREATE VIEW statement of each view."""
    return {
        (database, schema, name): sql
        for database, schema, name, sql in session.fetch_all(_VIEWS_QUERY)
    }


def quote_names(names: Sequence[str], separator: str = ".") -> str:
    """Return `names` as quoted identifiers, joined by `separator`."""
    return separator.join(map(quote_identifier, names))


def format_short_name(path: TablePath) -> str:
    """Return `path` as a dotted name, omitting the default database and schema."""
    qualifiers = (name for name in path[:2] if name not in ("memory", "temp", "main"))
    return ".".join([*qualifiers, path[2]])
