"""Constraints across the rows of one relation."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind
from fileslab.inference.constraints import (
    CellUpdate,
    InferredConstraint,
    add_row_id_columns,
    create_constraint_info,
    create_with_cell_repair,
)
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Column, Relation, Row, create_key_getter
from fileslab.inference.values import Value


def create_not_empty(relation: Relation) -> InferredConstraint:
    info = ConstraintInfo(ConstraintKind.NOT_EMPTY, relation.source)
    return InferredConstraint(
        info, [relation.row_id], lambda instance: bool(instance.rows[relation])
    )


def create_unique(columns: Sequence[Column]) -> InferredConstraint:
    get_key, last_column = create_key_getter(columns), columns[-1]
    relation = last_column.relation

    def is_satisfied(instance: Instance) -> bool:
        keys = [key for key in map(get_key, instance.rows[relation]) if None not in key]
        return len(set(keys)) == len(keys)

    def repair(instance: Instance) -> None:
        keys, seen = list(map(get_key, instance.rows[relation])), set[Row]()
        for index, key in enumerate(keys):
            if key in seen and None not in key:
                used_values = {other[-1] for other in keys if other[:-1] == key[:-1]}
                keys[index] = (*key[:-1], find_unused_value(last_column, key[-1], used_values))
                instance.set_cell(last_column, index, keys[index][-1])
            seen.add(keys[index])

    list_names = [".".join(relation.path)] if relation.parent_row_id in columns else []
    info = create_constraint_info(ConstraintKind.UNIQUE, columns, *list_names)
    return InferredConstraint(info, add_row_id_columns(columns), is_satisfied, repair)


def find_unused_value(column: Column, original: Value, used_values: Collection[Value]) -> Value:
    """Return a value for `column` that is not in `used_values`, or `original` if none is found.

    For a number or a time it is close to `original`. Otherwise it is a real value or, for text, a
    variant of `original`.
    """
    candidates: Iterable[Value] = column.values
    if unit := column.format.step_size:
        is_descending = original == column.bounds[1] and column is not column.relation.columns[0]
        candidates = (
            original + unit * (-distance if is_descending else distance)
            for distance in range(1, len(used_values) + 2)
        )
    elif column.kind == "text":
        variants = (
            original[:-1] + suffix
            for suffix in ("0123456789" if original[-1:].isdigit() else "aeinorst")
        )
        candidates = [*column.values[: len(used_values) + 1], *variants]
    return next((value for value in candidates if value not in used_values), original)


def _partition_row_indexes(
    instance: Instance, column: Column, partition_by: Column | None
) -> Iterable[list[int]]:
    """Return the indexes of the rows where `column` is not NULL, grouped by `partition_by`."""
    partitions: dict[Value, list[int]] = {}
    for index, row in enumerate(instance.rows[column.relation]):
        if row[column.index] is not None:
            partitions.setdefault(partition_by and row[partition_by.index], []).append(index)
    return partitions.values()


def create_consecutive(
    column: Column, partition_by: Column | None, first_value: Value = None
) -> InferredConstraint:
    """Return a constraint that `column` has no gaps, and starts at `first_value` if given."""

    def find_updates(instance: Instance) -> Iterator[CellUpdate]:
        cells = instance.get_cells(column)
        for indexes in _partition_row_indexes(instance, column, partition_by):
            if partition_by is not column.relation.parent_row_id:
                indexes.sort(key=cells.__getitem__)
            for offset, index in enumerate(indexes):
                start = cells[indexes[0]] if first_value is None else first_value
                if cells[index] != (expected := start + offset * column.format.step_size):
                    yield column, index, expected

    columns = [column, partition_by] if partition_by else [column]
    values = [] if first_value is None else [first_value]
    info = create_constraint_info(ConstraintKind.CONSECUTIVE, columns, *values)
    return create_with_cell_repair(info, add_row_id_columns(columns), find_updates)


def create_sorted_list(column: Column) -> InferredConstraint:
    """Return a constraint that the items of each list are sorted by `column`."""

    def is_satisfied(instance: Instance) -> bool:
        cells = instance.get_cells(column)
        partitions = _partition_row_indexes(instance, column, column.relation.parent_row_id)
        return all(
            cells[previous] <= cells[current]
            for indexes in partitions
            for previous, current in pairwise(indexes)
        )

    info = create_constraint_info(ConstraintKind.SORTED_LIST, [column])
    return InferredConstraint(info, add_row_id_columns([column]), is_satisfied)


def create_acyclic(start: Column, end: Column) -> InferredConstraint:
    """Return a constraint that the edges from `start` to `end` form no cycle."""

    def is_satisfied(instance: Instance) -> bool:
        graph = TopologicalSorter[Value]()
        for edge in zip(instance.get_cells(start), instance.get_cells(end), strict=True):
            if None not in edge:
                graph.add(*edge)
        try:
            graph.prepare()
        except CycleError:
            return False
        return True

    return InferredConstraint(
        create_constraint_info(ConstraintKind.ACYCLIC, [start, end]), [start, end], is_satisfied
    )
