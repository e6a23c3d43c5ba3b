"""The type of an inferred constraint. The `*_constraints` modules have a factory for each kind.

The same predicate detects a constraint in the real data and validates a generated instance. Many
constraints can also repair an instance after a mutation has violated them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind, Origin
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Column, Relation
from fileslab.inference.values import Value

type CellUpdate = tuple[Column, int, Value]
"""A column, a row index and the new value."""


@dataclass(frozen=True, eq=False)
class InferredConstraint:
    info: ConstraintInfo
    columns: Sequence[Column]
    """Only a change to one of these columns can violate the constraint."""
    is_satisfied: Callable[[Instance], bool]
    repair: Callable[[Instance], object] | None = None

    @property
    def is_assumed(self) -> bool:
        return self.info.origin == Origin.ASSUMED


def assume(constraint: InferredConstraint, condition: bool = True) -> InferredConstraint:
    """Return `constraint`. If `condition` holds, it binds only conservative instances."""
    info = replace(constraint.info, origin=Origin.ASSUMED)
    return replace(constraint, info=info) if condition else constraint


def declare(constraint: InferredConstraint, condition: bool = True) -> InferredConstraint:
    """Return `constraint`. If `condition` holds, it restates one of the table's declarations."""
    info = replace(constraint.info, origin=Origin.DECLARED)
    return replace(constraint, info=info) if condition else constraint


def create_constraint_info(
    kind: ConstraintKind, columns: Sequence[Column], *values: object
) -> ConstraintInfo:
    source = columns[0].relation.source
    named_columns = (column for column in columns if column.path)
    labels = (
        column.label
        if column.relation.source == source
        else f"{column.relation.source}.{column.label}"
        for column in named_columns
    )
    return ConstraintInfo(kind, source, tuple(labels), tuple(map(str, values)))


def create_with_cell_repair(
    info: ConstraintInfo,
    columns: Sequence[Column],
    find_updates: Callable[[Instance], Iterator[CellUpdate]],
) -> InferredConstraint:
    """Return a constraint that is repaired by `find_updates`, and satisfied if it yields none."""

    def repair(instance: Instance) -> None:
        for update in list(find_updates(instance)):
            instance.set_cell(*update)

    return InferredConstraint(
        info, columns, lambda instance: not any(find_updates(instance)), repair
    )


def add_row_id_columns(columns: Sequence[Column]) -> list[Column]:
    """Return `columns` and their row IDs, so that adding or removing rows triggers a check."""
    return [*columns, *(column.relation.row_id for column in columns)]


def create_with_row_removal(
    info: ConstraintInfo,
    columns: Sequence[Column],
    relation: Relation,
    find_violations: Callable[[Instance], set[int]],
) -> InferredConstraint:
    """Return a constraint that is repaired by removing rows from `relation`.

    `find_violations` returns the IDs of those rows.
    """

    def repair(instance: Instance) -> None:
        instance.remove_rows(relation, find_violations(instance))

    return InferredConstraint(
        info, add_row_id_columns(columns), lambda instance: not find_violations(instance), repair
    )
