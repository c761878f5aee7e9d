"""Points built-ins, members of modules and methods at the library, where Monty's will not do."""

import ast
from functools import partial
from typing import Any

from codeact_app.monty.compat import library
from codeact_app.monty.compat.language import MODULES, PACKAGES
from codeact_app.monty.compat.rewrite.differences import BUILTIN_METHODS, TYPES_BY_NAME, Differences
from codeact_app.monty.compat.rewrite.plan import Plan, Unsupported, expression
from codeact_app.monty.compat.rewrite.traits import EXCEPTIONS, Traits

_FUNCTION_ATTRIBUTES = ("__name__", "__doc__")
_CANNOT_WAIT = ("__eq__", "__hash__", "__repr__", "__str__", "__getitem__", "__contains__")
_TAKE_A_ZONE = ("astimezone", "combine", "fromtimestamp", "now", "replace")


class Names:
    def __init__(self, plan: Plan, traits: Traits, differences: Differences, own_module: str) -> None:
        """`own_module` is the module whose additions are being translated: it must reach Monty's own."""
        self._plan = plan
        self._script = plan.script
        self._traits = traits
        self._differences = differences
        self._own_module = own_module

    def plan(self) -> None:
        for node, member in self._traits.provided.items():
            origin, call = self._traits.origins[node], self._script.called_at(node)
            is_tool = call and isinstance(self._script.parent[call], ast.Await) and origin.isidentifier()
            if (is_tool and origin != "anext") or member.module == self._own_module:
                continue
            if self._own_module and origin in ("getattr", "hasattr", "setattr"):  # It means the plain ones.
                continue
            if origin == "vars" and call and len(call.args) == 1:
                self._contents(call, call.args[0])
            elif not member.replaces_montys or self._differences.in_function(origin, node, call):
                self._plan.replace(node, member.reference)
                if call and library.uses_files(member):
                    self._plan.finish(node, _noting_line)
        names_functions = False
        for attribute in self._script.all(ast.Attribute):
            if attribute not in self._traits.provided:
                names_functions |= self._attribute(attribute) and attribute.attr in _FUNCTION_ATTRIBUTES
        if names_functions:
            functions: list[Any] = self._script.all(ast.FunctionDef, ast.AsyncFunctionDef)
            for function in functions:
                if not isinstance(self._script.parent[function], ast.ClassDef):
                    self._plan.finish(function, partial(_named, ast.get_docstring(function)))

    def _attribute(self, node: ast.Attribute) -> bool:
        """Rewrites the attribute if it needs it, and says whether it did."""
        name, call, owner = node.attr, self._script.called_at(node), self._script.origin(node.value)
        parts = {"OWNER": node.value, "NAME": ast.Constant(name)}
        # After `from datetime import *`, `datetime` is the class.
        is_starred = (
            "*" in self._script.bound and owner in ("datetime", "time") and owner not in self._script.bound
        )
        if (owner in MODULES or owner in PACKAGES) and not is_starred:
            if library.adds_module(f"{owner}.{name}"):
                self._plan.replace(node, library.reference(f"{owner}.{name}") or "")
            return False
        if not isinstance(node.ctx, ast.Load):
            if name in self._traits.computed:
                self._plan.replace(node, "_py_.attributes.Attributes(OWNER)[NAME]", **parts)
            return False
        on_self = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
        added = library.method(name)
        if added and not on_self and (not added.replaces_montys or self._differences.in_method(node, call)):
            self._plan.replace(node, f"{added.reference}.of(OWNER, NAME)", **parts)
            if call and library.uses_files(added):
                self._plan.finish(node, _noting_line)
        elif name == "__dict__":
            self._contents(node, node.value)
        elif name == "__class__" and not on_self:
            self._plan.replace(node, "_py_.attributes.class_of(OWNER)", **parts)
        elif self._traits.zones and call and name in _TAKE_A_ZONE:
            converts = name not in ("combine", "replace")
            self._plan.replace(
                node, f"_py_.zoneinfo._taking_zones(_py_.attributes.read(OWNER, NAME), {converts})", **parts
            )
        elif self._traits.zones and name == "tzinfo":
            self._plan.wrap(node, "zoneinfo._zone_of")
        elif (
            name in self._traits.computed
            or (name in BUILTIN_METHODS and not call and not on_self)
            or (self._traits.mixed_enums and name[0] != "_" and hasattr(str, name))
            or name in ("__contains__", "__getitem__", "__len__")
            or (
                owner in TYPES_BY_NAME
                and name in BUILTIN_METHODS
                and not _is_class_method(TYPES_BY_NAME[owner], name)
            )
            or (name in _FUNCTION_ATTRIBUTES and not on_self and not self._is_class(node.value))
            or (isinstance(node.value, ast.Call) and self._script.origin(node.value.func) == "super")
        ):
            self._plan.replace(node, "_py_.attributes.read(OWNER, NAME)", **parts)
        else:
            if owner in EXCEPTIONS and name == "__init__":
                self._plan.wrap(node.value, "errors.class_for")
            return False
        return True

    def _contents(self, node: ast.expr, owner: ast.expr) -> None:
        """`owner.__dict__`, which is a copy here unless it is plainly being written to."""
        function = "vars"
        match self._script.parent[node]:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="update"):
                function = "Settable"
            case (
                ast.Assign()
                | ast.Subscript(ctx=ast.Del())
                | ast.Attribute(attr="pop" | "setdefault" | "clear")
            ):
                raise Unsupported(node, "`__dict__` is only a copy here. Use `dict(vars(x))`, or `setattr`.")
        self._plan.replace(node, f"_py_.contents.{function}(OWNER)", OWNER=owner)
        if function == "vars" and getattr(self._script.place[node].function, "name", "") in _CANNOT_WAIT:
            raise Unsupported(node, "`__dict__` cannot be read in this special method. Name the attributes.")

    def _is_class(self, node: ast.AST) -> bool:
        called = self._script.origin(node.func) if isinstance(node, ast.Call) else None
        return called == "type" or getattr(node, "attr", "") == "__class__"


def _noting_line(function: Any) -> Any:
    """The host sees only the library's own lines once it is inside, so it is told the script's."""
    return expression(f"_py_.bridge.host('line', {function.lineno}) or FUNCTION", function, FUNCTION=function)


def _named(documentation: str | None, function: ast.FunctionDef) -> ast.FunctionDef:
    """Monty's functions do not know their names."""
    decorator = expression(
        "_py_.attributes.named(NAME, TEXT)",
        function,
        NAME=ast.Constant(function.name),
        TEXT=ast.Constant(documentation),
    )
    function.decorator_list.append(decorator)
    return function


def _is_class_method(kind: type, name: str) -> bool:
    return getattr(getattr(kind, name, None), "__self__", None) is kind
