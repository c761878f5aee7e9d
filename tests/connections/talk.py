import json

import pytest
from agent_framework import Agent, Content, Message

from codeact_app.connections import explain_failure, options_for
from codeact_app.connections.clients import new_client
from codeact_app.connections.failures import ModelError
from codeact_app.connections.turns import Listener
from codeact_app.errors import SetupError


def only(*kinds):
    return pytest.mark.parametrize("kind", kinds)


def execute_code(code: str):
    """Runs Python."""
    raise AssertionError("A client must never run a tool.")


class Talk:
    """Uses a client as the engine does: a turn at a time, with the history stored as JSON in between."""

    opened = []

    def __init__(self, connection, history=()):
        self.connection, self.history, self.client = connection, list(history), None

    async def say(self, prompt):
        return await self._turn(Message("user", [prompt]))

    async def report(self, *results):
        pairs = zip(self.calls, results, strict=True)
        outputs = [
            Content.from_function_result(call_id=call.call_id, result=result) for call, result in pairs
        ]
        return await self._turn(Message("tool", outputs))

    async def failure(self):
        with pytest.raises((ModelError, SetupError)) as raised:
            await self.say("Hello")
        self.error = raised.value
        return explain_failure(raised.value, self.connection)

    async def _turn(self, message):
        if self.client is None:
            self.client = await new_client(self.connection)
            self.opened.append(self.client)
        agent = Agent(
            self.client, "Be brief.", tools=[execute_code], default_options=options_for(self.connection)
        )
        self.history.append(message)
        self.told, self.used = [], []
        listener = Listener(self.told.append, self.used.append)
        self.response = await agent.run(self.history, client_kwargs={"listener": listener})
        self.streamed = "".join(self.told)
        stored = [Message.from_dict(json.loads(json.dumps(m.to_dict()))) for m in self.response.messages]
        self.history += stored
        self.calls = [c for m in stored for c in m.contents if c.type == "function_call"]
        self.reasoning = "".join(c.text for m in stored for c in m.contents if c.type == "text_reasoning")
        self.scripts = [call.parse_arguments()["code"] for call in self.calls]
        return self.response.text


def shown(run):
    """The text on a watcher's page, built from deltas alone."""
    turns = {}
    for event in run.events.order_by("seq"):
        if event.type == "message.delta":
            turns[event.data["turn"]] = turns.get(event.data["turn"], "") + event.data["text"]
        elif event.type == "message.discarded":
            turns[event.data["turn"]] = ""
    return list(turns.values())
