"""Convert a page to plain Markdown for display in a terminal."""

import re

from fileslab.core.filesystem import normalize_text
from fileslab.markdown.blocks import escape_inline
from fileslab.markdown.edit_detection import strip_checksum
from fileslab.markdown.markers import Page
from fileslab.markdown.parser import get_front_matter

_DETAILS = re.compile(r"^<details[^>]*>\s*<summary>(.*?)</summary>.*?^</details>", re.M | re.S)


def strip_markers(page: Page) -> str:
    """Return the text of `page` without markers, front matter, hints and solutions."""
    text, parts, position = page.snapshot.text, [], 0
    for marker in page.markers:
        body = text[marker.start : marker.end]
        if marker.kind == "exercise":
            task = "\n".join(strip_checksum(body.partition("<details")[0].split("\n")))
            body = f"{task}To solve it: `fileslab learn {marker.name}`\n"
        parts += [text[position : marker.outer_span[0]], body]
        position = marker.outer_span[1]
    markdown = normalize_text("".join(parts) + text[position:])
    placeholder = rf"*\1 (folded; open it in {escape_inline(page.snapshot.path)})*"
    return _DETAILS.sub(placeholder, markdown.removeprefix(get_front_matter(markdown)))
