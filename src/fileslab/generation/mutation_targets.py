"""Mutation targets: the columns that the queries read, and the constants that they contain."""

from fileslab.inference.constraint_info import ConstraintKind
from fileslab.inference.data_model import DataModel
from fileslab.inference.query_features import QueryFeatures
from fileslab.inference.relations import Column
from fileslab.inference.relaxations import ConstraintRelaxations
from fileslab.inference.values import Value
from fileslab.sql import ast

_FORMULA_KINDS = (ConstraintKind.FORMULA, ConstraintKind.AGGREGATE)


class MutationTargets:
    def __init__(
        self, model: DataModel, features: ConstraintRelaxations, *, is_conservative: bool
    ) -> None:
        self.constraints = constraints = (
            model.conservative if is_conservative else model.speculative
        )
        self.is_conservative = is_conservative
        self.frozen_columns = model.assumptions.frozen_columns if is_conservative else {}
        all_columns = [column for item in model.real_instances[0].rows for column in item.columns]
        read_columns = list(filter(features.reads, all_columns)) or all_columns
        # A computed column changes only when its operands do.
        formulas = (
            constraint
            for constraint in constraints.constraints
            if constraint.info.kind in _FORMULA_KINDS
        )
        operands = [
            column
            for formula in formulas
            if formula.columns[0] in read_columns
            for column in formula.columns
        ]
        read_columns = [
            column for column in all_columns if column in read_columns or column in operands
        ]
        self.features = features
        self.not_null_columns = {
            constraint.columns[0]
            for constraint in constraints.constraints
            if constraint.info.kind == ConstraintKind.NOT_NULL
        }
        self.id_columns = model.keys.id_columns
        self.constants = {
            column: _find_constants(column, features, is_id=column in self.id_columns)
            for column in all_columns
        }
        """For each column, the query constants that may apply to it."""
        self.columns = [
            *read_columns,
            *read_columns,
            *(column for column in read_columns if self.constants[column]),
        ]
        """The columns to mutate, each repeated in proportion to its sampling weight."""
        if features.find_nodes(ast.Star):
            self.columns = [*self.columns, *self.columns, *all_columns]
        self.editable_columns = [
            item for item in self.columns if self.frozen_columns.get(item, True)
        ]
        self.group_columns = list(filter(features.is_grouped_by, read_columns))
        editable = list(dict.fromkeys(self.editable_columns))
        tested = (
            item for item in editable if item.format.step_size and features.get_predicates(item)
        )
        self.boundaries = [(column, value) for column in tested for value in self.constants[column]]
        """Each constant that a number or a time is compared with, then each NULL that may occur."""
        self.boundaries += [
            (column, None)
            for column in editable
            if column in read_columns and column not in self.not_null_columns
        ]
        self.constants_in_data = [
            (column, value)
            for column in read_columns
            for value in self.constants[column]
            if value in column.values
        ] + [(column, None) for column in read_columns if features.is_null_checked(column)]
        """The query constants that occur in the real data, and NULL if tested, with the column."""
        foreign_key_pairs = [
            pair
            for key in model.keys.foreign_keys
            for pair in zip(key.child_columns, key.parent_columns, strict=True)
        ]
        self.join_columns = {
            column: [
                other
                for other in all_columns
                if other is not column and other.kind == column.kind
                if (column, other) in foreign_key_pairs
                or (other, column) in foreign_key_pairs
                or (other in read_columns and features.are_joined(column, other))
                or (other.relation is not column.relation and features.are_compared(column, other))
            ]
            for column in dict.fromkeys(self.columns)
        }
        """For each column, the columns to which it may be joined."""


def _find_constants(column: Column, features: QueryFeatures, *, is_id: bool) -> list[Value]:
    """Return the constants compared with `column`, or else the query constants in its domain."""
    literals = [
        predicate.constant
        for predicate in features.get_predicates(column)
        if predicate.is_direct or column.kind != "number"
    ]
    values = [column.format.parse_constant(text) for text in literals]
    if compared_values := [value for value in dict.fromkeys(values) if value is not None]:
        return compared_values
    values = [
        value
        for value in map(column.format.parse_constant, features.constants)
        if value is not None
    ]
    if column.format.step_size and not is_id:
        return [value for value in values if min(column.values) <= value <= max(column.values)]
    return [value for value in values if column.kind == "text" and value in column.values]
