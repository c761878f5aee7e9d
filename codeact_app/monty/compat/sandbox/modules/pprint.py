from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


def pformat(object: Any, *arguments: Any, **options: Any) -> str:
    return host("pretty", _layout(object), *arguments, **options)


def _layout(value: Any) -> Any:
    """Only the sandbox can show a script's own objects, so those go as their text."""
    if type(value) is dict:
        return {"dict": [(_layout(key), _layout(each)) for key, each in value.items()]}
    if type(value) in (list, tuple, set):
        return {type(value).__name__: [_layout(each) for each in value]}
    return value if value is None or type(value) in (str, bytes, int, float, bool) else {"repr": repr(value)}


def pprint(object: Any, stream: Any = None, *arguments: Any, **options: Any) -> None:
    print(pformat(object, *arguments, **options), file=stream)


def pp(object: Any, *arguments: Any, sort_dicts: bool = False, **options: Any) -> None:
    pprint(object, *arguments, sort_dicts=sort_dicts, **options)
