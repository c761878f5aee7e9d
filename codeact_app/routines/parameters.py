"""Checks on a routine's parameters, and on the values that a run gives them."""

import builtins
import keyword
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

from codeact_app.errors import InvalidFields
from codeact_app.models import Routine
from codeact_app.models.fields import storable
from codeact_app.models.routines import TYPES, Argument, Value

MAX_PARAMETERS = 30
MAX_TEXT_CHARS = 10_000

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_OF_THE_SANDBOX = {*vars(builtins), "asyncio", "call_tool", "past_effects"}
_WANTED = {
    "string": f"text of at most {MAX_TEXT_CHARS:,} characters",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "date": "a date, such as 2026-12-31",
}


def name_fault(name: str, tools: Collection[str] = ()) -> str | None:
    if not _NAME.fullmatch(name):
        return "A name starts with a letter, and has only the letters A to Z, digits and _."
    if keyword.iskeyword(name) or name in _OF_THE_SANDBOX or name in tools:
        return f"{name} already means something in a script. Choose another name."
    return None


def checked(kind: str, value: Any) -> Value:
    """Raises ValueError. Nothing is coerced: "false" is not false."""
    match kind, value:
        case ("string", str()) if len(value) <= MAX_TEXT_CHARS and storable(value) == value:
            return value
        case ("boolean", bool()):
            return value
        case (_, bool()):
            pass
        case ("integer", int() | float()) if abs(value) < 2**63 and value == int(value):
            return int(value)
        case ("number", int() | float()) if abs(value) < 2**63 and math.isfinite(value):
            return float(value)
        case ("date", str()):
            with suppress(ValueError):
                return date.fromisoformat(value).isoformat()
    raise ValueError(f"It must be {_WANTED[kind]}.")


def arguments_for(routine: Routine, given: Mapping[str, Any], uploads: Mapping[str, str]) -> list[Argument]:
    """A file parameter's value is a key of `uploads`, which has the sandbox paths. Raises InvalidFields."""
    known = ", ".join(routine.types) or "none"
    faults = {
        name: [f"{routine} has no parameter {name[:100]!r}. It has: {known}."]
        for name in sorted(given.keys() - routine.types.keys())[:10]
    }
    arguments = []
    for parameter in routine.parameters:
        name, value = parameter.name, given.get(parameter.name, parameter.default)
        try:
            if parameter.type == "file":
                value = uploads.get(name if value is None else str(value))
            if value is None:
                raise ValueError(f"It is required ({TYPES[parameter.type]}).")
            value = value if parameter.type == "file" else checked(parameter.type, value)
            arguments.append(Argument(name=name, type=parameter.type, value=value))
        except ValueError as error:
            faults[name] = [f"{name}: {error}"]
    if faults:
        raise InvalidFields(faults)
    return arguments


def without_default(routine: Routine) -> list[str]:
    """The parameters that keep a schedule from starting it."""
    return [each.name for each in routine.parameters if each.default is None]
