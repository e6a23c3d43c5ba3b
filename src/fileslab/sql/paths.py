"""The file paths that a statement may name. It uses only the lexer, so it needs no DuckDB."""

import re
from fnmatch import fnmatchcase

from fileslab.core.models import SERVER_URL
from fileslab.sql.lexer import tokenize

_PLACEHOLDER = re.compile(r"%\d*[sd]|\{[^}]*\}")


def find_path_candidates(sql: str) -> list[str]:
    """Return each text in `sql` that may be a path: a string, a quoted name or a dotted name."""
    candidates, previous_keys = [], ["", ""]
    for token in tokenize(sql):
        if token.kind in ("string", "quoted"):
            candidates.append(token.value)
        elif token.kind == "word" and previous_keys[1] == ".":
            candidates.append(f"{previous_keys[0]}.{token.text}")
        previous_keys = [previous_keys[1], token.text]
    return candidates


def normalize_path(text: str) -> str:
    """Return the path `text` relative to the script's directory, also if it is a local URL."""
    return text.removeprefix(SERVER_URL).removeprefix("./")


def matches_path(text: str, path: str) -> bool:
    """Return whether `text` is `path`, or a glob, a directory or a format string that covers it."""
    pattern = _PLACEHOLDER.sub("*", text := normalize_path(text)).replace("**/", "*")
    is_pattern = re.match(r"[^*?]+/|.*\*\.\w", pattern)
    return text == path or bool(is_pattern and fnmatchcase(path, f"{pattern}*"))


def may_overlap_path(text: str, path: str) -> bool:
    """Return whether `text` may name the file or directory `path`, or anything inside it."""
    prefix = re.split(r"[*?{%\[]", text := normalize_path(text))[0]
    is_path_like = any(character in text for character in "/.*")
    return is_path_like and (path.startswith(prefix) or text.startswith(f"{path}/"))


def may_build_path(text: str, path: str) -> bool:
    """Return whether `text` matches `path`, or could be concatenated with other text to it."""
    *directories, name = path.split("/")
    is_part = name in text or text.strip("/") in directories or fnmatchcase(name, text)
    return is_part or matches_path(text.replace("\\", "/"), path)
