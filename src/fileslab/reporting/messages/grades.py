"""Build the feedback messages for a grade."""

import re
from collections.abc import Iterator

from fileslab.core.models import SERVER_URL, Table
from fileslab.core.spans import format_failure
from fileslab.core.text import format_count
from fileslab.golden.diff import truncate_cell
from fileslab.grading.columns import normalize_type
from fileslab.grading.grade import (
    SCHEMA_KEY,
    ClauseKind,
    FaultLocation,
    Grade,
    GradeReason,
    MismatchKind,
)
from fileslab.reporting.messages.constraints import describe_assumptions
from fileslab.reporting.messages.dialect_hints import get_dialect_hint
from fileslab.sql.lexer import quote_identifier

_VISIBLE_DATA_PREFIX = "the answer works on the data you can see, but"
_FAN_OUT_HINT = "Does the join repeat each row once for every match (fan-out)?"
_CURLY_QUOTES_HINT = (
    "It has curly quotes, as word processors make them. Code needs straight ones: ' and \"."
)
_REASON_MESSAGES = {
    GradeReason.SOLVED: "the answer is right",
    GradeReason.FRAGILE: "the answer is right on data like this, but fragile",
    GradeReason.EMPTY: "the answer has no code in it yet",
    GradeReason.ERROR: "DuckDB gave an error",
    GradeReason.NOT_MADE: "the answer ran, but did not make what the task asks for",
    GradeReason.NO_RESULT: "the answer has no result",
    GradeReason.NO_REQUEST: f"the result is right, but nothing was read from {SERVER_URL}",
    GradeReason.COLUMNS: "the columns are not the ones asked for",
    GradeReason.TYPES: "the columns do not have the types asked for",
    GradeReason.ORDER: "the rows are right, but not in the right order",
    GradeReason.COUNTEREXAMPLE: f"{_VISIBLE_DATA_PREFIX} not on other rows that it could meet",
    GradeReason.CONSTANT: f"{_VISIBLE_DATA_PREFIX} gives the same result when rows are removed",
    GradeReason.LUCKY_ORDER: "the answer works only while the rows are in this order",
    GradeReason.GRADING_DATA: f"{_VISIBLE_DATA_PREFIX} not on a second set of the same shape",
}
_TABLE_REASONS = (
    GradeReason.COLUMNS,
    GradeReason.TYPES,
    GradeReason.ROWS,
    GradeReason.TOO_MANY_ROWS,
)
_REASON_HINTS = {
    GradeReason.NO_RESULT: "End it with a query.",
    GradeReason.NO_REQUEST: "Read the URL that the task gives, and not a local copy of its data.",
    GradeReason.CONSTANT: "So it does not come from the data, and would be wrong tomorrow."
    " Let the query work it out.",
    GradeReason.LUCKY_ORDER: "A table has no order of its own: more threads or a new file will"
    " change it. Say in ORDER BY, or inside the aggregate, everything that the result relies on.",
    GradeReason.GRADING_DATA: "A query should still be right tomorrow. Look for a typed-in value,"
    " or for a case that this data happens not to have.",
}
_MISMATCH_HINTS = {
    MismatchKind.REVERSED: "They are in reverse: look at ASC and DESC.",
    MismatchKind.UNSORTED: "Check the columns that you sort by."
    " Without an ORDER BY on the outermost query, rows may come in any order.",
    MismatchKind.NO_ROWS: "The result is empty.",
    MismatchKind.DUPLICATED: "The extra rows are duplicates of right ones. Is a DISTINCT missing?",
    MismatchKind.DEDUPLICATED: "The missing rows repeat ones you have."
    " DISTINCT, GROUP BY and UNION merge those.",
    MismatchKind.MISSING_ROWS: "Your rows are right, but something drops the others.",
    MismatchKind.EXTRA_ROWS: "Every expected row is there, and others too.",
    MismatchKind.DIFFERENT_ROWS: "These are other rows altogether.",
    MismatchKind.NULL_FOR_ZERO: "Column {name}: you have NULL where 0 is expected."
    " sum() of no rows is NULL: see coalesce().",
    MismatchKind.ZERO_FOR_NULL: "Column {name}: you have 0 where NULL is expected."
    " An unknown value is not zero.",
    MismatchKind.ROUNDING: "Column {name}: the values are close, but rounded differently."
    " See what the task says on decimals.",
    MismatchKind.TOO_LARGE: "Column {name}: the values are too large.",
    MismatchKind.DIFFERENT_TYPE: "Column {name}: the values differ, and so does the type:"
    " {got} for {type}.",
    MismatchKind.DIFFERENT_VALUES: "Column {name}: the values differ.",
}
CLAUSE_DESCRIPTIONS = {
    ClauseKind.COMPARISON: "a comparison",
    ClauseKind.CONDITION: "a condition",
    ClauseKind.JOIN: "a join",
    ClauseKind.DISTINCT: "how repeated values are treated",
    ClauseKind.FUNCTION: "a function or operator",
    ClauseKind.SORT: "the sorting",
    ClauseKind.GROUPING: "the grouping",
    ClauseKind.LIMIT: "how many rows are kept",
    ClauseKind.VALUE: "a value",
    ClauseKind.INDEX: "an index",
    ClauseKind.COLUMN: "a name",
    ClauseKind.OTHER: "a clause",
}


def select_displayed_grade(grade: Grade) -> Grade:
    """Return the grade of the answer's tables and files if that failed, else `grade` itself.

    A learner knows those tables and files, but not the `verify` query that reads them.
    """
    underlying_grade = grade.side_effect_grade
    return underlying_grade if underlying_grade and not underlying_grade.solved else grade


def summarize_grade(grade: Grade) -> str:
    """Return a one-line summary of `grade`, without a final period."""
    if error := grade.error:
        return (f"{error.location}: " if error.location else "") + error.message.split("\n")[
            0
        ].rstrip(".")
    if grade.is_python and grade.reason == GradeReason.ERROR:
        return "the program raised an error"
    if (
        grade.reason == GradeReason.ROWS
        and grade.side_effect_grade
        and grade.side_effect_grade.solved
    ):
        return "what the answer made is not in the form asked for"
    grade = select_displayed_grade(grade)
    prefix = (
        f"in {grade.table_name}, " if grade.table_name and grade.reason in _TABLE_REASONS else ""
    )
    if grade.reason in _REASON_MESSAGES or not (grade.actual and grade.expected):
        return prefix + _REASON_MESSAGES.get(grade.reason, "")
    counts = f"expected {grade.expected.row_count:,}, got {grade.actual.row_count:,}"
    if grade.reason == GradeReason.TOO_MANY_ROWS:
        return f"{prefix}the rows differ ({counts})"
    if grade.table_name == SCHEMA_KEY:
        return _summarize_schema_difference(grade)
    if grade.changed_cell and grade.missing_rows:
        index, *cells = grade.changed_cell
        expected, actual = ("NULL" if cell is None else truncate_cell(str(cell)) for cell in cells)
        name, row_count = grade.actual.columns[index].name, grade.missing_rows.row_count
        suffix = f" ({row_count:,} rows differ)" if row_count > 1 else ""
        return (
            f"{prefix}column {_format_code_span(name)}: expected {expected}, got {actual}{suffix}"
        )
    differences = {"missing": grade.missing_rows, "extra": grade.extra_rows}
    row_counts = (
        f"{format_count(rows.row_count, 'row')} {label}"
        for label, rows in differences.items()
        if rows
    )
    return f"{prefix}{', '.join(row_counts)} ({counts})"


def _summarize_schema_difference(grade: Grade) -> str:
    """Return the first difference in the facts about the schema that `grade` compares."""
    missing, extra = (
        {row[:2]: row[2] for row in reversed(table.rows)} if table else {}
        for table in (grade.missing_rows, grade.extra_rows)
    )
    name, aspect = key = [*reversed(missing), *reversed(extra)][0]
    if aspect == "refuses":
        verb = "refuse" if key in missing else "accept"
        return f"`{name}` must {verb} a row with {(extra | missing)[key]}"
    subject = f"`{name}`" if aspect == "is" else f"`{name}`, {aspect}"
    return f"{subject}: expected {missing.get(key, 'none')}, got {extra.get(key, 'none')}"


def format_error(grade: Grade, max_width: int | None = 120) -> str:
    """Return the error of `grade`, or "". Its source line is cropped to `max_width`, or omitted."""
    if not (failure := select_displayed_grade(grade).failure):
        return ""
    if grade.is_interrupted:
        return "It runs without end. Look at what stops the recursion."
    if (grade.hidden_data_grade or grade).reason == GradeReason.NOT_MADE:
        return f"Reading back what your answer made: {failure.message}"
    return (
        format_failure(failure, max_width)
        if max_width
        else f"{failure.message}\n{failure.detail}".rstrip()
    )


def iter_notes(grade: Grade) -> Iterator[str]:
    """Yield the notes for `grade`. The author's `because` precedes and replaces heuristic hints."""
    if grade.error:
        yield from filter(None, [grade.error.message.partition("\n")[2], grade.error.hint])
    yield from filter(None, [grade.explanation, get_dialect_hint(grade.dialect_token), grade.hint])
    if grade.assumptions:
        yield describe_assumptions(grade.assumptions)
    if grade.hidden_data_grade and not grade.counterexample:
        yield f"There: {summarize_grade(grade.hidden_data_grade)}."
    if grade.reason == GradeReason.ERROR and re.search("[‘’“”]", format_error(grade)):
        yield _CURLY_QUOTES_HINT
    if grade.side_effect_grade and grade.side_effect_grade.solved and not grade.explanation:
        yield "What you made has the right rows. Look at how the task wants it written or stored."
    yield from _describe_differences(select_displayed_grade(grade))
    if not grade.explanation:
        yield from _iter_mismatch_hints(select_displayed_grade(grade), grade.has_join)
    if not (grade.explanation or grade.hint) and grade.reason in _REASON_HINTS:
        yield _REASON_HINTS[grade.reason]


def _describe_differences(grade: Grade) -> Iterator[str]:
    if grade.reason == GradeReason.NOT_MADE and grade.table_name:
        created_names = ", ".join(grade.created_names) or "nothing new"
        yield f"Expected: {grade.table_name}. You created: {created_names}."
    if not (grade.expected and grade.actual):
        return
    if grade.reason == GradeReason.COLUMNS:
        yield from _describe_column_differences(grade.expected, grade.actual, grade.required_names)
    elif grade.reason == GradeReason.TYPES:
        for expected, actual in zip(grade.expected.columns, grade.actual.columns, strict=True):
            if (expected_type := normalize_type(expected)) != normalize_type(actual):
                name = _format_code_span(actual.name)
                yield f"{name} is {actual.type.upper()}, and must be {expected_type.upper()}."


def _iter_mismatch_hints(grade: Grade, has_join: bool) -> Iterator[str]:
    for mismatch, column_index in grade.mismatches if grade.table_name != SCHEMA_KEY else ():
        assert grade.actual and grade.expected
        expected, actual = grade.expected.columns[column_index], grade.actual.columns[column_index]
        yield _MISMATCH_HINTS[mismatch].format(
            name=_format_code_span(actual.name), type=expected.type, got=actual.type
        )
    mismatches = {mismatch for mismatch, _ in grade.mismatches}
    has_excess_rows = (
        grade.actual and grade.expected and grade.actual.row_count > 2 * grade.expected.row_count
    )
    if has_join and (
        mismatches & {MismatchKind.DUPLICATED, MismatchKind.TOO_LARGE}
        or (has_excess_rows and grade.reason == GradeReason.TOO_MANY_ROWS)
    ):
        yield _FAN_OUT_HINT


def _describe_column_differences(
    expected: Table, actual: Table, required_names: tuple[str, ...]
) -> Iterator[str]:
    expected_names, actual_names = (
        [column.name for column in table.columns] for table in (expected, actual)
    )
    missing_names = [
        name for name in required_names if name.lower() not in map(str.lower, actual_names)
    ]
    extra_columns = [
        (position, name)
        for position, name in enumerate(actual_names, 1)
        if name.lower() not in map(str.lower, expected_names)
    ]
    if len(expected_names) != len(actual_names):
        yield f"Expected {format_count(len(expected_names), 'column')}, got {len(actual_names)}."
        if not extra_columns:
            missing_names = [
                name for name in expected_names if name.lower() not in map(str.lower, actual_names)
            ]
        if missing_names:
            yield f"Missing: {', '.join(map(_format_code_span, missing_names))}."
        if extra_columns and len(actual_names) - len(extra_columns) == len(expected_names):
            yield f"Extra: {', '.join(_format_code_span(name) for _, name in extra_columns)}."
        return
    for name in missing_names:
        if extra_columns:
            position, actual_name = min(
                extra_columns, key=lambda column: expected_names[column[0] - 1] != name
            )
            extra_columns.remove((position, actual_name))
            code_span = _format_code_span(actual_name)
            yield f"Column {position} is called {code_span}; name it AS {_format_alias(name)}"
        else:
            yield f"One column must be named AS {_format_alias(name)}"


def _format_code_span(name: str) -> str:
    return f"`{truncate_cell(name)}`"


def _format_alias(name: str) -> str:
    """Return `name` as an SQL alias. After AS, a keyword needs no quotes."""
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) else quote_identifier(name)


def format_feedback(grade: Grade) -> str:
    """Return all feedback on `grade` as plain text, for a report without boxes."""
    counterexample, fault = grade.counterexample, grade.fault_location
    parts = [format_sentence(summarize_grade(grade)), format_error(grade), *iter_notes(grade)]
    if grade.debug_output:
        parts.append(f"It printed:\n{grade.debug_output}")
    if fault:
        source_text = fault.span.line[fault.span.start : fault.span.end]
        clause = CLAUSE_DESCRIPTIONS[fault.clause_kind]
        parts.append(f"Look at line {fault.span.location.line}, at {clause}: {source_text}")
    if counterexample:
        parts += [
            f"On the made-up rows: {summarize_grade(counterexample.grade)}.",
            format_error(counterexample.grade),
        ]
    if grade.search_skip_reason:
        parts.append(explain_skipped_search(grade))
    return "\n".join(filter(None, parts))


def format_fragile_verdict(exercise_id: str) -> str:
    return f"Solved, but fragile: exercise {exercise_id} is right on data like this."


def describe_fix(grade: Grade, fault: FaultLocation) -> str:
    outcome = "remove that assumption" if grade.is_fragile else "make it right"
    return f"One change to {CLAUSE_DESCRIPTIONS[fault.clause_kind]} would {outcome}"


def format_sentence(text: str) -> str:
    """Return `text` with a final period, capitalized unless it starts with a source location."""
    return f"{text if re.match(r'[^ ]+: ', text) else text[:1].upper() + text[1:]}."


def get_first_mismatch_hint(grade: Grade) -> str:
    return next(_iter_mismatch_hints(select_displayed_grade(grade), grade.has_join), "")


def explain_skipped_search(grade: Grade) -> str:
    """Return the note that explains why `grade` had no counterexample search."""
    return f"It was not tried on made-up rows, since {grade.search_skip_reason}."
