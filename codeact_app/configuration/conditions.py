"""Checks a policy's condition against its tool's arguments. A slip there would match the wrong calls."""

import ast
from collections.abc import Iterator
from typing import Any, NoReturn

from codeact_app.configuration import values

MAX_CHARS = 2000
MAX_DEPTH = 30
FUNCTIONS = {
    *("abs", "all", "any", "len", "max", "min", "round", "sorted", "sum"),
    *("Decimal", "bool", "int", "list", "set", "str"),
}

Schema = dict[str, Any]

_TYPES_OF_LITERALS = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"integer", "number"},
    str: {"string"},
}


def parse(when: str) -> ast.expr:
    from codeact_app.monty.execution import conditions  # Slow to import.

    if len(when) > MAX_CHARS:
        _refuse(f"A condition can have at most {MAX_CHARS:,} characters.")
    try:
        tree = conditions.parse(when)
    except SyntaxError:
        _refuse('It must be one Python expression, such as amount < 50 and currency == "EUR".')
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        _refuse("It is nested too deeply.")
    return tree


def check(when: str, function: str, arguments: dict[str, Schema]) -> None:
    nodes = list(ast.walk(parse(when)))
    if any(
        isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr | ast.Lambda) for node in nodes
    ):
        _refuse("A condition can only look at the arguments. It cannot call a tool or define anything.")
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    loop_variables = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    for name in names:
        if name in called and name.id not in FUNCTIONS:
            _refuse(f"A condition cannot call {name.id}. {values.suggestion(name.id, sorted(FUNCTIONS))}")
        if name not in called and name.id not in loop_variables:
            require_argument("when", name.id, function, arguments)
    known = {name: schema for name, schema in arguments.items() if name not in loop_variables}
    for node in nodes:
        _schema_of(node, known)
        if isinstance(node, ast.Compare):
            for subject, literal, is_equality in _compared_with_literals(node):
                _check_literal(ast.unparse(subject), _schema_of(subject, known), literal, is_equality)


def require_argument(key: str, name: str, function: str, arguments: dict[str, Schema]) -> None:
    if name not in arguments:
        values.refuse(key, f"{function} has no argument {name!r}. {values.suggestion(name, arguments)}")


def types_of(schema: Schema) -> set[str]:
    """The JSON types that a value can have besides null. Empty if the schema does not say."""
    stated = schema.get("type", [])
    others = [one for one in schema.get("anyOf", ()) if one != {"type": "null"}]
    variants = [types_of(one) if isinstance(one, dict) else set() for one in others]
    if not all(variants):
        return set()
    return ({stated} if isinstance(stated, str) else set(stated)).union(*variants) - {"null"}


def _schema_of(node: ast.AST, arguments: dict[str, Schema]) -> Schema:
    """For an argument, or a key inside one. Refuses a key that the argument does not have."""
    match node:
        case ast.Name(name):
            return arguments.get(name, {})
        case ast.Subscript(outer, ast.Constant(str(key))):
            keys = _schema_of(outer, arguments).get("properties")
            if keys and key not in keys:
                _refuse(f"{ast.unparse(outer)} has no key {key!r}. {values.suggestion(key, keys)}")
            return keys[key] if keys and isinstance(keys[key], dict) else {}
        case ast.Attribute(outer, key) if key in _schema_of(outer, arguments).get("properties", ()):
            _refuse(f'Write {ast.unparse(outer)}["{key}"].')
    return {}


def _compared_with_literals(node: ast.Compare) -> Iterator[tuple[ast.expr, Any, bool]]:
    for left, operator, right in zip(
        [node.left, *node.comparators], node.ops, node.comparators, strict=False
    ):
        if isinstance(operator, ast.In | ast.NotIn):
            pairs = [(left, item) for item in getattr(right, "elts", ())]
        else:
            pairs = [(left, right), (right, left)]
        is_equality = isinstance(operator, ast.Eq | ast.NotEq | ast.In | ast.NotIn)
        yield from (
            (one, other.value, is_equality) for one, other in pairs if isinstance(other, ast.Constant)
        )


def _check_literal(subject: str, schema: Schema, literal: Any, is_equality: bool) -> None:
    types, fitting = types_of(schema), _TYPES_OF_LITERALS.get(type(literal))
    if types and fitting and not types & fitting:
        named = " or ".join(sorted(types))
        _refuse(f"{subject} is of the type {named}, so it cannot be compared with {literal!r}.")
    if is_equality and fitting and literal not in schema.get("enum", [literal]):
        _refuse(f"{subject} is never {literal!r}. It is one of: {', '.join(map(repr, schema['enum']))}.")


def _refuse(message: str) -> NoReturn:
    values.refuse("when", message)
