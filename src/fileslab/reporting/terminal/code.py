"""Highlight source code in colors that are legible on light and dark backgrounds."""

from functools import cache
from typing import Any

from fileslab.core.models import Statement
from fileslab.core.text import escape_invisible
from fileslab.reporting.terminal.console import DIM, Line, Span, build_line, is_color_enabled

_TOKEN_STYLES = {"Comment": DIM, "Keyword": "bold magenta", "String": "green", "Number": "cyan"}
_MAX_LINES = 20


def highlight_code(code: str, language: str = "sql") -> list[Line]:
    code = "\n".join(map(escape_invisible, code.split("\n")))
    if not is_color_enabled() or len(code) > 20_000:
        return [build_line(source_line) for source_line in code.split("\n")]
    lines: list[list[Span]] = [[]]
    for _, token_type, text in _get_lexer(language).get_tokens_unprocessed(code):
        style = next((_TOKEN_STYLES[part] for part in token_type if part in _TOKEN_STYLES), "")
        first, *rest = text.split("\n")
        lines[-1].append((first, style))
        lines += [[(segment, style)] for segment in rest]
    return list(map(tuple, lines))


def highlight_statement(statement: Statement) -> list[Line]:
    return highlight_code(statement.source, statement.language)


def format_numbered_statement(statement: Statement) -> list[Line]:
    """Return `statement` with line numbers, truncated to `_MAX_LINES` lines."""
    lines, number_width = highlight_statement(statement), len(str(statement.last_line))
    numbered_lines = enumerate(lines[:_MAX_LINES], statement.location.line)
    ellipsis_lines = (
        [build_line((f"{'':{number_width}} | …", DIM))] if len(lines) > _MAX_LINES else []
    )
    return [
        ((f"{number:{number_width}} | ", DIM), *line) for number, line in numbered_lines
    ] + ellipsis_lines


@cache
def _get_lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language)
