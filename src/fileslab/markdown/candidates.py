"""Split a block into the parts that may each show one result, and classify them by form."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fileslab.markdown.fences import Block
from fileslab.markdown.shown_tables import is_footer

type Form = Literal["box", "ascii", "pipe", "plan", "error", "text", "empty"]

_ERROR_START = re.compile(r"\s*(?:[\w.]+: (?:near line \d+: )?)?(?P<kind>[A-Z][\w ]* Error):")
_ASCII_BORDER = re.compile(r"\s*\+[-=+]+\+\s*")
_PIPE_SEPARATOR = re.compile(r"\s*(?=.*[|+])(?=.*-)[-:|+ ]+")
_TIMER_LINE = re.compile(r"\s*(?:Run Time\b.*|100% ▕.*)?")
# Only DuckDB writes these, so they distinguish a query plan from a diagram of one.
_PLAN_DETAIL = re.compile(
    r"(?i:~[\d,]+ rows?\b)|\bEC: ?\d|Total Time:|Projections:|Expressions:"
    r"|\b[A-Z]+_(?:SCAN|RESULT)\b|─ (?:Projection|Empty Result|Dummy Scan) ─"
)


@dataclass(frozen=True)
class Candidate:
    """A range of a block's lines that may be a shown result."""

    block: Block
    form: Form
    line_range: range
    prose_word_count: int
    """The length of the prose between the SQL and the block."""
    has_annotations: bool = False
    """Whether the block has other text too, which may describe these very values."""

    @property
    def lines(self) -> list[str]:
        return [self.block.lines[index].rstrip() for index in self.line_range]

    @property
    def line(self) -> int:
        """The line number to report: that of the block, unless other text precedes it there."""
        is_first = not any(map(str.strip, self.block.lines[: self.line_range.start]))
        return self.block.location.line if is_first else self.content_line

    @property
    def content_line(self) -> int:
        return self.block.content_line + self.line_range.start

    @property
    def is_adjacent(self) -> bool:
        return not self.prose_word_count

    @property
    def error_kind(self) -> str:
        """The class of the error that it shows, such as "Binder Error", or ""."""
        return match["kind"] if self.form == "error" and (match := self._match_error()) else ""

    @property
    def error_prefix(self) -> str:
        """The text before the class of its error, as some clients print."""
        return self.lines[0][: match.start("kind")] if (match := self._match_error()) else ""

    def _match_error(self) -> re.Match[str] | None:
        return _ERROR_START.match(self.lines[0])


def split_block(block: Block, prose_word_count: int) -> list[Candidate]:
    """Return the candidates in `block`: each table and error, or else its whole text."""
    lines = block.lines
    indexes = [index for index, line in enumerate(lines) if not _TIMER_LINE.fullmatch(line)]
    if not indexes:
        return [Candidate(block, "empty", range(len(lines)), prose_word_count)]
    whole = Candidate(block, "text", range(indexes[0], indexes[-1] + 1), prose_word_count)
    if block.kind == "table":
        return [replace(whole, form="pipe")]
    if _is_plan(whole.lines):
        return [replace(whole, form="plan")]
    parts = list(_find_parts(lines))
    has_annotations = any(
        not any(index in line_range for _, line_range in parts) for index in indexes
    ) or any(re.search(r"[│┐┤┘][^│┐┤┘]+$", line) for line in whole.lines)
    return [
        Candidate(block, form, line_range, prose_word_count, has_annotations)
        for form, line_range in parts
    ] or [whole]


def _is_plan(lines: Sequence[str]) -> bool:
    border_matches = (
        re.fullmatch(r"\s*([\u2500-\u257f].*(?<=[\u2500-\u257f]))?", line) for line in lines
    )
    has_top_border = lines[0].lstrip().startswith(("┌", "╭"))
    return has_top_border and all(border_matches) and any(map(_PLAN_DETAIL.search, lines))


def _find_parts(lines: Sequence[str]) -> Iterator[tuple[Form, range]]:
    index = 0
    while index < len(lines):
        line, start = lines[index].lstrip(), index
        form: Form
        if line.startswith(("┌", "╭")):
            form, pattern = "box", r"\s*[│├└╰]"
        elif _ASCII_BORDER.fullmatch(line):
            form, pattern = "ascii", r"\s*[|+]"
        elif _ERROR_START.match(line):
            form, pattern = "error", rf"(?!\s*[┌╭]|Run Time|{_ERROR_START.pattern})"
        elif line and _PIPE_SEPARATOR.fullmatch("".join(lines[index + 1 : index + 2])):
            form, pattern = "pipe", r".*[|+]"
        else:
            index += 1
            continue
        index += 1
        while index < len(lines) and re.match(pattern, lines[index]):
            index += 1
        while index < len(lines) and lines[index].strip() and is_footer(lines[index]):
            index += 1
        end = max(position for position in range(start, index) if lines[position].strip()) + 1
        yield form, range(start, end)
