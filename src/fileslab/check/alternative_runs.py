"""Find the other results that a statement may rightly give, by rerunning its page on demand."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cache, cached_property

from fileslab.core.models import Output, ScriptRun, Statement, Table
from fileslab.execution.executor import Executor
from fileslab.golden.compare import are_outputs_equal
from fileslab.golden.masks import mask_output
from fileslab.markdown.alignment import Alignment, align_table
from fileslab.markdown.shown_cells import render_cell
from fileslab.perturbation.environment import ENVIRONMENT_PERTURBATIONS, EnvironmentPerturbation
from fileslab.perturbation.reruns import Rerun, rerun_environment, rerun_row_orders, rerun_script
from fileslab.sql import ast, ordering
from fileslab.sql.parser import try_parse
from fileslab.sql.rewrite import find_nodes
from fileslab.sql.statement_info import describe_statement

# A coin toss gives the same value in all of these and the first run once in 4,096 times.
_RANDOM_RERUN_COUNT = 12
# Every sixth of the clock's preludes still reaches another hour, weekday, month and year.
_PRELUDE_STRIDE = 6
# Their results depend on the build in more columns than a perturbation imitates.
_MACHINE_FUNCTIONS = frozenset(
    {"duckdb_extensions", "duckdb_memory", "database_size", "pragma_database_size"}
    | {"storage_info", "pragma_storage_info", "pragma_version"}
)
_UTC_OFFSET = re.compile(r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?([-+]\d\d(?::?\d\d)?)")


class AlternativeRuns:
    def __init__(self, executor: Executor, run: ScriptRun, shown_fences: Set[int]) -> None:
        """Only statements with an effect, or in a fence of `shown_fences`, are rerun."""
        pairs = [
            (statement, output)
            for statement, output in run.get_statement_outputs()
            if statement.fence_line <= max(shown_fences, default=0)
            if statement.fence_line in shown_fences or _may_have_effect(statement)
        ]
        script = replace(run.script, statements=tuple(statement for statement, _ in pairs))
        self._executor, self._run = executor, ScriptRun(script, tuple(out for _, out in pairs))
        self._indexes = {statement: index for index, statement in enumerate(script.statements)}
        self._get_reruns = cache(self._rerun_environment)

    def find_volatility(self, statement: Statement, *, is_thorough: bool) -> str:
        """Return how the output of `statement` depends on more than its page, or "".

        With `is_thorough`, even a coin toss that an earlier statement has stored is detected.
        """
        preceding = self._run.script.statements[: self._indexes[statement]]
        codes = [item.code for item in preceding if item.sql_texts and _may_have_effect(item)]
        perturbations = sorted(
            (
                perturbation
                for perturbation in ENVIRONMENT_PERTURBATIONS
                if perturbation.find_affected_name([*codes, *statement.sql_texts])
            ),
            key=lambda perturbation: not perturbation.find_affected_name(statement.sql_texts),
        )
        for perturbation in perturbations:
            is_direct = perturbation.find_affected_name(statement.sql_texts)
            is_repeated = (is_thorough or is_direct) and perturbation.source == "randomness"
            for attempt in range(_RANDOM_RERUN_COUNT if is_repeated else 1):
                reruns = self._get_reruns(perturbation, attempt)
                if any(self._has_changed(statement, rerun) for rerun in reruns):
                    return f"it depends on {perturbation.source}"
        return ""

    def realign(self, alignment: Alignment, statement: Statement) -> Alignment:
        """Return `alignment` with the freedom of row order that DuckDB has.

        If it is current without the effects of earlier sections, return that one instead: a reader
        who starts there sees that result.
        """
        if alignment.is_current:
            return alignment
        shown, actual = alignment.shown, alignment.actual
        groups = self._find_tie_groups(statement, actual)
        if (alignment := align_table(shown, actual, statement, groups)).is_current:
            return alignment
        for table in self._run_in_isolation(statement):
            same_groups = groups if len(table.rows) == len(groups) else ()
            if (isolated := align_table(shown, table, statement, same_groups)).is_current:
                return isolated
        return alignment

    def explain_difference(self, alignment: Alignment, statement: Statement) -> str:
        """Return why the stale `alignment` need not be the page's fault, or ""."""
        if reason := self.find_volatility(statement, is_thorough=True):
            return reason
        shown, actual = alignment.shown, alignment.actual
        info = describe_statement(statement.code)
        if "glob" in info.calls and not actual.rows:
            return "it lists files that are not among the inputs"
        if info.kind == "UNKNOWN" or info.calls & _MACHINE_FUNCTIONS:
            return "it depends on the machine"
        offsets = set(_UTC_OFFSET.findall(" ".join(text for row in shown.rows for text in row)))
        if offsets != {"+00"} and self._has_changed(statement, self._time_zone_rerun):
            return "it depends on the time zone of the machine"
        variants = self._get_order_variants(statement)
        has_same_size = alignment.column_indexes is not None and alignment.has_same_rows
        if has_same_size and any(_count_rows(table) != _count_rows(actual) for table in variants):
            # The order in which rows arrive picks rows for a LIMIT, or the order inside a list.
            values = {
                (index, _sort_words(render_cell(cell)))
                for table in [actual, *variants]
                for row in table.rows
                for index, cell in enumerate(row)
            }
            stale_values = {
                ((alignment.column_indexes or ())[position], _sort_words(shown.rows[row][position]))
                for row, position in alignment.stale_cells
            }
            if find_nodes(statement.code, ast.Limit) or stale_values <= values:
                return "it depends on a row order that DuckDB does not guarantee"
        return ""

    def _rerun_environment(
        self, perturbation: EnvironmentPerturbation, attempt: int
    ) -> list[Rerun]:
        return list(rerun_environment(self._executor, self._run, {}, perturbation, _PRELUDE_STRIDE))

    @cached_property
    def _time_zone_rerun(self) -> Rerun:
        cause = "depends on the time zone", ""
        return rerun_script(
            self._executor, self._run, {}, cause, ["SET TimeZone = 'Pacific/Chatham'"]
        )

    @cached_property
    def _row_order_reruns(self) -> list[Rerun]:
        return list(rerun_row_orders(self._executor, self._run, {}))

    def _has_changed(self, statement: Statement, rerun: Rerun) -> bool:
        index = self._indexes[statement]
        baseline, output = self._run.outputs[index], rerun.outputs.get(index)
        if not (baseline and output):
            return False
        if isinstance(baseline, Table) and isinstance(output, Table):
            output = replace(output, columns=baseline.columns, size_masks=baseline.size_masks)
        expected, actual = (mask_output(statement, item) for item in (baseline, output))
        return not are_outputs_equal(expected, actual, statement)

    def _get_order_variants(self, statement: Statement) -> list[Table]:
        index = self._indexes[statement]
        return _get_tables([rerun.outputs.get(index) for rerun in self._row_order_reruns])

    def _find_tie_groups(self, statement: Statement, actual: Table) -> list[int]:
        """Return a group number for each row of `actual`. Rows in one group have no fixed order."""
        variants, query = self._get_order_variants(statement), try_parse(statement.code)
        is_sorted = bool(query and ordering.get_sort_keys(query))
        has_same_rows = all(_count_rows(table) == _count_rows(actual) for table in variants)
        if statement.any_order or not (is_sorted or (variants and has_same_rows)):
            return [0] * len(actual.rows)
        if not has_same_rows:
            return list(range(len(actual.rows)))
        # A group ends where every variant has had the same rows so far.
        groups, group, balances = [], 0, [Counter[object]() for _ in variants]
        for index, row in enumerate(actual.rows):
            groups.append(group)
            for balance, table in zip(balances, variants, strict=True):
                for key, step in (row, 1), (table.rows[index], -1):
                    balance[key] += step
                    if not balance[key]:
                        del balance[key]
            group += not any(balances)
        return groups

    def _run_in_isolation(self, statement: Statement) -> Iterator[Table]:
        """Yield the results of `statement` without earlier sections, settings or fences."""
        script = self._run.script
        preceding = script.statements[: self._indexes[statement] + 1]
        in_section = tuple(item for item in preceding if item.section == statement.section)
        in_fence = tuple(item for item in in_section if item.fence_line == statement.fence_line)
        # Within a section, only a fence that creates its own data is independent of the others.
        is_standalone = any(describe_statement(item.code).kind == "CREATE" for item in in_fence)
        with_default_settings = tuple(
            item
            for item in preceding
            if item.section == statement.section or describe_statement(item.code).kind != "SET"
        )
        variants = [in_section, with_default_settings, *([in_fence] if is_standalone else [])]
        for statements in dict.fromkeys(variants):
            if statements != preceding:
                outputs = self._executor.run(replace(script, statements=statements))
                yield from _get_tables(outputs[-1:])


def _may_have_effect(statement: Statement) -> bool:
    return statement.kind != "sql" or bool(describe_statement(statement.code).effect)


def _get_tables(outputs: Sequence[Output]) -> list[Table]:
    return [output.to_cli_table() for output in outputs if isinstance(output, Table)]


def _count_rows(table: Table) -> Counter[object]:
    return Counter(table.rows)


def _sort_words(text: str) -> tuple[str, ...]:
    return tuple(sorted(re.findall(r"\w+", text)))
