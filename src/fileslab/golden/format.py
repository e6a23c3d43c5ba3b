"""Format and parse golden files: a header, then an entry for each statement with an output."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fileslab.core.errors import CourseError
from fileslab.core.models import (
    Digest,
    FloatBuckets,
    FloatSummary,
    RenderedOutput,
    SizeMask,
    SourceLocation,
    Table,
    TextOutput,
)
from fileslab.golden.box import build_grid, parse_box
from fileslab.golden.cells import format_line, quote, unquote

FORMAT_VERSIONS = (1, 2, 3)
"""Format 2 adds masks on part of a column, and digests without a seal. 3 adds bucket sums."""
_VERSION_LINE = re.compile(r"fileslab golden (\d{1,9}), DuckDB (\S+)")
_MASKS_LINE = re.compile(
    r"derived masks for SQL (\w+):((?: \d{1,9}\.\d{1,9}(?:\.(?:\*|\d{1,9})){0,2})*)"
)
_TITLE_LINE = re.compile(r"== (result|plan|error|text)(?: (\S+))?")
_DIGEST_LINE = re.compile(r"(\d+) rows, digest (\w+)(?:, seal \w+)?")
_FLOATS_LINE = re.compile(r"column (\d+): (\d+) (float|double)s, log sums (\S+) (\S+)")
_BUCKETS_LINE = re.compile(r"column (\d+): (float|double) buckets((?: \S+)+)")
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


@dataclass(frozen=True)
class GoldenEntry:
    name: str
    output: RenderedOutput
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)


@dataclass(frozen=True)
class GoldenHeader:
    duckdb_version: str
    fingerprint: str = ""
    """The fingerprint of the SQL that the masks were derived from."""
    size_masks: Mapping[int, frozenset[SizeMask]] = field(default_factory=dict)
    """The size masks of each result, by index among the statements that can read such a size."""


@dataclass(frozen=True)
class Golden:
    header: GoldenHeader
    header_end: int
    entries: tuple[GoldenEntry, ...]


def format_header(header: GoldenHeader) -> str:
    """Return the first lines of a golden in the current format."""
    masks = [
        _format_size_mask(index, mask)
        for index, size_masks in header.size_masks.items()
        for mask in size_masks
    ]
    text = f"fileslab golden {FORMAT_VERSIONS[-1]}, DuckDB {header.duckdb_version}\n"
    if header.fingerprint:
        masks.sort(key=lambda mask: [part.zfill(9) for part in mask.split(".")])
        text += " ".join([f"derived masks for SQL {header.fingerprint}:", *masks]) + "\n"
    return text


def _format_size_mask(statement_index: int, mask: SizeMask) -> str:
    parts = ("*" if index is None else str(index + 1) for index in (statement_index, *mask))
    return ".".join(parts).rstrip(".*")


def format_entry(entry: GoldenEntry) -> str:
    output = entry.output
    if isinstance(output, Table):
        kind, lines = "result", build_grid(output).render_lines() + _format_digest(output.digest)
    else:
        kind, lines = output.kind, [format_line(line) for line in output.text.split("\n")]
        # An empty last line would be indistinguishable from the blank line between entries.
        lines[-1] = lines[-1] or quote("")
    return "\n".join(["", f"== {kind} {entry.name}".rstrip(), *lines, ""])


def _format_digest(digest: Digest | None) -> list[str]:
    if not digest:
        return []
    summaries = (
        f"column {summary.column_index + 1}: {summary.count} {summary.float_type}s,"
        f" log sums {summary.log_sum} {summary.weighted_log_sum}"
        for summary in digest.floats
    )
    buckets = (
        f"column {column.column_index + 1}: {column.float_type} buckets"
        f" {' '.join(map(str, column.sums))}"
        for column in digest.buckets
    )
    return [f"{digest.row_count} rows, digest {digest.checksum}", *summaries, *buckets]


def parse_format_version(text: str) -> int | None:
    """Return the format version of `text`, or None if it does not start with a golden header."""
    match = _VERSION_LINE.match(text)
    return int(match[1]) if match else None


def is_replaceable(text: str) -> bool:
    """Return whether `text` is empty, or a golden in a supported format, even a corrupt one."""
    after_marker = text.partition("\n")[2] if _CONFLICT_MARKER.match(text) else text
    return not text.strip() or parse_format_version(after_marker) in FORMAT_VERSIONS


def parse_golden(text: str, path: str) -> Golden:
    """Parse the golden `text`. Raise CourseError, located in `path`, if it is invalid."""
    if conflict := _CONFLICT_MARKER.search(text):
        raise CourseError(
            "has merge-conflict markers", location=_locate_offset(text, conflict.start(), path)
        )
    if not (version_line := _VERSION_LINE.match(text)):
        message = "is not a golden: it lacks a golden's first line" if text.strip() else "is empty"
        raise CourseError(
            message, "Move it away, then run: fileslab update", SourceLocation(path, 1)
        )
    if int(version_line[1]) not in FORMAT_VERSIONS:
        message = (
            f"has format {version_line[1]},"
            f" and this fileslab reads formats up to {FORMAT_VERSIONS[-1]}"
        )
        raise CourseError(message, "Upgrade fileslab.", SourceLocation(path, 1))
    starts = [match.start() for match in re.finditer(r"(?<=\n)\n?== ", text)]
    ends, start = [*starts, len(text)], 0
    try:
        header = _parse_header(version_line[2], _split_lines(text[: ends[0]])[1:])
        entries = []
        for start, end in zip(starts, ends[1:], strict=True):
            entries.append(GoldenEntry(*_parse_entry(_split_lines(text[start:end])), start, end))
    except ValueError as error:
        raise CourseError(
            f"is damaged: {error}", location=_locate_offset(text, start + 1, path)
        ) from None
    return Golden(header, ends[0], tuple(entries))


def _locate_offset(text: str, offset: int, path: str) -> SourceLocation:
    return SourceLocation(path, text.count("\n", 0, offset) + 1)


def _split_lines(text: str) -> list[str]:
    return text.strip("\n").split("\n")


def _require_match(pattern: re.Pattern[str], line: str) -> re.Match[str]:
    if not (match := pattern.fullmatch(line)):
        raise ValueError(f"unexpected line {line[:60]!r}")
    return match


def _parse_header(duckdb_version: str, lines: Sequence[str]) -> GoldenHeader:
    if not lines:
        return GoldenHeader(duckdb_version)
    match = _require_match(_MASKS_LINE, "\n".join(lines))
    size_masks: dict[int, set[SizeMask]] = {}
    for mask in match[2].split():
        statement, column, *rest = mask.split(".")
        indexes = (None if part == "*" else int(part) - 1 for part in rest)
        size_masks.setdefault(int(statement) - 1, set()).add(SizeMask(int(column) - 1, *indexes))
    frozen_masks = {index: frozenset(masks) for index, masks in size_masks.items()}
    return GoldenHeader(duckdb_version, match[1], frozen_masks)


def _parse_entry(lines: Sequence[str]) -> tuple[str, RenderedOutput]:
    title, body = _require_match(_TITLE_LINE, lines[0]), lines[1:]
    name = title[2] or ""
    if title[1] != "result":
        return name, TextOutput(title[1], "\n".join(map(unquote, body)))
    end = next((index for index, line in enumerate(body, 1) if line[:1] == "└"), len(body))
    return name, replace(parse_box(body[:end]), digest=_parse_digest(body[end:]))


def _parse_digest(lines: Sequence[str]) -> Digest | None:
    if not lines:
        return None
    match = _require_match(_DIGEST_LINE, lines[0])
    summaries, buckets = [], []
    for line in lines[1:]:
        if bucket_match := _BUCKETS_LINE.fullmatch(line):
            values = tuple(map(float, bucket_match[3].split()))
            buckets.append(FloatBuckets(int(bucket_match[1]) - 1, bucket_match[2], values))
        else:
            column, count, float_type, log_sum, weighted_sum = _require_match(
                _FLOATS_LINE, line
            ).groups()
            summaries.append(
                FloatSummary(
                    int(column) - 1, float_type, int(count), float(log_sum), float(weighted_sum)
                )
            )
    return Digest(int(match[1]), match[2], tuple(summaries), tuple(buckets))
