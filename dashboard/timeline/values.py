"""A call's arguments, as a person reads and edits them: text as itself, all else as JSON."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from codeact_app.errors import Invalid
from codeact_app.models.fields import storable
from dashboard.rendering.code import unix_newlines

# How the record of a call holds a list or a dict that was too long for it.
_CUT_JSON = re.compile(r"[\[{].{1000,}… \[[\d,]+ characters\]")


@dataclass
class Argument:
    name: str
    value: Any
    field: str

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, str)

    @property
    def is_cut_json(self) -> bool:
        return self.is_text and bool(_CUT_JSON.fullmatch(self.value))

    @property
    def one_line(self) -> str:
        return self.value if self.is_cut_json else json.dumps(self.value, ensure_ascii=False)

    @property
    def text(self) -> str:
        return storable(self.value if self.is_text else as_json(self.value))


def as_json(value: Any) -> str:
    short = json.dumps(value, ensure_ascii=False)
    return short if len(short) <= 80 else json.dumps(value, ensure_ascii=False, indent=2)


def listed(arguments: Mapping[str, Any]) -> list[Argument]:
    return [
        Argument(name, value, f"argument-{place}") for place, (name, value) in enumerate(arguments.items())
    ]


def edited_text(shown: str, posted: str | None) -> str | None:
    """None if it was left as it was. Browsers rewrite every line ending in a form, which is no edit."""
    if posted is None or unix_newlines(posted) == unix_newlines(shown):
        return None
    return unix_newlines(posted)


def edited_arguments(arguments: Mapping[str, Any], posted: Mapping[str, Any]) -> dict[str, Any] | None:
    changed = {}
    for argument in listed(arguments):
        text = edited_text(argument.text, posted.get(argument.field))
        if text is not None:
            changed[argument.name] = text if argument.is_text else _parse(argument.name, text)
    return {**arguments, **changed} if changed else None


def _parse(name: str, text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN and 1e999, which JSON does not have.
    except (ValueError, RecursionError) as error:
        raise Invalid(f'{name} must be JSON, such as 12.5, true, null, "text" or [1, 2]. {error}') from None
    return value
