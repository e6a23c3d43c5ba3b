"""Detect syntax from other SQL dialects in an answer that DuckDB rejects or reads differently."""

import re
from collections.abc import Sequence
from itertools import pairwise

from fileslab.grading.grade import Answer, Grade
from fileslab.sql.lexer import get_token_keys, tokenize

_UNKNOWN_FUNCTION = re.compile(r"Function with name \"?(\w+)\"? does not exist")
_UNKNOWN_NAME = re.compile(
    r'(?:[Cc]olumn|Type with name) (?:named )?"?([^"\n]+?)"? (?:was not|not found|does not)'
)
_BATCH_SEPARATOR = re.compile(r"(?im)^[ \t]*go[ \t]*\r?$")
_FOREIGN_KEYWORDS = ("minus", "separator", "apply", "connect")


def find_dialect_token(answer: Answer, grade: Grade) -> str:
    """Return the lowercase word or symbol in `answer` that indicates another dialect, or ""."""
    answer_tokens = [token for statement in answer for token in tokenize(statement.code)]
    token_keys = [key for statement in answer for key in get_token_keys(statement.code)]
    if not grade.failure:
        # DuckDB parses [name] as a list with one item.
        has_lists = [
            any("[]" in column.type for column in table.columns)
            for table in (grade.actual, grade.expected)
            if table
        ]
        return "[" if has_lists == [True, False] and _has_bracketed_name(token_keys) else ""
    message = grade.failure.message
    if any(_BATCH_SEPARATOR.search(statement.code) for statement in answer):
        return "go"
    if match := _UNKNOWN_FUNCTION.search(message):
        return match[1].lower()
    if any(
        key == "top" and (next_key.isdigit() or next_key == "(")
        for key, next_key in pairwise(token_keys)
    ):
        return "top"
    if match := _UNKNOWN_NAME.search(message):
        is_quoted = any(
            token.text == f'"{match[1]}"' and _is_value_position(token_keys, index)
            for index, token in enumerate(answer_tokens)
        )
        if is_quoted:
            return '"'
        return "[" if _has_bracketed_name(token_keys, match[1]) else match[1].lower()
    if grade.failure.kind == "Parser Error":
        triples = zip(token_keys, token_keys[1:], token_keys[2:], strict=False)
        if any(
            keyword == "limit" and offset.isdigit() and separator == ","
            for keyword, offset, separator in triples
        ):
            return "limit"
        return next(
            (key for key in token_keys if key in ("`", *_FOREIGN_KEYWORDS)),
            "[" if _has_bracketed_name(token_keys) else "",
        )
    if "+(VARCHAR" in message.replace(" ", "") or "+(STRING" in message:
        return "+"
    return "[" if "[]" in message and _has_bracketed_name(token_keys) else ""


def _is_value_position(token_keys: Sequence[str], index: int) -> bool:
    return token_keys[index - 1] in ("=", ">", "like", "ilike", "then", "else", "(", ",")


def _has_bracketed_name(token_keys: Sequence[str], name: str = "") -> bool:
    text = " ".join(token_keys)
    name_pattern = re.escape(name.lower()) or r"(?![^\]]* for )[a-z_][\w ]*"
    return bool(
        re.search(rf"(?:select|from|join|by|where|as|and|[,.(]) \[ {name_pattern} \]", text)
    )
