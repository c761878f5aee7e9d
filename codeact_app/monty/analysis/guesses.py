"""The types that are plain to see. Where they all fit, the type checker need not be asked.

A guess never rejects a script. A wrong one only leaves a fault for the call's own validation to find.
"""

import ast
from collections.abc import Mapping

from agent_framework import FunctionTool

from codeact_app.monty.analysis.call_check import literal
from codeact_app.monty.schema import signatures
from codeact_app.monty.schema.shapes import Shape, union
from codeact_app.monty.source.script import Script

_MAX_STEPS = 8
_RESULTS = {
    **dict.fromkeys(("len", "int", "round", "sum", "float", "math"), Shape("float")),
    **dict.fromkeys(("str", "repr", "json.dumps"), Shape("str")),
}


def guess(node: ast.AST, script: Script, tools: Mapping[str, FunctionTool]) -> Shape | None:
    """A name has the types of all the values that may reach it, as a running total has in a loop."""
    sources, shapes = [node], []
    for source in sources:  # It grows by what its names stand for.
        if len(sources) > _MAX_STEPS:
            return None
        if isinstance(source, ast.Name):
            bindings = script.bindings(source)
            if not bindings or any(binding.kind != "value" for binding in bindings):
                return None
            sources += [binding.source for binding in bindings]
        elif shape := _of_expression(source, script, tools):
            shapes.append(shape)
        else:
            return None
    return union(shapes)


def _of_expression(node: ast.AST, script: Script, tools: Mapping[str, FunctionTool]) -> Shape | None:
    match node:
        case ast.Constant(value):
            return literal(value)
        case ast.JoinedStr():
            return Shape("str")
        case ast.Await(ast.Call(function)) if (name := script.origin(function) or "") in tools:
            return signatures.returns(tools[name])
        case ast.Call(function):
            name = script.origin(function) or ""
            return _RESULTS.get("math" if name.startswith("math.") else name)
    return None
