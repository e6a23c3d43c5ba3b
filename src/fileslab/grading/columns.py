"""Match the columns of an answer's result to those of the solution's."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fileslab.core.column_names import is_name_required
from fileslab.core.models import Column, Statement, Table

_PRECISION_PATTERN = re.compile(r"\(\d+(?:, ?\d+)?\)|(?<=timestamp)_[mn]?s\b")
_TYPE_FAMILIES = {
    re.compile(r"\bu?(?:int\d+|tinyint|smallint|integer|bigint|hugeint)\b"): "integer",
    re.compile(r"\bfloat\b"): "double",
}


def match_columns(
    expected: Sequence[Column], actual: Sequence[Column], solution: Statement
) -> list[int] | None:
    """Return the index in `actual` of each column of `expected`, or None if they do not match.

    If both have the same names, all columns match by name. Otherwise the columns whose names
    `solution` requires match by name, and the rest by position.
    """
    expected_names, actual_names = (
        [column.name.lower() for column in columns] for columns in (expected, actual)
    )
    has_same_names = sorted(expected_names) == sorted(actual_names)
    unmatched, matches = list(range(len(actual))), dict[int, int]()
    # Among columns with the same name, those with the same index are matched first.
    aligned = {
        index
        for index, name in enumerate(actual_names)
        if expected_names[index : index + 1] == [name]
    }
    for index in sorted(range(len(expected)), key=lambda index: index not in aligned):
        if has_same_names or is_name_required(expected[index], solution):
            candidates = [
                actual_index
                for actual_index in unmatched
                if actual_names[actual_index] == expected_names[index]
            ]
            if candidates:
                matches[index] = index if index in candidates else candidates[0]
                unmatched.remove(matches[index])
            elif expected_names[index] not in actual_names:
                return None
    if len(expected) != len(actual):
        return None
    return [
        matches[index] if index in matches else unmatched.pop(0) for index in range(len(expected))
    ]


def select_columns(table: Table, indexes: Sequence[int]) -> Table:
    """Return `table` with only the columns at `indexes`, in that order."""
    if list(indexes) == list(range(len(table.columns))):
        return table
    rows = tuple(tuple(row[index] for index in indexes) for row in table.rows)
    return replace(table, columns=tuple(table.columns[index] for index in indexes), rows=rows)


def normalize_type(column: Column) -> str:
    """Return the type of `column` without its width and precision."""
    type_name = _PRECISION_PATTERN.sub("", column.type)
    for pattern, family in _TYPE_FAMILIES.items():
        type_name = pattern.sub(family, type_name)
    return type_name
