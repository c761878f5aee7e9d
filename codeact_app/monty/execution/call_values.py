"""A call's arguments on their way out of the sandbox, and its result on its way in.

Large ones are converted off the event loop.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agent_framework import FunctionTool

from codeact_app.monty.execution import tables
from codeact_app.monty.pacing import off_the_loop
from codeact_app.monty.schema import signatures, sizes, validation
from codeact_app.monty.schema.conversion import to_sandbox
from codeact_app.monty.schema.paths import SandboxPath, path_effects, paths_in
from codeact_app.monty.schema.rendering import to_json

_SCALARS = frozenset({type(None), bool, int, float, str})


@dataclass(frozen=True, slots=True)
class Arguments:
    raw: dict[str, Any]  # As the script gave them.
    validated: dict[str, Any]  # For the tool.
    shown: dict[str, Any]  # As JSON, for the supervisor.
    size: int
    paths: list[SandboxPath]  # Those among the validated ones.


async def result_for_script(result: Any) -> tuple[Any, int]:
    """The value that the script gets, and its size. Raises as `to_sandbox` does."""
    if (size := sizes.size_if_small([result])) is None:
        return await off_the_loop(_converted, result)
    if type(result) in _SCALARS:
        return result, size
    if type(result) is dict and _SCALARS.issuperset(map(type, [*result, *result.values()])):
        return dict(result), size
    return _converted(result)  # A model or an iterator shows its size only once it is converted.


def _converted(result: Any) -> tuple[Any, int]:
    with suppress(sizes.TooLarge):
        if tables.has_many_rows(result) and (table := tables.converted(result)):
            return table
    value = to_sandbox(result)
    try:
        return value, sizes.size_of([value], sizes.MAX_BYTES)
    except sizes.TooLarge:  # A tool may return a number of any length.
        return value, sizes.SMALL_BYTES


async def prepare(tool: FunctionTool, raw: dict[str, Any]) -> Arguments:
    """Raises TypeError, with text that a script may see."""
    if (size := sizes.size_if_small(raw.values())) is not None and not validation.may_be_slow(tool):
        validated = validation.validate_arguments(tool, raw, measured=True)
        return _arguments(tool, raw, validated, size)
    validated, size = await validation.validate_off_the_loop(tool, raw)
    return await off_the_loop(_arguments, tool, raw, validated, size)


def _arguments(tool: FunctionTool, raw: dict[str, Any], validated: dict[str, Any], size: int) -> Arguments:
    shape = signatures.parameters(tool)
    paths = list(paths_in(validated, shape)) if path_effects(shape) else []
    return Arguments(raw, validated, to_json(validated), size, paths)
