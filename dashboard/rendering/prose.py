"""Markdown from a model: no raw HTML, no images, and links only to the web or to the run's files."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from html import escape
from typing import Any
from unicodedata import east_asian_width
from urllib.parse import unquote

import nh3
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

from codeact_app.monty.isolation.helpers import HelpersBusy
from dashboard.rendering import bounded
from dashboard.rendering.code import highlight, source_lines

MAX_GROWTH = 30  # Characters of HTML for each one of Markdown. Coloured code comes nearest.
_UNFORMATTED = "Shown as it was written, because formatting it takes too long or gives too large a page."
_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
_IN_A_PATH = r"[a-zA-Z0-9_/.+@%=~-]"
_ATTRIBUTES = {"*": {"class"}, "a": {"href"}, "ol": {"start"}, "div": {"data-line", "tabindex"}}


def markdown(text: str, links: Mapping[str, str] | None = None) -> SafeString:
    """`links` maps sandbox paths to the addresses of their artifacts."""
    html: str | None
    if _is_cheap(text):
        html = _as_html(text, links or {})
    else:
        try:
            html = _from_helper(text, tuple((links or {}).items()))
        except HelpersBusy:
            html = None
    if html is None:
        html = (
            f'<p class="muted small">{_UNFORMATTED}</p><div class="output" tabindex="0">{escape(text)}</div>'
        )
    return SafeString(f'<div class="prose">{html}</div>')


def _is_cheap(text: str) -> bool:
    """Besides length: brackets are slow to match, each use repeats a reference, and short rows are padded."""
    if len(text) > 10_000 or text.count("[") > 100 or "]:" in text:
        return False
    lines = source_lines(text)
    return len(lines) * max(line.count("|") for line in lines) <= 2000


@lru_cache(maxsize=8)  # A live page draws the same answer again.
def _from_helper(text: str, links: tuple[tuple[str, str], ...]) -> str | None:
    most = min(100_000 + MAX_GROWTH * len(text), bounded.MAX_HTML_CHARS)
    return bounded.html_from_helper(_as_html, text, dict(links), most=most)


def _as_html(text: str, links: Mapping[str, str]) -> str:
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrs["class"] = "number"
        if token.children:
            token.children = list(_linked(token.children, links))
    return nh3.clean(parser.renderer.render(tokens, parser.options, {}), attributes=_ATTRIBUTES)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True})
    # `_linked` decides which addresses become links; the others keep their text.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.add_render_rule("fence", _code_block)
    parser.add_render_rule("code_block", _code_block)
    parser.add_render_rule("table_open", lambda *_: '<div class="table-wrap" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beside a star that touches punctuation. Chinese and Japanese have none."""
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and {*map(east_asian_width, before + after)} & {"W", "F", "H"}:
        for star in state.delimiters[start - state.pos :]:
            star.open, star.close = not after.isspace(), not before.isspace()
    return True


def _code_block(_renderer: Any, tokens: list[Token], index: int, *_: Any) -> str:
    return highlight(tokens[index].content, tokens[index].info.strip())


def _linked(tokens: list[Token], links: Mapping[str, str]) -> Iterator[Token]:
    inside_link = False
    for token in tokens:
        if token.type == "link_open":
            url = _destination(str(token.attrs["href"]), links)
            inside_link = bool(url)
            yield _html(f'<a href="{escape(url)}">' if url else "")
        elif token.type == "link_close":
            yield _html("</a>" if inside_link else "")
            inside_link = False
        elif token.type == "image":
            url = None if inside_link else _destination(str(token.attrs["src"]), links)
            yield _html(_link(escape(token.content or "image"), url))
        elif inside_link:
            yield token
        elif token.type == "code_inline":
            yield _html(_link(f"<code>{escape(token.content)}</code>", links.get(token.content)))
        elif token.type == "text":
            parts = _split_at_paths(token.content, links)
            yield _html("".join(_link(escape(part), links.get(part)) for part in parts))
        else:
            yield token


def _split_at_paths(text: str, links: Mapping[str, str]) -> list[str]:
    """Known paths become parts of their own, unless they are only a piece of a longer path."""
    paths = sorted((path for path in links if path in text), key=len, reverse=True)
    if not paths:
        return [text]
    known = "|".join(map(re.escape, paths))
    return re.split(rf"(?<!{_IN_A_PATH})({known})(?!{_IN_A_PATH}*[a-zA-Z0-9])", text)


def _destination(address: str, links: Mapping[str, str]) -> str | None:
    if _WEB.match(address):
        return address
    return links.get(re.sub(r"^(sandbox|file):/*", "/", unquote(address)))


def _link(html: str, url: str | None) -> str:
    return f'<a href="{escape(url)}">{html}</a>' if url else html


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)
