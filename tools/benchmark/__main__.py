"""Benchmark fileslab on real courses, and print a Markdown table.

    python tools/benchmark [--time-budget SECONDS] [--public CHECKOUT]... [SECTION...]

It runs on Linux and macOS, and needs the `test-web` extra and Chromium. Times are those of whole
processes. The commands of one comparison are interleaved for up to MAX_ROUNDS rounds, or fewer if
they exceed the time budget. Every run must succeed, and nothing is cached between runs.
"""

import argparse
import compileall
import platform
import sys
import tempfile
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from browser import benchmark_browser
from classes import benchmark_submissions
from courses import benchmark_commands, benchmark_courses, benchmark_large_result
from lab import CORE_COUNT, Workspace, find_package_directory
from public_scripts import benchmark_public_scripts
from saves import benchmark_saves
from scaling import benchmark_scaling

SECTIONS = {
    "public": benchmark_public_scripts,
    "courses": benchmark_courses,
    "commands": benchmark_commands,
    "saves": benchmark_saves,
    "browser": benchmark_browser,
    "classes": benchmark_submissions,
    "scaling": benchmark_scaling,
    "rows": benchmark_large_result,
}


def format_table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument(
        "--time-budget",
        dest="time_budget_seconds",
        type=float,
        default=25,
        metavar="SECONDS",
        help="time budget for the rounds of one comparison (25); the first round always runs",
    )
    parser.add_argument(
        "--public",
        dest="checkouts",
        type=Path,
        action="append",
        default=[],
        metavar="CHECKOUT",
        help="a directory of public SQL files or Markdown pages, for the section `public`",
    )
    options = parser.parse_args()
    if unknown_sections := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown_sections[0]}; choose from {', '.join(SECTIONS)}")
    if sys.platform == "win32":
        parser.error("the benchmark runs on Linux and macOS only")
    compileall.compile_dir(find_package_directory("fileslab"), quiet=1)

    start_time, results = time.monotonic(), []
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory(prefix="fileslab-benchmark-") as directory:
            workspace = Workspace(Path(directory), options.time_budget_seconds, options.checkouts)
            for row in SECTIONS[name](workspace):
                results.append(row.format_cells())
                print(
                    f"{time.monotonic() - start_time:4.0f} s",
                    *results[-1],
                    sep="  ",
                    file=sys.stderr,
                )
    print(
        f"Medians on {platform.system()} {platform.machine()} with {CORE_COUNT} cores,"
        f" Python {platform.python_version()} and DuckDB {version('duckdb')}.\n"
    )
    print(format_table(("what", "fileslab", "against", "its figure", "ratio", "runs"), results))


if __name__ == "__main__":
    main()
