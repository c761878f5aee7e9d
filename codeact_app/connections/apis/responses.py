"""OpenAI's Responses API, at any server that has it."""

from collections.abc import Callable, Mapping, Sequence
from io import StringIO
from typing import Any

from agent_framework import Content, Message
from agent_framework_openai import OpenAIChatClient

from codeact_app.connections import replay
from codeact_app.connections.apis.openai_sdk import sdk_client
from codeact_app.connections.reading import Call, Ending, Json, Reader, Received, ReportedInStream
from codeact_app.connections.remote import RemoteTurns
from codeact_app.connections.usage import Usage, count
from codeact_app.models import Connection

_INCOMPLETE = {"max_output_tokens": Ending.OUTPUT_LIMIT, "content_filter": Ending.FILTERED}


class ResponsesReader(Reader):
    def __init__(self, clean: Callable[[str], str]) -> None:
        super().__init__(clean)
        self._items: list[Json] = []
        self._streamed = StringIO()

    def take(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._streamed.write(event["delta"])
                return event["delta"]
            case "response.output_item.added" if event["item"].get("type") == "message":
                return "\n\n" if self._streamed.tell() else ""
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed" as kind:
                self._end(event["response"].get("status") or kind.partition(".")[2], event["response"])
        return ""

    def _end(self, status: str, response: Json) -> None:
        self._items = max(self._items, response.get("output") or [], key=len)
        if report := response.get("usage"):
            self.usage = Usage(
                input=count(report, "input_tokens"),
                output=count(report, "output_tokens"),
                cached=count(report, "input_tokens_details", "cached_tokens"),
                reasoning=count(report, "output_tokens_details", "reasoning_tokens"),
            )
        reason = (response.get("incomplete_details") or {}).get("reason") or status
        self.ending = Ending.COMPLETE if status == "completed" else _INCOMPLETE.get(reason, reason)
        if response.get("error"):  # With none, Foundry gives the reason in an event that follows.
            raise ReportedInStream(response["error"])

    def received(self) -> Received:
        items = self.finished(self._items)
        if self._streamed.tell() and not any(item["type"] == "message" for item in items):
            part = {"type": "output_text", "text": self.finished(self._streamed), "annotations": []}
            items.append({"type": "message", "role": "assistant", "content": [part]})
        calls = [
            Call(item.get("call_id") or "", item.get("name") or "", item.get("arguments") or "")
            for item in items
            if item["type"] == "function_call"
        ]
        said: list[str] = []
        thought: list[str] = []
        for item in items:
            parts = [part.get("text") or part.get("refusal") or "" for part in _parts(item)]
            if item["type"] == "reasoning":
                thought += parts
            elif item["type"] == "message":
                # Commentary introduces a script. It is no part of an answer.
                (thought if item.get("phase") == "commentary" and not calls else said).append("".join(parts))
        return Received(items, "\n\n".join(filter(None, said)), "\n\n".join(thought), calls)


def _parts(item: Json) -> list[Json]:
    return item.get("summary") or item.get("content") or []


class ResponsesTurns(RemoteTurns):
    """Goes before one of Agent Framework's Responses clients in the list of bases."""

    PATH = "/responses"
    READER = ResponsesReader

    async def _body(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        options = dict(options)
        if effort := options.pop("reasoning_effort", None):
            options |= {"reasoning": {"effort": effort}, "include": ["reasoning.encrypted_content"]}
        return await self._prepare_options(messages, options)  # type: ignore[attr-defined]

    def _prepare_message_for_openai(self, message: Message, **settings: Any) -> list[Json]:
        if (items := replay.items_of(message)) is not None:
            return items
        items = super()._prepare_message_for_openai(message, **settings)  # type: ignore[misc]
        # Agent Framework would put a turn's text between its calls and their outputs.
        return sorted(items, key=lambda item: item.get("type") == "function_call")

    def _with_calls(self, items: list[Json], calls: list[Content]) -> list[Json]:
        mended = ({"call_id": call.call_id, "arguments": call.arguments} for call in calls)
        items = [item | next(mended) if item["type"] == "function_call" else item for item in items]
        thoughts = [item for item in items if item["type"] == "reasoning"]
        if all(item.get("encrypted_content") or item.get("content") for item in thoughts):
            return items
        # Reasoning that is only an id is refused, since the service stored nothing. So are the ids after it.
        return [{key: item[key] for key in item if key != "id"} for item in items if item not in thoughts]


class ResponsesClient(ResponsesTurns, OpenAIChatClient):
    pass


def build(connection: Connection) -> ResponsesClient:
    sdk = sdk_client(connection)
    client = ResponsesClient(connection.model, async_client=sdk)
    client.connection, client.sdk = connection, sdk
    return client
