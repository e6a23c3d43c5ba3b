"""Collect the files that a script, or an answer to one of its exercises, may read."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path, PurePosixPath

from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.filesystem import DIRECTORY_SIGNATURE, FileSignature
from fileslab.core.models import ANSWERS_DIRECTORY, OUTPUT_DIRECTORY, Script, SourceLocation
from fileslab.course import globs
from fileslab.course.layout import GOLDEN_DIRECTORY, Course
from fileslab.course.settings import DATA_DIRECTORY, SETTINGS_FILE
from fileslab.sql.lexer import extract_strings

type Inputs = dict[str, tuple[str, FileSignature]]
"""Maps each path that a script can read to its source path in the course and its signature."""
GRADING_DIRECTORY = "grading"
"""The subdirectory of an input directory that contains a second version of its files."""
MAX_LOCAL_BYTES, MAX_LOCAL_FILES = 200_000_000, 5000
"""The limits on the files in and below a script's working directory."""
_SOLUTION_PATTERN = re.compile(
    rb"(?m)^[\s>]*(?:--|#) *\|\s*exercise\s*:|^(?:\xef\xbb\xbf)?fileslab golden \d"
)
_MAX_SOLUTION_FILE_BYTES = 1_000_000
type _InputEntry = tuple[str, str, FileSignature]
"""The visible path of a file or directory, its source path, and its signature.

Both paths are relative to the course root. They differ for grading data.
"""


class InputVisibility(Enum):
    SCRIPT = auto()
    ANSWER = auto()
    """Scripts, pages, goldens and other answers are hidden."""
    GRADED_ANSWER = auto()
    """Like `ANSWER`, but the grading data replaces the regular data."""


def collect_inputs(
    course: Course, script: Script, visibility: InputVisibility = InputVisibility.SCRIPT
) -> Inputs:
    """Return the inputs of `script` and of the scripts that it includes, under `visibility`."""
    directory_inputs = {
        directory: _collect_directory_inputs(course, directory, visibility)
        for directory in (*script.included_directories, script.working_directory)
    }
    # A path that starts with ../ is reachable only from a directory that is at least as deep.
    depth = script.working_directory.count("/") + 1 if script.working_directory else 0
    merged = {
        path: entry
        for inputs in directory_inputs.values()
        for path, entry in inputs.items()
        if path.count("../") <= depth
    }
    if script.included_directories:
        _require_no_conflicts(course, script, directory_inputs, merged)
    return dict(sorted(merged.items()))


def get_answer_input_signatures(
    course: Course, script: Script
) -> tuple[tuple[str, FileSignature], ...]:
    """Return the source path and signature of each input that a grade in `script` depends on."""
    return tuple(
        entry
        for visibility in (InputVisibility.ANSWER, InputVisibility.GRADED_ANSWER)
        for entry in collect_inputs(course, script, visibility).values()
    )


def list_input_directories(course: Course, scripts: Iterable[str]) -> list[str]:
    """Return the directories of `course` that may contain inputs of `scripts`."""
    workdirs = set(map(course.get_working_directory, scripts))
    paths = [path for workdir in workdirs for path in _find_configured_inputs(course, workdir)]
    if course.settings.inputs is None:
        paths += [posixpath.join(workdir, DATA_DIRECTORY) for workdir in workdirs]
    if course.settings.workdir == "script":
        paths += globs.find_paths(course.root, ["*"]) if "" in workdirs else workdirs
    directories = (
        posixpath.dirname(path) if (course.root / path).is_file() else path for path in paths
    )
    return sorted(filter(None, set(directories)))


def _collect_directory_inputs(
    course: Course, directory: str, visibility: InputVisibility
) -> Inputs:
    """Return the inputs of a script whose working directory is `directory`."""
    entries = [
        entry
        for path in _find_configured_inputs(course, directory)
        for entry in _scan_input(course, path)
    ]
    if course.settings.workdir == "script":
        entries += _collect_local_files(course, directory)
    entries = [entry for entry in entries if not filesystem.is_system_file(entry[0])]
    if visibility != InputVisibility.SCRIPT:
        entries = [
            entry for entry in entries if not _is_hidden_from_answers(course, entry[1], entry[2])
        ]
    inputs = {path: (source, signature) for path, source, signature in entries if path == source}
    if visibility == InputVisibility.GRADED_ANSWER:
        inputs |= {
            path: (source, signature) for path, source, signature in entries if path != source
        }
    parents = {str(parent) for path in inputs for parent in PurePosixPath(path).parents}
    inputs |= {path: (path, DIRECTORY_SIGNATURE) for path in parents - inputs.keys()}
    relative_inputs = {to_relative_path(path, directory): entry for path, entry in inputs.items()}
    return {path: entry for path, entry in relative_inputs.items() if path.strip("./")}


def to_relative_path(path: str, directory: str) -> str:
    """Return `path` relative to `directory`. Both are relative to the course root."""
    return posixpath.relpath(f"/{path}", f"/{directory}") if directory else path


def _find_configured_inputs(course: Course, directory: str) -> list[str]:
    """Return the paths that the `inputs` setting matches, in the course root and in `directory`."""
    patterns = course.settings.inputs
    bases = [directory] if course.settings.workdir == "post" else dict.fromkeys(["", directory])
    if patterns is None:
        # In a script's working directory, data/ has the same limits as the other local files.
        base = "" if course.settings.workdir == "script" else directory
        defaults = [posixpath.join(base, DATA_DIRECTORY)]
        return [path for path in defaults if (course.root / path).is_dir()]
    return [
        posixpath.join(base, path)
        for base in bases
        for path in globs.find_paths(course.root / base, patterns)
    ]


def _scan_input(course: Course, path: str) -> Iterator[_InputEntry]:
    """Yield an entry for the input `path` and, if it is a directory, for everything below it."""
    if not (course.root / path).is_dir():
        yield path, path, filesystem.get_signature(course.root / path)
        return
    yield path, path, DIRECTORY_SIGNATURE
    for name, signature in filesystem.scan_directory(course.root / path).items():
        parts = name.split("/")
        # With a working directory per script, grading data may be at any depth.
        depth = len(parts) if course.settings.workdir == "script" else 1
        visible_parts = [
            part for index, part in enumerate(parts) if part != GRADING_DIRECTORY or index >= depth
        ]
        if ".git" not in parts and visible_parts[-1:] == parts[-1:]:
            yield "/".join([path, *visible_parts]), f"{path}/{name}", signature


def _collect_local_files(course: Course, directory: str) -> list[_InputEntry]:
    """Return the entries in and below a script's working `directory`.

    If they exceed the limits, return none if `inputs` is set, and otherwise raise CourseError.
    """
    entries, byte_count = [], 0
    for entry in _walk_directory(course, directory, directory):
        entries.append(entry)
        byte_count += sum(entry[2][:1])
        if byte_count > MAX_LOCAL_BYTES or len(entries) > MAX_LOCAL_FILES:
            if course.settings.inputs is not None:
                return []
            limits = f"{MAX_LOCAL_BYTES // 1_000_000} MB or {MAX_LOCAL_FILES:,} files"
            label = directory or "the course root"
            message = f"{label} has over {limits}, too much to copy for a script"
            hint = 'Name what the scripts read, such as: inputs = ["data", "*.csv"]'
            raise CourseError(message, hint, SourceLocation(SETTINGS_FILE))
    return entries


def _walk_directory(
    course: Course, directory: str, visible_directory: str, *, is_root: bool = True
) -> Iterator[_InputEntry]:
    """Yield the entries below `directory`, with visible paths below `visible_directory`."""
    with os.scandir(course.root / directory) as iterator:
        entries = list(iterator)
    for entry in entries:
        source, path = (posixpath.join(base, entry.name) for base in (directory, visible_directory))
        if (
            os.path.isfile(entry)
            and not entry.name.startswith(".")
            and not _is_golden(course, source)
        ):
            yield path, source, filesystem.get_signature(entry)
        elif not _is_local_directory(course, source):
            continue
        elif entry.name == GRADING_DIRECTORY:
            yield from _walk_directory(course, source, visible_directory, is_root=False)
        elif entry.name == GOLDEN_DIRECTORY:
            yield from _walk_directory(course, source, path, is_root=False)
        elif not (is_root and entry.name == OUTPUT_DIRECTORY):
            yield path, source, DIRECTORY_SIGNATURE
            yield from _walk_directory(course, source, path, is_root=False)


def _is_local_directory(course: Course, path: str) -> bool:
    """Return whether `path` is a directory that is an input by default.

    A symlink to a directory outside the course must be listed in `inputs`.
    """
    directory = course.root / path
    if not os.path.isdir(directory) or globs.is_ignored(course.root, path):
        return False
    return not directory.is_symlink() or directory.resolve().is_relative_to(course.root)


def _is_golden(course: Course, path: str) -> bool:
    if f"/{GOLDEN_DIRECTORY}/" not in f"/{path}":
        return False
    with (course.root / path).open("rb") as file:
        return b"fileslab golden" in file.read(200)


def _is_hidden_from_answers(course: Course, path: str, signature: FileSignature) -> bool:
    if f"{path}/".startswith(f"{ANSWERS_DIRECTORY}/"):
        return True
    if signature == DIRECTORY_SIGNATURE:
        return False
    if course.is_script(path) or course.is_page(path) or _is_golden(course, path):
        return True
    # Any SQL file beside a script may be an answer, except the files of an exported database.
    name = posixpath.basename(path).lower()
    is_sql = re.search(r"\.sql\b", name) and name not in ("schema.sql", "load.sql")
    if is_sql and course.settings.workdir == "script":
        return True
    is_small = signature[0] < _MAX_SOLUTION_FILE_BYTES
    return is_small and _contains_solutions(course.root / path, signature)


@lru_cache(maxsize=2 * MAX_LOCAL_FILES)
def _contains_solutions(file: Path, signature: FileSignature) -> bool:
    """Return whether `file` is a copy of a script with solutions or of a golden, under any name.

    `signature` is only part of the cache key.
    """
    data = file.read_bytes()
    return (b"exercise" in data or b"fileslab" in data) and bool(_SOLUTION_PATTERN.search(data))


def _require_no_conflicts(
    course: Course, script: Script, directory_inputs: Mapping[str, Inputs], merged: Inputs
) -> None:
    """Raise CourseError if `merged` gives a statement other files than its own script's inputs."""
    for statement in script.statements:
        script_path = statement.location.path
        local_inputs = directory_inputs[
            course.get_working_directory(script_path)
            if course.is_script(script_path)
            else script.working_directory
        ]
        for literal in extract_strings(statement.code):
            paths = [
                path
                for path in merged
                if merged[path][1] and globs.matches(path, [posixpath.normpath(literal)])
            ]
            conflicts = [
                merged[path][0] for path in paths if merged[path] != local_inputs.get(path)
            ]
            is_shared = (
                local_inputs is directory_inputs[script.working_directory]
                and not local_inputs.keys() & paths
            )
            if conflicts and not is_shared:
                message = f"with the .read in {script.path}, {literal} would mean {conflicts[0]}"
                hint = "The inputs of two scripts conflict. Rename that file or its directory."
                raise CourseError(message, hint, statement.location)
