"""Time grading against another installation of fileslab, and print a Markdown table.

    python tools/benchmark/grading_speed.py BASELINE [STEP]

BASELINE is the path of the other `fileslab` program. Each grades its own bundled course, with an
empty cache. With STEP, only every STEPth exercise and script is timed.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from answers import load_answers
from classes import LEARNER_COUNT, write_class
from lab import FILESLAB, Command, ResultRow, Workspace, measure_command
from saves import measure_learn_latencies


def benchmark_grading(workspace: Workspace, baseline: str, step: int) -> Iterator[ResultRow]:
    roots = {program: workspace.create_course({}) / "course" for program in (FILESLAB, baseline)}
    for program, root in roots.items():
        measure_command(Command(workspace.directory, [program, "init", str(root)]))

    def compare(label: str, *arguments: str) -> ResultRow:
        commands = (Command(root, [program, *arguments]) for program, root in roots.items())
        current, other = workspace.compare_commands(*commands)
        return ResultRow(label, current.seconds, "baseline", other.seconds, current.run_count)

    paths = sorted(roots[FILESLAB].glob("sql/*.sql"))
    scripts = [path.stem for path in paths if b"| exercise:" in path.read_bytes()][::step]
    yield compare(f"`audit`, {len(scripts)} scripts with exercises", "audit", *scripts)
    count = len(write_class(submissions := workspace.create_course({}), step))
    label = f"a class of {LEARNER_COUNT} with {count} answers each"
    yield compare(label, "grade", "--submissions", str(submissions))
    latencies = [
        [
            seconds
            for label, seconds in measure_learn_latencies(root, program, step)
            if "right" in label
        ]
        for program, root in roots.items()
    ]
    for name, summarize in ("median", median), ("maximum", max):
        current, other = map(summarize, latencies)
        yield ResultRow(
            f"`learn`, a right answer, {name}", current, "baseline", other, len(latencies[0])
        )
    answer = load_answers("bundled")[0]
    for root in roots.values():
        (root / "answers").mkdir()
        (root / "answers" / f"{answer.exercise}.sql").write_text(answer.sql, encoding="utf-8")
    yield compare("the first `grade` of one answer", "grade", answer.exercise)


def main() -> None:
    if not sys.argv[1:]:
        sys.exit(__doc__)
    step = int(sys.argv[2]) if sys.argv[2:] else 1
    print("| what | fileslab | against | its figure | ratio | runs |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="fileslab-benchmark-") as directory:
        for row in benchmark_grading(Workspace(Path(directory), 25), sys.argv[1], step):
            print(f"| {' | '.join(row.format_cells())} |", flush=True)


if __name__ == "__main__":
    main()
