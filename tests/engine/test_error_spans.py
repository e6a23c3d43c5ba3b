"""An error's span is the text in the statement's own file that DuckDB points at."""

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fileslab.core.models import SourceLocation, Statement
from fileslab.engine.session import Session

FIRST_LINE = 10


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    return Session(duckdb.connect(), tmp_path_factory.mktemp("root"), is_sandboxed=False)


def find_span(session, sql):
    return session.run(Statement(SourceLocation("1.sql", FIRST_LINE), sql)).span


@settings(max_examples=50)
@given(items=st.lists(st.sampled_from(["1, ", "\n2,\n", "'é日本', ", f"'{'x' * 150}', "])))
def test_span_starts_at_the_unknown_column(session, items):
    prefix = "SELECT " + "".join(items)
    span = find_span(session, f"{prefix}missing, 3\nFROM range(1)")
    assert span.location.line == FIRST_LINE + prefix.count("\n")
    assert span.line[span.start :] == "missing, 3"


def test_error_without_a_quoted_line_has_no_span(session):
    assert find_span(session, "SELECT error('stop')") is None
