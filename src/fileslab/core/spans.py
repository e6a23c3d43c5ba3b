"""Format a line of source with carets below a span of it."""

from fileslab.core.models import ExecutionError, SourceSpan
from fileslab.core.text import get_display_width


def format_span(span: SourceSpan, label: str, max_width: int = 120) -> tuple[str, str]:
    """Return the line of `span` after `label`, cropped to `max_width`, and its row of carets."""
    text, available = span.line.replace("\t", " "), max(max_width - len(label), 10)
    offset = max(min(span.start - available // 3, len(text) - available), 0)
    text, start, end = text[offset : offset + available], span.start - offset, span.end - offset
    indent, length = (get_display_width(part) for part in (text[:start], text[start:end]))
    return label + text, " " * (len(label) + indent) + "^" * max(length, 1)


def format_failure(error: ExecutionError, max_width: int = 120) -> str:
    """Return the whole text of `error`, with its source line as DuckDB's CLI draws it."""
    span = error.span
    source_lines = format_span(span, f"LINE {span.location.line}: ", max_width) if span else ()
    return "\n".join(filter(None, [error.message, error.detail, *source_lines]))
