"""Format the managed text of each kind of marker."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from fileslab.core.models import Cell, RenderedOutput, Statement, Table
from fileslab.core.text import escape_invisible
from fileslab.golden import cells
from fileslab.golden.cells import format_cell
from fileslab.markdown import parser
from fileslab.markdown.labels import Labels
from fileslab.markdown.markers import MARKER
from fileslab.markdown.truncated_tables import format_result_box

_SPECIAL_CHARACTERS = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
# markdownlint would wrap a bare URL or email address, and the next marker's start, in brackets.
_MDX_SPECIAL_CHARACTERS = r"|[{}@]|:(?=//)|(?<=www)\."
_MDX_SYNTAX = re.compile(r"[{}<]|(?<=http)(?<!\(http):|(?<=https)(?<!\(https):")


@dataclass(frozen=True)
class BlockStyle:
    """The formatting options for the blocks of one page."""

    page_path: str
    labels: Labels
    source_url: str
    is_mdx: bool
    is_mkdocs: bool


def format_source_block(statement: Statement, style: BlockStyle) -> list[str]:
    """Return the lines of a `source` block: a link to `statement`, then its code."""
    path, first, last = statement.location.path, statement.location.line, statement.last_line
    line_range, anchor = f"{style.labels.lines} {first}-{last}", f"L{first}-L{last}"
    if first == last:
        line_range, anchor = f"{style.labels.line} {first}", f"L{first}"
    link = quote(posixpath.relpath(f"/{path}", posixpath.dirname(f"/{style.page_path}")))
    link = style.source_url + quote(path) if style.source_url else link
    label = escape_inline(f"{path}, {line_range}", style.is_mdx)
    return [f"[{label}]({link}#{anchor})", "", *_format_code(statement)]


def format_output_block(output: RenderedOutput, row_limit: int | None = None) -> list[str]:
    """Return the lines of an `output` block, with at most `row_limit` rows of a table."""
    if isinstance(output, Table):
        return format_fence("text", format_result_box(output, row_limit))
    return format_fence("text", split_display_lines(output.text))


def format_exercise_block(
    statement: Statement, style: BlockStyle, expected_lines: Sequence[str], *, with_solution: bool
) -> list[str]:
    """Return the lines of an `exercise` block: task, `expected_lines`, hints and solution."""
    labels, is_mdx = style.labels, style.is_mdx
    title = ": ".join(filter(None, [f"{labels.exercise} {statement.exercise}", statement.title]))
    title = escape_inline(title.removesuffix("."), is_mdx)
    lines = _escape_prose(f"**{title}.** {statement.task}", is_mdx)
    if expected_lines:
        lines += ["", *expected_lines]
    for number, hint in enumerate(statement.hints, 1):
        summary = f"{labels.hint} {number}" if len(statement.hints) > 1 else labels.hint
        lines += _format_details(summary, _escape_prose(hint, is_mdx), style)
    if with_solution:
        lines += _format_details(labels.solution, _format_code(statement), style)
    return [*lines, ""]


def escape_inline(cell: Cell, is_mdx: bool = False) -> str:
    """Return `cell` as inline Markdown, with every special character escaped."""
    pattern = _SPECIAL_CHARACTERS + _MDX_SPECIAL_CHARACTERS if is_mdx else _SPECIAL_CHARACTERS
    return re.sub(pattern, _encode_entity, format_cell(cell))


def _encode_entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def split_display_lines(text: str) -> list[str]:
    """Return the lines of `text`, with control characters escaped and trailing spaces removed."""
    return [escape_invisible(line).rstrip() for line in text.strip("\n").split("\n")]


def format_fence(language: str, lines: Sequence[str]) -> list[str]:
    """Return `lines` in a code fence whose delimiter is longer than any backtick run in them."""
    backtick_runs = re.findall("`+", "\n".join(lines))
    delimiter = "`" * max([3, *(len(run) + 1 for run in backtick_runs)])
    # `find_markers` would report an unclosed fence if a line contained only a marker.
    body = (cells.quote(line) if MARKER.fullmatch(line.lstrip(" >")) else line for line in lines)
    return [delimiter + language, *body, delimiter]


def _format_code(statement: Statement) -> list[str]:
    return format_fence(statement.language, split_display_lines(statement.source))


def _escape_prose(text: str, is_mdx: bool) -> list[str]:
    """Return the lines of Markdown `text`, with comment openers, fences and MDX syntax escaped."""
    lines = split_display_lines(text.replace("<!--", "&lt;!--"))
    return [_escape_mdx(line) if is_mdx else re.sub(r"^(?=```|~~~)", r"\\", line) for line in lines]


def _escape_mdx(line: str) -> str:
    line = re.sub(r"^(?:`{3,}|~{3,})", lambda delimiter: escape_inline(delimiter[0]), line)
    line = re.sub("^[ie](?=[mx]port )", _encode_entity, line)
    segments = parser.split_code_spans(line)
    return "".join(
        _MDX_SYNTAX.sub(_encode_entity, text) if is_prose else text for text, is_prose in segments
    )


def _format_details(summary: str, lines: Sequence[str], style: BlockStyle) -> list[str]:
    """Return `lines` in a collapsed `<details>` element.

    MkDocs needs an attribute to parse Markdown inside a tag. MDX needs the tag alone on its line.
    """
    tag = f"<details{parser.MARKDOWN_ATTRIBUTE}>" if style.is_mkdocs else "<details>"
    header = [tag, "", f"<summary>{escape_inline(summary, style.is_mdx)}</summary>"]
    return ["", *(header if style.is_mdx else ["".join(header)]), "", *lines, "", "</details>"]
