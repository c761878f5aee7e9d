"""Of strings, bytes and matches."""

import re
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import attribute_of, class_method_of, method_of, underlying
from codeact_app.monty.compat.sandbox.bridge import replaces_montys
from codeact_app.monty.compat.sandbox.encodings import bytes_, str_

encode = replaces_montys(method_of(str)(bytes_))
decode = replaces_montys(method_of(bytes)(str_))
join = replaces_montys(method_of(str)(lambda text, items: text.join([underlying(each) for each in items])))


@class_method_of(str)
def maketrans(kind: Any, old: Any, new: Any = None, removed: str = "") -> dict[int, Any]:
    if new is None:
        return {ord(key) if isinstance(key, str) else key: value for key, value in old.items()}
    if len(old) != len(new):
        raise ValueError("the first two maketrans arguments must have equal length")
    table: dict[int, Any] = {ord(key): ord(value) for key, value in zip(old, new, strict=True)}
    return table | {ord(key): None for key in removed}


@method_of(str)
def translate(text: str, table: Any) -> str:
    parts = {}
    for character in set(text):
        try:
            value = table[ord(character)]
        except LookupError:
            value = character
        parts[character] = chr(value) if isinstance(value, int) else value or ""
    return "".join([parts[character] for character in text])


@method_of(str)
def format_map(text: str, values: Any) -> str:
    names = re.findall(r"\{([^\W\d]\w*)", text.replace("{{", ""))
    return text.format(**{name: values[name] for name in names})


@replaces_montys
@method_of(re.Match)
def groups(match: Any, default: Any = None) -> tuple[Any, ...]:
    return tuple([default if group is None else group for group in match.groups()])


def _last_index(match: Any) -> int | None:
    """Of groups that end together, the outermost closes last."""
    matched = [index for index in range(1, len(match.groups()) + 1) if match.start(index) >= 0]
    return max(
        matched,
        key=lambda index: (match.end(index), match.start(index) == match.end(index), -index),
        default=None,
    )


lastindex = attribute_of(re.Match)(_last_index)


@attribute_of(re.Match)
def lastgroup(match: Any) -> str | None:
    index = _last_index(match)
    names = [name for name, text in match.groupdict().items() if index and text == match[index]]
    return names[0] if names else None
