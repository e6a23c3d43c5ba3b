"""Select the rows, columns and cells of a counterexample to display."""

from collections.abc import Collection
from dataclasses import replace
from itertools import zip_longest

from fileslab.core.models import Digest
from fileslab.grading.columns import select_columns
from fileslab.grading.grade import Counterexample, CounterexampleInput, Grade

MAX_DISPLAYED_ROWS = 12

TIE_ORDER_NOTE = (
    "Yours may come out like this: nothing in the answer decides between rows that tie."
)

type CellPositions = Collection[tuple[int, int]]


def trim_to_differences(grade: Grade) -> Grade:
    """Return `grade` with each result trimmed to `MAX_DISPLAYED_ROWS` rows.

    Long results lose their common leading rows, except for two rows of context.
    """
    if not (grade.expected and grade.actual):
        return grade
    tables = grade.expected, grade.actual
    row_pairs = zip_longest(*(table.rows for table in tables))
    common_prefix_length = next(
        (
            index
            for index, (expected_row, actual_row) in enumerate(row_pairs)
            if expected_row != actual_row
        ),
        0,
    )
    start = (
        common_prefix_length - 2
        if common_prefix_length > 4 and max(table.row_count for table in tables) > 8
        else 0
    )
    expected, actual = (
        replace(
            table, rows=table.rows[start:][:MAX_DISPLAYED_ROWS], digest=Digest(table.row_count, "")
        )
        for table in tables
    )
    return replace(grade, expected=expected, actual=actual)


def project_inputs(counterexample: Counterexample) -> list[CounterexampleInput]:
    """Return the inputs of `counterexample`, each projected to its relevant columns."""
    inputs = (
        source
        for parent in counterexample.inputs
        for source in (parent, *parent.nested_lists)
        if source.relevant_columns
    )
    return [
        CounterexampleInput(
            source.name,
            select_columns(source.table, source.relevant_columns),
            frozenset(
                (row_index, source.relevant_columns.index(column_index))
                for row_index, column_index in source.edited_cells
                if column_index in source.relevant_columns
            ),
        )
        for source in inputs
    ]


def has_edits(counterexample: Counterexample) -> bool:
    return any(source.edited_cells for source in project_inputs(counterexample))


def find_differing_cells(grade: Grade) -> tuple[CellPositions, CellPositions]:
    """Return the (row, column) positions to mark in the expected and actual results of `grade`.

    In a row that the other result lacks, they are the cells that differ from the most similar
    unmatched row of that result.
    """
    sides = [
        (grade.expected, grade.missing_rows, grade.extra_rows),
        (grade.actual, grade.extra_rows, grade.missing_rows),
    ]
    positions: list[list[tuple[int, int]]] = [[], []]
    for cells, (table, unmatched, other_unmatched) in zip(positions, sides, strict=True):
        remaining_rows = list(unmatched.rows[:50] if unmatched else ())
        for row_index, row in reversed(
            list(enumerate(table.rows[:MAX_DISPLAYED_ROWS] if table else ()))
        ):
            if row in remaining_rows:
                remaining_rows.remove(row)
                candidates = (
                    [
                        column_index
                        for column_index, cell in enumerate(row)
                        if cell != other_row[column_index]
                    ]
                    for other_row in (other_unmatched.rows[:50] if other_unmatched else ())
                )
                cells += [
                    (row_index, column_index)
                    for column_index in min(candidates, key=len, default=range(len(row)))
                ]
    return positions[0], positions[1]
