"""Compare cells whose floats, at any nesting depth, may differ within a tolerance."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress

from fileslab.core.models import Cell, FloatBuckets, FloatSummary, Shape

_DEFAULT_TOLERANCES = {"double": 1e-12, "float": 1e-6}
_TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\"|[^][(){},:= ]+|.", re.DOTALL)


def are_cells_equal(left: Cell, right: Cell, shape: Shape, tolerance: float | None) -> bool:
    """Return whether `left` equals `right`, with `tolerance` for the floats in `shape`."""
    if left == right:
        return True
    if shape is None or not isinstance(left, str) or not isinstance(right, str):
        return False
    left_tokens, right_tokens = list(_tokenize(left, shape)), _TOKEN.findall(right)
    return len(left_tokens) == len(right_tokens) and all(
        a == b or (float_type is not None and _is_close(a, b, get_tolerance(float_type, tolerance)))
        for (a, float_type), b in zip(left_tokens, right_tokens, strict=True)
    )


def round_cell(cell: Cell, shape: Shape, digits: int) -> Cell:
    """Return `cell` with floats rounded to `digits` digits, so most close cells become equal.

    If `digits` is 0, each float is replaced by #.
    """
    if shape is None or not isinstance(cell, str):
        return cell
    return "".join(
        _round_token(token, digits) if float_type else token
        for token, float_type in _tokenize(cell, shape)
    )


def extract_floats(cell: Cell, shape: Shape) -> Iterator[float]:
    """Yield the floats in `cell`, with NaN replaced by infinity so that they can be sorted."""
    for token, float_type in _tokenize(cell, shape) if shape and isinstance(cell, str) else ():
        with suppress(ValueError):
            if float_type:
                yield math.inf if math.isnan(number := float(token)) else number


def get_tolerance(float_type: str, tolerance: float | None) -> float:
    """Return `tolerance`, or the default for `float_type` if it is None."""
    return _DEFAULT_TOLERANCES[float_type] if tolerance is None else tolerance


def compute_error_bound(count: float, tolerance: float, *, ordered: bool) -> float:
    """Return the error bound of a weighted log sum of `count` floats, each within `tolerance`."""
    term_error = -math.log1p(-tolerance) + 1e-14
    # Weights of random sign make small errors cancel (Hoeffding), so one large error is detected.
    # Without an order, equal rows share their weight and nothing cancels.
    return term_error * (min(count, 6 * math.sqrt(count)) if ordered else count)


def are_summaries_equal(
    left: FloatSummary, right: FloatSummary, tolerance: float | None, ordered: bool
) -> bool:
    """Return whether the log sums of `left` and `right` differ by no more than the error bound."""
    float_tolerance = get_tolerance(right.float_type, tolerance)
    return (
        (left.column_index, left.float_type, left.count)
        == (right.column_index, right.float_type, right.count)
        and abs(left.log_sum - right.log_sum)
        <= compute_error_bound(left.count, float_tolerance, ordered=False)
        and abs(left.weighted_log_sum - right.weighted_log_sum)
        <= compute_error_bound(left.count, float_tolerance, ordered=ordered)
    )


def are_buckets_equal(left: FloatBuckets, right: FloatBuckets, tolerance: float | None) -> bool:
    """Return whether the differences between `left` and `right` can be rounding errors.

    Those have mixed signs and are spread over all buckets, so each sum moves by a similar amount,
    which grows as a square root. A changed value makes the sum of one bucket an outlier.
    """
    if (left.column_index, left.float_type) != (right.column_index, right.float_type):
        return False
    if len(left.sums) != len(right.sums):
        return False
    differences = sorted(abs(a - b) for a, b in zip(left.sums, right.sums, strict=True))
    upper_quartile = differences[len(differences) * 3 // 4]
    term_error = -math.log1p(-get_tolerance(right.float_type, tolerance))
    return differences[-1] <= 8 * term_error + 10 * upper_quartile


def _is_close(left: str, right: str, tolerance: float) -> bool:
    try:
        a, b = float(left), float(right)
    except ValueError:
        return False
    return (math.isnan(a) and math.isnan(b)) or math.isclose(a, b, rel_tol=tolerance)


def _round_token(token: str, digits: int) -> str:
    try:
        return f"{float(token) + 0:.{digits}g}" if digits else "#"
    except ValueError:
        return token


def _tokenize(text: str, shape: Shape) -> Iterator[tuple[str, str | None]]:
    """Yield each token of `text`, with the float type that `shape` has there, or None."""
    stack: list[tuple[Shape, int]] = []
    for token in _TOKEN.findall(text):
        token_shape = _get_child_shape(*stack[-1]) if stack else shape
        yield token, token_shape if isinstance(token_shape, str) else None
        if token in ("[", "(", "{"):
            stack.append((token_shape, 0))
        elif stack and token in ("]", ")", "}"):
            stack.pop()
        elif stack and token in (",", "="):
            stack[-1] = (stack[-1][0], stack[-1][1] + 1)


def _get_child_shape(parent: Shape, separator_count: int) -> Shape:
    """Return the shape of the element of `parent` that follows `separator_count` separators.

    A list repeats its one child shape and a map its two. A struct has one for each field.
    """
    return parent[1][separator_count % len(parent[1])] if isinstance(parent, tuple) else None
