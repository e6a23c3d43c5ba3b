"""The end-to-end time of CLI commands."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from lab import (
    CORE_COUNT,
    FILESLAB,
    Command,
    ResultRow,
    Workspace,
    find_package_directory,
    measure_command,
    prepare_check,
)


def prepare_cli_loop(root: Path) -> Command:
    """Record the DuckDB CLI's output for each script in `root`; return a command that diffs it."""
    program = str(find_package_directory("duckdb_cli") / "duckdb")
    duckdb = shlex.join([program, "-cmd", "SET autoinstall_known_extensions = false"])

    def build_parallel_command(shell_command: str) -> Command:
        loop = f"ls sql/*.sql | xargs -P {CORE_COUNT} -n 1 sh -c {shlex.quote(shell_command)}"
        remove_written_files = "ls | grep -vxE 'cli|data|sql' | xargs rm -rf; mkdir out"
        return Command(root, ["sh", "-c", f"{remove_written_files}; {loop}"])

    (root / "cli" / "sql").mkdir(parents=True)
    measure_command(build_parallel_command(f'{duckdb} <"$0" >"cli/$0" 2>&1; true'))
    # Timings and the like differ from run to run. Only the time of comparing them matters here.
    return build_parallel_command(f'{duckdb} <"$0" 2>&1 | diff - "cli/$0"; true')


def keep_cli_compatible_scripts(root: Path) -> Path:
    """Delete the pages and the scripts that the DuckDB CLI can't run from `root`, and return it."""
    for file in [*root.glob("python/**/*.*"), *root.glob("lessons/*.md")]:
        file.unlink()
    for file in root.glob("sql/*.sql"):
        if "needs: server" in file.read_text(encoding="utf-8"):
            file.unlink()
    return root


def compare_with_cli_loop(workspace: Workspace, label: str, root: Path) -> ResultRow:
    """Return the time of `check` in `root`, against a parallel loop over the DuckDB CLI."""
    measured, baseline = workspace.compare_commands(
        prepare_check(root),
        prepare_cli_loop(shutil.copytree(root, workspace.create_course({}) / "cli")),
    )
    return ResultRow(
        f"`check`, {label}",
        measured.seconds,
        "the CLI in a loop",
        baseline.seconds,
        measured.run_count,
    )


def benchmark_courses(workspace: Workspace) -> Iterator[ResultRow]:
    root = keep_cli_compatible_scripts(workspace.create_bundled_course())
    yield compare_with_cli_loop(workspace, "the bundled SQL scripts that need no server", root)
    root = workspace.copy_sample_course("library")
    yield compare_with_cli_loop(workspace, "7 scripts with 64 exercises", root)


def benchmark_commands(workspace: Workspace) -> Iterator[ResultRow]:
    """Yield the time of each command on the bundled course, against importing duckdb."""
    root = workspace.create_bundled_course()
    (root / "answers").mkdir()
    (root / "answers" / "1.1.sql").write_bytes(workspace.get_solution(root, "1.1").encode())
    command_lines = ["--help", "list", "read 04", "run 04-files", "grade 1.1", "shell 04"]
    command_lines += ["check 04-files", "update 04-files", "check", "audit"]
    import_command = Command(root, [sys.executable, "-c", "import duckdb"])
    for command_line in command_lines:
        measured, baseline = workspace.compare_commands(
            Command(root, [FILESLAB, *command_line.split()]), import_command
        )
        yield ResultRow(
            f"`{command_line}`",
            measured.seconds,
            "importing duckdb",
            baseline.seconds,
            measured.run_count,
        )


def benchmark_large_result(workspace: Workspace) -> Iterator[ResultRow]:
    """Yield the time and peak memory of `check` for 10,000,000 rows, against 1,000,000 rows."""
    query = "SELECT i, i * 7919 % 10007, 'row ' || i, i / 7 FROM range({}) t(i);"
    large_course, small_course = (
        workspace.create_course({"sql/01.sql": query.format(row_count)})
        for row_count in (10**7, 10**6)
    )
    measured, baseline = workspace.compare_commands(
        prepare_check(large_course), prepare_check(small_course)
    )
    label, reference_label = "`check`, 10,000,000 rows", "1,000,000 rows"
    yield ResultRow(label, measured.seconds, reference_label, baseline.seconds, measured.run_count)
    yield ResultRow(
        f"{label}, peak memory",
        measured.megabytes,
        reference_label,
        baseline.megabytes,
        measured.run_count,
        "MB",
    )
