"""The executor, which runs a script on a dataset and returns its outputs. Each worker has one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from fileslab.core.models import (
    DEFAULT_ROW_LIMIT,
    Output,
    Outputs,
    RowLimit,
    Script,
    SourceLocation,
    Statement,
    is_python,
)
from fileslab.course.exercises import Exercise, extract_exercises
from fileslab.course.inputs import collect_inputs
from fileslab.course.layout import Course
from fileslab.engine.instances import InstanceCache
from fileslab.engine.reuse import find_new_instance_reason
from fileslab.engine.sandbox import DEFAULT_SPILL_DIRECTORY
from fileslab.engine.session import Session
from fileslab.execution.database import Database
from fileslab.execution.deadline import Deadline
from fileslab.execution.workspace import Dataset, Workspace

if TYPE_CHECKING:
    from fileslab.execution.interpreter import CellResult, Interpreter


class Executor:
    def __init__(self, course: Course, directory: Path) -> None:
        self.course, self.deadline, self._directory = course, Deadline(directory), directory
        self._instances = InstanceCache(course.settings.memory_mb)
        self._workspaces: dict[str, Workspace] = {}
        self._last_opened: dict[str, Database] = {}
        self._interpreters: dict[str, tuple[object, Interpreter]] = {}

    def run(self, script: Script, limits: Mapping[int, RowLimit] | None = None) -> Outputs:
        """Return the output of each statement of `script`.

        `limits` overrides the default row limit, by statement index.
        """
        if is_python(script.path):
            return self.run_python(script)
        with self.open_database(script) as database:
            return tuple(
                database.run_in_script(statement, (limits or {}).get(index, DEFAULT_ROW_LIMIT))
                for index, statement in enumerate(script.statements)
            )

    @contextmanager
    def open_database(self, script: Script) -> Iterator[Database]:
        """Yield an empty database on the course's inputs, under the script timeout."""
        with (
            closing(self.create_database(script, self._get_course_dataset(script))) as database,
            self.deadline.limit(self.course.settings.timeout, SourceLocation(script.path)),
        ):
            yield database

    def create_database(self, script: Script, dataset: Dataset) -> Database:
        """Return an empty database configured for `script`, on `dataset`.

        Opening it closes any other database that uses the same workspace.
        """

        def open_session(spill_directory: str) -> AbstractContextManager[Session]:
            if (previous := self._last_opened.get(dataset.name, database)) is not database:
                previous.close()
            self._last_opened[dataset.name] = database
            return self._open_session(script, dataset, spill_directory)

        timeout = self.course.settings.timeout
        database = Database(
            script, self.get_workspace(dataset.name), self.deadline, timeout, open_session
        )
        return database

    def get_workspace(self, name: str = "course") -> Workspace:
        """Return the workspace for the dataset `name`, creating it on first use."""
        if name not in self._workspaces:
            self._workspaces[name] = Workspace(self._directory / name, self.course.root)
        return self._workspaces[name]

    def run_python(self, script: Script, **environment: str) -> Outputs:
        """Return the output of each cell of `script`.

        Each solution runs in a separate interpreter, so that it can't affect other cells.
        """
        dataset, outputs = self._get_course_dataset(script), dict[Statement, Output]()
        lesson = script.without_solutions()
        timeout_seconds = self.course.settings.timeout
        for exercise in extract_exercises(script):
            result = self.run_cell(
                exercise, exercise.solution, dataset, timeout_seconds, **environment
            )
            outputs[exercise.solution] = result.output
        with self.deadline.limit(timeout_seconds, SourceLocation(script.path)):
            results = self.get_interpreter(lesson, dataset, **environment).finish(self.deadline)
        outputs |= {
            cell: result.output for cell, result in zip(lesson.statements, results, strict=True)
        }
        return tuple(outputs[cell] for cell in script.statements)

    def run_cell(
        self,
        exercise: Exercise,
        cell: Statement,
        dataset: Dataset,
        timeout_seconds: float,
        **environment: str,
    ) -> CellResult:
        """Run `cell`, an answer or the solution, after the setup of `exercise`.

        Return the first undeclared failure, or else the result of the `verify` code if there is
        any, or else that of `cell`.
        """
        setup, solution = exercise.setup, exercise.solution
        verify = Statement(solution.location, solution.verify, kind="python")
        cells = [cell, verify] if verify.code else [cell]
        interpreter = self.get_interpreter(setup, dataset, **environment)
        with self.deadline.limit(timeout_seconds, cell.location):
            results = interpreter.finish(self.deadline, cells)
        pairs = zip([*setup.statements, *cells], results, strict=True)
        failed_results = (
            result for statement, result in pairs if result.failure and not statement.error
        )
        result, cell_result = next(failed_results, results[-1]), results[len(setup.statements)]
        if cell_result.printed and result is not cell_result:
            return result._replace(answer_stdout=cell_result.printed.text)
        return result

    def get_interpreter(self, script: Script, dataset: Dataset, **environment: str) -> Interpreter:
        """Return an interpreter that runs `script`, reusing an idle one with the same arguments."""
        from fileslab.execution.interpreter import Interpreter

        key, cached = self._interpreters.get(dataset.name, (None, None))
        if cached and cached.is_idle and key == (script, dataset, environment):
            return cached
        if cached:
            cached.close()
        interpreter = Interpreter(
            script,
            self.get_workspace(dataset.name),
            self._prepare_workspace(script, dataset),
            environment,
        )
        self._interpreters[dataset.name] = (script, dataset, environment), interpreter
        return interpreter

    def _get_course_dataset(self, script: Script) -> Dataset:
        return Dataset("course", collect_inputs(self.course, script), script.working_directory)

    def _prepare_workspace(
        self, script: Script, dataset: Dataset
    ) -> AbstractContextManager[int | None]:
        """Populate the workspace with `dataset`, and make it the working directory.

        The returned context manager yields the file server's port, or None if `script` needs none.
        """
        workspace = self.get_workspace(dataset.name)
        # Windows can't remove the working directory.
        os.chdir(workspace.root)
        workspace.populate(dataset)
        os.chdir(workspace.working_directory)
        if "server" not in script.requirements:
            return nullcontext()
        from fileslab.execution.file_server import serve_directory

        return serve_directory(workspace.working_directory)

    @contextmanager
    def _open_session(
        self, script: Script, dataset: Dataset, spill_directory: str
    ) -> Iterator[Session]:
        needs_new_instance = (
            script.requirements
            or spill_directory != DEFAULT_SPILL_DIRECTORY
            or find_new_instance_reason(script.sql_texts)
        )
        online, instances = "network" in script.requirements and self.course.online, self._instances
        root = self.get_workspace(dataset.name).root
        with (
            self._prepare_workspace(script, dataset) as port,
            instances.open_new_session(root, port, online, spill_directory)
            if needs_new_instance
            else instances.open_reusable_session(root) as session,
        ):
            yield session
