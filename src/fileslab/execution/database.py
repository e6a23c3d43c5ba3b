"""A script's database and files. Every SQL statement of a course or an answer runs through it."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from fileslab.core.filesystem import FileSignature
from fileslab.core.models import (
    DEFAULT_ROW_LIMIT,
    ExecutionError,
    Output,
    RowLimit,
    Script,
    SourceLocation,
    Statement,
)
from fileslab.engine.sandbox import DEFAULT_SPILL_DIRECTORY, parse_spill_directory
from fileslab.engine.session import Session
from fileslab.execution.deadline import Deadline
from fileslab.execution.recovery import Recovery
from fileslab.execution.workspace import Workspace
from fileslab.sql.statement_info import Effect, describe_statement, reads_internals

type Action = Callable[[Session], object]
_SEQUENCES_QUERY = "SELECT sequence_oid, last_value FROM duckdb_sequences()"


@dataclass
class _RollbackState:
    files: dict[str, FileSignature] | None = None
    """A scan of the workspace from when the rollback transaction began, or None without one."""
    sequences: object = None
    """The sequence values then. A column default can advance one, which ROLLBACK does not undo."""
    needs_rebuild: bool = False
    """Whether a change can be undone only by rebuilding the database."""


class Database:
    """A database that records its history, so that it can be closed and rebuilt at any time."""

    def __init__(
        self,
        script: Script,
        workspace: Workspace,
        deadline: Deadline,
        timeout: float,
        open_session: Callable[[str], AbstractContextManager[Session]],
    ) -> None:
        """`open_session` takes a spill directory, populates `workspace` and opens a session."""
        self.workspace, self._deadline, self._timeout = workspace, deadline, timeout
        self._script, self._open_session, self._spill_directory = (
            script,
            open_session,
            DEFAULT_SPILL_DIRECTORY,
        )
        self._counts_requests = script.reads_request_log
        self._history: list[Action] = []
        self._exit_stack = ExitStack()
        self._session: Session | None = None
        self._recovery = Recovery()
        self._rollback_state: _RollbackState | None = None

    @property
    def session(self) -> Session:
        return self.open()

    def open(self) -> Session:
        """Return the session, rebuilding it if closed, and chdir into the workspace."""
        if self._session:
            os.chdir(self.workspace.working_directory)
        else:
            with self._deadline.limit(0, SourceLocation(self._script.path)):
                self._session = self._exit_stack.enter_context(
                    self._open_session(self._spill_directory)
                )
            with self._deadline.limit(self._timeout, SourceLocation(self._script.path)):
                for action in self._history:
                    action(self._session)
        return self._session

    def close(self) -> None:
        self._session, self._recovery = None, Recovery()
        self._exit_stack.close()

    def list_written_files(self) -> list[str]:
        """Return the paths of the files that the statements have written."""
        self.open()
        return self.workspace.list_written_files()

    def is_read_only(self, statement: Statement) -> bool:
        """Return whether executing `statement` now would have no side effects."""
        return not self._counts_requests and not self.session.get_effect(statement)

    def run(self, statement: Statement, limit: RowLimit = DEFAULT_ROW_LIMIT) -> Output:
        """Return the output of `statement`, or of its `verify` query if it has one and succeeds."""
        output = self._run(statement, limit)
        if statement.verify and not isinstance(output, ExecutionError):
            return self._run(replace(statement, code=statement.verify), limit)
        return output

    def run_in_script(self, statement: Statement, limit: RowLimit = DEFAULT_ROW_LIMIT) -> Output:
        """Return the output of `statement`. If it is a solution, its changes are undone."""
        with self.rollback_scope() if statement.exercise else nullcontext():
            return self.run(statement, limit)

    def apply(self, action: Action) -> None:
        """Run `action`, a change that is not a script statement, and record it for rebuilds."""
        action(self.session)
        self._history.append(action)

    @contextmanager
    def rollback_scope(self) -> Iterator[None]:
        """Undo all side effects of the statements executed in the block, on exit."""
        self._rollback_state, spill_directory = _RollbackState(), self._spill_directory
        try:
            yield
        finally:
            state, self._rollback_state, self._spill_directory = (
                self._rollback_state,
                None,
                spill_directory,
            )
            if state.needs_rebuild or not self._roll_back(state):
                self.close()

    def _run(self, statement: Statement, limit: RowLimit) -> Output:
        if statement.kind == "reset":
            self._history, self._spill_directory = [], DEFAULT_SPILL_DIRECTORY
            self.close()
            return None
        if statement.kind == "sql" and self._apply_spill_directory(statement):
            return None

        def run(session: Session) -> Output:
            self._deadline.set_location(statement.location)
            # A solution must work as an answer does, which has no fence.
            if statement.exercise or not statement.fence_line:
                return session.run(statement, limit)
            # In a Markdown script the timeout is for each statement, so that the slow one is known.
            with self._deadline.limit(self._timeout, statement.location):
                return self._recovery.run(session, statement, limit)

        session = self.session
        effect, request_count = session.get_effect(statement), session.request_count
        if self._rollback_state and effect:
            self._prepare_rollback(self._rollback_state, statement)
        output = run(session)
        # ROLLBACK can't undo an error that aborts the script's transaction, or a logged request.
        is_irreversible = isinstance(output, ExecutionError) and (
            session.has_transactions or session.had_fatal_error
        )
        is_irreversible |= self._counts_requests and session.request_count > request_count
        if self._rollback_state:
            self._rollback_state.needs_rebuild |= is_irreversible
        elif effect or is_irreversible:
            self._history.append(run)
        return output

    def _apply_spill_directory(self, statement: Statement) -> bool:
        """Handle `statement` if it sets temp_directory, and return whether it does.

        A sandboxed instance rejects that setting, so the database is rebuilt with it.
        """
        if (
            directory := parse_spill_directory(statement.code, describe_statement(statement.code))
        ) is None:
            return False
        if self._rollback_state:
            # The scope will be rolled back, and a rebuild would lose its earlier statements.
            return True
        self._spill_directory = directory
        self.close()
        return True

    def _prepare_rollback(self, state: _RollbackState, statement: Statement) -> None:
        """Begin a transaction for `statement`, or else mark `state` as needing a rebuild.

        Only a single change is rolled back, since two may behave differently inside a transaction.
        """
        session = self.session
        if state.files is not None:
            session.try_execute("COMMIT")
            state.files, state.needs_rebuild = None, True
        elif (
            not state.needs_rebuild
            and self._can_roll_back(statement)
            and session.try_execute("BEGIN")
        ):
            state.files, state.sequences = (
                self.workspace.scan(),
                session.fetch_all(_SEQUENCES_QUERY),
            )
        else:
            state.needs_rebuild = True

    def _can_roll_back(self, statement: Statement) -> bool:
        changes_only_data = self.session.get_effect(statement) == Effect.DATA
        return (
            changes_only_data
            and not self.session.has_transactions
            and not self._is_rollback_observable
        )

    @cached_property
    def _is_rollback_observable(self) -> bool:
        """Whether the script can observe a rollback, through OIDs or the planner's statistics."""
        has_plans = any(
            describe_statement(code).kind == "EXPLAIN" for code in self._script.sql_texts
        )
        return has_plans or reads_internals(self._script.sql_texts)

    def _roll_back(self, state: _RollbackState) -> bool:
        """Undo the changes since `state` was recorded, and return whether that succeeded."""
        if state.files is None:
            return True
        with suppress(OSError):
            is_undone = (
                self.session.try_execute("ROLLBACK")
                and self.session.fetch_all(_SEQUENCES_QUERY) == state.sequences
            )
            return is_undone and self.workspace.revert_to(state.files)
        return False
