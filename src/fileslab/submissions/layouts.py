"""Recognize the learners in a directory: its subdirectories, or an export of a course platform."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from fileslab.core.errors import CourseError
from fileslab.core.filesystem import read_text
from fileslab.core.models import SourceLocation

GRADESCOPE_METADATA = "submission_metadata.yml"
_EXPORT_PATTERNS = (
    # Moodle: a directory for each learner, or that name before each file's.
    re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)(?:_(?P<file>.*))?"),
    # Canvas, with anonymous grading and without. The last number identifies the attachment.
    re.compile(r"(?:LATE_)?(?P<name>anon_(?P<id>[^\W_]+))_(?:\d+_|(?=\w+\.html$))(?P<file>.+)"),
    re.compile(r"(?P<name>\w*?)(?i:_late)?_(?P<id>\d+)_(?:\d+_|(?=\w+\.html$))(?P<file>.+)"),
)


@dataclass(frozen=True)
class Submission:
    name: str
    id: str = ""
    """The platform's id of the learner, if the export has one."""
    files: dict[str, Path] = field(default_factory=dict)
    """By the path that the learner gave them."""


def find_submissions(directory: Path, *, is_extracted: bool) -> tuple[list[Submission], list[Path]]:
    """Return the submissions in `directory`, each with a unique name, and its other files."""
    entries = _list_entries(directory)
    if len(entries) == 1 and _is_wrapper(entries[0], is_extracted=is_extracted):
        return find_submissions(entries[0], is_extracted=is_extracted)
    submitters = _read_gradescope_submitters(directory)
    submissions, other_files = dict[tuple[str, str], Submission](), []
    for entry in entries:
        match = _match_export(entry)
        if match:
            learners = [(match["name"], match["id"])]
        elif entry.is_dir() or entry.suffix.lower() == ".zip":
            learners = submitters.get(entry.name) or [(entry.name.removesuffix(".zip"), "")]
        else:
            other_files += [] if entry.name == GRADESCOPE_METADATA else [entry]
            continue
        files = (
            list_files(entry)
            if entry.is_dir()
            else {(match and match["file"]) or entry.name: entry}
        )
        for learner in learners:
            known_files = submissions.setdefault(learner, Submission(*learner)).files
            for path, file in files.items():
                known_files[f"{entry.name}/{path}" if path in known_files else path] = file
    name_counts = Counter(name for name, _ in submissions)
    return [
        replace(item, name=f"{item.name} ({item.id})")
        if name_counts[item.name] > 1 and item.id
        else item
        for _, item in sorted(submissions.items())
    ], other_files


def list_files(directory: Path) -> dict[str, Path]:
    """Return the files below `directory` by relative path. Symlinks are listed, not followed."""
    return {file.relative_to(directory).as_posix(): file for file in _walk(directory)}


def _walk(directory: Path) -> Iterator[Path]:
    for entry in _list_entries(directory):
        if entry.is_symlink() or not entry.is_dir():
            yield entry
        elif not (entry / "pyvenv.cfg").exists():
            yield from _walk(entry)


def _list_entries(directory: Path) -> list[Path]:
    names = sorted(os.listdir(directory)) if directory.is_dir() else []
    return [directory / name for name in names if not name.startswith((".", "__"))]


def _match_export(entry: Path) -> re.Match[str] | None:
    patterns = _EXPORT_PATTERNS[:1] if entry.is_dir() else _EXPORT_PATTERNS
    return next(filter(None, (pattern.fullmatch(entry.name) for pattern in patterns)), None)


def _is_wrapper(entry: Path, *, is_extracted: bool) -> bool:
    """Return whether the only entry of a directory, `entry`, holds a class and not a learner."""
    children = _list_entries(entry)
    if any(child.name == GRADESCOPE_METADATA or _match_export(child) for child in children):
        return True
    has_answers = any(
        child.suffix in (".sql", ".py") or child.name == "answers" for child in children
    )
    return is_extracted and not has_answers and sum(child.is_dir() for child in children) > 1


def _read_gradescope_submitters(directory: Path) -> dict[str, list[tuple[str, str]]]:
    """Return the name and id of each learner of a submission, by the submission's directory."""
    if not (directory / GRADESCOPE_METADATA).is_file():
        return {}
    try:
        # This loader gives only strings, so an id keeps its leading zeros.
        metadata = yaml.load(read_text(directory, GRADESCOPE_METADATA), yaml.BaseLoader)
        return {
            name: [
                (str(item[":name"]), str(item.get(":sid") or item.get(":email", "")))
                for item in submission[":submitters"]
            ]
            for name, submission in metadata.items()
        }
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        message, location = (
            f"not Gradescope's metadata: {error!r}",
            SourceLocation(GRADESCOPE_METADATA),
        )
        raise CourseError(message, "Export the submissions again.", location) from None
