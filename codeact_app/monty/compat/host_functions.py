"""The parts of Python's own library that `sandbox/` has the host call. All are pure functions."""

import codecs
import csv
import difflib
import importlib
import pprint
import re
import string
import urllib.parse
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, time
from fractions import Fraction
from html.parser import HTMLParser
from typing import Any
from xml.etree import ElementTree
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from codeact_app.monty.compat.pythons_own import LINEAR, NEVER, PYTHONS, STEEP

_MAX_NAME = 100


def encode(text: str, encoding: str, errors: str, is_first: bool) -> bytes:
    encoder = codecs.getincrementalencoder(codec_name(encoding))(errors)
    if not is_first:
        encoder.encode("")  # Uses up the byte order mark.
    return encoder.encode(text, True)


def decode(data: bytes, encoding: str, errors: str) -> str:
    return data.decode(codec_name(encoding), errors)


def codec_name(encoding: str) -> str:
    "".encode(encoding[:_MAX_NAME])  # Refuses those that are not for text, such as zlib.
    return codecs.lookup(encoding[:_MAX_NAME]).name


def compare_sequences(method: str, a: Any, b: Any, autojunk: bool, *arguments: Any) -> Any:
    methods = ("ratio", "quick_ratio", "get_opcodes", "get_matching_blocks", "find_longest_match")
    return getattr(difflib.SequenceMatcher(None, a, b, autojunk), _one_of(methods, method))(*arguments)


def fill_template(method: str, template: str, values: dict[str, str]) -> str:
    return getattr(string.Template(template), _one_of(("substitute", "safe_substitute"), method))(values)


def url_detail(netloc: str, name: str) -> Any:
    address = urllib.parse.SplitResult("", netloc, "", "", "")
    return getattr(address, _one_of(("hostname", "port", "username", "password"), name))


def use_pattern(method: str, pattern: str, flags: int, *arguments: Any) -> Any:
    """Matches are given as their groups' spans and their last group, along with the groups' names."""
    compiled = re.compile(pattern, flags & ~re.DEBUG)
    methods = ("findall", "split", "subn", "search", "match", "finditer")
    result = getattr(compiled, _one_of(methods, method))(*arguments)
    if method in methods[:3]:
        return result
    matches = result if method == "finditer" else filter(None, [result])
    return [[*match.regs, (match.lastindex, match.lastgroup)] for match in matches], dict(compiled.groupindex)


def _one_of(allowed: tuple[str, ...], name: str) -> str:
    return allowed[allowed.index(name)]


class _Shown(str):
    def __repr__(self) -> str:
        return str(self)


def pretty(layout: Any, *arguments: Any, **options: Any) -> str:
    def value_of(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        ((kind, content),) = part.items()
        if kind == "dict":
            return {value_of(key): value_of(each) for key, each in content}
        if kind == "repr":
            return _Shown(content)
        return {"list": list, "tuple": tuple, "set": set}[kind](map(value_of, content))

    return pprint.pformat(value_of(layout), *arguments, **options)


def parse_xml(text: str | bytes) -> Any:
    def parts(element: ElementTree.Element) -> Any:
        return element.tag, element.attrib, element.text, element.tail, [parts(child) for child in element]

    return parts(ElementTree.fromstring(text))


def _element(parts: Any) -> ElementTree.Element:
    element = ElementTree.Element(parts[0], parts[1])
    element.text, element.tail = parts[2:4]
    element.extend([_element(child) for child in parts[4]])
    return element


def write_xml(parts: Any, encoding: str, declared: bool | None) -> str | bytes:
    return ElementTree.tostring(_element(parts), encoding, xml_declaration=declared)


def parse_html(pieces: list[str], is_closed: bool) -> list[tuple[Any, ...]]:
    """The calls that a parser makes to its handlers."""
    parser, calls = HTMLParser(), []
    for event in ("starttag", "endtag", "startendtag", "data", "comment", "decl"):
        setattr(
            parser,
            f"handle_{event}",
            lambda *arguments, event=event: calls.append((f"handle_{event}", *arguments)),
        )
    for piece in pieces:
        parser.feed(piece)
    if is_closed:
        parser.close()
    return calls


def sniff_csv(method: str, sample: str, delimiters: Any) -> Any:
    if method == "has_header":
        return csv.Sniffer().has_header(sample)
    try:
        dialect = csv.Sniffer().sniff(sample, delimiters)
    except csv.Error:
        return None
    names = ("delimiter", "doublequote", "lineterminator", "quotechar", "quoting", "skipinitialspace")
    return {name: getattr(dialect, name) for name in names}


def read_fraction(text: str, most: int | None = None) -> tuple[int, int]:
    return (Fraction(text).limit_denominator(most) if most else Fraction(text)).as_integer_ratio()


def find_in_xml(parts: Any, path: str, namespaces: dict[str, str] | None) -> list[int]:
    """The positions of the elements found, in the order of the document."""
    root = _element(parts)
    positions = {element: position for position, element in enumerate(root.iter())}
    return [positions[element] for element in root.findall(path, namespaces)]


def needs_rewriting(code: str) -> str:
    from codeact_app.monty.compat import translation  # Most helper processes never need it.

    return translation.needs_rewriting(code)


def zone_exists(key: str) -> bool:
    try:
        return bool(ZoneInfo(key[:_MAX_NAME]))
    except (ZoneInfoNotFoundError, OSError):
        return False


def zone_offset(key: str, moment: datetime, is_utc: bool) -> tuple[tuple[int, str], bool]:
    """The offset in seconds with its name, and whether that holds all day."""

    def at(clock: time) -> Any:
        naive, zone = datetime.combine(moment.date(), clock), ZoneInfo(key[:_MAX_NAME])
        local: Any = naive.replace(tzinfo=UTC).astimezone(zone) if is_utc else naive.replace(tzinfo=zone)
        return int(local.utcoffset().total_seconds()), local.tzname()

    return at(moment.time()), at(time.min) == at(time.max)


_OWN: dict[Callable[..., Any], int] = {
    **dict.fromkeys(
        (encode, decode, codec_name, fill_template, url_detail, zone_exists, zone_offset), LINEAR
    ),
    **dict.fromkeys((pretty, parse_xml, read_fraction), NEVER),  # A few characters can ask for a huge result.
    compare_sequences: STEEP,
    **dict.fromkeys((find_in_xml, needs_rewriting, parse_html, sniff_csv, use_pattern, write_xml), NEVER),
}
QUICK_UP_TO = {function.__name__: size for function, size in _OWN.items()} | {
    f"{module}.{name}": size for module, names in PYTHONS.items() for name, size in names.items()
}


def call(name: str, arguments: Any, keywords: dict[str, Any]) -> tuple[Any, list[str], str]:
    """A function of `QUICK_UP_TO`: its result, or the names of its error's classes and its text."""
    module, _, member = name.rpartition(".")
    function = getattr(importlib.import_module(module or __name__), member)
    try:
        return _plain(function(*arguments, **keywords)), [], ""
    except Exception as error:
        text = str(error.args[0]) if isinstance(error, KeyError) else str(error)
        return None, [kind.__name__ for kind in type(error).__mro__], text


def _plain(value: Any) -> Any:
    if isinstance(value, list | Iterator):
        return [_plain(each) for each in value]
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value
