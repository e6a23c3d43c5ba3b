"""What a statement reads, writes and defines."""

import pytest
from generated_queries import SCHEMA, connect_to_database, relations
from hypothesis import given
from hypothesis import strategies as st

from fileslab.sql.dependencies import analyze_dependencies, include_definitions

TEMPLATES = ["{}", "CREATE TEMP TABLE result AS {}", "DESCRIBE {}", "SELECT EXISTS ({})"]


@pytest.fixture(scope="module")
def connection():
    return connect_to_database()


@given(relation=relations(depth=2), template=st.sampled_from(TEMPLATES))
def test_statement_runs_without_the_tables_that_it_does_not_read(connection, relation, template):
    sql = template.format(relation.sql)
    dependencies = analyze_dependencies(sql)
    assert relation.tables <= dependencies.tables & dependencies.objects
    connection.begin()
    try:
        for table in SCHEMA.keys() - dependencies.tables:
            connection.execute(f"DROP TABLE {table}")
        assert connection.execute(sql).fetchall()
    finally:
        connection.rollback()


def test_column_or_string_with_name_of_table_is_no_dependency():
    assert analyze_dependencies("SELECT runs, 'steps' FROM jobs").tables == {"jobs"}


@pytest.mark.parametrize(
    ("sql", "writes", "defines"),
    [
        ("FROM jobs", set(), set()),
        ("CREATE OR REPLACE TEMP TABLE main.Copied AS FROM jobs", {"copied"}, set()),
        ("CREATE VIEW IF NOT EXISTS v AS FROM jobs", {"v"}, {"v"}),
        ("CREATE MACRO twice(x) AS 2 * x", {"twice"}, {"twice"}),
        ("SET VARIABLE source = 'jobs'", {"source"}, {"source"}),
        ("WITH old AS (FROM jobs) INSERT INTO runs FROM old", {"runs"}, set()),
        ("ALTER TABLE jobs RENAME TO tasks", {"jobs", "tasks"}, set()),
        ("COPY jobs FROM 'jobs.csv'", {"jobs"}, set()),
        ("COPY jobs TO 'jobs.csv'", set(), set()),
        ("ATTACH 'out/archive.duckdb'", {"archive"}, set()),
        ("ATTACH 'out/archive.duckdb' AS old", {"old"}, set()),
    ],
)
def test_written_and_defined_names(sql, writes, defines):
    dependencies = analyze_dependencies(sql)
    assert (dependencies.writes, dependencies.defines) == (writes, defines)


def test_only_an_export_has_written_paths():
    assert analyze_dependencies("COPY jobs TO './out/a.csv'").written_paths == ["out/a.csv"]
    assert analyze_dependencies("COPY jobs FROM 'out/a.csv'").written_paths == []


def test_definitions_are_included_transitively():
    statements = [f"CREATE VIEW {view}" for view in ("a AS FROM t", "b AS FROM a", "c AS FROM t")]
    definitions = [(analyze_dependencies(sql).defines, sql) for sql in statements]
    assert include_definitions(["FROM b"], definitions) == ["FROM b", statements[1], statements[0]]
