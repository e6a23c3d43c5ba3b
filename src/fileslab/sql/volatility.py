"""Detect SQL whose value differs between runs, such as uuid() or current_timestamp."""

from collections.abc import Iterable

from fileslab.sql.statement_info import collect_names

# Reading their stability from duckdb_functions() takes as long as grading an answer.
VOLATILE_NAMES = frozenset(
    {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "now", "today", "current_date"}
    | {"current_time", "current_timestamp", "localtime", "localtimestamp", "get_current_time"}
    | {"get_current_timestamp", "transaction_timestamp", "current_localtime"}
    | {"current_localtimestamp"}
)


def may_be_volatile(codes: Iterable[str]) -> bool:
    """Return whether any statement or expression in `codes` may use the clock or randomness."""
    return not VOLATILE_NAMES.isdisjoint(collect_names(codes))
