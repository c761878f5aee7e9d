"""Asks Monty's type checker what a script passes to its tools.

Its own verdicts are not used: it objects to much code that works.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

from agent_framework import FunctionTool

from codeact_app.monty.analysis.call_check import ToolCall, literal
from codeact_app.monty.analysis.check_worker import CheckWorker
from codeact_app.monty.schema import stubs
from codeact_app.monty.schema.shapes import ANY, Shape, union
from codeact_app.monty.source import syntax
from codeact_app.monty.source.script import Script

MAX_CHARACTERS = 20_000  # Inference is worse than linear. Longer scripts have only their literals checked.

_REVEALED = re.compile(r"Revealed type: `tuple\[Literal\[(\d+)\], (.*)\]`", re.DOTALL)
# After one of these, a variable may hold something other than what the type checker believes.
_BROKEN_BELIEFS = {
    "invalid-argument-type",
    "invalid-assignment",
    "no-matching-overload",
    "unsupported-operator",
}
_MUTATORS = {"add", "append", "appendleft", "extend", "insert", "setdefault", "update"}


def infer(
    worker: CheckWorker,
    script: Script,
    calls: list[ToolCall],
    tools: Mapping[str, FunctionTool],
    expressions: list[ast.expr],
) -> dict[ast.expr, Shape]:
    if len(script.code) > MAX_CHARACTERS or _changes_unseen(script):
        return {}
    names = {name: f"_tool_{index}_" for index, name in enumerate({call.name: None for call in calls})}
    declarations = [stubs.declare(tools[name], alias) for name, alias in names.items()]
    try:
        source = _probed_source(script, calls, names, expressions)
    except (RecursionError, ValueError):
        return {}
    findings = worker.type_findings("\n".join([stubs.PRELUDE, *declarations, source]))
    if any(finding["code"] in _BROKEN_BELIEFS for finding in findings):
        return {}
    revealed = filter(None, (_REVEALED.fullmatch(finding["message"]) for finding in findings))
    return {expressions[int(found[1])]: _read_type(found[2]) for found in revealed}


def _changes_unseen(script: Script) -> bool:
    """The type checker assumes that a container keeps the kind of items that it began with."""
    if script.shared or any(
        name.id in ("eval", "exec", "setattr", "reveal_type") for name in script.all(ast.Name)
    ):
        return True
    parts: list[ast.Attribute | ast.Subscript] = [*script.all(ast.Attribute), *script.all(ast.Subscript)]
    for node in parts:
        if isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in _MUTATORS:
            bindings = script.bindings(node.value) if isinstance(node.value, ast.Name) else None
            if not bindings or not all(b.kind == "value" and _is_empty(b.source) for b in bindings):
                return True
    return False


def _is_empty(node: ast.AST) -> bool:
    return isinstance(node, ast.List | ast.Dict) and not (
        node.elts if isinstance(node, ast.List) else node.keys
    )


def _probed_source(
    script: Script, calls: list[ToolCall], names: dict[str, str], expressions: list[ast.expr]
) -> str:
    """The script with each call pointed at its stub, and each expression in a numbered `reveal_type`."""
    swaps: dict[ast.AST, ast.expr] = {call.node.func: ast.Name(names[call.name]) for call in calls}
    numbers: dict[ast.AST, int] = {node: index for index, node in enumerate(expressions)}

    def copy(node: Any) -> Any:
        if isinstance(node, list):
            return [copy(item) for item in node]
        if not isinstance(node, ast.AST) or not node._fields:
            return node
        # Monty ignores annotations, so a value need not be what its annotation says.
        if isinstance(node, ast.AnnAssign):
            return copy(ast.Assign([node.target], node.value, None)) if node.value else ast.Pass()
        twin: Any = swaps.get(node) or type(node)(
            *[
                None if name in ("annotation", "returns") else copy(getattr(node, name))
                for name in node._fields
            ],
            **({"lineno": 0} if node._attributes else {}),
        )
        if node not in numbers:
            return twin
        return ast.Call(ast.Name("reveal_type"), [ast.Tuple([ast.Constant(numbers[node]), twin])], [])

    return ast.unparse(ast.Module(copy(_bearing_on(expressions, script)), []))


def _bearing_on(expressions: list[ast.expr], script: Script) -> list[ast.stmt]:
    """What follows the last expression cannot change its type, unless it is in a function that runs later."""
    last = max(expression.lineno for expression in expressions)
    functions: list[Any] = script.all(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
    if any(function.lineno <= last for function in functions):
        return script.body
    return [statement for statement in script.body if statement.lineno <= last]


def _read_type(text: str) -> Shape:
    try:
        match syntax.parse(text.replace("float*", "float")):
            case [ast.Expr(annotation)]:
                return _shape(annotation)
    except (SyntaxError, ValueError):  # Not all types are printed as Python.
        pass
    return ANY


def _shape(node: ast.expr) -> Shape:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            return union([_shape(left), _shape(right)])
        case ast.Constant(None):
            return literal(None)
        case ast.Name("str" | "LiteralString"):
            return Shape("str")
        case ast.Name("int" | "float" | "bool" as kind):
            return Shape(kind)
        case ast.Name(name) if name.startswith("_Result_"):
            return Shape("dict", (ANY, ANY))
        case ast.Subscript(ast.Name("Literal"), values):
            items = values.elts if isinstance(values, ast.Tuple) else [values]
            return union(literal(ast.literal_eval(item)) for item in items)
        case ast.Subscript(ast.Name("list" | "set" as kind), item):
            return Shape(kind, (_shape(item),))
        case ast.Subscript(ast.Name("dict")):
            return Shape("dict", (ANY, ANY))
    return ANY
