"""Follows a tool's result through a script, to learn what is expected of it and what depends on it.

This only makes a look-ahead more telling. It can miss a route, so nothing may rely on it for safety.
"""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from codeact_app.monty.analysis import branches
from codeact_app.monty.analysis.result_use import Use
from codeact_app.monty.analysis.variables import Variables
from codeact_app.monty.source.script import Function, Script

MAX_STEPS = 5000
MAX_DEPTH = 6
ITEM, VALUE = object(), object()  # As keys: any item of a list, and a dict's value under any key.
_PASS_ON = {"list", "tuple", "set", "dict", "sorted", "reversed", "filter", "asyncio.wait_for"}
_PASS_ON |= {"asyncio.create_task", "copy.copy", "copy.deepcopy"}


@dataclass(frozen=True, slots=True)
class _Value:
    """What an expression holds of the result."""

    part: Use | None  # None for something that is worked out from it.
    inside: tuple[Any, ...] = ()  # The keys of the script's own containers around it, outermost first.
    depth: int = 0  # How far into the result the part lies.
    caller: ast.Call | None = None  # The call that passed it into the current function.

    @property
    def derived(self) -> "_Value":
        return _Value(None, caller=self.caller)

    def within(self, *keys: Any) -> "_Value":
        return replace(self, inside=keys + self.inside) if len(self.inside) < MAX_DEPTH else self.derived

    def at(self, key: Any) -> "_Value | None":
        """What indexing or iterating gives, or None if that holds nothing of the result."""
        if self.inside:
            return replace(self, inside=self.inside[1:]) if _may_match(self.inside[0], key) else None
        if self.part is None or self.depth >= MAX_DEPTH or key is VALUE:
            return self.derived
        return replace(self, part=self.part.part(key), depth=self.depth + 1)


class ResultFlow:
    def __init__(self, script: Script, sources: Iterable[ast.Call], tool_names: set[str]) -> None:
        self.use = Use()
        self.passed_to: set[ast.Call] = set()  # The calls whose arguments depend on the result.
        self.decides_at: int | None = None  # The first line where it decides whether a tool is called.
        self._script = script
        self._variables = Variables(script)
        self._tool_names = tool_names
        self._functions = {f.name: f for f in script.all(ast.FunctionDef) + script.all(ast.AsyncFunctionDef)}
        self._seen: set[tuple[ast.AST, _Value]] = set()
        self._waiting: list[tuple[ast.AST, _Value]] = []
        self._decided: set[ast.AST] = set()
        self._branches: set[ast.AST] = set()
        self._reach(sources, _Value(self.use))
        for node, value in self._waiting:
            if len(self._seen) < MAX_STEPS:
                self._step(node, value)

    def _reach(self, nodes: Iterable[ast.AST] | ast.AST, value: _Value | None) -> None:
        for node in [nodes] if isinstance(nodes, ast.AST) else nodes:
            if value and node not in self._decided and (node, value) not in self._seen:
                self._seen.add((node, value))
                self._waiting.append((node, value))

    def _step(self, node: ast.AST, value: _Value) -> None:
        parent: Any = self._script.parent[node]
        if value.part and not value.inside:
            value.part.note(self._script, node, parent)
        match parent:
            case ast.If() | ast.While() | ast.Match() | ast.IfExp() if node is _condition(parent):
                self._branch(parent, node, value)
            case ast.For() | ast.AsyncFor():
                self._loop(parent, parent.target, node, value)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                self._comprehension(parent, node, value)
            case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
                for target in parent.targets if isinstance(parent, ast.Assign) else [parent.target]:
                    self._store(target, node, value)
                self._reach([parent] if isinstance(parent, ast.NamedExpr) else [], value)
            case ast.AugAssign(target):
                self._store(target, node, self._combined(value))
            case ast.BinOp():
                self._reach(parent, self._combined(value))
            case ast.BoolOp(values=[*tested, _]):
                self._reach(parent, value)
                if node in tested:
                    self._branch(parent, node, value)
            case ast.Await() | ast.IfExp() | ast.Starred() | ast.Subscript(slice=ast.Slice()):
                self._reach(parent, value)
            case ast.Subscript(owner, key, ast.Load()) if owner is node:
                self._reach(parent, value.at(_key(key)))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                self._reach(parent, _among(items, node, value))
            case ast.Dict(keys, values) if node in values:
                own_key = keys[values.index(node)]
                self._reach(parent, value.within(_key(own_key)) if own_key else value)
            case ast.Attribute(attr=name) if call := self._script.called_at(parent):
                self._method(call, name, value)
            case ast.Call() | ast.keyword():
                self._argument(
                    parent if isinstance(parent, ast.Call) else self._script.parent[parent], node, value
                )
            case ast.Return() if function := self._script.place[parent].function:
                calls = self._variables.calls_of(function)
                self._reach([value.caller] if value.caller in calls else calls, replace(value, caller=None))
                self._reach(self._variables.maps_of(function), replace(value, caller=None).within(ITEM))
            case ast.Compare() | ast.UnaryOp() if value.inside and value.inside[0] is not ITEM:
                pass  # The script's own dict has the same keys, whatever its values are.
            case ast.expr() if not isinstance(getattr(parent, "ctx", None), ast.Store):
                self._reach(parent, value.derived)

    def _combined(self, value: _Value) -> _Value:
        """Lists that are joined keep their items. Anything else gives a new value."""
        return value if value.inside or (value.part and value.part.kind == "list") else value.derived

    def _comprehension(self, whole: Any, node: ast.AST, value: _Value) -> None:
        for generator in whole.generators:
            if node is generator.iter:
                return self._loop(whole, generator.target, node, value)
            if node in generator.ifs:
                return self._branch(whole, node, value)
        key = VALUE if node is getattr(whole, "value", None) else ITEM
        return self._reach(whole, value.within(key))

    def _loop(self, loop: ast.AST, target: ast.AST, iterable: ast.AST, value: _Value) -> None:
        self._store(target, iterable, value.at(ITEM))
        self._branch(loop, iterable, value)

    def _store(self, target: ast.AST, source: ast.AST | None, value: _Value | None) -> None:
        if value is None:
            return
        match target:
            case ast.Name():
                self._reach(self._variables.after_assignment(target, source), value)
            case ast.Tuple(parts) | ast.List(parts):
                for index, part in enumerate(parts):
                    self._store(part, source, value.at(index))
            case ast.Subscript() | ast.Attribute():
                self._change(target, value)

    def _change(self, container: ast.AST, value: _Value) -> None:
        match container:
            case ast.Name():
                self._reach(self._variables.after_change(container), value)
            case ast.Subscript(owner, key) | ast.Call(ast.Attribute(owner, "setdefault"), [key, *_]):
                self._change(owner, value.within(_key(key)))
            case ast.Attribute(attr=name):
                self._reach(self._variables.of_attribute(name), value)

    def _method(self, call: ast.Call, name: str, value: _Value) -> None:
        if name in ("get", "pop"):
            key = _key(call.args[0]) if call.args else ITEM
            if value.part and not value.inside:
                value.part.optional.add(key)
            self._reach(call, value.at(key))
        elif name in ("items", "values", "keys") and value.inside:
            held = replace(value, inside=value.inside[1:])
            self._reach(call, {"items": held.within(ITEM, 1), "values": held.within(ITEM)}.get(name))
        elif name == "copy":
            self._reach(call, value)
        else:
            if value.part and name in ("items", "values", "keys", "update"):
                value.part.expect("record")
            self._reach(call, value.derived)

    def _argument(self, call: Any, node: ast.AST, value: _Value) -> None:
        if node is call.func:
            return
        self.passed_to.add(call)
        origin, name = (
            self._script.origin(call.func),
            getattr(call.func, "attr", getattr(call.func, "id", "")),
        )
        if origin in self._tool_names:
            return
        if origin in (*_PASS_ON, "map", "min", "max"):
            for function in (each for each in ast.walk(call) if isinstance(each, ast.Lambda)):
                for parameter in function.args.args[:1]:
                    self._reach(self._variables.of_parameter(function, parameter.arg), value.at(ITEM))
        if origin in _PASS_ON or (origin == "str" and not value.inside):
            self._reach(call, value)
        elif origin == "asyncio.gather":
            self._reach(call, _among(call.args, node, value))
        elif origin in ("zip", "enumerate") and node in call.args:
            item = value.at(ITEM)
            self._reach(call, item and item.within(ITEM, call.args.index(node) if origin == "zip" else 1))
        elif origin in ("len", "isinstance") and value.inside:
            pass
        elif origin is None and name in self._functions:
            self._parameter(call, self._functions[name], node, value)
        elif isinstance(call.func, ast.Attribute) and name in ("append", "add", "extend", "update"):
            self._change(call.func.value, value.within(ITEM) if name in ("append", "add") else value)
        else:
            if origin == "sum" and (item := value.at(ITEM)) and item.part and not item.inside:
                item.part.expect("number")
            self._reach(call, value.derived)

    def _parameter(self, call: ast.Call, function: Function, node: ast.AST, value: _Value) -> None:
        names = [each.arg for each in function.args.args[isinstance(call.func, ast.Attribute) :]]
        given = {**dict(zip(call.args, names, strict=False)), **{k.value: k.arg for k in call.keywords}}
        if name := given.get(node):  # type: ignore[call-overload]
            self._reach(self._variables.of_parameter(function, name), replace(value, caller=call))

    def _branch(self, branch: Any, condition: ast.AST, value: _Value) -> None:
        if value.inside or branch in self._branches:
            return  # The script's own list has the same length, whatever its items are.
        self._branches.add(branch)
        decided = branches.decided_by(self._script, branch, condition)
        if any(map(self._may_call_tool, decided | branches.loops_left(self._script, decided))):
            self.decides_at = min(self.decides_at or branch.lineno, branch.lineno)
        if isinstance(branch, ast.expr):
            self._reach(branch, value.derived)
        # What the branch sets depends on the result too, but only for the code that reads it afterwards.
        self._decided = decided
        for node in decided:
            match node:
                case ast.Assign([target, *_], source) | ast.AugAssign(target, _, source):
                    self._store(target, source, value.derived)
                case ast.Call(ast.Attribute(owner, "append" | "add" | "extend")):
                    self._change(owner, value.derived)
                case ast.Return() if function := self._script.place[node].function:
                    self._reach(self._variables.calls_of(function), value.derived)
        self._decided = set()

    def _may_call_tool(self, node: ast.AST) -> bool:
        """Whether this calls a tool, or awaits something other than a sleep."""
        awaited = node.value if isinstance(node, ast.Await) else None
        if isinstance(awaited, ast.Call) and self._script.origin(awaited.func) == "asyncio.sleep":
            return False
        return bool(awaited) or (
            isinstance(node, ast.Call) and self._script.origin(node.func) in self._tool_names
        )


def _condition(branch: Any) -> ast.AST:
    return branch.subject if isinstance(branch, ast.Match) else branch.test


def _key(node: ast.AST) -> Any:
    match node:
        case ast.Constant(str(key) | int(key)):
            return key
        case ast.UnaryOp(ast.USub()):
            return ITEM
    return VALUE


def _among(items: list[Any], node: ast.AST, value: _Value) -> _Value:
    if isinstance(node, ast.Starred):
        return value
    return value.within(ITEM if any(isinstance(item, ast.Starred) for item in items) else items.index(node))


def _may_match(stored: Any, asked: Any) -> bool:
    if asked is ITEM:
        return stored is ITEM or isinstance(stored, int)
    return stored == asked or VALUE in (stored, asked) or (stored is ITEM and isinstance(asked, int))
