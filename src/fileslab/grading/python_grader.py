"""Grade a Python exercise on each variant of the course's data.

The result is what the solution prints, or else the value of its last expression. This module runs
in a worker process.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from fileslab.core.errors import CourseError
from fileslab.core.models import Column, Statement, Table
from fileslab.course.exercises import Exercise
from fileslab.course.loading import load_known_answer
from fileslab.execution.executor import Executor
from fileslab.execution.interpreter import CellResult
from fileslab.grading.comparison import compare_result
from fileslab.grading.course_datasets import compute_answer_timeout
from fileslab.grading.expected import build_ordered_result, build_unordered_result
from fileslab.grading.grade import (
    EMPTY_GRADE,
    MAX_PREVIEW_ROWS,
    PRINTED_COLUMN,
    Answer,
    ExerciseSpec,
    Grade,
    GradeReason,
    build_hidden_data_grade,
)
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.perturbation.row_permutation import copy_halved

VISIBLE, REVERSED, GRADING, HALVED = "visible", "reversed", "grading", "halved"
_MAX_PRINTED_LINES = 20
_PRINT_HINT = "Print what the task asks for."
_EXPRESSION_HINT = "End it with an expression whose value is the result."


class PythonGrader:
    def __init__(self, executor: Executor, exercise: Exercise) -> None:
        self.executor, self.exercise = executor, exercise
        datasets = {
            variant.value: variant.build_dataset(executor.course, exercise.setup)
            for variant in DatasetVariant
        }
        if datasets[GRADING].inputs == datasets[VISIBLE].inputs:
            # Without grading data, halved data still detects a hard-coded result.
            del datasets[GRADING]
            datasets[HALVED] = replace(datasets[REVERSED], copy=copy_halved)
        self._datasets = {
            name: replace(dataset, name=f"python-{name}") for name, dataset in datasets.items()
        }
        self._timeout = executor.course.settings.timeout
        self._run_cell_cached = cache(self._run_cell)

    def grade_answer(self, answer: Answer, *, is_preliminary: bool = False) -> Grade:
        """Return the grade of `answer`, with feedback. `is_preliminary` is ignored."""
        if not answer:
            return EMPTY_GRADE
        _ = self.solution_results
        self._start_interpreters()
        run_answer = cache(partial(self._run_cell, answer[0]))
        with self.executor.deadline.attribute_to_answer():
            grade, variant = self._grade_on_variants(run_answer)
        if grade.solved:
            return replace(grade, search_skip_reason="it is written in Python")
        explanation = next(self._iter_explanations(run_answer(variant), variant), "")
        debug_output = self._get_debug_output(run_answer(VISIBLE))
        return replace(grade, explanation=explanation, is_python=True, debug_output=debug_output)

    def build_spec(self) -> ExerciseSpec:
        grade = self.compare_results(self.solution_results[VISIBLE], self.solution_results[VISIBLE])
        assert grade.expected
        inputs, row_count = self._datasets[VISIBLE].inputs, grade.expected.row_count
        files = tuple(sorted(path for path, (_, signature) in inputs.items() if signature))
        preview = replace(grade.expected, rows=grade.expected.rows[:MAX_PREVIEW_ROWS])
        is_ordered = row_count > 1 and not self.exercise.solution.any_order
        return ExerciseSpec((), files, preview, row_count, "", grade.required_names, is_ordered, ())

    def warm_up(self) -> None:
        """Run the solution, the known mistakes and the next answer's set-up in advance."""
        list(self._iter_explanations(self.solution_results[VISIBLE], VISIBLE))
        self._start_interpreters()

    @cached_property
    def solution_results(self) -> dict[str, CellResult]:
        """The solution's result by variant. Raises `CourseError` if it has no visible result."""
        solution, start_time = self.exercise.solution, time.monotonic()
        self._start_interpreters()
        results = {variant: self._run_cell(solution, variant) for variant in self._datasets}
        self._timeout = compute_answer_timeout(self.executor.course, time.monotonic() - start_time)
        if failure := results[VISIBLE].failure:
            message = f"the solution fails after its set-up alone: {failure.message}"
            hint = "An exercise sees the script's earlier cells, but not other solutions."
            raise CourseError(message, hint, solution.location)
        if not results[VISIBLE].output:
            hint = "Print it, end with an expression, or add a line like #| verify: total(3)"
            raise CourseError("the solution has no result", hint, solution.location)
        return results

    def compare_results(self, expected: CellResult, actual: CellResult) -> Grade:
        """Return the grade of `actual`: of its printed lines if `expected` prints, or its value."""
        if actual.failure:
            return Grade(GradeReason.ERROR, failure=actual.failure)
        expected_table, actual_table = (
            _build_printed_table(result) if expected.printed else result.value
            for result in (expected, actual)
        )
        if not (expected_table and actual_table):
            hint = _PRINT_HINT if expected.printed else _EXPRESSION_HINT
            return Grade(GradeReason.NO_RESULT, hint=hint)
        # An empty list has no columns, and a list of tuples has no column names.
        expected_columns = _fill_column_names(expected_table.columns or actual_table.columns)
        actual_columns = actual_table.columns or expected_columns
        if len(actual_columns) == len(expected_columns):
            pairs = zip(actual_columns, expected_columns, strict=True)
            actual_columns = tuple(
                replace(column, name=column.name or expected_column.name)
                for column, expected_column in pairs
            )
        expected_table = replace(expected_table, columns=expected_columns)
        actual_table = replace(actual_table, columns=_fill_column_names(actual_columns))
        solution = self.exercise.solution
        build_expected = build_unordered_result if solution.any_order else build_ordered_result
        return compare_result(build_expected(expected_table), actual_table, solution)

    def _get_debug_output(self, actual: CellResult) -> str:
        """Return the last lines that `actual` printed apart from its result, as when debugging."""
        is_result = self.solution_results[VISIBLE].printed and not actual.failure
        final_text = actual.printed.text if actual.printed and not is_result else ""
        lines = [*actual.answer_stdout.splitlines(), *final_text.splitlines()]
        return "\n".join(lines[-_MAX_PRINTED_LINES:])

    def _grade_on_variants(self, run_answer: Callable[[str], CellResult]) -> tuple[Grade, str]:
        """Return the grade, and the variant on which the answer is wrong (`VISIBLE` if none)."""
        grade = self.compare_results(self.solution_results[VISIBLE], run_answer(VISIBLE))
        for variant in self._iter_hidden_variants() if grade.solved else ():
            variant_grade = self.compare_results(
                self.solution_results[variant], run_answer(variant)
            )
            if variant_grade.solved or (variant_grade.failure and variant != GRADING):
                # Permuted rows may be sniffed as different types, which is not the answer's fault.
                continue
            if variant != HALVED:
                grade = build_hidden_data_grade(
                    grade, variant_grade, is_grading_data=variant == GRADING
                )
                return grade, variant
            # Halving the files breaks references between them, so a different result proves
            # nothing. Only an answer whose result is unchanged is rejected.
            if run_answer(HALVED) == run_answer(VISIBLE):
                return replace(grade, reason=GradeReason.CONSTANT), variant
        return grade, VISIBLE

    def _iter_hidden_variants(self) -> Iterator[str]:
        """Yield the hidden variants on which the solution has a result independent of row order."""
        for variant, result in self.solution_results.items():
            is_order_dependent = (
                variant == REVERSED
                and not self.compare_results(self.solution_results[VISIBLE], result).solved
            )
            if (
                variant != VISIBLE
                and result.output
                and not result.failure
                and not is_order_dependent
            ):
                yield variant

    def _iter_explanations(self, actual: CellResult, variant: str) -> Iterator[str]:
        """Yield the `because` text of each known mistake whose result on `variant` is `actual`."""
        known_answers = self.exercise.solution.known_answers
        for known_answer in (candidate for candidate in known_answers if candidate.explanation):
            for cell in load_known_answer(self.executor.course, self.exercise.setup, known_answer):
                mistake = self._run_cell_cached(cell, variant)
                if mistake.failure and actual.failure:
                    is_match = mistake.failure.first_line == actual.failure.first_line
                else:
                    is_match = not mistake.failure and self.compare_results(mistake, actual).solved
                if is_match or not (mistake.output or actual.output):
                    yield known_answer.explanation

    def _start_interpreters(self) -> None:
        """Start one interpreter per variant, concurrently. Each then waits for a cell."""
        for dataset in self._datasets.values():
            self.executor.get_interpreter(self.exercise.setup, dataset)

    def _run_cell(self, cell: Statement, variant: str) -> CellResult:
        return self.executor.run_cell(self.exercise, cell, self._datasets[variant], self._timeout)


def _fill_column_names(columns: Sequence[Column]) -> tuple[Column, ...]:
    return tuple(
        replace(column, name=column.name or f"column {position}")
        for position, column in enumerate(columns, 1)
    )


def _build_printed_table(result: CellResult) -> Table | None:
    """Return a table with a row for each line that `result` printed, or None."""
    if not result.printed:
        return None
    lines = result.printed.text.rstrip().split("\n")
    return Table((PRINTED_COLUMN,), tuple((line.rstrip(),) for line in lines))
