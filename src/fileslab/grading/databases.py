"""Build and cache, for each dataset variant, the database state after an exercise's set-up."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from typing import Any

from fileslab.core.models import ExecutionError, SourceLocation, Statement
from fileslab.course.exercises import Exercise
from fileslab.engine.catalog import get_table_oids
from fileslab.execution.database import Database
from fileslab.execution.executor import Executor
from fileslab.execution.replay import replay_setup
from fileslab.generation.data_sources import SetupStep
from fileslab.perturbation.datasets import DatasetVariant
from fileslab.perturbation.row_permutation import compute_table_checksums, reverse_table
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import get_token_keys
from fileslab.sql.statement_info import collect_names, describe_statement, reads_internals

type SetupSegment = tuple[Statement, ...]
"""The set-up statements between two exercises."""
_DATABASES_QUERY = "SELECT database_name FROM duckdb_databases()"


@dataclass
class _SetupState:
    cache_key: object
    """Everything that `database` depends on, except the statements."""
    database: Database
    segments: list[SetupSegment] = field(default_factory=list)
    checksums: list[set[object]] = field(default_factory=list)
    """For each segment, the checksums of the tables that it names, after it has run."""
    steps: list[SetupStep] = field(default_factory=list)
    failure: tuple[SourceLocation, ExecutionError] | None = None
    is_small: bool = True


class ExerciseDatabases:
    """One database per dataset variant, extended incrementally for a script's next exercise."""

    def __init__(self, executor: Executor) -> None:
        self._executor, self._states = executor, dict[DatasetVariant, _SetupState]()

    @contextmanager
    def open_after_setup(self, exercise: Exercise, variant: DatasetVariant) -> Iterator[Database]:
        """Yield a database with only the set-up of `exercise` applied, and roll back on exit."""
        state = self._build_state(exercise, variant)
        with state.database.rollback_scope():
            yield state.database
        _close_if_large(state)

    def warm_up(self, exercise: Exercise, variant: DatasetVariant) -> None:
        """Run the set-up of `exercise` on `variant`, and leave the database open if it is small."""
        if (state := self._build_state(exercise, variant)).is_small:
            state.database.open()

    def get_setup_failure(
        self, exercise: Exercise, variant: DatasetVariant
    ) -> tuple[SourceLocation, ExecutionError] | None:
        """Return the first undeclared error in the set-up of `exercise` on `variant`."""
        return self._build_state(exercise, variant).failure

    def get_setup_steps(self, exercise: Exercise) -> list[SetupStep]:
        """Return the set-up statements of `exercise` that have side effects."""
        return list(self._build_state(exercise, DatasetVariant.VISIBLE).steps)

    def _build_state(self, exercise: Exercise, variant: DatasetVariant) -> _SetupState:
        executor, script = self._executor, exercise.full_script
        segments = [
            script.statements[start:end] for start, end in pairwise([0, *exercise.solution_offsets])
        ]
        dataset = variant.build_dataset(executor.course, exercise.setup)
        cache_key = (
            dataset,
            script.requirements,
            script.reads_request_log,
            reads_internals(script.sql_texts),
        )
        state = self._states.get(variant)
        if (
            not state
            or state.cache_key != cache_key
            or state.segments != segments[: len(state.segments)]
        ):
            state = _SetupState(cache_key, executor.create_database(script, dataset))
            self._states[variant] = state
        if len(state.segments) < len(segments):
            is_reversed = variant == DatasetVariant.REVERSED
            visible_state = (
                self._build_state(exercise, DatasetVariant.VISIBLE) if is_reversed else None
            )
            with executor.deadline.limit(
                executor.course.settings.timeout, SourceLocation(script.path)
            ):
                for segment in segments[len(state.segments) :]:
                    _run_segment(state, segment, visible_state)
            state.is_small = state.database.session.is_cacheable()
            _close_if_large(state)
        return state


get_exercise_databases = cache(ExerciseDatabases)


def _close_if_large(state: _SetupState) -> None:
    """Close a large database, so that its memory is available to the next one."""
    if not state.is_small:
        state.database.close()


def _run_segment(
    state: _SetupState, segment: SetupSegment, visible_state: _SetupState | None
) -> None:
    """Run `segment`, then reverse each table that has the same checksum in `visible_state`."""
    database = state.database
    replayed = replay_setup(database, segment, partial(_run_statement, state))
    table_checksums = compute_table_checksums(
        database.session, collect_names(statement.code for statement in replayed)
    )
    for table, checksum in table_checksums.items():
        if visible_state and checksum in visible_state.checksums[len(state.segments)]:
            database.apply(partial(reverse_table, table=table))
    state.segments.append(segment)
    state.checksums.append(set(table_checksums.values()))


def _run_statement(state: _SetupState, statement: Statement) -> None:
    """Run `statement`, and record in `state` the tables, files and databases that it creates."""
    database, kind = state.database, describe_statement(statement.code).kind
    # Listing the tables takes longer than defining a view or a macro, or than inserting rows.
    is_definition = analyze_dependencies(statement.code).is_lazy
    keeps_tables = kind == "INSERT" or (
        is_definition and "table" not in get_token_keys(statement.code)[:5]
    )

    def take_snapshots() -> list[Mapping[Any, object]]:
        session = database.session
        return [
            {} if keeps_tables else get_table_oids(session),
            database.workspace.scan() if kind in ("COPY", "EXPORT") else {},
            {name: True for (name,) in session.fetch_all(_DATABASES_QUERY)}
            if kind == "ATTACH"
            else {},
        ]

    initial_snapshots = take_snapshots()
    if isinstance(output := database.run(statement), ExecutionError):
        state.failure = state.failure or (
            None
            if statement.error or statement.matches_declared_error(output)
            else (statement.location, output)
        )
    elif statement.kind == "sql":
        created_names = (
            [name for name, version in after.items() if version and before.get(name) != version]
            for before, after in zip(initial_snapshots, take_snapshots(), strict=True)
        )
        state.steps.append(SetupStep(statement, *created_names))
