"""Parses the output of EXPLAIN into a tree of operators."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fileslab.core.models import ExecutionError, Statement
from fileslab.core.text import format_count, format_size
from fileslab.query.requests import Operator
from fileslab.sql.lexer import extract_words
from fileslab.sql.statement_info import describe_statement, find_inner_statement

_EXPLAIN_KEYWORDS = frozenset({"explain", "analyze", "analyse"})
_PROFILER_OPERATORS = ("RESULT_COLLECTOR", "EXPLAIN_ANALYZE", "")


def with_json_format(statement: Statement) -> Statement:
    """Return `statement` with FORMAT json if it is an EXPLAIN with no option list, else as is."""
    code = statement.code
    start = find_inner_statement(code) if describe_statement(code).kind == "EXPLAIN" else 0
    if not start or not (keywords := extract_words(code[:start])) <= _EXPLAIN_KEYWORDS:
        return statement
    options = "ANALYZE, FORMAT json" if len(keywords) > 1 else "FORMAT json"
    newlines = "\n" * code.count("\n", 0, start)
    return replace(statement, code=f"EXPLAIN ({options}) {newlines}{code[start:]}")


def restore_error_span(error: ExecutionError, statement: Statement) -> ExecutionError:
    """Return `error`, an error of `with_json_format(statement)`, with its span in `statement`."""
    if not (span := error.span) or with_json_format(statement) is statement:
        return error
    line = statement.code.split("\n")[span.location.line - statement.location.line]
    # Only the start of a line can have been rewritten.
    shift = len(line) - len(span.line)
    restored = replace(span, line=line, start=span.start + shift, end=span.end + shift)
    return replace(error, span=restored if restored.start >= 0 else None)


def parse_plan(text: str) -> Operator | None:
    """Return the root operator of the JSON plan `text`, or None if it is invalid or empty."""
    with suppress(ValueError, IndexError):
        [root, *_] = _parse_operators(plan := json.loads(text))
        bytes_read = plan.get("io", {}).get("total_bytes_read") if isinstance(plan, dict) else None
        return (
            replace(root, details={**root.details, "Data Read": format_size(bytes_read)})
            if bytes_read
            else root
        )
    return None


def _parse_operators(node: Any) -> list[Operator]:
    if isinstance(node, list):
        return [operator for item in node for operator in _parse_operators(item)]
    inputs = _parse_operators(node.get("children") or node.get("operator") or [])
    name = str(node.get("name") or node.get("operator_name") or "").strip()
    if name in _PROFILER_OPERATORS:
        return inputs
    details = {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in node.get("extra_info", {}).items()
    }
    if estimate := details.pop("Estimated Cardinality", ""):
        details["Estimate"] = (
            f"~{format_count(int(estimate), 'row')}" if estimate.isdigit() else estimate
        )
    if row_group_count := node.get("total_row_groups_to_scan"):
        details["Row Groups Scanned"] = f"{node.get('row_groups_scanned', 0)} / {row_group_count}"
    if (row_count := node.get("intermediate_rows", node.get("operator_cardinality"))) is not None:
        seconds = node.get("timing", node.get("operator_timing", 0))
        details |= {"Rows": f"{row_count:,}", "Time": f"{seconds * 1000:.2f} ms"}
    return [Operator(name, details, inputs)]
