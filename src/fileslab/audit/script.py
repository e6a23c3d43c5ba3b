"""Audit the outputs and the exercises of one script. This runs in a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fileslab.audit import diagnosis
from fileslab.audit.exercise_validation import (
    format_waiver_hint,
    validate_rule,
    validate_sql_exercise,
)
from fileslab.audit.mutants import score_mutants
from fileslab.audit.perturbations import run_perturbations
from fileslab.audit.python_exercise_validation import validate_python_exercise
from fileslab.check.failure_triage import triage_failures
from fileslab.check.failures import diagnose_failures
from fileslab.check.markdown_script import find_new_failures
from fileslab.check.script import find_cached_masks, load_script_golden
from fileslab.core.models import (
    Output,
    RenderedOutput,
    ScriptRun,
    Statement,
    Table,
    TextOutput,
    is_markdown,
)
from fileslab.core.results import Diagnostic, FileResult, MutantScore
from fileslab.core.text import format_count
from fileslab.course.exercises import extract_exercises
from fileslab.course.loading import load_script
from fileslab.execution.executor import Executor
from fileslab.execution.network_dependencies import split_offline_script
from fileslab.execution.requirements import format_skipped_note, get_skip_reason
from fileslab.golden.compare import are_outputs_equal
from fileslab.golden.masks import mask_output
from fileslab.grading.grader import get_grader
from fileslab.grading.python_grader import PythonGrader
from fileslab.grading.tie_equivalence import is_tie_equivalent
from fileslab.perturbation.environment import EnvironmentPerturbation
from fileslab.perturbation.reruns import Cause, Perturbation, Rerun
from fileslab.perturbation.row_order import RowOrder
from fileslab.perturbation.size_masks import get_row_limits, run_with_size_masks

_EMPTY_OUTPUT = TextOutput("text", "")


def audit_script(executor: Executor, path: str) -> FileResult:
    """Audit the script `path` for unstable outputs and invalid exercises, and return the result."""
    course = executor.course
    script = load_script(course, path)
    if reason := get_skip_reason(course, script):
        return FileResult(path, skip_reason=reason)
    script, skipped_statements = split_offline_script(executor, script)
    header = load_script_golden(course, script).header
    baseline, masks = run_with_size_masks(executor, script, find_cached_masks(script, header))
    if is_markdown(path):
        triage = triage_failures(baseline)
        failures, waived = (
            tuple(find_new_failures(executor, baseline, triage)[0]),
            triage.unreliable,
        )
        statements = (replace(s, skip_audit=True) if s in waived else s for s in script.statements)
        baseline = replace(
            baseline, script=(script := replace(script, statements=tuple(statements)))
        )
    else:
        failures = diagnose_failures(executor, baseline)
    if failures:
        return FileResult(path, failures)
    reruns = list(run_perturbations(executor, baseline, get_row_limits(script, masks)))
    violations = [
        violation
        for statement, output in baseline.get_statement_outputs()
        if statement.rule
        for violation in validate_rule(statement, output)
    ]
    exercises, unsearched_ids = extract_exercises(script), list[str]()
    scores: list[MutantScore] = []
    for exercise in exercises:
        if isinstance(grader := get_grader(executor, exercise), PythonGrader):
            violations += validate_python_exercise(grader)
        else:
            violations += (problems := list(validate_sql_exercise(grader, unsearched_ids)))
            scores += [] if problems else [score_mutants(grader)]
    unaudited = {script.statements[index] for rerun in reruns for index in rerun.unaudited_indexes}
    locations = sorted(
        {statement.location for statement in unaudited if not statement.skip_audit},
        key=lambda location: (location.path, location.line),
    )
    unaudited_note = (
        f"not audited, since its SQL can't be rewritten: {', '.join(map(str, locations))}"
    )
    diagnostics = (
        *_compare_reruns(executor, baseline, reruns),
        *{(violation.location, violation.message): violation for violation in violations}.values(),
    )
    summary = _format_summary(baseline, len(exercises))
    if unsearched_ids:
        summary += f" ({', '.join(unsearched_ids)}: no counterexample search)"
    skip_reasons = filter(
        None, [unaudited_note if locations else "", format_skipped_note(script, skipped_statements)]
    )
    is_partial = any(baseline.outputs) and not locations
    return FileResult(
        path,
        diagnostics,
        "; ".join(skip_reasons),
        summary,
        is_partial=is_partial,
        mutant_scores=tuple(scores),
    )


def _format_summary(baseline: ScriptRun, exercise_count: int) -> str:
    outputs = [
        output
        for statement, output in baseline.get_statement_outputs()
        if output and not statement.skip_audit
    ]
    plan_count = sum(isinstance(output, TextOutput) and output.kind == "plan" for output in outputs)
    waived_count = sum(statement.skip_audit for statement in baseline.script.statements)
    counts = [format_count(len(outputs) - plan_count, "output")]
    counts += [format_count(exercise_count, "sound exercise")] if exercise_count else []
    counts += [f"{waived_count} waived"] if waived_count else []
    counts += [f"{format_count(plan_count, 'plan')} not audited"] if plan_count else []
    return ", ".join(counts)


def _compare_reruns(
    executor: Executor, baseline: ScriptRun, reruns: Sequence[Rerun]
) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each statement whose output differs from `baseline` in `reruns`."""
    for index, (statement, output) in enumerate(baseline.get_statement_outputs()):
        is_plan = isinstance(output, TextOutput) and output.kind == "plan"
        if statement.skip_audit or is_plan or (output is None and statement.kind != "python"):
            continue
        expected = mask_output(statement, output or _EMPTY_OUTPUT)
        rerun_outputs = (
            (rerun.perturbation, _normalize_output(statement, output, rerun.outputs[index]))
            for rerun in reruns
            if index in rerun.outputs
        )
        mismatches = [
            (perturbation, actual)
            for perturbation, actual in rerun_outputs
            if not are_outputs_equal(expected, actual, statement)
            if not is_tie_equivalent(executor, baseline.script, statement, expected, actual)
        ]
        if mismatches:
            preceding = baseline.script.statements[:index]
            (title, fix), actual = _find_cause(mismatches, statement, preceding, expected)
            hint = f"{fix}\n{format_waiver_hint(statement)}".strip()
            notes = ("This run, and one that is just as valid:",)
            yield Diagnostic(statement.location, title, statement, notes, expected, actual, hint)


def _normalize_output(statement: Statement, baseline: Output, perturbed: Output) -> RenderedOutput:
    """Return `perturbed` masked, with the columns and size masks of `baseline`."""
    if isinstance(baseline, Table) and isinstance(perturbed, Table):
        # A column without an alias is named after its expression, which has been rewritten.
        perturbed = replace(perturbed, columns=baseline.columns, size_masks=baseline.size_masks)
    return mask_output(statement, perturbed or _EMPTY_OUTPUT)


def _find_cause(
    mismatches: Sequence[tuple[Perturbation, RenderedOutput]],
    statement: Statement,
    preceding: Sequence[Statement],
    expected: RenderedOutput,
) -> tuple[Cause, RenderedOutput]:
    """Return the most likely cause of `mismatches`, and an output that shows it.

    Volatile functions such as random() differ in every rerun, so function calls are tried first.
    """
    candidates = [
        perturbation
        for perturbation, _ in mismatches
        if isinstance(perturbation, EnvironmentPerturbation)
    ]
    if cause := diagnosis.find_environment_cause(candidates, statement, preceding):
        return cause, mismatches[0][1]
    perturbation, actual = min(
        mismatches, key=lambda mismatch: isinstance(mismatch[0], EnvironmentPerturbation)
    )
    if isinstance(perturbation, EnvironmentPerturbation):
        return (f"something that it uses {perturbation.cause}", perturbation.hint), actual
    if not isinstance(perturbation, RowOrder):
        return perturbation, actual
    if isinstance(expected, Table) and isinstance(actual, Table):
        return diagnosis.find_row_order_cause(statement, preceding, expected, actual), actual
    return diagnosis.ERROR_MESSAGE_CAUSE, actual
