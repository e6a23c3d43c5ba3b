"""The terminal front end of `update`: review prompts and the summary."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import click

from fileslab.core.models import BASELINE_FILE
from fileslab.core.results import Diagnostic, FileResult
from fileslab.core.text import format_count
from fileslab.course.layout import Course
from fileslab.reporting.terminal.console import (
    BLANK,
    BOLD,
    DIM,
    SUCCESS,
    build_line,
    print_lines,
    track_progress,
    wrap_text,
)
from fileslab.reporting.terminal.grouped_findings import ResultReport
from fileslab.reporting.terminal.results import (
    format_diagnostic,
    format_diagnostics,
    format_file_result,
    format_written_file,
)
from fileslab.services.batches import check_course
from fileslab.services.update import (
    FixReviewer,
    UpdateResult,
    accept_failures,
    apply_fixes,
    apply_suggested_directives,
    update_source_links,
)


def update_course(
    course: Course, names: Sequence[str], *, review: bool = False
) -> list[FileResult]:
    """Update the files that `names` select, and return their results without the fixed diagnostics.

    If `review` is set, prompt before each change.
    """
    interrupts: list[KeyboardInterrupt] = []

    def confirm_change(diagnostic: Diagnostic) -> bool | None:
        try:
            return _prompt_for_change(diagnostic)
        except KeyboardInterrupt as interrupt:
            # Re-raised after the accepted changes are written.
            print()
            interrupts.append(interrupt)
            return None

    reviewer, counts = FixReviewer(confirm_change), Counter[str]()
    (check_results, exercise_scripts), updates = _check_for_update(course, names), []
    while review and _report_written_directives(
        apply_suggested_directives(course, check_results, reviewer)
    ):
        check_results, exercise_scripts = _check_for_update(course, names)
    for update in apply_fixes(course, check_results, reviewer if review else None):
        counts.update(_report_update(update))
        updates.append(update)
    if not reviewer.rejected_count:
        update_source_links(course, updates)
    other_categories = [
        category for category in ("removed", "unchanged", "skipped", "failed") if counts[category]
    ]
    summary = ", ".join(
        f"{counts[category]} {category}" for category in ["written", *other_categories]
    )
    rejected_note = (
        f"; {format_count(reviewer.rejected_count, 'change')} not accepted"
        if reviewer.rejected_count
        else ""
    )
    if any(update.applied and update.file_result.path in exercise_scripts for update in updates):
        print_lines(build_line(("To prove the exercises sound: fileslab audit", DIM)))
    if not review and any(
        diagnostic.suggested_directive
        for update in updates
        for diagnostic in update.file_result.diagnostics
    ):
        print_lines(
            build_line(("To have those directives written for you: fileslab update --review", DIM))
        )
    print_lines(build_line((summary + rejected_note, BOLD)))
    if interrupts:
        raise interrupts[0]
    return [
        replace(update.file_result, diagnostics=(*update.file_result.diagnostics, *update.rejected))
        for update in updates
    ]


def update_baseline(course: Course, names: Sequence[str]) -> list[FileResult]:
    """Record the failures in the files that `names` select, and return the remaining findings."""
    with check_course(course, names) as batch:
        checked = list(track_progress(batch.results, batch.script_count, "running"))
    (results, entry_count), report = (
        accept_failures(course, checked),
        ResultReport(batch.markdown_script_count),
    )
    for result in results:
        if result.diagnostics:
            print_lines(*report.format_result(result))
    summary = f"  {format_count(entry_count, 'known failure')}"
    print_lines(
        *report.format_summary(results),
        build_line(("wrote ", SUCCESS), BASELINE_FILE, (summary, DIM)),
    )
    if any(diagnostic.is_shown_result for result in results for diagnostic in result.diagnostics):
        print_lines(
            *wrap_text(
                "A false result is never recorded. To correct them: fileslab update --review"
            )
        )
    return results


def _check_for_update(course: Course, names: Sequence[str]) -> tuple[list[FileResult], set[str]]:
    """Return the check results for `names`, and the paths of the scripts that have exercises."""
    with check_course(course, names, derive_masks=True) as batch:
        results = list(track_progress(batch.results, batch.script_count, "running"))
    return results, set(batch.scripts_with_exercises)


def _report_written_directives(updates: Iterable[UpdateResult]) -> bool:
    """Print the directives written in `updates`, and return whether any script changed."""
    written_count = 0
    for update in updates:
        if update.applied:
            count_text = format_count(len(update.applied), "directive")
            print_lines(
                build_line(("wrote ", SUCCESS), update.file_result.path, (f"  {count_text}", DIM))
            )
        print_lines(*format_diagnostics(update.file_result.diagnostics))
        written_count += len(update.applied)
    return bool(written_count)


def _report_update(update: UpdateResult) -> list[str]:
    """Print the outcome of `update`, and return the summary categories that count it."""
    result, categories = update.file_result, []
    if update.applied and result.snapshot:
        print_lines(*format_written_file(result, result.snapshot, update.applied))
        categories.append("removed" if result.snapshot.should_remove else "written")
    if result.status != "passed" or (result.ignored_notes and not update.applied):
        print_lines(*format_file_result(result))
        if result.status != "passed":
            categories.append(result.status)
    return categories or ["unchanged"]


def _prompt_for_change(diagnostic: Diagnostic) -> bool | None:
    """Prompt for the fix of `diagnostic`. Return True (accept), False (reject) or None (quit)."""
    if diagnostic.edit and not (diagnostic.statement or diagnostic.expected or diagnostic.actual):
        diagnostic = replace(diagnostic, notes=tuple(diagnostic.edit.text.splitlines()))
    hint = (
        f"If this is meant, accept to put above it: {diagnostic.suggested_directive}"
        if diagnostic.suggested_directive
        else ""
    )
    print_lines(BLANK, *format_diagnostic(replace(diagnostic, hint=hint)))
    while True:
        print("[a]ccept, [r]eject or [q]uit? ", end="", flush=True)
        try:
            reply = click.getchar() if sys.stdin.isatty() and sys.stdout.isatty() else input()
        except EOFError:
            reply = "q"
        print(choice := reply.strip().lower()[:1] if reply.isprintable() else "")
        if choice in ("a", "r", "q"):
            return None if choice == "q" else choice == "a"
