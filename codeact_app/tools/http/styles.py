"""A script's values as the text of a query, a form, a header or a path."""

import base64
import json
from collections.abc import Iterator
from typing import Any

from codeact_app.monty.errors import ToolError
from codeact_app.monty.schema.rendering import BASE64_KEY

_SEPARATORS = {"commas": ",", "spaces": " ", "pipes": "|"}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_bytes(name: str, value: Any) -> bytes:
    """Arguments arrive in their JSON form, in which bytes are text if they are UTF-8, and else Base64."""
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, dict) and list(value) == [BASE64_KEY]:
        try:
            return base64.b64decode(value[BASE64_KEY], validate=True)
        except (ValueError, TypeError):
            pass
    raise ToolError(f"{name} must be bytes or text.")


def pairs(name: str, value: Any, style: str) -> Iterator[tuple[str, str]]:
    """The names and texts that stand for one value. None is left out."""
    if value is None:
        return
    if style == "json":
        yield name, json.dumps(value, ensure_ascii=False)
    elif style == "brackets" and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from pairs(f"{name}[{key}]", item, style)
    elif style == "fields" and isinstance(value, dict):
        for key, item in value.items():
            yield from pairs(key, item, "auto")
    elif style in _SEPARATORS and isinstance(value, dict | list):
        items = [part for item in value.items() for part in item] if isinstance(value, dict) else value
        if items:
            yield name, _SEPARATORS[style].join(map(as_text, items))
    else:
        yield from ((name, as_text(item)) for item in (value if isinstance(value, list) else [value]))
