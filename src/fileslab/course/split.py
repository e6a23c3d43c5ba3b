"""Split a file's text into statements, each with its line, comment and directives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fileslab.core.errors import CourseError
from fileslab.core.models import SourceLocation, Statement
from fileslab.course.directives import Directive, apply_directives, parse_directive
from fileslab.sql.lexer import Token, scan_tokens

_TRAILING_COMMENT = re.compile(r"[ \t]*--[^\n]*")
_ARGUMENT = re.compile(r"""'([^']*)'?|"((?:\\.|[^"])*)"?|([^ \t]+)""")
_ESCAPES = {
    b"a": b"\a",
    b"b": b"\b",
    b"t": b"\t",
    b"n": b"\n",
    b"v": b"\v",
    b"f": b"\f",
    b"r": b"\r",
}
_CELL_MARKER = re.compile(r"# ?%%")
_MISPLACED_HINT = "Put it on a line of its own, above its statement."


class UnclosedCommentError(CourseError):
    """A block comment has no end."""


class DotCommand(NamedTuple):
    name: str
    argument: str
    location: SourceLocation


type ScriptElement = Statement | DotCommand | Directive
"""The only standalone directive is `needs`, which applies to the whole script."""


@dataclass
class _Preamble:
    """The comments and directives to attach to the next statement."""

    comments: list[str] = field(default_factory=list)
    pending: list[Directive] = field(default_factory=list)

    def add(self, comment: str, location: SourceLocation) -> Iterator[Directive]:
        if not (directive := parse_directive(comment, location)):
            self.comments.append(comment)
        elif directive.key == "needs":
            yield directive
        else:
            self.pending.append(directive)

    def attach(self, statement: Statement) -> Statement:
        with_comment = replace(statement, comment="\n".join(self.comments))
        result = apply_directives(with_comment, self.pending)
        self.comments, self.pending = [], []
        return result

    def require_no_pending(self) -> None:
        for key, _, location in self.pending:
            raise CourseError(f"{key} has no statement below it", _MISPLACED_HINT, location)


class _LocationTracker:
    """Converts token offsets to source locations. Tokens must be passed in increasing order."""

    def __init__(self, text: str, path: str, line: int) -> None:
        self.text, self.path, self.offset, self.line = text, path, 0, line

    def locate(self, token: Token) -> SourceLocation:
        self.line += self.text.count("\n", self.offset, token.start)
        self.offset = token.start
        if token.kind == "unclosed":
            location = SourceLocation(self.path, self.line)
            raise UnclosedCommentError(
                "this /* comment is never closed", "End it with */", location
            )
        return SourceLocation(self.path, self.line)


def split_sql(text: str, path: str, first_line: int = 1) -> Iterator[ScriptElement]:
    tracker, preamble, position = _LocationTracker(text, path, first_line), _Preamble(), 0
    while token := next(scan_tokens(text, position), None):
        location, position = tracker.locate(token), token.end
        if token.kind == "comment":
            yield from preamble.add(token.text, location)
        elif token.text in (".", "#"):
            # Neither is SQL, so a quote in the rest of the line opens no string.
            position = end if (end := text.find("\n", position)) >= 0 else len(text)
            line = text[token.start : position].strip()
            if token.text == "#":
                preamble.comments.append(line)
                continue
            name = line.split(maxsplit=1)[0]
            arguments = line.removeprefix(name)
            if name == ".print":
                yield preamble.attach(
                    Statement(location, _parse_arguments(arguments), line, "print")
                )
            else:
                preamble.require_no_pending()
                # A backslash in a path is a Windows separator, not an escape.
                yield DotCommand(name, _parse_arguments(arguments.replace("\\", "/")), location)
        elif token.text != ";":
            code_end, position = _find_statement_end(text, token.start, tracker)
            source = text[token.start : position].rstrip()
            yield preamble.attach(Statement(location, text[token.start : code_end], source))
    preamble.require_no_pending()


def _find_statement_end(text: str, start: int, tracker: _LocationTracker) -> tuple[int, int]:
    """Return the end offsets of the statement at `start`: of its code, and of its source.

    The source includes the semicolon and a trailing comment.
    """
    code_end = end = start
    for token in scan_tokens(text, start):
        if token.kind in ("comment", "unclosed"):
            _reject_directive(token.text, tracker.locate(token), " Is a ; missing before it?")
        elif token.text == ";":
            end = token.end
            break
        else:
            code_end = end = token.end
    if trailing_comment := _TRAILING_COMMENT.match(text, end):
        _reject_directive(trailing_comment[0], tracker.locate(token))
        end = trailing_comment.end()
    return code_end, end


def _reject_directive(comment: str, location: SourceLocation, extra_hint: str = "") -> None:
    if directive := parse_directive(comment, location):
        raise CourseError(
            f"{directive.key} is not above a statement", _MISPLACED_HINT + extra_hint, location
        )


def _parse_arguments(text: str) -> str:
    """Return a dot command's arguments, joined by spaces, as DuckDB's CLI parses them.

    Backslash escapes are resolved, except between single quotes.
    """
    return " ".join(
        single_quoted or _resolve_escapes(double_quoted + unquoted)
        for single_quoted, double_quoted, unquoted in _ARGUMENT.findall(text)
    )


def _resolve_escapes(argument: str) -> str:
    """Return `argument` with C's escapes resolved. An octal one is a byte, and NUL ends it."""

    def resolve(escape: re.Match[bytes]) -> bytes:
        octal, character = escape.groups()
        return bytes([int(octal, 8) % 256]) if octal else _ESCAPES.get(character, character)

    resolved = re.sub(rb"\\(?:([0-7]{1,3})|(.))", resolve, argument.encode())
    return resolved.partition(b"\0")[0].decode(errors="replace")


def split_python(text: str, path: str) -> Iterator[ScriptElement]:
    lines = text.split("\n")
    marker_indexes = [index for index, line in enumerate(lines) if _CELL_MARKER.match(line)]
    preamble = _Preamble()
    for start, end in zip([-1, *marker_indexes], [*marker_indexes, len(lines)], strict=True):
        code_start = start + 1
        while code_start < end and lines[code_start].lstrip()[:1] in ("", "#"):
            if lines[code_start].strip():
                yield from preamble.add(lines[code_start], SourceLocation(path, code_start + 1))
            code_start += 1
        for index in range(code_start, end):
            if lines[index].startswith(("#|", "# |")):
                _reject_directive(
                    lines[index], SourceLocation(path, index + 1), " Is a # %% missing?"
                )
        if code := "\n".join(lines[code_start:end]).rstrip():
            yield preamble.attach(
                Statement(SourceLocation(path, code_start + 1), code, code, "python")
            )
        preamble.require_no_pending()
