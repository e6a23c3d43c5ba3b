"""Check whether two results of a solution differ only in the order or selection of tied rows."""

from contextlib import suppress
from dataclasses import replace

from fileslab.core.errors import CourseError
from fileslab.core.models import Output, Script, Statement, Table
from fileslab.course.exercises import extract_exercises
from fileslab.execution.executor import Executor
from fileslab.golden.compare import are_outputs_equal


def is_tie_equivalent(
    executor: Executor, script: Script, solution: Statement, expected: Output, actual: Output
) -> bool:
    """Return whether `actual` differs from `expected`, the result of `solution`, only in ties."""
    if not (solution.exercise and isinstance(expected, Table) and isinstance(actual, Table)):
        return False
    if (
        expected.digest
        or actual.digest
        or (expected.columns, expected.row_count) != (actual.columns, actual.row_count)
    ):
        return False
    # Imported lazily, because most checks have no tie to resolve.
    from fileslab.grading.grader import Grader, get_grader
    from fileslab.grading.oracle import RESULT_KEY, ExecutionResult

    exercise = next(
        candidate for candidate in extract_exercises(script) if candidate.solution == solution
    )
    with suppress(CourseError):
        if not isinstance(grader := get_grader(executor, exercise), Grader):
            return False
        oracle = grader.datasets.visible_oracle
        has_same_rows = are_outputs_equal(actual, expected, replace(solution, any_order=True))
        execution = ExecutionResult(
            {**oracle.reference.tables, RESULT_KEY: replace(actual, columns=expected.columns)}
        )
        return (has_same_rows or oracle.is_nondeterministic()) and oracle.grade_with_alternatives(
            execution
        ).solved
    return False
