"""Constraints on the values of one column."""

import re
from collections.abc import Callable, Collection, Sequence

from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind
from fileslab.inference.constraints import (
    InferredConstraint,
    add_row_id_columns,
    create_constraint_info,
)
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Column
from fileslab.inference.values import Value


def _create_value_check(
    info: ConstraintInfo, column: Column, is_allowed: Callable[[Value], object]
) -> InferredConstraint:
    def is_satisfied(instance: Instance) -> bool:
        return all(
            is_allowed(value) for value in set(instance.get_cells(column)) if value is not None
        )

    return InferredConstraint(info, [column], is_satisfied)


def create_not_null(column: Column) -> InferredConstraint:
    info = create_constraint_info(ConstraintKind.NOT_NULL, [column])
    return InferredConstraint(
        info, [column], lambda instance: None not in instance.get_cells(column)
    )


def create_one_of(column: Column, values: Sequence[Value]) -> InferredConstraint:
    info = create_constraint_info(ConstraintKind.ONE_OF, [column], *sorted(values))
    return _create_value_check(info, column, set(values).__contains__)


def create_between(column: Column, low: Value, high: Value) -> InferredConstraint:
    """Return an inclusive range constraint. If `high` is None, there is no upper bound."""
    bounds = (column.format.serialize(bound) for bound in (low, high) if bound is not None)
    info = create_constraint_info(ConstraintKind.BETWEEN, [column], *bounds)
    return _create_value_check(
        info, column, lambda value: low <= value and (high is None or value <= high)
    )


def create_same_part(
    column: Column, name: str, get_part: Callable[[Value], object], exceptions: Collection[Value]
) -> InferredConstraint:
    """Return a constraint that the values agree in the part `name`, such as their weekday."""
    part = get_part(column.values[0])
    info = create_constraint_info(ConstraintKind.SAME_PART, [column], name)
    return _create_value_check(
        info, column, lambda value: get_part(value) == part or value in exceptions
    )


def create_text_pattern(
    column: Column, examples: Collection[str], search_terms: Collection[str]
) -> InferredConstraint:
    """Return a constraint that text has the word patterns and word count of `examples`.

    If all `examples` have one length, the text has it too. Each of `search_terms` may occur only in
    its exact letter case.
    """
    known_texts = set(examples)
    patterns = {pattern for text in known_texts for pattern in _get_word_patterns(text)}
    space_counts, lengths = {text.count(" ") for text in known_texts}, set(map(len, known_texts))

    def matches_pattern(text: str) -> bool:
        has_word_count = min(space_counts) <= text.count(" ") <= max(space_counts)
        is_match = has_word_count and patterns >= set(_get_word_patterns(text))
        is_match &= all((term in text) == (term.lower() in text.lower()) for term in search_terms)
        return is_match and (len(lengths) > 1 or len(text) in lengths)

    info = create_constraint_info(ConstraintKind.TEXT_PATTERN, [column], column.values[0])
    return _create_value_check(
        info, column, lambda text: text in known_texts or matches_pattern(text)
    )


def _get_word_patterns(text: str) -> list[str]:
    pattern = re.sub("[a-z]+", "a", re.sub("[A-Z]", "A", text)).replace("AA", "B")
    pattern = re.sub("B[AB]*", "B", pattern)
    return re.sub(r"\d+", "9", pattern + ("$" if text[-1:] in ", " else "")).split(" ")


def create_required_value(column: Column, value: Value) -> InferredConstraint:
    info = create_constraint_info(ConstraintKind.REQUIRED_VALUE, [column], value)
    return InferredConstraint(
        info, add_row_id_columns([column]), lambda instance: value in instance.get_cells(column)
    )
