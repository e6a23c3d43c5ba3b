"""Render a course's Markdown as sanitized HTML."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

import nh3
from markupsafe import Markup

from fileslab.markdown.html import HtmlPage, Replacement, render_fragment, render_page
from fileslab.markdown.parser import resolve_link
from fileslab.services.page_model import Part, Region

_ALLOWED_ATTRIBUTES = {
    "a": {"href", "title"},
    "div": {"data-slot"},
    "img": {"src", "alt", "title", "width", "height"},
    "ol": {"start"},
    "details": {"open"},
    **{tag: {"id"} for tag in ("h1", "h2", "h3", "h4", "h5", "h6")},
    **{tag: {"colspan", "rowspan"} for tag in ("td", "th")},
}


def render_sanitized_page(
    text: str,
    path: str,
    regions: Sequence[Region],
    render_part: Callable[[Part], str],
    is_served: Callable[[str], bool],
) -> HtmlPage:
    """Return the page `text` as sanitized HTML, with `render_part` applied to `regions`."""
    nonce = secrets.token_hex(8)
    replacements = (
        Replacement(
            region.start,
            region.end,
            region.indent,
            region.parts if isinstance(region.parts, str) else None,
        )
        for region in regions
    )
    page = render_page(text, path, replacements, nonce)

    def replace_placeholder(match: re.Match[str]) -> str:
        parts = regions[int(match[1])].parts
        return "" if isinstance(parts, str) else "".join(map(render_part, parts))

    html = _make_scrollable(sanitize_html(page.html, path, is_served))
    return replace(
        page,
        html=Markup(re.sub(rf'<div data-slot="{nonce}-(\d+)"></div>', replace_placeholder, html)),
    )


def render_sanitized_fragment(text: str) -> Markup:
    """Return the Markdown `text` of a task or a hint as sanitized HTML."""
    return Markup(sanitize_html(render_fragment(text), "", lambda path: False))


def sanitize_html(html: str, page_path: str, is_served: Callable[[str], bool]) -> str:
    """Return `html` without scripts, remote resources, or links that `is_served` rejects."""

    def filter_attribute(tag: str, attribute: str, value: str) -> str | None:
        if attribute not in ("href", "src") or value.startswith("#"):
            return value
        try:
            url = urlsplit(value)
        except ValueError:
            return None
        if url.scheme or url.netloc:
            return value if attribute == "href" else None
        return value if is_served(resolve_link(page_path, unquote(url.path))) else None

    schemes = {"http", "https", "mailto"}
    return nh3.clean(
        html, attributes=_ALLOWED_ATTRIBUTES, attribute_filter=filter_attribute, url_schemes=schemes
    )


def _make_scrollable(html: str) -> str:
    """Return `html` with its tables and code blocks focusable, for keyboard scrolling."""
    html = html.replace("<table>", '<div class="wide" tabindex="0"><table>')
    return html.replace("</table>", "</table></div>").replace("<pre>", '<pre tabindex="0">')
