"""The real data of an exercise as relations, with all the constraints inferred from it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

from fileslab.engine.catalog import Constraint
from fileslab.inference.assumptions import Assumptions
from fileslab.inference.constraint_info import ConstraintInfo
from fileslab.inference.constraint_set import ConstraintSet
from fileslab.inference.instance import Instance
from fileslab.inference.keys import MAX_SAMPLE_ROWS, KeyInference
from fileslab.inference.miner import ConstraintMiner
from fileslab.inference.query_features import QueryFeatures
from fileslab.inference.reference_constraints import create_child_count, create_foreign_key
from fileslab.inference.relations import Relation, Row
from fileslab.inference.relaxations import ConstraintRelaxations


class DataModel:
    def __init__(
        self,
        documents: Mapping[str, Sequence[Sequence[Any]]],
        declared_constraints: Mapping[str, Sequence[Constraint]],
        relaxations: ConstraintRelaxations,
        join_features: QueryFeatures,
    ) -> None:
        """`documents` maps each table or file to its rows in each dataset variant.

        The joins in `join_features` are evidence of foreign keys.
        """
        self.root_relations = {
            source: Relation(source, [document for variant in variants for document in variant])
            for source, variants in documents.items()
        }
        self.real_instances = self._split_variants(documents)
        declared = {self.root_relations[name]: item for name, item in declared_constraints.items()}
        self.keys = KeyInference(self.real_instances, declared, relaxations, join_features)
        for instance in self.real_instances:
            self._remove_incomplete_rows(instance)
        miner = ConstraintMiner(self.real_instances, relaxations, self.keys)
        mined, self.required_values = miner.mine_constraints(), miner.required_values
        self.group_keys = [tuple(group_columns) for group_columns, _ in miner.role_groups]
        self.assumptions = Assumptions(self.real_instances, self.keys, relaxations, mined)
        self.conservative = ConstraintSet([*mined, *self.assumptions.constraints])
        self.speculative = self.conservative.select(lambda constraint: not constraint.is_assumed)

    def find_violations(self, instance: Instance) -> list[ConstraintInfo]:
        """Return the assumptions that `instance` violates. Without any, it is conservative."""
        assumed = (item for item in self.conservative.constraints if item.is_assumed)
        violated = (item.info for item in assumed if not item.is_satisfied(instance))
        return sorted(violated, key=lambda info: info.kind.value)

    def _split_variants(self, documents: Mapping[str, Sequence[Sequence[Any]]]) -> list[Instance]:
        """Return one instance for each dataset variant in `documents`."""
        variant_count = max(map(len, documents.values()))
        variants: list[dict[Relation, Sequence[Row]]] = [{} for _ in range(variant_count)]
        for source, root in self.root_relations.items():
            row_ranges = pairwise(accumulate(map(len, documents[source]), initial=0))
            for rows, (start, end) in zip(variants, row_ranges, strict=True):
                rows[root] = root.real_rows[start:end]
                for relation in root.traverse():
                    if relation.parent_link:
                        parent_ids = {row[0] for row in rows[relation.parent_link.parent_relation]}
                        rows[relation] = [row for row in relation.real_rows if row[1] in parent_ids]
        return list(map(Instance, variants))

    def _remove_incomplete_rows(self, instance: Instance) -> None:
        """Remove the rows whose parents or children are beyond the end of a truncated relation."""
        roots, foreign_keys = self.root_relations.values(), self.keys.foreign_keys
        if not (
            truncated := [root for root in roots if len(instance.rows[root]) == MAX_SAMPLE_ROWS]
        ):
            return
        referential_constraints = list(map(create_foreign_key, foreign_keys))
        for key in foreign_keys:
            parent = key.parent_relation
            if key.child_relation in truncated and parent not in self.keys.code_tables:
                # The last parent may have more children. It is kept only if it has very many.
                parent_rows = instance.get_parent_rows(key)
                if parent_rows and parent_rows[-1] and parent_rows.count(parent_rows[-1]) < 100:
                    instance.remove_rows(parent, {parent_rows[-1][0]})
                if key.child_relation is not parent:
                    referential_constraints += [create_child_count(key, 1, 1e9)]
        for constraint in referential_constraints * 2:
            assert constraint.repair
            constraint.repair(instance)
