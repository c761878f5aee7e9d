"""What a script expects of one part of a tool's result, judging by how it treats that part."""

import ast
from dataclasses import dataclass, field
from typing import Any, Literal

from codeact_app.monty.source.script import Script

_OF_NUMBERS = {"abs", "float", "int", "range", "round", "decimal.Decimal", "math.ceil", "math.floor"}


@dataclass(eq=False, slots=True)
class Use:
    kind: Literal["text", "number", "moment", "list", "record", "loop condition"] = "text"
    fields: dict[str, "Use"] = field(default_factory=dict)
    item: "Use | None" = None
    length: int = 1  # How many items the script takes by position.
    compared_with: list[Any] = field(default_factory=list)
    optional: set[Any] = field(default_factory=set)  # The fields whose absence the script allows for.

    def part(self, key: object) -> "Use":
        if isinstance(key, str):
            self.kind = "record"
            return self.fields.setdefault(key, Use())
        if not self.fields:
            self.kind = "list"
        if isinstance(key, int):
            self.length = max(self.length, min(abs(key) + 1, 100))
        self.item = self.item or Use()
        return self.item

    def note(self, script: Script, node: ast.AST, parent: ast.AST | None) -> None:
        """Learn from the expression or statement that directly holds this part."""
        match parent:
            case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if right is node:
                self.optional.add(getattr(left, "value", None))
            case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn() | ast.Is()], [right]):
                other = right if left is node else left
                options = getattr(other, "elts", [other])
                self.compared_with += [each.value for each in options if isinstance(each, ast.Constant)]
            case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_]):
                self.expect("text" if _involves(script, parent, str) else "number")
            case ast.BinOp() | ast.AugAssign() if _involves(script, parent, ast.List):
                self.part(None)
            case ast.BinOp() | ast.AugAssign() if not _involves(script, parent, str):
                self.expect("number")
            case ast.UnaryOp(ast.USub()):
                self.expect("number")
            case ast.FormattedValue(format_spec=ast.JoinedStr([*_, ast.Constant(str(spec))])):
                self.expect("number" if spec.endswith(tuple(",_%defg")) else "text")
            case ast.keyword(None):
                self.expect("record")
            case ast.While():
                self.expect("loop condition")
            case ast.Call(ast.Attribute(attr="fromisoformat")):
                self.expect("moment")
            case ast.Call(function) if script.origin(function) in _OF_NUMBERS:
                self.expect("number")

    def expect(self, kind: Any) -> None:
        if self.kind == "text":
            self.kind = kind


def _involves(script: Script, node: Any, kind: type, depth: int = 0) -> bool:
    """Whether an operand is plainly text (`str`) or a list (`ast.List`), or a variable that is set to one."""
    match node:
        case _ if depth > 4:
            return False
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right) | ast.Compare(left, _, [right]):
            operands = [left, right]
        case ast.Name(name):
            scope = script.place[node].scope
            operands = [each.source for each in scope.bindings.get(name, ())[:4] if each.kind == "value"]
        case ast.JoinedStr() | ast.Call(ast.Name("str" | "repr") | ast.Attribute(attr="dumps" | "join")):
            return kind is str
        case _:
            return isinstance(node.value if isinstance(node, ast.Constant) else node, kind)
    return any(_involves(script, operand, kind, depth + 1) for operand in operands)
