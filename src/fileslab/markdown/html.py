"""Render a page as unsanitized HTML, with placeholders for regions that a front end fills."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import NamedTuple

from fileslab.markdown.parser import (
    create_parser,
    extract_text,
    find_title,
    get_front_matter,
    is_mdx,
)

# Syntax that only a site generator can render. A tab or an aside is replaced by its title.
_SITE_SYNTAX = re.compile(
    r"""(?m)^[ \t]*(?:</?[A-Z]\w*(?:[^>\n]*?\b(?:label|title)="(?P<label>[^"\n]*)")?[^>\n]*>"""
    r"""|:{3,}[ \w{}.="-]*(?:\[(?P<title>.*)\])?)[ \t]*$"""
)
_MDX_SYNTAX = re.compile(r"(?ms)^(?:import|export) [^\n]*|\{/\*.*?\*/\}")


class Replacement(NamedTuple):
    """A range of a page's text, and the Markdown that replaces it."""

    start: int
    end: int
    indent: str
    markdown: str | None
    """None for a placeholder."""


@dataclass(frozen=True)
class HtmlPage:
    html: str
    title: str
    sections: Sequence[tuple[str, str]]
    """The id and the text of each second-level heading."""


def render_page(text: str, path: str, replacements: Iterable[Replacement], key: str) -> HtmlPage:
    """Return the page `text` as HTML.

    The nth of the `replacements` becomes `<div data-slot="KEY-n"></div>` if it has no Markdown.
    """
    front_matter = get_front_matter(text)
    parts, position = [], len(front_matter)
    for index, (start, end, indent, markdown) in enumerate(replacements):
        if start >= position:
            placeholder = f"```{key}-{index}\n{indent}```"
            parts += [text[position:start], placeholder if markdown is None else markdown]
            position = end
    source, parser = "".join(parts) + text[position:], create_parser().enable("strikethrough")
    if is_mdx(path):
        source, parser = _MDX_SYNTAX.sub("", source), parser.disable("code")
    if not path.lower().endswith(".md"):
        source = _SITE_SYNTAX.sub(_format_site_title, source)
    tokens, headings, slug_counts = parser.parse(source), [], Counter[str]()
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            heading = extract_text(following)
            slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            anchor = f"{slug}-{slug_counts[slug]}" if slug_counts[slug] else slug
            token.attrSet("id", anchor)
            slug_counts[slug] += 1
            headings.append((token.tag, anchor, heading))
    # Directly below an HTML tag, a fence is not parsed, and is copied to the output verbatim.
    placeholder_pattern = (
        rf'(?:<pre><code class="language-|```){key}-(\d+)(?:"></code></pre>|\s*```)'
    )
    html = parser.renderer.render(tokens, parser.options, {})
    html = re.sub(placeholder_pattern, rf'<div data-slot="{key}-\1"></div>', html)
    title = next((heading for tag, _, heading in headings if tag == "h1"), "")
    if not title and (title := find_title(front_matter, path)):
        html = f"<h1>{escape(title)}</h1>{html}"
    return HtmlPage(html, title, [(anchor, name) for tag, anchor, name in headings if tag == "h2"])


def render_fragment(text: str) -> str:
    """Return the Markdown `text` of a task or a hint as HTML."""
    return str(create_parser().render(text))


def _format_site_title(match: re.Match[str]) -> str:
    title = match["label"] or match["title"]
    return f"\n**{title}**\n" if title else ""
