"""Proposes constraints on periods, stored as a start row and an end row or as two columns."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise, permutations, product

from fileslab.inference.constraint_info import ConstraintKind
from fileslab.inference.constraints import (
    InferredConstraint,
    add_row_id_columns,
    create_constraint_info,
    create_with_row_removal,
)
from fileslab.inference.instance import Instance
from fileslab.inference.keys import KeyInference
from fileslab.inference.relations import Column, Row, create_key_getter, group_rows
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.inference.values import Value


def propose_role_constraints(
    group_columns: Sequence[Column], role: Column, keys: KeyInference
) -> Iterator[InferredConstraint]:
    """Yield candidate orderings of a group's rows by `role`, such as a job's start and end."""
    for quantity in filter(keys.is_quantity, role.relation.columns):
        if quantity not in group_columns:
            for first_role, second_role in permutations(role.values, 2):
                yield _create_role_order(group_columns, role, first_role, second_role, quantity)


def propose_range_constraints(
    columns: Sequence[Column], keys: KeyInference, relaxations: ConstraintRelaxations
) -> Iterator[InferredConstraint]:
    """Yield candidate constraints for each range join that the solution makes on `columns`."""
    quantities = list(filter(keys.is_quantity, columns))
    for point, low, high in permutations(filter(relaxations.is_range_tested, quantities), 3):
        is_range = (
            point.relation is not low.relation is high.relation
            and point.kind == low.kind == high.kind
        )
        if (
            is_range
            and relaxations.are_compared(point, low)
            and relaxations.are_compared(point, high)
        ):
            pairs = product(point.relation.columns, low.relation.columns)
            join_pairs = [pair for pair in pairs if relaxations.are_joined(*pair)]
            point_key = [point_column for point_column, _ in join_pairs]
            range_key = [range_column for _, range_column in join_pairs]
            yield _create_disjoint_ranges(low, high, range_key)
            yield _create_range_coverage(point, point_key, low, high, range_key)


def _create_role_order(
    group_columns: Sequence[Column],
    role: Column,
    first_role: Value,
    second_role: Value,
    quantity: Column,
) -> InferredConstraint:
    """Return a constraint that `quantity` is less for `first_role` than for `second_role`."""

    def is_satisfied(instance: Instance) -> bool:
        pairs = (
            pair
            for rows in _partition_rows(instance, role, group_columns)
            for pair in permutations(rows, 2)
        )
        return all(
            first[quantity.index] < second[quantity.index]
            for first, second in pairs
            if (first[role.index], second[role.index]) == (first_role, second_role)
            if None not in (first[quantity.index], second[quantity.index])
        )

    columns = [quantity, role, *group_columns]
    info = create_constraint_info(ConstraintKind.ROLE_ORDER, columns, first_role, second_role)
    return InferredConstraint(info, add_row_id_columns(columns), is_satisfied)


def _create_disjoint_ranges(
    low: Column, high: Column, group_columns: Sequence[Column]
) -> InferredConstraint:
    """Return a constraint that the ranges from `low` to `high` do not overlap within a group."""

    def is_satisfied(instance: Instance) -> bool:
        for rows in _partition_rows(instance, low, group_columns):
            ranges = sorted(
                bounds for bounds in map(create_key_getter([low, high]), rows) if None not in bounds
            )
            if any(start > end for start, end in ranges) or any(
                previous[1] >= current[0] for previous, current in pairwise(ranges)
            ):
                return False
        return True

    columns = [low, high, *group_columns]
    info = create_constraint_info(ConstraintKind.DISJOINT_RANGES, columns)
    return InferredConstraint(info, add_row_id_columns(columns), is_satisfied)


def _create_range_coverage(
    point: Column,
    point_key: Sequence[Column],
    low: Column,
    high: Column,
    range_key: Sequence[Column],
) -> InferredConstraint:
    """Return a constraint that each `point` is in a range whose `range_key` equals `point_key`."""

    def find_violations(instance: Instance) -> set[int]:
        predicates = {
            _get_key(rows[0], range_key): _build_coverage_predicate(
                list(map(create_key_getter([low, high]), rows))
            )
            for rows in _partition_rows(instance, low, range_key)
        }
        return {
            row[0]
            for row in instance.rows[point.relation]
            if row[point.index] is not None
            if not (
                (is_covered := predicates.get(_get_key(row, point_key)))
                and is_covered(row[point.index])
            )
        }

    info = create_constraint_info(ConstraintKind.RANGE_COVERAGE, [point, low, high])
    columns = [point, low, high, *point_key, *range_key]
    return create_with_row_removal(info, columns, point.relation, find_violations)


def _build_coverage_predicate(ranges: Sequence[Row]) -> Callable[[Value], bool]:
    """Return a predicate for membership in any of `ranges`, which may be unbounded at one end."""
    bounded = sorted(bounds for bounds in ranges if None not in bounds)
    starts = [start for start, _ in bounded]
    max_ends = list(accumulate((end for _, end in bounded), max))
    covered_from = min(
        (start for start, end in ranges if end is None and start is not None), default=None
    )
    covered_until = max(
        (end for start, end in ranges if start is None and end is not None), default=None
    )

    def is_covered(value: Value) -> bool:
        if (covered_from is not None and covered_from <= value) or (
            covered_until is not None and value <= covered_until
        ):
            return True
        return (count := bisect_right(starts, value)) > 0 and value <= max_ends[count - 1]

    return is_covered


def _partition_rows(
    instance: Instance, column: Column, group_columns: Sequence[Column]
) -> list[list[Row]]:
    """Return the rows of the relation of `column`, grouped by `group_columns`."""
    rows = instance.rows[column.relation]
    return list(group_rows(rows, lambda row: _get_key(row, group_columns)).values())


def _get_key(row: Row, columns: Sequence[Column]) -> Row:
    return tuple(row[column.index] for column in columns)
