"""Render Jinja templates, and provide their helpers for tables and highlighted code."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from fileslab.core.models import ExecutionError, SourceSpan, Table, TextOutput
from fileslab.core.text import escape_invisible, format_count, format_size
from fileslab.course.exercises import Exercise
from fileslab.grading.grade import SOLVED_STATES, GradeReason
from fileslab.markdown.truncated_tables import parse_recorded_table
from fileslab.query.requests import MAX_INLINE_LENGTH, Operator, ResultPage
from fileslab.reporting.messages import constraints, counterexamples, exercises, grades
from fileslab.services.page_model import Example, Listing
from fileslab.web import charts
from fileslab.web.render import render_sanitized_fragment


def locate_span(span: SourceSpan, editor_text: str) -> tuple[int, int] | None:
    """Return the line, from 1, and the column, from 0, at which `span` starts in `editor_text`.

    Return None unless the span's text is at exactly one position of that line.
    """
    line = "".join(editor_text.split("\n")[span.location.line - 1 :][:1])
    if line.count(span.line) != 1:
        return None
    return span.location.line, line.find(span.line) + span.start


def highlight_code(code: str, language: str) -> Markup:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    if language not in ("sql", "python", "sh", "bash", "toml", "json") or len(code) > 100_000:
        return Markup.escape(code)
    lexer = get_lexer_by_name(language, stripnl=False)
    return Markup(highlight(code, lexer, HtmlFormatter(nowrap=True)).removesuffix("\n"))


def format_cell_text(text: str) -> str:
    """Return `text` with its invisible characters, other than newlines, escaped."""
    return "\n".join(map(escape_invisible, text.split("\n")))


def render_code_spans(note: str) -> Markup:
    """Return `note` as HTML, with backtick spans as code. No other Markdown is interpreted."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(Markup.escape(note))))


def count_solved(exercise_ids: Iterable[str], states: Mapping[str, str]) -> int:
    return sum(states.get(exercise_id) in SOLVED_STATES for exercise_id in exercise_ids)


def truncate_rows(table: Table) -> Table:
    return replace(table, rows=table.rows[: counterexamples.MAX_DISPLAYED_ROWS])


def format_truncation_note(table: Table) -> str:
    """Return a caption suffix such as " (5 of 20 rows)", or "" if all of `table` is shown."""
    shown_count = min(len(table.rows), counterexamples.MAX_DISPLAYED_ROWS)
    return f" ({shown_count} of {table.row_count:,} rows)" if shown_count < table.row_count else ""


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # The templates refer to these functions, modules and classes by their `__name__`.
    functions = (
        count_solved,
        format_cell_text,
        format_truncation_note,
        highlight_code,
        format_count,
        parse_recorded_table,
        render_code_spans,
        render_sanitized_fragment,
        format_size,
        truncate_rows,
    )
    environment.globals |= {function.__name__: function for function in functions}
    modules = charts, counterexamples, exercises, constraints, grades
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in modules}
    environment.globals |= {
        "GradeReason": GradeReason,
        "MAX_INLINE_LENGTH": MAX_INLINE_LENGTH,
    }
    for cls in (Example, Exercise, ExecutionError, Listing, Operator, ResultPage, TextOutput):
        environment.tests[cls.__name__] = lambda value, cls=cls: isinstance(value, cls)
    return environment


def render_template(name: str, **context: Any) -> str:
    return _get_environment().get_template(f"{name}.html").render(context)
