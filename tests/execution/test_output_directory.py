"""`shell` and `run` copy the files they write to out/, and never overwrite a user's file."""

import os
import signal
import sys

import duckdb
import pytest
from conftest import COMMAND, build_environment, keep_on_duckdb_2

pytestmark = pytest.mark.windows


@pytest.fixture
def shell(course, tmp_path):
    pytest.importorskip("duckdb_cli")
    course.write("sql/01-a.sql", "CREATE TABLE t AS SELECT 1 AS a; COPY t TO 'out/lesson.csv';")

    def run_shell(sql, *names, **options):
        return course("shell", *names, stdin=sql, HOME=str(tmp_path), **options)

    return run_shell


def read_output_values(course):
    """Return the last word of each file in the out/ directory of `course`, by relative path."""
    output_files = {
        path: data
        for path, data in course.read_files().items()
        if path.startswith("out/") and path != "out/.manifest.json"
    }
    return {
        path.removeprefix("out/"): data.split()[-1].decode() for path, data in output_files.items()
    }


def format_copy(value, path):
    """Return a COPY statement that writes `value` to the CSV file `path`."""
    return f"COPY (SELECT '{value}' AS v) TO '{path}' (FORMAT csv);\n"


def test_database_file_persists_across_shell_sessions(shell):
    shell("ATTACH 'my.duckdb' AS m; CREATE TABLE m.t AS SELECT 40 AS n;")
    shell("ATTACH 'out/my.duckdb' AS m; INSERT INTO m.t VALUES (2);")
    assert "sum=42" in shell("ATTACH 'out/my.duckdb' AS m; SELECT 'sum=' || sum(n) FROM m.t;").out


def test_output_file_gets_numeric_suffix_on_name_collision(course, shell):
    course.write("out/folder/part.csv", "earlier")
    course.write("out/old.csv", "earlier")
    course.write("out/seen.csv", "earlier")
    values_by_path = {
        "folder": "a",
        "old.csv": "b",
        "out/seen.csv": "c",
        "new.csv": "d",
        "out/new.csv": "e",
    }
    shell("".join(format_copy(value, path) for path, value in values_by_path.items()))
    assert read_output_values(course) == {
        "folder/part.csv": "earlier",
        "folder-2": "a",
        "old.csv": "earlier",
        "old-2.csv": "b",
        "seen.csv": "c",
        "new-2.csv": "d",
        "new.csv": "e",
    }


def test_lesson_output_file_is_copied_only_if_user_wrote_it(course, shell):
    shell("FROM 'out/lesson.csv';", "01")
    assert read_output_values(course) == {}
    shell(format_copy("first", "out/lesson.csv"), "01")
    shell(format_copy("second", "out/lesson.csv"), "01")
    assert read_output_values(course) == {"lesson.csv": "first", "lesson-2.csv": "second"}


def test_files_stay_in_scratch_directory_when_copy_fails(course, shell, tmp_path):
    course.write("out", "not a folder")
    (scratch := tmp_path / "scratch").mkdir()
    temp_variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    assert "They are still in" in shell(format_copy("a", "mine.csv"), code=2, **temp_variables).err
    assert len(list(scratch.glob("*/mine.csv"))) == 1


def test_later_script_takes_precedence_on_table_name_collision(course, shell):
    script = "CREATE TABLE t AS SELECT 2 AS b; CREATE VIEW v AS SELECT b * 21 AS n FROM t;"
    course.write("sql/01-b.sql", f"{script}\nCREATE TABLE u AS FROM nothing;")
    report = shell("SELECT 'n=' || n FROM v;", "01").out
    assert "n=42" in report
    assert "fail here: sql/01-b.sql:2" in report


ATTACH_SCRIPT = "ATTACH 'out/a.duckdb' AS a; CREATE TABLE a.lesson AS SELECT 1;"


def list_tables(file):
    with duckdb.connect(file) as connection:
        return [name for (name,) in connection.execute("SHOW TABLES").fetchall()]


@pytest.mark.skipif(sys.platform == "win32", reason="pexpect needs a Unix terminal")
def test_table_added_to_lesson_database_persists_after_sighup(course, shell, tmp_path):
    import pexpect

    course.write("sql/02.sql", ATTACH_SCRIPT)
    options = {"cwd": course.root, "env": build_environment(HOME=str(tmp_path), TERM="dumb")}
    child = pexpect.spawn(COMMAND[0], [*COMMAND[1:], "shell", "02"], timeout=120, **options)
    child.expect(" D ")
    child.send("CREATE TABLE a.mine AS SELECT 2; SELECT 'do' || 'ne';\r")
    child.expect("done")
    os.killpg(child.pid, signal.SIGHUP)
    child.expect(pexpect.EOF)
    course("run", "02")
    assert list_tables(course.root / "out/a.duckdb") == ["lesson", "mine"]


def test_run_preserves_database_modified_in_shell(course, shell):
    course.write("sql/02.sql", ATTACH_SCRIPT)
    shell("FROM a.lesson;", "02")
    assert not (course.root / "out").exists()
    shell("CREATE TABLE a.mine AS SELECT 2;", "02")
    assert "The lesson has written its own out/a.duckdb" in shell("", "02").out
    for _ in range(2):
        assert "out/a-2.duckdb" in course("run", "02").out
    assert list_tables(course.root / "out/a.duckdb") == ["lesson", "mine"]
    assert sorted(path.name for path in (course.root / "out").iterdir()) == [
        ".manifest.json",
        "a-2.duckdb",
        "a.duckdb",
    ]


def test_run_overwrites_only_unmodified_output_files(course):
    def run_script(value):
        partitioned_copy = (
            f"COPY (SELECT range AS k, '{value}' AS v FROM range(2)) TO 'out/p' (PARTITION_BY k);"
        )
        file_copies = format_copy(value, "out/same.csv") + format_copy(value, "out/edited.csv")
        course.write(
            "sql/01.sql", partitioned_copy + file_copies + format_copy(value, "out/logged.db")
        )
        return course("run", "01").out

    run_script("one")
    for path in ("edited.csv", "p/k=1/data_0.csv", "logged.db.wal"):
        course.write(f"out/{path}", "v\nown\n")
    for value in ("two", "six"):
        assert "since it is yours: out/edited.csv" in run_script(value)
        assert read_output_values(course) == {
            "same.csv": value,
            "edited.csv": "own",
            "edited-2.csv": value,
            "logged.db": "one",
            "logged.db.wal": "own",
            "logged-2.db": value,
            "p/k=0/data_0.csv": "one",
            "p/k=1/data_0.csv": "own",
            "p-2/k=0/data_0.csv": value,
            "p-2/k=1/data_0.csv": value,
        }


@pytest.mark.parametrize("command", ["run", "shell"])
def test_files_written_outside_output_directory_are_copied_and_reported(course, shell, command):
    course.write("data/a.csv", "v\nreal\n")
    sql = (
        format_copy("top", "x.csv")
        + format_copy("dot", ".y.csv")
        + format_copy("changed", "data/a.csv")
    )
    course.write("sql/02.sql", sql)
    report = (course("run", "02") if command == "run" else shell(sql)).out
    assert "x.csv as out/x.csv" in report and "not in the course: data/a.csv" in report
    assert read_output_values(course) == {"x.csv": "top", ".y.csv": "dot", "data/a.csv": "changed"}
    assert course.read("data/a.csv") == "v\nreal\n"


def test_shell_suppresses_rows_returned_by_setup(course, shell):
    script = "CREATE TABLE\n  IF NOT EXISTS u (a INT); INSERT INTO u VALUES (4242) RETURNING a;"
    script += "COPY u TO 'out/u.parquet' (RETURN_STATS);"
    script += (
        keep_on_duckdb_2("WITH w AS (INSERT INTO u VALUES (1) RETURNING a) FROM w;")
        or "INSERT INTO u VALUES (1);"
    )
    course.write("sql/02.sql", script)
    report = shell("SELECT 'n=' || count(*) FROM u, 'out/u.parquet';", "02").out
    assert "n=2" in report and "4242" not in report


def test_shell_does_not_commit_aborted_lesson_transaction(course, shell):
    script = "CREATE TABLE u AS SELECT 1; BEGIN; DELETE FROM u;\n--| error: Conversion Error\n"
    course.write("sql/02.sql", f"{script}SELECT 'a'::INT; COMMIT;")
    report = shell("SELECT 'n=' || count(*) FROM u;", "02").text
    assert "n=1" in report and "Error" not in report


def test_shell_runs_no_init_file_and_opens_no_user_database(course, shell, tmp_path):
    database = tmp_path / "mine.duckdb"
    with duckdb.connect(database) as connection:
        connection.execute("CREATE TABLE t AS SELECT 'mine' AS a")
    (tmp_path / ".duckdbrc").write_text(f".open {database.as_posix()}\n")
    original = database.read_bytes()
    assert "a=1" in shell("SELECT 'a=' || a FROM t;", "01", USERPROFILE=str(tmp_path)).out
    assert database.read_bytes() == original


def test_shell_does_not_read_persistent_secrets(shell):
    query = "SELECT 'allowed=' || current_setting('allow_persistent_secrets');"
    assert "allowed=false" in shell(query).out
