"""Apply the edits of diagnostics, one file at a time."""

import re
from collections.abc import Sequence

from fileslab.core import filesystem
from fileslab.core.results import Diagnostic, Edit, FileSnapshot
from fileslab.course.layout import Course
from fileslab.markdown.markers import require_same_markers
from fileslab.markdown.parser import detect_newline, find_line_starts


def apply_edits(snapshot: FileSnapshot, diagnostics: Sequence[Diagnostic]) -> str:
    """Return the text of `snapshot` with its header edit and the edits of `diagnostics` applied."""
    edits = [
        edit
        for edit in [snapshot.header_edit, *(diagnostic.edit for diagnostic in diagnostics)]
        if edit
    ]
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [snapshot.text[position : edit.start], edit.text]
        position = edit.end
    return "".join(parts) + snapshot.text[position:]


def write_edits(course: Course, snapshot: FileSnapshot, diagnostics: Sequence[Diagnostic]) -> None:
    """Rewrite the file of `snapshot` with the edits of `diagnostics`, or delete it if so marked."""
    text = apply_edits(snapshot, diagnostics)
    if snapshot.is_page:
        require_same_markers(snapshot, text)
    filesystem.write_if_unchanged(
        course.root, snapshot.path, snapshot.data, None if snapshot.should_remove else text.encode()
    )


def build_directive_edit(text: str, diagnostic: Diagnostic) -> Edit | None:
    """Return an edit that inserts the directive suggested by `diagnostic` above its statement.

    Return None if the statement does not start its line in `text`.
    """
    assert diagnostic.statement
    starts = find_line_starts(text)
    start = starts[min(diagnostic.location.line, len(starts)) - 1]
    if text.startswith("\ufeff", start):
        start += 1
    first_line = re.escape(diagnostic.statement.source.partition("\n")[0])
    match = re.compile(rf"([ \t>]*){first_line}").match(text, start)
    return (
        Edit(start, start, match[1] + diagnostic.suggested_directive + detect_newline(text))
        if match
        else None
    )
