"""Define the results of grading: an answer's grade, and an exercise's specification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from fileslab.core.errors import AnswerLimitError, CourseError
from fileslab.core.models import Cell, Column, ExecutionError, SourceSpan, Statement, Table
from fileslab.inference.constraint_info import ConstraintInfo

type Answer = Sequence[Statement]
PRINTED_COLUMN = Column("printed", "varchar")
"""The column of the table as which a Python answer's printed lines are compared."""
SCHEMA_KEY = "the schema"
"""The name of the table of facts as which the catalog is compared."""
SOLVED_STATES = ("solved", "fragile")
"""The progress states of an exercise that count as solved."""
MAX_PREVIEW_ROWS = 5
"""The number of rows of the expected result that a learner may see."""


class GradeReason(Enum):
    """The lowercase member names are the codes of `grade --json`, so they must not change."""

    SOLVED = auto()
    FRAGILE = auto()
    """Solved, but it differs from the solution on a speculative instance."""
    EMPTY = auto()
    ERROR = auto()
    NOT_MADE = auto()
    """A table or file that the answer must create is missing or unreadable."""
    NO_RESULT = auto()
    NO_REQUEST = auto()
    COLUMNS = auto()
    TYPES = auto()
    TOO_MANY_ROWS = auto()
    ROWS = auto()
    ORDER = auto()
    COUNTEREXAMPLE = auto()
    CONSTANT = auto()
    LUCKY_ORDER = auto()
    GRADING_DATA = auto()
    STOPPED = auto()
    NOT_GRADED = auto()


class MismatchKind(Enum):
    """How an actual result differs from the expected result."""

    REVERSED = auto()
    UNSORTED = auto()
    NO_ROWS = auto()
    DUPLICATED = auto()
    DEDUPLICATED = auto()
    MISSING_ROWS = auto()
    EXTRA_ROWS = auto()
    DIFFERENT_ROWS = auto()
    NULL_FOR_ZERO = auto()
    ZERO_FOR_NULL = auto()
    ROUNDING = auto()
    TOO_LARGE = auto()
    DIFFERENT_TYPE = auto()
    DIFFERENT_VALUES = auto()


class ClauseKind(Enum):
    """The kind of clause or expression that contains a fault."""

    COMPARISON = auto()
    CONDITION = auto()
    JOIN = auto()
    DISTINCT = auto()
    FUNCTION = auto()
    SORT = auto()
    GROUPING = auto()
    LIMIT = auto()
    VALUE = auto()
    INDEX = auto()
    COLUMN = auto()
    OTHER = auto()


@dataclass(frozen=True)
class FaultLocation:
    """The span of an answer where a single edit would make it correct."""

    clause_kind: ClauseKind
    span: SourceSpan
    statement_index: int
    offsets: tuple[int, int]
    """The start and the end in that statement's code. They may cover several lines."""


@dataclass(frozen=True)
class CounterexampleInput:
    """A table or file of a counterexample."""

    name: str
    table: Table
    edited_cells: frozenset[tuple[int, int]] = frozenset()
    """The (row, column) indexes of the cells that differ from the course's data."""
    relevant_columns: tuple[int, ...] = ()
    """The indexes of the columns that the solution or the answer reads."""
    nested_lists: tuple[CounterexampleInput, ...] = ()
    """Its lists of structs, which are too wide for a cell, as tables with a row per item."""


@dataclass(frozen=True)
class Counterexample:
    inputs: tuple[CounterexampleInput, ...]
    expected: Table
    actual: Table
    """The answer's result, in the answer's column order. It has no columns if the answer fails."""
    grade: Grade
    """The answer's grade on these inputs."""
    fails_as_written: bool = True
    """False if the answer is wrong only when DuckDB returns tied rows in another order."""


@dataclass(frozen=True)
class Grade:
    reason: GradeReason
    actual: Table | None = None
    expected: Table | None = None
    required_names: tuple[str, ...] = ()
    """The column names that the task requires."""
    table_name: str = ""
    """The name of the compared table or file, or "" for the query result."""
    missing_rows: Table | None = None
    extra_rows: Table | None = None
    mismatches: tuple[tuple[MismatchKind, int], ...] = ()
    """Each kind of mismatch with its column index, or with 0 if it concerns whole rows."""
    changed_cell: tuple[int, Cell, Cell] | None = None
    """If rows differ only in some values: the first one's column index, and both its values."""
    failure: ExecutionError | None = None
    hidden_data_grade: Grade | None = None
    """The grade on the reversed or the grading data, if that is where the answer failed."""
    counterexample: Counterexample | None = None
    assumptions: tuple[ConstraintInfo, ...] = ()
    """The assumptions that the counterexample violates. A conservative one violates none."""
    is_preliminary: bool = False
    """Whether the verdict is final, but a counterexample and a fault location may follow."""
    side_effect_grade: Grade | None = None
    """The grade of the tables and files themselves, if the `verify` query rejected them."""
    created_names: tuple[str, ...] = ()
    """The names of the tables and files that the answer created."""
    explanation: str = ""
    """The author's `because` text for the known mistake that the answer matches."""
    fault_location: FaultLocation | None = None
    dialect_token: str = ""
    """The word or symbol from another SQL dialect that makes the answer fail."""
    has_join: bool = False
    search_skip_reason: str = ""
    """Why the counterexample search could not test the answer."""
    error: CourseError | None = None
    """Why the answer was stopped or not graded."""
    hint: str = ""
    is_python: bool = False
    debug_output: str = ""
    """The last lines that a Python answer printed, apart from its result."""

    @property
    def solved(self) -> bool:
        return self.reason in (GradeReason.SOLVED, GradeReason.FRAGILE)

    @property
    def is_fragile(self) -> bool:
        return self.reason == GradeReason.FRAGILE

    @property
    def is_interrupted(self) -> bool:
        """Whether the answer was interrupted by the short timeout on a generated instance."""
        return bool(self.failure and self.failure.kind == "INTERRUPT Error")

    @property
    def status(self) -> str:
        if self.reason in (GradeReason.ERROR, GradeReason.STOPPED, GradeReason.NOT_GRADED):
            return "error"
        return "solved" if self.solved else "empty" if self.reason == GradeReason.EMPTY else "wrong"


EMPTY_GRADE = Grade(GradeReason.EMPTY)


def build_hidden_data_grade(grade: Grade, variant_grade: Grade, *, is_grading_data: bool) -> Grade:
    """Combine a passing `grade` on the visible data with a failing `variant_grade`."""
    is_order_dependent = not is_grading_data or variant_grade.reason == GradeReason.ORDER
    reason = GradeReason.LUCKY_ORDER if is_order_dependent else GradeReason.GRADING_DATA
    return replace(
        grade, reason=reason, failure=variant_grade.failure, hidden_data_grade=variant_grade
    )


def build_error_grade(error: CourseError) -> Grade:
    """Return the grade of an answer that `error` stopped or prevented from being graded."""
    return Grade(
        GradeReason.STOPPED if isinstance(error, AnswerLimitError) else GradeReason.NOT_GRADED,
        error=error,
    )


@dataclass(frozen=True)
class ExerciseSpec:
    """The inputs, expected result and constraints that a learner sees before answering."""

    tables: tuple[tuple[str, tuple[str, ...]], ...]
    files: tuple[str, ...]
    expected: Table
    """The first rows of the expected result, or of the table that the solution changes."""
    row_count: int
    table_name: str
    """The name of the table in `expected`, or "" for a query result."""
    required_names: tuple[str, ...]
    is_ordered: bool
    constraints: tuple[ConstraintInfo, ...]
    """The author's rules, and the declared, inferred and assumed constraints."""
    is_strict: bool = False
    """Whether an answer that relies on an assumed constraint is refused."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.expected.columns
