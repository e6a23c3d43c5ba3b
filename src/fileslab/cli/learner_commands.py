"""Commands for learners."""

import sys
from collections.abc import Sequence

import click

from fileslab.cli.common import (
    add_run_options,
    compute_exit_code,
    disable_workflow_commands,
    open_course,
)


@click.command("list")
def list_() -> None:
    """List the lessons and exercises, with your progress."""
    from fileslab.cli.progress import format_progress, open_graded_session
    from fileslab.reporting.terminal.console import print_lines

    print_lines(*format_progress(open_graded_session(open_course())))


@click.command()
@click.argument("name")
def read(name: str) -> None:
    """Read a lesson's page in the terminal."""
    from fileslab.cli.progress import show_page
    from fileslab.services.courses import find_page

    course = open_course(names=[name])
    show_page(course, find_page(course, name))


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--step", is_flag=True, help="Wait for a key after each statement.")
@add_run_options
def run(names: Sequence[str], step: bool, timeout: float | None, online: bool) -> None:
    """Run a script, showing each statement and its result."""
    from fileslab.cli.run import run_scripts

    with disable_workflow_commands():
        results = run_scripts(open_course(timeout, online, names), names, step=step)
    sys.exit(compute_exit_code(results))


@click.command()
@click.argument("name", required=False, metavar="[ID]")
@add_run_options
def learn(name: str | None, timeout: float | None, online: bool) -> None:
    """Solve the next exercise, graded on every save."""
    from fileslab.cli import learn_loop

    learn_loop.run_learn_loop(open_course(timeout, online), name)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Listen on this port.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@add_run_options
def web(port: int | None, no_browser: bool, timeout: float | None, online: bool) -> None:
    """Read, run and solve the course in a browser."""
    from fileslab.cli.serve import serve_course

    serve_course(lambda: open_course(timeout, online), port, open_browser=not no_browser)


@click.command()
@click.argument("names", nargs=-1, metavar="[ID]...")
@add_run_options
@click.option("--json", is_flag=True, help="Print JSON instead of the report.")
@click.option(
    "--submissions",
    type=click.Path(),
    metavar="DIR_OR_ZIP",
    help="Grade a class: a directory for each learner, or a course platform's export.",
)
@click.option(
    "--feedback",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write a file of feedback for each learner here.",
)
@click.option(
    "--gradescope",
    type=click.Path(dir_okay=False),
    help="Write one learner's grades as Gradescope's results.json.",
)
@click.option(
    "--csv", type=click.Path(dir_okay=False), help="Write a row for each learner to this file."
)
@click.option(
    "--run-python-unconfined",
    is_flag=True,
    help="Also run a class's Python answers, which can do anything that you can.",
)
def grade(
    names: Sequence[str],
    timeout: float | None,
    online: bool,
    json: bool,
    submissions: str | None,
    feedback: str | None,
    gradescope: str | None,
    csv: str | None,
    run_python_unconfined: bool,
) -> None:
    """Grade the answers in answers/, or all that you have begun."""
    from fileslab.services.learner import LearnerSession

    is_untrusted = bool(submissions or gradescope)
    if is_untrusted and online:
        raise click.UsageError(
            "--online cannot be used on submissions: submitted SQL always runs confined."
        )
    class_options = {
        "--csv": csv,
        "--feedback": feedback,
        "--run-python-unconfined": run_python_unconfined,
    }
    for option, value in class_options.items():
        if value and not is_untrusted:
            raise click.UsageError(f"{option} needs --submissions.")
    session = LearnerSession(open_course(timeout, online))
    with disable_workflow_commands(not json):
        if is_untrusted:
            from fileslab.cli.submissions import OutputPaths, grade_submissions

            outputs = OutputPaths(csv, feedback, gradescope)
            succeeded = grade_submissions(
                session, names, submissions, outputs, as_json=json, run_python=run_python_unconfined
            )
        else:
            from fileslab.cli.progress import grade_answers

            succeeded = grade_answers(session, names, as_json=json)
            # The answers to the exercises of an unreadable script were not graded.
            for error in [] if names else session.load_errors:
                raise error
    sys.exit(not succeeded)


@click.command()
@click.argument("name", metavar="ID")
@add_run_options
def rules(name: str, timeout: float | None, online: bool) -> None:
    """Show what an answer may take for granted about the data."""
    from fileslab.reporting.terminal.console import print_lines
    from fileslab.reporting.terminal.constraints import format_constraints
    from fileslab.services.learner import LearnerSession

    session = LearnerSession(open_course(timeout, online))
    with session.start_workers(), disable_workflow_commands():
        exercise = session.select_exercise(name)
        print_lines(*format_constraints(exercise, session.get_exercise_spec(exercise)))


@click.command()
@click.argument("name", metavar="ID")
@click.argument("count", required=False, type=click.IntRange(1), default=1, metavar="[N]")
def hint(name: str, count: int) -> None:
    """Show an exercise's first hint, or its first N."""
    from fileslab.reporting.terminal.console import DIM, build_line, print_lines
    from fileslab.reporting.terminal.exercises import format_hints
    from fileslab.services.learner import LearnerSession

    exercise = LearnerSession(open_course()).select_exercise(name)
    next_step = f"The solution: fileslab solution {exercise.id}"
    if count < len(exercise.solution.hints):
        next_step = f"Another: fileslab hint {exercise.id} {count + 1}"
    print_lines(*format_hints(exercise, count), build_line((next_step, DIM)))


@click.command()
@click.argument("name", metavar="ID")
def solution(name: str) -> None:
    """Show an exercise's solution."""
    from fileslab.reporting.terminal.console import print_lines
    from fileslab.reporting.terminal.exercises import format_solution
    from fileslab.services.learner import LearnerSession

    print_lines(*format_solution(LearnerSession(open_course()).select_exercise(name)))


@click.command()
@click.argument("name", required=False)
@click.option("--online", is_flag=True, help="Allow DuckDB to download and load extensions.")
def shell(name: str | None, online: bool) -> None:
    """Open DuckDB's CLI with a lesson's or exercise's tables, in a scratch copy."""
    from fileslab.cli.run import open_shell

    sys.exit(open_shell(open_course(online=online, names=[name] if name else ()), name))


COMMANDS = [web, list_, read, run, learn, grade, hint, rules, solution, shell]
