"""Find and parse the markers in a page."""

import re
from bisect import bisect
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fileslab.core import filesystem
from fileslab.core.directive_syntax import EXERCISE_ID_PATTERN, NAME_PATTERN
from fileslab.core.errors import CourseError, suggest_closest
from fileslab.core.models import SourceLocation
from fileslab.core.results import FileSnapshot
from fileslab.markdown import parser

MARKER = re.compile(
    r"(?:<!--+|\{ ?/\*+)[ \t]*"
    r"(?:(/[ \t]*fileslab)|fileslab(?=[ \t]*:|[ \t]+(?:source|output|value|exercise) ))"
    r"([^\r\n]*?)(--+>|\*+/ ?\}|(?=[\r\n])|\Z)",
    re.IGNORECASE,
)
_ROWS_OPTION = r"rows=[1-9]\d{0,3}"
_VALUE = re.compile(r"fileslab:? +value .*/fileslab")
_SKIP = re.compile(r"\s*:\s*skip\b")
_SCRIPT_MARKER = re.compile(r"\s*:\s*(setup|reset)\b")
_MAX_INDENT_LENGTH = 200
_STATEMENT_REFERENCE = rf"(?P<script>[^#]+)#(?P<name>{NAME_PATTERN})"
_SYNTAX_BY_KIND = {
    "source": (_STATEMENT_REFERENCE, "04-files#sniff"),
    "output": (rf"{_STATEMENT_REFERENCE}(?P<options> {_ROWS_OPTION})?", "04-files#sniff rows=5"),
    "value": (
        rf"{_STATEMENT_REFERENCE}(\.(?P<column>.+?)(\[(?P<row>\d{{1,9}})\])?)?",
        "04-files#totals.jobs",
    ),
    "exercise": (
        rf"(?P<name>{EXERCISE_ID_PATTERN})"
        rf"(?P<options>(?: (?:no-solution|expected|{_ROWS_OPTION}))*)",
        "4.2 no-solution expected rows=5",
    ),
}


@dataclass(frozen=True)
class Marker:
    location: SourceLocation
    kind: str
    reference: str
    start: int
    end: int
    """The managed text is `text[start:end]`."""
    outer_span: tuple[int, int]
    """The start and end offsets including the opening and closing markers."""
    indent: str
    is_mdx: bool
    """Whether the marker is an MDX comment: {/* ... */}."""
    name: str
    script: str = ""
    column: str | None = None
    row: str | None = None
    options: str | None = None

    def has_option(self, option: str) -> bool:
        return option in (self.options or "").split()

    @property
    def row_limit(self) -> int | None:
        """The value of the `rows=` option."""
        match = re.search(r"rows=(\d+)", self.options or "")
        return int(match[1]) if match else None


@dataclass(frozen=True)
class ScriptMarker:
    """A `setup` marker with its `sql`, or a `reset` marker."""

    location: SourceLocation
    sql: str
    is_reset: bool


@dataclass(frozen=True)
class PageMarkers:
    """The markers of one page, of all kinds."""

    markers: tuple[Marker, ...] = ()
    skip_locations: tuple[SourceLocation, ...] = ()
    """The `skip` markers, each of which disables the fence below it."""
    ignored_locations: tuple[SourceLocation, ...] = ()
    """The markers that are ignored because they are inside code or front matter."""
    script_markers: tuple[ScriptMarker, ...] = ()


@dataclass(frozen=True)
class Page:
    snapshot: FileSnapshot
    all_markers: PageMarkers = PageMarkers()

    @property
    def markers(self) -> tuple[Marker, ...]:
        return self.all_markers.markers


def format_comment(text: str, is_mdx: bool) -> str:
    return f"{{/* {text} */}}" if is_mdx else f"<!-- {text} -->"


def find_exercise_ids(text: str) -> list[str]:
    """Return the ids in the exercise markers of `text`, in order, without parsing the page."""
    return re.findall(rf"fileslab\s*:?\s*exercise\s+({EXERCISE_ID_PATTERN})", text)


def load_page(root: Path, path: str, *, is_script: bool = False) -> Page:
    """Return the page `path`. Its encoding must be valid only if it has a marker or `is_script`."""
    data = filesystem.read_source(root, path)
    if b"fileslab" not in data.replace(b"\0", b"").lower() and not is_script:
        return Page(FileSnapshot(path, data, data.decode(errors="replace"), is_page=True))
    text = filesystem.decode_source(data, path)
    return Page(FileSnapshot(path, data, text, is_page=True), find_markers(text, path))


@lru_cache(maxsize=1024)
def find_markers(text: str, path: str) -> PageMarkers:
    """Return the markers in `text`. Raise CourseError if one is malformed or unbalanced."""
    if not MARKER.search(text):
        return PageMarkers()
    starts, front_matter_end = parser.find_line_starts(text), len(parser.get_front_matter(text))
    code_boundaries = [offset for span in parser.find_code_ranges(text, path) for offset in span]
    markers, skip_locations, ignored_locations = (
        list[Marker](),
        list[SourceLocation](),
        list[SourceLocation](),
    )
    script_markers: list[ScriptMarker] = []
    opener: tuple[re.Match[str], SourceLocation, str] | None = None
    for match in MARKER.finditer(text):
        line = bisect(starts, match.start())
        location = SourceLocation(path, line)
        start = max(starts[line - 1], match.start() - _MAX_INDENT_LENGTH)
        prefix = text[start : match.start()].lstrip("\ufeff")
        # In front matter, only a complete pair of `value` markers is recognized.
        is_ignored = match.start() < front_matter_end and not _VALUE.search(
            text, start, starts[line]
        )
        if is_ignored or bisect(code_boundaries, match.start()) % 2:
            if opener and text[start : starts[line]].strip(" \t>\r\n") == match[0].rstrip(">"):
                message = "a code fence in this block is never closed"
                raise CourseError(message, "Delete the text between its two markers.", opener[1])
            if not (opener or match[1]):
                ignored_locations.append(location)
        elif not (opener or match[1]) and _SCRIPT_MARKER.match(match[2]):
            script_markers.append(_parse_script_marker(match, location, prefix))
        elif not match[3]:
            terminator = format_comment("", _is_mdx(match)).rpartition(" ")[2]
            raise CourseError(
                "this marker does not end", f"End it with {terminator} on its line.", location
            )
        elif opener and not match[1]:
            break
        elif opener:
            markers.append(_parse_marker(*opener, match))
            opener = None
        elif match[1]:
            hint = "Remove it, or restore the marker that opens its block."
            raise CourseError(f"{_format_closer(match)} closes nothing", hint, location)
        elif _SKIP.match(match[2]):
            skip_locations.append(location)
        else:
            opener = match, location, prefix
    if opener:
        hint = f"Put {_format_closer(opener[0])} after it."
        raise CourseError("this marker is never closed", hint, opener[1])
    return PageMarkers(
        tuple(markers), tuple(skip_locations), tuple(ignored_locations), tuple(script_markers)
    )


def _parse_script_marker(
    opener: re.Match[str], location: SourceLocation, prefix: str
) -> ScriptMarker:
    """Return the marker that starts at `opener`, and may span lines. `prefix` precedes it."""
    text, terminator = opener.string, re.compile(r"\*/ ?\}" if _is_mdx(opener) else "-->")
    keyword = _SCRIPT_MARKER.match(text, opener.start(2))
    assert keyword
    end = terminator.search(text, keyword.end())
    if not end or MARKER.search(text, keyword.end(), end.start()):
        hint = f"End it with {format_comment('', _is_mdx(opener)).rpartition(' ')[2]}"
        raise CourseError("this marker does not end", hint, location)
    quote_prefix = r"[ \t]*> ?" * prefix.count(">")
    sql = re.sub(
        rf"(?:{parser.NEWLINE.pattern}){quote_prefix}", "\n", text[keyword.end() : end.start()]
    )
    if (is_reset := keyword[1] == "reset") == bool(sql.strip()):
        example = "reset" if is_reset else "setup CREATE TABLE t (n INTEGER);"
        hint = f"Write it like this: {format_comment(f'fileslab: {example}', _is_mdx(opener))}"
        raise CourseError(
            "reset takes no argument" if is_reset else "setup has no SQL", hint, location
        )
    return ScriptMarker(location, sql, is_reset)


def _is_mdx(match: re.Match[str]) -> bool:
    return match[0].startswith("{")


def _format_closer(match: re.Match[str]) -> str:
    return format_comment("/fileslab", _is_mdx(match))


def _parse_marker(
    opener: re.Match[str], location: SourceLocation, prefix: str, closer: re.Match[str]
) -> Marker:
    """Return the marker from `opener` to `closer`. `prefix` precedes `opener` on its line."""
    kind, _, reference = " ".join(opener[2].strip().removeprefix(":").split()).partition(" ")
    if kind not in _SYNTAX_BY_KIND:
        hint = suggest_closest(kind, [*_SYNTAX_BY_KIND, "skip", "setup", "reset"])
        raise CourseError(f"unknown marker {kind}".strip(), hint, location)
    (pattern, example), start, end = _SYNTAX_BY_KIND[kind], opener.end(), closer.start()
    is_mdx = _is_mdx(opener)
    if not (match := re.fullmatch(pattern, reference)):
        hint = f"Write it like this: {format_comment(f'fileslab: {kind} {example}', is_mdx)}"
        raise CourseError(f"{kind} can't refer to {reference!r}", hint, location)
    if kind == "value" and re.search(r"[\r\n]|<!--", opener.string[start:end]):
        hint = f"Put {_format_closer(opener)} after it."
        raise CourseError("this value is not closed on its line", hint, location)
    if kind != "value" and prefix.strip(" \t>"):
        hint = "Give it a line of its own."
        raise CourseError(f"{kind} is in the middle of a line", hint, location)
    outer_span, fields = (opener.start(), closer.end()), match.groupdict()
    return Marker(location, kind, reference, start, end, outer_span, prefix, is_mdx, **fields)


def require_same_markers(snapshot: FileSnapshot, new_text: str) -> None:
    """Raise CourseError unless `new_text` has the same markers as `snapshot`.

    Surrounding Markdown, such as HTML directly above a block, can change how its text is parsed.
    """
    old_markers = find_markers(snapshot.text, snapshot.path).markers
    with suppress(CourseError):
        new_markers = find_markers(new_text, snapshot.path).markers
        if [new.reference for new in new_markers] == [old.reference for old in old_markers]:
            return
    indented_first = sorted(old_markers, key=lambda marker: not marker.indent.isspace())
    location = next((marker.location for marker in indented_first), SourceLocation(snapshot.path))
    message = "filling in this page's blocks would change how its markers are parsed"
    hint = "Put a blank line above its markers, and indent them only inside a list."
    raise CourseError(message, hint, location)
