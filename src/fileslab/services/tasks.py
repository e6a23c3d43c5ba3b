"""The tasks that run in worker processes. Imports are lazy, so only workers load DuckDB."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fileslab.check.requests import CheckRequest, CheckResult
    from fileslab.core.models import Row, Script, ScriptRun, SourceLocation, Statement
    from fileslab.core.results import FileResult
    from fileslab.course.exercises import Exercise
    from fileslab.execution.executor import Executor
    from fileslab.execution.output_directory import CopiedFiles
    from fileslab.grading.grade import ExerciseSpec, Grade
    from fileslab.query.requests import (
        Catalog,
        Field,
        QueryRequest,
        QueryResult,
        QuerySource,
        ResultPage,
        ResultView,
        ScriptPosition,
    )


def check_script(executor: Executor, request: CheckRequest) -> CheckResult:
    from fileslab.check.script import check_script

    return check_script(executor, request)


def audit_script(executor: Executor, path: str) -> FileResult:
    from fileslab.audit.script import audit_script

    return audit_script(executor, path)


def run_script(executor: Executor, path: str) -> tuple[FileResult, ScriptRun | None, CopiedFiles]:
    from fileslab.check.run import run_lesson

    return run_lesson(executor, path)


def build_shell_setup(
    executor: Executor, lesson: Script
) -> tuple[str, list[str], list[SourceLocation]]:
    from fileslab.execution.shell_setup import build_shell_setup

    return build_shell_setup(executor, lesson)


def grade_answer(executor: Executor, answer: tuple[Exercise, Sequence[Statement]]) -> Grade:
    from fileslab.grading.grader import get_grader

    return get_grader(executor, answer[0]).grade_answer(answer[1])


def grade_preliminarily(executor: Executor, answer: tuple[Exercise, Sequence[Statement]]) -> Grade:
    from fileslab.grading.grader import get_grader

    return get_grader(executor, answer[0]).grade_answer(answer[1], is_preliminary=True)


def get_exercise_spec(executor: Executor, exercise: Exercise) -> ExerciseSpec:
    from fileslab.grading.grader import get_grader

    return get_grader(executor, exercise).build_spec()


def warm_up_grader(executor: Executor, exercise: Exercise) -> None:
    from fileslab.grading.grader import get_grader

    get_grader(executor, exercise).warm_up()


def run_query(executor: Executor, query: QueryRequest) -> QueryResult:
    from fileslab.query import evaluation

    return evaluation.run_query(executor, query)


def run_python(executor: Executor, query: QueryRequest) -> QueryResult:
    from fileslab.query import evaluation

    return evaluation.run_python(executor, query)


def warm_up_database(executor: Executor, position: ScriptPosition) -> None:
    from fileslab.query import evaluation

    evaluation.warm_up(executor, position)


def list_sources(executor: Executor, position: ScriptPosition) -> list[QuerySource]:
    from fileslab.query import catalog

    return catalog.list_sources(executor, position)


def read_catalog(executor: Executor, position: ScriptPosition) -> Catalog:
    from fileslab.query import catalog

    return catalog.read_catalog(executor, position)


def describe_file(executor: Executor, file: tuple[ScriptPosition, str]) -> list[Field]:
    from fileslab.query import catalog

    return catalog.describe_file(executor, *file)


def read_page(executor: Executor, view: ResultView) -> ResultPage:
    from fileslab.query import views

    return views.read_page(view)


def read_cell(executor: Executor, cell: tuple[ResultView, int, int]) -> Row:
    from fileslab.query import views

    return views.read_cell(*cell)


def export_result(executor: Executor, export: tuple[ResultView, str]) -> Path:
    from fileslab.query import views

    return views.export_result(*export)


def warm_up_reader(executor: Executor, _: None) -> None:
    from fileslab.engine.result_reader import get_reader_connection

    get_reader_connection()
