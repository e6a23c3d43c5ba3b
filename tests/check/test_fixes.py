"""Commands never delete or corrupt files that they were not asked to change."""

import subprocess
import sys

import pytest
from conftest import COMMAND, build_environment

pytestmark = pytest.mark.windows

OVERWRITE_DATA_SQL = "COPY (SELECT 1 k, 2 v) TO 'data' (FORMAT parquet, PARTITION_BY k, OVERWRITE);"
PAGE = "Mine.\n\nIt is <!-- fileslab: value 01#n.n -->0<!-- /fileslab --> now.\n"


def test_update_of_one_script_changes_no_other_file(course):
    for name in ("01-a", "02-b", "010-c", "03-gone"):
        course.write(f"sql/{name}.sql", "SELECT 41")
    course("update")
    (course.root / "sql/03-gone.sql").unlink()
    for name in ("01-a", "02-b", "010-c"):
        course.edit(f"sql/{name}.sql", "41", "42")
    before = course.read_files()
    course("update", "01")
    after = course.read_files()
    assert "42" in after.pop("sql/expected/01-a.txt").decode()
    del before["sql/expected/01-a.txt"]
    assert after == before


def test_commands_preserve_user_files(course):
    user_files = {
        "sql/expected/notes.txt": b"Remember the milk.\n",
        "sql/expected/empty.txt": b"",
        "sql/expected/latin.txt": b"caf\xe9\n",
        "sql/expected/quoting.txt": b"It starts:\nfileslab golden 1, DuckDB 2.0.1\n",
        "sql/expected/old/01.txt": b"fileslab golden 1, DuckDB 2.0.1\n",
        "sql/expected/01.txt.orig": b"fileslab golden 1, DuckDB 2.0.1\n",
        "out/mine.csv": b"a\n1\n",
        "out/parts/k=9/mine.csv": b"a\n1\n",
        "answers/1.1.sql": b"SELECT 1",
    }
    for path, content in user_files.items():
        course.write(path, content)
    course.write("sql/expected/gone.txt", "fileslab golden 1, DuckDB 2.0.1\n")
    course.write("sql/01.sql", "COPY (SELECT 1 k, 2 v) TO 'out/parts' (PARTITION_BY k, OVERWRITE)")
    for arguments in ["update"], ["check"], ["run", "01"]:
        course(*arguments)
        assert course.read_files().items() >= user_files.items()
    assert set(course.read_files()) - set(user_files) == {
        "sql/01.sql",
        "sql/expected/01.txt",
        "out/parts/k=1/data_0.csv",
        "out/.manifest.json",
    }


def test_update_does_not_overwrite_unrecognized_golden_files(course):
    user_files = {
        "notes": b"My notes on this script.\n",
        "utf-16": "My notes.\n".encode("utf-16"),
        "newer": b"fileslab golden 999, DuckDB 9.0.0\n",
    }
    for name, content in user_files.items():
        course.write(f"sql/{name}.sql", "SELECT 1")
        course.write(f"sql/expected/{name}.txt", content)
    before = course.read_files()
    assert "3 failed" in course("update", code=1).out
    assert course.read_files() == before


def test_failing_script_keeps_its_golden_and_page(course):
    scripts = {
        "01": "--| name: n\nSELECT 1 n; FROM 'gone.csv'; SELECT 2;",
        "02": "--| maks: a\nSELECT 1",
        "03": "SELECT 'é'".encode("cp1252"),
        "04": "--| needs: a_package_that_is_absent\nSELECT 1",
        "05": "--| needs: network\nLOAD httpfs",
        "06": ".read sql/lib/gone.sql",
    }
    for name in scripts:
        course.write(f"sql/{name}.sql", "--| name: n\nSELECT 7 n")
    course.write("lessons/01.md", PAGE)
    course("update")
    for name, script in scripts.items():
        course.write(f"sql/{name}.sql", script)
    before = course.read_files()
    assert "gone.csv" in course("update", "01", code=1).out
    course("update", code=2)
    assert course.read_files() == before


def test_check_writes_nothing(course):
    course.write("sql/01.sql", "COPY (SELECT 1) TO 'out/a.csv';\n--| name: n\nSELECT 1 n")
    course.write("python/02.py", "open('here.txt', 'w').close()")
    course.write("sql/expected/gone.txt", "fileslab golden 1, DuckDB 2.0.1\n")
    course.write("lessons/01.md", PAGE)
    before = course.read_files(), set(course.root.rglob("*"))
    course("check", code=1)
    assert (course.read_files(), set(course.root.rglob("*"))) == before


def test_input_changes_are_isolated_from_course_and_later_scripts(course):
    course.write("data/a.csv", "n\n1\n")
    course.write("data/deep/b.csv", "n\n2\n")
    mutating_scripts = [
        ("sql", OVERWRITE_DATA_SQL),
        ("sql", "COPY (SELECT 9 n) TO 'data/a.csv' (USE_TMP_FILE false)"),
        ("sql", "COPY (SELECT 9 n) TO 'data/deep/new.csv'; COPY (SELECT 9) TO 'top.csv'"),
        ("python", "import shutil; shutil.rmtree('data'); shutil.rmtree('out')"),
        ("python", "import os; os.remove('data/a.csv'); os.mkdir('data/a.csv')"),
        ("python", "import os; os.rename('data/deep', 'data/other')"),
        ("python", "import os; os.chmod('data/a.csv', 0o444); open('out/x', 'w').close()"),
    ]
    probe_sql = "SELECT filename, hex(content) FROM read_blob('**') ORDER BY ALL"
    probe_names = [
        f"{index}-probe-{copy}" for index in range(len(mutating_scripts)) for copy in "ab"
    ]
    for index, (directory, script) in enumerate(mutating_scripts):
        course.write(f"{directory}/{index}-mutate.{'sql' if directory == 'sql' else 'py'}", script)
    for name in probe_names:
        course.write(f"sql/{name}.sql", probe_sql)
    before = course.read_files()
    course("update")
    course("check")
    output = course("run", *range(len(mutating_scripts))).out
    assert course.read_files().items() >= before.items()
    assert {path for path in course.read_files() if path.startswith("data/")} < set(before)
    [golden] = {course.read(f"sql/expected/{name}.txt") for name in probe_names}
    assert "6E0A310A" in golden
    assert output.count(golden[golden.index("┌") :]) == len(probe_names)


def test_sql_cannot_write_to_course_directory(course):
    course.write("data/a.csv", "n\n1\n")
    data_directory = (course.root / "data").as_posix()
    attempts = [
        f"COPY (SELECT 1) TO '{data_directory}/a.csv'",
        OVERWRITE_DATA_SQL.replace("'data'", f"'{data_directory}'"),
        OVERWRITE_DATA_SQL.replace("'data'", "'..'"),
        OVERWRITE_DATA_SQL.replace("'data'", "'out/../..'"),
        f"ATTACH '{data_directory}/a.db'",
        f"EXPORT DATABASE '{data_directory}'",
        f"SET enable_external_access = true; COPY (SELECT 1) TO '{data_directory}/a.csv'",
        f"SET allowed_directories = ['{data_directory}']; "
        f"COPY (SELECT 1) TO '{data_directory}/a.csv'",
        f"SET profiling_output = '{data_directory}/a.csv'; "
        "SET enable_profiling = 'query_tree'; SELECT 1",
        f"SET log_query_path = '{data_directory}/a.csv'; SELECT 1",
        f"CALL enable_logging(storage = 'file', storage_path = '{data_directory}'); SELECT 1",
    ]
    for index, attempt in enumerate(attempts):
        course.write(f"sql/{index}.sql", attempt)
    before = course.read_files()
    course("update", code=1)
    assert {
        path: data for path, data in course.read_files().items() if "/expected/" not in path
    } == before
    assert not any(f"sql/expected/{index}.txt" in course.read_files() for index in range(8))


def test_shell_command_is_rejected_with_line_number_and_not_run(course):
    course.write("data/a.csv", "n\n1\n")
    sentinel_path = (course.root / "ran.txt").as_posix()
    course.write("sql/01.sql", f"SELECT 1;\n.shell echo > {sentinel_path}\n.shell rm -rf data\n")
    before = course.read_files()
    for command in ("run", "check", "update"):
        assert "sql/01.sql:2  .shell is not allowed" in course(command, "01", code=2).text
    assert course.read_files() == before


def test_update_rewrites_only_changed_entry(course):
    script = "--| mask: m\nSELECT 1 AS m, 0.3e0 AS x;\nSELECT 41 AS n;"
    course.write("sql/01.sql", script)
    course("update")
    golden = course.read("sql/expected/01.txt")
    course.edit("sql/01.sql", "1 AS m, 0.3e0", "22222 AS m, 0.1e0 + 0.2e0")
    course("update")
    assert course.read("sql/expected/01.txt") == golden
    course.edit("sql/01.sql", "41", "42")
    course("update")
    assert course.read("sql/expected/01.txt") == golden.replace("41", "42")


@pytest.mark.parametrize("path", ["lessons/01.md", "sql/expected/01.txt", "sql/expected/gone.txt"])
def test_update_preserves_concurrent_edit(course, path):
    course.write("sql/01.sql", "--| name: n\nSELECT 1 n")
    course.write("lessons/01.md", PAGE)
    for name in ("01", "gone"):
        course.write(f"sql/expected/{name}.txt", "fileslab golden 1, DuckDB 2.0.1\n")
    # --review checks every file before its first prompt.
    with subprocess.Popen(
        [*COMMAND, "update", "--review"],
        cwd=course.root,
        env=build_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        output = b""
        while b"[q]uit?" not in output:
            output += (byte := process.stdout.read(1))
            assert byte, output
        course.write(path, edited_text := course.read(path) + "\nSaved meanwhile.\n")
        report = process.communicate(b"a\n" * 5, timeout=300)[0].decode()
    assert course.read(path) == edited_text
    assert process.returncode == 1
    assert f"{path}  changed while fileslab was running" in report


def create_stale_goldens(course):
    """Add 8 stale scripts to `course`; return their current and expected goldens by path."""
    for index in range(8):
        course.write(f"sql/{index}.sql", "SELECT 'was' AS v FROM range(900)")
    course("update")
    old_goldens = {
        path: data for path, data in course.read_files().items() if path.endswith(".txt")
    }
    for index in range(8):
        course.edit(f"sql/{index}.sql", "was", "now")
    return old_goldens, {path: data.replace(b"was", b"now") for path, data in old_goldens.items()}


def test_concurrent_updates_write_complete_goldens(course):
    _, new_goldens = create_stale_goldens(course)
    options = {"cwd": course.root, "env": build_environment(), "stdin": subprocess.PIPE}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    for process in [subprocess.Popen([*COMMAND, "update"], **options) for _ in range(2)]:
        assert b"Traceback" not in process.communicate(timeout=300)[0]
    assert {
        path: data for path, data in course.read_files().items() if not path.endswith(".sql")
    } == new_goldens


# Exits without cleanup just before the third new golden is renamed to its final path.
CRASHING_PROGRAM = """
import os, sys
from fileslab.cli import main

renames = []
def exit_on_third_rename(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".txt"):
        renames.append(arguments)
        if len(renames) == 3:
            os._exit(9)
sys.addaudithook(exit_on_third_rename)
main()
"""


def test_interrupted_update_writes_each_golden_atomically(course):
    old_goldens, new_goldens = create_stale_goldens(course)
    command = [sys.executable, "-c", CRASHING_PROGRAM, "update"]
    process = subprocess.run(command, cwd=course.root, input=b"", capture_output=True, timeout=300)
    assert process.returncode == 9
    files_after_crash = course.read_files()
    assert [files_after_crash[path] for path in sorted(old_goldens)] == [
        (new_goldens if index < 2 else old_goldens)[path]
        for index, path in enumerate(sorted(old_goldens))
    ]
    course("update")
    assert course.read_files().items() >= new_goldens.items()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows links only to administrators")
def test_writes_do_not_follow_symlinks_to_inputs(course):
    course.write("data/a.csv", "n\n1\n")
    course.write("shared/b.csv", "n\n2\n")
    (course.root / "data/linked").symlink_to(course.root / "shared")
    (course.root / "out").mkdir()
    (course.root / "out/a.csv").symlink_to(course.root / "data/a.csv")
    course.write(
        "sql/01.sql",
        f"FROM 'data/linked/b.csv'; {OVERWRITE_DATA_SQL} COPY (SELECT 9) TO 'out/a.csv'",
    )
    course("run", "01")
    assert (course.read("data/a.csv"), course.read("shared/b.csv")) == ("n\n1\n", "n\n2\n")


def test_init_overwrites_nothing(course):
    course.write("full/README.md", "Mine.\n")
    course.write("hidden/.gitignore", "mine\n")
    course.write("file", "Mine.\n")
    before = course.read_files()
    for arguments in ["full"], ["hidden", "--empty"], ["file"]:
        assert "not an empty directory" in course("init", *arguments, code=2).err
    assert course.read_files() == before
