"""Each command on a course of the usual size, and on one that is ten times as large."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from http.cookiejar import CookieJar
from pathlib import Path
from statistics import median
from urllib.request import HTTPCookieProcessor, build_opener

from lab import ENVIRONMENT, FILESLAB, Command, ResultRow, Workspace, measure_command
from saves import SUMMARY_PATTERN, measure_save_latency, spawn_in_terminal

_USUAL_SIZE, _FACTOR = 40, 10
_SETUP = "CREATE TABLE t AS FROM 'data/t.csv';\n"
_DATA = {"data/t.csv": "n\n" + "".join(f"{number}\n" for number in range(20))}


def _format_query(number: int) -> str:
    return f"--| name: q{number}\nSELECT sum(n) + {number} AS total FROM t;\n"


def _format_exercise(number: int) -> str:
    return f"--| exercise: {number}.1\n--| task: Count.\nSELECT count(*) + {number} FROM t;\n"


def _format_blocks(script: str, number: int) -> str:
    markers = [f"source {script}#q{number}", f"output {script}#q{number}", f"exercise {number}.1"]
    return "".join(f"<!-- fileslab: {marker} -->\n<!-- /fileslab -->\n\n" for marker in markers)


def _format_example(number: int) -> str:
    return (
        f"## Part {number}\n\n```sql\nSELECT {number} AS n;\n```\n\n| n |\n|---|\n| {number} |\n\n"
    )


def build_many_lessons(size: int) -> dict[str, str]:
    files = dict(_DATA)
    for number in range(1, size + 1):
        name = f"{number:03}-lesson"
        files[f"sql/{name}.sql"] = _SETUP + _format_query(number) + _format_exercise(number)
        files[f"lessons/{name}.md"] = f"# Lesson {number}\n\n{_format_blocks(name, number)}"
    return files


def build_long_lesson(size: int) -> dict[str, str]:
    numbers = range(1, size + 1)
    statements = "".join(_format_query(number) + _format_exercise(number) for number in numbers)
    page = "# Lesson\n\n" + "".join(_format_blocks("001-lesson", number) for number in numbers)
    return {**_DATA, "sql/001-lesson.sql": _SETUP + statements, "lessons/001-lesson.md": page}


def build_many_posts(size: int) -> dict[str, str]:
    text = "".join(map(_format_example, range(3)))
    return {f"posts/{number}.md": text + _format_example(number) for number in range(size)}


def build_long_post(size: int) -> dict[str, str]:
    return {"posts/1.md": "".join(map(_format_example, range(size)))}


_LESSON_COMMANDS = ("update", "check", "check 1", "list", "read 1", "run 1", "grade", "pytest")
_COURSES: dict[str, tuple[Callable[[int], dict[str, str]], tuple[str, ...]]] = {
    "lessons": (build_many_lessons, (*_LESSON_COMMANDS, "audit 1", "shell 1", "watch", "web")),
    "exercises in one lesson": (build_long_lesson, (*_LESSON_COMMANDS, "watch", "web")),
    "posts": (build_many_posts, ("check posts", "update posts")),
    "examples in one post": (build_long_post, ("check posts", "update posts")),
}


def benchmark_scaling(workspace: Workspace) -> Iterator[ResultRow]:
    """Yield the time and memory of each job at ten times the size. No ratio should exceed 10."""
    sizes = _USUAL_SIZE * _FACTOR, _USUAL_SIZE
    for unit, (build_files, jobs) in _COURSES.items():
        roots = [workspace.create_course(build_files(size)) for size in sizes]
        for job in jobs:
            label, reference_label = f"`{job}`, {sizes[0]} {unit}", str(sizes[1])
            if measure := {"watch": _measure_save, "web": _measure_pages}.get(job):
                large_seconds, usual_seconds = map(measure, roots)
                yield ResultRow(label, large_seconds, reference_label, usual_seconds, 1)
                continue
            large, usual = (measure_command(_prepare_job(root, job)) for root in roots)
            yield ResultRow(label, large.seconds, reference_label, usual.seconds, 1)
            if job.startswith("update"):
                yield ResultRow(label, large.megabytes, reference_label, usual.megabytes, 1, "MB")


def _prepare_job(root: Path, job: str) -> Command:
    if job == "grade":
        shutil.rmtree(root / "answers", ignore_errors=True)
        (root / "answers").mkdir()
        (root / "answers" / "1.1.sql").write_text("SELECT 1 + count(n) FROM t", encoding="utf-8")
    if job == "pytest":
        return Command(root, [sys.executable, "-m", "pytest", "--fileslab", "-q"])
    return Command(root, [FILESLAB, *job.split()])


def _measure_save(root: Path) -> float:
    """Return the median seconds from saving a script to its verdict in `check --watch`."""
    file = root / "sql" / "001-lesson.sql"
    text = file.read_text(encoding="utf-8")
    with spawn_in_terminal(root, "check", "--watch") as child:
        child.expect(SUMMARY_PATTERN, timeout=600)
        return median(
            measure_save_latency(child, file, f"{text}-- {index}\n", SUMMARY_PATTERN)
            for index in range(3)
        )


def _measure_pages(root: Path) -> float:
    """Return the seconds from starting `web` to having loaded its front page and a lesson."""
    start_time, opener = time.perf_counter(), build_opener(HTTPCookieProcessor(CookieJar()))
    with subprocess.Popen(
        [FILESLAB, "web", "--no-browser"],
        cwd=root,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout
            url = re.findall(r"http\S+", process.stdout.readline())[0]
            for path in "/", "/lessons/001-lesson.md":
                opener.open(url.replace("/?", f"{path}?")).read()
            return time.perf_counter() - start_time
        finally:
            process.terminate()
