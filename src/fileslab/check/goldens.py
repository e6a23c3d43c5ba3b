"""Compare a script's outputs with its golden, producing diagnostics with the edits to fix them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import Script, ScriptRun, SourceLocation, Statement, Table, is_markdown
from fileslab.core.results import Diagnostic, Edit, FileResult, FileSnapshot
from fileslab.course.layout import Course, get_golden_path, get_stem
from fileslab.course.settings import SETTINGS_FILE
from fileslab.golden import format
from fileslab.golden.compare import are_outputs_equal
from fileslab.golden.format import Golden, GoldenEntry, GoldenHeader, format_entry, format_header
from fileslab.golden.masks import mask_output

type StatementEntry = tuple[Statement, GoldenEntry]
"""A statement, and its output as a golden entry."""


@dataclass(frozen=True)
class GoldenFile:
    """A snapshot of a golden file, with the parsed golden or the diagnostic from parsing it."""

    snapshot: FileSnapshot
    golden: Golden | None = None
    parse_error: Diagnostic | None = None

    @property
    def header(self) -> GoldenHeader | None:
        return self.golden.header if self.golden else None

    @property
    def entries(self) -> Sequence[GoldenEntry]:
        return self.golden.entries if self.golden else ()


def load_golden(course: Course, path: str) -> GoldenFile:
    """Return the golden at `path`, which may not exist. Raise CourseError if it can't be read."""
    try:
        data = filesystem.read_if_present(course.root / path)
    except OSError as error:
        message = f"can't be read: {error.strerror}"
        raise CourseError(message, "Move it to another path.", SourceLocation(path)) from None
    if data is None:
        return GoldenFile(FileSnapshot(path, None, ""))
    snapshot = FileSnapshot(path, data, filesystem.normalize_text(data.decode(errors="replace")))
    try:
        filesystem.decode_source(data, path)
        return GoldenFile(snapshot, format.parse_golden(snapshot.text, path))
    except CourseError as error:
        return GoldenFile(
            snapshot, parse_error=replace(error.to_diagnostic(path), is_unreadable=False)
        )


def build_entries(run: ScriptRun) -> list[StatementEntry]:
    """Return a masked golden entry for each statement in `run` that has an output."""
    return [
        (statement, GoldenEntry(statement.name, mask_output(statement, output)))
        for statement, output in run.get_statement_outputs()
        if output is not None
    ]


def compare_golden(
    script: Script,
    actual_entries: Sequence[StatementEntry],
    golden_file: GoldenFile,
    header: GoldenHeader,
    update_command: str,
) -> FileResult:
    """Return the result of comparing `actual_entries` with `golden_file`.

    `update_command` is the command that accepts the differences.
    """
    header_text = format_header(header)
    snapshot = golden_file.snapshot
    if not golden_file.golden:
        diagnostic = golden_file.parse_error or Diagnostic(
            SourceLocation(script.path), "has no golden"
        )
        if format.is_replaceable(snapshot.text):
            text = header_text + "".join(format_entry(entry) for _, entry in actual_entries)
            hint = f"Write {snapshot.path} from the current results: {update_command}"
            diagnostic = replace(diagnostic, edit=Edit(0, len(snapshot.text), text), hint=hint)
        return FileResult(script.path, (diagnostic,), snapshot=snapshot)
    old_version, new_version = golden_file.golden.header.duckdb_version, header.duckdb_version
    version_note = f"The golden is from DuckDB {old_version}; this is DuckDB {new_version}."
    version_notes = (version_note,) if old_version != new_version else ()
    diagnostics = tuple(_diff_entries(script, golden_file.golden, actual_entries))
    review_option = " --review" if version_notes else ""
    hint = f"If this is intended: {update_command}{review_option}" if diagnostics else ""
    diagnostics = tuple(
        replace(diagnostic, notes=diagnostic.notes + version_notes, hint=hint)
        for diagnostic in diagnostics
    )
    snapshot = replace(snapshot, header_edit=Edit(0, golden_file.golden.header_end, header_text))
    return FileResult(script.path, diagnostics, snapshot=snapshot if diagnostics else None)


def _diff_entries(
    script: Script, golden: Golden, actual_entries: Sequence[StatementEntry]
) -> Iterator[Diagnostic]:
    golden_entries = golden.entries
    if len(golden_entries) == len(actual_entries) and all(
        map(_is_same_entry, golden_entries, actual_entries, strict=True)
    ):
        return
    from fileslab.golden.diff import explain_difference

    position = golden.header_end
    for old, actual in _align_entries(golden_entries, actual_entries):
        position = old.end if old else position
        if not actual:
            assert old
            title = f"the golden has an output that the script no longer gives: {old.name}"
            edit = Edit(old.start, old.end, "")
            yield Diagnostic(
                SourceLocation(script.path), title.rstrip(": "), expected=old.output, edit=edit
            )
        elif not old or not _is_same_entry(old, actual):
            statement, new = actual
            edit = Edit(old.start if old else position, position, format_entry(new))
            title = "new output, not in the golden"
            diagnostic = Diagnostic(statement.location, title, statement, edit=edit)
            if not old:
                yield replace(diagnostic, actual=new.output)
            elif are_outputs_equal(old.output, new.output, statement):
                title = f"renamed; in the golden it is {old.name or 'unnamed'}"
                yield replace(diagnostic, message=title)
            else:
                title, notes = explain_difference(old.output, new.output, statement)
                diagnostic = replace(diagnostic, message=title, notes=tuple(notes))
                yield replace(diagnostic, expected=old.output, actual=new.output)


def _is_same_entry(old: GoldenEntry, actual: StatementEntry) -> bool:
    statement, new = actual
    return old.name == new.name and are_outputs_equal(old.output, new.output, statement)


def _align_entries(
    golden_entries: Sequence[GoldenEntry], actual_entries: Sequence[StatementEntry], level: int = 0
) -> Iterator[tuple[GoldenEntry | None, StatementEntry | None]]:
    """Yield pairs from `golden_entries` and `actual_entries`, with None for a missing entry.

    `level` 0 matches entries by name or content, level 1 by columns, and level 2 by position.
    """
    from fileslab.golden.diff import match_ranges

    if level == 2 or not golden_entries or not actual_entries:
        yield from zip_longest(golden_entries, actual_entries)
        return
    old_keys = [_get_alignment_key(entry, level) for entry in golden_entries]
    new_keys = [_get_alignment_key(entry, level) for _, entry in actual_entries]
    for old_range, new_range in match_ranges(old_keys, new_keys):
        old_slice = slice(old_range.start, old_range.stop)
        new_slice = slice(new_range.start, new_range.stop)
        next_level = 2 if old_keys[old_slice] == new_keys[new_slice] else level + 1
        yield from _align_entries(golden_entries[old_slice], actual_entries[new_slice], next_level)


def _get_alignment_key(entry: GoldenEntry, level: int) -> Hashable:
    if not level:
        return entry.name or entry.output
    return entry.output.columns if isinstance(entry.output, Table) else entry.output.kind


def find_orphaned_goldens(course: Course, scripts: Sequence[str]) -> list[str]:
    """Return the text files in the golden directories that belong to none of `scripts`."""
    # On Windows and macOS a golden is still found after its script's name has changed case.
    scripts = [script for script in scripts if not is_markdown(script)]
    paths_by_lowercase = {
        get_golden_path(script).lower(): get_golden_path(script) for script in scripts
    }

    def has_script(path: str) -> bool:
        expected_file = course.root / paths_by_lowercase.get(path.lower(), "")
        return expected_file.is_file() and expected_file.samefile(course.root / path)

    exact_paths = set(map(get_golden_path, scripts))
    return [
        path for path in course.list_goldens() if path not in exact_paths and not has_script(path)
    ]


def check_orphaned_golden(course: Course, path: str, *, removable: bool) -> FileResult | None:
    """Return a failed result for the orphaned golden `path`, or None if the file is not a golden.

    If `removable`, the diagnostic has an edit that deletes the file, unless its script exists.
    """
    try:
        snapshot = load_golden(course, path).snapshot
    except CourseError as error:
        return error.to_file_result(path)
    if format.parse_format_version(snapshot.text) is None:
        return None
    hint = "Restore the script, or remove the golden with an update of everything: fileslab update"
    edit = Edit(0, len(snapshot.text), "") if removable else None
    script_directory = (course.root / path).parent.parent
    if any(
        file.stem == get_stem(path) and file.suffix.lower() in (".sql", ".py")
        for file in script_directory.iterdir()
    ):
        hint, edit = f"Its script exists, but scripts in {SETTINGS_FILE} does not match it.", None
    diagnostic = Diagnostic(SourceLocation(path), "this golden has no script", hint=hint, edit=edit)
    return FileResult(path, (diagnostic,), snapshot=replace(snapshot, should_remove=True))
