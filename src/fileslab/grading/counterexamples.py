"""Search for a small database instance on which an answer and the solution differ."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from fileslab.core.models import Table
from fileslab.generation.instance_database import LoadError
from fileslab.generation.shrinking import shrink_instance
from fileslab.grading.candidates import precompute_fingerprints, select_candidates
from fileslab.grading.expected import count_sort_keys
from fileslab.grading.grade import Answer, Counterexample, Grade, GradeReason
from fileslab.grading.instance_pool import InstancePool
from fileslab.grading.oracle import ExecutionResult
from fileslab.grading.validator import CounterexampleValidator
from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind
from fileslab.inference.instance import Instance
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.sql.rewrite import normalize_sql

# Budgets are counts, never durations, so that a grade does not depend on the machine.
_MAX_CANDIDATES = 6
"""For each batch, and for each of its conservative and its speculative instances."""
_MAX_TIMEOUTS = 2
_MAX_COUNTEREXAMPLE_ROWS = 200
_MAX_SHRINK_ATTEMPTS = 60


class _Fault(NamedTuple):
    grade: Grade
    execution: ExecutionResult
    is_as_written: bool
    """False if it occurs only when the answer's tied rows come in another order."""


class CounterexampleSearch:
    """The search for one `answer`, whose result on the visible data is `visible_execution`."""

    def __init__(
        self, pool: InstancePool, answer: Answer, visible_execution: ExecutionResult
    ) -> None:
        self.pool, self._answer, self._visible_execution = pool, answer, visible_execution
        self._validator = CounterexampleValidator(pool, answer, visible_execution)
        self._get_fault = cache(self._find_fault)
        self._has_compared = False
        """Whether the solution and the answer have both run on a plausible instance."""

    @property
    def skip_reason(self) -> str:
        """Why the search could not test the answer, or "" if it could."""
        if self._validator.timeout_count >= _MAX_TIMEOUTS:
            return "it, or the solution, exceeds a time or memory limit on some of them"
        return "" if self._has_compared else "it, or the solution, does not run on them"

    def find_failing_instance(self, *, conservative_only: bool = False) -> Instance | None:
        """Return the first conservative counterexample, or else the first speculative one.

        With `conservative_only`, only the conservative instances of the first batch are tried.
        """
        solution_sql = normalize_sql(self.pool.datasets.exercise.solution.code)
        speculative, is_solution = (
            None,
            [normalize_sql(item.code) for item in self._answer] == [solution_sql],
        )
        for instance in self._iter_candidates(conservative_only):
            is_weak = bool(speculative or conservative_only)
            if is_weak and self.pool.model.find_violations(instance):
                continue
            if self._validator.timeout_count >= _MAX_TIMEOUTS or (
                is_solution and self._has_compared
            ):
                break
            if not self._get_fault(instance):
                continue
            if not self.find_assumptions(instance) and self._is_valid(instance):
                return instance
            if not speculative and self._is_valid(instance):
                speculative = instance
        return speculative

    def find_assumptions(self, instance: Instance) -> list[ConstraintInfo]:
        """Return the assumptions that the counterexample `instance` violates, in order."""
        weakness = self._find_result_assumption(instance)
        return [*self.pool.model.find_violations(instance), *([weakness] if weakness else [])]

    def find_small_instance(self, variant: DatasetVariant) -> Instance | None:
        """Return a small failing instance, given that the answer is wrong on `variant`."""
        if variant == DatasetVariant.VISIBLE and (
            instance := self.find_failing_instance(conservative_only=True)
        ):
            return self.shrink_counterexample(instance)
        full_instance = self.pool.model.real_instances[
            -1 if variant == DatasetVariant.GRADING else 0
        ]
        for instance in full_instance, full_instance.copy_reversed():
            if self._get_fault(instance) and self._is_valid(instance):
                instance = self.shrink_counterexample(instance)
                return instance if instance.row_counts[0] <= _MAX_COUNTEREXAMPLE_ROWS else None
        return None

    def shrink_counterexample(self, instance: Instance) -> Instance:
        """Return `instance` shrunk. It violates no new assumption, but omits unused code rows."""
        if (fault := self._get_fault(instance)) and fault.grade.is_interrupted:
            # Each shrink attempt would run until the timeout again.
            return instance
        constraints = self.pool.model.conservative.select(
            lambda item: (
                item.info.kind != ConstraintKind.WHOLE_TABLE and item.is_satisfied(instance)
            )
        )
        # Validation is slow, so only the smallest instance is validated. If it is invalid,
        # shrinking restarts from the last valid instance, and validates every step.
        max_attempts = _MAX_SHRINK_ATTEMPTS // self.pool.estimate_run_cost(self._answer)
        shrink = partial(shrink_instance, constraints, max_attempts)
        allowed_assumptions = None, self._find_result_assumption(instance)

        def is_failing(candidate: Instance) -> bool:
            return (
                bool(self._get_fault(candidate))
                and self._find_result_assumption(candidate) in allowed_assumptions
            )

        steps = shrink(instance, is_failing)
        if steps[-1] is not instance and not self._is_valid(steps[-1]):
            start = next((step for step in steps[-2:0:-1] if self._is_valid(step)), instance)
            steps = shrink(start, lambda item: is_failing(item) and self._is_valid(item))
        # A fault that shows as written is easier to understand than one in the order of ties.
        smallest, reversed_instance = steps[-1], steps[-1].copy_reversed()
        if (fault := self._get_fault(smallest)) and not fault.is_as_written:
            fault = self._get_fault(reversed_instance)
            return reversed_instance if fault and fault.is_as_written else smallest
        return smallest

    def is_order_dependent(self, instance: Instance) -> bool:
        """Return whether the answer would be correct on the rows of `instance` in another order."""
        fault, solution = self._get_fault(instance), self.pool.datasets.exercise.solution
        assert fault
        has_fewer_keys = count_sort_keys(self._answer[-1].code) < count_sort_keys(solution.code)
        if not fault.is_as_written or (fault.grade.reason == GradeReason.ORDER and has_fewer_keys):
            return True
        reversed_fault = self._get_fault(instance.copy_reversed())
        return not (reversed_fault and reversed_fault.is_as_written)

    def build_counterexample(self, instance: Instance) -> Counterexample:
        """Return the inputs and both results on `instance`, where the answer must be wrong."""
        oracle, fault = self.pool.get_oracle(instance), self._get_fault(instance)
        assert fault
        grade = fault.grade
        expected = grade.expected or oracle.grade_execution(oracle.reference).expected
        actual = fault.execution.tables.get(grade.table_name) if fault.is_as_written else None
        inputs, empty = tuple(self.pool.iter_inputs(instance, self._answer)), Table((), ())
        return Counterexample(
            inputs, expected or empty, actual or grade.actual or empty, grade, fault.is_as_written
        )

    def _iter_candidates(self, conservative_only: bool) -> Iterator[Instance]:
        """Yield the candidates of each batch. If that fails, yield instances to try directly."""
        pool, answer, is_conclusive = self.pool, self._answer, False
        for batch in pool.iter_batches(answer) if pool.supports_batch_evaluation else ():
            candidates = select_candidates(pool, batch, answer, self._visible_execution)
            if not (is_conclusive := candidates is not None):
                break
            self._has_compared |= bool(batch.instances)
            counts = {item: len(pool.model.find_violations(item)) for item in candidates}
            conservative = [item for item in candidates if not counts[item]]
            speculative = sorted(filter(counts.get, candidates), key=counts.__getitem__)
            for group in conservative, speculative:
                # The smallest, then an evenly spaced sample in case those are false positives.
                half = _MAX_CANDIDATES // 2
                yield from group[:half] + group[half :: len(group) // half + 1]
            if conservative_only:
                return
        for batch in () if is_conclusive else pool.iter_direct_batches(answer):
            yield from batch.instances
            if conservative_only:
                return
        # Some solutions run only on many rows, for example because they need a file for each hour.
        yield from () if self._has_compared else pool.dataset_subsets

    def _find_fault(self, instance: Instance) -> _Fault | None:
        with suppress(LoadError):
            if not self._validator.can_use_oracle(oracle := self.pool.get_oracle(instance)):
                return None
            original = oracle.run_statements(self._answer)
            if not (self._has_compared or original.failure):
                self._has_compared = self._validator.is_plausible(instance)
            for execution in chain([original], oracle.run_with_tie_breaks(self._answer, original)):
                grade = oracle.grade_execution(execution)
                if self._validator.is_answer_fault(grade, execution):
                    return _Fault(grade, execution, execution is original)
        return None

    def _find_result_assumption(self, instance: Instance) -> ConstraintInfo | None:
        fault = self._get_fault(instance)
        return self._validator.find_result_assumption(fault.grade, instance) if fault else None

    def _is_valid(self, instance: Instance) -> bool:
        with suppress(LoadError):
            return self._validator.is_valid_instance(instance, self.pool.get_oracle(instance))
        return False


def warm_up_search(pool: InstancePool) -> None:
    """Precompute the results on `pool` that do not depend on the answer."""
    if pool.supports_batch_evaluation and all(
        precompute_fingerprints(pool, batch) for batch in pool.iter_batches()
    ):
        return
    for instance in (item for batch in pool.iter_direct_batches() for item in batch.instances):
        with suppress(LoadError):
            _ = pool.get_oracle(instance).reference
