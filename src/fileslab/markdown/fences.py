"""Find the top-level structure of a page: its code fences, tables, headings and prose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from fileslab.core.directive_syntax import DIRECTIVE_SYNTAX
from fileslab.core.errors import CourseError
from fileslab.core.models import SourceLocation
from fileslab.markdown import parser
from fileslab.markdown.markers import find_markers

# The language is a plain word, a cell header such as {sql}, or a class attribute: {#id .sql}.
_LANGUAGE = re.compile(r"""\s*(?:\{(?:(?:[^"}]|"[^"]*")*?(?<![\w])\.)?|\.)?([\w+-]*)""")
_NO_EVAL = re.compile(r"(?i)\beval *[:=] *f(?:alse)?\b")
_QUARTO_OPTION = re.compile(r"(?:--|#)\|(?: ?([\w.-]+):\s*(.*)|.*)")
_MYST_CODE = re.compile(r"\s*\{(?:code-cell|code-block|code|sourcecode)\}\s*([\w+-]*)")
_MYST_CONTAINER = re.compile(
    r"""(?xi)\s*\{(?: admonition | attention | caution | card | danger | dropdown | error | exercise
      | hint | important | margin | note | seealso | solution | tab-item | tab-set | tip | toggle
      | warning )\}"""
)
_CELL_OPTIONS = re.compile(r"\s*(?:---\n(?s:.*?)\n---\n|(?::[\w-]+:.*\n)+)?")
_SQL_MAGIC = re.compile(r"\s*%%(?:sql|dql|duckdb)\b.*")


@dataclass(frozen=True)
class Block:
    kind: Literal["fence", "indented", "table", "heading", "prose"]
    location: SourceLocation
    """The location of its first line, which for a fence is the opening line."""
    last_line: int
    lines: tuple[str, ...]
    """The content, without the indentation and markers of any container."""
    content_line: int
    """The line number of `lines[0]`."""
    indent: str = ""
    """The text that precedes each of `lines` in the page."""
    language: str = ""
    delimiter: str = ""
    is_closed: bool = True
    is_container: bool = False
    """Whether it is the fence of a MyST directive, whose content is Markdown."""
    is_nested: bool = False
    """Whether it is inside such a fence."""
    is_skipped: bool = False
    may_fail: bool = False
    """Whether it is a notebook cell that is tagged as raising an error."""
    next_fence: Block | None = None
    """Set by `find_fences`: the next fence, if only blank lines separate the two."""


def find_blocks(text: str, path: str) -> list[Block]:
    """Return the blocks in `text`, except those in managed blocks, which show another script."""
    page_markers, starts = find_markers(text, path), parser.find_line_starts(text)
    blocks = [
        block
        for block in _parse_blocks(text, path, parser.NEWLINE.split(text.lstrip("\ufeff")))
        if not any(
            marker.start <= starts[block.location.line - 1] <= marker.end
            for marker in page_markers.markers
        )
    ]
    lines = parser.NEWLINE.split(text) if page_markers.skip_locations else []
    for skip in page_markers.skip_locations:
        following = (i for i, block in enumerate(blocks) if _is_below(lines, skip.line, block))
        if (index := next(following, None)) is None or blocks[index].kind in ("heading", "prose"):
            hint = "Put it on a line of its own, just above the fence or table to leave unchecked."
            raise CourseError("this skip has no fence below it", hint, skip)
        blocks[index] = replace(blocks[index], is_skipped=True)
    return blocks


def find_fences(text: str, path: str) -> list[Block]:
    """Return the outermost fences among the blocks in `text`."""
    blocks, lines = find_blocks(text, path), parser.NEWLINE.split(text)
    fences = [block for block in blocks if block.kind == "fence" and not block.is_nested]
    return [
        replace(fence, next_fence=following)
        if following and _is_below(lines, fence.last_line, following)
        else fence
        for fence, following in zip_longest(fences, fences[1:])
    ]


def _is_below(lines: Sequence[str], line: int, block: Block) -> bool:
    """Return whether only blank `lines` separate `block` from the earlier line number `line`."""
    start = block.location.line
    return line < start and not any(text.strip(" \t>") for text in lines[line : start - 1])


def _parse_blocks(
    text: str, path: str, page_lines: Sequence[str], line_offset: int = 0
) -> Iterator[Block]:
    """Yield the blocks of `text`, which starts at the index `line_offset` of `page_lines`."""
    for token in parser.parse_blocks(text, path):
        if not token.map:
            continue
        first, end = (index + line_offset for index in token.map)
        location, first_text = SourceLocation(path, first + 1), page_lines[first]
        lines = tuple(token.content.removesuffix("\n").split("\n")) if token.content else ()
        block = Block("prose", location, end, lines, first + 1, is_nested=bool(line_offset))
        if token.type == "fence":
            indent = re.sub(r"[^\t>]", " ", first_text.partition(token.markup)[0])
            fence = replace(
                block,
                kind="fence",
                content_line=first + 2,
                indent=indent,
                delimiter=token.markup,
                is_closed=end - first == len(lines) + 2,
            )
            is_container = bool(_MYST_CONTAINER.match(token.info))
            yield _set_language(replace(fence, is_container=is_container), token.info, text)
            if is_container:
                yield from _parse_blocks(token.content, path, page_lines, first + 1)
        elif token.type == "code_block":
            yield replace(block, kind="indented", indent=first_text.removesuffix(lines[0]))
        elif token.type == "table_open":
            indent = page_lines[first + 1].removesuffix(page_lines[first + 1].lstrip(" \t>"))
            rows = tuple(line.lstrip(" \t>") for line in page_lines[first:end])
            yield replace(block, kind="table", lines=rows, indent=indent)
        elif token.type == "heading_open":
            yield replace(block, kind="heading")
        elif token.type == "paragraph_open":
            yield replace(block, lines=tuple(page_lines[first:end]))


def _set_language(fence: Block, info: str, text: str) -> Block:
    """Return `fence` with the language of its `info` string, and its cell options blanked."""
    myst_match, match = _MYST_CODE.match(info), _LANGUAGE.match(info)
    assert match
    fence = replace(fence, language=(myst_match or match)[1].lower())
    if fence.location.path.lower().endswith(".qmd") and info.startswith("{"):
        is_eval_disabled = bool(_NO_EVAL.search(parser.get_front_matter(text) + info))
        return _strip_quarto_options(fence, is_eval_disabled)
    if myst_match or fence.language in ("python", "py", "ipython", "ipython3", "sql"):
        return _strip_cell_header(fence, is_myst=bool(myst_match))
    return fence


def _strip_cell_header(cell: Block, *, is_myst: bool) -> Block:
    """Return the notebook `cell` without its options, as SQL if it has a magic such as `%%sql`."""
    content = "\n".join(cell.lines)
    options = match[0] if is_myst and (match := _CELL_OPTIONS.match(content)) else ""
    magic = _SQL_MAGIC.match(content, len(options))
    if not (magic or is_myst):
        return cell
    header = content[: magic.end()] if magic else options
    return replace(
        cell,
        lines=tuple(("\n" * header.count("\n") + content[len(header) :]).split("\n")),
        language="sql" if magic else cell.language or "python",
        is_skipped="skip-execution" in options,
        may_fail="raises-exception" in options,
    )


def _strip_quarto_options(cell: Block, is_skipped: bool) -> Block:
    """Return `cell` with its Quarto options blanked. An `eval` option overrides `is_skipped`.

    The options have the syntax of directives, and `error` is both an option and a directive.
    """
    lines = list(cell.lines)
    for index, line in enumerate(lines):
        if not (option := _QUARTO_OPTION.fullmatch(line.strip())):
            break
        if option[1] == "eval":
            is_skipped = bool(_NO_EVAL.search(line))
        is_error_option = option[1] == "error" and option[2].startswith(("true", "false"))
        if option[1] not in DIRECTIVE_SYNTAX or is_error_option:
            lines[index] = ""
    return replace(cell, lines=tuple(lines), is_skipped=is_skipped)
