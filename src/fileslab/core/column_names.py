"""Determine which of a solution's column names an answer must use, and how to display them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fileslab.core.models import Column, Statement


def is_name_required(column: Column, solution: Statement) -> bool:
    """Return whether the task of `solution` has the name of `column` in backticks."""
    quoted_names = re.findall(r"`([^`]+)`", " ".join(solution.task.lower().split()))
    return column.name.lower() in (name.strip('"') for name in quoted_names)


def get_display_columns(columns: Sequence[Column], solution: Statement) -> tuple[Column, ...]:
    """Return `columns` with each unaliased expression renamed to "column N".

    The name of such an expression would reveal the text of `solution`.
    """

    def get_display_name(number: int, column: Column) -> str:
        is_plain = re.fullmatch(r"[^\W\d][\w ]*|\d{4}", column.name) and column.name != "NULL"
        return column.name if is_plain or is_name_required(column, solution) else f"column {number}"

    return tuple(
        replace(column, name=get_display_name(number, column))
        for number, column in enumerate(columns, 1)
    )
