"""Format and parse the cells of a box. An ambiguous value is quoted as `e'...'`, as in SQL."""

import re

from fileslab.core.models import MASKED, Cell
from fileslab.core.text import INVISIBLE_CHARACTERS, SHORT_ESCAPES, escape_character

GAP_CELL = "·"
"""The text of each cell in the row that represents omitted rows."""

_AMBIGUOUS_CELL = re.compile(rf"[{INVISIBLE_CHARACTERS}│]|^ | $|^e'|^(?:NULL|<masked>|{GAP_CELL})$")
_AMBIGUOUS_LINE = re.compile(rf"[{INVISIBLE_CHARACTERS}]| $|^(?:e'|==|<<<<<<<|>>>>>>>|\|{{7}})")
_NEEDS_ESCAPE = re.compile(rf"[{INVISIBLE_CHARACTERS}│\\']")
_ESCAPE = re.compile(r"\\(u[0-9a-f]{4}|[nrt\\'])")
_UNESCAPED = {short: character for character, short in SHORT_ESCAPES.items()}


def format_cell(cell: Cell) -> str:
    if cell is None:
        return "NULL"
    if cell is MASKED:
        return MASKED.value
    return quote(cell) if _AMBIGUOUS_CELL.search(cell) else cell


def parse_cell(text: str) -> Cell:
    return None if text == "NULL" else MASKED if text == MASKED.value else unquote(text)


def format_line(line: str) -> str:
    """Return `line` of a plan, a message or printed text, quoted if it is ambiguous in a golden."""
    return quote(line) if _AMBIGUOUS_LINE.search(line) else line


def quote(text: str) -> str:
    return f"e'{_NEEDS_ESCAPE.sub(escape_character, text)}'"


def unquote(text: str) -> str:
    if len(text) < 3 or not (text.startswith("e'") and text.endswith("'")):
        return text
    return _ESCAPE.sub(
        lambda match: _UNESCAPED.get(match[1]) or chr(int(match[1][1:], 16)), text[2:-1]
    )
