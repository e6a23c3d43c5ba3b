"""Validate that a Python exercise can be graded correctly."""

from collections.abc import Iterator
from functools import partial

from fileslab.audit.exercise_validation import (
    create_constant_diagnostic,
    create_exercise_diagnostic,
    validate_known_answers,
)
from fileslab.core.errors import CourseError
from fileslab.core.results import Diagnostic
from fileslab.grading.python_grader import GRADING, HALVED, REVERSED, VISIBLE, PythonGrader


def validate_python_exercise(grader: PythonGrader) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each reason why the exercise of `grader` can't be graded correctly."""
    solution = grader.exercise.solution
    create_diagnostic = partial(create_exercise_diagnostic, solution)
    try:
        results = grader.solution_results
    except CourseError as error:
        yield create_diagnostic(error.message, error.hint)
        return
    grades = {
        variant: grader.compare_results(results[VISIBLE], result)
        for variant, result in results.items()
    }
    if not (grades[REVERSED].solved or results[REVERSED].failure):
        title = "the solution's result changes with the order of the data's rows"
        hint = "Sort the result fully. If its order is not to count, add #| order: any"
        yield create_diagnostic(title, hint)
    if failure := GRADING in results and results[GRADING].failure:
        yield create_diagnostic("the solution does not work on the grading data", failure.message)
    if grades[GRADING if GRADING in grades else HALVED].solved and not solution.skip_audit:
        yield create_constant_diagnostic(solution)
    yield from validate_known_answers(grader)
