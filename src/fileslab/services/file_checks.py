"""A course's files as separate checks, for a test runner."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from fileslab.check.goldens import check_orphaned_golden
from fileslab.check.plan import CheckPlan, CourseIndex
from fileslab.core.errors import CourseError
from fileslab.core.results import FileResult
from fileslab.course.layout import Course
from fileslab.execution.pool import Pool
from fileslab.services.check import Checker


class FileChecks:
    """One check for each script, each page with markers and each orphaned golden."""

    def __init__(self, course: Course) -> None:
        self._course_index, self._exit_stack = CourseIndex(course), ExitStack()
        full_plan = self._course_index.build_plan(())
        plans = {path: CheckPlan(scripts=[path]) for path in full_plan.scripts}
        for path in full_plan.orphaned_goldens:
            if check_orphaned_golden(course, path, removable=False):
                plans[path] = CheckPlan(orphaned_goldens=[path])
        for path in full_plan.pages:
            page = self._course_index.get_page(path)
            if isinstance(page, CourseError) or page.markers or path in full_plan.scripts:
                plans[path] = CheckPlan(pages=[path])
        self._plans = {(course.root / path).resolve(): plan for path, plan in plans.items()}
        self.files = self._plans.keys()
        """The resolved path of each file that has a check."""

    def check_file(self, file: Path) -> list[FileResult]:
        """Return the results of the check of `file`, which must be among `files`."""
        return list(self._checker.check_plan(self._course_index, self._plans[file.resolve()]))

    def close(self) -> None:
        self._exit_stack.close()

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self._exit_stack.enter_context(Pool(self._course_index.course)))
