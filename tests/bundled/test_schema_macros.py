"""The macros of sql/lib/schema.sql, on real Parquet files."""

from pathlib import Path

import duckdb
import pytest

MACROS_PATH = Path(__file__).parents[2] / "sql" / "lib" / "schema.sql"
READ_ALL_FILES = "read_parquet('*.parquet', union_by_name = true)"
NESTED_QUERY = """
    SELECT {'id': 'inner', 'deep': {'x': [1, 2], 'y': 3}} AS s, 7 AS id,
           [{'a': 1, 'b c': [[2]]}] AS items, MAP {'k': {'v': 1}} AS m,
           {'id': 1}::VARIANT AS doc, 1.5::DECIMAL(9, 2) AS price, [1] AS list
"""
SPECIAL_NAMES = ['say "hi"', "it's", "a, b", "a.b", "select", "two\nlines", "é", "{x}", "*"]


@pytest.fixture
def connection(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect() as database:
        database.execute(MACROS_PATH.read_text(encoding="utf-8"))
        yield database


def write_parquet_files(connection, **queries):
    """Write the result of each of `queries` to a Parquet file named after its keyword."""
    for name, query in queries.items():
        connection.execute(f"COPY ({query}) TO '{name}.parquet'")


def infer_schema(connection, columns, ignore_case=False):
    """Return `columns` of the infer_schema macro's result for all Parquet files."""
    query = f"SELECT {columns} FROM infer_schema('*.parquet', ignore_case := {ignore_case})"
    return connection.sql(query).fetchall()


def generate_description(connection, kind, ignore_case=False):
    """Return the result of generate_column_description for `kind` and all Parquet files."""
    query = f"""
        SELECT generate_column_description(list(s ORDER BY ORDER_ID DESC), ?)
        FROM infer_schema('*.parquet', {ignore_case}) s
    """
    return connection.execute(query, [kind]).fetchall()[0][0]


def describe_columns(connection, source):
    """Return the (name, type) of each column of `source`."""
    return [row[:2] for row in connection.sql(f"DESCRIBE FROM {source}").fetchall()]


def fetch_sorted_rows(connection, source):
    """Return the rows of `source`, sorted by repr."""
    return sorted(connection.sql(f"FROM {source}").fetchall(), key=repr)


def create_relations(connection, ignore_case=False):
    """Create and load one relation per description kind and one by template. Return the names."""
    table, view, external = (
        generate_description(connection, kind, ignore_case)
        for kind in ("table", "view", "external_table")
    )
    connection.execute(f"""
        CREATE TABLE pasted ({table});
        INSERT INTO pasted BY NAME FROM {READ_ALL_FILES};
        CREATE VIEW plain AS SELECT {view} FROM pasted;
        CREATE VIEW outside AS SELECT {external} FROM {READ_ALL_FILES};
        SET VARIABLE t = (SELECT list(s) FROM infer_schema('*.parquet', {ignore_case}) s);
        CREATE TABLE templated AS FROM using_template(getvariable('t'));
        INSERT INTO templated BY NAME FROM {READ_ALL_FILES};
    """)
    return ["pasted", "plain", "outside", "templated"]


def test_infer_schema_returns_all_output_columns(connection):
    write_parquet_files(connection, a="SELECT 1 AS id, NULL::DATE AS day")
    result = connection.sql("FROM infer_schema('a.parquet')")
    assert " ".join(result.columns) == "COLUMN_NAME TYPE NULLABLE EXPRESSION FILENAMES ORDER_ID"
    assert result.fetchall() == [
        ("id", "INTEGER", False, '"id"::INTEGER', ["a.parquet"], 0),
        ("day", "DATE", True, '"day"::DATE', ["a.parquet"], 1),
    ]


def test_nested_column_is_one_row_with_full_type(connection):
    write_parquet_files(connection, a=NESTED_QUERY)
    assert infer_schema(connection, "COLUMN_NAME, TYPE") == describe_columns(
        connection, f"({NESTED_QUERY})"
    )


def test_nested_field_is_not_confused_with_column_of_another_file(connection):
    write_parquet_files(connection, a="SELECT {'id': 'x'} AS s", b="SELECT 1 AS id")
    assert infer_schema(connection, "COLUMN_NAME, TYPE, FILENAMES") == [
        ("s", "STRUCT(id VARCHAR)", ["a.parquet"]),
        ("id", "INTEGER", ["b.parquet"]),
    ]


def test_column_missing_from_one_file_is_nullable(connection):
    write_parquet_files(connection, a="SELECT 1 AS id, 2 AS old", b="SELECT 3 AS new, 4 AS id")
    assert infer_schema(connection, "COLUMN_NAME, NULLABLE, FILENAMES, ORDER_ID") == [
        ("id", False, ["a.parquet", "b.parquet"], 0),
        ("old", True, ["a.parquet"], 1),
        ("new", True, ["b.parquet"], 2),
    ]
    assert (
        generate_description(connection, "table")
        == '"id" INTEGER NOT NULL,\n"old" INTEGER,\n"new" INTEGER'
    )
    for name in create_relations(connection):
        assert fetch_sorted_rows(connection, name) == [(1, 2, None), (4, None, 3)]


@pytest.mark.parametrize(
    ("first_value", "second_value", "common_type"),
    [
        ("1", "2::BIGINT", "BIGINT"),
        ("1", "2.5::DOUBLE", "DOUBLE"),
        ("1", "'x'", "VARCHAR"),
        ("{'a': 1}", "{'b': 'x'}", "STRUCT(a INTEGER, b VARCHAR)"),
    ],
)
def test_different_types_are_widened(connection, first_value, second_value, common_type):
    write_parquet_files(connection, a=f"SELECT {first_value} AS v", b=f"SELECT {second_value} AS v")
    assert infer_schema(connection, "TYPE") == [(common_type,)]
    for name in create_relations(connection):
        assert fetch_sorted_rows(connection, name) == fetch_sorted_rows(connection, READ_ALL_FILES)


def test_case_variants_are_merged_only_with_ignore_case(connection):
    write_parquet_files(connection, a="SELECT 1 AS id", b="SELECT 'x' AS \"Id\"")
    columns = "COLUMN_NAME, TYPE, NULLABLE, len(FILENAMES)"
    assert infer_schema(connection, columns) == [
        ("id", "INTEGER", True, 1),
        ("Id", "VARCHAR", True, 1),
    ]
    assert infer_schema(connection, columns, ignore_case=True) == [("ID", "VARCHAR", False, 2)]
    with pytest.raises(duckdb.InvalidInputException, match="use ignore_case"):
        generate_description(connection, "view")
    for name in create_relations(connection, ignore_case=True):
        assert fetch_sorted_rows(connection, name) == [("1",), ("x",)]


def test_only_ascii_letters_are_case_folded_as_in_duckdb(connection):
    write_parquet_files(connection, a='SELECT 1 AS "né"', b='SELECT 2 AS "nÉ"')
    for name in create_relations(connection, ignore_case=True):
        assert describe_columns(connection, name) == [("Né", "INTEGER"), ("NÉ", "INTEGER")]
        assert fetch_sorted_rows(connection, name) == [(1, None), (None, 2)]


def test_case_variants_in_one_file_are_never_merged(connection):
    # DuckDB would rename the second column, so the name is changed in the written bytes.
    write_parquet_files(connection, a="SELECT 1 AS twin, 'x' AS \"TWIX\"")
    file = Path("a.parquet")
    file.write_bytes(file.read_bytes().replace(b"TWIX", b"TWIN"))
    assert infer_schema(connection, "COLUMN_NAME, TYPE") == [
        ("twin", "INTEGER"),
        ("TWIN", "VARCHAR"),
    ]
    for columns in "*", "COLUMN_NAME":
        with pytest.raises(duckdb.InvalidInputException, match="two columns named TWIN"):
            infer_schema(connection, columns, ignore_case=True)


def test_names_with_quotes_and_punctuation_are_escaped(connection):
    quoted_names = ['"' + name.replace('"', '""') + '"' for name in SPECIAL_NAMES]
    write_parquet_files(
        connection, a="SELECT " + ", ".join(f"{{{name}: 1}} AS {name}" for name in quoted_names)
    )
    assert infer_schema(connection, "COLUMN_NAME") == [(name,) for name in SPECIAL_NAMES]
    for name in create_relations(connection):
        assert describe_columns(connection, name) == describe_columns(connection, READ_ALL_FILES)
        assert fetch_sorted_rows(connection, name) == [
            tuple({field_name: 1} for field_name in SPECIAL_NAMES)
        ]


@pytest.mark.parametrize(
    "query",
    [NESTED_QUERY, "SELECT " + ", ".join(f"{n} AS c{n}" for n in range(150))],
    ids=["nested", "wide"],
)
def test_generated_relations_match_file_schema_and_rows(connection, query):
    write_parquet_files(connection, a=query)
    for name in create_relations(connection):
        assert describe_columns(connection, name) == describe_columns(connection, f"({query})")
        assert fetch_sorted_rows(connection, name) == fetch_sorted_rows(connection, f"({query})")


def test_overlapping_locations_are_deduplicated(connection):
    write_parquet_files(connection, a="SELECT 1 AS id", b="SELECT 2 AS id WHERE false")
    query = "SELECT COLUMN_NAME, FILENAMES FROM infer_schema(['b.parquet', '*.parquet'])"
    assert connection.sql(query).fetchall() == [("id", ["a.parquet", "b.parquet"])]


def test_unknown_kind_is_rejected(connection):
    write_parquet_files(connection, a="SELECT 1 AS id")
    with pytest.raises(duckdb.InvalidInputException, match="table, view or external_table"):
        generate_description(connection, "index")


def test_empty_template_is_rejected(connection):
    write_parquet_files(connection, a="SELECT 1 AS id")
    query = """
        SELECT generate_column_description(list(s), 'table')
        FROM infer_schema('a.parquet') s WHERE TYPE = 'DATE'
    """
    with pytest.raises(duckdb.InvalidInputException, match="no columns"):
        connection.sql(query).fetchall()


def test_location_without_files_raises_io_error(connection):
    with pytest.raises(duckdb.IOException, match="No files found"):
        infer_schema(connection, "*")
