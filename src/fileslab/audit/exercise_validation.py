"""Validate that an exercise can be graded correctly, and that its rules and known answers hold."""

from collections.abc import Iterator
from functools import partial

from fileslab.core.errors import CourseError
from fileslab.core.models import (
    MAX_UNTRUNCATED_ROWS,
    ExecutionError,
    KnownAnswer,
    Output,
    Statement,
    Table,
)
from fileslab.core.results import Diagnostic
from fileslab.course.loading import load_known_answer
from fileslab.grading.grade import GradeReason
from fileslab.grading.grader import Grader
from fileslab.grading.python_grader import PythonGrader
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.sql.lexer import quote_identifier, quote_literal
from fileslab.sql.statement_info import describe_statement


def validate_sql_exercise(grader: Grader, unsearched_ids: list[str]) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each reason why the exercise of `grader` can't be graded correctly.

    Append the exercise's id to `unsearched_ids` if no counterexample search runs for it.
    """
    datasets, solution = grader.datasets, grader.datasets.exercise.solution

    create_diagnostic = partial(create_exercise_diagnostic, solution)

    def is_accepted(sql: str) -> bool:
        return grader.judge_answer([Statement(solution.location, sql)]).grade.solved

    try:
        solution_grade = grader.judge_answer([datasets.visible_oracle.solution]).grade
    except CourseError as error:
        yield create_diagnostic(error.message, error.hint)
        return
    if solution_grade.search_skip_reason:
        unsearched_ids.append(solution.exercise)
    if not solution_grade.solved:
        hint = "Its result must follow from the data alone, and be the same in every run."
        yield create_diagnostic("the solution fails its own grading", hint)
        return
    if (
        DatasetVariant.GRADING in datasets.oracles
        and not datasets.oracles[DatasetVariant.GRADING].is_usable
    ):
        hint = "Give the files in data/grading/ the same columns and types as those in data/."
        failure = datasets.oracles[DatasetVariant.GRADING].reference.failure or ExecutionError("")
        yield create_diagnostic(
            "the solution does not work on the grading data",
            datasets.format_file_hint(DatasetVariant.GRADING, failure) or hint,
        )
    result = datasets.visible_oracle.reference.result
    if solution.verify or not result:
        if is_accepted("SELECT 'nothing' WHERE false"):
            yield create_diagnostic(
                "an answer that does nothing passes", "Verify something that only the answer makes."
            )
    elif not result.rows:
        hint = "Change the task or the data, so that some rows are right."
        yield create_diagnostic("the solution has no rows, so an empty result solves it", hint)
    elif (
        not solution.skip_audit
        and result.row_count <= MAX_UNTRUNCATED_ROWS
        and is_accepted(_build_constant_query(result))
    ):
        yield create_constant_diagnostic(solution)
    for variant in filter(datasets.has_variant, (DatasetVariant.VISIBLE, DatasetVariant.GRADING)):
        for rule in datasets.exercise.rules:
            with datasets.open_database(variant) as database:
                yield from validate_rule(rule, database.run(rule), variant)
    yield from validate_known_answers(grader)


def create_exercise_diagnostic(solution: Statement, title: str, hint: str) -> Diagnostic:
    return Diagnostic(solution.location, title, solution, hint=hint)


def create_constant_diagnostic(solution: Statement) -> Diagnostic:
    """Return the diagnostic for an exercise that accepts the hard-coded result of `solution`."""
    title = "a constant solves it: its hard-coded result passes"
    hint = f"Ask for something that follows from the data's rows.\n{format_waiver_hint(solution)}"
    return create_exercise_diagnostic(solution, title, hint)


def format_waiver_hint(statement: Statement) -> str:
    return f"To waive this: {statement.directive_prefix} audit: ignore, REASON"


def validate_known_answers(grader: Grader | PythonGrader) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each `accept` or `reject` answer that is not graded as declared."""
    for known_answer in grader.exercise.solution.known_answers:
        yield from _validate_known_answer(grader, known_answer)


def validate_rule(
    rule: Statement, output: Output, variant: DatasetVariant = DatasetVariant.VISIBLE
) -> list[Diagnostic]:
    """Return a diagnostic if `rule` is not a valid query, or if its `output` has violating rows."""
    if not isinstance(output, Table) or describe_statement(rule.code).effect:
        hint = "Below a rule, write a query for the rows that break it."
        return [Diagnostic(rule.location, "the rule has no query that works", rule, hint=hint)]
    if not output.rows:
        return []
    dataset_name = "the grading data" if variant == DatasetVariant.GRADING else "the data"
    hint = "Its query must give no rows. Correct the rule, or the data."
    return [
        Diagnostic(
            rule.location, f"{dataset_name} breaks this rule", rule, actual=output, hint=hint
        )
    ]


def _validate_known_answer(
    grader: Grader | PythonGrader, known_answer: KnownAnswer
) -> Iterator[Diagnostic]:
    location = known_answer.location
    try:
        answer = load_known_answer(grader.executor.course, grader.exercise.setup, known_answer)
        grade = grader.grade_answer(answer, is_preliminary=True)
        if known_answer.is_correct and not grade.solved:
            grade = grader.grade_answer(answer)
    except CourseError as error:
        yield error.to_diagnostic(location.path)
        return
    notes = (known_answer.text, *([grade.failure.message] if grade.failure else []))
    if known_answer.is_correct and not grade.solved:
        hint, failed_grade = "Correct it, or remove it.", grade
        if counterexample := grade.counterexample:
            inputs = [
                f"{source.name}: {[list(row) for row in source.table.rows[:5]]}"
                for source in counterexample.inputs
            ]
            notes += ("It differs from the solution on these rows:", *inputs)
            hint = "If those rows can't occur, say so with a rule."
            failed_grade = counterexample.grade
        yield Diagnostic(
            location,
            "this accepted answer is refused",
            None,
            notes,
            failed_grade.expected,
            failed_grade.actual,
            hint,
        )
    elif not known_answer.is_correct and grade.solved:
        hint = "If it is wrong only on rows unlike any in the data, add such rows in data/grading/."
        yield Diagnostic(location, "this rejected answer passes", notes=notes, hint=hint)
    elif known_answer.explanation and grade.explanation != known_answer.explanation:
        hint = "It behaves like an earlier reject, whose reason is given. Keep one of them."
        yield Diagnostic(location, "its reason is never shown", notes=notes, hint=hint)
    elif grade.reason in (GradeReason.ERROR, GradeReason.EMPTY) and not known_answer.explanation:
        hint = "Correct it. If the error is the mistake that you mean, explain it with a because."
        yield Diagnostic(location, "this rejected answer does not run", notes=notes, hint=hint)


def _build_constant_query(table: Table) -> str:
    """Return a query that produces `table` from literals, without reading any data."""
    rows = (
        ", ".join(quote_literal(cell) if isinstance(cell, str) else "NULL" for cell in row)
        for row in table.rows
    )
    casts = (
        f"TRY_CAST(#{position} AS {column.type}) AS {quote_identifier(column.name)}"
        for position, column in enumerate(table.columns, 1)
    )
    return f"SELECT {', '.join(casts)} FROM (VALUES ({'), ('.join(rows)}))"
