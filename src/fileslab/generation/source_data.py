"""Reading the real rows of a table or a file as documents, and writing generated rows to it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fileslab.engine.catalog import quote_names
from fileslab.engine.json_rows import RowType
from fileslab.engine.session import Session
from fileslab.generation.data_sources import DataSource
from fileslab.inference.keys import MAX_SAMPLE_ROWS
from fileslab.perturbation.records import Records, read_records
from fileslab.sql import ast
from fileslab.sql.lexer import extract_words, quote_literal
from fileslab.sql.rewrite import find_nodes


@dataclass(frozen=True)
class SourceData:
    documents: Sequence[Any]
    row_type: RowType | None
    write: Callable[[Session, Sequence[Any]], object]
    """Fills the empty table, or writes the file. Returns False on a constraint violation."""


def read_source_data(
    session: Session, source: DataSource, codes: Sequence[str]
) -> SourceData | None:
    """Return the data of `source`, or None if it has several files or an unsupported format.

    The files of `source` must be in the working directory. `codes` may read them.
    """
    if source.table:
        columns, name = quote_names(source.table.columns, ", "), quote_names(source.table.path)
        return _read_with_sql(
            session, f"SELECT {columns} FROM {name}", f"INSERT INTO {name} ({columns})", ""
        )
    if len(source.files) > 1:
        return None
    if (path := source.files[0]).lower().endswith(".parquet"):
        query = f"FROM read_parquet({quote_literal(path)}, hive_partitioning = false)"
        return _read_with_sql(session, query, "COPY", f"TO {quote_literal(path)} (FORMAT parquet)")
    if not (records := read_records(Path(path), MAX_SAMPLE_ROWS, _find_skip_option(path, codes))):
        return None
    documents, to_record = _convert_to_documents(records)

    def write(_: Session, documents: Sequence[Any]) -> None:
        records.write(list(map(to_record, documents)), Path(path))

    return SourceData(documents, RowType.from_query(session, source.query), write)


def _find_skip_option(path: str, codes: Sequence[str]) -> int | None:
    """Return the `skip` option with which one of `codes` reads the file `path`, if there is one."""
    for code in (code for code in codes if path in code and "skip" in extract_words(code)):
        for call in (table.function for table in find_nodes(code, ast.TableFunction)):
            options = {argument.name.lower(): argument.expression for argument in call.arguments}
            for pair in ast.find_all(call, ast.Comparison):
                options |= (
                    {pair.left.name: pair.right} if isinstance(pair.left, ast.ColumnRef) else {}
                )
            if "skip" in options and path in (
                item.text for item in ast.find_all(call, ast.Literal)
            ):
                return ast.get_integer(options["skip"])
    return None


def _read_with_sql(
    session: Session, query: str, write_prefix: str, write_suffix: str
) -> SourceData | None:
    """Return the rows of `query`. `write_prefix` and `write_suffix` enclose the rows to write."""
    if not (row_type := RowType.from_query(session, query)):
        return None

    def write(session: Session, documents: Sequence[Any]) -> bool:
        return session.try_execute(
            f"{write_prefix} ({row_type.build_query(documents)}) {write_suffix}"
        )

    return SourceData(row_type.read_documents(session, query, MAX_SAMPLE_ROWS), row_type, write)


def _convert_to_documents(records: Records) -> tuple[Sequence[Any], Callable[[Any], Any]]:
    """Return `records` as documents, and a function that converts a document back to a record."""
    names = records.columns
    if not names:
        return records.items, lambda document: document
    if any(len(fields) != len(names) for fields in records.items):
        # Ragged records can be sampled, but not split into columns.
        return [json.dumps(fields) for fields in records.items], json.loads
    rows = ([field or None for field in fields] for fields in records.items)
    documents = [dict(zip(names, row, strict=True)) for row in rows]
    return documents, lambda document: [document.get(name) for name in names]
