"""Check one page against the outputs of its scripts."""

from collections.abc import Mapping, Set
from dataclasses import replace
from itertools import batched

from fileslab.check.plan import CourseIndex
from fileslab.check.requests import CheckResult
from fileslab.core.errors import CourseError, suggest_closest
from fileslab.core.results import Diagnostic, FileResult, ShownCounts, UnverifiedResult
from fileslab.core.text import format_count, format_line_summary
from fileslab.course.layout import get_stem
from fileslab.markdown.blocks import BlockStyle
from fileslab.markdown.compare import ResultIndex, StatementSkippedError, compare_marker
from fileslab.markdown.examples import SQL_HINT, find_examples
from fileslab.markdown.markers import Marker, Page
from fileslab.markdown.parser import is_mdx

_NOT_A_SCRIPT_REASON = (
    "the page's own SQL is not run; to run it, add the page to scripts in pyproject.toml"
)

type ScriptResults = Mapping[str, ResultIndex | FileResult]
"""By script path: the latest outputs, or the file result that explains why there are none."""


def check_page(
    course_index: CourseIndex,
    path: str,
    results: ScriptResults,
    reported_scripts: Set[str],
    *,
    all_blocks: bool,
) -> FileResult | None:
    """Return the result for the page `path`, or None if there is nothing to report.

    Unless `all_blocks` is set, only the blocks from `reported_scripts` are compared.
    """
    if isinstance(page := course_index.get_page(path), CourseError):
        return page.to_file_result(path)
    block_results: list[Diagnostic | None] = []
    unavailable_scripts, skipped_count = dict[str, str](), 0
    for marker in page.markers:
        if not (scripts := course_index.find_marker_scripts(marker)):
            block_results.append(_diagnose_unresolved_marker(course_index, marker))
        elif all_blocks or not reported_scripts.isdisjoint(scripts):
            script_results = [results[script] for script in scripts if script in results]
            sources = [result for result in script_results if not isinstance(result, FileResult)]
            try:
                diagnostic = _check_marker(course_index, page, marker, sources)
            except StatementSkippedError:
                skipped_count += 1
                continue
            # A name that is missing from the scripts that ran may be in one that did not run.
            if len(sources) == len(scripts) or not diagnostic or diagnostic.edit:
                block_results.append(diagnostic)
                continue
            for file_result in (
                result for result in script_results if isinstance(result, FileResult)
            ):
                if file_result.diagnostics and file_result.path not in {
                    *reported_scripts,
                    *unavailable_scripts,
                }:
                    block_results += file_result.diagnostics
                unavailable_scripts[file_result.path] = file_result.status
    has_ignored_markers = all_blocks and page.all_markers.ignored_locations
    is_unmanaged_checked = all_blocks and not course_index.course.is_script(path)
    try:
        shown = _find_unmanaged_results(page) if is_unmanaged_checked else None
    except CourseError as error:
        return error.to_file_result(path)
    unverified_reason = _format_unverified_count(shown)
    has_findings = block_results or unavailable_scripts or skipped_count or has_ignored_markers
    if not (has_findings or unverified_reason):
        return None
    diagnostics = list(filter(None, block_results))
    if any(
        diagnostic.is_unreadable and diagnostic.location.path == path for diagnostic in diagnostics
    ):
        # A closing marker may be missing, so none of the page's edits is safe.
        diagnostics = [diagnostic for diagnostic in diagnostics if not diagnostic.edit]
    skip_reasons = [unverified_reason] if unverified_reason else []
    if unavailable_scripts:
        names = ", ".join(f"{script} ({status})" for script, status in unavailable_scripts.items())
        skip_reasons.append(f"its blocks from {names} were not checked")
    if skipped_count:
        skip_reasons.append(
            f"{format_count(skipped_count, 'block')} not checked (network required, or SQL failed)"
        )
    return FileResult(
        path,
        tuple(diagnostics),
        skip_reason="; ".join(skip_reasons),
        summary=format_count(len(block_results), "block") if page.markers else "",
        snapshot=page.snapshot,
        is_partial=bool(block_results) and not unavailable_scripts,
        ignored_notes=_format_ignored_markers(page),
        shown=shown,
    )


def check_markdown_script(
    course_index: CourseIndex, script_result: CheckResult, page_result: FileResult | None
) -> FileResult:
    """Return `script_result` merged with `page_result`, which is for its managed blocks."""
    file_result = script_result.file_result
    path, snapshot = file_result.path, file_result.snapshot
    page_result = page_result or FileResult(path)
    if not (snapshot and script_result.run):
        return file_result
    diagnostics = sorted([*file_result.diagnostics, *page_result.diagnostics], key=_get_line_number)
    # The file may have been saved between the two reads of it.
    has_changed = page_result.snapshot and page_result.snapshot.data != snapshot.data
    if has_changed or any(diagnostic.is_unreadable for diagnostic in diagnostics):
        diagnostics = [
            replace(diagnostic, edit=None, hint="Fix the other errors first.")
            if diagnostic.edit
            else diagnostic
            for diagnostic in diagnostics
        ]
    has_content = script_result.run.outputs or script_result.run.skipped_statements
    is_empty = not (has_content or page_result.summary) and path in dict(
        course_index.course.named_scripts
    )
    skip_reasons = [
        "it has no sql fence to run" if is_empty else "",
        _format_unverified_count(file_result.shown),
        file_result.skip_reason,
        page_result.skip_reason,
    ]
    return replace(
        file_result,
        diagnostics=tuple(diagnostics),
        skip_reason="; ".join(filter(None, skip_reasons)),
        summary=", ".join(filter(None, [file_result.summary, page_result.summary])),
        ignored_notes=(*file_result.ignored_notes, *page_result.ignored_notes),
    )


def _find_unmanaged_results(page: Page) -> ShownCounts:
    """Return the results that `page`, which is no script, shows outside its managed blocks."""
    text, bounds = page.snapshot.text, [0]
    bounds += [offset for marker in page.markers for offset in (marker.start, marker.end)]
    ranges = batched([*bounds, len(text)], 2, strict=True)
    if not any(SQL_HINT.search(text, start, end) for start, end in ranges):
        return ShownCounts()
    from fileslab.markdown.recognition import resembles_result

    return ShownCounts(
        unverified=tuple(
            UnverifiedResult(candidate.line, _NOT_A_SCRIPT_REASON)
            for example in find_examples(text, page.snapshot.path)
            for candidate in example.candidates
            if example.sql and resembles_result(candidate, example.sql)
        )
    )


def _format_unverified_count(shown: ShownCounts | None) -> str:
    count = len(shown.unverified) if shown else 0
    return f"{format_count(count, 'shown result')} unverified" if count else ""


def _get_line_number(diagnostic: Diagnostic) -> int:
    return diagnostic.location.line


def _check_marker(
    course_index: CourseIndex, page: Page, marker: Marker, sources: list[ResultIndex]
) -> Diagnostic | None:
    diagnostic = compare_marker(page, marker, _get_style(course_index, marker), sources)
    if not (diagnostic and diagnostic.edit):
        return diagnostic
    scripts = course_index.find_marker_scripts(marker)
    hint = f"To rewrite it: {course_index.get_update_command(scripts[0])}"
    references = tuple((script, marker.name) for script in scripts)
    return replace(diagnostic, script_references=references, hint=hint)


def _get_style(course_index: CourseIndex, marker: Marker) -> BlockStyle:
    """Return the formatting options for the block of `marker`."""
    path = marker.location.path
    course, is_mkdocs = course_index.course, course_index.is_mkdocs
    labels, source_url = course.get_labels(path), course.settings.source_url
    return BlockStyle(path, labels, source_url, marker.is_mdx or is_mdx(path), is_mkdocs)


def _format_ignored_markers(page: Page) -> tuple[str, ...]:
    lines = [location.line for location in page.all_markers.ignored_locations]
    return (format_line_summary(lines, "marker", "in code, ignored"),) if lines else ()


def _diagnose_unresolved_marker(course_index: CourseIndex, marker: Marker) -> Diagnostic:
    exercises, errors = course_index.exercises
    if marker.kind == "exercise":
        hint = suggest_closest(marker.name, (exercise.id for exercise in exercises))
        if errors:
            hint = f"It may be in a script that can't be read: {errors[0].location}"
        return Diagnostic(marker.location, f"there is no exercise {marker.name}", hint=hint)
    hint = suggest_closest(marker.script, map(get_stem, course_index.scripts))
    return Diagnostic(marker.location, f"there is no script {marker.script}", hint=hint)
