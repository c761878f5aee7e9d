import math
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


def _arithmetic(exactly: Any, roughly: Any) -> tuple[Any, Any]:
    """An operator's two methods. `exactly` takes both numerators and denominators."""

    def apply(left: Any, right: Any) -> Any:
        if isinstance(left, (int, Fraction)) and isinstance(right, (int, Fraction)):
            return exactly(*left.as_integer_ratio(), *right.as_integer_ratio())
        return roughly(float(left), float(right)) if float in (type(left), type(right)) else NotImplemented

    return apply, lambda right, left: apply(left, right)


def _comparison(holds: Any) -> Any:
    return _arithmetic(lambda a, b, c, d: holds(a * d, c * b), holds)[0]


class Fraction:
    def __init__(self, numerator: Any = 0, denominator: Any = 1) -> None:
        is_text = isinstance(numerator, str)
        a, b = host("read_fraction", numerator) if is_text else numerator.as_integer_ratio()
        c, d = denominator.as_integer_ratio()
        if c == 0:
            raise ZeroDivisionError(f"Fraction({numerator}, 0)")
        common = math.gcd(a * d, b * c) * (1 if c > 0 else -1)
        self.numerator, self.denominator = a * d // common, b * c // common

    def as_integer_ratio(self) -> tuple[int, int]:
        return self.numerator, self.denominator

    def limit_denominator(self, max_denominator: int = 1_000_000) -> Any:
        return Fraction(*host("read_fraction", str(self), max_denominator))

    def __pow__(self, power: Any) -> Any:
        if not isinstance(power, int):
            return float(self) ** float(power)
        return Fraction(*[part ** abs(power) for part in self.as_integer_ratio()[:: 1 if power >= 0 else -1]])

    def __neg__(self) -> Any:
        return Fraction(-self.numerator, self.denominator)

    def __abs__(self) -> Any:
        return Fraction(abs(self.numerator), self.denominator)

    def __bool__(self) -> bool:
        return self.numerator != 0

    def __float__(self) -> float:
        return self.numerator / self.denominator

    def __int__(self) -> int:
        return abs(self.numerator) // self.denominator * (1 if self.numerator > 0 else -1)

    def __eq__(self, other: Any) -> Any:
        return (
            isinstance(other, (int, float, Fraction)) and self.as_integer_ratio() == other.as_integer_ratio()
        )

    def __lt__(self, other: Any) -> Any:
        return _comparison(lambda a, b: a < b)(self, other)

    def __le__(self, other: Any) -> Any:
        return _comparison(lambda a, b: a <= b)(self, other)

    def __gt__(self, other: Any) -> Any:
        return _comparison(lambda a, b: a > b)(self, other)

    def __ge__(self, other: Any) -> Any:
        return _comparison(lambda a, b: a >= b)(self, other)

    def __hash__(self) -> int:
        return hash(self.numerator if self.denominator == 1 else float(self))

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}".removesuffix("/1")

    def __repr__(self) -> str:
        return f"Fraction({self.numerator}, {self.denominator})"


for _name, _exactly, _roughly in [
    ("add", lambda a, b, c, d: Fraction(a * d + c * b, b * d), lambda a, b: a + b),
    ("sub", lambda a, b, c, d: Fraction(a * d - c * b, b * d), lambda a, b: a - b),
    ("mul", lambda a, b, c, d: Fraction(a * c, b * d), lambda a, b: a * b),
    ("truediv", lambda a, b, c, d: Fraction(a * d, b * c), lambda a, b: a / b),
    ("floordiv", lambda a, b, c, d: a * d // (b * c), lambda a, b: a // b),
    ("mod", lambda a, b, c, d: Fraction(a * d % (c * b), b * d), lambda a, b: a % b),
]:
    for _side, _method in zip(("", "r"), _arithmetic(_exactly, _roughly), strict=True):
        setattr(Fraction, f"__{_side}{_name}__", _method)
