"""The "test" button: a real round trip through `execute_code`, made the way a run makes it."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from agent_framework import Agent, Content, Message

from codeact_app.connections import usage
from codeact_app.connections.clients import new_client
from codeact_app.connections.failures import ModelError, ModelFailure, Remedy, explain_failure
from codeact_app.connections.options import options_for
from codeact_app.models import Connection
from codeact_app.monty import MontyCodeActProvider

_TIMEOUT_SECONDS = 120
_PROMPT = "A test: run this with `execute_code`, then tell me its result.\n```python\nprint(42)\n```"
# More tokens than the 4,096 to which Ollama cuts a request by default, and less than a script may return.
_LONG_RESULT = "42\n" + "the answer is above " * 1300
_ROOM_FOR_IT = 16_000
_SMALL_CONTEXT = (
    "The model's context is too small for a script's result. Raise its server's context size, and set the "
    "connection's context window to match."
)


@dataclass(frozen=True)
class ProbeResult:
    ok: bool
    message: str


async def probe(
    connection: Connection, provider: MontyCodeActProvider | None = None, instructions: str | None = None
) -> ProbeResult:
    """With an agent's provider and instructions, the request is that agent's. The script is never run."""
    if connection.scripted:
        return ProbeResult(
            True, "The offline connection is scripted, not a model. There is nothing to reach."
        )
    try:
        async with await new_client(connection) as client, asyncio.timeout(_TIMEOUT_SECONDS):
            agent = Agent(
                client,
                instructions,
                context_providers=[provider or MontyCodeActProvider()],
                default_options=options_for(connection),
            )
            started = time.monotonic()
            await _round_trip(agent, connection)
    except TimeoutError:
        return ProbeResult(
            False, f"{connection.endpoint} gave no whole answer in {_TIMEOUT_SECONDS} seconds."
        )
    except Exception as error:
        failure = explain_failure(error, connection)
        return ProbeResult(False, _SMALL_CONTEXT if failure.remedy == Remedy.SHORTEN else failure.message)
    seconds = time.monotonic() - started
    return ProbeResult(
        True, f"{connection.model} answered in {seconds:.1f} s: it sent a script and read a result."
    )


async def _round_trip(agent: Agent[Any], connection: Connection) -> None:
    history = [Message("user", [_PROMPT])]
    history += (await agent.run(history)).messages
    calls = [content for content in history[-1].contents if content.type == "function_call"]
    if not calls:
        advice = "If it has no function calling, turn on fenced code for it."
        cause = f"{connection.model} answered, but did not send the script that it was asked for."
        raise ModelError(ModelFailure(cause, "" if connection.fenced_code else advice))
    result = _LONG_RESULT if connection.context_tokens >= _ROOM_FOR_IT and len(calls) == 1 else "42"
    history.append(
        Message("tool", [Content.from_function_result(c.call_id or "", result=result) for c in calls])
    )
    read = ((await agent.run(history)).usage_details or {}).get("input_token_count") or 0
    if usage.was_cut(history, read):
        raise ModelError(ModelFailure(usage.cut_notice(connection, read)))
