"""Rank single edits of an answer, to locate its fault.

If an edit makes the answer correct, the learner is shown only its location. The edits are
heuristic and based on tokens, so the caller must run each one to confirm it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fileslab.core.models import SourceLocation, SourceSpan, Statement
from fileslab.grading.edits import Edit, generate_edits, tokenize_compounds
from fileslab.grading.grade import Answer, ClauseKind, FaultLocation, Grade
from fileslab.sql.lexer import Token, tokenize


def generate_edited_answers(
    answer: Answer, solution: Statement
) -> Iterator[tuple[list[Statement], FaultLocation]]:
    """Yield each single edit of `answer` with its location.

    Edits that bring the tokens of `answer` closer to those of `solution` come first.
    """
    solution_tokens = tokenize_compounds(solution.code)
    solution_counts, scored_edits = Counter(token.key for token in solution_tokens), []
    for index, statement in enumerate(answer[:5]):
        if len(tokens := tokenize_compounds(statement.code)) < 2000:
            surplus = Counter(token.key for token in tokens)
            surplus.subtract(solution_counts)
            edits = generate_edits(statement.code, tokens, solution.code, solution_tokens)
            scored_edits += [(_score_edit(edit, tokens, surplus), index, edit) for edit in edits]
    seen = set[tuple[int, tuple[str, ...]]]()
    for _, index, edit in sorted(scored_edits, key=lambda scored_edit: -scored_edit[0]):
        statement = answer[index]
        code = f"{statement.code[: edit.start]} {edit.text} {statement.code[edit.end :]}"
        if (key := (index, tuple(code.lower().split()))) not in seen:
            seen.add(key)
            yield (
                [*answer[:index], replace(statement, code=code), *answer[index + 1 :]],
                _locate_edit(answer, index, edit),
            )


def relocate_fault(original: Answer, grade: Grade, answer: Answer) -> Grade:
    """Return `grade` of `original` for `answer`, which has the same tokens in another layout."""
    if not (fault := grade.fault_location):
        return grade
    statement, (start, end) = answer[fault.statement_index], fault.offsets
    old_tokens = tokenize(original[fault.statement_index].code)
    pairs = zip(old_tokens, tokenize(statement.code), strict=True)
    marked = [new for old, new in pairs if start <= old.start < end]
    edit = Edit(fault.clause_kind, marked[0].start, marked[-1].end, "")
    return replace(grade, fault_location=_locate_edit(answer, fault.statement_index, edit))


def _locate_edit(answer: Answer, index: int, edit: Edit) -> FaultLocation:
    statement = answer[index]
    code, (start, end) = statement.code, edit.highlight or (edit.start, edit.end)
    line_start = code.rfind("\n", 0, start) + 1
    line = code[line_start:].partition("\n")[0]
    location = SourceLocation(
        statement.location.path, statement.location.line + code.count("\n", 0, start)
    )
    span = SourceSpan(location, line, start - line_start, min(end - line_start, len(line)))
    return FaultLocation(edit.clause_kind, span, index, (start, end))


def _score_edit(edit: Edit, answer_tokens: Sequence[Token], surplus: Counter[str]) -> float:
    """Return a score that is higher the more likely `edit` is to correct the answer.

    `surplus` has how often each token occurs in the answer, less how often in the solution.
    """
    added = [token.key for token in tokenize_compounds(edit.text)]
    removed = [token.key for token in answer_tokens if edit.start <= token.start < edit.end]
    improvements = [surplus[key] < 0 for key in added if key not in removed]
    improvements += [surplus[key] > 0 for key in removed if key not in added]
    bonus = 0 if edit.clause_kind in (ClauseKind.COLUMN, ClauseKind.OTHER) else 0.25
    return sum(improvements) / max(len(improvements), 1) + bonus - (0.8 if edit.is_coarse else 0)
