"""Reversing and halving the rows of files and tables."""

import shutil
from collections.abc import Callable, Set
from pathlib import Path

from fileslab.engine.catalog import StoredTable, get_stored_tables, quote_names
from fileslab.engine.session import Session
from fileslab.perturbation.records import MAX_FILE_BYTES, read_records
from fileslab.sql.lexer import quote_identifier, quote_literal
from fileslab.sql.parser import try_query_private
from fileslab.sql.rewrite import bind_to_builtins


def copy_reversed(source: Path, target: Path) -> None:
    _copy_rows(source, target, slice(None, None, -1), _build_reversed_query)


def copy_halved(source: Path, target: Path) -> None:
    _copy_rows(source, target, slice(1, None, 2), _build_halved_query)


def _copy_rows(
    source: Path, target: Path, row_slice: slice, build_query: Callable[[str], str]
) -> None:
    """Copy the rows selected by `row_slice` (by `build_query` for Parquet) to `target`.

    If `source` is too large or cannot be parsed, it is copied unchanged.
    """
    shutil.copyfile(source, target)
    if records := read_records(target):
        records.write(records.items[row_slice], target)
    elif target.suffix.lower() == ".parquet" and target.stat().st_size <= MAX_FILE_BYTES:
        # DuckDB would interpret glob characters and Hive keys in an absolute path.
        name = quote_literal(target.relative_to(Path.cwd()).as_posix())
        query = build_query(f"read_parquet({name}, hive_partitioning = false)")
        try_query_private(f"COPY ({query}) TO {name} (FORMAT parquet, USE_TMP_FILE true)")


def _build_reversed_query(source: str) -> str:
    return f"FROM {source} ORDER BY row_number() OVER () DESC"


def _build_halved_query(source: str) -> str:
    return f"FROM {source} QUALIFY row_number() OVER () % 2 = 0"


def compute_table_checksums(session: Session, table_names: Set[str]) -> dict[StoredTable, object]:
    """Return an order-sensitive checksum of each table whose name is in `table_names`."""
    table_checksums: dict[StoredTable, object] = {}
    for table in get_stored_tables(session):
        if table.path[-1].lower() in table_names:
            row_hash = f"hash(row_number() OVER (), {quote_names(table.columns, ', ')})"
            hash_query = f"SELECT {row_hash} AS h FROM {quote_names(table.path)}"
            table_checksums[table] = (
                table.path,
                tuple(session.fetch_all(f"SELECT sum(h) FROM ({hash_query})")),
            )
    return table_checksums


def reverse_table(session: Session, table: StoredTable) -> None:
    name = quote_names(table.path)
    query = bind_to_builtins(_build_reversed_query(name))
    if not session.try_execute(f"""BEGIN; CREATE TEMP TABLE fileslab_kept AS {query};
        DELETE FROM {name}; INSERT INTO {name} SELECT {quote_names(table.columns, ", ")}
        FROM fileslab_kept; DROP TABLE fileslab_kept; COMMIT"""):
        # A foreign key prevents the DELETE, so shadow the table with a temporary one.
        session.try_execute("ROLLBACK")
        session.try_execute(f"CREATE TEMP TABLE {quote_identifier(table.path[-1])} AS {query}")
