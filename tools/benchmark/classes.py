"""The time to grade the submissions of a class."""

import random
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from statistics import mean

from answers import load_answers
from lab import FILESLAB, Command, ResultRow, Workspace, measure_command

LEARNER_COUNT = 60


def write_class(directory: Path, step: int = 1) -> dict[str, str]:
    """Write LEARNER_COUNT answers, each with a unique comment, to every `step`th exercise.

    Return the last learner's answers by exercise.
    """
    rng, last_answers = random.Random(1), {}
    groups = groupby(load_answers("bundled"), lambda answer: answer.exercise)
    for exercise, group in islice(groups, 0, None, step):
        answers = list(group)
        for learner in range(LEARNER_COUNT):
            sql = last_answers[exercise] = rng.choice(answers).sql.replace(
                " ", f" /* {learner} */ ", 1
            )
            (directory / str(learner)).mkdir(exist_ok=True)
            (directory / str(learner) / f"{exercise}.sql").write_text(sql, encoding="utf-8")
    return last_answers


def benchmark_submissions(workspace: Workspace) -> Iterator[ResultRow]:
    root, submissions_directory = workspace.create_bundled_course(), workspace.create_course({})
    (root / "answers").mkdir()
    answer_times = []
    for exercise, sql in write_class(submissions_directory).items():
        (root / "answers" / f"{exercise}.sql").write_text(sql, encoding="utf-8")
        command = Command(root, ["sh", "-c", f'"$0" grade {exercise} || true', FILESLAB])
        answer_times.append(measure_command(command).seconds)
    measurement = measure_command(
        Command(root, [FILESLAB, "grade", "--submissions", str(submissions_directory)])
    )
    label = f"`grade --submissions`, {LEARNER_COUNT} learners with {len(answer_times)} answers each"
    reference_label = "`grade` for each answer, from one learner's"
    yield ResultRow(
        label,
        measurement.seconds,
        reference_label,
        mean(answer_times) * len(answer_times) * LEARNER_COUNT,
        1,
    )
