"""Of the names of paths, and of errors."""

import json
import re
from pathlib import Path
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import attribute_of, method_of

_PATH = type(Path("."))
_OS_ERRORS = (
    OSError,
    FileNotFoundError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


@attribute_of(_PATH)
def parents(path: Path) -> tuple[Path, ...]:
    found = []
    while path.parent != path:
        path = path.parent
        found.append(path)
    return tuple(found)


def _is_below(path: Path, other: Any) -> bool:
    other = Path(other)
    return path.is_absolute() == other.is_absolute() and path.parts[: len(other.parts)] == other.parts


is_relative_to = method_of(_PATH)(_is_below)


@method_of(_PATH)
def relative_to(path: Path, other: Any) -> Path:
    if not _is_below(path, other):
        raise ValueError(f"{str(path)!r} is not in the subpath of {str(other)!r}")
    return Path(*path.parts[len(Path(other).parts) :])


def _part_of(error: OSError, index: int) -> Any:
    found = re.match(r"\[Errno (\d+)\] ([^:]*)(?:: '(.*)')?", str(error))
    return found and found[index]


errno = attribute_of(*_OS_ERRORS)(lambda error: _part_of(error, 1) and int(_part_of(error, 1)))
strerror = attribute_of(*_OS_ERRORS)(lambda error: _part_of(error, 2))
filename = attribute_of(*_OS_ERRORS)(lambda error: _part_of(error, 3))


def _place_of(index: int) -> Any:
    def read(error: Any) -> Any:
        found: Any = re.match(r"(?s)(.*): line (\d+) column (\d+) \(char (\d+)\)", str(error))
        return found[1] if index == 1 else int(found[index])

    return attribute_of(json.JSONDecodeError)(read)


msg, lineno, colno, pos = map(_place_of, [1, 2, 3, 4])
