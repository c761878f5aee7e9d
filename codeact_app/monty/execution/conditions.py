"""Python expressions over a few values, evaluated in the sandbox with exact decimals."""

import ast
from collections.abc import Mapping, Sequence
from functools import lru_cache
from keyword import iskeyword
from typing import Any

from pydantic_monty import MontyError, ResourceLimits

from codeact_app.monty.errors import NoWorker
from codeact_app.monty.execution import pool
from codeact_app.monty.source import syntax

_LIMITS: ResourceLimits = {"max_feed_duration_secs": 1, "max_memory": 32 * 1024 * 1024}


async def evaluate(conditions: Sequence[str], values: Mapping[str, Any]) -> list[bool | None]:
    """Whether each holds, or None where it fails."""
    inputs = {name: value for name, value in values.items() if name.isidentifier() and not iskeyword(name)}
    try:
        async with pool.checkout(limits=_LIMITS) as session:
            results = await session.feed_run(_program(tuple(conditions)), inputs=inputs)
    except (MontyError, NoWorker, SyntaxError):
        return [None] * len(conditions)
    return list(results)


def parse(condition: str) -> ast.expr:
    """Raises SyntaxError."""
    match syntax.parse(condition.strip()):
        case [ast.Expr(expression)]:
            return expression
    raise SyntaxError("A condition is one expression.")


class _ExactLiterals(ast.NodeTransformer):
    """As a float, 49.99 is a little more than Decimal("49.99")."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        is_float = isinstance(node.value, float)
        return parse(f"Decimal('{node.value!r}')") if is_float else node


@lru_cache(maxsize=256)
def _program(conditions: tuple[str, ...]) -> str:
    lines = ["from decimal import Decimal", "__held = []"]
    for condition in conditions:
        expression = ast.unparse(_ExactLiterals().visit(parse(condition)))
        lines += [
            f"try:\n    __held.append(True if ({expression}) else False)",
            "except Exception:\n    __held.append(None)",
        ]
    return "\n".join([*lines, "__held"])
