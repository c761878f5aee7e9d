"""Decides, for each use of something that both Monty and the library have, whether Monty's own will do."""

import ast
import re
from collections import Counter, deque
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from codeact_app.monty.compat.rewrite.laziness import Laziness
from codeact_app.monty.compat.rewrite.traits import Traits
from codeact_app.monty.source.script import Script, argument

TYPES_BY_NAME = {kind.__name__: kind for kind in (bytes, dict, float, frozenset, int, list, set, str, tuple)}
BUILTIN_TYPES = (
    *TYPES_BY_NAME.values(),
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
BUILTIN_METHODS = frozenset(
    name for kind in BUILTIN_TYPES for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name))
)


class Differences:
    def __init__(self, script: Script, traits: Traits, laziness: Laziness) -> None:
        self._script = script
        self._traits = traits
        self._laziness = laziness

    def in_function(self, origin: str, node: ast.AST, call: ast.Call | None) -> bool:
        """For a built-in or a member of a module. `call` is None where it is used as a value."""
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
                abstract = any(traits.origins.get(kind, "").startswith("typing.") for kind in kinds)
                return abstract or traits.exceptions or "__instancecheck__" in traits.methods
            case "getattr" | "hasattr" | "setattr":
                name = _constant(call and argument(call, 1))
                return (
                    not isinstance(name, str)
                    or name[:2] == "__"
                    or name in BUILTIN_METHODS
                    or name in traits.computed
                )
            case "str" | "bytes":
                return bool(call and (len(call.args) > 1 or "encoding" in keywords))
            case "statistics.mean" | "statistics.stdev" | "statistics.pstdev" | "statistics.variance":
                return "decimal" in traits.imports
            case "int" | "float":
                return bool(call and call.args and self._may_meet_other_digits(call))
            case "object":
                return call is not None
            case "print":
                return "file" in keywords and not self._is_standard_stream(keywords["file"])
            case "sys.stdout" | "sys.stderr":
                parent = self._script.parent[node]
                return not (isinstance(parent, ast.keyword) and parent.arg == "file")
            case "open":
                return not call or _opens_differently(call, 1)
            case "json.dump" | "json.dumps":
                converts = "cls" in keywords or keywords.get("default") in traits.waiting
                return converts or traits.mixed_enums or (origin == "json.dump" and self._has_encoded_files)
            case "json.load" | "json.loads":
                return "object_hook" in keywords
            case "asyncio.gather":
                return bool(keywords)
            case "dataclasses.dataclass":
                return bool(keywords.keys() - {"eq", "frozen"}) or self._has_field_options
            case "re.search" | "re.match" | "re.fullmatch" | "re.findall" | "re.split" | "re.sub":
                return not call or _may_match_differently(origin, call)
            case "dataclasses.field":
                return bool(keywords.keys() - {"default", "default_factory"})
        return True

    def _sorts_differently(self, call: ast.Call | None) -> bool:
        # Monty cannot put paths in order. `max(a, b)` is for numbers.
        has_paths = "pathlib" in self._traits.imports and not (call and len(call.args) > 1)
        key = next((each.value for each in call.keywords if each.arg == "key"), None) if call else None
        return self._traits.ordering or has_paths or (key is not None and key in self._traits.waiting)

    def _may_meet_other_digits(self, call: ast.Call) -> bool:
        """Monty's raises `ValueError` for them. To keep scripts fast, only where that could go unseen."""
        place = self._script.place[call]
        is_caught = not place.caught.isdisjoint(("ValueError", "Exception", "BaseException"))
        return is_caught or self._shows_other_digits or bool(place.function and self._catches_value_errors)

    @cached_property
    def _shows_other_digits(self) -> bool:
        return not self._script.code.isascii() and bool(re.search(r"[^\D0-9]", self._script.code))

    @cached_property
    def _catches_value_errors(self) -> bool:
        return any("ValueError" in place.caught for place in self._script.place.values())

    def _is_standard_stream(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Attribute) and self._script.origin(node) in ("sys.stdout", "sys.stderr")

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

    def in_method(self, node: ast.Attribute, call: ast.Call | None) -> bool:
        if not call:
            return node.attr in ("start", "stop", "step", "fromisoformat")
        match node.attr:
            case "encode" | "decode":
                encoding = argument(call, 0, "encoding")
                return encoding is not None and not _is_utf8(encoding)
            case "open":
                return _opens_differently(call, 0)
            case "start" | "end" | "span":
                return isinstance(_constant(argument(call, 0)), str)
            case "read_text" | "groups" | "popitem":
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
            case "fromisoformat":
                return True
            case "join":
                return self._traits.mixed_enums
            case "writerows":
                return self._has_encoded_files
        return False


def _constant(node: Any) -> Any:
    return node.value if isinstance(node, ast.Constant) else node


def _has_one_argument(call: ast.Call) -> bool:
    return len(call.args) == 1 and not call.keywords and not isinstance(call.args[0], ast.Starred)


def _is_utf8(node: ast.AST) -> bool:
    return str(_constant(node)).lower() in ("utf-8", "utf8", "none")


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
    return bool(may_be_empty or re.search(r"\$|\\[bBsSwW]|\(\?([a-z]*a|P)", pattern))
