"""Imports, names and features that are certain to fail in Monty."""

import ast
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from codeact_app.monty.analysis.diagnostics import Diagnostic, with_hint
from codeact_app.monty.compat.language import BUILTINS, GAPS, MODULES, PROVIDED_NAMES
from codeact_app.monty.schema.stubs import callable_name
from codeact_app.monty.source.script import Script, argument

_MODULE_NAMES = {"__annotations__", "__debug__", "__doc__", "__file__", "__name__", "__package__", "__spec__"}
_BUILTIN_TYPES = {"bytes": bytes, "dict": dict, "list": list, "set": set, "str": str}
_CONTAINERS = (ast.Dict, ast.DictComp, ast.List, ast.ListComp, ast.Set, ast.SetComp)
_CONTAINER_CALLS = {"dict", "list", "set", "collections.Counter", "collections.defaultdict"}


def at(node: Any, message: str) -> Diagnostic:
    return Diagnostic(node.lineno, node.col_offset + 1, message)


def _is_handled(script: Script, node: ast.AST, *errors: str) -> bool:
    """A script that catches the failure may work all the same."""
    return not script.place[node].caught.isdisjoint((*errors, "Exception", "BaseException"))


def import_faults(
    script: Script, mounts: Sequence[Any], lacks: Callable[[str, str], bool]
) -> Iterator[Diagnostic]:
    statements: list[Any] = script.all(ast.Import, ast.ImportFrom)
    for node in statements:
        if _is_handled(script, node, "ImportError", "ModuleNotFoundError") or _is_for_type_checkers(
            script, node
        ):
            continue
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        else:
            modules = [] if node.module == "__future__" else [node.module]
            for alias in node.names if node.module in MODULES else ():
                if alias.name != "*" and lacks(node.module, alias.name):
                    yield at(
                        node,
                        with_hint(f"ImportError: cannot import name {alias.name!r} from {node.module!r}"),
                    )
        for module in modules:
            if module not in MODULES and not _may_be_mounted(module.partition(".")[0], script.code, mounts):
                yield at(node, with_hint(f"ModuleNotFoundError: No module named {module!r}"))


def member_faults(script: Script, lacks: Callable[[str, str], bool]) -> Iterator[Diagnostic]:
    for node in script.all(ast.Attribute):
        module = script.origin(node.value) or ""
        if (
            module in MODULES
            and (module == "asyncio" or not _is_free(script, node.value))
            and isinstance(node.ctx, ast.Load)
            and not (_is_handled(script, node, "AttributeError") or _may_not_run(script, node))
            and lacks(module, node.attr)
        ):
            yield at(node, with_hint(f"AttributeError: module {module!r} has no attribute {node.attr!r}"))


def _is_free(script: Script, node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and script.bindings(node) == []


def _conditions(script: Script, node: ast.AST) -> Iterator[ast.AST]:
    """The tests, handlers and cases that decide whether this runs."""
    child, parent = node, script.parent[node]
    while parent is not None:
        if isinstance(parent, ast.If | ast.IfExp) and child is not parent.test:
            yield parent.test
        elif isinstance(parent, ast.ExceptHandler | ast.match_case):
            yield parent
        child, parent = parent, script.parent[parent]


def _may_not_run(script: Script, node: ast.AST) -> bool:
    return any(_conditions(script, node))


def _is_for_type_checkers(script: Script, node: ast.AST) -> bool:
    return any(script.origin(test) == "typing.TYPE_CHECKING" for test in _conditions(script, node))


def _may_be_mounted(name: str, code: str, mounts: Sequence[Any]) -> bool:
    if name in MODULES or not mounts:
        return False
    if f"{name}.py" in code or "__init__.py" in code or "chdir" in code:  # The script may write or find it.
        return True
    folders = [Path(mount.host_path) for mount in mounts if hasattr(mount, "host_path")]
    return len(folders) < len(mounts) or any(
        os.path.exists(folder / file) for folder in folders for file in (f"{name}.py", f"{name}/__init__.py")
    )


def name_faults(script: Script, tool_names: Collection[str]) -> Iterator[Diagnostic]:
    names = script.all(ast.Name)
    if "*" in script.bound or any(name.id in ("exec", "eval") for name in names):
        return
    for name in names:
        if (
            name.id in script.bound
            or name.id in BUILTINS
            or name.id in PROVIDED_NAMES
            or name.id in _MODULE_NAMES
        ):
            continue
        if name.id in tool_names and callable_name(name.id):
            continue
        call = script.called_at(name)
        if "NameError" in script.place[name].caught:
            continue
        # A misspelt tool is a fault even in a branch, or under an `except Exception` that would hide it.
        if call and isinstance(script.parent[call], ast.Await):
            yield at(name, f"NameError: name {name.id!r} is not defined. {tool_advice(name.id, tool_names)}")
        elif not _is_handled(script, name) and not _may_not_run(script, name):
            yield at(name, with_hint(f"NameError: name {name.id!r} is not defined"))


def tool_advice(name: str, tool_names: Collection[str]) -> str:
    if close := get_close_matches(name[:100], tool_names, n=1):
        return f"Did you mean the tool {close[0]!r}?"
    return f"The tools are: {', '.join(list(tool_names)[:50])}." if tool_names else "There are no tools."


def feature_faults(script: Script) -> Iterator[Diagnostic]:
    for node, gap in _gaps(script):
        if not _is_handled(script, node, "AttributeError", "NotImplementedError", "TypeError", "ValueError"):
            yield at(node, GAPS[gap].hint)


def _gaps(script: Script) -> Iterator[tuple[ast.AST, str]]:
    for definition in script.all(ast.ClassDef):
        if any(script.origin(base) in BUILTINS - {"object"} for base in definition.bases):
            yield definition, "subclass"
    for call in script.all(ast.Call):
        origin = script.origin(call.func)
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        if origin == "next" and isinstance(argument(call, 0), ast.GeneratorExp):
            yield call, "next"
        elif origin == "asyncio.gather" and "return_exceptions" in named:
            yield call, "gather keywords"
        elif origin == "open" and (gap := _open_gap(call)) and not _may_not_run(script, call):
            yield call, gap
        elif origin == "re.sub" and isinstance(argument(call, 1, "repl"), ast.Lambda):
            yield call, "replacement"
        elif _has_text_options(script, call):
            yield call, "text options"
        elif origin == "print" and "file" in named and _is_opened(script, named["file"]):
            yield call, "print file"
    for attribute in script.all(ast.Attribute):
        if not script.called_at(attribute) and _is_builtin_method(script, attribute):
            yield attribute, "method value"


def _open_gap(call: ast.Call) -> str | None:
    mode, encoding, errors = (
        given.value if isinstance(given := argument(call, position, name), ast.Constant) else None
        for position, name in ((1, "mode"), (3, "encoding"), (4, "errors"))
    )
    if set(str(mode)) & set("x+"):
        return "file mode"
    if encoding is not None and str(encoding).lower() not in ("utf-8", "utf8"):
        return "encoding"
    return None if errors is None else "text options"


def _has_text_options(script: Script, call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(_, "read_text" | "write_text" as method) if method not in script.bound:
            return any(keyword.arg in ("encoding", "errors", "newline") for keyword in call.keywords)
    return False


def _certain_value(script: Script, node: ast.AST) -> ast.AST | None:
    bindings = script.bindings(node) if isinstance(node, ast.Name) else None
    return bindings[0].source if bindings and len(bindings) == 1 and bindings[0].kind == "value" else None


def _is_opened(script: Script, node: ast.AST) -> bool:
    value = _certain_value(script, node) or node
    return isinstance(value, ast.Call) and script.origin(value.func) == "open"


def _is_builtin_method(script: Script, node: ast.Attribute) -> bool:
    if node.attr.startswith("_") or not any(hasattr(kind, node.attr) for kind in _BUILTIN_TYPES.values()):
        return False
    value = _certain_value(script, node.value)
    return (
        isinstance(value, _CONTAINERS)
        or (isinstance(value, ast.Call) and script.origin(value.func) in _CONTAINER_CALLS)
        or script.origin(node.value) == "str"
    )
