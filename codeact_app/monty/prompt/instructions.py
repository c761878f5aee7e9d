"""What the model is told. The description lists tools and mounts; the instructions teach the sandbox."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol
from zoneinfo import ZoneInfo

from agent_framework import FunctionTool

from codeact_app.monty.compat import language
from codeact_app.monty.prompt import tool_index
from codeact_app.monty.prompt.descriptions import DescriptionFormat, describe_tool


class Mount(Protocol):
    @property
    def mount_path(self) -> str: ...
    @property
    def mode(self) -> str: ...
    @property
    def write_bytes_limit(self) -> int | None: ...


_MODES = {
    "read-only": "read-only",
    "read-write": "read-write; files that you create or change are kept and returned",
    "overlay": "overlay; you can write, but changes are discarded when the script ends",
}

_PURPOSE = (
    "Run a Python script in the Monty sandbox. Returns what it prints and the value of its last expression. "
    "{variables} There is no network, subprocess, environment or pip."
)
_VARIABLES = {
    False: "Each script starts with no variables.",
    True: "Variables, functions and imports last from one script to the next, as in a notebook, even if a "
    "script fails: do not fetch or parse the same data again.",
}

_CALLING = (
    "Scripts can call the tools below. Await each call and pass keyword arguments only: "
    '`await name(key=value)` or `await call_tool("name", key=value)`. '
    "`await asyncio.gather(...)` runs calls concurrently. "
    "Results are plain Python values, and records are dicts."
)

_GUIDE = f"""\
Use `execute_code` to compute, to work with files and to call tools from Python. Prefer one script that \
does a whole step, with loops and conditions, to many small ones. Print what you need to see, or end with \
an expression; long output is cut. Top-level `await` works, and `asyncio` needs no import. A script is \
checked before it runs: if you get an error, fix the line that it names and send the whole script again, \
leaving out work that has already taken effect.

The sandbox runs Monty, which has most of Python.
{language.summary()}"""

_BATCHES = (
    "Any single call may be refused, which raises `PermissionError`. In a batch, put `try` and "
    "`except PermissionError` inside the loop (or inside the function that you gather), so that the other "
    "items go on, and report which were refused. Keep the time and random ids out of a changing call's "
    "arguments where you can: only a call with the same arguments is known to have been made already."
)


def tool_description(
    tools: Sequence[FunctionTool],
    mounts: Sequence[Mount],
    description_format: DescriptionFormat,
    indexed: Sequence[FunctionTool] = (),
    *,
    keeps_variables: bool = False,
) -> str:
    """`tools` are described in full. Those in `indexed` are left for the model to look up."""
    described = [describe_tool(tool, description_format) for tool in tools]
    described += [tool_index.index(indexed)] if indexed else []
    calling = "\n".join([_CALLING, *described]) if described else "No tools are available to scripts."
    purpose = _PURPOSE.format(variables=_VARIABLES[keeps_variables])
    return f"{purpose}\n\n{calling}\n\n{_files(mounts)}"


def build_instructions(
    tools: Sequence[FunctionTool],
    mounts: Sequence[Mount],
    description_format: DescriptionFormat,
    *,
    tools_visible_to_model: bool,
    on_demand: bool = False,
    time_zone: str = "UTC",
) -> str:
    """The tools' details are in `tool_description`, which the model gets too, so they are not repeated."""
    parts = [_GUIDE]
    if tools:
        if on_demand:
            listing = f"has an index of its tools; `{tool_index.LOOK_UP}` gives their details"
        else:
            listing = "details its tools: " + ", ".join([f"`{tool.name}`" for tool in tools])
        reach = (
            "You may also be offered them directly: use a direct call for one step, and a script for several."
            if tools_visible_to_model
            else "They can be called only from a script."
        )
        parts.append(f"The description of `execute_code` {listing}. {reach}")
        parts.append(_BATCHES)
    if mounts:
        parts.append(
            "Use absolute paths in the folders that `execute_code` lists, with `open` or `pathlib.Path`."
        )
    return "\n\n".join([*parts, _today(time_zone)])


def _today(time_zone: str) -> str:
    """Last, and without the time of day, so that a model's cache of the prompt holds all day."""
    return (
        f"Today is {datetime.now(ZoneInfo(time_zone)):%A %Y-%m-%d} in the user's time zone, {time_zone}. "
        "`datetime.now()` and `date.today()` are in that zone."
    )


def _files(mounts: Sequence[Mount]) -> str:
    if not mounts:
        return "No folders are mounted, so scripts cannot use files."
    lines = ["Folders:"]
    for mount in mounts:
        limit = mount.write_bytes_limit
        cap = "" if limit is None or mount.mode == "read-only" else f"; at most {limit} bytes written"
        lines.append(f"- `{mount.mount_path}` ({_MODES[mount.mode]}{cap})")
    return "\n".join(lines)
