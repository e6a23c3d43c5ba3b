"""Grade one exercise on the visible data, on generated instances and on the other variants.

This module runs in a worker process.
"""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from fileslab.core.errors import CourseError
from fileslab.course.exercises import Exercise, extract_exercises
from fileslab.course.inputs import get_answer_input_signatures
from fileslab.execution.executor import Executor
from fileslab.execution.network_dependencies import split_offline_script
from fileslab.execution.requirements import NO_NETWORK_MESSAGE, check_requirements
from fileslab.grading import spec
from fileslab.grading.counterexamples import CounterexampleSearch
from fileslab.grading.course_datasets import CourseDatasets
from fileslab.grading.fault_localization import relocate_fault
from fileslab.grading.feedback import (
    add_hints,
    add_side_effect_grade,
    find_fault_location,
    find_known_mistake,
)
from fileslab.grading.grade import (
    EMPTY_GRADE,
    SCHEMA_KEY,
    Answer,
    ExerciseSpec,
    Grade,
    GradeReason,
    build_hidden_data_grade,
)
from fileslab.grading.instance_pool import InstancePoolCache, SearchError
from fileslab.grading.oracle import ExecutionResult, ResultOracle
from fileslab.grading.python_grader import PythonGrader
from fileslab.inference.instance import Instance
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.sql.lexer import get_token_keys
from fileslab.sql.rewrite import normalize_sql

_UNSEARCHABLE_REASONS = (
    GradeReason.ERROR,
    GradeReason.NOT_MADE,
    GradeReason.NO_RESULT,
    GradeReason.COLUMNS,
    GradeReason.TYPES,
)


def get_grader(executor: Executor, exercise: Exercise) -> Grader | PythonGrader:
    """Return the grader for `exercise`. Raise `CourseError` if a requirement is not met."""
    course = executor.course
    check_requirements(course, exercise)
    return _get_cached_grader(
        executor, exercise, get_answer_input_signatures(course, exercise.setup)
    )


@lru_cache(maxsize=2)
def _get_cached_grader(
    executor: Executor, exercise: Exercise, inputs: object
) -> Grader | PythonGrader:
    """Return a grader that is reused for `exercise` until the cache key `inputs` changes."""
    if exercise.is_python:
        return PythonGrader(executor, exercise)
    script, skipped_statements = split_offline_script(executor, exercise.full_script)
    if exercise.solution in skipped_statements:
        raise CourseError(f"exercise {exercise.id} {NO_NETWORK_MESSAGE}")
    return Grader(
        CourseDatasets(
            executor, extract_exercises(script)[0] if script != exercise.full_script else exercise
        )
    )


class Verdict(NamedTuple):
    grade: Grade
    oracle: ResultOracle
    """For the database on which the answer is wrong, or else for the visible data."""
    variant: DatasetVariant | None = None
    """The variant of the real data on which the answer is wrong."""
    search: CounterexampleSearch | None = None
    instance: Instance | None = None
    """The generated instance on which the answer is wrong."""


class Grader:
    def __init__(self, datasets: CourseDatasets) -> None:
        self.datasets, self.pools = datasets, InstancePoolCache(datasets)
        self.executor, self.exercise = datasets.executor, datasets.exercise
        self._get_explained_verdict = lru_cache(maxsize=1)(self._explain_verdict)
        self._grades: dict[object, tuple[Answer, Grade]] = {}

    def grade_answer(self, answer: Answer, *, is_preliminary: bool = False) -> Grade:
        """Return the grade of `answer`, with feedback.

        With `is_preliminary` it may lack a counterexample and a fault location, which are slow to
        find. A second call then adds them.
        """
        if not answer:
            return EMPTY_GRADE
        key = tuple(
            (item.kind, normalize_sql(item.code), get_token_keys(item.code)) for item in answer
        )
        if key in self._grades:
            return relocate_fault(*self._grades[key], answer)
        verdict = self._get_explained_verdict(tuple(answer))
        grade = verdict.grade
        is_searchable = grade.reason not in _UNSEARCHABLE_REASONS and grade.table_name != SCHEMA_KEY
        if verdict.instance or (verdict.variant and is_searchable):
            if is_preliminary:
                return replace(grade, is_preliminary=True)
            with self.datasets.limit_search_time(answer):
                grade = self._add_counterexample(answer, verdict)
        # An error quotes the answer's own lines.
        if not (grade.failure or (grade.counterexample and grade.counterexample.grade.failure)):
            self._grades[key] = answer, grade
        return grade

    def build_spec(self) -> ExerciseSpec:
        return spec.build_spec(self.pools)

    def warm_up(self) -> None:
        spec.warm_up_caches(self.pools)

    def judge_answer(self, answer: Answer) -> Verdict:
        """Return the verdict on `answer` from the data alone, without the known mistakes."""
        oracle = self.datasets.visible_oracle
        with self.executor.deadline.attribute_to_answer():
            execution = oracle.run_statements(answer)
        if execution.failure and execution.failure.is_internal:
            message = f"DuckDB failed internally: {execution.failure.first_line}"
            raise CourseError(message, "This is a bug in DuckDB. Write the answer in another way.")
        if not (grade := oracle.grade_with_alternatives(execution)).solved:
            return Verdict(grade, oracle, DatasetVariant.VISIBLE)
        if oracle.reference.has_requests and not execution.has_requests:
            return Verdict(Grade(GradeReason.NO_REQUEST), oracle)
        with self.datasets.limit_search_time(answer):
            return self._search_counterexample(answer, execution, grade)

    def _explain_verdict(self, answer: Answer) -> Verdict:
        """Return the verdict on `answer`, with the feedback that needs no small counterexample."""
        verdict = self.judge_answer(answer)
        if (grade := verdict.grade).reason == GradeReason.SOLVED:
            return verdict
        with self.datasets.limit_search_time(answer):
            mistake = find_known_mistake(self.pools, answer, verdict.oracle)
            grade = add_hints(self.datasets, answer, grade)
        if grade.is_fragile and (mistake or self.executor.course.settings.strict_grading):
            grade = replace(grade, reason=GradeReason.COUNTEREXAMPLE)
        if mistake:
            grade = replace(grade, explanation=mistake.explanation, assumptions=())
        return verdict._replace(grade=grade)

    def _search_counterexample(
        self, answer: Answer, execution: ExecutionResult, grade: Grade
    ) -> Verdict:
        """Return the verdict on `answer`, which is right on the visible data."""
        search = instance = None
        try:
            search = CounterexampleSearch(self.pools.get_pool(answer), answer, execution)
            instance, skip_reason = search.find_failing_instance(), search.skip_reason
        except SearchError as error:
            skip_reason = str(error)
        if (instance or skip_reason) and self._is_constant(answer):
            grade = replace(grade, reason=GradeReason.CONSTANT)
        if search and instance and not search.find_assumptions(instance):
            reason = GradeReason.COUNTEREXAMPLE if grade.solved else grade.reason
            oracle = search.pool.get_oracle(instance)
            return Verdict(replace(grade, reason=reason), oracle, None, search, instance)
        grade, variant = self._grade_on_variants(answer, grade)
        if variant or not (search and instance):
            oracle = self.datasets.oracles[variant or DatasetVariant.VISIBLE]
            skip_reason = skip_reason if grade.solved else ""
            return Verdict(replace(grade, search_skip_reason=skip_reason), oracle, variant)
        # Only once it is shrunk does an instance violate no more assumptions than it must.
        instance = search.shrink_counterexample(instance)
        assumptions = tuple(search.find_assumptions(instance))
        if grade.solved:
            reason = GradeReason.FRAGILE if assumptions else GradeReason.COUNTEREXAMPLE
            grade = replace(grade, reason=reason, assumptions=assumptions)
        return Verdict(grade, search.pool.get_oracle(instance), None, search, instance)

    def _add_counterexample(self, answer: Answer, verdict: Verdict) -> Grade:
        """Return the grade of `verdict` with a small counterexample and the fault's location."""
        grade, _, variant, search, instance = verdict
        if search and instance:
            instance = instance if grade.assumptions else search.shrink_counterexample(instance)
            if grade.reason == GradeReason.COUNTEREXAMPLE and search.is_order_dependent(instance):
                grade = replace(grade, reason=GradeReason.LUCKY_ORDER)
        elif variant:
            with suppress(SearchError):
                execution = self.datasets.visible_oracle.run_statements(answer)
                search = CounterexampleSearch(self.pools.get_pool(answer), answer, execution)
                instance = search.find_small_instance(variant)
        if not (search and instance):
            return grade
        oracle, counterexample = (
            search.pool.get_oracle(instance),
            search.build_counterexample(instance),
        )
        instance_grade = add_side_effect_grade(oracle, answer, counterexample.grade)
        grade = replace(grade, counterexample=replace(counterexample, grade=instance_grade))
        if grade.explanation:
            return grade
        return replace(grade, fault_location=find_fault_location(self.pools, answer, oracle))

    def _grade_on_variants(
        self, answer: Answer, grade: Grade
    ) -> tuple[Grade, DatasetVariant | None]:
        """Return `grade` updated from the other variants, and any on which `answer` fails."""
        # If the solution selects among ties, the row order is tested on the visible data too.
        variants = list(DatasetVariant)[0 if self.datasets.visible_oracle.alternatives else 1 :]
        for variant in variants if grade.solved else ():
            if variant_grade := self.datasets.find_failing_grade(variant, answer):
                is_grading_data = variant == DatasetVariant.GRADING
                grade = build_hidden_data_grade(
                    grade, variant_grade, is_grading_data=is_grading_data
                )
                return grade, variant
        return grade, None

    def _is_constant(self, answer: Answer) -> bool:
        """Return whether the solution reads rows while `answer` reads no table or file."""
        lineage, solution_sql = self.pools.lineage, self.datasets.exercise.solution.code
        codes = [statement.code for statement in answer]
        reads_rows = bool(
            lineage.find_sources([solution_sql])
        ) and not lineage.may_read_only_schema(solution_sql)
        return (
            reads_rows
            and not lineage.find_sources(codes)
            and not lineage.may_read_dynamically(codes)
        )
