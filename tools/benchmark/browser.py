"""`fileslab web` in a real Chromium, which needs the `test-web` extra."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from answers import load_answers
from lab import ENVIRONMENT, FILESLAB, ResultRow, Workspace, find_package_directory
from saves import measure_save_latency, spawn_in_terminal

LESSON_PATH = "/lessons/02-friendly-sql.md"
# Timed in the page, from the keydown event to the first DOM mutation of the result.
_RESULT_LATENCY_SCRIPT = """(cell, shiftKey) => new Promise((resolve) => {
    const start = performance.now();
    const area = shiftKey ? ".grade-area" : ".output";
    const done = () =>
        cell.querySelector(".pending") || resolve((performance.now() - start) / 1000);
    new MutationObserver(done).observe(cell.querySelector(area), {childList: true});
    cell.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", ctrlKey: true, shiftKey}));
})"""

_NEXT_PAGE_LATENCY_SCRIPT = """(cell) => new Promise((resolve) => {
    const start = performance.now();
    const done = () => resolve((performance.now() - start) / 1000);
    new MutationObserver(done).observe(cell.querySelector(".output"), {childList: true});
    cell.querySelector("[data-control=next]").click();
})"""
# From a key to the next frame, which has the suggestions.
_COMPLETION_LATENCY_SCRIPT = """(cell, key) => new Promise((resolve, reject) => {
    const start = performance.now();
    document.execCommand("insertText", false, key);
    if (cell.querySelector(".suggestions").hidden) reject(new Error("no suggestions"));
    requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
})"""


@contextmanager
def open_chromium_page(**options: Any) -> Iterator[Any]:
    find_package_directory("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(**options)


@contextmanager
def serve_course(root: Path, page: Any, path: str) -> Iterator[None]:
    """Run `fileslab web` in `root`, and open the URL `path` in `page`."""
    command = [FILESLAB, "web", "--no-browser"]
    with subprocess.Popen(
        command, cwd=root, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout
            page.goto(
                re.findall(r"http\S+", process.stdout.readline())[0].replace("/?", f"{path}?")
            )
            yield
        finally:
            page.goto("about:blank")
            process.terminate()


def measure_result_latency(cell: Any, sql: str, *, should_submit: bool = False) -> float:
    """Run or submit `sql` in `cell`, and return the seconds from keypress to result."""
    cell.locator("textarea").fill(sql)
    time.sleep(0.7)
    return float(cell.evaluate(_RESULT_LATENCY_SCRIPT, should_submit))


def measure_grid_and_editor(cell: Any) -> Iterator[ResultRow]:
    megabytes = []
    for row_count in 10**6, 10**7:
        query = f"SELECT range, hash(range) AS h FROM range({row_count})"
        measure_result_latency(cell, query)
        cell.get_by_role("button", name="h", exact=True).click()
        cell.locator("[aria-sort]").wait_for(timeout=120_000)
        times = [cell.evaluate(_NEXT_PAGE_LATENCY_SCRIPT) for _ in range(9)]
        workers = (item for item in psutil.Process().children(True) if "python" in item.exe())
        megabytes.append(max(worker.memory_info().rss for worker in workers) / 1e6)
    label = "`web`, the next page of ten million sorted rows"
    yield ResultRow(label, median(times), "150 ms", 0.15, len(times))
    yield ResultRow(f"{label}, largest process", megabytes[1], "a million", megabytes[0], 1, "MB")
    times = []
    for key in "cdewsu":
        cell.locator("textarea").fill("FROM runs SELECT ")
        times.append(cell.evaluate(_COMPLETION_LATENCY_SCRIPT, key))
    yield ResultRow("`web`, key to suggestions", median(times), "50 ms", 0.05, len(times))


def benchmark_browser(workspace: Workspace) -> Iterator[ResultRow]:
    root, startup_times = workspace.create_bundled_course(), []
    answers = [answer for answer in load_answers("bundled") if answer.exercise.startswith("2.")]
    with open_chromium_page() as page:
        for _ in range(5):
            start_time = time.perf_counter()
            with serve_course(root, page, LESSON_PATH):
                startup_times.append(time.perf_counter() - start_time)
        yield ResultRow(
            "`web`, from the command to a lesson",
            median(startup_times),
            "2 s",
            2,
            len(startup_times),
        )
        with serve_course(root, page, LESSON_PATH):
            examples = page.locator("[data-original]").all()
            times = [
                measure_result_latency(example, example.get_attribute("data-original"))
                for example in examples
            ]
            yield ResultRow(
                "`web`, key to result of an example", median(times), "150 ms", 0.15, len(times)
            )
            times = [
                measure_result_latency(examples[0], f"SELECT *, {index} FROM range(10_000_000)")
                for index in range(5)
            ]
            yield ResultRow(
                "`web`, the same for ten million rows", median(times), "150 ms", 0.15, 5
            )
            yield from measure_grid_and_editor(examples[0])
            web_grade_times = []
            for exercise, exercise_answers in groupby(answers, lambda answer: answer.exercise):
                (cell := page.locator(f'[data-key="{exercise}"]')).locator("textarea").focus()
                time.sleep(2)
                web_grade_times += [
                    measure_result_latency(cell, answer.sql, should_submit=True)
                    for answer in exercise_answers
                ]
    shutil.rmtree(root / "answers")
    learn_grade_times = []
    for exercise, exercise_answers in groupby(answers, lambda answer: answer.exercise):
        with spawn_in_terminal(root, "learn", exercise) as child:
            time.sleep(3)
            file = root / "answers" / f"{exercise}.sql"
            learn_grade_times += [
                measure_save_latency(child, file, answer.sql, "Solved|Not yet")
                for answer in exercise_answers
            ]
    yield ResultRow(
        "`web`, key to verdict",
        median(web_grade_times),
        "`learn`",
        median(learn_grade_times),
        len(web_grade_times),
    )
