"""The two OpenAI streaming formats, for the scripted model server."""

import itertools
import json
import re
import secrets
from dataclasses import dataclass, field

from tests.support.model_anthropic import block_entries


@dataclass
class Reply:
    """One scripted answer. With a `status` other than 200 it is an error that says `text`."""

    text: str = ""
    scripts: tuple = ()  # Each becomes an `execute_code` call; several make parallel calls.
    status: int = 200
    code: str | None = None  # The error's code; with status 200, the error arrives inside the stream.
    headers: dict = field(default_factory=dict)
    delay: float = 0.0  # Seconds before each token.
    drop_after: int | None = None  # Tokens sent before the stream ends early.
    hang_after: int | None = None  # Tokens sent before the stream goes silent.
    hang_up: bool = False  # The socket is closed with no response at all.
    clean_drop: bool = False  # An early end is valid HTTP, not a cut connection.
    reasoning: str | None = None  # "encrypted" or "plain".
    cut_off: bool = False  # The output limit was reached.
    call_id: str | None = None
    arguments: str | None = None  # Sent as they are, in place of each script's.
    omit: tuple = ()  # Fields that Responses events leave out, as llama.cpp's do.
    piece: int | None = None  # Characters in each token; by default a token is a word.
    function: str = "execute_code"  # What each of `scripts` calls.
    finish: str | None = None  # In place of the usual finish reason.
    usage: dict | None = None  # In place of the usual report.
    param: str | None = None  # The field that an error names.
    events: list | None = None  # The whole stream, in place of all the above.

    def output_tokens(self):
        return len(self.tokens()) + 10 * len(self.scripts)

    def tokens(self):
        return re.findall(rf"(?s).{{1,{self.piece}}}" if self.piece else r"\s*\S+|\s+", self.text)

    def calls(self):
        return [
            (
                f"call_{secrets.token_hex(8)}" if self.call_id is None else self.call_id,
                json.dumps({"code": code}) if self.arguments is None else self.arguments,
            )
            for code in self.scripts
        ]


def history(body, in_blocks=False):
    """A request's history as (kind, call id, text): system, user, assistant, reasoning, call or output."""
    items = body.get("messages") or body.get("input") or []
    entries = []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        kind = item.get("type")
        if kind == "function_call":
            entries.append(("call", item["call_id"], item["arguments"]))
        elif kind == "function_call_output":
            entries.append(("output", item["call_id"], _text(item["output"])))
        elif kind == "reasoning":
            entries.append(("reasoning", item["id"], item.get("encrypted_content")))
        elif in_blocks:
            entries += block_entries(item["role"], item["content"])
        elif item["role"] == "tool":
            entries.append(("output", item["tool_call_id"], _text(item["content"])))
        else:
            if item.get("content"):
                entries.append((item["role"], None, _text(item["content"])))
            entries += [
                ("call", call["id"], call["function"]["arguments"]) for call in item.get("tool_calls", ())
            ]
    return entries


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False


def history_fault(entries):
    """Why a real service would refuse this history, or None."""
    unanswered, seen = set(), set()
    for kind, call_id, text in [*entries, ("user", None, "")]:
        if kind == "call":
            if not call_id or call_id in seen:
                return f"Missing or repeated call id {call_id!r}."
            if not _is_json_object(text):
                return f"The arguments of {call_id} are not a JSON object in a string."
            seen.add(call_id)
            unanswered.add(call_id)
        elif kind == "output":
            if call_id not in unanswered:
                return f"No tool call found for function call output with call_id {call_id}."
            unanswered.remove(call_id)
        elif kind == "reasoning" and not text:
            return f"Item with id {call_id} not found. Items are not persisted when store is false."
        elif kind == "user" and unanswered:
            return f"No tool output found for function call {min(unanswered)}."
    return None


def responses_frames(reply, model, input_tokens):
    """Yields (is a token, frame)."""
    numbers, tag = itertools.count(), secrets.token_hex(8)
    response = {"id": f"resp_{tag}", "object": "response", "created_at": 1, "model": model, "output": []}
    output = []

    def event(kind, **fields):
        data = json.dumps({"type": f"response.{kind}", "sequence_number": next(numbers), **fields})
        if reply.omit:
            kept = json.loads(
                data, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k not in reply.omit}
            )
            data = json.dumps(kept) if kind.endswith(("added", "delta")) else data
        return kind == "output_text.delta", f"event: response.{kind}\ndata: {data}\n\n"

    def done(item):
        output.append({**item, "status": "completed"})
        return event("output_item.done", output_index=len(output) - 1, item=output[-1])

    yield event("created", response={**response, "status": "in_progress"})
    if reply.code:
        error = {"code": reply.code, "message": reply.text}
        yield event("failed", response={**response, "status": "failed", "error": error})
        return
    if reply.reasoning:
        item = {"type": "reasoning", "id": f"rs_{tag}", "summary": []}
        yield event("output_item.added", output_index=0, item=item)
        place = {"item_id": item["id"], "output_index": 0, "summary_index": 0}
        yield event("reasoning_summary_text.delta", **place, delta="Thinking.")
        sealed = {"encrypted_content": f"sealed-{tag}"} if reply.reasoning == "encrypted" else {}
        yield done({**item, "summary": [{"type": "summary_text", "text": "Thinking."}], **sealed})
    if reply.text:
        item = {"type": "message", "id": f"msg_{tag}", "role": "assistant", "content": []}
        place = {"item_id": item["id"], "output_index": len(output), "content_index": 0}
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        yield event("output_item.added", output_index=len(output), item={**item, "status": "in_progress"})
        yield event("content_part.added", **place, part={**part, "text": ""})
        for token in reply.tokens():
            yield event("output_text.delta", **place, delta=token, logprobs=[])
        yield event("output_text.done", **place, text=reply.text, logprobs=[])
        yield event("content_part.done", **place, part=part)
        yield done({**item, "content": [part]})
    for call_id, arguments in reply.calls():
        item = {
            "type": "function_call",
            "id": f"fc_{tag}{len(output)}",
            "call_id": call_id,
            "name": reply.function,
        }
        place = {"item_id": item["id"], "output_index": len(output)}
        yield event("output_item.added", output_index=len(output), item={**item, "arguments": ""})
        for half in (arguments[:8], arguments[8:]):
            yield event("function_call_arguments.delta", **place, delta=half)
        yield event("function_call_arguments.done", **place, arguments=arguments, name=reply.function)
        yield done({**item, "arguments": arguments})
    output_tokens = reply.output_tokens()
    usage = {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    status = "incomplete" if reply.cut_off else "completed"
    details = {"reason": "max_output_tokens"} if reply.cut_off else None
    ending = {
        "status": status,
        "output": output,
        "usage": reply.usage or usage,
        "incomplete_details": details,
    }
    yield event(status, response={**response, **ending})


def chat_frames(reply, model, input_tokens):
    """Yields (is a token, frame)."""
    head = {"id": f"chatcmpl-{secrets.token_hex(8)}", "object": "chat.completion.chunk", "created": 1}

    def frame(**fields):
        return f"data: {json.dumps({**head, 'model': model, **fields})}\n\n"

    def chunk(finish_reason=None, **delta):
        return "content" in delta, frame(
            choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        )

    yield chunk(role="assistant")
    if reply.code:
        yield False, frame(error={"code": reply.code, "message": reply.text})
        return
    for token in reply.tokens():
        yield chunk(content=token)
    for index, (call_id, arguments) in enumerate(reply.calls()):
        function = {"name": reply.function, "arguments": arguments[:8]}
        yield chunk(tool_calls=[{"index": index, "id": call_id, "type": "function", "function": function}])
        yield chunk(tool_calls=[{"index": index, "function": {"arguments": arguments[8:]}}])
    yield chunk(reply.finish or ("length" if reply.cut_off else "tool_calls" if reply.scripts else "stop"))
    output_tokens = reply.output_tokens()
    usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
    yield (
        False,
        frame(choices=[], usage=reply.usage or {**usage, "total_tokens": input_tokens + output_tokens}),
    )
    yield False, "data: [DONE]\n\n"
