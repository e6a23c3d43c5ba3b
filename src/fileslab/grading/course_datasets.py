"""Run an exercise on each variant of the course's data: visible, reversed and grading."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property, partial

from fileslab.core.errors import CourseError
from fileslab.core.models import MAX_RETAINED_ROWS, ExecutionError, Statement
from fileslab.course.exercises import Exercise
from fileslab.course.layout import Course
from fileslab.execution.database import Database
from fileslab.execution.executor import Executor
from fileslab.execution.file_hints import format_file_hints
from fileslab.grading.databases import get_exercise_databases
from fileslab.grading.grade import Answer, Grade, GradeReason
from fileslab.grading.oracle import ResultOracle
from fileslab.grading.side_effects import is_file_path
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.sql.volatility import may_be_volatile

MIN_ANSWER_TIMEOUT_SECONDS = 10


def compute_answer_timeout(course: Course, solution_seconds: float) -> float:
    """Return an answer's timeout in seconds, given that the solution took `solution_seconds`."""
    timeout = course.settings.timeout
    return min(timeout, max(MIN_ANSWER_TIMEOUT_SECONDS, timeout / 6, round(20 * solution_seconds)))


class CourseDatasets:
    """An oracle per dataset variant. Results are cached, so it is valid until the data changes."""

    def __init__(self, executor: Executor, exercise: Exercise) -> None:
        self.executor, self.exercise, course = executor, exercise, executor.course
        self.databases = get_exercise_databases(executor)
        visible_inputs, grading_inputs = (
            variant.get_inputs(course, exercise.setup)
            for variant in (DatasetVariant.VISIBLE, DatasetVariant.GRADING)
        )
        self._variants = [
            item
            for item in DatasetVariant
            if item != DatasetVariant.GRADING or grading_inputs != visible_inputs
        ]
        self._answer_timeout = self._search_timeout = self._timeout = course.settings.timeout
        self.oracles = self._create_oracles()
        if may_be_volatile(exercise.full_script.sql_texts) and (
            names := self._find_volatile_columns()
        ):
            solution = replace(exercise.solution, mask=(*exercise.solution.mask, *sorted(names)))
            self.exercise = replace(exercise, solution=solution)
            self.oracles = self._create_oracles()

    def _create_oracles(self) -> dict[DatasetVariant, ResultOracle]:
        return {
            variant: ResultOracle(
                self.exercise.solution,
                partial(self.open_database, variant),
                grades_schema=variant == DatasetVariant.VISIBLE,
            )
            for variant in self._variants
        }

    def _find_volatile_columns(self) -> set[str]:
        """Return the names of the columns whose values differ when all is run a second time.

        If that is every column of the result, the solution is at fault, and none is returned.
        """
        oracle = self.oracles[DatasetVariant.VISIBLE]
        first = oracle.reference
        with self.open_database(DatasetVariant.VISIBLE) as database:
            database.close()
        second, names = oracle.run_statements([oracle.solution]), set[str]()
        for key in first.tables.keys() & second.tables.keys():
            tables = first.tables[key], second.tables[key]
            for index, column in enumerate(tables[0].columns[: len(tables[1].columns)]):
                cells = [Counter(row[index] for row in table.rows) for table in tables]
                if cells[0] != cells[1] and tables[0].row_count == tables[1].row_count:
                    names.add(column.name)
        is_all_volatile = first.result and all(item.name in names for item in first.result.columns)
        return set() if is_all_volatile else names

    @contextmanager
    def open_database(
        self, variant: DatasetVariant, statements: Sequence[Statement] = ()
    ) -> Iterator[Database]:
        """Yield the database of `variant` after the set-up, under the timeout for `statements`."""
        first_statement = statements[0] if statements else self.exercise.solution
        timeout = self._timeout if first_statement.exercise else self._answer_timeout
        with (
            self.databases.open_after_setup(self.exercise, variant) as database,
            self.executor.deadline.limit(timeout, first_statement.location),
        ):
            yield database

    def limit_search_time(self, answer: Answer) -> AbstractContextManager[None]:
        """Return a context manager that applies the search timeout to `answer`.

        The timeout scales with the solution's run time, so that a slow machine rejects no answer.
        """
        return self.executor.deadline.limit(self._search_timeout, answer[0].location)

    @cached_property
    def visible_oracle(self) -> ResultOracle:
        """The oracle for the visible data. Raises `CourseError` if the exercise can't be graded."""
        self.databases.warm_up(self.exercise, DatasetVariant.VISIBLE)
        oracle, start_time = self.oracles[DatasetVariant.VISIBLE], time.monotonic()
        is_usable, elapsed_seconds = oracle.is_usable, time.monotonic() - start_time
        self._answer_timeout = compute_answer_timeout(self.executor.course, elapsed_seconds)
        self._search_timeout = max(self._timeout, round(1000 * elapsed_seconds))
        if is_usable and not (
            oracle.grades_side_effects
            and not oracle.reference.result
            and self._needs_verify(oracle)
        ):
            return oracle
        location = oracle.solution.location
        message = "the solution has no result, and changes no table or schema"
        hint = "Add a query that reads its output: --| verify: FROM 'out/x.csv'"
        failure = oracle.reference.failure
        if oracle.reference.result:
            message, hint = (
                f"the solution has over {MAX_RETAINED_ROWS:,} rows",
                "Ask for a summary.",
            )
        elif failure:
            message = f"the solution fails after its set-up alone: {failure.message}"
            hint = "An exercise sees the script's earlier statements, but not other solutions."
        if setup_failure := self.databases.get_setup_failure(self.exercise, DatasetVariant.VISIBLE):
            location, failure = setup_failure
            message = f"the exercise's set-up fails: {failure.message}"
            hint = "If a file in data/ has been changed, restore it."
        if failure:
            hint = self.format_file_hint(DatasetVariant.VISIBLE, failure) or hint
        raise CourseError(message, hint, location)

    def has_variant(self, variant: DatasetVariant) -> bool:
        """Return whether `variant` exists, and the set-up and the solution succeed on it."""
        is_usable = variant in self.oracles and self.oracles[variant].is_usable
        return is_usable and not self.databases.get_setup_failure(self.exercise, variant)

    def format_file_hint(
        self, variant: DatasetVariant, failure: ExecutionError, answer: Answer = ()
    ) -> str:
        """Return a hint on the files of `variant` that may have caused `failure`, or ""."""
        script, course = self.exercise.full_script, self.executor.course
        script = replace(script, statements=(*script.statements, *answer))
        with self.open_database(variant) as database:
            database.open()
            return format_file_hints(
                course, script, failure, grading=variant == DatasetVariant.GRADING
            )

    def find_failing_grade(self, variant: DatasetVariant, answer: Answer) -> Grade | None:
        """Return the grade of `answer` on `variant` if it is wrong there, otherwise None.

        Wrong rows count only if the solution has a single correct result on `variant`.
        """
        if not self.has_variant(variant):
            return None
        oracle, is_reversed = self.oracles[variant], variant == DatasetVariant.REVERSED
        if is_reversed and _get_column_names(oracle) != _get_column_names(self.visible_oracle):
            return None
        is_solution_stable = (
            not is_reversed or self.visible_oracle.grade_execution(oracle.reference).solved
        )
        original = oracle.run_statements(answer)
        for execution in [original, *oracle.run_with_tie_breaks(answer, original)]:
            grade = oracle.grade_execution(execution)
            # DuckDB may sniff different types from reversed rows, which is not the answer's fault.
            if grade.solved or (grade.failure and (is_reversed or grade.failure.is_internal)):
                continue
            if is_solution_stable and not oracle.alternatives:
                return grade
            grades = [
                grade,
                *(oracle.grade_execution(execution, expected) for expected in oracle.alternatives),
            ]
            if not any(candidate.solved for candidate in grades):
                # Several sets of rows are correct on `variant`, but a wrong order still fails.
                for candidate in grades:
                    if candidate.reason == GradeReason.ORDER:
                        return candidate
        return None

    def _needs_verify(self, oracle: ResultOracle) -> bool:
        """Return whether the solution writes a file or changes no table.

        A file's rows do not determine its format, so grading a file requires a `verify` query.
        """
        reference = oracle.reference
        is_unchanged = oracle.grade_execution(oracle.run_statements([])).solved
        return any(map(is_file_path, reference.tables)) or is_unchanged


def _get_column_names(oracle: ResultOracle) -> list[list[str]]:
    return [[column.name for column in table.columns] for table in oracle.reference.tables.values()]
