"""Read the learner's answers, and track which of them are correct.

Progress is derived from the answers. Grades are cached only to avoid rerunning them, under a key
that depends on the answer, the exercise, the data and the fileslab version.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fileslab import __version__
from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import ANSWERS_DIRECTORY, SourceLocation
from fileslab.course.exercises import Exercise
from fileslab.course.inputs import get_answer_input_signatures
from fileslab.course.layout import Course
from fileslab.course.loading import has_code, load_answer
from fileslab.grading.grade import SOLVED_STATES, Grade

_CACHE_PATH = f"{ANSWERS_DIRECTORY}/.grades.json"


def _check_answer_extension(exercise: Exercise, directory: Path) -> None:
    """Raise `CourseError` if `directory` has the answer to `exercise` with a wrong extension.

    Editors cause this, for example by appending .txt.
    """
    expected, suffix = directory / (exercise.id + exercise.suffix), exercise.suffix
    for wrong_suffix in (f"{suffix}.txt", ".txt", suffix.upper(), ""):
        candidate = directory / (exercise.id + wrong_suffix)
        if candidate.is_file() and not (expected.exists() and expected.samefile(candidate)):
            message = f"the answer to exercise {exercise.id} must have the extension {suffix}"
            hint, location = (
                f"Rename it to {expected.name}",
                SourceLocation(f"{ANSWERS_DIRECTORY}/{candidate.name}"),
            )
            raise CourseError(message, hint, location)


class Progress:
    def __init__(self, course: Course) -> None:
        self.course = course
        self._input_signatures: dict[tuple[str, ...], object] = {}
        self._grades = self._load_cache()

    def read_answer(self, exercise: Exercise) -> str:
        """Return the text of the answer file for `exercise`, or "" if there is none."""
        root, path = self.course.root, exercise.answer_path
        text = filesystem.read_text(root, path) if (root / path).exists() else ""
        if not has_code(path, text):
            _check_answer_extension(exercise, root / ANSWERS_DIRECTORY)
        return text

    def get_state(self, exercise: Exercise) -> str:
        """Return "new", "started", "solved", "fragile", or "ungraded" if no grade is current."""
        try:
            answer = self.read_answer(exercise)
        except CourseError:
            return "started"
        if not has_code(exercise.answer_path, answer):
            return "new"
        entry, key = self._grades.get(exercise.id), self._compute_cache_key(exercise, answer)
        return next(
            (state for state in (*SOLVED_STATES, "started") if entry == [key, state]), "ungraded"
        )

    def record_grades(self, grades: Sequence[tuple[Exercise, str, Grade]]) -> None:
        """Cache `grades`, each an exercise, the text of its answer and its grade."""
        # The cache file may have gained other grades while `grades` were being computed.
        self._grades |= self._load_cache()
        for exercise, answer, grade in grades:
            state = "fragile" if grade.is_fragile else "solved" if grade.solved else "started"
            self._grades[exercise.id] = [self._compute_cache_key(exercise, answer), state]
        if grades and (self.course.root / ANSWERS_DIRECTORY).is_dir():
            cache_path = self.course.root / _CACHE_PATH
            with suppress(OSError), filesystem.replace_atomically(cache_path) as temporary_path:
                temporary_path.write_text(json.dumps(self._grades), encoding="utf-8")

    def create_answer_file(self, exercise: Exercise) -> None:
        """Create the answer file for `exercise` from its template, unless the file exists."""
        path = self.course.root / exercise.answer_path
        path.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError), path.open("x", encoding="utf-8") as stream:
            stream.write(exercise.answer_template)

    def _load_cache(self) -> dict[str, object]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.course.root / _CACHE_PATH).read_bytes()))
        return {}

    def _compute_cache_key(self, exercise: Exercise, answer: str) -> str:
        expanded_answer: object = None
        try:
            if ".read" in answer:
                expanded_answer = [
                    statement.code
                    for statement in load_answer(
                        self.course, exercise.setup, exercise.answer_path, answer
                    )
                ]
        except CourseError as error:
            expanded_answer = str(error)
        signatures = self._get_input_signatures(exercise)
        key_text = ascii(
            (
                __version__,
                answer,
                expanded_answer,
                exercise.grading_key,
                signatures,
                self.course.settings.strict_grading,
            )
        )
        return hashlib.sha256(key_text.encode()).hexdigest()[:24]

    def _get_input_signatures(self, exercise: Exercise) -> object:
        """Return the size and modification time of each input file of `exercise`."""
        directories = (exercise.setup.working_directory, *exercise.setup.included_directories)
        if directories not in self._input_signatures:
            self._input_signatures[directories] = None
            with suppress(CourseError):
                inputs = get_answer_input_signatures(self.course, exercise.setup)
                self._input_signatures[directories] = [
                    (source, signature[:2]) for source, signature in inputs
                ]
        return self._input_signatures[directories]
