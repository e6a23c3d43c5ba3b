"""Replay a script up to a position, and keep that database for the next query."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache

from fileslab.core.models import SourceLocation
from fileslab.execution.database import Database
from fileslab.execution.executor import Executor
from fileslab.execution.replay import replay_setup
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.query.requests import ScriptPosition


def open_database_at(
    executor: Executor, position: ScriptPosition
) -> AbstractContextManager[Database]:
    """Return a context with the database at `position`, which undoes all changes on exit."""
    return _get_replayer(executor).open_database(position)


@dataclass
class _ReplayState:
    key: object
    database: Database
    replayed_count: int = 0
    """The number of the script's statements that were replayed."""
    valid_from: int = 0
    """The earliest position with the same state: no later replayed statement had an effect."""


class _ScriptReplayer:
    """Advances one database through a script, and restarts only to reach an earlier state."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._state: _ReplayState | None = None

    @contextmanager
    def open_database(self, target: ScriptPosition) -> Iterator[Database]:
        """Yield the database in its state at `target`, and roll back any changes on exit."""
        executor, script = self._executor, target.script
        dataset = DatasetVariant.VISIBLE.build_dataset(executor.course, script)
        state = self._state
        if not state or state.key != (script, dataset) or target.position < state.valid_from:
            state = self._state = _ReplayState(
                (script, dataset), executor.create_database(script, dataset)
            )
        timeout_seconds, database = executor.course.settings.timeout, state.database
        with executor.deadline.limit(timeout_seconds, SourceLocation(script.path)):
            for statement in script.statements[state.replayed_count : target.position]:
                state.replayed_count += 1
                if replay_setup(database, [statement]):
                    state.valid_from = state.replayed_count
            database.open()
        with (
            executor.deadline.limit(timeout_seconds, SourceLocation(script.path)),
            database.rollback_scope(),
        ):
            yield database


_get_replayer = cache(_ScriptReplayer)
