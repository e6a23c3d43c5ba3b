"""Parse a page as a site generator does: CommonMark with front matter, MkDocs blocks or MDX."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

NEWLINE = re.compile(r"\r\n?|\n")
MARKDOWN_ATTRIBUTE = ' markdown="1"'
"""The attribute that makes MkDocs parse a tag's contents as Markdown."""
_FRONT_MATTER = re.compile(
    r"(?s)\ufeff?(---|\+\+\+)[ \t\r]*\n(?=[\w\"'#-])[^`]*?[:=].*?\n(?:\1|\.\.\.)[ \t]*(?=\r?\n|\Z)"
)
_FRONT_MATTER_TITLE = re.compile(r"""(?m)^title *[:=] *(["']?)(.+?)\1[ \t\r]*$""")
_TITLE_SEARCH_LENGTH, _SUMMARY_SEARCH_LENGTH = 300, 1500
_MDX_COMMENT = re.compile(r"(?ms)^[ \t]*\{/\*(?:(?!\*/)[^\n])*\n.*?\*/\}")
_MKDOCS_BLOCK = re.compile(r"""(?:!!!|\?\?\?\+?) *[\w"]|===[!+]{0,2} +["']""")
_CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
_CELL_CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)(?:\\\||[^|])+?(?<!`)\1(?!`)")
_BLOCK_TAG = re.compile(r" ?(</?(?:p|li|details|summary)>) ?")
_AUTOLINK = re.compile(r'<a href="(?:mailto:)?([^"]*)">\1</a>')


def is_mdx(path: str) -> bool:
    return path.lower().endswith(".mdx")


def detect_newline(text: str) -> str:
    """Return the first line ending in `text`, or LF if it has none."""
    return match[0] if (match := NEWLINE.search(text)) else "\n"


def find_line_starts(text: str) -> list[int]:
    """Return the start offset of each line of `text`, followed by `len(text) + 1`."""
    return [0, *(match.end() for match in NEWLINE.finditer(text)), len(text) + 1]


def get_front_matter(text: str) -> str:
    return match[0] if (match := _FRONT_MATTER.match(text)) else ""


@lru_cache(maxsize=32)
def parse_blocks(text: str, path: str) -> Sequence[Token]:
    """Return the block-level tokens of `text`.

    Front matter and multi-line MDX comments are replaced by blank lines first.
    """
    text = NEWLINE.sub("\n", text.lstrip("\ufeff"))
    text = _FRONT_MATTER.sub(_replace_with_newlines, text, 1) if get_front_matter(text) else text
    return _get_block_parser(is_mdx(path)).parse(
        _MDX_COMMENT.sub(_replace_with_newlines, text) if is_mdx(path) else text
    )


def find_title(text: str, path: str) -> str:
    """Return a page's title as plain text, or "" if it has none.

    That is the `title` of its front matter, or else its first top-level heading, or else a heading
    of any level with which it starts.
    """
    if title := _FRONT_MATTER_TITLE.search(get_front_matter(text)):
        return title[2]
    # Most titles are near the top, and parsing a whole page takes much longer.
    for prefix in dict.fromkeys([text[: text.find("\n", _TITLE_SEARCH_LENGTH) + 1], text]):
        tokens = parse_blocks(prefix, path)
        for opening, content in pairwise(tokens):
            if (opening.type, opening.tag, opening.level) == ("heading_open", "h1", 0):
                return parse_inline_text(content.content)
    if tokens and tokens[0].type == "heading_open":
        return parse_inline_text(tokens[1].content)
    return ""


def find_first_paragraph(text: str, path: str) -> str:
    """Return the first paragraph as plain text, if only headings precede it."""
    tokens = parse_blocks(text[:_SUMMARY_SEARCH_LENGTH], path)
    for opening, content in pairwise(tokens):
        if opening.type == "paragraph_open" and not content.content.startswith("import "):
            return parse_inline_text(content.content)
        if not opening.type.startswith(("heading_", "paragraph_", "inline")):
            break
    return ""


def find_link_targets(text: str) -> list[str]:
    """Return the targets of the links and images in `text`, without parsing it."""
    return list(map(unquote, re.findall(r"""(?:\]\(|\]:[ \t]+|src=")<?([^\s)#:>"]+)""", text)))


def resolve_link(page: str, target: str) -> str:
    """Return the path in the course to which the relative link `target` on `page` leads."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), target)).lstrip("/")


def extract_text(inline: Token) -> str:
    """Return the text that the `inline` token displays, without markup."""
    parts = (
        " " if token.type == "softbreak" else token.content
        for token in inline.children or ()
        if token.type in ("text", "code_inline", "softbreak")
    )
    return "".join(parts).strip()


def parse_inline_text(inline: str) -> str:
    """Return the text that the Markdown `inline` displays, without markup."""
    return extract_text(_get_renderer().parseInline(inline)[0])


def parse_table(text: str) -> list[list[str]]:
    """Return the Markdown of each cell of the table `text`, by row, or [] if it is no table."""
    rows: list[list[str]] = []
    for token in _get_block_parser(False).parse(text):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(token.content)
        elif token.type == "table_close":
            break
    return rows


def _replace_with_newlines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def find_code_ranges(text: str, path: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each code span and code block in `text`, in order."""
    starts, scanned_end, pattern = find_line_starts(text), 0, _CODE_SPAN
    for token in parse_blocks(text, path):
        if token.type in ("table_open", "table_close"):
            pattern = _CELL_CODE_SPAN if token.type == "table_open" else _CODE_SPAN
        if token.map and token.type in ("fence", "code_block", "inline"):
            start, end = (starts[min(line, len(starts) - 1)] for line in token.map)
            if token.type != "inline":
                yield start, end
            elif start >= scanned_end:
                yield from (match.span() for match in pattern.finditer(text, start, end))
            scanned_end = end


def split_code_spans(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the segments of `text`, each with whether it is outside a code span."""
    position = 0
    for span in _CODE_SPAN.finditer(text):
        yield from ((text[position : span.start()], True), (span[0], False))
        position = span.end()
    yield text[position:], True


def render_normalized(text: str) -> str:
    """Return `text` as normalized HTML, which a formatter such as Prettier does not change."""
    html = _AUTOLINK.sub(r"\1", _get_renderer().render(text)).replace(MARKDOWN_ATTRIBUTE, "")
    parts = re.split(r"(?s)(<pre>.*?</pre>)", html)
    parts[::2] = (_BLOCK_TAG.sub(r"\1", " ".join(prose.split())) for prose in parts[::2])
    return "".join(parts)


def parse_plain_text(inline: str) -> str | None:
    """Return the text that the Markdown `inline` displays, or None if it contains markup."""
    tokens = _get_renderer().parseInline(inline)[0].children or ()
    is_plain = all(token.type == "text" or token.info == "auto" for token in tokens)
    return "".join(token.content for token in tokens) if is_plain else None


def _parse_mkdocs_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse an admonition or a tab. The indented text below its title is Markdown, not code."""
    line_start = state.bMarks[start] + state.tShift[start]
    if not _MKDOCS_BLOCK.match(state.src, line_start) or state.is_code_block(start):
        return False
    if not silent:
        outer_indent, state.blkIndent = state.blkIndent, state.sCount[start] + 4
        title_text = state.src[line_start : state.eMarks[start]].lstrip("!?=+ ").rstrip('" ')
        state.push("blockquote_open", "blockquote", 1)
        state.push("paragraph_open", "p", 1)
        title = state.push("inline", "", 0)
        title.content, title.children = "**" + title_text.rpartition('"')[2] + "**", []
        state.push("paragraph_close", "p", -1)
        state.line = start + 1
        state.md.block.tokenize(state, start + 1, end)
        state.push("blockquote_close", "blockquote", -1)
        state.blkIndent = outer_indent
    return True


def create_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt().enable("table")
    parser.block.ruler.before("fence", "mkdocs", _parse_mkdocs_block, {"alt": ["paragraph"]})
    return parser


@cache
def _get_block_parser(for_mdx: bool) -> MarkdownIt:
    # MDX has no indented code blocks, and parses Markdown inside tags.
    disabled_rules = ["inline", "code", "html_block"] if for_mdx else ["inline"]
    return create_parser().disable(disabled_rules)


_get_renderer = cache(create_parser)
