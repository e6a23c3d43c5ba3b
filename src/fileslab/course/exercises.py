"""List the exercises of a course without executing its scripts."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from fileslab.core.errors import CourseError, suggest_closest
from fileslab.core.filesystem import read_source
from fileslab.core.models import ANSWERS_DIRECTORY, Script, Statement
from fileslab.course.layout import Course, get_natural_sort_key
from fileslab.course.lessons import find_main_pages
from fileslab.course.loading import load_script
from fileslab.markdown.markers import find_exercise_ids


class DuplicateExerciseError(CourseError):
    """Two scripts use the same exercise id."""


@dataclass(frozen=True)
class Exercise:
    solution: Statement
    setup: Script
    """The statements before `solution` in its script, excluding other solutions."""
    solution_offsets: tuple[int, ...] = ()
    """For each exercise of the script up to this one, the number of setup statements before it."""

    @property
    def id(self) -> str:
        return self.solution.exercise

    @property
    def full_script(self) -> Script:
        """The setup followed by the solution."""
        return replace(self.setup, statements=(*self.setup.statements, self.solution))

    @property
    def grading_key(self) -> tuple[object, ...]:
        """Everything that a grade depends on, except the answer and the data."""
        statement_keys = (
            (s.code, s.error, s.verify, s.any_order, s.tolerance, s.mask, s.course_mask, s.rule)
            for s in self.full_script.statements
        )
        return (
            self.setup.requirements,
            self.solution.task,
            self.solution.exact_types,
            [(known.text, known.is_correct) for known in self.solution.known_answers],
            *statement_keys,
        )

    @property
    def rules(self) -> list[Statement]:
        return [statement for statement in self.setup.statements if statement.rule]

    @property
    def is_python(self) -> bool:
        return self.solution.kind == "python"

    @property
    def suffix(self) -> str:
        return ".py" if self.is_python else ".sql"

    @property
    def answer_path(self) -> str:
        return f"{ANSWERS_DIRECTORY}/{self.id}{self.suffix}"

    @property
    def answer_template(self) -> str:
        """The text of a new answer file: the task, as comments."""
        lines = f"Exercise {self.id}\n{self.solution.task}".split("\n")
        prefix = self.solution.comment_prefix
        return "".join(f"{prefix} {line}".rstrip() + "\n" for line in lines) + "\n"


type ExerciseListing = tuple[list[Exercise], list[CourseError]]
"""A course's exercises, and the errors from loading them."""


def extract_exercises(script: Script) -> list[Exercise]:
    """Return an exercise for each solution in `script`."""
    exercises, setup_statements, offsets = [], list[Statement](), dict[int, None]()
    for statement in script.statements:
        if statement.exercise:
            offsets[len(setup_statements)] = None
            setup = replace(script, statements=tuple(setup_statements))
            exercises.append(Exercise(statement, setup, tuple(offsets)))
        elif statement.kind == "reset":
            setup_statements, offsets = [], {}
        else:
            setup_statements.append(statement)
    return exercises


def list_exercises(course: Course) -> ExerciseListing:
    """Return the exercises of `course` in study order, and the errors from loading them."""
    exercises, errors = merge_exercises(
        load_exercises(course, path) for path in course.list_scripts()
    )
    return sort_in_study_order(course, exercises), errors


def load_exercises(course: Course, path: str) -> list[Exercise] | CourseError:
    """Return the exercises of the script `path`, or the error from loading it."""
    try:
        if not re.search(rb"exercise|\.read", read_source(course.root, path)):
            return []
        return extract_exercises(load_script(course, path))
    except CourseError as error:
        return error


def merge_exercises(scripts: Iterable[list[Exercise] | CourseError]) -> ExerciseListing:
    """Return the exercises of `scripts`, each id once, and the errors, including repeated ids."""
    exercises: dict[str, Exercise] = {}
    errors: list[CourseError] = []
    for script_exercises in scripts:
        if isinstance(script_exercises, CourseError):
            errors.append(script_exercises)
            continue
        for exercise in script_exercises:
            # Ids become the names of answer files, and some file systems ignore case.
            first = exercises.setdefault(exercise.id.lower(), exercise)
            if first.solution.location != (location := exercise.solution.location):
                message = f"exercise {exercise.id} is already used at {first.solution.location}"
                errors.append(DuplicateExerciseError(message, "Change one of them.", location))
    return list(exercises.values()), errors


def sort_in_study_order(course: Course, exercises: list[Exercise]) -> list[Exercise]:
    """Return `exercises` by id, with those on a lesson's page in the order of that page."""
    ordered = sorted(exercises, key=lambda exercise: get_natural_sort_key(exercise.id))
    indexes = {exercise.id: index for index, exercise in enumerate(ordered)}
    for path in find_main_pages(course).values() if exercises else ():
        with suppress(CourseError):
            text = read_source(course.root, path).decode(errors="replace")
            page_ids = [name for name in dict.fromkeys(find_exercise_ids(text)) if name in indexes]
            page_exercises = [ordered[indexes[name]] for name in page_ids]
            slots = sorted(indexes[name] for name in page_ids)
            for index, exercise in zip(slots, page_exercises, strict=True):
                ordered[index], indexes[exercise.id] = exercise, index
    return ordered


def select_exercises(exercises: list[Exercise], name: str) -> list[Exercise]:
    """Return the exercise whose id is `name`, or else all exercises of lesson number `name`."""
    name = re.sub(rf"^{ANSWERS_DIRECTORY}[/\\]|\.(?:sql|py)$", "", name)
    matches = [exercise for exercise in exercises if exercise.id.lower() == name.lower()]
    if not matches and name.isdigit():
        matches = [
            exercise
            for exercise in exercises
            if get_natural_sort_key(exercise.id)[:2] == get_natural_sort_key(name)[:2]
        ]
    if not matches:
        hint = suggest_closest(name, (exercise.id for exercise in exercises))
        raise CourseError(f"there is no exercise {name}", hint)
    return matches
