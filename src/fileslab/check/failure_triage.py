"""Separate the statements of a Markdown script that fail by themselves from their dependents."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from fileslab.core.models import ExecutionError, Output, ScriptRun, Statement, Table
from fileslab.engine import sandbox
from fileslab.execution.requirements import NO_NETWORK_MESSAGE
from fileslab.sql import ast, ordering
from fileslab.sql.dependencies import Definition, analyze_dependencies, include_definitions
from fileslab.sql.lexer import extract_words, get_token_keys
from fileslab.sql.parser import try_parse
from fileslab.sql.paths import may_overlap_path, normalize_path
from fileslab.sql.statement_info import describe_statement, reads_internals

_FAILED_REASON = "its SQL fails"
_DEPENDENT_REASON = "it depends on line {}, which failed or did not run"
_UNKNOWN_FUNCTION = re.compile(r"Catalog Error: (?!Table with)")
_STATEFUL_COMMANDS = (".import", ".open", ".output", ".once", ".shell", ".system", ".read", ".cd")


@dataclass
class Triage:
    failed: list[Statement] = field(default_factory=list)
    """The statements that fail unexpectedly, and not because an earlier one did."""
    unreliable: dict[Statement, str] = field(default_factory=dict)
    """For each statement whose output may not be the intended one, the reason."""


def triage_failures(run: ScriptRun, shown_row_counts: Mapping[int, int] | None = None) -> Triage:
    """Return which statements of `run` are at fault, and which have unreliable outputs.

    `shown_row_counts` has the number of rows in the table below each fence, by the fence's line.
    """
    triage, taint = Triage(), _Taint()
    triage.unreliable |= dict.fromkeys(run.skipped_statements, f"it {NO_NETWORK_MESSAGE}")
    expected_failures = _find_expected_failures(run)
    for statement, output in run.get_statement_outputs():
        if statement.kind == "reset":
            taint = _Taint()
            continue
        error = output if isinstance(output, ExecutionError) else None
        is_unexpected = bool(error) and statement not in expected_failures
        shown_row_count = (shown_row_counts or {}).get(statement.fence_line)
        if isinstance(output, Table) and output.row_count == shown_row_count:
            taint.confirm_row_count(statement)
        cause_line = taint.find_cause(statement, error)
        if cause_line:
            triage.unreliable[statement] = _DEPENDENT_REASON.format(cause_line)
        elif is_unexpected:
            triage.failed.append(statement)
            triage.unreliable[statement] = _FAILED_REASON
        elif statement.kind == "command":
            triage.unreliable[statement] = f"{statement.code.split()[0]} is not supported"
        has_no_effect = error and is_unexpected and not error.is_recovered
        if has_no_effect or statement.kind == "command":
            cause_line = cause_line or statement.location.line
        if not statement.exercise:
            taint.record(statement, output, cause_line)
    return triage


def _find_expected_failures(run: ScriptRun) -> set[Statement]:
    """Return the statements whose error a directive declares, or the page shows.

    A shown error declares the last error of its class in the fence, and any with the same message.
    """
    expected, messages = set(), dict[tuple[int, str], list[str]]()
    for statement, output in reversed(run.get_statement_outputs()):
        if isinstance(output, ExecutionError) and statement.matches_declared_error(output):
            declared = messages.setdefault((statement.fence_line, output.kind), [])
            shown_count = sum(kind == output.kind for kind, _ in statement.shown_errors)
            if not shown_count or len(declared) < shown_count or output.first_line in declared:
                declared.append(output.first_line)
                expected.add(statement)
    return expected


@dataclass
class _Taint:
    """The state that may differ from what the author intended, with the line that caused it."""

    names: dict[str, int] = field(default_factory=dict)
    incomplete_tables: set[str] = field(default_factory=set)
    """The `names` that are tainted only because rows could not be added to them."""
    paths: dict[str, int] = field(default_factory=dict)
    sections: dict[int, int] = field(default_factory=dict)
    """The sections in which a statement has failed that could have changed anything."""
    extension_line: int = 0
    transaction_line: int = 0
    """That of the failure which may have aborted the current transaction."""
    transaction_writes: list[str] | None = None
    definitions: list[Definition] = field(default_factory=list)

    def find_cause(self, statement: Statement, error: ExecutionError | None) -> int:
        """Return the line of the failure on which `statement` depends, or 0 if there is none."""
        if error and (error.kind == "Parser Error" or error.is_recovered or statement.load_error):
            return 0
        if error and error.kind == "TransactionContext Error" and self.transaction_line:
            return self.transaction_line
        if error and self.extension_line:
            is_extension_error = sandbox.needs_network(error, describe_statement(statement.code))
            if is_extension_error or _UNKNOWN_FUNCTION.match(error.message):
                return self.extension_line
        if not (self.names or self.paths or self.sections):
            return 0
        codes = include_definitions(statement.sql_texts, self.definitions)
        dependencies = list(map(analyze_dependencies, codes))
        names = set[str]().union(*(item.objects for item in dependencies))
        if _is_creation(statement) and not error:
            # A replacement may still read the table that it replaces.
            names -= dependencies[0].target - dependencies[0].tables
        if reads_internals(codes) or any(item.lists_tables for item in dependencies):
            names |= self.names.keys()
        lines = [line for name, line in self.names.items() if name in names]
        lines += [
            line
            for path, line in self.paths.items()
            if any(may_overlap_path(text, path) for item in dependencies for text in item.paths)
        ]
        # A missing setting explains other values, but no error.
        return min(lines, default=0 if error else self.sections.get(statement.section, 0))

    def confirm_row_count(self, statement: Statement) -> None:
        """Clear the table that `statement` reads whole: the page shows that it lacks no rows."""
        query = try_parse(statement.code) if self.incomplete_tables else None
        if isinstance(query, ast.Select) and isinstance(query.from_table, ast.BaseTable):
            is_filtered = query.where_clause or query.qualify or query.get_modifier(ast.Limit)
            is_merged = ordering.is_unordered(query) or ordering.has_aggregate(
                query.select_list, frozenset()
            )
            name = query.from_table.table_name.lower()
            if name in self.incomplete_tables and not (is_filtered or is_merged):
                self.names.pop(name, None)

    def record(self, statement: Statement, output: Output, cause_line: int) -> None:
        """Record what `statement` writes: as tainted by `cause_line`, or as sound if that is 0."""
        if statement.kind == "command" and statement.code.startswith(_STATEFUL_COMMANDS):
            arguments = statement.code.split()[1:]
            self.names |= dict.fromkeys(extract_words(" ".join(arguments)), cause_line)
            self.paths |= {normalize_path(text.strip("'\"")): cause_line for text in arguments}
            self.sections.setdefault(statement.section, cause_line)
        if statement.kind != "sql":
            return
        info, dependencies = (
            describe_statement(statement.code),
            analyze_dependencies(statement.code),
        )
        has_failed = isinstance(output, ExecutionError)
        if info.kind == "TRANSACTION" and not has_failed:
            is_begin = get_token_keys(statement.code)[0] in ("begin", "start")
            self.transaction_writes, self.transaction_line = [] if is_begin else None, 0
        if self.transaction_writes is not None:
            self.transaction_writes += dependencies.target
            if has_failed and cause_line:
                self.transaction_line = self.transaction_line or cause_line
                self.names |= dict.fromkeys(self.transaction_writes, cause_line)
        if dependencies.defines and not has_failed:
            self.definitions.append((dependencies.defines, statement.code))
        if not cause_line:
            is_replaced = not has_failed and (_is_creation(statement) or info.kind == "DROP")
            for name in dependencies.target if is_replaced else ():
                self.names.pop(name, None)
            for path in () if has_failed else dependencies.written_paths:
                self.paths.pop(path, None)
            return
        if (
            has_failed
            and info.kind in ("INSERT", "COPY")
            and info.names.isdisjoint(["conflict", "replace"])
        ):
            self.incomplete_tables |= dependencies.target - self.names.keys()
        else:
            self.incomplete_tables -= dependencies.target
        self.names |= dict.fromkeys(dependencies.target, cause_line)
        self.paths |= dict.fromkeys(dependencies.written_paths, cause_line)
        if has_failed and info.kind == "LOAD":
            self.extension_line = self.extension_line or cause_line
        elif (
            has_failed
            and info.kind in ("SET", "PRAGMA", "CALL", "UNKNOWN")
            and not dependencies.target
        ):
            self.sections.setdefault(statement.section, cause_line)


def _is_creation(statement: Statement) -> bool:
    kinds = ("CREATE", "ATTACH", "SET", "PREPARE")
    return statement.kind == "sql" and describe_statement(statement.code).kind in kinds
