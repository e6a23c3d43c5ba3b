"""Decide whether a difference on a generated instance counts, and how strong that evidence is."""

from collections.abc import Callable

from fileslab.core.models import Cell, ExecutionError, Table
from fileslab.core.text import parse_float
from fileslab.grading.grade import Answer, Grade
from fileslab.grading.instance_pool import InstancePool
from fileslab.grading.oracle import ExecutionResult, ResultOracle
from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind, Origin
from fileslab.inference.instance import Instance
from fileslab.sql import ast
from fileslab.sql.rewrite import find_nodes

# These error kinds indicate that the instance lacks a table, a file or a column.
_NOT_FOUND_ERRORS = ("Catalog Error", "Binder Error", "IO Error", "HTTP Error", "Permission Error")
_OVERFLOW_ERRORS = ("Conversion Error", "Out of Range Error")
_MIN_ROWS_OF_FULL_GROUPS = 500
_MATCHING_ROWS = ConstraintInfo(ConstraintKind.MATCHING_ROWS, origin=Origin.ASSUMED)
_VALUES_FIT = ConstraintInfo(ConstraintKind.VALUES_FIT, origin=Origin.ASSUMED)


class CounterexampleValidator:
    def __init__(
        self, pool: InstancePool, answer: Answer, visible_execution: ExecutionResult
    ) -> None:
        self._pool, self._visible_execution = pool, visible_execution
        self._visible_oracle = pool.datasets.visible_oracle
        self._features = pool.extract_features(answer)
        self._is_recursive = any(find_nodes(item.code, ast.RecursiveCte) for item in answer)
        self.timeout_count = 0

    def can_use_oracle(self, oracle: ResultOracle) -> bool:
        """Return whether the solution succeeds on `oracle`, with its visible-data column types."""
        self._record_timeout(oracle.reference.failure)
        expected, actual = self._visible_oracle.reference.result, oracle.reference.result
        return oracle.is_usable and _get_column_types(expected) == _get_column_types(actual)

    def is_answer_fault(self, grade: Grade, execution: ExecutionResult) -> bool:
        """Return whether `grade`, the grade of `execution`, counts against the answer."""
        visible = self._visible_execution
        if failure := grade.failure:
            if grade.is_interrupted and self._is_recursive:
                return True
            self._record_timeout(failure)
            is_not_found = failure.kind in _NOT_FOUND_ERRORS
            return not (is_not_found or failure.is_limit_exceeded or failure.is_internal)
        has_same_types = _get_column_types(execution.result) == _get_column_types(visible.result)
        return has_same_types and not (
            grade.solved or _is_precision_difference(grade) or self._is_result_undefined(grade)
        )

    def find_result_assumption(self, grade: Grade, instance: Instance) -> ConstraintInfo | None:
        """Return the assumption that the difference in `grade` shows, if it is weak evidence.

        The result for no input rows may be NULL, 0 or no row, unless the solution or the real
        result settles it.
        """
        if grade.failure:
            return _VALUES_FIT if grade.failure.kind in _OVERFLOW_ERRORS else None
        mutated_cells = instance.find_mutated_cells()
        if any(instance.get_cells(column)[row] is None for column, row in mutated_cells):
            return None
        sides = [table for table in (grade.missing_rows, grade.extra_rows) if table]
        if self._pool.relaxations.defines_result_for_no_rows:
            is_weak = self._has_new_value(grade, grade.missing_rows, _is_undefined)
        else:
            is_weak = any(self._has_new_value(grade, table, _is_undefined) for table in sides) or (
                len(sides) == 1 and self._has_new_value(grade, sides[0], _is_zero)
            )
        return _MATCHING_ROWS if is_weak else None

    def _is_result_undefined(self, grade: Grade) -> bool:
        """Return whether the solution aggregates no rows, where the real data has very many."""
        real = self._visible_oracle.reference.tables.get(grade.table_name)
        input_row_count = self._pool.model.real_instances[0].row_counts[0]
        return (
            real is not None
            and input_row_count >= _MIN_ROWS_OF_FULL_GROUPS * real.row_count
            and self._has_new_value(grade, grade.missing_rows, _is_undefined)
            and not self._pool.relaxations.may_produce_null
        )

    def _has_new_value(
        self, grade: Grade, table: Table | None, matches: Callable[[Cell], bool]
    ) -> bool:
        """Return whether each row of `table` `matches` in a column where no real row does."""
        if not (table and (real := self._visible_oracle.reference.tables.get(grade.table_name))):
            return False
        indexes = range(len(real.columns))
        new = [index for index in indexes if not any(matches(row[index]) for row in real.rows)]
        return all(any(matches(row[index]) for index in new) for row in table.rows)

    def is_plausible(self, instance: Instance) -> bool:
        return self._pool.is_plausible(instance, self._features.names)

    def is_valid_instance(self, instance: Instance, oracle: ResultOracle) -> bool:
        """Return whether `instance` is plausible, and the task has one correct result on it."""
        if (
            not self.is_plausible(instance)
            or oracle.is_nondeterministic()
            or oracle.has_rounding_tie()
        ):
            return False
        # A solution may rely on a file's row order, and an answer on a column with the same order.
        reversed_instance = instance.copy_reversed()
        return (
            reversed_instance.rows == instance.rows
            or oracle.grade_execution(self._pool.create_oracle(reversed_instance).reference).solved
        )

    def _record_timeout(self, failure: ExecutionError | None) -> None:
        if failure and failure.is_limit_exceeded:
            self.timeout_count += 1


def _get_column_types(table: Table | None) -> list[str]:
    return [column.type for column in table.columns] if table else []


def _is_precision_difference(grade: Grade) -> bool:
    """Return whether the rows of `grade` differ only in precision, as DOUBLE and DECIMAL do."""
    missing, extra = grade.missing_rows, grade.extra_rows
    if not (missing and extra) or missing.row_count != extra.row_count:
        return False
    row_pairs = zip(sorted(missing.rows, key=repr), sorted(extra.rows, key=repr), strict=True)
    return all(
        column.is_numeric
        and abs(parse_float(expected) - parse_float(actual))
        <= min(5e-5, abs(parse_float(expected)) / 1000)
        for row_pair in row_pairs
        for column, expected, actual in zip(missing.columns, *row_pair, strict=True)
        if expected != actual
    )


def _is_zero(cell: Cell) -> bool:
    return parse_float(cell) == 0


def _is_undefined(cell: Cell) -> bool:
    """Return whether `cell` is NULL, or the NaN or infinity of a division by zero."""
    return cell is None or str(cell).lstrip("-") in ("nan", "inf")
