"""Text to search words. Done here, not by the database, so that both databases find the same runs."""

import re
import unicodedata

MAX_WORD_CHARS = 40
# Thai, Lao, kana and Han put no space between words, so they are found by characters and their pairs.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_ESCAPE = re.compile(r"\\[nrt]")
_ACCENT = re.compile("[\u0300-\u036f]")
# Unicode does not split these into a letter and an accent, but people type them as if it did.
_PLAIN_LETTERS = str.maketrans(dict(zip("łøđðħŧıæœþ", [*"loddhti", "ae", "oe", "th"], strict=True)))


def query_words(query: str) -> list[str]:
    """What a run must hold to match. Only letters and digits survive, so none of it is query syntax."""
    found: list[str] = []
    for unspaced, word in _pieces(query):
        found += _pairs(unspaced) or [unspaced or word[:MAX_WORD_CHARS]]
    return list(dict.fromkeys(found))


def text_words(text: str) -> list[str]:
    """Every word by which a text can be found. `fetch_data` is two."""
    found: list[str] = []
    # In code, "tea\ncoffee" holds `coffee`; but C:\temp holds `temp`. Both readings count.
    readings = {text: None, _ESCAPE.sub(" ", text): None}
    for unspaced, word in _pieces(" ".join(readings)):
        found += [*unspaced, *_pairs(unspaced), word]
    return list(dict.fromkeys(word[:MAX_WORD_CHARS] for word in found if word))


def _pieces(text: str) -> list[tuple[str, str]]:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
    return list(dict.fromkeys(_PIECE.findall(unicodedata.normalize("NFC", plain))))


def _pairs(characters: str) -> list[str]:
    return [characters[start : start + 2] for start in range(len(characters) - 1)]
