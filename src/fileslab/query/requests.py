"""Defines the requests and results that are exchanged with a worker to run a query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from fileslab.core.models import Column, ExecutionError, Script, Statement, Table, TextOutput

PAGE_ROWS, SAMPLE_ROWS = 50, 5
MAX_INLINE_LENGTH = 80
"""A longer cell is cut in a page of rows, and is read whole on request."""
MAX_CELL_LENGTH = 1_000_000
MAX_CHART_SERIES = 6
MAX_DOWNLOAD_FILES = 200


@dataclass(frozen=True)
class ScriptPosition:
    """A position in a script. The statements before it have run, except for solutions."""

    script: Script
    position: int


@dataclass(frozen=True)
class QueryRequest:
    script_position: ScriptPosition
    statements: Sequence[Statement]
    directory: Path
    """The directory that receives the results of `statements`, and the files that they write."""
    page_rows: int = PAGE_ROWS


@dataclass(frozen=True)
class Operator:
    """A node of a query plan."""

    name: str
    details: Mapping[str, str]
    inputs: Sequence[Operator]


@dataclass(frozen=True)
class StoredResult:
    """A whole result, in a file."""

    file: Path
    columns: tuple[Column, ...]
    row_count: int
    page_rows: int

    @property
    def id(self) -> str:
        return f"{self.file.parent.name}-{self.file.stem}"

    @property
    def series_indexes(self) -> list[int]:
        """The columns that a chart shows: the numeric ones after the first. Empty if none fits."""
        indexes = [index for index, item in enumerate(self.columns) if index and item.is_numeric]
        fits = len(self.columns) - len(indexes) <= 2 and len(indexes) <= MAX_CHART_SERIES
        return indexes if fits and self.row_count > 1 else []


@dataclass(frozen=True)
class ResultView:
    """Which part of `result` to show, and how."""

    result: StoredResult
    offset: int = 0
    sort_column: int | None = None
    is_descending: bool = False
    mode: Literal["table", "bars", "lines"] = "table"


class LinePoint(NamedTuple):
    x: float
    y: float
    label: str | None


@dataclass(frozen=True)
class ResultPage:
    view: ResultView
    table: Table
    """The rows from `view.offset` on. A cell has at most `MAX_INLINE_LENGTH` + 1 characters."""
    nested_indexes: frozenset[int] = frozenset()
    """The columns whose cells open as a tree."""
    value_range: tuple[float, float] = (0, 0)
    """For a chart: the least and the greatest value of all series, over the whole result."""
    lines: Sequence[Sequence[LinePoint]] = ()


type QueryOutput = ResultPage | TextOutput | ExecutionError | Operator


@dataclass(frozen=True)
class QueryResult:
    outputs: Sequence[QueryOutput]
    """The outputs of the statements, up to and including the first error."""
    files: Sequence[tuple[str, int]] = ()
    """The path and byte size of the first written files. A copy is named after its index here."""
    file_count: int = 0
    has_effects: bool = False
    """Whether the statements changed anything, which has since been undone."""


class QuerySource(NamedTuple):
    """A table, view, file or partitioned directory that a query can read."""

    name: str
    columns: Sequence[str]
    """Empty for a file, whose columns are unknown until it is read."""
    query: str


class Field(NamedTuple):
    """A table, a column or a struct's field, with the fields that can follow it after a dot."""

    name: str
    type: str
    fields: Sequence[Field] = ()


class Catalog(NamedTuple):
    """The names that a query can use at a position."""

    tables: Sequence[Field]
    paths: Sequence[str]
    functions: Sequence[str]
