"""An index of `sandbox/`, the Python that is loaded into Monty to stand in for what it lacks.

sandbox/*.py          what rewritten code calls; a built-in's name, or that name and `_`, stands for it
sandbox/methods/*.py  methods and attributes of built-in types
sandbox/modules/*.py  modules, or additions to Monty's; `urllib_parse.py` is `urllib.parse`
"""

import ast
import builtins
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from codeact_app.monty.compat.language import LIBRARY_MODULES, MONTY_MODULES
from codeact_app.monty.compat.pythons_own import PYTHONS
from codeact_app.monty.source import syntax

NAMESPACE = "_py_"  # In the sandbox, each loaded file is an attribute of this.
PACKAGE = f"{__package__}.sandbox"
FOLDER = Path(__file__).with_name("sandbox")
# The special attributes that the rewrite or the library gives to objects that lack them in Monty.
_SPECIAL = set(
    "__class__ __contains__ __dict__ __doc__ __enter__ __exit__ __getitem__ __iter__ __len__ __next__".split()
)


@dataclass(frozen=True, slots=True)
class Member:
    module: str  # The file's key, such as `urllib_parse` or `methods_text`.
    name: str
    definition: ast.stmt
    replaces_montys: bool  # Monty has one too, which is faster and often right.

    @property
    def reference(self) -> str:
        return f"{NAMESPACE}.{self.module}.{self.name}"


@dataclass(frozen=True, slots=True)
class File:
    source: str
    members: dict[str, Member]
    imported: dict[str, tuple[str, str]]  # The file and name behind each name from another file.


def key_of(dotted: str) -> str:
    """A file's key, from its name in an import of the library's own or a script's."""
    return dotted.removeprefix(f"{PACKAGE}.").removeprefix("modules.").replace(".", "_")


@cache
def _paths() -> dict[str, Path]:
    return {
        key_of(".".join(path.relative_to(FOLDER).with_suffix("").parts)): path
        for path in sorted(FOLDER.rglob("[!_]*.py"))
    }


def exists(key: str) -> bool:
    return key in _paths() or key.replace("_", ".") in PYTHONS


def _source(key: str) -> str:
    """The file's text, if there is one, and a line for each function that only calls Python's own."""
    source = _paths()[key].read_text(encoding="utf-8") if key in _paths() else ""
    module = key.replace("_", ".")
    names = [name for name in PYTHONS.get(module, ()) if not re.search(rf"(?m)^(def )?{name}\b", source)]
    lines = [f"{name} = hosted('{module}.{name}')" for name in names]
    return "\n".join([source, f"from {PACKAGE}.bridge import hosted", *lines]) if names else source


@cache
def file(key: str) -> File:
    source = _source(key)
    members: dict[str, Member] = {}
    imported: dict[str, tuple[str, str]] = {}
    for node in syntax.parse(source):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE):
            imported |= {
                each.asname or each.name: (key_of(node.module or ""), each.name) for each in node.names
            }
        marks = [*getattr(node, "decorator_list", ()), getattr(getattr(node, "value", None), "func", None)]
        replaces = any(getattr(each, "id", "") == "replaces_montys" for each in marks)
        for name in _defined_by(node):
            members[name] = Member(key, name, node, replaces)
    return File(source, members, imported)


def _defined_by(node: Any) -> list[str]:
    if hasattr(node, "name"):
        return [node.name]
    targets = getattr(node, "targets", [node.target] if isinstance(node, ast.AnnAssign) else [])
    return [name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)]


@cache
def _members_in(folder: str) -> dict[str, Member]:
    return {
        name.removesuffix("_"): member
        for key, path in _paths().items()
        if path.parent.name == folder
        for name, member in file(key).members.items()
        if not name.startswith("_")
    }


def adds_module(dotted: str) -> bool:
    """Whether this is a module that Monty does not have at all."""
    return dotted in LIBRARY_MODULES and dotted not in MONTY_MODULES


def members(module: str) -> list[str]:
    """Those of one of `LIBRARY_MODULES` that Monty lacks."""
    listed = file(key_of(module)).members.items()
    return [name for name, member in listed if name[0] != "_" and not member.replaces_montys]


@lru_cache(maxsize=4096)
def find(origin: str) -> Member | None:
    """What stands for a built-in such as `callable`, or for a member of a module such as `re.sub`."""
    module, _, name = origin.rpartition(".")
    if not module:
        is_builtin = hasattr(builtins, name) or name in ("exit", "quit")
        return _members_in("sandbox").get(name) if is_builtin else None
    return file(key_of(module)).members.get(name) if module in LIBRARY_MODULES and name[0] != "_" else None


def method(name: str) -> Member | None:
    return _members_in("methods").get(name)


def reference(origin: str) -> str | None:
    """The expression that an import of this module or member becomes, if Monty lacks it."""
    if adds_module(origin):
        return f"{NAMESPACE}.{key_of(origin)}"
    member = find(origin)
    return member.reference if member and not member.replaces_montys else None


@cache
def _reached(member: Member) -> frozenset[Member]:
    """A member, and all in the library that it uses."""
    found = [member]
    for each in found:
        own = file(each.module)
        for node in ast.walk(each.definition):
            if isinstance(node, ast.Name):
                key, name = own.imported.get(node.id, (each.module, node.id))
                if (used := file(key).members.get(name)) and used not in found:
                    found.append(used)
    return frozenset(found)


def parts_of(member: Member) -> list[ast.stmt]:
    return [each.definition for each in _reached(member)]


def uses_files(member: Member) -> bool:
    return member.module in ("files", "methods_paths", "glob", "shutil") or member.reference.endswith(
        "Tree.parse"
    )


def may_wait(member: Member) -> bool:
    return uses_files(member) or any(each.name == "host" for each in _reached(member))


def always_waits(member: Member) -> bool:
    """Whether it is a function that needs a file or the host for nearly any call."""
    is_pythons = member.name in PYTHONS.get(member.module.replace("_", "."), ()) and member.module != "html"
    return not member.replaces_montys and (is_pythons or uses_files(member) or member.module == "pprint")


def keywords_of(member: Member) -> tuple[list[str], bool]:
    """The keywords that it names, and whether it may take others."""
    function: Any = member.definition
    if isinstance(function, ast.ClassDef):
        function = next((each for each in function.body if getattr(each, "name", "") == "__init__"), None)
    if not isinstance(function, ast.FunctionDef):
        return [], True
    return [each.arg for each in [*function.args.args, *function.args.kwonlyargs]], bool(function.args.kwarg)


@cache
def attributes(modules: frozenset[str]) -> frozenset[str]:
    """Every name that objects from these modules or the rest of the library may have as an attribute."""
    common = _words(key for key, path in _paths().items() if path.parent == FOLDER)
    return frozenset(_words(map(key_of, modules)) | {word for word in common if word[:2] != "__"} | _SPECIAL)


def _words(keys: Iterable[str]) -> set[str]:
    return {word for key in keys for word in re.findall(r"\w+", file(key).source)}
