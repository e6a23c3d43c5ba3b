"""Infers the unique keys, foreign keys and code tables of the real data, never from names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations, product

from fileslab.engine.catalog import Constraint
from fileslab.inference.instance import Instance
from fileslab.inference.query_features import QueryFeatures, normalize_table_name
from fileslab.inference.reference_constraints import create_foreign_key
from fileslab.inference.relation_constraints import create_unique
from fileslab.inference.relations import Column, ForeignKey, Relation
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.inference.values import Value
from fileslab.sql import ast

type Key = tuple[Column, ...]
MAX_SAMPLE_ROWS = 10_000
"""The number of leading rows that are read from a larger table or file."""
MIN_SIGNIFICANT_ROWS = 20
"""With fewer rows, a column is often unique by coincidence."""
_MAX_COMPOSITE_KEY_CANDIDATES = 12


class KeyInference:
    def __init__(
        self,
        real_instances: Sequence[Instance],
        declared_constraints: Mapping[Relation, Sequence[Constraint]],
        relaxations: ConstraintRelaxations,
        join_features: QueryFeatures,
    ) -> None:
        self._instances, self._rows = real_instances, real_instances[0].rows
        self._constraints, self._relaxations = declared_constraints, relaxations
        self._are_joined = join_features.are_joined
        self.declared_keys = [
            key
            for relation, declared in declared_constraints.items()
            for constraint in declared
            if constraint.kind in ("PRIMARY KEY", "UNIQUE")
            and (key := _resolve_columns(relation, constraint.columns))
        ]
        self.declared_foreign_keys = list(self._find_declared_foreign_keys())
        columns = [column for relation in self._rows for column in relation.columns]
        self._unique_columns = [
            item for item in columns if item.values and self._is_unique((item,))
        ]
        self.foreign_keys = [item.parent_link for item in self._rows if item.parent_link]
        self.foreign_keys += self.declared_foreign_keys
        self._add_joined_foreign_keys()
        self.symmetric_relations = set(self._add_symmetric_foreign_keys())
        self._add_included_foreign_keys()
        self.code_tables = list(filter(self._is_code_table, self._rows))
        self.optional_foreign_keys = [
            key for key in self.foreign_keys if not key.is_list and relaxations.may_lack_parent(key)
        ]
        """The foreign keys for which a child row may have no parent."""
        self.id_columns = set(filter(self._is_id, columns))
        self.unique_keys = dict.fromkeys(self.declared_keys, False)
        """Each key, with whether it is only assumed."""
        for relation in self._rows:
            self.unique_keys |= dict(self._infer_unique_keys(relation))

    def is_measure(self, column: Column) -> bool:
        """Return whether `column` is numeric and not an ID."""
        return column.kind == "number" and column not in self.id_columns

    def is_quantity(self, column: Column) -> bool:
        """Return whether `column` is a time or a measure, with more than one distinct value."""
        return len(column.values) > 1 and (column.kind == "time" or self.is_measure(column))

    def is_declared(self, kind: str, column: Column) -> bool:
        """Return whether `column` is part of a declared constraint of `kind`, such as NOT NULL."""
        declared = self._constraints.get(column.relation, ())
        return any(item.kind == kind and column.label in item.columns for item in declared)

    def may_be_null(self, column: Column) -> bool:
        """Return whether the solution explicitly handles NULL in `column`."""
        return self._relaxations.may_be_null(column) or any(
            column in key.child_columns and key.parent_relation not in self.code_tables
            for key in self.optional_foreign_keys
        )

    def are_in_one_key(self, *columns: Column) -> bool:
        """Return whether `columns` are only part of a declared key or a composite foreign key."""
        keys = [*self.declared_keys, *(key.parent_columns for key in self.foreign_keys)]
        keys += [key.child_columns for key in self.foreign_keys]
        return any(len(key) > 1 and {*columns} <= {*key} for key in keys)

    def _is_unique(self, key: Key) -> bool:
        return all(map(create_unique(key).is_satisfied, self._instances))

    def _is_id(self, column: Column) -> bool:
        if any(column in (*key.child_columns, *key.parent_columns) for key in self.foreign_keys):
            return True
        if column.kind == "time" or column.format.step_size not in (None, 1):
            return False
        is_leading = column is column.relation.columns[0] and len(column.relation.columns) > 1
        return (
            (column.kind == "number" and (column,) in self.declared_keys)
            or self.is_declared("FOREIGN KEY", column)
            or (column.kind == "number" and is_leading and column in self._unique_columns)
            or (
                (is_leading or self._relaxations.is_joined(column))
                and column.kind == "number"
                and not self._relaxations.is_calculated(column)
            )
        )

    def _is_code_table(self, relation: Relation) -> bool:
        """Return whether `relation` is a short list of named rows that another one references."""
        keys = [key for key in self.foreign_keys if not key.is_list]
        return (
            len(self._rows[relation]) < MIN_SIGNIFICANT_ROWS
            and any(key.parent_relation is relation and not key.parent_columns[1:] for key in keys)
            and not any(key.child_relation is relation for key in self.foreign_keys)
            and not any(column.kind == "time" for column in relation.columns)
            and any(
                item.kind == "text" for item in self._unique_columns if item.relation is relation
            )
        )

    def _infer_unique_keys(self, relation: Relation) -> Iterator[tuple[Key, bool]]:
        """Yield each undeclared key of `relation`, with whether speculation may violate it."""
        relaxations, row_count = self._relaxations, len(self._rows[relation])
        has_few_rows = row_count < MIN_SIGNIFICANT_ROWS
        unique_columns = [item for item in self._unique_columns if item.relation is relation]
        incoming = [key for key in self.foreign_keys if key.parent_relation is relation]
        primary_keys = [key for key in self.declared_keys if key[0].relation is relation]
        primary_keys += [key.parent_columns for key in incoming if not key.is_list]
        if not primary_keys and relation.columns[:1] == unique_columns[:1]:
            primary_keys += [(item,) for item in unique_columns[:1] if item in self.id_columns]
        yield from ((key, False) for key in primary_keys if self._is_unique(key))
        candidates: list[Key] = [
            (column,)
            for column in unique_columns
            if not (
                self.is_measure(column)
                and (relaxations.is_calculated(column) or relaxations.is_sorted_by(column))
            )
            or _is_uniqueness_significant(column)
        ]
        others = [item for item in relation.columns if item not in unique_columns]
        discrete = [item for item in others if item.kind != "number" or item.format.step_size == 1]
        pairs = combinations(discrete[:_MAX_COMPOSITE_KEY_CANDIDATES], 2)
        candidates += [pair for pair in pairs if self._estimate_collision_count(pair) >= 3]
        if relation.parent_link:
            items = (item for item in others if item.kind != "number" or not has_few_rows)
            candidates += [(relation.parent_row_id, item) for item in items if item.kind != "other"]
        elif not primary_keys:
            # The relation must have some key, most likely a prefix of its columns.
            prefixes = (tuple(relation.columns[: end + 1]) for end in range(len(relation.columns)))
            candidates += filter(None, [next(filter(self._is_unique, prefixes), ())])
        joins, unnests = relaxations.find_nodes(ast.Join), relaxations.find_calls("unnest")
        has_fan_out = any(unnests if key.is_list else joins for key in incoming)
        for key in dict.fromkeys(candidates):
            if key in primary_keys or self.are_in_one_key(*key) or not self._is_unique(key):
                continue
            is_deduplicated = not has_fan_out and relaxations.is_deduplicated(key, self.id_columns)
            is_extreme = has_few_rows and relaxations.is_minimum_or_maximum(key[-1])
            if is_deduplicated or is_extreme or relaxations.breaks_ties(key):
                continue
            is_grouped = not has_fan_out and relaxations.is_grouping_set(key, self.id_columns)
            is_secondary = bool(primary_keys) and not all(map(relaxations.is_used_as_key, key))
            is_weak = is_secondary and (has_few_rows or not self.is_quantity(key[-1]))
            is_weak |= has_few_rows and any(map(self.is_measure, key))
            yield key, bool(is_grouped or is_weak or relaxations.is_counted_distinct(key))

    def _estimate_collision_count(self, columns: Sequence[Column]) -> float:
        """Return the expected number of row pairs equal in both `columns`, given independence."""
        left_cells, right_cells = map(self._instances[0].get_cells, columns)
        row_count = len(left_cells)
        probability = compute_collision_probability(left_cells)
        probability *= compute_collision_probability(right_cells)
        return probability * row_count * (row_count - 1) / 2

    def _find_declared_foreign_keys(self) -> Iterator[ForeignKey]:
        tables = {normalize_table_name(relation.source): relation for relation in self._constraints}
        for relation, relation_constraints in self._constraints.items():
            for constraint in relation_constraints:
                if parent_relation := tables.get((constraint.parent or "").lower()):
                    child_columns = _resolve_columns(relation, constraint.columns)
                    parent_columns = _resolve_columns(parent_relation, constraint.parent_columns)
                    if child_columns and parent_columns:
                        yield ForeignKey(child_columns, parent_columns)

    def _add_joined_foreign_keys(self) -> None:
        """Add a foreign key for each join on a unique key, preferring all of its columns."""
        for child, parent in product(self._rows, repeat=2):
            pairs = [
                (left, right)
                for left, right in product(child.columns, parent.columns)
                if left is not right and left.kind == right.kind and self._are_joined(left, right)
            ]
            composite = [pairs] if pairs[1:] and child is not parent else []
            for columns in [*composite, *([pair] for pair in pairs)]:
                key = ForeignKey(*zip(*columns, strict=True))
                # A join on a time or a fraction of a small table finds equal values, not a parent.
                is_discrete = key.parent_columns[0].format.step_size in (None, 1)
                if is_discrete or len(self._rows[parent]) > MIN_SIGNIFICANT_ROWS or columns[1:]:
                    self._add_if_satisfied(key, is_joined=True)

    def _add_symmetric_foreign_keys(self) -> Iterator[Relation]:
        """Add a key from each row to its mirror image, and yield the relations that have them."""
        for relation in self._rows:
            for left, right in combinations(relation.columns, 2):
                if len(left.values) > 2 and set(left.values) == set(right.values):
                    key = ForeignKey((left, right), (right, left))
                    is_trivial = self._instances[0].get_cells(left) == self._instances[0].get_cells(
                        right
                    )
                    if not is_trivial and self._is_unique((left, right)) and self._is_included(key):
                        self.foreign_keys.append(key)
                        yield relation

    def _add_included_foreign_keys(self) -> None:
        """Add the foreign keys that no query joins on.

        Small integers occur among the IDs of any table. So they count only if they connect two
        relations, and then the column that has the largest share of the IDs is chosen.
        """
        candidates = [
            ForeignKey((child,), (parent,))
            for relation in self._rows
            for child, parent in product(relation.columns, self._unique_columns)
            if child is not parent and child.kind == parent.kind != "other"
            if parent.format.step_size in (None, 1)
            and child.values
            and child.values[0] in parent.values
        ]
        candidates.sort(key=lambda key: -_measure_coverage(key))
        for key in candidates:
            [child], [parent] = key.child_columns, key.parent_columns
            is_leading = parent is parent.relation.columns[0] or (parent,) in self.declared_keys
            is_sparse = parent.kind == "text" or max(parent.values) > 5 * len(parent.values)
            if child.relation is parent.relation:
                is_likely = is_leading and None in self._instances[0].get_cells(child)
                is_likely &= not (
                    child in self._unique_columns or self._relaxations.is_calculated(child)
                )
            else:
                is_new_link = parent.relation not in self._find_connected(child.relation)
                is_likely = (is_sparse and len(child.values) > 2) or (
                    is_leading and is_new_link and not self.is_declared("FOREIGN KEY", child)
                )
            if is_likely:
                self._add_if_satisfied(key, is_joined=False)

    def _find_connected(self, relation: Relation) -> list[Relation]:
        connected = [relation]
        for known in connected:
            for key in self.foreign_keys:
                for first, second in permutations([key.child_relation, key.parent_relation]):
                    connected += [second] if first is known and second not in connected else []
        return connected

    def _add_if_satisfied(self, key: ForeignKey, *, is_joined: bool) -> None:
        if any({*key.child_columns} & {*other.child_columns} for other in self.foreign_keys):
            return
        # The parents of some rows may be beyond the end of a truncated relation.
        is_truncated = len(self._rows[key.parent_relation]) == MAX_SAMPLE_ROWS
        may_be_included = is_joined and is_truncated and not self._is_unique(key.child_columns)
        if self._is_unique(key.parent_columns) and (may_be_included or self._is_included(key)):
            self.foreign_keys.append(key)

    def _is_included(self, key: ForeignKey) -> bool:
        return all(map(create_foreign_key(key).is_satisfied, self._instances))


def _measure_coverage(key: ForeignKey) -> float:
    """Return the share of the parent's values that the child has. A unique child counts half."""
    [child], [parent] = key.child_columns, key.parent_columns
    is_unique = len(child.values) == len(child.relation.real_rows)
    return len(child.values) / len(parent.values) / (2 if is_unique else 1)


def _resolve_columns(relation: Relation, names: Sequence[str]) -> Key:
    """Return the top-level scalar columns called `names`, or () if `relation` lacks one of them."""
    columns = [column for name in names for column in relation.columns if column.path == (name,)]
    return tuple(columns) if len(columns) == len(names) else ()


def _is_uniqueness_significant(column: Column) -> bool:
    """Return whether `column` has too many numbers for its range to be unique by coincidence."""
    count = len(column.values)
    span = (max(column.values) - min(column.values)) / column.format.step_size
    is_sequence = count == span + 1 > 3
    return bool(is_sequence or (count >= MIN_SIGNIFICANT_ROWS and count * count / 2 > 5 * span))


def compute_collision_probability(cells: Sequence[Value]) -> float:
    """Return the probability that two random `cells` are equal."""
    equal_pair_count = sum(count * (count - 1) for count in Counter(cells).values())
    return equal_pair_count / max(len(cells) * (len(cells) - 1), 1)
