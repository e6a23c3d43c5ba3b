"""Column lineage, compared with the values that DuckDB really returns."""

import re

import pytest
from generated_queries import ALIASES, SCHEMA, connect_to_database, relations
from hypothesis import given, settings
from hypothesis import strategies as st

from fileslab.sql.lineage import ColumnLineage, Derivation
from fileslab.sql.parser import parse, parse_select


def trace_columns(sql, schema=SCHEMA, max_derivation=Derivation.COMPUTED):
    """Return the set of `table.column` sources of each item that the SELECT `sql` lists."""
    query = parse_select(sql)
    lineage = ColumnLineage([query], schema)
    return [
        {".".join(source) for source in lineage.find_sources(item, max_derivation)}
        for item in query.select_list
    ]


def select_all(relation):
    return f"SELECT {', '.join(relation.columns)} FROM ({relation.sql})"


@pytest.fixture(scope="module")
def connection():
    return connect_to_database()


@given(relation=relations())
def test_lineage_names_exactly_the_columns_whose_values_arrive(connection, relation):
    rows = connection.execute(relation.sql).fetchall()
    expected = [set(cells) for cells in zip(*rows, strict=True)]
    assert trace_columns(select_all(relation), SCHEMA, Derivation.IDENTITY) == expected


@settings(max_examples=100)
@given(relations(), st.permutations(ALIASES))
def test_renaming_columns_changes_no_lineage(relation, permutation):
    new_names = dict(zip(ALIASES, permutation, strict=True))

    def rename(text):
        return re.sub(r"\w+", lambda word: new_names.get(word[0], word[0]), text)

    schema = {table: list(map(rename, columns)) for table, columns in SCHEMA.items()}
    expected = [set(map(rename, sources)) for sources in trace_columns(select_all(relation))]
    assert trace_columns(rename(select_all(relation)), schema) == expected


@settings(max_examples=100)
@given(relations(), st.permutations(ALIASES))
def test_adding_aliases_changes_no_lineage(relation, permutation):
    aliases = dict(zip(relation.columns, permutation, strict=False))
    items = ", ".join(f"{column} AS {alias}" for column, alias in aliases.items())
    cte = f"WITH aliased AS (SELECT {items} FROM ({relation.sql}))"
    aliased_sql = f"{cte} SELECT {', '.join(aliases.values())} FROM aliased"
    assert trace_columns(aliased_sql) == trace_columns(select_all(relation))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT x FROM (SELECT id || os AS x FROM jobs)", {"jobs.id", "jobs.os"}),
        ("SELECT x FROM (SELECT * RENAME (os AS x) FROM jobs)", {"jobs.os"}),
        ("SELECT os FROM (SELECT * REPLACE (run_id AS os) FROM jobs)", {"jobs.run_id"}),
        ("SELECT id FROM (SELECT * EXCLUDE (id) FROM jobs), steps", {"steps.id"}),
        ("SELECT s.label FROM jobs, unnest(os) AS items(s)", {"jobs.label"}),
        ("SELECT x FROM jobs, (SELECT run_id AS x)", {"jobs.run_id"}),
        ("SELECT main.jobs.os FROM jobs", {"jobs.os"}),
        ("SELECT price FROM unknown_table", {".price"}),
        (
            "SELECT os FROM (SELECT id, os FROM jobs UNION BY NAME SELECT os, id FROM runs)",
            {"jobs.os", "runs.os"},
        ),
        (
            """WITH RECURSIVE r(a, b) AS (SELECT id, os FROM jobs UNION SELECT b, a FROM r)
            SELECT a FROM r""",
            {"jobs.id", "jobs.os"},
        ),
    ],
)
def test_reference_is_traced_to_its_source_columns(sql, expected):
    assert trace_columns(sql) == [expected]


@pytest.mark.parametrize(
    ("max_derivation", "expected"),
    [
        (Derivation.IDENTITY, [{"jobs.id"}, set(), set()]),
        (Derivation.CAST, [{"jobs.id"}, {"jobs.id"}, set()]),
        (Derivation.COMPUTED, [{"jobs.id"}, {"jobs.id"}, {"jobs.id"}]),
    ],
)
def test_max_derivation_excludes_casts_and_computed_values(max_derivation, expected):
    sql = "SELECT a, b, c FROM (SELECT id AS a, id::INT AS b, upper(id) AS c FROM jobs)"
    assert trace_columns(sql, SCHEMA, max_derivation) == expected


def test_reference_is_traced_through_view():
    query, view = parse_select("SELECT system FROM v"), parse("SELECT os AS system FROM runs")
    lineage = ColumnLineage([query, view], SCHEMA, {"v": view})
    assert lineage.find_sources(query.select_list[0]) == [("runs", "os")]
