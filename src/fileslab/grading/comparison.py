"""Compare an answer's result with the expected result, and classify the mismatches."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fileslab.core.column_names import get_display_columns, is_name_required
from fileslab.core.models import Cell, Column, Row, Shape, Statement, Table
from fileslab.core.text import parse_float
from fileslab.golden.compare import RowComparator
from fileslab.grading.columns import match_columns, normalize_type, select_columns
from fileslab.grading.expected import ExpectedResult
from fileslab.grading.grade import Grade, GradeReason, MismatchKind
from fileslab.grading.values import detect_near_zero_columns, normalize_rows

# Rounding error differs more between two correct formulas than between two machines.
_DEFAULT_TOLERANCE = 1e-11


def compare_result(expected: ExpectedResult, actual: Table, solution: Statement) -> Grade:
    """Return the grade of `actual` against `expected`, under the directives of `solution`."""
    expected_table = expected.table
    expected_columns = expected_table.columns
    display_table = replace(expected_table, columns=get_display_columns(expected_columns, solution))
    required_names = tuple(
        column.name for column in expected_columns if is_name_required(column, solution)
    )
    if (indexes := match_columns(expected_columns, actual.columns, solution)) is None:
        return Grade(GradeReason.COLUMNS, actual, display_table, required_names)
    actual = select_columns(actual, indexes)
    grade = Grade(GradeReason.SOLVED, actual, display_table, required_names)
    if solution.exact_types and [*map(normalize_type, expected_columns)] != [
        *map(normalize_type, actual.columns)
    ]:
        return replace(grade, reason=GradeReason.TYPES)
    if actual.digest or expected_table.digest:
        comparator = RowComparator.from_table(expected_table, replace(solution, any_order=True))
        is_equal = comparator.is_content_equal(expected_table, actual)
        return grade if is_equal else replace(grade, reason=GradeReason.TOO_MANY_ROWS)
    tolerance = solution.tolerance
    shapes = tuple(map(_get_common_shape, expected_columns, actual.columns, strict=True))
    if tolerance is None and "float" not in repr(shapes):
        tolerance = _DEFAULT_TOLERANCE
    comparator = RowComparator(shapes, tolerance, any_order=True)
    column_flags = (
        [solution.is_column_masked(column.name) for column in expected_columns],
        detect_near_zero_columns(expected_table),
    )
    actual_rows = normalize_rows(actual.rows, actual.columns, *column_flags)
    tie_groups = [
        (group.row_count, normalize_rows(group.rows, expected_columns, *column_flags))
        for group in expected.tie_groups
    ]
    if _matches_tie_groups(tie_groups, actual_rows, comparator):
        return grade
    expected_rows = normalize_rows(expected_table.rows, expected_columns, *column_flags)
    missing, extra = comparator.find_unmatched_rows(expected_rows, actual_rows)
    if not missing and not extra:
        is_reversed = _matches_tie_groups(tie_groups, actual_rows[::-1], comparator)
        kind = MismatchKind.REVERSED if is_reversed else MismatchKind.UNSORTED
        return replace(grade, reason=GradeReason.ORDER, mismatches=((kind, 0),))
    column_pairs = list(zip(expected_columns, actual.columns, strict=True))
    mismatches = _classify_mismatches(
        column_pairs, expected_rows, actual_rows, missing, extra, comparator
    )
    grade = replace(
        grade,
        reason=GradeReason.ROWS,
        mismatches=tuple(mismatches),
        missing_rows=_select_original_rows(display_table, expected_rows, missing),
        extra_rows=_select_original_rows(actual, actual_rows, extra),
    )
    if len(missing) != len(extra) or (MismatchKind.DIFFERENT_ROWS, 0) in grade.mismatches:
        return grade
    assert grade.missing_rows and grade.extra_rows
    changes = [comparator.find_changed_columns(missing[0], row) for row in extra[:200]]
    closest = changes.index(min(changes, key=len))
    index = min(changes[closest], default=0)
    cells = grade.missing_rows.rows[0][index], grade.extra_rows.rows[closest][index]
    return replace(grade, changed_cell=(index, *cells))


def _matches_tie_groups(
    tie_groups: Sequence[tuple[int, list[Row]]], rows: list[Row], comparator: RowComparator
) -> bool:
    """Return whether `rows` consists of the given number of rows from each tie group, in order."""
    offset = 0
    for row_count, tied_rows in tie_groups:
        group_rows = rows[offset : offset + row_count]
        offset += row_count
        if group_rows != tied_rows and comparator.find_unmatched_rows(group_rows, tied_rows)[0]:
            return False
    return offset == len(rows)


def _get_common_shape(expected: Column, actual: Column) -> Shape:
    return "float" if "float" in (expected.shape, actual.shape) else expected.shape or actual.shape


def _select_original_rows(
    table: Table, normalized_rows: list[Row], selected_rows: list[Row]
) -> Table | None:
    """Return `table` with only the rows that normalize to `selected_rows`, or None if empty."""
    originals = dict(zip(normalized_rows, table.rows, strict=True))
    rows = tuple(originals[row] for row in selected_rows)
    return replace(table, rows=rows) if selected_rows else None


def _classify_mismatches(
    column_pairs: Sequence[tuple[Column, Column]],
    expected_rows: list[Row],
    actual_rows: list[Row],
    missing: list[Row],
    extra: list[Row],
    comparator: RowComparator,
) -> Iterator[tuple[MismatchKind, int]]:
    """Yield each kind of mismatch with its column index, or with 0 if it concerns whole rows."""
    if not actual_rows:
        yield MismatchKind.NO_ROWS, 0
    elif not missing:
        yield (
            MismatchKind.DUPLICATED
            if set(extra) <= set(expected_rows)
            else MismatchKind.EXTRA_ROWS,
            0,
        )
    elif not extra:
        yield (
            MismatchKind.DEDUPLICATED
            if set(missing) <= set(actual_rows)
            else MismatchKind.MISSING_ROWS,
            0,
        )
    elif len(missing) == len(extra):
        pairs_by_column = _pair_differing_cells(missing, extra, comparator)
        if len(pairs_by_column) == len(column_pairs) > 2 and len(expected_rows) > 1:
            yield MismatchKind.DIFFERENT_ROWS, 0
        else:
            yield from (
                (_classify_column_mismatch(cell_pairs, *column_pairs[index]), index)
                for index, cell_pairs in pairs_by_column.items()
            )


def _pair_differing_cells(
    missing: list[Row], extra: list[Row], comparator: RowComparator
) -> dict[int, list[tuple[Cell, Cell]]]:
    """Pair each `missing` row with the closest `extra` row.

    Return the differing (expected, actual) cells by column index.
    """
    pairs: dict[int, list[tuple[Cell, Cell]]] = {}
    candidates = extra[:200]
    for row in missing[:50]:
        closest_row = min(
            candidates, key=lambda candidate: len(comparator.find_changed_columns(row, candidate))
        )
        candidates.remove(closest_row)
        for index in comparator.find_changed_columns(row, closest_row):
            pairs.setdefault(index, []).append((row[index], closest_row[index]))
    return dict(sorted(pairs.items()))


def _classify_column_mismatch(
    cell_pairs: list[tuple[Cell, Cell]], expected_column: Column, actual_column: Column
) -> MismatchKind:
    if set(cell_pairs) == {("0", None)}:
        return MismatchKind.NULL_FOR_ZERO
    if set(cell_pairs) == {(None, "0")}:
        return MismatchKind.ZERO_FOR_NULL
    number_pairs = [(parse_float(expected), parse_float(actual)) for expected, actual in cell_pairs]
    if expected_column.is_numeric and all(
        math.isfinite(expected) and math.isfinite(actual) for expected, actual in number_pairs
    ):
        scales = Counter(
            min(_count_decimals(expected), _count_decimals(actual))
            for expected, actual in cell_pairs
        )
        has_different_scales = any(
            _count_decimals(expected) != _count_decimals(actual) for expected, actual in cell_pairs
        )
        if has_different_scales and all(
            abs(expected - actual) < 10 ** -max(scales) for expected, actual in number_pairs
        ):
            return MismatchKind.ROUNDING
        if all(0 < expected < actual for expected, actual in number_pairs):
            return MismatchKind.TOO_LARGE
    if expected_column.type != actual_column.type and not (
        expected_column.is_numeric and actual_column.is_numeric
    ):
        return MismatchKind.DIFFERENT_TYPE
    return MismatchKind.DIFFERENT_VALUES


def _count_decimals(cell: Cell) -> int:
    return len(str(cell).partition(".")[2])
