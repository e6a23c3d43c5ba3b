"""All terminal output goes through this module. `build_line` escapes control characters."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from fileslab.core.text import escape_invisible

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

type Span = tuple[str, str]
type Line = tuple[Span, ...]
"""A sequence of (text, style) spans. rich is slow to import, so only styled output uses it."""

SUCCESS, ERROR, WARNING, DIM, BOLD, ACCENT = "green", "red", "magenta", "dim", "bold", "bold cyan"
BLANK: Line = ()
_COMMAND_PATTERN = re.compile(r"(?<=: )(?:fileslab |--\| |#\| ).*")


def build_line(*parts: str | Span) -> Line:
    """Return a line of `parts`, with control characters escaped. A plain string has no style."""
    spans = ((part, "") if isinstance(part, str) else part for part in parts)
    return tuple((escape_invisible(text), style) for text, style in spans)


def indent_lines(lines: Iterable[Line], prefix: str = "  ") -> list[Line]:
    return [((prefix, ""), *line) if line else line for line in lines]


def to_plain_text(lines: Iterable[Line]) -> str:
    return "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines)


def is_color_enabled() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def get_terminal_width() -> int | None:
    """Return the terminal's width in columns, or None if stdout is not a terminal."""
    return max(shutil.get_terminal_size().columns, 20) if sys.stdout.isatty() else None


@cache
def get_console() -> Console:
    from rich.console import Console

    return Console(
        highlight=False,
        markup=False,
        emoji=False,
        color_system="auto" if is_color_enabled() else None,
    )


def to_rich_text(line: Line) -> Text:
    from rich.text import Text

    return Text.assemble(*line)


def print_lines(*lines: Line) -> None:
    if not is_color_enabled():
        print(to_plain_text(lines), end="", flush=True)
    elif lines:
        get_console().print(*map(to_rich_text, lines), sep="\n", soft_wrap=True)


def wrap_text(text: str, style: str = "", margin: int = 2) -> list[Line]:
    """Return `text` wrapped at spaces to the terminal's width minus `margin`.

    A command or directive after a colon is not wrapped, so that it can be pasted.
    """
    if not (terminal_width := get_terminal_width()):
        return [build_line((paragraph, style)) for paragraph in text.split("\n")]
    import textwrap

    wrapper = textwrap.TextWrapper(
        max(terminal_width - margin, 10), break_long_words=False, break_on_hyphens=False
    )
    protected_paragraphs = (
        _COMMAND_PATTERN.sub(lambda match: match[0].replace(" ", "\0"), escape_invisible(paragraph))
        for paragraph in text.split("\n")
    )
    return [
        build_line((segment.replace("\0", " "), style))
        for paragraph in protected_paragraphs
        for segment in wrapper.wrap(paragraph) or [""]
    ]


def track_progress[T](items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Yield `items`, showing a progress bar of `total` steps below any other output."""
    if not is_color_enabled() or total < 2:
        yield from items
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    # No refresh thread: workers can be forked only from a process that has a single thread.
    bar_columns = (label, BarColumn(), MofNCompleteColumn())
    with Progress(
        *bar_columns,
        console=get_console(),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=total)
        for item in items:
            bar.update(task, advance=1, refresh=True)
            yield item


def clear_screen() -> None:
    get_console().clear()
