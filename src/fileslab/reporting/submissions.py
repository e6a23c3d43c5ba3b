"""Convert grades to records for JSON output, the marks file and the review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fileslab.core.models import Table
from fileslab.core.text import format_count
from fileslab.course.exercises import Exercise
from fileslab.grading.grade import Answer, Counterexample, Grade, GradeReason
from fileslab.reporting.marks_file import NOT_GRADED, LearnerMarks, MarksFile
from fileslab.reporting.messages import grades
from fileslab.reporting.messages.constraints import describe_assumptions
from fileslab.reporting.messages.dialect_hints import get_dialect_hint
from fileslab.sql.lexer import join_lines


@dataclass(frozen=True)
class GradeRecord:
    learner: str | None
    exercise: Exercise
    grade: Grade
    learner_id: str = ""
    answer: Answer = ()

    @property
    def exercise_id(self) -> str:
        return self.exercise.id

    @property
    def points(self) -> float:
        return self.exercise.solution.points if self.grade.solved else 0

    @property
    def is_graded(self) -> bool:
        return self.grade.reason != GradeReason.NOT_GRADED

    @property
    def answer_text(self) -> str:
        return "\n".join(statement.source for statement in self.answer).strip()


def format_points(records: Sequence[GradeRecord]) -> str:
    maximum = sum(record.exercise.solution.points for record in records)
    earned = sum(record.points for record in records)
    return f"{earned:.12g} of {maximum:.12g} point{'' if maximum == 1 else 's'}"


def serialize_records(
    records: Sequence[GradeRecord], unread_files: Mapping[str, Mapping[str, str]] | None = None
) -> dict[str, object]:
    """Return the value of `grade --json`. `unread_files` has reasons, by learner and path."""
    results = [
        {
            "learner": record.learner,
            "exercise": record.exercise_id,
            "status": (grade := record.grade).status,
            "reason": grade.reason.name.lower(),
            "message": grades.format_feedback(grade),
            "counterexample": grade.counterexample
            and _serialize_counterexample(grade.counterexample),
            "points": record.points,
            "learner_id": record.learner_id or None,
        }
        for record in records
    ]
    unread = [
        {"learner": learner or None, "path": path, "reason": reason}
        for learner, files in (unread_files or {}).items()
        for path, reason in files.items()
    ]
    return {"version": 1, "results": results, "unread": unread}


def group_mistakes(records: Sequence[GradeRecord]) -> list[list[GradeRecord]]:
    """Return the wrong and fragile `records` of one exercise in groups, the largest first.

    A group's answers have one description, and give the same rows where they are wrong.
    """
    groups: dict[object, list[GradeRecord]] = {}
    for record in records:
        grade = record.grade
        if description := describe_mistake(grade):
            tables = [grade.actual] if grade.missing_rows or grade.extra_rows else []
            if not tables and (counterexample := grade.counterexample):
                tables = [counterexample.actual, *(item.table for item in counterexample.inputs)]
            rows = [table and sorted(table.rows, key=repr) for table in tables]
            key = description, None if grade.explanation else repr(rows)
            groups.setdefault(key, []).append(record)
    return sorted(groups.values(), key=len, reverse=True)


def build_reject_directive(record: GradeRecord) -> str:
    """Return a `reject` line for the answer of `record`, or "" if none is of use."""
    grade = record.grade
    if (
        record.exercise.is_python
        or grade.explanation
        or not (grade.is_fragile or grade.status == "wrong")
    ):
        return ""
    sql = "; ".join(map(join_lines, (statement.code for statement in record.answer)))
    return f"--| reject: {sql}" if sql.isprintable() and "==>" not in sql else ""


def _serialize_counterexample(counterexample: Counterexample) -> dict[str, object]:
    def serialize_table(table: Table) -> dict[str, object]:
        return {"columns": [column.name for column in table.columns], "rows": table.rows}

    tables = {source.name: serialize_table(source.table) for source in counterexample.inputs}
    return {
        "tables": tables,
        "expected": serialize_table(counterexample.expected),
        "got": serialize_table(counterexample.actual),
    }


def describe_mistake(grade: Grade) -> str:
    """Return a description that is the same for mistakes of one kind, or "" if there is none."""
    if grade.is_fragile:
        return f"Fragile. {describe_assumptions(grade.assumptions)}"
    if grade.status in ("solved", "empty"):
        return ""
    if explanation := grade.explanation or get_dialect_hint(grade.dialect_token):
        return explanation
    if grade.fault_location:
        return f"A mistake in {grades.CLAUSE_DESCRIPTIONS[grade.fault_location.clause_kind]}."
    if grade.failure and grade.reason == GradeReason.ERROR:
        return grade.failure.first_line
    if grade.reason in (GradeReason.ROWS, GradeReason.TOO_MANY_ROWS):
        return grades.get_first_mismatch_hint(grade) or "The rows differ."
    return grades.format_sentence(
        grade.error.message if grade.error else grades.summarize_grade(grade)
    )


def write_csv(
    records: Sequence[GradeRecord], exercises: Sequence[Exercise], path: Path
) -> list[str]:
    """Merge `records` into the marks file at `path`, and return notes on its existing cells."""
    learners = [
        LearnerMarks(
            name,
            items[0].learner_id,
            {
                item.exercise_id: item.grade.status if item.is_graded else NOT_GRADED
                for item in items
            },
        )
        for name, items in group_records(records, "learner").items()
    ]
    points = {exercise.id: exercise.solution.points for exercise in exercises}
    merge_result, notes = MarksFile.read(path).merge(learners, points), []
    if merge_result.backup:
        changed_cells = format_count(merge_result.changed_count, "cell")
        notes.append(f"{changed_cells} changed. The previous file is kept as {merge_result.backup}")
    if merge_result.custom_count:
        notes.append(
            f"Not changed: {format_count(merge_result.custom_count, 'cell')} with your own text."
        )
    return notes


def group_records(records: Sequence[GradeRecord], field_name: str) -> dict[str, list[GradeRecord]]:
    groups: dict[str, list[GradeRecord]] = {}
    for record in records:
        groups.setdefault(getattr(record, field_name), []).append(record)
    return groups
