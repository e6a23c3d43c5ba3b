"""Read a stored result for a front end. This runs in a worker."""

from pathlib import Path

from fileslab.core.models import Row, Table
from fileslab.engine.result_reader import ResultReader, SortOrder
from fileslab.engine.stored_results import is_nested
from fileslab.query.requests import (
    MAX_CELL_LENGTH,
    MAX_INLINE_LENGTH,
    LinePoint,
    ResultPage,
    ResultView,
)

_LINE_BUCKETS = 300


def read_page(view: ResultView) -> ResultPage:
    result, reader = view.result, _open_reader(view)
    rows = reader.read_rows(view.offset, result.page_rows, MAX_INLINE_LENGTH + 1)
    series = result.series_indexes if view.mode != "table" else []
    return ResultPage(
        view,
        Table(result.columns, tuple(rows)),
        frozenset(index for index, column in enumerate(result.columns) if is_nested(column)),
        reader.find_range(series) if series else (0, 0),
        [
            [LinePoint(*point) for point in reader.read_line(index, _LINE_BUCKETS)]
            for index in series
            if view.mode == "lines"
        ],
    )


def read_cell(view: ResultView, row_index: int, column_index: int) -> Row:
    """Return the text of a cell and its JSON, if any. Both end after `MAX_CELL_LENGTH`."""
    return _open_reader(view).read_cell(row_index, column_index, MAX_CELL_LENGTH)


def export_result(view: ResultView, suffix: str) -> Path:
    """Write the whole result of `view` to a CSV or Parquet file, and return that file."""
    _open_reader(view).export(target := view.result.file.with_suffix(f".export{suffix}"))
    return target


def _open_reader(view: ResultView) -> ResultReader:
    order = None if view.sort_column is None else SortOrder(view.sort_column, view.is_descending)
    return ResultReader(view.result.file, view.result.columns, order)
