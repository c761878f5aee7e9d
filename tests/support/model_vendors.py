"""Strict stand-ins for real services. Each streams its vendor's dialect, and refuses what the vendor refuses.

The rules come from the vendors' guides and SDKs, and from the refusals that their users have published. None
was checked against the live service. Give each turn `reasoning="encrypted"` to have it think.
"""

import json
import re
import secrets
from itertools import pairwise

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.model_server import ModelServer


def _unknown(body, known):
    return ", ".join(sorted(body.keys() - set(known)))


def _turns(request):
    return [message for message in request.body["messages"] if message["role"] == "assistant"]


def _holds(sequence, part):
    return any(sequence[start : start + len(part)] == part for start in range(len(sequence)))


class Vendor(ModelServer):
    kind = "openai-chat"

    def __init__(self, **settings):
        super().__init__(**settings)
        self.issued = {}  # What must come back, by the id of a call.

    def faults(self, request):
        return ()

    def fault_in(self, request):
        return super().fault_in(request) or next(iter(self.faults(request)), None)

    def frames(self, reply, request):
        for is_token, frame in super().frames(reply, request):
            head, _, data = frame.partition("data: ")
            if data.startswith("["):
                yield is_token, frame
            else:
                for event in self.restyle(json.loads(data), reply, request):
                    yield is_token, f"{head}data: {json.dumps(event)}\n\n"

    def restyle(self, event, reply, request):
        """The events that the vendor sends in place of one of the plain server's."""
        yield event


class OpenAI(Vendor):
    """Output items go back in order, with their ids and `phase`."""

    kind = "openai"

    def restyle(self, event, reply, request):
        for item in [event.get("item", {}), *event.get("response", {}).get("output", ())]:
            if item.get("type") == "message":
                item["phase"] = "commentary" if reply.scripts else "final_answer"
        if event["type"] == "response.completed" and reply.scripts:
            self.issued[event["response"]["output"][-1]["call_id"]] = event["response"]["output"]
        yield event

    def faults(self, request):
        if unknown := _unknown(request.body, ResponseCreateParamsStreaming.__annotations__):
            yield f"Unknown parameter: {unknown}."
        for item in request.body["input"]:
            issued = self.issued.get(item.get("call_id"))
            if issued and not _holds(request.body["input"], issued):
                yield f"Item {item['call_id']} was provided without the items that came with it."


class Foundry(OpenAI):
    kind = "foundry"

    def faults(self, request):
        yield from super().faults(request)
        for number, tool in enumerate(request.body.get("tools", ())):
            if len(tool["description"]) > 1024:
                yield f"Invalid 'tools[{number}].description': string too long. The maximum length is 1024."
        if "include" in request.body and "reasoning" not in request.body:
            yield "Encrypted content is not supported with this model."


class AzureOpenAI(Foundry):
    kind = "azure-openai"

    def faults(self, request):
        yield from super().faults(request)
        if request.path != "/openai/v1/responses":
            yield "Resource not found"


class Anthropic(Vendor):
    """A thinking block's signature covers the block and all that came before it."""

    kind = "anthropic"

    def _prefix(self, body, messages):
        text = json.dumps([body.get("system"), body.get("tools"), messages])
        return text.replace(', "cache_control": {"type": "ephemeral"}', "")

    def restyle(self, event, reply, request):
        if signature := event.get("delta", {}).get("signature"):
            self.issued[signature] = self._prefix(request.body, request.body["messages"])
        yield event

    def faults(self, request):
        body, messages = request.body, request.body["messages"]
        if unknown := _unknown(body, MessageCreateParamsStreaming.__annotations__):
            yield f"{unknown}: Extra inputs are not permitted"
        if "max_tokens" not in body or "anthropic-version" not in request.headers:
            yield "max_tokens and the anthropic-version header are required"
        if "user" not in (messages[0]["role"], messages[-1]["role"]) or messages[-1]["role"] != "user":
            yield "The conversation must begin and end with a user message."
        if json.dumps(body).count('"cache_control"') > 4:
            yield "A maximum of 4 blocks with cache_control may be provided."
        for place, message in enumerate(messages):
            for block in message["content"]:
                if block["type"] == "text" and not block["text"].strip():
                    yield "text content blocks must be non-empty"
                if block["type"] == "thinking" and (
                    block["thinking"] != "Thinking."
                    or self.issued.get(block["signature"]) != self._prefix(body, messages[:place])
                ):
                    yield f"messages.{place}.content.0: Invalid `signature` in `thinking` block."


def _delta(event):
    return event["choices"][0]["delta"] if event.get("choices") else {}


def _saying(event, **delta):
    return {**event, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}


class DeepSeek(Vendor):
    def restyle(self, event, reply, request):
        yield event
        if "role" in _delta(event) and reply.reasoning:
            yield from (_saying(event, content=None, reasoning_content=part) for part in ("Think", "ing."))

    def faults(self, request):
        for turn in _turns(request):
            if turn.get("reasoning_content") not in (
                ["Thinking."] if "tool_calls" in turn else ["Thinking.", ""]
            ):
                yield "The `reasoning_content` in the thinking mode must be passed back to the API."


class Gemini(Vendor):
    """Each call comes whole, with index 0. The first is signed. Thinking is counted only in the total."""

    def frames(self, reply, request):
        self._calls = iter(reply.calls())
        self._signed = False
        return super().frames(reply, request)

    def restyle(self, event, reply, request):
        if "usage" in event:
            event["usage"]["total_tokens"] += 100
        if not (calls := _delta(event).get("tool_calls")):
            yield event if not event["choices"] or not reply.scripts else _stopping(event)
        elif "id" in calls[0]:
            call_id, arguments = next(self._calls)
            function = {"name": reply.function, "arguments": arguments}
            call = {"index": 0, "id": call_id, "type": "function", "function": function}
            if not self._signed:
                self._signed = True
                self.issued[call_id] = call["extra_content"] = {
                    "google": {"thought_signature": secrets.token_hex(8)}
                }
            yield _saying(event, tool_calls=[call])

    def faults(self, request):
        if "store" in request.body:
            yield 'Invalid JSON payload received. Unknown name "store": Cannot find field.'
        for first, *_ in (turn["tool_calls"] for turn in _turns(request) if "tool_calls" in turn):
            if first.get("extra_content", "missing") != self.issued.get(first["id"]):
                yield "Function call is missing a thought_signature in functionCall parts."


def _stopping(event):
    choice = event["choices"][0]
    return {**event, "choices": [{**choice, "finish_reason": choice["finish_reason"] and "stop"}]}


class OpenRouter(Vendor):
    THOUGHT = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    SEALED = {"type": "reasoning.encrypted", "data": "sealed", "index": 1}

    def restyle(self, event, reply, request):
        yield event
        if "role" in _delta(event) and reply.reasoning:
            for part in ("Think", "ing."):
                yield _saying(event, reasoning=part, reasoning_details=[{**self.THOUGHT, "text": part}])
            yield _saying(event, reasoning_details=[{**self.THOUGHT, "signature": "signed"}, self.SEALED])

    def faults(self, request):
        whole = [{**self.THOUGHT, "text": "Thinking.", "signature": "signed"}, self.SEALED]
        if any(turn.get("reasoning_details") != whole for turn in _turns(request) if "tool_calls" in turn):
            yield "The sequence of reasoning blocks must match the model's output."


class Mistral(Vendor):
    FIELDS = [
        "model",
        "messages",
        "tools",
        "tool_choice",
        "parallel_tool_calls",
        "max_tokens",
        "temperature",
        "top_p",
        "stream",
    ]
    AFTER = {"system": "user", "user": "assistant", "assistant": "user tool", "tool": "tool assistant"}

    def restyle(self, event, reply, request):
        yield event
        if "role" in _delta(event) and reply.reasoning:
            for part in ("Think", "ing."):
                chunk = {"type": "thinking", "thinking": [{"type": "text", "text": part}]}
                yield _saying(event, content=[chunk])

    def faults(self, request):
        unknown = _unknown(request.body, [*self.FIELDS, "stream_options"])
        for turn in _turns(request):
            unknown += _unknown(turn, ["role", "content", "tool_calls", "prefix"])
        if unknown:
            yield f"extra_forbidden: {unknown}"
        roles = [message["role"] for message in request.body["messages"]]
        for before, role in pairwise([*roles, "assistant"]):
            if role not in self.AFTER[before]:
                yield f"Unexpected role '{role}' after role '{before}'"


class Ollama(Vendor):
    """It refuses little, and silently ignores the rest: here that counts as a fault."""

    context = 32_768

    def restyle(self, event, reply, request):
        if usage := event.get("usage"):
            usage["prompt_tokens"] = min(usage["prompt_tokens"], self.context)
            usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        yield event
        if "role" in _delta(event) and reply.reasoning:
            yield from (_saying(event, content="", reasoning=part) for part in ("Think", "ing."))

    def faults(self, request):
        if "max_completion_tokens" in request.body or any("name" in turn for turn in _turns(request)):
            yield "A field that Ollama does not read."


class Vllm(Vendor):
    """With no reasoning parser, and a chat template that wants roles to alternate."""

    def restyle(self, event, reply, request):
        yield event
        if "role" in _delta(event) and reply.reasoning:
            parts = ("<th", "ink>\nThink", "ing.\n</thi", "nk>\n", "\n")
            yield from (_saying(event, content=part) for part in parts)

    def faults(self, request):
        said = [
            m["role"][0] for m in request.body["messages"] if m["role"] != "tool" and "tool_calls" not in m
        ]
        if not re.fullmatch("s?(ua)*u", "".join(said)):
            yield "Conversation roles must alternate user/assistant/user/assistant/..."


class Snowflake(Vendor):
    """Usage and [DONE], with no finish reason."""

    def restyle(self, event, reply, request):
        for choice in event["choices"]:
            choice.pop("finish_reason")
        yield event

    def faults(self, request):
        if unknown := _unknown(request.body, CompletionCreateParamsStreaming.__annotations__):
            yield f"Unknown field: {unknown}"


VENDORS = [
    OpenAI,
    Foundry,
    AzureOpenAI,
    Anthropic,
    DeepSeek,
    Gemini,
    OpenRouter,
    Mistral,
    Ollama,
    Vllm,
    Snowflake,
]
