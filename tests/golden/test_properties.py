"""Property-based tests. The seed is fixed, so every run generates the same examples."""

import tempfile
from contextlib import suppress
from pathlib import Path

from conftest import Course
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from fileslab.core.errors import CourseError
from fileslab.core.models import MASKED, Column, Statement, Table, TextOutput
from fileslab.course.split import split_python, split_sql
from fileslab.golden.compare import are_outputs_equal
from fileslab.golden.format import (
    GoldenEntry,
    GoldenHeader,
    format_entry,
    format_header,
    parse_golden,
)
from fileslab.markdown.fences import find_fences
from fileslab.markdown.markers import find_markers


def build_text_strategy(fragments, max_size=6):
    """Return a strategy that joins up to `max_size` of `fragments` or arbitrary characters."""
    return st.lists(st.sampled_from(fragments) | st.characters(), max_size=max_size).map("".join)


SPECIAL_FRAGMENTS = [
    " ",
    "\n",
    "\r",
    "\t",
    "\\",
    "'",
    "e'",
    "n",
    "\\u0041",
    "│",
    "┌",
    "└",
    "·",
    "NULL",
]
SPECIAL_FRAGMENTS += [
    "<masked>",
    "== ",
    "== text",
    "<<<<<<< ",
    ">>>>>>>",
    "\x85",
    "\ufeff",
    "\0",
    "漢",
    "a",
]
texts = build_text_strategy(SPECIAL_FRAGMENTS, 4)
cells = st.none() | st.just(MASKED) | texts
columns = st.builds(Column, texts, st.sampled_from(["varchar", "int32"]) | texts)
tables = st.lists(columns, min_size=1, max_size=3).flatmap(
    lambda table_columns: st.builds(
        Table,
        st.just(tuple(table_columns)),
        st.lists(st.tuples(*[cells] * len(table_columns)), max_size=3).map(tuple),
    )
)
outputs = tables | st.builds(
    TextOutput, st.sampled_from(["text", "error", "plan"]), build_text_strategy(SPECIAL_FRAGMENTS)
)


def serialize_golden(*entry_outputs):
    """Return the text of a golden file containing `entry_outputs`."""
    return format_header(GoldenHeader("2.0.1")) + "".join(
        format_entry(GoldenEntry("", output)) for output in entry_outputs
    )


def round_trip_outputs(*entry_outputs):
    """Return `entry_outputs` after serializing, encoding, decoding and parsing them."""
    text = serialize_golden(*entry_outputs).encode().decode("utf-8-sig").replace("\r", "\n")
    return [entry.output for entry in parse_golden(text, "golden").entries]


@given(st.lists(outputs, max_size=3))
def test_outputs_round_trip_through_golden(original_outputs):
    assert round_trip_outputs(*original_outputs) == original_outputs


@given(tables.filter(lambda table: table.rows), cells, st.data())
def test_different_results_have_different_goldens(table, cell, data):
    row, *other_rows = table.rows
    column_index = data.draw(st.integers(0, len(row) - 1))
    assume(cell != row[column_index])
    changed_table = Table(
        table.columns, ((*row[:column_index], cell, *row[column_index + 1 :]), *other_rows)
    )
    assert serialize_golden(table) != serialize_golden(changed_table)
    assert not are_outputs_equal(*round_trip_outputs(table), changed_table)


literal_contents = st.lists(
    st.sampled_from([";", "'", '"', "--", "\n", "é", "🦆", "\\", "\n.print ", "\n--| x: y", "a"])
).map(lambda fragments: "".join(fragments[:6]))
literals = st.one_of(
    literal_contents.map(lambda text: "'" + text.replace("'", "''") + "'"),
    literal_contents.map(lambda text: "e'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"),
    literal_contents.map(lambda text: '1 AS "x' + text.replace('"', '""') + '"'),
    literal_contents.map(lambda text: f"$${text}$$"),
    literal_contents.map(lambda text: f"$q${text}$${text}$q$"),
    literal_contents.map(lambda text: f"/* {text} /* {text} */ */ 1"),
    literal_contents.map(lambda text: "-- " + text.replace("\n", " ") + "\n1"),
)
statements = st.lists(literals, min_size=1, max_size=3).map(
    lambda expressions: "SELECT " + ", ".join(expressions)
)
separators = st.sampled_from(
    ["", " ", "\n\n", ";", "-- é; it's\n", "/* ;\n' */", "\n.timer it's\n"]
)


@given(
    st.lists(st.tuples(separators, statements), max_size=4), st.sampled_from(["", ";", " -- end"])
)
def test_splitter_finds_every_statement_and_line_number(parts, ending):
    text, expected = "", []
    for separator, code in parts:
        text += (";" if expected else "") + separator
        expected.append((text.count("\n") + 1, code))
        text += code
    actual = [piece for piece in split_sql(text + ending, "a") if isinstance(piece, Statement)]
    assert [(statement.location.line, statement.code) for statement in actual] == expected


def to_sql_expression(text):
    """Return a SQL expression that evaluates to `text`, without its surrogate code points."""
    return " || ".join(
        [
            "''",
            *(
                f"chr({ord(character)})"
                for character in text
                if not 0xD800 <= ord(character) < 0xE000
            ),
        ]
    )


values = st.one_of(
    texts.map(to_sql_expression),
    texts.map(lambda text: f"[{{'s': {to_sql_expression(text)}, 'x': 0.1e0}}]"),
    st.floats().map(lambda number: f"'{number}'::DOUBLE"),
    st.sampled_from(["NULL", "i", "i / 7", "i::VARIANT"]),
)
directives = st.sampled_from(["", "--| mask: a\n", "--| order: any\n", "--| tolerance: 1e-3\n"])
steps = st.one_of(
    st.builds(
        "{}SELECT {} AS a, {} AS b FROM range({}) t(i);".format,
        *(directives, values, values, st.sampled_from([0, 1, 3, 1001])),
    ),
    texts.map(
        lambda text: f"--| error: Invalid Input Error\nSELECT error({to_sql_expression(text)});"
    ),
    st.sampled_from([".print", ".print == result", "SET threads = 1;", "EXPLAIN SELECT 1;"]),
)
# Two versions of a script: each step is in the old version, the new version or both.
histories = st.lists(st.tuples(steps, st.sampled_from(["both", "old", "new"]), st.booleans()))


@settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(st.lists(histories.map(lambda history: history[:8]), min_size=15, max_size=15))
def test_update_is_idempotent_and_makes_check_pass(scripts):
    with tempfile.TemporaryDirectory() as directory:
        course = Course(Path(directory))
        for excluded_version in ("new", "old"):
            for script_index, history in enumerate(scripts):
                lines = [
                    f"--| name: s{step_index}\n{step}" if is_named else step
                    for step_index, (step, version, is_named) in enumerate(history)
                    if version != excluded_version
                ]
                course.write(f"sql/{script_index}.sql", "\n".join(lines))
            course("update")
        before = course.read_files()
        course("check")
        course("update")
        assert course.read_files() == before


SCRIPT_FRAGMENTS = [
    "\n",
    " ",
    ";",
    "'",
    '"',
    "$$",
    "$a$",
    "e'",
    "\\",
    "/*",
    "*/",
    "--",
    "--|",
    "#",
    "#|",
]
SCRIPT_FRAGMENTS += [
    "# %%",
    ".",
    ".print",
    ".read",
    "name:",
    "tolerance:",
    "mask:",
    "1e-",
    "9",
    ",",
    "a",
]
MARKUP_FRAGMENTS = [
    "\n",
    "\r",
    "\n\n",
    "    ",
    "> ",
    "- ",
    "`",
    "```",
    "|",
    "<!--",
    "-->",
    "\ufeff",
    "a#b",
]
MARKUP_FRAGMENTS += [
    "<!-- fileslab: value a#b.c -->",
    "<!-- fileslab: output a#b -->",
    "<!-- /fileslab -->",
]


def find_fences_and_markers(text, path):
    return [*find_fences(text, path), *find_markers(text, path).markers]


@given(build_text_strategy(SCRIPT_FRAGMENTS, 12), build_text_strategy(MARKUP_FRAGMENTS, 12))
def test_parsed_elements_and_errors_have_valid_line_numbers(script, page):
    for parse, text in (split_sql, script), (split_python, script), (find_fences_and_markers, page):
        try:
            locations = [element.location for element in parse(text, "a")]
        except CourseError as error:
            locations = [error.location]
        assert all(1 <= location.line <= len(text.splitlines()) for location in locations)


@given(
    st.lists(outputs, min_size=1, max_size=2), st.data(), build_text_strategy(SPECIAL_FRAGMENTS, 2)
)
def test_corrupt_golden_is_rejected_or_round_trips(original_outputs, data, replacement):
    text = serialize_golden(*original_outputs)
    start = data.draw(st.integers(0, len(text)))
    text = text[:start] + replacement + text[start + data.draw(st.integers(0, 9)) :]
    with suppress(CourseError):
        parsed_outputs = [entry.output for entry in parse_golden(text, "golden").entries]
        assert [
            entry.output
            for entry in parse_golden(serialize_golden(*parsed_outputs), "again").entries
        ] == parsed_outputs
