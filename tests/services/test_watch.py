"""`check --watch` reruns exactly the files that a change affects."""

import queue
import re
import signal
import subprocess
import sys
import threading
import time

import duckdb
import pytest
from conftest import COMMAND, build_environment

pytestmark = pytest.mark.windows

TIMEOUT_SECONDS = 20 if sys.platform == "linux" else 60


def format_value_line(reference, text=""):
    return f"Saw <!-- fileslab: value {reference} -->{text}<!-- /fileslab -->\n"


class Watcher:
    def __init__(self, course, names):
        self.lines = queue.SimpleQueue()
        self.process = subprocess.Popen(
            [*COMMAND, "check", "--watch", *names],
            cwd=course.root,
            env=build_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        threading.Thread(target=self._read_output, daemon=True).start()

    def _read_output(self):
        for line in self.process.stdout:
            self.lines.put(line)

    def read_until(self, expected_text):
        """Return the output up to and including the line that completes `expected_text`."""
        text = ""
        while expected_text not in text:
            assert text.count("Watching for saves") < 50, text
            try:
                text += self.lines.get(timeout=TIMEOUT_SECONDS)
            except queue.Empty:
                raise AssertionError(f"no {expected_text!r} in:\n{text}") from None
        assert "Traceback" not in text
        return text

    def wait_for_run(self, expected_text):
        """Wait for the run that prints `expected_text` to end; return the paths reported."""
        text = self.read_until(expected_text) + self.read_until("Watching for saves")
        return set(re.findall(r"(?m)^(?:ok  |FAIL|skip) (\S+)", text))


@pytest.fixture
def watcher_factory(course):
    course.write("data/a.csv", "n\n1\n")
    course.write("data/b.csv", "n\n2\n")
    course.write("sql/01.sql", "--| name: n\nFROM 'data/a.csv';\n")
    course.write("sql/02.sql", ".read sql/lib/two.sql\n")
    course.write("sql/lib/two.sql", "--| name: n\nFROM 'data/b*.csv';\n")
    course.write("lessons/one.md", format_value_line("01#n"))
    course.write("lessons/fr/two.md", format_value_line("02#n"))
    watchers = []

    def start_watcher(*names):
        course("update")
        watchers.append(Watcher(course, names))
        watchers[0].wait_for_run("0 failed")
        return watchers[0]

    yield start_watcher
    for watcher in watchers:
        watcher.process.terminate()
        watcher.process.wait()


def retry_on_permission_error(action):
    """Return `action()`, retrying because Windows can't replace or remove an open file."""
    for _ in range(200):
        try:
            return action()
        except PermissionError:
            time.sleep(0.05)
    return action()


def save_atomically(course, path, text):
    """Write `text` to a hidden temporary file and rename it to `path`, as editors do."""
    temporary_path = course.root / ".draft"
    temporary_path.write_bytes(text.encode())
    retry_on_permission_error(lambda: temporary_path.replace(course.root / path))


SCRIPT_01_PATHS, SCRIPT_02_PATHS = (
    {"sql/01.sql", "lessons/one.md"},
    {"sql/02.sql", "lessons/fr/two.md"},
)


def test_save_reruns_only_affected_files(course, watcher_factory):
    watcher = watcher_factory()
    original_files = course.read_files()
    for path, text, affected_paths in [
        ("sql/01.sql", "--| name: n\nSELECT 5::BIGINT AS n;\n", SCRIPT_01_PATHS),
        ("sql/lib/two.sql", "--| name: n\nSELECT 5::BIGINT AS n;\n", SCRIPT_02_PATHS),
        ("data/a.csv", "n\n5\n", SCRIPT_01_PATHS),
        ("data/b.csv", "n\n5\n", SCRIPT_02_PATHS),
        ("lessons/fr/two.md", format_value_line("02#n", 5), {"lessons/fr/two.md"}),
    ]:
        save_atomically(course, path, text)
        assert watcher.wait_for_run(f"{len(affected_paths)} failed") == affected_paths, path
        save_atomically(course, path, original_files[path].decode())
        assert watcher.wait_for_run("4 passed, 0 failed") == affected_paths, path
    assert course.read_files() == original_files


def test_watch_detects_created_and_deleted_files_and_concurrent_update(course, watcher_factory):
    watcher = watcher_factory()
    course.write("sql/03.sql", "SELECT 3;")
    watcher.wait_for_run("has no golden")
    course.write("lessons/de/new.md", format_value_line("01#n", 9))
    watcher.wait_for_run("4 passed, 2 failed")
    course("update")
    watcher.wait_for_run("6 passed, 0 failed")
    retry_on_permission_error((course.root / "sql/03.sql").unlink)
    watcher.wait_for_run("this golden has no script")
    retry_on_permission_error((course.root / "sql/expected/03.txt").unlink)
    watcher.wait_for_run("5 passed, 0 failed")


def test_watch_recovers_from_invalid_scripts_pages_and_settings(course, watcher_factory):
    watcher = watcher_factory()
    for path, text, expected_text in [
        ("sql/01.sql", "--| nmae: n\nSELECT 1;", "sql/01.sql:1"),
        ("lessons/one.md", "<!-- /fileslab -->\n", "closes nothing"),
        ("pyproject.toml", "[tool.fileslab]\nnonsense = 1\n", "nonsense"),
    ]:
        original_text = course.read_files().get(path, b"").decode()
        save_atomically(course, path, text)
        watcher.read_until(expected_text)
        save_atomically(course, path, original_text)
        watcher.wait_for_run("4 passed, 0 failed")


def test_save_during_run_triggers_rerun(course, watcher_factory):
    course.write("python/03.py", "print(3)\n")
    watcher = watcher_factory()
    temporary_path, data_path = str(course.root / "draft"), str(course.root / "data/a.csv")
    course.write("draft", "n\n77\n")
    saving_script = (
        f"import os\nif os.path.exists({temporary_path!r}):\n"
        f"    os.replace({temporary_path!r}, {data_path!r})\n"
    )
    save_atomically(course, "python/03.py", saving_script)
    watcher.wait_for_run("expected 1, got 77")


def test_page_fails_when_its_exercise_is_renumbered(course, watcher_factory):
    exercise = "--| exercise: 3.1\n--| task: Show `n`.\n--| hint: FROM\nFROM 'data/a.csv';\n"
    course.write("data/grading/a.csv", "n\n8\n")
    course.write("sql/03.sql", exercise)
    course.write("lessons/three.md", "<!-- fileslab: exercise 3.1 -->\n<!-- /fileslab -->\n")
    watcher = watcher_factory()
    save_atomically(course, "sql/03.sql", exercise.replace("3.1", "3.2"))
    watcher.wait_for_run("there is no exercise 3.1")


def test_masks_are_recomputed_when_missing_file_is_created(course, watcher_factory):
    with duckdb.connect() as connection:
        connection.execute(f"COPY (SELECT 3 AS n) TO '{course.root}/data/a.parquet'")
    script = "SELECT sum(total_compressed_size) AS bytes FROM parquet_metadata('data/a.parquet');"
    course.write("sql/03.sql", script)
    watcher = watcher_factory("03")
    save_atomically(course, "sql/03.sql", script.replace("a.parquet", "b.parquet"))
    watcher.wait_for_run("IO Error")
    retry_on_permission_error(
        lambda: (course.root / "data/a.parquet").rename(course.root / "data/b.parquet")
    )
    watcher.wait_for_run("1 passed, 0 failed")


# Simulates watchdog on other platforms: macOS emits no directory events for a non-recursive
# watch, and Windows emits a modification event when a file is read.
WATCHDOG_SITECUSTOMIZE = """
import sys, threading, time
from watchdog.events import FileModifiedEvent, FileSystemEventHandler

dispatch, handlers = FileSystemEventHandler.dispatch, set()

def filtered(handler, event):
    handlers.add(handler)
    if not event.is_directory:
        dispatch(handler, event)

def report_reads():
    while True:
        time.sleep(0.05)
        for handler in list(handlers):
            dispatch(handler, FileModifiedEvent({read!r}))

if "--watch" in sys.orig_argv:
    FileSystemEventHandler.dispatch = filtered
    threading.Thread(target=report_reads, daemon=True).start()
"""


def test_watch_detects_new_directory_and_ignores_read_events(course, watcher_factory, monkeypatch):
    course.write(
        "../site/sitecustomize.py",
        WATCHDOG_SITECUSTOMIZE.format(read=str(course.root / "sql/02.sql")),
    )
    monkeypatch.setenv("PYTHONPATH", str(course.root.parent / "site"))
    watcher = watcher_factory()
    course.write("python/03.py", "print(1)")
    assert watcher.wait_for_run("has no golden") == {"python/03.py"}


@pytest.mark.parametrize(
    "query",
    [
        "FROM read_csv($$data/a.csv$$)",
        "SET VARIABLE f = (SELECT file FROM 'data/list.csv'); FROM read_csv(getvariable('f'))",
    ],
)
def test_watch_tracks_dollar_quoted_and_computed_data_paths(course, watcher_factory, query):
    course.write("data/list.csv", "file\ndata/a.csv\n")
    course.write("sql/03.sql", query)
    watcher = watcher_factory("03")
    save_atomically(course, "data/a.csv", "n\n77\n")
    watcher.wait_for_run("expected 1, got 77")


def test_renamed_directory_is_checked(course, watcher_factory):
    (course.root / "lessons").rename(course.root / "drafts")
    watcher = watcher_factory()
    (course.root / "drafts").rename(course.root / "lessons")
    assert watcher.wait_for_run("is empty") == {"lessons/one.md", "lessons/fr/two.md"}


def test_filtered_watch_ignores_stale_results_of_other_scripts(course, watcher_factory):
    course.write("lessons/one.md", format_value_line("01#n") + format_value_line("02#n"))
    watcher = watcher_factory("01")
    save_atomically(
        course, "lessons/one.md", format_value_line("01#n", 0) + format_value_line("02#n", 2)
    )
    watcher.wait_for_run("1 failed")
    save_atomically(course, "data/b.csv", "n\n5\n")
    save_atomically(
        course, "lessons/one.md", format_value_line("01#n", 7) + format_value_line("02#n", 5)
    )
    text = watcher.read_until("the page says 7") + watcher.read_until("Watching for saves")
    assert "the script gives 2" not in text


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C needs a console on Windows")
def test_sigint_exits_with_code_130(watcher_factory):
    watcher = watcher_factory()
    watcher.process.send_signal(signal.SIGINT)
    watcher.read_until("interrupted")
    assert watcher.process.wait(TIMEOUT_SECONDS) == 130
