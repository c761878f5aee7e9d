"""Anthropic's Messages API."""

import json

from anthropic.types.message_create_params import MessageCreateParamsStreaming

from tests.support.vendors.base import Restyling, unknown_keys


class Anthropic(Restyling):
    """Sources:

    - The SDK's `MessageCreateParamsStreaming` for the fields.
    - The recording test_anthropic_model_thinking_part_stream, for the events.
    - The guide "Fix a thinking block bound to a different conversation": a signature covers all before it.
    - vellum-ai/vellum-assistant#18023, for the limit on cache marks.

    The rules on roles and on blank text were not checked against a source.
    """

    kind = "anthropic"

    def _prefix(self, body, messages):
        text = json.dumps([body.get("system"), body.get("tools"), messages])
        return text.replace(', "cache_control": {"type": "ephemeral"}', "")

    def restyle(self, event, reply, request):
        if signature := event.get("delta", {}).get("signature"):
            self.issued[signature] = self._prefix(request.body, request.body["messages"])

    def error_body(self, reply):
        return {
            "type": "error",
            "error": {"type": reply.code or "invalid_request_error", "message": reply.text},
        }

    def faults(self, request):
        body, messages = request.body, request.body["messages"]
        for key in unknown_keys(body, MessageCreateParamsStreaming.__annotations__):
            yield f"{key}: Extra inputs are not permitted"
        if "max_tokens" not in body or "anthropic-version" not in request.headers:
            yield "max_tokens and the anthropic-version header are required"
        if (messages[0]["role"], messages[-1]["role"]) != ("user", "user"):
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
