"""Imports, names and features that are certain to fail in Monty, or that it would ignore."""

import ast
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Any

from codeact_app.monty.analysis.diagnostics import Diagnostic, with_hint
from codeact_app.monty.analysis.surface import Surface
from codeact_app.monty.analysis.waiting import stuck
from codeact_app.monty.compat import library
from codeact_app.monty.compat.language import GAPS, MODULES, PACKAGES, PROVIDED_NAMES
from codeact_app.monty.compat.rewrite.traits import EXCEPTIONS
from codeact_app.monty.compat.translation import needs_rewriting
from codeact_app.monty.fs.safe_files import UnsafeFile, open_regular
from codeact_app.monty.schema.stubs import callable_name
from codeact_app.monty.source.script import Binding, Script, argument

_MOST_READ = 200_000  # Bytes of a mounted module.
_MODULE_NAMES = {"__annotations__", "__debug__", "__doc__", "__file__", "__name__", "__package__", "__spec__"}


def at(node: Any, message: str) -> Diagnostic:
    return Diagnostic(node.lineno, node.col_offset + 1, message)


def _is_handled(script: Script, node: ast.AST, *errors: str) -> bool:
    """Whether a script expects this very failure. Under `except Exception`, it would only go unnoticed."""
    return not script.place[node].caught.isdisjoint(errors)


def _imports(script: Script) -> list[tuple[Any, str]]:
    plain: list[Any] = [(node, alias.name) for node in script.all(ast.Import) for alias in node.names]
    return plain + [(node, node.module) for node in script.all(ast.ImportFrom) if node.module != "__future__"]


def import_faults(script: Script, mounts: Sequence[Any], surface: Surface) -> Iterator[Diagnostic]:
    for node, module in _imports(script):
        if module and module not in MODULES and (fault := needs_rewriting(_mounted_source(module, mounts))):
            yield at(node, f"`{module}` cannot be imported. {fault}")
        expected = _is_handled(
            script, node, "ImportError", "ModuleNotFoundError", "Exception", "BaseException"
        )
        if expected or _is_for_type_checkers(script, node):
            continue
        if getattr(node, "level", 0):
            yield at(node, "ImportError: a script cannot make a relative import")
        elif not surface.has_module(module):
            if not _may_be_mounted(module.partition(".")[0], script.code, mounts):
                yield at(node, with_hint(f"ModuleNotFoundError: No module named {module!r}"))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if alias.name != "*" and not surface.has_member(module, alias.name):
                    yield at(
                        node, with_hint(f"ImportError: cannot import name {alias.name!r} from {module!r}")
                    )


def member_faults(script: Script, surface: Surface) -> Iterator[Diagnostic]:
    modules = frozenset({"asyncio", *(module for _, module in _imports(script) if module)})
    packages = MODULES | PACKAGES
    is_only_read = cache(partial(_is_only_read, script))
    # What a mounted module's objects have cannot be known.
    all_known = modules <= packages and "*" not in script.bound
    for node in script.all(ast.Attribute):
        if _is_handled(script, node, "AttributeError"):
            continue
        maker = _maker_of(script, node.value)
        if not isinstance(node.ctx, ast.Load):
            if maker in EXCEPTIONS and node.attr[0] != "_":
                yield at(node, "A built-in exception cannot be given attributes. Derive a class from it.")
            continue
        module = script.origin(node.value) or ""
        if module in packages and (module == "asyncio" or not _is_free(script, node.value)):
            if not _is_guarded(script, node) and not surface.has_member(module, node.attr):
                yield at(node, with_hint(f"AttributeError: module {module!r} has no attribute {node.attr!r}"))
            elif f"{module}.{node.attr}" in ("os.environ", "os.getenv"):
                yield at(node, with_hint(f"RuntimeError: 'os.{node.attr}' is not supported"))
        elif surface.lacks_on(maker, node.attr) or (
            all_known
            and node.attr not in script.bound
            and surface.lacks_attribute(node.attr, modules)
            and is_only_read(node.attr)
        ):
            yield at(node, f"AttributeError: Monty has no `.{node.attr}`. Do without it.")


def _maker_of(script: Script, node: ast.expr) -> str:
    """The function whose result this certainly is. For an item of its result, that and `[]`."""
    match script.bindings(node) if isinstance(node, ast.Name) else node:
        case ast.Call(function) | [Binding("value", ast.Call(function))]:
            return script.origin(function) or ""
        case [Binding("item", ast.Call(function))]:
            return f"{script.origin(function)}[]"
    return ""


def _is_only_read(script: Script, name: str) -> bool:
    """Any other mention, such as in a named tuple's fields, may be what gives an object the attribute."""
    reads = [node for node in script.mentions(name) if isinstance(node.ctx, ast.Load)]
    return len(re.findall(rf"\b{name}\b", script.code)) <= len(reads)


def _is_free(script: Script, node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and script.bindings(node) == []


def _conditions(script: Script, node: ast.AST) -> Iterator[ast.AST]:
    """The tests that decide whether this runs."""
    child, parent = node, script.parent[node]
    while parent is not None:
        if isinstance(parent, ast.If | ast.IfExp) and child is not parent.test:
            yield parent.test
        child, parent = parent, script.parent[parent]


def _is_guarded(script: Script, node: ast.AST) -> bool:
    """Whether the script first asks what this Python has."""
    return any(re.search(r"hasattr|version|platform", ast.dump(test)) for test in _conditions(script, node))


def _is_for_type_checkers(script: Script, node: ast.AST) -> bool:
    return any(script.origin(test) == "typing.TYPE_CHECKING" for test in _conditions(script, node))


def _mounted_source(module: str, mounts: Sequence[Any]) -> str:
    stem = module.replace(".", "/")
    for folder in [Path(mount.host_path) for mount in mounts if hasattr(mount, "host_path")]:
        for name in (f"{stem}.py", f"{stem}/__init__.py"):
            with suppress(OSError, UnsafeFile), open_regular(folder, name) as file:
                return file.read(_MOST_READ).decode(errors="replace")
    return ""


def _may_be_mounted(name: str, code: str, mounts: Sequence[Any]) -> bool:
    if name in MODULES or not mounts:
        return False
    if f"{name}.py" in code or "__init__.py" in code or "chdir" in code:  # The script may write or find it.
        return True
    folders = [Path(mount.host_path) for mount in mounts if hasattr(mount, "host_path")]
    return len(folders) < len(mounts) or any(
        os.path.exists(folder / file) for folder in folders for file in (f"{name}.py", f"{name}/__init__.py")
    )


def name_faults(script: Script, tool_names: Collection[str], surface: Surface) -> Iterator[Diagnostic]:
    names = [name for name in script.all(ast.Name) if not script.has_run(name)]
    if "*" in script.bound or any(name.id in ("exec", "eval") for name in names):
        return
    for name in names:
        if name.id in script.bound or name.id in PROVIDED_NAMES or name.id in _MODULE_NAMES:
            continue
        if (name.id in tool_names and callable_name(name.id)) or surface.has_builtin(name.id):
            continue
        call = script.called_at(name)
        if call and isinstance(script.parent[call], ast.Await) and not _is_handled(script, name, "NameError"):
            yield at(name, f"NameError: name {name.id!r} is not defined. {tool_advice(name.id, tool_names)}")
        elif not _is_handled(script, name, "NameError") and not _is_guarded(script, name):
            yield at(name, with_hint(f"NameError: name {name.id!r} is not defined"))


def tool_advice(name: str, tool_names: Collection[str]) -> str:
    if close := get_close_matches(name[:100], tool_names, n=1):
        return f"Did you mean the tool {close[0]!r}?"
    return f"The tools are: {', '.join(list(tool_names)[:50])}." if tool_names else "There are no tools."


def feature_faults(script: Script, tool_names: Collection[str], surface: Surface) -> Iterator[Diagnostic]:
    for node in stuck(script, tool_names):
        yield at(node, f"`{ast.unparse(node)[-100:]}` needs the host. {GAPS['waiting'].hint}")
    for method in script.all(ast.FunctionDef):
        if isinstance(script.parent[method], ast.ClassDef) and surface.ignores_special_method(method.name):
            yield at(method, f"Monty never calls `{method.name}`. Use a method with an ordinary name.")
    for call in script.all(ast.Call):
        origin = script.origin(call.func) or ""
        if origin == "open" and "+" in str(getattr(argument(call, 1, "mode"), "value", "")):
            yield at(call, GAPS["file mode"].hint)
        elif (
            getattr(call.func, "attr", "") == "cancel"
            and script.mentions("create_task")
            and "cancel" not in script.bound
        ):
            yield at(
                call, "A task cannot be cancelled. Have it end by itself, as on a sentinel in its queue."
            )
        elif origin in ("eval", "exec") and isinstance(text := getattr(argument(call, 0), "value", 0), str):
            if fault := needs_rewriting(text):
                yield at(call, fault)
        elif origin.startswith("re.") and isinstance(getattr(argument(call, 0), "value", None), bytes):
            yield at(call, "Monty has no patterns on bytes. Decode them first, as `latin-1` if need be.")
        elif call.keywords and (origin.rpartition(".")[0] in MODULES or surface.has_builtin(origin)):
            for keyword in _refused_keywords(origin, call, surface):
                yield at(call, f"TypeError: `{origin}` takes no `{keyword}=` here.")


def _refused_keywords(origin: str, call: ast.Call, surface: Surface) -> list[str]:
    given = [keyword.arg for keyword in call.keywords if keyword.arg]
    if member := library.find(origin):
        named, takes_others = library.keywords_of(member)
        given = [keyword for keyword in given if keyword not in named]
        if not takes_others or not member.replaces_montys:  # Or else it hands them on to Monty's.
            return [] if takes_others else given
    return [keyword for keyword in given if surface.refuses_keyword(origin, len(call.args), keyword)]
