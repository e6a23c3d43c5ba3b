"""Format a class's grades for a terminal: its mistakes in groups, and each learner's total."""

from collections import Counter
from collections.abc import Mapping, Sequence

from fileslab.core.text import format_count
from fileslab.grading.grade import GradeReason
from fileslab.reporting.submissions import (
    GradeRecord,
    build_reject_directive,
    describe_mistake,
    format_points,
    group_mistakes,
    group_records,
)
from fileslab.reporting.terminal.console import (
    ACCENT,
    BLANK,
    BOLD,
    DIM,
    WARNING,
    Line,
    build_line,
    indent_lines,
    wrap_text,
)
from fileslab.reporting.terminal.counterexamples import format_counterexample

_MAX_ANSWER_LINES, _MAX_NAMES = 20, 5


def format_class_report(
    records: Sequence[GradeRecord], unread_notes: Mapping[str, Sequence[str]]
) -> list[Line]:
    lines: list[Line] = []
    for exercise_id, exercise_records in group_records(records, "exercise_id").items():
        status_counts = Counter(record.grade.status for record in exercise_records)
        if answer_count := len(exercise_records) - status_counts["empty"]:
            summary = f"  {status_counts['solved']} of {answer_count} answers right"
            summary += _format_fragile_count(exercise_records)
            lines.append(build_line((f"Exercise {exercise_id}", BOLD), summary))
        for group in group_mistakes(exercise_records):
            first, *rest = wrap_text(describe_mistake(group[0].grade), margin=7)
            lines += [
                ((f"{len(group):4}  ", ""), *first),
                *indent_lines([*rest, *_format_group(group)], " " * 6),
            ]
    records_by_learner = group_records(records, "learner")
    name_width = max(map(len, records_by_learner))
    lines.append(BLANK)
    for name, learner_records in records_by_learner.items():
        ungraded_ids = [record.exercise_id for record in learner_records if not record.is_graded]
        solved_count = sum(record.grade.solved for record in learner_records)
        totals = f"{solved_count} of {len(learner_records)} solved"
        totals += _format_fragile_count(learner_records)
        note = f"; not graded: {', '.join(ungraded_ids)}" if ungraded_ids else ""
        lines.append(
            build_line(f"{name:<{name_width}}  {totals}{note}; {format_points(learner_records)}")
        )
    for name, notes in unread_notes.items():
        lines += (
            line
            for note in notes
            for line in wrap_text(f"{name}: {note}".removeprefix(": "), WARNING)
        )
    return [*lines, build_line((format_count(len(records_by_learner), "learner"), DIM))]


def _format_group(group: Sequence[GradeRecord]) -> list[Line]:
    """Return the learners of `group`, its shortest answer, and how to settle that mistake."""
    record = min(group, key=lambda item: len(item.answer_text))
    names = ", ".join(str(item.learner) for item in group[:_MAX_NAMES])
    others = f" and {len(group) - _MAX_NAMES} more" if group[_MAX_NAMES:] else ""
    answer_lines = record.answer_text.splitlines()
    answer_lines[_MAX_ANSWER_LINES:] = ["…"] if answer_lines[_MAX_ANSWER_LINES:] else []
    lines = wrap_text(f"By {names}{others}", DIM, margin=7)
    lines += (build_line(("│ ", DIM), line) for line in answer_lines)
    if counterexample := record.grade.counterexample:
        lines += format_counterexample(counterexample)
    if directive := build_reject_directive(record):
        purpose = (
            "To refuse these" if record.grade.is_fragile else "To explain it, with a `because`"
        )
        lines += [
            build_line((f"{purpose}, put this above the solution:", DIM)),
            build_line((directive, ACCENT)),
        ]
    return [*lines, BLANK]


def _format_fragile_count(records: Sequence[GradeRecord]) -> str:
    count = sum(record.grade.reason == GradeReason.FRAGILE for record in records)
    return f", {count} of them fragile" if count else ""
