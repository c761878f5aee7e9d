"""Monty's patterns, with Python's `$`, `re.ASCII`, `re.VERBOSE`, and functions as replacements."""

import re
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys

X = VERBOSE = 64
U = UNICODE = 32
_TOKEN = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|."
_IN_ASCII = {r"\d": "0-9", r"\w": "A-Za-z0-9_", r"\s": r" \t\n\r\f\v"}
_WORD = "[A-Za-z0-9_]"
_EDGE = f"(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD})"
_compiled: dict[Any, Any] = {}


def _ascii_only(token: str) -> str:
    if token.startswith("["):
        return "".join([_IN_ASCII.get(part, part) for part in re.findall(r"\\.|.", token, re.S)])
    if token.lower() in _IN_ASCII:
        return f"[{'^' * token.isupper()}{_IN_ASCII[token.lower()]}]"
    return {r"\b": f"(?:{_EDGE})", r"\B": f"(?!{_EDGE})"}.get(token, token)


class _Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        inline = "".join(re.findall(r"\A\(\?([a-z]+)\)", pattern))
        is_ascii = flags & re.A or "a" in inline
        tokens = re.findall(("#[^\n]*|" if flags & X or "x" in inline else "") + _TOKEN, pattern, re.S)
        tokens = ["(?x)"] * bool(flags & X) + [_ascii_only(each) if is_ascii else each for each in tokens]
        self.pattern, self.flags = pattern, flags if is_ascii else flags | U
        self._plain = self._at_line_end = re.compile("".join(tokens), flags & ~(X | U))
        if "$" in tokens and not flags & re.M:
            # Python's `$` also matches before a last newline. That is slower, so only such texts get it.
            widened = [r"(?:$|(?=\n\Z))" if each == "$" else each for each in tokens]
            self._at_line_end = re.compile("".join(widened), flags & ~(X | U))

    def _for(self, string: Any) -> Any:
        return self._at_line_end if isinstance(string, str) and string.endswith("\n") else self._plain

    def search(self, string: str) -> Any:
        return self._for(string).search(string)

    def match(self, string: str) -> Any:
        return self._for(string).match(string)

    def fullmatch(self, string: str) -> Any:
        return self._for(string).fullmatch(string)

    def findall(self, string: str) -> Any:
        return self._for(string).findall(string)

    def finditer(self, string: str) -> Any:
        return iter(self._for(string).finditer(string))

    def split(self, string: str, maxsplit: int = 0) -> Any:
        return self._for(string).split(string, maxsplit)

    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        if isinstance(repl, str):
            return self._for(string).sub(repl, string, count)
        return self.subn(repl, string, count)[0]

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        matches = self._for(string).finditer(string)[: max(count, 0) if count else None]
        if isinstance(repl, str):
            return self.sub(repl, string, count), len(matches)
        parts, end = [], 0
        for match in matches:
            replacement = repl(match)
            parts += [string[end : match.start()], "" if replacement is None else replacement]
            end = match.end()
        return "".join([*parts, string[end:]]), len(matches)

    def __repr__(self) -> str:
        return f"re.compile({self.pattern!r})"


@replaces_montys
def compile(pattern: Any, flags: int = 0) -> Any:
    if isinstance(pattern, _Pattern):
        return pattern
    if (found := _compiled.get((pattern, flags))) is None:
        if len(_compiled) > 500:
            _compiled.clear()
        found = _compiled[pattern, flags] = _Pattern(pattern, flags)
    return found


@replaces_montys
def search(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).search(string)


@replaces_montys
def match(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).match(string)


@replaces_montys
def fullmatch(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).fullmatch(string)


@replaces_montys
def findall(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).findall(string)


@replaces_montys
def finditer(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).finditer(string)


@replaces_montys
def split(pattern: Any, string: str, maxsplit: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).split(string, maxsplit)


@replaces_montys
def sub(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> str:
    return compile(pattern, flags).sub(repl, string, count)


def subn(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> tuple[str, int]:
    return compile(pattern, flags).subn(repl, string, count)
