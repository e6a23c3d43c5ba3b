"""`update`: apply the fixes from a check, optionally after a review."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from fileslab.check import fixes
from fileslab.check.baseline import write_baseline
from fileslab.check.plan import CourseIndex
from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import SourceLocation, is_markdown
from fileslab.core.results import Diagnostic, FileResult, FileSnapshot
from fileslab.core.text import format_count
from fileslab.course.layout import Course
from fileslab.execution.pool import Pool
from fileslab.services.check import Checker

type ConfirmCallback = Callable[[Diagnostic], bool | None]
"""Returns True to accept a fix, False to reject it, or None to reject it and all later fixes."""


@dataclass(frozen=True)
class UpdateResult:
    """The result of applying one file's fixes."""

    file_result: FileResult
    """The file's result, with only the diagnostics that no edit could fix."""
    applied: tuple[Diagnostic, ...]
    rejected: tuple[Diagnostic, ...]


class FixReviewer:
    """Calls `confirm` for each fix, but at most once for each statement."""

    def __init__(self, confirm: ConfirmCallback) -> None:
        self._confirm, self._has_quit = confirm, False
        self._decisions: dict[tuple[str, str], bool] = {}
        self._rejected_directives: set[tuple[str, str, str]] = set()
        self.rejected_count = 0

    def confirm_directive(self, diagnostic: Diagnostic) -> bool:
        """Return whether the directive that `diagnostic` suggests is accepted.

        A rejection is cached, and still applies if the script is rerun and its lines have moved.
        """
        assert diagnostic.statement
        key = diagnostic.location.path, diagnostic.suggested_directive, diagnostic.statement.source
        if key in self._rejected_directives or not self._prompt_user(diagnostic):
            self._rejected_directives.add(key)
        return key not in self._rejected_directives

    def confirm_fix(self, path: str, diagnostic: Diagnostic) -> bool:
        """Return whether the edit of `diagnostic`, in the file `path`, is accepted."""
        # A page block inherits the decision on its statement, or on that script's whole golden.
        for script, name in diagnostic.script_references:
            for key in (script, name), (script, "*"):
                if key in self._decisions:
                    return self._decisions[key]
        is_accepted = self._prompt_user(diagnostic)
        if statement := diagnostic.statement:
            self._decisions |= {
                (path, key): is_accepted for key in (statement.name, statement.exercise)
            }
        elif not diagnostic.expected and not is_markdown(path):
            self._decisions[path, "*"] = is_accepted
        return is_accepted

    def _prompt_user(self, diagnostic: Diagnostic) -> bool:
        response = None if self._has_quit else self._confirm(diagnostic)
        self._has_quit = response is None
        if not response:
            self.rejected_count += 1
        return bool(response)


def apply_suggested_directives(
    course: Course, results: Iterable[FileResult], reviewer: FixReviewer
) -> Iterator[UpdateResult]:
    """Write each directive that `results` suggest and `reviewer` accepts, and yield the updates."""
    suggestions_by_path: dict[str, dict[SourceLocation, Diagnostic]] = {}
    for result in results:
        # A statement of another script is excluded, since it may fail only in this script.
        candidates = [
            diagnostic
            for diagnostic in result.diagnostics
            if diagnostic.suggested_directive
            and (
                diagnostic.location.path == result.path
                or not course.is_script(diagnostic.location.path)
            )
        ]
        # A `needs:` directive takes priority, since the unmet requirement may cause other errors.
        requirements = [
            diagnostic for diagnostic in candidates if "needs:" in diagnostic.suggested_directive
        ][:1]
        for diagnostic in requirements or candidates:
            suggestions_by_path.setdefault(diagnostic.location.path, {})[diagnostic.location] = (
                diagnostic
            )
    for path, suggestions in suggestions_by_path.items():
        try:
            content = filesystem.read_source(course.root, path)
            snapshot = FileSnapshot(path, content, filesystem.decode_source(content, path))
            with_edits = (
                replace(diagnostic, edit=fixes.build_directive_edit(snapshot.text, diagnostic))
                for diagnostic in suggestions.values()
            )
            if accepted := tuple(
                diagnostic
                for diagnostic in with_edits
                if diagnostic.edit and reviewer.confirm_directive(diagnostic)
            ):
                fixes.write_edits(course, snapshot, accepted)
                yield UpdateResult(FileResult(path), accepted, ())
        except CourseError as error:
            yield UpdateResult(error.to_file_result(path), (), ())


def apply_fixes(
    course: Course, results: Iterable[FileResult], reviewer: FixReviewer | None = None
) -> Iterator[UpdateResult]:
    """Apply the edits in `results` that `reviewer` accepts, or all without one; yield updates."""
    for result in results:
        unfixed = [diagnostic for diagnostic in result.diagnostics if not diagnostic.edit]
        accepted, rejected = list[Diagnostic](), list[Diagnostic]()
        for diagnostic in (diagnostic for diagnostic in result.diagnostics if diagnostic.edit):
            is_accepted = not reviewer or reviewer.confirm_fix(result.path, diagnostic)
            (accepted if is_accepted else rejected).append(diagnostic)
        if accepted and (snapshot := result.snapshot):
            try:
                fixes.write_edits(
                    course, replace(snapshot, header_edit=None) if rejected else snapshot, accepted
                )
            except CourseError as error:
                unfixed.append(replace(error.to_diagnostic(result.path), is_unreadable=False))
                accepted = []
        yield UpdateResult(
            replace(result, diagnostics=tuple(unfixed)), tuple(accepted), tuple(rejected)
        )


def accept_failures(course: Course, results: Sequence[FileResult]) -> tuple[list[FileResult], int]:
    """Record the failing statements of `results` in the baseline.

    Return `results` without those failures, and the size of the baseline.
    """
    entry_count = write_baseline(course.root, results)
    accepted = []
    for result in results:
        failures = [diagnostic for diagnostic in result.diagnostics if diagnostic.baseline_key]
        others = tuple(
            diagnostic for diagnostic in result.diagnostics if not diagnostic.baseline_key
        )
        reason = (
            f"{format_count(len(failures), 'failure')} added to the baseline" if failures else ""
        )
        skip_reason = "; ".join(filter(None, [result.skip_reason, reason]))
        accepted.append(replace(result, diagnostics=others, skip_reason=skip_reason))
    return accepted, entry_count


def update_source_links(course: Course, updates: Iterable[UpdateResult]) -> None:
    """Fix the line numbers in links to the Markdown scripts whose statements `updates` moved."""
    course_index = CourseIndex(course)
    written_paths = {update.file_result.path for update in updates if update.applied}
    scripts = [path for path in course_index.scripts if path in written_paths and is_markdown(path)]
    pages = (
        {path: course_index.get_page(path) for path in course_index.find_dependent_pages(scripts)}
        if scripts
        else {}
    )
    link_locations = {
        marker.location
        for page in pages.values()
        if not isinstance(page, CourseError)
        for marker in page.markers
        if marker.kind == "source" and set(course_index.find_marker_scripts(marker)) & set(scripts)
    }
    if link_locations:
        with Pool(course) as pool:
            for result in Checker(pool).check_plan(course_index, course_index.build_plan(scripts)):
                link_fixes = [
                    diagnostic
                    for diagnostic in result.diagnostics
                    if diagnostic.edit and diagnostic.location in link_locations
                ]
                if link_fixes and result.snapshot:
                    fixes.write_edits(course, result.snapshot, link_fixes)
