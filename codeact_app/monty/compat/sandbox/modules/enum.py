"""Monty has no metaclasses, so an enum's name stands for an object that holds the members of the class."""

from typing import Any

from codeact_app.monty.compat.sandbox.attributes import Descriptor, underlying
from codeact_app.monty.compat.sandbox.classes import staticmethod as _staticmethod


class auto: ...


class Enum:
    name: str
    value: Any

    def __new__(cls, name: str, members: Any) -> Any:
        if not isinstance(members, dict):
            listed = members.replace(",", " ").split() if isinstance(members, str) else members
            members = dict([(each, auto()) if isinstance(each, str) else each for each in listed])
        return _Enumeration(type(name, (cls,), members), list(members))

    def __init__(self, *value: Any) -> None:
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}.{self.name}: {self.value!r}>"

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __deepcopy__(self, memo: Any) -> Any:
        return self


class _Mixed:
    """In place of `str` or `int` as an enum's base, since Monty's cannot be derived from."""

    _stands_for_value = True
    value: Any

    def __eq__(self, other: Any) -> bool:
        return self.value == underlying(other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __len__(self) -> int:
        return len(self.value)

    def __lt__(self, other: Any) -> bool:
        return self.value < underlying(other)

    def __le__(self, other: Any) -> bool:
        return self.value <= underlying(other)

    def __gt__(self, other: Any) -> bool:
        return self.value > underlying(other)

    def __ge__(self, other: Any) -> bool:
        return self.value >= underlying(other)

    def __add__(self, other: Any) -> Any:
        return self.value + underlying(other)

    def __radd__(self, other: Any) -> Any:
        return other + self.value

    def __sub__(self, other: Any) -> Any:
        return self.value - underlying(other)

    def __rsub__(self, other: Any) -> Any:
        return other - self.value

    def __mul__(self, other: Any) -> Any:
        return self.value * underlying(other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self.value / underlying(other)

    def __neg__(self) -> Any:
        return -self.value

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __index__(self) -> int:
        return self.value


class IntEnum(_Mixed, Enum):
    def __str__(self) -> str:
        return str(self.value)


class StrEnum(_Mixed, Enum):
    _counts_by_name = True  # What `auto()` gives.

    def __str__(self) -> str:
        return self.value


class _Enumeration:
    def __init__(self, kind: Any, names: list[str]) -> None:
        self._kind = kind
        self._members: list[Any] = []
        self.__name__ = kind.__name__
        self.__members__: dict[str, Any] = {}
        for name in names:
            value = getattr(kind, name)
            if isinstance(value, Descriptor):
                value = value.get(None, self, name)
            elif not isinstance(value, (type(_enumeration), _staticmethod)):
                value = self.__members__[name] = self._member(name, value)
                setattr(kind, name, value)
            setattr(self, name, value)

    def _member(self, name: str, value: Any) -> Any:
        if isinstance(value, auto) and hasattr(self._kind, "_counts_by_name"):
            value = name.lower()
        elif isinstance(value, auto):
            value = max([0, *[each.value for each in self._members]]) + 1
        if value in self:  # Another name for the same member.
            return self(value)
        member: Any = object.__new__(self._kind)
        member.name, member.value, member._value_ = name, value, value
        member.__init__(*value if isinstance(value, tuple) else (value,))
        self._members.append(member)
        return member

    def __call__(self, value: Any) -> Any:
        for member in self._members:
            if member is value or member.value == value:
                return member
        raise ValueError(f"{value!r} is not a valid {self._kind.__name__}")

    def __contains__(self, value: Any) -> bool:
        return any([member is value or member.value == value for member in self._members])

    def __getitem__(self, name: str) -> Any:
        return self.__members__[name]

    def __iter__(self) -> Any:
        return iter(self._members)

    def __reversed__(self) -> Any:
        return iter(self._members[::-1])

    def __len__(self) -> int:
        return len(self._members)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._kind)

    def __repr__(self) -> str:
        return f"<enum {self._kind.__name__!r}>"


def _enumeration(names: list[str]) -> Any:
    return lambda kind: _Enumeration(kind, names)


def unique(enumeration: Any) -> Any:
    if len(enumeration.__members__) != len(enumeration):
        raise ValueError(f"duplicate values found in {enumeration!r}")
    return enumeration


def _formatted(value: Any) -> Any:
    return value.value if isinstance(value, IntEnum) else value
