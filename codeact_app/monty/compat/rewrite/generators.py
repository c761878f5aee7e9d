"""Generator functions, which Monty lacks.

The body becomes an inner function that returns at each `yield` and is called again for the next item. Its
variables live in the outer function. The yields are numbered from 1, and `_py_at` holds the number of the
one to go on from, or 0 while the body runs. Each statement is guarded so that a call skips to that yield.
"""

import ast
from functools import partial
from itertools import groupby
from typing import Any

from codeact_app.monty.compat.rewrite.plan import TEMPORARY, Plan, Unsupported, expression, statements

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)

_GENERATOR = """
if False:
    DECLARATIONS
_py_at = 0
{kind}def _py_step(_py_resume):
    BODY
return _py_.generators.{generator}(_py_step)
"""
_YIELD = """
if not _py_at:
    _py_item = (VALUE,)
    _py_at = NUMBER
    return _py_item
_py_at = 0
RESUMPTION
"""
_FOR = """
if not _py_at:
    ITERATOR = _py_.generators.iterate(ITEMS)
while _py_at <= LAST if _py_at else (_py_item := _py_.generators.take(ITERATOR, _py_step)) is not _py_step:
    if not _py_at:
        TARGET = _py_item
    BODY
else:
    OTHERWISE
"""


def plan_generators(plan: Plan) -> None:
    script = plan.script
    yields: list[Any] = [*script.all(ast.Yield), *script.all(ast.YieldFrom)]
    for node in yields:
        function, statement = script.place[node].function, script.parent[node]
        allowed = (ast.Expr, ast.Assign) if isinstance(node, ast.Yield) else (ast.Expr,)
        if function is None or not isinstance(statement, allowed):
            raise Unsupported(node, "`yield` must be a statement of its own, in a function.")
        if isinstance(node, ast.YieldFrom):
            plan.replace(statement, "for ITEM in ITEMS: yield ITEM", ITEM=plan.temporary(), ITEMS=node.value)
    frames = {script.place[node].function: script.place[node].frame for node in yields}
    for function, frame in frames.items():
        assert function
        plan.finish(function, partial(_as_steps, plan, set(frame.bindings)))
    # Python closes a generator as soon as a loop lets go of it, which runs its `finally` and `with`.
    tidy = {getattr(function, "name", "") for function in frames if _tidies_up(function)}
    for loop in script.all(ast.For) if tidy else ():
        called = getattr(loop.iter, "func", None)
        if getattr(called, "id", getattr(called, "attr", None)) in tidy:
            plan.finish(loop, partial(_closing, plan.temporary()))


def _tidies_up(function: Any) -> bool:
    return any(isinstance(node, ast.With) or getattr(node, "finalbody", None) for node in ast.walk(function))


def _closing(name: str, loop: ast.For) -> list[ast.stmt]:
    items, loop.iter = loop.iter, expression(name, loop)
    template = "NAME = ITEMS\ntry:\n    LOOP\nfinally:\n    _py_.generators.close(NAME)"
    return statements(template, loop, NAME=name, ITEMS=items, LOOP=[loop])


def _as_steps(plan: Plan, names: set[str], function: Any) -> ast.FunctionDef:
    body = _Rewriter(plan).block(_Simplifier().generic_visit(ast.Module(function.body, [])).body)  # type: ignore[attr-defined]
    for node in _own_nodes(body):
        if isinstance(node, ast.Name) and node.id.startswith(TEMPORARY):
            names.add(node.id)
    names -= {
        n for node in _own_nodes(body) if isinstance(node, ast.Global | ast.Nonlocal) for n in node.names
    }
    if any(getattr(node, "id", "") in ("next", "StopIteration") for node in _own_nodes(body)):
        # Only where it is needed, since Monty forgets the line of an error that passes a handler.
        template = "try:\n    BODY\nexcept _py_.generators.STOP:\n    _py_.generators.leaked()"
        body = statements(template, function, BODY=body)
    variables = ["_py_at", *sorted(names)]
    is_async = isinstance(function, ast.AsyncFunctionDef)
    function.body = statements(
        _GENERATOR.format(kind="async " * is_async, generator="AsyncGenerator" if is_async else "Generator"),
        function,
        DECLARATIONS=statements(" = ".join([*variables, "None"]), function),
        BODY=[ast.Nonlocal(variables), *body],
    )
    return ast.copy_location(
        ast.FunctionDef(*[getattr(function, name) for name in function._fields]), function
    )


def _own_nodes(nodes: list[Any]) -> list[Any]:
    """These nodes and all below them, except the insides of other functions and classes."""
    found = list(nodes)
    for node in found:
        if not isinstance(node, _FUNCTIONS):
            found += ast.iter_child_nodes(node)
    return found


def _yields(*nodes: Any) -> bool:
    return any(isinstance(node, ast.Yield) for node in _own_nodes(list(nodes)))


class _Simplifier(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        match node:
            case ast.Return(value):  # Only a yield may return a tuple.
                return statements("return [VALUE]", node, VALUE=value or ast.Constant(None))
            case ast.AnnAssign(target, _, value):  # A nonlocal name cannot be annotated.
                return statements("TARGET = VALUE" if value else "pass", node, TARGET=target, VALUE=value)
        return node if isinstance(node, (*_FUNCTIONS, ast.expr)) else self.generic_visit(node)


class _Rewriter:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._yields_so_far = 0

    @property
    def _last(self) -> ast.Constant:
        return ast.Constant(self._yields_so_far)

    def block(self, body: list[Any]) -> list[Any]:
        result: list[Any] = []
        for yields, group in groupby(body, _yields):
            if not yields:
                run = list(group)
                result += statements("if not _py_at: BODY", run[0], BODY=run)
                continue
            for node in group:
                inner = self._statement(node)
                result += statements("if _py_at <= LAST: BODY", node, LAST=self._last, BODY=inner)
        return result

    def _statement(self, node: Any) -> list[Any]:
        match node:
            case ast.Expr(ast.Yield(value)) | ast.Assign(_, ast.Yield(value)):
                self._yields_so_far += 1
                node.value = expression("_py_resume()", node)
                value = value or ast.Constant(None)
                return statements(_YIELD, node, VALUE=value, NUMBER=self._last, RESUMPTION=[node])
            case ast.If() | ast.While():
                node.body = self.block(node.body)
                node.test = expression(
                    "_py_at <= LAST if _py_at else TEST", node, LAST=self._last, TEST=node.test
                )
                node.orelse = self.block(node.orelse)
                return [node]
            case ast.For():
                return statements(
                    _FOR,
                    node,
                    ITERATOR=self._plan.temporary(),
                    ITEMS=node.iter,
                    TARGET=node.target,
                    BODY=self.block(node.body),
                    LAST=self._last,
                    OTHERWISE=self.block(node.orelse),
                )
            case ast.Try() if not _yields(*node.finalbody):
                return self._try(node)
        raise Unsupported(node, "`yield` cannot be inside `match` or `finally`. Move it after the block.")

    def _try(self, node: ast.Try) -> list[Any]:
        """A call cannot skip into a handler, so those that yield run after the `try` instead."""
        result = self.block(node.body)
        if node.handlers:
            outcome, error = self._plan.temporary(), self._plan.temporary()
            attempt = ast.Try(
                result + statements("OUTCOME = 0", node, OUTCOME=outcome), node.handlers, [], []
            )
            result = statements("if _py_at <= LAST: BODY", node, LAST=self._last, BODY=[attempt])
            for number, handler in enumerate(node.handlers, start=1):
                note = statements(f"OUTCOME = {number}", handler, OUTCOME=outcome)
                if not _yields(*handler.body):
                    handler.body = note + handler.body
                    continue
                for inner in _own_nodes(handler.body):
                    if isinstance(inner, ast.Raise) and not inner.exc:
                        inner.exc = ast.Name(error)
                bind = (
                    statements("NAME = ERROR", handler, NAME=handler.name, ERROR=error)
                    if handler.name
                    else []
                )
                later = self.block(bind + handler.body)
                result += statements(f"if OUTCOME == {number}: BODY", handler, OUTCOME=outcome, BODY=later)
                handler.name = "_py_item"
                handler.body = note + statements("ERROR = _py_item", handler, ERROR=error)
            if otherwise := self.block(node.orelse):
                result += statements("if OUTCOME == 0: BODY", node, OUTCOME=outcome, BODY=otherwise)
        if node.finalbody:
            return [ast.Try(result, [], [], statements("if not _py_at: BODY", node, BODY=node.finalbody))]
        return result
