"""Rewriting a statement so that halfway values are rounded in the opposite direction."""

from contextlib import suppress
from functools import lru_cache, partial

from fileslab.sql import ast
from fileslab.sql.parser import (
    RewriteError,
    parse_call,
)
from fileslab.sql.rewrite import rewrite

_ROUNDING_FUNCTIONS = ("round", "round_even", "roundbankers")
_ROUNDED_TYPES = ("decimal", "numeric", "int", "integer", "bigint")


@lru_cache(maxsize=256)
def perturb_rounding(sql: str) -> list[str]:
    """Return variants of `sql` with every rounded operand scaled slightly up, and slightly down."""
    with suppress(RewriteError):
        variants = [
            rewrite(sql, partial(_scale_rounded_operand, factor))
            for factor in ("1 + 1e-12", "1 - 1e-12")
        ]
        return [variant for variant in variants if variant != sql]
    return []


def _scale_rounded_operand(factor: str, node: ast.Node) -> bool:
    """Multiply the value that `node` rounds by `factor`. Return False if it rounds none."""
    if isinstance(node, ast.Function) and node.name in _ROUNDING_FUNCTIONS and node.arguments:
        argument = node.arguments[0]
        argument.expression = parse_call(f"x * ({factor})", argument.expression)
    elif isinstance(node, ast.Cast) and _is_rounding_cast(node):
        node.child = parse_call(f"x * ({factor})", node.child)
    else:
        return False
    return True


def _is_rounding_cast(cast: ast.Cast) -> bool:
    """Return whether `cast` rounds a computed number. Any other operand may be text."""
    operand = cast.child
    is_computed = isinstance(operand, ast.Function) and operand.name in ("/", "*", "avg", "mean")
    type_names = ast.find_all(cast.type_expr, ast.TypeName)[-1:]
    return is_computed and any(name.type_name.lower() in _ROUNDED_TYPES for name in type_names)
