"""Commands for course authors and CI."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from fileslab.cli.common import (
    add_run_options,
    compute_exit_code,
    disable_workflow_commands,
    is_github_actions,
    open_course,
)

if TYPE_CHECKING:
    from fileslab.core.results import FileResult
    from fileslab.course.layout import Course
    from fileslab.services.batches import Batch

_names_argument = click.argument("names", nargs=-1, metavar="[NAME]...")
_no_skip_option = click.option("--no-skip", is_flag=True, help="Fail if anything is skipped.")


def _validate_junit_path(context: click.Context, option: object, path: str | None) -> str | None:
    """Return `path`, or raise BadParameter if it is a non-empty file other than a JUnit report.

    A NAME after `--junit` is a common mistake, and would overwrite that script.
    """
    if path and os.path.isfile(path):
        with open(path, "rb") as file:
            if (header := file.read(1000)) and b"<testsuite" not in header:
                hint = "Name a new file, such as report.xml."
                raise click.BadParameter(
                    f"{path} is not a JUnit report, and would be overwritten. {hint}"
                )
    return path


def _add_report_options[F: Callable[..., object]](command: F) -> F:
    junit_option = click.option(
        "--junit",
        type=click.Path(dir_okay=False),
        callback=_validate_junit_path,
        help="Also write JUnit XML to this file.",
    )
    json_option = click.option("--json", is_flag=True, help="Print JSON instead of the report.")
    return _names_argument(add_run_options(_no_skip_option(junit_option(json_option(command)))))


@click.command()
@_add_report_options
@click.option("--watch", is_flag=True, help="Check again whatever a saved file affects.")
def check(
    names: Sequence[str],
    timeout: float | None,
    online: bool,
    no_skip: bool,
    junit: str | None,
    json: bool,
    watch: bool,
) -> None:
    """Check scripts against goldens, and pages against results."""
    if watch:
        if junit or json:
            raise click.UsageError("--watch cannot be combined with --junit or --json.")
        from fileslab.cli.watch import run_watch_loop

        run_watch_loop(lambda: open_course(timeout, online, names), names)
    from fileslab.services.batches import check_course

    course = open_course(timeout, online, names)
    with check_course(course, names) as batch:
        results = _report_results(course, batch, junit, json)
    sys.exit(compute_exit_code(results, no_skip))


def _report_results(
    course: Course,
    batch: Batch,
    junit_path: str | None,
    as_json: bool,
) -> list[FileResult]:
    """Report the results of `batch` in each requested format, and return them as a list."""
    from fileslab.reporting.terminal.console import (
        print_lines,
        track_progress,
    )
    from fileslab.reporting.terminal.grouped_findings import ResultReport
    from fileslab.reporting.terminal.results import (
        format_totals,
    )

    results = list(batch.results) if as_json else []
    if not as_json:
        with disable_workflow_commands():
            report = ResultReport(batch.markdown_script_count)
            for result in track_progress(batch.results, batch.script_count, "checking"):
                results.append(result)
                print_lines(*report.format_result(result))
            print_lines(*report.format_summary(results, batch.find_unmarked_pages()))
            print_lines(format_totals(results))
    if junit_path or as_json or is_github_actions():
        from pathlib import Path

        from fileslab.reporting import ci

        if as_json:
            print(ci.format_json_report(results, batch.find_unmarked_pages()))
        if junit_path:
            ci.write_junit(results, Path(junit_path))
        for command in ci.report_to_github(results, course.root) if is_github_actions() else ():
            print(command, file=sys.stderr if as_json else sys.stdout)
    return results


@click.command()
@_names_argument
@add_run_options
@_no_skip_option
@click.option("--review", is_flag=True, help="Show each change, and ask before making it.")
@click.option(
    "--baseline", is_flag=True, help="Only record the Markdown fences that fail today as known."
)
def update(
    names: Sequence[str],
    timeout: float | None,
    online: bool,
    no_skip: bool,
    review: bool,
    baseline: bool,
) -> None:
    """Check, then rewrite the goldens and page blocks that differ."""
    from fileslab.cli.update import update_baseline, update_course

    if baseline and review:
        raise click.UsageError("--baseline cannot be combined with --review.")
    course = open_course(timeout, online, names)
    with disable_workflow_commands():
        results = (
            update_baseline(course, names)
            if baseline
            else update_course(course, names, review=review)
        )
    sys.exit(compute_exit_code(results, no_skip))


@click.command()
@_add_report_options
def audit(
    names: Sequence[str],
    timeout: float | None,
    online: bool,
    no_skip: bool,
    junit: str | None,
    json: bool,
) -> None:
    """Find outputs that could differ on another machine, and prove the exercises."""
    from fileslab.services.batches import audit_course

    course = open_course(timeout, online, names)
    with audit_course(course, names) as batch:
        results = _report_results(course, batch, junit, json)
    sys.exit(compute_exit_code(results, no_skip))


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path())
@click.option("--empty", is_flag=True, help="Start your own course: one lesson and a CI workflow.")
def init(directory: str, empty: bool) -> None:
    """Copy the bundled course into a new or empty directory."""
    from importlib.metadata import version
    from pathlib import Path

    from fileslab.cli.update import update_course
    from fileslab.reporting.terminal.console import ACCENT, build_line, print_lines
    from fileslab.services.courses import create_course, load_course

    with create_course(Path(directory), empty=empty) as staging_directory:
        if empty and (
            exit_code := compute_exit_code(update_course(load_course(staging_directory), ()))
        ):
            sys.exit(exit_code)
    if not empty and version("duckdb").startswith("1."):
        print_lines(
            build_line('Its lessons need DuckDB 2.0: python -m pip install --upgrade "duckdb<2.1"')
        )
    next_command = "fileslab check --watch" if empty else "fileslab learn"
    print_lines(
        build_line(
            f"The course is in {directory}. Go into that directory, then: ", (next_command, ACCENT)
        )
    )


COMMANDS = [check, update, audit, init]
