"""Compare an error message that a page shows with the actual error, and rewrite it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from fileslab.core.models import ExecutionError, Statement
from fileslab.golden.masks import mask_message
from fileslab.markdown.blocks import split_display_lines
from fileslab.markdown.candidates import Candidate
from fileslab.markdown.shown_cells import matches_abridged


def matches_error(candidate: Candidate, error: ExecutionError, statement: Statement) -> bool:
    """Return whether `candidate` shows `error`, or its start, however its lines are wrapped."""
    shown = _normalize_message(_get_message_lines(candidate), candidate.error_prefix)
    if fragment := statement.declared_error[1]:
        return candidate.error_kind == error.kind and fragment in shown
    actual = _normalize_message(split_display_lines(f"{error.message}\n{error.detail}"))
    is_prefix = actual.startswith(shown) and not actual[len(shown) :][:1].isalnum()
    has_ellipsis = "…" in shown or "..." in shown
    return is_prefix or (has_ellipsis and matches_abridged(f"{shown.rstrip('….')}…", actual))


def rewrite_error(candidate: Candidate, error: ExecutionError) -> list[str] | None:
    """Return the lines of `candidate` with the message of `error`, or None if that is unsafe.

    Only another wording of the same error is replaced. A very different one may mean that the SQL
    has broken, and that the page is right.
    """
    old_lines, new_lines = _get_message_lines(candidate), split_display_lines(error.message)
    old_text, new_text = (
        text.partition(":")[2]
        for text in (_normalize_message(old_lines, candidate.error_prefix), error.message)
    )
    is_similar = SequenceMatcher(None, old_text[:300], new_text[:300]).ratio() >= 0.5
    if candidate.error_kind != error.kind or not is_similar:
        return None
    if old_lines[0].endswith("Error:"):
        kind, _, text = new_lines[0].partition(": ")
        new_lines[:1] = [f"{kind}:", text]
    new_lines[0] = candidate.error_prefix + new_lines[0]
    return [*new_lines, *candidate.lines[len(old_lines) :]]


def _get_message_lines(candidate: Candidate) -> list[str]:
    """Return the lines of `candidate` above its first blank line or quoted source line."""
    lines = candidate.lines
    ends = (index for index, line in enumerate(lines) if not line or re.match(r"LINE \d", line))
    return lines[: next(ends, len(lines))]


def _normalize_message(lines: Sequence[str], prefix: str = "") -> str:
    return mask_message(" ".join(" ".join(lines).removeprefix(prefix).split()))
