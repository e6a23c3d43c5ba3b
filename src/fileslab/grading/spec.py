"""Build the specification that a learner sees before answering. This module runs in a worker."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from fileslab.engine import catalog
from fileslab.grading.counterexamples import warm_up_search
from fileslab.grading.grade import MAX_PREVIEW_ROWS, ExerciseSpec
from fileslab.grading.instance_pool import InstancePoolCache, SearchError
from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind, Origin
from fileslab.perturbation.datasets import DatasetVariant


def build_spec(pools: InstancePoolCache) -> ExerciseSpec:
    """Return the inputs, expected result and constraints of the exercise of `pools`."""
    datasets = pools.datasets
    grade = datasets.visible_oracle.grade_execution(datasets.visible_oracle.reference)
    assert grade.expected
    with datasets.open_database(DatasetVariant.VISIBLE) as database:
        columns = catalog.get_column_names(database.session)
        signatures = database.workspace.scan()
    tables = tuple(
        sorted((catalog.format_short_name(path), (*names,)) for path, names in columns.items())
    )
    files = tuple(
        sorted(path for path, signature in signatures.items() if signature and path[0] != ".")
    )
    preview = replace(grade.expected, rows=grade.expected.rows[:MAX_PREVIEW_ROWS], digest=None)
    is_ordered = len(datasets.visible_oracle.expected[grade.table_name].tie_groups) > 1
    constraints = tuple(dict.fromkeys(_iter_constraints(pools)))
    row_count = grade.expected.row_count
    return ExerciseSpec(
        tables,
        files,
        preview,
        row_count,
        grade.table_name,
        grade.required_names,
        is_ordered,
        constraints,
        datasets.executor.course.settings.strict_grading,
    )


def warm_up_caches(pools: InstancePoolCache) -> None:
    """Precompute the databases and solution results that grading the next answer will need."""
    datasets = pools.datasets
    datasets.visible_oracle.is_nondeterministic()
    for variant in datasets.oracles:
        datasets.has_variant(variant)
        datasets.databases.warm_up(datasets.exercise, variant)
    with suppress(SearchError):
        warm_up_search(pools.get_pool())


def _iter_constraints(pools: InstancePoolCache) -> Iterator[ConstraintInfo]:
    described = ConstraintKind.DESCRIBED
    for statement in pools.datasets.exercise.rules:
        yield ConstraintInfo(described, values=(statement.rule,), origin=Origin.RULE)
    with suppress(SearchError):
        pool = pools.get_pool()
        for source in pool.plan.roots:
            for constraint in source.table.constraints if source.table else ():
                columns = tuple(constraint.columns)
                if constraint.kind == "NOT NULL":
                    yield ConstraintInfo(
                        ConstraintKind.NOT_NULL, source.name, columns, (), Origin.DECLARED
                    )
                else:
                    text = constraint.text or f"{constraint.kind}({', '.join(columns)})"
                    yield ConstraintInfo(described, source.name, (), (text,), Origin.DECLARED)
        inferred = (constraint.info for constraint in pool.model.conservative.constraints)
        yield from (info for info in inferred if info.origin != Origin.DECLARED)
