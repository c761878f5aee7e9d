import re
from collections.abc import Mapping
from typing import Any

from codeact_app.errors import Invalid


def whole_number(parameters: Mapping[str, Any], name: str, default: int) -> int:
    text = parameters.get(name, "").strip()
    if not text:
        return default
    if not re.fullmatch("[0-9]{1,9}", text):
        raise Invalid(f"“{name}” must be a whole number, from 0 to 999,999,999.")
    return int(text)
