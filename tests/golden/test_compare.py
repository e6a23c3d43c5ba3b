"""Comparison of rows: exact, within a float tolerance, and in any order."""

import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from fileslab.golden.compare import RowComparator

SHAPES = (None, "double")
floats = st.floats(-1e300, 1e300).filter(lambda value: abs(value) > 1e-300)
row_lists = st.lists(st.tuples(st.sampled_from(["a", "b", None]), floats), max_size=8)


def format_rows(rows, factor=1.0):
    return [(key, str(value * factor)) for key, value in rows]


@given(row_lists, st.randoms(), st.floats(-1e-14, 1e-14))
def test_permutation_and_rounding_error_are_equal_in_any_order(rows, rng, error):
    expected, actual = format_rows(rows), format_rows(rng.sample(rows, len(rows)), 1 + error)
    assert RowComparator(SHAPES, any_order=True).are_rows_equal(expected, actual)


@given(row_lists.filter(bool), st.randoms(), st.booleans())
def test_one_changed_cell_is_never_equal(rows, rng, any_order):
    key, value = rows[index := rng.randrange(len(rows))]
    changed_row = rng.choice([("c", value), (key, value * 1.001), (key, -value)])
    changed_rows = [*rows[:index], changed_row, *rows[index + 1 :]]
    comparator = RowComparator(SHAPES, any_order=any_order)
    assert not comparator.are_rows_equal(format_rows(rows), format_rows(changed_rows))
    assert not comparator.are_rows_equal(format_rows(changed_rows), format_rows(rows))


@given(*[st.lists(st.tuples(st.sampled_from(["a", "b", "NULL", None])), max_size=5)] * 2)
def test_exact_rows_compare_as_lists_or_multisets(left, right):
    assert RowComparator((None,)).are_rows_equal(left, right) == (left == right)
    is_permutation = Counter(left) == Counter(right)
    assert RowComparator((None,), any_order=True).are_rows_equal(left, right) == is_permutation


def test_changed_floats_need_few_comparisons(monkeypatch):
    calls, is_row_equal = [], RowComparator.is_row_equal
    monkeypatch.setattr(
        RowComparator, "is_row_equal", lambda *rows: calls.append(1) or is_row_equal(*rows)
    )
    old_rows, new_rows = (
        [("1.0", f"{index}.5", f"[{index + shift}]") for index in range(1000)]
        for shift in (0.1, 0.2)
    )
    comparator = RowComparator(("double", "double", ("list", ("double",))), any_order=True)
    assert comparator.find_unmatched_rows(old_rows, new_rows) == (old_rows, new_rows)
    assert len(calls) < 2000


def test_only_rows_within_tolerance_are_matched():
    rng = random.Random(1)
    for tolerance in (None, 1e-3, 0.4):
        values = [sign * 10.0**power for power in range(-30, 30) for sign in (1, -1)]
        perturbed = [
            value * (1 + rng.uniform(-1, 1) * (tolerance or 1e-12) / 2) for value in values
        ]
        old_rows, new_rows = (
            [(str(value),) for value in [*column, 0.0, "nan"]] for column in (values, perturbed)
        )
        rng.shuffle(new_rows)
        comparator = RowComparator(("double",), tolerance, any_order=True)
        assert comparator.find_unmatched_rows([*old_rows, ("3e99",)], new_rows) == ([("3e99",)], [])
