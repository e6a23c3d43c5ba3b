"""Infers each column's domain: the values that a generated cell may have."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from operator import attrgetter

from fileslab.inference import constraints
from fileslab.inference.column_constraints import (
    create_between,
    create_not_null,
    create_one_of,
    create_same_part,
    create_text_pattern,
)
from fileslab.inference.constraints import InferredConstraint, assume
from fileslab.inference.keys import MIN_SIGNIFICANT_ROWS, KeyInference
from fileslab.inference.relations import Column
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.inference.values import DAY, Value

_MAX_CODE_COUNT = 12
_MAX_DISTINCT_RATIO = 0.7
"""A text column with more distinct values for each row is free text, not an enumeration."""
_MAX_VARIED_TEXTS = 50
_DATE_PARTS: dict[str, Callable[[Value], object]] = {
    "weekday": datetime.weekday,
    "day of the month": attrgetter("day"),
}
_YEAR = re.compile(r"[12]\d{3}")


def has_closed_domain(column: Column) -> bool:
    """Return whether the real data probably contains every possible value of `column`."""
    row_count, distinct_count = len(column.relation.real_rows), len(column.values)
    if column.kind == "number":
        # A value that occurs only once suggests that other values were not observed at all.
        min_frequency = min(
            Counter(row[column.index] for row in column.relation.real_rows).values()
        )
        return row_count >= max(MIN_SIGNIFICANT_ROWS, 10 * distinct_count) and (
            distinct_count <= _MAX_CODE_COUNT or min_frequency > 1
        )
    return column.kind == "other" or (
        column.kind == "text" and distinct_count <= _MAX_DISTINCT_RATIO * row_count
    )


def propose_domain_constraints(
    column: Column, keys: KeyInference, relaxations: ConstraintRelaxations
) -> Iterator[InferredConstraint]:
    """Yield candidate constraints on the nullability and the values of `column`."""
    if not column.relation.real_rows:
        return
    is_id = column in keys.id_columns
    is_key = is_id and (column,) in keys.unique_keys
    if (is_declared := keys.is_declared("NOT NULL", column)) or is_key:
        yield constraints.declare(create_not_null(column), is_declared)
    elif not keys.may_be_null(column):
        yield assume(create_not_null(column), _seems_nullable(column, keys))
    if not column.values or any(column in key.child_columns for key in keys.foreign_keys):
        return
    constants = _find_compared_constants(column, relaxations)
    if column.kind == "text":
        yield _infer_text_domain(column, relaxations)
    elif is_key and column.kind == "number":
        yield create_between(column, min(column.values), None)
    elif column.kind == "other" or has_closed_domain(column):
        extra_values = constants if column.format.step_size else []
        yield create_one_of(column, list({*column.values, *extra_values}))
    elif column.kind == "number":
        unit = column.format.step_size
        yield create_between(column, *_infer_number_range(column, constants))
        low, high = _extend_range(column.values, constants, unit)
        yield assume(create_between(column, low, None if is_id else high))
        if unit < 1 and _is_integer(column.values[0]):
            yield assume(create_same_part(column, "fraction", _is_integer, constants))
    else:
        low, high = _infer_time_range(column, relaxations)
        if not column.format.is_time_of_day:
            with suppress(OverflowError):
                yield create_between(column, low - 366 * DAY, high + 366 * DAY)
        yield assume(create_between(column, low, high), not column.format.is_time_of_day)
        for name, get_part in _DATE_PARTS.items() if len(column.values) > 3 else ():
            if not column.format.is_time_of_day and column.format.step_size == DAY:
                yield create_same_part(column, name, get_part, constants)


def _is_integer(number: Value) -> bool:
    return bool(number == int(number))


def _find_compared_constants(column: Column, relaxations: ConstraintRelaxations) -> list[Value]:
    """Return the constants that the solution compares with `column`.

    For a date, a year is expanded to its first and last day.
    """
    predicates = relaxations.get_predicates(column)
    values = [
        column.format.parse_constant(predicate.constant)
        for predicate in predicates
        if predicate.is_direct
    ]
    if column.kind == "time" and not column.format.is_time_of_day:
        years = (
            int(predicate.constant)
            for predicate in predicates
            if _YEAR.fullmatch(predicate.constant)
        )
        values += [datetime(year, *day) for year in years for day in ((1, 1), (12, 31))]
    return [value for value in values if value is not None]


def _infer_time_range(column: Column, relaxations: ConstraintRelaxations) -> tuple[Value, Value]:
    """Return the bounds of `column`, extended by the largest margin of any time in its relation.

    The margin is shared because mutations shift a row's times together.
    """
    is_time_of_day, lower_margins, upper_margins = column.format.is_time_of_day, [], []
    for sibling in column.relation.columns:
        if sibling.kind == "time" and sibling.format.is_time_of_day == is_time_of_day:
            step = sibling.format.step_size if is_time_of_day else DAY
            constants = _find_compared_constants(sibling, relaxations)
            low, high = _extend_range(sibling.values, constants, step)
            lower_margins.append(min(sibling.values) - low)
            upper_margins.append(high - max(sibling.values))
    return min(column.values) - max(lower_margins), max(column.values) + max(upper_margins)


def _seems_nullable(column: Column, keys: KeyInference) -> bool:
    """Return whether `column` is in a small table that declares most other columns NOT NULL."""
    columns = [
        item for item in column.relation.columns if not keys.is_declared("PRIMARY KEY", item)
    ]
    declared_count = sum(keys.is_declared("NOT NULL", item) for item in columns)
    has_few_rows = len(column.relation.real_rows) < MIN_SIGNIFICANT_ROWS
    is_optional = any(column in key.child_columns for key in keys.optional_foreign_keys)
    return is_optional or (has_few_rows and 2 * declared_count >= max(len(columns), 1))


def _infer_text_domain(column: Column, relaxations: ConstraintRelaxations) -> InferredConstraint:
    predicates = relaxations.get_predicates(column)
    equality_constants = list(
        dict.fromkeys(predicate.constant for predicate in predicates if predicate.is_equality_test)
    )
    texts = [*column.values, *equality_constants]
    if equality_constants == list(column.values[:2]) and len(equality_constants) == 1:
        # A predicate that every row satisfies implies a value that the real data lacks.
        texts.append("other")
    texts += [
        variant
        for text in texts[:_MAX_VARIED_TEXTS]
        for variant in relaxations.get_text_variants(column, text)
    ]
    if has_closed_domain(column) and not (
        relaxations.matches_text(column) and len(column.values) > 3
    ):
        return create_one_of(column, list(dict.fromkeys(texts)))
    is_normalized = bool(relaxations.get_text_variants(column, "a"))
    search_terms = (
        [] if is_normalized else [predicate.constant.strip("%_") for predicate in predicates]
    )
    return create_text_pattern(column, texts, search_terms)


def _infer_number_range(column: Column, constants: Sequence[Value]) -> tuple[Value, Value]:
    """Return the bounds of `column`, keeping its sign and any likely limit (5 stars, 100%)."""
    low, high, unit = min(column.values), max(column.values), column.format.step_size
    if low >= 0 and high > 0:
        exponent = Decimal(high).adjusted()
        limit = next(
            candidate
            for candidate in (1, 5, 10, 10 ** max(exponent, 0), 10 ** (exponent + 1))
            if high <= candidate
        )
        high = limit if limit <= 10 else max(high, limit - unit)
        low = min(low, 10 ** Decimal(low).adjusted() if low >= 10 else unit)
    minimum, maximum = _extend_range([low, high], constants, unit)
    # A comparison with zero does not imply negative values.
    return 0 if minimum == -unit and low >= 0 else minimum, maximum


def _extend_range(
    values: Sequence[Value], constants: Sequence[Value], step: Value
) -> tuple[Value, Value]:
    """Return the range of `values`, extended to one `step` past any of `constants` outside it.

    A comparison with such a constant can then be either true or false.
    """
    low, high = min(values), max(values)
    lower_bounds = (constant - step for constant in constants if constant < low)
    upper_bounds = (constant + step for constant in constants if constant > high)
    return min([low, *lower_bounds]), max([high, *upper_bounds])
