"""Shapes written as Python annotations: stubs for the type checker, and a shorter notation for the model."""

import json
import keyword
import unicodedata

from agent_framework import FunctionTool

from codeact_app.monty.compat.language import BUILTINS, PROVIDED_NAMES
from codeact_app.monty.schema import signatures
from codeact_app.monty.schema.shapes import Shape

PRELUDE = "import asyncio, datetime as _datetime_, decimal as _decimal_, typing as _typing_"
_LONGEST_UNNAMED = 600
_QUALIFIED = {
    **{name: f"_datetime_.{name}" for name in ("date", "datetime", "time", "timedelta")},
    "Any": "_typing_.Any",
    "Decimal": "_decimal_.Decimal",
}


def callable_name(tool_name: str) -> bool:
    """Whether scripts can call this tool as a bare function, and not only through `call_tool`."""
    return (
        tool_name.isidentifier()
        and unicodedata.is_normalized("NFKC", tool_name)
        and not keyword.iskeyword(tool_name)
        and not (tool_name.startswith("__") and tool_name.endswith("__"))
        and tool_name not in BUILTINS
        and tool_name not in PROVIDED_NAMES
    )


def declare(tool: FunctionTool, name: str) -> str:
    """A stub that gives the type of the tool's result. Arguments are held against their shapes directly."""
    writer = _StubWriter(name)
    result = writer.write(signatures.returns(tool))
    function = f"async def {name}(*_: _typing_.Any, **__: _typing_.Any) -> {result}: raise TypeError"
    return "\n".join([*writer.definitions, function])


def notation(shape: Shape) -> str:
    """A shape for a reader, such as `list[User], where User = {"id": int, "tag"?: str}`."""
    writer = _Writer()
    text = writer.write(shape)
    return f"{text}, where {'; '.join(reversed(writer.definitions))}" if writer.definitions else text


class _Writer:
    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.written: dict[Shape, str] = {}

    def write(self, shape: Shape) -> str:
        if shape not in self.written:
            text = self.record(shape) if shape.kind == "record" else self.compose(shape)
            # Naming long parts keeps the text linear in a schema that refers to them many times.
            self.written[shape] = self.define(text) if len(text) > _LONGEST_UNNAMED else text
        return self.written[shape]

    def define(self, text: str, name: str = "") -> str:
        name = name or f"Type{len(self.definitions) + 1}"
        self.definitions.append(f"{name} = {text}")
        return name

    def compose(self, shape: Shape) -> str:
        members = [self.write(member) for member in shape.members]
        if shape.kind == "union":
            return " | ".join(dict.fromkeys(members))
        if shape.kind == "literal":
            return self.literal(shape)
        if shape.kind == "fixed":
            return self.fixed(shape, members)
        if members:
            return f"{shape.kind}[{', '.join(members)}{', ...' if shape.kind == 'tuple' else ''}]"
        return self.scalar(shape)

    def scalar(self, shape: Shape) -> str:
        return shape.name or shape.kind

    def literal(self, shape: Shape) -> str:
        return " | ".join(map(repr, shape.values))

    def fixed(self, shape: Shape, members: list[str]) -> str:
        return f"{shape.name}[{', '.join(members) or '()'}]"

    def record(self, shape: Shape) -> str:
        fields = ", ".join(
            json.dumps(key, ensure_ascii=False)
            + (": " if key in shape.required else "?: ")
            + self.write(value)
            for key, value in shape.fields.items()
        )
        return self.define(f"{{{fields}}}", shape.name) if shape.name else f"{{{fields}}}"


class _StubWriter(_Writer):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self.prefix = prefix

    def next_name(self) -> str:
        return f"_Result_{self.prefix}_{len(self.definitions)}"

    def define(self, text: str, name: str = "") -> str:
        return super().define(text, self.next_name())

    def scalar(self, shape: Shape) -> str:
        return _QUALIFIED.get(shape.kind, shape.kind)

    def literal(self, shape: Shape) -> str:
        # Kept wide, since a script may replace the value.
        return " | ".join(sorted(shape.kinds))

    def fixed(self, shape: Shape, members: list[str]) -> str:
        return super().fixed(shape, members) if shape.name == "tuple" else "list[_typing_.Any]"

    def record(self, shape: Shape) -> str:
        fields = ", ".join(f"{key!a}: {self.write(value)}" for key, value in shape.fields.items())
        return self.define(f"_typing_.TypedDict({self.next_name()!r}, {{{fields}}})")
