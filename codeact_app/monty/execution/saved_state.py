"""A paused script as bytes: a header line, Monty's dump, then what the host must remember.

The host's part holds sandbox values such as dates, decimals and bytes. It is stored as the dump
of a second, idle Monty session, which keeps them exactly and runs nothing when it loads.
"""

import asyncio
import json
import zlib
from collections.abc import Awaitable, Callable
from typing import Any

import pydantic_monty

from codeact_app.monty.errors import UnreadablePause
from codeact_app.monty.execution import pool
from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.execution.transfers import LARGE_BYTES
from codeact_app.monty.isolation.seccomp import MAX_WRITE_BYTES

FORMAT = 1
WORTH_COMPRESSING = 256 * 1024
MAX_STORED_BYTES = 16 * 1024 * 1024  # Each script that pauses or resumes holds this much, outside its turn.
_PIECE_BYTES = 1024 * 1024
_TOO_LARGE = (
    "RuntimeError: the script must wait here for approval, but holds too much to be saved meanwhile "
    f"(at most {MAX_WRITE_BYTES >> 20} MB, {MAX_STORED_BYTES >> 20} MB when compressed, and a third of its "
    "memory limit). What needs approval was not done. Delete large variables before this line, or write "
    "them to a file."
)

Receive = Callable[[Awaitable[bytes]], Awaitable[bytes]]


async def dump_of(session: pydantic_monty.AsyncMontySession, receive: Receive = lambda reply: reply) -> bytes:
    """Monty needs twice the dump's size while it makes one, and the jail lets only so much out."""
    try:
        return await receive(session.dump())
    except (pydantic_monty.MontyRuntimeError, pydantic_monty.MontyCrashedError, LimitExceeded) as error:
        raise LimitExceeded(_TOO_LARGE) from error


async def pack(dump: bytes, carried: dict[str, Any], clock: pool.Clock) -> bytes:
    async with pool.checkout(clock) as session:
        await session.feed_run("None", inputs={"carried": carried})
        carried_dump = await dump_of(session)
    sizes = [len(dump), len(carried_dump)]
    header = {"format": FORMAT, "monty": pydantic_monty.__version__, "sizes": sizes, "clock": clock}
    if sum(sizes) < WORTH_COMPRESSING:
        return b"".join([json.dumps(header).encode(), b"\n", dump, carried_dump])
    body = await asyncio.to_thread(_compressed, dump, carried_dump)
    return b"".join([json.dumps(header | {"compressed": True}).encode(), b"\n", *body])


def _compressed(*dumps: bytes) -> list[bytes]:
    packer, packed = zlib.compressobj(level=1), []
    for dump in dumps:
        for start in range(0, len(dump), _PIECE_BYTES):
            packed.append(packer.compress(dump[start : start + _PIECE_BYTES]))
            if sum(map(len, packed)) > MAX_STORED_BYTES:
                raise LimitExceeded(_TOO_LARGE)
    return [*packed, packer.flush()]


async def unpack(
    state: bytes, take_turn: Callable[[], Awaitable[None]]
) -> tuple[bytes, dict[str, Any], pool.Clock]:
    """`take_turn` is awaited before a large dump is unpacked."""
    first_line, _, dumps = bytes(state).partition(b"\n")
    try:
        header = json.loads(first_line)
        saved_by, (size, carried_size) = header["monty"], header["sizes"]
        clock = header.get("clock", "wall")  # Version 0.1 had no other.
        if size + carried_size > LARGE_BYTES:
            await take_turn()
        if header.get("compressed"):
            dumps = await asyncio.to_thread(zlib.decompress, dumps, bufsize=size + carried_size)
        if header["format"] != FORMAT or size + carried_size != len(dumps):
            raise ValueError("wrong format or size")
    except (ValueError, TypeError, KeyError, zlib.error) as error:
        raise UnreadablePause(
            "The paused script is damaged, or saved in a format that is not known."
        ) from error
    try:
        async with pool.checkout(clock) as session:
            await session.load_session(dumps[size:])
            return dumps[:size], await session.feed_run("carried"), clock
    except pydantic_monty.MontyError as error:
        raise UnreadablePause(
            f"Monty {pydantic_monty.__version__} cannot load this script, which Monty {saved_by} paused."
        ) from error
