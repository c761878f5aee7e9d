"""A paused script as bytes: a header line, Monty's dump, then what the host must remember.

The host's part holds sandbox values such as dates, decimals and bytes. It is stored as the dump
of a second, idle Monty session, which keeps them exactly and runs nothing when it loads.
"""

import json
from typing import Any

import pydantic_monty

from codeact_app.monty.errors import UnreadablePause
from codeact_app.monty.execution import pool

FORMAT = 1


async def pack(dump: bytes, carried: dict[str, Any]) -> bytes:
    async with pool.checkout() as session:
        await session.feed_run("None", inputs={"carried": carried})
        carried_dump = await session.dump()
    header = {"format": FORMAT, "monty": pydantic_monty.__version__, "sizes": [len(dump), len(carried_dump)]}
    return b"".join([json.dumps(header).encode(), b"\n", dump, carried_dump])


async def unpack(state: bytes) -> tuple[bytes, dict[str, Any]]:
    first_line, _, dumps = bytes(state).partition(b"\n")
    try:
        header = json.loads(first_line)
        saved_by, (size, carried_size) = header["monty"], header["sizes"]
        if header["format"] != FORMAT or size + carried_size != len(dumps):
            raise ValueError("wrong format or size")
    except (ValueError, TypeError, KeyError) as error:
        raise UnreadablePause(
            "The paused script is damaged, or saved in a format that is not known."
        ) from error
    try:
        async with pool.checkout() as session:
            await session.load_session(dumps[size:])
            return dumps[:size], await session.feed_run("carried")
    except pydantic_monty.MontyError as error:
        raise UnreadablePause(
            f"Monty {pydantic_monty.__version__} cannot load this script, which Monty {saved_by} paused."
        ) from error
