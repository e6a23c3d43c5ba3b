"""Temporary courses, and interleaved timing of commands."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median

MAX_ROUNDS = 15
CORE_COUNT = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
FILESLAB = str(Path(sysconfig.get_path("scripts")) / "fileslab")
CHECK_COMMAND = [FILESLAB, "check"]
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHONDONTWRITEBYTECODE", "GITHUB_"))
} | {"DUCKDB_AGENT_MODE": "0"}


@dataclass(frozen=True)
class Command:
    directory: Path
    arguments: Sequence[str]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""
    run_count: int = 1


@dataclass(frozen=True)
class ResultRow:
    label: str
    measured: float
    reference_label: str
    reference: float
    run_count: int
    unit: str = "s"

    def format_cells(self) -> list[str]:
        ratio, digits = self.measured / self.reference, 3 if self.unit == "s" else 0
        measured, reference = (
            f"{value:.{digits}f} {self.unit}" for value in (self.measured, self.reference)
        )
        return [
            self.label,
            measured,
            self.reference_label,
            reference,
            f"{ratio:.2f}",
            str(self.run_count),
        ]


@dataclass
class Workspace:
    """The `directory` for a section's courses, and the time budget of each comparison."""

    directory: Path
    time_budget_seconds: float
    checkouts: Sequence[Path] = ()
    """The directories of public scripts."""

    def create_course(self, files: Mapping[str, str]) -> Path:
        root = Path(tempfile.mkdtemp(dir=self.directory))
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text, encoding="utf-8")
        return root

    def copy_sample_course(self, name: str) -> Path:
        return shutil.copytree(
            Path(__file__).with_name("samples") / name, self.create_course({}) / name
        )

    def get_solution(self, root: Path, exercise: str) -> str:
        return subprocess.check_output([FILESLAB, "solution", exercise], cwd=root, encoding="utf-8")

    def compare_commands(self, *commands: Command) -> list[Measurement]:
        """Return the median measurement of each of `commands`, run in interleaved rounds.

        Runs at least one round, and more up to MAX_ROUNDS while they fit in `time_budget_seconds`.
        """
        rounds: list[list[Measurement]] = []
        elapsed = 0.0
        while not rounds or (
            len(rounds) < MAX_ROUNDS and elapsed + elapsed / len(rounds) < self.time_budget_seconds
        ):
            rounds.append([measure_command(command) for command in commands])
            elapsed += sum(measurement.seconds for measurement in rounds[-1])
        return [
            Measurement(
                median(item.seconds for item in measurements),
                median(item.megabytes for item in measurements),
                len(rounds),
            )
            for measurements in zip(*rounds, strict=True)
        ]

    def create_bundled_course(self) -> Path:
        root = self.create_course({}) / "bundled"
        measure_command(Command(self.directory, [FILESLAB, "init", str(root)]))
        return root


def measure_command(command: Command) -> Measurement:
    """Run `command` with an empty cache, and return its time and peak memory, or exit."""
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as cache_directory:
        start = time.perf_counter()
        process = subprocess.Popen(
            command.arguments,
            cwd=command.directory,
            env=ENVIRONMENT | {"FILESLAB_CACHE": cache_directory},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            tail = log.read().decode(errors="replace")[-3000:]
            sys.exit(f"{shlex.join(command.arguments)} failed:\n{tail}")
    return Measurement(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def prepare_check(root: Path) -> Command:
    """Write the goldens of the course at `root`, and return the command that checks them."""
    measure_command(Command(root, [FILESLAB, "update"]))
    return Command(root, CHECK_COMMAND)


def find_package_directory(name: str) -> Path:
    spec = find_spec(name)
    if not spec or not spec.origin:
        sys.exit(f"package {name} is not installed. In the checkout, run: pip install -e '.[test]'")
    return Path(spec.origin).parent
