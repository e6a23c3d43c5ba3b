"""Compare one shown cell, column name or type with the actual one, as a reader would."""

import re
from decimal import Decimal

from fileslab.core.models import Cell, Column
from fileslab.golden.cells import format_cell

_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t"})
_ELLIPSIS = re.compile(r"\s*(?:…|\.\.\.)\s*")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?")
_GROUPED_NUMBER = re.compile(r"[-+]?\d{1,3}(?:[,_ ]\d{3})+(?:\.\d+)?")
_NESTED_TOKEN = re.compile(r"""[][(){},:=]|[^][(){},:=\s'"]+""")
_IDENTIFIER = re.compile(r"\w[\w ]*")
_MIN_DIGITS_OF_ROUNDED_INTEGER = 3
_TYPE_ALIASES = {"integer": "int32", "bigint": "int64", "hugeint": "int128"}


def render_cell(cell: Cell) -> str:
    """Return `cell` as DuckDB's CLI shows it."""
    return "NULL" if cell is None else str(cell).translate(_ESCAPES).strip(" ")


def matches_cell(text: str, actual: Cell, column: Column) -> bool:
    """Return whether `text` shows `actual`, perhaps rounded, truncated or with other quotes."""
    if actual is None:
        return text.lower() in ("null", "")
    rendered = render_cell(actual)
    if text in (rendered, str(actual).strip(), format_cell(actual), f"'{actual}'"):
        return True
    if matches_abridged(text, rendered):
        return True
    if column.is_numeric:
        number = re.sub("[,_ ]", "", text) if _GROUPED_NUMBER.fullmatch(text) else text
        return number.lower() == rendered or _is_rounded(number, rendered)
    if column.type == "boolean":
        return text.lower() == rendered
    if column.type.startswith("time"):
        return _is_truncated_time(text, rendered)
    is_nested = column.type != "varchar" and rendered.startswith(("[", "{", "("))
    shown_tokens, actual_tokens = map(_NESTED_TOKEN.findall, (text, rendered))
    return (
        is_nested
        and len(shown_tokens) == len(actual_tokens)
        and all(
            shown == token or (bool(column.shape) and _is_rounded(shown, token))
            for shown, token in zip(shown_tokens, actual_tokens, strict=True)
        )
    )


def matches_abridged(text: str, actual: str) -> bool:
    """Return whether `text` is `actual` with an ellipsis in place of one or more parts."""
    first, *parts = _ELLIPSIS.split(text)
    if not (parts and actual.startswith(first) and actual.endswith(parts[-1])):
        return False
    position = len(first)
    for part in parts:
        if (position := actual.find(part, position)) < 0:
            return False
        position += len(part)
    return True


def _is_rounded(text: str, actual: str) -> bool:
    """Return whether the number `text` is `actual`, rounded to the digits that it has."""
    if not (_NUMBER.fullmatch(text) and _NUMBER.fullmatch(actual)):
        return False
    shown, exact = Decimal(text), Decimal(actual)
    _, digits, exponent = shown.as_tuple()
    if not exponent and len(digits) < _MIN_DIGITS_OF_ROUNDED_INTEGER:
        return shown == exact
    return abs(shown - exact) * 2 <= Decimal(1).scaleb(int(exponent))


def _is_truncated_time(text: str, actual: str) -> bool:
    """Return whether `text` is the time `actual` with other trailing digits of its seconds."""
    pattern = r"(.*\d\d:\d\d:\d\d)(?:\.(\d+))?(.*)"
    if not ((shown := re.fullmatch(pattern, text)) and (exact := re.fullmatch(pattern, actual))):
        return False
    fraction = (exact[2] or "").ljust(9, "0")
    is_same_second = shown.group(1, 3) == exact.group(1, 3)
    return is_same_second and bool(shown[2]) and fraction.startswith(shown[2])


def normalize_name(name: str) -> str:
    return re.sub(r"""[\s"'`]""", "", name).casefold()


def matches_name(text: str, column: Column) -> bool:
    """Return whether `text` is the name of `column`, ignoring letter case, spaces and quotes."""
    name = render_cell(column.name)
    return normalize_name(text) in map(normalize_name, (name, format_cell(column.name))) or (
        matches_abridged(text, name) and not _ELLIPSIS.fullmatch(text)
    )


def has_generated_name(column: Column) -> bool:
    """Return whether `column` is named after its expression, which each version spells its way."""
    return not _IDENTIFIER.fullmatch(column.name)


def matches_type(text: str, column: Column) -> bool:
    """Return whether `text` is the type of `column`, as some version of the CLI shows it."""
    shown, actual = (
        re.sub(r"\w+", lambda word: _TYPE_ALIASES.get(word[0], word[0]), name.lower())
        for name in (text, render_cell(column.type))
    )
    return normalize_name(shown) in map(normalize_name, (actual, actual.partition("(")[0])) or (
        matches_abridged(text, column.type) or text == format_cell(column.type)
    )
