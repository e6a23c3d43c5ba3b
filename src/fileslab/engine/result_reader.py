"""Read, sort, summarize and export a stored result, on a connection that runs no user's SQL."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from fileslab.core.models import Column, Row
from fileslab.engine.stored_results import is_nested, is_stored_natively
from fileslab.sql.compatibility import SINGLE_THREAD_CONFIG
from fileslab.sql.lexer import quote_identifier, quote_literal

_MEMORY_LIMIT = "500MB"


class SortOrder(NamedTuple):
    column_index: int
    is_descending: bool


@cache
def get_reader_connection() -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        **SINGLE_THREAD_CONFIG,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": _MEMORY_LIMIT,
    }
    return duckdb.connect(config=config).execute("SET TimeZone = 'UTC'")


class ResultReader:
    """The rows in `file`, which has `columns`, in the order `sort_order` or else as stored."""

    def __init__(self, file: Path, columns: Sequence[Column], sort_order: SortOrder | None) -> None:
        self._connection, self._file, self._columns = get_reader_connection(), file, columns
        if sort_order:
            self._file = self._write_sorted_copy(sort_order)

    def read_rows(self, offset: int, row_count: int, max_length: int) -> list[Row]:
        """Return `row_count` rows from `offset` on, with each cell cut to `max_length`."""
        cells = (f"left({self._get_text(index)}, {max_length})" for index in self._indexes)
        condition = f"file_row_number BETWEEN {offset} AND {offset + row_count - 1}"
        return self._fetch(f"SELECT {', '.join(cells)} FROM {self._source} WHERE {condition}")

    def read_cell(self, row_index: int, column_index: int, max_length: int) -> Row:
        """Return the text of one cell, and its JSON if it is nested, both cut to `max_length`."""
        json_sql = f"j{column_index}" if is_nested(self._columns[column_index]) else "NULL"
        cells = (
            f"left({self._get_text(column_index)}, {max_length}), left({json_sql}, {max_length})"
        )
        [row] = self._fetch(
            f"SELECT {cells} FROM {self._source} WHERE file_row_number = {row_index}"
        )
        return tuple(row)

    def find_range(self, indexes: Sequence[int]) -> tuple[float, float]:
        """Return the least and the greatest finite number in the columns `indexes`, or zeros."""
        lows, highs = (
            ", ".join(f"{function}({self._get_number(index)})" for index in indexes)
            for function in ("min", "max")
        )
        [(low, high)] = self._fetch(f"SELECT least({lows}), greatest({highs}) FROM {self._source}")
        return low or 0, high or 0

    def read_line(self, index: int, bucket_count: int) -> list[tuple[float, float, str | None]]:
        """Return the points of column `index` against column 0, each with its label.

        Of each of `bucket_count` equal intervals of x, only the lowest and the highest are kept.
        """
        first = self._columns[0]
        if first.is_numeric:
            x = self._get_number(0)
        elif first.type.startswith(("date", "timestamp")) and not is_nested(first):
            x = f"epoch(TRY_CAST({self._get_text(0)} AS TIMESTAMPTZ))"
        else:
            x = "file_row_number::DOUBLE"
        points = f"""SELECT * FROM (SELECT {x} AS x, {self._get_number(index)} AS y,
            left({self._get_text(0)}, 40) AS label FROM {self._source}) WHERE isfinite(x + y)"""
        [(low, high, count)] = self._fetch(f"SELECT min(x), max(x), count(*) FROM ({points})")
        if count <= 2 * bucket_count:
            return self._fetch(f"{points} ORDER BY x")
        bucket = f"floor((x - {low!r}::DOUBLE) / {high - low or 1!r}::DOUBLE * {bucket_count})"
        extremes = "[arg_min(p, y), arg_max(p, y), arg_min(p, x), arg_max(p, x)]"
        return self._fetch(
            f"""SELECT DISTINCT unnest(point) FROM (SELECT unnest({extremes}) AS point
            FROM ({points}) p GROUP BY {bucket}) ORDER BY ALL"""
        )

    def export(self, target: Path) -> None:
        """Write the rows to `target`, as CSV or as Parquet according to its suffix."""
        is_csv = target.suffix == ".csv"
        values = (
            self._get_text(index) if is_csv else self._get_typed_value(index, is_for_parquet=True)
            for index in self._indexes
        )
        items = (
            f"{value} AS {quote_identifier(column.name or 'column')}"
            for value, column in zip(values, self._columns, strict=True)
        )
        self._copy(f"SELECT {', '.join(items)} FROM {self._source}", target)

    @property
    def _indexes(self) -> range:
        return range(len(self._columns))

    @property
    def _source(self) -> str:
        # The path may contain the characters of a glob or of a Hive partition.
        pattern = "".join(f"[{char}]" if char in "*?[" else char for char in str(self._file))
        return f"read_parquet({quote_literal(pattern)}, hive_partitioning = false)"

    def _get_text(self, index: int) -> str:
        return f"v{index}::VARCHAR" if is_stored_natively(self._columns[index]) else f"t{index}"

    def _get_number(self, index: int) -> str:
        prefix = "v" if is_stored_natively(self._columns[index]) else "t"
        number = f"TRY_CAST({prefix}{index} AS DOUBLE)"
        return f"if(isfinite({number}), {number}, NULL)"

    def _get_typed_value(self, index: int, *, is_for_parquet: bool = False) -> str:
        """Return SQL for the column `index` in its own type if all cells convert, else as text."""
        column = self._columns[index]
        if is_stored_natively(column):
            return f"v{index}"
        with (
            suppress(duckdb.Error),
            tempfile.TemporaryDirectory(dir=self._file.parent) as directory,
        ):
            # A script can give a type any name, so only what parses as a type goes into the SQL.
            type_sql = str(self._connection.sqltype(column.sql_type or column.type))
            if is_for_parquet:
                # DuckDB would round these to DOUBLE.
                type_sql = re.sub(r"\bU?HUGEINT\b", "DECIMAL(38)", type_sql)
            value = f"j{index}::JSON" if "VARIANT" in column.sql_type else f"t{index}"
            query = f"SELECT {value}::{type_sql} AS c FROM {self._source}"
            if is_for_parquet:
                self._copy(query, Path(directory, "probe.parquet"))
            else:
                self._fetch(f"SELECT max(c) IS NULL FROM ({query})")
            return f"{value}::{type_sql}"
        return f"t{index}"

    def _write_sorted_copy(self, sort_order: SortOrder) -> Path:
        """Return a file with the rows in `sort_order`. Only the latest such file is kept."""
        index, direction = sort_order.column_index, "DESC" if sort_order.is_descending else "ASC"
        target = self._file.with_suffix(f".{index}-{direction}.parquet")
        if not target.exists():
            for old_copy in self._file.parent.glob(f"{self._file.stem}.*-*SC.parquet"):
                old_copy.unlink()
            keys = f"{self._get_typed_value(index)} {direction} NULLS LAST, file_row_number"
            self._copy(f"FROM {self._source} ORDER BY {keys}", target)
        return target

    def _copy(self, query: str, target: Path) -> None:
        """Write the rows of `query` to `target`, which exists only once it is complete."""
        partial = target.with_name(f"partial{target.suffix}")
        # It can be set only until its first use, so it is one for all results.
        spill_directory = quote_literal(str(self._file.parent.parent / "spill"))
        with suppress(duckdb.Error):
            self._connection.execute(f"SET temp_directory = {spill_directory}")
        self._connection.execute(f"COPY ({query}) TO {quote_literal(str(partial))}")
        partial.replace(target)

    def _fetch(self, query: str) -> list[Any]:
        return self._connection.execute(query).fetchall()
