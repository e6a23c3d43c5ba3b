"""The structural constraints of a conservative instance.

No inference finds every fact of a domain. These constraints preserve the unknown ones: they leave
keys, categories, code tables and each entity's rows as they are in the real data.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import pairwise

from fileslab.inference import constraints
from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind
from fileslab.inference.constraints import InferredConstraint, assume, create_constraint_info
from fileslab.inference.domains import has_closed_domain
from fileslab.inference.instance import Instance
from fileslab.inference.keys import MIN_SIGNIFICANT_ROWS, KeyInference
from fileslab.inference.relation_constraints import create_unique
from fileslab.inference.relations import Column, Relation, Row, create_key_getter, group_rows
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.inference.values import Value

_COMPUTED_KINDS = (ConstraintKind.FORMULA, ConstraintKind.AGGREGATE, ConstraintKind.CONSECUTIVE)
_MAX_MEAN_ENTITY_ROWS = 20


class Assumptions:
    def __init__(
        self,
        real_instances: Sequence[Instance],
        keys: KeyInference,
        relaxations: ConstraintRelaxations,
        mined: Sequence[InferredConstraint],
    ) -> None:
        self._instances, self._keys, self._relaxations = real_instances, keys, relaxations
        relations = [relation for relation, rows in real_instances[0].rows.items() if rows]
        columns = [column for relation in relations for column in relation.columns]
        computed = {
            column
            for constraint in mined
            if constraint.info.kind in _COMPUTED_KINDS
            for column in constraint.columns
        }
        self.frozen_columns = {
            column: self._find_handled_values(column)
            for column in columns
            if not self._is_editable(column)
            if column in keys.id_columns or column not in computed
        }
        """Each key or category, with the only values that a mutation may give it."""
        self.entity_keys = {
            relation: key for relation in relations if (key := self._find_entity_key(relation))
        }
        """The column that groups a relation's rows into entities, such as a customer's history."""
        numbered = {item.columns[0] for item in mined if item.info.kind == _COMPUTED_KINDS[2]}
        self.constraints = [
            assume(self._create_unchanged(column, values), not self._is_stable_code(column))
            for column, values in self.frozen_columns.items()
            if column not in numbered
        ]
        candidates = [
            *(assume(self._create_whole_groups(table.parent_row_id)) for table in keys.code_tables),
            *(item for key in self.entity_keys.values() for item in self._propose_for_entity(key)),
        ]
        self.constraints += (
            item for item in candidates if all(map(item.is_satisfied, real_instances))
        )

    def _is_editable(self, column: Column) -> bool:
        """Return whether `column` is a measure: a time, or a value that the solution calculates."""
        relaxations, keys = self._relaxations, self._keys
        if column in keys.id_columns or column.relation in keys.symmetric_relations:
            return False
        if column.kind != "number":
            return column.kind == "time" or relaxations.matches_text(column)
        if relaxations.is_range_tested(column):
            return True
        if column.relation in keys.code_tables:
            return relaxations.is_sorted_by(column)
        is_key = relaxations.is_grouped_by(column) or relaxations.has_equality_tests(column)
        return relaxations.reads(column) and not (is_key or has_closed_domain(column))

    def _find_handled_values(self, column: Column) -> set[Value]:
        """Return the values that the solution handles in `column`, and that no real row has."""
        predicates = self._relaxations.get_predicates(column)
        texts = (predicate.constant for predicate in predicates if predicate.is_equality_test)
        values = set(map(column.format.parse_constant, texts)) - {None}
        values |= {None} if self._keys.may_be_null(column) else set()
        return values.difference(self._instances[0].get_cells(column))

    def _is_stable_code(self, column: Column) -> bool:
        """Return whether `column` identifies the rows of a code table that many rows reference."""
        rows = self._instances[0].rows
        return (
            column.relation in self._keys.code_tables
            and not self._keys.is_measure(column)
            and any(
                len(rows[key.child_relation]) >= 5 * len(rows[column.relation])
                for key in self._keys.foreign_keys
                if key.parent_relation is column.relation
            )
        )

    def _create_unchanged(self, column: Column, allowed: Set[Value]) -> InferredConstraint:
        """Return a constraint that each cell of `column` has its real value or an `allowed` one."""
        relation, index = column.relation, column.index
        real_rows, row_count = relation.real_rows, len(relation.real_rows)
        # A duplicated row needs a key of its own.
        parents = [
            key.parent_relation for key in self._keys.foreign_keys if column in key.child_columns
        ]
        exempts_duplicates = {relation, *parents}.isdisjoint(self._keys.code_tables) and (
            column in self._keys.id_columns or (column,) in self._keys.unique_keys
        )

        def is_satisfied(instance: Instance) -> bool:
            return all(
                row[index] == real_rows[row[0] % row_count][index]
                or row[index] in allowed
                or (row[0] >= row_count and exempts_duplicates)
                for row in instance.rows[relation]
            )

        info = create_constraint_info(ConstraintKind.UNCHANGED, [column])
        return InferredConstraint(info, [column], is_satisfied)

    def _find_entity_key(self, relation: Relation) -> Column | None:
        """Return the frozen column with the smallest groups, preferring one used as a key."""
        if relation.parent_link:
            return relation.parent_row_id
        keys, rows = self._keys, self._instances[0].rows[relation]
        excluded = {
            column
            for key in keys.foreign_keys
            if key.parent_relation in (relation, *keys.code_tables)
            for column in key.child_columns
        }
        scores = {}
        for column in relation.columns if relation not in keys.code_tables else ():
            cells = self._instances[0].get_cells(column)
            group_count = len(set(cells))
            if column in excluded or column not in self.frozen_columns or None in cells:
                continue
            is_contiguous = sum(left != right for left, right in pairwise(cells)) < group_count
            is_key = column in keys.id_columns or is_contiguous
            # A category, unlike an entity, has more rows than there are categories.
            max_mean_rows = min(
                _MAX_MEAN_ENTITY_ROWS, max(group_count, MIN_SIGNIFICANT_ROWS / group_count)
            )
            if (1 if is_key else 2) < len(rows) / group_count <= max_mean_rows and group_count > 1:
                scores[column] = is_key, group_count
        return max(scores, key=scores.__getitem__, default=None)

    def _propose_for_entity(self, key: Column) -> Iterator[InferredConstraint]:
        relation = key.relation
        yield assume(self._create_whole_groups(key), not self._has_universal_category(key))
        categories = [
            column
            for column in relation.columns
            if column in self.frozen_columns and column is not key
            if (column,) not in self._keys.unique_keys
            and (key, column) not in self._keys.unique_keys
        ]
        if categories and len(self._instances[0].rows[relation]) >= MIN_SIGNIFICANT_ROWS:
            yield assume(replace(create_unique([key, *categories]), repair=None))
        times = [column for column in relation.columns if column.kind == "time"]
        if times and not relation.parent_link:
            chained = (end for end in times[1:] if self._has_constant_gap(key, times[0], end))
            allows_ties = self._relaxations.handles_ties(times[0])
            yield assume(
                _create_fixed_intervals(key, [times[0], *chained], allows_ties=allows_ties)
            )

    def _has_universal_category(self, key: Column) -> bool:
        """Return whether each of many entities has a row of one category, such as a first event."""
        get_cells = self._instances[0].get_cells
        entity_count = len(set(get_cells(key)))
        counts = (
            Counter(value for _, value in set(zip(get_cells(key), get_cells(column), strict=True)))
            for column in key.relation.columns
            if key.path and column in self.frozen_columns and len(column.values) > 1
        )
        return entity_count >= MIN_SIGNIFICANT_ROWS and any(
            entity_count in item.values() for item in counts
        )

    def _has_constant_gap(self, key: Column, start: Column, end: Column) -> bool:
        """Return whether each period of an entity starts at a fixed time after the previous one."""
        periods = map(create_key_getter([key, start, end]), self._instances[0].rows[key.relation])
        pairs = pairwise(sorted(period for period in periods if None not in period))
        return (
            len({later[1] - earlier[2] for earlier, later in pairs if earlier[0] == later[0]}) == 1
        )

    def _create_whole_groups(self, key: Column) -> InferredConstraint:
        """Return a constraint that the rows with one value of `key` are those of one real group."""
        relation, get_key = key.relation, create_key_getter([key])
        row_count = len(relation.real_rows)
        real_groups = {
            row_id: row_ids
            for instance in self._instances
            for rows in group_rows(instance.rows[relation], get_key).values()
            for row_ids in [{row[0] for row in rows}]
            for row_id in row_ids
        }

        def find_violations(instance: Instance) -> set[int]:
            return {
                row[0]
                for rows in group_rows(instance.rows[relation], get_key).values()
                if {row[0] % row_count for row in rows} != real_groups.get(rows[0][0] % row_count)
                for row in rows
            }

        if relation in self._keys.code_tables:
            info = ConstraintInfo(ConstraintKind.WHOLE_TABLE, relation.source)
        else:
            name = ".".join(relation.path)
            info = create_constraint_info(ConstraintKind.WHOLE_ENTITY, [key], *filter(None, [name]))
        whole = constraints.create_with_row_removal(info, [key], relation, find_violations)
        return whole if key.path else replace(whole, repair=None)


def _create_fixed_intervals(
    key: Column, times: Sequence[Column], *, allows_ties: bool
) -> InferredConstraint:
    """Return a constraint that all `times` of an entity are shifted by the same offset."""
    relation, get_key = key.relation, create_key_getter([key])

    def count_offsets(rows: Sequence[Row]) -> int:
        if not times[1:]:
            # A further event may have any time, unless it would overlap a chain of periods.
            rows = list(
                {
                    row[0] % len(relation.real_rows): row
                    for row in sorted(rows, key=lambda row: -row[0])
                }.values()
            )
        starts = [row[times[0].index] for row in rows]
        offsets = {
            row[column.index] - real_time
            for row, start in zip(rows, starts, strict=True)
            if not (allows_ties and starts.count(start) > 1)
            for column in times
            if row[column.index] and (real_time := relation.get_original_row(row)[column.index])
        }
        return len(offsets)

    def is_satisfied(instance: Instance) -> bool:
        groups = group_rows(instance.rows[relation], get_key).values()
        return all(count_offsets(rows) <= 1 for rows in groups)

    info = create_constraint_info(ConstraintKind.FIXED_INTERVALS, [key, *times])
    return InferredConstraint(info, [key, *times, relation.row_id], is_satisfied)
