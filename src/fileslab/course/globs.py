"""Match a course's files against the glob patterns in its settings."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from fileslab.core.models import ANSWERS_DIRECTORY, OUTPUT_DIRECTORY


def find_paths(root: Path, patterns: Sequence[str]) -> list[str]:
    """Return the files and directories below `root` that match `patterns`. A leading ! excludes."""
    includes = (pattern for pattern in patterns if not pattern.startswith("!"))
    paths = (path for pattern in includes for path in _walk(root, "", pattern.split("/")))
    return [path for path in dict.fromkeys(paths) if not _is_excluded(path, patterns)]


def matches(path: str, patterns: Sequence[str]) -> bool:
    """Return whether `path` matches one of `patterns`, and no pattern with ! excludes it."""
    is_included = any(_match_parts(path.split("/"), pattern.split("/")) for pattern in patterns)
    return is_included and not _is_excluded(path, patterns)


def is_ignored(root: Path, path: str) -> bool:
    """Return whether wildcards skip `path`, which is relative to `root`.

    They skip dotfiles, installed packages, a learner's files and symlink loops.
    """
    if _has_ignored_name(path):
        return True
    file = root / path
    is_loop = file.is_symlink() and file.parent.resolve().is_relative_to(os.path.realpath(file))
    return is_loop or os.path.exists(file / "pyvenv.cfg")


def _has_ignored_name(path: str) -> bool:
    name = path.rpartition("/")[2]
    return (
        path in (ANSWERS_DIRECTORY, OUTPUT_DIRECTORY)
        or name.startswith(".")
        or name in ("node_modules", "__pycache__")
    )


def _is_excluded(path: str, patterns: Sequence[str]) -> bool:
    excludes = (pattern[1:].split("/") for pattern in patterns if pattern.startswith("!"))
    return any(_match_parts(path.split("/"), [*parts, "**"]) for parts in excludes)


def _walk(root: Path, prefix: str, parts: Sequence[str]) -> Iterator[str]:
    part, rest = parts[0], parts[1:]
    if part == "**":
        yield from _walk(root, prefix, rest or ["*"])
        part, rest = "*", parts
    for path in _list_matching_entries(root, prefix, part):
        if not rest:
            yield path
        elif os.path.isdir(root / path):
            yield from _walk(root, f"{path}/", rest)


def _list_matching_entries(root: Path, prefix: str, part: str) -> list[str]:
    if os.path.lexists(root / prefix / part):
        return [prefix + part]
    with suppress(NotADirectoryError, FileNotFoundError), os.scandir(root / prefix) as entries:
        return sorted(
            prefix + entry.name
            for entry in entries
            if _match_name(entry.name, part)
            if not _has_ignored_name(prefix + entry.name)
            if entry.is_file(follow_symlinks=False) or not is_ignored(root, prefix + entry.name)
        )
    return []


def _match_parts(names: Sequence[str], parts: Sequence[str]) -> bool:
    """Return whether the path components `names` match the pattern components `parts`."""
    if parts and parts[0] == "**":
        return any(_match_parts(names[index:], parts[1:]) for index in range(len(names) + 1))
    if not (names and parts):
        return not (names or parts)
    return _match_name(names[0], parts[0]) and _match_parts(names[1:], parts[1:])


def _match_name(name: str, part: str) -> bool:
    """Return whether `name` matches `part`, ignoring case as Windows and macOS do."""
    return name == part or fnmatchcase(name.lower(), part.lower())
