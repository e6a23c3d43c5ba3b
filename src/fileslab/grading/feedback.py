"""Add feedback to a failing grade: hints, the author's explanation and the fault location."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from fileslab.core.models import ExecutionError, KnownAnswer
from fileslab.course.loading import load_known_answer
from fileslab.engine import catalog
from fileslab.generation.instance_database import LoadError
from fileslab.grading.candidates import have_matching_failures
from fileslab.grading.counterexamples import CounterexampleSearch
from fileslab.grading.course_datasets import CourseDatasets
from fileslab.grading.dialect_hints import find_dialect_token
from fileslab.grading.expected import build_ordered_result, build_unordered_result
from fileslab.grading.fault_localization import generate_edited_answers
from fileslab.grading.grade import Answer, FaultLocation, Grade, GradeReason
from fileslab.grading.instance_pool import InstancePoolCache, SearchError
from fileslab.grading.oracle import ExecutionResult, ResultOracle
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.sql import ast
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.rewrite import find_nodes, normalize_sql
from fileslab.sql.statement_info import describe_statement

_EXISTING_OBJECT = re.compile(r'Catalog Error: [\w ]+ with name "?([^"\n]+?)"? already exists')
_MAX_EDITS = 150
_MAX_PASSING_EDITS = 5
_MAX_LISTED_TABLES = 12
_MAX_COMPARISON_INSTANCES = 6
# An edit can remove the termination condition of a recursive query.
_INSTANCE_TIMEOUT_MILLISECONDS, _DATASET_TIMEOUT_MILLISECONDS = 150, 2000


def add_hints(datasets: CourseDatasets, answer: Answer, grade: Grade) -> Grade:
    """Return `grade` with the hints that follow from `answer` and its visible-data result."""
    if grade.reason == GradeReason.ERROR and grade.failure:
        hint = datasets.format_file_hint(DatasetVariant.VISIBLE, grade.failure, answer)
        grade = replace(grade, hint=hint or _format_table_hint(datasets, answer, grade.failure))
    elif grade.reason in (GradeReason.NOT_MADE, GradeReason.COLUMNS, GradeReason.ROWS):
        grade = add_side_effect_grade(datasets.visible_oracle, answer, grade)
    joins = (join for statement in answer for join in find_nodes(statement.code, ast.Join))
    has_join = any(join.join_type not in ("SEMI", "ANTI") for join in joins)
    return replace(grade, dialect_token=find_dialect_token(answer, grade), has_join=has_join)


def _format_table_hint(datasets: CourseDatasets, answer: Answer, failure: ExecutionError) -> str:
    """Return a hint if `failure` is about a table that is missing, or that the set-up has made."""
    statement = datasets.visible_oracle.run_statements(answer).statement
    if statement and (match := _EXISTING_OBJECT.match(failure.message)):
        setup = (analyze_dependencies(code) for code in datasets.exercise.setup.sql_texts)
        if any(match[1].lower() in item.writes | item.defines for item in setup):
            return (
                f"The exercise already has `{match[1]}`. Remove the statement at line"
                f" {statement.location.line}, and any that only fill it with the lesson's rows."
            )
    if not failure.message.startswith("Catalog Error: Table with name"):
        return ""
    with datasets.open_database(DatasetVariant.VISIBLE) as database:
        paths = catalog.get_column_names(database.session)
    if not (names := sorted(f"`{catalog.format_short_name(path)}`" for path in paths)):
        return "This exercise has no tables. To read a file, put its name in single quotes."
    return f"This exercise has only {', '.join(names)}." if len(names) <= _MAX_LISTED_TABLES else ""


def add_side_effect_grade(oracle: ResultOracle, answer: Answer, grade: Grade) -> Grade:
    """Return `grade` with a grade for the tables and files that `answer` writes on `oracle`.

    Feedback refers to those, because the `verify` query is the author's and not the learner's.
    """
    direct_oracle = oracle.without_verify
    if direct_oracle is oracle or not (
        direct_oracle.grades_side_effects and direct_oracle.is_usable
    ):
        return grade
    execution, baseline = direct_oracle.run_statements(answer), direct_oracle.run_statements([])
    new_names = (name for name in execution.tables if name and name not in baseline.tables)
    created_names = tuple(name for name in new_names if " " not in name)
    direct_grade = replace(direct_oracle.grade_execution(execution), created_names=created_names)
    return grade if direct_grade.failure else replace(grade, side_effect_grade=direct_grade)


def find_known_mistake(
    pools: InstancePoolCache, answer: Answer, failing_oracle: ResultOracle
) -> KnownAnswer | None:
    """Return the `reject` answer that behaves like `answer`, preferring one with a reason."""
    datasets = pools.datasets
    mistakes = (item for item in datasets.exercise.solution.known_answers if not item.is_correct)
    for known_answer in sorted(mistakes, key=lambda item: not item.explanation):
        mistake = load_known_answer(datasets.executor.course, datasets.exercise.setup, known_answer)
        if [normalize_sql(item.code) for item in mistake] == [
            normalize_sql(item.code) for item in answer
        ]:
            return known_answer
        if not _matches_mistake(answer, mistake, [failing_oracle, datasets.visible_oracle]):
            continue
        # Different mistakes can agree on one database, for example by returning no rows.
        oracles, is_match = [failing_oracle], None
        with suppress(SearchError):
            pool = pools.get_pool([*answer, *mistake])
            if (is_match := have_matching_failures(pool, answer, mistake)) is None:
                instances = next(pool.iter_direct_batches()).instances
                oracles += map(pool.get_oracle, instances[:_MAX_COMPARISON_INSTANCES])
        if is_match or (is_match is None and _matches_mistake(answer, mistake, oracles)):
            return known_answer
    return None


def _matches_mistake(answer: Answer, mistake: Answer, oracles: Sequence[ResultOracle]) -> bool:
    """Return whether `answer` and `mistake` agree on all `oracles`, and are wrong on some."""
    is_wrong = False
    for oracle in dict.fromkeys(oracles):
        with suppress(LoadError):
            mistake_execution = oracle.run_statements(mistake)
            if oracle.is_usable and not _is_missing_table(mistake_execution, oracle is oracles[-1]):
                if not _are_equivalent(oracle, oracle.run_statements(answer), mistake_execution):
                    return False
                # A `verify` query fails in the same way for anything that it does not find.
                if mistake_execution.failure and (direct := oracle.without_verify) is not oracle:
                    executions = direct.run_statements(answer), direct.run_statements(mistake)
                    if executions[0].tables.keys() != executions[1].tables.keys():
                        return False
                is_wrong = is_wrong or not _is_accepted(oracle, mistake)
    return is_wrong


def _is_missing_table(execution: ExecutionResult, is_last_oracle: bool) -> bool:
    """Detect a catalog error to ignore: an instance has only the tables that its answer reads."""
    failure = execution.failure
    return not is_last_oracle and bool(failure and failure.kind == "Catalog Error")


def _are_equivalent(
    oracle: ResultOracle, answer: ExecutionResult, mistake: ExecutionResult
) -> bool:
    if answer.failure or mistake.failure or not mistake.tables:
        headlines = [
            execution.failure and execution.failure.first_line for execution in (answer, mistake)
        ]
        return headlines[0] == headlines[1] and answer.tables == mistake.tables
    reasons = [oracle.grade_execution(execution).reason for execution in (answer, mistake)]
    # The same wrong rows indicate the same mistake, whatever their order.
    build_expected = (
        build_ordered_result if reasons[1] == GradeReason.ORDER else build_unordered_result
    )
    expected = {name: build_expected(table) for name, table in mistake.tables.items()}
    is_equal = answer.tables == mistake.tables or oracle.grade_execution(answer, expected).solved
    return reasons[0] == reasons[1] and is_equal


def _is_accepted(oracle: ResultOracle, answer: Answer) -> bool:
    """Return whether `oracle` accepts `answer`, both as written and with its ties broken."""
    if not oracle.grade_with_alternatives(execution := oracle.run_statements(answer)).solved:
        return False
    return all(
        oracle.grade_with_alternatives(reordered).solved
        for reordered in oracle.run_with_tie_breaks(answer, execution)
    )


def find_fault_location(
    pools: InstancePoolCache, answer: Answer, failing_oracle: ResultOracle
) -> FaultLocation | None:
    """Return the location of a single edit that corrects `answer`, or None.

    Few edits pass `failing_oracle`, and only those are tested on other databases.
    """
    edits = generate_edited_answers(answer, failing_oracle.solution)
    valid_edits = (
        (edited_answer, location)
        for edited_answer, location in edits
        if all(describe_statement(statement.code).kind != "INVALID" for statement in edited_answer)
    )
    max_edits = _MAX_EDITS // pools.get_pool(answer).estimate_run_cost(answer)
    timed_oracle = failing_oracle.copy_with_timeout(_INSTANCE_TIMEOUT_MILLISECONDS)
    passing_edits = (
        (edited_answer, location)
        for edited_answer, location in islice(valid_edits, max_edits)
        if _is_accepted(timed_oracle, edited_answer)
        and _is_right_on_visible_data(pools, edited_answer)
    )
    locations = (
        location
        for edited_answer, location in islice(passing_edits, _MAX_PASSING_EDITS)
        if _is_likely_correct(pools, edited_answer)
    )
    return next(locations, None)


def _is_right_on_visible_data(pools: InstancePoolCache, answer: Answer) -> bool:
    oracle = pools.datasets.visible_oracle.copy_with_timeout(_DATASET_TIMEOUT_MILLISECONDS)
    return oracle.grade_with_alternatives(oracle.run_statements(answer)).solved


def _is_likely_correct(pools: InstancePoolCache, answer: Answer) -> bool:
    """Return whether `answer`, which is right on the visible data, passes the first batch too."""
    execution = pools.datasets.visible_oracle.run_statements(answer)
    with suppress(SearchError):
        search = CounterexampleSearch(pools.get_pool(answer), answer, execution)
        instance = search.find_failing_instance(conservative_only=True)
        return not instance or bool(search.find_assumptions(instance))
    return True
