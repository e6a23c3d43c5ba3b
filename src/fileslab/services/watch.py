"""`check --watch`: recheck the files that each change affects."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

from fileslab.check.affected import find_saved_inputs, select_affected
from fileslab.check.plan import CourseIndex
from fileslab.core.errors import CourseError
from fileslab.core.models import BASELINE_FILE
from fileslab.core.results import FileResult
from fileslab.course import settings
from fileslab.course.inputs import list_input_directories
from fileslab.course.layout import Course
from fileslab.execution.pool import Pool
from fileslab.services.check import Checker
from fileslab.services.watcher import FileWatcher


@dataclass(frozen=True)
class RoundEnded:
    latest_results: Sequence[FileResult]
    """The latest result of every watched file."""
    still_failing: Sequence[FileResult]
    """The failures from earlier rounds, of the files that this round did not recheck."""


type Event = FileResult | RoundEnded | CourseError | OSError


def iter_watch_events(open_course: Callable[[], Course], names: Sequence[str]) -> Generator[Event]:
    """Yield the check events of the files that `names` select, indefinitely.

    `open_course` is called again whenever the settings change.
    """
    course = open_course()
    CourseIndex(course).build_plan(names)
    while True:
        with Pool(course) as pool:
            # Start the workers before the watcher's threads, while they can still be forked.
            pool.start(len(course.list_scripts()))
            with FileWatcher(course.root) as watcher:
                yield from _run_rounds(Checker(pool), watcher, names)
                while True:
                    try:
                        course = open_course()
                        break
                    except CourseError as error:
                        yield error
                        watcher.wait_for_changes()


def _run_rounds(checker: Checker, watcher: FileWatcher, names: Sequence[str]) -> Iterator[Event]:
    """Yield the events of a full check, then of one round per change, until the settings change."""
    course, results = checker.pool.course, dict[str, FileResult]()
    changed_paths: set[str] | None = None
    course_index: CourseIndex | None = None
    while not changed_paths or changed_paths.isdisjoint([settings.SETTINGS_FILE, BASELINE_FILE]):
        try:
            previous_index, course_index = course_index, None
            course_index = (
                previous_index.refresh(changed_paths or set())
                if previous_index
                else CourseIndex(course)
            )
            input_directories = list_input_directories(course, course_index.scripts)
            watcher.add_directories([*course.list_source_directories(), *input_directories])
            if find_saved_inputs(course, changed_paths or ()):
                checker.clear_size_masks()
            full_plan = course_index.build_plan(names)
            plan = (
                full_plan
                if changed_paths is None
                else select_affected(course_index, full_plan, changed_paths)
            )
            # The cached outputs of an unwatched script would never be invalidated.
            for path in set(checker.script_outputs) - set(full_plan.scripts):
                del checker.script_outputs[path]
            watched_paths = {
                *full_plan.scripts,
                *full_plan.orphaned_goldens,
                *full_plan.pages,
                *full_plan.related_pages,
            }
            stale_paths = {*plan.scripts, *plan.orphaned_goldens, *plan.pages}
            if stale_paths or set(results) - watched_paths:
                results = {
                    path: result
                    for path, result in results.items()
                    if path in watched_paths and path not in stale_paths
                }
                still_failing = [result for result in results.values() if result.diagnostics]
                for result in checker.check_plan(course_index, plan):
                    results[result.path] = result
                    yield result
                watcher.add_directories(_find_include_directories(course_index))
                yield RoundEnded(list(results.values()), still_failing)
        except (CourseError, OSError) as error:
            yield error
        changed_paths = watcher.wait_for_changes()


def _find_include_directories(course_index: CourseIndex) -> set[str]:
    """Return the top-level directories of the files that the scripts include with `.read`."""
    includes = filter(None, map(course_index.get_included_paths, course_index.scripts))
    return {path.partition("/")[0] for paths in includes for path in paths}
