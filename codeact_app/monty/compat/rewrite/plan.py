"""The changes that one script needs, and the templates that rules write them with."""

import ast
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any

from codeact_app.monty.compat.library import NAMESPACE
from codeact_app.monty.source import syntax
from codeact_app.monty.source.script import Script

TEMPORARY = f"{NAMESPACE}t"


class Unsupported(Exception):
    """No rewrite would give Python's result. The text says what to write instead."""

    def __init__(self, node: Any, message: str) -> None:
        super().__init__(message)
        self.line: int = node.lineno
        self.column: int = node.col_offset + 1


class Plan:
    """Rules note their changes here. The script's own tree is never changed: others read it too."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self._replacements: dict[ast.AST, Any] = {}
        self._finishers: defaultdict[ast.AST, list[Callable[[Any], Any]]] = defaultdict(list)
        self._temporaries = count()

    @property
    def is_empty(self) -> bool:
        return not self._replacements and not self._finishers

    def temporary(self) -> str:
        return f"{TEMPORARY}{next(self._temporaries)}"

    def replace(self, node: Any, template: str, /, **parts: Any) -> None:
        """`parts` may be the node's children, which are rewritten in turn. The first rule to ask wins."""
        make = expression if isinstance(node, ast.expr) else statements
        self._replacements.setdefault(node, make(template, node, **parts))

    def finish(self, node: ast.AST, change: Callable[[Any], Any]) -> None:
        """`change` gets the node's rewritten copy, and returns what takes its place."""
        self._finishers[node].append(change)

    def wrap(self, node: ast.expr, function: str) -> None:
        """Pass an expression's value through a function of the library."""
        self.finish(node, lambda value: expression(f"{NAMESPACE}.{function}(VALUE)", node, VALUE=value))

    def apply(self, node: Any) -> Any:
        """A rewritten copy of a node, or of a list of them."""
        if isinstance(node, list):
            return _flattened(map(self.apply, node))
        if not isinstance(node, ast.AST):
            return node
        replacement = self._replacements.get(node)
        result = _copy(node, self.apply, node) if replacement is None else self.apply(replacement)
        for change in self._finishers.get(node, ()):
            result = change(result)
        return result


def expression(template: str, at: Any, /, **parts: Any) -> Any:
    return statements(f"({template})", at, **parts)[0].value


def statements(template: str, at: Any, /, **parts: Any) -> list[Any]:
    """The template's code, placed on the line of `at`.

    A part takes the place of the name that is its keyword. It is a node, a list of nodes, or a new name.
    """

    def fill(node: Any) -> Any:
        match node:
            case list():
                return _flattened(map(fill, node))
            case str():
                return parts[node] if isinstance(parts.get(node), str) else node
            case ast.Expr(ast.Name(name)) if isinstance(parts.get(name), list):
                return parts[name]
            case ast.Name(name) if not isinstance(parts.get(name, ""), str):
                return parts[name]
            case ast.Constant(value):
                return ast.Constant(value)
        return _copy(node, fill, at) if isinstance(node, ast.AST) else node

    return fill(_parse(template))


@cache
def _parse(template: str) -> list[ast.stmt]:
    return syntax.parse(template)


def _copy(node: ast.AST, convert: Callable[[Any], Any], at: Any) -> Any:
    copy: Any = type(node)(*[convert(getattr(node, name, None)) for name in node._fields])
    if node._attributes:
        copy.lineno, copy.col_offset = getattr(at, "lineno", 0), getattr(at, "col_offset", 0)
    return copy


def _flattened(items: Any) -> list[Any]:
    return [each for item in items for each in (item if isinstance(item, list) else [item])]
