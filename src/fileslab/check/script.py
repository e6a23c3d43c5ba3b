"""Check one script against its golden. This runs in a worker."""

from collections.abc import Iterator
from dataclasses import replace

from fileslab.check.failures import diagnose_failures
from fileslab.check.goldens import GoldenFile, build_entries, compare_golden, load_golden
from fileslab.check.requests import CheckRequest, CheckResult
from fileslab.check.skipped_entries import merge_skipped_entries
from fileslab.check.ties import apply_golden_ties
from fileslab.core.models import RenderedOutput, Script, ScriptRun, Table, is_markdown
from fileslab.core.results import Diagnostic, FileResult, FileSnapshot
from fileslab.core.text import format_count
from fileslab.course.layout import Course, get_golden_path
from fileslab.course.loading import load_script
from fileslab.execution.executor import Executor
from fileslab.execution.network_dependencies import split_offline_script
from fileslab.execution.requirements import format_skipped_note, get_skip_reason
from fileslab.golden.format import GoldenHeader
from fileslab.perturbation.size_masks import (
    ScriptSizeMasks,
    compute_size_fingerprint,
    has_partial_column_mask,
    run_with_size_masks,
)
from fileslab.sql.compatibility import DUCKDB_VERSION


def check_script(executor: Executor, request: CheckRequest) -> CheckResult:
    """Run the script of `request`, and return the result of comparing it with its golden."""
    course = executor.course
    full_script = load_script(course, request.path)
    if aborted := dict(request.aborted_statements):
        statements = (
            replace(statement, load_error=aborted.get(statement.location, statement.load_error))
            for statement in full_script.statements
        )
        full_script = replace(full_script, statements=tuple(statements))
    if reason := get_skip_reason(course, full_script):
        return CheckResult(FileResult(full_script.path, skip_reason=reason))
    script, skipped_statements = split_offline_script(executor, full_script)
    golden_file = load_script_golden(course, script)
    cached_masks = (
        None
        if request.derive_masks
        else find_cached_masks(script, request.cached_header, golden_file.header)
    )
    run, masks = run_with_size_masks(executor, script, cached_masks)
    run = replace(run, skipped_statements=skipped_statements)
    skip_reason = format_skipped_note(full_script, skipped_statements)
    header = GoldenHeader(DUCKDB_VERSION, compute_size_fingerprint(script), masks)
    if is_markdown(script.path):
        from fileslab.check.markdown_script import check_markdown_run

        file_result, run = check_markdown_run(executor, run)
        summary = file_result.summary
        skip_reason = "; ".join(filter(None, [skip_reason, file_result.skip_reason]))
    elif failures := diagnose_failures(executor, run):
        return CheckResult(FileResult(script.path, failures, skip_reason))
    else:
        file_result, run = _compare_run(
            executor, full_script, run, golden_file, header, request.update_command
        )
        summary = format_count(sum(output is not None for output in run.outputs), "output")
    actual_outputs = (diagnostic.actual for diagnostic in file_result.diagnostics)
    if cached_masks and any(
        isinstance(table, Table) and has_partial_column_mask(table.size_masks)
        for table in actual_outputs
    ):
        # A mask on part of a column is positional, and the rows may have moved.
        return check_script(executor, replace(request, derive_masks=True))
    exercise_count = sum(bool(statement.exercise) for statement in script.statements)
    file_result = replace(
        file_result,
        diagnostics=(*file_result.diagnostics, *_diagnose_missing_tasks(full_script)),
        skip_reason=skip_reason,
        is_partial=any(run.outputs) or (is_markdown(script.path) and bool(script.statements)),
        summary=f"{summary}, {format_count(exercise_count, 'exercise')}"
        if exercise_count
        else summary,
        notes=tuple(_format_mask_notes(run)),
    )
    # A Markdown script has no golden, so no mismatch would reveal that its cached masks are stale.
    cacheable_header = None if is_markdown(script.path) else header
    if not request.include_outputs:
        return CheckResult(file_result, cacheable_header, exercise_count)
    golden_outputs = _get_named_outputs(golden_file)
    return CheckResult(file_result, cacheable_header, exercise_count, run, golden_outputs)


def load_script_golden(course: Course, script: Script) -> GoldenFile:
    """Return the golden of `script`: empty for a Markdown script, whose outputs are inline."""
    if is_markdown(script.path):
        return GoldenFile(FileSnapshot(script.path, None, ""))
    return load_golden(course, get_golden_path(script.path))


def _compare_run(
    executor: Executor,
    full_script: Script,
    run: ScriptRun,
    golden_file: GoldenFile,
    header: GoldenHeader,
    update_command: str,
) -> tuple[FileResult, ScriptRun]:
    """Return the comparison's result, and `run` with its solutions' ties as in `golden_file`."""
    golden_entries = golden_file.entries
    if not run.skipped_statements:
        run = apply_golden_ties(executor, run, golden_entries)
        entries = build_entries(run)
    elif any(run.outputs) or golden_file.parse_error:
        merged = merge_skipped_entries(
            full_script, build_entries(run), run.skipped_statements, golden_entries
        )
        skipped_entries = [
            entry for statement, entry in merged if statement in run.skipped_statements
        ]
        executed_entries = [
            entry
            for entry in golden_entries
            if all(entry is not skipped for skipped in skipped_entries)
        ]
        run = apply_golden_ties(executor, run, executed_entries)
        entries = merge_skipped_entries(
            full_script, build_entries(run), run.skipped_statements, golden_entries
        )
    else:
        return FileResult(full_script.path), run
    file_result = compare_golden(full_script, entries, golden_file, header, update_command)
    if run.skipped_statements and golden_file.parse_error and golden_file.snapshot.text.strip():
        # Regenerating the golden would lose the entries of the skipped statements.
        diagnostic = replace(golden_file.parse_error, hint=f"{update_command} --online")
        file_result = FileResult(full_script.path, (diagnostic,))
    return file_result, run


def find_cached_masks(script: Script, *headers: GoldenHeader | None) -> ScriptSizeMasks | None:
    """Return the size masks of the first of `headers` whose fingerprint matches `script`."""
    expected = compute_size_fingerprint(script)
    return next(
        (header.size_masks for header in headers if header and header.fingerprint == expected), None
    )


def _get_named_outputs(golden_file: GoldenFile) -> dict[str, RenderedOutput]:
    return {entry.name: entry.output for entry in golden_file.entries if entry.name}


def _diagnose_missing_tasks(script: Script) -> Iterator[Diagnostic]:
    for statement in script.statements:
        if statement.exercise and not statement.task:
            hint = f"Add a line above the solution: {statement.directive_prefix} task: ..."
            yield Diagnostic(statement.location, "it has no task", statement, hint=hint)


def _format_mask_notes(run: ScriptRun) -> Iterator[str]:
    for statement, output in run.get_statement_outputs():
        if isinstance(output, Table) and output.size_masks:
            names = [
                f"the sizes in {column.name}" if has_partial_column_mask(masks) else column.name
                for index, column in enumerate(output.columns)
                if (masks := [mask for mask in output.size_masks if mask.column == index])
            ]
            reason = "depends on compressed sizes, which differ between systems"
            yield f"{statement.location}: masked {', '.join(names)} ({reason})"
