"""Facts about a whole script that decide which rules it needs."""

import ast
import builtins
import re
from functools import cached_property
from typing import Any

from codeact_app.monty.compat import library
from codeact_app.monty.source.script import Script

EXCEPTIONS = frozenset(
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException)
)
_EXCEPTION_BASE = re.compile(r"(Error|Exception|Warning|Exit|Interrupt|Iteration)\b")
_DESCRIPTOR = re.compile(r"(property|classmethod|setter)$")

# These stop the script until the host has answered, which Monty cannot do in the middle of a built-in.
_WAITING_ORIGINS = re.compile(r"open$|os\.|time\.sleep$|asyncio\.|call_tool$")
_WAITING_METHODS = frozenset(
    """__dict__ exists glob is_dir is_file is_symlink iterdir mkdir open read read_bytes read_text readline
    readlines rename resolve rglob rmdir stat touch unlink write write_bytes write_text writerow""".split()
)


class Traits:
    """The classes of the library that a script uses count as its own."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self.origins = script.origins
        self.provided: dict[Any, library.Member] = {
            node: member for node, origin in self.origins.items() if (member := library.find(origin))
        }
        added = {member for member in self.provided.values() if not member.replaces_montys}
        # The `str` of `class Status(str, Enum)`.
        self.enum_mixins = [
            owner.bases[0]
            for owner in script.all(ast.ClassDef)
            if [*map(self.origins.get, owner.bases)] in (["str", "enum.Enum"], ["int", "enum.Enum"])
        ]
        self.mixed_enums = bool(self.enum_mixins) or any(
            each.name in ("IntEnum", "StrEnum") for each in added
        )
        if self.mixed_enums:
            added.add(library.file("enum").members["_Mixed"])
        used = {part for member in added for part in library.parts_of(member)}
        self.classes = [*script.all(ast.ClassDef), *(part for part in used if isinstance(part, ast.ClassDef))]
        methods = [each for owner in self.classes for each in owner.body if isinstance(each, ast.FunctionDef)]
        self.methods = {method.name for method in methods}
        # Attributes that are more than a value looked up on the object.
        self.computed = {
            method.name
            for method in methods
            if any(_DESCRIPTOR.search(ast.unparse(decorator)) for decorator in method.decorator_list)
            or "typing.NamedTuple" in map(script.origin, getattr(script.parent.get(method), "bases", ()))
        } | {node.attr for node in script.all(ast.Attribute) if self._is_set_on_function(node)}
        self.truth = not self.methods.isdisjoint(("__bool__", "__len__"))
        self.ordering = not self.methods.isdisjoint(("__lt__", "__le__", "__gt__", "__ge__")) or any(
            keyword.arg == "order" for keyword in script.all(ast.keyword) if self._is_of_dataclass(keyword)
        )
        self.imports = script.imports
        self.zones = "zoneinfo" in self.imports
        # Built-in exceptions that may be given something other than one string, which is all Monty's hold.
        self.rich_exceptions = [call for call in script.all(ast.Call) if self._is_rich_exception(call)]
        self.exceptions = bool(self.rich_exceptions) or any(
            _EXCEPTION_BASE.search(ast.unparse(base)) for owner in self.classes for base in owner.bases
        )

    def _is_of_dataclass(self, keyword: ast.keyword) -> bool:
        call = self._script.parent[keyword]
        return isinstance(call, ast.Call) and self._script.origin(call.func) == "dataclasses.dataclass"

    def _is_set_on_function(self, node: ast.Attribute) -> bool:
        if not isinstance(node.ctx, ast.Store) or not isinstance(node.value, ast.Name):
            return False
        return any(
            binding.kind == "definition" and not isinstance(binding.source, ast.ClassDef)
            for binding in self._script.bindings(node.value) or ()
        )

    def _is_rich_exception(self, call: ast.Call) -> bool:
        match call.args if self.origins.get(call.func) in EXCEPTIONS else []:
            case [] | [ast.Constant(str())] | [ast.JoinedStr()]:
                return False
        return True

    @cached_property
    def waiting(self) -> set[ast.AST]:
        """The nodes that may use a file, a tool or a host function, directly or through a function."""
        names: set[str] = set()
        found: set[ast.AST] = set()
        pending: list[Any] = [
            node for node in {*self.origins, *self._script.all(ast.Attribute)} if self._waits(node)
        ]
        while pending:
            node = pending.pop()
            if node is None or node in found:
                continue
            found.add(node)
            pending.append(self._script.parent[node])
            match node:
                case (
                    ast.FunctionDef(name)
                    | ast.AsyncFunctionDef(name)
                    | ast.ClassDef(name)
                    | ast.Assign([ast.Name(name)], ast.Lambda())
                ) if name not in names:
                    names.add(name)
                    pending += self._script.mentions(name)
        return found

    def _waits(self, node: ast.Name | ast.Attribute) -> bool:
        origin = self.origins.get(node, "")
        if (member := self.provided.get(node)) and origin not in ("str", "bytes") and member.module != "re":
            return library.may_wait(member)
        if isinstance(node, ast.Attribute) and node.attr in _WAITING_METHODS:
            return True
        is_tool = isinstance(node, ast.Name) and node.id not in self._script.bound
        return bool(_WAITING_ORIGINS.match(origin)) or (is_tool and not hasattr(builtins, origin))
