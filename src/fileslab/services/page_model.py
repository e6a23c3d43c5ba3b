"""Split a page into the regions that a front end renders as examples, listings and exercises."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fileslab.check.plan import CourseIndex
from fileslab.core.errors import CourseError
from fileslab.core.filesystem import read_text
from fileslab.core.models import Script, SourceLocation, Statement, is_markdown, is_python
from fileslab.course.exercises import Exercise
from fileslab.course.layout import is_exercise_script
from fileslab.course.loading import load_script
from fileslab.execution.requirements import get_skip_reason
from fileslab.markdown.fences import Block, find_fences
from fileslab.markdown.markers import Marker, find_markers
from fileslab.markdown.parser import find_line_starts
from fileslab.query.requests import ScriptPosition
from fileslab.sql.lexer import get_token_keys

_OUTPUT_START = re.compile(r"\s*(?:[┌╭]|\w[\w ]* Error:|$)")
_EXERCISE_DIRECTIVE = re.compile(r"(?m)^\s*--\s*\|\s*exercise\s*:")


@dataclass(frozen=True)
class Example:
    """SQL or Python that can be edited and run."""

    code: str
    script_position: ScriptPosition
    location: SourceLocation | None = None
    recorded_output: Sequence[str] = ()
    """The output lines that the page shows for `code`."""
    name: str = ""
    is_collapsed: bool = False
    """Whether the page shows only the output, with `code` hidden."""

    @property
    def language(self) -> str:
        return "python" if is_python(self.script_position.script.path) else "sql"

    @property
    def database_key(self) -> tuple[str, int]:
        """Its script and the number of resets before it. Equal keys mean one database."""
        script, position = self.script_position.script, self.script_position.position
        return script.path, sum(item.kind == "reset" for item in script.statements[:position])

    @property
    def key(self) -> str:
        """The draft key. It is independent of line numbers, and of `code` if there is a `name`."""
        identity = f"{self.script_position.script.path}\n{self.name or self.code}"
        digest = hashlib.sha256(identity.encode()).hexdigest()
        return f"example-{digest[:10]}"


@dataclass(frozen=True)
class Listing:
    """Read-only code or output."""

    lines: Sequence[str]
    language: str
    location: SourceLocation | None = None


type Part = Example | Listing | Exercise


@dataclass(frozen=True)
class Region:
    """A range of a page's text, and the parts that replace it."""

    start: int
    end: int
    indent: str
    parts: Sequence[Part] | str
    """A string is rendered as Markdown."""


def find_regions(course_index: CourseIndex, path: str, text: str) -> list[Region]:
    """Return a region for each marker and fence in `text`, the page `path`, in page order."""
    blocks: list[Marker | Block] = [*find_markers(text, path).markers, *find_fences(text, path)]
    blocks.sort(key=lambda block: block.location.line)
    converter = _BlockConverter(course_index, path, text)
    line_offsets, regions = find_line_starts(text), list[Region]()
    for block in blocks:
        if isinstance(block, Marker):
            (start, end), parts = block.outer_span, converter.convert_marker(block)
        else:
            start = line_offsets[block.location.line - 1] + len(block.indent)
            end, parts = line_offsets[block.last_line] - 1, converter.convert_fence(block)
        if regions and converter.is_output and not text[regions[-1].end : start].strip(" \t\n>"):
            regions[-1], parts = _merge_output(regions[-1], parts)
        regions.append(Region(start, end, block.indent, parts))
    return regions


def _merge_output(
    region: Region, output: Sequence[Part] | str
) -> tuple[Region, Sequence[Part] | str]:
    """Return `region` with `output` attached to its last example, and the rest of `output`.

    An exercise's output is dropped, since it is shown only on request.
    """
    last_part, first_output = region.parts[-1:], output[:1]
    if last_part and isinstance(last_part[0], Exercise):
        return region, []
    if (
        last_part
        and first_output
        and isinstance(last_part[0], Example)
        and isinstance(first_output[0], Listing)
    ):
        assert not isinstance(region.parts, str)
        example = replace(last_part[0], recorded_output=first_output[0].lines)
        return replace(region, parts=[*region.parts[:-1], example]), []
    return region, output


class _BlockConverter:
    """Converts blocks to parts in page order, tracking the script position for unmarked SQL."""

    def __init__(self, course_index: CourseIndex, path: str, text: str) -> None:
        self._course_index, self._path, self._text = course_index, path, text
        course = course_index.course
        lesson_scripts = [
            script
            for script in course_index.scripts
            if course.get_lesson_id(script) == course.get_lesson_id(path)
        ]
        scripts = (
            [path]
            if path in lesson_scripts
            else [script for script in lesson_scripts if not is_python(script)]
        )
        self._position = ScriptPosition(Script(path, ()), 0)
        for script in sorted(scripts, key=is_exercise_script)[:1]:
            try:
                self._position = ScriptPosition(load_script(course, script), 0)
            except CourseError:
                # A Markdown script that fails to load is not shown, since it may hold solutions.
                if script == path:
                    raise
        markers = find_markers(text, path).markers
        self._shown_sources = {
            (marker.script, marker.name) for marker in markers if marker.kind == "source"
        }
        self._has_source_blocks, self._is_source_stale = bool(self._shown_sources), False
        self._output_key: object = None
        """Identifies the block that would be the output of the last converted block."""
        self.is_output = False
        """Whether the last converted block is the output of the block before it."""

    def convert_marker(self, marker: Marker) -> Sequence[Part] | str:
        body = self._text[marker.start : marker.end]
        previous_key, self._output_key = self._output_key, (marker.script, marker.name)
        self.is_output = marker.kind == "output" and previous_key == self._output_key
        if marker.kind == "value":
            return body
        if marker.kind == "exercise":
            return _find_exercises(self._course_index, marker.name)
        if marker.kind == "source" and (target := self._find_statement(marker)):
            script, index = target
            lines = (line for fence in _find_block_fences(marker, body) for line in fence.lines)
            shown_keys = get_token_keys("\n".join(lines))
            self._is_source_stale = shown_keys != get_token_keys(script.statements[index].source)
            return list(self._convert_statements(script, [index]))
        fences = _find_block_fences(marker, body) if marker.kind == "output" else []
        listings = [Listing(fence.lines, fence.language) for fence in fences]
        if self.is_output and self._is_source_stale:
            # It is the output of other code, until the preview replaces it.
            return []
        if listings and (marker.script, marker.name) not in self._shown_sources:
            self._shown_sources.add((marker.script, marker.name))
            match (target := self._find_statement(marker)) and get_statement_parts(
                self._course_index, *target
            ):
                case [Example() as example]:
                    return [replace(example, recorded_output=listings[0].lines, is_collapsed=True)]
        return listings

    def convert_fence(self, fence: Block) -> Sequence[Part]:
        previous_key, self._output_key = (
            self._output_key,
            fence.next_fence and fence.next_fence.location,
        )
        may_be_output = previous_key == fence.location and fence.language in ("text", "")
        self.is_output = may_be_output and bool(_OUTPUT_START.match("\n".join(fence.lines)))
        listing = Listing(fence.lines, fence.language)
        if fence.language != "sql" or fence.is_skipped:
            return [listing]
        script, code = self._position.script, "\n".join(fence.lines)
        indexes = [
            index
            for index, statement in enumerate(script.statements)
            if statement.fence_line == fence.location.line
        ]
        if script.path != self._path or not indexes:
            if _EXERCISE_DIRECTIVE.search(code):
                return []
            # Where a page's examples are checked, any other fence is one that is not to be run.
            is_checked = script.path == self._path or self._has_source_blocks
            position = self._find_position(code) or (None if is_checked else self._position)
            return [Example(code, position) if position else listing]
        if _EXERCISE_DIRECTIVE.search(code):
            page_indexes = [
                index for index in indexes if script.statements[index].location.path == self._path
            ]
            return list(self._convert_statements(script, page_indexes))
        self._position = ScriptPosition(script, indexes[-1] + 1)
        return [Example(code, ScriptPosition(script, indexes[0]))]

    def _find_position(self, code: str) -> ScriptPosition | None:
        """Return the position of a script's statement that has the tokens of `code`."""
        course_index, tokens = self._course_index, get_token_keys(code)
        sql_scripts = (path for path in course_index.scripts if not is_python(path))
        for path in sorted(sql_scripts, key=lambda path: path != self._position.script.path):
            with suppress(CourseError):
                script = load_script(course_index.course, path)
                for index, statement in enumerate(script.statements):
                    if not statement.exercise and (*get_token_keys(statement.code), ";") in (
                        tokens,
                        (*tokens, ";"),
                    ):
                        return ScriptPosition(script, index)
        return None

    def _find_statement(self, marker: Marker) -> tuple[Script, int] | None:
        """Return the script and the index of the statement that `marker` names."""
        for path in self._course_index.find_marker_scripts(marker):
            with suppress(CourseError):
                script = load_script(self._course_index.course, path)
                for index, statement in enumerate(script.statements):
                    if statement.name == marker.name:
                        return script, index
        return None

    def _convert_statements(self, script: Script, indexes: Sequence[int]) -> Iterator[Part]:
        """Yield the parts of the statements at `indexes`, and advance the position past them."""
        for index in indexes:
            yield from get_statement_parts(self._course_index, script, index)
            self._position = (
                self._position if is_python(script.path) else ScriptPosition(script, index + 1)
            )


def _find_block_fences(marker: Marker, body: str) -> list[Block]:
    lines = (line.removeprefix(marker.indent) for line in body.split("\n"))
    return find_fences("\n".join(lines), "block.md")


def get_statement_parts(course_index: CourseIndex, script: Script, index: int) -> list[Part]:
    """Return the parts that display the statement at `index` of `script`."""
    statement = script.statements[index]
    if statement.exercise:
        return _find_exercises(course_index, statement.exercise)
    if statement.kind in ("sql", "python") and not get_skip_reason(course_index.course, script):
        return [
            Example(
                statement.source,
                ScriptPosition(script, index),
                statement.location,
                (),
                statement.name,
            )
        ]
    if statement.kind in ("print", "reset"):
        return [Listing([statement.code], "text")] if statement.code else []
    return [Listing(statement.source.split("\n"), statement.kind, statement.location)]


def _find_exercises(course_index: CourseIndex, exercise_id: str) -> list[Part]:
    return [exercise] if (exercise := course_index.exercises_by_id.get(exercise_id)) else []


def read_redacted_source(course_index: CourseIndex, path: str) -> list[str] | None:
    """Return the lines of `path`, with its solutions blanked out.

    Return None if `path` is Markdown, or is neither a script nor a file that a script includes.
    """
    course = course_index.course
    for script_path in sorted(course_index.scripts, key=lambda script_path: script_path != path):
        with suppress(CourseError):
            script = load_script(course, script_path)
            if path in (script.path, *script.included_paths) and not is_markdown(path):
                statements = [
                    statement for statement in script.statements if statement.location.path == path
                ]
                return _redact_solutions(read_text(course.root, path).split("\n"), statements)
    return None


def _redact_solutions(lines: list[str], statements: Sequence[Statement]) -> list[str]:
    """Return `lines` with each solution among `statements` blanked out.

    Its directives and comments are blanked too, and the lines after the last statement are dropped.
    """
    redacted = [""] * max((statement.last_line for statement in statements), default=0)
    offset = 0
    for statement in sorted(statements, key=lambda statement: statement.location.line):
        if statement.exercise:
            line_index = statement.location.line - 1
            notice = f"Exercise {statement.exercise}: its solution is left out."
            redacted[line_index] = f"{statement.comment_prefix} {notice}"
        else:
            redacted[offset : statement.last_line] = lines[offset : statement.last_line]
            shares_line_with_solution = any(
                other.exercise and other.location.line == statement.last_line
                for other in statements
            )
            if shares_line_with_solution:
                redacted[statement.last_line - 1] = ""
        offset = max(offset, statement.last_line)
    return redacted
