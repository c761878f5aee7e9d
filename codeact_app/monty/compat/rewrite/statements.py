"""Statements that Monty lacks: `del`, `async for`, `async with`, and imports of the library's modules."""

import ast
from collections.abc import Iterator
from typing import Any

from codeact_app.monty.compat import library
from codeact_app.monty.compat.language import MONTY_MODULES, PACKAGES
from codeact_app.monty.compat.rewrite.plan import Plan, Unsupported, expression, statements

# Python unbinds the name at the end of a handler, and so does Monty.
_UNBIND = """
NAME
try:
    raise _py_.BaseException
except _py_.BaseException as NAME:
    pass
"""
_WITH = """
MANAGER = VALUE
TARGET = {wait} MANAGER.__{a}enter__()
CLEAN = True
try:
    BODY
except _py_.BaseException as ERROR:
    CLEAN = False
    if not {wait} MANAGER.__{a}exit__(*_py_.errors.described(ERROR)):
        raise
finally:
    if CLEAN:
        {wait} MANAGER.__{a}exit__(None, None, None)
"""
_ASYNC_FOR = """
PULLER = _py_.generators.Puller(ITEMS)
while await PULLER.pull():
    TARGET = PULLER.item
    BODY
else:
    OTHERWISE
"""
_ASYNC_LOOP = (
    "[0 for PULLER in [_py_.generators.Puller(ITEMS)] for TICK in PULLER if await PULLER.pull()"
    " for TARGET in [PULLER.item] if CONDITIONS]"
)


def plan_statements(plan: Plan) -> None:
    script = plan.script
    for deletion in script.all(ast.Delete):
        plan.replace(deletion, "BODY", BODY=[*_deletions(deletion.targets)])
    for loop in script.all(ast.AsyncFor):
        parts = {"ITEMS": loop.iter, "TARGET": loop.target, "BODY": loop.body, "OTHERWISE": loop.orelse}
        plan.replace(loop, _ASYNC_FOR, PULLER=plan.temporary(), **parts)
    comprehensions: list[Any] = script.all(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
    for node in comprehensions:
        if any(each.is_async for each in node.generators):
            plan.finish(node, lambda copy: _with_plain_loops(plan, copy))
    blocks: list[Any] = [*script.all(ast.AsyncWith), *_blocks_around_yields(plan)]
    for block in blocks:
        _with(plan, block)
    for call in script.all(ast.Call):
        match call.args if getattr(call.func, "id", "") in ("eval", "exec") else []:
            case [text, *_] if not isinstance(text, ast.Constant | ast.Starred):  # The check reads a literal.
                plan.wrap(text, "evaluation.checked")
    for plain in script.all(ast.Import):
        _import(plan, plain)
    for source in script.all(ast.ImportFrom):
        _import_from(plan, source)


def _deletions(targets: list[ast.expr]) -> Iterator[ast.stmt]:
    for target in targets:
        match target:
            case ast.Tuple(parts) | ast.List(parts):
                yield from _deletions(parts)
            case ast.Name(name):
                yield from statements(_UNBIND, target, NAME=name)
            case ast.Subscript(owner, key):
                template = "_py_.iteration.delete(OWNER, _py_.iteration.subscript[KEY])"
                yield from statements(template, target, OWNER=owner, KEY=key)
            case _:
                raise Unsupported(target, "An attribute cannot be deleted. Set it to None.")


def _with_plain_loops(plan: Plan, comprehension: Any) -> Any:
    loops: list[ast.comprehension] = []
    for loop in comprehension.generators:
        parts = {"ITEMS": loop.iter, "TARGET": loop.target, "CONDITIONS": loop.ifs}
        plain = expression(
            _ASYNC_LOOP, comprehension, PULLER=plan.temporary(), TICK=plan.temporary(), **parts
        )
        loops += plain.generators if loop.is_async else [loop]
    comprehension.generators = loops
    return comprehension


def _blocks_around_yields(plan: Plan) -> Iterator[ast.With]:
    """A generator returns at each `yield`, which must not end the `with`."""
    node: Any
    for node in plan.script.all(ast.Yield, ast.YieldFrom):
        function = plan.script.place[node].function
        while (node := plan.script.parent[node]) is not function:
            if isinstance(node, ast.With):
                yield node


def _with(plan: Plan, block: ast.With | ast.AsyncWith) -> None:
    is_async = isinstance(block, ast.AsyncWith)
    body = block.body
    for item in reversed(block.items):
        body = statements(
            _WITH.format(wait="await" * is_async, a="a" * is_async),
            block,
            **{name: plan.temporary() for name in ("MANAGER", "CLEAN", "ERROR")},
            VALUE=item.context_expr,
            TARGET=item.optional_vars or plan.temporary(),
            BODY=body,
        )
    plan.replace(block, "BODY", BODY=body)


def _import(plan: Plan, node: ast.Import) -> None:
    if not any(library.adds_module(alias.name) or alias.name in PACKAGES for alias in node.names):
        return
    lines = []
    for alias in node.names:
        package, dotted, _ = alias.name.partition(".")
        if alias.name in PACKAGES:
            lines.append(f"{alias.asname or package} = None")
        elif not library.adds_module(alias.name):
            lines.append(f"import {ast.unparse(alias)}")
        elif alias.asname or not dotted:
            lines.append(f"{alias.asname or package} = {library.reference(alias.name)}")
        else:  # Uses such as `urllib.parse.quote` are rewritten whole, so any value will do.
            lines.append(f"import {package}" if package in MONTY_MODULES else f"{package} = None")
    plan.replace(node, "\n".join(lines))


def _import_from(plan: Plan, node: ast.ImportFrom) -> None:
    module = node.module or ""
    aliases = node.names
    if aliases[0].name == "*" and library.adds_module(module):
        aliases = [ast.alias(name, None) for name in library.members(module)]
    found = [(alias, library.reference(f"{module}.{alias.name}")) for alias in aliases]
    if any(reference for _, reference in found):
        lines = [
            f"{alias.asname or alias.name} = {reference}"
            if reference
            else f"from {module} import {ast.unparse(alias)}"
            for alias, reference in found
        ]
        plan.replace(node, "\n".join(lines))
