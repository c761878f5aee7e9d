"""Bytes to text, for files as people save them."""

import codecs
import re
import sys

from codeact_app.monty.pacing import give_way

# Windows saves a wider set of characters than Python's codecs of these names accept.
_AS_WINDOWS_SAVES = {
    "Big5": "cp950",
    "EUC-KR": "cp949",
    "GBK": "gb18030",
    "Shift_JIS": "cp932",
    "windows-874": "cp874",
}
_SAMPLE_BYTES = 128 * 1024
_PIECE_BYTES = 1_000_000
# £ and ¥ before an amount say nothing of a code page, and the detector takes them for Polish letters.
_CURRENCY_SIGN = re.compile(rb"(?<![A-Za-z\x80-\xff])[\xa3\xa5](?![A-Za-z\x80-\xff])")


def decode_text(data: bytes, legacy_encoding: str | None = None, *, whole: bool = True) -> str:
    """Decode Unicode, or else the given or the detected code page, without any byte order mark.

    Unless the data is `whole`, it may end inside a character. Raises `ValueError`, whose text follows "is".
    """
    encoding = encoding_of(data, legacy_encoding, whole=whole)
    try:
        text = _decode(data, encoding, whole)
    except UnicodeError:
        tried = "" if encoding.startswith("utf") else f", or in {encoding}"
        raise ValueError(f"not text in UTF-8 or UTF-16{tried}") from None
    if "\0" in text and not encoding.startswith("utf"):
        raise ValueError("not text: it holds NUL bytes")
    return text


def encoding_of(data: bytes, legacy_encoding: str | None = None, *, whole: bool = True) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if legacy_encoding and passes_for_utf8(legacy_encoding):
        return legacy_encoding
    try:
        data.isascii() or _decode(data, "utf-8", whole)
    except UnicodeDecodeError as error:
        return legacy_encoding or _code_page(data, data.rfind(b"\n", 0, error.start) + 1, whole)
    return "utf-8-sig"


def passes_for_utf8(encoding: str) -> bool:
    """Without a byte order mark, text in these is often valid as UTF-8 too."""
    return codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))


def size_as_text(utf8: bytes | memoryview, errors: str = "strict") -> int:
    """Python spends as much on each character of a text as on its widest one, which can be four bytes."""
    decoder, characters, width = codecs.getincrementaldecoder("utf-8-sig")(errors), 0, 1
    for start in range(0, len(utf8), _PIECE_BYTES):
        give_way()
        piece = decoder.decode(utf8[start : start + _PIECE_BYTES], final=start + _PIECE_BYTES >= len(utf8))
        characters += len(piece)
        if not piece.isascii():
            width = max(width, sys.getsizeof(piece + " ") - sys.getsizeof(piece))
    return characters * width


def _code_page(data: bytes, start: int, whole: bool) -> str:
    """Judged from `start`, the first line that is not UTF-8."""
    from chardetng_py import EncodingDetector  # Most programs never meet such a file.

    if not data[:start].isascii():
        line = data.count(b"\n", 0, start) + 1
        raise ValueError(f"not text in one encoding: line {line} is not UTF-8, as those above it are")
    detector = EncodingDetector()
    sample = _CURRENCY_SIGN.sub(b"", data[start : start + _SAMPLE_BYTES])
    detector.feed(sample, last=whole and len(data) <= start + _SAMPLE_BYTES)
    name = detector.guess(tld=None, allow_utf8=False)
    return _AS_WINDOWS_SAVES.get(name, name)


def _decode(data: bytes, encoding: str, whole: bool) -> str:
    return codecs.getincrementaldecoder(encoding)().decode(data, final=whole)
