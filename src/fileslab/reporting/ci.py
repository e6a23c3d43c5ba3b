"""Report check results as JSON, JUnit XML, GitHub annotations and a GitHub job summary."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from fileslab.core import filesystem
from fileslab.core.models import RenderedOutput
from fileslab.core.results import Diagnostic, FileResult, MutantScore, ShownCounts
from fileslab.core.text import escape_invisible
from fileslab.golden.format import GoldenEntry, format_entry
from fileslab.markdown.blocks import escape_inline, format_fence
from fileslab.reporting.terminal.console import to_plain_text
from fileslab.reporting.terminal.results import (
    count_shown_results,
    format_coverage,
    format_diagnostic,
    format_headline,
    format_totals,
    format_unverified_notes,
)

# GitHub shows 10 errors and 10 warnings for a step, and discards a summary larger than 1 MiB.
_MAX_ANNOTATIONS = 10
_MAX_ANNOTATION_LENGTH = 4000
_MAX_SUMMARY_BYTES = 1024 * 1024


def format_json_report(results: Sequence[FileResult], unmarked_pages: Sequence[str]) -> str:
    counts = Counter(result.status for result in results)
    records = [
        {
            "path": result.path,
            "status": result.status,
            "skipped": result.skip_reason or None,
            "passed_over": result.ignored_notes,
            **(_serialize_mutants(result.mutant_scores) if result.mutant_scores else {}),
            "shown": _serialize_shown(result.shown or ShownCounts()),
            "known_failures": [failure.location.line for failure in result.known_failures],
            "findings": list(map(_serialize_diagnostic, result.diagnostics)),
        }
        for result in results
    ]
    totals = {status: counts[status] for status in ("passed", "failed", "skipped")}
    coverage = {"shown": count_shown_results(results), "unmarked_pages": unmarked_pages}
    return dump_json({"version": 1, **totals, **coverage, "results": records})


def _serialize_mutants(scores: Sequence[MutantScore]) -> dict[str, object]:
    return {
        "mutants": [
            {
                "exercise": score.exercise,
                **score.counts,
                "survivors": [
                    {"fragile": mutant.is_fragile, "line": mutant.line, "edit": mutant.edit}
                    for mutant in score.survivors
                ],
            }
            for score in scores
        ]
    }


def _serialize_shown(shown: ShownCounts) -> dict[str, object]:
    return {"verified": shown.verified, "unverified": [item._asdict() for item in shown.unverified]}


def dump_json(value: object) -> str:
    """Return `value` as JSON, with `##[` escaped: log viewers interpret it anywhere in a line."""
    return json.dumps(value, indent=2).replace("##[", "#\\u0023[")


def _serialize_diagnostic(diagnostic: Diagnostic) -> dict[str, object]:
    def format_entry_body(output: RenderedOutput | None) -> str | None:
        return format_entry(GoldenEntry("", output)).split("\n", 2)[2] if output else None

    return {
        "path": diagnostic.location.path,
        "line": diagnostic.location.line or None,
        "name": (diagnostic.statement and diagnostic.statement.name) or None,
        "title": diagnostic.message,
        "notes": diagnostic.notes,
        "expected": format_entry_body(diagnostic.expected),
        "got": format_entry_body(diagnostic.actual),
        "advice": diagnostic.hint,
        "fixable": diagnostic.edit is not None,
    }


def write_junit(results: Sequence[FileResult], output_path: Path) -> None:
    counts = Counter(result.status for result in results)
    # Jenkins's schema requires `errors`, and allows no `file` attribute on a test case.
    totals = {
        "tests": len(results),
        "failures": counts["failed"],
        "errors": 0,
        "skipped": counts["skipped"],
    }
    root = ElementTree.Element("testsuites")
    attributes = {name: str(count) for name, count in totals.items()}
    suite = ElementTree.SubElement(root, "testsuite", attributes, name="fileslab")
    for result in results:
        path = escape_invisible(result.path)
        directory = path.partition("/")[0]
        case = ElementTree.SubElement(suite, "testcase", classname=directory, name=path)
        if result.diagnostics:
            message = escape_invisible(format_headline(result.diagnostics[0]))
            failure = ElementTree.SubElement(case, "failure", message=message)
            failure.text = "\n".join(
                to_plain_text(format_diagnostic(diagnostic)) for diagnostic in result.diagnostics
            )
        elif result.skip_reason:
            ElementTree.SubElement(case, "skipped", message=escape_invisible(result.skip_reason))
        if coverage := [*format_coverage([result]), *format_unverified_notes(result)]:
            ElementTree.SubElement(case, "system-out").text = "\n".join(
                map(escape_invisible, coverage)
            )
    ElementTree.indent(root)
    with filesystem.replace_atomically(output_path) as temporary_path:
        ElementTree.ElementTree(root).write(temporary_path, encoding="utf-8", xml_declaration=True)


def report_to_github(results: Sequence[FileResult], root: Path) -> list[str]:
    """Append `results` to the job summary, and return the workflow commands that annotate them.

    The paths in `results` are relative to `root`, the course directory.
    """
    diagnostics = sorted(
        (diagnostic for result in results for diagnostic in result.diagnostics),
        key=lambda diagnostic: not diagnostic.is_shown_result,
    )
    skipped_results = [result for result in results if result.status == "skipped"]
    if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary_path, "ab") as stream:
            stream.write(
                _build_job_summary(
                    results, diagnostics, skipped_results, _MAX_SUMMARY_BYTES - stream.tell()
                )
            )
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", root)).resolve()
    prefix = root.relative_to(workspace) if root.is_relative_to(workspace) else Path()
    commands = []
    for diagnostic in diagnostics[:_MAX_ANNOTATIONS]:
        first_line = diagnostic.location.line or 1
        last_line = diagnostic.statement.last_line if diagnostic.statement else first_line
        location = {
            "file": (prefix / diagnostic.location.path).as_posix(),
            "line": first_line,
            "endLine": last_line,
        }
        title = escape_invisible(format_headline(diagnostic))[:200]
        commands.append(
            _format_workflow_command(
                "error", to_plain_text(format_diagnostic(diagnostic)), **location, title=title
            )
        )
    for result in skipped_results[:_MAX_ANNOTATIONS]:
        path = (prefix / result.path).as_posix()
        commands.append(
            _format_workflow_command("warning", result.skip_reason, file=path, title="skipped")
        )
    return commands


def _format_workflow_command(name: str, message: str, **properties: object) -> str:
    def escape_characters(text: str, characters: str) -> str:
        return text.translate(
            {ord(character): f"%{ord(character):02X}" for character in characters}
        )

    pairs = (
        key + "=" + escape_characters(str(value), "%\r\n:,") for key, value in properties.items()
    )
    text = escape_characters(message[:_MAX_ANNOTATION_LENGTH].rstrip(), "%\r\n")
    return f"::{name} {','.join(pairs)}::{text}"


def _build_job_summary(
    results: Sequence[FileResult],
    diagnostics: Sequence[Diagnostic],
    skipped_results: Sequence[FileResult],
    max_bytes: int,
) -> bytes:
    """Return the job summary as UTF-8 Markdown, truncated to `max_bytes` between sections."""

    def iter_sections() -> Iterator[str]:
        yield f"### fileslab: {to_plain_text([format_totals(results)])}"
        yield from (f"{sentence}\n" for sentence in format_coverage(results))
        for diagnostic in diagnostics:
            details = format_fence(
                "text", to_plain_text(format_diagnostic(diagnostic)[1:]).split("\n")[:-1]
            )
            location = escape_inline(str(diagnostic.location))
            title = f"**{location}** {escape_inline(format_headline(diagnostic))}"
            yield "\n".join([title, "", *details, ""])
        for result in skipped_results:
            yield f"Skipped **{escape_inline(result.path)}**: {escape_inline(result.skip_reason)}\n"
        for result in results:
            for note in format_unverified_notes(result):
                yield f"- **{escape_inline(result.path)}**: {escape_inline(note)}"

    summary, truncation_note = b"", b"The rest does not fit in a job summary; see the log.\n"
    for section in iter_sections():
        if (
            len(summary) + len(encoded := f"{section}\n".encode()) + len(truncation_note)
            > max_bytes
        ):
            return summary + truncation_note if len(truncation_note) <= max_bytes else b""
        summary += encoded
    return summary
