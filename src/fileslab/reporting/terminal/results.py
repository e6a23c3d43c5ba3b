"""Format file results and diagnostics for a terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fileslab.core.results import Diagnostic, FileResult, FileSnapshot, MutantScore
from fileslab.core.text import format_count, format_line_summary, format_list
from fileslab.reporting.terminal.console import (
    ACCENT,
    BLANK,
    BOLD,
    DIM,
    ERROR,
    SUCCESS,
    WARNING,
    Line,
    build_line,
    get_terminal_width,
    indent_lines,
    wrap_text,
)

_STATUS_LABELS = {
    "passed": ("ok  ", SUCCESS),
    "failed": ("FAIL", f"bold {ERROR}"),
    "skipped": ("skip", WARNING),
}
_MAX_DETAILED_DIAGNOSTICS = 50


def format_status_line(result: FileResult, failure_summary: str = "") -> Line:
    details = {"passed": (result.summary, DIM), "skipped": (result.skip_reason, "")}
    return build_line(
        _STATUS_LABELS[result.status],
        f" {result.path}  ",
        details.get(result.status, failure_summary),
    )


def format_headline(diagnostic: Diagnostic) -> str:
    if statement := diagnostic.statement:
        if statement.name:
            return f"{statement.name}: {diagnostic.message}"
        if statement.exercise:
            return f"exercise {statement.exercise}: {diagnostic.message}"
    return diagnostic.message


def format_diagnostic(diagnostic: Diagnostic) -> list[Line]:
    from fileslab.reporting.terminal import boxes, code

    body = code.format_numbered_statement(diagnostic.statement) if diagnostic.statement else []
    for note in diagnostic.notes:
        # Wrapping would misalign a caret or a box.
        is_preformatted = note.startswith(("LINE ", " ", *"┌│├└╭╰"))
        body += (
            [build_line(boxes.truncate_to_width(note, 2000))]
            if is_preformatted
            else wrap_text(boxes.truncate_to_width(note, 2000))
        )
    body += boxes.format_output_diff(diagnostic.expected, diagnostic.actual, diagnostic.statement)
    body += wrap_text(diagnostic.hint, ACCENT) if diagnostic.hint else []
    location, title = str(diagnostic.location), format_headline(diagnostic)
    if (terminal_width := get_terminal_width()) and len(f"{location}  {title}") > terminal_width:
        return [build_line((location, BOLD)), *indent_lines([*wrap_text(title, ERROR), *body])]
    return [build_line((location, BOLD), "  ", (title, ERROR)), *indent_lines(body)]


def format_diagnostics(diagnostics: Sequence[Diagnostic]) -> list[Line]:
    """Return the lines of `diagnostics`, with only a headline for each one beyond the limit."""
    lines: list[Line] = []
    for diagnostic in diagnostics[:_MAX_DETAILED_DIAGNOSTICS]:
        lines += [BLANK, *format_diagnostic(diagnostic)]
    if remaining := diagnostics[_MAX_DETAILED_DIAGNOSTICS:]:
        lines += [
            BLANK,
            *(
                build_line(f"{diagnostic.location}  {format_headline(diagnostic)}")
                for diagnostic in remaining
            ),
        ]
    return lines


def format_unverified_notes(result: FileResult) -> list[str]:
    """Return a note for each reason why `result` has unverified shown results."""
    lines_by_reason: dict[str, list[int]] = {}
    for line, reason in result.shown.unverified if result.shown else ():
        lines_by_reason.setdefault(reason, []).append(line)
    return [
        f"{format_line_summary(lines, 'result', 'unverified')}: {reason}"
        for reason, lines in lines_by_reason.items()
    ]


def count_shown_results(results: Sequence[FileResult]) -> dict[str, int]:
    """Return the number of shown results in `results` for each verdict."""
    counts = [result.shown for result in results if result.shown]
    return {
        "verified": sum(shown.verified for shown in counts),
        "different": sum(shown.different for shown in counts),
        "unverified": sum(len(shown.unverified) for shown in counts),
    }


def format_coverage(results: Sequence[FileResult], unmarked_pages: Sequence[str] = ()) -> list[str]:
    """Return sentences on how much of what the pages of `results` show has been checked."""
    counts, sentences = count_shown_results(results), []
    if unmarked_pages:
        sentences.append(
            f"{format_count(len(unmarked_pages), 'page')} with no marker, and so not checked:"
            f" {format_list(unmarked_pages, 5)}. To check a page's own SQL and results, add it to"
            " scripts in pyproject.toml."
        )
    if known_count := sum(len(result.known_failures) for result in results):
        sentences.append(f"{format_count(known_count, 'known failure')} in the baseline")
    if any(counts.values()):
        text = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        sentences.append(f"Shown results: {text}")
    return sentences


def _format_mutant_score(score: MutantScore) -> list[str]:
    total = format_count(sum(score.counts.values()), "mutant")
    counts = ", ".join(f"{count} {outcome}" for outcome, count in score.counts.items())
    return [f"{score.exercise}: {total}: {counts}"] + [
        f"- {'fragile' if mutant.is_fragile else 'missed'}, line {mutant.line}: {mutant.edit}"
        for mutant in score.survivors
    ]


def format_file_result(result: FileResult) -> list[Line]:
    header = [format_status_line(result)]
    notes = [*format_unverified_notes(result), *result.ignored_notes]
    notes += (line for score in result.mutant_scores for line in _format_mutant_score(score))
    if result.status == "skipped":
        if len(f"skip {result.path}  {result.skip_reason}") > (get_terminal_width() or 1e9):
            header = [
                format_status_line(replace(result, skip_reason=" ")),
                *indent_lines(wrap_text(result.skip_reason)),
            ]
        if result.is_partial and result.summary:
            notes.insert(0, f"The rest is ok: {result.summary}")
    elif result.skip_reason:
        notes.insert(0, result.skip_reason)
    details = [*format_diagnostics(result.diagnostics), BLANK] if result.diagnostics else []
    return [
        *header,
        *indent_lines([line for note in notes for line in wrap_text(note, DIM)]),
        *details,
    ]


def format_written_file(
    result: FileResult, snapshot: FileSnapshot, applied: Sequence[Diagnostic]
) -> list[Line]:
    """Return a report that `snapshot`'s file was removed, or written with the `applied` fixes."""
    if snapshot.should_remove:
        return [build_line(("removed ", SUCCESS), snapshot.path, ("  it had no script", DIM))]
    if snapshot.is_page:
        changes = [f"filled the block at line {diagnostic.location.line}" for diagnostic in applied]
    else:
        changes = [
            f"{diagnostic.location}  {format_headline(diagnostic)}"
            for diagnostic in applied
            if snapshot.data
        ]
    if len(changes) > 8:
        changes[6:] = [f"... and {len(changes) - 6} more"]
    details = [line for note in [*changes, *result.notes] for line in wrap_text(note, DIM)]
    return [build_line(("wrote ", SUCCESS), snapshot.path), *indent_lines(details)]


def format_totals(results: Sequence[FileResult]) -> Line:
    counts = Counter(result.status for result in results)
    text = f"{counts['passed']} passed, {counts['failed']} failed"
    text += f", {counts['skipped']} skipped" if counts["skipped"] else ""
    color = ERROR if counts["failed"] else SUCCESS if counts["passed"] else WARNING
    return build_line((text, f"bold {color}"))
