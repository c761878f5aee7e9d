"""Keeps a script's variables for the next one, as the dump of its session."""

import asyncio
import logging
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pydantic_monty import AsyncMontySession

from codeact_app.monty.compat.translation import library_source
from codeact_app.monty.execution import saved_state
from codeact_app.monty.execution.program import Program
from codeact_app.monty.prompt import results
from codeact_app.monty.source.inventory import Surveyed
from codeact_app.monty.variables import Variables

logger = logging.getLogger(__package__)

MAX_BYTES = 16 * 1024 * 1024
MAX_NAMES = 2000
NOT_KEPT = "The variables that this script set were not kept."
_TOO_LARGE = f"These variables were dropped, because all together may take only {MAX_BYTES >> 20} MB: "
# People are shown what the survey says, so it has a namespace of its own, which scripts cannot reach.
_LOAD_SURVEY = """
exec(_py_scope["source"], _py_scope)
_py_survey, _py_error, _py_scope, _py_before = _py_scope["survey"], _py_scope["ANY_ERROR"], None, {}
"""
_SURVEY = "[_py_survey(locals(), _py_before), _py_before := None][0]"
_UNBIND = "try:\n    [][0]\nexcept _py_error as {}:\n    pass\n"
_ATTEMPTS = 4


@dataclass(frozen=True, slots=True)
class Kept:
    variables: Variables | None  # None if they are as they were before the script.
    note: str = ""  # For the model.


async def keep(
    session: AsyncMontySession,
    program: Program,
    tool_names: Collection[str],
    details: dict[str, Any],
    *,
    succeeded: bool,
) -> Kept:
    """`details` is what else the next script must know in order to load the dump."""
    try:
        return await _keep(session, program, tool_names, details, succeeded)
    except SyntaxError:  # Then it never ran.
        return Kept(None)
    except Exception:  # The script's work is done, and must be reported whatever happens here.
        logger.warning("A script's variables could not be kept.", exc_info=True)
        return Kept(None, NOT_KEPT)


async def _keep(
    session: AsyncMontySession,
    program: Program,
    tool_names: Collection[str],
    details: dict[str, Any],
    succeeded: bool,
) -> Kept:
    script = await program.script()
    if not script.has_globals and not script.earlier:
        return Kept(None)
    if "locals" in script.bound or "exec" in script.bound:
        return Kept(None, f"{NOT_KEPT} Use other names than `locals` and `exec`.")
    if any(not each.is_given for each in program.inventory.variables.values()):
        found = await program.run_after(session, _SURVEY)
    else:
        found = await program.run_after(
            session, _LOAD_SURVEY + _SURVEY, _py_scope={"source": library_source("survey")}
        )
    # A variable that has a tool's name would hide the tool from every later script.
    hiding = [name for name in found if name in tool_names and name in script.bound]
    sizes = {name: size for name, (size, *_) in found.items() if size and name not in tool_names}
    dump, dropped = await _dump_within_limit(session, program, sizes, found.keys() - sizes.keys())
    if dump is None:
        return Kept(Variables(), _TOO_LARGE + results.list_some(sorted(sizes)))
    surveyed = {name: Surveyed(*found[name][1:]) for name in sizes.keys() - dropped}
    inventory = program.inventory.after(script, dict(sorted(surveyed.items())), succeeded=succeeded)
    notes = [_TOO_LARGE + results.list_some(dropped)] if dropped else []
    notes += [f"Not kept, because tools have these names: {results.list_some(hiding)}"] if hiding else []
    if len(dump) >= saved_state.WORTH_COMPRESSING:  # A table's rows shrink to a tenth.
        dump, details = await asyncio.to_thread(zlib.compress, dump, 1), details | {"compressed": True}
    return Kept(Variables(inventory, dump, details | {"feeds": program.feeds}), "\n".join(notes))


async def _dump_within_limit(
    session: AsyncMontySession, program: Program, sizes: dict[str, int], unwanted: set[str]
) -> tuple[bytes | None, list[str]]:
    """The largest go first. Sizes are estimates, so more may have to go once the dump has been measured."""
    kept, dropped = sorted(sizes, key=sizes.__getitem__), []
    total, room = sum(sizes.values()), 2 * MAX_BYTES
    for _ in range(_ATTEMPTS):
        while kept and (total > room or len(kept) > MAX_NAMES):
            dropped.append(kept.pop())
            total -= sizes[dropped[-1]]
        if unwanted or dropped:
            await program.run_after(session, "".join(map(_UNBIND.format, [*unwanted, *dropped])))
        if len(dump := await saved_state.dump_of(session)) <= MAX_BYTES:
            return dump, dropped
        room = total * MAX_BYTES // len(dump)
    return None, dropped
