"""Select the instances of a batch on which an answer's result appears to be wrong."""

from collections.abc import Sequence

from fileslab.core.models import Column, Table
from fileslab.generation.batch_evaluator import Fingerprint, merge_into_query
from fileslab.grading.columns import match_columns
from fileslab.grading.expected import count_sort_keys
from fileslab.grading.grade import Answer
from fileslab.grading.instance_pool import InstancePool
from fileslab.grading.oracle import (
    ExecutionResult,
    build_row_order_variants,
    build_tie_breaks,
    may_need_tie_break,
)
from fileslab.grading.suite import InstanceBatch
from fileslab.inference.instance import Instance
from fileslab.perturbation.rounding import perturb_rounding

# Below 1, because two queries with the same mistake may select different tied rows.
_MIN_AGREEMENT_RATIO = 0.8


def select_candidates(
    pool: InstancePool, batch: InstanceBatch, answer: Answer, visible_execution: ExecutionResult
) -> list[Instance] | None:
    """Return the instances of `batch` on which `answer` differs from the solution, best first.

    Return None if either query does not support batch evaluation.
    """
    solution, actual_table = pool.datasets.exercise.solution, visible_execution.result
    expected_table = pool.datasets.visible_oracle.reference.result
    if not (expected_table and (expected := _get_solution_fingerprints(pool, batch))):
        return None
    *earlier_codes, last_code = (statement.code for statement in answer)
    tie_breaks = build_tie_breaks(last_code) if may_need_tie_break(solution.code, last_code) else []
    is_ordered = count_sort_keys(solution.code) and not solution.any_order
    differences: dict[int, Fingerprint] = {}
    for query in tie_breaks or [last_code]:
        actual = _compute_answer_fingerprints(pool, batch, [*earlier_codes, query], actual_table)
        if not actual:
            return None
        differences |= {
            index: hashes
            for index, hashes in enumerate(actual[:-1])
            if hashes != expected[index]
            and (is_ordered or sorted(hashes) != sorted(expected[index]))
        }
    for code in _build_solution_variants(solution.code) if differences else ():
        if alternative := _get_cached_fingerprints(pool, batch, code, expected_table.columns):
            differences = {
                index: hashes
                for index, hashes in differences.items()
                if _is_significant_difference(hashes, expected[index], alternative[index])
            }

    def rank_instance(index: int) -> tuple[object, ...]:
        # A difference in the result for no rows is weak evidence.
        has_no_rows = bool(expected[-1]) and expected[-1] in (expected[index], differences[index])
        return has_no_rows, batch.instances[index].row_counts, index

    return [batch.instances[index] for index in sorted(differences, key=rank_instance)]


def have_matching_failures(pool: InstancePool, answer: Answer, mistake: Answer) -> bool | None:
    """Return whether `answer` and `mistake` agree on most instances where either is wrong.

    Return None if batch evaluation fails, or if neither is wrong on any instance.
    """
    batch, results = list(pool.iter_batches())[-1], []
    if not (expected := _get_solution_fingerprints(pool, batch)):
        return None
    for statements in answer, mistake:
        codes = [statement.code for statement in statements]
        visible_result = pool.datasets.visible_oracle.run_statements(statements).result
        if not (actual := _compute_answer_fingerprints(pool, batch, codes, visible_result)):
            return None
        results.append(actual)
    if not count_sort_keys(pool.datasets.exercise.solution.code):
        expected, *results = (
            [sorted(hashes) for hashes in fingerprints] for fingerprints in (expected, *results)
        )
    triples = zip(expected, *results, strict=True)
    agreements = [
        sorted(answer_hashes) == sorted(mistake_hashes)
        for expected_hashes, answer_hashes, mistake_hashes in triples
        if not expected_hashes == answer_hashes == mistake_hashes
    ]
    return sum(agreements) >= _MIN_AGREEMENT_RATIO * len(agreements) if agreements else None


def _compute_answer_fingerprints(
    pool: InstancePool, batch: InstanceBatch, codes: Sequence[str], actual: Table | None
) -> list[Fingerprint] | None:
    """Return the fingerprints of `codes` on `batch`. `actual` is their visible-data result."""
    expected, query = pool.datasets.visible_oracle.reference.result, merge_into_query(codes)
    solution = pool.datasets.exercise.solution
    indexes = expected and actual and match_columns(expected.columns, actual.columns, solution)
    if not (query and actual and indexes):
        return None
    columns = [(index, actual.columns[index]) for index in indexes]
    return pool.evaluator.compute_fingerprints(batch.name, batch.instances, query, columns)


def _get_solution_fingerprints(
    pool: InstancePool, batch: InstanceBatch
) -> list[Fingerprint] | None:
    if not (
        pool.supports_batch_evaluation and (result := pool.datasets.visible_oracle.reference.result)
    ):
        return None
    solution = pool.datasets.exercise.solution
    return _get_cached_fingerprints(pool, batch, solution.code, result.columns)


def precompute_fingerprints(pool: InstancePool, batch: InstanceBatch) -> bool:
    """Cache the fingerprints of the solution and its variants on `batch`.

    Return False if the solution does not support batch evaluation.
    """
    if not (
        _get_solution_fingerprints(pool, batch)
        and (result := pool.datasets.visible_oracle.reference.result)
    ):
        return False
    for code in _build_solution_variants(pool.datasets.exercise.solution.code):
        _get_cached_fingerprints(pool, batch, code, result.columns)
    return True


def _build_solution_variants(solution_sql: str) -> list[str]:
    """Return queries that are as correct as `solution_sql`, but may give different results."""
    return [*build_row_order_variants(solution_sql), *perturb_rounding(solution_sql)]


def _is_significant_difference(
    actual: Fingerprint, expected: Fingerprint, alternative: Fingerprint
) -> bool:
    """Return whether `actual` is still wrong if `alternative` is as valid as `expected`.

    If those two differ only in order, their rows tie, so the order of `actual` is ignored.
    """
    return sorted(alternative) == sorted(expected) and (
        alternative == expected or sorted(actual) != sorted(expected)
    )


def _get_cached_fingerprints(
    pool: InstancePool, batch: InstanceBatch, query: str, columns: Sequence[Column]
) -> list[Fingerprint] | None:
    if query not in batch.fingerprints:
        indexed_columns = list(enumerate(columns))
        batch.fingerprints[query] = pool.evaluator.compute_fingerprints(
            batch.name, batch.instances, query, indexed_columns
        )
    return batch.fingerprints[query]
