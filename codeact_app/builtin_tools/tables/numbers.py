"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|TWD|NTD|INR|CAD|AUD|NZD"
    "|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|AED"
)
_CURRENCY = rf"(?:US|CA|AU?|NZ|NT|HK|[CRS])?\$|[€£¥₹₩₽₺₪元円원]|{CODES}|kr\.?|Fr\.|zł|Kč|Ft"
_UNIT = re.compile(f"{_CURRENCY}|%")
_SAME_UNIT = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$", "JPY": "¥", "INR": "₹", "円": "¥"}
_SIGNED = re.compile(r"\( ?(?P<a>[\d.,' ]+?) ?\)|(?P<b>[\d.,' ]+?) ?-|(?P<sign>[-+]?) ?(?P<c>[\d.,].*)")
_SPELLINGS = str.maketrans("−–△▲’", "----'")  # Japanese accounts mark a negative amount with a triangle.
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<group>[{other} '])(?:\d{{2,3}}(?P=group))*\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<power>[eE][-+]\d{{1,2}}|(?<=[{mark}]\d)[eE]\d{{1,2}})?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:([.,])(?:\d\d?|\d{4,20}))?")
EXACT_DIGITS = 15  # A longer whole number is a code: neither a float nor a spreadsheet could hold it.

_SHAPE = bytes.maketrans(b"23456789", b"1" * 8)

Number = int | Decimal


def readings(text: str) -> dict[str, Number]:
    """The text's value for each decimal mark that fits it. Codes such as 007 have none."""
    if plain := _PLAIN.fullmatch(text):
        return {plain[1]: Decimal(text.replace(",", "."))} if plain[1] else dict.fromkeys(".,", int(text))
    if len(text) > 40:
        return {}
    bare = _UNIT.sub("", unicodedata.normalize("NFKC", text).translate(_SPELLINGS), count=1).strip()
    if not (signed := _SIGNED.fullmatch(re.sub(r"(?<=\d[.,])-$", "00", bare))):  # 12,- is 12,00.
        return {}
    digits = (signed["a"] or signed["b"] or signed["c"]).strip()
    is_percent = "%" in text or "％" in text
    found: dict[str, Number] = {}
    for mark, pattern in _DIGITS.items():
        if not (match := pattern.fullmatch(digits)) or not re.search(r"\d", digits):
            continue
        whole, fraction = re.sub(r"\D", "", match["whole"]), match["fraction"] or ""
        is_whole = not (fraction or match["power"])
        is_phone = signed["sign"] == "+" and len(whole) > 7 and match["group"] in (None, " ")
        if is_whole and (re.match(r"0\d", whole) or len(whole) > EXACT_DIGITS or is_phone):
            continue
        value = Decimal(f"{whole or 0}.{fraction}{match['power'] or ''}").scaleb(-2 if is_percent else 0)
        value = value if signed["sign"] in ("", "+") else -value
        found[mark] = int(value) if is_whole and not is_percent else value
    return found


def one_of_each_shape(texts: list[str]) -> list[str]:
    """12.50 and 37.80 are read alike, so a column of any length has only a few spellings to judge."""
    shapes = _joined(texts).translate(_SHAPE).split(b"\0")
    if len(shapes) != len(texts):
        return texts
    place = 0
    return [texts[place := shapes.index(shape, place)] for shape in dict.fromkeys(shapes)]


def plain_spellings(texts: list[str], examples: Mapping[str, Number]) -> list[str] | None:
    """The texts as Python spells numbers, if leaving out characters does that for their examples."""
    for mark in (b".", b","):
        table = bytes.maketrans(mark + b"(", b".-")
        others = bytes(set(range(256)) - set(b"\0-(0123456789" + mark))
        tried, spelled = (_joined(each).translate(table, others).decode() for each in (list(examples), texts))
        if all(map(_spells, tried.split("\0"), examples.values())):
            return spelled.split("\0") if texts else None
    return None


def _joined(texts: list[str]) -> bytes:
    return "\0".join(texts).encode(errors="replace")


def _spells(text: str, value: Number) -> bool:
    pattern = r"-?\d+" if isinstance(value, int) else r"-?\d*\.\d+"
    return bool(re.fullmatch(pattern, text)) and Decimal(text) == value


def unit(text: str) -> str:
    """The currency or % in a number, or ""."""
    return (
        _SAME_UNIT.get(found[0], found[0])
        if (found := _UNIT.search(unicodedata.normalize("NFKC", text)))
        else ""
    )
