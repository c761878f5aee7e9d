"""Where a script reads what it has stored in a variable."""

import ast
from collections import defaultdict
from collections.abc import Callable

from codeact_app.monty.source.script import Binding, Function, Script


class Variables:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._ticks = {node: tick for tick, node in enumerate(script.parent, 1)}
        self._reads: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self._attribute_reads: defaultdict[str, list[ast.expr]] = defaultdict(list)
        for name in script.all(ast.Name):
            self._reads[name.id].append(name)
        for attribute in script.all(ast.Attribute):
            if isinstance(attribute.ctx, ast.Load):
                self._attribute_reads[attribute.attr].append(attribute)

    def after_assignment(self, target: ast.Name, source: ast.AST | None) -> list[ast.Name]:
        """`source` is the value, or what is looped over. A target inside a tuple is known by its place."""
        tick = self._ticks.get(target)
        return self._reached(target.id, lambda b, _: b.tick == tick if tick else b.source is source)

    def of_parameter(self, function: Function, name: str) -> list[ast.Name]:
        return self._reached(name, lambda binding, _: binding.source is function)

    def of_attribute(self, name: str) -> list[ast.expr]:
        return self._attribute_reads[name]

    def after_change(self, changed: ast.Name) -> list[ast.Name]:
        """The reads that can see a change made to a list or dict through this name."""
        own = self._script.bindings(changed)
        loop = self._script.place[changed].loop

        def sees(binding: Binding, read: ast.Name) -> bool:
            fresh_each_time = binding.kind == "parameter" or (loop and binding.tick >= loop.start)
            is_later = self._ticks[read] > self._ticks[changed]
            return (own is None or any(binding is each for each in own)) and (is_later or not fresh_each_time)

        return self._reached(changed.id, sees)

    def calls_of(self, function: Function) -> list[ast.Call]:
        """The calls that name a function or method."""
        name = getattr(function, "name", "")
        mentions = [*self._reads[name], *self._attribute_reads[name]]
        return [call for mention in mentions if (call := self._script.called_at(mention))]

    def maps_of(self, function: Function) -> list[ast.Call]:
        """The calls of `map` that name a function."""
        holders = (self._script.parent[read] for read in self._reads[getattr(function, "name", "")])
        return [h for h in holders if isinstance(h, ast.Call) and self._script.origin(h.func) == "map"]

    def _reached(self, name: str, by: Callable[[Binding, ast.Name], bool]) -> list[ast.Name]:
        found = ((read, self._script.bindings(read)) for read in self._reads[name])
        return [read for read, bindings in found if bindings is None or any(by(b, read) for b in bindings)]
