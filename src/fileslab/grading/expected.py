"""Compute an expected result: the solution's rows, partially ordered by its ORDER BY."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from fileslab.core.models import Output, Row, Table
from fileslab.golden.compare import RowComparator
from fileslab.perturbation.row_order import TIE_DIRECTIONS, RowOrder
from fileslab.sql import ast, ordering
from fileslab.sql.parser import (
    RewriteError,
    parse,
    try_parse,
)


@dataclass(frozen=True)
class TieGroup:
    """Consecutive rows with equal sort keys. A LIMIT may keep only `row_count` of `rows`."""

    row_count: int
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class ExpectedResult:
    table: Table
    tie_groups: tuple[TieGroup, ...]
    has_truncated_tie: bool = False
    """Whether a LIMIT keeps only some rows of a tie group."""


def build_unordered_result(table: Table) -> ExpectedResult:
    """Return an expected result that accepts the rows of `table` in any order."""
    return ExpectedResult(table, (TieGroup(len(table.rows), table.rows),))


def build_ordered_result(table: Table) -> ExpectedResult:
    """Return an expected result that accepts the rows of `table` only in their current order."""
    return ExpectedResult(table, tuple(TieGroup(1, (row,)) for row in table.rows))


def infer_expected_result(
    table: Table, sql: str, run_query: Callable[[str], Output]
) -> ExpectedResult:
    """Return `table`, the result of `sql`, with its tie groups.

    `run_query` runs `sql` with ties broken in ascending and in descending order. The two results
    have the same rows so far only where a tie group ends.
    """
    if not count_sort_keys(sql):
        return build_unordered_result(table)
    for queries, offset, is_distinct_on in _build_tie_probes(sql):
        ascending, descending = map(run_query, queries)
        if not (isinstance(ascending, Table) and isinstance(descending, Table)) or ascending.digest:
            continue
        # With another tie-break, DISTINCT ON keeps different rows, which reveals no tie groups.
        if (
            is_distinct_on
            and RowComparator.from_table(ascending, None).find_unmatched_rows(
                ascending.rows, descending.rows
            )[0]
        ):
            break
        if ascending.row_count == descending.row_count:
            end = offset + len(table.rows)
            groups = tuple(_find_tie_groups(ascending, descending, offset, end))
            if sum(group.row_count for group in groups) == len(table.rows):
                # Identical rows do not reveal whether they tie, so assume that they do.
                rows = ascending.rows
                is_truncated = 0 < end < len(rows) and rows[end - 1] == rows[end]
                return ExpectedResult(
                    table,
                    groups,
                    is_truncated or any(group.row_count < len(group.rows) for group in groups),
                )
    return build_ordered_result(table)


@lru_cache(maxsize=64)
def count_sort_keys(sql: str) -> int:
    """Return the number of keys in the outermost ORDER BY of `sql`."""
    return len(ordering.get_sort_keys(query)) if (query := try_parse(sql)) else 0


@lru_cache(maxsize=64)
def may_have_limit(sql: str) -> bool:
    """Return whether the outermost query of `sql` has a LIMIT, or can't be parsed."""
    return not (query := try_parse(sql)) or bool(query.get_modifier(ast.Limit))


@lru_cache(maxsize=64)
def _build_tie_probes(sql: str) -> list[tuple[list[str], int, bool]]:
    """Return a probe for `sql` without its LIMIT, then one with it.

    A probe has a query per tie-break, the number of rows to skip, and whether it has DISTINCT ON.
    """
    query = parse(sql)
    probes = []
    for tree, offset in ordering.remove_limit(query), (query, 0):
        with suppress(RewriteError):
            queries = [RowOrder(tie_break).reorder_result(tree) for tie_break in TIE_DIRECTIONS]
            probes.append((queries, offset, ordering.is_distinct_on(query)))
    return probes


def _find_tie_groups(
    ascending: Table, descending: Table, window_start: int, window_end: int
) -> Iterator[TieGroup]:
    """Yield the tie groups that overlap the rows `window_start:window_end`."""
    comparator, count_deltas, start = RowComparator.from_table(ascending, None), Counter[Row](), 0
    for end, row_pair in enumerate(zip(ascending.rows, descending.rows, strict=True), 1):
        for row, delta in zip(row_pair, (1, -1), strict=True):
            count_deltas[key := comparator.round_floats(row, 10)] += delta
            if not count_deltas[key]:
                del count_deltas[key]
        if not count_deltas or end == len(ascending.rows):
            if (row_count := min(end, window_end) - max(start, window_start)) > 0:
                extra_rows = (
                    comparator.find_unmatched_rows(
                        ascending.rows[start:end], descending.rows[start:end]
                    )[1]
                    if count_deltas
                    else []
                )
                yield TieGroup(row_count, (*ascending.rows[start:end], *extra_rows))
            start = end
            if end >= window_end:
                return
