"""Values derived from compressed sizes are masked in comparisons, and no other value is."""

import re

import duckdb
from conftest import IS_DUCKDB_2, get_results, parse_rows

WRITE_PARQUET = """
COPY (SELECT i AS id, md5(i::VARCHAR) AS hash, i % 3 AS kind FROM range(2000) t(i))
TO 'out/a.parquet';
"""
METADATA = "parquet_metadata('out/a.parquet')"
SUMS_QUERY = f"SELECT sum(total_compressed_size) AS moves, sum(num_values) AS stays FROM {METADATA}"


def build_column_query(expression):
    """Return a query that selects `expression` for each column chunk in the Parquet metadata."""
    return f"SELECT path_in_schema AS stays, {expression} AS moves FROM {METADATA}"


SIZE_DERIVED_QUERIES = {
    "sum": SUMS_QUERY,
    "renamed": build_column_query("total_compressed_size"),
    "ratio": build_column_query("round(total_uncompressed_size / total_compressed_size, 1)"),
    "share": build_column_query("total_compressed_size / sum(total_compressed_size) OVER ()"),
    "formatted": build_column_query("format_bytes(total_compressed_size)"),
    "offset": build_column_query("data_page_offset"),
    "nested": build_column_query("{'bytes': [total_compressed_size]}"),
    "starred": f"SELECT path_in_schema stays, COLUMNS('total_comp.*') AS moves FROM {METADATA}",
    "ranked": build_column_query("total_compressed_size") + " ORDER BY moves DESC LIMIT 2",
    "filtered": build_column_query("total_compressed_size")
    + " WHERE total_compressed_size > 40000",
    "cte": f"WITH c AS ({SUMS_QUERY}) FROM c",
    "view": f"CREATE VIEW v AS {SUMS_QUERY}; FROM v",
    "table": f"CREATE TABLE t AS {SUMS_QUERY}; FROM t",
    "macro": f"CREATE MACRO m() AS TABLE {SUMS_QUERY}; FROM m()",
    "variable": f"SET VARIABLE n = (SELECT moves FROM ({SUMS_QUERY}));"
    "SELECT getvariable('n') AS moves, 1 AS stays",
    "macro-before-its-file": "CREATE MACRO m(f) AS TABLE "
    f"{SUMS_QUERY.replace(METADATA, 'parquet_metadata(f)')};"
    f"{WRITE_PARQUET.replace('a.parq', 'b.parq')} FROM m('out/b.parquet')",
    "unnormalized-path": SUMS_QUERY.replace("out/a", "./out//../out/a"),
    "stored-and-filtered": f"CREATE TABLE t (moves INT, stays INT); INSERT INTO t {SUMS_QUERY};"
    "FROM t WHERE moves BETWEEN 60000 AND 100000",
    "csv": f"COPY ({SUMS_QUERY}) TO 'out/s.csv'; FROM 'out/s.csv'",
    "qualified": SUMS_QUERY.replace("parquet_metadata", "system.main.parquet_metadata"),
    "upper-case": SUMS_QUERY.replace("parquet_metadata", "PARQUET_METADATA"),
    "list-of-files": SUMS_QUERY.replace("'out/a.parquet'", "['out/a.parquet']"),
    "file": "SELECT file_size_bytes moves, num_rows stays "
    "FROM parquet_file_metadata('out/a.parquet')",
    "full": "SELECT parquet_metadata[1].total_compressed_size moves, parquet_metadata[1].num_values"
    " stays FROM parquet_full_metadata('out/a.parquet')",
    "blob": "SELECT size AS moves, filename AS stays FROM read_blob('out/*.parquet')",
    "text": "SELECT size AS moves, filename AS stays FROM read_text('out/a.parquet')",
    "blob-length": "SELECT octet_length(content) moves, filename stays FROM read_blob('out/*')",
    "kilobytes": "SELECT size // 1024 AS moves, filename AS stays FROM read_blob('out/a.parquet')",
    "long": "SELECT i AS stays, total_compressed_size + i AS moves"
    f" FROM {METADATA}, range(500) t(i)",
    "comparison": "SELECT size AS moves, size < 100000 AS stays FROM read_blob('out/a.parquet')",
    "after-a-rollback": f"BEGIN; CREATE TABLE t AS {SUMS_QUERY}; ROLLBACK; {SUMS_QUERY}",
    "after-an-error": f"--| error: Catalog Error\nFROM nothing;\n{SUMS_QUERY}",
}
NAMES_QUERY = f"SELECT path_in_schema FROM {METADATA}"
UNMASKED_QUERIES = {
    "uncompressed": f"SELECT total_uncompressed_size, num_values, compression FROM {METADATA}",
    "same-name": "SELECT 7 AS total_compressed_size, 8 AS file_size_bytes",
    "csv-size": "COPY (SELECT 1) TO 'out/a.csv'; SELECT size FROM read_blob('out/a.csv')",
    "order": f"{NAMES_QUERY} ORDER BY total_compressed_size % 7, 1",
    "largest": f"{NAMES_QUERY} ORDER BY total_compressed_size DESC LIMIT 1",
    "arg-max": f"SELECT arg_max(path_in_schema, total_compressed_size) FROM {METADATA}",
    "threshold": f"{NAMES_QUERY} WHERE total_compressed_size > 5000",
    # These two queries would select a different row if every size were doubled.
    "nearest": f"{NAMES_QUERY} ORDER BY abs(total_compressed_size - 40000) LIMIT 1",
    "range": "COPY (SELECT md5(i::VARCHAR) a, left(md5(i::VARCHAR), 14) b FROM range(2000) t(i))"
    f" TO 'out/a.parquet'; {NAMES_QUERY} WHERE total_compressed_size BETWEEN 50000 AND 90000",
}


def find_masked_columns(golden):
    """Return the names of the columns with a masked cell in the last box of `golden`."""
    box = golden[golden.rindex("┌") :]
    names, _, *rows = (line.split("│")[1:-1] for line in box.split("\n") if line[:1] == "│")
    return [
        name.strip() for name, *cells in zip(names, *rows, strict=True) if "<masked>" in str(cells)
    ]


def test_only_size_derived_columns_are_masked(course):
    for name, query in SIZE_DERIVED_QUERIES.items():
        course.write(f"sql/{name}.sql", WRITE_PARQUET + query)
    report = course("update").out
    masked_columns = {
        name: find_masked_columns(course.read(f"sql/expected/{name}.txt"))
        for name in SIZE_DERIVED_QUERIES
    }
    assert masked_columns == {name: ["moves"] for name in SIZE_DERIVED_QUERIES}
    assert re.search(r"sql/sum.sql:4: masked moves \(.*compress", report)
    course("check")


def test_row_selection_row_order_and_unrelated_numbers_are_not_masked(course):
    for name, query in UNMASKED_QUERIES.items():
        course.write(f"sql/{name}.sql", WRITE_PARQUET + query)
    course("update")
    goldens = {name: course.read(f"sql/expected/{name}.txt") for name in UNMASKED_QUERIES}
    assert [name for name, golden in goldens.items() if "<masked>" in golden] == []
    assert all("├" in golden for golden in goldens.values())


def test_size_change_passes_and_keeps_golden_but_adjacent_column_change_fails(course):
    course.write("sql/01.sql", f"COPY (FROM 'data/a.csv') TO 'out/a.parquet'; {SUMS_QUERY}")
    course.write("data/a.csv", "v\n" + "a\n" * 9)
    course("update")
    golden = course.read("sql/expected/01.txt")
    course.write("data/a.csv", "v\n" + "".join(f"word {n}\n" for n in range(9)))
    course("check")
    course("update")
    assert course.read("sql/expected/01.txt") == golden
    assert "<masked>" not in course("run", "01").out

    course.write("data/a.csv", "v\n" + "a\n" * 10)
    [diagnostic] = get_results(course)["sql/01.sql"]["findings"]
    assert diagnostic["title"] == "1 cell differs"
    assert diagnostic["notes"] == ["row 1, column stays: expected 9, got 10"]


COPY_WITH_STATS = "COPY (SELECT 7 AS v) TO 'out/s.parquet' (RETURN_STATS)"
READ_BLOBS = "read_blob(['data/in.parquet', './out/a.parquet'])"
MASKED = "<masked>"
# Case name -> (query, expected golden rows). "#" matches any number.
PARTIAL_MASK_CASES = {
    "alias": (
        f"WITH c AS ({COPY_WITH_STATS}) SELECT file_size_bytes AS b, count FROM c",
        [[MASKED, "1"]],
    ),
    "renamed": (
        f"WITH c(f, n, b) AS ({COPY_WITH_STATS}) SELECT b // 10, n FROM c",
        [[MASKED, "1"]],
    ),
    "stored": (
        f"CREATE TABLE t AS WITH c AS ({COPY_WITH_STATS}) FROM c;"
        """SELECT column_statistics['"v"'][k] FROM t, unnest(['column_size_bytes', 'max']) u(k)""",
        [[MASKED], ["7"]],
    ),
    "prepared": (
        f"PREPARE p AS WITH c AS ({COPY_WITH_STATS}) SELECT file_size_bytes FROM c; EXECUTE p",
        [[MASKED]],
    ),
    "stored-and-selected": (
        "CREATE TABLE t (n INT, b INT); INSERT INTO t SELECT i, moves / i"
        f" FROM ({SUMS_QUERY}), range(1, 3) r(i); FROM t WHERE b BETWEEN 60000 AND 100000",
        [["1", MASKED]],
    ),
    "stored-and-sorted": (
        "CREATE TABLE t (bytes INT); INSERT INTO t VALUES (100000);"
        "INSERT INTO t SELECT size FROM read_blob('out/a.parquet'); FROM t ORDER BY bytes",
        [[MASKED], ["100000"]],
    ),
    "input": (
        f"SELECT sum(total_compressed_size) FROM {METADATA.replace('out/a', 'data/in')}",
        [["#"]],
    ),
    "input-written": (
        f"{WRITE_PARQUET.replace('out/a', 'data/in')}"
        " SELECT size FROM read_blob('data/in.parquet')",
        [[MASKED]],
    ),
    "input-beside-output": (f"SELECT size FROM {READ_BLOBS}", [["#"], [MASKED]]),
    "sorted-by-size": (f"SELECT size FROM {READ_BLOBS} ORDER BY 1 DESC", [[MASKED], ["#"]]),
    "uncompressed": (
        "COPY (SELECT 1) TO 'out/u.parquet' (COMPRESSION uncompressed);"
        "SELECT size FROM read_blob('out/u.parquet')",
        [["#"]],
    ),
    "struct": (
        f"SELECT {{'n': stays, 'b': moves}} FROM ({SUMS_QUERY})",
        [[f"{{'n': 6000, 'b': {MASKED}}}"]],
    ),
    "text": (
        f"SELECT stays || ' in ' || format_bytes(moves::INT) FROM ({SUMS_QUERY})",
        [[f"6000 in {MASKED}"]],
    ),
    "unpivoted": (
        f"UNPIVOT ({SUMS_QUERY}) ON moves, stays",
        [["moves", MASKED], ["stays", "6000"]],
    ),
    "rounded-ratio": (
        "SELECT round(total_compressed_size / max(total_compressed_size) OVER (), 1)"
        f" FROM {METADATA}",
        [[MASKED]] * 3,
    ),
    "filtered": (
        "SELECT column_id, stats_null_count, num_values, total_compressed_size"
        f" FROM {METADATA} WHERE total_compressed_size BETWEEN 5000 AND 12000",
        [["0", "0", "2000", MASKED]],
    ),
    "filtered-statistics": (
        "COPY (SELECT md5(i::TEXT) a, left(md5(i::TEXT), 14) b FROM range(2000) t(i))"
        " TO 'out/a.parquet'; SELECT column_id + 1, len(stats_min_value), len(stats_max_value)"
        f" FROM {METADATA} WHERE total_compressed_size BETWEEN 50000 AND 90000",
        [["1", "32", "32"]],
    ),
    "counted": (
        "SELECT count(*), sum(num_values)"
        f" FROM (SELECT *, total_compressed_size AS b FROM {METADATA}) WHERE b > 12000",
        [["1", "2000"]],
    ),
    "largest-in-a-subquery": (
        f"SELECT (SELECT size FROM {READ_BLOBS} ORDER BY size DESC LIMIT 1), 5",
        [[MASKED, "5"]],
    ),
}
if not IS_DUCKDB_2:
    PARTIAL_MASK_CASES = {
        name: case
        for name, case in PARTIAL_MASK_CASES.items()
        if f"AS ({COPY_WITH_STATS})" not in case[0]
    }


def test_only_sizes_are_masked_when_mixed_with_exact_values(course):
    (course.root / "data").mkdir()
    duckdb.sql("SELECT 1").write_parquet(str(course.root / "data/in.parquet"))
    for name, (query, _) in PARTIAL_MASK_CASES.items():
        course.write(f"sql/{name}.sql", WRITE_PARQUET + query)
    course("update")
    course("check")
    for name, (_, expected) in PARTIAL_MASK_CASES.items():
        actual = parse_rows(course.read(f"sql/expected/{name}.txt"))
        assert re.fullmatch(re.escape(str(expected)).replace(r"\#", r"\d+"), str(actual)), (
            name,
            actual,
        )


def test_statistic_adjacent_to_size_is_compared_in_golden_and_page(course):
    course.write("sql/1.sql", f"--| name: s\n{COPY_WITH_STATS.replace('SELECT 7 AS v', 'FROM t')}")
    course.edit("sql/1.sql", "--| name", "CREATE TABLE t AS FROM 'data/a.csv';\n--| name")
    course.write("lessons/1.md", "<!-- fileslab: output 1#s -->\n<!-- /fileslab -->\n")
    course.write("data/a.csv", "v\n1\n1000\n")
    course("update")
    assert f"column_size_bytes={MASKED}, max=1000" in course.read("sql/expected/1.txt")
    course.write("data/a.csv", "v\n1\n1001\n")
    assert "0 passed, 2 failed" in course("check", code=1).out


def test_long_partially_masked_column_detects_changed_values(course):
    query = (
        f"SELECT if(i = 0, moves, n) FROM ({SUMS_QUERY}), range(1500) t(i), 'data/n.csv' ORDER BY i"
    )
    course.write("sql/1.sql", WRITE_PARQUET + query)
    course.write("data/n.csv", "n\n1\n")
    course("update")
    course("check")
    course.write("data/n.csv", "n\n2\n")
    course("check", code=1)


def test_partial_mask_tracks_reordered_rows(course):
    files = "'data/n.csv', 'out/a.parquet'"
    query = f"SELECT size FROM read_blob([{files}]) b, 'data/n.csv' ORDER BY len(b.filename) * n"
    course.write("sql/1.sql", f"{WRITE_PARQUET}--| order: any\n{query}")
    course.write("data/n.csv", "n\n11\n")
    course("update")
    course.write("data/n.csv", "n\n-1\n")
    course("check")


def test_declared_mask_applies_only_to_its_column_and_statement(course):
    course.write("data/a.csv", "size,n\n9,9\n")
    course.write("sql/01.sql", "--| mask: SIZE\nFROM 'data/a.csv';\nSELECT size FROM 'data/a.csv'")
    course("update")
    course.edit("data/a.csv", "9,9", "10,10")
    assert [
        diagnostic["notes"] for diagnostic in get_results(course)["sql/01.sql"]["findings"]
    ] == [
        ["row 1, column n: expected 9, got 10"],
        ["row 1, column size: expected 9, got 10"],
    ]


def test_derived_mask_is_invalidated_when_sql_changes(course):
    scripts = {
        "direct": SUMS_QUERY,
        "view": SIZE_DERIVED_QUERIES["view"],
        "read": ".read sql/lib/v.sql\nFROM v",
    }
    for name, script in scripts.items():
        course.write(f"sql/{name}.sql", WRITE_PARQUET + script)
    course.write("sql/lib/v.sql", f"CREATE VIEW v AS {SUMS_QUERY}")
    course("update")
    for path in ("sql/direct.sql", "sql/view.sql", "sql/lib/v.sql"):
        course.edit(path, "total_compressed_size", "num_values")
    assert "0 passed, 3 failed" in course("check", code=1).out
    course("update")
    for name in scripts:
        golden = course.read(f"sql/expected/{name}.txt")
        assert "<masked>" not in golden
        course.write(f"sql/expected/{name}.txt", golden.replace("6000", "6001", 1))
    assert "0 passed, 3 failed" in course("check", code=1).out


def test_check_runs_script_once_while_sql_is_unchanged(course, tmp_path):
    # `needs: network` disables the sandbox, so each run can add a file to `runs_directory`.
    runs_directory = tmp_path / "runs"
    record_run_sql = (
        f"COPY (SELECT 1 k, 2 v) TO '{runs_directory.as_posix()}' (PARTITION_BY k, APPEND);"
    )
    course.write("sql/01.sql", f"--| needs: network\n{record_run_sql}{WRITE_PARQUET}{SUMS_QUERY}")

    def count_runs(command):
        """Return how many times the fileslab `command` executes the script."""
        initial_count = len(list(runs_directory.rglob("*.csv")))
        course(command, "--online")
        return len(list(runs_directory.rglob("*.csv"))) - initial_count

    assert count_runs("update") > 1
    assert count_runs("check") == 1
    course.edit("sql/01.sql", "SELECT sum(", "-- A comment.\nselect\n  SUM(")
    assert count_runs("check") == 1
    course.edit("sql/01.sql", "(total_compressed_size)", "(total_compressed_size + 0)")
    assert count_runs("check") > 1


def test_io_errors_omit_os_message_and_absolute_paths(course):
    statements = {
        "write": "COPY (SELECT 1) TO 'out/no/such/a.csv'",
        "attach": "ATTACH 'out/no/such/a.db'",
        "read": "FROM 'data/no.csv'",
    }
    for name, statement in statements.items():
        course.write(f"sql/{name}.sql", f"--| error: IO Error\n{statement}")
    course("update")
    for name in statements:
        golden = course.read(f"sql/expected/{name}.txt")
        assert re.search(r'"(out/no/such/a|data/no)\.\w+"', golden), golden
        assert not re.search(r"No such file|cannot find|not found|fileslab-|\\", golden), golden
    course.edit("sql/write.sql", "a.csv", "b.csv")
    assert "2 passed, 1 failed" in course("check", code=1).out
