"""Reading the records of a CSV or JSON file, and writing other records in the same format."""

import codecs
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from fileslab.sql.lexer import quote_literal
from fileslab.sql.parser import try_query_private

MAX_FILE_BYTES = 50_000_000
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_CSV_SUFFIXES = (".csv", ".tsv", ".txt")
_JSON_SEPARATOR = re.compile(r"[ \t\r\n,]*")
_BOM = "\ufeff"
_SAMPLE_PATH = Path(".sample.csv")
_MAX_SAMPLE_CHARACTERS = 200_000
_SNIFF_QUERY = f"""SELECT Delimiter, Quote, Escape, SkipRows, HasHeader, Columns
    FROM sniff_csv({quote_literal(_SAMPLE_PATH.name)}{{}})"""
_PARSE_ERRORS = (ValueError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error, RecursionError)


@dataclass(frozen=True)
class Records:
    items: list[Any]
    """JSON values, or for a CSV file lists of fields."""
    to_text: Callable[[Sequence[Any]], str]
    columns: Sequence[str] = ()
    """The column names that DuckDB detects in a CSV file."""
    encode: Callable[[str], bytes] = str.encode

    def write(self, items: Sequence[Any], file: Path) -> None:
        file.write_bytes(self.encode(self.to_text(items)))


def is_record_file(path: str) -> bool:
    """Return whether `path` has the extension of a CSV, JSON or Parquet file."""
    return path.lower().removesuffix(".gz").endswith((*_JSON_SUFFIXES, *_CSV_SUFFIXES, ".parquet"))


def read_records(
    file: Path, max_records: int | None = None, skip: int | None = None
) -> Records | None:
    """Return up to `max_records` records of `file`, or None if it is not valid CSV or JSON.

    Only the first `MAX_FILE_BYTES` are read, so a larger file requires `max_records`. `skip` is
    the number of lines above a CSV header, which by default is detected.
    """
    is_gzipped, suffix = file.suffix == ".gz", Path(file.name.lower().removesuffix(".gz")).suffix
    if suffix not in _JSON_SUFFIXES + _CSV_SUFFIXES:
        return None
    try:
        with gzip.open(file) if is_gzipped else file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES)
        if len(data) == MAX_FILE_BYTES and not max_records:
            return None
        # surrogateescape lets bytes that are not valid UTF-8 round-trip.
        encoding = "utf-16" if data.startswith(codecs.BOM_UTF16) else "utf-8"
        text = data.decode(encoding, "surrogateescape")
        parse = _parse_json if suffix in _JSON_SUFFIXES else partial(_parse_csv, skip=skip)
        records = parse(text.removeprefix(_BOM), max_records)
    except _PARSE_ERRORS:
        return None
    bom = _BOM if text.startswith(_BOM) else ""

    def encode(body: str) -> bytes:
        encoded = (bom + body).encode(encoding, "surrogateescape")
        return gzip.compress(encoded, 1) if is_gzipped else encoded

    return replace(records, encode=encode)


def _parse_json(text: str, max_records: int | None) -> Records:
    def serialize(items: Sequence[Any], separator: str) -> str:
        return separator.join(json.dumps(item, ensure_ascii=False) for item in items)

    if (text := text.strip()).startswith("["):
        values = list(islice(_iter_json_values(text[1:].removesuffix("]")), max_records))
        return Records(values, lambda items: "[" + serialize(items, ",\n") + "]\n")
    return Records(
        list(islice(_iter_json_values(text), max_records)),
        lambda items: serialize(items, "\n") + "\n",
    )


def _iter_json_values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(strict=False), 0
    while (separator := _JSON_SEPARATOR.match(text, end)) and separator.end() < len(text):
        value, end = decoder.raw_decode(text, separator.end())
        yield value


def _parse_csv(text: str, max_records: int | None, skip: int | None) -> Records:
    line_ending = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
    delimiter, quote, escape, skip_rows, has_header, columns = _sniff_csv(text, line_ending, skip)
    quote = quote if len(quote) == 1 else '"'
    dialect = {"delimiter": delimiter[0], "quotechar": quote}
    if len(escape) == 1 and escape != quote:
        dialect |= {"escapechar": escape, "doublequote": False}
    stream = io.StringIO(text, newline="")
    reader = csv.reader(iter(stream.readline, ""), **dialect)
    list(islice(reader, skip_rows + (1 if has_header else 0)))
    header = text[: stream.tell()]

    def to_text(items: Sequence[Any]) -> str:
        csv.writer(body := io.StringIO(), lineterminator=line_ending, **dialect).writerows(items)
        return header + body.getvalue()

    # With one column, an empty line is a NULL.
    rows = (row or [""] for row in reader if row or len(columns) == 1)
    return Records(list(islice(rows, max_records)), to_text, [column["name"] for column in columns])


def _sniff_csv(text: str, line_ending: str, skip: int | None) -> tuple[Any, ...]:
    """Return DuckDB's `sniff_csv` row for the start of `text`.

    The sample is written as UTF-8, since DuckDB detects neither Latin-1 nor UTF-16.
    """
    if len(text) > _MAX_SAMPLE_CHARACTERS:
        text = text[:_MAX_SAMPLE_CHARACTERS].rpartition(line_ending)[0]
    _SAMPLE_PATH.write_bytes(text.encode(errors="replace"))
    rows = try_query_private(_SNIFF_QUERY.format("" if skip is None else f", skip = {skip}"))
    _SAMPLE_PATH.unlink()
    if not rows:
        raise ValueError("sniff_csv could not detect a CSV dialect")
    return rows[0]
