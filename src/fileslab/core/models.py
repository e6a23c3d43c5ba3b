"""Immutable data models shared by all layers: scripts and their outputs."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Literal, NamedTuple

OUTPUT_DIRECTORY = "out"
"""The directory that scripts write to, both in a workspace and in the course."""
ANSWERS_DIRECTORY = "answers"
"""The directory of the learner's answers."""
BASELINE_FILE = "fileslab-baseline.json"
SERVER_HOST = "files.test"
SERVER_URL = f"http://{SERVER_HOST}/"
REQUEST_LOG_PATH = "/_requests.json"
MAX_UNTRUNCATED_ROWS = 1000
"""A result with more rows keeps only its first and last `HEAD_TAIL_ROW_COUNT`, and a `Digest`."""
HEAD_TAIL_ROW_COUNT = 20
MAX_RETAINED_ROWS = 100_000
"""The maximum number of rows retained for grading and for deriving masks."""


@dataclass(frozen=True)
class SourceLocation:
    """A path relative to the course root, and a line number (0 for the whole file)."""

    path: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@dataclass(frozen=True)
class SourceSpan:
    """A range of characters in one line of a statement."""

    location: SourceLocation
    line: str
    """The text of that line, without anything that precedes the statement."""
    start: int
    end: int


@dataclass(frozen=True)
class KnownAnswer:
    """An answer that the author declares in an `accept` or `reject` directive."""

    location: SourceLocation
    text: str
    is_correct: bool
    explanation: str = ""


@dataclass(frozen=True)
class Statement:
    """A SQL statement, a `.print` line or a Python cell, with its directives."""

    location: SourceLocation
    code: str
    """The text to execute, without the final semicolon or surrounding comments."""
    source: str = ""
    """The text to display: the statement as written."""
    kind: Literal["sql", "print", "python", "command", "reset"] = "sql"
    """Only a Markdown script has a `reset` marker, or a dot `command` that is not supported."""
    comment: str = ""
    name: str = ""
    error: str = ""
    mask: tuple[str, ...] = ()
    any_order: bool = False
    tolerance: float | None = None
    skip_audit: bool = False
    exercise: str = ""
    title: str = ""
    points: float = 1
    task: str = ""
    hints: tuple[str, ...] = ()
    verify: str = ""
    known_answers: tuple[KnownAnswer, ...] = ()
    exact_types: bool = False
    rule: str = ""
    course_mask: tuple[str, ...] = ()
    fence_line: int = 0
    """In a Markdown script, the line of the fence that contains it or includes it with `.read`."""
    section: int = 0
    """In a Markdown script, the number of headings above it."""
    shown_errors: tuple[tuple[str, str], ...] = ()
    """The class and text of each error that the page shows for its fence. "" is any class."""
    load_error: str = ""
    """The error that it gives without being run, because it can't be loaded or can't finish."""

    @property
    def last_line(self) -> int:
        return self.location.line + self.source.count("\n")

    @property
    def language(self) -> str:
        return "python" if self.kind == "python" else "sql"

    @property
    def comment_prefix(self) -> str:
        return "#" if self.kind == "python" else "--"

    @property
    def directive_prefix(self) -> str:
        return f"{self.comment_prefix}|"

    @property
    def sql_texts(self) -> tuple[str, ...]:
        """All SQL that the statement executes: `code`, then the `verify` query."""
        return tuple(filter(None, (self.code, self.verify))) if self.kind == "sql" else ()

    @property
    def declared_error(self) -> tuple[str, str]:
        """The error class in the `error` directive, and the message fragment if one is given."""
        kind, _, fragment = self.error.partition(":")
        return kind.strip(), fragment.strip()

    def matches_declared_error(self, error: ExecutionError) -> bool:
        """Return whether `error` matches the `error` directive, or else has a shown class."""
        if not self.error:
            return any(kind in ("", error.kind) for kind, _ in self.shown_errors)
        kind, fragment = self.declared_error
        return kind == error.kind and fragment in error.message

    def is_column_masked(self, column_name: str) -> bool:
        """Return whether a `mask` directive or setting names `column_name`, ignoring case."""
        return any(column_name.lower() == name.lower() for name in self.mask + self.course_mask)


@dataclass(frozen=True)
class Script:
    path: str
    statements: tuple[Statement, ...]
    requirements: tuple[str, ...] = ()
    included_paths: tuple[str, ...] = ()
    """The files that the script includes with `.read`."""
    working_directory: str = ""
    """The directory that its relative paths resolve against, relative to the course root."""
    included_directories: tuple[str, ...] = ()
    """The working directories of included scripts. Their inputs are merged with this script's."""

    def without_solutions(self) -> Script:
        statements = tuple(statement for statement in self.statements if not statement.exercise)
        return replace(self, statements=statements)

    @property
    def sql_texts(self) -> list[str]:
        return [code for statement in self.statements for code in statement.sql_texts]

    @property
    def reads_request_log(self) -> bool:
        """Whether the script reads the server's request log, which even a query appends to."""
        return any(REQUEST_LOG_PATH in code for code in self.sql_texts)


class Masked(Enum):
    MASKED = "<masked>"


MASKED = Masked.MASKED
type Cell = str | Masked | None
type Row = tuple[Cell, ...]
type Shape = str | tuple[str, tuple[Shape, ...]] | None
"""The floats in a type: "float", "double", ("list" | "struct" | "map", children), or None."""

_INTEGER_TYPES = frozenset(
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64, 128)
)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """The type name as displayed in a box, such as `int64`."""
    shape: Shape = field(default=None, compare=False)
    sql_type: str = field(default="", compare=False, repr=False)
    """The type as SQL, if the column comes from a query."""

    @property
    def is_numeric(self) -> bool:
        is_decimal = self.type.startswith("decimal(") and self.type.endswith(")")
        return is_decimal or self.type in _INTEGER_TYPES or self.type in ("float", "double")


@dataclass(frozen=True)
class FloatSummary:
    """The logarithms of a column's floats, summed without weights and with a weight per row."""

    column_index: int
    float_type: str
    count: int
    log_sum: float
    weighted_log_sum: float


@dataclass(frozen=True)
class FloatBuckets:
    """The logarithms of a column's floats, each added with a random sign to a random bucket."""

    column_index: int
    float_type: str
    sums: tuple[float, ...]


@dataclass(frozen=True)
class Digest:
    """A summary of all rows of a result that is too long to store."""

    row_count: int
    checksum: str
    floats: tuple[FloatSummary, ...] = ()
    buckets: tuple[FloatBuckets, ...] = ()
    """Only for floats with a wide tolerance. Goldens before format 3 have none."""


class SizeMask(NamedTuple):
    """The position of a compressed size in a result. All three indexes are zero-based."""

    column: int
    row: int | None = None
    """None means every row."""
    number_index: int | None = None
    """The index among the numbers in the cell's text. None means the whole cell."""


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    digest: Digest | None = None
    size_masks: frozenset[SizeMask] = field(default=frozenset(), compare=False)
    cli_rows: tuple[Row, ...] | None = field(default=None, compare=False)
    """If `rows` have the types of a VARIANT or the tags of a UNION: the rows without those."""

    def to_cli_table(self) -> Table:
        """Return this table with its values as DuckDB's CLI shows them."""
        return replace(self, rows=self.cli_rows, cli_rows=None) if self.cli_rows else self

    @property
    def row_count(self) -> int:
        return self.digest.row_count if self.digest else len(self.rows)


@dataclass(frozen=True)
class TextOutput:
    """A plan, printed text, or the message of a declared error."""

    kind: str
    text: str


@dataclass(frozen=True)
class ExecutionError:
    """The error that a statement raised."""

    message: str
    """The error text up to its first blank line."""
    detail: str = ""
    """The remaining text, without the source line that DuckDB quotes."""
    printed: str = ""
    span: SourceSpan | None = None
    is_recovered: bool = False
    """Whether the statement then had its effect after all, by resolving a conflict."""

    @property
    def kind(self) -> str:
        prefix, colon, _ = self.message.partition(":")
        return prefix if colon and (prefix.endswith(" Error") or prefix.isidentifier()) else "Error"

    @property
    def first_line(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def is_internal(self) -> bool:
        """Whether the error is a bug in DuckDB rather than a fault of the statement."""
        return self.kind in ("INTERNAL Error", "FATAL Error")

    @property
    def is_limit_exceeded(self) -> bool:
        """Whether a time or memory limit was hit, which may depend on the machine."""
        return self.kind in ("INTERRUPT Error", "Out of Memory Error")


type RenderedOutput = Table | TextOutput
type Output = Table | TextOutput | ExecutionError | None
type Outputs = tuple[Output, ...]


@dataclass(frozen=True)
class RowLimit:
    """Limits on the rows that are retained from a result."""

    max_rows: int = MAX_UNTRUNCATED_ROWS
    """A result with more rows is reduced to a digest."""
    excluded_columns: frozenset[int] = frozenset()
    """The indexes of columns to exclude from a digest, in addition to masked columns."""
    storage_path: str = ""
    """If given, all rows go to this Parquet file, and the result has only a row count."""


DEFAULT_ROW_LIMIT, EXTENDED_ROW_LIMIT = RowLimit(), RowLimit(MAX_RETAINED_ROWS)


@dataclass(frozen=True)
class ScriptRun:
    """A script and the output of each of its statements."""

    script: Script
    outputs: Outputs
    skipped_statements: tuple[Statement, ...] = ()
    """Statements that need the network or have no reliable output. `script` excludes them."""

    def get_statement_outputs(self) -> list[tuple[Statement, Output]]:
        return list(zip(self.script.statements, self.outputs, strict=True))


def is_python(script_path: str) -> bool:
    return script_path.lower().endswith(".py")


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".mdx", ".qmd", ".markdown"))
