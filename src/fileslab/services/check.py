"""Execute a check plan, for the CLI, the watch loop and the pytest plugin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fileslab.check.goldens import check_orphaned_golden
from fileslab.check.page import check_markdown_script, check_page
from fileslab.check.plan import CheckPlan, CourseIndex
from fileslab.check.requests import CheckRequest, CheckResult
from fileslab.core.errors import CourseError, ExecutionAborted
from fileslab.core.models import SourceLocation, is_markdown, is_python
from fileslab.core.results import Diagnostic, FileResult
from fileslab.course.exercises import DuplicateExerciseError
from fileslab.course.layout import get_stem
from fileslab.execution.pool import Pool
from fileslab.golden.format import GoldenHeader
from fileslab.markdown.compare import ResultIndex, index_run
from fileslab.services import tasks


class Checker:
    def __init__(self, pool: Pool, *, derive_masks: bool = False) -> None:
        self.pool, self._derive_masks = pool, derive_masks
        self._headers = dict[str, GoldenHeader | None]()
        self.scripts_with_exercises: set[str] = set()
        self.script_outputs: dict[str, ResultIndex | FileResult] = {}
        """For page checks: each script's latest outputs, or the result that explains their lack."""

    def clear_size_masks(self) -> None:
        """Discard the cached golden headers. Call this when the input data has changed."""
        self._headers.clear()

    def check_plan(self, course_index: CourseIndex, plan: CheckPlan) -> Iterator[FileResult]:
        """Yield the results of the scripts, orphaned goldens and pages of `plan`, in that order."""
        self.pool.start(len(plan.scripts))
        pages = sorted({*plan.pages, *plan.related_pages, *filter(is_markdown, plan.scripts)})
        # A Markdown script has a single result, so it runs whenever any part of it is checked.
        scripts = list(dict.fromkeys([*plan.scripts, *filter(course_index.is_script, pages)]))
        full_pages = {*plan.pages, *scripts}.intersection(pages)
        required_scripts = {
            script for page in full_pages for script in course_index.find_page_scripts(page)
        }
        page_scripts = required_scripts.union(
            *map(course_index.find_page_scripts, plan.related_pages)
        )
        paths = [*scripts, *sorted(required_scripts - set(scripts) - set(self.script_outputs))]
        requests = [
            CheckRequest(
                path,
                course_index.get_update_command(path),
                self._derive_masks,
                path in page_scripts,
                self._headers.get(path),
            )
            for path in paths
        ]
        task_results = self.pool.map(
            tasks.check_script, requests, lambda request: is_python(request.path)
        )
        reported_scripts, pending_markdown = set(scripts), dict[str, CheckResult]()

        def check_whole_page(path: str, script_result: CheckResult | None) -> FileResult | None:
            page_result = check_page(
                course_index,
                path,
                self.script_outputs,
                reported_scripts,
                all_blocks=path in full_pages,
            )
            if not script_result:
                return page_result
            return check_markdown_script(course_index, script_result, page_result)

        for request, task_result in zip(requests, task_results, strict=True):
            path, task_result = request.path, self._skip_aborted_statements(request, task_result)
            result = self._record_result(
                course_index, path, task_result, cache_outputs=path in page_scripts
            )
            if path not in reported_scripts:
                continue
            if not is_markdown(path):
                yield result.file_result
            elif course_index.find_page_scripts(path) == {path}:
                yield from filter(None, [check_whole_page(path, result)])
            else:
                pending_markdown[path] = result
        for path in plan.orphaned_goldens:
            if orphan_result := check_orphaned_golden(
                course_index.course, path, removable=plan.is_whole_course
            ):
                yield orphan_result
        for path in pages:
            if path in pending_markdown or path not in reported_scripts:
                yield from filter(None, [check_whole_page(path, pending_markdown.get(path))])

    def _skip_aborted_statements(
        self, request: CheckRequest, result: CheckResult | CourseError
    ) -> CheckResult | CourseError:
        """Check a Markdown script again, without each statement that has exceeded a limit."""
        while is_markdown(request.path) and isinstance(result, ExecutionAborted):
            location, aborted = result.location, request.aborted_statements
            if not (location and location.line) or location in dict(aborted):
                break
            error_text = f"{result.message}\n{result.hint}"
            request = replace(request, aborted_statements=(*aborted, (location, error_text)))
            [result] = self.pool.map(tasks.check_script, [request])
        return result

    def _record_result(
        self,
        course_index: CourseIndex,
        path: str,
        task_result: CheckResult | CourseError,
        *,
        cache_outputs: bool,
    ) -> CheckResult:
        """Update the caches for `path`, and return `task_result` with cross-script diagnostics."""
        result = (
            CheckResult(task_result.to_file_result(path))
            if isinstance(task_result, CourseError)
            else task_result
        )
        if colliding_paths := course_index.find_colliding_scripts(path):
            result = CheckResult(_build_collision_result(path, colliding_paths[0]))
        elif result.exercise_count:
            result = replace(
                result, file_result=_add_duplicate_id_diagnostics(course_index, result.file_result)
            )
            self.scripts_with_exercises.add(path)
        self._headers[path] = result.header or self._headers.get(path)
        self.script_outputs.pop(path, None)
        if cache_outputs:
            run = result.run
            self.script_outputs[path] = (
                index_run(run, result.golden_outputs) if run else result.file_result
            )
        return result


def _build_collision_result(path: str, other_path: str) -> FileResult:
    message = (
        f"its name differs from {other_path} only in letter case,"
        " so they collide on Windows and macOS"
    )
    if get_stem(path) == get_stem(other_path) and path.lower() != other_path.lower():
        message = f"it would share its golden with {other_path}"
    return FileResult(
        path, (Diagnostic(SourceLocation(path), message, hint="Rename one of them."),)
    )


def _add_duplicate_id_diagnostics(course_index: CourseIndex, result: FileResult) -> FileResult:
    """Return `result` with its duplicate exercise ids, which no single-script check can detect."""
    duplicates: Sequence[Diagnostic] = [
        error.to_diagnostic(result.path)
        for error in course_index.exercise_errors
        if isinstance(error, DuplicateExerciseError) and error.location
        if error.location.path == result.path
    ]
    return replace(result, diagnostics=(*result.diagnostics, *duplicates))
