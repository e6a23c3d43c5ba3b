"""The terminal front end of `check --watch`."""

from collections.abc import Callable, Sequence
from contextlib import closing

from fileslab.core.results import FileResult
from fileslab.course.layout import Course
from fileslab.reporting.terminal import code
from fileslab.reporting.terminal.console import (
    BLANK,
    DIM,
    ERROR,
    build_line,
    print_lines,
    wrap_text,
)
from fileslab.reporting.terminal.results import (
    format_file_result,
    format_status_line,
    format_totals,
)
from fileslab.services.watch import RoundEnded, iter_watch_events


def run_watch_loop(open_course: Callable[[], Course], names: Sequence[str]) -> None:
    with closing(iter_watch_events(open_course, names)) as events:
        for event in events:
            if isinstance(event, FileResult):
                print_lines(*format_file_result(event))
            elif isinstance(event, RoundEnded):
                print_lines(
                    *map(format_status_line, event.still_failing),
                    format_totals(event.latest_results),
                )
                print_lines(build_line(("Watching for saves. Ctrl-C ends.", DIM)), BLANK)
                # Preload the lexer, so that it does not delay the first failure report.
                code.highlight_code("SELECT 1")
            else:
                print_lines(*wrap_text(str(event), ERROR))
