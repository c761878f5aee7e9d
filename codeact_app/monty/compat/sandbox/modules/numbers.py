from typing import Any


class _Kind:
    def __init__(self, *names: str) -> None:
        self.names = ("bool", "int", *names)

    def __instancecheck__(self, value: Any) -> bool:
        return type(value).__name__ in self.names


Integral, Real = _Kind(), _Kind("float", "Fraction")
Number = _Kind("float", "Fraction", "complex", "Decimal")
