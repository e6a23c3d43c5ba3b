"""Generated instances are valid, reproducible and varied, and generation ends."""

import re
from itertools import islice

import duckdb
from hypothesis import given, settings
from hypothesis import strategies as st
from shop_data import (
    DDL,
    SOLUTIONS,
    build_tables,
    create_tables,
    find_violations,
    generate,
    infer_model,
    seeds,
)

from fileslab.generation.sampling import Strategy
from fileslab.inference.constraint_info import ConstraintInfo, ConstraintKind
from fileslab.inference.constraints import InferredConstraint


def generate_tables(count, seed, solution=SOLUTIONS[0]):
    model, features = infer_model(create_tables(seed), solution)
    instances = generate(model, features, seed)
    return [build_tables(model, instance) for instance in islice(instances, count)]


@settings(max_examples=40)
@given(
    seeds,
    st.sampled_from([1, 3, 12, 60]),
    st.sampled_from(SOLUTIONS),
    st.sampled_from(Strategy),
    st.booleans(),
)
def test_instances_satisfy_every_constraint(seed, order_count, solution, strategy, is_conservative):
    model, features = infer_model(create_tables(seed, order_count), solution)
    constraints = model.conservative if is_conservative else model.speculative
    generator = generate(model, features, seed, is_conservative=is_conservative, strategy=strategy)
    instances = list(islice(generator, 20))
    assert len(instances) == 20
    assert [find_violations(constraints, instance) for instance in instances] == [[]] * 20


@settings(max_examples=6)
@given(seeds, st.sampled_from(SOLUTIONS))
def test_duckdb_accepts_instances_under_the_declared_constraints(seed, solution):
    connection = duckdb.connect(config={"threads": 1}).execute(DDL)
    for tables in generate_tables(10, seed, solution):
        connection.begin()
        for name, rows in tables.items():
            sql = f"INSERT INTO {name} BY NAME SELECT unnest(?, max_depth := 2)"
            assert connection.execute(sql, [rows]).fetchall() == [(len(rows),)]
        connection.rollback()


def test_seed_determines_instances():
    assert generate_tables(10, seed=1) == generate_tables(10, seed=1) != generate_tables(10, seed=2)


def test_instances_have_values_on_both_sides_of_a_predicate_boundary():
    instances = generate_tables(200, 0, "SELECT id FROM orders WHERE price > 40")
    assert {40, 41} <= {order["price"] for tables in instances for order in tables["orders"]}


def test_generation_ends_if_no_instance_is_valid():
    model, features = infer_model(create_tables(0))
    constraints = model.speculative
    row_ids = constraints.constraints[0].columns
    info = ConstraintInfo(ConstraintKind.DESCRIBED)
    constraints.constraints[0] = InferredConstraint(info, row_ids, lambda instance: False)
    model.conservative = constraints
    assert list(generate(model, features, 0)) == []


def test_columns_with_the_same_few_values_are_not_a_symmetric_relation():
    rows = [{"zone": index % 5, "rack": index // 5 % 5, "load": index % 7} for index in range(500)]
    model, features = infer_model({"t": rows}, "SELECT zone, rack FROM t", declared={})
    assert not model.keys.symmetric_relations
    assert len(list(islice(generate(model, features, 0, is_conservative=True), 20))) == 20


def rename_tables(tables):
    """Return `tables` with every table and column renamed, and a function that renames in SQL."""
    names = [*tables, *(name for rows in tables.values() for name in rows[0])]
    new_names = dict(zip(dict.fromkeys(names), MISLEADING_NAMES, strict=False))
    renamed = {
        new_names[table]: [{new_names[name]: cell for name, cell in row.items()} for row in rows]
        for table, rows in tables.items()
    }
    return renamed, lambda sql: re.sub(r"(?<!')\b\w+\b", lambda m: new_names.get(m[0], m[0]), sql)


MISLEADING_NAMES = [
    "things",
    "staff",
    "total",
    "month_no",
    "x_id",
    "owner",
    "code",
    "order_key",
    "hours",
    "quarter",
    "id",
    "day_key",
    "people",
]


@settings(max_examples=12)
@given(seeds, st.sampled_from([9, 60]), st.sampled_from(SOLUTIONS), st.booleans())
def test_instances_do_not_depend_on_names(seed, order_count, solution, is_conservative):
    def generate_rows(tables, sql):
        model, features = infer_model(tables, sql, declared={})
        instances = generate(model, features, seed, is_conservative=is_conservative)
        return [list(instance.rows.values()) for instance in islice(instances, 30)]

    renamed, rename_sql = rename_tables(tables := create_tables(seed, order_count))
    assert generate_rows(renamed, rename_sql(solution)) == generate_rows(tables, solution)
