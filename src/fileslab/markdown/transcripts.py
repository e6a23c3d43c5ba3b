"""Split a pasted session of DuckDB's CLI into its commands and their outputs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fileslab.sql.lexer import tokenize

# Since version 1.5, the prompt starts with the database's name.
_PROMPT = re.compile(
    r"\s*(?:(?!(?i:select|from|with|join|and|or)\b)[\w.-]+ )?D(?: |$)|\s*duckdb> ?"
)
_CONTINUATION = re.compile(r"\s*(?:[·‣>]|\.\.\.>)(?: |$)")
_BANNER = re.compile(
    r"\s*(?:[$%>❯#] .*|--.*|duckdb\b.*|(?:DuckDB )?v\d.*|Enter \".*|Connected to .*|Use \".*)?"
)
_TOP_BORDER = re.compile(r"\s*(?:[┌╭]─|\+-+\+)")


class Command(NamedTuple):
    """The indexes are those of the lines that were split."""

    start: int
    sql: str
    """The command, with spaces in place of its prompts."""
    output_range: range


def split_transcript(lines: Sequence[str]) -> list[Command]:
    """Return the commands in `lines`, or [] unless they are a session with prompts."""
    starts = [index for index, line in enumerate(lines) if _PROMPT.match(line)]
    if not starts or not all(map(_BANNER.fullmatch, lines[: starts[0]])):
        return []
    commands, index = list[Command](), starts[0]
    while index < len(lines):
        start, sql_lines = index, [_blank_prefix(_PROMPT, lines[index])]
        while not _is_complete("\n".join(sql_lines)):
            if (index := index + 1) == len(lines) or _TOP_BORDER.match(lines[index]):
                # Some authors delete the semicolon. At the end, only the text shows it to be SQL.
                if index == len(lines) and not commands:
                    return []
                index -= 1
                break
            sql_lines.append(_blank_prefix(_CONTINUATION, lines[index]))
        end = next((following for following in starts if following > index), len(lines))
        commands.append(Command(start, "\n".join(sql_lines), range(index + 1, end)))
        index = end
    return commands


def split_inline_boxes(lines: Sequence[str]) -> list[Command]:
    """Return the commands in the `lines` of a SQL fence, split at each result that it contains."""
    commands, start = [], 0
    for index, line in enumerate(lines):
        if index >= start and _TOP_BORDER.match(line):
            sql = "\n".join(lines[start:index])
            # A border inside a string or a comment is part of the SQL.
            if (tokens := tokenize(f"{sql}\n+")) and tokens[-1].text == "+":
                rest = range(index, len(lines))
                end = next((i for i in rest if not _is_box_line(lines[i])), len(lines))
                commands.append(Command(start, sql, range(index, end)))
                start = end
    if start < len(lines) or not commands:
        commands.append(Command(start, "\n".join(lines[start:]), range(0)))
    return commands


def _is_box_line(line: str) -> bool:
    return bool(re.match(r"\s*(?:[┌╭│├└╰|]|\+-|\(?[\d,]+ (?:rows?|shown)\b)", line))


def _blank_prefix(pattern: re.Pattern[str], line: str) -> str:
    return " " * match.end() + line[match.end() :] if (match := pattern.match(line)) else line


def _is_complete(command: str) -> bool:
    tokens = tokenize(command)
    return not tokens or tokens[0].text == "." or tokens[-1].text == ";"
