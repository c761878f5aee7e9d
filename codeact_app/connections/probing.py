"""The "test" button: one small real request, made the way a run makes it."""

import asyncio
import time
from dataclasses import dataclass

from codeact_app.connections.clients import new_client
from codeact_app.connections.failures import explain_failure
from codeact_app.connections.options import options_for
from codeact_app.models import Connection

_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class ProbeResult:
    ok: bool
    message: str


async def probe(connection: Connection) -> ProbeResult:
    if connection.scripted:
        return ProbeResult(
            True, "The offline connection is scripted, not a model. There is nothing to reach."
        )
    try:
        async with await new_client(connection) as client, asyncio.timeout(_TIMEOUT_SECONDS):
            from agent_framework import FunctionTool, Message  # Loaded by now, off the event loop.

            # Offering a tool shows up a model that has no function calling.
            tool = FunctionTool(name="execute_code", description="Runs Python.", func=_no_code)
            started = time.monotonic()
            await client.get_response(
                [Message("user", ["Reply with the word OK."])],
                options={**options_for(connection), "tools": [tool]},
            )
    except TimeoutError:
        return ProbeResult(
            False, f"{connection.endpoint} gave no whole answer in {_TIMEOUT_SECONDS} seconds."
        )
    except Exception as error:
        return ProbeResult(False, explain_failure(error, connection).message)
    return ProbeResult(True, f"{connection.model} answered in {time.monotonic() - started:.1f} s.")


def _no_code(code: str) -> None:
    """Gives the offered tool its schema. The client never calls it."""
