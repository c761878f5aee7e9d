"""Markdown as plain blocks and spans, which the PDF and docx writers both set. No text in it is markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from codeact_app.builtin_tools import appearance
from codeact_app.builtin_tools.tables import numbers
from codeact_app.monty.errors import ToolError

Block = dict[str, Any]  # Its "kind" says which other keys it has.
Span = dict[str, Any]  # "text", and any of "strong", "em", "s", "code" and "link".

MAX_TABLE_CELLS = 50_000
_LETTERS_ACROSS = 80  # Of a table on an upright page. One that needs more turns the pages on their side.
_IMAGE_STARTS = {b"\x89PNG": "png", b"\xff\xd8": "jpg", b"<": "svg"}
_JOINER = "\u2060"
# CommonMark would not close bold that ends in Chinese punctuation, as it expects a space after it.
_STARS_AT_PUNCTUATION = re.compile(r"(?<=[^\w\s\x00-\x7f])(?=\*)|(?<=\*)(?=[^\w\s\x00-\x7f])")


@dataclass
class Outline:
    blocks: list[Block] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # The images, by the names that blocks use.
    title: str = ""
    region: str = ""  # See `appearance.eastern_region`.
    is_wide: bool = False


def parse(markdown: str, images: dict[str, bytes]) -> Outline:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    text = _STARS_AT_PUNCTUATION.sub(_JOINER, appearance.printable(markdown))
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    reader = _Reader(images, Outline(region=appearance.eastern_region(text)))
    reader.outline.blocks = list(reader.blocks(SyntaxTreeNode(parser.parse(text))))
    return reader.outline


def plain_text(spans: list[Span]) -> str:
    return "".join(span["text"] for span in spans)


class _Reader:
    def __init__(self, images: dict[str, bytes], outline: Outline) -> None:
        self.images = images
        self.outline = outline
        self.cells = 0

    def blocks(self, parent: Any) -> Iterator[Block]:
        for node in parent.children:
            match node.type:
                case "heading":
                    spans = _spans(node.children[0])
                    self.outline.title = self.outline.title or plain_text(spans)
                    yield {"kind": "heading", "level": int(node.tag[1]), "spans": spans}
                case "paragraph":
                    yield from self.paragraph(node.children[0])
                case "bullet_list" | "ordered_list":
                    start = node.attrs.get("start", 1) if node.type == "ordered_list" else None
                    items = [list(self.blocks(item)) for item in node.children]
                    yield {"kind": "list", "start": start, "items": items}
                case "blockquote":
                    yield {"kind": "quote", "blocks": list(self.blocks(node))}
                case "fence" | "code_block":
                    yield {"kind": "code", "text": node.content.replace(_JOINER, "").rstrip("\n")}
                case "table":
                    yield self.table([row.children for part in node.children for row in part.children])
                case "hr":
                    yield {"kind": "rule"}

    def paragraph(self, inline: Any) -> Iterator[Block]:
        """An image stands on its own, wherever in a paragraph it is written."""
        spans: list[Span] = []
        for child in [*inline.children, None]:
            if child is not None and child.type != "image":
                spans += _spans_of(child, {})
                continue
            if plain_text(spans).strip():
                yield {"kind": "paragraph", "spans": spans}
            spans = []
            if child is not None:
                yield self.image(unquote(child.attrs["src"]), plain_text(_spans(child)))

    def image(self, name: str, caption: str) -> Block:
        if name not in self.images:
            given = f'"{name}"' if name.startswith("/") else "its bytes"
            raise ToolError(
                f'The Markdown shows the image {name}. Pass it too: images={{"{name}": {given}}}.'
            )
        content = self.images[name]
        start = content.removeprefix(b"\xef\xbb\xbf").lstrip()
        if not (suffix := next((kind for mark, kind in _IMAGE_STARTS.items() if start.startswith(mark)), "")):
            raise ToolError(f"The image {name} is not SVG, PNG or JPEG.")
        self.outline.files[file := f"{list(self.images).index(name)}.{suffix}"] = content
        return {"kind": "image", "file": file, "name": name, "caption": caption}

    def table(self, rows: list[list[Any]]) -> Block:
        self.cells += sum(map(len, rows))
        if self.cells > MAX_TABLE_CELLS:
            raise ToolError(f"The tables have over {MAX_TABLE_CELLS:,} cells. Put long ones in a workbook.")
        cells = [[_spans(cell.children[0]) for cell in row] for row in rows]
        texts = [[plain_text(cell) for cell in column] for column in zip(*cells, strict=True)]
        sides = [
            head.attrs.get("style", "").removeprefix("text-align:") or _natural_side(column[1:])
            for head, column in zip(rows[0], texts, strict=True)
        ]
        least = [_width([part for text in column for part in _unbroken(text)], 20) for column in texts]
        self.outline.is_wide |= sum(least) > _LETTERS_ACROSS
        wanted = [_width(column, 60) for column in texts]
        # Where room is short, sentences wrap, so that no amount or code has to.
        spare = max(0, _LETTERS_ACROSS * (1.5 if self.outline.is_wide else 1) - sum(least))
        share = min(1, spare / max(1, sum(wanted) - sum(least)))
        widths = [round(low + share * (high - low)) for low, high in zip(least, wanted, strict=True)]
        return {"kind": "table", "rows": cells, "sides": sides, "widths": widths}


def _unbroken(text: str) -> list[str]:
    """The parts between which a line may break. An amount such as 1 234,50 € is one."""
    return [text] if " " in text and numbers.readings(text) else text.split()


def _width(texts: list[str], most: int) -> int:
    """Of the widest, in letters, with room around it."""
    return min(max(map(appearance.letters_wide, texts), default=0), most) + 3


def _natural_side(texts: list[str]) -> str:
    filled = [text for text in texts if text.strip("-–— ")]
    return "right" if filled and all(map(numbers.readings, filled)) else "left"


def _spans(parent: Any, **style: Any) -> list[Span]:
    return [span for child in parent.children for span in _spans_of(child, style)]


def _spans_of(node: Any, style: dict[str, Any]) -> list[Span]:
    match node.type:
        case "strong" | "em" | "s":
            return _spans(node, **style | {node.type: True})
        case "link":
            address = node.attrs["href"]
            is_web = address.lower().startswith(("https://", "http://", "mailto:"))
            return _spans(node, **style | ({"link": address} if is_web else {}))
        case "softbreak" | "hardbreak":  # People who write an address or a list of facts mean each line.
            return [{"text": "\n"}]
        case "code_inline":
            style = style | {"code": True}
    text = re.sub(r"<br ?/?>", "\n", node.content) if node.type == "text" else node.content
    return [style | {"text": text.replace(_JOINER, "")}]
