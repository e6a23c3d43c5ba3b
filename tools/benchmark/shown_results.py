"""Measure how fileslab judges the results that public Markdown pages show.

    python tools/benchmark/shown_results.py DIRECTORY [--list]

The reference shares no code with fileslab. It finds results with regular expressions, and runs each
page on a plain DuckDB connection. A result is *reproducible* if that gives exactly its cells, in
any row order, or its error message. One character of each is then falsified, in a copy.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

FENCE = re.compile(r"(?ms)^```(?P<language>[^\n]*)\n(?P<body>.*?)^```$")
BLOCK = re.compile(rf"{FENCE.pattern}|^(?P<heading>#+ )|(?P<table>(?:^\|[^\n]*\n){{3,}})")
UNSAFE_SQL = re.compile(r"(?im)\b(?:install|load)\s|://|^\s*\.|/dev/|extension|resource")
TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class ShownResult:
    path: Path
    first_line: int
    last_line: int
    form: str
    cell_spans: list[tuple[int, int]]
    """The offsets in the page of each value, or of an error's message."""


def run_fence(connection: duckdb.DuckDBPyConnection, sql: str) -> list[list[str]] | str | None:
    """Return the rows of the last query in `sql`, or the message of its last error."""
    result: list[list[str]] | str | None = None
    try:
        statements = [statement.query for statement in duckdb.extract_statements(sql)]
    except duckdb.Error as error:
        return str(error)
    for statement in statements:
        timer = threading.Timer(TIMEOUT_SECONDS, connection.interrupt)
        timer.start()
        try:
            if (relation := connection.sql(statement)) is not None:
                rows = relation.select("COLUMNS(*)::VARCHAR").limit(2000).fetchall()
                result = [["NULL" if cell is None else cell for cell in row] for row in rows]
        except duckdb.Error as error:
            result = str(error)
        timer.cancel()
    return result


def find_cells(block: re.Match[str]) -> tuple[str, list[list[re.Match[str]]]]:
    """Return the form of `block`, and a match for each cell of its data rows."""
    group = "table" if block["table"] else "body"
    lines = list(re.compile(r"(?m)^.+$").finditer(block.string, *block.span(group)))
    if block["table"]:
        form, lines, pattern = "pipe table", lines[2:], r"(?<=\|) *((?:\\\||[^|])*?) *(?=\|)"
    elif block["body"].startswith("┌"):
        start = next((index for index, line in enumerate(lines) if line[0][0] == "├"), len(lines))
        lines = [line for line in lines[start:] if line[0][0] == "│"]
        form, pattern = "box", r"(?<=│) *([^│]*?) *(?=│)"
    else:
        form, pattern = "value", r"(.+)"
    return form, [list(re.compile(pattern).finditer(block.string, *line.span())) for line in lines]


def find_reproducible_results(path: Path) -> Iterator[ShownResult]:
    text, result = path.read_text(encoding="utf-8"), None
    config: dict[str, Any] = {"autoinstall_known_extensions": False}
    with duckdb.connect(config=config) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
        for block in BLOCK.finditer(text):
            if block["language"] == "sql":
                is_safe = not UNSAFE_SQL.search(block["body"])
                result = run_fence(connection, block["body"]) if is_safe else None
                continue
            if result and not block["heading"]:
                form, rows = find_cells(block)
                spans = [cell.span(1) for row in rows for cell in row]
                if isinstance(result, str):
                    form, spans, shown = "error", spans[-1:], " ".join(block[0].split()[1:-1])
                    is_reproduced = "Error:" in shown and shown in " ".join(result.split())
                else:
                    cells = [[cell[1].replace(r"\|", "|") for cell in row] for row in rows]
                    is_reproduced = sorted(cells) == sorted(result)
                if is_reproduced:
                    first, last = (text.count("\n", 0, offset) + 1 for offset in block.span())
                    yield ShownResult(path, first, last, form, spans)
            result = None


def falsify_page(text: str, results: list[ShownResult], rng: random.Random) -> str:
    """Return `text` with one digit or letter changed in each of `results`."""
    characters = list(text)
    for result in results:
        offsets = [i for span in result.cell_spans for i in range(*span) if text[i].isalnum()]
        offset = rng.choice(offsets or [result.cell_spans[0][0]])
        old = text[offset]
        characters[offset] = str((int(old) + 1) % 10) if old.isdecimal() else "zq"[old in "zZ"]
    return "".join(characters)


def run_fileslab(directory: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "fileslab", *arguments, "--timeout", str(TIMEOUT_SECONDS), "."]
    return subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8").stdout


def find_reported_lines(directory: Path) -> tuple[set[tuple[Path, int]], dict[str, int]]:
    """Return the location of each result that fileslab reports as false, and its own counts."""
    report = json.loads(run_fileslab(directory, "check", "--json"))
    locations = {
        (directory / finding["path"], finding["line"])
        for result in report["results"]
        for finding in result["findings"]
        if finding["title"].startswith("this output is")
    }
    return locations, report.get("shown", {})


def is_reported(result: ShownResult, locations: set[tuple[Path, int]]) -> bool:
    lines = range(result.first_line, result.last_line + 1)
    return any((result.path, line) in locations for line in lines)


def count_outside_changes(old: str, new: str, stale_lines: set[int]) -> int:
    """Return 1 if `new` differs from `old` outside the blocks at `stale_lines`, and else 0."""
    stale = [m for m in BLOCK.finditer(old) if old.count("\n", 0, m.start()) + 1 in stale_lines]
    bounds = [0, *(offset for block in stale for offset in block.span()), len(old)]
    pieces = [
        re.escape(old[start:end]) for start, end in zip(bounds[::2], bounds[1::2], strict=True)
    ]
    return int(not re.fullmatch(r"(?:```[^`]*```|(?:\|[^\n]*\n)+)".join(pieces), new))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--list", action="store_true", help="list each result that is misjudged")
    options = parser.parse_args()
    source = options.directory.resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        copy = shutil.copytree(source, Path(scratch).resolve() / "pages")
        pages = {}
        for path in sorted(copy.rglob("*.md")):
            with suppress(duckdb.FatalException):
                pages[path] = list(find_reproducible_results(path))
        results = [result for page_results in pages.values() for result in page_results]
        locations, counts = find_reported_lines(copy)
        false_alarms = [result for result in results if is_reported(result, locations)]
        falsified, rng = {}, random.Random(0)
        for path, page_results in pages.items():
            falsified[path] = falsify_page(path.read_text(encoding="utf-8"), page_results, rng)
            path.write_text(falsified[path], encoding="utf-8")
        locations, _ = find_reported_lines(copy)
        missed = [result for result in results if not is_reported(result, locations)]
        run_fileslab(copy, "update")
        outside_change_count = sum(
            count_outside_changes(
                text, path.read_text(encoding="utf-8"), {n for p, n in locations if p == path}
            )
            for path, text in falsified.items()
        )
        remaining, _ = find_reported_lines(copy)
        unrepaired = [result for result in results if is_reported(result, remaining)]
    print(f"{len(pages)} pages; as they are, fileslab counts {counts}")
    print(f"{len(results)} reproducible results: {dict(Counter(item.form for item in results))}")
    print(f"pages that update changed outside a stale result: {outside_change_count}")
    for label, items in (
        ("reported as different although true", false_alarms),
        ("not caught once falsified", missed),
        ("caught, but not repaired by update", unrepaired),
    ):
        print(f"{label}: {len(items)}")
        for item in items if options.list else ():
            print(f"  {item.path.relative_to(copy)}:{item.first_line} {item.form}")


if __name__ == "__main__":
    main()
