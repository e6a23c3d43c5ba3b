"""Grade labelled answers, and print a Markdown table of their verdicts.

    python tools/benchmark/accuracy.py [--list] [--mutants] [COURSE...]

A COURSE is the name of a sample, or the directory of any course with an answers.sql in which each
answer follows a line such as `-- 1.3 right: why` or `-- 1.3 wrong: why`. --list also prints each
answer whose verdict is not its label. --mutants also measures how often a slip is located.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from answers import Answer, generate_mutants, load_answers, read_answers, write_submissions
from lab import FILESLAB, Workspace

COURSES = ("bundled", "library", "kennel", "ferries")
HEADER = (
    "course",
    "right: refused",
    "right: fragile",
    "wrong: refused",
    "wrong: refused or fragile",
    "refused with a place or reason",
    "slips located",
)
GradedAnswers = list[tuple[Answer, Any]]


def grade_answers(workspace: Workspace, root: Path, answers: list[Answer]) -> GradedAnswers:
    write_submissions(directory := workspace.create_course({}), answers)
    command = [FILESLAB, "grade", "--json", "--submissions", str(directory)]
    report = json.loads(subprocess.run(command, cwd=root, stdout=subprocess.PIPE).stdout)
    results = {(result["learner"], result["exercise"]): result for result in report["results"]}
    return [(answer, results[str(index), answer.exercise]) for index, answer in enumerate(answers)]


def format_ratio(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.0%})"


def format_rate(results: Sequence[Any], predicate: Callable[[Any], bool]) -> str:
    return format_ratio(sum(map(predicate, results)), len(results))


def is_refused(result: Any) -> bool:
    return bool(result["status"] != "solved")


def is_detected(result: Any) -> bool:
    return bool(result["reason"] != "solved")


def format_localization_rate(results: GradedAnswers) -> str:
    """Return the ratio of wrong mutants in `results` whose feedback names the mutated line.

    Mutants that raise a DuckDB error are excluded, because the error already has a location.
    """
    wrong_results = [(answer, result) for answer, result in results if result["status"] == "wrong"]
    return format_ratio(
        sum(
            f"Look at line {answer.line}," in result["message"] for answer, result in wrong_results
        ),
        len(wrong_results),
    )


def open_course(workspace: Workspace, course: str) -> tuple[Path, list[Answer]]:
    """Return the root of `course`, which is a sample's name or a directory, and its answers."""
    if course not in COURSES:
        return Path(course), read_answers(Path(course, "answers.sql"))
    is_bundled = course == "bundled"
    root = workspace.create_bundled_course() if is_bundled else workspace.copy_sample_course(course)
    return root, load_answers(course)


def measure_accuracy(workspace: Workspace, course: str, options: argparse.Namespace) -> list[str]:
    root, answers = open_course(workspace, course)
    results = grade_answers(workspace, root, answers)
    for answer, result in results if options.list else ():
        if is_detected(result) == (answer.label == "right"):
            sql = " ".join(answer.sql.split())
            print(course, answer.exercise, answer.label, result["reason"], sql, file=sys.stderr)
    right, wrong = (
        [result for answer, result in results if answer.label == label]
        for label in ("right", "wrong")
    )
    scripts = "".join(path.read_text(encoding="utf-8") for path in root.glob("sql/*.sql"))
    reasons = re.findall(r"because: (.*)", scripts)

    def is_explained(result: Any) -> bool:
        return any(text in result["message"] for text in ("Look at line", *reasons))

    originals = {answer.exercise: answer for answer in answers[::-1] if answer.label == "right"}
    mutants = [mutant for answer in originals.values() for mutant in generate_mutants(answer)]
    return [
        Path(course).name,
        format_rate(right, is_refused),
        format_rate(right, lambda result: result["reason"] == "fragile"),
        format_rate(wrong, is_refused),
        format_rate(wrong, is_detected),
        format_rate(list(filter(is_refused, wrong)), is_explained),
        format_localization_rate(grade_answers(workspace, root, mutants))
        if options.mutants
        else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("courses", nargs="*", metavar="COURSE")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--mutants", action="store_true")
    options = parser.parse_args()
    print(f"| {' | '.join(HEADER)} |\n|{'---|' * len(HEADER)}")
    for course in options.courses or COURSES:
        with tempfile.TemporaryDirectory(prefix="fileslab-benchmark-") as directory:
            cells = measure_accuracy(Workspace(Path(directory), 0), course, options)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
