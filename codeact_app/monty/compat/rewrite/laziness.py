"""Iterators that give one item at a time. Monty makes a whole list where Python does not."""

import ast
from functools import cached_property
from typing import Any

from codeact_app.monty.compat.rewrite.plan import Plan, Unsupported, expression
from codeact_app.monty.compat.rewrite.traits import Traits
from codeact_app.monty.source.script import Script, argument

# These take every item at once, so a list is as good as an iterator.
_TAKE_ALL = frozenset(
    """bytes dict frozenset list max min set sorted sum tuple collections.Counter collections.deque csv.reader
    csv.DictReader math.fsum math.prod statistics.fmean statistics.mean statistics.median""".split()
)
_COPIES = ("list", "sorted", "tuple")
_METHODS_THAT_TAKE_ALL = frozenset({"extend", "join", "update", "writelines", "writerows"})
_MOST_FOLLOWED = 100
_STOP_EARLY = {"any": "VALUE", "all": "not VALUE", "next": "True"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)


class Laziness:
    def __init__(self, script: Script, traits: Traits) -> None:
        self._script = script
        self._traits = traits

    def is_taken_whole(self, node: ast.AST) -> bool:
        match self._script.parent[node]:
            case ast.Starred() | ast.Assign([ast.Tuple() | ast.List()]):
                return True
            case ast.Call(function, [first]) | ast.Call(function, [first, _]) if first is node:
                if self._script.origin(function) in _TAKE_ALL:
                    return True
                # `seen.update(x for x in items if x not in seen)` sees each item as it is added.
                return (
                    isinstance(function, ast.Attribute)
                    and function.attr in _METHODS_THAT_TAKE_ALL
                    and function.attr not in self._traits.methods
                    and (function.attr == "join" or _names(function.value).isdisjoint(_names(node)))
                )
        return False

    def list_will_do(self, call: ast.Call) -> bool:
        """Whether Monty's `zip`, `enumerate` or the like does here what Python's does."""
        if any(map(self.may_wait, call.args)):
            return False
        if self.is_taken_whole(call):
            return True
        loop: Any = self._script.parent[call]
        is_loop = isinstance(loop, ast.For) and loop.iter is call
        if not is_loop and not (
            isinstance(loop, _COMPREHENSIONS) and any(each.iter is call for each in loop.generators)
        ):
            return False
        if self._has_lazy_code:
            return False
        # The loop must reach the end, and nothing that it runs may touch what it is reading.
        live = [each for each in call.args if self._script.origin(getattr(each, "func", each)) not in _COPIES]
        sources = {name for each in live for name in _names(each) if name in self._script.bound}
        exits: list[Any] = self._script.all(ast.Break, ast.Return)
        uses = [use for name in sources for use in self._script.mentions(name) if isinstance(use, ast.Name)]
        if len(exits) + len(uses) > _MOST_FOLLOWED or any(self._is_within(node, loop) for node in exits):
            return False
        return not any(
            self._may_change(use)
            and not self._is_within(use, call)
            and (self._is_within(use, loop) or self._may_run_meanwhile(use, loop))
            for use in uses
        )

    def _is_within(self, node: Any, outer: ast.AST) -> bool:
        while node is not None and node is not outer:
            node = self._script.parent[node]
        return node is outer

    def _may_run_meanwhile(self, use: ast.Name, loop: ast.AST) -> bool:
        """Whether it is in another function, and means a variable from outside that function."""
        place = self._script.place[use]
        is_own = use.id in place.frame.bindings or use.id in place.scope.bindings
        return place.function not in (None, self._script.place[loop].function) and not is_own

    def may_wait(self, iterable: ast.AST) -> bool:
        """Whether taking an item from this may need the host."""
        return not isinstance(iterable, _LITERALS) and self._has_waiting_iterator

    @cached_property
    def _lazy_code(self) -> list[ast.AST]:
        """The parts of the script that run when an item is taken."""
        script = self._script
        yields: list[ast.AST] = [*script.all(ast.Yield), *script.all(ast.YieldFrom)]
        functions: list[Any] = [script.place[node].function for node in yields]
        return [
            *functions,
            *(node for node in script.all(ast.FunctionDef) if node.name == "__next__"),
            *(node for node in script.all(ast.GeneratorExp) if not self.is_taken_whole(node)),
            *(
                call.args[0]
                for call in script.all(ast.Call)
                if call.args and script.origin(call.func) in ("map", "filter")
            ),
        ]

    @cached_property
    def _has_lazy_code(self) -> bool:
        return any(self._script.origin(node) is None for node in self._lazy_code)

    @cached_property
    def _has_waiting_iterator(self) -> bool:
        return any(node in self._traits.waiting for node in self._lazy_code)

    def _may_change(self, name: ast.Name) -> bool:
        match self._script.parent.get(name):
            case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.FormattedValue() | ast.BinOp():
                return False
            case ast.Call(function):
                return self._script.origin(function) != "len"
        return True


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _is_advanced(script: Script, items: ast.AST) -> bool:
    parent = script.parent[items]
    return isinstance(parent, ast.Call) and script.origin(parent.func) == "next"


def _is_read_plainly(script: Script, file: ast.AST) -> bool:
    """Monty reads a file at its first use, which it cannot do inside a built-in such as `enumerate`."""
    match script.parent[file]:
        case ast.withitem(_, ast.Name(name)) | ast.Assign([ast.Name(name)]) if isinstance(file, ast.Call):
            uses = script.mentions(name)
            return len(uses) < _MOST_FOLLOWED and all(_is_read_plainly(script, use) for use in uses)
        case ast.Call(function):
            return (script.origin(function) or "").startswith(("csv.", "json.", "tomllib."))
        case ast.GeneratorExp():
            return False
    if isinstance(script.place[file].function, ast.Lambda):
        return False
    return isinstance(script.parent[file], (ast.Attribute, ast.For, ast.Expr, *_COMPREHENSIONS))


def plan_laziness(plan: Plan, laziness: Laziness) -> None:
    script = plan.script
    for node in script.all(ast.GeneratorExp):
        if laziness.is_taken_whole(node):
            continue
        if not any(isinstance(each, ast.Await) or getattr(each, "is_async", 0) for each in ast.walk(node)):
            _generator_expression(plan, node)
    for call in script.all(ast.Call):
        name = getattr(call.func, "attr", "")
        if (
            name in ("elements", "iterdir", "walk")
            and name not in script.bound
            and _is_advanced(script, call)
        ):
            plan.wrap(call, "iteration.iterate")
        if script.origin(call.func) == "itertools.chain.from_iterable" and any(
            map(laziness.may_wait, call.args)
        ):
            plan.replace(call.func, "_py_.iteration.chained")
        is_method = name == "open"
        if is_method or script.origin(call.func) == "open":
            mode = getattr(argument(call, 0 if is_method else 1, "mode"), "value", "r")
            if "r" in str(mode) and not _is_read_plainly(script, call):
                plan.wrap(call, "iteration.loaded")
    taken: list[Any] = [call.args[0] for call in script.all(ast.Call) if call.args]
    taken += [node.value for node in script.all(ast.Starred) if isinstance(node.ctx, ast.Load)]
    taken += [node.value for node in script.all(ast.Assign)]
    for value in taken:
        if (
            not isinstance(value, (*_LITERALS, ast.GeneratorExp, ast.Starred, ast.Yield))
            and laziness.may_wait(value)
            and laziness.is_taken_whole(value)
        ):
            plan.wrap(value, "iteration.drained")


def _generator_expression(plan: Plan, node: ast.GeneratorExp) -> None:
    assigned = {each.target.id for each in ast.walk(node) if isinstance(each, ast.NamedExpr)}
    inside = set(ast.walk(node)) if assigned else set()
    uses = (use for name in assigned for use in plan.script.mentions(name) if isinstance(use, ast.Name))
    if any(use not in inside for use in uses):
        _inline(plan, node)
        return
    first = node.generators[0]
    if (
        len(node.generators) == 1
        and isinstance(first.target, ast.Name)
        and len(first.ifs) < 2
        and not assigned
    ):
        condition = ", lambda NAME: CONDITION" if first.ifs else ""
        plan.replace(
            node,
            f"_py_.iteration.select(ITEMS, lambda NAME: VALUE{condition})",
            ITEMS=first.iter,
            NAME=first.target.id,
            VALUE=node.elt,
            CONDITION=first.ifs and first.ifs[0],
        )
        return
    result, function = node.elt, "select_each"
    for loop in reversed(node.generators):
        item = plan.temporary()
        once = ast.comprehension(loop.target, ast.List([ast.Name(item)]), loop.ifs, 0)
        result = expression(
            f"_py_.iteration.{function}(ITEMS, lambda ITEM: VALUES)",
            node,
            ITEMS=loop.iter,
            ITEM=item,
            VALUES=ast.ListComp(result, [once]),
        )
        function = "select_nested"
    plan.replace(node, "RESULT", RESULT=result)


def _inline(plan: Plan, node: ast.GeneratorExp) -> None:
    """A name assigned with `:=` cannot leave a lambda, so this one becomes a list that stops early."""
    call: Any = plan.script.parent[node]
    consumer = plan.script.origin(call.func) if isinstance(call, ast.Call) else None
    if consumer not in _STOP_EARLY or len(node.generators) > 1:
        raise Unsupported(node, "A name set by `:=` here cannot be used outside the generator. Use a loop.")
    loop = node.generators[0]
    plan.replace(
        node,
        "_py_.iteration.iterate([VALUE for ITEMS in [_py_.iteration.Stoppable(SOURCE)] for TARGET in ITEMS"
        f" if CONDITIONS for VALUE in [ELEMENT] if ({_STOP_EARLY[consumer]}) and ITEMS.stop()])",
        VALUE=plan.temporary(),
        ITEMS=plan.temporary(),
        SOURCE=loop.iter,
        TARGET=loop.target,
        CONDITIONS=loop.ifs,
        ELEMENT=node.elt,
    )
