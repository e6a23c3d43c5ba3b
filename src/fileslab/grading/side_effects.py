"""Read the side effects of statements: the database's tables, and the files that they wrote."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from fileslab.core.models import (
    DEFAULT_ROW_LIMIT,
    EXTENDED_ROW_LIMIT,
    Column,
    ExecutionError,
    Statement,
    Table,
)
from fileslab.engine import catalog
from fileslab.execution.database import Database
from fileslab.generation.data_sources import build_file_query
from fileslab.sql.lexer import extract_words

TABLE_LIST_KEY = "the list of tables"
# The other data that `store_rejects` records depends on how the reader was called.
_REJECTED_LINES_QUERY = "SELECT DISTINCT line, csv_line FROM reject_errors"


def track_changes(
    database: Database, solution: Statement
) -> Callable[[], dict[str, Table] | ExecutionError]:
    """Snapshot `database`, and return a function that reads its tables and changed files later.

    In that function's result, the tables that `solution` names come before the others.
    """
    initial_tables, initial_files = (
        catalog.get_table_oids(database.session),
        database.workspace.scan(),
    )

    def read_tables() -> dict[str, Table] | ExecutionError:
        session, solution_words = database.session, extract_words(solution.code)
        if session.has_transactions:
            # Uncommitted changes are not graded.
            database.run(replace(solution, code="ROLLBACK"))
        tables = catalog.get_table_oids(session)
        paths = [
            *tables,
            *(
                path
                for path in catalog.get_views(session)
                if extract_words(path[2]) <= solution_words
            ),
        ]
        paths.sort(
            key=lambda path: (path in initial_tables, not extract_words(path[2]) <= solution_words)
        )
        files = {
            path: signature for path, signature in database.workspace.scan().items() if signature
        }
        queries = {
            name: build_file_query(group)
            for name, group in group_files(list(files)).items()
            if any(initial_files.get(path) != files[path] for path in group)
        }
        queries |= {
            catalog.format_short_name(path).lower(): f"FROM {catalog.quote_names(path)}"
            for path in paths
        }
        if queries.pop("reject_scans", None) and "reject_errors" in queries:
            queries["reject_errors"] = _REJECTED_LINES_QUERY
        results = {}
        for name, query in queries.items():
            limit = (
                EXTENDED_ROW_LIMIT if extract_words(name) & solution_words else DEFAULT_ROW_LIMIT
            )
            output = database.run(Statement(solution.location, query, any_order=True), limit)
            if isinstance(output, ExecutionError) and output.is_limit_exceeded:
                return output
            results[name] = output if isinstance(output, Table) else Table((), ())
        remaining = tuple(
            (catalog.format_short_name(path),) for path in initial_tables if path in tables
        )
        return results | {TABLE_LIST_KEY: Table((Column("table", "varchar"),), remaining)}

    return read_tables


def is_file_path(name: str) -> bool:
    return "/" in name


def group_files(paths: list[str]) -> dict[str, list[str]]:
    """Return `paths` grouped by display name.

    The files of a partitioned directory form one group, such as out/jobs/os=…/….parquet.
    """
    groups: dict[str, list[str]] = {}
    for path in sorted(paths):
        directory = re.sub("=[^/]*", "=…", posixpath.dirname(path))
        name = (
            f"{directory}/…{posixpath.splitext(path)[1]}"
            if "=" in directory
            else f"{directory or '.'}/{posixpath.basename(path)}"
        )
        groups.setdefault(name, []).append(path)
    return groups
