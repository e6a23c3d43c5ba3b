"""Diagnose execution failures of a script, independently of its golden."""

from collections.abc import Iterator
from dataclasses import replace

from fileslab.check.failure_triage import Triage
from fileslab.check.missing_table_hints import build_missing_table_hint
from fileslab.core.errors import suggest_closest
from fileslab.core.models import SERVER_URL, ExecutionError, Output, ScriptRun, Statement, Table
from fileslab.core.results import Diagnostic
from fileslab.core.spans import format_failure
from fileslab.engine import sandbox
from fileslab.execution.executor import Executor
from fileslab.execution.file_hints import format_file_hints
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.lexer import get_token_keys, get_top_level_tokens
from fileslab.sql.statement_info import describe_statement

_MAX_CAUSE_HINTS = 3
"""For one page. Each searches the course's files."""


def diagnose_failures(executor: Executor, run: ScriptRun) -> tuple[Diagnostic, ...]:
    """Return diagnostics for the statements of `run` that fail or violate a directive.

    Call it directly after the run, while the run's files still exist.
    """
    diagnostics: list[Diagnostic] = []
    for statement, output in run.get_statement_outputs():
        is_declared = isinstance(output, ExecutionError) and statement.matches_declared_error(
            output
        )
        diagnostics += [] if is_declared else _check_statement(statement, output)
        if not is_declared and (hint := _find_cause_hint(executor, run, output)):
            # Later failures are most likely consequences of this one.
            return (*diagnostics[:-1], replace(diagnostics[-1], hint=hint, suggested_directive=""))
    return tuple(diagnostics)


def diagnose_independent_failures(
    executor: Executor, run: ScriptRun, triage: Triage
) -> Iterator[Diagnostic]:
    """Yield diagnostics for the statements of a Markdown script that `triage` finds at fault."""
    hint_count = 0
    for statement, output in run.get_statement_outputs():
        if statement in triage.failed:
            [diagnostic] = _check_statement(statement, output)
            hint_count += 1
            hint = _find_cause_hint(executor, run, output) if hint_count <= _MAX_CAUSE_HINTS else ""
            if statement.load_error:
                message, _, hint = statement.load_error.partition("\n")
                diagnostic = replace(diagnostic, notes=(message,))
            yield replace(diagnostic, hint=hint, suggested_directive="") if hint else diagnostic
        elif not (statement in triage.unreliable or isinstance(output, ExecutionError)):
            yield from _check_statement(statement, output)


def _find_cause_hint(executor: Executor, run: ScriptRun, output: Output) -> str:
    """Return a hint if `output` is an error about a file or table that exists elsewhere."""
    if not isinstance(output, ExecutionError):
        return ""
    return format_file_hints(executor.course, run.script, output) or build_missing_table_hint(
        executor.course, run.script, output
    )


def _check_statement(statement: Statement, output: Output) -> Iterator[Diagnostic]:
    """Yield the diagnostics of `statement`, whose `output` is not a declared error."""
    if isinstance(output, ExecutionError):
        yield _diagnose_undeclared_error(statement, output)
    elif statement.error:
        message = f"should fail with {statement.error}, but succeeded"
        hint = "Make it fail again, or remove its error directive."
        yield Diagnostic(statement.location, message, statement, hint=hint)
    else:
        yield from _check_masked_columns(statement, output)
        if statement.exercise and statement.kind == "sql" and output is None:
            yield from _check_gradable(statement)


def _check_gradable(solution: Statement) -> Iterator[Diagnostic]:
    """Yield a diagnostic if `solution`, which has no output, changes nothing that is graded."""
    kind, keys = describe_statement(solution.code).kind, get_token_keys(solution.code)
    is_macro = analyze_dependencies(solution.code).is_lazy and "view" not in keys[:6]
    is_export = kind == "COPY" and "to" in (
        token.key for token in get_top_level_tokens(solution.code)
    )
    if is_macro or is_export or kind in ("SET", "PREPARE", "EXPORT", "ATTACH"):
        message = (
            "no answer can be graded: the solution has no result, and changes no table or schema"
        )
        hint = (
            f"Add a query that uses what it makes: {solution.directive_prefix} verify: SELECT ..."
        )
        yield Diagnostic(solution.location, message, solution, hint=hint)


def _diagnose_undeclared_error(statement: Statement, error: ExecutionError) -> Diagnostic:
    message, directive = "failed", f"{statement.directive_prefix} error: {error.kind}"
    hint = f"If it is meant to fail, put above it: {directive}"
    if statement.error:
        message = f"should fail with {statement.error}, but failed in another way"
        hint, directive = f"If this is the error you mean, declare it: {directive}", ""
    denied_path = sandbox.get_denied_path(error)
    if denied_path.startswith(SERVER_URL):
        directive = "--| needs: server"
        hint = f"To have this address served, add to the script: {directive}"
    elif statement.kind == "sql" and sandbox.needs_network(
        error, describe_statement(statement.code)
    ):
        directive = "--| needs: network"
        hint = f"For real URLs and extensions, add {directive} and run with --online."
    elif denied_path:
        hint, directive = "A script sees only its inputs and out/. Put the file in data/.", ""
    notes = format_failure(error).split("\n")
    return Diagnostic(
        statement.location,
        message,
        statement,
        tuple(notes),
        hint=hint,
        suggested_directive=directive,
    )


def _check_masked_columns(statement: Statement, output: Output) -> Iterator[Diagnostic]:
    names = [column.name for column in output.columns] if isinstance(output, Table) else []
    for name in statement.mask:
        if name.lower() not in map(str.lower, names):
            hint = suggest_closest(name, names) if names else "It has no result: remove the mask."
            message = f"mask: there is no column {name}"
            yield Diagnostic(statement.location, message, statement, hint=hint)
