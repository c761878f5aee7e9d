"""Which parts of a script can run many times."""

import ast
from collections import Counter, defaultdict

from codeact_app.monty.analysis.script import Script

_REPEATING = {"map", "filter", "functools.reduce", "itertools.starmap"}


class Repetition:
    """A function or alias repeats if it is used in a loop, in another that repeats, or recursively."""

    def __init__(self, script: Script) -> None:
        self.script = script
        functions = {node.name for node in script.all(ast.FunctionDef)}
        functions |= {node.name for node in script.all(ast.AsyncFunctionDef)}
        uses: list[tuple[str, ast.expr]] = [(n.id, n) for n in script.all(ast.Name) if n.id in script.bound]
        uses += [(node.attr, node) for node in script.all(ast.Attribute) if node.attr in functions]
        reaches: defaultdict[str, set[str]] = defaultdict(set)
        looped = set()
        for name, node in uses:
            if self._in_loop(node):
                looped.add(name)
            for owner in self._owners(node):
                reaches[owner].add(name)
        # Peeling off the names that run once leaves loops, cycles and all that they reach.
        users = Counter(name for names in reaches.values() for name in names)
        users.update(looped)
        once = [owner for owner in reaches if not users[owner]]
        for owner in once:
            for name in reaches.get(owner, ()):
                users[name] -= 1
                if not users[name]:
                    once.append(name)
        self._repeated = +users

    def repeats(self, node: ast.expr) -> bool:
        return self._in_loop(node) or any(owner in self._repeated for owner in self._owners(node))

    def _in_loop(self, node: ast.expr) -> bool:
        place = self.script.place[node]
        if place.loop or self._is_mapped(node):
            return True
        return isinstance(place.function, ast.Lambda) and self._in_loop(place.function)

    def _is_mapped(self, node: ast.expr) -> bool:
        parent = self.script.parent[node]
        if isinstance(parent, ast.keyword):
            return parent.arg == "key"
        return (
            isinstance(parent, ast.Call)
            and parent.args[:1] == [node]
            and self.script.origin(parent.func) in _REPEATING
        )

    def _owners(self, node: ast.expr) -> list[str]:
        """The function that holds this use, and the names under which an uncalled value is stored."""
        function = self.script.place[node].function
        owners = (
            self._owners(function)
            if isinstance(function, ast.Lambda)
            else [function.name]
            if function
            else []
        )
        holder = None if self.script.called_at(node) else self.script.parent[node]
        while isinstance(holder, ast.List | ast.Tuple | ast.Dict | ast.IfExp | ast.Subscript) or (
            isinstance(holder, ast.Call) and self.script.origin(holder.func) == "functools.partial"
        ):
            holder = self.script.parent[holder]
        if isinstance(holder, ast.Assign):
            owners += [target.id for target in holder.targets[:4] if isinstance(target, ast.Name)]
        return owners
