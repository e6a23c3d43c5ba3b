"""Allow a solution's output to vary, like an answer's, in the order and choice of tied rows."""

from collections.abc import Sequence
from dataclasses import replace

from fileslab.core.models import ScriptRun, Table
from fileslab.execution.executor import Executor
from fileslab.golden.compare import are_outputs_equal
from fileslab.golden.format import GoldenEntry
from fileslab.golden.masks import mask_output
from fileslab.grading.tie_equivalence import is_tie_equivalent


def apply_golden_ties(
    executor: Executor, run: ScriptRun, entries: Sequence[GoldenEntry]
) -> ScriptRun:
    """Return `run` with the rows from `entries` for each solution that differs only in ties."""
    steps = [
        (index, statement, output)
        for index, (statement, output) in enumerate(run.get_statement_outputs())
        if output is not None
    ]
    outputs = list(run.outputs)
    entries_by_name = {entry.name: entry for entry in entries if entry.name}
    for entry_index, (index, statement, output) in enumerate(steps):
        entry = entries_by_name.get(statement.name) or (
            entries[entry_index] if len(entries) == len(steps) else None
        )
        if (
            statement.exercise
            and entry
            and isinstance(output, Table)
            and isinstance(expected := entry.output, Table)
        ):
            actual = mask_output(statement, output)
            if not are_outputs_equal(expected, actual, statement) and is_tie_equivalent(
                executor, run.script, statement, actual, expected
            ):
                outputs[index] = replace(output, rows=expected.rows)
    return replace(run, outputs=tuple(outputs))
