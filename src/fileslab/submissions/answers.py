"""Match one learner's files with exercises, by their names or by the comments in them."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import ANSWERS_DIRECTORY, SourceLocation, Statement
from fileslab.core.text import format_count
from fileslab.course.exercises import Exercise
from fileslab.course.layout import Course
from fileslab.course.loading import has_code, load_answer
from fileslab.submissions.archives import Extractor
from fileslab.submissions.layouts import list_files

MAX_ANSWER_BYTES = 100_000
_LABEL = r"(?:exercise|ex|question|q|task|answer)\.?[ _#-]*"
_SUFFIXES = re.compile(r"(?i)(?:\.(?:sql|py|txt))+$")
_COPY_MARK = re.compile(r"(?i)(?: ?\(\d+\)|-\d+|[ -]+copy(?: \d+)?)$")
_HEADER = re.compile(
    rf"(?im)^[ \t]*(?:--|#|/\*)[ \t*=#-]*(?:{_LABEL}(\w+(?:[._-]\w+)*)"
    r"|(\d[\w.]*\w)(?=[ \t]*(?:[:)]|\*/|$)))"
)
_BACKUP_NAME = re.compile(r".+\.other(?:-\d+)?\.(?:sql|py)")
_OPAQUE_SUFFIXES = (
    ".doc",
    ".docx",
    ".odt",
    ".pages",
    ".pdf",
    ".rtf",
    ".7z",
    ".rar",
    ".tar",
    ".gz",
    ".zip",
)
_SQL_TEXT = re.compile(
    rb"(?is:\bselect\b.{1,2000}?\bfrom\b)|\b(?:SELECT|FROM|CREATE|COPY|PIVOT|UPDATE) "
)


class _Candidate(NamedTuple):
    path: str
    text: str | CourseError


def may_contain_code(path: str, file: Path) -> bool:
    """Return whether `file`, which a learner has called `path`, may hold an answer."""
    if path.lower().endswith(_OPAQUE_SUFFIXES) or file.is_symlink():
        return True
    with suppress(OSError), file.open("rb") as stream:
        data = stream.read(MAX_ANSWER_BYTES).replace(b"\0", b"")
        if path.lower().endswith((".sql", ".py")):
            return has_code(path, data.decode("utf-8-sig", "replace"))
        return bool(_SQL_TEXT.search(data))
    return True


class LearnerAnswers:
    """The answers to `exercises`, which are all those of `course`, among one learner's `files`."""

    def __init__(
        self,
        course: Course,
        exercises: Sequence[Exercise],
        files: Mapping[str, Path],
        extractor: Extractor,
    ) -> None:
        self._course, self._files = course, dict(files)
        self._exercises = {exercise.id.lower(): exercise for exercise in exercises}
        self._exercises_by_parts = {_split_id(exercise.id): exercise for exercise in exercises}
        self._candidates: dict[str, list[_Candidate]] = {}
        self._unread: dict[str, str] = {}
        for path in [path for path in files if path.lower().endswith(".zip")]:
            self._extract_archive(path, extractor)
        for path, file in self._files.items():
            if not (_BACKUP_NAME.fullmatch(path) or self._is_course_file(path, file)):
                self._assign_file(path, file)
        for exercise in exercises:
            # This marks the files that an answer includes as read.
            if any(".read" in str(item.text) for item in self._candidates.get(exercise.id, ())):
                with suppress(CourseError):
                    self.read_answer(exercise)

    @property
    def unread_files(self) -> Mapping[str, str]:
        """Why each file that may hold an answer is graded as none, by path."""
        return self._unread

    def read_answer(self, exercise: Exercise) -> list[Statement]:
        """Return the answer to `exercise`, if any. Raise CourseError if it can't be determined."""
        if not (candidates := self._candidates.get(exercise.id)):
            return []
        path, text = candidates[0]
        if len({str(item.text).strip() for item in candidates}) > 1:
            paths = " and ".join(item.path for item in candidates)
            raise CourseError(f"{paths} are different answers", "Remove all but one of them.")
        if isinstance(text, CourseError):
            raise text

        def read_included_file(included_path: str) -> str | None:
            """Return the course's file if the setup includes it, or else the learner's."""
            if included_path in exercise.setup.included_paths:
                return filesystem.read_text(self._course.root, included_path)
            name = included_path.removeprefix(f"{ANSWERS_DIRECTORY}/")
            if (sibling := posixpath.join(posixpath.dirname(path), name)) not in self._files:
                return None
            self._unread.pop(sibling, None)
            return self._read_text(sibling)

        name = posixpath.basename(path)
        name = name if name.lower().endswith(exercise.suffix) else exercise.id + exercise.suffix
        return load_answer(self._course, exercise.setup, name, text, read_included_file)

    def _extract_archive(self, path: str, extractor: Extractor) -> None:
        try:
            if (file := self._files.pop(path)).is_symlink():
                raise CourseError("it is a symlink")
            files = list_files(extractor.extract(file))
            self._files |= {f"{path}/{name}": file for name, file in files.items()}
        except CourseError as error:
            self._unread[path] = error.message

    def _is_course_file(self, path: str, file: Path) -> bool:
        """Return whether `file` is an unchanged part of a copy of the course."""
        parts = path.split("/")
        for start in range(len(parts) if ANSWERS_DIRECTORY not in parts else 0):
            with suppress(OSError):
                original = self._course.root.joinpath(*parts[start:])
                texts = (item.read_bytes().replace(b"\r", b"") for item in (original, file))
                if not file.is_symlink() and next(texts) == next(texts):
                    return True
        return False

    def _assign_file(self, path: str, file: Path) -> None:
        exercise = self._find_exercise_by_name(posixpath.basename(path))
        if not (exercise or may_contain_code(path, file)):
            return
        text: str | CourseError
        try:
            text = self._read_text(path)
        except CourseError as error:
            text = error
        if exercise:
            self._add_candidate(exercise, _Candidate(path, text))
        elif isinstance(text, CourseError):
            self._unread[path] = text.message
        elif _SUFFIXES.search(path) and (sections := list(self._split_sections(text))):
            for exercise, section in sections:
                if exercise:
                    self._add_candidate(exercise, _Candidate(path, section))
                elif has_code(path, section):
                    self._unread[path] = "a part of it is under no comment that names an exercise"
        else:
            self._unread[path] = "neither its name nor a comment in it names an exercise"

    def _add_candidate(self, exercise: Exercise, candidate: _Candidate) -> None:
        if isinstance(candidate.text, CourseError) or has_code(
            exercise.answer_path, candidate.text
        ):
            self._candidates.setdefault(exercise.id, []).append(candidate)

    def _find_exercise(self, name: str) -> Exercise | None:
        return self._exercises.get(name.lower()) or self._exercises_by_parts.get(_split_id(name))

    def _find_exercise_by_name(self, filename: str) -> Exercise | None:
        """Return the exercise that `filename` names, apart from what editors and browsers add."""
        stem = _SUFFIXES.sub("", filename)
        original = _COPY_MARK.sub("", stem)
        for name in stem, _SUFFIXES.sub("", original):
            for spelling in name, re.sub(f"(?i)^{_LABEL}", "", name):
                if exercise := self._find_exercise(spelling):
                    other_suffix = ".sql" if exercise.is_python else ".py"
                    return None if other_suffix in filename.lower() else exercise
        return None

    def _split_sections(self, text: str) -> Iterator[tuple[Exercise | None, str]]:
        """Yield the parts of `text` between comments that name exercises, each on its own lines."""
        starts: list[tuple[int, Exercise | None]] = []
        for match in _HEADER.finditer(text):
            exercise = self._find_exercise(match[1] or match[2])
            # The answer above must not take in that of an exercise which the course lacks.
            if exercise or (match[1] or "")[:1].isdigit():
                starts.append((match.start(), exercise))
        starts = [(0, None), *starts] if starts else []
        ends = [*(start for start, _ in starts[1:]), len(text)]
        for (start, exercise), end in zip(starts, ends, strict=False):
            yield exercise, "\n" * text.count("\n", 0, start) + text[start:end]

    def _read_text(self, path: str) -> str:
        file, location = self._files[path], SourceLocation(path)
        if file.is_symlink():
            learner_files = {
                item.resolve() for item in self._files.values() if not item.is_symlink()
            }
            if file.resolve() not in learner_files:
                message = f"a symlink to {file.resolve()}, which is not among the learner's files"
                raise CourseError(message, "Submit the file itself.", location)
        try:
            with file.open("rb") as stream:
                data = stream.read(MAX_ANSWER_BYTES + 1)
        except OSError as error:
            raise CourseError(f"can't be read: {error.strerror}", location=location) from None
        if len(data) > MAX_ANSWER_BYTES:
            message = f"larger than the limit of {format_count(MAX_ANSWER_BYTES, 'byte')}"
            raise CourseError(message, "Submit only the answer.", location)
        return filesystem.normalize_text(filesystem.decode_source(data, path))


def _split_id(text: str) -> tuple[str, ...]:
    """Return the parts of an exercise id, however they are separated or padded with zeros."""
    return tuple(
        part.lstrip("0") or "0" if part else "" for part in re.split(r"[._ -]", text.lower())
    )
