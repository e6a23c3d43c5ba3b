"""Group the blocks of a page into examples: some SQL, and the blocks that may show its results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from heapq import merge

from fileslab.core.models import SourceLocation
from fileslab.markdown.candidates import Candidate, split_block
from fileslab.markdown.fences import Block, find_blocks
from fileslab.markdown.markers import ScriptMarker, find_markers
from fileslab.markdown.transcripts import split_inline_boxes, split_transcript

SQL_HINT = re.compile(
    r"(?im)(?:```|~~~)[^`\n]*\b(?:sql|duckdb)\b|%%(?:sql|dql|duckdb)|^\W*(?:\S+ )?D .|duckdb>"
)
"""Matches in every page that has an example, and is much faster than parsing one."""
_OUTPUT_LANGUAGES = frozenset(
    {"", "text", "txt", "plaintext", "plain", "output", "result", "none", "console", "terminal"}
    | {"csv", "tsv", "json", "markdown", "md", "log"}
)


@dataclass
class Example:
    location: SourceLocation
    """Its opening fence, prompt or marker. The line is the `fence_line` of its statements."""
    section: int
    """The number of headings above it."""
    sql: str = ""
    sql_line: int = 0
    skip_reason: str = ""
    """Why it is not run. An example with no `sql` only holds results that follow no SQL."""
    is_reset: bool = False
    is_transcript: bool = False
    may_fail: bool = False
    candidates: list[Candidate] = field(default_factory=list)


@lru_cache(maxsize=8)
def find_examples(text: str, path: str) -> list[Example]:
    """Return the examples of the page `text` in order, including its setup and reset markers."""
    examples, section, prose_word_count = list[Example](), 0, 0
    current: Example | None = None
    items: Iterator[Block | ScriptMarker] = merge(
        find_blocks(text, path),
        find_markers(text, path).script_markers,
        key=lambda item: item.location.line,
    )
    for item in items:
        if isinstance(item, ScriptMarker):
            line = item.location.line
            examples.append(Example(item.location, section, item.sql, line, "", item.is_reset))
        elif item.kind == "heading":
            section, current = section + 1, None
        elif item.is_container:
            continue
        elif item.kind == "prose":
            prose_word_count += _count_words(" ".join(item.lines))
        elif new_examples := list(_extract_examples(item, section)):
            examples += new_examples
            # A session contains all its results.
            current = None if any(example.candidates for example in new_examples) else examples[-1]
            prose_word_count = 0
        elif not item.is_skipped:
            candidates = split_block(item, prose_word_count)
            is_code = all(candidate.form in ("text", "empty") for candidate in candidates)
            if is_code and item.language not in _OUTPUT_LANGUAGES:
                # What follows shows the output of this other program.
                current = None
            elif current:
                current.candidates += candidates
            else:
                reason = "no SQL fence precedes it in its section"
                examples.append(Example(item.location, section, "", 0, reason))
                examples[-1].candidates += candidates
    return examples


def _count_words(prose: str) -> int:
    """Return the number of words in `prose` outside tags. Two CJK characters count as one."""
    return len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff]+", re.sub("<.*?>", "", prose)))


def _extract_examples(block: Block, section: int) -> Iterator[Example]:
    """Yield an example for a SQL fence, or one for each command of a session."""
    commands = split_transcript(block.lines) if block.kind != "table" else []
    is_transcript = bool(commands)
    skip_reason = "its fence is marked as not to be run" if block.is_skipped else ""
    if not commands and block.language in ("sql", "duckdb"):
        commands = split_inline_boxes(block.lines)
        if block.language == "duckdb":
            skip_reason = "only a fence with the language sql is run"
        if len(commands) == 1 and commands[0].output_range and not commands[0].sql.strip():
            # It has only a result.
            return
    for index, (start, sql, output_range) in enumerate(commands):
        line = block.content_line + start
        location = replace(block.location, line=line) if index else block.location
        example = Example(
            location,
            section,
            sql,
            line,
            skip_reason,
            is_transcript=is_transcript,
            may_fail=block.may_fail,
        )
        output_lines = block.lines[output_range.start : output_range.stop]
        if any(map(str.strip, output_lines)):
            output_line = block.content_line + output_range.start
            output = replace(
                block,
                location=replace(location, line=output_line),
                lines=output_lines,
                content_line=output_line,
                language="console",
            )
            example.candidates += split_block(output, 0)
        yield example
