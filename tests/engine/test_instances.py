"""A reset DuckDB instance produces the same outputs as a new one."""

import random
import subprocess
import sys
from collections import Counter

import duckdb
import pytest
from conftest import build_environment, requires_duckdb_2

from fileslab.engine.reuse import RESETTABLE_SETTINGS, find_new_instance_reason

IS_LINUX = sys.platform == "linux"
SETUP_SQL = """
CREATE TABLE t AS FROM 'data/a.csv';
CREATE VIEW v AS FROM 'data/a.csv';
CREATE TABLE p AS FROM 'data/b.parquet';
CREATE TEMP TABLE moment AS SELECT TIMESTAMPTZ '2026-01-01 23:00:00+00'::DATE AS day;
CREATE MACRO m(x) AS x + 1;
"""
INSPECT_STATE_SQL = """
FROM t; FROM v; FROM p; FROM 'data/b.parquet'; FROM moment;
SELECT m(1), 7 / 2, getvariable('x'), TIMESTAMPTZ '2026-01-01 23:00:00+00' AS moment;
SELECT database, schema, name, column_names FROM (SHOW ALL TABLES); SHOW DATABASES;
SELECT current_database(), current_schemas(true), current_setting('threads'),
    current_setting('default_order'), current_setting('lock_configuration'),
    current_setting('enable_logging'), current_setting('enable_external_access'),
    current_setting('parquet_metadata_cache'), current_setting('Calendar');
SELECT filename, md5(content) FROM read_text('**/*.csv'); FROM glob('**');
FROM which_secret('http://files.test/', 'http');
"""
INSPECT_INTERNALS_SQL = """
SELECT table_name, table_oid, database_oid FROM duckdb_tables() ORDER BY ALL;
SELECT txid_current(), current_connection_id();
SELECT name, value FROM duckdb_settings() WHERE name NOT LIKE '%director%';
"""
STABLE_INTROSPECTION_SQL = """
SELECT name, value FROM duckdb_settings() WHERE name NOT LIKE '%director%';
SELECT database_name, table_name, sql FROM duckdb_tables();
FROM information_schema.columns; FROM sqlite_master; PRAGMA table_info('t');
CREATE MACRO count_rows(name) AS TABLE SELECT count(*) FROM query_table(name); FROM count_rows(t);
"""
OTHER_SETTING_VALUES = {
    "calendar": "japanese",
    "default_collation": "nocase",
    "default_null_order": "nulls_first",
    "default_order": "desc",
    "disabled_optimizers": "join_order",
    "explain_output": "all",
    "ieee_floating_point_ops": "false",
    "memory_limit": "300MB",
    "preserve_insertion_order": "false",
    "threads": "1",
    "timezone": "Asia/Tokyo",
}
STATE_CHANGES = [
    "",
    "DELETE FROM t; UPDATE p SET n = 5; INSERT INTO moment VALUES (NULL);",
    "ALTER TABLE t ADD COLUMN extra INT; DROP VIEW v; CREATE VIEW v AS SELECT 0;",
    "CREATE OR REPLACE TABLE t AS SELECT 9 AS n; CREATE OR REPLACE MACRO m(x) AS x - 1;",
    "CREATE TABLE more AS FROM t;",
    "SET TimeZone = 'Asia/Tokyo'; SET integer_division = true; SET VARIABLE x = 1;",
    "SET GLOBAL threads = 3; SET GLOBAL default_order = 'DESC'; SELECT sum(1) FROM range(999999);",
    "SET lock_configuration = true; PREPARE q AS SELECT 1;",
    "BEGIN; DELETE FROM t;",
    "COPY (SELECT 7 AS n) TO 'data/a.csv'; COPY (SELECT 8 AS n) TO 'data/b.parquet';",
    "COPY t TO 'out/t.csv'; COPY t TO 'data/new.csv'; COPY t TO 'top.csv';",
    "ATTACH 'out/x.db'; CREATE TABLE x.u AS FROM t;",
    "ATTACH ':memory:' AS other; CREATE TABLE other.u AS FROM t;",
    "SELECT setseed(0.5); SELECT random();",
    "CREATE SEQUENCE s; SELECT nextval('s');",
    "--| error: Catalog Error\nCREATE TABLE t (a INT);",
    "SET TimeZone = 'Asia/Tokyo'; SET VARIABLE x = 2; SET threads = 2;",
    "SET GLOBAL TimeZone = 'Asia/Tokyo'; SET GLOBAL Calendar = 'japanese';",
    "SET parquet_metadata_cache = true; COPY (SELECT 9 AS n) TO 'data/b.parquet';",
    "PRAGMA default_order = 'DESC';",
    "FROM enable_logging();",
    "CREATE MACRO loud() AS TABLE FROM enable_logging(); FROM loud();",
    "CREATE SECRET s (TYPE http, BEARER_TOKEN 'a');",
    "CREATE SCHEMA s; CREATE TABLE s.u (a INT PRIMARY KEY); CREATE TYPE e AS ENUM ('a');",
    "CREATE TEMP MACRO md5(x) AS 'shadowed'; CREATE TEMP VIEW t AS SELECT 5;",
    "FROM query('FROM enable_' || 'logging()');",
    "EXPLAIN SELECT count(*) FROM t JOIN p USING (n);",
    "PRAGMA disable_optimizer; CREATE SCHEMA s; USE s; USE main; CALL range(2);",
    "".join(f"SET GLOBAL {name} = '{value}';" for name, value in OTHER_SETTING_VALUES.items()),
]
# Runs fileslab with one worker, so that scripts execute sequentially. If the worker is forked,
# it also logs a "start" event for each instance that it creates for a script.
SINGLE_WORKER_PROGRAM = """
import os, sys
from fileslab.cli import main

log = sys.argv.pop(1)
os.sched_getaffinity = lambda pid: {0}

def wrap_connect(connect):
    def connect_and_log(config):
        with open(log, "a") as file:
            print("start" if "memory_limit" in config else "", file=file)
        return connect(config=config)
    return connect_and_log

def patch_connect():
    import duckdb
    duckdb.connect = wrap_connect(duckdb.connect)

if sys.platform == "linux":
    os.register_at_fork(after_in_child=patch_connect)
main()
"""


def run_with_single_worker(course, *arguments):
    """Run fileslab with `arguments` in `course`; return its stdout and the count of each event."""
    (log_path := course.root.parent / "events").write_text("")
    command = [sys.executable, "-c", SINGLE_WORKER_PROGRAM, log_path, *arguments]
    options = {"cwd": course.root, "env": build_environment(), "encoding": "utf-8", "timeout": 600}
    process = subprocess.run(command, capture_output=True, **options)
    assert not process.stderr
    return process.stdout, Counter(log_path.read_text().split())


def check_against_fresh_instances(course, scripts):
    """Check `scripts` against goldens recorded in new instances; return the event counts."""
    # A script with a `needs` directive always gets a new instance.
    for index, script in enumerate(scripts):
        course.write(f"sql/{index:03}.sql", f"--| needs: json\n{script}")
    report, event_counts = run_with_single_worker(course, "update")
    assert report.endswith(f"{len(scripts)} written\n"), report
    assert not IS_LINUX or event_counts == {"start": len(scripts)}
    for index, script in enumerate(scripts):
        course.write(f"sql/{index:03}.sql", script)
    report, event_counts = run_with_single_worker(course, "check")
    assert report.endswith(f"{len(scripts)} passed, 0 failed\n"), report
    return event_counts


@pytest.fixture
def course_with_data(course):
    course.write("data/a.csv", "n\n1\n2\n")
    with duckdb.connect() as connection:
        connection.execute(f"COPY (SELECT 3 AS n) TO '{course.root}/data/b.parquet'")
    return course


def test_reset_instance_produces_same_outputs_as_new_instance(course_with_data):
    scripts = [
        SETUP_SQL + statements + INSPECT_STATE_SQL
        for change in STATE_CHANGES
        for statements in (change, "")
    ]
    scripts += random.Random(7).sample(scripts, 20)
    scripts += [SETUP_SQL + INSPECT_INTERNALS_SQL, "SHOW ALL TABLES; SELECT getvariable('x');"]
    event_counts = check_against_fresh_instances(course_with_data, scripts)
    assert not IS_LINUX or event_counts["start"] < len(scripts) / 2


def test_resettable_settings_and_stable_introspection_keep_the_instance(course_with_data):
    assert OTHER_SETTING_VALUES.keys() == RESETTABLE_SETTINGS
    changes = [STATE_CHANGES[-1], STATE_CHANGES[-2], "SET threads = 3; RESET memory_limit;"]
    scripts = [
        SETUP_SQL + code for change in changes for code in (change, STABLE_INTROSPECTION_SQL)
    ]
    event_counts = check_against_fresh_instances(course_with_data, scripts)
    assert not IS_LINUX or event_counts == {"start": 1}


@pytest.mark.parametrize(
    "script",
    [
        "SELECT table_oid FROM duckdb_tables()",
        "FROM duckdb_tables()",
        "SELECT t FROM duckdb_tables() t",
        "SELECT b FROM duckdb_tables() t(a, b)",
        "SELECT #2 FROM duckdb_tables()",
        "SELECT COLUMNS('.*id') FROM duckdb_tables()",
        "SELECT relname FROM pg_class ORDER BY relnamespace",
        "CREATE TABLE t AS FROM duckdb_memory()",
        "FROM query_table('duckdb_tables')",
        "FROM query_table('duck' || 'db_tables')",
        "CREATE MACRO m(x) AS TABLE FROM query_table(x); FROM m(duckdb_tables)",
        "CREATE MACRO m(x) AS TABLE FROM query_table(x); FROM m(getvariable('v'))",
        "CREATE MACRO m(x) AS TABLE FROM query_table(x || 'db_tables')",
        "PREPARE p AS FROM query_table($1)",
        "ATTACH 'data/views.duckdb'",
        "SET threads = (SELECT count(*) FROM enable_logging())",
    ],
)
def test_script_that_may_read_or_leave_history_gets_a_new_instance(script):
    assert find_new_instance_reason(script.split("; "))


def test_sandbox_settings_show_no_temporary_path(course):
    course.write("sql/1.sql", "SELECT value FROM duckdb_settings() WHERE name LIKE '%director%';")
    course("update")
    assert "no-network" in course.read("sql/expected/1.txt")
    course("check")


def test_reset_instance_is_still_sandboxed(course_with_data):
    for index in range(3):
        course_with_data.write(
            f"sql/{index}.sql", "--| error: Permission Error: Cannot\nFROM read_text('../*');"
        )
    assert run_with_single_worker(course_with_data, "update")[0].endswith("3 written\n")


@requires_duckdb_2
def test_scripts_with_common_prefix_each_write_their_output_file(course_with_data):
    prefix = "CREATE TABLE t AS WITH c AS (COPY (SELECT 7 n) TO 'out/a.csv') SELECT 1;"
    for index in range(4):
        course_with_data.write(f"sql/{index}.sql", f"{prefix} FROM 'out/a.csv';")
    assert run_with_single_worker(course_with_data, "update")[0].endswith("4 written\n")


def test_reject_tables_do_not_leak_between_scripts(course_with_data):
    course_with_data.write(
        "data/bad.csv", "a,b\nx,1.5\n" + "".join(f"{index},1.5\n" for index in range(3000))
    )
    read_sql = "FROM read_csv('data/bad.csv', types = ['INT', 'DOUBLE'], store_rejects = true);"
    count_sql = "SELECT count(*) AS rejected FROM reject_errors;"
    scripts = [
        *[f"{SETUP_SQL}--| tolerance: 1e-4\n{read_sql}{count_sql}"] * 3,
        f"{SETUP_SQL}--| error: Catalog Error: reject_errors\n{count_sql}",
        f"{SETUP_SQL}SELECT count(*) {read_sql} FROM reject_scans;",
        f"{SETUP_SQL}{read_sql}\n"
        f"--| exercise: 1\n--| task: Count.\n--| hint: count(*)\n{count_sql}",
    ]
    for index, script in enumerate(scripts):
        course_with_data.write(f"sql/{index}.sql", script)
        course_with_data("update", index)
    assert "│        1 │" in course_with_data.read("sql/expected/0.txt")
    assert run_with_single_worker(course_with_data, "check")[0].endswith(
        f"{len(scripts)} passed, 0 failed\n"
    )


def test_cached_instance_does_not_count_against_next_script_memory_limit(course):
    course.write("pyproject.toml", "[tool.fileslab]\nmemory_mb = 600\ntimeout = 300")
    load_template = "CREATE TABLE t AS SELECT i, i + 1 AS j FROM range({}) r(i);\n"
    count_sql = (
        "SELECT count(*) AS n, count(sleep_ms(if(i = 0, 600, NULL))) AS none FROM t WHERE i < 5;"
    )
    for index, prefix in enumerate(["", "", "SELECT 1;", "", "", "--| needs: json\n"]):
        course.write(f"sql/{index}.sql", prefix + load_template.format(19_000_000) + count_sql)
    directives = "--| exercise: 1\n--| task: Count.\n--| hint: count(*)\n"
    course.write(
        "sql/9.sql", f"{load_template.format(4_500_000)}{directives}SELECT count(*) AS n FROM t"
    )
    report = run_with_single_worker(course, "update")[0]
    assert report.endswith("7 written\n"), report
