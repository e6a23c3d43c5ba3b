"""Constraints on the values of a row and its parent row, or of a group of rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter

from fileslab.inference.constraint_info import ConstraintKind
from fileslab.inference.constraints import (
    CellUpdate,
    InferredConstraint,
    create_constraint_info,
    create_with_cell_repair,
    create_with_row_removal,
)
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Column, ForeignKey, Row, create_key_getter
from fileslab.inference.values import Value


def _project_rows(
    instance: Instance, columns: Sequence[Column], foreign_key: ForeignKey | None
) -> Iterator[Row]:
    """Return the values of `columns` in each row, left-joined to its parent by `foreign_key`."""
    if not foreign_key:
        return map(create_key_getter(columns), instance.rows[columns[0].relation])
    child_relation = foreign_key.child_relation
    child_width = len(child_relation.columns) + 2
    null_parent = (None,) * (len(foreign_key.parent_relation.columns) + 2)
    indexes = (
        column.index if column.relation is child_relation else column.index + child_width
        for column in columns
    )
    get_values = itemgetter(*indexes)
    pairs = zip(instance.rows[child_relation], instance.get_parent_rows(foreign_key), strict=True)
    return (get_values(row + (parent or null_parent)) for row, parent in pairs)


def _with_key_columns(
    columns: Sequence[Column], foreign_key: ForeignKey | None
) -> Sequence[Column]:
    return (
        [*columns, *foreign_key.child_columns, *foreign_key.parent_columns]
        if foreign_key
        else columns
    )


def create_inequality(
    low: Column, high: Column, foreign_key: ForeignKey | None, *, is_strict: bool
) -> InferredConstraint:
    """Return the constraint `low` <= `high`, or `low` < `high` if `is_strict`."""

    def find_updates(instance: Instance) -> Iterator[CellUpdate]:
        updates_low = (
            low.relation is foreign_key.child_relation
            if foreign_key
            else high in instance.mutated_columns
        )
        rows = _project_rows(instance, [low, high], foreign_key)
        for index, (low_value, high_value) in enumerate(rows):
            if low_value is None or high_value is None:
                continue
            if low_value >= high_value if is_strict else low_value > high_value:
                column, bound, step = (low, high_value, -1) if updates_low else (high, low_value, 1)
                if (rounded := column.format.round_to_step(bound)) != bound or is_strict:
                    rounded += step * column.format.step_size
                yield column, index, rounded

    info = create_constraint_info(
        ConstraintKind.INEQUALITY, [low, high], "<" if is_strict else "<="
    )
    return create_with_cell_repair(info, _with_key_columns([low, high], foreign_key), find_updates)


def create_formula(
    target: Column,
    inputs: Sequence[Column],
    foreign_key: ForeignKey | None,
    template: str,
    compute: Callable[..., Value],
) -> InferredConstraint:
    """Return a constraint that `target` equals `compute` applied to `inputs`.

    `template` is the formula for display, with {} for each input.
    """

    def find_updates(instance: Instance) -> Iterator[CellUpdate]:
        rows = _project_rows(instance, [target, *inputs], foreign_key)
        for index, (actual, *arguments) in enumerate(rows):
            if (
                actual is not None
                and None not in arguments
                and actual != (expected := compute(*arguments))
            ):
                yield target, index, expected

    info = create_constraint_info(ConstraintKind.FORMULA, [target, *inputs], template)
    return create_with_cell_repair(
        info, _with_key_columns([target, *inputs], foreign_key), find_updates
    )


def create_functional_dependency(
    determinant: Column, target: Column, real_mapping: Mapping[Value, Value]
) -> InferredConstraint:
    """Return a constraint that `determinant` determines `target`, agreeing with `real_mapping`."""

    def find_updates(instance: Instance) -> Iterator[CellUpdate]:
        new_mapping: dict[Value, Value] = {}
        for index, row in enumerate(instance.rows[target.relation]):
            if (key := row[determinant.index]) is not None:
                actual = row[target.index]
                mapping = real_mapping if key in real_mapping else new_mapping
                new_mapping.setdefault(key, actual)
                if actual != mapping[key]:
                    yield target, index, mapping[key]

    kind = ConstraintKind.REAL_MAPPING if real_mapping else ConstraintKind.FUNCTIONAL_DEPENDENCY
    info = create_constraint_info(kind, [target, determinant])
    return create_with_cell_repair(info, [target, determinant], find_updates)


type Classifier = Callable[[Instance], Sequence[Value]]
"""Returns, for each row of a relation, one of a few categories."""


def create_excluded_combinations(
    columns: Sequence[Column],
    foreign_key: ForeignKey | None,
    classify_left: Classifier,
    classify_right: Classifier,
    excluded_pairs: set[tuple[Value, Value]],
) -> InferredConstraint:
    """Return a constraint that no row's two categories are one of `excluded_pairs`."""

    def is_satisfied(instance: Instance) -> bool:
        return excluded_pairs.isdisjoint(
            zip(classify_left(instance), classify_right(instance), strict=True)
        )

    info = create_constraint_info(ConstraintKind.EXCLUDED_COMBINATIONS, columns)
    return InferredConstraint(info, _with_key_columns(columns, foreign_key), is_satisfied)


def create_group_composition(
    group_columns: Sequence[Column], category: Column, real_instance: Instance
) -> InferredConstraint:
    """Return a constraint that each group has the `category` values of a group in `real_instance`.

    For example, each group has a start row and an end row, or exactly one main address.
    """
    get_key = create_key_getter(group_columns)

    def get_compositions(instance: Instance) -> dict[Row, frozenset[tuple[Value, bool]]]:
        groups: dict[Row, Counter[Value]] = {}
        for row in instance.rows[category.relation]:
            groups.setdefault(get_key(row), Counter())[row[category.index]] += 1
        return {
            key: frozenset((value, count > 1) for value, count in counts.items())
            for key, counts in groups.items()
        }

    def find_violations(instance: Instance) -> set[int]:
        invalid_keys = {
            key
            for key, composition in get_compositions(instance).items()
            if composition not in real_compositions
        }
        return {row[0] for row in instance.rows[category.relation] if get_key(row) in invalid_keys}

    real_compositions = set(get_compositions(real_instance).values())
    columns = [category, *group_columns]
    info = create_constraint_info(ConstraintKind.GROUP_COMPOSITION, columns)
    return create_with_row_removal(info, columns, category.relation, find_violations)
