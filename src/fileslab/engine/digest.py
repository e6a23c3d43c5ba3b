"""Compute the digest of a long result in one streaming query.

Each row's MD5 is added to a checksum. Floats are excluded from the checksum so that a tolerance can
apply: their logarithms are summed instead, which turns a relative tolerance into an absolute one.
Stored digests depend on every detail of these sums.
"""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any

from fileslab.core.models import (
    HEAD_TAIL_ROW_COUNT,
    Column,
    Digest,
    FloatBuckets,
    FloatSummary,
    Row,
    Shape,
    Statement,
)
from fileslab.golden.floats import compute_error_bound, get_tolerance

# The combined tolerance of the floats in a sum can exceed a change to one of them. Rows are split
# into enough groups, up to _MAX_GROUPS, to detect a relative change of _MIN_DETECTABLE_CHANGE.
_MIN_DETECTABLE_CHANGE = 1e-3
_MAX_GROUPS = 512
_BUCKET_COUNT = 64
_MIN_BUCKETED_TOLERANCE = 1e-9
# Derived from the row hash `h`, to bind a float to its row: from 0.5 to 1, with either sign.
_ROW_WEIGHT_SQL = "(0.5 + (h % 1024) / 2048) * (((h // 1024) % 2)::INTEGER * 2 - 1)"


def compute_digest(
    fetch_all: Callable[[str], list[Any]],
    columns: Sequence[Column],
    text_expressions: Sequence[str],
    statement: Statement,
    masked_indexes: Container[int],
) -> tuple[Digest, list[Row]]:
    """Return the digest and the last rows of `fileslab_rows`, which `fetch_all` can query.

    `text_expressions` has the SQL that converts each of `columns` to text. Of the columns at
    `masked_indexes`, the digest records only which cells are NULL.
    """
    groups = fetch_all(_build_digest_query(columns, text_expressions, statement, masked_indexes))
    _, counts, checksums, group_tails, _ = zip(*groups, strict=True)

    def can_miss_change(summary: FloatSummary) -> bool:
        tolerance = get_tolerance(summary.float_type, statement.tolerance)
        return (
            compute_error_bound(
                summary.count / group_count, tolerance, ordered=not statement.any_order
            )
            > _MIN_DETECTABLE_CHANGE
        )

    column_summaries, group_count = _merge_groups(groups, 1), 1
    while group_count < _MAX_GROUPS and any(map(can_miss_change, column_summaries)):
        group_count *= 2
    last_rows = sorted(row for tail in group_tails for row in tail or ())
    buckets = _sum_buckets(fetch_all, columns, text_expressions, statement, masked_indexes)
    digest = Digest(
        sum(counts), f"{sum(checksums) % 2**64:016x}", _merge_groups(groups, group_count), buckets
    )
    return digest, [tuple(cells) for _, cells in last_rows]


def _sum_buckets(
    fetch_all: Callable[[str], list[Any]],
    columns: Sequence[Column],
    text_expressions: Sequence[str],
    statement: Statement,
    masked_indexes: Container[int],
) -> tuple[FloatBuckets, ...]:
    """Return the bucket sums of the floats whose tolerance is wide enough to hide a change.

    A float's bucket and sign depend on its position. Under `order: any`, that is its rank among
    the floats of the rows that are otherwise equal.
    """
    targets = [
        (position, kind)
        for position, column in enumerate(columns)
        for kind in ("float", "double")
        if position not in masked_indexes and kind in repr(column.shape)
        if get_tolerance(kind, statement.tolerance) >= _MIN_BUCKETED_TOLERANCE
    ]
    if not targets:
        return ()
    fields = [f"#{position + 1} AS v{position}" for position in dict(targets)]
    lists = (
        _collect_floats(f"v{position}", columns[position].shape, kind) for position, kind in targets
    )
    row_key, rank = "row_number() OVER ()", "item"
    if statement.any_order:
        compared = (
            index
            for index, column in enumerate(columns)
            if not column.shape and index not in masked_indexes
        )
        key_items = "".join(f", {text_expressions[index]}" for index in compared)
        row_key = f"md5([''{key_items}]::VARCHAR)"
        rank = "row_number() OVER (PARTITION BY target, row_key ORDER BY x)"
    rows = f"SELECT {row_key} AS row_key, {', '.join(fields)} FROM fileslab_rows"
    cells = f"""SELECT row_key, unnest(range({len(targets)})) AS target,
        unnest([{", ".join(lists)}]) AS floats FROM ({rows})"""
    items = f"""SELECT row_key, target, unnest(range(len(floats))) AS item, unnest(floats) AS x
        FROM ({cells})"""
    hashes = f"""SELECT target, x, (md5_number(concat(row_key, '|', {rank})) >> 64)::UBIGINT AS h
        FROM ({items}) WHERE {_build_log_guard("x")}"""
    sums = [[0.0] * _BUCKET_COUNT for _ in targets]
    for target, bucket, total in fetch_all(f"""
        SELECT target, (h // 2) % {_BUCKET_COUNT}, fsum(ln(abs(x)) * ((h % 2)::INTEGER * 2 - 1))
        FROM ({hashes}) GROUP BY 1, 2"""):
        sums[target][bucket] = round(total, 10)
    return tuple(
        FloatBuckets(*target, tuple(values)) for target, values in zip(targets, sums, strict=True)
    )


def _merge_groups(groups: Sequence[Any], group_count: int) -> tuple[FloatSummary, ...]:
    """Return the logarithm sums of the query's `groups`, merged into `group_count` groups."""
    merged: dict[tuple[int, int, str], list[list[float]]] = {}
    for group, *_, sums in sorted(groups, key=lambda row: row[0] % group_count):
        for index, kind, *values in sums:
            merged.setdefault((group % group_count, index, kind), []).append(
                [value or 0 for value in values]
            )
    totals = {key: list(map(math.fsum, zip(*parts, strict=True))) for key, parts in merged.items()}
    return tuple(
        FloatSummary(index, kind, int(count), plain, weighted)
        for (_, index, kind), (count, plain, weighted) in totals.items()
    )


def _build_digest_query(
    columns: Sequence[Column],
    text_expressions: Sequence[str],
    statement: Statement,
    masked_indexes: Container[int],
) -> str:
    """Return the query for each group's index, row count, checksum, last rows and float sums."""
    is_exact, kinds = statement.tolerance == 0, ("float", "double")
    is_tail_sql = f"lead(false, {HEAD_TAIL_ROW_COUNT}, true) OVER ()"
    tail_sql = f"CASE WHEN {is_tail_sql} THEN [{', '.join(text_expressions)}] END"
    fields = ["row_number() OVER () AS n", f"{tail_sql} AS ending"]
    hashed_fields, sums = [] if statement.any_order else ["n"], list[str]()
    shapes = {
        index: column.shape
        for index, column in enumerate(columns)
        if column.shape and index not in masked_indexes
    }
    # For each kind of float, the indexes of the columns with at least that precision.
    peers = {
        kind: [index for index, shape in shapes.items() if shape in (kind, "double")]
        for kind in kinds
    }
    for index, column in enumerate(columns):
        fields.append(
            f"#{index + 1} AS v{index}"
            if index in shapes
            else f"{text_expressions[index]} AS v{index}"
        )
        if index in masked_indexes:
            hashed_fields.append(f"v{index} IS NULL")
        elif index in shapes:
            hashed_fields.append(
                _prefix_length(_build_hash_text(f"v{index}", column.shape, is_exact))
            )
            for kind in (kind for kind in kinds if kind in repr(column.shape) and not is_exact):
                peer_mean = (
                    _build_peer_mean(index, kind, peers[kind]) if statement.any_order else ""
                )
                sums.append(_build_log_sums(index, column.shape, kind, peer_mean))
        else:
            hashed_fields.append(f"v{index}" if column.is_numeric else _prefix_length(f"v{index}"))
    totals = ""
    for kind in kinds:
        terms = "".join(f", {_build_weighted_log(index)}" for index in peers[kind])
        totals += f", list_aggr([0e0{terms}], 'sum') AS {kind}s"
    hash_input = ", '|', ".join(hashed_fields)
    return f"""
        SELECT {f"(h // 2048) % {_MAX_GROUPS}" if sums else "0"}, count(*), sum(h),
            list(row(n, ending)) FILTER (ending IS NOT NULL), [{", ".join(sums)}]
        FROM (SELECT *, (md5_number(concat({hash_input})) >> 64)::UBIGINT AS h {totals}
              FROM (SELECT {", ".join(fields)} FROM fileslab_rows))
        {"GROUP BY 1" if sums else ""}"""


def _prefix_length(text: str) -> str:
    """Return `concat` arguments for the SQL expression `text`, prefixed with its length."""
    return f"strlen({text}), ':', {text}"


def _build_log_guard(value: str) -> str:
    return f"isfinite({value}) AND {value} <> 0"


def _build_log(value: str) -> str:
    return f"CASE WHEN {_build_log_guard(value)} THEN ln(abs({value}::DOUBLE)) END"


def _build_weighted_log(index: int) -> str:
    """Return SQL for the logarithm of the column at `index`, with a weight specific to it."""
    return f"coalesce({_build_log(f'v{index}')}, 0) * {0.5 + 0.5 / (index + 2)}"


def _build_peer_mean(index: int, kind: str, peers: Sequence[int]) -> str:
    """Return SQL for the mean weighted logarithm of the `peers` other than column `index`."""
    other_count = len(peers) - (index in peers)
    return (
        f"({kind}s - {_build_weighted_log(index) if index in peers else 0}) / {other_count}"
        if other_count
        else "0"
    )


def _build_log_sums(index: int, shape: Shape, kind: str, peer_mean: str) -> str:
    """Return SQL for the count and the logarithm sums of the `kind` floats in column `index`.

    `peer_mean` is the result of `_build_peer_mean` under `order: any`, and otherwise "".
    """
    value = f"v{index}"
    if isinstance(shape, str):
        count, plain = f"({_build_log_guard(value)})::INTEGER", _build_log(value)
        mixed = plain
    else:
        floats = (
            f"list_filter({_collect_floats(value, shape, kind)}, lambda x: {_build_log_guard('x')})"
        )
        total = f"list_aggr(list_transform({floats}, lambda x, i: ln(abs(x)){{}}), 'sum')"
        count, plain = f"len({floats})", total.format("")
        mixed = total.format(" * (0.5 + 0.5 / i)")
    if peer_mean:
        # Without an order, rows that differ only in floats share a weight, so a sum of logarithms
        # would be the same for (6, 6) as for (4, 9). A sum of their sines differs.
        mixed = f"sin({mixed} + {peer_mean}) / 2"
    return (
        f"row({index}, '{kind}', sum({count}), fsum({plain}), fsum(({mixed}) * {_ROW_WEIGHT_SQL}))"
    )


def _convert_to_list(value: str, shape: tuple[str, tuple[Shape, ...]]) -> tuple[str, Shape]:
    """Return SQL for the list or map `value` as a list, and the shape of its items."""
    kind, children = shape
    return (
        (f"map_entries({value})", ("struct", children)) if kind == "map" else (value, children[0])
    )


def _build_hash_text(value: str, shape: Shape, is_exact: bool) -> str:
    """Return SQL for the text of `value`, without the parts that a tolerance applies to.

    Unless `is_exact`, a finite float is reduced to its sign.
    """
    if shape is None:
        return f"{value}::VARCHAR"
    if isinstance(shape, str) and is_exact:
        return f"replace(({value} + 0)::VARCHAR, '-nan', 'nan')"
    if isinstance(shape, str):
        return (
            f"CASE WHEN isnan({value}) THEN 'nan' WHEN isinf({value}) THEN {value}::VARCHAR"
            f" WHEN {value} > 0 THEN '+' WHEN {value} < 0 THEN '-' WHEN {value} = 0 THEN '0' END"
        )
    if shape[0] == "struct":
        fields = (
            _build_hash_text(f"struct_extract_at({value}, {number})", child_shape, is_exact)
            for number, child_shape in enumerate(shape[1], 1)
        )
        return f"CASE WHEN {value} IS NOT NULL THEN [{', '.join(fields)}]::VARCHAR END"
    items, item_shape = _convert_to_list(value, shape)
    return (
        f"list_transform({items}, lambda x: {_build_hash_text('x', item_shape, is_exact)})::VARCHAR"
    )


def _collect_floats(value: str, shape: Shape, kind: str) -> str:
    """Return SQL for a flat list of all floats of type `kind` in `value`."""
    if not isinstance(shape, tuple):
        return f"[{value}::DOUBLE]" if shape == kind else "[]::DOUBLE[]"
    if shape[0] == "struct":
        fields = (
            _collect_floats(f"struct_extract_at({value}, {number})", child_shape, kind)
            for number, child_shape in enumerate(shape[1], 1)
        )
        return f"flatten([{', '.join(fields)}])"
    items, item_shape = _convert_to_list(value, shape)
    return f"flatten(list_transform({items}, lambda x: {_collect_floats('x', item_shape, kind)}))"
