"""`check`, `audit` and `run`: one task for each selected script, on a pool of workers."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from fileslab.core.errors import CourseError
from fileslab.core.models import ScriptRun, is_markdown, is_python
from fileslab.core.results import FileResult
from fileslab.course.layout import Course, get_natural_sort_key, is_exercise_script
from fileslab.course.selection import select_scripts
from fileslab.execution.pool import Pool
from fileslab.services import tasks

if TYPE_CHECKING:
    from fileslab.execution.output_directory import CopiedFiles


class Batch(NamedTuple):
    script_count: int
    results: Iterator[FileResult]
    """One result for each script and page, yielded as it becomes available."""
    scripts_with_exercises: Set[str] = frozenset()
    """Complete only after the `results` of a check are exhausted."""
    markdown_script_count: int = 0
    find_unmarked_pages: Callable[[], Sequence[str]] = tuple


@contextmanager
def check_course(
    course: Course, names: Sequence[str], *, derive_masks: bool = False
) -> Iterator[Batch]:
    """Yield the check of the files that `names` select. `derive_masks` recomputes size masks."""
    with Pool(course) as pool:
        # The workers load DuckDB while this process imports the checker.
        pool.start(1 if names else len(course.list_scripts()))
        from fileslab.check.plan import CourseIndex
        from fileslab.services.check import Checker

        course_index, checker = CourseIndex(course), Checker(pool, derive_masks=derive_masks)
        plan = course_index.build_plan(names)
        pool.start(len(plan.scripts))
        yield Batch(
            len(plan.scripts),
            checker.check_plan(course_index, plan),
            checker.scripts_with_exercises,
            sum(map(is_markdown, plan.scripts)),
            lambda: course_index.find_unmarked_pages(plan.pages),
        )


@contextmanager
def audit_course(course: Course, names: Sequence[str]) -> Iterator[Batch]:
    """Yield the audit of the scripts that `names` select."""
    paths = select_scripts(course, names)
    with Pool(course) as pool:
        pool.start(len(paths))
        results = zip(paths, pool.map(tasks.audit_script, paths, is_python), strict=True)
        yield Batch(
            len(paths),
            (
                result.to_file_result(path) if isinstance(result, CourseError) else result
                for path, result in results
            ),
        )


@contextmanager
def run_lessons(
    course: Course, names: Sequence[str]
) -> Iterator[Iterator[tuple[FileResult, ScriptRun | None, CopiedFiles | None]]]:
    """Yield the runs of the scripts that `names` select, with each lesson's exercises last.

    They run one at a time, so that of two scripts that write the same file the later one wins.
    """
    paths = select_scripts(course, names)
    paths.sort(
        key=lambda path: (
            get_natural_sort_key(course.get_lesson_id(path)),
            is_exercise_script(path),
        )
    )

    def run_script(path: str) -> tuple[FileResult, ScriptRun | None, CopiedFiles | None]:
        try:
            return pool.call(tasks.run_script, path)
        except CourseError as error:
            return error.to_file_result(path), None, None

    with Pool(course) as pool:
        yield map(run_script, paths)
