"""Grade a class's submissions: untrusted files of answers from each learner."""

import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from fileslab.core.errors import CourseError
from fileslab.core.models import ANSWERS_DIRECTORY, Statement
from fileslab.course.exercises import Exercise
from fileslab.course.inputs import get_answer_input_signatures
from fileslab.course.layout import Course
from fileslab.execution.pool import Pool, wait_for_result
from fileslab.grading.grade import EMPTY_GRADE, Answer, Grade, build_error_grade
from fileslab.services import tasks
from fileslab.services.learner import LearnerSession
from fileslab.submissions.answers import LearnerAnswers, may_contain_code
from fileslab.submissions.archives import Extractor
from fileslab.submissions.layouts import Submission, find_submissions, list_files

_MIN_CHUNK_ANSWERS = 8
_PYTHON_DISABLED_ERROR = (
    "Python answers run only with --run-python-unconfined",
    "They could read or change anything that you can, so use a disposable machine.",
)


type GradedAnswer = tuple[str, Exercise, Answer, Grade]
"""A learner's name, an exercise, their answer to it and its grade."""


@contextmanager
def open_submissions(
    session: LearnerSession, source: Path, exercises: Sequence[Exercise], *, is_one_learner: bool
) -> Iterator[SubmissionSet]:
    """Yield the answers to `exercises` in `source`, which is a directory or a zip file."""
    course = session.course
    for exercise in exercises:
        inputs = get_answer_input_signatures(course, exercise.setup)
        if any((course.root / path).is_relative_to(source.resolve()) for path, _ in inputs):
            raise CourseError(
                f"every answer could read {source}", "Move it out of the course's inputs."
            )
    with tempfile.TemporaryDirectory(prefix="fileslab-", ignore_cleanup_errors=True) as temporary:
        extractor = Extractor(Path(temporary))
        directory = extractor.extract(source) if source.is_file() else source
        if is_one_learner and (directory.is_dir() or source == course.root / ANSWERS_DIRECTORY):
            submissions, other_files = (
                [Submission(source.stem, "", list_files(directory))],
                list[Path](),
            )
        else:
            submissions, other_files = find_submissions(directory, is_extracted=source.is_file())
        if not submissions:
            hint = (
                f"Give each learner a directory of answers, such as {source / 'NAME' / '1.1.sql'}"
            )
            raise CourseError(f"there are no learner directories in {source}", hint)
        answers = {
            item.name: LearnerAnswers(course, session.exercises, item.files, extractor)
            for item in submissions
        }
        unread_files = {name: item.unread_files for name, item in answers.items()}
        unread_files[""] = {
            file.name: "it belongs to no learner"
            for file in other_files
            if may_contain_code(file.name, file)
        }
        yield SubmissionSet(
            course,
            exercises,
            answers,
            {item.name: item.id for item in submissions},
            {name: files for name, files in unread_files.items() if files},
        )


@dataclass(frozen=True)
class SubmissionSet:
    _course: Course
    _exercises: Sequence[Exercise]
    _answers: Mapping[str, LearnerAnswers]
    learner_ids: Mapping[str, str]
    """By name. An id is empty unless a platform's export has it."""
    unread_files: Mapping[str, Mapping[str, str]]
    """The reason for each file, by learner and path. "" has the files of no learner."""

    @contextmanager
    def grade_answers(self, *, runs_python: bool) -> Iterator[Iterator[GradedAnswer]]:
        """Yield an iterator of the graded answers."""
        with Pool(self._course) as pool:
            yield self._iter_grades(pool, runs_python=runs_python)

    def _iter_grades(self, pool: Pool, *, runs_python: bool) -> Iterator[GradedAnswer]:
        """Yield the grades in exercise order."""
        pool.start(len(self._answers) * len(self._exercises))
        pending_grades = deque(
            (name, exercise, answer, pending)
            for exercise in self._exercises
            for name, answer, pending in self._submit_answers(
                pool, exercise, runs_python=runs_python
            )
        )
        while pending_grades:
            name, exercise, answer, pending = pending_grades.popleft()
            try:
                grade = pending if isinstance(pending, Grade) else wait_for_result(pending)
            except CourseError as error:
                grade = build_error_grade(error)
            yield name, exercise, answer, grade

    def _submit_answers(
        self, pool: Pool, exercise: Exercise, *, runs_python: bool
    ) -> Iterator[tuple[str, Answer, Future[Grade] | Grade]]:
        """Yield each learner's name and answer to `exercise`, with its grade or a future."""
        answers: dict[str, tuple[Statement, ...] | Grade] = {}
        for name, learner_answers in self._answers.items():
            try:
                answers[name] = answer = tuple(learner_answers.read_answer(exercise)) or EMPTY_GRADE
                if answer != EMPTY_GRADE and exercise.is_python and not runs_python:
                    raise CourseError(*_PYTHON_DISABLED_ERROR)
            except CourseError as error:
                answers[name] = build_error_grade(error)
        distinct = [item for item in dict.fromkeys(answers.values()) if isinstance(item, tuple)]
        # Every worker that takes part builds the exercise's suite, so few should.
        chunk_size = max(
            _MIN_CHUNK_ANSWERS, len(distinct) * len(self._exercises) // (2 * pool.max_workers)
        )
        futures: dict[tuple[Statement, ...], Future[Grade]] = {}
        for chunk in batched(distinct, chunk_size, strict=False):
            items = [(exercise, answer) for answer in chunk]
            futures |= dict(
                zip(chunk, pool.submit_sequence(tasks.grade_answer, items), strict=True)
            )
        for name, answer in answers.items():
            yield (
                (name, (), answer) if isinstance(answer, Grade) else (name, answer, futures[answer])
            )
