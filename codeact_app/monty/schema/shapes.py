"""JSON Schemas as Python types.

A shape admits every value that its schema admits, and maybe more: what a shape excludes is certainly wrong.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

MAX_DEPTH = 40  # Deeper parts of a schema are left to run-time validation.
PYTHON_TYPE = "x-python-type"  # Marks the types that reach a script natively, though JSON has no such type.
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
NATIVE_SCALARS = ("bytes", "complex", "date", "datetime", "Decimal", "time", "timedelta")
ARRAYS = ("list", "tuple", "set", "frozenset")
_LITERAL_TYPES = (str, int, float, bool, type(None))


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    kind: str  # "Any", "union", "literal", "record", "fixed" (length), or a Python type such as "list".
    members: tuple["Shape", ...] = ()  # A union's options, or a container's type arguments.
    values: tuple[Any, ...] = ()  # A literal's allowed values.
    fields: dict[str, "Shape"] = field(default_factory=dict)
    required: frozenset[str] = frozenset()
    closed: bool = False  # Whether a record refuses other keys.
    name: str = ""  # The title of a record, also on the "Any" that stands for it inside itself.
    format: str = ""

    @property
    def options(self) -> tuple["Shape", ...]:
        return self.members if self.kind == "union" else (self,)

    @property
    def kinds(self) -> set[str]:
        """The kind, or for a literal the kinds of its values."""
        if self.kind != "literal":
            return {self.kind}
        return {"None" if value is None else type(value).__name__ for value in self.values}


ANY = Shape("Any")


def union(shapes: Iterable[Shape]) -> Shape:
    options = tuple(dict.fromkeys(option for shape in shapes for option in shape.options))
    if len(options) == 1:
        return options[0]
    return Shape("union", options) if options and ANY not in options else ANY


def from_schema(schema: Any) -> Shape:
    return _Reader(schema).read(schema, 0)


def parameters_from_schema(schema: dict[str, Any]) -> Shape:
    """The record of a tool's arguments. Unlisted names are refused unless the schema provides for them."""
    reader = _Reader(schema)
    root = reader.lookup(schema["$ref"]) if isinstance(schema.get("$ref"), str) else schema
    if not isinstance(root, dict):
        return Shape("record")
    provides_for_others = any(
        root.get(keyword, False) is not False
        for keyword in (
            *("additionalProperties", "patternProperties", "unevaluatedProperties", "dependentSchemas"),
            *("allOf", "anyOf", "oneOf", "if"),
        )
    )
    record = reader.record(root, 0)
    return replace(record, closed=record.closed or ("properties" in root and not provides_for_others))


class _Reader:
    def __init__(self, root: Any) -> None:
        self.root = root
        self.references: dict[str, Shape] = {}

    def lookup(self, reference: str) -> Any:
        if reference != "#" and not reference.startswith("#/"):
            return None
        target = self.root
        for part in unquote(reference).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        return target

    def read(self, schema: Any, depth: int) -> Shape:
        if not isinstance(schema, dict) or depth > MAX_DEPTH:
            return ANY
        depth += 1
        if isinstance(reference := schema.get("$ref"), str):
            return self.follow(reference, depth)
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if isinstance(values, list) and values and all(type(v) in _LITERAL_TYPES for v in values):
            return Shape("literal", values=tuple(values))
        if (native := schema.get(PYTHON_TYPE)) in NATIVE_SCALARS:
            return Shape(str(native))
        if types := schema.get("type"):
            names = types if isinstance(types, list) else [types]
            return union(self.typed(str(name), schema, depth) for name in names)
        if isinstance(options := schema.get("anyOf") or schema.get("oneOf"), list):
            return union(self.read(option, depth) for option in options)
        if isinstance(parts := schema.get("allOf"), list) and parts:
            return self.read(parts[0], depth)
        return ANY

    def follow(self, reference: str, depth: int) -> Shape:
        if reference not in self.references:
            target = self.lookup(reference)
            name = reference.rpartition("/")[2] if isinstance(target, dict) and "properties" in target else ""
            self.references[reference] = Shape("Any", name=name)  # What a recursive use sees.
            shape = self.read(target, depth)
            self.references[reference] = replace(shape, name=name) if shape.kind == "record" else shape
        return self.references[reference]

    def typed(self, name: str, schema: dict[str, Any], depth: int) -> Shape:
        if name in SCALARS:
            return Shape(SCALARS[name], format=str(schema.get("format", "")))
        if name == "array":
            return self.array(schema, depth)
        if name != "object":
            return ANY
        if schema.get("properties") or schema.get("required"):
            return self.record(schema, depth)
        values = None if "patternProperties" in schema else schema.get("additionalProperties")
        return Shape("dict", (self.read(schema.get("propertyNames"), depth), self.read(values, depth)))

    def array(self, schema: dict[str, Any], depth: int) -> Shape:
        kind = schema[PYTHON_TYPE] if schema.get(PYTHON_TYPE) in ARRAYS else "list"
        if not isinstance(prefix := schema.get("prefixItems"), list):
            return Shape(kind, (self.read(schema.get("items"), depth),))
        if schema.get("minItems") == schema.get("maxItems") == len(prefix):
            members = tuple(self.read(item, depth) for item in prefix)
            return Shape("fixed", members, name=kind)
        return Shape(kind, (ANY,))

    def record(self, schema: dict[str, Any], depth: int) -> Shape:
        properties, listed = schema.get("properties"), schema.get("required")
        properties = properties if isinstance(properties, dict) else {}
        required = [key for key in listed if isinstance(key, str)] if isinstance(listed, list) else []
        keys = dict.fromkeys([*required, *properties])
        return Shape(
            "record",
            fields={key: self.read(properties.get(key), depth) for key in keys},
            required=frozenset(required),
            closed=schema.get("additionalProperties") is False and "patternProperties" not in schema,
        )
