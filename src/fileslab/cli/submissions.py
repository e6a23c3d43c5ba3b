"""The terminal front end of `grade --submissions` and `grade --gradescope`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fileslab.core.models import ANSWERS_DIRECTORY
from fileslab.reporting import feedback_files, submissions
from fileslab.reporting.ci import dump_json
from fileslab.reporting.marks_file import MarksFile
from fileslab.reporting.submissions import GradeRecord
from fileslab.reporting.terminal.console import DIM, build_line, print_lines, track_progress
from fileslab.reporting.terminal.submissions import format_class_report
from fileslab.services.learner import LearnerSession
from fileslab.services.submissions import open_submissions


class OutputPaths(NamedTuple):
    csv: str | None
    feedback: str | None
    gradescope: str | None


def grade_submissions(
    session: LearnerSession,
    names: Sequence[str],
    source: str | None,
    outputs: OutputPaths,
    *,
    as_json: bool,
    run_python: bool,
) -> bool:
    """Grade and report the submissions in `source`, a directory or a zip file, and write `outputs`.

    Return False if an answer could not be graded or a file was not read. A wrong answer is not a
    failure of this command.
    """
    exercises = session.select_exercises(names)
    for error in [] if names else session.load_errors:
        raise error
    if outputs.csv:
        # Validate the marks file now, to fail before grading.
        MarksFile.read(Path(outputs.csv))
    path = Path(source) if source else session.course.root / ANSWERS_DIRECTORY
    with (
        open_submissions(
            session, path, exercises, is_one_learner=bool(outputs.gradescope)
        ) as found,
        found.grade_answers(runs_python=run_python) as grades,
    ):
        graded = track_progress(grades, len(found.learner_ids) * len(exercises), "Grading")
        records = [
            GradeRecord(learner, exercise, grade, found.learner_ids[learner], answer)
            for learner, exercise, answer, grade in graded
        ]
    unread_notes = {
        learner: [f"{file} was not read: {reason}" for file, reason in files.items()]
        for learner, files in found.unread_files.items()
    }
    if as_json:
        records_by_name = sorted(records, key=lambda record: record.learner or "")
        print(dump_json(submissions.serialize_records(records_by_name, found.unread_files)))
    else:
        print_lines(*format_class_report(records, unread_notes))
    notes = [f"Wrote {output}" for output in outputs if output]
    if outputs.csv:
        notes += submissions.write_csv(records, session.exercises, Path(outputs.csv))
    if outputs.feedback:
        feedback_files.write_feedback_files(records, unread_notes, Path(outputs.feedback))
    if outputs.gradescope:
        all_notes = [note for learner_notes in unread_notes.values() for note in learner_notes]
        feedback_files.write_gradescope_results(records, all_notes, Path(outputs.gradescope))
    for note in notes:
        if as_json:
            print(note, file=sys.stderr)
        else:
            print_lines(build_line((note, DIM)))
    return not unread_notes and all(record.is_graded for record in records)
