"""Check a Markdown script: its statements, and the results that it shows. This runs in a worker."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fileslab.check.alternative_runs import AlternativeRuns
from fileslab.check.baseline import compute_baseline_key, split_by_baseline
from fileslab.check.failure_triage import Triage, triage_failures
from fileslab.check.failures import diagnose_independent_failures
from fileslab.check.shown_results import Judgement, ShownResultJudge
from fileslab.core.models import ExecutionError, ScriptRun
from fileslab.core.results import Diagnostic, FileResult, ShownCounts, UnverifiedResult
from fileslab.core.text import format_count, format_line_summary
from fileslab.course.selection import format_update_command
from fileslab.execution.executor import Executor
from fileslab.markdown import parser
from fileslab.markdown.examples import Example, find_examples
from fileslab.markdown.fences import find_blocks
from fileslab.markdown.markers import Page, load_page
from fileslab.markdown.recognition import parse_drawn_table
from fileslab.sql.lexer import tokenize

_OPENER_OR_BOX = re.compile(
    r"(?im)^[ \t>:-]*(?:(?P<box>[┌╭])|(?:```|~~~)[^`\n]*\b(?:sql|duckdb)\b[^`\n]*$)"
)


def find_new_failures(
    executor: Executor, run: ScriptRun, triage: Triage
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Return the diagnostics of the statements in `run` that are new, and those in the baseline."""
    root, path = executor.course.root, run.script.path
    examples = find_examples(load_page(root, path, is_script=True).snapshot.text, path)
    fence_texts, failures = {example.location.line: example.sql for example in examples}, []
    for failure in diagnose_independent_failures(executor, run, triage):
        if (statement := failure.statement) in triage.failed:
            assert statement
            key = compute_baseline_key(fence_texts.get(statement.fence_line, ""), statement.code)
            failure = replace(failure, baseline_key=key)
        failures.append(failure)
    return split_by_baseline(root, path, failures)


def check_markdown_run(executor: Executor, run: ScriptRun) -> tuple[FileResult, ScriptRun]:
    """Return the result for the Markdown script of `run`, and `run` without unreliable outputs."""
    course, path = executor.course, run.script.path
    page = load_page(course.root, path, is_script=True)
    examples = find_examples(page.snapshot.text, path)
    triage = triage_failures(run, dict(_count_shown_rows(examples)))
    failures, known_failures = find_new_failures(executor, run, triage)
    shown_fences = {example.location.line for example in examples if example.candidates}
    judge = ShownResultJudge(
        page.snapshot, run, triage, AlternativeRuns(executor, run, shown_fences)
    )
    judgements = [judgement for example in examples for judgement in judge.judge_example(example)]
    hint = f"If this is intended: {format_update_command(course, path)}"
    differences = [
        replace(diagnostic, hint=diagnostic.hint or hint, is_shown_result=True)
        for judgement in judgements
        if (diagnostic := judgement.diagnostic)
    ]
    shown = ShownCounts(
        sum(judgement.is_verified for judgement in judgements),
        len(differences),
        tuple(
            UnverifiedResult(judgement.candidate.line, judgement.unverified_reason)
            for judgement in judgements
            if judgement.unverified_reason
        ),
    )
    statements = [statement for statement in run.script.statements if statement.kind != "reset"]
    not_run = [example for example in examples if not judge.has_run(example)]
    file_result = FileResult(
        path,
        (*failures, *differences),
        "; ".join(_format_skip_reasons(run, triage, known_failures)),
        f"{format_count(len(statements), 'statement')}, {format_count(shown.verified, 'output')}",
        snapshot=page.snapshot,
        ignored_notes=tuple(_format_ignored_notes(page, examples, not_run, judgements)),
        shown=shown,
        known_failures=tuple(known_failures),
    )
    pairs = [pair for pair in run.get_statement_outputs() if pair[0] not in triage.unreliable]
    script = replace(run.script, statements=tuple(statement for statement, _ in pairs))
    outputs = tuple(output for _, output in pairs)
    return file_result, ScriptRun(script, outputs, tuple(triage.unreliable))


def _count_shown_rows(examples: Sequence[Example]) -> Iterator[tuple[int, int]]:
    """Yield the line of each of `examples` whose first candidate is a whole table, and its size."""
    for example in examples:
        table = parse_drawn_table(example.candidates[0]) if example.candidates else None
        if table and table.gap_index is None:
            yield example.location.line, len(table.rows)


def _format_skip_reasons(
    run: ScriptRun, triage: Triage, known_failures: Sequence[Diagnostic]
) -> Iterator[str]:
    dependents = [
        statement.location.line
        for statement, output in run.get_statement_outputs()
        if isinstance(output, ExecutionError) and not statement.matches_declared_error(output)
        if statement not in triage.failed
    ]
    commands = [
        statement.location.line
        for statement in run.script.statements
        if statement.kind == "command" and not statement.load_error
    ]
    for lines, noun, state in (
        ([failure.location.line for failure in known_failures], "failure", "in the baseline"),
        (dependents, "statement", "blocked by an earlier failure"),
        (commands, "dot command", "not supported"),
    ):
        if lines:
            yield format_line_summary(lines, noun, state)


def _format_ignored_notes(
    page: Page,
    examples: Sequence[Example],
    not_run: Sequence[Example],
    judgements: Sequence[Judgement],
) -> Iterator[str]:
    """Yield notes on the SQL that was not run, and on the blocks that were not taken as results."""
    opener_lines, box_lines = _find_unparsed_lines(page)
    opener_lines += [example.location.line for example in not_run if _has_sql(example.sql)]
    judged_blocks = {judgement.candidate.block for judgement in judgements}
    box_lines += {
        candidate.block.location.line
        for example in examples
        for candidate in example.candidates
        if candidate.block not in judged_blocks
        if candidate.form == "box"
        or (example.sql and candidate.is_adjacent and candidate.form not in ("empty", "pipe"))
    }
    for lines, noun, state in (
        (opener_lines, "fence", "not run"),
        (box_lines, "output", "not compared"),
    ):
        if lines:
            yield format_line_summary(sorted(lines), noun, state)


def _has_sql(text: str) -> bool:
    return bool(tokenize(re.sub(r"(?m)^\s*\..*", "", text)))


def _find_unparsed_lines(page: Page) -> tuple[list[int], list[int]]:
    """Return the line numbers of the SQL fences and of the boxes that are in no code block.

    Some site generators accept a fence where CommonMark does not, as in a footnote or below a tag.
    """
    text, opener_lines, box_lines = page.snapshot.text, list[int](), list[int]()
    starts = parser.find_line_starts(text)
    code_lines = {
        line
        for block in find_blocks(text, page.snapshot.path)
        if block.kind == "fence" or (block.kind == "indented" and "```" not in "".join(block.lines))
        if not block.is_container
        for line in range(block.location.line, block.last_line + 1)
    }
    for match in _OPENER_OR_BOX.finditer(text):
        is_managed = any(marker.start <= match.start() <= marker.end for marker in page.markers)
        if not (is_managed or (line := bisect(starts, match.start())) in code_lines):
            (box_lines if match["box"] else opener_lines).append(line)
    return opener_lines, box_lines
