"""The Chat Completions API, at OpenAI and at the many services that copy it."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from agent_framework import Content, Message
from agent_framework_openai import OpenAIChatCompletionClient

from codeact_app.connections import adaptations, replay
from codeact_app.connections.apis.chat_reader import ChatReader
from codeact_app.connections.apis.openai_sdk import sdk_client
from codeact_app.connections.reading import Json
from codeact_app.connections.remote import RemoteTurns
from codeact_app.models import Connection

_OPENAI_HOSTS = (".openai.com", ".azure.com")


class ChatCompletionsClient(RemoteTurns, OpenAIChatCompletionClient):
    PATH = "/chat/completions"
    READER = ChatReader

    # Most services that copy the API refuse or ignore `store` and `max_completion_tokens`.
    at_openai = False

    async def _body(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        body = self._prepare_options(messages, options) | {"stream_options": {"include_usage": True}}
        if any("reasoning_content" in message for message in body["messages"]):
            body = adaptations.give_all_turns_reasoning(body)
        if not self.at_openai:
            body.pop("store", None)
            if "max_completion_tokens" in body:
                body["max_tokens"] = body.pop("max_completion_tokens")
        return body

    def _prepare_message_for_openai(self, message: Message) -> list[Json]:
        if (items := replay.items_of(message)) is not None:
            return items
        if message.role == "user" and any(content.type == "data" for content in message.contents):
            # Agent Framework would send each part as a message, and many servers want roles to alternate.
            return [{"role": "user", "content": [*map(self._prepare_content_for_openai, message.contents)]}]
        return super()._prepare_message_for_openai(message)

    def _with_calls(self, items: list[Json], calls: list[Content]) -> list[Json]:
        (message,) = items
        mended = [
            sent | {"id": call.call_id, "function": sent["function"] | {"arguments": call.arguments}}
            for sent, call in zip(message.get("tool_calls", ()), calls, strict=True)
        ]
        return [message | ({"tool_calls": mended} if mended else {})]


def build(connection: Connection) -> ChatCompletionsClient:
    sdk = sdk_client(connection)
    client = ChatCompletionsClient(connection.model, async_client=sdk)
    client.connection, client.sdk = connection, sdk
    client.at_openai = (urlsplit(connection.endpoint).hostname or "").endswith(_OPENAI_HOSTS)
    return client
