"""On an exceeded limit or a system failure, a command exits promptly and reports the cause."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from conftest import COMMAND, build_environment, wait_until

pytestmark = pytest.mark.windows

INFINITE_QUERY = (
    "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i FROM r) SELECT count(*) FROM r;"
)
requires_signals = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows has no POSIX signals"
)
requires_rlimit = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's resource limits"
)


def parse_failures(report):
    """Return "line: title" of each failed script's only diagnostic in the JSON `report`."""
    diagnostics_by_path = {
        result["path"]: result["findings"]
        for result in json.loads(report)["results"]
        if result["findings"]
    }
    return {
        path: f"{diagnostic['line']}: {diagnostic['title']}"
        for path, [diagnostic] in diagnostics_by_path.items()
    }


def write_passing_scripts(course, *paths):
    """Write a trivial script at each of `paths`, and generate the goldens."""
    for path in paths:
        course.write(path, "SELECT 1" if path.endswith(".sql") else "print(1)")
    course("update")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def start_fileslab(course, *arguments):
    """Start fileslab with `arguments`; yield the process and its scratch directory."""
    (scratch_directory := course.root.parent / "scratch").mkdir()
    with psutil.Popen(
        [*COMMAND, *arguments],
        cwd=course.root,
        env=build_environment(**dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch_directory))),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    ) as process:
        try:
            yield process, scratch_directory
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in [*process.children(recursive=True), process]:
                    member.kill()


def run_with_rlimit(course, resource_name, limit, *arguments):
    """Run fileslab with the rlimit `resource_name` set to `limit`; return the completed process."""
    import resource

    process = subprocess.run(
        [*COMMAND, *arguments],
        cwd=course.root,
        env=build_environment(PYTHONDONTWRITEBYTECODE="1"),
        preexec_fn=lambda: resource.setrlimit(getattr(resource, resource_name), (limit, limit)),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert "Traceback" not in process.stdout + process.stderr
    return process


def test_timeout_fails_only_the_slow_scripts(course):
    write_passing_scripts(course, "sql/1.sql", "python/2.py", "sql/3.sql", "sql/4.sql")
    course.write("sql/1.sql", f"SELECT 1;\n{INFINITE_QUERY}")
    course.write("python/2.py", "print(1)\n# %%\nimport time; time.sleep(9999)")
    course.write("pyproject.toml", "[tool.fileslab]\ntimeout = 9999")
    original_files = course.read_files()
    assert parse_failures(course("check", "--json", "--timeout", "5", code=1).out) == {
        "sql/1.sql": "2: stopped after 5 s",
        "python/2.py": "3: stopped after 5 s",
    }
    course.write("pyproject.toml", "[tool.fileslab]\ntimeout = 0.5")
    for command in ("update", "run"):
        assert "stopped after 0.5 s" in course(command, "1", code=1).out
    assert course.read_files()["sql/expected/1.txt"] == original_files["sql/expected/1.txt"]
    for seconds in ("0", "nan"):
        assert "--timeout" in course("check", "--timeout", seconds, code=2).err


def test_oversized_scripts_and_results_are_rejected(course):
    write_passing_scripts(course, "sql/fine.sql")
    course.write("sql/script.sql", b"-- " + b"x" * 10_000_000)
    course.write("sql/statements.sql", "FROM t;" * 100_001)
    course.write("sql/cell.sql", "SELECT repeat('x', 1000001)")
    course.write(
        "sql/last-cell.sql", "SELECT repeat('x', if(range = 4999, 1e7, 1)::INT) FROM range(5000)"
    )
    course.write("sql/result.sql", "SELECT repeat('x', 200000) FROM range(600)")
    # Each file reads the next one twice.
    course.write("sql/doubling.sql", ".read sql/lib/0.sql")
    for index in range(40):
        course.write(
            f"sql/lib/{index}.sql", f".read sql/lib/{index + 1}.sql\n" * 2 if index < 39 else ""
        )
    failures = parse_failures(course("check", "--json", code=2).out)
    assert len(failures) == 6
    assert {path: title for path, title in failures.items() if "limit of" not in title} == {}


@requires_rlimit
@pytest.mark.parametrize("memory_mb", [400, 100_000], ids=["configured-limit", "system-limit"])
def test_allocation_over_limit_fails_only_its_script(course, memory_mb):
    write_passing_scripts(course, "sql/1.sql", "python/2.py", "sql/3.sql")
    course.write("pyproject.toml", f"[tool.fileslab]\nmemory_mb = {memory_mb}")
    course.write("sql/1.sql", "SELECT len(list(repeat('x', 10000) || range)) FROM range(1000000)")
    course.write("python/2.py", "import time\nheld = b'x' * 700_000_000\ntime.sleep(30)")
    if memory_mb > 400:
        course.write("python/2.py", "held = b'x' * 7_000_000_000")
    process = run_with_rlimit(course, "RLIMIT_DATA", 1_000_000_000, "check", "--json")
    results = json.loads(process.stdout)["results"]
    assert [result["status"] for result in results] == ["failed", "failed", "passed"]
    for result in results[:2]:
        assert "memory" in json.dumps(result["findings"]).lower()


def test_large_result_stays_within_memory_limit(course):
    course.write("pyproject.toml", "[tool.fileslab]\nmemory_mb = 400")
    course.write("sql/01.sql", "SELECT i, repeat('x', 300) || i FROM range(2000000) t(i)")
    course("update", "--timeout", "500")
    assert "2000000 rows" in course.read("sql/expected/01.txt")


def test_killed_worker_fails_only_its_script(course):
    write_passing_scripts(course, "sql/1.sql", "python/2.py", "sql/3.sql", "sql/4.sql", "sql/5.sql")
    # In a virtual environment on Windows, a launcher process is the script's direct parent.
    worker_expression = (
        "next(p for p in psutil.Process().parents() if 'cell_runner' not in str(p.cmdline()))"
    )
    course.write("python/2.py", f"\nimport psutil\n{worker_expression}.kill()")
    [(path, title)] = parse_failures(course("check", "--json", code=1).out).items()
    assert path == "python/2.py"
    assert "crashed or was killed" in title


def write_blocking_script(course, language):
    """Write a script in `language` that creates out/started and then blocks."""
    sleep_command = "[sys.executable, '-c', 'import time; time.sleep(999)']"
    if language == "sql":
        course.write(
            "sql/1.sql", f"--| needs: server\nCOPY (SELECT 1) TO 'out/started';{INFINITE_QUERY}"
        )
    else:
        spawn_code = f"import subprocess, sys\nchild = subprocess.Popen({sleep_command})\n"
        course.write("python/1.py", f"{spawn_code}open('out/started', 'w').close()\nchild.wait()")


def wait_for_descendants(process, scratch_directory):
    """Wait for out/started in `scratch_directory`, and return the descendants of `process`."""
    wait_until(lambda: list(scratch_directory.glob("*/*/*/out/started")))
    return process.children(recursive=True)


@requires_signals
@pytest.mark.parametrize(
    ("command", "language", "signal_name", "exit_code"),
    [
        ("check", "sql", "SIGINT", 130),
        ("update", "sql", "SIGINT", 130),
        ("run", "python", "SIGINT", 130),
        ("update", "python", "SIGTERM", 143),
    ],
)
def test_signal_cleans_up_processes_and_files(course, command, language, signal_name, exit_code):
    write_blocking_script(course, language)
    course.write("sql/2.sql", "SELECT 1")
    original_files = course.read_files()
    with start_fileslab(course, command, "1", "2", "--timeout", "999") as (
        process,
        scratch_directory,
    ):
        descendants = wait_for_descendants(process, scratch_directory)
        process.send_signal(getattr(signal, signal_name))
        report = process.communicate(timeout=60)[0]
    assert process.returncode == exit_code
    assert "Traceback" not in report
    wait_until(lambda: not any(map(is_alive, descendants)))
    assert list(scratch_directory.iterdir()) == []
    assert course.read_files() == original_files


@requires_signals
def test_repeated_sigint_cleans_up_processes_and_files(course):
    write_blocking_script(course, "sql")
    with start_fileslab(course, "check", "--timeout", "999") as (process, scratch_directory):
        descendants = wait_for_descendants(process, scratch_directory)
        for _ in range(100):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGINT)
            time.sleep(0.002)
        assert "Traceback" not in process.communicate(timeout=60)[0]
    wait_until(lambda: not any(map(is_alive, descendants)))
    assert list(scratch_directory.iterdir()) == []


@requires_signals
def test_sigint_during_worker_startup_prints_no_traceback(course):
    course.write("sql/1.sql", "SELECT 1")
    # A second thread makes the pool spawn its workers, as it does on macOS. Each blocks at startup.
    course.write(
        "../site/sitecustomize.py",
        """
        import os, signal, sys, threading, time
        if "--multiprocessing-fork" in sys.orig_argv:
            time.sleep(2)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.5)
            os.kill(os.getppid(), signal.SIGINT)
            time.sleep(60)
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        """,
    )
    env = build_environment(PYTHONPATH=str(course.root.parent / "site"))
    options = {"cwd": course.root, "env": env, "encoding": "utf-8", "timeout": 60}
    process = subprocess.run([*COMMAND, "check"], capture_output=True, **options)
    assert (process.returncode, process.stderr) == (130, "fileslab: interrupted\n")


@pytest.mark.parametrize("language", ["sql", "python"])
def test_workers_exit_by_timeout_when_parent_is_killed(course, language):
    write_blocking_script(course, language)
    # On Windows a worker exits as soon as the pool does, and it can take seconds to start.
    seconds = "999" if sys.platform == "win32" else "4"
    with start_fileslab(course, "check", "--timeout", seconds) as (process, scratch_directory):
        descendants = wait_for_descendants(process, scratch_directory)
        process.kill()
        process.wait()
    try:
        deadline = time.monotonic() + 30
        wait_until(lambda: not any(map(is_alive, descendants)) or time.monotonic() > deadline)
        assert [descendant.cmdline() for descendant in descendants if is_alive(descendant)] == []
    finally:
        for descendant in filter(is_alive, descendants):
            descendant.kill()


@requires_signals
def test_orphaned_subprocess_of_cell_is_killed(course):
    sleep_command = "[sys.executable, '-c', 'import time; time.sleep(999)']"
    code = f"import subprocess, sys\nchild = subprocess.Popen({sleep_command})\n"
    course.write("python/1.py", f"{code}open('out/pid', 'w').write(str(child.pid))")
    course("run", "1")
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(course.read("out/pid")))
        if is_leaked := is_alive(child) and "time.sleep(999)" in child.cmdline()[-1]:
            child.kill()
        assert not is_leaked


def test_conflict_markers_are_reported_and_fixed_by_update(course):
    write_passing_scripts(course, "sql/1.sql", "sql/2.sql")
    golden = course.read("sql/expected/1.txt")
    conflict = "<<<<<<< HEAD\n{0}=======\n{0}>>>>>>> other\n"
    row = golden.splitlines(keepends=True)[7]
    course.edit("sql/expected/1.txt", row, conflict.format(row))
    course.write("sql/expected/2.txt", conflict.format(golden))
    report = course("check", code=1).out
    assert "sql/expected/1.txt:8  has merge-conflict markers" in report
    assert "sql/expected/2.txt:1  has merge-conflict markers" in report
    course("update")
    assert course.read("sql/expected/1.txt") == course.read("sql/expected/2.txt") == golden


def test_circular_read_is_reported(course):
    course.write("sql/1.sql", ".read sql/1.sql")
    course.write("sql/2.sql", ".read sql/lib/a.sql")
    course.write("sql/lib/a.sql", "\n.read sql/lib/../2.sql")
    message = "circular .read:"
    assert parse_failures(course("check", "--json", code=2).out) == {
        "sql/1.sql": f"1: {message} sql/1.sql -> sql/1.sql",
        "sql/2.sql": f"2: {message} sql/2.sql -> sql/lib/a.sql -> sql/2.sql",
    }


def test_directory_at_golden_path_fails_only_its_script(course):
    write_passing_scripts(course, "sql/1.sql", "sql/2.sql")
    (course.root / "sql/expected/1.txt").unlink()
    course.write("sql/expected/1.txt/mine", "")
    course.edit("sql/2.sql", "1", "42")
    assert "sql/expected/1.txt" in course("update", code=None).text
    assert "42" in course.read("sql/expected/2.txt")


@pytest.fixture
def mount_runner(course):
    """A function that runs fileslab in a private mount namespace, after `setup_command`."""
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    probe = [*unshare, f"mount -t tmpfs none '{course.root}'"]
    if sys.platform != "linux" or not shutil.which("unshare") or subprocess.call(probe):
        pytest.skip("needs Linux's user namespaces, to mount a disk that is small or read-only")

    def run_with_mounts(setup_command, *arguments, teardown_command=":", **env):
        script = f'{setup_command} && cd "$PWD" && "$@"; code=$?; {teardown_command}; exit $code'
        options = {"cwd": course.root, "env": build_environment(**env), "encoding": "utf-8"}
        command = [*unshare, script, "sh", *COMMAND, *arguments]
        process = subprocess.run(command, capture_output=True, timeout=300, **options)
        assert "Traceback" not in process.stdout + process.stderr
        return process.returncode, process.stdout + process.stderr

    return run_with_mounts


def test_read_only_course_passes_check_and_reports_write_errors(course, mount_runner):
    write_passing_scripts(course, "sql/1.sql")
    course.write("sql/2.sql", "COPY (SELECT 1) TO 'out/a.csv'")
    mount_read_only = 'mount --bind -o ro "$PWD" "$PWD"'
    assert mount_runner(mount_read_only, "check", "1")[0] == 0
    for command in ("update", "run"):
        code, text = mount_runner(mount_read_only, command, "2")
        assert code in (1, 2)
        assert "Read-only file system" in text


def test_full_disk_is_reported_and_golden_is_preserved(course, mount_runner):
    write_passing_scripts(course, "sql/1.sql")
    course.write("sql/1.sql", "SELECT repeat('x', 200) FROM range(900)")
    mount_small_disk = "cp sql/expected/1.txt . && mount -t tmpfs -o size=16k none sql/expected"
    teardown_command = "ls -A sql/expected > ../left; cmp 1.txt sql/expected/1.txt >> ../left"
    code, text = mount_runner(
        f"{mount_small_disk} && cp 1.txt sql/expected", "update", teardown_command=teardown_command
    )
    assert code == 1
    assert "sql/expected/1.txt  can't be written: No space left on device" in text
    assert course.read("../left") == "1.txt\n"


def test_full_scratch_disk_is_reported(course, mount_runner):
    course.write("data/big.csv", "n\n" * 100_000)
    course.write("sql/1.sql", "SELECT 1")
    (scratch_directory := course.root.parent / "scratch").mkdir()
    original_files = course.read_files()
    code, text = mount_runner(
        "mount -t tmpfs -o size=64k none ../scratch", "update", TMPDIR=str(scratch_directory)
    )
    assert code in (1, 2)
    assert "No space left on device" in text
    assert course.read_files() == original_files


def test_inputs_reach_duckdb_byte_for_byte(course):
    text = "name\nZoë\n"
    contents_by_name = {
        "bom.csv": text.encode("utf-8-sig"),
        "crlf.csv": text.replace("\n", "\r\n").encode(),
        "cp1252.csv": text.encode("cp1252"),
        "utf-16.csv": text.encode("utf-16"),
        "every-byte.bin": bytes(range(256)),
    }
    for name, data in contents_by_name.items():
        course.write(f"data/{name}", data)
    course.write("sql/1.sql", "SELECT filename || ' ' || hex(content) FROM read_blob('data/*')")
    output = course("run", "1").out
    assert all(
        f"data/{name} {data.hex().upper()} " in output for name, data in contents_by_name.items()
    )
