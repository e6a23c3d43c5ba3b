"""Align the rows and columns of a shown table with those of the actual result."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from fileslab.core.models import HEAD_TAIL_ROW_COUNT, Cell, Column, Statement, Table
from fileslab.golden.cells import parse_cell
from fileslab.markdown import parser
from fileslab.markdown.shown_cells import (
    has_generated_name,
    matches_cell,
    matches_name,
    matches_type,
    render_cell,
)
from fileslab.markdown.shown_tables import ELLIPSES, ShownTable
from fileslab.markdown.staleness import build_cell_predicate
from fileslab.markdown.truncated_tables import matches_footer

type RowPair = tuple[int | None, int]
"""The index of a shown row, or None for a missing row; and the index of the actual row."""
_TRAILING_COMMENT = re.compile(r"\s+(?:--|#|<-|←) .*")


@dataclass(frozen=True)
class Alignment:
    shown: ShownTable
    actual: Table
    column_indexes: Sequence[int | None] | None
    """The actual index of each shown column: None for an ellipsis, or for all if counts differ."""
    row_pairs: Sequence[RowPair] = ()
    """In the order in which the rows should be shown."""
    stale_cells: frozenset[tuple[int, int]] = frozenset()
    """By shown row index and shown column index."""
    stale_names: frozenset[int] = frozenset()
    stale_types: frozenset[int] = frozenset()
    has_stale_row_count: bool = False

    @property
    def has_same_rows(self) -> bool:
        """Whether no row is missing, extra or in a wrong position."""
        return [index for index, _ in self.row_pairs] == list(range(len(self.shown.rows)))

    @property
    def is_current(self) -> bool:
        is_stale = self.stale_cells or self.stale_names or self.stale_types
        is_aligned = self.column_indexes is not None and self.has_same_rows
        return is_aligned and not (is_stale or self.has_stale_row_count)

    def build_shown_output(self) -> Table | None:
        """Return the shown table with actual values for all that is current, to make a diff.

        Return None if it can't be compared cell by cell.
        """
        shown, actual = self.shown, self.actual
        if self.column_indexes is None or (self.has_stale_row_count and self.has_same_rows):
            return None
        columns, actual_indexes = list(actual.columns), dict(self.row_pairs)
        for position, index in enumerate(self.column_indexes):
            if index is not None and shown.column_names and position in self.stale_names:
                columns[index] = replace(columns[index], name=shown.column_names[position])
            if index is not None and shown.column_types and position in self.stale_types:
                columns[index] = replace(columns[index], type=shown.column_types[position])
        rows = []
        for row_index, texts in enumerate(shown.rows):
            is_extra = row_index not in actual_indexes
            empty_row: list[Cell] = [ELLIPSES[0]] * len(columns)
            row = empty_row if is_extra else list(actual.rows[actual_indexes[row_index]])
            for position, index in enumerate(self.column_indexes):
                if index is not None and (is_extra or (row_index, position) in self.stale_cells):
                    row[index] = parse_cell(texts[position])
            rows.append(tuple(row))
        if shown.gap_index is not None:
            used = set(actual_indexes.values())
            hidden = (row for index, row in enumerate(actual.rows) if index not in used)
            rows[shown.gap_index : shown.gap_index] = hidden
        return Table(tuple(columns), tuple(rows), actual.digest)


def get_readings(text: str, form: str) -> list[str]:
    """Return what the cell `text` may stand for: itself, and the text without any markup."""
    if form == "pipe" and re.search(r"[`*_\\&<\[]", text):
        return [text, parser.parse_inline_text(text)]
    return [text, _TRAILING_COMMENT.sub("", text)] if form == "values" else [text]


def is_column_named(text: str, column: Column, form: str) -> bool:
    return any(matches_name(reading, column) for reading in get_readings(text, form))


def can_align(shown: ShownTable, actual: Table) -> bool:
    """Return whether `actual`, if it is truncated, has retained all the rows that are `shown`."""
    row_count = max(len(shown.head_rows), len(shown.tail_rows or ()))
    is_complete = shown.gap_index is None and len(shown.rows) == actual.row_count
    is_long = shown.gap_index is not None and row_count > HEAD_TAIL_ROW_COUNT
    return not (actual.digest and (is_complete or is_long))


def align_table(
    shown: ShownTable, actual: Table, statement: Statement, tie_groups: Sequence[int] = ()
) -> Alignment:
    """Return the alignment of `shown` with `actual`, the result of `statement`.

    `tie_groups` has a non-decreasing number for each actual row. Rows with the same number may be
    shown in any order. By default only an `order: any` directive allows that.
    """
    may_be_wrapped = actual.row_count == 1 < len(shown.rows) and shown.form == "box"
    if may_be_wrapped and (merged := align_table(shown.merge_rows(), actual, statement)).is_current:
        return merged
    if (column_indexes := _align_columns(shown, actual)) is None:
        return Alignment(shown, actual, None)
    columns = [(pos, index) for pos, index in enumerate(column_indexes) if index is not None]
    is_within_tolerance = build_cell_predicate(actual, statement)

    def is_cell_current(text: str, row_index: int, index: int) -> bool:
        cell, column = actual.rows[row_index][index], actual.columns[index]
        if shown.row_line_indexes is None and text.replace(" ", "") == _remove_spaces(cell):
            return True
        return any(
            matches_cell(reading, cell, column)
            or is_within_tolerance(parse_cell(reading), row_index, index)
            for reading in get_readings(text, shown.form)
        )

    @cache
    def find_stale_cells(shown_index: int, row_index: int) -> list[int]:
        texts = shown.rows[shown_index]
        return [pos for pos, index in columns if not is_cell_current(texts[pos], row_index, index)]

    row_count = len(actual.rows)
    groups = tie_groups or ([0] * row_count if statement.any_order else range(row_count))
    row_pairs = _pair_rows(shown, groups, lambda *pair: len(find_stale_cells(*pair)))
    names, types = shown.column_names, shown.column_types
    return Alignment(
        shown,
        actual,
        column_indexes,
        row_pairs,
        frozenset(
            (shown_index, position)
            for shown_index, row_index in row_pairs
            if shown_index is not None
            for position in find_stale_cells(shown_index, row_index)
        ),
        frozenset(
            position
            for position, index in columns
            if names and not has_generated_name(column := actual.columns[index])
            if not is_column_named(names[position], column, shown.form)
        ),
        frozenset(
            position
            for position, index in columns
            if types and not matches_type(types[position], actual.columns[index])
        ),
        not matches_footer(shown.footer, actual),
    )


def _remove_spaces(cell: Cell) -> str:
    return render_cell(cell).replace(" ", "")


def _align_columns(shown: ShownTable, actual: Table) -> list[int | None] | None:
    count, names = len(actual.columns), shown.column_names or ()
    elided = [position for position, name in enumerate(names) if name in ELLIPSES]
    if not elided or any(column.name in ELLIPSES for column in actual.columns):
        return list(range(count)) if shown.column_count == count else None
    tail_count = len(names) - elided[0] - 1
    indexes = [*range(elided[0]), None, *range(count - tail_count, count)]
    return indexes if len(names) <= count + 1 else None


def _pair_rows(
    shown: ShownTable, groups: Sequence[int], count_stale_cells: Callable[[int, int], int]
) -> list[RowPair]:
    """Return a pair for each actual row that is to be shown, with as few stale cells as it can."""
    shown_count, actual_count = len(shown.rows), len(groups)
    has_gap = shown.gap_index is not None and shown_count <= actual_count
    head_count = len(shown.head_rows) if has_gap else shown_count
    positions = [*range(head_count), *range(actual_count - shown_count + head_count, actual_count)]
    is_positional = has_gap or shown_count == actual_count
    members: dict[int, dict[int, None]] = {}
    for row_index, group in enumerate(groups):
        members.setdefault(group if is_positional else 0, {})[row_index] = None
    pairs: dict[int, int] = {}
    # The first pass takes only rows that match, so that a stale row can't take another's partner.
    for allows_stale_cells in (False, True):
        for shown_index, position in enumerate(positions):
            available = members.get(groups[position] if is_positional else 0)
            if shown_index in pairs or not available:
                continue
            options = [position, *available] if position in available else list(available)
            if allows_stale_cells:
                options = [min(options, key=lambda row: count_stale_cells(shown_index, row))]
            for row_index in options:
                if allows_stale_cells or not count_stale_cells(shown_index, row_index):
                    pairs[shown_index] = row_index
                    del available[row_index]
                    break
    if is_positional:
        return sorted(pairs.items())
    missing = [(None, row_index) for row_index in members.get(0, ())]
    return sorted([*sorted(pairs.items()), *missing], key=lambda pair: groups[pair[1]])
