"""Compare two outputs for equality. Every check result and grade depends on this module."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from fileslab.core.models import (
    MASKED,
    Digest,
    RenderedOutput,
    Row,
    Shape,
    Statement,
    Table,
    TextOutput,
)
from fileslab.golden.floats import (
    are_buckets_equal,
    are_cells_equal,
    are_summaries_equal,
    extract_floats,
    get_tolerance,
    round_cell,
)

_PLAN_BORDER = re.compile(r"[ ─-╿]+")


@dataclass(frozen=True)
class RowComparator:
    """Compares the rows of one result, with a float tolerance and optionally in any order."""

    shapes: tuple[Shape, ...]
    tolerance: float | None = None
    any_order: bool = False

    @classmethod
    def from_table(cls, table: Table, statement: Statement | None) -> RowComparator:
        """Return a comparator for the columns of `table` and the directives of `statement`."""
        shapes = tuple(column.shape for column in table.columns)
        return cls(shapes, statement.tolerance, statement.any_order) if statement else cls(shapes)

    def find_changed_columns(self, left: Row, right: Row) -> list[int]:
        """Return the indexes of the columns in which `left` and `right` differ."""
        cells = enumerate(zip(left, right, self.shapes, strict=True))
        return [
            index
            for index, (a, b, shape) in cells
            if not are_cells_equal(a, b, shape, self.tolerance)
        ]

    def is_row_equal(self, left: Row, right: Row) -> bool:
        return left == right or not self.find_changed_columns(left, right)

    def round_floats(self, row: Row, digits: int) -> Row:
        """Return `row` with its floats rounded to `digits` significant digits; 0 masks them."""
        if not any(self.shapes):
            return row
        return tuple(round_cell(*pair, digits) for pair in zip(row, self.shapes, strict=True))

    def are_rows_equal(self, left: Sequence[Row], right: Sequence[Row]) -> bool:
        if len(left) != len(right):
            return False
        if all(map(self.is_row_equal, left, right, strict=True)):
            return True
        return self.any_order and not self.find_unmatched_rows(left, right)[0]

    def find_unmatched_rows(
        self, left: Sequence[Row], right: Sequence[Row]
    ) -> tuple[list[Row], list[Row]]:
        """Return the rows that are only in `left` and those only in `right`, as multisets."""
        left_counts, right_counts = Counter(left), Counter(right)
        left_only = list((left_counts - right_counts).elements())
        right_only = list((right_counts - left_counts).elements())
        if not (left_only and right_only and any(self.shapes)):
            return left_only, right_only
        if len(left) == len(right):
            # Pairing equal rows first can leave two unmatched that a wide tolerance would match.
            sort_keys = {
                row: (repr(self.round_floats(row, 0)), self._extract_floats(row))
                for row in left_counts + right_counts
            }
            sorted_sides = (sorted(rows, key=sort_keys.__getitem__) for rows in (left, right))
            if all(map(self.is_row_equal, *sorted_sides, strict=True)):
                return [], []
        groups = defaultdict[Row, tuple[list[Row], list[Row]]](lambda: ([], []))
        for side, rows in enumerate((left_only, right_only)):
            for row in rows:
                groups[self.round_floats(row, 0)][side].append(row)
        pairs = [pair for group in groups.values() for pair in self._match_by_floats(*group)]
        return (
            _subtract_rows(left_only, (row for row, _ in pairs)),
            _subtract_rows(right_only, (row for _, row in pairs)),
        )

    def _extract_floats(self, row: Row) -> list[float]:
        return [
            value for pair in zip(row, self.shapes, strict=True) for value in extract_floats(*pair)
        ]

    def _match_by_floats(self, left: list[Row], right: list[Row]) -> Iterator[tuple[Row, Row]]:
        """Yield matching pairs from `left` and `right`, whose rows differ only in their floats.

        A row is compared only with the rows that are close to it in one float, the one with the
        fewest such candidates. This avoids quadratic time, whichever floats have changed.
        """
        if not (left and right):
            return
        columns = zip(*map(self._extract_floats, right), strict=False)
        sorted_columns = [sorted(zip(column, count())) for column in columns]
        radius, remaining = 2 * get_tolerance("float", self.tolerance), dict(enumerate(right))
        for row in left:
            candidates = (
                (_find_close_range(entries, value, radius), entries)
                for value, entries in zip(self._extract_floats(row), sorted_columns, strict=False)
            )
            span, entries = min(candidates, key=lambda pair: len(pair[0]), default=(range(0), []))
            for index in (entries[position][1] for position in span):
                if index in remaining and self.is_row_equal(row, remaining[index]):
                    yield row, remaining.pop(index)
                    break

    def are_digests_equal(self, left: Digest, right: Digest) -> bool:
        if (left.row_count, left.checksum) != (right.row_count, right.checksum):
            return False
        pairs = zip(left.buckets, right.buckets, strict=False)
        if not all(are_buckets_equal(a, b, self.tolerance) for a, b in pairs):
            return False
        return len(left.floats) == len(right.floats) and all(
            are_summaries_equal(a, b, self.tolerance, not self.any_order)
            for a, b in zip(left.floats, right.floats, strict=True)
        )

    def is_content_equal(self, left: Table, right: Table) -> bool:
        """Return whether `left` and `right` have equal rows and digests, whatever their columns."""
        if not (left.digest and right.digest):
            return left.digest == right.digest and self.are_rows_equal(left.rows, right.rows)
        edge_rows_match = self.any_order or self.are_rows_equal(left.rows, right.rows)
        return edge_rows_match and self.are_digests_equal(left.digest, right.digest)


def _find_close_range(entries: list[tuple[float, int]], value: float, radius: float) -> range:
    """Return the range of the sorted `entries` within the relative distance `radius` of `value`."""
    low, high = sorted((value * (1 - radius), value / (1 - radius) if radius < 1 else value * 1e18))
    return range(bisect_left(entries, (low, 0)), bisect_left(entries, (high, len(entries))))


def _subtract_rows(rows: list[Row], matched_rows: Iterable[Row]) -> list[Row]:
    return list((Counter(rows) - Counter(matched_rows)).elements())


def are_outputs_equal(
    expected: RenderedOutput, actual: RenderedOutput, statement: Statement | None = None
) -> bool:
    """Return whether `actual` equals `expected` under the directives of `statement`."""
    if isinstance(expected, Table) and isinstance(actual, Table):
        comparator = RowComparator.from_table(actual, statement)
        return expected.columns == actual.columns and comparator.is_content_equal(expected, actual)
    if isinstance(expected, TextOutput) and isinstance(actual, TextOutput):
        return expected.kind == actual.kind and normalize_lines(expected) == normalize_lines(actual)
    return False


def normalize_lines(output: TextOutput) -> list[str]:
    """Return the lines of `output` to compare.

    The borders of a masked plan are removed, because the masked timings determine their width.
    """
    lines = output.text.split("\n")
    if output.kind == "plan" and MASKED.value in output.text:
        return [_PLAN_BORDER.sub(" ", line).strip() for line in lines]
    return lines
