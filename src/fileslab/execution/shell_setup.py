"""Extract the SQL that creates a lesson's tables and files, for the shell. Runs in a worker."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fileslab.core.models import ExecutionError, Script, SourceLocation, Statement
from fileslab.execution.executor import Executor
from fileslab.execution.replay import replay_setup
from fileslab.sql.lexer import quote_identifier
from fileslab.sql.statement_info import describe_statement

_REPLACEABLE_CREATE = re.compile(
    r"^create(?=\s+(?:temp\w*\s+)?(?:table|view|macro|type)\s++(?!if\b))", re.I
)
_WRITABLE_DATABASES_QUERY = (
    "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL AND NOT readonly"
)


def build_shell_setup(
    executor: Executor, lesson: Script
) -> tuple[str, list[str], list[SourceLocation]]:
    """Return the shell's setup SQL, the files it writes, and the skipped statements' locations.

    If two statements of `lesson` create the same name, the later one takes precedence.
    """
    statements = {
        (statement.location, statement.code): replace(
            statement, code=_REPLACEABLE_CREATE.sub("CREATE OR REPLACE", statement.code, 1)
        )
        for statement in _drop_before_resets(lesson.statements)
        if statement.kind == "sql" and not statement.exercise
    }
    # The CLI would download even a built-in extension.
    runnable = [
        statement
        for statement in statements.values()
        if executor.course.online or not _may_install(statement.code)
    ]
    codes, skipped_locations = list[str](), list[SourceLocation]()
    with executor.open_database(replace(lesson, statements=tuple(runnable))) as database:

        def run_and_record(statement: Statement) -> None:
            if not isinstance(output := database.run(statement), ExecutionError):
                codes.append(statement.code)
            elif not database.session.fetch_all("SELECT 1"):
                # The error has aborted its transaction.
                codes.extend(["ROLLBACK", "BEGIN"])
            elif _is_object_missing(statement, output):
                skipped_locations.append(statement.location)

        replay_setup(database, runnable, run_and_record)
        # Checkpoint, so that a database file changes later only if the learner modifies it.
        codes += [
            f"CHECKPOINT {quote_identifier(name)}"
            for (name,) in database.session.fetch_all(_WRITABLE_DATABASES_QUERY)
        ]
    return (
        "".join(f"{code};\n" for code in codes),
        executor.get_workspace().list_written_files(),
        skipped_locations,
    )


def _drop_before_resets(statements: Sequence[Statement]) -> list[Statement]:
    """Return `statements` without those that precede a reset marker in the same file."""
    reset_lines = {
        item.location.path: item.location.line for item in statements if item.kind == "reset"
    }
    return [
        item for item in statements if item.location.line > reset_lines.get(item.location.path, -1)
    ]


def _is_object_missing(statement: Statement, failure: ExecutionError) -> bool:
    """Return whether `failure` means that the object which `statement` creates will be missing."""
    is_create = describe_statement(statement.code).kind == "CREATE" and not statement.error
    return is_create and "Existing object" not in failure.message


def _may_install(sql: str) -> bool:
    return describe_statement(sql).kind in ("LOAD", "UNKNOWN")
