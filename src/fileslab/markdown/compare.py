"""Compare a page's managed blocks with the outputs of its scripts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fileslab.core.column_names import get_display_columns
from fileslab.core.errors import CourseError, suggest_closest
from fileslab.core.models import (
    Cell,
    Output,
    RenderedOutput,
    ScriptRun,
    Statement,
    Table,
    TextOutput,
)
from fileslab.core.results import Diagnostic, Edit
from fileslab.golden.cells import format_cell, parse_cell
from fileslab.golden.masks import to_rendered_output
from fileslab.markdown import blocks, edit_detection, parser
from fileslab.markdown.blocks import BlockStyle
from fileslab.markdown.markers import Marker, Page, format_comment
from fileslab.markdown.staleness import is_current, is_current_cell, parse_output_block

_MANUAL_TEXT_MESSAGE = "this block contains manually written text that update would overwrite"


class StatementResult(NamedTuple):
    statement: Statement
    output: Output
    golden_output: RenderedOutput | None
    """The statement's output in the golden, at the time the script was checked."""
    was_run: bool


type ResultIndex = Mapping[str, StatementResult]


class StatementSkippedError(Exception):
    """A block shows the output of a statement that was skipped, or has failed."""


def index_run(run: ScriptRun, golden_outputs: Mapping[str, RenderedOutput]) -> ResultIndex:
    """Return the results of the statements in `run`, keyed by `#name` and by exercise id."""
    results, skipped_statements = {}, set(run.skipped_statements)
    for statement, output in [
        *run.get_statement_outputs(),
        *((skipped, None) for skipped in run.skipped_statements),
    ]:
        was_run = statement not in skipped_statements
        for key in filter(None, [statement.name and f"#{statement.name}", statement.exercise]):
            results[key] = StatementResult(
                statement, output, golden_outputs.get(statement.name), was_run
            )
    return results


def compare_marker(
    page: Page, marker: Marker, style: BlockStyle, sources: Sequence[ResultIndex]
) -> Diagnostic | None:
    """Return a diagnostic for the block of `marker`, or None if the block is current.

    `sources` has the results of every script that matches the marker's script name.
    """
    try:
        statement, output, golden_output, _ = _resolve_marker(marker, sources)
        old_text = page.snapshot.text[marker.start : marker.end]

        def compare_with(actual: Output) -> Diagnostic | None:
            if marker.kind == "value":
                return _compare_value(marker, style, old_text, statement, actual, golden_output)
            return _compare_block(page, marker, style, old_text, statement, actual)

        if not (isinstance(output, Table) and output.cli_rows):
            return compare_with(output)
        # A page may also show a VARIANT or a UNION as its golden does, with the type or tag.
        diagnostic = compare_with(output.to_cli_table())
        return diagnostic if diagnostic and compare_with(output) else None
    except CourseError as error:
        title = f"{marker.kind} {marker.reference}: {error.message}"
        return Diagnostic(marker.location, title, hint=error.hint)


def _resolve_marker(marker: Marker, sources: Sequence[ResultIndex]) -> StatementResult:
    key = marker.name if marker.kind == "exercise" else f"#{marker.name}"
    matches = [results[key] for results in sources if key in results]
    if not matches:
        names = [name[1:] for results in sources for name in results if name[0] == "#"]
        raise CourseError(
            f"no statement is named {marker.name}", suggest_closest(marker.name, names)
        )
    if len(matches) > 1:
        locations = " and ".join(str(result.statement.location) for result in matches)
        raise CourseError(f"the name is used at both {locations}", "Rename one of them.")
    statement, output, _, was_run = matches[0]
    if marker.kind not in ("output", "value") and not marker.has_option("expected"):
        return matches[0]
    if not was_run:
        raise StatementSkippedError
    if output is None:
        hint = "Remove expected." if marker.options else "Show it with a source marker only."
        raise CourseError("this statement has no output", hint)
    is_truncated = isinstance(output, Table) and (
        output.digest or (marker.row_limit or output.row_count) < output.row_count
    )
    if statement.any_order and (marker.row or (is_truncated and marker.kind != "value")):
        hint = "Give it an ORDER BY in place of order: any."
        raise CourseError("rows in any order have no fixed first, last or nth", hint)
    return matches[0]


def _compare_block(
    page: Page,
    marker: Marker,
    style: BlockStyle,
    old_text: str,
    statement: Statement,
    output: Output,
) -> Diagnostic | None:
    indent, raw_lines = marker.indent, parser.NEWLINE.split(old_text)
    body_lines = [line.removeprefix(indent.rstrip()) for line in raw_lines[1:-1]]
    body_lines = [line.removeprefix(indent[len(indent.rstrip()) :]) for line in body_lines]
    old_lines, page_output = edit_detection.strip_checksum(body_lines), None
    if marker.kind == "output":
        new_lines, page_output = _build_output_lines(
            marker, _trim_blank_lines(old_lines), statement, output
        )
    elif marker.kind == "source":
        new_lines = blocks.format_source_block(statement, style)
    else:
        expected_lines = _build_expected_lines(marker, old_lines, statement, output)
        with_solution = not marker.has_option("no-solution")
        new_lines = blocks.format_exercise_block(
            statement, style, expected_lines, with_solution=with_solution
        )
    marker_line_text = (raw_lines[0] + raw_lines[-1]).strip(" \t>")
    if not marker_line_text and _has_same_rendering(old_lines, new_lines):
        return None
    if manual_text := marker_line_text or edit_detection.find_manual_text(
        marker.kind, body_lines, new_lines, style.labels
    ):
        closer = format_comment("/fileslab", marker.is_mdx)
        hint = f"Move the text below a {closer} on a line of its own, or delete it."
        notes = (manual_text[:200],)
        return Diagnostic(
            marker.location, _MANUAL_TEXT_MESSAGE, None, notes, hint=hint, is_unreadable=True
        )
    is_exercise = marker.kind == "exercise"
    checksum = [edit_detection.format_checksum(new_lines, marker.is_mdx)] if is_exercise else []
    # A formatter treats a line adjacent to an MDX comment as part of the same paragraph.
    padding = [""] if marker.is_mdx else []
    block_lines = padding + new_lines + checksum + padding
    indented = ["", *((indent + line).rstrip() for line in block_lines), indent]
    edit = Edit(marker.start, marker.end, parser.detect_newline(page.snapshot.text).join(indented))
    title = f"{marker.kind} {marker.reference} is {'stale' if any(old_lines) else 'empty'}"
    diagnostic = Diagnostic(marker.location, title, edit=edit)
    if not any(old_lines):
        return diagnostic
    return attach_diff(diagnostic, statement, page_output, output, old_lines, new_lines)


def attach_diff(
    diagnostic: Diagnostic,
    statement: Statement | None,
    page_output: RenderedOutput | None,
    output: Output,
    old_lines: Sequence[str],
    new_lines: Sequence[str],
) -> Diagnostic:
    """Return `diagnostic` with a diff: by cell if `page_output` and `output` are tables.

    Otherwise the diff is between `old_lines` and `new_lines`.
    """
    if statement and isinstance(page_output, Table) and isinstance(output, Table):
        from fileslab.golden.diff import explain_difference

        title, notes = explain_difference(page_output, output, statement)
        return replace(diagnostic, notes=(title, *notes), expected=page_output, actual=output)
    expected, actual = (TextOutput("text", "\n".join(lines)) for lines in (old_lines, new_lines))
    return replace(diagnostic, expected=expected, actual=actual)


def _build_output_lines(
    marker: Marker, old_lines: list[str], statement: Statement, output: Output
) -> tuple[list[str], RenderedOutput | None]:
    """Return `old_lines` if they are current, or else new lines; and `old_lines` parsed."""
    assert output is not None
    new_lines = blocks.format_output_block(actual := to_rendered_output(output), marker.row_limit)
    page_output = (
        parse_output_block(old_lines, actual, marker.row_limit) if old_lines != new_lines else None
    )
    lines = old_lines if page_output and is_current(page_output, statement, output) else new_lines
    return lines, page_output


def _build_expected_lines(
    marker: Marker, old_lines: list[str], solution: Statement, output: Output
) -> list[str]:
    if not marker.has_option("expected"):
        return []
    if isinstance(output, Table):
        output = replace(output, columns=get_display_columns(output.columns, solution))
    box_lines = edit_detection.find_expected_box(old_lines)
    return _build_output_lines(marker, box_lines, solution, output)[0]


def _trim_blank_lines(lines: list[str]) -> list[str]:
    """Return `lines` without the blank lines that a formatter adds around a fence."""
    return "\n".join(lines).strip("\n").split("\n")


def _has_same_rendering(old_lines: list[str], new_lines: list[str]) -> bool:
    old, new = ("\n".join(lines).strip("\n") for lines in (old_lines, new_lines))
    return old == new or parser.render_normalized(old) == parser.render_normalized(new)


def _compare_value(
    marker: Marker,
    style: BlockStyle,
    old_text: str,
    statement: Statement,
    output: Output,
    golden_output: RenderedOutput | None,
) -> Diagnostic | None:
    value, is_numeric, golden_text = _get_value(marker, output), False, ""
    if old_text == (new_text := blocks.escape_inline(value, style.is_mdx)):
        return None
    is_mdx_expression = style.is_mdx and "{" in old_text
    plain_text = None if is_mdx_expression else parser.parse_plain_text(old_text)
    if plain_text and plain_text.split(" ") == format_cell(value).split():
        return None
    if isinstance(output, Table):
        column_index, row_index = _get_column_index(marker, output), _get_row_index(marker, output)
        if plain_text is not None and is_current_cell(
            parse_cell(plain_text), output, row_index, column_index, statement
        ):
            return None
        is_numeric = output.columns[column_index].is_numeric
    with suppress(CourseError):
        golden_text = blocks.escape_inline(_get_value(marker, golden_output), style.is_mdx)
    if edit_detection.has_manual_text(old_text, new_text, golden_text, is_numeric=is_numeric):
        hint = f"Keep only the value between the markers, or nothing. The script gives {new_text}"
        raise CourseError(f"{_MANUAL_TEXT_MESSAGE}: {old_text}", hint)
    state = (
        f"is stale: the page says {old_text}, the script gives {new_text}"
        if old_text
        else "is empty"
    )
    title = f"value {marker.reference} {state}"
    return Diagnostic(marker.location, title, edit=Edit(marker.start, marker.end, new_text))


def _get_value(marker: Marker, output: Output) -> Cell:
    if isinstance(output, Table):
        column_index = _get_column_index(marker, output)
        return output.rows[_get_row_index(marker, output)][column_index]
    if not isinstance(output, TextOutput) or "\n" in output.text or marker.column:
        hint = "A value is one cell of a result, or one printed line. Use an output marker."
        raise CourseError("this output has no such value", hint)
    return output.text


def _get_column_index(marker: Marker, table: Table) -> int:
    names = [column.name for column in table.columns]
    column_name = marker.column or (names[0] if len(names) == 1 else "")
    indexes = [index for index, name in enumerate(names) if name.lower() == column_name.lower()]
    if len(indexes) > 1:
        raise CourseError(f"several columns are called {column_name}", "Give each its own alias.")
    if not indexes:
        message = (
            f"there is no column {column_name}" if column_name else "add a dot and a column's name"
        )
        raise CourseError(message, suggest_closest(column_name, names))
    return indexes[0]


def _get_row_index(marker: Marker, table: Table) -> int:
    if marker.row is None and table.row_count == 1:
        return 0
    if marker.row is None or table.digest or not 1 <= int(marker.row) <= table.row_count:
        hint = "Make it one row, or pick one of up to 1,000 by its number: name.column[2]"
        raise CourseError(f"the result has {table.row_count:,} rows", hint)
    return int(marker.row) - 1
