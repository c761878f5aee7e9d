"""The tools and paths that a script names. Reading cannot bound a script: the host enforces this."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from agent_framework import FunctionTool

from codeact_app.monty.analysis.effect_summary import (
    EffectSummary,
    PathUse,
    ToolUse,
    Unknown,
    UnknownKind,
    normalise,
)
from codeact_app.monty.analysis.patterns import Patterns, Tracer
from codeact_app.monty.analysis.repetition import Repetition
from codeact_app.monty.analysis.tool_paths import paths_given
from codeact_app.monty.compat.language import MODULES, PACKAGES
from codeact_app.monty.schema import signatures
from codeact_app.monty.schema.paths import path_effects
from codeact_app.monty.schema.stubs import callable_name
from codeact_app.monty.source import syntax
from codeact_app.monty.source.inventory import Inventory
from codeact_app.monty.source.script import Script, argument
from codeact_app.monty.supervision import FileEffect

__all__ = ["EffectSummary", "summarise"]

_FUNCTIONS: dict[str, FileEffect] = {
    **dict.fromkeys(("os.listdir", "os.scandir", "os.walk", "os.stat", "os.path.getsize"), "read"),
    **dict.fromkeys(("glob.glob", "glob.iglob", "xml.etree.ElementTree.parse"), "read"),
    **dict.fromkeys(("shutil.copy", "shutil.copy2", "shutil.copyfile", "shutil.copytree"), "write"),
    **dict.fromkeys(("os.mkdir", "os.makedirs"), "write"),
    **dict.fromkeys(("os.remove", "os.unlink", "os.rmdir", "shutil.rmtree"), "delete"),
    **dict.fromkeys(("os.rename", "os.replace", "shutil.move"), "move"),
}
_METHODS: dict[str, FileEffect] = {
    **dict.fromkeys(("read_text", "read_bytes", "iterdir", "glob", "rglob"), "read"),
    **dict.fromkeys(("write_text", "write_bytes", "append_text", "append_bytes", "mkdir", "touch"), "write"),
    **dict.fromkeys(("rmdir", "unlink"), "delete"),
    "rename": "move",
}
_XML_TREES = ("xml.etree.ElementTree.ElementTree", "xml.etree.ElementTree.parse")
_RUNS_TEXT = "It uses `{}`, which runs code that cannot be read here."
_COMPUTED_TOOL = "It calls a tool whose name is worked out while it runs."
_ALL_OF_A_MODULE = "It imports all of a module for files, so what it {}s cannot be followed."
_PASSED_ON = "It passes `{}` on, so its paths cannot be read here."
_COMPUTED_PATH = "It {}s a path that is worked out while it runs."


def summarise(
    code: str, tools: Iterable[str], mount_paths: Sequence[str] = (), inventory: Inventory | None = None
) -> EffectSummary:
    """Relative paths start at the first of `mount_paths`, as in the sandbox; with none, they are unknowns.

    If `tools` maps each name to its tool, the paths that the script gives to tools are named too.
    """
    if problem := syntax.size_problem(code):
        return EffectSummary(unknowns=(Unknown("code", problem, 1),))
    try:
        script, taken = (inventory or Inventory()).read(code)
        return replace(_Reader(script, tools, mount_paths).summary(), earlier=taken)
    except (SyntaxError, RecursionError) as error:
        line = getattr(error, "lineno", None) or 1
        return EffectSummary(
            unknowns=(Unknown("code", "The script could not be read for its effects.", line),)
        )


class _Reader:
    def __init__(self, script: Script, tools: Iterable[str], mount_paths: Sequence[str]) -> None:
        self.script = script
        self.tool_names = frozenset(tools)
        self.functions = tools if isinstance(tools, Mapping) else {}
        self.mount_paths = mount_paths
        self.start = mount_paths[0] if mount_paths and "chdir" not in script.code else ""
        self.tracer = Tracer(script)
        self.tools: defaultdict[str, list[ast.expr]] = defaultdict(list)
        self.paths: defaultdict[FileEffect, defaultdict[str, set[int]]] = defaultdict(
            lambda: defaultdict(set)
        )
        self.unknowns: set[Unknown] = set()

    def summary(self) -> EffectSummary:
        for name in self.script.all(ast.Name):
            self.mention(name)
        for attribute in self.script.all(ast.Attribute):
            self.mention(attribute)
        self.imports()
        repetition = Repetition(self.script) if self.tools else None
        tools = [
            ToolUse(name, tuple(sorted({n.lineno for n in nodes})), any(map(repetition.repeats, nodes)))
            for name, nodes in self.tools.items()
            if repetition
        ]
        return EffectSummary(
            tuple(sorted(tools, key=lambda tool: (tool.lines[0], tool.name))),
            self.path_uses("read"),
            self.path_uses("write"),
            self.path_uses("delete"),
            self.path_uses("move"),
            tuple(sorted(self.unknowns, key=lambda unknown: (unknown.line, unknown.kind, unknown.reason))),
        )

    def path_uses(self, effect: FileEffect) -> tuple[PathUse, ...]:
        uses = [PathUse(path, tuple(sorted(lines))) for path, lines in self.paths[effect].items()]
        return tuple(sorted(uses, key=lambda use: (use.lines[0], use.path)))

    def unknown(self, kind: UnknownKind, reason: str, node: ast.expr | ast.stmt) -> None:
        self.unknowns.add(Unknown(kind, reason, node.lineno))

    def mention(self, node: ast.Name | ast.Attribute) -> None:
        origin, call = self.script.origin(node), self.script.called_at(node)
        if call and self.script.has_run(call):
            return
        if isinstance(node, ast.Name):
            for name in self.tool_names.intersection((node.id, origin)):
                if callable_name(name) and not (name == node.id and self.is_local(node)):
                    self.tool(name, node, call)
        if origin in ("eval", "exec"):
            self.unknown("code", _RUNS_TEXT.format(origin), node)
        elif origin == "call_tool":
            self.call_tool(node, call)
        elif origin == "open" or origin in _FUNCTIONS:
            self.function(origin, node, call)
        elif origin == "getattr" and call:
            names = self.tracer.values(argument(call, 1))
            if any("*" in name or name in _METHODS or f"os.{name}" in _FUNCTIONS for name in names):
                self.unknown("code", "It uses `getattr`, which can reach file operations by name.", node)
        elif isinstance(node, ast.Attribute):
            self.method(node, call)

    def is_local(self, name: ast.Name) -> bool:
        """A parameter that merely shares a tool's name."""
        bindings = self.script.bindings(name)
        return bool(bindings) and all(binding.kind == "parameter" for binding in bindings or ())

    def is_alias(self, node: ast.expr) -> bool:
        """Whether this only gives the function another name, whose uses are followed in turn."""
        parent = self.script.parent[node]
        return isinstance(parent, ast.Assign) and all(
            isinstance(target, ast.Name)
            and self.script.bound[target.id] == 1
            and target.id not in self.script.shared
            for target in parent.targets
        )

    def tool(self, name: str, node: ast.expr, call: ast.Call | None) -> None:
        self.tools[name].append(node)
        if not isinstance(function := self.functions.get(name), FunctionTool):
            return
        if effects := path_effects(parameters := signatures.parameters(function)):
            for effect, paths in paths_given(call, parameters, self.tracer) if call else ():
                self.record(effect, paths, node)
            for effect in () if call or self.is_alias(node) else effects:
                self.unknown(effect, _PASSED_ON.format(name), node)

    def call_tool(self, node: ast.expr, call: ast.Call | None) -> None:
        if not call and self.is_alias(node):
            return
        for name in self.tracer.values(call and argument(call, 0, "name")):
            if name in self.tool_names:
                self.tool(name, node, call)
            elif "*" in name:
                self.unknown("tool", _COMPUTED_TOOL, node)

    def function(self, origin: str, node: ast.expr, call: ast.Call | None) -> None:
        if not call:
            if not self.is_alias(node):
                effect = _FUNCTIONS.get(origin, "write")
                self.unknown(effect, _PASSED_ON.format(origin), node)
        elif origin == "open":
            self.opened(self.tracer.values(argument(call, 0, "file")), argument(call, 1, "mode"), node)
        elif origin.startswith("shutil."):
            self.shutil(origin, node, call)
        elif origin in ("os.rename", "os.replace"):
            self.record("move", self.tracer.values(argument(call, 0, "src")), node)
            self.record("move", self.tracer.values(argument(call, 1, "dst")), node)
        else:
            path = argument(call, 0, {"os.makedirs": "name", "os.walk": "top"}.get(origin, "path"))
            self.record(_FUNCTIONS[origin], self.tracer.values(path) if path else (".",), node)

    def shutil(self, origin: str, node: ast.expr, call: ast.Call) -> None:
        effect = _FUNCTIONS[origin]
        sources = self.tracer.values(argument(call, 0, "path" if effect == "delete" else "src"))
        targets = () if effect == "delete" else self.tracer.values(argument(call, 1, "dst"))
        self.record("read" if effect == "write" else effect, sources, node)
        self.record(effect, targets, node)
        if origin.endswith("tree"):
            self.record(effect, tuple(f"{folder}/*" for folder in targets or sources), node)
        elif origin != "shutil.copyfile":  # A target with no extension is likely a folder to put it in.
            folders = [target for target in targets if "." not in posixpath.basename(target)]
            inside = (posixpath.join(f, posixpath.basename(source)) for f in folders for source in sources)
            self.record(effect, tuple(inside), node)

    def method(self, node: ast.Attribute, call: ast.Call | None) -> None:
        # Text and dates have a `replace` too, but not with one argument alone.
        moves = call and node.attr in ("rename", "replace") and len(call.args) + len(call.keywords) == 1
        if call and moves and (target := argument(call, 0, "target")):
            self.record("move", self.tracer.values(node.value) + self.tracer.values(target), node)
        elif call and node.attr == "open":
            self.opened(self.tracer.values(node.value), argument(call, 0, "mode"), node)
        elif call and node.attr == "write" and self.is_xml_tree(node.value):
            self.record("write", self.tracer.values(argument(call, 0, "file_or_filename")), node)
        elif call and node.attr in _METHODS:
            self.record(_METHODS[node.attr], self.tracer.values(node.value), node)
        elif (effect := _METHODS.get(node.attr, "read")) != "read":
            self.unknown(effect, _PASSED_ON.format(node.attr), node)

    def is_xml_tree(self, node: ast.expr) -> bool:
        bindings = self.script.bindings(node) if isinstance(node, ast.Name) else None
        values = [node, *(binding.source for binding in bindings or ())]
        return any(
            isinstance(each, ast.Call) and self.script.origin(each.func) in _XML_TREES for each in values
        )

    def opened(self, paths: Patterns, mode: ast.expr | None, node: ast.expr) -> None:
        for letters in self.tracer.values(mode) if mode else ("r",):
            if set(letters) & set("r*"):
                self.record("read", paths, node)
            if set(letters) & set("wax+*"):
                self.record("write", paths, node)

    def record(self, effect: FileEffect, paths: Patterns, node: ast.expr) -> None:
        for pattern in paths:
            # What starts with a computed part may well be absolute.
            path = normalise(pattern if pattern.startswith("*") else posixpath.join(self.start, pattern))
            if self.has_literal_mount(path):
                self.paths[effect][path].add(node.lineno)
            else:
                self.unknown(effect, _COMPUTED_PATH.format(effect), node)

    def has_literal_mount(self, path: str) -> bool:
        if not path.startswith("/") or not path.isprintable():
            return False
        literal, computed, _ = path.partition("*")
        return not computed or (
            literal.count("/") > 1 and not any(mount.startswith(literal) for mount in self.mount_paths)
        )

    def imports(self) -> None:
        for node in self.script.all(ast.Import):
            self.imported([alias.name for alias in node.names], node)
        for source in self.script.all(ast.ImportFrom):
            self.imported([source.module or "."], source)
            if source.module in ("os", "shutil") and source.names[0].name == "*":
                for effect in ("write", "delete", "move"):
                    self.unknown(effect, _ALL_OF_A_MODULE.format(effect), source)

    def imported(self, modules: list[str], node: ast.stmt) -> None:
        for module in modules:
            if module not in MODULES | PACKAGES and module != "__future__":
                self.unknown("code", f"It imports `{module}` from a mount, and that code is not shown.", node)
