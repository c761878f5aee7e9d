"""Tool calls with wrong names or types."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agent_framework import FunctionTool

from codeact_app.monty.analysis.diagnostics import Diagnostic
from codeact_app.monty.analysis.mismatch import Comparison
from codeact_app.monty.analysis.unsupported import at, tool_advice
from codeact_app.monty.schema import signatures
from codeact_app.monty.schema.rendering import BASE64_KEY
from codeact_app.monty.schema.shapes import ANY, Shape
from codeact_app.monty.schema.stubs import callable_name
from codeact_app.monty.source.script import Script


@dataclass(frozen=True, slots=True)
class ToolCall:
    node: ast.Call
    name: str
    positional: list[ast.expr]


def find_calls(script: Script, tools: Mapping[str, FunctionTool]) -> list[ToolCall]:
    calls = []
    for node in script.all(ast.Call):
        origin = script.origin(node.func) or ""
        if origin == "call_tool":
            match node.args:
                case [ast.Constant(str(name)), *rest]:
                    calls.append(ToolCall(node, name, rest))
        elif origin in tools and callable_name(origin):
            calls.append(ToolCall(node, origin, node.args))
    return calls


class CallChecker:
    """Arguments that are not literals gather in `opaque`, and have a shape only if it is `inferred`."""

    def __init__(self, tools: Mapping[str, FunctionTool], inferred: Mapping[ast.expr, Shape]) -> None:
        self.tools = tools
        self.inferred = inferred
        self.opaque: list[ast.expr] = []

    def faults(self, call: ToolCall) -> Iterator[Diagnostic]:
        if call.name not in self.tools:
            yield at(call.node, f"There is no tool named {call.name!r}. {tool_advice(call.name, self.tools)}")
            return
        wanted = signatures.parameters(self.tools[call.name])
        if any(not isinstance(value, ast.Starred) for value in call.positional):
            example = ", ".join(f"{name}=..." for name in wanted.fields)
            yield at(
                call.node, f"TypeError: {call.name} takes keyword arguments only: {call.name}({example})"
            )
            return
        keywords = call.node.keywords
        fields = {keyword.arg: self.shape(keyword.value) for keyword in keywords if keyword.arg}
        given = Shape("record", fields=fields, closed=len(fields) == len(keywords))
        for problem in Comparison().record_problems(given, wanted):
            yield at(call.node, f"TypeError: Invalid arguments for {call.name}: {problem}")

    def shape(self, node: ast.expr) -> Shape:
        match node:
            case ast.Constant(value):
                return literal(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
                return literal(-value)
            case ast.JoinedStr():
                return Shape("str")
            case ast.List(items) | ast.Tuple(items) if not any(isinstance(i, ast.Starred) for i in items):
                return Shape("fixed", tuple(map(self.shape, items)), name=type(node).__name__.lower())
            case ast.Dict(keys, values):
                fields = {
                    key.value: self.shape(value)
                    for key, value in zip(keys, values, strict=True)
                    if isinstance(key, ast.Constant) and isinstance(key.value, str)
                }
                if len(fields) == len(keys) and BASE64_KEY not in fields:
                    return Shape("record", fields=fields, required=frozenset(fields), closed=True)
                return ANY
        self.opaque.append(node)
        return self.inferred.get(node, ANY)


def literal(value: object) -> Shape:
    printable = (
        value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 1e99)
    )
    return Shape("literal", values=(value,)) if printable else ANY
