"""Format a script's statements, each with its comment and output, for a terminal."""

from fileslab.core.models import OUTPUT_DIRECTORY, ExecutionError, Output, Statement
from fileslab.core.text import format_count, format_list
from fileslab.execution.output_directory import CopiedFiles
from fileslab.golden.masks import to_rendered_output
from fileslab.reporting.terminal import code
from fileslab.reporting.terminal.boxes import format_output_lines
from fileslab.reporting.terminal.console import (
    ACCENT,
    BLANK,
    DIM,
    WARNING,
    Line,
    build_line,
    get_terminal_width,
    wrap_text,
)


def format_executed_statement(statement: Statement, output: Output) -> list[Line]:
    lines = wrap_text(statement.comment, DIM, 0) if statement.comment else []
    if statement.exercise:
        task = wrap_text(f"Exercise {statement.exercise}. {statement.task}", margin=0)
        command = f"fileslab learn {statement.exercise}"
        return [*task, build_line(("To solve it: ", DIM), (command, ACCENT)), BLANK]
    if statement.kind == "reset":
        return [build_line(("The database is empty again.", DIM)), BLANK]
    if statement.kind != "print":
        lines += code.highlight_statement(statement)
    if statement.kind == "command" and not output:
        lines.append(build_line(("This dot command is not supported, so it did not run.", DIM)))
    if output is not None:
        # Piped output has every row. A terminal has the DuckDB CLI's row limit.
        lines += format_output_lines(
            to_rendered_output(output), 40 if get_terminal_width() else None
        )
    if isinstance(output, ExecutionError) and statement.matches_declared_error(output):
        lines.append(build_line(("This error is meant to happen.", DIM)))
    return [*lines, BLANK]


def format_copied_files(copied_files: CopiedFiles) -> list[Line]:
    """Return notes on `copied_files`: their paths in the course, and why any was relocated."""
    destinations = {
        path: destination
        for path, destination in copied_files.files.items()
        if path != destination and path not in copied_files.modified_inputs
    }
    conflicting_paths = [path for path in destinations if path.startswith(f"{OUTPUT_DIRECTORY}/")]
    relocated_paths = [
        f"{path} as {destination}"
        for path, destination in destinations.items()
        if path not in conflicting_paths
    ]
    paths_by_template = {
        "Changed only in the scratch copy, not in the course: {}": list(
            copied_files.modified_inputs
        ),
        "Written outside out/, and kept there: {}": relocated_paths,
        "Left as it is, since it is yours: {}. The new one has another name.": conflicting_paths,
    }
    messages = [
        template.format(format_list(paths, 6))
        for template, paths in paths_by_template.items()
        if paths
    ]
    lines = [line for message in messages for line in wrap_text(message, WARNING, 0)]
    if paths := list(copied_files.files.values()):
        lines += wrap_text(
            f"Kept {format_count(len(paths), 'file')}: {format_list(paths, 6)}", DIM, 0
        )
    return lines
