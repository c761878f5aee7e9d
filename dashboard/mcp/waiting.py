"""Waits for a script's end, for less time than clients wait for an answer."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from django.conf import settings

from codeact_app.actions import clients
from codeact_app.actions.clients import Result, Sent
from codeact_app.runtime import broadcast, context
from codeact_app.runtime.database import db
from dashboard.mcp.callers import Caller, client_of

POLL_SECONDS = 1.0  # The channel layer is only a hint.


async def result_of(caller: Caller, sent: Sent, report: Callable[[str], Awaitable[None]]) -> Result:
    """`report` is told at each poll what the script waits for."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + settings.CODEACT_MCP_WAIT_SECONDS
    async with _hearing_of_an_end(sent.run_id) as ended:
        result = Result("waiting", "") if sent.just_now else await db(clients.result, caller.client, sent)
        while result.status == "waiting" and loop.time() < deadline:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await ended.wait()
            ended.clear()
            result = await db(_read, caller, sent)
            if result.status == "waiting":
                await report(result.text)
    return result


def _read(caller: Caller, sent: Sent) -> Result:
    return clients.result(client_of(caller.token), sent)


@asynccontextmanager
async def _hearing_of_an_end(run_id: str) -> AsyncIterator[asyncio.Event]:
    ended = asyncio.Event()

    def heard(notice: dict[str, str | None]) -> None:
        if notice["text"] is None or '"execution.finished"' in notice["text"]:
            ended.set()

    listening = context.spawn(broadcast.listen(broadcast.run_group(run_id), heard, ended.set))
    try:
        await asyncio.sleep(0)  # On one machine it has subscribed by now, so one read is enough.
        ended.clear()
        yield ended
    finally:
        context.cancel(listening)
