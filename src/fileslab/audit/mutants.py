"""Mutation testing of an exercise: how many small edits of its solution does grading detect?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise, takewhile, zip_longest
from operator import eq

from fileslab.core.models import Statement
from fileslab.core.results import MutantScore, SurvivingMutant
from fileslab.grading.fault_localization import generate_edited_answers
from fileslab.grading.grade import Answer, ClauseKind, FaultLocation, GradeReason
from fileslab.grading.grader import Grader
from fileslab.sql.lexer import get_token_keys, tokenize

_MAX_MUTANTS = 6
_MAX_ATTEMPTS = 12
_HARMLESS_ADDITIONS = {
    ("select", "distinct"),
    *((side, "join") for side in ("left", "right", "full")),
}
# A mutant can lose the termination condition of a recursive query.
_TIMEOUT_MILLISECONDS = 2000


def score_mutants(grader: Grader) -> MutantScore:
    """Grade mutants of the solution. Those that DuckDB rejects are not counted.

    A surviving mutant may be equivalent to the solution.
    """
    oracle = grader.datasets.visible_oracle
    timed_oracle = oracle.copy_with_timeout(_TIMEOUT_MILLISECONDS)
    refused_count, survivors = 0, list[SurvivingMutant]()
    for mutant, location in islice(_generate_mutants(oracle.solution), _MAX_ATTEMPTS):
        if refused_count + len(survivors) == _MAX_MUTANTS:
            break
        grade = timed_oracle.grade_with_alternatives(timed_oracle.run_statements(mutant))
        if grade.solved:
            grade = grader.grade_answer(mutant, is_preliminary=True)
        if grade.solved:
            edit = _describe_edit(oracle.solution, mutant[0])
            survivors.append(SurvivingMutant(grade.is_fragile, location.span.location.line, edit))
        elif grade.reason != GradeReason.ERROR or grade.is_interrupted:
            refused_count += 1
    return MutantScore(oracle.solution.exercise, refused_count, tuple(survivors))


def _generate_mutants(solution: Statement) -> Iterator[tuple[Answer, FaultLocation]]:
    """Yield one edit for each location in `solution`, with the kinds of clause taking turns."""
    mutants: dict[object, tuple[Answer, FaultLocation]] = {}
    solution_keys = get_token_keys(solution.code)
    for mutant, location in generate_edited_answers([solution], solution):
        # A further condition or sort key is copied from the solution, so it changes nothing.
        keys = get_token_keys(mutant[0].code)
        is_extended = len(keys) > len(solution_keys) + 1
        # These are nearly always equivalent, and each would take a whole search.
        additions = Counter(pairwise(keys)) - Counter(pairwise(solution_keys))
        is_equivalent = keys == solution_keys or not additions.keys().isdisjoint(
            _HARMLESS_ADDITIONS
        )
        if location.clause_kind != ClauseKind.COLUMN and not (is_extended or is_equivalent):
            mutants.setdefault(location.offsets, (mutant, location))
    ordered = sorted(mutants.values(), key=lambda item: item[1].clause_kind.value)
    by_kind = (list(items) for _, items in groupby(ordered, lambda item: item[1].clause_kind))
    return (item for turn in zip_longest(*by_kind) for item in turn if item)


def _describe_edit(solution: Statement, mutant: Statement) -> str:
    """Return the tokens in which `mutant` differs, with one on each side, as OLD ==> NEW."""
    old_keys, new_keys = get_token_keys(solution.code), get_token_keys(mutant.code)
    prefix_length = _count_common_prefix(old_keys, new_keys)
    suffix_length = _count_common_prefix(
        old_keys[prefix_length:][::-1], new_keys[prefix_length:][::-1]
    )
    excerpts = []
    for code in solution.code, mutant.code:
        tokens = tokenize(code)
        tokens = tokens[max(prefix_length - 1, 0) : len(tokens) - suffix_length + 1]
        excerpts.append(" ".join(code[tokens[0].start : tokens[-1].end].split()))
    return " ==> ".join(excerpts)


def _count_common_prefix(left: Sequence[str], right: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(eq, left, right, strict=False))))
