"""A script's DuckDB connection, which executes statements and tracks their side effects."""

import os
import re
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from fileslab.core.models import (
    DEFAULT_ROW_LIMIT,
    ExecutionError,
    Output,
    RowLimit,
    Statement,
    Table,
    TextOutput,
)
from fileslab.engine import sandbox, versions
from fileslab.engine.error_spans import extract_error_span
from fileslab.engine.results import resolve_prepared_sql, run_query, run_statement
from fileslab.engine.reuse import get_resettable_setting
from fileslab.engine.separators import normalize_separators
from fileslab.engine.watchdog import get_watchdog
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.rewrite import bind_to_builtins
from fileslab.sql.statement_info import Effect, StatementInfo, describe_statement

if TYPE_CHECKING:
    from fileslab.engine.http_filesystem import HttpFileSystem

_MAX_CACHED_BYTES = 50_000_000
_FATAL_ERRORS = (duckdb.FatalException, duckdb.InternalException, duckdb.OutOfMemoryException)


class Session:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        root: Path,
        *,
        is_sandboxed: bool = True,
        http_filesystem: HttpFileSystem | None = None,
    ) -> None:
        self._connection = connection.execute("SET enable_progress_bar = false")
        self._is_sandboxed, self._http_filesystem, self._root = is_sandboxed, http_filesystem, root
        self.changed_settings: set[str] = set()
        """The resettable global settings that a statement may have changed."""
        self._has_changed_instance = False
        self.had_fatal_error = False
        """Whether an error may have left the instance unusable."""
        self.has_transactions = False
        self.timeout_seconds = 0.0
        """A statement that uses more CPU time is interrupted. 0 disables the timeout."""
        self._queries_have_effects = False
        self._names_with_effects: set[str] = set()
        """The names of the views and macros through which a query can have a side effect."""

    @property
    def request_count(self) -> int:
        """The number of HTTP requests sent to the file server."""
        return self._http_filesystem.request_count if self._http_filesystem else 0

    def get_effect(self, statement: Statement) -> Effect:
        """Return what `statement` can change, given the statements executed so far."""
        if statement.kind != "sql":
            return Effect.INSTANCE if statement.kind == "reset" else Effect.NONE
        effect = (info := describe_statement(statement.code)).effect
        if self._queries_have_effects or info.references(self._names_with_effects):
            return max(effect, Effect.CONNECTION)
        return effect

    def run(self, statement: Statement, limit: RowLimit = DEFAULT_ROW_LIMIT) -> Output:
        """Execute `statement` and return its output. A SQL error is returned, not raised."""
        if statement.load_error:
            return ExecutionError(statement.load_error)
        if statement.kind != "sql":
            return TextOutput("text", statement.code) if statement.kind == "print" else None
        info, effect = describe_statement(statement.code), self.get_effect(statement)
        if self._is_sandboxed and sandbox.may_escape(info, self._root):
            return sandbox.BLOCKED_INSTALL_FAILURE
        # Storing a streamed result binds its query twice, which would send each request twice.
        is_bound_once = bool(effect or (limit.storage_path and self._http_filesystem))
        execute = run_query if info.kind == "SELECT" and not is_bound_once else run_statement
        output: Output
        try:
            with self._enforce_timeout():
                output = execute(self._connection, statement, limit)
        except (duckdb.Error, UnicodeDecodeError) as error:
            self.had_fatal_error |= isinstance(error, _FATAL_ERRORS)
            output = self._create_failure(str(error), statement, info)
        if effect:
            self._track_effects(statement.code)
        if versions.GLOB_USES_SYSTEM_SEPARATOR and os.sep == "\\":
            output = normalize_separators(output, self._root)
        return relativize_paths(output, self._root)

    def fetch_all(self, query: str) -> list[tuple[Any, ...]]:
        """Return the rows of the internal `query`, or an empty list if it fails."""
        with suppress(duckdb.Error):
            return self._connection.execute(bind_to_builtins(query)).fetchall()
        return []

    def get_column_types(self, query: str) -> dict[str, DuckDBPyType]:
        """Return the type of each column of `query` by name, or an empty dict if it fails."""
        with suppress(duckdb.Error):
            descriptions = self._connection.execute(f"FROM ({query}) LIMIT 0").description
            return {column[0]: column[1] for column in descriptions}
        return {}

    def fetch_wrapped(self, outer_query: str, inner_query: str) -> list[tuple[Any, ...]] | None:
        """Return the rows of `outer_query`, or None if it fails.

        `outer_query` is internal, and reads the script's `inner_query` as `fileslab_rows`.
        """
        try:
            query = bind_to_builtins(outer_query).replace("fileslab_rows", f"(\n{inner_query}\n)")
            with self._enforce_timeout():
                return self._connection.execute(query).fetchall()
        except duckdb.Error as error:
            self.had_fatal_error |= isinstance(error, _FATAL_ERRORS)
            return None

    def resolve_prepared_sql(self, sql: str) -> str:
        """Return the prepared statement if `sql` is an EXECUTE, and otherwise `sql` itself."""
        return resolve_prepared_sql(self._connection, sql)

    @property
    def is_resettable(self) -> bool:
        """Whether resetting the catalog and `changed_settings` makes the instance like new."""
        return not (self._has_changed_instance or self.had_fatal_error)

    def is_cacheable(self) -> bool:
        """Return whether the instance uses little enough memory to be cached.

        A few such instances must leave enough memory for the next script.
        """
        usage_rows = self.fetch_all("SELECT memory_usage_bytes FROM duckdb_memory()")
        return sum(size for (size,) in usage_rows) < _MAX_CACHED_BYTES

    def try_execute(self, sql: str) -> bool:
        """Execute the internal statements in `sql`, and return whether they succeeded."""
        with suppress(duckdb.Error):
            self._connection.execute(sql).fetchall()
            return True
        return False

    def _enforce_timeout(self) -> AbstractContextManager[None]:
        if not self.timeout_seconds:
            return nullcontext()
        return get_watchdog().limit_cpu_time(self.timeout_seconds, self._connection.interrupt)

    def _track_effects(self, sql: str) -> None:
        """Update the session's state after `sql`, which has side effects, was executed."""
        info = describe_statement(sql)
        if setting := get_resettable_setting(sql):
            self.changed_settings.add(setting)
        else:
            self._has_changed_instance |= info.effect == Effect.INSTANCE
        self.has_transactions |= info.kind == "TRANSACTION"
        if info.kind in ("COPY", "EXPORT"):
            versions.clear_file_cache(self._connection)
        if info.effect > Effect.DATA or info.names & self._names_with_effects:
            dependencies = analyze_dependencies(sql)
            self._names_with_effects |= dependencies.defines if dependencies.is_lazy else set()
        self._queries_have_effects |= info.changes_later_queries
        # An attached or imported database can contain views and macros that were never analyzed.
        if info.kind in ("ATTACH", "PRAGMA") and not self._queries_have_effects:
            self._queries_have_effects = bool(self.fetch_all("SELECT 1 FROM duckdb_sequences()"))
        if self._is_sandboxed and info.names & sandbox.EXTENSION_SETTINGS:
            self.try_execute(sandbox.build_block_downloads_sql(self._root))

    def _create_failure(
        self, error_text: str, statement: Statement, info: StatementInfo
    ) -> ExecutionError | None:
        if self._is_sandboxed and sandbox.is_blocked_download(error_text):
            is_built_in = sandbox.is_built_in_install(statement.code, info)
            return None if is_built_in else sandbox.BLOCKED_INSTALL_FAILURE
        if (
            self._http_filesystem
            and self._http_filesystem.last_error
            and self._http_filesystem.last_error in error_text
        ):
            return ExecutionError(self._http_filesystem.last_error)
        message, _, detail = error_text.partition("\n\n")
        detail, span = extract_error_span(detail, statement)
        return ExecutionError(message.rstrip(), detail, span=span)


def relativize_paths[AnyOutput: Output](output: AnyOutput, root: Path) -> AnyOutput:
    """Return `output` with paths below `root` made relative, since `root` differs in every run."""
    # The sandbox has a directory beside `root`, which DuckDB's settings show.
    spellings = {str(root.parent), root.parent.as_posix()}

    def relativize(text: str) -> str:
        # The working directory comes first, since it may be inside `root`.
        for directory in (
            (Path.cwd(), root, root.parent)
            if any(spelling in text for spelling in spellings)
            else ()
        ):
            relative_path = Path(os.path.relpath(directory))
            prefix = "" if relative_path == Path() else f"{relative_path.as_posix()}/"
            for spelling in {str(directory), directory.as_posix()}:
                pattern = re.escape(spelling) + r"(?:[/\\]([^\s\"']*))?"
                text = re.sub(pattern, partial(_replace_path_prefix, prefix), text)
        return text

    if isinstance(output, ExecutionError):
        message, detail, printed = map(relativize, (output.message, output.detail, output.printed))
        return replace(output, message=message, detail=detail, printed=printed)
    if isinstance(output, TextOutput):
        return replace(output, text=relativize(output.text))
    if isinstance(output, Table) and root.parent.name in repr(output.rows):
        rows = (
            tuple(relativize(cell) if isinstance(cell, str) else cell for cell in row)
            for row in output.rows
        )
        return replace(output, rows=tuple(rows))
    return output


def _replace_path_prefix(prefix: str, match: re.Match[str]) -> str:
    return prefix + (match[1] or ".").replace(os.sep, "/")
