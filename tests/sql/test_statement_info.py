"""Unit tests for SQL statement analysis and rewriting."""

import pytest
from conftest import keep_on_duckdb_2

from fileslab.sql import ast, ordering
from fileslab.sql.dependencies import analyze_dependencies
from fileslab.sql.parser import RewriteError, format_expression, parse, to_sql
from fileslab.sql.rewrite import bind_to_builtins, parse_queries, rewrite
from fileslab.sql.statement_info import Effect, describe_statement, reads_internals

NONE, DATA, CONNECTION, INSTANCE = Effect


@pytest.mark.parametrize(
    ("sql", "kind", "effect"),
    [
        ("SELECT copy, sequence, query, 'nextval(1)' FROM checkpoint -- delete", "SELECT", NONE),
        ("(FROM t)", "SELECT", NONE),
        ("DESCRIBE t", "SELECT", NONE),
        ("PIVOT t ON k USING sum(n)", "SELECT", NONE),
        ("EXPLAIN (ANALYZE, FORMAT json) FROM t", "EXPLAIN", NONE),
        ("SELEC 1", "INVALID", NONE),
        *keep_on_duckdb_2([("WITH x AS (DELETE FROM t RETURNING 1) FROM x", "SELECT", DATA)]),
        ("WITH x AS (FROM t) INSERT INTO u FROM x", "INSERT", DATA),
        ("CREATE TABLE u AS PIVOT t ON k", "CREATE", DATA),
        ("EXPLAIN ANALYZE DELETE FROM t", "EXPLAIN", DATA),
        ("""SELECT main."NextVal"('s')""", "SELECT", CONNECTION),
        ("PIVOT (SELECT nextval('s') AS k) ON k", "SELECT", CONNECTION),
        ("FROM read_csv('a', store_rejects = true)", "SELECT", CONNECTION),
        ("FROM read_csv('a', rejects_table := 'r')", "SELECT", CONNECTION),
        ("SET VARIABLE x = 1", "SET", CONNECTION),
        ("SET GLOBAL TimeZone = 'UTC'", "SET", INSTANCE),
        ("FROM query('SELECT 1')", "SELECT", INSTANCE),
        ("CREATE SECRET (TYPE http)", "CREATE", INSTANCE),
        ("PRAGMA anything", "PRAGMA", INSTANCE),
        ("UPDATE EXTENSIONS", "UNKNOWN", INSTANCE),
    ],
)
def test_kind_and_effect_are_derived_from_parser(sql, kind, effect):
    assert (describe_statement(sql).kind, describe_statement(sql).effect) == (kind, effect)


def test_definition_reports_defined_name():
    assert "my view" in analyze_dependencies('CREATE VIEW s."My view"(a) AS FROM t').defines
    assert {"m", "x", "t"} & analyze_dependencies("CREATE MACRO m(x) AS TABLE FROM t").defines == {
        "m"
    }
    assert not analyze_dependencies("CREATE TABLE t (id INT DEFAULT nextval('s'))").defines


def test_internals_are_detected_in_identifiers_but_not_string_literals():
    assert reads_internals(["FROM t", "FROM information_schema.tables"])
    assert not reads_internals(["SELECT 'duckdb_tables()'"])


@pytest.mark.parametrize(
    ("sql", "expected_keys"),
    [
        ("FROM t ORDER BY copy DESC, lower(k)", ['"copy"', "lower(k)"]),
        ("((FROM t ORDER BY k))", ["k"]),
        ("PIVOT t ON n GROUP BY k ORDER BY k", ["k"]),
        ("FROM (FROM t ORDER BY k)", []),
        ("SELECT list(k ORDER BY k), rank() OVER (ORDER BY k) FROM t", []),
        ("(FROM t ORDER BY k) UNION ALL FROM u", []),
    ],
)
def test_sort_keys_come_from_outermost_order_by(sql, expected_keys):
    assert list(map(format_expression, ordering.get_sort_keys(parse(sql)))) == expected_keys


@pytest.mark.parametrize(
    ("limit_clause", "expected_clause", "expected_offset"),
    [
        ("LIMIT 2", "", 0),
        ("OFFSET 3 LIMIT 2", "", 3),
        ("OFFSET (SELECT 3)", " OFFSET (SELECT 3)", 0),
    ],
)
def test_limit_is_removed_only_if_offset_is_constant(
    limit_clause, expected_clause, expected_offset
):
    query, offset = ordering.remove_limit(parse(f"SELECT k FROM t {limit_clause}"))
    assert (to_sql(query), offset) == (f"SELECT k FROM t{expected_clause}", expected_offset)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE VIEW v AS {}",
        "CREATE MACRO m() AS TABLE {}",
        "INSERT INTO u {} ON CONFLICT DO NOTHING RETURNING a",
        "DELETE FROM u WHERE a IN ({})",
        "COPY ({}) TO 'x.csv'",
        "SET VARIABLE v = ({})",
        "PREPARE p AS {}",
        "EXPLAIN ANALYZE CREATE TABLE u AS {}",
    ],
)
def test_rewrite_changes_only_embedded_query(statement):
    def rename_column(node):
        if is_column := isinstance(node, ast.ColumnRef):
            node.column_names = ["b"]
        return is_column

    assert rewrite(statement.format("SELECT k FROM t"), rename_column) == statement.format(
        "SELECT b FROM t"
    )


def test_from_clause_of_delete_or_update_is_not_a_query():
    assert parse_queries("DELETE FROM t") == parse_queries("UPDATE t SET a = 1 FROM u") == []
    with pytest.raises(RewriteError):
        parse("DELETE FROM t")


def test_builtin_qualifies_every_function_and_operator():
    assert (
        bind_to_builtins("SELECT md5(a || b)")
        == 'SELECT "system".main.md5("system".main."||"(a, b))'
    )
