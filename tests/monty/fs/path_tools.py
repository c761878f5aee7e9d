"""Tools that take sandbox paths. They are in a module of their own, which a helper process can import."""

from typing import Any

from codeact_app.monty import InputPath, OutputPath, ToolError
from codeact_app.monty.isolation.helpers import in_helper


@in_helper
def shout(path: InputPath, to: OutputPath | None = None, fail: bool = False) -> str:
    text = path.file.read().decode().upper()
    if to:
        to.file.write(text.encode())
        to.file.flush()
    if fail:
        raise ToolError("It lost its voice.")
    return text


def join(parts: dict[str, InputPath | list[Any]]) -> list[Any]:
    return [part.file.read().decode() if isinstance(part, InputPath) else part for part in parts.values()]
