"""The colours and fonts of charts, workbooks and documents. The fonts are installed with us."""

import re
from importlib.util import find_spec
from pathlib import Path
from unicodedata import east_asian_width

COLOURS = ("#2f6bd8", "#f09a2a", "#12866f", "#e2688f", "#5b3fa8", "#58b9e0", "#8c5a2b", "#9aa3b2")
INK, MUTED, RULE, HEADER_FILL = "#1c2330", "#5b6472", "#d5dae3", "#e8ecf2"
LATIN_FONT = "DejaVu Sans"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def letters_wide(text: str) -> int:
    """A Chinese character takes the room of two letters."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(each) in "WF") for each in text)


def eastern_region(text: str) -> str:
    """JP, KR, TC or SC, which draw many of the same characters differently. "" if the text has none."""
    if re.search("[\u3040-\u30ff]", text):
        return "JP"
    if re.search("[\uac00-\ud7af]", text):
        return "KR"
    han = "".join(re.findall("[\u4e00-\u9fff]", text))
    traditional, simplified = (len(han.encode(each, "ignore")) for each in ("big5", "gb2312"))
    return "" if not han else "TC" if traditional > simplified else "SC"


def eastern_font(text: str) -> str:
    return f"Noto Sans CJK {eastern_region(text) or 'SC'}"


def eastern_font_file() -> Path:
    return _package_folder("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc"


def font_folders() -> list[Path]:
    return [eastern_font_file().parent, _package_folder("matplotlib") / "mpl-data/fonts/ttf"]


def _package_folder(name: str) -> Path:
    """Without importing it."""
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent
