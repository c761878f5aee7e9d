"""A file's schemas as plain JSON Schema, cut off at the depth where they grow too large to show a model.

Cutting only ever loosens a schema, so it refuses nothing that the file allows.
"""

import json
from typing import Any

from codeact_app.tools.openapi.document import Document, Unsupported, prose

MAX_REQUEST_CHARS = 16_000
MAX_RESULT_CHARS = 4000
MAX_FLAT_CHARS = 100_000  # For a schema that has no more depth to cut.
MAX_DEPTH = 8
MAX_DESCRIPTION_CHARS = 300
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_CONSTRAINTS = (
    *("enum", "const", "default", "format", "pattern", "multipleOf"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)
_TOO_LARGE = "Its schemas are too large to show to a model."
Schema = dict[str, Any]


class Schemas:
    """Each part is converted and measured once, however often references and YAML aliases repeat it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._converted: dict[tuple[int, int, bool], tuple[Any, Schema]] = {}
        self._sizes: dict[int, tuple[Any, int]] = {}  # The part is kept, so that its id is not reused.

    def for_request(self, node: Any) -> Schema:
        schema = self._deepest(node, MAX_REQUEST_CHARS, is_result=False)
        if self._size(schema) > MAX_FLAT_CHARS:
            raise Unsupported(_TOO_LARGE)
        return schema

    def for_result(self, node: Any) -> Schema:
        """Only names and types."""
        schema = self._deepest(node, MAX_RESULT_CHARS, is_result=True)
        return schema if self._size(schema) <= MAX_REQUEST_CHARS else {}

    def _deepest(self, node: Any, most: int, *, is_result: bool) -> Schema:
        best = self._convert(node, 1, is_result)
        for depth in range(2, MAX_DEPTH + 1):
            deeper = self._convert(node, depth, is_result)
            if not self._size(best) != self._size(deeper) <= most:
                break
            best = deeper
        return best

    def _size(self, part: Any) -> int:
        if not isinstance(part, dict | list):
            return len(json.dumps(part)) + 2
        if id(part) not in self._sizes:
            inner = [*part, *part.values()] if isinstance(part, dict) else part
            self._sizes[id(part)] = part, 2 + sum(map(self._size, inner))
        return self._sizes[id(part)][1]

    def _convert(self, node: Any, depth: int, is_result: bool) -> Schema:
        """`depth` is how many levels of fields are still described."""
        node = self._document.resolved(node)
        if not isinstance(node, dict):
            return {}
        key = id(node), depth, is_result
        if key not in self._converted:
            self._converted[key] = node, {}  # What a schema sees that is its own item or alternative.
            try:
                self._converted[key] = node, self._build(node, depth, is_result)
            except BaseException:
                del self._converted[key]
                raise
        return self._converted[key][1]

    def _build(self, node: Schema, depth: int, is_result: bool) -> Schema:
        schema = {} if is_result else _constraints(node)
        stated = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
        if is_result and stated == [None] and "properties" in node:
            stated = ["object"]
        if types := [name for name in stated if name in _TYPES]:
            types += ["null"] * bool((node.get("nullable") or node.get("x-nullable")) and "null" not in types)
            schema["type"] = types if len(types) > 1 else types[0]
        if isinstance(node.get("items"), dict):
            schema["items"] = self._convert(node["items"], depth, is_result)
        if depth and isinstance(node.get("additionalProperties"), dict):
            schema["additionalProperties"] = self._convert(node["additionalProperties"], depth - 1, is_result)
        required = node.get("required") if isinstance(node.get("required"), list) else []
        if depth and isinstance(node.get("properties"), dict):
            hidden = "writeOnly" if is_result else "readOnly"
            given = {name: part for name, part in node["properties"].items() if isinstance(part, dict)}
            ours = [name for name, part in given.items() if not self._document.resolved(part).get(hidden)]
            schema["properties"] = {str(n): self._convert(given[n], depth - 1, is_result) for n in ours}
            if needed := [name for name in dict.fromkeys(required or ()) if name in ours]:
                schema["required"] = needed
        if options := node.get("anyOf") or node.get("oneOf"):  # Loosened options may overlap: never oneOf.
            schema["anyOf"] = [self._convert(option, depth, is_result) for option in options]
            schema["anyOf"] += [{"type": "null"}] * bool(node.get("nullable"))
        if not is_result and sum(map(self._takes_an_empty_object, node.get("oneOf") or ())) > 1:
            schema["minProperties"] = 1  # It would not say which of the options is meant.
        for part in node.get("allOf", ()):
            schema = _merged(schema, self._convert(part, depth, is_result))
        return schema

    def _takes_an_empty_object(self, option: Any) -> bool:
        option = self._document.resolved(option)
        demands = ("required", "minProperties", "allOf", "anyOf", "oneOf", "enum")
        return (
            isinstance(option, dict) and option.get("type") == "object" and not any(map(option.get, demands))
        )


def _constraints(node: Schema) -> Schema:
    schema = {key: node[key] for key in _CONSTRAINTS if key in node}
    if isinstance(about := node.get("description"), str):
        schema["description"] = prose(about, MAX_DESCRIPTION_CHARS)
    if node.get("nullable") and isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    for key, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.get(key) is True and bound in schema:
            schema[key] = schema.pop(bound)
        elif not isinstance(node.get(key, False), bool):
            schema[key] = node[key]
    return schema


def _merged(first: Schema, second: Schema) -> Schema:
    """Where both have a constraint, one is dropped, which only loosens."""
    merged = {**second, **first}
    if "properties" in first and "properties" in second:
        merged["properties"] = {**second["properties"], **first["properties"]}
        merged["required"] = list(dict.fromkeys([*second.get("required", ()), *first.get("required", ())]))
    return merged
