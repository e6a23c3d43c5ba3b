"""Candidate values for a cell. The caller checks them against the inferred constraints."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

from fileslab.generation.mutation_targets import MutationTargets
from fileslab.inference.instance import Instance
from fileslab.inference.relations import Column
from fileslab.inference.values import DAY, HOUR, MINUTE, SECOND, Value

_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)")
_WILDCARDS = re.compile(r"[%_^$*+?\\()\[\]{}|]")


class ValueGenerator:
    def __init__(self, targets: MutationTargets, rng: Random) -> None:
        self._targets, self._rng, self._choice = targets, rng, rng.choice
        features = targets.features
        self._numbers = [number for number in features.numbers if 0 < abs(number) < 10**9] or [1]
        matches = filter(None, map(_TIME_OF_DAY.match, features.constants))
        self._times_of_day = [int(match[1]) * HOUR + int(match[2]) * MINUTE for match in matches]
        self._times_of_day += [
            number * HOUR
            for number in features.numbers
            if isinstance(number, int) and 0 <= number <= 24
        ]
        # After a time zone conversion, any hour may match the hour in a query.
        has_time_zone = any(
            re.fullmatch(r"[A-Z]\w+/[A-Z]\w+", constant) for constant in features.constants
        )
        self._whole_hour_weight = 20 if has_time_zone else 1

    def generate_value(self, instance: Instance, column: Column, index: int) -> Value:
        """Return a random value for `column` of row `index` in `instance`."""
        choice, variate = self._choice, self._rng.random()
        constants = self._targets.constants[column]
        join_columns = self._targets.join_columns[column]
        current = instance.rows[column.relation][index][column.index]
        other = choice(instance.get_cells(choice([column, *join_columns])) or [None])
        if allowed := self._targets.frozen_columns.get(column):
            return choice(sorted(allowed, key=str))
        if (variate < 0.15 and column not in self._targets.not_null_columns) or not column.values:
            return None
        if variate < 0.4 and constants:
            return self.generate_near(column, choice(constants))
        if variate < 0.6 and other is not None and other != current:
            return other
        if variate > 0.9 and column in self._targets.id_columns and column.format.step_size == 1:
            return column.bounds[1] * choice((2, 10, 100))
        if variate > 0.9 or column.kind == "other" or column in self._targets.id_columns:
            return choice(column.values)
        if current is None or other is None:
            return choice(column.values)
        if column.kind == "text":
            return self._generate_text(column, current)
        generate = self._generate_time if column.kind == "time" else self._generate_number
        return column.format.round_to_step(generate(instance, column, index, other))

    def generate_near(self, column: Column, constant: Value) -> Value:
        """Return a value for `column` that equals `constant` or is close to it."""
        if column.kind == "text" and constant not in column.values:
            return self._choice(
                [constant, self._insert_pattern(self._choice(column.values), constant)]
            )
        if not (unit := column.format.step_size) or column in self._targets.id_columns:
            return constant
        offsets = [0 * unit] * 3 + [unit, -unit]
        if column.kind == "time" and not column.format.is_time_of_day:
            offsets += [DAY, -DAY, DAY - unit, DAY / 2, -DAY / 2, 31 * DAY, 365 * DAY, -365 * DAY]
        return column.format.round_to_step(constant + self._choice(offsets))

    def _get_sibling_values(self, instance: Instance, column: Column, index: int) -> list[Value]:
        """Return the values of row `index` in other target columns of the same kind as `column`."""
        row = instance.rows[column.relation][index]
        siblings = (
            target
            for target in self._targets.columns
            if target.relation is column.relation and target.kind == column.kind
        )
        return [
            row[sibling.index]
            for sibling in siblings
            if sibling is not column
            and sibling not in self._targets.id_columns
            and row[sibling.index] is not None
        ]

    def _generate_number(
        self, instance: Instance, column: Column, index: int, other: Value
    ) -> Value:
        choice, unit, constant = (
            self._choice,
            column.format.step_size,
            Decimal(self._choice(self._numbers)),
        )
        cells = instance.get_cells(column)
        others = [
            Decimal(cell)
            for row_index, cell in enumerate(cells)
            if row_index != index and cell is not None
        ]
        subset = [cell for cell in others if self._rng.random() < 0.6] or [Decimal(other)]
        low, high = column.bounds
        sibling = choice(self._get_sibling_values(instance, column, index) or [other])
        # Values that make a sum, a mean, a product or a difference equal `constant`.
        boundary_values = [
            constant - sum(subset),
            constant * (len(subset) + 1) - sum(subset),
            constant / (sibling or 1),
            constant / (sibling or 1),
            sibling + choice((constant, -constant)),
        ]
        # Values that equal a sum or a mean of other rows, or are adjacent to another row's value.
        related_values = [
            sum(subset),
            sum(others or subset) / len(others or subset),
            other * constant,
            sibling,
        ]
        related_values += [
            other + choice((unit, -unit)),
            choice((low, high, 2 * high, high + low, Decimal(low) / 2)),
        ]
        related_values += [low + (high - low) * Decimal(self._rng.randrange(1000)) / 1000]
        is_in_formula = any(
            not predicate.is_direct for predicate in self._targets.features.get_predicates(column)
        )
        value = choice(boundary_values * (4 if is_in_formula else 1) + related_values)
        return value + choice((0, 0, 0, 0, unit, -unit))

    def _generate_time(
        self, instance: Instance, column: Column, index: int, other: datetime
    ) -> Value:
        choice, unit = self._choice, column.format.step_size
        current, (low, high) = instance.get_cells(column)[index], column.bounds
        midnight = current.replace(hour=0, minute=0, second=0, microsecond=0)
        units = [duration for duration in (SECOND, MINUTE, HOUR, DAY, DAY) if duration >= unit]
        offset: timedelta = choice(units) * float(choice([1, *self._numbers])) * choice((1, 1, -1))
        sibling = choice(self._get_sibling_values(instance, column, index) or [other])
        strategies: list[Callable[[], datetime]] = [
            lambda: other + offset,
            lambda: other + choice((DAY, -DAY, 2 * DAY, 7 * DAY)),
            lambda: sibling + offset,
            lambda: sibling + offset,
            lambda: sibling,
            lambda: midnight + choice([*self._times_of_day, 0 * HOUR, DAY]),
            lambda: midnight + choice([*self._times_of_day, 0 * HOUR]) + choice((0, 30)) * MINUTE,
            *[lambda: midnight + self._rng.randrange(24) * HOUR] * self._whole_hour_weight,
            lambda: choice([midnight.replace(day=1), midnight.replace(month=1, day=1)]),
            lambda: (midnight.replace(day=28) + 4 * DAY).replace(day=1) - unit,
            *[lambda: other.replace(year=other.year + choice((1, -1)))] * 2,
            lambda: datetime.combine(other.date(), current.time()),
            lambda: low + (high - low) * self._rng.random(),
        ]
        return choice(strategies)() + choice((0, 0, 0, 1, -1)) * unit

    def _generate_text(self, column: Column, current: str) -> str:
        choice, other = self._choice, self._choice(column.values)
        predicates = self._targets.features.get_predicates(column)
        length = int(choice(self._numbers)) + choice((-1, 0, 0, 1))
        texts = [
            choice(
                (current.lower(), current.upper(), current.title(), f" {current}", f"{current} ")
            ),
            (current + current[-1:] * length)[:length] if 0 < length < 300 else other,
            self._insert_pattern(current, choice(other.split(" "))),
            choice((current[:1] + current, current + current[-1:])),
            # Two strings that differ by one word tie when a query strips that word.
            choice((current.partition(" ")[2], current.rpartition(" ")[0])) or other,
            *(
                self._insert_pattern(choice((current, other)), predicate.constant)
                for predicate in predicates
            ),
        ]
        return choice(texts)

    def _insert_pattern(self, text: str, pattern: str) -> str:
        """Return `text` with a literal fragment of `pattern` as a word, or as part of a word."""
        choice, words = self._choice, text.split(" ")
        fragment = choice([part for part in _WILDCARDS.split(pattern) if part] or [""])
        word = words[index := self._rng.randrange(len(words))]
        fragment = choice(
            (
                fragment,
                fragment,
                fragment.strip(),
                fragment.title(),
                fragment.lower(),
                fragment.upper(),
            )
        )
        overwritten = fragment + word[len(fragment) :], word[: -len(fragment)] + fragment
        # If `word` already contains `fragment`, insert a letter next to it.
        padded = word.replace(fragment, choice((f"a{fragment}", f"{fragment}a")), 1)
        words[index] = choice(
            (
                fragment,
                fragment + word.lower(),
                word + fragment,
                word[:2] + fragment + word[2:],
                *[padded] * (8 if padded != word else 0),
                *overwritten,
            )
        )
        return " ".join(words)
