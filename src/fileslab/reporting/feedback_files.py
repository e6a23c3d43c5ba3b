"""Write what is handed back to learners: a text file for each, or Gradescope's results.json."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from fileslab.core import filesystem
from fileslab.core.text import escape_invisible
from fileslab.reporting.ci import dump_json
from fileslab.reporting.submissions import GradeRecord, format_points, group_records
from fileslab.reporting.terminal.console import to_plain_text
from fileslab.reporting.terminal.exercises import format_grade

_WINDOWS_DEVICE = re.compile(r"(?i)con|prn|aux|nul|(?:com|lpt)\d")


def write_feedback_files(
    records: Sequence[GradeRecord], unread_notes: Mapping[str, Sequence[str]], directory: Path
) -> None:
    """Write `NAME.txt` for each learner. A file with other content is first renamed."""
    used_stems = set[str]()
    for learner, learner_records in group_records(records, "learner").items():
        name = re.sub(r"[^\w ()-]", "_", learner).strip()[:60]
        name = f"_{name}" if not name or _WINDOWS_DEVICE.fullmatch(name) else name
        stems = (f"{name}-{number}" if number > 1 else name for number in count(1))
        stem = next(stem for stem in stems if stem.casefold() not in used_stems)
        used_stems.add(stem.casefold())
        sections = [
            escape_invisible(f"{learner}: {format_points(learner_records)}"),
            *map(escape_invisible, unread_notes.get(learner, ())),
            *(
                f"{_format_heading(record)}\n{_format_details(record)}"
                for record in learner_records
            ),
        ]
        _write_keeping_previous(directory / f"{stem}.txt", "\n\n".join(sections) + "\n")


def write_gradescope_results(
    records: Sequence[GradeRecord], unread_notes: Sequence[str], file: Path
) -> None:
    """Write one learner's `records` to `file`. The text formats keep HTML from being parsed."""
    tests = [
        {
            "name": _format_name(record),
            "number": record.exercise.id,
            "score": record.points,
            "max_score": record.exercise.solution.points,
            "status": "passed" if record.grade.solved else "failed",
            "output": _format_details(record),
        }
        for record in records
    ]
    formats = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")
    results = {
        "output": "\n".join([format_points(records), *unread_notes]),
        **formats,
        "tests": tests,
    }
    _write_keeping_previous(file, dump_json(results) + "\n")


def _format_name(record: GradeRecord) -> str:
    return ": ".join(
        filter(None, [f"Exercise {record.exercise.id}", record.exercise.solution.title])
    )


def _format_heading(record: GradeRecord) -> str:
    return f"{_format_name(record)} ({format_points([record])})"


def _format_details(record: GradeRecord) -> str:
    if record.grade.status == "empty":
        return "No answer was found."
    return to_plain_text(
        format_grade(record.exercise, record.grade, 0 if record.grade.solved else 10)
    ).rstrip()


def _write_keeping_previous(file: Path, text: str) -> None:
    data = text.encode(errors="replace")
    if file.is_file() and file.read_bytes() != data:
        filesystem.write_numbered_backup(file)
    with filesystem.replace_atomically(file) as temporary_file:
        temporary_file.write_bytes(data)
