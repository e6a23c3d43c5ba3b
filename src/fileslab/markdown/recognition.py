"""Decide whether a candidate shows a given result, or is something else, such as a description."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import IntEnum
from typing import NamedTuple

from fileslab.core.models import Table
from fileslab.markdown import shown_tables
from fileslab.markdown.alignment import get_readings, is_column_named
from fileslab.markdown.candidates import Candidate
from fileslab.markdown.shown_cells import has_generated_name, matches_cell, render_cell
from fileslab.markdown.shown_tables import ELLIPSES, ShownTable, is_type_name
from fileslab.markdown.truncated_tables import has_describe_layout
from fileslab.sql.lexer import extract_words

_LITERAL = re.compile(
    r"(?i)[-+.]?\d[\w\s:.,+-]*(?<![a-z]{3})|[\[{(].*[\]})]|true|false|null|nan|-?inf(?:inity)?"
)
_MAX_SAMPLED_ROWS = 20


class Confidence(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """If it differs from the result, it is unverified."""
    LIKELY = 2
    """If it differs, it is reported, but not rewritten."""
    CERTAIN = 3


class Reading(NamedTuple):
    confidence: Confidence
    shared_name_count: int
    table: ShownTable


def parse_drawn_table(candidate: Candidate) -> ShownTable | None:
    """Return the table of a `candidate` that has borders, and so can be parsed without a result."""
    parsers = {
        "box": shown_tables.parse_result_box,
        "ascii": shown_tables.parse_ascii_table,
        "pipe": shown_tables.parse_pipe_table,
        "text": shown_tables.parse_column_table,
    }
    return parsers[candidate.form](candidate.lines) if candidate.form in parsers else None


def is_typed_box(candidate: Candidate, actual: Table | None = None) -> bool:
    """Return whether `candidate` is a box that DuckDB drew, with the types of its columns."""
    if candidate.form != "box":
        return False
    table = parse_drawn_table(candidate)
    known_types = {column.type for column in actual.columns} if actual else set()
    if table and table.column_types:
        return all(name in known_types or is_type_name(name) for name in table.column_types)
    return has_describe_layout(candidate.lines)


def resembles_result(candidate: Candidate, sql: str) -> bool:
    """Return whether `candidate` seems to show a result of `sql`, which has no known output."""
    if candidate.form == "plan" or is_typed_box(candidate):
        return True
    words = extract_words(sql)
    if not words or candidate.form in ("error", "empty"):
        return bool(words and candidate.error_kind)
    is_query = not words.isdisjoint(["select", "from", "pivot", "unpivot", "describe", "show"])
    if not (table := parse_drawn_table(candidate)):
        return candidate.form == "text" and candidate.is_adjacent and not _is_prose(candidate.lines)
    names = [extract_words(name) for name in table.column_names or ()]
    is_named_in_sql = sum(bool(name) and name <= words for name in names) * 2 > len(names)
    has_literals = any(_LITERAL.fullmatch(text) for row in table.rows for text in row)
    is_data = (candidate.is_adjacent or has_literals) and not _has_descriptions(table)
    return is_query and is_data and (candidate.is_adjacent or is_named_in_sql or "*" in sql)


def read_as_result(candidate: Candidate, actual: Table) -> Reading | None:
    """Return the most plausible reading of `candidate` as the result `actual`, if it has one."""
    if table := parse_drawn_table(candidate):
        readings = [_rate_table(candidate, table, actual)]
    else:
        readings = list(_read_text(candidate, actual)) if candidate.form == "text" else []
    best = max(readings, key=lambda reading: reading[:2], default=None)
    if not (best and best.confidence):
        return None
    # Plain text after prose may be anything, such as the content of an input file.
    is_ambiguous = not (table or candidate.is_adjacent)
    return best._replace(confidence=Confidence.POSSIBLE) if is_ambiguous else best


def _rate_table(candidate: Candidate, table: ShownTable, actual: Table) -> Reading:
    names = [name for name in table.column_names or () if name not in ELLIPSES]
    shared_count = sum(
        any(is_column_named(name, column, table.form) for column in actual.columns)
        for name in names
    )
    exact_names = {column.name for column in actual.columns}
    exact_count = sum(not exact_names.isdisjoint(get_readings(name, table.form)) for name in names)
    overlap = _measure_overlap(table, actual)
    has_same_width = table.column_count == len(actual.columns)
    has_same_size = has_same_width and len(table.rows) == actual.row_count
    is_mostly_shared = exact_count * 2 > len(names) or (shared_count * 2 > len(names) and overlap)
    confidence = Confidence.NONE
    if is_typed_box(candidate, actual):
        is_related = shared_count or candidate.is_adjacent or (has_same_size and overlap)
        confidence = Confidence.CERTAIN if is_related else Confidence.POSSIBLE
    elif table.column_types or (_has_descriptions(table) and not overlap):
        pass
    elif is_mostly_shared and not (overlap or has_same_size or candidate.is_adjacent):
        confidence = Confidence.LIKELY if has_same_width else Confidence.POSSIBLE
    elif is_mostly_shared:
        # A diagram of a table has its name above its columns.
        may_be_diagram = table.form == "box" and shared_count == 1
        is_similar = (overlap or has_same_size) and _has_literal_types(table, actual)
        is_ambiguous = (may_be_diagram and not is_similar) or not (overlap or has_same_width)
        confidence = Confidence.LIKELY if is_ambiguous else Confidence.CERTAIN
    elif shared_count and overlap >= 0.5:
        confidence = Confidence.CERTAIN if has_same_width else Confidence.LIKELY
    elif has_same_size and candidate.is_adjacent and table.form != "box":
        is_unnamed = all(map(has_generated_name, actual.columns))
        if overlap >= 0.5 or (is_unnamed and _has_literal_types(table, actual)):
            confidence = Confidence.CERTAIN if is_unnamed else Confidence.LIKELY
        elif shared_count:
            confidence = Confidence.POSSIBLE
    return Reading(confidence, shared_count, table)


def _measure_overlap(table: ShownTable, actual: Table) -> float:
    """Return the fraction of the first shown cells that occur among the first actual cells."""
    texts = [text for row in table.rows[:_MAX_SAMPLED_ROWS] for text in row]
    cells = {
        pair
        for row in actual.rows[:_MAX_SAMPLED_ROWS]
        for pair in zip(row, actual.columns, strict=True)
    }
    rendered = {render_cell(cell) for cell, _ in cells}
    numbers = [(cell, column) for cell, column in cells if column.shape]
    match_count = sum(
        any(
            reading in rendered or any(matches_cell(reading, *pair) for pair in numbers)
            for reading in get_readings(text, table.form)
        )
        for text in texts
    )
    return match_count / max(len(texts), 1)


def _has_literal_types(table: ShownTable, actual: Table) -> bool:
    """Return whether the first row of `table` has a literal exactly where that of `actual` does."""
    pairs = zip(*(rows[0] if rows else () for rows in (table.rows, actual.rows)), strict=False)
    return all(
        bool(_LITERAL.fullmatch(get_readings(text, table.form)[-1]))
        == bool(_LITERAL.fullmatch(render_cell(cell)))
        for text, cell in pairs
    )


def _has_descriptions(table: ShownTable) -> bool:
    """Return whether most rows of `table` have a sentence, as a table of descriptions does."""
    return sum(any(_is_prose([text]) for text in row) for row in table.rows) * 2 > len(table.rows)


def _is_prose(lines: Sequence[str]) -> bool:
    text = " ".join(lines)
    word_count = len(re.findall(r"(?:^| )[^\W\d]+[,.]?(?= |$)|[\u3040-\u9fff]{2}", text))
    is_sentence = text.endswith((".", "?", "!", "。")) and word_count > 1
    return not _LITERAL.fullmatch(text) and (is_sentence or word_count > 4 * len(lines))


def _read_text(candidate: Candidate, actual: Table) -> Iterator[Reading]:
    """Yield the readings of `candidate` as CSV, or as the values of a single column."""
    lines = candidate.lines
    if len(actual.columns) == 1:
        has_header = len(lines) > 1 and is_column_named(lines[0], actual.columns[0], "values")
        table = shown_tables.parse_values(lines, has_header=has_header)
        if actual.row_count == 1 < len(lines) and not has_header:
            merged = table.merge_rows()
            if "\n" in str(actual.rows[0][0]) or _LITERAL.fullmatch(merged.rows[0][0]):
                whole = ShownTable("values", None, [["\n".join(lines).strip()]], None)
                yield Reading(_rate_values(merged, actual), 0, whole)
        confidence = Confidence.CERTAIN if has_header else _rate_values(table, actual)
        is_data_file = candidate.block.language == "json" and actual.columns[0].type != "json"
        if is_data_file or candidate.block.kind == "indented":
            confidence = min(confidence, Confidence.POSSIBLE)
        yield Reading(confidence, int(has_header), table)
        return
    for delimiter in ",|\t;":
        for has_header in (True, False):
            records = shown_tables.parse_delimited(lines, delimiter, has_header=has_header)
            if not records or records.column_count < 2:
                continue
            reading = _rate_table(candidate, records, actual)
            if has_header and reading.shared_name_count:
                yield reading
            elif not has_header and records.column_count == len(actual.columns):
                is_similar = _measure_overlap(records, actual) and _has_literal_types(
                    records, actual
                )
                yield reading._replace(confidence=Confidence.CERTAIN) if is_similar else reading


def _rate_values(table: ShownTable, actual: Table) -> Confidence:
    """Return the confidence that the lines of `table` are values of the one column of `actual`."""
    texts = [get_readings(row[0], "values")[-1] for row in table.rows[:_MAX_SAMPLED_ROWS]]
    cells = [render_cell(row[0]) for row in actual.rows[:_MAX_SAMPLED_ROWS]]
    if all(text in ELLIPSES for text in texts):
        return Confidence.NONE
    are_literals = all(map(_LITERAL.fullmatch, [*texts, *cells]))
    similarity = SequenceMatcher(None, "\n".join(texts)[:500], "\n".join(cells)[:500]).ratio()
    if are_literals or _measure_overlap(table, actual) >= 0.5:
        return Confidence.CERTAIN
    if similarity >= 0.6:
        return Confidence.CERTAIN if len(table.rows) == actual.row_count else Confidence.POSSIBLE
    if len(table.rows) != actual.row_count or _is_prose(texts):
        return Confidence.NONE
    word_counts = [(len(a.split()), len(b.split())) for a, b in zip(texts, cells, strict=True)]
    if all(map(_LITERAL.fullmatch, cells)) and not all(map(_LITERAL.fullmatch, texts)):
        is_one_word = all(shown == 1 for shown, _ in word_counts)
        return Confidence.LIKELY if is_one_word else Confidence.POSSIBLE
    if all(shown == 1 >= count for shown, count in word_counts):
        return Confidence.CERTAIN
    is_short = all(shown <= count + 1 for shown, count in word_counts)
    return Confidence.LIKELY if is_short else Confidence.POSSIBLE


def shares_words(candidate: Candidate, actual: Table) -> bool:
    """Return whether the text of `candidate` has the name or a first value of each column."""
    words = extract_words(" ".join(candidate.lines))
    first_row = actual.rows[0] if actual.rows else [None] * len(actual.columns)
    return not _is_prose(candidate.lines) and all(
        not words.isdisjoint(extract_words(f"{column.name} {render_cell(cell)}"))
        for column, cell in zip(actual.columns, first_row, strict=True)
    )
