"""The strings and paths that an expression can be, with `*` for each computed part."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product
from math import prod

from codeact_app.monty.source.script import MAX_ALTERNATIVES, Binding, Script, argument

Patterns = tuple[str, ...]
COMPUTED: Patterns = ("*",)
MAX_LENGTH = 4096
MAX_STEPS = 60  # How far a chain of names and operations is followed.

_UNCHANGED = {"str", "os.fspath", "os.path.abspath", "os.path.normpath", "os.path.realpath"}
_JOINS = {"pathlib.Path", "os.path.join", "posixpath.join"}
_SAME_ITEMS = {"list", "reversed", "set", "sorted", "tuple"}
_FIELD = re.compile(r"\{[^{}]*\}")
_PERCENT_FIELD = re.compile(r"%(?:\(\w*\))?[-+ #.\d]*[a-zA-Z]")
_WILDCARD = re.compile(r"\?|\[[^][]*\]")


class _Number(str):
    """Reads as text inside an f-string, but `+` and `/` on it are arithmetic."""


class Tracer:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.known: dict[tuple[object, str], Patterns] = {}
        self.steps = 0
        self.uses: defaultdict[str, list[ast.Name]] = defaultdict(list)
        for name in script.all(ast.Name):
            self.uses[name.id].append(name)

    def values(self, node: ast.AST | None) -> Patterns:
        if isinstance(node, ast.Constant):
            return (_constant(node.value),)
        return self.once((node, "values"), lambda: self.evaluate(node))

    def once(self, key: tuple[object, str], compute: Callable[[], Iterable[str]]) -> Patterns:
        if key not in self.known:
            if self.steps > MAX_STEPS:
                return COMPUTED
            self.known[key] = COMPUTED  # What a value that depends on itself sees.
            self.steps += 1
            found = tuple(dict.fromkeys(compute()))
            self.steps -= 1
            if 0 < len(found) <= MAX_ALTERNATIVES and max(map(len, found)) <= MAX_LENGTH:
                self.known[key] = found
        return self.known[key]

    def evaluate(self, node: ast.AST | None) -> Iterable[str]:
        match node:
            case ast.Name():
                return [
                    text for binding in self.script.bindings(node) or () for text in self.of(binding, node)
                ]
            case ast.JoinedStr(parts):
                return self.combine(_concatenate, parts)
            case ast.FormattedValue(value, conversion=-1, format_spec=None) | ast.NamedExpr(value=value):
                return self.values(value)
            case ast.BinOp(left, ast.Add(), right) if not self.is_number(left) and not self.is_number(right):
                return self.combine(_concatenate, [left, right])
            case ast.BinOp(left, ast.Div(), right) if not self.is_number(left) and not self.is_number(right):
                return self.combine(posixpath.join, [left, right])
            case ast.BinOp(left, ast.Mod()) if not self.is_number(left):
                return [_PERCENT_FIELD.sub("*", text) for text in self.values(left)]
            case ast.IfExp(body=body, orelse=other):
                return self.values(body) + self.values(other)
            case ast.Attribute(value, "parent"):
                return map(_parent, self.values(value))
            case ast.Call():
                return self.result(node)
        return COMPUTED

    def is_number(self, node: ast.AST) -> bool:
        return any(isinstance(text, _Number) for text in self.values(node))

    def combine(self, how: Callable[..., str], parts: Iterable[ast.AST | None]) -> Iterable[str]:
        choices = [self.values(part) for part in parts]
        if prod(map(len, choices)) > MAX_ALTERNATIVES:
            choices = [choice if len(choice) == 1 else COMPUTED for choice in choices]
        return [how(*texts) for texts in product(*choices)] if choices else COMPUTED

    def result(self, call: ast.Call) -> Iterable[str]:
        origin = self.script.origin(call.func)
        if origin in _JOINS:
            return self.combine(posixpath.join, call.args)
        if origin in _UNCHANGED:
            return self.combine(_concatenate, [argument(call, 0)])
        if origin == "os.path.dirname":
            return self.combine(_parent, [argument(call, 0)])
        match call.func:
            case ast.Attribute(owner, "resolve" | "absolute" | "as_posix"):
                return self.values(owner)
            case ast.Attribute(owner, "joinpath"):
                return self.combine(posixpath.join, [owner, *call.args])
            case ast.Attribute(owner, "format"):
                return [_FIELD.sub("*", text) for text in self.values(owner)]
            case ast.Attribute(owner, "with_name"):
                return self.combine(_with_name, [owner, argument(call, 0, "name")])
            case ast.Attribute(owner, "with_suffix"):
                return self.combine(_with_suffix, [owner, argument(call, 0, "suffix")])
        return COMPUTED

    def of(self, binding: Binding, name: ast.Name) -> Patterns:
        if binding.kind == "value":
            return self.values(binding.source)
        if binding.kind == "item":
            return self.items(binding.source)
        if binding.kind == "parameter":
            return self.once((binding.source, f"({name.id})"), lambda: self.passed(binding.source, name.id))
        return COMPUTED

    def passed(self, function: ast.FunctionDef, parameter: str) -> Iterable[str]:
        """What the calls of a function give for one of its parameters."""
        uses = self.uses.get(getattr(function, "name", ""), [])
        positional = [given.arg for given in [*function.args.posonlyargs, *function.args.args]]
        if (
            len(uses) > 4 * MAX_ALTERNATIVES
            or len(positional) > MAX_ALTERNATIVES
            or parameter not in positional
        ):
            return
        defaults = dict(zip(reversed(positional), reversed(function.args.defaults), strict=False))
        for use in uses:
            call = self.script.called_at(use)
            given = call and (
                argument(call, positional.index(parameter), parameter) or defaults.get(parameter)
            )
            yield from self.values(given)

    def items(self, node: ast.AST | None) -> Patterns:
        return self.once((node, "items"), lambda: self.evaluate_items(node))

    def evaluate_items(self, node: ast.AST | None) -> Iterable[str]:
        match node:
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return [text for part in parts for text in self.values(part)]
            case ast.ListComp(part) | ast.GeneratorExp(part):
                return self.values(part)
            case ast.Name() if not self.is_changed(node.id):
                bindings = self.script.bindings(node) or ()
                return [
                    text for b in bindings for text in self.items(b.source if b.kind == "value" else None)
                ]
            case ast.Call(ast.Attribute(owner, "iterdir")):
                return self.combine(posixpath.join, [owner, None])
            case ast.Call(ast.Attribute(owner, "glob"), [pattern]):
                return self.combine(_globbed, [owner, pattern])
            case ast.Call(function, [inner, *_]) if self.script.origin(function) in _SAME_ITEMS:
                return self.items(inner)
        return COMPUTED

    def is_changed(self, name: str) -> bool:
        """Whether a list may gain items after it is made."""

        def uses() -> Iterable[str]:
            parents = (self.script.parent[use] for use in self.uses[name])
            changed = any(
                isinstance(parent, ast.Attribute) or isinstance(getattr(parent, "ctx", None), ast.Store)
                for parent in parents
            )
            return COMPUTED if changed else (name,)

        return self.once((name, "changed"), uses) == COMPUTED


def _constant(value: object) -> str:
    if isinstance(value, int | float):
        return _Number(value if abs(value) < 10**18 else "*")
    return value if isinstance(value, str) and len(value) <= MAX_LENGTH else "*"


def _parent(path: str) -> str:
    return posixpath.dirname(path) if "/" in path or "*" not in path else "*"


def _globbed(folder: str, pattern: str) -> str:
    return "*" if "**" in pattern else posixpath.join(folder, _concatenate(_WILDCARD.sub("*", pattern)))


def _concatenate(*parts: str) -> str:
    return re.sub(r"\*+", "*", "".join(parts))


def _with_name(path: str, name: str) -> str:
    return posixpath.join(_parent(path), name)


def _with_suffix(path: str, suffix: str) -> str:
    return posixpath.splitext(path)[0] + suffix
