"""Monty's own has no hooks but `default`, and cannot wait for the host in that or in a file's `write`."""

import json
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import underlying
from codeact_app.monty.compat.sandbox.bridge import replaces_montys


class JSONEncoder:
    def __init__(self, **options: Any) -> None:
        self._options = options

    def default(self, o: Any) -> Any:
        raise TypeError(f"Object of type {type(o).__name__} is not JSON serializable")

    def encode(self, o: Any) -> str:
        options = dict(self._options)
        return json.dumps(_converted(o, options.pop("default", None) or self.default), **options)


def _converted(value: Any, default: Any) -> Any:
    value = underlying(value)
    if isinstance(value, dict):
        return {underlying(key): _converted(each, default) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_converted(each, default) for each in value]
    is_plain = value is None or isinstance(value, (str, int, float))
    return value if is_plain else _converted(default(value), default)


@replaces_montys
def dumps(obj: Any, *, cls: Any = None, default: Any = None, **options: Any) -> str:
    return (cls or JSONEncoder)(default=default, **options).encode(obj)


@replaces_montys
def dump(obj: Any, fp: Any, *, cls: Any = None, **options: Any) -> None:
    fp.write(dumps(obj, cls=cls, **options))


def _hooked(value: Any, hook: Any) -> Any:
    if isinstance(value, dict):
        return hook({key: _hooked(each, hook) for key, each in value.items()})
    return [_hooked(each, hook) for each in value] if isinstance(value, list) else value


@replaces_montys
def loads(s: Any, *, object_hook: Any = None, **options: Any) -> Any:
    return _hooked(json.loads(s, **options), object_hook or dict)


@replaces_montys
def load(fp: Any, *, object_hook: Any = None, **options: Any) -> Any:
    return loads(fp.read(), object_hook=object_hook, **options)
