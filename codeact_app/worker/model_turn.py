"""One answer from the model: streamed to watchers, retried if it drops, and its scripts checked."""

import asyncio
import json
import logging
import random

from agent_framework import Agent, AgentResponse, Content
from agent_framework import Message as ChatMessage
from django.db.models import QuerySet

from codeact_app import connections
from codeact_app.agents.setup import Sandbox
from codeact_app.errors import RunFailure, SetupError
from codeact_app.models import Message, Run, rows
from codeact_app.models.fields import storable
from codeact_app.monty.analysis.diagnostics import Diagnostic
from codeact_app.runs import event_types, events
from codeact_app.runs.proposals import Proposal, checked
from codeact_app.runtime.database import db
from codeact_app.worker.drivers import AskModel
from codeact_app.worker.journal import Journal

logger = logging.getLogger(__name__)

BACKOFF_SECONDS = (0.5, 1, 2, 4, 8)
_LONGEST_WAIT = 60


class _Narrator:
    """Publishes a turn's text. What an earlier attempt already showed is not shown twice."""

    def __init__(self, journal: Journal, turn: int, shown: str) -> None:
        self._journal = journal
        self._turn = turn
        self._earlier = shown
        self._parts: list[str] = []
        self._matched = 0

    def restart(self) -> None:
        if self._matched >= len(self._earlier):
            self._earlier = "".join(self._parts)
        self._parts, self._matched = [], 0

    def say(self, text: str) -> None:
        self._parts.append(text)
        if expected := self._earlier[self._matched : self._matched + len(text)]:
            if text.startswith(expected):
                self._matched += len(expected)
                text = text[len(expected) :]
            else:
                text = self._discard_earlier()
        if text:
            self._journal.add_text(event_types.MessageDelta, text, turn=self._turn)

    def finish(self, whole: str) -> None:
        """Make the deltas add up to the final text, whatever the stream left out or replaced."""
        if whole != "".join(self._parts):
            self.restart()
            self.say(whole)
        if self._matched < len(self._earlier):
            self._journal.add_text(event_types.MessageDelta, self._discard_earlier(), turn=self._turn)

    def _discard_earlier(self) -> str:
        self._earlier, self._matched = "", 0
        self._journal.add(event_types.MessageDiscarded(turn=self._turn))
        return "".join(self._parts)


@rows.prepared
def _messages(run_id: str) -> QuerySet[Message, tuple[dict[str, object]]]:
    return Message.objects.filter(run_id=run_id).order_by("id").values_list("data")


def _load(run: Run) -> tuple[list[ChatMessage], str]:
    """The history, and the text that an attempt before a crash or failure has shown."""
    shown: list[str] = []
    for event in events.read(run.pk, run.turn_seq, types=["message.delta", "message.discarded"]):
        if event["type"] == "message.delta":
            shown.append(event["data"]["text"])
        else:
            shown.clear()
    return [ChatMessage.from_dict(data) for (data,) in _messages(run.pk)], "".join(shown)


async def ask_model(step: AskModel, journal: Journal) -> tuple[AgentResponse, list[Proposal]]:
    history, shown = await db(_load, step.run)
    narrator = _Narrator(journal, step.run.turn, shown)
    connection = step.setup.connection
    attempt = 0
    while True:
        try:
            response = await _stream(step, history, narrator)
            break
        except SetupError:
            raise
        except Exception as error:
            if journal.failure:  # The narrator raised it inside the client, which took it for its own.
                raise journal.failure from None
            failure = connections.explain_failure(error, connection)
            logger.warning("The model call failed: %s", failure.message)
            if not failure.retryable or attempt == len(BACKOFF_SECONDS):
                raise RunFailure(failure.message) from None
        # Jitter keeps runs that were limited together from returning together.
        wait = min(failure.retry_after or BACKOFF_SECONDS[attempt] * random.uniform(1, 1.25), _LONGEST_WAIT)
        attempt += 1
        journal.add(event_types.ModelRetry(attempt=attempt, seconds=round(wait, 2), reason=failure.message))
        narrator.restart()
        await asyncio.sleep(wait)
    narrator.finish(response.text)
    calls = [
        each for message in response.messages for each in message.contents if each.type == "function_call"
    ]
    return response, [await _examine(call, step.sandbox) for call in calls]


async def _stream(step: AskModel, history: list[ChatMessage], narrator: _Narrator) -> AgentResponse:
    connection = step.setup.connection
    async with connections.client_for(connection) as client:
        agent = Agent(
            client=client,
            instructions=step.setup.instructions,
            id=step.run.agent_name,
            context_providers=[step.sandbox.provider],
            default_options=connections.options_for(connection),
        )
        return await agent.run(history, client_kwargs={"on_text": narrator.say})


async def _examine(call: Content, sandbox: Sandbox) -> Proposal:
    call_id = call.call_id or ""
    code = (call.parse_arguments() or {}).get("code")
    if call.name != sandbox.tool.name or not isinstance(code, str):
        complaint = (
            f"This call was not made. The only function is {sandbox.tool.name}, which takes one string "
            "argument, `code`. Call other tools from that code."
        )
        shown = storable(f"{call.name}({call.arguments})")
        # These may be cut-off JSON, for which some servers refuse the whole history from then on.
        call.arguments = json.dumps({"unusable_arguments": call.arguments})
        return Proposal(call_id, shown, None, [Diagnostic(1, 1, complaint)], complaint)
    return await checked(sandbox, storable(code), call_id)
