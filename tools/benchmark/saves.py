"""The latency from saving a file to its result, in a pseudo-terminal."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, groupby, islice
from pathlib import Path
from statistics import median
from typing import Any

from answers import load_answers
from lab import (
    ENVIRONMENT,
    FILESLAB,
    ResultRow,
    Workspace,
    find_package_directory,
)

SUMMARY_PATTERN = r"\d+ passed, \d+ failed"
EDITS = {
    "a page": ("lessons/04-files.md", "\n## ", "\n## {} "),
    "a comment": ("sql/04-files.sql", "-- Lesson", "-- {} Lesson"),
    "a query, which then fails": ("sql/04-files.sql", "LIMIT 1;", "LIMIT {};"),
    "SQL that sizes depend on": ("sql/04-files.sql", "zstd)", "zstd, COMPRESSION_LEVEL {})"),
    "a golden": ("sql/expected/04-files.txt", " 246 ", " 24{} "),
    "a data file": ("data/orders.csv", "\n1", "\n{}1"),
    "a hint": ("sql/04-exercises.sql", "hint:", "hint: {}"),
    "a solution": ("sql/04-exercises.sql", "\nSELECT ", "\nSELECT {} AS extra, "),
}


@contextmanager
def spawn_in_terminal(root: Path, *arguments: str, program: str = FILESLAB) -> Iterator[Any]:
    find_package_directory("pexpect")
    import pexpect

    child = pexpect.spawn(
        program,
        list(arguments),
        cwd=str(root),
        env=ENVIRONMENT | {"TERM": "xterm-256color", "FILESLAB_CACHE": str(root.parent / "cache")},
        encoding="utf-8",
        dimensions=(50, 120),
    )
    try:
        child.expect(r"\S")
        yield child
    except pexpect.EOF, pexpect.TIMEOUT:
        sys.exit(
            f"fileslab {' '.join(arguments)} exited or timed out before its result:\n{child.before}"
        )
    finally:
        child.close(force=True)


def measure_save_latency(child: Any, file: Path, text: str, result_pattern: str) -> float:
    """Write `text` to `file`, and return the seconds until `child` prints `result_pattern`."""
    import pexpect

    # Drain pending output, so that result_pattern can't match an earlier result.
    with suppress(pexpect.TIMEOUT):
        while True:
            child.read_nonblocking(65536, timeout=0.7)
    child.expect(r"(?s).*")
    start_time = time.perf_counter()
    file.write_text(text, encoding="utf-8")
    child.expect(result_pattern)
    return time.perf_counter() - start_time


def benchmark_saves(workspace: Workspace) -> Iterator[ResultRow]:
    round_count, root, times = 7, workspace.create_bundled_course(), dict[str, list[float]]()
    for label, seconds in chain(
        measure_watch_latencies(root, round_count), measure_learn_latencies(root)
    ):
        times.setdefault(label, []).append(seconds)
    for label, samples in times.items():
        yield ResultRow(f"save to verdict in {label}", median(samples), "200 ms", 0.2, len(samples))


def measure_watch_latencies(root: Path, round_count: int) -> Iterator[tuple[str, float]]:
    with spawn_in_terminal(root, "check", "--watch", "04") as child:
        child.expect(SUMMARY_PATTERN)
        for label, (path, old, new) in EDITS.items():
            file = root / path
            original = file.read_text(encoding="utf-8")
            if old not in original:
                sys.exit(f"{path} does not contain {old!r}; update EDITS")
            for index in range(round_count):
                # Each save has unique content, so that no cached result applies.
                text = original.replace(old, new.format(index + 4), 1)
                yield (
                    f"`check --watch`, {label}",
                    measure_save_latency(child, file, text, SUMMARY_PATTERN),
                )
            measure_save_latency(child, file, original, SUMMARY_PATTERN)


def measure_learn_latencies(
    root: Path, program: str = FILESLAB, step: int = 1
) -> Iterator[tuple[str, float]]:
    """Yield a label and the seconds for each model-written answer to every `step`th exercise."""
    groups = groupby(load_answers("bundled"), lambda answer: answer.exercise)
    for exercise, exercise_answers in islice(groups, 0, None, step):
        with spawn_in_terminal(root, "learn", exercise, program=program) as child:
            child.expect("quit")
            # The grader warms up while a learner reads the task.
            time.sleep(2)
            for answer in exercise_answers:
                file = root / "answers" / f"{exercise}.sql"
                seconds = measure_save_latency(child, file, answer.sql, "Solved|Not yet")
                yield (
                    f"`learn`, a {'right' if child.after == 'Solved' else 'wrong'} answer",
                    seconds,
                )
        shutil.rmtree(root / "answers")
