"""Describe the differences between two outputs that are known to be unequal."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import zip_longest

from fileslab.core.models import (
    HEAD_TAIL_ROW_COUNT,
    MASKED,
    Cell,
    RenderedOutput,
    Row,
    Statement,
    Table,
    TextOutput,
)
from fileslab.core.text import format_count
from fileslab.golden.cells import format_cell, format_line
from fileslab.golden.compare import RowComparator, normalize_lines

type IndexPair = tuple[int | None, int | None]
_MAX_NOTES = 8
_KIND_LABELS = {"plan": "a plan", "error": "an error", "text": "printed text"}


@dataclass(frozen=True)
class RowChange:
    """A row that is missing (no `actual`), inserted (no `expected`), or in both tables."""

    row_number: int
    expected: Row | None
    actual: Row | None
    changed_columns: tuple[int, ...] = ()

    @property
    def symbol(self) -> str:
        if self.expected is None or self.actual is None:
            return "+" if self.expected is None else "-"
        return "~" if self.changed_columns else " "


def match_ranges(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """Yield corresponding ranges of `old` and `new`: equal blocks, and the blocks between them."""
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 2000)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield range(old_start, old_end), range(new_start, new_end)


def get_comparable_tables(
    expected: RenderedOutput | None, actual: RenderedOutput | None
) -> tuple[Table, Table] | None:
    """Return `expected` and `actual` if they are tables that can be compared cell by cell."""
    if isinstance(expected, Table) and isinstance(actual, Table):
        has_same_width = len(expected.columns) == len(actual.columns)
        is_comparable = has_same_width and bool(expected.digest) == bool(actual.digest)
        return (expected, actual) if is_comparable else None
    return None


def diff_rows(expected: Table, actual: Table, statement: Statement | None) -> list[RowChange]:
    """Return the row diff of `expected` and `actual`. An ordered diff includes unchanged rows."""
    comparator = RowComparator.from_table(actual, statement)
    old, new = list(expected.rows), list(actual.rows)
    if comparator.any_order:
        if actual.digest:
            return []
        missing, extra = comparator.find_unmatched_rows(old, new)
        return [RowChange(0, row, None) for row in missing] + [
            RowChange(0, None, row) for row in extra
        ]
    changes = []
    rounded = ([comparator.round_floats(row, 5) for row in rows] for rows in (old, new))
    for old_range, new_range in match_ranges(*rounded):
        for i, j in _match_rows(old_range, new_range, old, new, comparator):
            old_row, new_row = None if i is None else old[i], None if j is None else new[j]
            columns = (
                []
                if old_row is None or new_row is None
                else comparator.find_changed_columns(old_row, new_row)
            )
            number = _get_row_number(expected, i or 0) if j is None else _get_row_number(actual, j)
            changes.append(RowChange(number, old_row, new_row, tuple(columns)))
    return changes


def _get_row_number(table: Table, index: int) -> int:
    """Return the one-based number of `table.rows[index]`, counting the omitted middle rows."""
    return index + 1 + (table.row_count - len(table.rows) if index >= HEAD_TAIL_ROW_COUNT else 0)


def _match_rows(
    old_range: range,
    new_range: range,
    old: Sequence[Row],
    new: Sequence[Row],
    comparator: RowComparator,
) -> Iterator[IndexPair]:
    """Yield index pairs in order. The least similar rows of the longer range pair with None."""
    i, j = old_range.start, new_range.start
    while i < old_range.stop and j < new_range.stop:
        surplus = (new_range.stop - j) - (old_range.stop - i)
        distance = len(comparator.find_changed_columns(old[i], new[j]))
        if surplus > 0 and len(comparator.find_changed_columns(old[i], new[j + 1])) < distance:
            yield None, j
            j += 1
        elif surplus < 0 and len(comparator.find_changed_columns(old[i + 1], new[j])) < distance:
            yield i, None
            i += 1
        else:
            yield i, j
            i, j = i + 1, j + 1
    yield from zip_longest(range(i, old_range.stop), range(j, new_range.stop))


def diff_lines(expected: TextOutput, actual: TextOutput) -> list[tuple[str, str]]:
    """Return the line diff of `expected` and `actual`, as pairs of -, + or a space and a line."""
    old, new = normalize_lines(expected), normalize_lines(actual)
    old_lines, new_lines = (
        [format_line(line) for line in output.text.split("\n")] for output in (expected, actual)
    )
    diff = []
    for old_range, new_range in match_ranges(old, new):
        if old[old_range.start : old_range.stop] == new[new_range.start : new_range.stop]:
            diff += [(" ", new_lines[j]) for j in new_range]
        else:
            diff += [("-", old_lines[i]) for i in old_range]
            diff += [("+", new_lines[j]) for j in new_range]
    return diff


def explain_difference(
    expected: RenderedOutput, actual: RenderedOutput, statement: Statement | None
) -> tuple[str, list[str]]:
    """Return a message and notes that locate the differences between `expected` and `actual`."""
    if isinstance(expected, Table) and isinstance(actual, Table):
        message, notes = _explain_tables(expected, actual, statement)
        overflow = [f"... and {len(notes) - _MAX_NOTES:,} more"] if len(notes) > _MAX_NOTES else []
        return message, notes[:_MAX_NOTES] + overflow
    expected_kind, actual_kind = (
        _KIND_LABELS[output.kind] if isinstance(output, TextOutput) else "a result"
        for output in (expected, actual)
    )
    if expected_kind != actual_kind:
        return f"expected {expected_kind}, got {actual_kind}", []
    return f"the {actual_kind.removeprefix('an ').removeprefix('a ')} differs", []


def _explain_tables(
    expected: Table, actual: Table, statement: Statement | None
) -> tuple[str, list[str]]:
    if expected.columns != actual.columns:
        return "the columns differ", list(_describe_column_changes(expected, actual))
    count_message = f"expected {format_count(expected.row_count, 'row')}, got {actual.row_count:,}"
    if not get_comparable_tables(expected, actual):
        return count_message, []
    unordered_comparator = replace(RowComparator.from_table(actual, statement), any_order=True)
    if not actual.digest and unordered_comparator.are_rows_equal(expected.rows, actual.rows):
        hint = "Unless you changed it: complete the ORDER BY, or add --| order: any"
        return "only the order of the rows changed", [hint]
    changes = [change for change in diff_rows(expected, actual, statement) if change.symbol != " "]
    notes = [note for change in changes for note in _describe_row_change(change, actual)]
    if actual.digest and expected.row_count != actual.row_count:
        return count_message, []
    if not changes:
        note = "A golden keeps only a digest of a result this long, so the row can't be named."
        return f"the digest of the {format_count(actual.row_count, 'row')} differs", [note]
    cell_count = sum(len(change.changed_columns) for change in changes)
    inserted_count, missing_count = (
        sum(change.symbol == symbol for change in changes) for symbol in "+-"
    )
    verb = "differs" if cell_count == 1 else "differ"
    parts = [
        f"{format_count(cell_count, 'cell')} {verb}" if cell_count else "",
        f"{format_count(inserted_count, 'row')} inserted" if inserted_count else "",
        f"{format_count(missing_count, 'row')} missing" if missing_count else "",
    ]
    return ", ".join(filter(None, parts)), notes


def _describe_column_changes(expected: Table, actual: Table) -> Iterator[str]:
    old, new = (
        [format_cell(column.name) for column in table.columns] for table in (expected, actual)
    )
    if old != new and sorted(old) == sorted(new):
        yield f"expected them in the order {', '.join(old)}"
        return
    for old_range, new_range in match_ranges(old, new):
        for i, j in zip_longest(old_range, new_range):
            if i is None or j is None:
                yield f"column {new[j]} is new" if i is None else f"column {old[i]} is missing"
                continue
            if old[i] != new[j]:
                yield f"column {j + 1}: expected the name {old[i]}, got {new[j]}"
            if (old_type := expected.columns[i].type) != (new_type := actual.columns[j].type):
                old_type, new_type = truncate_cell(old_type), truncate_cell(new_type)
                yield f"column {new[j]}: expected {old_type}, got {new_type}"


def _describe_row_change(change: RowChange, table: Table) -> Iterator[str]:
    label = f"row {change.row_number:,}" if change.row_number else "row"
    if change.expected is None or change.actual is None:
        cells = ", ".join(map(truncate_cell, (change.expected or change.actual or ())[:6]))
        yield f"{label} {'inserted' if change.actual else 'missing'}: {cells}"
        return
    unchanged_columns = (
        index
        for index, cell in enumerate(change.actual)
        if index not in change.changed_columns and cell is not MASKED
    )
    if (key_index := next(unchanged_columns, None)) is not None:
        key_name = truncate_cell(table.columns[key_index].name)
        label += f" ({key_name} = {truncate_cell(change.actual[key_index])})"
    for index in change.changed_columns:
        old, new = truncate_around_difference(change.expected[index], change.actual[index])
        column_name = truncate_cell(table.columns[index].name)
        yield f"{label}, column {column_name}: expected {old}, got {new}"


def truncate_cell(cell: Cell, start: int = 0) -> str:
    """Return up to 60 characters of the formatted `cell` from `start`, with … for omitted text."""
    text = format_cell(cell) or "''"
    prefix, suffix = "…" if start else "", "…" if len(text) > start + 60 else ""
    return prefix + text[start : start + 60] + suffix


def truncate_around_difference(left: Cell, right: Cell) -> tuple[str, str]:
    """Return `left` and `right` formatted, and truncated around their first difference."""
    pairs = enumerate(zip_longest(format_cell(left), format_cell(right)))
    first_difference = next((index for index, (a, b) in pairs if a != b), 0)
    start = first_difference - 15 if first_difference > 40 else 0
    return truncate_cell(left, start), truncate_cell(right, start)
