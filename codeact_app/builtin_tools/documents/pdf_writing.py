"""An outline as a PDF, set by Typst. The letters that it uses are embedded, so it looks the same anywhere."""

import json
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from codeact_app.builtin_tools import appearance
from codeact_app.builtin_tools.documents.outline import Outline
from codeact_app.monty.errors import ToolError

_LANGUAGES = {
    "": ("en", None),
    "SC": ("zh", "CN"),
    "TC": ("zh", "TW"),
    "JP": ("ja", None),
    "KR": ("ko", None),
}
_ONE_PICTURE = '#set page(width: auto, height: auto, margin: 0pt)\n#image("picture.svg", width: 7.5in)'
PICTURE_PPI = 200


def write(outline: Outline, paper: str) -> bytes:
    language, region = _LANGUAGES[outline.region]
    report = {
        "blocks": outline.blocks,
        "title": outline.title,
        "paper": "us-letter" if paper == "letter" else paper,
        "wide": outline.is_wide,
        "language": language,
        "region": region,
        "fonts": [appearance.LATIN_FONT, f"Noto Sans CJK {outline.region or 'SC'}"],
        "colours": [
            appearance.INK,
            appearance.MUTED,
            appearance.RULE,
            appearance.HEADER_FILL,
            appearance.COLOURS[0],
        ],
    }
    template = Path(__file__).with_name("report.typ").read_text(encoding="utf-8")
    return _set(template, {"report.json": json.dumps(report).encode(), **outline.files})


def as_png(svg: bytes) -> bytes:
    """For Word, whose older versions show no SVG."""
    return _set(_ONE_PICTURE, {"picture.svg": svg}, format="png", ppi=PICTURE_PPI)


def _set(template: str, files: dict[str, bytes], **options: Any) -> bytes:
    import typst  # Only helper processes need it.

    with tempfile.TemporaryDirectory() as folder:  # All that Typst can open.
        for name, content in {"main.typ": template.encode(), **files}.items():
            Path(folder, name).write_bytes(content)
        try:
            made: Any = typst.compile(f"{folder}/main.typ", root=folder, font_paths=_fonts(), **options)
        except typst.TypstError as error:
            raise ToolError(f"The document cannot be set: {error.message.replace(folder, '')}") from None
    return bytes(made)


@cache
def _fonts() -> Any:
    """The server's own fonts fill in for scripts that ours lack, such as Thai."""
    import typst

    return typst.Fonts(font_paths=list(map(str, appearance.font_folders())))
