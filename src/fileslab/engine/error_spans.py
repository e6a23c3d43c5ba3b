"""Parse the source line that DuckDB quotes below an error message."""

import re
from dataclasses import replace
from itertools import accumulate

from fileslab.core.models import SourceSpan, Statement

_QUOTED_LINE = re.compile(r"^(LINE (\d+): )(.*)\n( *)(\^+)", re.MULTILINE)
_ELLIPSIS = "..."


def extract_error_span(detail: str, statement: Statement) -> tuple[str, SourceSpan | None]:
    """Return `detail` without its quoted line, and the span of `statement` under the carets.

    The line is found by its text, because DuckDB numbers the lines of the query that the statement
    was wrapped in. The span is None if the quoted text does not occur in `statement`.
    """
    if not (match := _QUOTED_LINE.search(detail)):
        return detail, None
    label, line_number, quoted, padding, carets = match.groups()
    remainder, lines = detail[: match.start()].rstrip(), statement.code.split("\n")
    # DuckDB truncates a long line at either end.
    excerpt = quoted.removeprefix(_ELLIPSIS)
    caret_column = len(padding) - len(label) - (len(quoted) - len(excerpt))
    excerpt = excerpt.removesuffix(_ELLIPSIS).rstrip()
    if not (indexes := [index for index, line in enumerate(lines) if excerpt in line]):
        return remainder, None
    index = min(indexes, key=lambda index: abs(index + 1.6 - int(line_number)))
    start, end = (
        lines[index].find(excerpt) + _count_characters(excerpt, column)
        for column in (caret_column, caret_column + len(carets))
    )
    location = replace(statement.location, line=statement.location.line + index)
    return remainder, SourceSpan(location, lines[index], start, end)


def _count_characters(text: str, column: int) -> int:
    """Return how many characters of `text` fit into `column` terminal columns."""
    if text.isascii() and text.isprintable():
        return min(max(column, 0), len(text))
    from wcwidth import wcwidth

    return sum(end <= column for end in accumulate(max(wcwidth(char), 0) for char in text))
