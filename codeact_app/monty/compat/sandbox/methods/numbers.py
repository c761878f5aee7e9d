"""Of numbers and ranges."""

from typing import Any

from codeact_app.monty.compat.sandbox.attributes import attribute_of, class_method_of, method_of

real = attribute_of(bool, int, float)(lambda number: +number)
imag = attribute_of(bool, int, float)(lambda number: type(+number)())
numerator = attribute_of(int)(lambda number: number)
denominator = attribute_of(int)(lambda number: 1)


@class_method_of(int)
def from_bytes(kind: Any, data: Any, byteorder: str = "big", *, signed: bool = False) -> int:
    data = bytes(data)[:: _direction(byteorder)]
    number = int(data.hex() or "0", 16)
    return number - 256 ** len(data) if signed and data and data[0] > 127 else number


@method_of(int)
def to_bytes(number: int, length: int = 1, byteorder: str = "big", *, signed: bool = False) -> bytes:
    count = 256**length
    lowest = -(count // 2) if signed else 0
    if not lowest <= number < lowest + count:
        raise OverflowError(
            "can't convert negative int to unsigned" if number < 0 == lowest else "int too big to convert"
        )
    return bytes([number >> shift & 255 for shift in range(8 * length - 8, -8, -8)])[:: _direction(byteorder)]


def _direction(byteorder: str) -> int:
    if byteorder not in ("big", "little"):
        raise ValueError("byteorder must be either 'little' or 'big'")
    return 1 if byteorder == "big" else -1
