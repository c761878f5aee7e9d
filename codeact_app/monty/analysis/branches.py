"""Which parts of a script a condition decides about."""

import ast
from collections.abc import Iterable, Iterator

from codeact_app.monty.source.script import Function, Script

_LOOPS = ast.For | ast.AsyncFor | ast.While


def decided_by(script: Script, branch: ast.AST, condition: ast.AST) -> set[ast.AST]:
    """Everything that runs or not, according to the condition of an `if`, a loop or the like."""
    decided = set(ast.walk(branch))
    if not isinstance(branch, ast.While):
        decided -= set(ast.walk(condition))
    if not isinstance(branch, _LOOPS) and any(isinstance(n, ast.Continue | ast.Return) for n in decided):
        returns = any(isinstance(node, ast.Return) for node in decided)
        decided.update(_walk(_statements_after(script, branch, Function if returns else _LOOPS)))
    return decided


def loops_left(script: Script, decided: set[ast.AST]) -> set[ast.AST]:
    """The loops that a `break` or `return` among these nodes would cut short."""
    loops = []
    for jump in (node for node in decided if isinstance(node, ast.Break | ast.Return)):
        around: ast.AST | None = jump
        while around and not isinstance(around, _LOOPS | Function):
            around = script.parent.get(around)
        if isinstance(around, _LOOPS):
            loops.append(around)
    return set(_walk(set(loops)))


def _statements_after(script: Script, node: ast.AST, within: type | object) -> Iterator[ast.AST]:
    while parent := script.parent[node]:
        for _, block in ast.iter_fields(parent):
            if isinstance(node, ast.stmt) and isinstance(block, list) and node in block:
                yield from block[block.index(node) + 1 :]
        if isinstance(parent, within):  # type: ignore[arg-type]
            return
        node = parent


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))
