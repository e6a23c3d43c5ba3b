"""Shrinking of a counterexample: remove rows and revert mutations while the failure reproduces."""

from collections.abc import Callable, Iterator

from fileslab.inference.constraint_set import ConstraintSet
from fileslab.inference.instance import Instance


def shrink_instance(
    constraints: ConstraintSet,
    max_attempts: int,
    instance: Instance,
    predicate: Callable[[Instance], bool],
) -> list[Instance]:
    """Return `instance`, followed by successively simpler instances that satisfy `predicate`.

    `predicate` is called at most `max_attempts` times.
    """
    steps, seen = [instance], set[object]()
    for shrink_pass in (_remove_rows, _revert_mutations):
        candidates = shrink_pass(steps[-1])
        while len(seen) < max_attempts and (candidate := next(candidates, None)):
            if not constraints.repair_instance(candidate):
                continue
            if _measure_complexity(candidate) >= _measure_complexity(steps[-1]):
                continue
            if (key := tuple(map(tuple, candidate.rows.values()))) not in seen:
                seen.add(key)
                if predicate(candidate):
                    steps.append(candidate)
                    candidates = shrink_pass(candidate)
    return steps


def _measure_complexity(instance: Instance) -> tuple[int, ...]:
    return *instance.row_counts, len(instance.find_mutated_cells())


def _remove_rows(instance: Instance) -> Iterator[Instance]:
    """Yield copies of `instance` without half of a relation, then a quarter, down to one row."""
    root_relations = [relation for relation in instance.rows if not relation.parent_link]
    list_relations = [relation for relation in instance.rows if relation.parent_link]
    for relations in (root_relations, list_relations):
        chunk_count = 2
        while splittable := [
            relation
            for relation in relations
            if len(instance.rows[relation]) > chunk_count // 2 - (1 if relation.parent_link else 0)
        ]:
            for relation in splittable:
                row_ids = instance.get_cells(relation.row_id)
                chunk_size = -(-len(row_ids) // chunk_count)
                for start in range(0, len(row_ids), chunk_size):
                    candidate = instance.copy()
                    candidate.remove_rows(relation, set(row_ids[start : start + chunk_size]))
                    yield candidate
            chunk_count *= 2


def _revert_mutations(instance: Instance) -> Iterator[Instance]:
    """Yield copies of `instance` with mutated cells restored: all, then by row, then singly."""
    cells = instance.find_mutated_cells()
    rows = dict.fromkeys((column.relation, index) for column, index in cells)
    cells_by_row = [
        [(column, index) for column, index in cells if (column.relation, index) == row]
        for row in rows
    ]
    for reverted_cells in [cells, *cells_by_row, *([cell] for cell in cells[:8])]:
        candidate = instance.copy()
        for column, index in reverted_cells:
            row = instance.rows[column.relation][index]
            candidate.set_cell(column, index, column.relation.get_original_row(row)[column.index])
        yield candidate
