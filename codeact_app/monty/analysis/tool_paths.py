"""The paths that a script's text gives to tools which read or write files."""

import ast
from collections.abc import Iterator

from codeact_app.monty.analysis.patterns import COMPUTED, Patterns, Tracer
from codeact_app.monty.schema.paths import FORMATS, PathEffect, part_of, path_effects
from codeact_app.monty.schema.shapes import Shape

Found = Iterator[tuple[PathEffect, Patterns]]


def paths_given(call: ast.Call, parameters: Shape, tracer: Tracer) -> Found:
    keys = [None if keyword.arg is None else ast.Constant(keyword.arg) for keyword in call.keywords]
    arguments = ast.Dict(list(keys), [keyword.value for keyword in call.keywords])
    return _paths(arguments, parameters, tracer, set())


def _paths(node: ast.expr, shape: Shape, tracer: Tracer, seen: set[tuple[ast.expr, Shape]]) -> Found:
    if (node, shape) in seen:
        return
    seen.add((node, shape))
    match node:
        case ast.Name() if source := _source(node, tracer):
            yield from _paths(source, shape, tracer, seen)
        case ast.Call(ast.Name() as function) if result := _result(function, tracer):
            yield from _paths(result, shape, tracer, seen)
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                name = key.value if isinstance(key, ast.Constant) else None
                for part in [shape] if key is None else part_of(shape, name):
                    yield from _paths(value, part, tracer, seen)
        case ast.DictComp(value=value):
            for part in part_of(shape, None):
                yield from _paths(value, part, tracer, seen)
        case ast.List() | ast.Tuple() | ast.ListComp():
            for part in part_of(shape, ...):
                for item in [node.elt] if isinstance(node, ast.ListComp) else node.elts:
                    yield from _paths(item, part, tracer, seen)
        case _ if not _is_content(node, shape):
            is_path = any(option.format in FORMATS for option in shape.options)
            for effect in path_effects(shape):
                yield effect, tracer.values(node) if is_path else COMPUTED


def _source(name: ast.Name, tracer: Tracer) -> ast.expr | None:
    """The one value that a name was set to. A dict that may have gained entries since is not followed."""
    bindings = tracer.script.bindings(name) or []
    if len(bindings) != 1 or bindings[0].kind != "value":
        return None
    source = bindings[0].source
    return None if isinstance(source, ast.Dict) and tracer.is_changed(name.id) else source


def _result(name: ast.Name, tracer: Tracer) -> ast.expr | None:
    """What a function of the script returns, if that is one expression."""
    bindings = tracer.script.bindings(name) or []
    if len(bindings) != 1 or not isinstance(function := bindings[0].source, ast.FunctionDef):
        return None
    results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    return results[0] if len(results) == 1 and bindings[0].kind == "definition" else None


def _is_content(node: ast.expr, shape: Shape) -> bool:
    """Whether this is plainly rows or bytes, given where either those or a path would do."""
    if isinstance(node, ast.Constant):
        return not isinstance(node.value, str)
    if not any(option.kind != "None" and not path_effects(option) for option in shape.options):
        return False
    match node:
        case ast.Await() | ast.Subscript(slice=ast.Constant("rows" | "data")):
            return True
        case ast.Call(ast.Attribute(attr="read_bytes" | "encode") | ast.Name("list" | "sorted")):
            return True
    return False
