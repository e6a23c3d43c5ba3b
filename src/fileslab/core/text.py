"""Format counts, lists and untrusted text for messages."""

import math
import re
from collections.abc import Sequence

from fileslab.core.models import Cell


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], max_items: int = 12) -> str:
    """Return the first `max_items` of `items`, comma-separated, with "..." for any others."""
    return ", ".join(items[:max_items]) + (", ..." if len(items) > max_items else "")


def format_line_summary(line_numbers: Sequence[int], noun: str, state: str) -> str:
    """Return a summary of `line_numbers`, such as "2 fences not run (lines 4, 9)"."""
    unique_numbers = list(dict.fromkeys(map(str, line_numbers)))
    label = "lines" if len(unique_numbers) > 1 else "line"
    return (
        f"{format_count(len(line_numbers), noun)} {state} ({label} {format_list(unique_numbers)})"
    )


def format_size(byte_count: float) -> str:
    """Return `byte_count` in bytes, kB or MB."""
    if byte_count < 1000:
        return format_count(int(byte_count), "byte")
    return f"{byte_count / 1e3:.1f} kB" if byte_count < 1e6 else f"{byte_count / 1e6:,.1f} MB"


# Listed explicitly, because str.isprintable changes with Python's version.
INVISIBLE_CHARACTERS = (
    r"\x00-\x1f\x7f-\xa0\xad\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f\u205f-\u206f"
    r"\u3000\ufeff\ufffe\uffff\ud800-\udfff"
)

_INVISIBLE_PATTERN = re.compile(f"[{INVISIBLE_CHARACTERS}]")

SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\\": "\\", "'": "'"}


def escape_invisible(line: str) -> str:
    """Return `line` with tabs expanded, and control and invisible characters escaped."""
    return _INVISIBLE_PATTERN.sub(escape_character, line.expandtabs(4))


def escape_character(match: re.Match[str]) -> str:
    return "\\" + SHORT_ESCAPES.get(match[0], f"u{ord(match[0]):04x}")


def get_display_width(text: str) -> int:
    """Return the width of `text` in terminal columns.

    As in DuckDB, a grapheme has the width of its first character.
    """
    if text.isascii():
        return len(text)
    from wcwidth import iter_graphemes, wcwidth

    first_characters = (grapheme[0] for grapheme in iter_graphemes(text))
    return sum(
        1 if "\U0001f1e6" <= character <= "\U0001f1ff" else wcwidth(character)
        for character in first_characters
    )


def parse_float(cell: Cell) -> float:
    """Return `cell` as a float, or NaN if it is not a number."""
    try:
        return float(str(cell))
    except ValueError:
        return math.nan
