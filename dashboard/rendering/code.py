"""Highlighted code with numbered lines."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from html import escape
from typing import Any

from django.utils.safestring import SafeString
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from codeact_app.monty.isolation.helpers import HelpersBusy
from dashboard.rendering.bounded import html_from_helper
from dashboard.rendering.characters import visible

# Longer text, or text with a longer line, is shown whole but uncoloured: lexers can take quadratic time.
MAX_COLOURED_CHARS = 200_000
MAX_COLOURED_LINE = 2_000
_CHEAP_CHARS = 10_000
# Past the first, a stretch of this many lines is laid out only when it nears the screen. See code.css.
STRETCH_LINES = 100
MAX_DEPTH = 4

_LANGUAGES = {"py": "python", "yml": "yaml", "js": "javascript", "sh": "bash", "svg": "xml", "htm": "html"}
_LANGUAGES |= {name: name for name in (*_LANGUAGES.values(), "json", "sql", "toml", "css", "ini")}
_CLASSES = (
    (Token.Comment, "comment"),
    (Token.Keyword.Constant, "literal"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "literal"),
    (Token.Name.Builtin, "name"),
    (Token.Name.Function, "name"),
    (Token.Name.Class, "name"),
    (Token.Name.Tag, "name"),
)


def unix_newlines(text: str) -> str:
    """Python ends a line at LF, CRLF or CR, and at none of the others that `splitlines` knows."""
    return re.sub(r"\r\n?", "\n", text)


def source_lines(text: str) -> list[str]:
    return unix_newlines(text).removesuffix("\n").split("\n")


def highlight(
    code: str,
    filename_or_language: str = "python",
    *,
    anchor: str = "",
    faulty: Collection[int | None] = (),
    pointed: Collection[int | None] = (),
) -> SafeString:
    """With an `anchor`, line 3 has the id `<anchor>-L3`."""
    rows, lines = [], source_lines(code)
    for number, line in enumerate(coloured_lines(code, filename_or_language), 1):
        mark = " faulty" if number in faulty else " pointed" if number in pointed else ""
        mark += _depth_class(lines[number - 1])
        target = f' id="{escape(anchor)}-L{number}"' if anchor else ""
        rows.append(f'<div class="line{mark}" data-line="{number}"{target}>{line}</div>')
    return SafeString(f'<div class="code">{_in_stretches(rows)}</div>')


def _depth_class(line: str) -> str:
    """What wraps must stay right of its line's indentation, or it would read as a dedented statement."""
    start = line[: MAX_DEPTH * 4].expandtabs(4)
    depth = min((len(start) - len(start.lstrip(" "))) // 4, MAX_DEPTH)
    return f" depth-{depth}" if depth else ""


def _in_stretches(rows: list[str]) -> str:
    """The last lines stay outside too, as the height of a stretch that was never shown is only a guess."""
    first, *others = ("".join(rows[at : at + STRETCH_LINES]) for at in range(0, len(rows), STRETCH_LINES))
    return "".join([first, *(f'<div class="stretch">{html}</div>' for html in others[:-1]), *others[-1:]])


def coloured_lines(code: str, filename_or_language: str) -> Iterable[str]:
    """The HTML of each line."""
    lines = source_lines(code)
    language = _LANGUAGES.get(filename_or_language.rpartition(".")[2].lower())
    html = None
    if language and len(code) <= MAX_COLOURED_CHARS and max(map(len, lines)) <= MAX_COLOURED_LINE:
        with suppress(HelpersBusy):
            html = _coloured("\n".join(lines), language)
    return map(visible, lines) if html is None else html.split("\n")[:-1]


@lru_cache(maxsize=32)  # A live page draws the same script again at each step of its execution.
def _coloured(code: str, language: str) -> str | None:
    return _colour(code, language) if len(code) <= _CHEAP_CHARS else html_from_helper(_colour, code, language)


def _colour(code: str, language: str) -> str:
    parts = []
    for _, token, text in get_lexer_by_name(language).get_tokens_unprocessed(code + "\n"):
        name, html = _class_of(token), str(visible(text))
        if name or not text.isascii():
            opening = f'<span class="{name}">'
            html = opening + html.replace("\n", f"</span>\n{opening}") + "</span>"
        parts.append(html)
    return "".join(parts)


@cache
def _class_of(token: Any) -> str:
    return next((name for family, name in _CLASSES if token in family), "")
