"""Shrinking keeps a counterexample valid, and makes it minimal."""

from hypothesis import given, settings
from hypothesis import strategies as st
from shop_data import build_tables, create_tables, find_violations, generate, infer_model, seeds

from fileslab.generation.sampling import Strategy
from fileslab.generation.shrinking import shrink_instance


def shrink_counterexample(seed, is_failing, max_attempts=200):
    """Shrink a large instance whose orders satisfy `is_failing`.

    Return the data model, the shrinking steps, and the number of calls of the predicate.
    """
    model, features = infer_model(create_tables(seed))
    calls = []

    def predicate(instance):
        calls.append(instance)
        return is_failing(build_tables(model, instance)["orders"])

    instances = generate(model, features, seed, strategy=Strategy.DENSE)
    instance = next(item for item in instances if item.row_counts[0] > 8 and predicate(item))
    calls.clear()
    return model, shrink_instance(model.speculative, max_attempts, instance, predicate), len(calls)


def has_repeat_customer(orders):
    return len({order["customer_id"] for order in orders}) < len(orders)


@settings(max_examples=20)
@given(seeds)
def test_every_step_is_valid_failing_and_no_larger(seed):
    model, steps, _ = shrink_counterexample(seed, has_repeat_customer)
    for step in steps:
        assert find_violations(model.speculative, step) == []
        assert has_repeat_customer(build_tables(model, step)["orders"])
    row_counts = [step.row_counts for step in steps]
    assert row_counts == sorted(row_counts, reverse=True)


@settings(max_examples=20)
@given(seeds)
def test_result_has_only_the_rows_that_the_failure_needs(seed):
    model, steps, _ = shrink_counterexample(seed, has_repeat_customer)
    tables = build_tables(model, steps[-1])
    assert (len(tables["customers"]), len(tables["orders"])) == (1, 2)


@settings(max_examples=10)
@given(seeds, st.integers(0, 5))
def test_max_attempts_limits_calls_of_the_predicate(seed, max_attempts):
    _, _, call_count = shrink_counterexample(seed, has_repeat_customer, max_attempts)
    assert call_count <= max_attempts
