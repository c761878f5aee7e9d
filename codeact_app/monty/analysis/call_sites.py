"""The places where a script calls a tool, and whether it goes on when one is refused."""

import ast

from codeact_app.monty.analysis.variables import Variables
from codeact_app.monty.source.script import Function, Script

_CATCH_REFUSALS = {"PermissionError", "OSError", "IOError", "Exception", "BaseException"}
_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def calls_at(script: Script, line: int | None, tool_names: set[str]) -> list[ast.Call]:
    """The calls on a line that name one of these tools, or else those that may reach one indirectly.

    A call that has no line was made by a function of an earlier script.
    """
    calls = [
        call for call in script.all(ast.Call) if (call.lineno == line if line else call in script.earlier)
    ]
    named = [call for call in calls if script.origin(call.func) in {*tool_names, "call_tool"}]
    return named or [
        call for call in calls if not script.origin(call.func) and not isinstance(call.func, ast.Attribute)
    ]


def survives_refusal(code: str, line: int | None, tool_names: set[str]) -> bool:
    """Whether a `PermissionError` at this line is caught, with the rest of its batch still to come.

    False where reading cannot tell.
    """
    try:
        script = Script(code)
        calls = calls_at(script, line, tool_names)
        return bool(calls) and all(map(_Refusals(script).survived_at, calls))
    except (SyntaxError, RecursionError):
        return False


class _Refusals:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.variables = Variables(script)
        self.known: dict[ast.AST, bool] = {}

    def survived_at(self, call: ast.Call) -> bool:
        if call not in self.known:
            self.known[call] = False  # What a recursive function sees.
            self.known[call] = self.follow(call)
        return self.known[call]

    def follow(self, call: ast.Call) -> bool:
        """Outwards from a call, as its error would travel."""
        if not isinstance(self.script.parent[call], ast.Await):
            return False
        node: ast.AST = call
        while parent := self.script.parent[node]:
            if isinstance(parent, _LOOPS):
                return False
            if isinstance(parent, ast.Try) and node in parent.body:
                for handler in filter(self.catches, parent.handlers):
                    if not isinstance(handler.body[-1], ast.Raise):
                        return not self.leaves_loop(handler)
                    break
            if isinstance(parent, Function):
                callers = self.variables.calls_of(parent)
                return bool(callers) and all(map(self.survived_at, callers))
            node = parent
        return False

    def catches(self, handler: ast.ExceptHandler) -> bool:
        types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
        return any(kind is None or self.script.origin(kind) in _CATCH_REFUSALS for kind in types)

    def leaves_loop(self, handler: ast.ExceptHandler) -> bool:
        last = handler.body[-1]
        return isinstance(last, ast.Break | ast.Return) and self.script.place[handler].loop is not None
