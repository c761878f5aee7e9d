"""What earlier scripts left for the next one, as far as reading a script needs to know it.

The values stay in Monty. Each variable has a description, and the statements that define any code in it.
"""

import ast
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from codeact_app.monty.source import syntax
from codeact_app.monty.source.script import MAX_ALTERNATIVES, Script

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_IMPORTS = (ast.Import, ast.ImportFrom)
_CODE = (*_DEFINITIONS, *_IMPORTS, ast.Lambda, ast.GeneratorExp)
# A script is read for its check, for its summary, and again once it has run.
_recently_read = lru_cache(maxsize=64)(Script)
_LONGEST_REMEMBERED = 3000  # Characters. A tree takes about a hundred bytes for each.


class Surveyed(NamedTuple):
    """What the sandbox says of a variable once a script has ended."""

    description: str
    is_data: bool  # It holds no function, class or object of a script's own.
    is_new: bool  # The script gave the name another value.
    path: str | None  # The value, if it is a path or a short text.


@dataclass(frozen=True, slots=True)
class Variable:
    description: str
    origin: tuple[int, ...] = ()  # Keys of `Inventory.statements`.
    path: str | None = None
    is_import: bool = False
    is_given: bool = False  # By the host, before any script ran.


@dataclass(frozen=True, slots=True)
class Taken:
    """What one script takes from earlier ones. A person who approves it is shown this."""

    variables: tuple[tuple[str, str], ...] = ()  # Each name and its description.
    definitions: tuple[str, ...] = ()  # The earlier code that it may run.

    def to_dict(self) -> dict[str, Any]:
        variables = [{"name": name, "value": description} for name, description in self.variables]
        return {"variables": variables, "definitions": list(self.definitions)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Taken":
        variables = tuple((each["name"], each["value"]) for each in data.get("variables", ()))
        return cls(variables, tuple(data.get("definitions", ())))


@dataclass(frozen=True, slots=True)
class Inventory:
    variables: Mapping[str, Variable] = field(default_factory=dict)
    statements: Mapping[int, str] = field(default_factory=dict)  # Numbered in the order in which they ran.

    def to_dict(self) -> dict[str, Any]:
        variables = {name: asdict(variable) for name, variable in self.variables.items()}
        return {"variables": variables, "statements": [*map(list, self.statements.items())]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Inventory":
        variables = {
            name: Variable(**fields | {"origin": tuple(fields["origin"])})
            for name, fields in data["variables"].items()
        }
        return cls(variables, dict(data["statements"]))

    def read(self, code: str) -> tuple[Script, Taken]:
        """The script, as if all that it takes stood before it. Raises `SyntaxError`.

        Each earlier statement is given the line of the script that first leads to it.
        """
        script = _recently_read(code) if len(code) <= _LONGEST_REMEMBERED else Script(code)
        lines = dict(_first_uses(script, self.variables)) if self.variables else {}
        if not lines:
            return script, Taken()
        names, reached = list(lines), {}
        for name in names:
            for key in self.variables[name].origin:
                if key not in reached:
                    reached[key] = _placed(self.statements[key], lines[name])
                    for used in _used_later(reached[key]) & self.variables.keys() - lines.keys():
                        lines[used] = lines[name]
                        names.append(used)
        earlier = [node for key in sorted(reached) for node in reached[key]]
        defined = {name for node in earlier for name in bound_by(node)}
        for name in sorted(lines):
            if (path := self.variables[name].path) is not None:
                earlier += _placed(f"{name} = {path!r}", lines[name])
            elif name not in defined or not self.variables[name].origin:
                earlier += _placed(f"{name}, *_earlier_ = ...", lines[name])  # A value that cannot be read.
        shown = sorted(name for name in lines if not self.variables[name].is_import)
        return Script(code, earlier), Taken(
            tuple((name, self.variables[name].description) for name in shown),
            tuple(self.statements[key] for key in sorted(reached) if not _only_imports(reached[key])),
        )

    def after(self, script: Script, surveyed: Mapping[str, Surveyed], *, succeeded: bool) -> "Inventory":
        """The inventory once this script has run."""
        origins = {name: set(variable.origin) for name, variable in self.variables.items()}
        imported = {name for name, variable in self.variables.items() if variable.is_import}
        if not (imported or script.all(*_IMPORTS)) and all(found.is_data for found in surveyed.values()):
            return Inventory({name: Variable(it.description, (), it.path) for name, it in surveyed.items()})
        statements = dict(self.statements)
        pieces = list(chunks(script))
        binders = Counter(name for _, nodes in pieces for node in nodes for name in bound_by(node))
        functions = {name for name, found in surveyed.items() if found.description in ("function", "class")}
        holders = {name for name, found in surveyed.items() if not found.is_data} - functions
        handed_over: set[int] = set()
        for key, (source, nodes) in enumerate(pieces, start=max(statements, default=0) + 1):
            statements[key] = source
            inherited = {each for name in _used_now(nodes) for each in origins.get(name, ())}
            own = inherited | {key} if _holds_code(script, nodes) else inherited
            if holders - imported and _hands_over_code(nodes, functions):
                handed_over |= inherited | {key}
                called = [node for each in inherited for node in syntax.parse(statements[each])]
                for name in (_used_now(nodes) | _used_later(called)) & holders - imported:
                    origins[name] = origins.get(name, set()) | inherited | {key}
            for node in nodes:
                for name in _changed_by(node):
                    origins[name] = origins.get(name, set()) | own
                for name in bound_by(node):
                    if name in surveyed and surveyed[name].is_new:
                        certain = isinstance(node, (*_DEFINITIONS, *_IMPORTS, ast.Assign, ast.AnnAssign))
                        replaces = certain and (succeeded or binders[name] == 1)
                        origins[name] = own if replaces else own | origins.get(name, set())
                        (imported.add if isinstance(node, _IMPORTS) else imported.discard)(name)
        # Data keeps only its imports, which say how it must be handled, as with a date in a named zone.
        imports = {key for name in imported for key in origins.get(name, ())}
        variables = {}
        for name, found in surveyed.items():
            origin = origins.get(name, set()) & imports if found.is_data else origins.get(name, set())
            if name in holders and not origin and " of " in found.description:
                origin = handed_over  # A container that got its code under another name.
            path = None if name in imported else found.path
            variables[name] = Variable(found.description, tuple(sorted(origin)), path, name in imported)
        kept = {key for variable in variables.values() for key in variable.origin}
        return Inventory(variables, {key: statements[key] for key in sorted(kept)})


def _first_uses(script: Script, known: Mapping[str, Variable]) -> Iterator[tuple[str, int]]:
    """The known names that the script may read before it sets them, last use first."""
    updated = [node.target for node in script.all(ast.AugAssign)]
    updated += [target for node in script.all(ast.Delete) for target in node.targets]  # type: ignore[misc]
    uses = [node for node in (*script.all(ast.Name), *updated) if getattr(node, "id", "") in known]
    # A function cannot be called before some other kind of statement runs.
    steps = [script.tick_of(each) or 0 for each in script.body if not isinstance(each, _DEFINITIONS)]
    for use in sorted(uses, key=lambda node: -node.lineno):
        if not isinstance(use, ast.Name) or script.is_local(use):
            continue
        statement: Any = use
        while script.parent[statement]:
            statement = script.parent[statement]
        tick = script.tick_of(use) or script.tick_of(statement) or 0
        if script.place[use].function and isinstance(statement, _DEFINITIONS):
            tick = steps[at] if (at := bisect_left(steps, tick)) < len(steps) else len(script.parent) + 1
        bindings = script.module.bindings.get(use.id, [])[:MAX_ALTERNATIVES]
        if not any(each.tick < tick <= each.block.end for each in bindings):
            yield use.id, use.lineno


def _placed(source: str, line: int) -> list[ast.stmt]:
    statements = syntax.parse(source)
    for statement in statements:
        for node in ast.walk(statement):
            if node._attributes:
                node.lineno = node.end_lineno = line  # type: ignore[attr-defined]
    return statements


def chunks(script: Script) -> Iterator[tuple[str, list[ast.stmt]]]:
    """The script's statements with their text. Those that share a line stay together."""
    lines = script.code.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    nodes: list[Any] = []
    for node, following in zip(script.body, [*script.body[1:], None], strict=False):
        nodes.append(node)
        if following is None or following.lineno > (node.end_lineno or 0):
            first = min(each.lineno for each in [nodes[0], *getattr(nodes[0], "decorator_list", ())])
            yield "\n".join(lines[first - 1 : node.end_lineno]), nodes
            nodes = []


def _run_now(statements: list[Any]) -> list[Any]:
    """The nodes that run with these statements, unlike the bodies of their functions."""
    return [node for statement in statements for node in _parts_of(statement)]


@lru_cache(maxsize=64)  # Each statement is asked about several times over.
def _parts_of(statement: ast.stmt) -> list[Any]:
    found: list[Any] = [statement]
    for node in found:
        for name in node._fields:
            if name != "ctx" and not (name == "body" and isinstance(node, _FUNCTIONS)):
                if type(value := getattr(node, name)) is list:
                    found += [each for each in value if isinstance(each, ast.AST)]
                elif isinstance(value, ast.AST):
                    found.append(value)
    return found


def _used_now(nodes: list[ast.stmt]) -> set[str]:
    return {
        node.id for node in _run_now(nodes) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def _used_later(nodes: list[ast.stmt]) -> set[str]:
    """The global names that the functions and generators in these statements look up when they run."""
    script = Script("", nodes)
    return {
        name.id
        for name in script.all(ast.Name)
        if not script.has_run(name) and (name.id in script.shared or not script.is_local(name))
    } | script.shared


def bound_by(statement: ast.stmt) -> list[str]:
    functions = (node for node in _parts_of(statement) if isinstance(node, _FUNCTIONS[:2]))
    inside = (node for function in functions for node in ast.walk(function))
    names = [name for node in inside if isinstance(node, ast.Global) for name in node.names]
    if isinstance(statement, _DEFINITIONS):
        return [*names, statement.name]
    for node in _run_now([statement]):
        match node:
            case (
                ast.Name(name, ast.Store())
                | ast.FunctionDef(name)
                | ast.AsyncFunctionDef(name)
                | ast.ClassDef(name)
            ):
                names.append(name)
            case ast.alias(name, alias):
                names.append(alias or name.partition(".")[0])
    return names


def _changed_by(statement: ast.stmt) -> Iterator[str]:
    """The names whose values it may put something into, as `steps[name] = ...` or `steps.append(...)` do."""
    for node in _run_now([statement]):
        match node:
            case ast.Call(ast.Attribute(owner), [_, *_]) | ast.AugAssign(owner):
                pass
            case ast.Attribute(owner, _, ast.Store()) | ast.Subscript(owner, _, ast.Store()):
                pass
            case _:
                continue
        while isinstance(owner, ast.Attribute | ast.Subscript):
            owner = owner.value
        if isinstance(owner, ast.Name):
            yield owner.id


def _holds_code(script: Script, nodes: list[ast.stmt]) -> bool:
    """Whether it makes something that can run later, or passes on a tool or another function."""
    for node in _run_now(nodes):
        is_read = node in script.place and isinstance(getattr(node, "ctx", None), ast.Load)
        is_passed = is_read and not script.called_at(node) and type(script.parent[node]) is not ast.Attribute
        if isinstance(node, _CODE) or (is_passed and script.origin(node)):
            return True
    return False


def _hands_over_code(nodes: list[ast.stmt], functions: set[str]) -> bool:
    """Whether it gives a function to a decorator or a call, which may keep it."""
    for node in _run_now(nodes):
        given = [*node.args, *(each.value for each in node.keywords)] if isinstance(node, ast.Call) else []
        if getattr(node, "decorator_list", None) or any(
            isinstance(each, ast.Lambda) or getattr(each, "id", "") in functions for each in given
        ):
            return True
    return False


def _only_imports(nodes: list[ast.stmt]) -> bool:
    return all(isinstance(node, _IMPORTS) for node in nodes)
