"""Points built-ins, members of modules and methods at the library, where Monty's will not do."""

import ast
import re
from collections import Counter, deque
from copy import deepcopy
from datetime import datetime
from decimal import Decimal
from functools import cached_property, partial
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from codeact_app.monty.compat import library
from codeact_app.monty.compat.language import MODULES
from codeact_app.monty.compat.rewrite.laziness import Laziness
from codeact_app.monty.compat.rewrite.plan import Plan, expression, statements
from codeact_app.monty.compat.rewrite.traits import EXCEPTIONS, Traits
from codeact_app.monty.source.script import argument

_TYPES = {kind.__name__: kind for kind in (bytes, dict, float, frozenset, int, list, set, str, tuple)}
BUILTIN_TYPES = (
    *_TYPES.values(),
    Counter,
    deque,
    datetime,
    Decimal,
    Path,
    re.Match,
    re.Pattern,
    TextIOWrapper,
)
# Monty can call these, but not give them as values.
_BUILTIN_METHODS = frozenset(
    name for kind in BUILTIN_TYPES for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name))
)
_FUNCTION_ATTRIBUTES = ("__name__", "__doc__")
_TAKE_A_ZONE = ("astimezone", "combine", "fromtimestamp", "now", "replace")


class Names:
    def __init__(self, plan: Plan, traits: Traits, laziness: Laziness, own_module: str) -> None:
        """`own_module` is the module whose additions are being translated: it must reach Monty's own."""
        self._plan = plan
        self._script = plan.script
        self._traits = traits
        self._laziness = laziness
        self._own_module = own_module

    def plan(self) -> None:
        for node, member in self._traits.provided.items():
            origin, call = self._traits.origins[node], self._script.called_at(node)
            is_tool = call and isinstance(self._script.parent[call], ast.Await) and origin.isidentifier()
            if (is_tool and origin != "anext") or member.module == self._own_module:
                continue
            if not member.replaces_montys or self._differs(origin, node, call):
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
        if "timedelta" in self._script.code and not self._own_module:
            self._scaled_durations()
        if self._traits.zones:
            self._zone_arithmetic()

    def _differs(self, origin: str, node: ast.AST, call: ast.Call | None) -> bool:
        """Whether Monty's own version of something that the library also has would not do here."""
        traits, laziness = self._traits, self._laziness
        keywords = {keyword.arg: keyword.value for keyword in call.keywords} if call else {}
        waits = bool(call and any(map(laziness.may_wait, call.args)))
        match origin:
            case "len":
                return traits.truth
            case "bool":  # As a value it may be meant as the type.
                return traits.truth and call is not None
            case "any" | "all":
                return traits.truth or waits
            case "filter":
                return traits.truth
            case "sorted" | "min" | "max":
                return self._sorts_differently(call)
            case "reversed" if traits.truth or "__reversed__" in traits.methods:
                return True
            case "enumerate" | "zip" | "reversed":
                return not call or not laziness.list_will_do(call)
            case "datetime.timedelta":  # Monty's takes only whole numbers.
                given = [*call.args, *keywords.values()] if call else []
                return any(type(_constant(value)) is not int for value in given)
            case "itertools.chain" | "itertools.islice" | "itertools.batched" | "itertools.takewhile":
                return waits
            case "isinstance" | "issubclass":
                kinds = ast.walk(call.args[-1]) if call and call.args else ()
                abstract = any(
                    (self._script.origin(kind) or "").startswith("typing.")
                    for kind in kinds
                    if kind in traits.origins
                )
                return abstract or traits.exceptions or "__instancecheck__" in traits.methods
            case "getattr" | "hasattr" | "setattr" if self._own_module:
                return False
            case "getattr" | "hasattr" | "setattr":
                name = _constant(call and argument(call, 1))
                return (
                    not isinstance(name, str)
                    or name[:2] == "__"
                    or name in _BUILTIN_METHODS | traits.computed
                )
            case "str" | "bytes":
                return bool(call and (len(call.args) > 1 or "encoding" in keywords))
            case "statistics.mean" | "statistics.stdev" | "statistics.pstdev" | "statistics.variance":
                return "decimal" in traits.imports
            case "object":
                return call is not None
            case "print":
                return "file" in keywords and not self._is_standard_stream(keywords["file"])
            case "sys.stdout" | "sys.stderr":
                parent = self._script.parent[node]
                return not (isinstance(parent, ast.keyword) and parent.arg == "file")
            case "open":
                return not call or _opens_differently(call, 1)
            case "json.dump":
                return self._has_encoded_files
            case "asyncio.gather":
                return bool(keywords)
            case "dataclasses.dataclass":
                fields = any(origin == "dataclasses.field" for origin in traits.origins.values())
                return bool(keywords.keys() - {"eq", "frozen"}) or (fields and self._has_field_options)
            case "re.search" | "re.match" | "re.fullmatch" | "re.findall" | "re.split" | "re.sub":
                return not call or _may_match_differently(origin, call)
            case "dataclasses.field":
                return bool(keywords.keys() - {"default", "default_factory"})
        return True

    def _sorts_differently(self, call: ast.Call | None) -> bool:
        has_paths = "pathlib" in self._traits.imports  # Monty cannot put them in order.
        key = next((each.value for each in call.keywords if each.arg == "key"), None) if call else None
        return self._traits.ordering or has_paths or (key is not None and key in self._traits.waiting)

    def _is_standard_stream(self, node: ast.AST) -> bool:
        return self._script.origin(node) in ("sys.stdout", "sys.stderr")

    @cached_property
    def _has_field_options(self) -> bool:
        return any(
            keyword.arg not in ("default", "default_factory")
            for call in self._script.all(ast.Call)
            if self._script.origin(call.func) == "dataclasses.field"
            for keyword in call.keywords
        )

    @cached_property
    def _has_encoded_files(self) -> bool:
        return any(
            keyword.arg in ("encoding", "errors") and not _is_utf8(keyword.value)
            for keyword in self._script.all(ast.keyword)
        )

    def _attribute(self, node: ast.Attribute) -> bool:
        """Rewrites the attribute if it needs it, and says whether it did."""
        name, call, owner = node.attr, self._script.called_at(node), self._script.origin(node.value)
        parts = {"OWNER": node.value, "NAME": ast.Constant(name)}
        if owner in MODULES:
            if library.adds_module(f"{owner}.{name}"):
                self._plan.replace(node, library.reference(f"{owner}.{name}") or "")
            return False
        if not isinstance(node.ctx, ast.Load):
            if name in self._traits.computed:
                self._plan.replace(node, "_py_.attributes.Attributes(OWNER)[NAME]", **parts)
            return False
        on_self = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
        added = library.method(name)
        if added and not on_self and (not added.replaces_montys or self._method_differs(node, call)):
            self._plan.replace(node, f"{added.reference}.of(OWNER, NAME)", **parts)
            if call and library.uses_files(added):
                self._plan.finish(node, _noting_line)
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
            or (name in _BUILTIN_METHODS and not call and not on_self)
            or name in ("__contains__", "__getitem__", "__len__")
            or (owner in _TYPES and name in _BUILTIN_METHODS and not _is_class_method(_TYPES[owner], name))
            or (name in _FUNCTION_ATTRIBUTES and not on_self and not self._is_class(node.value))
            or (isinstance(node.value, ast.Call) and self._script.origin(node.value.func) == "super")
        ):
            self._plan.replace(node, "_py_.attributes.read(OWNER, NAME)", **parts)
        else:
            if owner in EXCEPTIONS and name == "__init__":
                self._plan.wrap(node.value, "errors.class_for")
            return False
        return True

    def _is_class(self, node: ast.AST) -> bool:
        called = self._script.origin(node.func) if isinstance(node, ast.Call) else None
        return called == "type" or getattr(node, "attr", "") == "__class__"

    def _method_differs(self, node: ast.Attribute, call: ast.Call | None) -> bool:
        if not call:
            return node.attr in ("start", "stop", "step")
        match node.attr:
            case "encode" | "decode":
                encoding = argument(call, 0, "encoding")
                return encoding is not None and not _is_utf8(encoding)
            case "open":
                return _opens_differently(call, 0)
            case "read_text" | "groups":
                return bool(call.args or call.keywords)
            case "write_text":
                return len(call.args) > 1 or bool(call.keywords)
            case "union" | "intersection" | "difference" | "update" if not _has_one_argument(call):
                return not call.keywords
            case "extend" | "update" if _has_one_argument(call) and isinstance(
                call.args[0], ast.GeneratorExp
            ):
                return not self._laziness.is_taken_whole(call.args[0])
            case "sort":
                return self._sorts_differently(call)
            case "writerows":
                return self._has_encoded_files
        return False

    def _scaled_durations(self) -> None:
        """Monty multiplies and divides a `timedelta` only by a whole number."""
        for operation in self._script.all(ast.BinOp):
            name = {ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv"}.get(type(operation.op))
            if name and (self._is_duration(operation.left) or self._is_duration(operation.right)):
                template = f"_py_.datetime._scaled({name!r}, A, B)"
                self._plan.replace(operation, template, A=operation.left, B=operation.right)

    def _is_duration(self, node: ast.AST) -> bool:
        bindings = self._script.bindings(node) if isinstance(node, ast.Name) else None
        values = [node, *(binding.source for binding in bindings or ())]
        return any(
            isinstance(v, ast.Call) and self._script.origin(v.func) == "datetime.timedelta" for v in values
        )

    def _zone_arithmetic(self) -> None:
        """Monty has only fixed offsets, so the offset is looked up again after each sum."""
        for operation in self._script.all(ast.BinOp):
            if isinstance(operation.op, ast.Add | ast.Sub):
                function = "_add" if isinstance(operation.op, ast.Add) else "_subtract"
                self._plan.replace(
                    operation, f"_py_.zoneinfo.{function}(A, B)", A=operation.left, B=operation.right
                )
        for update in self._script.all(ast.AugAssign):
            if isinstance(update.op, ast.Add | ast.Sub):
                self._plan.finish(update, _placed_again)
        for call in self._script.all(ast.Call):
            if self._script.origin(call.func) == "datetime.datetime":
                self._plan.finish(
                    call.func,
                    lambda kind: expression("_py_.zoneinfo._taking_zones(KIND, False)", kind, KIND=kind),
                )


def _placed_again(update: ast.AugAssign) -> list[ast.stmt]:
    if any(isinstance(node, ast.Call | ast.Await | ast.NamedExpr) for node in ast.walk(update.target)):
        return [update]  # It could not be evaluated twice.
    template = "if _py_.zoneinfo._is_zoned(A): B = _py_.zoneinfo._placed(C)"
    return [update, *statements(template, update, **{name: deepcopy(update.target) for name in "ABC"})]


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


def _constant(node: Any) -> Any:
    return node.value if isinstance(node, ast.Constant) else node


def _has_one_argument(call: ast.Call) -> bool:
    return len(call.args) == 1 and not call.keywords and not isinstance(call.args[0], ast.Starred)


def _is_utf8(node: ast.AST) -> bool:
    return str(_constant(node)).lower() in ("utf-8", "utf8", "none")


def _is_class_method(kind: type, name: str) -> bool:
    return getattr(getattr(kind, name, None), "__self__", None) is kind


def _opens_differently(call: ast.Call, mode_at: int) -> bool:
    mode, errors = argument(call, mode_at, "mode"), argument(call, mode_at + 3, "errors")
    encoding = argument(call, mode_at + 2, "encoding")
    return (
        (isinstance(mode, ast.Constant) and "x" in str(mode.value))
        or _constant(errors) is not None
        or (encoding is not None and not _is_utf8(encoding))
    )


def _may_match_differently(origin: str, call: ast.Call) -> bool:
    """Whether the call has anything of what `sandbox/modules/re.py` puts right, flags included."""
    pattern, replacement = (_constant(argument(call, position)) for position in (0, 1))
    if not isinstance(pattern, str) or call.keywords or len(call.args) != 2 + (origin == "re.sub"):
        return True
    if origin == "re.sub" and not (isinstance(replacement, str) and "\\" not in replacement):
        return True
    may_be_empty = origin in ("re.findall", "re.split", "re.sub") and re.search(r"[*?|]|\{[0,]", pattern)
    return bool(may_be_empty or re.search(r"\$|\\[bBsSwW]|\(\?[a-z]*a", pattern))
