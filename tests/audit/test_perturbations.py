"""`audit` reruns scripts under perturbations and reports nondeterministic outputs."""

import json

import pytest
from conftest import REPOSITORY, Course, keep_on_duckdb_2, parse_rows

SETUP = """
CREATE TABLE runs AS FROM 'data/runs.json';
CREATE TABLE jobs AS FROM 'data/jobs.json';
CREATE TABLE t AS FROM (VALUES (1, 'a', 10), (2, 'b', 10), (3, 'a', 20), (4, 'c', 20)) v(id, k, n);
CREATE VIEW per_event AS SELECT event, count(*) AS n FROM runs GROUP BY event;
CREATE TABLE per_key AS SELECT k, sum(n) AS total FROM t GROUP BY k;
CREATE TABLE newest AS FROM runs LIMIT 5;
CREATE TABLE updated AS SELECT 'a' AS k, 0 AS id;
UPDATE updated SET id = t.id FROM t WHERE t.k = updated.k;
CREATE TABLE merged AS SELECT 'a' AS k, 0 AS id;
MERGE INTO merged USING t ON t.k = merged.k WHEN MATCHED THEN UPDATE SET id = t.id;
CREATE TABLE merged_once AS SELECT 1 AS id, 0 AS n;
MERGE INTO merged_once USING (FROM t) s USING (id) WHEN MATCHED THEN UPDATE SET n = s.n;
CREATE TABLE upserted (k TEXT PRIMARY KEY, id INTEGER);
INSERT INTO upserted SELECT t.k, u.id FROM t JOIN t u USING (n) ON CONFLICT DO NOTHING;
CREATE TABLE pruned AS FROM t;
WITH x AS (FROM t ORDER BY n LIMIT 1) DELETE FROM pruned WHERE id IN (SELECT id FROM x);
CREATE TABLE picked AS FROM t;
UPDATE picked SET n = (SELECT u.id FROM t u WHERE u.k = picked.k LIMIT 1);
COPY t (id, k) TO 'out/listed' (PARTITION_BY k);
PREPARE smallest AS SELECT id FROM t ORDER BY n LIMIT ?;
PREPARE above AS WITH x AS (FROM t WHERE n > ?) SELECT id FROM x ORDER BY id;
CREATE MACRO names(x) AS list(x);
CREATE MACRO shout(x) AS upper(x);
COPY jobs TO 'out/jobs.parquet';
COPY (FROM t ORDER BY id) TO 'out/parts' (PARTITION_BY k);
COPY t TO 'out/named' (PARTITION_BY k, FILENAME_PATTERN '{uuid}');
""" + keep_on_duckdb_2("COPY t TO 'out/sorted' (PARTITION_BY k, ORDER_BY (id));\n")
METADATA = "parquet_metadata('out/jobs.parquet')"

# Query -> fragment required in its diagnostic.
NONDETERMINISTIC_QUERIES = {
    "SELECT event, count(*) FROM runs GROUP BY event": "add ORDER BY event",
    "SELECT attempt, count(*) FROM runs GROUP BY ALL": "row order is unspecified",
    "SELECT k AS name, max(n) AS n FROM t GROUP BY k ORDER BY n": "tie on `n`: add `name` to",
    "SELECT id, count(*) c FROM t GROUP BY id ORDER BY 2 DESC": "tie on `c`: add `id` to",
    "FROM t ORDER BY n DESC LIMIT 1": "tie on `n`",
    "SELECT databaseId FROM runs ORDER BY lower(event) NULLS FIRST LIMIT 3": "`lower(event)`",
    "SELECT DISTINCT headBranch FROM runs": "row order is unspecified",
    "SELECT DISTINCT ON (k) k, id FROM t ORDER BY k": "DISTINCT ON",
    "SELECT k FROM t UNION SELECT 'z'": "row order is unspecified",
    "SELECT id FROM t EXCEPT SELECT 1": "row order is unspecified",
    "SELECT id, n FROM t UNION ALL SELECT 9, 10 ORDER BY n": "tie on `n`",
    "SELECT j.id FROM jobs j JOIN runs r ON run_id = databaseId LIMIT 3": (
        "row order is unspecified"
    ),
    "SELECT string_agg(k, ',') FROM t": "`string_agg`",
    "SELECT list(id ORDER BY n) FROM t": "`list`",
    "SELECT list(DISTINCT event) FROM runs": "list(DISTINCT x ORDER BY x)",
    "SELECT event, first(headSha) FROM runs GROUP BY 1 ORDER BY 1": "`first`",
    "SELECT any_value(name) FROM 'data/jobs.json'": "`any_value`",
    "SELECT arg_max(id, n) FROM t": "`arg_max`",
    "SELECT arg_max(id, c) FROM (SELECT id, count(*) c FROM t GROUP BY id)": "`arg_max`",
    "SELECT mode(n) FROM t": "`mode`",
    "SELECT id, row_number() OVER (ORDER BY n) FROM t ORDER BY id": "window of `row_number`",
    "SELECT id, lag(id) OVER (PARTITION BY k) FROM t ORDER BY id": "window of `lag`",
    "SELECT id, sum(id) OVER (ORDER BY n ROWS 1 PRECEDING) FROM t ORDER BY id": "window",
    "SELECT id, row_number() OVER (ORDER BY count(*)) FROM t GROUP BY id ORDER BY id": "window",
    "FROM t QUALIFY row_number() OVER (PARTITION BY n) = 1 ORDER BY id": "window",
    "SELECT id, rank() OVER (ORDER BY id) FROM t": "row order is unspecified",
    "SELECT sum(id) FROM (FROM t ORDER BY n LIMIT 1)": "order in which rows arrive",
    "WITH c AS (SELECT k FROM t GROUP BY k) FROM c LIMIT 1": "row order is unspecified",
    "SELECT (SELECT id FROM t ORDER BY n LIMIT 1) AS first_id": "order in which rows arrive",
    "FROM updated": "any may be applied (at sql/varying.sql:9)",
    "FROM merged": "any may be applied",
    "FROM pruned": "earlier statement",
    "EXECUTE smallest(1)": "arrive",
    "SELECT names(k) FROM t": "`list`",
    "SELECT list(id ORDER BY n) OVER () FROM t": "`list`",
    "SELECT DISTINCT k FROM t ORDER BY id % 4, k": "themselves nondeterministic",
    "FROM upserted ORDER BY k": "earlier statement",
    "FROM 'out/parts/*/*.csv'": "row order is unspecified",
    "FROM glob('out/named/*/*') ORDER BY 1": "`uuid`",
    "SELECT id FROM t WHERE n IN (SELECT n FROM t)": "row order is unspecified",
    "SELECT id FROM t WHERE EXISTS (FROM t u WHERE u.k = t.k) LIMIT 1": "row order is unspecified",
    "SELECT databaseId, (SELECT count(*) FROM jobs WHERE run_id = databaseId) FROM runs": (
        "row order"
    ),
    "SELECT id, (SELECT u.id FROM t u WHERE u.k = t.k LIMIT 1) FROM t ORDER BY 1": "arrive",
    "FROM t, LATERAL (SELECT u.id FROM t u WHERE u.k = t.k LIMIT 1) ORDER BY ALL": "arrive",
    "WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT id FROM r JOIN t ON id // 3 = i"
    " WHERE id > i) FROM r": "row order is unspecified",
    "WITH RECURSIVE r(k, id) USING KEY (k) AS (SELECT k, id FROM t UNION ALL FROM r WHERE false)"
    " FROM r ORDER BY k": "USING KEY",
    "PIVOT (SELECT n, id FROM t) ON n IN (10) USING string_agg(id)": "`string_agg`",
    "PIVOT (SELECT k, id FROM t) ON k USING first(id)": "`first`",
    "FROM (SELECT k, id FROM t) PIVOT (list(id) FOR k IN ('a'))": "`list`",
    "SELECT json_group_array(id) FROM t": "to_json(list(x ORDER BY key))",
    "FROM per_event": "row order is unspecified",
    "FROM per_key LIMIT 1": "row order is unspecified",
    "PIVOT runs ON conclusion USING count(*) GROUP BY event": "row order is unspecified",
    'PIVOT t ON n USING count(*) GROUP BY k ORDER BY "10"': "tie on",
    "SELECT filename, count(*) FROM read_json('data/*.json') GROUP BY ALL": (
        "row order is unspecified"
    ),
    "SELECT sum(x) FROM (VALUES (1e20), (1e0), (-1e20), (1e0)) v(x)": "sum of floats",
    "SELECT current_date": "reads the clock",
    "SELECT year(now()) AS y": "reads the clock",
    "SELECT age(DATE '2020-01-01')": "reads the clock",
    "SELECT today() > make_date(year(DATE '2000-01-01') + 32, 6, 1)": "reads the clock",
    "SELECT today() BETWEEN '2041-03-01' AND '2041-03-09'": "reads the clock",
    "SELECT age, today() FROM (SELECT 1 AS age)": "`today` reads the clock",
    "SELECT isodow(today()) < 6": "reads the clock",
    "SELECT month(today()) = 12": "reads the clock",
    "SELECT string_agg(DISTINCT k) FROM t": "`string_agg`",
    "PIVOT (SELECT k, string_agg(id) AS s FROM t GROUP BY k) ON k USING max(s)": "`string_agg`",
    "FROM picked ORDER BY id": "any may be applied",
    "FROM duckdb_tables()": "oids",
    "SELECT oid FROM pg_class ORDER BY 1": "oids",
    "SELECT first(k) FROM t WHERE rowid >= 0": "`first`",
    "SELECT string_agg(event || filename) FROM 'data/runs.json'": "`string_agg`",
    "SELECT *, rowid FROM t ORDER BY n": "tie on `n`",
    "SELECT random()": "`random`",
    "SELECT uuid()": "`uuid`",
    "SELECT id FROM jobs ORDER BY random() LIMIT 3": "`random`",
    "SELECT id FROM jobs USING SAMPLE 5": "`sample`",
    "SELECT sum(id) FROM jobs USING SAMPLE reservoir(50 ROWS) REPEATABLE (7)": "`sample`",
    "SELECT list_distinct([3, 1, 2, 1])": "list_sort",
    "PRAGMA platform": "this machine",
    "SELECT version()": "this build",
    "SELECT current_setting('threads')": "this machine",
    "SELECT parse_path('a/b/c', 'system')": "path separator",
    "SELECT last_modified FROM read_blob('out/jobs.parquet')": "file's time",
    f"SELECT column_id FROM {METADATA} WHERE total_compressed_size % 2 = 0": "compressed sizes",
}
DETERMINISTIC_QUERIES = [
    "FROM runs LIMIT 3",
    "SELECT id FROM 'data/jobs.json' WHERE conclusion = 'failure' LIMIT 4 OFFSET 2",
    "SELECT id FROM 'out/jobs.parquet' LIMIT 5",
    "FROM newest",
    "SELECT sum(id) FROM (FROM jobs LIMIT 7)",
    "WITH c AS (FROM t WHERE n > 10) SELECT id FROM c",
    "SELECT id FROM t UNION ALL SELECT 0",
    "SELECT row_number() OVER () AS r, id FROM t",
    "SELECT row_number() OVER () AS r, id FROM t ORDER BY r DESC",
    "SELECT array_agg(id) OVER () FROM t ORDER BY id",
    "SELECT id, n / sum(n) OVER () FROM t",
    "SELECT id, unnest(labels) FROM jobs LIMIT 9",
    "FROM t POSITIONAL JOIN range(4)",
    "FROM range(5000)",
    "VALUES (2), (1)",
    "SELECT count(*), min(createdAt), avg(attempt), median(attempt) FROM runs",
    "SELECT avg(id / 7), stddev(id % 1000 / 3), corr(id % 10, len(steps)) FROM jobs",
    "SELECT event, count(*) n FROM runs GROUP BY ALL ORDER BY n DESC, event",
    "SELECT event, attempt, count(*) FROM runs GROUP BY ROLLUP (1, 2) ORDER BY ALL",
    "SELECT n FROM t ORDER BY n LIMIT 3",
    "SELECT k FROM t ORDER BY id DESC",
    "SELECT DISTINCT status FROM runs",
    "SELECT DISTINCT ON (k) k, id FROM t ORDER BY k, id",
    "SELECT string_agg(k, ',' ORDER BY id), list(DISTINCT k ORDER BY k) FROM t",
    "SELECT list_sort(list(k)), len(list(id)), histogram(k) FROM t",
    "SELECT mode(k), mode(n) FILTER (id > 1) FROM t",
    "SELECT arg_max(k, id), any_value(1), first(k ORDER BY id) FROM t",
    "SELECT id, rank() OVER (ORDER BY n), sum(id) OVER (ORDER BY n) FROM t ORDER BY id",
    "SELECT k, rank() OVER (ORDER BY count(*)) FROM t GROUP BY k ORDER BY k",
    "FROM t QUALIFY row_number() OVER (PARTITION BY n ORDER BY id) = 1 ORDER BY id",
    "SELECT t.id, u.id FROM t JOIN t u USING (k) ORDER BY 1, 2",
    "SELECT id, s.number FROM jobs, unnest(steps) x(s) ORDER BY ALL LIMIT 5",
    "SELECT id, (SELECT count(*) FROM t u WHERE u.k = t.k) FROM t ORDER BY id",
    "SELECT max(rowid), count(*) FROM t",
    "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 4) FROM r ORDER BY i",
    "PIVOT runs ON conclusion USING count(*) GROUP BY event ORDER BY event",
    "FROM per_event ORDER BY event",
    "FROM merged_once",
    "EXECUTE above(10)",
    "SELECT shout(k) FROM t",
    "SELECT list(id ORDER BY n, id) OVER () FROM t",
    "SELECT id FROM t WHERE k = ANY(['a', 'b'])",
    *keep_on_duckdb_2(["FROM 'out/sorted/*/*.csv'", "SELECT path_join('out', 'x.csv')"]),
    "FROM 'out/parts/*/*.csv' ORDER BY id",
    "SELECT id FROM t WHERE n > (SELECT avg(n) FROM t WHERE id > 1)",
    "SELECT id FROM t WHERE n IN (10, 20)",
    "SELECT id FROM t WHERE n IN (SELECT n FROM t) ORDER BY id",
    "SELECT unnest([2, 1]), 1 IN (SELECT id FROM t), (SELECT id FROM t LIMIT 1)",
    "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 4) FROM r",
    "PIVOT (SELECT k, id FROM t) ON k USING first(id ORDER BY id)",
    "SELECT size = octet_length(content) FROM read_blob('out/jobs.parquet')",
    "DESCRIBE runs",
    "SELECT range FROM range(3) r ORDER BY 1",
    "SELECT main.t.k, count(memory.main.t.id) FROM t GROUP BY 1 ORDER BY 1",
    "FROM t PIVOT (sum(n) FOR k IN ('a') GROUP BY id) p JOIN t u ON p.id = u.id ORDER BY 1",
    "SELECT today() < DATE '2099-12-31'",
    "SELECT table_name FROM duckdb_tables() JOIN duckdb_schemas() ON oid = schema_oid ORDER BY 1",
    "SELECT *, filename FROM 'data/runs.json' ORDER BY databaseId",
    "SELECT parse_filename('out/x.csv')",
    "EXPLAIN SELECT event, count(*) FROM runs GROUP BY event",
    "SELECT list_sort(list_distinct([3, 1, 2, 1])), len(list_distinct([1, 1]))",
    "SELECT now() > DATE '2020-01-01', random() < 2, length(uuid()::VARCHAR)",
    "SELECT count(*) FROM (FROM jobs USING SAMPLE 10 ROWS)",
    "SELECT 'now() and random()' AS note, 1 AS today",
    "SELECT size FROM read_blob('data/runs.json')",
    f"SELECT path_in_schema, total_compressed_size FROM {METADATA} ORDER BY column_id",
    f"SELECT sum(total_compressed_size) < 400000 AS small FROM {METADATA}",
    "--| order: any\nSELECT event, count(*) FROM runs GROUP BY event",
    "--| mask: at\nSELECT now() AS at, 1 AS one",
    "--| audit: ignore, shows the trap\nSELECT DISTINCT event FROM runs",
    "--| error: Binder Error\nSELECT nothing FROM runs",
]


@pytest.fixture(scope="module")
def diagnostics(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("audit"))
    for name in ("runs", "jobs"):
        course.write(f"data/{name}.json", (REPOSITORY / f"data/{name}.json").read_bytes())
    for stem, queries in ("varying", NONDETERMINISTIC_QUERIES), ("stable", DETERMINISTIC_QUERIES):
        statements = (f"--| name: {stem}{index}\n{query};\n" for index, query in enumerate(queries))
        course.write(f"sql/{stem}.sql", SETUP + "".join(statements))
    files_before = course.read_files()
    results = json.loads(course("audit", "--json", code=1).out)["results"]
    assert course.read_files() == files_before
    assert [result["skipped"] for result in results] == [None, None]
    return {
        diagnostic["name"]: diagnostic for result in results for diagnostic in result["findings"]
    }


@pytest.mark.parametrize(("index", "query"), list(enumerate(NONDETERMINISTIC_QUERIES)))
def test_nondeterministic_query_is_reported_with_cause_and_both_results(diagnostics, index, query):
    diagnostic = diagnostics[f"varying{index}"]
    assert NONDETERMINISTIC_QUERIES[query] in diagnostic["title"] + diagnostic["advice"]
    assert diagnostic["line"] == SETUP.count("\n") + 2 * index + 2
    assert diagnostic["expected"] != diagnostic["got"]


@pytest.mark.parametrize(("index", "query"), list(enumerate(DETERMINISTIC_QUERIES)))
def test_deterministic_query_is_not_reported(diagnostics, index, query):
    assert diagnostics.get(f"stable{index}") is None


def test_expected_error_fragment_must_match_for_every_row_order(course):
    setup = "CREATE TABLE t AS SELECT first(x) AS x FROM (VALUES ('a'), ('b')) v(x);"
    course.write("sql/a.sql", f"{setup}\n--| error: Conversion Error: 'a'\nSELECT x::INT FROM t;")
    assert "the same for every row" in " ".join(course("audit", code=1).out.split())


def test_page_directory_selects_all_its_lessons(course):
    for name, query in [("01-a", "SELECT 1"), ("02-b", "SELECT random()")]:
        course.write(f"sql/{name}.sql", f"{query};")
        course.write(f"lessons/{name}.md", "# A lesson\n")
    assert "FAIL sql/02-b.sql" in course("audit", "lessons/", code=1).out


def test_nondeterministic_value_is_traced_to_statement_that_stored_it(course):
    course.write("sql/a.sql", "CREATE TABLE log AS SELECT today() AS day;\nFROM log;")
    assert "sql/a.sql:2  `today` (at sql/a.sql:1) reads the clock" in course("audit", code=1).out


@pytest.mark.parametrize("false_expression", ["false", "0", "'no'", "1 = 2"])
def test_scan_is_unordered_while_preserve_insertion_order_is_false(course, false_expression):
    statements = [
        f"SET preserve_insertion_order = {false_expression}",
        "RESET preserve_insertion_order",
    ]
    course.write(
        "sql/a.sql", "".join(f"{statement};\nFROM range(9) LIMIT 2;\n" for statement in statements)
    )
    report = course("audit", code=1).out
    assert "sql/a.sql:2 " in report
    assert "sql/a.sql:4 " not in report


def test_setting_applies_from_its_statement_even_within_one_line(course):
    query, disable_ordering = "FROM range(9) LIMIT 2;", "SET preserve_insertion_order = false;"
    course.write("sql/before.sql", f"{query} {disable_ordering}")
    course.write("sql/after.sql", f"{disable_ordering}\n{query} RESET preserve_insertion_order;")
    report = course("audit", code=1).out
    assert "ok   sql/before.sql" in report
    assert "FAIL sql/after.sql" in report


@pytest.mark.parametrize(
    "query",
    [
        "FROM query('SELECT first(k) FROM t')",
        "CREATE VIEW v AS SELECT k FROM t GROUP BY k; SELECT sql FROM duckdb_views",
    ],
)
def test_script_that_cannot_be_perturbed_is_skipped(course, query):
    course.write("sql/a.sql", f"CREATE TABLE t AS SELECT 'a' AS k;\n{query}")
    assert (
        "skip sql/a.sql  not audited, since its SQL can't be rewritten: sql/a.sql:2"
        in course("audit", code=1).out
    )


def test_user_macro_named_today_is_not_reported_as_clock_read(course):
    course.write("sql/a.sql", "CREATE MACRO today() AS DATE '2026-03-05'; SELECT today()")
    assert "1 passed" in course("audit").out


def test_setseed_makes_random_order_deterministic(course):
    course.write("sql/a.sql", "SELECT setseed(0.1);\nFROM range(9) ORDER BY random() LIMIT 3;")
    assert "1 passed" in course("audit").out


def test_suggested_fix_resolves_diagnostic(course):
    query = "SELECT range AS name, count(*) AS n FROM range(3) GROUP BY ALL ORDER BY n"
    course.write("sql/a.sql", query)
    assert "rows tie on `n`: add `name` to ORDER BY" in course("audit", code=1).out
    course.write("sql/a.sql", f"{query}, name")
    assert "1 passed" in course("audit").out


def test_python_cell_that_prints_set_is_reported(course):
    course.write("python/a.py", "# %%\nprint(set('abcdefgh'))\n# %%\nprint(sorted(set('abc')))")
    report = course("audit", code=1).out
    assert "python/a.py:2  prints different output" in report
    assert "python/a.py:4" not in report


@pytest.mark.parametrize(("size_factor", "code"), [(1.001, 1), (0.999, 1), (0.75, 0)])
def test_file_split_near_size_threshold_is_reported(course, size_factor, code):
    copy_template = (
        "COPY (SELECT hash(range) % 1000, range FROM range({})) TO 'out/p' (FORMAT parquet, {});\n"
    )
    end_of_second_row_group = (
        "SELECT sum(total_compressed_size) FROM parquet_metadata('out/p') WHERE row_group_id < 2"
    )
    course.write(
        "sql/01.sql", copy_template.format(10240, "ROW_GROUP_SIZE 2048") + end_of_second_row_group
    )
    [[size]] = parse_rows(course("run", "01").out)
    options = f"ROW_GROUP_SIZE 2048, FILE_SIZE_BYTES {round(int(size) * size_factor)}"
    course.write(
        "sql/01.sql", copy_template.format(24576, options) + "SELECT count(*) FROM glob('out/p/*')"
    )
    assert ("splits the files" in course("audit", code=code).out) == bool(code)
