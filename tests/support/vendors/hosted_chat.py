"""The hosted services that copy the Chat Completions API."""

import json
import re
import secrets
from itertools import pairwise

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.support.model_server import Reply
from tests.support.vendors.base import ChatVendor, chunk, turns, unknown_keys

THOUGHTS = ("Think", "ing.")
_CLAUDE_S_THOUGHT = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}


class DeepSeek(ChatVendor):
    """Sources:

    - Its thinking-mode guide, and deepseek-ai/deepseek-harness discussion 739 for the refusal.
    - The recording test_deepseek_model_thinking_stream: the usage comes with the finish reason.
    - The recording test_deepseek_field_mode_thinking_backfill: empty reasoning is taken for another model's.
    """

    def thinking(self):
        return [chunk(content=None, reasoning_content=part) for part in THOUGHTS]

    def saying(self, token):
        return chunk(content=token, reasoning_content=None)

    def calling(self, calls):
        self.issued[calls[0]["id"]] = "Thinking."
        return super().calling(calls)

    def ending(self, reason, usage):
        return [chunk(reason, content="", reasoning_content=None) | {"usage": usage}]

    def faults(self, request):
        for turn in turns(request) if "tools" in request.body else ():
            own = self.issued.get(turn.get("tool_calls", [{}])[0].get("id"))
            if "reasoning_content" not in turn or own not in (None, turn["reasoning_content"]):
                yield "The `reasoning_content` in the thinking mode must be passed back to the API."


class Gemini(ChatVendor):
    """Sources:

    - Google's thought-signatures guide, and securo-finance/securo#884 and #889: the first call of each step
      is signed, and must come back so. An error is wrapped in a list.
    - googleapis/python-genai#2868: a streamed turn with calls ends with "stop".
    - vercel/ai#6082: thinking is counted only in the total. That report is of Google's own API.
    - Its refusal of `store`, and the signature for another model's calls, as many clients' tests quote them.
    """

    def calling(self, calls):
        signature = {"google": {"thought_signature": secrets.token_hex(8)}}
        self.issued[calls[0]["id"]] = calls[0]["extra_content"] = signature
        return [chunk(tool_calls=[call | {"index": 0}]) for call in calls]

    def ending(self, reason, usage):
        usage = usage | {"total_tokens": usage["total_tokens"] + 100}
        return [chunk("stop" if reason == "tool_calls" else reason) | {"usage": usage}]

    def error_body(self, reply):
        return [{"error": {"code": reply.status, "message": reply.text, "status": "INVALID_ARGUMENT"}}]

    def faults(self, request):
        if "store" in request.body:
            yield 'Invalid JSON payload received. Unknown name "store": Cannot find field.'
        not_its_own = {"google": {"thought_signature": "skip_thought_signature_validator"}}
        for first, *_ in (turn["tool_calls"] for turn in turns(request) if "tool_calls" in turn):
            if first.get("extra_content") != self.issued.get(first["id"], not_its_own):
                yield "Function call is missing a thought_signature in functionCall parts."


class OpenRouter(ChatVendor):
    """Sources:

    - Its pages on errors and on streaming.
    - The recording test_openrouter_streaming_reasoning: comments, reasoning in fragments with the signature
      last, and the finish reason twice.
    - LibreChat-AI/agents#37 and the recordings of refusals: the model's provider is quoted in `metadata.raw`.
    """

    preamble = ": OPENROUTER PROCESSING\n\n"
    SEALED = {"type": "reasoning.encrypted", "data": "sealed", "index": 1}

    def thinking(self):
        for part in THOUGHTS:
            yield chunk(content="", reasoning=part, reasoning_details=[_CLAUDE_S_THOUGHT | {"text": part}])
        yield chunk(content="", reasoning_details=[_CLAUDE_S_THOUGHT | {"signature": "signed"}, self.SEALED])

    def calling(self, calls):
        whole = _CLAUDE_S_THOUGHT | {"text": "Thinking.", "signature": "signed"}
        self.issued[calls[0]["id"]] = [whole, self.SEALED]
        return super().calling(calls)

    def ending(self, reason, usage):
        return [chunk(reason, content="", reasoning=None), chunk(reason, content="") | {"usage": usage}]

    def error_body(self, reply):
        if reply.status != 400:
            return {"error": {"code": reply.status, "message": reply.text}}
        quoted = {"raw": json.dumps({"error": {"message": reply.text}}), "provider_name": "Anthropic"}
        return {"error": {"code": 400, "message": "Provider returned error", "metadata": quoted}}

    def faults(self, request):
        for turn in (turn for turn in turns(request) if "tool_calls" in turn):
            if turn.get("reasoning_details") != self.issued.get(turn["tool_calls"][0]["id"]):
                yield "Reasoning details must be preserved in each request."


class Mistral(ChatVendor):
    """Sources:

    - mistral-common's validator.py: the order of roles, the form of a call's id, and no empty turn.
    - The recording test_mistral_stream_parallel_tool_calls: calls come whole, and usage comes unasked.
    - Unknown fields get 422: editor-code-assistant/eca#231, charmbracelet/crush#1590, and
      dnakov/anon-kode#53 for `stream_options`.
    - Its SDK's `ThinkChunk`, for the form of its thinking.
    """

    teaches = "stream_options"
    FIELDS = "model messages tools tool_choice parallel_tool_calls max_tokens temperature top_p stream"
    MAY_FOLLOW = {
        "system": "system user assistant",
        "user": "system user assistant",
        "assistant": "user assistant tool",
        "tool": "assistant tool",
    }

    def thinking(self):
        for part in THOUGHTS:
            yield chunk(content=[{"type": "thinking", "thinking": [{"type": "text", "text": part}]}])

    def new_id(self, plain_id):
        return plain_id[-9:]

    def calling(self, calls):
        return [chunk(tool_calls=calls)]

    def ending(self, reason, usage):
        return [chunk(reason, content="") | {"usage": usage}]

    def refusal(self, fault):
        return Reply(fault, status=422 if fault.startswith("body.") else 400)

    def error_body(self, reply):
        forbidden = {"detail": [{"type": "extra_forbidden", "loc": reply.text.split(".")}]}
        message = forbidden if reply.status == 422 else reply.text
        return {"object": "error", "message": message, "type": "invalid_request_error", "code": None}

    def faults(self, request):
        yield from (f"body.{key}" for key in unknown_keys(request.body, self.FIELDS.split()))
        for turn in turns(request):
            for key in unknown_keys(turn, ["role", "content", "tool_calls", "prefix"]):
                yield f"body.messages.assistant.{key}"
            if not (turn.get("content") or turn.get("tool_calls")):
                yield "Assistant message must have either content or tool_calls."
        for kind, call_id, _ in request.history:
            if kind in ("call", "output") and not re.fullmatch("[a-zA-Z0-9]{9}", call_id):
                yield f"Tool call id was {call_id} but must be a-z, A-Z, 0-9, with a length of 9."
        roles = [message["role"] for message in request.body["messages"]]
        for before, role in pairwise(roles):
            if role not in self.MAY_FOLLOW[before]:
                yield f"Unexpected role '{role}' after role '{before}'"
        if roles[-1] not in ("user", "tool"):
            yield f"Expected last role User or Tool but got {roles[-1]}"


class Snowflake(ChatVendor):
    """Sources:

    - The recordings test_snowflake_thinking_streaming and test_snowflake_tool_calling: with a Claude model
      there is no finish reason, and unused fields are sent empty.
    - langchain-ai/langchain-snowflake#132: the limit is `max_completion_tokens`, and 4,096 by default.
    - Its refusal of `max_tokens`, as the tests of a client, franktheunicorn, quote it.
    """

    teaches = "max_tokens"

    def _filled(self, **delta):
        unused = {"content": "", "refusal": "", "role": "assistant", "tool_calls": None}
        return {"choices": [{"index": 0, "delta": unused | delta}]}

    def thinking(self):
        return [self._filled(reasoning_details=[_CLAUDE_S_THOUGHT | {"text": part}]) for part in THOUGHTS]

    def saying(self, token):
        return self._filled(content=token)

    def ending(self, reason, usage):
        return [self._filled(), {"choices": [], "usage": usage}]

    def error_body(self, reply):
        return {"message": reply.text}

    def faults(self, request):
        if "max_tokens" in request.body:
            yield "max_tokens is deprecated in favor of max_completion_tokens"
        for key in unknown_keys(request.body, CompletionCreateParamsStreaming.__annotations__):
            yield f"Unknown field: {key}"
