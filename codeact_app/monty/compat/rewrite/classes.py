"""What Monty's classes lack: decorated methods, `super()`, special bases, and some special methods."""

import ast
from functools import partial
from itertools import pairwise
from typing import Any

from codeact_app.monty.compat.rewrite.plan import Plan, Unsupported, expression, statements
from codeact_app.monty.compat.rewrite.traits import EXCEPTIONS, Traits

# The special methods that these rules and the library call, and Monty does not.
SPECIAL_METHODS = frozenset(
    """__aenter__ __aexit__ __aiter__ __anext__ __bool__ __delitem__ __ge__ __gt__ __le__ __len__ __lt__
    __ne__ __reversed__ __iadd__ __isub__ __imul__ __ior__""".split()
)
_COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.NotEq: "ne"}
_IN_PLACE = {ast.Add: "__iadd__", ast.Sub: "__isub__", ast.Mult: "__imul__", ast.BitOr: "__ior__"}
_TAKE_TEXT = frozenset("endswith find fullmatch match removeprefix removesuffix search startswith".split())
_ONLY_FOR_TYPE_CHECKERS = ("typing.Generic", "typing.Protocol")
_SEALED = frozenset(
    """bool bytes dict float frozenset int list set str tuple type collections.Counter collections.defaultdict
    collections.deque collections.namedtuple datetime.date datetime.datetime decimal.Decimal""".split()
)


def plan_classes(plan: Plan, traits: Traits) -> None:
    script = plan.script
    for definition in script.all(ast.ClassDef):
        _bases(plan, definition, traits)
        for method in definition.body:
            if getattr(method, "decorator_list", None) and not isinstance(method, ast.ClassDef):
                plan.finish(method, partial(_decorated, plan))
    _type_arguments(plan)
    if traits.mixed_enums:
        _members_as_values(plan)
    if any(definition.bases for definition in script.all(ast.ClassDef)):
        _refuse_shared_private_names(plan)
    for call in script.all(ast.Call):
        if not call.args and script.origin(call.func) == "super":
            _super(plan, call)
    if traits.exceptions:
        _exceptions(plan, traits)
    if traits.ordering or "__ne__" in traits.methods:
        for comparison in script.all(ast.Compare):
            _comparison(plan, comparison, traits)
    for update in script.all(ast.AugAssign):
        if (name := _IN_PLACE.get(type(update.op))) in traits.methods:
            _in_place(plan, update, name)
    if traits.truth:
        _truth(plan)


def _bases(plan: Plan, definition: ast.ClassDef, traits: Traits) -> None:
    script = plan.script
    if [script.origin(keyword.value) for keyword in definition.keywords] == ["abc.ABCMeta"]:
        plan.finish(definition, _with_metaclass_as_base)
    for base in definition.bases:
        named = base.value if isinstance(base, ast.Subscript) else getattr(base, "func", base)
        origin = script.origin(named) or ""
        if base in traits.enum_mixins:
            if origin == "str" and {"csv.writer", "csv.DictWriter"} & {*traits.origins.values()}:
                raise Unsupported(
                    base, "`csv` would write the names of these members. Derive from `StrEnum`."
                )
            plan.replace(base, "_py_.enum._Mixed")
        elif origin in _SEALED:
            raise Unsupported(base, f"A class cannot derive from `{origin}`. Keep one in an attribute.")
        elif origin in _ONLY_FOR_TYPE_CHECKERS:
            plan.finish(base, lambda _: [])
        elif origin in EXCEPTIONS or origin.endswith("Error"):
            plan.wrap(base, "errors.class_for")
        elif origin in ("enum.Enum", "enum.IntEnum", "enum.StrEnum"):
            plan.finish(definition, partial(_built_by, "_py_.enum._enumeration"))
        elif origin == "typing.NamedTuple":
            if any(getattr(each, "name", "")[:2] == "__" for each in definition.body):
                raise Unsupported(base, "A `NamedTuple` cannot have special methods. Use a dataclass.")
            plan.finish(base, lambda _: [])
            plan.finish(definition, partial(_built_by, "_py_.typing._named_tuple"))


def _members_as_values(plan: Plan) -> None:
    """A member of a `StrEnum` or the like is no `str` or `int` here, so built-ins are given its value."""
    script = plan.script
    for pattern in script.all(ast.MatchClass):
        if script.origin(pattern.cls) in ("int", "str"):
            raise Unsupported(pattern, "This pattern would miss the members of an enum. Use `isinstance`.")
    values = [node.left for node in script.all(ast.Compare) if isinstance(node.ops[0], ast.In | ast.NotIn)]
    for call in script.all(ast.Call):
        name = getattr(call.func, "attr", "")
        if (name in _TAKE_TEXT and name not in script.bound) or (script.origin(call.func) or "")[:3] == "re.":
            values += call.args
    for value in values:
        if isinstance(value, ast.Name | ast.Attribute | ast.Subscript):
            plan.wrap(value, "attributes.underlying")
    for field in script.all(ast.FormattedValue):
        if field.format_spec and field.conversion < 0:
            plan.wrap(field.value, "enum._formatted")


def _type_arguments(plan: Plan) -> None:
    """`Page[int]` is `Page`, for a generic class of the script's own."""
    script = plan.script
    generic = {
        owner.name
        for owner in script.all(ast.ClassDef)
        if any(isinstance(base, ast.Subscript) for base in owner.bases)
        or f"class {owner.name}[" in script.code
    }
    for node in script.all(ast.Subscript) if generic else ():
        if isinstance(node.value, ast.Name) and node.value.id in generic and script.bound[node.value.id] == 1:
            plan.replace(node, "CLASS", CLASS=node.value)


def _with_metaclass_as_base(definition: ast.ClassDef) -> ast.ClassDef:
    definition.bases.append(definition.keywords.pop().value)
    return definition


def _refuse_shared_private_names(plan: Plan) -> None:
    """Python keeps each class's `self.__size` apart from its base's, and Monty does not."""
    owners: dict[str, ast.AST | None] = {}
    for node in plan.script.all(ast.Attribute):
        method = plan.script.place[node].function
        if method and node.attr.startswith("__") and not node.attr.endswith("__"):
            owner = plan.script.parent[method]
            if owners.setdefault(node.attr, owner) is not owner and getattr(owner, "bases", None):
                raise Unsupported(node, f"Two classes cannot each have a private `{node.attr}`. Rename one.")


def _built_by(function: str, definition: ast.ClassDef) -> ast.ClassDef:
    """Monty cannot list what a class holds, so the function is given the names."""
    names = [
        getattr(target, "id", "") or getattr(target, "name", "")
        for each in definition.body
        for target in getattr(each, "targets", [getattr(each, "target", each)])
    ]
    listed = [name for name in dict.fromkeys(names) if name and not name.startswith("_")]
    definition.decorator_list.append(expression(f"{function}({listed})", definition))
    return definition


def _decorated(plan: Plan, method: ast.FunctionDef) -> list[ast.stmt]:
    """Decorators are evaluated first, since `@size.setter` reads the name that the method takes."""
    name, decorators, method.decorator_list = plan.temporary(), method.decorator_list, []
    return statements(
        "DECORATORS = [VALUES]\nMETHOD\nNAME = _py_.classes.decorated(NAME, LABEL, DECORATORS)",
        method,
        DECORATORS=name,
        VALUES=decorators,
        METHOD=[method],
        NAME=method.name,
        LABEL=ast.Constant(method.name),
    )


def _super(plan: Plan, call: ast.Call) -> None:
    method = plan.script.place[call].function
    owner = method and plan.script.parent[method]
    if not method or not isinstance(owner, ast.ClassDef) or not method.args.args:
        raise Unsupported(call, "`super()` works only directly in a method.")
    plan.replace(call, "_py_.classes.super(OWNER, SELF)", OWNER=owner.name, SELF=method.args.args[0].arg)


def _exceptions(plan: Plan, traits: Traits) -> None:
    script = plan.script
    for call in traits.rich_exceptions:
        plan.wrap(call.func, "errors.maker")
    for node in script.all(ast.Raise):
        for value in filter(None, (node.exc, node.cause)):
            plan.wrap(value, "errors.carrier")
    for handler in script.all(ast.ExceptHandler):
        if handler.type:
            plan.wrap(handler.type, "errors.catching")
        if handler.name:
            plan.finish(
                handler, partial(_starting_with, "NAME = _py_.errors.carried(NAME)", NAME=handler.name)
            )
    for method in script.all(ast.FunctionDef):
        if method.name == "__exit__" and len(method.args.args) == 4:
            kind, error = (parameter.arg for parameter in method.args.args[1:3])
            template = "KIND, ERROR = _py_.errors.described(ERROR)[:2]"
            plan.finish(method, partial(_starting_with, template, KIND=kind, ERROR=error))
    for attribute in script.all(ast.Attribute):
        if attribute.attr in ("__cause__", "__context__") and isinstance(attribute.ctx, ast.Load):
            plan.wrap(attribute, "errors.carried")
        elif attribute.attr == "exception" and (asked := script.called_at(attribute)) and not asked.args:
            plan.wrap(asked, "errors.carried")


def _starting_with(template: str, block: Any, /, **names: str) -> Any:
    block.body[:0] = statements(template, block, **names)
    return block


def _comparison(plan: Plan, node: ast.Compare, traits: Traits) -> None:
    own = {
        kind: name
        for kind, name in _COMPARISONS.items()
        if ("__ne__" in traits.methods if kind is ast.NotEq else traits.ordering)
    }
    if not all(type(operator) in own for operator in node.ops):
        return
    links: list[ast.expr] = []
    for operator, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
        # In `a < b < c`, `b` is evaluated once.
        given = "_py_.ordering.last_compared()" if links else "LEFT"
        template = f"_py_.ordering.compare('{own[type(operator)]}', {given}, RIGHT)"
        links.append(expression(template, node, LEFT=left, RIGHT=right))
    plan.replace(node, "ALL", ALL=ast.BoolOp(ast.And(), links) if len(links) > 1 else links[0])


def _in_place(plan: Plan, update: ast.AugAssign, method: str) -> None:
    if any(isinstance(node, ast.Call | ast.Await | ast.NamedExpr) for node in ast.walk(update.target)):
        raise Unsupported(update, f"With `{method}`, put what is being updated in a variable first.")
    plain = ast.copy_location(ast.AugAssign(update.target, update.op, update.value), update)
    template = f"if _py_.classes.defines(A, {method!r}): A = A.{method}(B)\nelse: PLAIN"
    plan.replace(update, template, A=update.target, B=update.value, PLAIN=[plain])


def _truth(plan: Plan) -> None:
    """Monty takes every instance as true."""
    script = plan.script
    operations = script.all(ast.BoolOp)
    for operation in operations:
        if isinstance(operation.op, ast.And):
            plan.wrap(operation, "truth.released")
    for operation in operations:
        for value in operation.values[:-1]:
            plan.wrap(
                value, "truth.held_if_false" if isinstance(operation.op, ast.And) else "truth.none_if_false"
            )
    branches: list[Any] = script.all(ast.If, ast.IfExp, ast.While, ast.Assert)
    comprehensions: list[Any] = script.all(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
    tests = [
        *(node.test for node in branches),
        *(node.guard for node in script.all(ast.match_case) if node.guard),
        *(node.operand for node in script.all(ast.UnaryOp) if isinstance(node.op, ast.Not)),
        *(test for node in comprehensions for loop in node.generators for test in loop.ifs),
    ]
    for test in tests:
        if not isinstance(test, ast.Compare | ast.Constant):
            plan.wrap(test, "truth.bool_")
