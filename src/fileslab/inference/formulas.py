"""Proposes formulas and inequalities among the values of one row, or of a row and its parent."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import combinations, permutations, product

from fileslab.inference.constraints import InferredConstraint
from fileslab.inference.instance import Instance
from fileslab.inference.keys import KeyInference
from fileslab.inference.relations import Column, ForeignKey, Relation
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.inference.row_constraints import create_formula, create_inequality
from fileslab.inference.values import DAY, HOUR, MINUTE, SECOND, Value

type Formula = tuple[str, Callable[..., Value]]
"""A display template with {} for each input, and the function."""
type SampleRow = Mapping[Column, Value]


def _count_units_between(unit: timedelta, start: datetime, end: datetime) -> int:
    return (end - start) // unit


def _truncate_and_shift(unit: timedelta, offset: timedelta, time: datetime) -> datetime:
    """Return `time` truncated to a multiple of `unit`, plus `offset`."""
    return time - (time - datetime.min) % unit + offset


_DATE_PART_FORMULAS: list[Formula] = [
    (f"{part}({{}})", operator.attrgetter(part)) for part in ("year", "month", "day", "hour")
]
_ARITHMETIC_FORMULAS: list[Formula] = [("{} * {}", operator.mul), ("{} + {}", operator.add)]
_DURATION_FORMULAS: list[Formula] = [
    (f"the {name} from {{}} to {{}}", partial(_count_units_between, unit))
    for name, unit in {"seconds": SECOND, "minutes": MINUTE, "hours": HOUR, "days": DAY}.items()
]


def propose_row_constraints(
    real_instance: Instance,
    relation: Relation,
    foreign_key: ForeignKey | None,
    keys: KeyInference,
    relaxations: ConstraintRelaxations,
) -> Iterator[Sequence[InferredConstraint]]:
    """Yield candidate constraints for `relation`, each as a list of alternatives, strictest first.

    With `foreign_key`, every candidate involves the parent row.
    """
    sample = _select_sample_row(real_instance, relation, foreign_key)
    varying_columns = [
        column for column, value in sample.items() if value is not None and len(column.values) > 1
    ]
    quantities = list(filter(keys.is_quantity, varying_columns))

    def is_eligible(first: Column, *others: Column) -> bool:
        relations = {column.relation for column in (first, *others)}
        expected_count = 2 if foreign_key else 1
        return len(relations) == expected_count and not relaxations.are_compared(first, others[0])

    for target in varying_columns:
        if target.relation is relation and not (
            foreign_key and target in foreign_key.child_columns
        ):
            equal_columns = [
                column
                for column in varying_columns
                if column is not target and sample[column] == sample[target]
            ]
            operands = [
                column for column in quantities if column is not target and target in quantities
            ]
            formulas = _propose_formulas(target, equal_columns, operands, sample)
            for inputs, (template, compute) in formulas:
                matches_sample = compute(*map(sample.get, inputs)) == sample[target]
                if matches_sample and is_eligible(target, *inputs):
                    yield [create_formula(target, inputs, foreign_key, template, compute)]
    for low, high in permutations(quantities, 2):
        is_possible = low.kind == high.kind and sample[low] <= sample[high]
        # If the two ranges do not overlap, the inequality is redundant.
        if is_possible and max(low.values) > min(high.values) and is_eligible(low, high):
            yield [
                create_inequality(low, high, foreign_key, is_strict=is_strict)
                for is_strict in (True, False)
            ]


def _select_sample_row(
    real_instance: Instance, relation: Relation, foreign_key: ForeignKey | None
) -> SampleRow:
    """Return the values of a row with few NULLs and of its parent, to reject formulas cheaply."""
    if not (rows := real_instance.rows[relation][:200]):
        return {}
    row_index = min(range(len(rows)), key=lambda index: rows[index].count(None))
    values = {column: rows[row_index][column.index] for column in relation.columns}
    if foreign_key and (parent := real_instance.get_parent_rows(foreign_key)[row_index]):
        values |= {column: parent[column.index] for column in foreign_key.parent_relation.columns}
    return values


def _propose_formulas(
    target: Column, equal_columns: Sequence[Column], operands: Sequence[Column], sample: SampleRow
) -> Iterator[tuple[Sequence[Column], Formula]]:
    """Yield the input columns and the formula of each candidate for `target`."""
    yield from (([column], ("{}", lambda value: value)) for column in equal_columns)
    numbers, times = (
        [column for column in operands if column.kind == kind] for kind in ("number", "time")
    )
    if target.kind == "number":
        yield from product(zip(times), _DATE_PART_FORMULAS)
        yield from product(combinations(numbers, 2), _ARITHMETIC_FORMULAS)
        yield from product(permutations(times, 2), _DURATION_FORMULAS)
    elif target.kind == "time":
        unit = target.format.step_size
        for start in (
            column
            for column in times
            if column.format.step_size <= unit and column not in equal_columns
        ):
            offset = sample[target] - _truncate_and_shift(unit, 0 * unit, sample[start])
            template = f"{{}} + {offset}".removesuffix(", 0:00:00") if offset else "{}, truncated"
            yield [start], (template, partial(_truncate_and_shift, unit, offset))
