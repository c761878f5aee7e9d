"""Lets Python 3.11 parse the f-strings that Monty and later Pythons allow, such as f"{row["name"]}"."""

import ast
import re
from collections.abc import Callable

_STRING = r"""(?<!\w)(?P<prefix>[rRbBuUfF]{1,2})?(?P<quote>'''|\"\"\"|'|")|(?P<bare>'''|\"\"\"|'|")"""
_IN_CODE = re.compile(rf"#.*|{_STRING}")
_IN_FIELD = re.compile(rf"#.*|{_STRING}|[=!<>]=|[][(){{}}:!=]")
_IN_TEXT = re.compile(r"""\\N\{[^}\n]{0,100}\}|\\[^{}]|\{\{?|'''|\"\"\"|['"]""")
_IN_PLAIN_TEXT = re.compile(r"""\\[\s\S]|'''|\"\"\"|['"]""")
_IN_FORMAT = re.compile(r"[{}]")


def parse(code: str, parse_statements: Callable[[str], list[ast.stmt]]) -> list[ast.stmt]:
    """Parse with a plain name in each field, and then put the fields' expressions back."""
    scanner = _Scanner(code)
    statements = parse_statements(scanner.script())
    slots = [node for s in statements for node in ast.walk(s) if isinstance(node, ast.FormattedValue)]
    for slot in slots:
        if not isinstance(slot.value, ast.Name) or slot.value.id not in scanner.fields:
            raise SyntaxError("An f-string cannot be read.")
        source, line = scanner.fields[slot.value.id]
        match parse_statements(f"({source}\n)"):
            case [ast.Expr(expression)]:
                slot.value = ast.increment_lineno(expression, line - 1)
                slots += [node for node in ast.walk(expression) if isinstance(node, ast.FormattedValue)]
    return statements


class _Scanner:
    def __init__(self, code: str) -> None:
        self.code = code
        self.at = 0
        self.line = 1
        self.fields: dict[str, tuple[str, int]] = {}

    def advance(self, pattern: re.Pattern[str]) -> tuple[str, re.Match[str]]:
        """The text up to the next match, and that match."""
        if not (found := pattern.search(self.code, self.at)):
            raise SyntaxError("A string is not closed.")
        skipped = self.code[self.at : found.start()]
        self.line += self.code.count("\n", self.at, found.end())
        self.at = found.end()
        return skipped, found

    def script(self) -> str:
        parts = []
        while _IN_CODE.search(self.code, self.at):
            skipped, found = self.advance(_IN_CODE)
            parts += [skipped, found[0] if found[0][0] == "#" else self.string(found)]
        return "".join([*parts, self.code[self.at :]])

    def string(self, opening: re.Match[str]) -> str:
        quote, first_line = opening["quote"] or opening["bare"], self.line
        pattern = _IN_TEXT if "f" in (opening["prefix"] or "").lower() else _IN_PLAIN_TEXT
        parts = [opening[0]]
        while True:
            skipped, found = self.advance(pattern)
            parts.append(skipped)
            if found[0].startswith(quote):
                self.at = found.start() + len(quote)
                text = "".join(parts)
                # Lines that left with the fields are made up, so that later lines keep their numbers.
                return text + "\\\n" * (self.line - first_line - text.count("\n")) + quote
            parts.append(self.field() if found[0] == "{" else found[0])

    def field(self) -> str:
        parts, depth, line = [], 0, self.line
        while True:
            skipped, found = self.advance(_IN_FIELD)
            token = found[0]
            parts.append(skipped)
            if depth == 0 and token in ("}", ":", "!", "="):
                break
            depth += (token in "([{") - (token in ")]}")
            parts.append(self.string(found) if found["quote"] or found["bare"] else token)
        name = f"_field_{len(self.fields)}_"
        self.fields[name] = ("".join(parts), line)
        parts = ["{", name, token]
        while token != "}":
            skipped, found = self.advance(_IN_FORMAT)
            token = found[0]
            parts += [skipped.replace("\n", ""), self.field() if token == "{" else token]
        return "".join(parts)
