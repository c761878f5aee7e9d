"""Anthropic's streaming format, for the scripted model server."""

import json
import secrets


def messages_frames(reply, model, input_tokens):
    """Yields (is a token, frame)."""
    index = 0

    def event(kind, is_token=False, **fields):
        return is_token, f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    def block(start, *deltas):
        nonlocal index
        yield event("content_block_start", index=index, content_block=start)
        for kind, key, text in deltas:
            yield event("content_block_delta", key == "text", index=index, delta={"type": kind, key: text})
        yield event("content_block_stop", index=index)
        index += 1

    usage = reply.usage or {"input_tokens": input_tokens}
    message = {"id": f"msg_{secrets.token_hex(8)}", "role": "assistant", "model": model, "content": []}
    yield event("message_start", message={**message, "usage": {**usage, "output_tokens": 1}})
    yield event("ping")
    if reply.code:
        yield event("error", error={"type": reply.code, "message": reply.text})
        return
    if reply.reasoning:
        yield from block(
            {"type": "thinking", "thinking": "", "signature": ""},
            ("thinking_delta", "thinking", "Think"),
            ("thinking_delta", "thinking", "ing."),
            ("signature_delta", "signature", f"sealed-{secrets.token_hex(8)}"),
        )
    if reply.text:
        yield from block({"type": "text", "text": ""}, *(("text_delta", "text", t) for t in reply.tokens()))
    for call_id, arguments in reply.calls():
        halves = (("input_json_delta", "partial_json", half) for half in (arguments[:8], arguments[8:]))
        yield from block({"type": "tool_use", "id": call_id, "name": reply.function, "input": {}}, *halves)
    reason = reply.finish or ("max_tokens" if reply.cut_off else "tool_use" if reply.scripts else "end_turn")
    written = usage.get("output_tokens", reply.output_tokens())
    yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": written})
    yield event("message_stop")


def block_entries(role, blocks):
    """See `model_wire.history`."""
    for block in blocks:
        match block["type"]:
            case "text":
                yield role, None, block["text"]
            case "thinking":
                yield "reasoning", None, block["signature"]
            case "tool_use":
                yield "call", block["id"], json.dumps(block["input"])
            case "tool_result":
                content = block["content"]
                text = content if isinstance(content, str) else "".join(part["text"] for part in content)
                yield "output", block["tool_use_id"], text
