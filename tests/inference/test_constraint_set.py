"""Inference finds the constraints that the data has, and none that it violates."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shop_data import (
    SOLUTIONS,
    build_tables,
    create_tables,
    find_violations,
    infer_model,
    seeds,
)

from fileslab.inference.constraint_info import ConstraintKind

few_examples = settings(max_examples=25)
KNOWN_CONSTRAINTS = {
    "foreign key": (ConstraintKind.FOREIGN_KEY, "customer_id", {"customer_id": 9999}),
    "unique": (ConstraintKind.UNIQUE, "id", {"id": 2}),
    "formula": (ConstraintKind.FORMULA, "total", {"total": 9999}),
    "inequality": (ConstraintKind.INEQUALITY, "shipped_day", {"created_day": "2030-01-01"}),
    "not null": (ConstraintKind.NOT_NULL, "price", {"price": None}),
}
"""The kind of each, a column of it, and cells that violate it if the first order has them."""


def find_constraints(tables, kind, column):
    model, _ = infer_model(tables, "FROM orders, customers", declared={})
    infos = (item.info for item in model.conservative.constraints if item.info.source == "orders")
    return [info for info in infos if info.kind == kind and column in info.columns]


@few_examples
@given(seeds, st.sampled_from([1, 3, 12, 60]), st.sampled_from(SOLUTIONS))
def test_real_data_satisfies_every_inferred_constraint(seed, order_count, solution):
    model, _ = infer_model(create_tables(seed, order_count), solution)
    assert model.conservative.constraints
    assert find_violations(model.conservative, model.real_instances[0]) == []


@few_examples
@given(seeds)
def test_nested_documents_round_trip_through_flattening(seed):
    model, _ = infer_model(tables := create_tables(seed, 12))
    assert build_tables(model, model.real_instances[0]) == tables


@pytest.mark.parametrize("name", KNOWN_CONSTRAINTS)
@settings(max_examples=5)
@given(seed=seeds)
def test_undeclared_constraint_is_inferred_unless_one_row_violates_it(name, seed):
    kind, column, violating_cells = KNOWN_CONSTRAINTS[name]
    tables = create_tables(seed)
    assert (inferred := find_constraints(tables, kind, column))
    tables["orders"][0] |= violating_cells
    assert not set(inferred) <= set(find_constraints(tables, kind, column))


def test_solution_that_handles_null_relaxes_not_null():
    def is_not_null(solution):
        model, _ = infer_model(create_tables(0), solution)
        infos = (item.info for item in model.conservative.constraints)
        return (ConstraintKind.NOT_NULL, ("price",)) in [(i.kind, i.columns) for i in infos]

    assert is_not_null("SELECT price FROM orders")
    assert not is_not_null("SELECT coalesce(price, 0) FROM orders")
    assert not is_not_null("WITH o AS (SELECT price AS p FROM orders) SELECT coalesce(p, 0) FROM o")
