"""Parse a table as a page shows it: a box, an ASCII or pipe table, CSV, or bare values."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fileslab.markdown import parser

ELLIPSES = ("…", "...")
_GAP_CELLS = frozenset({*ELLIPSES, "·", "⋮", ".", ""})
_FOOTER = re.compile(
    r"(?:[\s│]|\(?[\d,?]+ (?:rows?|columns?|shown)\)?"
    r"|\(>\d+ rows,|use \.last to show entire result)*"
)
_LARGE_NUMBER_NOTE = re.compile(r"\([\d.]+ \w+illion\)")
_TYPE_NAME = re.compile(
    r"""(?x) (?: u?int\d* | u?(?:tiny|small|big|huge)int | u?integer | boolean | float | double
      | decimal | bignum | varint | varchar | blob | bit | uuid | json | variant | geometry | enum
      | date | interval | time(?:stamp)?(?:_\w+|\ with\ time\ zone)? | struct | map | union | tuple
      | "?null"? ) (?:[(\[].*)? | .*… |
    """
)


@dataclass(frozen=True)
class ShownTable:
    """The cell texts of a table, which may omit rows and columns."""

    form: Literal["box", "ascii", "pipe", "csv", "values", "columns"]
    column_names: Sequence[str] | None
    rows: Sequence[Sequence[str]]
    row_line_indexes: Sequence[int] | None
    """The index of each row's line, or None if a row has several lines."""
    header_line_index: int = 0
    column_types: Sequence[str] | None = None
    gap_index: int | None = None
    """The number of `rows` above the omitted ones, or None if no rows are omitted."""
    footer: str = ""
    delimiter: str = "|"

    @property
    def column_count(self) -> int:
        return len(self.column_names or self.rows[0])

    @property
    def head_rows(self) -> Sequence[Sequence[str]]:
        return self.rows[: self.gap_index]

    @property
    def tail_rows(self) -> Sequence[Sequence[str]] | None:
        return None if self.gap_index is None else self.rows[self.gap_index :]

    def merge_rows(self) -> ShownTable:
        """Return this table read as one row whose cells are wrapped over several lines."""
        return replace(self, rows=[_join_lines(self.rows)], row_line_indexes=None)


def is_footer(line: str) -> bool:
    """Return whether `line` has nothing but row and column counts."""
    return bool(_FOOTER.fullmatch(line))


def is_type_name(text: str) -> bool:
    """Return whether `text` is the name of a built-in type, as any version of the CLI shows it."""
    return bool(_TYPE_NAME.fullmatch(text))


def is_box(lines: Sequence[str]) -> bool:
    """Return whether `lines` are a single box, with no other text but row and column counts."""
    frame = [line.strip() for line in lines if not is_footer(line)]
    return bool(re.fullmatch(r"┌[─┬]*┐\n(?:│.*│\n|├[─┬┼┴]*┤\n)*└[─┴]*┘", "\n".join(frame)))


def parse_result_box(lines: Sequence[str]) -> ShownTable | None:
    """Return the box `lines` parsed, or None if it does not have the layout of a result."""
    # Annotations to the right of the border are dropped.
    lines = [re.sub(r"(?<=[│┐┤┘])[^│┐┤┘]*$", "", line).strip() for line in lines]
    sections: list[list[int]] = [[]]
    for index, line in enumerate(lines):
        if line.startswith(("├", "└", "╰")):
            sections.append([])
        elif line and not line.startswith(("┌", "╭")):
            sections[-1].append(index)
    footer_indexes = sections.pop()
    last_section = "".join(lines[index] for index in sections[-1]) if sections else ""
    has_counts = is_footer(last_section) and " row" in last_section
    if has_counts and (sections[2:] or last_section.replace("│", " ").split()[:2] == ["0", "rows"]):
        # Until version 1.5, the CLI printed the footer inside the border.
        footer_indexes += sections.pop()
    cells = {
        index: [text.strip(" ") for text in lines[index][1:-1].split("│")]
        for section in sections
        for index in section
    }
    if not (sections and 0 < len(sections[0]) < 3) or len(set(map(len, cells.values()))) > 1:
        return None
    (header_index, *type_indexes), body = sections[0], list(filter(None, sections[1:]))
    # With a border between rows, all the lines from one border to the next are one row.
    row_groups = body if body[1:] else [[index] for section in body for index in section]
    row_groups = [
        group
        for group in row_groups
        if not _LARGE_NUMBER_NOTE.match("".join(cells[group[0]])) or group is row_groups[0]
    ]
    is_wrapped = any(group[1:] for group in row_groups)
    return _extract_gap(
        ShownTable(
            "box",
            cells[header_index],
            [_join_lines([cells[index] for index in group]) for group in row_groups],
            None if is_wrapped else [group[0] for group in row_groups],
            header_index,
            cells[type_indexes[0]] if type_indexes else None,
            footer=" ".join(lines[index] for index in footer_indexes).replace(",", ""),
            delimiter="│",
        )
    )


def parse_ascii_table(lines: Sequence[str]) -> ShownTable | None:
    """Return the table in `lines`, which has borders such as +---+, or None if it is malformed."""
    border_indexes = [index for index, line in enumerate(lines) if line.lstrip().startswith("+")]
    positions = {index for index, character in enumerate(lines[0]) if character == "+"}

    def convert_line(index: int, line: str) -> str:
        if index in border_indexes:
            return "┌" if not index else "└" if index == border_indexes[-1] else "├"
        if line.count("|") <= len(positions):
            return line.replace("|", "│")
        return "".join("│" if i in positions else character for i, character in enumerate(line))

    table = parse_result_box([convert_line(*pair) for pair in enumerate(lines)])
    return table and replace(table, form="ascii", delimiter="|")


def parse_pipe_table(lines: Sequence[str]) -> ShownTable | None:
    """Return the Markdown table in `lines`, or None if there is none. It may have psql's style."""
    body = [line for line in lines[2:] if not is_footer(line)]
    rows = parser.parse_table("\n".join([lines[0], lines[1].replace("+", "|"), *body]))
    if not rows:
        return None
    footer = " ".join(filter(is_footer, lines[2:])).replace(",", "")
    line_indexes = range(2, len(rows) + 1)
    return _extract_gap(ShownTable("pipe", rows[0], rows[1:], line_indexes, footer=footer))


def parse_column_table(lines: Sequence[str]) -> ShownTable | None:
    """Return the table in `lines`, which the CLI's column mode wrote, or None if it is not one."""
    if not (lines[1:] and re.fullmatch(r"-+(?: +-+)*", lines[1])):
        return None
    starts = [match.start() for match in re.finditer("-+", lines[1])]
    names, _, *rows = (
        [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
        for line in lines
    )
    return _extract_gap(ShownTable("columns", names, rows, range(2, len(lines))))


def parse_delimited(lines: Sequence[str], delimiter: str, *, has_header: bool) -> ShownTable | None:
    """Return the CSV in `lines`, or None unless all its records have equally many fields."""
    try:
        records = [
            [field.strip() for field in record]
            for record in csv.reader((f"{line}\n" for line in lines), delimiter=delimiter)
        ]
    except csv.Error:
        return None
    if len({len(record) for record in records if not _is_gap(record)}) != 1:
        return None
    start = int(has_header)
    line_indexes = range(start, len(lines)) if len(records) == len(lines) else None
    names = records[0] if has_header else None
    table = ShownTable("csv", names, records[start:], line_indexes, delimiter=delimiter)
    return _extract_gap(table)


def parse_values(lines: Sequence[str], *, has_header: bool) -> ShownTable:
    """Return `lines` as a table with one column."""
    start = int(has_header)
    rows, names = [[line.strip()] for line in lines[start:]], lines[:1] if has_header else None
    return _extract_gap(ShownTable("values", names, rows, range(start, len(lines))))


def _join_lines(lines: Sequence[Sequence[str]]) -> list[str]:
    return [" ".join(filter(None, parts)) for parts in zip(*lines, strict=True)]


def _is_gap(row: Sequence[str]) -> bool:
    return any(row) and _GAP_CELLS.issuperset(" ".join(row).split()) and set(row) != {"."}


def _extract_gap(table: ShownTable) -> ShownTable:
    """Return `table` with a `gap_index` in place of its rows of ellipses."""
    gap_indexes = [index for index, row in enumerate(table.rows) if _is_gap(row)]
    if not gap_indexes or (len(gap_indexes) == len(table.rows) and not table.column_names):
        return table
    indexes = [*range(gap_indexes[0]), *range(gap_indexes[-1] + 1, len(table.rows))]
    line_indexes = table.row_line_indexes
    return replace(
        table,
        rows=[table.rows[index] for index in indexes],
        row_line_indexes=line_indexes and [line_indexes[index] for index in indexes],
        gap_index=gap_indexes[0],
    )
