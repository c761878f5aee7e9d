"""Parameter types for tools that take sandbox paths, so that a large file never passes through the script."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import Any, BinaryIO, ClassVar, Literal, Self

from pydantic_core import PydanticCustomError, core_schema

from codeact_app.monty.errors import ToolError
from codeact_app.monty.schema.shapes import ARRAYS, Shape

PathEffect = Literal["read", "write"]
FORMATS: dict[str, PathEffect] = {"input-path": "read", "output-path": "write"}


class SandboxPath(str):
    """The path as the script gave it. The host lends its `file` for the length of the call."""

    schema_format: ClassVar[str]
    lent: BinaryIO | None = None
    legacy_encoding: str | None = None  # The sandbox's setting, for a tool that reads text.

    @property
    def file(self) -> BinaryIO:
        if self.lent is None:
            raise ToolError(f"{self} is a path in a sandbox, so only a script's call can use it.")
        return self.lent

    def __deepcopy__(self, _: Any) -> Self:
        return self  # Middleware works on a copy of the arguments.

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(cls._validate)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, str]:
        return {"type": "string", "format": cls.schema_format}

    @classmethod
    def _validate(cls, value: Any) -> Self:
        # A relative path would depend on the script's working folder, which the host cannot see.
        if not isinstance(value, str | PurePath) or not str(value).startswith("/"):
            raise PydanticCustomError("sandbox_path", "give a full path, which starts with /")
        return value if isinstance(value, cls) and value.lent else cls(value)


class InputPath(SandboxPath):
    """A file that the tool reads. `file` is open for reading."""

    schema_format = "input-path"


class OutputPath(SandboxPath):
    """A file that the tool makes. What it writes to `file` replaces the path's content once it returns."""

    schema_format = "output-path"


@lru_cache(maxsize=4096)
def path_effects(shape: Shape) -> frozenset[PathEffect]:
    """What a tool does to the paths that a value of this shape can hold."""
    own = [FORMATS[shape.format]] if shape.format in FORMATS else []
    return frozenset(own).union(*map(path_effects, (*shape.members, *shape.fields.values())))


def part_of(shape: Shape, key: object) -> Iterator[Shape]:
    """The shapes that hold paths, among those that a dict's value can have. For a list's, pass `...`."""
    for option in shape.options:
        if key is ...:
            part = option.members[0] if option.kind in ARRAYS else None
        else:
            part = option.members[1] if option.kind == "dict" else option.fields.get(str(key))
        if part and path_effects(part):
            yield part


def paths_in(value: Any, shape: Shape) -> Iterator[SandboxPath]:
    """Looks only where the shape allows a path, so a long list of rows costs nothing."""
    if isinstance(value, SandboxPath):
        yield value
    elif isinstance(value, list | tuple):
        for part in part_of(shape, ...):
            for item in value:
                yield from paths_in(item, part)
    elif isinstance(fields := getattr(value, "__dict__", value), dict):
        for key, item in fields.items():
            for part in part_of(shape, key):
                yield from paths_in(item, part)
