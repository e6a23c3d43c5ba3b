"""Summarize the findings on many Markdown scripts, grouped by cause, with false results first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fileslab.core.results import Diagnostic, FileResult
from fileslab.core.text import format_count, format_list
from fileslab.reporting.terminal.console import (
    ACCENT,
    BLANK,
    BOLD,
    DIM,
    Line,
    build_line,
    indent_lines,
    wrap_text,
)
from fileslab.reporting.terminal.results import (
    format_coverage,
    format_diagnostics,
    format_file_result,
    format_status_line,
)

_BASELINE_HINT = (
    "To accept the statements that fail today, and fail on new ones: fileslab update --baseline"
)
_MIN_GROUPED_PAGES = 10
_MAX_DETAILED_FAILURES = 10
_MAX_LISTED_LOCATIONS = 5
_SPECIFIC_PART = re.compile(r"""(?<=with name )\S+|"[^"]*"|(?<!\w)'[^']*'|\b\d+\b""")


class ResultReport:
    """Reports each file in full, unless so many are Markdown scripts that grouping is clearer."""

    def __init__(self, markdown_script_count: int) -> None:
        self._is_grouped = markdown_script_count >= _MIN_GROUPED_PAGES

    def format_result(self, result: FileResult) -> list[Line]:
        return [_format_brief_result(result)] if self._is_grouped else format_file_result(result)

    def format_summary(
        self, results: Sequence[FileResult], unmarked_pages: Sequence[str] = ()
    ) -> list[Line]:
        """Return the lines that follow the last of `results`."""
        sentences = format_coverage(results, unmarked_pages)
        if not self._is_grouped and any(
            item.baseline_key for result in results for item in result.diagnostics
        ):
            sentences.insert(0, _BASELINE_HINT)
        return [
            *(_format_grouped_findings(results) if self._is_grouped else ()),
            *(line for sentence in sentences for line in wrap_text(sentence, margin=0)),
        ]


def _format_brief_result(result: FileResult) -> Line:
    false_count = sum(diagnostic.is_shown_result for diagnostic in result.diagnostics)
    counts = {
        "false result": false_count,
        "failure": len(result.diagnostics) - false_count,
        "known failure": len(result.known_failures),
        "unverified result": len(result.shown.unverified) if result.shown else 0,
    }
    text = ", ".join(format_count(count, noun) for noun, count in counts.items() if count)
    return format_status_line(replace(result, skip_reason=text or result.skip_reason), text)


def _format_grouped_findings(results: Sequence[FileResult]) -> list[Line]:
    diagnostics = [diagnostic for result in results for diagnostic in result.diagnostics]
    false_results = [diagnostic for diagnostic in diagnostics if diagnostic.is_shown_result]
    failures = [diagnostic for diagnostic in diagnostics if diagnostic.baseline_key]
    others = [item for item in diagnostics if not (item.is_shown_result or item.baseline_key)]
    failure_lines = format_diagnostics(failures)
    if len(failures) > _MAX_DETAILED_FAILURES:
        failure_lines = _format_groups((_get_cause(item), str(item.location)) for item in failures)
        failure_lines += indent_lines(wrap_text("For the details, check one page.", ACCENT))
    failure_lines += indent_lines(wrap_text(_BASELINE_HINT, ACCENT))
    unverified = [
        (re.sub(r"line \d+", "an earlier statement", reason), f"{result.path}:{line}")
        for result in results
        for line, reason in (result.shown.unverified if result.shown else ())
    ]
    lines: list[Line] = []
    for title, count, body in (
        ("False results", len(false_results), format_diagnostics(false_results)),
        ("Other errors", len(others), format_diagnostics(others)),
        ("Statements that fail", len(failures), failure_lines),
        ("Unverified results", len(unverified), _format_groups(unverified)),
    ):
        if count:
            lines += [BLANK, build_line((f"{title} ({count:,})", BOLD)), *body]
    return [*lines, BLANK] if lines else []


def _get_cause(failure: Diagnostic) -> str:
    """Return the first line of the error of `failure`, without its names and numbers."""
    return _SPECIFIC_PART.sub("…", failure.notes[0] if failure.notes else failure.message)[:150]


def _format_groups(items: Iterable[tuple[str, str]]) -> list[Line]:
    """Return a line for each cause in `items` with its locations, the most frequent first."""
    locations_by_cause: dict[str, list[str]] = {}
    for cause, location in items:
        locations_by_cause.setdefault(cause, []).append(location)
    lines: list[Line] = []
    for cause, locations in sorted(locations_by_cause.items(), key=lambda item: -len(item[1])):
        lines += wrap_text(f"{len(locations):,} × {cause}")
        lines += indent_lines(wrap_text(format_list(locations, _MAX_LISTED_LOCATIONS), DIM, 4))
    return indent_lines(lines)
