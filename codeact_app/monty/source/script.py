"""One pass over a script that records where each name is bound and used."""

import ast
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from codeact_app.monty.source import syntax

N = TypeVar("N", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
MAX_ALTERNATIVES = 16  # A name with more possible values than this is not followed.


@dataclass(slots=True)
class Block:
    """A run of statements, between two ticks of the pass."""

    start: int
    end: float = float("inf")


class Binding(NamedTuple):
    """`source` is the value, iterable, imported dotted name, definition, or the parameter's function."""

    kind: Literal["value", "item", "import", "definition", "parameter", "other"]
    source: Any
    tick: int
    block: Block


@dataclass(slots=True, eq=False)
class Scope:
    outer: "Scope | None" = None
    bindings: dict[str, list[Binding]] = field(default_factory=dict)


class Place(NamedTuple):
    scope: Scope
    frame: Scope  # The function or module, which a comprehension's scope is not.
    function: Function | None = None
    loop: Block | None = None  # The outermost loop in this function.
    caught: frozenset[str] = frozenset()  # Exceptions that an enclosing `try` handles.


class Script:
    """Raises SyntaxError for what the host cannot parse. It never changes, so threads may share it."""

    def __init__(self, code: str, earlier: Sequence[ast.stmt] = ()) -> None:
        """`earlier` statements are read as if they came first, but they are not in `body`."""
        self.code = code
        self.body = syntax.parse(code)
        self.parent: dict[ast.AST, ast.AST | None] = {}
        self.place: dict[ast.AST, Place] = {}
        self.bound: Counter[str] = Counter()  # How often each name is bound, in any scope.
        self.imports: set[str] = set()  # The modules' dotted names.
        self.shared: set[str] = set()  # Declared global or nonlocal somewhere.
        self._nodes: defaultdict[type, list[Any]] = defaultdict(list)
        self._ticks: dict[ast.AST, int] = {}
        self._block = Block(0)
        self.module = module = Scope()
        try:
            self._visit_each(earlier, None, Place(module, module))
            self.earlier = frozenset(self.parent)  # Every node of the earlier statements.
            self._visit_each(self.body, None, Place(module, module))
        except RecursionError as error:
            raise SyntaxError("The script is nested too deeply.") from error
        seen: dict[ast.AST, str | None] = {}
        self.origins: dict[Any, str] = {
            node: origin
            for node in self._nodes[ast.Name] + self._nodes[ast.Attribute]
            if (origin := self._trace(node, seen))
        }

    def all(self, *kinds: type[N]) -> list[N]:
        """Nodes of these types, except in annotations, which Monty never evaluates."""
        found: list[N] = []
        for kind in kinds:
            found += self._nodes.get(kind, ())
        return found

    @property
    def has_globals(self) -> bool:
        return bool(self.module.bindings or self.shared)

    def has_run(self, node: ast.AST) -> bool:
        """Whether this belongs to an earlier statement, and is not in a function or generator of it."""
        if node not in self.earlier or self.place[node].function:
            return False
        above: ast.AST | None = node
        while above and not isinstance(above, ast.GeneratorExp):
            above = self.parent[above]
        return above is None

    def is_local(self, name: ast.Name) -> bool:
        scope: Scope | None = self.place[name].scope
        while scope and name.id not in scope.bindings:
            scope = scope.outer
        return scope not in (None, self.module) and name.id not in self.shared

    def tick_of(self, node: ast.AST) -> int | None:
        """When the pass reached this read of a name, or this outermost statement."""
        return self._ticks.get(node)

    def mentions(self, name: str) -> list[ast.Name | ast.Attribute]:
        """Every read of a variable of this name, and every attribute of this name."""
        return self._mentions.get(name, [])

    @cached_property
    def _mentions(self) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for node in self._nodes[ast.Name] + self._nodes[ast.Attribute]:
            found.setdefault(getattr(node, "id", None) or node.attr, []).append(node)
        return found

    def called_at(self, node: ast.AST) -> ast.Call | None:
        parent = self.parent[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def bindings(self, name: ast.Name) -> list[Binding] | None:
        """The bindings that can reach this use: empty for a built-in or tool, None if too hard to tell."""
        if name.id not in self.bound:
            return []
        if name.id in self.shared:
            return None
        place = self.place[name]
        scope: Scope | None = place.scope
        same_frame = True
        while scope and name.id not in scope.bindings:
            same_frame, scope = same_frame and scope is not place.frame, scope.outer
        found = scope.bindings[name.id] if scope else []
        if same_frame and len(found) > 1:
            return self._reaching(found, self._ticks[name], place.loop)
        return found if len(found) <= MAX_ALTERNATIVES else None

    @staticmethod
    def _reaching(found: list[Binding], tick: int, loop: Block | None) -> list[Binding] | None:
        last = bisect_left(found, tick, key=lambda binding: binding.tick)
        first = max(last - MAX_ALTERNATIVES - 1, 0)
        # A binding hides earlier ones for the rest of its block.
        first = next((i for i in reversed(range(first, last)) if found[i].block.end >= tick), first)
        if loop and not (first < last and found[first].tick > loop.start and found[first].block.end >= tick):
            last = bisect_left(found, loop.end + 1, key=lambda binding: binding.tick)
        return found[first:last] if 0 < last - first <= MAX_ALTERNATIVES else None

    def origin(self, node: ast.AST) -> str | None:
        """The built-in, tool or imported dotted name that an expression certainly stands for."""
        return self.origins.get(node)

    def _trace(self, node: Any, seen: dict[ast.AST, str | None], depth: int = 0) -> str | None:
        if depth > MAX_ALTERNATIVES:
            return None
        if type(node) is ast.Attribute:
            owner = self._trace(node.value, seen, depth + 1)
            return owner and f"{owner}.{node.attr}"
        if type(node) is not ast.Name:
            return None
        if node.id not in self.bound:
            return node.id
        if node not in seen:
            seen[node] = None
            if (bindings := self.bindings(node)) is not None:
                origins = {self._origin_of(binding, seen, depth + 1) for binding in bindings} or {node.id}
                seen[node] = origins.pop() if len(origins) == 1 else None
        return seen.get(node)

    def _origin_of(self, binding: Binding, seen: dict[ast.AST, str | None], depth: int) -> str | None:
        if binding.kind == "import":
            return binding.source
        return self._trace(binding.source, seen, depth) if binding.kind == "value" else None

    def _bind(self, name: str, scope: Scope, kind: Any = "other", source: Any = None) -> None:
        self.bound[name] = self.bound.get(name, 0) + 1
        scope.bindings.setdefault(name, []).append(Binding(kind, source, len(self.parent), self._block))

    def _visit(self, node: Any, parent: ast.AST | None, place: Place) -> None:
        kind = type(node)
        if kind is ast.Constant:
            return
        self.parent[node], self.place[node] = parent, place
        if parent is None:
            self._ticks[node] = len(self.parent)
        if kind is ast.Name:
            if type(node.ctx) is not ast.Load:
                self._bind(node.id, place.scope)
                return
            self._ticks[node] = len(self.parent)
        self._nodes[kind].append(node)
        if special := _SPECIAL.get(kind):
            special(self, node, place)
        elif kind is not ast.Name:
            self._visit_children(node, place)

    def _visit_children(self, node: Any, place: Place) -> None:
        for name in node._fields:
            child = getattr(node, name)
            if type(child) is list:
                self._visit_each(child, node, place)
            elif isinstance(child, ast.AST) and child._fields:
                self._visit(child, node, place)

    def _visit_each(self, nodes: Iterable[Any], parent: ast.AST | None, place: Place) -> None:
        for node in nodes:
            if isinstance(node, ast.AST) and (node._fields or isinstance(node, ast.stmt)):
                self._visit(node, parent, place)

    def _visit_block(self, nodes: Iterable[Any], parent: ast.AST | None, place: Place, *first: Any) -> None:
        """`first` is a target with its kind and source, bound as the block begins."""
        outer, self._block = self._block, Block(len(self.parent))
        if first:
            self._assign(first[0], parent, place, *first[1:])
        self._visit_each(nodes, parent, place)
        self._block.end, self._block = len(self.parent), outer

    def _assign(self, target: Any, parent: Any, place: Place, kind: str, source: Any) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, place.scope, kind, source)
        elif (
            kind == "value"
            and isinstance(target, ast.Tuple)
            and isinstance(source, ast.Tuple)
            and len(target.elts) == len(source.elts)
        ):
            for part, value in zip(target.elts, source.elts, strict=True):
                self._assign(part, parent, place, kind, value)
        else:
            self._visit(target, parent, place)

    def _assignment(self, node: Any, place: Place) -> None:
        if node.value is None:
            return
        self._visit(node.value, node, place)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            self._assign(target, node, place, "value", node.value)

    def _context(self, node: ast.withitem, place: Place) -> None:
        self._visit(node.context_expr, node, place)
        if node.optional_vars:
            # A file is its own context; another object's `__enter__` may return anything.
            opens = (
                isinstance(node.context_expr, ast.Call)
                and getattr(node.context_expr.func, "id", "") == "open"
            )
            self._assign(node.optional_vars, node, place, "value" if opens else "other", node.context_expr)

    def _walrus(self, node: ast.NamedExpr, place: Place) -> None:
        self._assignment(node, place if place.scope is place.frame else place._replace(scope=place.frame))

    def _branches(self, node: ast.If, place: Place) -> None:
        self._visit(node.test, node, place)
        self._visit_block(node.body, node, place)
        self._visit_block(node.orelse, node, place)

    def _case(self, node: ast.match_case, place: Place) -> None:
        self._visit_block([node.pattern, node.guard, *node.body], node, place)

    def _loop(self, node: Any, place: Place) -> None:
        if not isinstance(node, ast.While):
            self._visit(node.iter, node, place)
        loop = Block(len(self.parent))
        inner = place if place.loop else place._replace(loop=loop)
        if isinstance(node, ast.While):
            self._visit_block([node.test, *node.body], node, inner)
        else:
            self._visit_block(node.body, node, inner, node.target, "item", node.iter)
        loop.end = len(self.parent)
        self._visit_block(node.orelse, node, place)

    def _comprehension(self, node: Any, place: Place) -> None:
        loop = Block(len(self.parent))
        inner = place._replace(scope=Scope(place.scope), loop=place.loop or loop)
        for index, generator in enumerate(node.generators):
            self._visit(generator.iter, node, inner if index else place)
            self._assign(generator.target, node, inner, "item", generator.iter)
            self._visit_each(generator.ifs, node, inner)
        self._visit_each(
            [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], node, inner
        )
        loop.end = len(self.parent)

    def _try(self, node: ast.Try, place: Place) -> None:
        caught = set(place.caught)
        for handler in node.handlers:
            types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
            caught.update(getattr(name, "id", "") if name else "Exception" for name in types)
        self._visit_block(node.body, node, place._replace(caught=frozenset(caught)))
        for handler in node.handlers:
            self._visit_block([handler], node, place)
        self._visit_block(node.orelse, node, place)
        self._visit_each(node.finalbody, node, place)

    def _function(self, node: Any, place: Place) -> None:
        arguments = node.args
        self._visit_each([*arguments.defaults, *arguments.kw_defaults], node, place)
        if not isinstance(node, ast.Lambda):
            self._visit_each(node.decorator_list, node, place)
            self._bind(node.name, place.scope, "definition", node)
        # Methods do not see their class's names.
        scope = Scope(place.scope.outer if isinstance(self.parent[node], ast.ClassDef) else place.scope)
        for parameter in [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]:
            self._bind(parameter.arg, scope, "parameter", node)
        for parameter in filter(None, [arguments.vararg, arguments.kwarg]):
            self._bind(parameter.arg, scope)
        inner = Place(scope, scope, node, None, place.caught)
        self._visit_block([node.body] if isinstance(node, ast.Lambda) else node.body, node, inner)

    def _class(self, node: ast.ClassDef, place: Place) -> None:
        self._visit_each([*node.decorator_list, *node.bases, *node.keywords], node, place)
        self._visit_block(node.body, node, place._replace(scope=Scope(place.scope)))
        self._bind(node.name, place.scope, "definition", node)

    def _import(self, node: ast.Import | ast.ImportFrom, place: Place) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name, source = alias.name, f"{node.module}.{alias.name}"
            else:
                name = alias.name.partition(".")[0]
                source = alias.name if alias.asname else name
            self.imports.add(alias.name if isinstance(node, ast.Import) else node.module or "")
            self._bind(alias.asname or name, place.scope, "import", source)

    def _capture(self, node: Any, place: Place) -> None:
        if name := node.rest if isinstance(node, ast.MatchMapping) else node.name:
            self._bind(name, place.scope)
        self._visit_children(node, place)

    def _declaration(self, node: ast.Global | ast.Nonlocal, place: Place) -> None:
        self.shared.update(node.names)


_SPECIAL: dict[type, Any] = {
    **dict.fromkeys((ast.Assign, ast.AnnAssign), Script._assignment),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), Script._loop),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), Script._comprehension),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), Script._function),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Script._import),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping), Script._capture),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Script._declaration),
    ast.NamedExpr: Script._walrus,
    ast.withitem: Script._context,
    ast.If: Script._branches,
    ast.match_case: Script._case,
    ast.Try: Script._try,
    ast.ClassDef: Script._class,
}


def argument(call: ast.Call, position: int, name: str = "") -> ast.expr | None:
    """The expression given for a parameter. A `*` or `**` that may hold it is returned in its place."""
    for index, given in enumerate(call.args[: position + 1]):
        if index == position or isinstance(given, ast.Starred):
            return given
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    return named.get(name) or (ast.Starred(named[None]) if None in named else None)
