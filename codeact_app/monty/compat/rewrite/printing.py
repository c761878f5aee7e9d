"""Turns a rewritten tree into text, and remembers which line of the script each piece came from."""

import ast
import re
from typing import Any

# A mark is a line number between two of these, which Python never prints unescaped.
_EDGE = "\0"
_MARK = re.compile(rb"\0(\d+)\0")


def source_of(body: list[ast.stmt]) -> tuple[str, list[int], list[int]]:
    """The text, the byte offsets at which its pieces start, and each piece's line. Uses up the tree."""
    marked = ast.unparse(_Marker().visit(ast.Module(body, [])))
    text, starts, lines = bytearray(), [0], [1]
    for row in marked.encode().split(b"\n"):
        first, *rest = _MARK.split(row)
        start = len(text)  # Whatever comes before a row's first mark belongs to that mark.
        text += first
        for line, piece in zip(map(int, rest[::2]), rest[1::2], strict=True):
            if line != lines[-1]:
                starts.append(start)
                lines.append(line)
            text += piece
            start = len(text)
        text += b"\n"
    return text.decode(), starts, lines


def _mark(node: Any) -> str:
    line = getattr(node, "lineno", 0)
    return f"{_EDGE}{line}{_EDGE}" if line else ""


class _Marker(ast.NodeTransformer):
    """A name is printed as it is, so any text can be put in its place."""

    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name(_mark(node) + node.id)

    def visit_Constant(self, node: ast.Constant) -> ast.Name:
        return ast.Name(_mark(node) + ast.unparse(node))

    def visit_Attribute(self, node: ast.Attribute) -> ast.Attribute:
        owner = self.visit(node.value)
        if isinstance(node.value, ast.Constant):
            owner.id = f"({owner.id})"
        return ast.Attribute(owner, node.attr)

    def visit_Call(self, node: ast.Call) -> Any:
        if not node.args and not node.keywords:  # Such as `[].pop()`, which has nothing else to mark.
            return ast.Call(self.visit(node.func), [ast.Name(_mark(node))], [])
        return self.generic_visit(node)

    def visit_alias(self, node: ast.alias) -> ast.alias:
        return ast.alias(_mark(node) + node.name, node.asname)

    def visit_Raise(self, node: ast.Raise) -> Any:
        return self.generic_visit(node) if node.exc else ast.Raise(ast.Name(_mark(node)), None)

    def visit_Break(self, node: ast.Break | ast.Continue) -> ast.Expr:
        return ast.Expr(ast.Name(_mark(node) + ast.unparse(node)))

    visit_Continue = visit_Break

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.Name:
        """Python 3.11 cannot print an f-string with quotes or escapes in its fields, as Monty allows."""
        return ast.Name(f'{_mark(node)}f"{self._fields(node)}"')

    def _fields(self, node: Any) -> str:
        text = ""
        for part in node.values:
            if isinstance(part, ast.Constant):
                escaped = str(part.value).encode("unicode_escape").decode()
                text += escaped.replace('"', '\\"').replace("{", "{{").replace("}", "}}")
            else:
                conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
                spec = f":{self._fields(part.format_spec)}" if part.format_spec else ""
                text += f"{{({ast.unparse(self.visit(part.value))}){conversion}{spec}}}"
        return text
