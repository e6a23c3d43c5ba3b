"""Normalize cell text, so that equal values of compatible types compare equal."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from datetime import UTC, datetime
from decimal import Decimal

from fileslab.core.models import MASKED, Cell, Column, Row, Table
from fileslab.core.text import parse_float

_ZERO_TOLERANCE = 1e-14
_WORD_OR_SYMBOL = re.compile(r"\w+|\W")
_INTERVAL_PATTERN = re.compile(r"(?:(-?\d+) days? ?)?(?:(-?)(\d+):(\d\d):([\d.]+))?")


def normalize_rows(
    rows: Sequence[Row],
    columns: Sequence[Column],
    mask_flags: Sequence[bool],
    exact_flags: Sequence[bool],
) -> list[Row]:
    """Return `rows` with every cell in canonical form.

    `mask_flags` marks the masked columns. `exact_flags` marks those whose near-zero values are
    significant; in other columns, such values become 0.
    """
    return [
        tuple(map(_normalize_cell, row, columns, mask_flags, exact_flags, strict=True))
        for row in rows
    ]


def detect_near_zero_columns(table: Table) -> list[bool]:
    """Return, per column of `table`, whether it has near-zero values other than rounding errors."""
    return [
        column.is_numeric
        and any(
            _is_near_zero(cell := row[index]) and not _is_rounding_error(cell) for row in table.rows
        )
        for index, column in enumerate(table.columns)
    ]


def sort_within_cells(rows: Sequence[Row], indexes: Set[int]) -> tuple[Row, ...]:
    """Return `rows` with the words and symbols of each cell sorted, in the columns at `indexes`."""
    return tuple(
        tuple(
            "|".join(sorted(_WORD_OR_SYMBOL.findall(cell)))
            if index in indexes and isinstance(cell, str)
            else cell
            for index, cell in enumerate(row)
        )
        for row in rows
    )


def find_permuted_columns(table: Table, other: Table) -> Iterator[int]:
    """Yield the index of each column whose cells `other` has with their parts permuted."""
    for index in range(len(table.columns)):
        versions = (
            table.rows,
            other.rows,
            *(sort_within_cells(item.rows, {index}) for item in (table, other)),
        )
        cells, other_cells, parts, other_parts = (
            Counter(row[index] for row in rows) for rows in versions
        )
        if cells != other_cells and parts == other_parts:
            yield index


def _is_near_zero(cell: Cell) -> bool:
    return isinstance(cell, str) and 0 < abs(float(cell)) <= _ZERO_TOLERANCE


def _is_rounding_error(cell: Cell) -> bool:
    """Return whether `cell` has few significant bits, as after subtracting nearly equal floats."""
    magnitude = abs(parse_float(cell))
    return magnitude > 1e-19 and (math.frexp(magnitude)[0] * 2**10).is_integer()


def _normalize_cell(cell: Cell, column: Column, is_masked: bool, is_exact: bool) -> Cell:
    if not isinstance(cell, str) or is_masked:
        return None if cell is None else MASKED
    if column.is_numeric:
        is_zero = (
            column.shape and _is_near_zero(cell) and (_is_rounding_error(cell) or not is_exact)
        )
        return "0" if is_zero else cell if cell.isdigit() else _normalize_number(cell)
    if column.type.startswith("timestamp"):
        return _convert_to_utc(cell).removesuffix(" 00:00:00")
    if "struct(" in column.type:
        return re.sub(r"(?:\{|, )'\w+': ", lambda match: match[0].lower(), cell)
    return _convert_to_seconds(cell) if column.type == "interval" else cell


def _normalize_number(text: str) -> str:
    if not (value := Decimal(text)).is_finite():
        return text
    digits = f"{value:f}" if value else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _convert_to_utc(timestamp: str) -> str:
    if not (match := re.fullmatch(r"(\d{4}-.{14})(\.\d+)?([-+][\d:]+)", timestamp)):
        return timestamp
    instant = datetime.fromisoformat(match[1] + match[3]).astimezone(UTC)
    return f"{instant:%Y-%m-%d %H:%M:%S}{match[2] or ''}"


def _convert_to_seconds(interval: str) -> str:
    if not (match := _INTERVAL_PATTERN.fullmatch(interval)):
        return interval
    days, sign, hours, minutes, seconds = (group or "0" for group in match.groups())
    time_seconds = int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)
    total_seconds = int(days) * 86400 + (-time_seconds if sign == "-" else time_seconds)
    return f"{total_seconds.normalize():f} seconds"
