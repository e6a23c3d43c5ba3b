"""Tolerances and digests of long results: which differences pass and which fail."""

import pytest
from conftest import get_results

from fileslab.core.models import Column, SourceLocation, Statement
from fileslab.engine import digest


def build_long_query(value, *directives, order="i"):
    """Return a 10,000-row query of the expression `value`, with `directives`, sorted by `order`."""
    lines = [f"--| {directive}\n" for directive in directives]
    return f"{''.join(lines)}SELECT i, {value} AS v FROM range(1, 10001) t(i) ORDER BY {order}"


def perturb_one_row(factor):
    """Return the expression `i / 7`, multiplied by `factor` only where i = 5000."""
    return f"i / 7 * if(i = 5000, {factor}, 1)"


NOISE_FACTOR = "(1 + 5e-13 * sin(i))"
EQUIVALENT_PAIRS = {
    "nan-sign": ("SELECT 'nan'::DOUBLE v", "SELECT -'nan'::DOUBLE v"),
    "nan-sign-exact": (
        "--| tolerance: 0\nSELECT ['nan'::DOUBLE] v",
        "--| tolerance: 0\nSELECT [-'nan'::DOUBLE] v",
    ),
    "last-digit": ("SELECT 0.3e0 v", "SELECT 0.1e0 + 0.2e0 v"),
    "float": ("SELECT 1::FLOAT v", "SELECT 1.0000002::FLOAT v"),
    "tolerance": ("--| tolerance: 1e-3\nSELECT 1e0 v", "--| tolerance: 1e-3\nSELECT 1.0009e0 v"),
    **{
        f"nested-{index}": tuple(
            f"SELECT {template.replace('?', value)} v" for value in ("0.3e0", "0.1e0 + 0.2e0")
        )
        for index, template in enumerate(
            [
                "[[1e0], [NULL, ?]]",
                "[?]::DOUBLE[1]",
                "row(1, ?)",
                "MAP {'a=b, c': ?, 'd': 2e0}",
                "MAP {?: 'a'}",
                r"""{'s': 'it''s, [a] "b" \', 'odd, key': [{'x': ?}]}""",
                "{'t': TIMESTAMP '2026-01-01', 'i': INTERVAL 1 DAY, 'b': 'a,'::BLOB, 'x': ?}",
                """{'j': '{"a": [1, "]"], "b": 2}'::JSON, 'x': ?}""",
            ]
        )
    },
    "any-order": (
        "--| order: any\nSELECT unnest([0.3e0, 1, 1]) v",
        "--| order: any\nSELECT unnest([1, 0.1e0 + 0.2e0, 1]) v",
    ),
    "long-noise": (build_long_query("i / 7"), build_long_query(f"i / 7 * {NOISE_FACTOR}")),
    "long-drift": (build_long_query("i / 7"), build_long_query("i / 7 * (1 + 9e-13)")),
    "long-huge": (build_long_query("i * 1e300"), build_long_query(f"i * 1e300 * {NOISE_FACTOR}")),
    "long-nested": (
        build_long_query("{'a': [i / 7, 2]}"),
        build_long_query(f"{{'a': [i / 7 * {NOISE_FACTOR}, 2]}}"),
    ),
    "long-map": (
        build_long_query("MAP {i: i / 7}"),
        build_long_query(f"MAP {{i: i / 7 * {NOISE_FACTOR}}}"),
    ),
    "long-nan": (build_long_query("'nan'::DOUBLE"), build_long_query("-'nan'::DOUBLE")),
    "long-tolerance": (
        build_long_query("i / 7", "tolerance: 0.01"),
        build_long_query("i / 7.06", "tolerance: 0.01"),
    ),
    "long-masked": (build_long_query("i", "mask: v"), build_long_query("-i", "mask: v")),
    "long-any-order": (
        build_long_query("i", "order: any"),
        build_long_query("i", "order: any", order="hash(i)"),
    ),
    "long-any-order-floats": (
        build_long_query("i / 7", "order: any"),
        build_long_query(f"i / 7 * {NOISE_FACTOR}", "order: any", order="i DESC"),
    ),
    "long-any-order-masked": (
        build_long_query("i", "order: any", "mask: v"),
        build_long_query("-i", "order: any", "mask: v", order="i DESC"),
    ),
    "timings": ("EXPLAIN ANALYZE SELECT sum(i) FROM range(300000) t(i)",) * 2,
    "timings-as-json": ("EXPLAIN (ANALYZE, FORMAT json) SELECT sum(i) FROM range(300000) t(i)",)
    * 2,
}
DIFFERING_PAIRS = {
    "float": (build_long_query("i / 7"), build_long_query(perturb_one_row("1 + 1e-8"))),
    "float-exact": (
        build_long_query("i / 7", "tolerance: 0"),
        build_long_query(perturb_one_row("1 + 1e-15"), "tolerance: 0"),
    ),
    "float-unordered": (
        build_long_query("i / 7", "order: any"),
        build_long_query(perturb_one_row("1.000001"), "order: any"),
    ),
    "float-to-null": (build_long_query("i / 7"), build_long_query(perturb_one_row("NULL"))),
    "floats-swap": (
        build_long_query("i / 7"),
        build_long_query("if(i IN (5000, 5001), 10001 - i, i) / 7"),
    ),
    "floats-swap-unordered": (
        build_long_query("i / 7", "order: any"),
        build_long_query("if(i IN (5000, 5001), 10001 - i, i) / 7", "order: any"),
    ),
    "all-past-tolerance": (
        build_long_query("i / 7", "tolerance: 0.01"),
        build_long_query("i / 7.1", "tolerance: 0.01"),
    ),
    "nested": (
        build_long_query("{'a': [i / 7]}"),
        build_long_query(f"{{'a': [{perturb_one_row('1.000001')}]}}"),
    ),
    "adjacent-to-masked": (
        build_long_query("i", "mask: i"),
        build_long_query("if(i = 5000, 0, i)", "mask: i"),
    ),
    "masked-null": (
        build_long_query("i", "mask: v"),
        build_long_query("nullif(i, 5000)", "mask: v"),
    ),
    "mask-removed": (build_long_query("i", "mask: v"), build_long_query("i")),
    "unordered": (
        build_long_query("i", "order: any"),
        build_long_query("if(i = 5000, 0, i)", "order: any"),
    ),
    "unordered-pair": (
        "--| order: any\nSELECT if(i < 2, 1, 0) v FROM range(3000) t(i)",
        "--| order: any\nSELECT if(i < 2, 2, 0) v FROM range(3000) t(i)",
    ),
}
WIDE_TOLERANCE_PAIRS = {
    "doubled": (
        build_long_query("i / 7", "tolerance: 0.01"),
        build_long_query(perturb_one_row("2"), "tolerance: 0.01"),
    ),
    "hundredfold-unordered": (
        build_long_query("i / 7", "tolerance: 1e-3", "order: any"),
        build_long_query(perturb_one_row("100"), "tolerance: 1e-3", "order: any"),
    ),
    "float-unordered": (
        build_long_query("(i / 7)::FLOAT", "order: any"),
        build_long_query(f"({perturb_one_row('1.005')})::FLOAT", "order: any"),
    ),
    "double-beside-float": (
        build_long_query("{'f': 1::FLOAT, 'd': i / 7}"),
        build_long_query("{'f': 1::FLOAT, 'd': i / 7 * if(i BETWEEN 100 AND 9900, 1 + 1e-7, 1)}"),
    ),
}
build_unordered_query = "--| order: any\nSELECT {} FROM range(3000) t(i)".format
FLOAT_ONLY_PAIRS = {
    "different-pairing": (
        build_unordered_query("i + 1e0 x, i + 1e0 y"),
        build_unordered_query("i + 1e0 x, 3000e0 - i y"),
    ),
    "same-product": (
        build_unordered_query("6e0 x"),
        build_unordered_query("if(i % 2 = 0, 4e0, 9e0) x"),
    ),
}


def check_changes(course, pairs):
    """Record the first script of each of `pairs`, check the second, and return statuses by name."""
    for name, (before, _) in pairs.items():
        course.write(f"sql/{name}.sql", before)
    course("update")
    for name, (_, after) in pairs.items():
        course.write(f"sql/{name}.sql", after)
    results = get_results(course)
    return {name: results[f"sql/{name}.sql"]["status"] for name in pairs}


def test_equivalent_results_pass_and_update_keeps_goldens(course):
    assert check_changes(course, EQUIVALENT_PAIRS) == dict.fromkeys(EQUIVALENT_PAIRS, "passed")
    before = course.read_files()
    course("update")
    assert course.read_files() == before


@pytest.mark.parametrize(
    "pairs",
    [DIFFERING_PAIRS, WIDE_TOLERANCE_PAIRS, FLOAT_ONLY_PAIRS],
    ids=["plain", "wide-tolerance", "only-floats"],
)
def test_digest_detects_changes_in_long_results(course, pairs):
    assert check_changes(course, pairs) == dict.fromkeys(pairs, "failed")


WIDE_SELECT = "--| order: any\nSELECT " + ", ".join(
    f"i / {index} + ? AS c{index}" for index in range(3, 63)
)


def test_digest_detects_change_in_wide_unordered_float_result(course):
    template = f"{WIDE_SELECT} FROM range(1001) t(i)"
    pairs = {
        "wide": (
            template.replace("?", "0"),
            template.replace("?", "if(i = 500, 1, 0)", 1).replace("?", "0"),
        )
    }
    assert check_changes(course, pairs) == {"wide": "failed"}


def test_unordered_digest_query_size_is_linear_in_column_count():
    def get_query_length(column_count):
        columns = [Column(f"c{index}", "double", "double") for index in range(column_count)]
        statement = Statement(SourceLocation("a"), "", any_order=True)
        return len(
            digest._build_digest_query(
                columns, [f"#{index + 1}" for index in range(column_count)], statement, ()
            )
        )

    assert get_query_length(60) < 4.5 * get_query_length(15)


def test_one_changed_float_in_a_million_fails_but_rounding_noise_passes(course):
    def build_query(value, columns, directive):
        return f"{directive}SELECT {columns}({value})::FLOAT AS v FROM range(1_000_000) t(i)"

    rounding = "* (1 + 2e-7 * sin(i))"
    pairs, expected = {}, {}
    for name, value, *query_options in [
        ("ordered", "i", "i, ", ""),
        ("unordered", "1000", "i, ", "--| order: any\n"),
        ("only-floats", "i", "", "--| order: any\n"),
    ]:
        changed = f"({value} + (i = 1000)::INTEGER)"
        for suffix, after, status in [
            ("changed", changed, "failed"),
            ("rounded", f"{value} {rounding}", "passed"),
            ("both", f"{changed} {rounding}", "failed"),
        ]:
            pairs[f"{name}-{suffix}"] = (
                build_query(value, *query_options),
                build_query(after, *query_options),
            )
            expected[f"{name}-{suffix}"] = status
    assert check_changes(course, pairs) == expected


def test_golden_without_bucket_sums_is_still_compared(course):
    course.write("sql/a.sql", build_long_query("(i / 7)::FLOAT"))
    course("update")
    golden, _, buckets = course.read("sql/expected/a.txt").partition("column 2: float buckets")
    assert buckets
    course.write("sql/expected/a.txt", golden.replace("golden 3", "golden 2").encode())
    course("check")
    course.write("sql/a.sql", build_long_query(f"({perturb_one_row(2)})::FLOAT"))
    course("check", code=1)
