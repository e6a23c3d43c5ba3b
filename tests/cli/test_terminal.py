"""`learn`, `run --step`, `read` and `shell`, tested in a real 80x24 pseudo-terminal."""

import os
import re
import signal
import sys
import time
from contextlib import suppress

import pytest
from conftest import COMMAND, Course, build_environment

if sys.platform == "win32":
    pytest.skip("pexpect has no pseudo-terminal on Windows", allow_module_level=True)

import termios

import pexpect
import pyte

TIMEOUT_SECONDS = 60
INFINITE_QUERY = "WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL FROM r) SELECT max(id) AS id FROM r"
IDS_QUERY, COUNT_QUERY = "SELECT id FROM runs", "SELECT count(*) AS n FROM runs"
KEY_HELP = "q quit"


class Terminal:
    def __init__(self, course, *arguments, **env):
        self.screen = pyte.HistoryScreen(80, 24, history=10_000)
        self.stream = pyte.ByteStream(self.screen)
        environment = build_environment(TERM="xterm", PAGER="cat", DUCKDB_AGENT_MODE="0") | env
        environment = {
            name: value for name, value in environment.items() if name not in ("COLUMNS", "LINES")
        }
        self.child = pexpect.spawn(
            COMMAND[0],
            [*COMMAND[1:], *arguments],
            cwd=course.root,
            env=environment,
            dimensions=(24, 80),
        )
        # The DuckDB CLI sends terminal queries and blocks until it gets the responses.
        self.screen.write_process_input = self.child.send
        self.send = self.child.send

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def text_with_scrollback(self):
        """The scrollback lines, followed by the visible lines."""
        scrollback = (
            "".join(row[column].data for column in range(80)).rstrip()
            for row in self.screen.history.top
        )
        return "\n".join([*scrollback, self.text])

    def wait_until(self, condition):
        """Read output until `condition()` is true; fail on EOF or after TIMEOUT_SECONDS."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline and not self.child.eof(), self.text
            with suppress(pexpect.TIMEOUT, pexpect.EOF):
                self.stream.feed(self.child.read_nonblocking(65536, 0.05))
        assert "Traceback" not in self.text_with_scrollback

    def wait_for_text(self, *substrings, without=None):
        """Wait until the screen contains all `substrings` and does not contain `without`."""
        self.wait_until(
            lambda: (
                all(substring in self.text for substring in substrings)
                and not (without and without in self.text)
            )
        )

    def wait_for_exit(self):
        """Return the child's exit code, asserting that it restored the terminal modes."""
        self.wait_until(self.child.eof)
        local_flags = termios.tcgetattr(self.child.child_fd)[3]
        assert local_flags & termios.ECHO and local_flags & termios.ICANON, (
            "the terminal is left in raw mode"
        )
        assert not self.screen.cursor.hidden
        return self.child.wait()


@pytest.fixture
def spawn_terminal():
    terminals = []

    def spawn(*arguments, **env):
        terminals.append(Terminal(*arguments, **env))
        return terminals[-1]

    yield spawn
    for terminal in terminals:
        terminal.child.close(force=True)


@pytest.fixture
def small_course(course):
    course.write("data/runs.csv", "id,team\n" + "".join(f"{index},ant\n" for index in range(1, 31)))
    course.write(
        "sql/01-start.sql",
        """\
        -- Load the runs.
        CREATE TABLE runs AS FROM 'data/runs.csv';
        SELECT 6 * 7 AS first;
        SELECT 8 * 9 AS second;
        --| exercise: 1.1
        --| task: List every `id`.
        --| hint: First nudge.
        --| hint: Second nudge.
        SELECT id FROM runs AS secret;
        --| exercise: 1.2
        --| task: Count the runs as `n`.
        --| hint: Use count.
        SELECT count(*) AS n FROM runs AS secret;
        """,
    )
    course.write("lessons/01-start.md", "# 01 Start\n\nOnce upon a table.\n")
    return course


@pytest.fixture(scope="module")
def bundled_course(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bundled")
    Course(directory)("init", "course")
    return Course(directory / "course")


def test_learn_advances_from_first_to_last_exercise(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(
        "List every id", "id, team", "id (int64)", "answers/1.1.sql", "0 of 2", KEY_HELP
    )
    assert "List every `id`" in small_course.read("answers/1.1.sql")
    small_course.write("answers/1.1.sql", "SELECT team FROM runs")
    learn.wait_for_text("Not yet", "name it AS id", KEY_HELP)
    small_course.write("answers/1.1.sql", IDS_QUERY)
    learn.wait_for_text("Solved", "1 of 2 solved", KEY_HELP)
    learn.send("n")
    learn.wait_for_text("Count the runs", KEY_HELP, without="List every id")
    small_course.write("answers/1.2.sql", COUNT_QUERY)
    learn.wait_for_text("Solved", "2 of 2 solved")
    learn.send("n")
    assert learn.wait_for_exit() == 0
    assert "Every exercise is solved" in learn.text


def test_learn_key_bindings(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(KEY_HELP, without="nudge")
    for keys, substrings, without in [
        ("h", ["First nudge", KEY_HELP], "Second nudge"),
        ("hh", ["First nudge", "Second nudge", KEY_HELP], "secret"),
        ("l", ["01 Start", "Count the runs", "Any key"], "nudge"),
        (" ", ["Second nudge", KEY_HELP], "Count the runs"),
        ("r", ["Once upon a table", "Any key"], None),
        (" ", ["List every id", KEY_HELP], "Once upon"),
        ("s", ["Show the solution?"], "secret"),
        ("n", ["List every id", KEY_HELP], "Show the solution?"),
        ("s", ["Show the solution?"], "secret"),
        ("y", ["FROM runs AS secret", KEY_HELP], None),
        ("n", ["Count the runs", KEY_HELP], "secret"),
        ("n", ["List every id", KEY_HELP], "Count the runs"),
    ]:
        learn.send(keys)
        learn.wait_for_text(*substrings, without=without)
    small_course.write("answers/1.1.sql", "SELECT id + 100 AS id FROM runs")
    learn.wait_for_text("made-up data", KEY_HELP)
    learn.send("t")
    learn.wait_for_text("List every id", "id, team", KEY_HELP, without="made-up data")
    learn.send("q")
    assert learn.wait_for_exit() == 0


def test_keys_show_expected_rows_and_constraints(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(KEY_HELP)
    learn.send("x")
    learn.wait_for_text("has 30 rows, of which the first 5", "│     5 │", without="│     6 │")
    learn.send("qd")
    learn.wait_for_text("No two rows have the same id.", "team is ant.")


def test_e_opens_editor_and_saved_answer_is_graded(small_course, spawn_terminal):
    small_course.write("my editor.py", "import sys\nopen(sys.argv[1], 'w').write(input('Type: '))")
    learn = spawn_terminal(small_course, "learn", EDITOR=f"'{sys.executable}' 'my editor.py'")
    learn.wait_for_text(KEY_HELP)
    learn.send("e")
    learn.wait_for_text("Type:")
    learn.send(IDS_QUERY + "\r")
    learn.wait_for_text("Solved", KEY_HELP)
    learn.send("q")
    assert learn.wait_for_exit() == 0


def test_missing_editor_is_reported(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn", EDITOR="no-such-editor")
    learn.wait_for_text(KEY_HELP)
    learn.send("e")
    learn.wait_for_text("editor not found: no-such-editor", "EDITOR", KEY_HELP)


@pytest.mark.parametrize("command", [["learn", "4.1"], ["shell", "4.1"]])
def test_shell_opens_with_exercise_setup(bundled_course, spawn_terminal, tmp_path, command):
    pytest.importorskip("duckdb_cli")
    shell = spawn_terminal(bundled_course, *command, HOME=str(tmp_path))
    if command[0] == "learn":
        shell.wait_for_text(KEY_HELP)
        shell.send("o")
    shell.wait_for_text("scratch copy", " D")
    shell.send("SELECT 'has ' || string_agg(file) FROM glob('out/*-fr.csv');\r")
    shell.wait_for_text("has out/runs-fr.csv ")
    shell.send(".quit\r")
    if command[0] == "learn":
        shell.wait_for_text("Any key goes back")
        shell.send(" ")
        shell.wait_for_text("Exercise 4.1", KEY_HELP)
        shell.send("q")
    assert shell.wait_for_exit() == 0


def test_shell_for_python_exercise_is_python_repl(bundled_course, spawn_terminal):
    shell = spawn_terminal(bundled_course, "shell", "8.6")
    shell.wait_for_text("after the set-up", ">>>")
    shell.send("'orders=%d' % len(con.table('orders'))\r")
    shell.wait_for_text("orders=2400")
    shell.send("exit()\r")
    assert shell.wait_for_exit() == 0


def test_long_feedback_is_scrollable(small_course, spawn_terminal):
    small_course.write("answers/1.1.sql", "SELECT id + 100 AS id FROM runs")
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text("Exercise 1.1", "Not yet", "more lines", KEY_HELP, without="Extra rows")
    learn.send("\x1b[B")
    learn.wait_for_text("Exercise 1.1", KEY_HELP, without="Not yet")
    learn.send("    ")
    learn.wait_for_text("Exercise 1.1", "Extra rows", "lines above", KEY_HELP)
    learn.send("bbbb")
    learn.wait_for_text("Not yet", KEY_HELP)


def test_unbound_keys_are_ignored(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(KEY_HELP)
    # Home, F2 and F4 are escape sequences that end in H, Q and S.
    learn.send("z\ré\x1b[A\x1b[H\x1bOQ\x1bOS")
    small_course.write("answers/1.1.sql", IDS_QUERY)
    learn.wait_for_text("Solved", KEY_HELP, without="nudge")
    learn.send("q")
    assert learn.wait_for_exit() == 0


def test_learn_detects_atomic_recreated_and_rapid_saves(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(KEY_HELP)
    answer_path, temp_path = (
        small_course.root / "answers/1.1.sql",
        small_course.root / "answers/.1.1.sql.tmp",
    )
    temp_path.write_text("SELECT id AS renamed FROM runs")
    os.replace(temp_path, answer_path)
    learn.wait_for_text("called `renamed`")
    answer_path.rename(temp_path)
    learn.send("h")
    learn.wait_for_text("First nudge")
    answer_path.write_text("SELECT id AS created FROM runs")
    learn.wait_for_text("called `created`")
    answer_path.write_bytes(IDS_QUERY.encode("utf-16"))
    learn.wait_for_text("UTF-8")
    for index in range(20):
        answer_path.write_text(f"SELECT id AS save{index} FROM runs")
    learn.wait_for_text("called `save19`")


def test_infinite_query_is_cancelled_by_next_save_or_quit(small_course, spawn_terminal):
    small_course.write("answers/1.1.sql", INFINITE_QUERY)
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text("Running")
    small_course.write("answers/1.1.sql", IDS_QUERY)
    learn.wait_for_text("Solved", without="Running")
    small_course.write("answers/1.1.sql", INFINITE_QUERY)
    learn.wait_for_text("Running")
    learn.send("q")
    assert learn.wait_for_exit() == 0


def test_learn_continues_after_query_timeout(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn", "--timeout", "3")
    learn.wait_for_text(KEY_HELP)
    small_course.write("answers/1.1.sql", INFINITE_QUERY)
    learn.wait_for_text("stopped", KEY_HELP)
    small_course.write("answers/1.1.sql", IDS_QUERY)
    learn.wait_for_text("Solved")


@pytest.mark.parametrize("is_running", [False, True], ids=["waiting", "running"])
def test_ctrl_c_restores_terminal(small_course, spawn_terminal, is_running):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(KEY_HELP)
    if is_running:
        small_course.write("answers/1.1.sql", INFINITE_QUERY)
        learn.wait_for_text("Running")
    learn.child.sendintr()
    assert learn.wait_for_exit() == 130


def test_learn_resumes_after_sigkill_without_overwriting_answers(small_course, spawn_terminal):
    existing_answer = b"-- mine\r\nSELECT 1 AS draft"
    small_course.write("answers/1.2.sql", existing_answer)
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text("List every id", KEY_HELP)
    small_course.write("answers/1.1.sql", IDS_QUERY)
    learn.wait_for_text("Solved")
    learn.child.kill(signal.SIGKILL)
    resumed = spawn_terminal(small_course, "learn")
    resumed.wait_for_text("Count the runs", "1 of 2 solved", "called `draft`")
    resumed.send("q")
    assert resumed.wait_for_exit() == 0
    assert (small_course.read("answers/1.1.sql"), small_course.read("answers/1.2.sql")) == (
        IDS_QUERY,
        existing_answer.decode(),
    )


def test_long_exercise_and_feedback_fit_screen(bundled_course, spawn_terminal):
    learn = spawn_terminal(bundled_course, "learn", "4.4")
    learn.wait_for_text("Exercise 4.4", "Write the rows", "answers/4.4.sql", KEY_HELP)
    options = "FORMAT parquet, PARTITION_BY os"
    bundled_course.write(
        "answers/4.4.sql", f"COPY (SELECT *, name AS os FROM jobs) TO 'out/failed' ({options})"
    )
    learn.wait_for_text("Exercise 4.4", "Not yet", KEY_HELP)
    learn.send("t")
    learn.wait_for_text("Exercise 4.4", "Write the rows", "Not yet", KEY_HELP)


def test_exercise_list_shows_current_exercise(bundled_course, spawn_terminal):
    learn = spawn_terminal(bundled_course, "learn", "1.1")
    learn.wait_for_text(KEY_HELP)
    learn.send("l")
    learn.wait_for_text("Any key")
    assert re.search(r"1\.1 +new", learn.text), learn.text


def test_run_step_waits_for_key_after_each_statement(small_course, spawn_terminal):
    run = spawn_terminal(small_course, "run", "01", "--step")
    run.wait_for_text("Load the runs", "Any key", without="42")
    run.send(" ")
    run.wait_for_text("42", "Any key", without="72")
    run.send("q")
    assert run.wait_for_exit() == 0
    assert "72" not in run.text_with_scrollback and "Any key" not in run.text_with_scrollback


def test_ctrl_c_exits_run_step(small_course, spawn_terminal):
    run = spawn_terminal(small_course, "run", "01", "--step")
    run.wait_for_text("Any key")
    run.child.sendintr()
    assert run.wait_for_exit() == 130


@pytest.mark.parametrize("lesson", ["02", "04", "06", "07"])
def test_read_does_not_wrap_boxes_at_80_columns(bundled_course, spawn_terminal, lesson):
    read = spawn_terminal(bundled_course, "read", lesson)
    assert read.wait_for_exit() == 0
    page = read.text_with_scrollback
    box_lines = [line for line in page.split("\n") if re.search("[│┌└├┐┘┤╭╮╰╯]", line)]
    assert len(box_lines) > 50
    assert not [line for line in box_lines if line[0] not in "│┌└├╭╰" or line[-1] not in "│┐┘┤╮╯…"]
    assert f"fileslab learn {lesson[1]}.1" in page and "Hint 1" not in page


def test_shell_has_lesson_tables_and_files_and_preserves_inputs(
    bundled_course, spawn_terminal, tmp_path
):
    pytest.importorskip("duckdb_cli")
    before = bundled_course.read("data/runs.json")
    shell = spawn_terminal(bundled_course, "shell", "04", HOME=str(tmp_path))
    shell.wait_for_text("scratch copy", " D")
    for query, expected in [
        ("SELECT 'runs=' || count(*) FROM runs;", "runs=125"),
        ("SELECT 'parts=' || count(*) FROM 'out/jobs/*/*.parquet';", "parts=315"),
        ("SELECT 'sheet=' || count(*) FROM 'out/orders-fr.csv';", "sheet=2400"),
        ("COPY (SELECT 1 AS a) TO 'data/runs.json'; SELECT 'one=' || 1;", "one=1"),
        ("COPY (SELECT 1 AS a) TO 'out/mine.csv'; SELECT 'two=' || 2;", "two=2"),
    ]:
        shell.send(query + "\r")
        shell.wait_for_text(expected)
    shell.send(".quit\r")
    assert shell.wait_for_exit() == 0
    assert bundled_course.read("data/runs.json") == before
    assert bundled_course.read("out/mine.csv") == "a\n1\n"


def test_shell_output_files_are_kept_after_sighup(small_course, spawn_terminal, tmp_path):
    pytest.importorskip("duckdb_cli")
    shell = spawn_terminal(small_course, "shell", HOME=str(tmp_path))
    shell.wait_for_text("scratch copy", " D")
    shell.send("COPY (SELECT 1 AS a) TO 'mine.csv'; SELECT 'one=' || 1;\r")
    shell.wait_for_text("one=1")
    os.killpg(shell.child.pid, signal.SIGHUP)
    shell.wait_until(shell.child.eof)
    assert small_course.read("out/mine.csv") == "a\n1\n"


def test_learn_grades_answer_saved_while_list_is_open(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(KEY_HELP)
    learn.send("l")
    learn.wait_for_text("Any key goes back")
    small_course.write("answers/1.1.sql", IDS_QUERY)
    learn.wait_for_text("Solved", KEY_HELP)


def test_learn_restores_unbuffered_input_after_suspend(small_course, spawn_terminal):
    learn = spawn_terminal(small_course, "learn")
    learn.wait_for_text(KEY_HELP)
    learn.child.kill(signal.SIGSTOP)
    # Restore canonical mode and echo, as a shell does when its foreground job stops.
    attributes = termios.tcgetattr(learn.child.child_fd)
    attributes[3] |= termios.ICANON | termios.ECHO
    termios.tcsetattr(learn.child.child_fd, termios.TCSANOW, attributes)
    learn.screen.reset()
    learn.child.kill(signal.SIGCONT)
    learn.wait_for_text(KEY_HELP)
    learn.send("h")
    learn.wait_for_text("First nudge")
