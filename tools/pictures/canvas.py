"""SVG drawing primitives.

Each picture has an opaque background, and a style sheet for the dark colour scheme. Highlighted
shapes are dark and skipped shapes are dashed, so that no meaning depends on hue.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

WIDTH, LEFT, RIGHT = 560, 20, 540
ROW_HEIGHT = 26
BACKGROUND_COLOR, TEXT_COLOR, GREY, BORDER_COLOR = "#f4f2ec", "#1f2328", "#59616b", "#a9adb3"
BLUE, RUST = "#1d5a96", "#a63d0b"
SANS_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"
MONOSPACE_FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"


@dataclass(frozen=True)
class Style:
    fill: str
    stroke: str
    text_color: str
    dash_array: str | None = None


PLAIN = Style("#ffffff", BORDER_COLOR, TEXT_COLOR)
HIGHLIGHTED = Style(BLUE, "#123c66", "#ffffff")
ERROR = Style(RUST, "#702806", "#ffffff")
SKIPPED = Style("none", GREY, GREY, "4 3")


_DARK_FOREGROUNDS = {TEXT_COLOR: "#dfe4ea", GREY: "#a5afbb", BLUE: "#8dbdf0", RUST: "#f5a371"}
_DARK_COLORS = {
    "text": _DARK_FOREGROUNDS,
    "rect": {BACKGROUND_COLOR: "#1b1f26", "#ffffff": "#272d36"},
    "path": _DARK_FOREGROUNDS,
    "stroke": {**_DARK_FOREGROUNDS, BORDER_COLOR: "#4d5663"},
}


def _format_dark_style_sheet() -> str:
    """Return CSS that replaces the light colours, which the attributes have."""
    rules = (
        f'[stroke="{light}"] {{ stroke: {dark} }}'
        if target == "stroke"
        else f'{target}[fill="{light}"] {{ fill: {dark} }}'
        for target, colors in _DARK_COLORS.items()
        for light, dark in colors.items()
    )
    return f"@media (prefers-color-scheme: dark) {{ {' '.join(rules)} }}"


def join_with_and(items: Iterable[object]) -> str:
    """Return `items` as an English list: "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def format_element(tag: str, content: str = "", /, **attributes: object) -> str:
    """Return the XML element `tag` with `content` and the `attributes` that are not None."""
    pairs = "".join(
        f' {name.replace("_", "-")}="{value}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{pairs}>{content}</{tag}>" if content else f"<{tag}{pairs}/>"


class Canvas:
    def __init__(self, title: str, *query_lines: str) -> None:
        """Create a canvas that shows `title` and `query_lines`."""
        self.title = title
        self.shapes: list[str] = []
        self.draw_text(LEFT, 26, title, bold=True, size=17)
        for index, line in enumerate(query_lines):
            self.draw_text(LEFT, 54 + 20 * index, line, BLUE, mono=True)

    def draw_text(
        self,
        x: int,
        y: int,
        text: object,
        color: str = TEXT_COLOR,
        *,
        anchor: str | None = None,
        bold: bool = False,
        mono: bool = False,
        size: int = 14,
    ) -> None:
        """Draw one line of `text`, vertically centered on `y`."""
        font_attributes = {
            "font_family": MONOSPACE_FONTS if mono else None,
            "font_weight": "bold" if bold else None,
        }
        content = escape(str(text), quote=False)
        self.shapes.append(
            format_element(
                "text",
                content,
                x=x,
                y=y + 5,
                fill=color,
                font_size=size,
                text_anchor=anchor,
                **font_attributes,
            )
        )

    def draw_box(
        self, x: int, y: int, width: int, height: int, style: Style = PLAIN, label: object = ""
    ) -> None:
        style_attributes = {
            "fill": style.fill,
            "stroke": style.stroke,
            "stroke_dasharray": style.dash_array,
        }
        self.shapes.append(
            format_element("rect", x=x, y=y, width=width, height=height, **style_attributes)
        )
        if label != "":
            self.draw_text(
                x + width // 2, y + height // 2, label, style.text_color, anchor="middle"
            )

    def draw_row(
        self, x: int, y: int, widths: Sequence[int], cells: Sequence[object], style: Style = PLAIN
    ) -> None:
        for width, cell in zip(widths, cells, strict=True):
            self.draw_box(x, y, width, ROW_HEIGHT, style, cell)
            x += width

    def draw_header(self, x: int, y: int, widths: Sequence[int], names: Sequence[str]) -> None:
        """Draw the column `names` above a table whose top edge is at `y`."""
        for width, name in zip(widths, names, strict=True):
            self.draw_text(x + width // 2, y - 14, name, GREY, anchor="middle")
            x += width

    def draw_path(self, path: str, color: str = GREY, dash_array: str | None = None) -> None:
        self.shapes.append(
            format_element(
                "path",
                d=path,
                fill="none",
                stroke=color,
                stroke_width=1.5,
                stroke_dasharray=dash_array,
            )
        )

    def draw_arrow(self, x1: int, y1: int, x2: int, y2: int, color: str = GREY) -> None:
        """Draw a curved arrow from (`x1`, `y1`) to (`x2`, `y2`), horizontal at both ends."""
        head_offset = -8 if x2 > x1 else 8
        middle = (x1 + x2 + head_offset) // 2
        self.draw_path(f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2 + head_offset} {y2}", color)
        self.shapes.append(format_element("path", d=f"M{x2} {y2}l{head_offset} -4v8z", fill=color))

    def render_svg(self, height: int, description: str) -> str:
        """Return the SVG document of `height` pixels, with `description` as its accessible text."""
        background = format_element(
            "rect",
            x=0.5,
            y=0.5,
            width=WIDTH - 1,
            height=height - 1,
            rx=8,
            fill=BACKGROUND_COLOR,
            stroke=BORDER_COLOR,
        )
        parts = [
            format_element("title", escape(self.title, quote=False), id="title"),
            format_element("desc", escape(description, quote=False), id="desc"),
            format_element("style", _format_dark_style_sheet()),
            background,
            *self.shapes,
        ]
        root = format_element(
            "svg",
            "\n".join(["", *parts, ""]),
            xmlns="http://www.w3.org/2000/svg",
            width=WIDTH,
            height=height,
            viewBox=f"0 0 {WIDTH} {height}",
            role="img",
            aria_labelledby="title",
            aria_describedby="desc",
            font_family=SANS_FONTS,
        )
        return root + "\n"
