"""Runs SQL or Python at a position in a script, inside a worker process.

It can read the same files as an answer: no script, page or golden.
"""

import ast
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fileslab.core.filesystem import FileSignature
from fileslab.core.models import ExecutionError, RowLimit, Statement, Table, TextOutput
from fileslab.course.exercises import Exercise
from fileslab.engine.result_reader import get_reader_connection
from fileslab.engine.stored_results import store_text_rows
from fileslab.execution.database import Database
from fileslab.execution.executor import Executor
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.query.plans import parse_plan, restore_error_span, with_json_format
from fileslab.query.replay import open_database_at
from fileslab.query.requests import (
    MAX_DOWNLOAD_FILES,
    QueryOutput,
    QueryRequest,
    QueryResult,
    ResultPage,
    ResultView,
    ScriptPosition,
    StoredResult,
)
from fileslab.query.views import read_page
from fileslab.sql.lexer import quote_identifier
from fileslab.sql.statement_info import describe_statement

_RESULT_PATH = ".fileslab-result"
"""The file in the workspace that a result is written to, since a query can reach no other."""
_WRITABLE_DATABASES_QUERY = (
    "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL AND NOT readonly"
)


def run_query(executor: Executor, query: QueryRequest) -> QueryResult:
    outputs, has_effects = list[QueryOutput](), False
    query.directory.mkdir()
    with open_database_at(executor, query.script_position) as database:
        before, result_file = database.workspace.scan(), Path(_RESULT_PATH)
        for statement in query.statements:
            has_effects |= bool(database.session.get_effect(statement))
            executed = with_json_format(statement)
            output = database.run(executed, RowLimit(storage_path=_RESULT_PATH))
            if isinstance(output, Table):
                shutil.move(result_file, file := query.directory / f"{len(outputs)}.parquet")
                outputs.append(_read_first_page(query, output, file))
            elif isinstance(output, TextOutput):
                outputs.append((executed is not statement and parse_plan(output.text)) or output)
            elif isinstance(output, ExecutionError):
                result_file.unlink(missing_ok=True)
                outputs.append(
                    restore_error_span(_locate_error(database, executed, output), statement)
                )
                break
        paths = _list_changed_files(database, before)
        files = [
            (path, Path(shutil.copyfile(path, query.directory / str(index))).stat().st_size)
            for index, path in enumerate(paths[:MAX_DOWNLOAD_FILES])
        ]
    return QueryResult(outputs, files, len(paths), has_effects)


def run_python(executor: Executor, query: QueryRequest) -> QueryResult:
    """Run the one cell of `query` after the cells before its position, and return its outputs."""
    course, position, [cell] = executor.course, query.script_position, query.statements
    setup = replace(position.script, statements=position.script.statements[: position.position])
    setup = setup.without_solutions()
    dataset = replace(DatasetVariant.VISIBLE.build_dataset(course, setup), name="python")
    exercise = Exercise(Statement(cell.location, cell.code, kind="python"), setup)
    error, stdout, value, _ = executor.run_cell(exercise, cell, dataset, course.settings.timeout)
    # Start the next run's interpreter now, so that its setup runs in the background.
    executor.get_interpreter(setup, dataset)
    outputs: list[QueryOutput] = [output for output in (stdout, error) if output]
    # The value of a final print() has already been shown.
    if value and value.columns and not _ends_with_print(cell.code):
        query.directory.mkdir()
        file = query.directory / "0.parquet"
        table = store_text_rows(get_reader_connection(), value, file)
        outputs.append(_read_first_page(query, table, file))
    return QueryResult(outputs)


def _ends_with_print(code: str) -> bool:
    match ast.parse(code).body[-1:]:
        case [ast.Expr(ast.Call(ast.Name("print")))]:
            return True
    return False


def warm_up(executor: Executor, position: ScriptPosition) -> None:
    """Replay the script up to `position`, so that a later query there starts sooner."""
    get_reader_connection()
    with open_database_at(executor, position):
        pass


def _locate_error(database: Database, query: Statement, error: ExecutionError) -> ExecutionError:
    """Return `error` with a span. DuckDB gives none for a query whose result is materialized."""
    is_query = describe_statement(query.code).kind == "SELECT"
    if error.span or not is_query or error.kind not in ("Binder Error", "Catalog Error"):
        return error
    repeated = database.run(query)
    if isinstance(repeated, ExecutionError) and repeated.message == error.message:
        return repeated
    return error


def _read_first_page(query: QueryRequest, table: Table, file: Path) -> ResultPage:
    return read_page(
        ResultView(StoredResult(file, table.columns, table.row_count, query.page_rows))
    )


def _list_changed_files(database: Database, before: Mapping[str, FileSignature]) -> list[str]:
    """Return the files that differ from `before`. A database's log is first merged into it."""

    def list_paths() -> list[str]:
        signatures = database.workspace.scan().items()
        return sorted(path for path, item in signatures if item[1:] and before.get(path) != item)

    if not any(path.endswith(".wal") for path in list_paths()):
        return list_paths()
    # An open transaction is lost in any case, and would prevent the checkpoint.
    database.session.try_execute("ROLLBACK")
    for (name,) in database.session.fetch_all(_WRITABLE_DATABASES_QUERY):
        database.session.try_execute(f"CHECKPOINT {quote_identifier(name)}")
    return list_paths()
