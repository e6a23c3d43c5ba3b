"""Locate the scripts, pages and goldens of a course."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fileslab.core.models import is_markdown
from fileslab.course import globs
from fileslab.course.settings import Settings
from fileslab.markdown.labels import Labels

GOLDEN_DIRECTORY = "expected"
"""The directory of goldens, beside the scripts."""
_SCRIPT_SUFFIXES = (".sql", ".py")


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings
    online: bool = False
    named_scripts: tuple[tuple[str, str], ...] = ()
    """The path and command-line argument of each Markdown file that a command names as a script."""

    def list_scripts(self) -> list[str]:
        """Return the paths of all scripts, in lesson order."""
        files = self._find_files(self.settings.scripts)
        paths = (
            path for path in files if path.lower().endswith(_SCRIPT_SUFFIXES) or is_markdown(path)
        )
        return sorted(
            {*paths, *dict(self.named_scripts)},
            key=lambda path: (
                get_natural_sort_key(
                    _get_lesson_directory(self.settings.scripts, posixpath.dirname(path))
                ),
                get_stem(path),
                path,
            ),
        )

    def list_pages(self) -> list[str]:
        """Return the paths of all pages, including Markdown scripts."""
        paths = filter(is_markdown, self._find_files(self.settings.pages))
        return sorted({*paths, *filter(is_markdown, self.list_scripts())})

    def list_goldens(self) -> list[str]:
        """Return the .txt files in the golden directories. Some may not be goldens."""
        directories = (
            posixpath.dirname(pattern) for pattern in self.settings.scripts if pattern[0] != "!"
        )
        patterns = [posixpath.join(base, GOLDEN_DIRECTORY, "*.txt") for base in directories]
        return sorted(self._find_files(patterns))

    def is_script(self, path: str) -> bool:
        return globs.matches(path, self.settings.scripts) or path in dict(self.named_scripts)

    def is_page(self, path: str) -> bool:
        return is_markdown(path) and globs.matches(path, self.settings.pages)

    def get_working_directory(self, script_path: str) -> str:
        """Return the directory that relative paths in `script_path` resolve against."""
        if (workdir := self.settings.workdir).endswith("/"):
            return workdir.removesuffix("/")
        return "" if workdir == "course" else posixpath.dirname(script_path)

    def list_source_directories(self) -> list[str]:
        """Return the directories that contain scripts or pages, or may contain them later."""
        patterns = [*self.settings.scripts, *self.settings.pages]
        directories = [_get_literal_prefix(pattern) for pattern in patterns if pattern[0] != "!"]
        first_parts = [
            pattern.partition("/")[0].replace("**", "*") for pattern in patterns if "/" in pattern
        ]
        wildcards = [part for part in first_parts if not _get_literal_prefix(f"{part}/")]
        paths = globs.find_paths(self.root, wildcards)
        directories += [path for path in paths if (self.root / path).is_dir()]
        return list(
            filter(
                None,
                dict.fromkeys([*directories, *map(posixpath.dirname, dict(self.named_scripts))]),
            )
        )

    def get_lesson_name(self, path: str) -> str:
        return _get_lesson_directory(self.settings.scripts, posixpath.dirname(path)) or get_stem(
            path
        )

    def get_lesson_id(self, path: str) -> str:
        """Return the leading number of the lesson name of `path`, or else the whole name."""
        name = self.get_lesson_name(path)
        number = name.replace("_", "-").partition("-")[0]
        return number.lstrip("0") or "0" if number.isdecimal() and "/" not in name else name

    def get_labels(self, page: str) -> Labels:
        """Return the labels of the last `words` entry that matches `page`, or the defaults."""
        matches = (
            labels for path, labels in self.settings.words if globs.matches(page, [f"{path}/**"])
        )
        return [Labels(), *matches][-1]

    def _find_files(self, patterns: Sequence[str]) -> list[str]:
        paths = globs.find_paths(self.root, patterns)
        return [path for path in paths if not os.path.isdir(os.path.join(self.root, path))]


@lru_cache(maxsize=1024)
def _get_lesson_directory(script_patterns: tuple[str, ...], directory: str) -> str:
    """Return the name of the lesson that `directory` is, or "" if it is none.

    If one of `script_patterns` has a wildcard in its directory, each match is a lesson.
    """
    for pattern in script_patterns:
        if globs.matches(directory, [posixpath.dirname(pattern)]):
            return directory.removeprefix(_get_literal_prefix(pattern)).lstrip("/")
    return ""


def _get_literal_prefix(pattern: str) -> str:
    """Return the leading directories of `pattern`, up to its first wildcard."""
    return posixpath.dirname(re.split(r"[*?\[]", pattern)[0])


def get_golden_path(script_path: str) -> str:
    directory = posixpath.dirname(script_path)
    return posixpath.join(directory, GOLDEN_DIRECTORY, f"{get_stem(script_path)}.txt")


def get_stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def get_natural_sort_key(text: str) -> list[str]:
    """Return a sort key for `text` that orders week2 before week10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def is_exercise_script(path: str) -> bool:
    """Return whether the stem of `path` has "exercise". Such a script is last in its lesson."""
    return "exercise" in get_stem(path)
