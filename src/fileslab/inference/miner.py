"""Mines the constraints that every variant of the real data satisfies."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, product

from fileslab.inference import periods
from fileslab.inference.column_constraints import create_required_value
from fileslab.inference.constraints import InferredConstraint, assume, declare
from fileslab.inference.domains import has_closed_domain, propose_domain_constraints
from fileslab.inference.formulas import propose_row_constraints
from fileslab.inference.instance import Instance
from fileslab.inference.keys import KeyInference, compute_collision_probability
from fileslab.inference.reference_constraints import (
    create_aggregate,
    create_child_count,
    create_foreign_key,
)
from fileslab.inference.relation_constraints import (
    create_acyclic,
    create_consecutive,
    create_not_empty,
    create_sorted_list,
    create_unique,
)
from fileslab.inference.relations import Column, ForeignKey, Relation
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.inference.row_constraints import (
    Classifier,
    create_excluded_combinations,
    create_functional_dependency,
    create_group_composition,
    create_inequality,
)
from fileslab.inference.values import Value
from fileslab.sql import ast

_Classification = tuple[Column, Classifier, Sequence[Value], Counter[Value]]
"""A column, a classifier for it, each real row's category, and each category's row count."""
_MAX_CATEGORIES = 12
_DIGIT = re.compile(r"\d")


class ConstraintMiner:
    def __init__(
        self,
        real_instances: Sequence[Instance],
        relaxations: ConstraintRelaxations,
        keys: KeyInference,
    ) -> None:
        self._instances, self._visible_instance = real_instances, real_instances[0]
        self._relaxations, self._keys = relaxations, keys
        self._merged_instance = Instance(
            {
                relation: [row for instance in real_instances for row in instance.rows[relation]]
                for relation in self._visible_instance.rows
            }
        )
        self._unique_columns = {key[0] for key in keys.unique_keys if len(key) == 1}
        self.required_values: list[tuple[Column, Value]] = []
        """The values that every instance must contain, because the task refers to them."""
        self.role_groups = [
            group for key in keys.unique_keys for group in self._find_role_groups(key)
        ]
        """For rows that form groups, as a job's 'start' and 'end' do: the group's key, and the
        role column that distinguishes its rows."""

    def mine_constraints(self) -> list[InferredConstraint]:
        """Return the constraints in repair order: those on rows first, then those on values."""
        keys, relaxations = self._keys, self._relaxations
        relations = list(self._visible_instance.rows)
        columns = [column for relation in relations for column in relation.columns]
        cross_relation_keys = [
            key for key in keys.foreign_keys if key.child_relation is not key.parent_relation
        ]
        scopes = [
            *((relation, None) for relation in relations),
            *((key.child_relation, key) for key in cross_relation_keys),
        ]
        row_candidates = (
            alternatives
            for scope in scopes
            for alternatives in propose_row_constraints(
                self._visible_instance, *scope, keys, relaxations
            )
        )
        return [
            *self._filter_satisfied(
                create_not_empty(relation) for relation in relations if not relation.parent_link
            ),
            *self._filter_satisfied(
                candidate
                for key in keys.foreign_keys
                for candidate in self._propose_referential_constraints(key)
            ),
            *(
                constraint
                for relation in relations
                for constraint in self._mine_sequences(relation)
            ),
            *(
                declare(assume(create_unique(key), is_assumed), key in keys.declared_keys)
                for key, is_assumed in keys.unique_keys.items()
            ),
            *self._filter_satisfied(
                create_group_composition(*group, self._merged_instance)
                for group in self.role_groups
            ),
            *self._filter_satisfied(
                candidate
                for group in self.role_groups
                for candidate in periods.propose_role_constraints(*group, keys)
            ),
            *self._filter_satisfied(periods.propose_range_constraints(columns, keys, relaxations)),
            *(
                constraint
                for alternatives in row_candidates
                for constraint in self._find_first_satisfied(alternatives)
            ),
            *self._filter_satisfied(
                candidate
                for key in cross_relation_keys
                for candidate in self._propose_aggregates(key)
            ),
            *(
                constraint
                for relation in relations
                for constraint in self._mine_functional_dependencies(relation)
            ),
            *(
                constraint
                for scope in scopes
                for constraint in self._mine_excluded_combinations(*scope)
            ),
            *self._filter_satisfied(
                candidate
                for column in columns
                for candidate in propose_domain_constraints(column, keys, relaxations)
            ),
            *(
                constraint
                for column in columns
                for constraint in self._mine_required_values(column)
            ),
        ]

    def _filter_satisfied(
        self, candidates: Iterable[InferredConstraint]
    ) -> Iterator[InferredConstraint]:
        """Return the `candidates` that every real instance satisfies."""
        return (
            candidate
            for candidate in candidates
            if all(map(candidate.is_satisfied, self._instances))
        )

    def _find_first_satisfied(
        self, candidates: Iterable[InferredConstraint]
    ) -> list[InferredConstraint]:
        """Return a list of the first of `candidates` that every real instance satisfies, if any."""
        constraint = next(self._filter_satisfied(candidates), None)
        return [constraint] if constraint else []

    def _find_role_groups(self, key: Sequence[Column]) -> Iterator[tuple[Sequence[Column], Column]]:
        """Yield `key` without its last column, with each role column of its relation.

        A role column has two text values, and the solution filters by it.
        """
        for role in key[0].relation.columns if key[1:] and key[0].path else ():
            is_role = role.kind == "text" and len(role.values) == 2 and role not in key[:-1]
            if is_role and self._relaxations.has_equality_tests(role):
                yield key[:-1], role

    def _propose_referential_constraints(
        self, foreign_key: ForeignKey
    ) -> Iterator[InferredConstraint]:
        """Yield candidate constraints between the parent and child rows of `foreign_key`."""
        is_declared = foreign_key in self._keys.declared_foreign_keys
        if is_declared or foreign_key not in self._keys.optional_foreign_keys:
            yield declare(create_foreign_key(foreign_key), is_declared)
        elif foreign_key.parent_relation in self._keys.code_tables:
            yield assume(create_foreign_key(foreign_key))
        may_be_empty = self._relaxations.may_lack_children(foreign_key)
        if foreign_key.is_list:
            lengths = list(map(len, self._merged_instance.get_child_rows(foreign_key)))
            yield create_child_count(foreign_key, 0 if may_be_empty else min(lengths), max(lengths))
        elif foreign_key.child_relation is foreign_key.parent_relation:
            child, parent = foreign_key.child_columns[0], foreign_key.parent_columns[0]
            yield create_acyclic(child, parent)
            if parent.format.step_size:
                # A row may reference only smaller keys. There is no repair: it would change a key.
                yield replace(create_inequality(child, parent, None, is_strict=True), repair=None)
        elif not may_be_empty:
            is_tested = self._relaxations.tests_existence(foreign_key.child_relation)
            yield assume(create_child_count(foreign_key, 1, math.inf), is_tested)

    def _mine_sequences(self, relation: Relation) -> Iterator[InferredConstraint]:
        """Yield the consecutive, sorted-list and acyclic constraints of `relation`."""
        group_columns = [
            key.child_columns[0]
            for key in self._keys.foreign_keys
            if key.child_relation is relation
        ]
        group_columns += [
            column
            for column in relation.columns
            if column in self._keys.id_columns
            and column not in {*group_columns, *self._unique_columns}
        ]
        for column in relation.columns:
            if not (column.format.step_size and len(column.values) > 1):
                continue
            if column.format.step_size == 1 and (first_value := min(column.values)) in (0, 1):
                yield from self._filter_satisfied(
                    create_consecutive(column, partition_by, first_value)
                    for partition_by in group_columns
                    if partition_by is not column
                )
            is_id = column in self._keys.id_columns
            if self._relaxations.requires_consecutive_values(column, is_id=is_id):
                text_columns = (
                    other
                    for other in relation.columns
                    if other.kind == "text" and other not in self._unique_columns
                )
                first_values = [min(column.values), None] if is_id else [None]
                options = product([None, *group_columns, *text_columns], first_values)
                yield from self._find_first_satisfied(
                    create_consecutive(column, *option) for option in options
                )
            elif relation.parent_link and column.kind == "time":
                yield from self._filter_satisfied([create_sorted_list(column)])
        if self._relaxations.find_nodes(ast.RecursiveCte):
            pairs = combinations(relation.columns, 2)
            yield from self._filter_satisfied(
                create_acyclic(start, end)
                for start, end in pairs
                if {*start.values} & {*end.values}
            )

    def _propose_aggregates(self, foreign_key: ForeignKey) -> Iterator[InferredConstraint]:
        for target in filter(self._keys.is_quantity, foreign_key.parent_relation.columns):
            if target.kind == "number":
                yield create_aggregate(
                    target, foreign_key, foreign_key.child_relation.row_id, "count"
                )
            for child_column in filter(self._keys.is_quantity, foreign_key.child_relation.columns):
                function_names = ("sum",) if target.kind == "number" else ("min", "max")
                if child_column.kind == target.kind:
                    yield from (
                        create_aggregate(target, foreign_key, child_column, name)
                        for name in function_names
                    )

    def _mine_functional_dependencies(self, relation: Relation) -> Iterator[InferredConstraint]:
        """Yield each significant dependency of one column of `relation` on another."""
        keys, get_cells = self._keys, self._visible_instance.get_cells
        columns = [
            column
            for column in relation.columns
            if len(column.values) > 1 and column not in self._unique_columns
        ]
        collision_probabilities = {
            column: compute_collision_probability(get_cells(column)) for column in columns
        }
        for determinant in columns:
            cells = [cell for cell in get_cells(determinant) if cell is not None]
            duplicate_count, is_id = len(cells) - len(set(cells)), determinant in keys.id_columns
            for target in columns:
                is_nominal = (is_id or determinant.kind == "text") and target.kind == "text"
                p_value = collision_probabilities[target] ** duplicate_count
                if p_value > (0.1 if is_nominal else 0.002) or keys.are_in_one_key(
                    determinant, target
                ):
                    continue
                create = partial(create_functional_dependency, determinant, target)
                if target is not determinant and self._find_first_satisfied([create({})]):
                    # Rows with the same order ID may share a time, but it need not be the real one.
                    allows_new_values = is_id and target.kind == "time"
                    mapping = {} if allows_new_values else self._build_mapping(determinant, target)
                    is_tested = self._relaxations.has_equality_tests(determinant, target)
                    if mapping and not is_tested and self._is_compared_time(target):
                        # The real mapping would revert every boundary value of `target`.
                        yield from (create({}), assume(create(mapping)))
                    else:
                        yield assume(create(mapping), is_tested)

    def _is_compared_time(self, column: Column) -> bool:
        return column.kind == "time" and bool(self._relaxations.get_predicates(column))

    def _build_mapping(self, determinant: Column, target: Column) -> dict[Value, Value]:
        """Return the `target` value for each `determinant` value on which all variants agree."""
        pairs = set(zip(*map(self._merged_instance.get_cells, (determinant, target)), strict=True))
        counts = Counter(key for key, _ in pairs)
        return {key: value for key, value in pairs if counts[key] == 1}

    def _mine_excluded_combinations(
        self, relation: Relation, foreign_key: ForeignKey | None
    ) -> Iterator[InferredConstraint]:
        """Yield constraints that exclude pairs of categories whose absence is significant.

        NULL counts as a category. With `foreign_key`, one category of each pair is the parent's.
        """

        def classify_rows(source: Relation, join_key: ForeignKey | None) -> list[_Classification]:
            classifiers = (
                (column, classify)
                for column in source.columns
                for classify in self._create_classifiers(column)
            )
            classifiers = (
                (column, partial(_classify_parents, join_key, classify) if join_key else classify)
                for column, classify in classifiers
            )
            return [
                (column, classify, categories, Counter(categories))
                for column, classify in classifiers
                if (categories := classify(self._merged_instance))
            ]

        classifications = classify_rows(relation, None)
        pairs = (
            product(classifications, classify_rows(foreign_key.parent_relation, foreign_key))
            if foreign_key
            else combinations(classifications, 2)
        )
        for left, right in pairs:
            left_column, classify_left, left_categories, left_counts = left
            right_column, classify_right, right_categories, right_counts = right
            if left_column is right_column:
                continue
            observed_pairs = set(zip(left_categories, right_categories, strict=True))
            row_count = len(left_categories)
            # A category may determine a flag (such as IS NULL). A few rows are enough evidence.
            determines_flag = not foreign_key and any(
                {*flags} == {True, False}
                and len(observed_pairs) == len(categories) <= row_count - 2
                for flags, categories in ((left_counts, right_counts), (right_counts, left_counts))
            )
            excluded_pairs = {
                (left_value, right_value)
                for left_value, right_value in product(left_counts, right_counts)
                if (left_value, right_value) not in observed_pairs
                and (
                    determines_flag
                    or left_counts[left_value] * right_counts[right_value] >= 3.5 * row_count
                )
            }
            if excluded_pairs:
                columns = [left_column, right_column]
                constraint = create_excluded_combinations(
                    columns, foreign_key, classify_left, classify_right, excluded_pairs
                )
                yield assume(constraint, self._relaxations.has_equality_tests(*columns))

    def _create_classifiers(self, column: Column) -> Iterator[Classifier]:
        if None in self._merged_instance.get_cells(column):
            yield lambda instance: [value is None for value in instance.get_cells(column)]
        if column.kind == "text" and len(set(map(_has_digit, column.values))) > 1:
            # Numbers stored as text have a word in place of NULL.
            yield lambda instance: list(map(_has_digit, instance.get_cells(column)))
        if 1 < len(column.values) <= _MAX_CATEGORIES and has_closed_domain(column):
            yield lambda instance: list(map(str, instance.get_cells(column)))
        elif self._keys.is_measure(column) and 0 in column.values:
            yield lambda instance: [
                "zero" if value == 0 else "more" for value in instance.get_cells(column)
            ]

    def _mine_required_values(self, column: Column) -> Iterator[InferredConstraint]:
        """Yield constraints that keep the values of `column` that the solution selects.

        Their values are also appended to `required_values`.
        """
        relaxations, keys = self._relaxations, self._keys
        predicates = relaxations.get_predicates(column)
        constants = [predicate.constant for predicate in predicates if predicate.is_equality_test]
        if column in keys.id_columns and relaxations.find_nodes(ast.Insert):
            constants += relaxations.constants
        parents = (
            key.parent_columns for key in keys.foreign_keys if key.child_columns == (column,)
        )
        [key_column] = next(parents, (column,))
        cells = self._visible_instance.get_cells(key_column) if constants else []
        values = dict.fromkeys(map(column.format.parse_constant, constants))
        real_values = [value for value in values if value is not None and value in cells]
        for value in real_values[:3] if not keys.is_quantity(key_column) else ():
            is_single_row = cells.count(value) == 1
            if is_single_row or not relaxations.defines_result_for_no_rows:
                candidate = create_required_value(key_column, value)
                for constraint in self._filter_satisfied([candidate]):
                    self.required_values.append((key_column, value))
                    yield assume(constraint, not is_single_row)


@cache
def _has_digit(text: str | None) -> bool:
    return bool(text and _DIGIT.search(text))


def _classify_parents(
    foreign_key: ForeignKey, classify: Classifier, instance: Instance
) -> list[Value]:
    """Return, for each child row of `foreign_key`, the category of its parent row, or None."""
    parent_ids = instance.get_cells(foreign_key.parent_relation.row_id)
    categories = dict(zip(parent_ids, classify(instance), strict=True))
    return [parent and categories[parent[0]] for parent in instance.get_parent_rows(foreign_key)]
