"""Monty's dataclasses, with the options that it lacks put on afterwards."""

import copy
import dataclasses
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys
from codeact_app.monty.compat.sandbox.ordering import compare

_left_out: dict[Any, dict[str, list[str]]] = {}  # For each class and option, the fields that turn it off.


class _Field:
    def __init__(self, field: Any, options: dict[str, bool]) -> None:
        self.field, self.options = field, options


@replaces_montys
def field(
    *,
    default: Any = dataclasses.MISSING,
    default_factory: Any = dataclasses.MISSING,
    init: bool = True,
    repr: bool = True,
    compare: bool = True,
) -> Any:
    if default_factory is not dataclasses.MISSING:
        plain = dataclasses.field(default_factory=default_factory)
    elif default is not dataclasses.MISSING or not init:
        plain = dataclasses.field(default=None if default is dataclasses.MISSING else default)
    else:
        plain = dataclasses.field()
    return _Field(plain, {"init": init, "repr": repr, "compare": compare})


@replaces_montys
def dataclass(
    kind: Any = None,
    *,
    eq: bool = True,
    order: bool = False,
    frozen: bool = False,
    slots: bool = False,
    kw_only: bool = False,
) -> Any:
    if kind is None:
        return lambda kind: dataclass(kind, eq=eq, order=order, frozen=frozen, kw_only=kw_only)
    off = _left_out[kind] = copy.deepcopy(_options_of(kind))
    for name in kind.__annotations__:
        if isinstance(given := getattr(kind, name, None), _Field):
            setattr(kind, name, given.field)
            for option in off:
                off[option] += [] if given.options[option] else [name]
        if kw_only and not hasattr(kind, name):  # Monty refuses a field with no default after one with.
            setattr(kind, name, _required(kind, name))
    dataclasses.dataclass(kind, eq=eq, frozen=frozen)
    given, shown, compared = (
        [name for name in kind.__dataclass_fields__ if name not in off[option]] for option in off
    )

    def key(instance: Any) -> Any:
        return tuple([getattr(instance, name) for name in compared])

    def comparing(operator: str) -> Any:
        return lambda one, other: (
            compare(operator, key(one), key(other)) if type(other) is type(one) else NotImplemented
        )

    if kw_only:
        by_name = kind.__init__
        kind.__init__ = lambda instance, **named: by_name(instance, **named)
    elif off["init"]:
        initialise = kind.__init__
        kind.__init__ = lambda instance, *values, **named: initialise(
            instance, **dict(zip(given[: len(values)], values, strict=True)), **named
        )
    if off["repr"]:
        kind.__repr__ = lambda one: (
            f"{type(one).__name__}({', '.join(f'{n}={getattr(one, n)!r}' for n in shown)})"
        )
    if off["compare"] and eq:
        kind.__eq__ = lambda one, other: type(other) is type(one) and key(one) == key(other)
        kind.__hash__ = (lambda one: hash(key(one))) if frozen else None
    for operator in ("lt", "le", "gt", "ge") if order else ():
        setattr(kind, f"__{operator}__", comparing(operator))
    return kind


def _required(kind: Any, name: str) -> Any:
    def missing() -> None:
        raise TypeError(f"{kind.__name__}.__init__() missing 1 required keyword-only argument: {name!r}")

    return dataclasses.field(default_factory=missing)


def _options_of(kind: Any) -> dict[str, list[str]]:
    inherited = [_left_out[base] for base in kind.__mro__ if base in _left_out]
    return inherited[0] if inherited else {"init": [], "repr": [], "compare": []}


def fields(value: Any) -> tuple[Any, ...]:
    if not dataclasses.is_dataclass(value):
        raise TypeError("must be called with a dataclass type or instance")
    return tuple(value.__dataclass_fields__.values())


def replace(instance: Any, **changes: Any) -> Any:
    derived = _options_of(type(instance))["init"]
    kept = {each.name: getattr(instance, each.name) for each in fields(instance) if each.name not in derived}
    return type(instance)(**kept | changes)


def asdict(instance: Any, *, dict_factory: Any = dict) -> Any:
    return dict_factory(
        [(each.name, _plain(getattr(instance, each.name), asdict)) for each in fields(instance)]
    )


def astuple(instance: Any) -> Any:
    return tuple([_plain(getattr(instance, each.name), astuple) for each in fields(instance)])


def _plain(value: Any, convert: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return convert(value)
    if type(value) in (list, tuple):
        return type(value)([_plain(each, convert) for each in value])
    if type(value) is dict:
        return {_plain(key, convert): _plain(each, convert) for key, each in value.items()}
    return copy.deepcopy(value)
