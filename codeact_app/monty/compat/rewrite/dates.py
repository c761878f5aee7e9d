"""Arithmetic on dates that Monty lacks: fractions of a duration, and named time zones."""

import ast
from copy import deepcopy

from codeact_app.monty.compat.rewrite.plan import Plan, Unsupported, expression, statements
from codeact_app.monty.compat.rewrite.traits import Traits
from codeact_app.monty.source.script import Script

_SCALING = {ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv"}


def plan_dates(plan: Plan, traits: Traits) -> None:
    if "datetime" in traits.imports:
        _scaled_durations(plan)
    if traits.zones:
        _zones(plan)


def _scaled_durations(plan: Plan) -> None:
    """Monty multiplies and divides a `timedelta` only by a whole number."""
    for node in plan.script.all(ast.BinOp):
        sides = node.left, node.right
        by_fraction = any(isinstance(getattr(side, "value", None), float) for side in sides)
        if type(node.op) in _SCALING and any(
            _may_be_duration(plan.script, side, by_fraction) for side in sides
        ):
            template = f"_py_.datetime._scaled({_SCALING[type(node.op)]!r}, A, B)"
            plan.replace(node, template, A=node.left, B=node.right)


def _may_be_duration(script: Script, node: ast.AST, counting_differences: bool) -> bool:
    bindings = script.bindings(node) if isinstance(node, ast.Name) else None
    if any(binding.kind == "parameter" for binding in bindings or ()) and script.mentions("timedelta"):
        return True
    for value in [node, *(binding.source for binding in bindings or ())]:
        match value:
            case ast.Call(function) if script.origin(function) == "datetime.timedelta":
                return True
            case ast.BinOp(_, ast.Sub()) if counting_differences:
                return True
    return False


def _zones(plan: Plan) -> None:
    """Monty has only fixed offsets, so the offset is looked up again after each sum."""
    script = plan.script
    for node in script.all(ast.BinOp):
        if isinstance(node.op, ast.Add | ast.Sub):
            function = "_add" if isinstance(node.op, ast.Add) else "_subtract"
            plan.replace(node, f"_py_.zoneinfo.{function}(A, B)", A=node.left, B=node.right)
    for update in script.all(ast.AugAssign):
        if isinstance(update.op, ast.Add | ast.Sub):
            plan.finish(update, _placed_again)
    for call in script.all(ast.Call):
        if getattr(call.func, "attr", "") == "dst":
            raise Unsupported(call, "`dst()` is not known here. Compare `utcoffset()` or `tzname()`.")
        if script.origin(call.func) == "datetime.datetime":
            plan.finish(
                call.func,
                lambda kind: expression("_py_.zoneinfo._taking_zones(KIND, False)", kind, KIND=kind),
            )


def _placed_again(update: ast.AugAssign) -> list[ast.stmt]:
    if any(isinstance(node, ast.Call | ast.Await | ast.NamedExpr) for node in ast.walk(update.target)):
        return [update]  # It could not be evaluated twice.
    template = "if _py_.zoneinfo._is_zoned(A): B = _py_.zoneinfo._placed(C)"
    return [update, *statements(template, update, **{name: deepcopy(update.target) for name in "ABC"})]
