"""Which parts of a script can run many times."""

import ast
from collections import Counter, defaultdict

from codeact_app.monty.source.script import Script


class Repetition:
    """A part runs once only if that can be shown. In doubt, it repeats.

    A function or alias repeats if it is used twice, in a loop, in another that repeats or recursively,
    or if it is handed to code that may call it any number of times.
    """

    def __init__(self, script: Script) -> None:
        self.script = script
        definitions: list[ast.FunctionDef | ast.AsyncFunctionDef] = [
            *script.all(ast.FunctionDef),
            *script.all(ast.AsyncFunctionDef),
        ]
        functions = {node.name for node in definitions}
        uses: list[tuple[str, ast.expr]] = [(n.id, n) for n in script.all(ast.Name) if n.id in script.bound]
        uses += [(node.attr, node) for node in script.all(ast.Attribute) if node.attr in functions]
        reaches: defaultdict[str, set[str]] = defaultdict(set)
        repeating = {name for name, count in Counter(name for name, _ in uses).items() if count > 1}
        repeating |= {node.name for node in definitions if self._is_called_unseen(node)}
        for name, node in uses:
            if self._repeats_in_place(node):
                repeating.add(name)
            for owner in self._owners(node):
                reaches[owner].add(name)
        # Peeling off the names that run once leaves loops, cycles and all that they reach.
        users = Counter(name for names in reaches.values() for name in names)
        users.update(repeating)
        once = [owner for owner in reaches if not users[owner]]
        for owner in once:
            for name in reaches.get(owner, ()):
                users[name] -= 1
                if not users[name]:
                    once.append(name)
        self._repeated = +users

    def repeats(self, node: ast.expr) -> bool:
        return self._repeats_in_place(node) or any(owner in self._repeated for owner in self._owners(node))

    def _is_called_unseen(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
        """By a decorator, by Python itself as with `__next__`, or through `getattr`."""
        is_method = isinstance(self.script.parent[function], ast.ClassDef)
        hidden = function.name.startswith("__") or (is_method and "getattr" in self.script.code)
        return bool(function.decorator_list) or hidden

    def _repeats_in_place(self, node: ast.expr) -> bool:
        place = self.script.place[node]
        if place.loop or self._stored_as(node) is None:
            return True
        return isinstance(place.function, ast.Lambda) and self._repeats_in_place(place.function)

    def _stored_as(self, node: ast.expr) -> list[str] | None:
        """The variables that get this value: none if it is called on the spot, None if it is handed on."""
        value: ast.AST = node
        while (holder := self.script.parent[value]) and self._carries(holder, value):
            value = holder
        if self.script.called_at(value) or isinstance(holder, ast.Expr):
            return []
        targets = holder.targets if isinstance(holder, ast.Assign) else []
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        return names if len(names) == len(targets) == 1 else None

    def _carries(self, holder: ast.AST, value: ast.AST) -> bool:
        if isinstance(holder, ast.Call):
            return holder.args[:1] == [value] and self.script.origin(holder.func) == "functools.partial"
        return isinstance(holder, ast.List | ast.Tuple | ast.Dict | ast.IfExp | ast.Subscript)

    def _owners(self, node: ast.expr) -> list[str]:
        """The function that holds this use, and the variables in which an uncalled value is stored."""
        function = self.script.place[node].function
        if isinstance(function, ast.Lambda):
            around = self._owners(function)
        else:
            around = [function.name] if function else []
        return around + (self._stored_as(node) or [])
