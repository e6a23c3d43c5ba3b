"""Constraints between parent rows and their children."""

from collections.abc import Callable, Iterator

from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind
from fileslab.inference.constraints import (
    CellUpdate,
    InferredConstraint,
    add_row_id_columns,
    create_constraint_info,
    create_with_cell_repair,
    create_with_row_removal,
)
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Column, ForeignKey
from fileslab.inference.row_constraints import _with_key_columns
from fileslab.inference.values import Value


def create_foreign_key(foreign_key: ForeignKey) -> InferredConstraint:
    """Return a constraint that each child row without NULL in `foreign_key` has a parent row."""

    def find_orphans(instance: Instance) -> set[int]:
        pairs = zip(
            instance.rows[foreign_key.child_relation],
            instance.get_parent_rows(foreign_key),
            strict=True,
        )
        return {
            row[0]
            for row, parent in pairs
            if not parent and None not in foreign_key.get_child_key(row)
        }

    columns = [*foreign_key.child_columns, *foreign_key.parent_columns]
    info = create_constraint_info(ConstraintKind.FOREIGN_KEY, columns)
    return create_with_row_removal(info, columns, foreign_key.child_relation, find_orphans)


def create_child_count(
    foreign_key: ForeignKey, min_count: int, max_count: float
) -> InferredConstraint:
    """Return a constraint that each parent row has from `min_count` to `max_count` children."""

    def find_violations(instance: Instance) -> set[int]:
        pairs = zip(
            instance.rows[foreign_key.parent_relation],
            instance.get_child_rows(foreign_key),
            strict=True,
        )
        return {row[0] for row, children in pairs if not min_count <= len(children) <= max_count}

    info = ConstraintInfo(
        ConstraintKind.HAS_CHILDREN,
        foreign_key.parent_relation.source,
        (foreign_key.child_relation.label,),
    )
    if foreign_key.is_list:
        name, limits = ".".join(foreign_key.child_relation.path), (str(min_count), str(max_count))
        info = ConstraintInfo(
            ConstraintKind.LIST_LENGTH, foreign_key.parent_relation.source, (name,), limits
        )
    columns = [*foreign_key.child_columns, *foreign_key.parent_columns]
    return create_with_row_removal(info, columns, foreign_key.parent_relation, find_violations)


AGGREGATE_FUNCTIONS: dict[str, Callable[[list[Value]], Value]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "count": len,
}


def create_aggregate(
    target: Column, foreign_key: ForeignKey, child_column: Column, function_name: str
) -> InferredConstraint:
    """Return a constraint that `target` aggregates `child_column` over the row's children."""

    def find_updates(instance: Instance) -> Iterator[CellUpdate]:
        pairs = zip(instance.get_cells(target), instance.get_child_rows(foreign_key), strict=True)
        for index, (actual, children) in enumerate(pairs):
            values = [
                row[child_column.index] for row in children if row[child_column.index] is not None
            ]
            if actual is None or not (values or function_name == "count"):
                continue
            if actual != (expected := AGGREGATE_FUNCTIONS[function_name](values)):
                yield target, index, expected

    info = ConstraintInfo(
        ConstraintKind.AGGREGATE,
        target.relation.source,
        (target.label, foreign_key.child_relation.label),
        (function_name, child_column.name),
    )
    columns = add_row_id_columns(_with_key_columns([target, child_column], foreign_key))
    return create_with_cell_repair(info, columns, find_updates)
