"""Turns a script into one that does in Monty what the original does in Python."""

import ast
import re
import threading
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from codeact_app.monty.compat import library
from codeact_app.monty.compat.language import LIBRARY_MODULES
from codeact_app.monty.compat.rewrite.awaits import TAKES_VALUE, plan_awaits
from codeact_app.monty.compat.rewrite.classes import plan_classes
from codeact_app.monty.compat.rewrite.dates import plan_dates
from codeact_app.monty.compat.rewrite.differences import Differences
from codeact_app.monty.compat.rewrite.generators import plan_generators
from codeact_app.monty.compat.rewrite.laziness import Laziness, plan_laziness
from codeact_app.monty.compat.rewrite.names import Names
from codeact_app.monty.compat.rewrite.plan import Plan, Unsupported
from codeact_app.monty.compat.rewrite.printing import source_of
from codeact_app.monty.compat.rewrite.statements import plan_statements
from codeact_app.monty.compat.rewrite.traits import Traits
from codeact_app.monty.source.script import Script

_LIBRARY_FILE = re.compile(rf"\b{library.NAMESPACE}\.(\w+)")
_LINE_END = re.compile(rb"\r\n?|\n")
_OWN_IMPORT = re.compile(rf"^from ({re.escape(library.PACKAGE)}\S*) import (\([^)]*\)|.*)", re.MULTILINE)
# A sign in the code as written, one in its translation, and the feature that the two show.
_SILENTLY_WRONG = (
    (r"\$", r"re\.", "`$` in a pattern"),
    ("", r"iteration\.(select|zip|enumerate|reversed)", "a lazy iterator"),
    ("", r"methods_dates\.fromisoformat", "`fromisoformat`"),
    ("__(bool|len)__", "truth", "the truth of an object"),
)
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 256, 50_000
_recent: dict[str, "Translation"] = {}
_remembering = threading.Lock()


@dataclass(frozen=True)
class Translation:
    """`source` is what Monty runs. Its piece from byte `starts[i]` was written on line `lines[i]`."""

    source: str
    starts: Sequence[int] = ()  # Both are empty if the source is the script as written.
    lines: Sequence[int] = ()

    @cached_property
    def _bytes(self) -> bytes:
        return self.source.encode()

    @cached_property
    def _row_starts(self) -> list[int]:
        return [0, *(end.end() for end in _LINE_END.finditer(self._bytes))]

    def line_at_byte(self, offset: int) -> int:
        if not self.starts:
            return bisect_right(self._row_starts, offset)
        return self.lines[bisect_right(self.starts, offset) - 1]

    def line_at(self, row: int, column: int) -> int:
        """The script's line for a place in `source`. Both count from 1."""
        if not self.starts:
            return row
        before = self.source.split("\n", row)[row - 1][: column - 1]
        return self.line_at_byte(self._row_starts[row - 1] + len(before.encode()))

    def takes_value_at(self, offset: int) -> bool:
        return self._bytes.endswith(TAKES_VALUE.encode(), 0, offset)

    @cached_property
    def library_files(self) -> list[tuple[str, str]]:
        """The key and source of each file of the library that this needs, in the order to load them."""
        return list(_with_dependencies(self.source, {}).items()) if self.starts else []


def translate(script: Script) -> Translation:
    """Raises `Unsupported` for a script that cannot be given Python's result."""
    if not script.earlier and (known := recent(script.code)):
        return known
    if library.NAMESPACE in script.code:
        _refuse_reserved_names(script)
    translation = _translate(script)
    if len(script.code) <= _LONGEST_REMEMBERED and not script.earlier:
        with _remembering:
            _recent[script.code] = translation
            if len(_recent) > _MOST_REMEMBERED:
                del _recent[next(iter(_recent))]
    return translation


def needs_rewriting(code: str) -> str:
    """For code that Monty gets as it is, as from `eval`: what it would silently get wrong, if anything."""
    try:
        source = _translate(Script(code.strip())).source
    except (SyntaxError, Unsupported, RecursionError):  # Monty raises for these itself.
        return ""
    for written, rewritten, feature in _SILENTLY_WRONG:
        if re.search(written, code) and re.search(rf"{library.NAMESPACE}\.{rewritten}", source):
            return f"Monty gets {feature} wrong outside a script. Write that code in the script itself."
    return ""


def recent(code: str) -> Translation | None:
    """A script has nearly always been checked, and so translated, just before it runs."""
    return _recent.get(code)


def _translate(script: Script, own_module: str = "") -> Translation:
    plan, traits = Plan(script), Traits(script)
    laziness = Laziness(script, traits)
    # Where several rules change one node, each works on the result of those before it.
    plan_statements(plan)
    plan_generators(plan)
    Names(plan, traits, Differences(script, traits, laziness), own_module).plan()
    if not own_module:
        plan_dates(plan, traits)
        plan_awaits(plan, traits)
    plan_laziness(plan, laziness)
    plan_classes(plan, traits)
    if plan.is_empty:
        return Translation(script.code)
    try:
        return Translation(*source_of(plan.apply(script.body)))
    except RecursionError:
        raise Unsupported(ast.Pass(lineno=1, col_offset=0), "The script is nested too deeply.") from None


def _refuse_reserved_names(script: Script) -> None:
    if any(
        name.startswith(library.NAMESPACE) for name in [*script.bound, *(n.id for n in script.all(ast.Name))]
    ):
        line = script.code.count("\n", 0, script.code.index(library.NAMESPACE)) + 1
        raise Unsupported(
            ast.Pass(lineno=line, col_offset=0), f"Names cannot start with `{library.NAMESPACE}`."
        )


def _with_dependencies(source: str, found: dict[str, str]) -> dict[str, str]:
    for key in _LIBRARY_FILE.findall(source):
        if key not in found and key != "bridge" and library.exists(key):
            own = library_source(key)
            _with_dependencies(own.replace(f"{library.NAMESPACE}.{key}.", ""), found)
            found[key] = own
    return found


@cache
def library_source(key: str) -> str:
    """The modules are ordinary Python, translated as scripts are. The rest is written in what Monty has."""
    script = Script(_OWN_IMPORT.sub(_as_assignments, library.file(key).source))
    functions: list[Any] = script.all(ast.FunctionDef, ast.AsyncFunctionDef)
    for function in functions:  # Annotations would double the time that Monty takes to compile it.
        function.returns = None
        for parameter in ast.walk(function.args):
            parameter.annotation = None  # type: ignore[attr-defined]
    if key.replace("_", ".") in LIBRARY_MODULES and (translated := _translate(script, key)).starts:
        return translated.source
    return source_of(script.body)[0]


def _as_assignments(statement: re.Match[str]) -> str:
    names = re.findall(r"(\w+)(?: as (\w+))?", statement[2])
    owner = f"{library.NAMESPACE}.{library.key_of(statement[1])}"
    return "; ".join(f"{alias or name} = {owner}.{name}" for name, alias in names)
