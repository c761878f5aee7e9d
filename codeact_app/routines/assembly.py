"""Makes a script stand alone, by putting before it the earlier statements that it took something from."""

import ast
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from codeact_app.models import Execution
from codeact_app.monty.source import syntax
from codeact_app.monty.source.inventory import Inventory, Variable, bound_by, chunks
from codeact_app.monty.source.script import Script
from codeact_app.runs import events

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


class _Statement(NamedTuple):
    source: str
    nodes: list[ast.stmt]


def standing_alone(execution: Execution) -> str:
    earlier = list(_statements_before(execution))
    left = {name: Variable("") for each in earlier for node in each.nodes for name in bound_by(node)}
    _, uses = Inventory(left).read(execution.code)
    taken = _taken(earlier, {name for name, _ in uses.variables})
    return "\n".join([*taken, "", execution.code]) if taken else execution.code


def _statements_before(execution: Execution) -> Iterator[_Statement]:
    """Those that ran to their end, in order."""
    for event in events.read(execution.run_id, types=["execution.finished"]):
        ended = event["data"]
        if ended["execution"] == execution.pk:
            return
        if ended["status"] in (Execution.Status.SUCCEEDED, Execution.Status.FAILED):
            failed_at = (ended["error"]["line"] or 0) if ended["error"] else float("inf")
            code = Execution.objects.values_list("code", flat=True).get(pk=ended["execution"])
            if failed_at and not syntax.size_problem(code):
                found = (_Statement(*each) for each in chunks(Script(code)))
                yield from (each for each in found if (each.nodes[-1].end_lineno or 0) < failed_at)


def _taken(statements: list[_Statement], needed: set[str]) -> list[str]:
    """From last to first, each that sets a needed name or may change its value. In doubt it is kept."""
    nodes = [node for statement in statements for node in statement.nodes]
    modules = {name for node in nodes if isinstance(node, _IMPORTS) for name in bound_by(node)}
    reaches = dict(_links(nodes))
    functions = {"setattr", "next", *reaches, *modules}
    needed, taken = _through(needed, reaches), []
    for source, nodes in reversed(statements):
        sets = needed.intersection(name for node in nodes for name in bound_by(node))
        uses = _through(_names(nodes), reaches)
        if sets or (uses & needed - modules and any(_may_change(node, functions) for node in nodes)):
            taken.append(source)
            if all(isinstance(node, (ast.Assign, ast.AnnAssign, *_DEFINITIONS, *_IMPORTS)) for node in nodes):
                needed -= sets
            needed |= uses
    return taken[::-1]


def _names(nodes: list[ast.stmt]) -> set[str]:
    """The names whose earlier values these statements may read."""
    script = Script("", nodes)
    updated = [node.target for node in script.all(ast.AugAssign) if isinstance(node.target, ast.Name)]
    return {name.id for name in (*script.all(ast.Name), *updated) if not script.is_local(name)}


def _links(nodes: list[ast.stmt]) -> Iterator[tuple[str, set[str]]]:
    """A function leads to the names that it looks up, and `first = rows[0]` leads to `rows`."""
    for node in nodes:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name, _names([node])
            case ast.Assign([ast.Name(name)], ast.Name() | ast.Subscript() | ast.Attribute() | ast.Lambda()):
                yield name, _names([node])


def _through(names: Iterable[str], reaches: dict[str, set[str]]) -> set[str]:
    found = list(names)
    seen = set(found)
    for name in found:
        found += reaches.get(name, set()) - seen
        seen |= reaches.get(name, set())
    return seen


def _may_change(statement: ast.stmt, functions: Collection[str]) -> bool:
    """Whether it may change a value in place. Printing does not, and tools are handed copies."""
    if isinstance(statement, _DEFINITIONS):
        return False
    todo: list[Any] = [statement]
    for node in todo:
        match node:
            case ast.Expr(ast.Call(ast.Name("print"))):
                continue
            case ast.AugAssign() | ast.Delete() | ast.Subscript(ctx=ast.Store()):
                return True
            case ast.Attribute(ctx=ast.Store()):
                return True
            # A method is called for its value, unless it stands alone or is known to do both.
            case ast.Expr(ast.Call(ast.Attribute())):
                return True
            case ast.Call(ast.Attribute(_, "pop" | "popitem" | "popleft" | "setdefault")):
                return True
            case ast.Call(ast.Name(name)) if name in functions:
                return True
        todo += ast.iter_child_nodes(node)
    return False
