"""Monty's own cannot wait for the host, whether in `default` or in a file's `write`."""

import json
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys


def _converted(value: Any, default: Any) -> Any:
    if isinstance(value, dict):
        return {key: _converted(each, default) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_converted(each, default) for each in value]
    return (
        value
        if value is None or isinstance(value, (str, int, float))
        else _converted(default(value), default)
    )


@replaces_montys
def dumps(obj: Any, *, default: Any = None, **options: Any) -> str:
    return json.dumps(obj if default is None else _converted(obj, default), **options)


@replaces_montys
def dump(obj: Any, fp: Any, **options: Any) -> None:
    fp.write(dumps(obj, **options))
