"""How one tool is described to the model."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from agent_framework import FunctionTool

from codeact_app.monty.schema import signatures, stubs
from codeact_app.monty.schema.caching import per_tool
from codeact_app.monty.schema.shapes import SCALARS

Format = Literal["compact", "json"]
DescriptionFormat = Format | Mapping[str, Format]

_COMPACT_SCHEMA_KEYWORDS = {"type", "properties", "required", "title", "description"}
_COMPACT_PARAMETER_KEYWORDS = {"type", "title", "description", "enum", "default"}


def validate_format(value: Any) -> DescriptionFormat:
    """Return the format, a mapping as a copy of its own."""
    if isinstance(value, str):
        return _one_format(value)
    if not isinstance(value, Mapping):
        raise TypeError(
            "tool_description_format must be 'compact', 'json' or a mapping of tool names to those."
        )
    if not all(isinstance(name, str) for name in value):
        raise TypeError("The keys of tool_description_format must be tool names.")
    return {name: _one_format(choice) for name, choice in value.items()}


def _one_format(value: Any) -> Format:
    if not isinstance(value, str):
        raise TypeError(f"A tool_description_format must be 'compact' or 'json', not {value!r}.")
    if value not in ("compact", "json"):
        raise ValueError(f"A tool_description_format must be 'compact' or 'json', not {value!r}.")
    return "json" if value == "json" else "compact"


def describe_tool(tool: FunctionTool, format: DescriptionFormat = "compact") -> str:
    """Exactly what the model reads about this tool."""
    choice = format if isinstance(format, str) else format.get(tool.name, "compact")
    key = (choice, tool.name, tool.description)
    known = _descriptions(tool)
    if key not in known:
        known[key] = _describe(tool, choice)
    return known[key]


@per_tool
def _descriptions(tool: FunctionTool) -> dict[tuple[str, str, str], str]:
    return {}


def _describe(tool: FunctionTool, choice: Format) -> str:
    schema = tool.parameters()
    lines = [f"- `{tool.name}`: {_indented(tool.description)}" if tool.description else f"- `{tool.name}`"]
    if not stubs.callable_name(tool.name):
        lines.append(f"  Call it as `await call_tool({_json(tool.name)}, ...)`.")
    if choice == "json" or not _fits_compact(schema):
        lines.append(f"  Parameters (JSON Schema): {_json(schema)}")
    else:
        if (about := schema.get("description")) and about != tool.description:
            lines.append(f"  {_indented(about)}")
        required = schema.get("required", [])
        lines.append("  Parameters:" if schema["properties"] else "  Parameters: none")
        lines += [_parameter(name, part, name in required) for name, part in schema["properties"].items()]
    lines.append(f"  Returns: {stubs.notation(signatures.returns(tool))}")
    return "\n".join(lines)


def _fits_compact(schema: dict[str, Any]) -> bool:
    properties = schema.get("properties")
    return (
        # Compact form implies that other names are refused.
        schema.keys() - {"additionalProperties"} <= _COMPACT_SCHEMA_KEYWORDS
        and schema.get("additionalProperties", False) is False
        and isinstance(properties, dict)
        and isinstance(schema.get("required", []), list)
        and all(name in properties for name in schema.get("required", []))
        and all(
            isinstance(part, dict)
            and part.keys() <= _COMPACT_PARAMETER_KEYWORDS
            and str(part.get("type")) in SCALARS
            for part in properties.values()
        )
    )


def _parameter(name: str, schema: dict[str, Any], required: bool) -> str:
    facts = [schema["type"], "required" if required else "optional"]
    if "enum" in schema:
        facts.append(f"one of {_json(schema['enum'])}")
    if "default" in schema:
        facts.append(f"default {_json(schema['default'])}")
    about = f": {_indented(schema['description'])}" if schema.get("description") else ""
    return f"  - `{name}` ({', '.join(facts)}){about}"


def _indented(text: Any) -> str:
    return "\n    ".join(line.strip() for line in str(text).splitlines() if line.strip())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
