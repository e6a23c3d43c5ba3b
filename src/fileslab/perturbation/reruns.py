"""Rerun a script under one perturbation, and keep the outputs that can be compared."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace

from fileslab.core.models import (
    Output,
    RowLimit,
    Script,
    ScriptRun,
    SourceLocation,
    Statement,
    Table,
)
from fileslab.engine.separators import normalize_separators
from fileslab.engine.session import Session
from fileslab.execution.executor import Executor
from fileslab.execution.replay import replay_setup
from fileslab.perturbation.environment import EnvironmentPerturbation
from fileslab.perturbation.row_order import (
    REVERSED_ORDER,
    SHUFFLED_ORDER,
    TIE_DIRECTIONS,
    VIRTUAL_COLUMNS,
    RowOrder,
)
from fileslab.sql import ordering
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.parser import (
    RewriteError,
    parse_expression,
)
from fileslab.sql.rewrite import rewrite_statement
from fileslab.sql.statement_info import collect_names, describe_statement

type Cause = tuple[str, str]
"""The `message` and the `hint` of a diagnostic."""
type Perturbation = Cause | EnvironmentPerturbation | RowOrder
"""The change that a rerun applies."""
type SqlRewrite = Callable[[str], str]
"""A function that rewrites a statement's SQL."""

# These functions and columns expose the text of statements, which a rerun rewrites.
_SQL_TEXT_NAMES = frozenset(
    {"current_query", "duckdb_logs", "duckdb_logs_parsed"}
    | {"sql", "definition", "view_definition", "macro_definition"}
)
_INSERTION_ORDER_QUERY = "SELECT current_setting('preserve_insertion_order')"
_MACROS_QUERY = """SELECT function_name, macro_definition FROM duckdb_functions()
    WHERE function_type = 'macro' AND NOT internal ORDER BY function_oid"""


@dataclass(frozen=True)
class Rerun:
    perturbation: Perturbation
    outputs: Mapping[int, Output]
    """The outputs that can be compared with the baseline, by statement index."""
    unaudited_indexes: Set[int] = frozenset()
    """The statements that could not be run with the perturbation."""


def rerun_environment(
    executor: Executor,
    baseline: ScriptRun,
    limits: Mapping[int, RowLimit],
    perturbation: EnvironmentPerturbation,
    prelude_stride: int = 1,
) -> Iterator[Rerun]:
    """Yield a rerun of `baseline` for every `prelude_stride`th prelude of `perturbation`."""
    script = baseline.script
    script_macros = {
        name for code in script.sql_texts for name in analyze_dependencies(code).defines
    }
    rewrites = [[perturbation.apply]] * len(script.statements)
    for prelude in perturbation.build_preludes(script)[::prelude_stride]:
        codes = [code for code in prelude if not analyze_dependencies(code).defines & script_macros]
        yield rerun_script(executor, baseline, limits, perturbation, codes, rewrites)


def rerun_row_orders(
    executor: Executor, baseline: ScriptRun, limits: Mapping[int, RowLimit]
) -> Iterator[Rerun]:
    """Yield a rerun of `baseline` for each direction in which unordered rows can be sorted."""
    # Reordering makes a scan read more, which would change a script's count of HTTP requests.
    input_orders, thread_count = (
        (("", ""), 1)
        if baseline.script.reads_request_log
        else ((REVERSED_ORDER, SHUFFLED_ORDER), 4)
    )
    row_orders = list(_collect_row_orders(executor, baseline.script))
    for tie_direction, input_order, prelude in zip(
        TIE_DIRECTIONS, input_orders, [[], [f"SET threads = {thread_count}"]], strict=True
    ):
        rewrites = [
            list(
                _build_rewrites(
                    replace(order, tie_direction=tie_direction, input_order=input_order)
                )
            )
            for order in row_orders
        ]
        yield rerun_script(executor, baseline, limits, RowOrder(tie_direction), prelude, rewrites)


def _collect_row_orders(executor: Executor, script: Script) -> Iterator[RowOrder]:
    """Yield a `RowOrder` for each statement of `script`, with the settings and macros in effect."""
    order, state_keywords = RowOrder(""), {"preserve_insertion_order", "macro", "function"}
    has_default_state, is_stale = not state_keywords & collect_names(script.sql_texts), False
    with executor.open_database(script) as database:
        for statement in script.statements:
            names = collect_names(statement.sql_texts)
            if is_stale and not (
                state_keywords & names and describe_statement(statement.code).returns_no_rows
            ):
                order, is_stale = _refresh_row_order(database.session, order), False
            yield replace(order, virtual_columns=VIRTUAL_COLUMNS & names)
            if not has_default_state and replay_setup(database, [statement]):
                is_stale |= bool(state_keywords & names)


def _refresh_row_order(session: Session, order: RowOrder) -> RowOrder:
    """Return `order` with the aggregate macros and the insertion order setting of `session`."""
    macros = frozenset[str]()
    for name, body in session.fetch_all(_MACROS_QUERY):
        with suppress(RewriteError):
            if ordering.has_aggregate(parse_expression(body), macros):
                macros |= {name.lower()}
    return replace(
        order,
        aggregate_macros=macros,
        scans_are_unordered=session.fetch_all(_INSERTION_ORDER_QUERY) == [(False,)],
    )


def _build_rewrites(order: RowOrder) -> Iterator[SqlRewrite]:
    """Yield the rewrite for `order`, then a fallback that projects its virtual columns, if any.

    A subquery around a table hides the table's virtual columns unless it projects them.
    """
    yield replace(order, virtual_columns=frozenset()).rewrite_queries
    if order.virtual_columns:
        yield order.rewrite_queries


def rerun_script(
    executor: Executor,
    baseline: ScriptRun,
    limits: Mapping[int, RowLimit],
    perturbation: Perturbation,
    prelude: Sequence[str],
    rewrites: Sequence[Sequence[SqlRewrite]] = (),
) -> Rerun:
    """Run `prelude`, then the script, using the first of each statement's `rewrites` that works."""
    rewrites = rewrites or [[str]] * len(baseline.script.statements)
    script, offset = baseline.script, len(prelude)
    prelude_statements = [Statement(SourceLocation(script.path), code) for code in prelude]
    candidates = [
        list(_apply_rewrites(*pair)) for pair in zip(script.statements, rewrites, strict=True)
    ]
    while True:
        statements = [
            remaining[0] if remaining else original
            for remaining, original in zip(candidates, script.statements, strict=True)
        ]
        perturbed_script = replace(script, statements=(*prelude_statements, *statements))
        shifted_limits = {index + offset: limit for index, limit in limits.items()}
        outputs = executor.run(perturbed_script, shifted_limits)[offset:]
        if isinstance(perturbation, EnvironmentPerturbation) and perturbation.changes_separators:
            root = executor.get_workspace().root
            outputs = tuple(normalize_separators(output, root) for output in outputs)
        failed_indexes = [
            index
            for index, output in enumerate(outputs)
            if statements[index] != script.statements[index]
            and not _has_same_layout(baseline.outputs[index], output)
        ]
        if not failed_indexes:
            unaudited_indexes = {
                index for index, remaining in enumerate(candidates) if not remaining
            }
            return build_rerun(perturbation, baseline, dict(enumerate(outputs)), unaudited_indexes)
        for index in failed_indexes:
            del candidates[index][0]
            if describe_statement(statements[index].code).effect and not statements[index].exercise:
                # Later statements may have failed only because this one did.
                break


def _apply_rewrites(statement: Statement, rewrites: Sequence[SqlRewrite]) -> Iterator[Statement]:
    if (
        not statement.sql_texts
        or statement.error
        or describe_statement(statement.code).kind == "EXPLAIN"
    ):
        yield statement
    elif not any(describe_statement(code).has_dynamic_sql for code in statement.sql_texts):
        for rewrite in rewrites:
            with suppress(RewriteError):
                yield rewrite_statement(statement, rewrite)


def _has_same_layout(expected: Output, actual: Output) -> bool:
    if isinstance(expected, Table) and isinstance(actual, Table):
        return len(expected.columns) == len(actual.columns)
    return type(expected) is type(actual)


def build_rerun(
    perturbation: Perturbation,
    baseline: ScriptRun,
    outputs: Mapping[int, Output],
    unaudited_indexes: Set[int],
) -> Rerun:
    """Return a rerun with the `outputs` that can be compared with `baseline`.

    An output of a different shape counts as unaudited: the perturbation may have broken the SQL.
    """
    for index, output in outputs.items():
        exposes_sql = isinstance(perturbation, RowOrder) and _SQL_TEXT_NAMES & collect_names(
            baseline.script.statements[index].sql_texts
        )
        expected = baseline.outputs[index]
        if not _has_same_layout(expected, output) or (exposes_sql and expected != output):
            unaudited_indexes |= {index}
    comparable = {index: outputs[index] for index in outputs.keys() - unaudited_indexes}
    return Rerun(perturbation, comparable, unaudited_indexes)
