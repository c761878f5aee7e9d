import datetime
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys

UTC = datetime.timezone.utc
MINYEAR, MAXYEAR = 1, 9999
_DAY = 86_400 * 10**6
_MICROSECONDS = (1, 1000, 10**6, 60 * 10**6, 3600 * 10**6, _DAY, 7 * _DAY)


@replaces_montys
def timedelta(
    days: float = 0,
    seconds: float = 0,
    microseconds: float = 0,
    milliseconds: float = 0,
    minutes: float = 0,
    hours: float = 0,
    weeks: float = 0,
) -> datetime.timedelta:
    whole, fraction = 0, 0.0
    parts = (microseconds, milliseconds, seconds, minutes, hours, days, weeks)
    for amount, unit in zip(parts, _MICROSECONDS, strict=True):
        rest = (amount - int(amount)) * unit
        whole, fraction = whole + int(amount) * unit + int(rest), fraction + rest - int(rest)
    whole += round(fraction + whole % 2) - whole % 2  # A half goes to the even neighbour.
    return datetime.timedelta(whole // _DAY, whole % _DAY // 10**6, whole % 10**6)


def _scaled(operator: str, left: Any, right: Any) -> Any:
    if operator == "mul" and isinstance(right, datetime.timedelta):
        left, right = right, left
    if not isinstance(left, datetime.timedelta):
        return left * right if operator == "mul" else left / right if operator == "truediv" else left // right
    length = (left.days * 86_400 + left.seconds) * 10**6 + left.microseconds
    if isinstance(right, datetime.timedelta):
        other = (right.days * 86_400 + right.seconds) * 10**6 + right.microseconds
        return length / other if operator == "truediv" else length // other
    if operator == "floordiv":
        return timedelta(microseconds=length // right)
    top, bottom = right.as_integer_ratio()[:: 1 if operator == "mul" else -1]
    whole, rest = divmod(length * top, bottom)
    return timedelta(microseconds=whole + (2 * abs(rest) + whole % 2 > abs(bottom)))
