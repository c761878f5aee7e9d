"""Python's regular expressions. Monty's engine does the work, except where it would give another answer."""

import re
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host, replaces_montys
from codeact_app.monty.compat.sandbox.group_numbers import GROUP_NUMBERS

X = VERBOSE = 64
U = UNICODE = 32
_TOKEN = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|."
_CLASSES = {
    r"\d": lambda character: character.isdecimal(),
    r"\s": lambda character: character.isspace(),
    r"\w": lambda character: character.isalnum() or character == "_",
}
_ESCAPES = {f"\\{letter}": character for letter, character in zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True)}
_UNUSUAL = re.compile(r"[^\t-\r -~]")
_agreed: dict[str, bool] = {}  # For each character, whether Monty puts it in the same classes as Python.
_compiled: dict[Any, Any] = {}


def _is_agreed(character: str) -> bool:
    if character not in _agreed:
        verdicts = [bool(re.match(name, character)) == test(character) for name, test in _CLASSES.items()]
        _agreed[character] = all(verdicts)
    return _agreed[character]


def _spelled_out(tokens: list[str], alphabet: set[str], is_ascii: bool) -> list[str]:
    """The pattern with each class, such as `\\w`, as a list of its characters that occur in the text."""
    members = {}
    for name, test in _CLASSES.items():
        inside = {each for each in alphabet if test(each) and (not is_ascii or not _UNUSUAL.match(each))}
        for key, characters in ((name, inside), (name.upper(), alphabet - inside)):
            members[key] = "".join([f"\\U{ord(each):08x}" for each in characters]) or r"\ud800"
    word = "[" + members[r"\w"] + "]"
    edge = f"(?<={word})(?!{word})|(?<!{word})(?={word})"
    alone = {name: f"[{listed}]" for name, listed in members.items()} | {
        r"\b": f"(?:{edge})",
        r"\B": f"(?!{edge})",
    }
    return [
        "".join([members.get(part, part) for part in re.findall(r"\\.|.", token, re.S)])
        if token.startswith("[")
        else alone.get(token, token)
        for token in tokens
    ]


def _unescaped(template: str) -> str:
    """Monty would put the two characters of `\\n` into the result."""
    return "".join([_ESCAPES.get(part, part) for part in re.findall(r"\\.|.", template, re.S)])


class _Match:
    """One that the host found."""

    def __init__(self, string: str, spans: list[Any], names: dict[str, int]) -> None:
        self.string, self._spans, self._names = string, spans, names
        self.lastindex, self.lastgroup = spans.pop()

    def span(self, group: Any = 0) -> Any:
        return self._spans[self._names.get(group, group)]

    def start(self, group: Any = 0) -> int:
        return self.span(group)[0]

    def end(self, group: Any = 0) -> int:
        return self.span(group)[1]

    def __getitem__(self, group: Any) -> Any:
        return None if self.start(group) < 0 else self.string[self.start(group) : self.end(group)]

    def group(self, first: Any = 0, *more: Any) -> Any:
        return tuple([self[each] for each in (first, *more)]) if more else self[first]

    def groups(self, default: Any = None) -> Any:
        return tuple([default if self[each] is None else self[each] for each in range(1, len(self._spans))])

    def groupdict(self) -> dict[str, Any]:
        return {name: self[name] for name in self._names}

    def __repr__(self) -> str:
        return f"<re.Match object; span={self.span()}, match={self[0]!r}>"


class _Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        inline = "".join(re.findall(r"\A\(\?([a-z]+)\)", pattern))
        self._is_ascii = bool(flags & re.A or "a" in inline)
        self.pattern, self.flags = pattern, flags if self._is_ascii else flags | U
        comment = "#[^\n]*|" if flags & X or "x" in inline else ""
        self._tokens = ["(?x)"] * bool(flags & X) + re.findall(comment + _TOKEN, pattern, re.S)
        self._plain = self._at_line_end = self._compile(self._tokens)
        if "$" in self._tokens and not flags & re.M:
            # Python's `$` also matches before a last newline. That is slower, so only such texts get it.
            self._tokens = [r"(?:$|(?=\n\Z))" if each == "$" else each for each in self._tokens]
            self._at_line_end = self._compile(self._tokens)
        outline = "".join([token if len(token) == 1 else "." for token in self._tokens])
        names = re.findall(r"\((?!\?)|\(\?P<(\w+)>", outline)
        self.groups, self.groupindex = len(names), {name: at + 1 for at, name in enumerate(names) if name}
        GROUP_NUMBERS[self.groups, *self.groupindex] = self.groupindex
        self._has_classes = bool(re.search(r"\\[bBdDsSwW]", pattern))
        self._has_spaces = r"\s" in pattern.lower()
        # Monty skips an empty match that directly follows another match.
        self._may_be_empty = bool(self._plain.fullmatch("")) and bool(re.search(r"[*?|{]", pattern))

    def _compile(self, tokens: list[str]) -> Any:
        return re.compile("".join(tokens), self.flags & ~(X | U))

    def _for(self, string: str) -> Any:
        """Monty's pattern that matches this text as Python's would."""
        if type(string) is not str:
            return self._plain  # Which raises the right error.
        is_unusual = not string.isascii() or (self._has_spaces and _UNUSUAL.search(string))
        if is_unusual and self._has_classes:
            alphabet = set(string)
            if self._is_ascii or not all([_agreed.get(each) or _is_agreed(each) for each in alphabet]):
                return self._compile(_spelled_out(self._tokens, alphabet, self._is_ascii))
        return (
            self._plain
            if self._plain is self._at_line_end or not string.endswith("\n")
            else self._at_line_end
        )

    def _needs_host(self, string: str) -> bool:
        return self._may_be_empty and any([match[0] for match in self._for(string).finditer(string)])

    def _ask(self, method: str, *arguments: Any) -> Any:
        return host("use_pattern", method, self.pattern, self.flags, *arguments)

    def _matches(self, method: str, string: str, window: Any) -> list[Any]:
        found, names = self._ask(method, string, *window)
        return [_Match(string, spans, names) for spans in found]

    def search(self, string: str, *window: int) -> Any:
        return (
            [*self._matches("search", string, window), None][0]
            if window
            else self._for(string).search(string)
        )

    def match(self, string: str, *window: int) -> Any:
        return (
            [*self._matches("match", string, window), None][0] if window else self._for(string).match(string)
        )

    def fullmatch(self, string: str) -> Any:
        return self._for(string).fullmatch(string)

    def findall(self, string: str, *window: int) -> Any:
        if window or self._needs_host(string):
            return self._ask("findall", string, *window)
        return self._for(string).findall(string)

    def finditer(self, string: str, *window: int) -> Any:
        if window or self._needs_host(string):
            return iter(self._matches("finditer", string, window))
        return iter(self._for(string).finditer(string))

    def split(self, string: str, maxsplit: int = 0) -> Any:
        if self._needs_host(string):
            return self._ask("split", string, maxsplit)
        return self._for(string).split(string, maxsplit)

    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        if isinstance(repl, str) and not ((repl or count) and self._needs_host(string)):
            return self._for(string).sub(_unescaped(repl) if "\\" in repl else repl, string, count)
        return self.subn(repl, string, count)[0]

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        if isinstance(repl, str) and self._needs_host(string):
            return self._ask("subn", repl, string, count)
        matches = list(self.finditer(string))[: max(count, 0) if count else None]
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


Pattern = replaces_montys(_Pattern)


@replaces_montys
def compile(pattern: Any, flags: int = 0) -> Any:
    if (found := _compiled.get((pattern, flags))) is None:
        if isinstance(pattern, _Pattern):
            return pattern
        if len(_compiled) > 500:
            _compiled.clear()
        found = _compiled[pattern, flags] = _Pattern(pattern, flags)
    return found


@replaces_montys
def search(pattern: Any, string: str, flags: int = 0) -> Any:
    return (_compiled.get((pattern, flags)) or compile(pattern, flags))._for(string).search(string)


@replaces_montys
def match(pattern: Any, string: str, flags: int = 0) -> Any:
    return (_compiled.get((pattern, flags)) or compile(pattern, flags))._for(string).match(string)


@replaces_montys
def fullmatch(pattern: Any, string: str, flags: int = 0) -> Any:
    return (_compiled.get((pattern, flags)) or compile(pattern, flags))._for(string).fullmatch(string)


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
