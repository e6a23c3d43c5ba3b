"""Judge each result that a Markdown script shows: verified, different or unverified."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fileslab.check.alternative_runs import AlternativeRuns
from fileslab.check.failure_triage import Triage
from fileslab.core.models import ExecutionError, Output, ScriptRun, Statement, Table, TextOutput
from fileslab.core.results import Diagnostic, FileSnapshot
from fileslab.golden.masks import to_rendered_output
from fileslab.markdown import blocks, recognition
from fileslab.markdown.alignment import Alignment, align_table, can_align
from fileslab.markdown.candidates import Candidate, split_block
from fileslab.markdown.compare import attach_diff
from fileslab.markdown.examples import Example
from fileslab.markdown.recognition import Confidence, Reading
from fileslab.markdown.shown_edits import build_edit, rewrite_table
from fileslab.markdown.shown_errors import matches_error, rewrite_error
from fileslab.markdown.staleness import is_current
from fileslab.markdown.truncated_tables import (
    format_result_box,
    has_describe_layout,
    is_describe_result,
    matches_describe_result,
)

type StatementOutput = tuple[Statement, Output]
_MANUAL_TEXT_HINT = (
    "It may be manually written, so update does not overwrite it. Correct it, or empty it and"
    " update. If it is no result, put this line above it:\n<!-- fileslab: skip -->"
)
_UNPAIRED_REASON = "it can't be attributed to the SQL above it"
# After more prose than this, an error may be that of a variation which the prose describes.
_MAX_WORDS_BEFORE_ERROR = 8


@dataclass(frozen=True)
class Judgement:
    """A shown result is verified unless it has a `diagnostic` or an `unverified_reason`."""

    candidate: Candidate
    statement: Statement | None = None
    diagnostic: Diagnostic | None = None
    unverified_reason: str = ""

    @property
    def is_verified(self) -> bool:
        return not (self.diagnostic or self.unverified_reason)


class ShownResultJudge:
    def __init__(
        self, snapshot: FileSnapshot, run: ScriptRun, triage: Triage, alternatives: AlternativeRuns
    ) -> None:
        self._snapshot, self._triage, self._alternatives = snapshot, triage, alternatives
        self._outputs_by_fence: dict[int, list[StatementOutput]] = {}
        for statement, output in [
            *run.get_statement_outputs(),
            *((statement, None) for statement in run.skipped_statements),
        ]:
            displayed = output.to_cli_table() if isinstance(output, Table) else output
            fence_outputs = self._outputs_by_fence.setdefault(statement.fence_line, [])
            if statement.kind != "print":
                fence_outputs.append((statement, displayed))

    def has_run(self, example: Example) -> bool:
        return example.location.line in self._outputs_by_fence

    def judge_example(self, example: Example) -> list[Judgement]:
        """Return a judgement for each candidate of `example` that is a shown result."""
        if not self.has_run(example):
            reason = example.skip_reason or "its SQL was not run"
            return [
                Judgement(candidate, unverified_reason=reason)
                for candidate in example.candidates
                if recognition.resembles_result(candidate, example.sql)
            ]
        outputs = [pair for pair in self._outputs_by_fence[example.location.line] if pair[1]]
        candidates, judgements = list(_split_values(example.candidates, outputs)), []
        results = [item for item in candidates if outputs[1:] and _may_show_any(item, outputs)]
        # With one result for each output, they are in the same order.
        partners = dict(zip(results, outputs, strict=True)) if len(results) == len(outputs) else {}
        for candidate in candidates:
            partner = partners.get(candidate)
            judgement = self._judge_candidate(candidate, [partner], False) if partner else None
            if not judgement or judgement.unverified_reason == _UNPAIRED_REASON:
                judgement = self._judge_candidate(candidate, outputs, len(results) > 1)
            if judgement := self._account_for_failures(example, candidate, judgement, outputs):
                judgements.append(judgement)
        return _resolve_competition(judgements)

    def _judge_candidate(
        self, candidate: Candidate, outputs: Sequence[StatementOutput], has_siblings: bool
    ) -> Judgement | None:
        """Return the judgement of `candidate` as one of `outputs`, or None if it shows none."""
        if candidate.form == "empty":
            is_request = candidate.block.language == "text" and candidate.block.is_closed
            if not (outputs and is_request and candidate.is_adjacent):
                return None
            return self._fill_empty_fence(candidate, *outputs[-1])
        if candidate.form == "error":
            errors = [(s, output) for s, output in outputs if isinstance(output, ExecutionError)]
            return self._judge_error(candidate, errors) if errors else None
        readings = []
        for statement, output in reversed(outputs):
            if isinstance(output, TextOutput):
                new_lines = blocks.split_display_lines(output.text)
                if is_current(
                    TextOutput(output.kind, "\n".join(candidate.lines)), statement, output
                ):
                    return Judgement(candidate, statement)
                if candidate.form == "plan":
                    return self._report_stale(candidate, statement, new_lines)
            elif isinstance(output, Table):
                # Such a box may have cells that would be read as a gap or a footer.
                is_last = statement is outputs[-1][0] and not output.digest
                if (
                    is_last
                    and candidate.form == "box"
                    and candidate.lines == format_result_box(output)
                ):
                    reason = self._alternatives.find_volatility(statement, is_thorough=False)
                    return Judgement(candidate, statement, unverified_reason=reason)
                if is_describe_result(output) and has_describe_layout(candidate.lines):
                    if matches_describe_result(candidate.lines, output):
                        return Judgement(candidate, statement)
                    return self._report_stale(candidate, statement, format_result_box(output))
                if reading := recognition.read_as_result(candidate, output):
                    is_match = (
                        has_siblings and align_table(reading.table, output, statement).is_current
                    )
                    rank = is_match, reading.shared_name_count, bool(reading.confidence)
                    readings.append((rank, statement, output, reading))
        if not readings:
            return None
        _, statement, table, reading = max(readings, key=lambda item: item[0])
        return self._judge_table(candidate, statement, table, reading)

    def _judge_table(
        self, candidate: Candidate, statement: Statement, table: Table, reading: Reading
    ) -> Judgement:
        shown, alternatives = reading.table, self._alternatives
        is_subset = bool(table.digest) and statement.any_order
        if is_subset or not can_align(shown, table):
            reason = "it shows rows of a long result that are not retained"
            return Judgement(candidate, statement, unverified_reason=reason)
        alignment = align_table(shown, table, statement)
        if not (alignment.is_current or statement in self._triage.unreliable):
            alignment = alternatives.realign(alignment, statement)
        if alignment.is_current:
            reason = alternatives.find_volatility(statement, is_thorough=False)
        elif not (reason := self._triage.unreliable.get(statement, "")):
            reason = alternatives.explain_difference(alignment, statement)
            if not reason and reading.confidence == Confidence.POSSIBLE:
                reason = _UNPAIRED_REASON
        if reason or alignment.is_current:
            return Judgement(candidate, statement, unverified_reason=reason)
        new_lines = rewrite_table(candidate, alignment)
        is_safe = reading.confidence == Confidence.CERTAIN and new_lines is not None
        is_safe = is_safe and self._is_fixed(candidate, new_lines or [], alignment, statement)
        return self._report_stale(
            candidate,
            statement,
            format_result_box(table) if new_lines is None else new_lines,
            is_safe=is_safe,
            alignment=alignment,
        )

    def _is_fixed(
        self, candidate: Candidate, lines: list[str], alignment: Alignment, statement: Statement
    ) -> bool:
        """Return whether `lines`, in place of those of `candidate`, would be verified."""
        [new, *extra] = split_block(replace(candidate.block, lines=tuple(lines)), 0)
        if extra or not (reading := recognition.read_as_result(new, alignment.actual)):
            return False
        new_alignment = align_table(reading.table, alignment.actual, statement)
        return self._alternatives.realign(new_alignment, statement).is_current

    def _judge_error(
        self, candidate: Candidate, errors: Sequence[tuple[Statement, ExecutionError]]
    ) -> Judgement:
        for statement, error in errors:
            if matches_error(candidate, error, statement):
                return Judgement(candidate, statement)
        statement, error = max(
            reversed(errors), key=lambda pair: pair[1].kind == candidate.error_kind
        )
        if candidate.prose_word_count > _MAX_WORDS_BEFORE_ERROR:
            return Judgement(candidate, statement, unverified_reason=_UNPAIRED_REASON)
        if reason := self._alternatives.find_volatility(statement, is_thorough=False):
            return Judgement(candidate, statement, unverified_reason=reason)
        new_lines = rewrite_error(candidate, error)
        lines = new_lines or blocks.split_display_lines(error.message)
        return self._report_stale(candidate, statement, lines, is_safe=bool(new_lines))

    def _fill_empty_fence(
        self, fence: Candidate, statement: Statement, output: Output
    ) -> Judgement:
        assert output
        rendered = to_rendered_output(output)
        lines = (
            format_result_box(rendered)
            if isinstance(rendered, Table)
            else blocks.split_display_lines(rendered.text)
        )
        edit = build_edit(self._snapshot.text, fence, lines)
        hint = "" if edit else _MANUAL_TEXT_HINT
        diagnostic = Diagnostic(fence.block.location, "this output is empty", hint=hint, edit=edit)
        return Judgement(fence, statement, diagnostic)

    def _account_for_failures(
        self,
        example: Example,
        candidate: Candidate,
        judgement: Judgement | None,
        outputs: Sequence[StatementOutput],
    ) -> Judgement | None:
        """Return `judgement`, unless `candidate` may show a statement whose output is unreliable.

        Without a `judgement`, return one if `candidate` is nevertheless a result.
        """
        if (
            judgement
            and not judgement.diagnostic
            and judgement.unverified_reason != _UNPAIRED_REASON
        ):
            return judgement
        paired = judgement and judgement.statement
        statements = [statement for statement, _ in self._outputs_by_fence[example.location.line]]
        remaining = statements[statements.index(paired) :] if paired else statements
        if reason := next(filter(None, map(self._triage.unreliable.get, remaining)), ""):
            is_result = judgement or recognition.resembles_result(candidate, example.sql)
            return Judgement(candidate, unverified_reason=reason) if is_result else None
        return judgement or self._judge_unpaired(candidate, outputs)

    def _judge_unpaired(
        self, candidate: Candidate, outputs: Sequence[StatementOutput]
    ) -> Judgement | None:
        tables = [output for _, output in outputs if isinstance(output, Table)]
        if candidate.form == "error" and candidate.prose_word_count <= _MAX_WORDS_BEFORE_ERROR:
            return self._report_stale(candidate, None, [], "its SQL succeeds", is_safe=False)
        is_result = candidate.form in ("error", "plan") or recognition.is_typed_box(candidate)
        # Some clients show the number of rows that a statement has changed.
        is_status = candidate.form == "box" and any(
            line.strip("│ ") in ("Count", "Success") for line in candidate.lines[1:2]
        )
        if is_result and candidate.is_adjacent and not (tables or is_status):
            return self._report_stale(candidate, None, [], "its SQL has no result", is_safe=False)
        if candidate.form != "pipe" and candidate.is_adjacent and tables:
            is_result |= recognition.shares_words(candidate, tables[-1])
        return Judgement(candidate, unverified_reason=_UNPAIRED_REASON) if is_result else None

    def _report_stale(
        self,
        candidate: Candidate,
        statement: Statement | None,
        new_lines: Sequence[str],
        detail: str = "",
        *,
        is_safe: bool = True,
        alignment: Alignment | None = None,
    ) -> Judgement:
        """Return a judgement that `candidate` should be `new_lines`, with an edit if `is_safe`."""
        is_safe &= not candidate.has_annotations
        edit = build_edit(self._snapshot.text, candidate, new_lines) if is_safe else None
        diagnostic = Diagnostic(
            replace(candidate.block.location, line=candidate.line),
            f"this output is stale: {detail}" if detail else "this output is stale",
            hint="" if edit else _MANUAL_TEXT_HINT,
            edit=edit,
        )
        expected = alignment.build_shown_output() if alignment else None
        actual = None
        if alignment and expected:
            # In the shown order, so that the diff has only the cells that differ.
            actual, row_pairs = alignment.actual, alignment.row_pairs
            if alignment.shown.gap_index is None and not actual.digest:
                actual = replace(actual, rows=tuple(actual.rows[index] for _, index in row_pairs))
        diagnostic = attach_diff(
            diagnostic, statement, expected, actual, candidate.lines, new_lines
        )
        return Judgement(candidate, statement, diagnostic)


def _may_show_any(candidate: Candidate, outputs: Sequence[StatementOutput]) -> bool:
    tables = (output for _, output in outputs if isinstance(output, Table))
    return candidate.form in ("error", "plan") or any(
        recognition.read_as_result(candidate, table) for table in tables
    )


def _split_values(
    candidates: Sequence[Candidate], outputs: Sequence[StatementOutput]
) -> Iterator[Candidate]:
    """Yield `candidates`, but split a text that has one line for each of several single values."""
    are_values = len(outputs) > 1 and all(
        isinstance(output, Table) and output.row_count == len(output.columns) == 1
        for _, output in outputs
    )
    for candidate in candidates:
        indexes = [index for index in candidate.line_range if candidate.block.lines[index].strip()]
        if are_values and candidate.form == "text" and len(indexes) == len(outputs):
            yield from (replace(candidate, line_range=range(i, i + 1)) for i in indexes)
        else:
            yield candidate


def _resolve_competition(judgements: list[Judgement]) -> list[Judgement]:
    """Return `judgements`, with at most one that reports or rewrites the output of a statement.

    Another block may show the result of another database, or of a variation of the query.
    """
    resolved = []
    for judgement in judgements:
        rivals = [other for other in judgements if other.statement == judgement.statement]
        if (diagnostic := judgement.diagnostic) and judgement.statement and rivals[1:]:
            first = next(other for other in rivals if other.diagnostic)
            if judgement is not first or any(other.is_verified for other in rivals):
                reason = "another block shows the result of its SQL"
                judgement = Judgement(judgement.candidate, unverified_reason=reason)
            elif not (judgement is rivals[0] and judgement.candidate.is_adjacent):
                diagnostic = replace(diagnostic, edit=None, hint=_MANUAL_TEXT_HINT)
                judgement = replace(judgement, diagnostic=diagnostic)
        resolved.append(judgement)
    return resolved
