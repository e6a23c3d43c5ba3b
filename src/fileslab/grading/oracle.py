"""Run the solution on one database, and grade answers against its result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from fileslab.core.models import EXTENDED_ROW_LIMIT, ExecutionError, Output, Statement, Table
from fileslab.execution.database import Database
from fileslab.grading import side_effects
from fileslab.grading.catalogs import SCHEMA_KINDS, Catalog, describe_catalogs, read_catalog
from fileslab.grading.comparison import compare_result
from fileslab.grading.expected import (
    ExpectedResult,
    build_ordered_result,
    build_unordered_result,
    count_sort_keys,
    infer_expected_result,
    may_have_limit,
)
from fileslab.grading.grade import SCHEMA_KEY, Answer, Grade, GradeReason
from fileslab.grading.values import find_permuted_columns, sort_within_cells
from fileslab.perturbation.rounding import perturb_rounding
from fileslab.perturbation.row_order import REVERSED_ORDER, TIE_DIRECTIONS, RowOrder
from fileslab.sql.parser import RewriteError, parse
from fileslab.sql.statement_info import describe_statement

RESULT_KEY = ""
type DatabaseOpener = Callable[[Sequence[Statement]], AbstractContextManager[Database]]
"""Opens a database for the given statements, and rolls back their effects on exit."""
_WRITE_KINDS = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "CREATE", "ALTER", "DROP", "COPY")
_FAST_PATH_ROW_LIMIT = 200


@dataclass(frozen=True)
class ExecutionResult:
    tables: Mapping[str, Table] = field(default_factory=dict)
    """The last query result under `RESULT_KEY`, and each graded table or file under its name."""
    failure: ExecutionError | None = None
    statement: Statement | None = None
    """The statement that produced the result or the failure."""
    is_repeatable: bool = False
    """Whether running `statement` again would give the same result."""
    catalogs: tuple[Catalog, Catalog] | None = None
    """The catalog before and after, if the schema is graded."""
    has_requests: bool = False
    """Whether the statements, without the `verify` query, sent a request to the file server."""

    @property
    def result(self) -> Table | None:
        return self.tables.get(RESULT_KEY)


class ResultOracle:
    """Grades executions against the result of `solution` on the database from `open_database`."""

    def __init__(
        self, solution: Statement, open_database: DatabaseOpener, *, grades_schema: bool = False
    ) -> None:
        """The schema does not depend on the rows, so one oracle is enough to grade it."""
        self._grades_schema = grades_schema
        self._original_solution, self._open_database = solution, open_database
        self.solution = replace(solution, verify="")
        self._verify_statements = (
            [Statement(solution.location, solution.verify)] if solution.verify else []
        )
        self._get_execution = lru_cache(maxsize=16)(self._run_uncached)
        self.grades_side_effects = (
            not solution.verify and describe_statement(solution.code).kind in _WRITE_KINDS
        )

    @cached_property
    def without_verify(self) -> ResultOracle:
        """An oracle that compares tables and files instead of the result of any `verify` query."""
        return ResultOracle(self.solution, self._open_database) if self._verify_statements else self

    def copy_with_timeout(self, milliseconds: int) -> ResultOracle:
        """Return an oracle on which a statement fails if it runs longer than `milliseconds`."""

        @contextmanager
        def open_database(statements: Sequence[Statement]) -> Iterator[Database]:
            with self._open_database(statements) as database:
                session = database.session
                previous_timeout, session.timeout_seconds = (
                    session.timeout_seconds,
                    milliseconds / 1000,
                )
                try:
                    yield database
                finally:
                    session.timeout_seconds = previous_timeout

        oracle = ResultOracle(self._original_solution, open_database)
        oracle.reference, oracle.expected, oracle.alternatives = (
            self.reference,
            self.expected,
            self.alternatives,
        )
        return oracle

    @cached_property
    def reference(self) -> ExecutionResult:
        """The result of running the solution."""
        return self._run_uncached((self.solution,))

    @property
    def is_usable(self) -> bool:
        """Whether the solution produces tables that an answer's can be compared with."""
        result = self.reference.result
        return bool(self.reference.tables) and not (result and result.digest)

    @cached_property
    def expected(self) -> Mapping[str, ExpectedResult]:
        return self._build_expected(self.reference, self._infer_tie_groups)

    @cached_property
    def alternatives(self) -> list[Mapping[str, ExpectedResult]]:
        """The solution's other possible results, where it depends on an unspecified row order."""
        return list(self._iter_alternatives(build_row_order_variants(self.solution.code)))

    def is_nondeterministic(self) -> bool:
        """Return whether a LIMIT truncates a tie group, or the solution has `alternatives`."""
        has_truncated_tie = any(result.has_truncated_tie for result in self.expected.values())
        return has_truncated_tie or bool(self.alternatives)

    def has_rounding_tie(self) -> bool:
        """Return whether the solution rounds an exact half, where correct formulas may differ."""
        return any(self._iter_alternatives(perturb_rounding(self.solution.code)))

    def run_statements(self, statements: Sequence[Statement]) -> ExecutionResult:
        """Run `statements` and any `verify` query, roll back, and return the result."""
        return self._get_execution(tuple(statements))

    def _run_uncached(self, statements: tuple[Statement, ...]) -> ExecutionResult:
        with self._open_database(statements) as database:
            return self._execute_statements(database, statements)

    def run_with_tie_breaks(
        self, answer: Answer, execution: ExecutionResult
    ) -> Iterator[ExecutionResult]:
        """Yield the other results that `answer` may give if its ORDER BY is partial or missing.

        `execution` is the result of `answer` as written.
        """
        if (
            (table := execution.result)
            and execution.is_repeatable
            and execution.statement
            and execution.statement in answer
            and may_need_tie_break(self.solution.code, execution.statement.code)
        ):
            for code in build_tie_breaks(execution.statement.code):
                preceding = answer[: answer.index(execution.statement)]
                query = replace(execution.statement, code=code)
                if reordered := self.run_statements([*preceding, query]).result:
                    yield ExecutionResult(
                        {**execution.tables, RESULT_KEY: replace(reordered, columns=table.columns)}
                    )

    def grade_execution(
        self, execution: ExecutionResult, expected: Mapping[str, ExpectedResult] | None = None
    ) -> Grade:
        """Return the grade of `execution` against `expected`, by default the solution's result."""
        if execution.failure:
            is_verify_failure = execution.statement in self._verify_statements
            reason = GradeReason.NOT_MADE if is_verify_failure else GradeReason.ERROR
            return Grade(reason, failure=execution.failure)
        # Finding tie groups takes extra queries. Only a LIMIT or a different order requires them.
        if (
            not expected
            and (table := self.reference.result)
            and table.row_count < _FAST_PATH_ROW_LIMIT
        ):
            grade = self.grade_execution(
                execution, self._build_expected(self.reference, build_ordered_result)
            )
            query = self.reference.statement
            may_truncate_tie = not query or may_have_limit(query.code)
            if grade.solved or not (grade.reason == GradeReason.ORDER or may_truncate_tie):
                return grade
        grades = []
        for name, expected_result in (expected or self.expected).items():
            if name not in execution.tables:
                return Grade(
                    GradeReason.NOT_MADE if name else GradeReason.NO_RESULT, table_name=name
                )
            grade = compare_result(expected_result, execution.tables[name], self._original_solution)
            grades.append(replace(grade, table_name=name))
        if execution.catalogs and self.reference.catalogs:
            facts = describe_catalogs(
                self.solution, *self.reference.catalogs, execution.catalogs[1]
            )
            grade = compare_result(
                build_unordered_result(facts[0]),
                facts[1],
                replace(self.solution, task="", mask=(), course_mask=()),
            )
            grades.append(replace(grade, table_name=SCHEMA_KEY))
        return next((grade for grade in grades if not grade.solved), grades[0])

    def grade_with_alternatives(self, execution: ExecutionResult) -> Grade:
        """Return the grade of `execution`, accepting any of the solution's `alternatives` too."""
        if (grade := self.grade_execution(execution)).reason not in (
            GradeReason.ROWS,
            GradeReason.ORDER,
        ):
            return grade
        grades = (self.grade_execution(execution, expected) for expected in self.alternatives)
        if solved := next((candidate for candidate in grades if candidate.solved), None):
            return solved
        return (
            replace(grade, reason=GradeReason.SOLVED)
            if self._is_equal_unsorted(execution)
            else grade
        )

    def _is_equal_unsorted(self, execution: ExecutionResult) -> bool:
        """Return whether `execution` is right, but for an order inside cells that is left open.

        It is left open in a column whose cells the solution's `alternatives` only permute.
        """
        expected = self.reference.result
        if not (expected and execution.result and len(self.reference.tables) == 1):
            return False
        others = [item[RESULT_KEY].table for item in self.alternatives]
        if not (
            indexes := {
                index for other in others for index in find_permuted_columns(expected, other)
            }
        ):
            return False
        groups = (
            replace(group, rows=sort_within_cells(group.rows, indexes))
            for group in self.expected[RESULT_KEY].tie_groups
        )
        sorted_expected = ExpectedResult(
            replace(expected, rows=sort_within_cells(expected.rows, indexes)), tuple(groups)
        )
        actual = self.grade_execution(execution).actual
        assert actual
        actual = replace(actual, rows=sort_within_cells(actual.rows, indexes))
        return compare_result(sorted_expected, actual, self._original_solution).solved

    def _execute_statements(
        self, database: Database, statements: Sequence[Statement]
    ) -> ExecutionResult:
        execution, kind = ExecutionResult(), describe_statement(self.solution.code).kind
        grades_schema = self._grades_schema and self.grades_side_effects and kind in SCHEMA_KINDS
        initial_catalog = read_catalog(database.session) if grades_schema else None
        read_tables = (
            side_effects.track_changes(database, self.solution)
            if self.grades_side_effects
            else dict
        )
        has_requests = False
        for statement in [*statements, *self._verify_statements]:
            request_count = database.session.request_count
            if isinstance(output := database.run(statement, EXTENDED_ROW_LIMIT), ExecutionError):
                return ExecutionResult(failure=output, statement=statement)
            has_requests |= (
                statement in statements and database.session.request_count > request_count
            )
            if isinstance(output, Table):
                execution = ExecutionResult(
                    {RESULT_KEY: output}, statement=statement, is_repeatable=True
                )
            info = describe_statement(statement.code)
            if info.effect or info.names & {"random", "sample"}:
                execution = replace(execution, is_repeatable=False)
        if isinstance(final_tables := read_tables(), ExecutionError):
            return ExecutionResult(failure=final_tables)
        catalogs = (initial_catalog, read_catalog(database.session)) if initial_catalog else None
        tables = {**execution.tables, **final_tables}
        return replace(execution, tables=tables, catalogs=catalogs, has_requests=has_requests)

    def _build_expected(
        self, execution: ExecutionResult, build_ordered: Callable[[Table], ExpectedResult]
    ) -> dict[str, ExpectedResult]:
        return {
            name: build_unordered_result(table)
            if name or self.solution.any_order
            else build_ordered(table)
            for name, table in execution.tables.items()
        }

    def _infer_tie_groups(self, table: Table) -> ExpectedResult:
        query = self.reference.statement
        assert query
        with self._open_database([self.solution]) as database:
            if self._verify_statements:
                database.run(self.solution)

            def run_query(code: str) -> Output:
                return (
                    database.run(replace(query, code=code), EXTENDED_ROW_LIMIT)
                    if self.reference.is_repeatable
                    else None
                )

            return infer_expected_result(
                table, database.session.resolve_prepared_sql(query.code), run_query
            )

    def _iter_alternatives(self, codes: Sequence[str]) -> Iterator[Mapping[str, ExpectedResult]]:
        """Yield the result of each solution variant in `codes` that differs from the solution's."""
        for code in codes:
            execution = self.run_statements([replace(self.solution, code=code)])
            if execution.tables.keys() != self.reference.tables.keys():
                continue
            solution_tables = self.reference.tables
            tables = {
                name: replace(table, columns=solution_tables[name].columns)
                for name, table in execution.tables.items()
            }
            if not self.grade_execution(execution := ExecutionResult(tables)).solved:
                # A variant's ties are unknown, so its order counts only if the solution has none.
                has_ties = any(
                    group.row_count > 1
                    for result in self.expected.values()
                    for group in result.tie_groups
                )
                yield self._build_expected(
                    execution, build_unordered_result if has_ties else build_ordered_result
                )


@lru_cache(maxsize=256)
def build_row_order_variants(code: str) -> list[str]:
    """Return up to two rewrites of `code` that resolve every unspecified row order differently."""
    with suppress(RewriteError):
        variants = {
            RowOrder(tie_break, REVERSED_ORDER).rewrite_queries(code)
            for tie_break in TIE_DIRECTIONS
        }
        return sorted(variants - {code})
    return []


def may_need_tie_break(solution: str, query: str) -> bool:
    """Return whether `query` may leave open an order or a choice of rows that `solution` fixes."""
    return (
        describe_statement(solution).kind != "SELECT"
        or count_sort_keys(query) < count_sort_keys(solution)
        or (may_have_limit(query) and not may_have_limit(solution))
    )


@lru_cache(maxsize=256)
def build_tie_breaks(query: str) -> list[str]:
    """Return `query` with ties in its result broken in ascending and in descending order, or []."""
    with suppress(RewriteError):
        queries = [RowOrder(tie_break).reorder_result(parse(query)) for tie_break in TIE_DIRECTIONS]
        return queries if queries[0] != queries[1] else []
    return []
