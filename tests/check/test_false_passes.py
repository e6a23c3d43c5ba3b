"""Changes that `check` must detect."""

import json

import pytest
from conftest import IS_DUCKDB_2


def build_range_query(row_count, value):
    """Return a query of `row_count` rows with the index `i` and the expression `value`."""
    return f"SELECT i, {value} AS v FROM range({row_count}) t(i)"


def build_row_change(row_count, row_index):
    """Return two queries of `row_count` rows that differ only at `row_index`."""
    return build_range_query(row_count, "i"), build_range_query(
        row_count, f"if(i = {row_index}, -1, i)"
    )


VALUE_CHANGES = {
    "same-hash-hugeint": ("0::HUGEINT", "(-1)::HUGEINT"),
    "same-hash-uhugeint": ("0::UHUGEINT", "18446744073709551617::UHUGEINT"),
    "same-hash-decimal": ("0::DECIMAL(38, 2)", "(-0.01)::DECIMAL(38, 2)"),
    "trailing-space": ("'ok'", "'ok '"),
    "leading-space": ("'ok'", "' ok'"),
    "non-breaking-space": ("'a b'", "'a' || chr(160) || 'b'"),
    "zero-width": ("'ab'", "'a' || chr(8203) || 'b'"),
    "null-text": ("NULL::VARCHAR", "'NULL'"),
    "null-empty": ("NULL::VARCHAR", "''"),
    "empty-space": ("''", "' '"),
    "line-break": ("'a' || chr(10) || 'b'", r"'a\nb'"),
    "line-ending": ("'a' || chr(10)", "'a' || chr(13) || chr(10)"),
    "resembles-escape": ("chr(10)", r"'e''\n'''"),
    "after-nul": ("'a' || chr(0) || 'b'", "'a' || chr(0) || 'c'"),
    "letter-case": ("'ok'", "'OK'"),
    "composed": ("chr(233)", "'e' || chr(769)"),
    "long-middle": ("repeat('x', 5001)", "repeat('x', 2500) || 'y' || repeat('x', 2500)"),
    "resembles-ellipsis-row": ("'·'", "'…'"),
    "type": ("1", "'1'"),
    "width": ("1", "1::BIGINT"),
    "json-type": ("'1'::JSON", "'1'"),
    "inner-type": ("[1]", "[1::BIGINT]"),
    "field-type": ("{'a': 1}", "{'a': '1'}"),
    "field-name": ("NULL::STRUCT(a INT)", "NULL::STRUCT(b INT)"),
    "array-list": ("[1, 2]", "[1, 2]::INT[2]"),
    "enum-members": ("'a'::ENUM('a', 'b')", "'a'::ENUM('a', 'B')"),
    "decimal-digits": ("0.1000000000000000001", "0.1000000000000000002"),
    "huge-integer": ("2::HUGEINT << 100", "(2::HUGEINT << 100) + 1"),
    "nanosecond": (
        "TIMESTAMP_NS '2026-01-01 00:00:00.000000001'",
        "TIMESTAMP_NS '2026-01-01 00:00:00.000000002'",
    ),
    "month": ("INTERVAL 1 MONTH", "INTERVAL 30 DAY"),
    "infinite-date": ("DATE 'infinity'", "DATE '9999-12-31'"),
    "list-null": ("[NULL::VARCHAR]", "['NULL']"),
    "list-comma": ("['a, b']", "['a', 'b']"),
    "null-struct": ("NULL::STRUCT(a DOUBLE)", "{'a': NULL::DOUBLE}"),
    "json-null": ("NULL::JSON", "'null'::JSON"),
    "variant-kind": ("42::VARIANT", "'42'::VARIANT"),
    "variant-field": ("{'a': 42}::VARIANT", "{'a': '42'}::VARIANT"),
    "variant-in-list": ("[42::VARIANT]", "['42'::VARIANT]"),
    "union-tag": (
        "union_value(a := 1)::UNION(a INT, b INT)",
        "union_value(b := 1)::UNION(a INT, b INT)",
    ),
    "double": ("1::DOUBLE", "1.0001::DOUBLE"),
    "tiny-double": ("0::DOUBLE", "1e-300"),
    "double-sign": ("1::DOUBLE", "-1::DOUBLE"),
    "nan": ("'nan'::DOUBLE", "1::DOUBLE"),
    "infinity": ("'inf'::DOUBLE", "1.7976931348623157e308"),
    "infinity-sign": ("'inf'::DOUBLE", "'-inf'::DOUBLE"),
    "digits-as-text": ("'0.30000000000000004'", "'0.3'"),
    "text-beside-float": ("{'x': 1e0, 's': '1.0'}", "{'x': 1e0, 's': '1.00'}"),
    "nan-as-text": ("{'x': 1e0, 's': 'nan'}", "{'x': 1e0, 's': '-nan'}"),
    "integer-beside-float": (
        "{'x': 1e0, 'n': 9007199254740993}",
        "{'x': 1e0, 'n': 9007199254740992}",
    ),
    "key-beside-float": ("MAP {9007199254740993: 1e0}", "MAP {9007199254740992: 1e0}"),
    "floats-reordered": ("[1e0, 2e0]", "[2e0, 1e0]"),
}
VARIANT_TYPE_CHANGES = {
    "date-or-text": ("{'a': DATE '2026-01-01'}::VARIANT", "{'a': '2026-01-01'}::VARIANT"),
    "integer-width": ("[42::VARIANT]", "[42::BIGINT::VARIANT]"),
    "null-in-union": ("union_value(a := NULL::VARCHAR)", "union_value(a := 'NULL')"),
}
SCRIPT_CHANGES = {
    "row-50-of-100": build_row_change(100, 49),
    "row-500-of-1000": build_row_change(1000, 499),
    "row-500-of-1001": build_row_change(1001, 499),
    "row-5000-of-10000": build_row_change(10_000, 4999),
    "past-1000-rows": (build_range_query(1000, "i"), build_range_query(1001, "i")),
    "middle-rows-removed": (
        build_range_query(2000, "i"),
        build_range_query(2000, "i") + " WHERE i NOT BETWEEN 20 AND 1979",
    ),
    "middle-rows-swap": (
        "FROM range(3000) t(i) ORDER BY i",
        "FROM range(3000) t(i) ORDER BY if(i = 1500, 1501.5, i)",
    ),
    "text-moves-between-columns": (
        "SELECT 'a|' AS l, 'b' AS r FROM range(3000)",
        "SELECT if(i = 1500, 'a', 'a|') l, if(i = 1500, '|b', 'b') r FROM range(3000) t(i)",
    ),
    "renamed": ("SELECT 1 AS a", "SELECT 1 AS b"),
    "renamed-in-case": ("SELECT 1 AS a", "SELECT 1 AS A"),
    "renamed-duplicate": ("SELECT 1 AS a, 2 AS a", "SELECT 1 AS a, 2 AS a_1"),
    "columns-swap": ("SELECT 1 AS a, 1 AS b", "SELECT 1 AS b, 1 AS a"),
    "empty-retyped": ("SELECT 1 AS a LIMIT 0", "SELECT 'x' AS a LIMIT 0"),
    "empty-row": ("SELECT '' AS a LIMIT 0", "SELECT '' AS a"),
    "duplicate-removed": ("SELECT unnest([1, 1, 2]) AS a", "SELECT unnest([1, 2]) AS a"),
    "rows-swap": ("SELECT unnest([1, 2]) AS a", "SELECT unnest([2, 1]) AS a"),
    "other-duplicate": (
        "--| order: any\nSELECT unnest([1, 1, 2]) AS a",
        "--| order: any\nSELECT unnest([1, 2, 2]) AS a",
    ),
    "other-duplicate-float": (
        "--| order: any\nSELECT unnest([1e0, 1, 2]) AS a",
        "--| order: any\nSELECT unnest([1e0, 2, 2]) AS a",
    ),
    "order-is-for-one-statement": (
        "--| order: any\nSELECT 1; SELECT unnest([1, 2]) AS a",
        "--| order: any\nSELECT 1; SELECT unnest([2, 1]) AS a",
    ),
    "double-past-default": ("SELECT 1e0 AS a", "SELECT 1.00000000001e0 AS a"),
    "float-past-default": ("SELECT 1::FLOAT AS a", "SELECT 1.00001::FLOAT AS a"),
    "exact": (
        "--| tolerance: 0\nSELECT 0.3e0 AS a",
        "--| tolerance: 0\nSELECT 0.1e0 + 0.2e0 AS a",
    ),
    "tolerance-on-integer": (
        "--| tolerance: 0.5\nSELECT 100 AS a, 1.00 AS d",
        "--| tolerance: 0.5\nSELECT 101 AS a, 1.00 AS d",
    ),
    "nested-enum": ("SELECT NULL::STRUCT(a ENUM('x')) v", "SELECT NULL::STRUCT(a ENUM('X')) v"),
    "exact-long-nan-as-text": [
        "--| tolerance: 0\n"
        + build_range_query(3000, f"{{'x': 1e0, 's': if(i = 1500, '{text}', '')}}")
        for text in ("nan", "-nan")
    ],
    "mask-removed": ("--| mask: a\nSELECT 1 AS a", "SELECT 1 AS a"),
    "resembles-mask": ("--| mask: a\nSELECT 'x' AS a", "SELECT '<masked>' AS a"),
    "masked-null": ("--| mask: a\nSELECT 1 AS a", "--| mask: a\nSELECT NULL::INT AS a"),
    "masked-type": ("--| mask: a\nSELECT 1 AS a", "--| mask: a\nSELECT 'x' AS a"),
    "statement-removed": ("SELECT 1; SELECT 1", "SELECT 1"),
    "statement-added": ("SELECT 1", "SELECT 1; SELECT 1"),
    "statements-swap": ("SELECT 1; SELECT 2", "SELECT 2; SELECT 1"),
    "named-swap": (
        "--| name: a\nSELECT 1;\n--| name: b\nSELECT 1;",
        "--| name: b\nSELECT 1;\n--| name: a\nSELECT 1;",
    ),
    "emptied": ("SELECT 1", ""),
    "quits-early": ("SELECT 1;\nSELECT 2", "SELECT 1;\n.quit\nSELECT 2"),
    "printed": (".print a", ".print 'a '"),
    "plan": ("EXPLAIN FROM range(5) WHERE range > 1", "EXPLAIN FROM range(5) WHERE range > 2"),
    "analyzed-rows": ("EXPLAIN ANALYZE FROM range(5)", "EXPLAIN ANALYZE FROM range(6)"),
    "returning": (
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1) RETURNING a AS Count",
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (2) RETURNING a AS Count",
    ),
    "column-named-success": ("SELECT true AS Success", "SELECT false AS Success"),
    "prepared": (
        "PREPARE p AS SELECT $1::BIGINT AS Count; EXECUTE p(1)",
        "PREPARE p AS SELECT $1::BIGINT AS Count; EXECUTE p(2)",
    ),
    "error-message": (
        "--| error: Conversion Error\nSELECT 'a'::INT",
        "--| error: Conversion Error\nSELECT 'b'::INT",
    ),
}
LAST_ROW_ERROR = "if(i = 999999, error('late'), i)"
FAILING_SCRIPTS = {
    "succeeds": "--| error: Conversion Error\nSELECT '1'::INT",
    "succeeds-silently": "--| error: Catalog Error\nCREATE TABLE t (a INT)",
    "other-class": "--| error: Conversion Error\nSELECT nothing",
    "class-in-message": "--| error: Conversion Error\nSELECT error('Conversion Error: x')",
    "part-of-class": "--| error: Input Error\nSELECT error('x')",
    "other-fragment": "--| error: Invalid Input Error: this\nSELECT error('that')",
    "next-statement": "--| error: Conversion Error\nSELECT 'a'::INT; SELECT 'a'::INT",
    "late": f"SELECT {LAST_ROW_ERROR} FROM range(1000000) t(i)",
    "late-masked": f"--| mask: v\nSELECT {LAST_ROW_ERROR} AS v FROM range(1000000) t(i)",
    "late-unordered": (
        f"--| mask: v\n--| order: any\nSELECT {LAST_ROW_ERROR} v FROM range(1000000) t(i)"
    ),
    "late-prepared": f"PREPARE p AS SELECT {LAST_ROW_ERROR} FROM range(1000000) t(i); EXECUTE p",
    "late-after-sequence": f"CREATE SEQUENCE s; SELECT {LAST_ROW_ERROR} FROM range(1000000) t(i)",
    "unterminated-string": "SELECT 1; SELECT 'x; SELECT 3;",
    "unbalanced-parentheses": "SELECT 1) UNION ALL (SELECT 2",
    "absent-mask": "--| mask: b\nSELECT 1 AS a",
    "mask-without-result": "--| mask: a\nCREATE TABLE t (a INT)",
}


def list_non_failing_paths(course):
    """Check `course` and return the paths whose status is not "failed"."""
    results = json.loads(course("check", "--json", code=None).out)["results"]
    assert len(results) == len(list(course.root.glob("sql/*.sql")))
    return [result["path"] for result in results if result["status"] != "failed"]


def build_scalar_changes(values):
    """Return a pair of single-row queries for each pair of expressions in `values`."""
    return {name: [f"SELECT {value} AS v" for value in pair] for name, pair in values.items()}


def build_middle_row_changes(values):
    """Return a pair of 3,000-row queries for each pair of expressions in `values`.

    Only row 1,501 differs, and a golden stores neither it nor the adjacent rows.
    """
    return {
        name: [build_range_query(3000, f"CASE WHEN i = 1500 THEN {value} END") for value in pair]
        for name, pair in values.items()
        if IS_DUCKDB_2 or name != "array-list"
    }


@pytest.mark.parametrize(
    "changes",
    [
        build_scalar_changes(VALUE_CHANGES),
        build_middle_row_changes(VALUE_CHANGES),
        build_scalar_changes(VARIANT_TYPE_CHANGES),
        SCRIPT_CHANGES,
    ],
    ids=["values", "values-in-long-results", "variant-types", "scripts"],
)
def test_every_change_fails_until_update(course, changes):
    for name, (before, _) in changes.items():
        course.write(f"sql/{name}.sql", before)
    course("update")
    for name, (_, after) in changes.items():
        course.write(f"sql/{name}.sql", after)
    assert list_non_failing_paths(course) == []
    course("update")
    course("check")


def test_failing_script_neither_passes_nor_gets_golden(course):
    for name, script in FAILING_SCRIPTS.items():
        course.write(f"sql/{name}.sql", script)
    before = course.read_files()
    assert f"{len(FAILING_SCRIPTS)} failed" in course("update", code=1).out
    assert course.read_files() == before
    assert list_non_failing_paths(course) == []


def test_changed_expected_error_fails(course):
    for name in ("succeeds", "other-class"):
        course.write(f"sql/{name}.sql", "--| error: Conversion Error\nSELECT 'a'::INT")
    course("update")
    for name in ("succeeds", "other-class"):
        course.write(f"sql/{name}.sql", FAILING_SCRIPTS[name])
    report = course("check", code=1).out
    assert "should fail with Conversion Error, but succeeded" in report
    assert "Binder Error" in report
    assert "0 passed, 2 failed" in report


def test_change_in_data_or_included_file_fails(course):
    course.write("data/a.csv", "n\n1\n")
    course.write("sql/lib/m.sql", "CREATE MACRO m() AS 1;")
    course.write("sql/01.sql", "FROM 'data/a.csv'")
    course.write("sql/02.sql", ".read sql/lib/m.sql\nSELECT m()")
    course("update")
    course.edit("data/a.csv", "1", "2")
    course.edit("sql/lib/m.sql", "1", "2")
    assert list_non_failing_paths(course) == []


def test_corrupt_golden_never_passes(course):
    corruptions = {
        "emptied": lambda text: "",
        "header-only": lambda text: text.partition("\n")[0] + "\n",
        "no-header": lambda text: text.partition("\n")[2],
        "truncated": lambda text: text[: text.index("└")],
        "duplicated": lambda text: text + text,
        "manually-masked": lambda text: text.replace("41", "<masked>"),
        "row-after-box": lambda text: text + "│ 43 │\n",
        "extra-cell": lambda text: text.replace("41 │", "41 │ 0 │"),
        "newer-format": lambda text: text.replace("golden 3", "golden 999"),
    }
    for name in corruptions:
        course.write(f"sql/{name}.sql", "SELECT unnest([41, 42]) AS a")
    course("update")
    for name, corrupt in corruptions.items():
        golden_path = f"sql/expected/{name}.txt"
        course.write(golden_path, corrupt(course.read(golden_path)).encode())
    assert list_non_failing_paths(course) == []


def test_missing_script_or_golden_does_not_pass(course):
    assert "no scripts" in course("check", code=2).err
    assert "no scripts" in course("update", code=2).err
    assert course.read_files() == {}

    course.write("sql/01-a.sql", "SELECT 1")
    assert "has no golden" in course("check", code=1).out
    for arguments in ("check", "99"), ("update", "01", "99"), ("run", "99"):
        assert "99" in course(*arguments, code=2).err
    assert list(course.read_files()) == ["sql/01-a.sql"]

    course("update")
    course.write("sql/expected/02-b.txt", course.read("sql/expected/01-a.txt"))
    before = course.read_files()
    assert "sql/expected/02-b.txt  this golden has no script" in course("check", code=1).out
    assert course.read_files() == before


def test_misspelled_directive_is_an_error(course):
    course.write("sql/01.sql", "SELECT 1;\n\n--| maks: size\nSELECT 1 AS size;")
    report = course("update", code=2).text
    assert "sql/01.sql:3" in report
    assert "Did you mean mask?" in report
    assert list(course.read_files()) == ["sql/01.sql"]
