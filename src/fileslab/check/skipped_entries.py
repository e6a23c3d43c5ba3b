"""Preserve the golden entries of statements that were skipped."""

from collections.abc import Mapping, Sequence

from fileslab.check.goldens import StatementEntry
from fileslab.core.models import Script, Statement, Table
from fileslab.golden.compare import are_outputs_equal
from fileslab.golden.format import GoldenEntry
from fileslab.sql.statement_info import describe_statement

_Slot = tuple[Statement, GoldenEntry | None]
"""A statement and its entry, which is None if the statement was skipped."""


def merge_skipped_entries(
    script: Script,
    actual_entries: Sequence[StatementEntry],
    skipped_statements: Sequence[Statement],
    golden_entries: Sequence[GoldenEntry],
) -> list[StatementEntry]:
    """Return `actual_entries` and the `golden_entries` of `skipped_statements`, in script order."""
    pending, slots = list(actual_entries), list[_Slot]()
    for statement in script.statements:
        if any(statement is skipped for skipped in skipped_statements):
            if _may_have_output(statement):
                slots.append((statement, None))
        elif pending and pending[0][0] is statement:
            slots.append(pending.pop(0))
    empty_slots = {
        index: statement for index, (statement, actual) in enumerate(slots) if not actual
    }
    entries_by_name = {entry.name: entry for entry in golden_entries if entry.name}
    matches = {
        index: entries_by_name[statement.name]
        for index, statement in empty_slots.items()
        if statement.name in entries_by_name
    }

    def find_unmatched_entries() -> list[GoldenEntry]:
        return [
            entry
            for entry in golden_entries
            if all(entry is not match for match in matches.values())
        ]

    unmatched_slots = {index: slot for index, slot in enumerate(slots) if index not in matches}
    matches |= _find_best_alignment(unmatched_slots, find_unmatched_entries())
    # The entry of a statement that has moved is among those that are still unmatched.
    unmatched_indexes = [index for index in empty_slots if index not in matches]
    matches |= dict(zip(unmatched_indexes, find_unmatched_entries(), strict=False))
    return [
        (statement, entry)
        for index, (statement, actual) in enumerate(slots)
        if (entry := actual or matches.get(index))
    ]


def _may_have_output(statement: Statement) -> bool:
    info = describe_statement(statement.sql_texts[-1])
    return bool(statement.error) or not (info.returns_no_rows or info.kind == "LOAD")


def _find_best_alignment(
    slots: Mapping[int, _Slot], entries: Sequence[GoldenEntry]
) -> dict[int, GoldenEntry]:
    """Return the order-preserving assignment of `entries` to `slots` with the highest similarity.

    Most entries have no name to match by.
    """
    best = [(0, dict[int, GoldenEntry]())] * (len(entries) + 1)
    for slot_index, slot in slots.items():
        previous, best = best, best[:1]
        for index, entry in enumerate(entries):
            score, matches = previous[index]
            paired = score + _score_similarity(slot, entry), matches | {slot_index: entry}
            best.append(
                max(previous[index + 1], best[index], paired, key=lambda candidate: candidate[0])
            )
    return best[-1][1]


def _score_similarity(slot: _Slot, entry: GoldenEntry) -> int:
    (statement, actual), old = slot, entry.output
    if statement.name and statement.name == entry.name:
        return 8
    if not actual:
        return (
            3
            if describe_statement(statement.sql_texts[-1]).kind == "SELECT" or statement.error
            else 2
        )
    if are_outputs_equal(old, new := actual.output, statement):
        return 8
    return (
        4 if isinstance(old, Table) and isinstance(new, Table) and old.columns == new.columns else 1
    )
