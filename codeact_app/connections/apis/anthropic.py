"""Anthropic's Messages API, with prompt caching."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import anthropic
from agent_framework import Content, Message
from agent_framework_anthropic import AnthropicClient

from codeact_app.connections import replay
from codeact_app.connections.reading import Call, Ending, Json, Reader, Received, append_text
from codeact_app.connections.remote import RemoteTurns, api_key, sdk_settings
from codeact_app.connections.usage import Usage, count
from codeact_app.models import Connection

_DEFAULT_MAX_TOKENS = 16_000  # The API needs a limit, and thinking counts against it.
_CACHE = {"cache_control": {"type": "ephemeral"}}
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("end_turn", "tool_use", "stop_sequence"), Ending.COMPLETE),
    "max_tokens": Ending.OUTPUT_LIMIT,
    "model_context_window_exceeded": Ending.CONTEXT_FULL,
    "refusal": Ending.FILTERED,
}


class MessagesReader(Reader):
    def __init__(self, clean: Callable[[str], str]) -> None:
        super().__init__(clean)
        self._blocks: dict[int, Json] = {}
        self._report: Json = {}

    def take(self, event: Json) -> str:
        match event.get("type"):
            case "content_block_delta":
                for key in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                    append_text(self._blocks[event["index"]], key, event["delta"][key])
                return event["delta"].get("text", "")
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                return event["content_block"].get("text", "")
            case "message_start":
                self._count(event["message"])
            case "message_delta":
                self._count(event)
                reason = event["delta"].get("stop_reason")
                self.ending = _ENDINGS.get(reason, reason)
        return ""

    def _count(self, holder: Json) -> None:
        """Each report replaces the numbers that it holds. Its input tokens leave out the cache's."""
        report = self._report
        report |= {name: value for name, value in (holder.get("usage") or {}).items() if value}
        cached, written = (
            count(report, "cache_read_input_tokens"),
            count(report, "cache_creation_input_tokens"),
        )
        self.usage = Usage(
            input=count(report, "input_tokens") + cached + written,
            output=count(report, "output_tokens"),
            cached=cached,
            cache_written=written,
            reasoning=count(report, "output_tokens_details", "thinking_tokens"),
        )

    def received(self) -> Received:
        blocks = self.finished(list(self._blocks.values()))
        calls = [
            Call(block["id"], block["name"], block.pop("partial_json", "") or json.dumps(block["input"]))
            for block in blocks
            if block["type"] == "tool_use"
        ]
        return Received(
            # The API can send a text block that is blank, and refuses one.
            [block for block in blocks if block["type"] != "text" or block["text"].strip()],
            "".join(block.get("text", "") for block in blocks),
            "\n\n".join(block["thinking"] for block in blocks if block.get("thinking")),
            calls,
        )


class MessagesClient(RemoteTurns, AnthropicClient):
    PATH = "/v1/messages"
    READER = MessagesReader

    async def _body(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        options = {"max_tokens": _DEFAULT_MAX_TOKENS, **options, "store": None}
        options["allow_multiple_tool_calls"] = options.pop("parallel_tool_calls", None)
        if (effort := options.pop("reasoning_effort", None)) == "none":
            options["thinking"] = {"type": "disabled"}
        elif effort:
            options["thinking"] = {"type": "adaptive", "display": "summarized"}
            options["output_config"] = {"effort": "low" if effort == "minimal" else effort}
        body = self._prepare_options(messages, options)
        del body["betas"], body["extra_headers"]
        # One mark serves all of an agent's runs. The other serves this run's next turn.
        if body.get("system"):
            body["system"] = [{"type": "text", "text": body["system"], **_CACHE}]
        body["messages"][-1]["content"][-1] |= _CACHE
        return body

    def _prepare_message_for_anthropic(self, message: Message) -> Json:
        if (blocks := replay.items_of(message)) is not None:
            return {"role": "assistant", "content": blocks}
        return super()._prepare_message_for_anthropic(message)

    def _with_calls(self, items: list[Json], calls: list[Content]) -> list[Json]:
        mended = ({"id": call.call_id, "input": call.parse_arguments()} for call in calls)
        return [block | next(mended) if block["type"] == "tool_use" else block for block in items]


def build(connection: Connection) -> MessagesClient:
    sdk = anthropic.AsyncAnthropic(
        base_url=connection.endpoint.rstrip("/").removesuffix("/v1"),
        api_key=api_key(connection),
        **sdk_settings(connection, anthropic.DefaultAioHttpClient),
    )
    sdk._custom_headers = {}  # From ANTHROPIC_CUSTOM_HEADERS, which no argument turns off.
    client = MessagesClient(model=connection.model, anthropic_client=sdk)
    client.connection, client.sdk = connection, sdk
    return client
