from typing import Any

from codeact_app.monty.compat.sandbox.attributes import read
from codeact_app.monty.compat.sandbox.ordering import compare


def _getter(get: Any, keys: Any) -> Any:
    if len(keys) == 1:
        return lambda value: get(value, keys[0])
    return lambda value: tuple([get(value, key) for key in keys])


def _follow(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = read(value, name)
    return value


def itemgetter(item: Any, *items: Any) -> Any:
    return _getter(getitem, (item, *items)) if items else lambda value: value[item]


def attrgetter(attr: str, *attrs: str) -> Any:
    return _getter(_follow, (attr, *attrs))


def methodcaller(name: str, *arguments: Any, **keywords: Any) -> Any:
    return lambda value: read(value, name)(*arguments, **keywords)


add, sub, mul = (lambda a, b: a + b), (lambda a, b: a - b), (lambda a, b: a * b)
truediv, floordiv, mod = (lambda a, b: a / b), (lambda a, b: a // b), (lambda a, b: a % b)
and_, or_, xor = (lambda a, b: a & b), (lambda a, b: a | b), (lambda a, b: a ^ b)
lshift, rshift, pow = (lambda a, b: a << b), (lambda a, b: a >> b), (lambda a, b: a**b)
neg, pos, invert, not_ = (lambda a: -a), (lambda a: +a), (lambda a: ~a), (lambda a: not a)
eq, contains, getitem = (lambda a, b: a == b), (lambda a, b: b in a), (lambda a, b: a[b])
is_, is_not = (lambda a, b: a is b), (lambda a, b: a is not b)
lt, le, gt, ge, ne = map(lambda name: lambda a, b: compare(name, a, b), ["lt", "le", "gt", "ge", "ne"])
concat = add
