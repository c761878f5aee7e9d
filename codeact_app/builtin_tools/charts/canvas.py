"""An SVG image made of plain shapes and escaped text: no script, style or link."""

import unicodedata
from html import escape

from codeact_app.builtin_tools.workbooks import NOT_IN_XML

WIDTH, MARGIN, FONT_SIZE = 680, 24, 14
INK, MUTED, GRID, AXIS = "#1b2330", "#566173", "#e6e9ef", "#9aa3b2"
# Neighbours differ in lightness too, for readers who confuse hues.
COLOURS = ("#2f6bd8", "#f09a2a", "#12866f", "#e2688f", "#5b3fa8", "#58b9e0", "#8c5a2b", "#9aa3b2")


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """A generous guess, since the reader's font is unknown."""

    def ems(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%":
            return 1
        return 0.34 if character in " .,:;'|!ijlftI()-" else 0.72 if character.isupper() else 0.62

    return size * sum(map(ems, text))


def shortened(text: str, room: float, size: float = FONT_SIZE) -> str:
    if text_width(text := " ".join(text.split())[:200], size) <= room:
        return text
    while text and text_width(f"{text}…", size) > room:
        text = text[:-1]
    return f"{text.rstrip()}…"


def _escaped(text: str) -> str:
    return escape(NOT_IN_XML.sub("\ufffd", text))


class Canvas:
    def __init__(self) -> None:
        self.parts: list[str] = []

    def shape(self, tag: str, content: str = "", **attributes: float | str) -> None:
        written = "".join(
            f' {name.replace("_", "-")}="{value if isinstance(value, str) else round(value, 2)}"'
            for name, value in attributes.items()
        )
        self.parts.append(f"<{tag}{written}>{_escaped(content)}</{tag}>")

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", fill: str = MUTED, **more: float
    ) -> None:
        """`y` is the middle of the line."""
        self.shape("text", text, x=x, y=y + 5, text_anchor=anchor, fill=fill, **more)

    def line(self, x1: float, y1: float, x2: float, y2: float, stroke: str) -> None:
        self.shape("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke)

    def svg(self, title: str, height: float) -> bytes:
        size = f'width="{WIDTH}" height="{height:.0f}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {height:.0f}" role="img" '
            f'font-family="system-ui, Segoe UI, Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}">'
            f'<title>{_escaped(title)}</title><rect {size} rx="8" fill="#fff"/>{"".join(self.parts)}</svg>'
        ).encode()
