"""A set of constraints, which validates and repairs instances."""

from collections.abc import Callable, Iterable

from fileslab.inference.constraints import InferredConstraint
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Column

_MAX_REPAIR_ROUNDS = 8


class ConstraintSet:
    def __init__(self, constraints: Iterable[InferredConstraint]) -> None:
        """`constraints` are in repair order."""
        self.constraints = list(constraints)
        self._constraint_indexes: dict[Column, set[int]] = {}
        self._domains: dict[Column, list[InferredConstraint]] = {}
        for index, constraint in enumerate(self.constraints):
            if len(constraint.columns) == 1 and not constraint.repair:
                self._domains.setdefault(constraint.columns[0], []).append(constraint)
            for column in constraint.columns:
                self._constraint_indexes.setdefault(column, set()).add(index)

    def select(self, predicate: Callable[[InferredConstraint], bool]) -> ConstraintSet:
        return ConstraintSet(filter(predicate, self.constraints))

    def repair_instance(self, instance: Instance) -> bool:
        """Repair the constraints that changes to `instance` violate. Return False on failure."""
        # Most invalid mutations give a cell a value outside its domain, which is quick to detect.
        for column in instance.mutated_columns:
            if not all(item.is_satisfied(instance) for item in self._domains.get(column, ())):
                return False
        violated: set[int] = set()
        for _ in range(_MAX_REPAIR_ROUNDS):
            if not instance.changed_columns:
                return not violated
            pending = violated.union(
                *(self._constraint_indexes.get(column, ()) for column in instance.changed_columns)
            )
            instance.changed_columns, violated = set(), set()
            for index in sorted(pending):
                if not (constraint := self.constraints[index]).is_satisfied(instance):
                    violated.add(index)
                    if constraint.repair:
                        constraint.repair(instance)
                    elif not instance.changed_columns:
                        return False
        return False
