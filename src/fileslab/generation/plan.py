"""The generation plan: which sources get generated rows, and which the setup derives from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from fileslab.core.models import Statement
from fileslab.generation.data_sources import DataSource, SetupLineage
from fileslab.perturbation.records import is_record_file
from fileslab.sql import ast
from fileslab.sql.rewrite import parse_queries

RECORD_READERS = ("read_csv", "read_json", "read_ndjson", "read_parquet", "parquet_scan")
"""The table functions that return one row per record of a file."""


@dataclass(frozen=True)
class GenerationPlan:
    direct_sources: tuple[DataSource, ...]
    """The sources that the solution and the answer read directly."""
    roots: tuple[DataSource, ...]
    """The sources that get generated rows."""
    derived: tuple[DataSource, ...]
    """The sources that are recomputed by rerunning their setup step."""
    rules: tuple[Statement, ...]
    """The exercise's rules that read only sources in this plan."""

    @property
    def sources(self) -> tuple[DataSource, ...]:
        return self.roots + self.derived


def build_generation_plan(
    lineage: SetupLineage, direct_sources: Sequence[DataSource], rules: Sequence[Statement]
) -> GenerationPlan:
    """Return the plan that provides `direct_sources`, with those of `rules` that apply to it."""
    available = {
        ancestor for source in direct_sources for ancestor in (source, *source.get_ancestors())
    }

    def is_available(source: DataSource) -> bool:
        return source in available or (
            source.is_derivable and all(map(is_available, source.dependencies))
        )

    rule_sources = {rule: lineage.find_sources([rule.code]) for rule in rules}
    rule_sources = {
        rule: sources
        for rule, sources in rule_sources.items()
        if sources and all(map(is_available, sources))
    }
    required = {
        *direct_sources,
        *(source for sources in rule_sources.values() for source in sources),
    }
    derived: set[DataSource] = set()
    while newly_derived := [
        source for source in required - derived if _should_derive(lineage, source, required)
    ]:
        derived.update(newly_derived)
        required.update(*(source.dependencies for source in newly_derived))
    return GenerationPlan(
        tuple(direct_sources),
        tuple(source for source in lineage.sources if source in required - derived),
        tuple(sorted(derived, key=lambda source: (source.step_indexes, source.name))),
        tuple(rule_sources),
    )


def has_duplicate_roots(plan: GenerationPlan, solution_plan: GenerationPlan) -> bool:
    """Return whether a root that `plan` adds to `solution_plan` duplicates another root's data.

    That happens if the answer reads a file instead of a table that cannot be kept in sync with it.
    """
    added_roots = [source for source in plan.roots if source not in solution_plan.roots]
    return any(
        not (added.table and other.table)
        and (added in other.get_ancestors() or other in added.get_ancestors())
        for added in added_roots
        for other in plan.roots
    )


def _should_derive(lineage: SetupLineage, source: DataSource, required: set[DataSource]) -> bool:
    """Return whether to recompute `source`, which preserves every invariant of its setup step.

    A plain copy of a file is faster to fill directly, if no other `required` source needs the file.
    """
    if not source.is_derivable:
        # Several files can't be filled directly, and an approximation is better than none.
        return len(source.files) > 1 and len(source.step_indexes) == 1 and bool(source.dependencies)
    if not source.table or any(
        dependency.table or dependency.step_indexes for dependency in source.dependencies
    ):
        return True
    others = required - {source}
    if any(
        ancestor in source.dependencies
        for other in others
        for ancestor in (other, *other.get_ancestors())
    ):
        return True
    is_readable = len(source.dependencies) == 1 and is_record_file(source.dependencies[0].name)
    return is_readable and not _is_plain_copy(lineage.steps[source.step_indexes[0]].statement.code)


def _is_plain_copy(sql: str) -> bool:
    """Return whether `sql` only selects, and perhaps casts, columns of one file."""
    match parse_queries(sql):
        case [ast.Select() as query]:
            items = (
                item.child if isinstance(item, ast.Cast) else item for item in query.select_list
            )
            is_plain = all(isinstance(item, ast.Star | ast.ColumnRef) for item in items)
            return is_plain and get_reader_name(query.from_table) in RECORD_READERS
    return False


def get_reader_name(table: ast.TableRef) -> str:
    """Return the function that reads `table` if it is a file, or "" if it can't be one."""
    if isinstance(table, ast.TableFunction):
        return table.function.name.removesuffix("_auto")
    return RECORD_READERS[0] if isinstance(table, ast.BaseTable) else ""
