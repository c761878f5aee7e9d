"""What the vendors' stand-ins share."""

import json

from tests.support.model_server import ModelServer


def unknown_keys(body, known):
    return sorted(body.keys() - set(known))


def turns(request):
    return [message for message in request.body["messages"] if message["role"] == "assistant"]


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


class Vendor(ModelServer):
    # A refusal that no client could have foreseen, and that it should meet only once.
    teaches = None

    def __init__(self, **settings):
        super().__init__(**settings)
        self.issued = {}  # What must come back, by the id of a call.

    def faults(self, request):
        return ()

    def fault_in(self, request):
        return super().fault_in(request) or next(iter(self.faults(request)), None)


class Restyling(Vendor):
    """Its stream is the plain server's, with some events changed by `restyle(event, reply, request)`."""

    def frames(self, reply, request):
        for is_token, frame in super().frames(reply, request):
            head, _, data = frame.partition("data: ")
            event = json.loads(data)
            self.restyle(event, reply, request)
            yield is_token, f"{head}data: {json.dumps(event)}\n\n"


class ChatVendor(Vendor):
    """It writes a whole Chat Completions stream of its own, from the parts below."""

    kind = "openai-chat"
    preamble = ""

    def thinking(self):
        return ()

    def saying(self, token):
        return chunk(content=token)

    def new_id(self, plain_id):
        return plain_id

    def calling(self, calls):
        """By default as OpenAI does: a call's name comes first, and its arguments in pieces."""
        for call in calls:
            yield chunk(tool_calls=[call | {"function": call["function"] | {"arguments": ""}}])
            arguments = call["function"]["arguments"]
            for piece in (arguments[:8], arguments[8:]):
                yield chunk(tool_calls=[{"index": call["index"], "function": {"arguments": piece}}])

    def ending(self, reason, usage):
        return [chunk(reason), {"choices": [], "usage": usage}]

    def frames(self, reply, request):
        calls = [
            {
                "index": index,
                "id": self.new_id(call_id),
                "type": "function",
                "function": {"name": reply.function, "arguments": arguments},
            }
            for index, (call_id, arguments) in enumerate(reply.calls())
        ]
        read, written = int(request.headers["content-length"]) // 4, reply.output_tokens()
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        reason = reply.finish or ("length" if reply.cut_off else "tool_calls" if calls else "stop")

        def framed(events, are_tokens=False):
            return ((are_tokens, f"data: {json.dumps(event)}\n\n") for event in events)

        if self.preamble:
            yield False, self.preamble
        yield from framed(
            [chunk(role="assistant", content=""), *(self.thinking() if reply.reasoning else ())]
        )
        yield from framed(map(self.saying, reply.tokens()), are_tokens=True)
        yield from framed(
            [*(self.calling(calls) if calls else ()), *self.ending(reason, reply.usage or usage)]
        )
        yield False, "data: [DONE]\n\n"
