"""Read and validate the `[tool.fileslab]` table of a course's pyproject.toml."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path, PureWindowsPath
from typing import Any

from fileslab.core.errors import CourseError, suggest_closest
from fileslab.core.filesystem import read_text
from fileslab.core.models import OUTPUT_DIRECTORY, SourceLocation
from fileslab.markdown.labels import Labels

SETTINGS_FILE = "pyproject.toml"
DATA_DIRECTORY = "data"


@dataclass(frozen=True)
class Settings:
    scripts: tuple[str, ...] = ("sql/*.sql", "python/*.py")
    pages: tuple[str, ...] = ("lessons/**/*.md", "lessons/**/*.mdx", "lessons/**/*.qmd")
    workdir: str = "course"
    """One of "course", "script", "post", or a directory with a trailing slash.

    A post is a Markdown file outside any course. Its only input is the data/ beside it.
    """
    inputs: tuple[str, ...] | None = None
    """None means data/, which then need not exist."""
    source_url: str = ""
    words: tuple[tuple[str, Labels], ...] = ()
    """Pairs of a directory or glob, and the labels for the pages that it matches."""
    timeout: float = 60
    memory_mb: float = 4096
    mask: tuple[str, ...] = ()
    strict_grading: bool = False


def has_settings(directory: Path) -> bool:
    """Return whether the pyproject.toml in `directory` has `tool.fileslab`, in any TOML syntax.

    A file that mentions fileslab and can't be parsed counts, so that its error is reported.
    """
    file = directory / SETTINGS_FILE
    if not file.is_file() or b"fileslab" not in file.read_bytes().replace(b"\0", b""):
        return False
    try:
        return _read_table(directory) is not None
    except CourseError:
        return True


def _read_table(root: Path) -> dict[str, object] | None:
    """Return the `tool.fileslab` table of the pyproject.toml in `root`, if there is one."""
    if not (root / SETTINGS_FILE).is_file() or "fileslab" not in (
        text := read_text(root, SETTINGS_FILE)
    ):
        return None
    import tomllib

    try:
        tools = tomllib.loads(text).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        raise create_settings_error(f"not valid TOML: {error}", "Correct that line.") from None
    if not isinstance(tools, dict) or not isinstance(tools.get("fileslab", {}), dict):
        raise create_settings_error(
            "tool.fileslab is not a table", "Start it with the line [tool.fileslab]."
        )
    return tools.get("fileslab")


def read_settings(root: Path) -> Settings:
    table = _read_table(root) or {}
    for key in table.keys() - _PARSERS.keys():
        raise create_settings_error(
            f"unknown setting {key} in [tool.fileslab]", suggest_closest(key, _PARSERS)
        )
    return Settings(**{key: _PARSERS[key](key, value) for key, value in table.items()})


def create_settings_error(message: str, hint: str) -> CourseError:
    return CourseError(message, hint, SourceLocation(SETTINGS_FILE))


def _parse_number(key: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e9:
        example = f"For example: {key} = {getattr(Settings, key)}"
        raise create_settings_error(f"{key} must be a number above 0", example)
    return value


def _parse_boolean(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise create_settings_error(f"{key} must be true or false", f"For example: {key} = true")
    return value


def _parse_names(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise create_settings_error(
            f"{key} must be a list of names", f'For example: {key} = ["a", "b"]'
        )
    return tuple(value)


def _parse_paths(key: str, value: object) -> tuple[str, ...]:
    return tuple(_parse_path(key, name) for name in _parse_names(key, value))


def _parse_path(key: str, name: str) -> str:
    path = PureWindowsPath(name.removeprefix("!"))
    is_outside = path.anchor or not path.parts or ".." in path.parts
    if is_outside or (key == "inputs" and path.parts[0] == OUTPUT_DIRECTORY):
        reason = "can't be an input" if key == "inputs" else "is not in the course"
        raise create_settings_error(
            f"{key}: {name} {reason}", "Name a directory inside the course."
        )
    return ("!" if name.startswith("!") else "") + path.as_posix()


def _parse_workdir(key: str, value: object) -> object:
    if value in ("course", "script", ".", "./"):
        return "script" if value == "script" else "course"
    if not (isinstance(value, str) and value) or value.startswith("!"):
        hint = 'Choose "course", "script" or a directory of the course.'
        raise create_settings_error(f"{key} can't be {value!r}", hint)
    return f"{_parse_path(key, value)}/"


def _parse_url(key: str, value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"(?:https?:/)?/[^\s<>()]*", value):
        example = f'For example: {key} = "https://example.org/course/blob/main/"'
        raise create_settings_error(f"{key} must be a URL, with no space or bracket in it", example)
    return value.rstrip("/") + "/"


def _parse_labels(key: str, value: object) -> tuple[tuple[str, Labels], ...]:
    example = f'For example: {key}."lessons/fr" = {{ lines = "lignes", hint = "Indice" }}'
    if not isinstance(value, dict) or not all(isinstance(table, dict) for table in value.values()):
        raise create_settings_error(f"{key} must have a table for each directory", example)
    label_names = [field.name for field in fields(Labels)]
    for name, label in (pair for table in value.values() for pair in table.items()):
        if name not in label_names:
            raise create_settings_error(
                f"{key}: unknown label {name}", suggest_closest(name, label_names)
            )
        if not isinstance(label, str) or not label.strip():
            raise create_settings_error(f"{key}: {name} must be a non-empty string", example)
    return tuple(
        (_parse_path(key, directory), Labels(**{"line": table.get("lines", Labels.line), **table}))
        for directory, table in value.items()
    )


_PARSERS: dict[str, Callable[[str, object], Any]] = {
    "scripts": _parse_paths,
    "pages": _parse_paths,
    "workdir": _parse_workdir,
    "inputs": _parse_paths,
    "source_url": _parse_url,
    "words": _parse_labels,
    "timeout": _parse_number,
    "memory_mb": _parse_number,
    "mask": _parse_names,
    "strict_grading": _parse_boolean,
}
