"""Without --online, only network-dependent statements are skipped. No test opens a connection."""

import pytest
from conftest import format_exercise, get_results, parse_rows

REMOTE_URL = "'http://127.0.0.1:9/far.csv'"
PREAMBLE = "--| needs: network\nCREATE TABLE t AS SELECT 1 AS n;\nCREATE TABLE other AS FROM t;\n"
DEPENDENCY_CASES = {
    "table": (f"CREATE TABLE far AS FROM t, {REMOTE_URL}", "FROM far"),
    "rows": (f"INSERT INTO t FROM other, {REMOTE_URL}", "SELECT count(*) FROM t"),
    "existing-view": (f"CREATE VIEW v AS FROM t; DELETE FROM t USING {REMOTE_URL}", "FROM v"),
    "transitive": (f"INSERT INTO t FROM {REMOTE_URL}; CREATE TABLE u AS FROM t", "FROM u"),
    "file": (f"COPY (FROM {REMOTE_URL}) TO 'out/a.csv'", "FROM glob('out/*')"),
    "copy-from": (f"COPY t FROM {REMOTE_URL}", "FROM t"),
    "variable": (f"SET VARIABLE v = (FROM {REMOTE_URL})", "SELECT getvariable('v')"),
    "catalog": (f"CREATE TABLE far AS FROM {REMOTE_URL}", "SHOW TABLES"),
    "extension": (
        "INSTALL h3 FROM 'http://127.0.0.1:9/'; LOAD h3",
        "SELECT h3_cell_area(1, 'km^2')",
    ),
    "known-extension-function": ("SELECT 1 WHERE false", "SELECT st_point(1, 2)"),
    "attached-database": ("ATTACH 'http://127.0.0.1:9/x.duckdb' AS far", "FROM far.things"),
    "replacement-scan": (f"COPY (FROM {REMOTE_URL}) TO 'a.csv'", "FROM a.csv"),
    "sequence": (
        "CREATE SEQUENCE s; CREATE TABLE u (a INT DEFAULT nextval('s')); "
        f"INSERT INTO u FROM {REMOTE_URL}",
        "SELECT nextval('s')",
    ),
    "foreign-key": (
        "CREATE TABLE p (a INT PRIMARY KEY); CREATE TABLE c (a INT REFERENCES p);"
        f"INSERT INTO p FROM {REMOTE_URL}",
        "INSERT INTO c VALUES (1)",
    ),
    "export": (
        f"CREATE TABLE far AS FROM {REMOTE_URL}; EXPORT DATABASE 'out'",
        "FROM glob('out/*')",
    ),
    "transaction": (f"BEGIN; INSERT INTO t FROM {REMOTE_URL}; COMMIT", "FROM t"),
}


def test_only_network_dependent_statements_are_skipped(course):
    for index, (setup_sql, dependent_sql) in enumerate(DEPENDENCY_CASES.values()):
        course.write(
            f"sql/{index}.sql",
            f"{PREAMBLE}{setup_sql};\n{dependent_sql};\nSELECT 'near' FROM other;\n",
        )
    course("update")
    results = get_results(course)
    for index, name in enumerate(DEPENDENCY_CASES):
        assert parse_rows(course.read(f"sql/expected/{index}.txt")) == [["near"]], name
        assert " 5)" in results[f"sql/{index}.sql"]["skipped"], name
    course("check", "--no-skip", code=1)
    course("audit")
    assert "near" in course("run", "0").out


@pytest.fixture
def recorded_course(course):
    """A course whose golden and page hold the query outputs, as if recorded with --online."""
    script = (
        "SELECT 'a' AS x;\nFROM far;\n--| name: far\nFROM far;\n--| name: b\nSELECT 'b' AS x;\n"
    )
    page = "".join(
        f"<!-- fileslab: output s#{index} -->\n<!-- /fileslab -->\n" for index in ("far", "b")
    )
    course.write("sql/s.sql", "CREATE TABLE far AS SELECT 'far' AS x;\n" + script)
    course.write("lessons/s.md", page)
    course("update")
    course.edit("sql/s.sql", "SELECT 'far' AS x;", f"FROM {REMOTE_URL};\n--| needs: network")
    return course


def test_entries_and_blocks_of_skipped_statements_keep_their_positions(recorded_course):
    report = recorded_course("check").out
    assert "3 statements skipped (lines 1, 4, 6)" in report and "1 block not checked" in report
    for old, new in ("'a' AS x", "'A' AS y"), ("'b'", "'B'"):
        recorded_course.edit("sql/s.sql", old, new)
    recorded_course("check", code=1)
    recorded_course("update")
    assert parse_rows(recorded_course.read("sql/expected/s.txt")) == [
        ["A"],
        ["far"],
        ["far"],
        ["B"],
    ]
    assert parse_rows(recorded_course.read("lessons/s.md")) == [["far"], ["B"]]


def test_corrupt_golden_is_not_regenerated_offline(recorded_course):
    recorded_course.edit("sql/expected/s.txt", "└", "?")
    before = recorded_course.read_files()
    assert "--online" in recorded_course("update", code=1).out
    assert recorded_course.read_files() == before


def test_error_unrelated_to_network_still_fails(course):
    course.write(
        "sql/a.sql", f"{PREAMBLE}LOAD httpfs;\nFROM {REMOTE_URL};\nSELECT nope(n) FROM t;\n"
    )
    assert "nope" in course("update", code=1).out


def test_post_keeps_boxes_of_network_dependent_statements(directory):
    box = "┌───┐\n│ x │\n└───┘\n"
    post = (
        f"```sql\n{PREAMBLE}FROM {REMOTE_URL};\n```\n```text\n{box}```\n"
        "```sql\nFROM t\n```\n```text\n```\n"
    )
    directory.write("post.md", post)
    assert "1 statement skipped (line 5)" in directory("update", "post.md").out
    assert box in directory.read("post.md") and parse_rows(directory.read("post.md")) == [["1"]]


def test_exercise_without_network_dependency_is_graded_offline(course):
    exercises = format_exercise("1.1", "FROM t") + format_exercise("1.2", "FROM far")
    course.write("sql/1.sql", f"{PREAMBLE}CREATE TABLE far AS FROM {REMOTE_URL};\n{exercises}")
    for number in ("1.1", "1.2"):
        course.write(f"answers/{number}.sql", "SELECT n FROM t")
    course("grade", "1.1")
    assert "needs the network" in course("grade", "1.2", code=1).out


@pytest.mark.parametrize("name_directive", ["", "--| name: far\n"])
def test_moved_skipped_statement_keeps_its_entry(course, name_directive):
    course.write("sql/s.sql", f"SELECT 'a';\nSELECT 'b';\n{name_directive}SELECT 'far' AS x;\n")
    course("update")
    course.write(
        "sql/s.sql",
        f"--| needs: network\n{name_directive}FROM {REMOTE_URL};\nSELECT 'a';\nSELECT 'b';\n",
    )
    course("update")
    assert parse_rows(course.read("sql/expected/s.txt")) == [["far"], ["a"], ["b"]]
