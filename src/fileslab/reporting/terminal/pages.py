"""Render a Markdown page for a terminal."""

import shutil
from collections.abc import Iterator
from typing import ClassVar

from rich.console import Console, ConsoleOptions
from rich.markdown import CodeBlock, Markdown, MarkdownElement
from rich.text import Text as RichText
from rich.theme import Theme

from fileslab.core.text import escape_invisible
from fileslab.golden.box import parse_box
from fileslab.reporting.terminal import code
from fileslab.reporting.terminal.boxes import format_table_lines, is_diagram, truncate_to_width
from fileslab.reporting.terminal.console import (
    DIM,
    Line,
    build_line,
    is_color_enabled,
    to_rich_text,
)

# No style assumes a dark background.
_THEME = Theme(
    {"markdown.code": "cyan", "markdown.link": "underline", "markdown.link_url": "underline"}
    | {f"markdown.h{level}": "bold" for level in range(2, 7)}
    | {"markdown.block_quote": "italic", "markdown.item.bullet": "bold"}
)


class _FenceElement(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RichText]:
        text = str(self.text).rstrip("\n")
        if self.lexer_name in ("sql", "python"):
            lines = code.highlight_code(text, self.lexer_name)
        else:
            lines = _fit_fence_lines(text.split("\n"), options.max_width)
        yield from map(to_rich_text, lines)


class _PageMarkdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _FenceElement
    }


def _fit_fence_lines(text_lines: list[str], max_width: int) -> list[Line]:
    """Return `text_lines`, with a box redrawn and any other diagram truncated to `max_width`.

    Other text is unchanged, and may wrap.
    """
    box_end = next((number for number, text in enumerate(text_lines, 1) if text.startswith("└")), 0)
    try:
        box_lines = format_table_lines(
            parse_box(text_lines[:box_end]), max_width, None, show_count=False
        )
    except ValueError:
        return [
            build_line(truncate_to_width(text, max_width) if is_diagram(text_lines) else text)
            for text in text_lines
        ]
    return box_lines + [build_line((text, DIM)) for text in text_lines[box_end:]]


def render_markdown(markdown: str) -> str:
    """Return `markdown` laid out for the terminal."""
    console = Console(
        width=min(shutil.get_terminal_size((100, 24)).columns, 120),
        theme=_THEME,
        force_terminal=is_color_enabled(),
        color_system="standard" if is_color_enabled() else None,
    )
    with console.capture() as captured:
        console.print(
            _PageMarkdown("\n".join(map(escape_invisible, markdown.split("\n"))), hyperlinks=True)
        )
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())
