"""Rewrite a stale shown table in the form that it has, changing only the cells that differ."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from fileslab.core.models import Cell, Table
from fileslab.core.results import Edit
from fileslab.core.text import escape_invisible, format_count, get_display_width
from fileslab.golden.cells import format_cell
from fileslab.markdown import parser
from fileslab.markdown.alignment import Alignment, get_readings
from fileslab.markdown.blocks import escape_inline
from fileslab.markdown.candidates import Candidate
from fileslab.markdown.shown_cells import render_cell
from fileslab.markdown.shown_tables import ShownTable
from fileslab.markdown.truncated_tables import format_result_box

_ASCII_BORDERS = str.maketrans(dict.fromkeys("┌┬┐├┼┤└┴┘", "+") | {"─": "-", "│": "|"})
_BOX_BORDER = re.compile(r"\s*[┌╭├└╰+]")
_JUNCTION = re.compile(r"([┌╭┬┐╮├┼┤└╰┴┘╯+])")


def build_edit(text: str, candidate: Candidate, new_lines: Sequence[str]) -> Edit | None:
    """Return the edit of the page `text` that gives `candidate` its `new_lines`, if one is safe."""
    block = candidate.block
    if block.delimiter and any(line.lstrip().startswith(block.delimiter) for line in new_lines):
        return None
    starts, first = parser.find_line_starts(text), candidate.content_line - 1
    bounds = [min(start, len(text)) for start in starts[first : first + len(candidate.lines) + 1]]
    raw_lines = [text[start:end] for start, end in pairwise(bounds)]
    unchanged, newline = (
        dict(zip(candidate.lines, raw_lines, strict=True)),
        parser.detect_newline(text[starts[max(first - 1, 0)] :]),
    )
    new_text = "".join(
        unchanged[line]
        if unchanged.get(line, "").endswith(("\n", "\r"))
        else (block.indent + line).rstrip() + newline
        for line in new_lines
    )
    if raw_lines and not raw_lines[-1].endswith(("\n", "\r")):
        new_text = new_text.removesuffix(newline)
    return Edit(bounds[0], bounds[-1], new_text)


def rewrite_table(candidate: Candidate, alignment: Alignment) -> list[str] | None:
    """Return the current lines for `candidate`, or None if its form can't show the result."""
    shown, actual = alignment.shown, alignment.actual
    line_indexes, column_indexes = shown.row_line_indexes, alignment.column_indexes
    has_same_count = len(alignment.row_pairs) == len(shown.rows)
    if column_indexes is None or line_indexes is None or shown.form == "columns":
        return _draw_table(candidate, shown, actual)
    # Without rows, only a pipe table has the same layout, with two lines of header.
    start, end = (line_indexes[0], line_indexes[-1] + 1) if line_indexes else (2, 2)
    if not has_same_count or (actual.digest and shown.gap_index is None):
        has_same_layout = shown.form == "pipe" or (line_indexes and actual.rows)
        is_contiguous = end - start == len(line_indexes) and shown.gap_index is None
        if actual.digest or not (has_same_layout and is_contiguous):
            return _draw_table(candidate, shown, actual)
    lines, row_lines = candidate.lines, []
    for shown_index, row_index in alignment.row_pairs:
        cells = {
            position: "…" if index is None else actual.rows[row_index][index]
            for position, index in enumerate(column_indexes)
            if shown_index is None or (shown_index, position) in alignment.stale_cells
        }
        line = lines[line_indexes[shown_index or 0] if line_indexes else 0]
        row_lines.append(_replace_cells(candidate, alignment, line, cells))
    for offset, positions in enumerate((alignment.stale_names, alignment.stale_types)):
        columns = {
            position: actual.columns[column_indexes[position] or 0] for position in positions
        }
        if texts := {
            pos: column.type if offset else column.name for pos, column in columns.items()
        }:
            index = shown.header_line_index + offset
            lines[index] = _replace_cells(candidate, alignment, lines[index], dict(texts), True)
    if alignment.has_stale_row_count:
        lines[end:] = (_update_footer(line, actual) for line in lines[end:])
    if has_same_count:
        for index, line in zip(line_indexes, row_lines, strict=True):
            lines[index] = line
    else:
        lines[start:end] = row_lines
    return _widen_columns(lines, shown) if shown.form in ("box", "ascii") else lines


def _update_footer(line: str, actual: Table) -> str:
    counts = {"row": actual.row_count, "column": len(actual.columns)}
    return re.sub(
        r"(?<![>\d])\d[\d,]* (row|column)s?",
        lambda match: format_count(counts[match[1]], match[1]).replace(",", ""),
        line,
    )


def _format_text(candidate: Candidate, shown: ShownTable, cell: Cell, old_text: str = "") -> str:
    """Return the text for `cell` in the form of `shown`, with any backticks of `old_text`."""
    text = render_cell(cell)
    if shown.form == "csv":
        needs_quotes = shown.delimiter in text or '"' in text
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text
    if escape_invisible(text) != text or "│" in text:
        text = format_cell(cell)
    if shown.form != "pipe":
        return text
    if re.fullmatch("`[^`]+`", old_text) and text and "`" not in text:
        text = f"`{text}`"
    elif candidate.block.kind == "table":
        is_mdx = parser.is_mdx(candidate.block.location.path)
        if parser.parse_plain_text(text) != text or re.search("[{<]" if is_mdx else "{[{%]", text):
            return escape_inline(text, is_mdx)
    return text.replace("|", r"\|")


def _replace_cells(
    candidate: Candidate,
    alignment: Alignment,
    line: str,
    cells: dict[int, Cell],
    is_header: bool = False,
) -> str:
    """Return `line` with the new `cells`, by position, each padded to its old width."""
    shown = alignment.shown
    if not cells:
        return line
    if shown.form == "values":
        old_value = get_readings(line.strip(), shown.form)[-1]
        return line.replace(old_value, _format_text(candidate, shown, cells[0]), 1)
    outside_quotes = '(?=(?:[^"]*"[^"]*")*[^"]*$)' if shown.form == "csv" else ""
    unescaped = r"(?<!\\)" if shown.form == "pipe" else ""
    segments = re.split(unescaped + re.escape(shown.delimiter) + outside_quotes, line)
    offset = int(shown.form != "csv" and line.lstrip().startswith(shown.delimiter))
    for position, cell in cells.items():
        if position + offset >= len(segments):
            continue
        old = segments[position + offset]
        text = _format_text(candidate, shown, cell, old.strip())
        left, right = len(old) - len(old.lstrip()), len(old) - len(old.rstrip())
        margin = int(bool(left and right) or shown.form in ("box", "ascii"))
        padding = max(get_display_width(old) - get_display_width(text) - 2 * margin, 0) * margin
        index = (alignment.column_indexes or [])[position]
        is_numeric = index is not None and alignment.actual.columns[index].is_numeric
        if is_header and shown.form != "pipe":
            left = margin + padding // 2
        elif margin:
            left = margin + (padding if left > right or (shown.form == "box" and is_numeric) else 0)
        right = 2 * margin + padding - left if margin else right
        segments[position + offset] = " " * left + text + " " * right
    return shown.delimiter.join(segments)


def _widen_columns(lines: Sequence[str], shown: ShownTable) -> list[str]:
    """Return `lines` with every column as wide as its widest cell, if one has outgrown it."""
    delimiter = re.compile(f"({re.escape(shown.delimiter)})")
    split_lines = [
        (_JUNCTION if _BOX_BORDER.match(line) else delimiter).split(line) for line in lines
    ]
    full_lines = [parts for parts in split_lines if len(parts) == len(split_lines[0])]
    widths = [max(map(get_display_width, column)) for column in zip(*full_lines, strict=True)]
    for line_index, parts in enumerate(split_lines):
        is_border = bool(_BOX_BORDER.match(lines[line_index]))
        is_header = line_index < shown.header_line_index + 1 + bool(shown.column_types)
        if len(parts) == len(widths):
            deficits = {
                i: widths[i] - get_display_width(parts[i]) for i in range(2, len(parts) - 1, 2)
            }
        else:
            # A footer inside the border spans all columns.
            width = sum(widths[1:-1]) - get_display_width("".join(parts[1:-1]))
            deficits = {len(parts) - 3: width} if len(parts) > 3 else {}
        for index, deficit in deficits.items():
            text = parts[index]
            if is_border:
                parts[index] = text + text[-1:] * deficit
            elif deficit < 0:
                parts[index] = text.replace(" " * (1 - deficit), " ", 1)
            elif deficit:
                is_right_aligned = shown.form == "box" and re.fullmatch(r" +-?[\d.]+ ", text)
                left = deficit // 2 if is_header else deficit if is_right_aligned else 0
                parts[index] = " " * left + text + " " * (deficit - left)
    return ["".join(parts) for parts in split_lines]


def _draw_table(candidate: Candidate, shown: ShownTable, actual: Table) -> list[str] | None:
    """Return all of `actual` in the form of `shown`, or None if that form can't show it."""
    if shown.form == "box" or (shown.form == "ascii" and not actual.digest):
        tail_count = len(shown.tail_rows or ())
        lines = format_result_box(actual, shown.gap_index, tail_count)
        if not shown.column_types and shown.column_names:
            untyped = tuple(replace(column, type="") for column in actual.columns)
            lines = format_result_box(replace(actual, columns=untyped), shown.gap_index, tail_count)
            del lines[2]
        return lines if shown.form == "box" else [line.translate(_ASCII_BORDERS) for line in lines]
    if actual.digest or shown.form == "columns" or shown.gap_index is not None:
        return None
    header = [[column.name for column in actual.columns]] if shown.column_names else []
    rows = [
        [_format_text(candidate, shown, cell) for cell in row] for row in [*header, *actual.rows]
    ]
    if shown.form != "pipe":
        return [shown.delimiter.join(row) for row in rows]
    rows.insert(1, ["---:" if column.is_numeric else "---" for column in actual.columns])
    return [f"| {' | '.join(row)} |" for row in rows]
