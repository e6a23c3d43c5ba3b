"""A learner's session: select exercises, grade their answers and track progress."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from fileslab.core.errors import CourseError
from fileslab.course.exercises import Exercise, list_exercises, select_exercises
from fileslab.course.layout import Course
from fileslab.course.loading import load_answer
from fileslab.execution.requirements import get_skip_reason, lacks_network
from fileslab.grading.grade import (
    EMPTY_GRADE,
    SOLVED_STATES,
    ExerciseSpec,
    Grade,
    build_error_grade,
)
from fileslab.grading.progress import Progress
from fileslab.services import tasks

if TYPE_CHECKING:
    from concurrent.futures import Future

    from fileslab.execution.pool import Pool


class LearnerSession:
    def __init__(
        self,
        course: Course,
        exercise_listing: tuple[list[Exercise], list[CourseError]] | None = None,
        pool: Pool | None = None,
    ) -> None:
        """Create a session for `course`. Without `pool`, call `start_workers` before grading.

        `exercise_listing` is the course's exercises and load errors, if they are already loaded.
        """
        self.course, self.progress, self._pool = course, Progress(course), pool
        self.exercises, self.load_errors = exercise_listing or list_exercises(course)

    @contextmanager
    def start_workers(self, count: int = 1) -> Iterator[None]:
        """Run the block with up to `count` workers, which keep their databases between answers."""
        from fileslab.execution.pool import Pool

        previous_pool = self._pool
        with Pool(self.course, count) as self._pool:
            self._pool.start(count)
            try:
                yield
            finally:
                self._pool = previous_pool

    @property
    def _active_pool(self) -> Pool:
        assert self._pool, "start_workers has not been called"
        return self._pool

    def select_exercises(self, names: Sequence[str]) -> list[Exercise]:
        """Return the exercises that `names` select, or all of them if `names` is empty."""
        try:
            if not self.exercises:
                raise CourseError("this course has no exercises", "See its scripts: fileslab list")
            matches = [
                exercise for name in names for exercise in select_exercises(self.exercises, name)
            ]
        except CourseError as error:
            raise self.load_errors[0] if self.load_errors else error from None
        return list(dict.fromkeys(matches)) or self.exercises

    def select_exercise(self, name: str) -> Exercise:
        """Return the exercise that `name` selects. Raise CourseError if it selects several."""
        exercise, *other_matches = self.select_exercises([name])
        if other_matches:
            hint = f"Name one exercise, such as {exercise.id}."
            raise CourseError(f"{name} is a whole lesson", hint)
        return exercise

    def get_exercise_spec(self, exercise: Exercise) -> ExerciseSpec:
        return self._active_pool.call(tasks.get_exercise_spec, exercise)

    def warm_up(self, exercise: Exercise) -> None:
        """Prepare the grader of `exercise` in the background, for the next answer."""
        self._active_pool.submit(tasks.warm_up_grader, exercise)

    def start_grading(self, exercise: Exercise, *, is_preliminary: bool = False) -> PendingGrade:
        """Start grading the saved answer to `exercise`. See `Grader.grade_answer`."""
        from concurrent.futures import Future

        answer, future = "", Future[Grade]()
        try:
            answer = self.progress.read_answer(exercise)
            if statements := load_answer(self.course, exercise.setup, exercise.answer_path, answer):
                task = tasks.grade_preliminarily if is_preliminary else tasks.grade_answer
                future = self._active_pool.submit(task, (exercise, statements))
            else:
                future.set_result(EMPTY_GRADE)
        except CourseError as error:
            future.set_exception(error)
        return PendingGrade(exercise, answer, future)

    def collect_grades(self, pending_grades: Sequence[PendingGrade]) -> list[Grade]:
        """Wait for `pending_grades` and return them. Record those whose task did not raise."""
        from fileslab.execution.pool import wait_for_result

        grades, records = [], []
        for pending in pending_grades:
            try:
                grades.append(grade := wait_for_result(pending.future))
                records.append((pending.exercise, pending.answer, grade))
            except CourseError as error:
                grades.append(build_error_grade(error))
        self.progress.record_grades(records)
        return grades

    def grade_exercises(self, exercises: Sequence[Exercise]) -> list[Grade]:
        """Grade the saved answers to `exercises` on a temporary pool, and return the grades."""
        with self.start_workers(len(exercises)):
            return self.collect_grades([self.start_grading(exercise) for exercise in exercises])

    def list_ungraded(self) -> list[Exercise]:
        """Return the exercises whose SQL answers have changed since their last grade.

        A Python answer is not sandboxed, so it runs only when the learner requests its grade.
        """
        return [
            exercise
            for exercise in self.exercises
            if not exercise.is_python and self.get_state(exercise) == "ungraded"
        ]

    def get_state(self, exercise: Exercise) -> str:
        """Return the progress state of `exercise`, or "skipped" if a requirement is unmet."""
        skip_reason = get_skip_reason(self.course, exercise.setup)
        state = "skipped" if skip_reason else self.progress.get_state(exercise)
        # Whether this exercise needs the network is known only after it has run.
        return "skipped" if state == "new" and lacks_network(self.course, exercise.setup) else state

    def get_states(self) -> list[str]:
        return list(map(self.get_state, self.exercises))

    def find_next_unsolved(self, after: Exercise | None = None) -> Exercise | None:
        """Return the first exercise past `after` that is not solved or skipped, wrapping around."""
        start = self.exercises.index(after) + 1 if after else 0
        rotated = self.exercises[start:] + self.exercises[:start]
        return next(
            (
                exercise
                for exercise in rotated
                if self.get_state(exercise) not in (*SOLVED_STATES, "skipped")
            ),
            None,
        )


class PendingGrade(NamedTuple):
    exercise: Exercise
    answer: str
    future: Future[Grade]
