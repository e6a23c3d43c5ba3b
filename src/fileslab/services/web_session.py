"""A learner's session for a multithreaded front end: queries, grades and page previews."""

import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from fileslab.core import filesystem
from fileslab.core.errors import CourseError, ExecutionAborted
from fileslab.core.models import Row, Script, is_python
from fileslab.course.exercises import Exercise
from fileslab.course.layout import Course
from fileslab.course.loading import load_answer, load_script
from fileslab.execution.pool import Pool, Task
from fileslab.execution.requirements import get_skip_reason
from fileslab.grading.grade import SOLVED_STATES, ExerciseSpec, Grade, build_error_grade
from fileslab.query.requests import (
    PAGE_ROWS,
    Catalog,
    Field,
    QueryRequest,
    QueryResult,
    QuerySource,
    ResultPage,
    ResultView,
    ScriptPosition,
)
from fileslab.services import tasks
from fileslab.services.drafts import DraftState, DraftStore
from fileslab.services.editor_tasks import CANCELLED_MESSAGE, EditorRequest, EditorTasks
from fileslab.services.learner import LearnerSession
from fileslab.services.previews import PagePreviewer
from fileslab.services.run_store import RunStore
from fileslab.services.snapshots import CourseSnapshot, SnapshotCache

EDITOR_PATH = "editor"
"""The path in the source locations of code that a learner has typed."""
_NO_EDITOR = EditorRequest("", 0)


class WebSession:
    """Runs queries, grades, previews and reads of results on separate pools, so none waits."""

    def __init__(self, open_course: Callable[[], Course]) -> None:
        self._snapshots, self._lock = SnapshotCache(open_course), threading.RLock()
        self._pools, self._course = ExitStack(), open_course()
        self._start_workers()
        self.drafts, self.runs = DraftStore(self._course.root), RunStore()
        self._query_tasks, self._grade_tasks = EditorTasks(), EditorTasks()
        self._grade_attempts: set[object] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._pools.close()
        self.runs.close()

    def get_snapshot(self) -> CourseSnapshot:
        """Return the current snapshot, and restart the workers if the settings have changed."""
        with self._lock:
            snapshot = self._snapshots.get_snapshot()
            if snapshot.course_index.course != self._course:
                self._pools.close()
                self._course = snapshot.course_index.course
                self._start_workers()
        return snapshot

    def create_learner_session(self) -> LearnerSession:
        course_index = self.get_snapshot().course_index
        return LearnerSession(course_index.course, course_index.exercises, self._grade_pool)

    def resolve_position(self, script: str, index: int) -> ScriptPosition:
        """Return position `index` of `script`, or else that of an empty database."""
        course_index = self.get_snapshot().course_index
        if course_index.is_script(script):
            return ScriptPosition(load_script(course_index.course, script), index)
        return ScriptPosition(Script(EDITOR_PATH, ()), 0)

    def warm_up(self, position: ScriptPosition, exercise: Exercise | None) -> None:
        """Prepare the database at `position`, and the grader of `exercise`, in the background."""
        self._query_pool.submit(tasks.warm_up_database, _get_sql_position(position))
        if exercise and self._grade_tasks.is_idle:
            self._grade_pool.submit(tasks.warm_up_grader, exercise)

    def run_code(
        self,
        request: EditorRequest,
        position: ScriptPosition,
        code: str,
        page_rows: int = PAGE_ROWS,
    ) -> tuple[QueryResult, str]:
        """Run `code` at `position`, in its script's language. Return the result and run id."""
        course, script = self._course, position.script
        if reason := get_skip_reason(course, script):
            raise CourseError(f"{script.path} {reason}")

        def read_included_file(path: str) -> str | None:
            return (
                filesystem.read_text(course.root, path) if path in script.included_paths else None
            )

        statements = load_answer(course, script, EDITOR_PATH, code, read_included_file)
        if not statements:
            self._query_tasks.cancel_older(request)
            return QueryResult([]), ""
        query = QueryRequest(position, statements, self.runs.allocate_directory(), page_rows)
        task = tasks.run_python if is_python(script.path) else tasks.run_query
        try:
            result = self._run_query_task(task, query, request)
        except CourseError:
            shutil.rmtree(query.directory, ignore_errors=True)
            raise
        self.runs.add_run(query.directory, result)
        self._reader_pool.submit(tasks.warm_up_reader, None)
        return result, query.directory.name

    def run_sample(
        self, position: ScriptPosition, sql: str, page_rows: int
    ) -> tuple[QueryResult, str]:
        return self.run_code(_NO_EDITOR, _get_sql_position(position), sql, page_rows)

    def read_page(self, view: ResultView) -> ResultPage:
        return self._reader_pool.call(tasks.read_page, view)

    def read_cell(self, view: ResultView, row_index: int, column_index: int) -> Row:
        return self._reader_pool.call(tasks.read_cell, (view, row_index, column_index))

    def export_result(self, view: ResultView, suffix: str) -> Path:
        return self._reader_pool.call(tasks.export_result, (view, suffix))

    def list_sources(self, position: ScriptPosition) -> list[QuerySource]:
        return self._run_query_task(tasks.list_sources, _get_sql_position(position))

    def read_catalog(self, position: ScriptPosition) -> Catalog:
        return self._run_query_task(tasks.read_catalog, _get_sql_position(position), preempts=False)

    def describe_file(self, position: ScriptPosition, path: str) -> list[Field]:
        file = _get_sql_position(position), path
        return self._run_query_task(tasks.describe_file, file, preempts=False)

    def get_exercise_spec(self, exercise: Exercise) -> ExerciseSpec:
        future = self._grade_pool.submit(tasks.get_exercise_spec, exercise)
        return self._grade_tasks.wait_for_task(_NO_EDITOR, future, preempts=False)

    def submit_answer(self, exercise: Exercise, text: str, version: str) -> DraftState:
        """Write `text` to the answer file. A solved answer that it replaces can be restored."""
        state = self.create_learner_session().get_state(exercise)
        if solved_text := self.find_solved_answer(exercise, state):
            self.drafts.write_record(f"{exercise.id}.solved", {"text": solved_text})
        return self.drafts.submit_answer(exercise, text, version)

    def find_solved_answer(self, exercise: Exercise, state: str) -> str | None:
        """Return the last solved answer to `exercise`, whose progress is `state`."""
        if state in SOLVED_STATES:
            return filesystem.read_text(self._course.root, exercise.answer_path)
        return self.drafts.read_record(f"{exercise.id}.solved").get("text")

    def grade_answer(
        self, request: EditorRequest, exercise: Exercise, *, is_preliminary: bool
    ) -> Grade:
        """Return the grade of the saved answer to `exercise`."""
        session = self.create_learner_session()
        pending = session.start_grading(exercise, is_preliminary=is_preliminary)
        with suppress(CourseError):
            self._grade_tasks.wait_for_task(request, pending.future, preempts=False)
        if pending.future.cancelled():
            return build_error_grade(ExecutionAborted(CANCELLED_MESSAGE))
        return session.collect_grades([pending])[0]

    def get_states(self) -> dict[str, str]:
        """Return the state of each exercise by id.

        An SQL answer that another program has changed is graded in the background.
        """
        session = self.create_learner_session()
        states = dict(zip(session.exercises, session.get_states(), strict=True))
        for exercise in session.list_ungraded() if "ungraded" in states.values() else ():
            # Each version is attempted only once, since an aborted grade is never recorded.
            attempt = exercise, self.drafts.read_state(exercise.id, exercise.answer_path).version
            if attempt not in self._grade_attempts and self._grade_tasks.is_idle:
                self._grade_attempts.add(attempt)
                grade = partial(self.grade_answer, _NO_EDITOR, exercise, is_preliminary=True)
                threading.Thread(target=grade, daemon=True).start()
                break
        return {exercise.id: state for exercise, state in states.items()}

    def cancel_tasks(self, request: EditorRequest) -> None:
        self._query_tasks.cancel_older(request)
        self._grade_tasks.cancel_older(request)

    def _run_query_task[T, R](
        self,
        task: Task[T, R],
        item: T,
        request: EditorRequest = _NO_EDITOR,
        *,
        preempts: bool = True,
    ) -> R:
        future = self._query_pool.submit(task, item)
        return self._query_tasks.wait_for_task(request, future, preempts=preempts)

    def _start_workers(self) -> None:
        self._query_pool, self._grade_pool, self._reader_pool, preview_pool = (
            self._pools.enter_context(Pool(self._course, 1)) for _ in range(4)
        )
        self.previewer = PagePreviewer(preview_pool)
        self._query_pool.start(1)
        self._grade_pool.start(1)


def _get_sql_position(position: ScriptPosition) -> ScriptPosition:
    """Return `position`. For a Python script, return an empty one that has the same inputs."""
    if not is_python(position.script.path):
        return position
    return ScriptPosition(
        replace(position.script, path=EDITOR_PATH, statements=(), requirements=()), 0
    )
