"""Replay a script's setup: the statements that a later statement may depend on."""

from collections.abc import Callable, Iterable

from fileslab.core.models import Statement
from fileslab.execution.database import Database


def replay_setup(
    database: Database,
    statements: Iterable[Statement],
    run: Callable[[Statement], object] | None = None,
) -> list[Statement]:
    """Run those of `statements` that change the state of `database`, and return them.

    Solutions and plain queries are skipped. `run` replaces `database.run`, for a caller that
    observes each statement.
    """
    replayed = []
    for statement in statements:
        # A query that fails aborts the transaction that it is in.
        may_abort = (
            bool(statement.error or statement.shown_errors) and database.session.has_transactions
        )
        if not statement.exercise and (may_abort or not database.is_read_only(statement)):
            (run or database.run)(statement)
            replayed.append(statement)
    return replayed
