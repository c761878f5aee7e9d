"""Files, tools and host functions in places where Monty cannot stop the script to wait for them."""

import ast
import re
from collections.abc import Collection, Iterator
from typing import Any

from codeact_app.monty.compat import library
from codeact_app.monty.source.script import Script

_WAITS = re.compile(
    r"open|time\.sleep|call_tool|os\.(listdir|makedirs|mkdir|remove|rename|stat|walk)"
    r"|os\.path\.(exists|getmtime|getsize|isdir|isfile)"
)
_PATH_METHODS = frozenset("exists is_dir is_file iterdir read_bytes read_text stat write_text".split())
# Special methods that Monty calls from inside an operator or a built-in.
_CALLED_FROM_INSIDE = re.compile(
    r"__(str|repr|eq|hash|[gs]etitem|contains|r?(add|sub|mul|truediv)|neg|abs|int|float|new|post_init)__"
)
# These call a function, or take from an iterator, from inside themselves. The library has the others.
_TAKE_CODE = re.compile(
    r"itertools\.(?!(chain|islice|batched|takewhile|repeat)\b)\w+|bisect\.\w+|collections\.defaultdict"
    r"|dataclasses\.field"
)


def stuck(script: Script, tools: Collection[str]) -> Iterator[ast.AST]:
    """The uses that would raise once they were reached. Those that only may are left to the run."""
    places = [*_places(script)]
    if not places:
        return
    functions = {function.name: function for function in script.all(ast.FunctionDef)}
    seen: set[ast.AST] = set()
    for place in places:  # It grows by the functions that these use.
        for node in ast.walk(place):
            if node in seen or node not in script.place:
                continue
            seen.add(node)
            if _waits(script, node, tools):
                yield node
            elif (name := _own_function(node)) in functions and script.bound[name] == 1:
                places.append(functions.pop(name))


def _places(script: Script) -> Iterator[ast.AST]:
    for method in script.all(ast.FunctionDef):
        if _CALLED_FROM_INSIDE.fullmatch(method.name):
            yield method
    for call in script.all(ast.Call):
        if _TAKE_CODE.fullmatch(script.origin(call.func) or ""):
            for given in [*call.args, *(keyword.value for keyword in call.keywords)]:
                yield from _run_later(script, given)


def _run_later(script: Script, given: ast.expr) -> list[Any]:
    """The parts of an argument that run inside the function that it is given to."""
    match given:
        case ast.Lambda() | ast.Name() | ast.Attribute(ast.Name() | ast.Attribute()):
            return [given]
        case ast.GeneratorExp(element, loops):
            return [element, *(test for loop in loops for test in loop.ifs)]
        case ast.Call(function, [code, *_]) if script.origin(function) in ("map", "filter"):
            return _run_later(script, code)
    return []


def _own_function(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("self"), name):
            return name
    return ""


def _waits(script: Script, node: ast.AST, tools: Collection[str]) -> bool:
    origin = script.origin(node) or ""
    if origin in tools or _WAITS.fullmatch(origin):
        return True
    if member := library.find(origin):
        return library.always_waits(member)
    name = node.attr if isinstance(node, ast.Attribute) and script.called_at(node) else ""
    return name in _PATH_METHODS and name not in script.bound
