"""Mutations that add cases the real data lacks: boundary values, ties, duplicates and NULLs."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from random import Random

from fileslab.generation.mutation_targets import MutationTargets
from fileslab.generation.value_generator import ValueGenerator
from fileslab.inference.data_model import DataModel
from fileslab.inference.instance import Instance
from fileslab.inference.relation_constraints import find_unused_value
from fileslab.inference.relations import Column, Relation
from fileslab.inference.values import Value
from fileslab.sql import ast

type _Mutation = Callable[[Instance, Column, int], None]

_MAX_DUPLICATE_ROWS = 150
_MAX_MUTATED_INSTANCE_ROWS = 200


class Mutator:
    def __init__(self, model: DataModel, targets: MutationTargets, rng: Random) -> None:
        self._keys, self._targets, self._rng = model.keys, targets, rng
        self._real_data = model.real_instances[0]
        self._entity_keys = model.assumptions.entity_keys
        self._value_generator = ValueGenerator(targets, rng)
        self._duplicate_counts = [
            number
            for number in targets.features.numbers
            if isinstance(number, int) and 2 <= number <= _MAX_DUPLICATE_ROWS
        ]
        limits = [node.limit for node in targets.features.find_nodes(ast.Limit)]
        conditions = [select.having for select in targets.features.find_nodes(ast.Select)]
        self._likely_row_counts = list(
            map(ast.get_integer, [*limits, *ast.find_all(conditions, ast.Constant)])
        )
        """The integers in LIMIT and HAVING clauses."""
        self._self_references = [
            key for key in self._keys.foreign_keys if key.child_relation is key.parent_relation
        ]
        self._optional_keys = [
            key
            for key in self._keys.foreign_keys
            if key in self._keys.optional_foreign_keys
            and key not in self._keys.declared_foreign_keys
        ]
        self._edits: list[_Mutation] = [
            *[self._replace_value] * 12,
            *[self._assign_query_constants] * 2,
            self._swap_values,
        ]
        self._row_mutations: list[_Mutation] = [
            *[self._add_near_duplicate] * 5,
            *[self._duplicate_group] * (3 if targets.group_columns else 1),
            self._remove_row,
            *[self._orphan_rows] * (2 if self._optional_keys else 0),
            *[self._extend_reference_chain] * (2 if self._self_references else 0),
            *[self._add_duplicates]
            * (0 if not self._duplicate_counts else 4 if any(self._likely_row_counts) else 2),
        ]

    def mutate(self, instance: Instance) -> None:
        """Apply one random mutation to `instance`. It may violate a constraint, or do nothing."""
        rng, targets = self._rng, self._targets
        mutation = rng.choice(
            [*self._row_mutations, *(self._edits if targets.editable_columns else ())]
        )
        column = rng.choice(
            targets.editable_columns if mutation in self._edits else targets.columns
        )
        if instance.rows[column.relation]:
            index = rng.randrange(len(instance.rows[column.relation]))
            # A date can go out of range, and a divisor can be zero.
            with suppress(ArithmeticError, ValueError):
                mutation(instance, column, rng.choice((index, self.select_row(instance, column))))

    def select_row(self, instance: Instance, column: Column) -> int:
        """Return the index of a row of `column` with many query constants, or else the first.

        The queries are most likely to read that row, and many faults need two mutations in one row.
        """
        pairs = [
            pair for pair in self._targets.constants_in_data if pair[0].relation is column.relation
        ]
        rows = instance.rows[column.relation] if pairs else []
        counts = [sum(row[other.index] == value for other, value in pairs) for row in rows]
        return self._rng.choices(range(len(rows)), [8**count for count in counts])[0] if rows else 0

    def _assign_query_constants(self, instance: Instance, column: Column, index: int) -> None:
        """Move row `index` near the query constants, so that it satisfies several predicates."""
        targets = self._targets
        for target in dict.fromkeys(targets.editable_columns):
            has_predicate = target.relation is column.relation and targets.features.get_predicates(
                target
            )
            if has_predicate and (constants := targets.constants[target]):
                value = self._value_generator.generate_near(target, self._rng.choice(constants))
                self.set_value(instance, target, index, value)

    def _replace_value(self, instance: Instance, column: Column, index: int) -> None:
        value = self._value_generator.generate_value(instance, column, index)
        self.set_value(instance, column, index, value)

    def set_value(self, instance: Instance, column: Column, index: int, value: Value) -> None:
        """Set `column` of row `index` to `value`, and cascade the update to foreign keys.

        If `column` is temporal, the other times of the row or its entity may be shifted too.
        """
        old_value = instance.get_cells(column)[index]
        for foreign_key in (
            key for key in self._keys.foreign_keys if key.parent_columns == (column,)
        ):
            if value is None or value in instance.get_cells(column):
                return
            for child_index, cell in enumerate(instance.get_cells(foreign_key.child_columns[0])):
                if cell == old_value:
                    instance.set_cell(foreign_key.child_columns[0], child_index, value)
        if column.kind == "time" and old_value and value and self._rng.random() < 0.6:
            indexes, key = [index], self._entity_keys.get(column.relation)
            if key and key.path and (self._targets.is_conservative or self._rng.random() < 0.3):
                indexes = _find_group(instance, key, index)
            for row_index in indexes:
                self._shift_times(instance, column.relation, row_index, value - old_value)
        instance.set_cell(column, index, value)
        instance.mutated_columns.add(column)

    def _shift_times(
        self, instance: Instance, relation: Relation, index: int, offset: Value
    ) -> None:
        row = instance.rows[relation][index]
        for column in relation.columns:
            if column.kind == "time" and row[column.index]:
                instance.set_cell(
                    column, index, column.format.round_to_step(row[column.index] + offset)
                )
        for list_relation in relation.list_relations:
            for item_index, item in enumerate(instance.rows[list_relation]):
                if item[1] == row[0]:
                    self._shift_times(instance, list_relation, item_index, offset)

    def _swap_values(self, instance: Instance, column: Column, index: int) -> None:
        cells = instance.get_cells(column)
        instance.set_cell(column, index, cells[other_index := self._rng.randrange(len(cells))])
        instance.set_cell(column, other_index, cells[index])
        instance.mutated_columns.add(column)

    def _remove_row(self, instance: Instance, column: Column, index: int) -> None:
        instance.remove_rows(column.relation, {instance.rows[column.relation][index][0]})

    def _orphan_rows(self, instance: Instance, column: Column, index: int) -> None:
        """Add two real rows that reference the same parent row, which `instance` lacks."""
        key = self._rng.choice(self._optional_keys)
        real_rows = self._real_data.rows[key.child_relation]
        values = key.get_child_key(self._rng.choice(real_rows))
        if values in map(key.get_parent_key, instance.rows[key.parent_relation]):
            return
        row_ids = instance.get_cells(key.child_relation.row_id)
        for row in islice((row for row in real_rows if key.get_child_key(row) == values), 2):
            if row[0] not in row_ids:
                instance.add_row(key.child_relation, row)

    def _add_near_duplicate(self, instance: Instance, column: Column, index: int) -> None:
        duplicate_index = self._duplicate_row(instance, column.relation, index)
        columns = [
            item for item in self._targets.editable_columns if item.relation is column.relation
        ]
        if columns and self._rng.random() < 0.7:
            self._replace_value(instance, self._rng.choice(columns), duplicate_index)

    def _duplicate_group(self, instance: Instance, column: Column, index: int) -> None:
        """Copy the group of row `index` with a new value of `column`, so counts and sums tie."""
        groups = [item for item in self._targets.group_columns if item.relation is column.relation]
        cells = instance.get_cells(column := self._rng.choice([*groups, *groups, column]))
        value = self._value_generator.generate_value(instance, column, index)
        if groups and cells[index] is not None and value in cells:
            value = find_unused_value(column, cells[index], set(cells))
        for row_index in _find_group(instance, column, index)[:20]:
            duplicate_index = self._duplicate_row(instance, column.relation, row_index)
            self.set_value(instance, column, duplicate_index, value)

    def _extend_reference_chain(self, instance: Instance, column: Column, index: int) -> None:
        """Add descendants of row `index` along self-referencing keys, such as `manager_id`."""
        for foreign_key in (
            key for key in self._self_references if key.parent_relation is column.relation
        ):
            for _ in range(self._rng.randint(1, 4)):
                parent_values = foreign_key.get_parent_key(
                    instance.rows[foreign_key.parent_relation][index]
                )
                index = self._duplicate_row(instance, foreign_key.parent_relation, index)
                for child_column, value in zip(
                    foreign_key.child_columns, parent_values, strict=True
                ):
                    instance.set_cell(child_column, index, value)

    def _add_duplicates(self, instance: Instance, column: Column, index: int) -> None:
        """Duplicate row `index` until the count is near a query's threshold or LIMIT."""
        rng, target_count = self._rng, self._rng.choice(self._duplicate_counts)
        if rng.random() * target_count > (40 if target_count in self._likely_row_counts else 6):
            return
        cells, should_vary = instance.get_cells(column), rng.random() < 0.5
        existing_count = 1 if should_vary else cells.count(cells[index])
        for _ in range(target_count - existing_count + rng.choice((-1, 0, 0, 0, 1))):
            if instance.row_counts[1] > _MAX_MUTATED_INSTANCE_ROWS:
                return
            duplicate_index = self._duplicate_row(instance, column.relation, index)
            if should_vary and cells[index] is not None:
                parent_values = [
                    cell
                    for parent_column in self._get_parent_columns(column)
                    for cell in instance.get_cells(parent_column)
                ]
                used_values = set(instance.get_cells(column))
                value = (
                    rng.choice(parent_values)
                    if parent_values
                    else find_unused_value(column, cells[index], used_values)
                )
                self.set_value(instance, column, duplicate_index, value)

    def _get_parent_columns(self, column: Column) -> list[Column]:
        return [
            key.parent_columns[0]
            for key in self._keys.foreign_keys
            if key.child_columns == (column,)
        ]

    def _duplicate_row(
        self, instance: Instance, relation: Relation, index: int, depth: int = 0
    ) -> int:
        """Copy row `index` with its list items, and often its children. Return the copy's index."""
        row, duplicate_index = instance.rows[relation][index], len(instance.rows[relation])
        max_id, real_count = max(instance.get_cells(relation.row_id)), len(relation.real_rows)
        row_id = (max_id // real_count + 1) * real_count + row[0] % real_count
        instance.add_row(relation, (row_id, *row[1:]))
        for foreign_key in (
            key for key in self._keys.foreign_keys if key.parent_relation is relation
        ):
            position = self._rng.randrange(len(foreign_key.parent_columns))
            key_column = foreign_key.parent_columns[position]
            key_value = row[key_column.index]
            if instance.rows[relation][duplicate_index][key_column.index] == key_value is not None:
                new_value = find_unused_value(
                    key_column, key_value, set(instance.get_cells(key_column))
                )
                instance.set_cell(key_column, duplicate_index, new_value)
            should_cascade = (
                foreign_key.child_relation is not relation
                and depth < 2
                and self._rng.random() < 0.8
            )
            copies_children = foreign_key.is_list or should_cascade
            for child_index, child in enumerate(list(instance.rows[foreign_key.child_relation])):
                if copies_children and foreign_key.get_child_key(
                    child
                ) == foreign_key.get_parent_key(row):
                    copy_index = self._duplicate_row(
                        instance, foreign_key.child_relation, child_index, depth + 1
                    )
                    instance.set_cell(
                        foreign_key.child_columns[position],
                        copy_index,
                        instance.rows[relation][duplicate_index][key_column.index],
                    )
        return duplicate_index


def _find_group(instance: Instance, column: Column, index: int) -> list[int]:
    """Return the indexes of the rows that have the same value in `column` as row `index`."""
    cells = instance.get_cells(column)
    return [row_index for row_index, cell in enumerate(cells) if cell == cells[index]]
