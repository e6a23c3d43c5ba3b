"""Instance generation: sample a few real rows with their related rows, then mutate them."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from random import Random

from fileslab.generation.mutation import Mutator
from fileslab.generation.mutation_targets import MutationTargets
from fileslab.inference.constraint_info import ConstraintKind
from fileslab.inference.data_model import DataModel
from fileslab.inference.instance import Instance
from fileslab.inference.relations import (
    Column,
    ForeignKey,
    Relation,
    Row,
    create_key_getter,
    group_rows,
)

_SAMPLE_SIZES = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8, 12)
_MUTATION_COUNTS = (1, 2, 2, 3, 3, 4, 6)
_MAX_SAMPLED_ROWS = 150
_MAX_CONSECUTIVE_FAILURES = 50
_WHOLE_KINDS = (ConstraintKind.WHOLE_ENTITY, ConstraintKind.WHOLE_TABLE)


class Strategy(Enum):
    STEPWISE = auto()
    """Small instances: each sample before and after every mutation. For batch evaluation."""
    DENSE = auto()
    """Larger instances with many mutations. For loading one by one."""
    WHOLE = auto()
    """Larger instances with one mutation. For rules that few of the others satisfy."""


def generate_instances(
    model: DataModel, targets: MutationTargets, seed: str, strategy: Strategy
) -> Iterator[Instance]:
    """Yield instances that satisfy `targets.constraints`, deterministically for `seed`.

    Those with a boundary value come first. The iterator ends only if no sample is valid.
    """
    rng, repair = Random(seed), targets.constraints.repair_instance
    # Half of the samples keep the assumed keys, so that a duplicated row need not violate them all.
    with_keys = model.conservative.select(
        lambda item: (
            item in targets.constraints.constraints or item.info.kind == ConstraintKind.UNIQUE
        )
    )
    sampler, mutator = RowSampler(model, targets, rng), Mutator(model, targets, rng)
    is_small = model.real_instances[0].row_counts[1] <= _MAX_SAMPLED_ROWS

    def shuffle_rows(instance: Instance) -> Instance:
        shuffled = instance.copy()
        for relation in model.root_relations.values():
            rng.shuffle(shuffled.rows[relation])
        return shuffled

    is_stepwise = strategy == Strategy.STEPWISE
    for column, value in targets.boundaries[:8] * 2 if is_stepwise else targets.boundaries[:4]:
        # More rows could mask the effect of the boundary value.
        for instance in map(sampler.sample_instance, [1, 2] * 4):
            if repair(instance) and instance.rows[column.relation]:
                with suppress(OverflowError):
                    mutator.set_value(instance, column, mutator.select_row(instance, column), value)
                if (
                    instance.changed_columns
                    and repair(instance)
                    and value in instance.get_cells(column)
                ):
                    yield instance.copy()
                    break
    failure_count = 0
    while failure_count < _MAX_CONSECUTIVE_FAILURES:
        repair = rng.choice([targets.constraints, with_keys]).repair_instance
        if is_small and (strategy == Strategy.WHOLE or failure_count > 4):
            instance = model.real_instances[0].copy()
        else:
            instance = sampler.sample_instance(rng.choice(_SAMPLE_SIZES[0 if is_stepwise else 5 :]))
        if instance.row_counts[1] > _MAX_SAMPLED_ROWS or not repair(instance):
            failure_count += 1
            continue
        failure_count, count = 0, 1 if strategy == Strategy.WHOLE else rng.choice(_MUTATION_COUNTS)
        count *= 2 if strategy == Strategy.DENSE else 1
        if is_stepwise and rng.random() < 0.3:
            yield shuffle_rows(instance)
        for _ in range(2 * count):
            mutator.mutate(mutated := instance.copy())
            if mutated.changed_columns and repair(mutated):
                instance, count = mutated, count - 1
                if not count:
                    break
                if is_stepwise:
                    yield shuffle_rows(instance)
        yield shuffle_rows(instance)


class RowSampler:
    def __init__(self, model: DataModel, targets: MutationTargets, rng: Random) -> None:
        self._model, self._targets, self._rng = model, targets, rng
        self._real_data, self._foreign_keys = model.real_instances[0], model.keys.foreign_keys
        self._get_index = cache(self._build_index)
        kinds = {(item.info.kind, item.columns[0]) for item in targets.constraints.constraints}
        self._min_child_counts = {
            key: min(map(len, self._real_data.get_child_rows(key)), default=0)
            for key in self._foreign_keys
            if key.is_list or (ConstraintKind.HAS_CHILDREN, key.child_columns[0]) in kinds
        }
        wholes = (
            item for item in targets.constraints.constraints if item.info.kind in _WHOLE_KINDS
        )
        self._group_keys = [*model.group_keys, *((item.columns[0],) for item in wholes)]
        """The keys of the groups whose rows are sampled together."""
        self._sampled_rows: dict[Relation, dict[int, Row]] = {}

    def sample_instance(self, sample_size: int) -> Instance:
        """Return an instance of about `sample_size` real rows, plus their related rows."""
        choice, required_values = self._rng.choice, self._model.required_values
        self._sampled_rows = {relation: {} for relation in self._real_data.rows}
        for column, value in required_values:
            if not any(
                row[column.index] == value for row in self._sampled_rows[column.relation].values()
            ):
                self._add_row(column.relation, choice(self._get_index((column,))[(value,)]))
        for _ in range(sample_size - len(required_values)):
            if sum(map(len, self._sampled_rows.values())) < _MAX_SAMPLED_ROWS // 4:
                self._sample_row()
        for relation in self._model.root_relations.values():
            if not self._sampled_rows[relation] and (rows := self._real_data.rows[relation]):
                self._add_row(relation, choice(rows))
        self._add_children()
        instance = Instance(
            {
                relation: [rows[row_id] for row_id in sorted(rows)]
                for relation, rows in self._sampled_rows.items()
            }
        )
        instance.changed_columns = {relation.row_id for relation in instance.rows}
        return instance

    def _sample_row(self) -> None:
        """Add a row that has a query constant, a rare value, or the value of a sampled row."""
        choice, variate = self._rng.choice, self._rng.random()
        column = choice(self._targets.columns)
        related_column = choice([column, *self._targets.join_columns[column]])
        related_rows = list(self._sampled_rows[related_column.relation].values())
        if variate < 0.25 and self._targets.constants_in_data:
            column, value = choice(self._targets.constants_in_data)
        elif variate < 0.65 and related_rows:
            value = choice(related_rows)[related_column.index]
        else:
            value = choice([*column.values[:100], None]) if variate < 0.85 else object()
        rows = self._get_index((column,)).get((value,)) or self._real_data.rows[column.relation]
        if rows:
            self._add_row(column.relation, choice(rows))

    def _add_row(self, relation: Relation, row: Row) -> None:
        """Add `row` and, transitively, the rows that it references or shares a group with."""
        pending = [(relation, row, True)]
        # A larger sample is discarded, and references can connect all rows.
        while pending and len(self._sampled_rows[relation]) <= _MAX_SAMPLED_ROWS:
            relation, row, adds_group = pending.pop()
            if row[0] in self._sampled_rows[relation]:
                continue
            self._sampled_rows[relation][row[0]] = row
            for group in self._group_keys if adds_group else ():
                if group[0].relation is relation:
                    members = self._get_index(group)[create_key_getter(group)(row)]
                    pending += [(relation, item, False) for item in members[:_MAX_SAMPLED_ROWS]]
            for key in self._foreign_keys:
                if key.child_relation is relation and None not in (
                    values := key.get_child_key(row)
                ):
                    parents = self._get_index(key.parent_columns).get(values, [])
                    pending += [(key.parent_relation, parent, True) for parent in parents]

    def _add_children(self) -> None:
        """Add children to sampled parents: always if a constraint requires some, else at random."""
        visited = set[tuple[ForeignKey, int]]()
        while len(visited) < _MAX_SAMPLED_ROWS and (
            pending := [
                (foreign_key, row)
                for foreign_key in self._foreign_keys
                for row in self._sampled_rows[foreign_key.parent_relation].values()
                if (foreign_key, row[0]) not in visited
            ]
        ):
            for foreign_key, row in pending:
                visited.add((foreign_key, row[0]))
                for child in self._sample_children(foreign_key, row):
                    self._add_row(foreign_key.child_relation, child)

    def _sample_children(self, foreign_key: ForeignKey, parent: Row) -> list[Row]:
        """Return a random subset of the real rows that reference `parent` through `foreign_key`."""
        rng, key_values = self._rng, foreign_key.get_parent_key(parent)
        children = self._get_index(foreign_key.child_columns).get(key_values, [])
        min_count = self._min_child_counts.get(foreign_key, 0)
        if foreign_key.is_list:
            # Prefer a prefix of the list, since an item's position may be significant.
            prefix = children[: max(min_count, rng.choice((1, 2, 3, len(children))))]
            if len(foreign_key.child_relation.columns) > 1 and rng.random() < 0.5:
                return rng.sample(children, len(prefix))
            return prefix
        sampled_rows = self._sampled_rows[foreign_key.child_relation].values()
        if any(foreign_key.get_child_key(row) == key_values for row in sampled_rows):
            should_add = rng.random() < 0.1
        else:
            should_add = min_count > 0 or rng.random() < 0.4
        return rng.sample(children, 1) if children and should_add else []

    def _build_index(self, columns: tuple[Column, ...]) -> dict[Row, list[Row]]:
        """Return the real rows, grouped by their values in `columns`."""
        return group_rows(self._real_data.rows[columns[0].relation], create_key_getter(columns))
