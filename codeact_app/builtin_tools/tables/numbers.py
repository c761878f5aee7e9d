"""Numbers as people write them."""

import re
import unicodedata
from decimal import Decimal

CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|AED"
_CURRENCY = rf"(?:US|CA|AU?|NZ|HK|[CRS])?\$|[€£¥₹₩₽₺₪]|{CODES}|kr\.?|Fr\.|zł|Kč|Ft"
_UNIT = re.compile(f"{_CURRENCY}|%")
_SAME_UNIT = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$", "JPY": "¥", "INR": "₹"}
_SIGNED = re.compile(r"\( ?(?P<a>[\d.,' ]+?) ?\)|(?P<b>[\d.,' ]+?) ?-|(?P<sign>[-+]?) ?(?P<c>[\d.,].*)")
_SPELLINGS = str.maketrans("−–’", "--'")
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<group>[{other} '])(?:\d{{2,3}}(?P=group))*\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<power>[eE][-+]\d{{1,2}}|(?<=[{mark}]\d)[eE]\d{{1,2}})?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:([.,])(?:\d\d?|\d{4,20}))?")
EXACT_DIGITS = 15  # A longer whole number is a code: neither a float nor a spreadsheet could hold it.

Number = int | float


def readings(text: str) -> dict[str, Number]:
    """The text's value for each decimal mark that fits it. Codes such as 007 have none."""
    if plain := _PLAIN.fullmatch(text):
        return {plain[1]: float(text.replace(",", "."))} if plain[1] else dict.fromkeys(".,", int(text))
    if len(text) > 40:
        return {}
    bare = _UNIT.sub("", unicodedata.normalize("NFKC", text).translate(_SPELLINGS), count=1).strip()
    if not (signed := _SIGNED.fullmatch(re.sub(r"(?<=\d[.,])-$", "00", bare))):  # 12,- is 12,00.
        return {}
    digits = (signed["a"] or signed["b"] or signed["c"]).strip()
    found: dict[str, Number] = {}
    for mark, pattern in _DIGITS.items():
        if not (match := pattern.fullmatch(digits)) or not re.search(r"\d", digits):
            continue
        whole, fraction = re.sub(r"\D", "", match["whole"]), match["fraction"] or ""
        is_whole = not (fraction or match["power"])
        is_phone = signed["sign"] == "+" and len(whole) > 7 and match["group"] in (None, " ")
        if is_whole and (re.match(r"0\d", whole) or len(whole) > EXACT_DIGITS or is_phone):
            continue
        value = Decimal(f"{whole or 0}.{fraction}{match['power'] or ''}") / (100 if "%" in text else 1)
        value = value if signed["sign"] in ("", "+") else -value
        found[mark] = int(value) if is_whole and "%" not in text else float(value)
    return found


def unit(text: str) -> str:
    """The currency or % in a number, or ""."""
    return _SAME_UNIT.get(found[0], found[0]) if (found := _UNIT.search(text)) else ""
