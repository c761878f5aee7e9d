"""Numbers in other digits than ASCII's, such as full-width ones. Monty reads those only in `Decimal`."""

from decimal import Decimal
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys


def _in_ascii(value: Any) -> Any:
    if not isinstance(value, str) or value.isascii():
        return value
    return "".join([str(Decimal(each)) if each.isdecimal() else each for each in value])


int_ = replaces_montys(lambda value, *base, **named: int(_in_ascii(value), *base, **named))
float_ = replaces_montys(lambda value: float(_in_ascii(value)))
