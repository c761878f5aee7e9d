"""Reads a Chat Completions stream, in the dialects of the services that offer it."""

import json
from collections.abc import Callable

from codeact_app.connections.reading import (
    Call,
    Ending,
    Json,
    Reader,
    Received,
    ReportedInStream,
    append_text,
)
from codeact_app.connections.usage import Usage, count

_COMPLETE = (
    "stop",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "end_turn",
    "stop_sequence",
    "tool_use",
)
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(_COMPLETE, Ending.COMPLETE),
    **dict.fromkeys(("length", "max_tokens"), Ending.OUTPUT_LIMIT),
    "model_length": Ending.CONTEXT_FULL,
    "content_filter": Ending.FILTERED,
}
# These come in pieces. Any other field comes whole, perhaps more than once.
_IN_PIECES = {"content", "refusal", "reasoning", "reasoning_content", "arguments", "text", "summary"}
# What a delta holds besides these is about the stream, and some services refuse it in a request.
_OF_THE_MESSAGE = {"content", "refusal", "reasoning", "reasoning_content", "extra_content"}


class ChatReader(Reader):
    def __init__(self, clean: Callable[[str], str]) -> None:
        super().__init__(clean)
        self._message: Json = {"role": "assistant"}
        self._thinking: Json = {}
        self._calls: list[Json] = []
        self._open_calls: dict[int, Json] = {}

    def take(self, event: Json) -> str:
        if report := event.get("usage"):
            self.usage = _usage(report)
        choice = (event.get("choices") or [{}])[0]
        if choice.get("error"):
            raise ReportedInStream(choice["error"])
        # A good ending never replaces a bad one.
        if (reason := choice.get("finish_reason")) and self.ending in (None, Ending.COMPLETE):
            self.ending = _ENDINGS.get(reason.lower(), reason)
        delta = choice.get("delta") or {}
        if isinstance(delta.get("content"), list):
            delta["content"] = self._take_chunks(delta["content"])
        _merge(self._message, {key: value for key, value in delta.items() if key in _OF_THE_MESSAGE})
        for fragment in delta.get("reasoning_details") or ():
            self._take_detail(fragment)
        for fragment in delta.get("tool_calls") or ():
            self._take_call(fragment)
        return delta.get("content") or delta.get("refusal") or ""

    def take_done(self) -> None:
        if self.ending is None and self.usage:  # Snowflake gives no finish reason.
            self.ending = Ending.UNSTATED

    def _take_chunks(self, chunks: list[Json]) -> str:
        """Mistral's reasoning models send content as a list, with their thinking in it."""
        for chunk in chunks:
            for thought in chunk.get("thinking") or ():
                _merge(self._thinking, thought)
        return "".join(chunk.get("text") or "" for chunk in chunks)

    def _take_detail(self, fragment: Json) -> None:
        details = self._message.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        same = all(fragment.get(key) == last.get(key) for key in ("type", "index"))
        if not (details and same) or "data" in fragment or last.get("signature"):
            details.append({})
        _merge(details[-1], fragment)

    def _take_call(self, fragment: Json) -> None:
        index = fragment.pop("index", None) or 0
        call = self._open_calls.get(index)
        if call is None or self._begins_another(fragment, call):
            call = self._open_calls[index] = {"type": "function", "function": {}}
            self._calls.append(call)
        _merge(call, fragment)

    def _begins_another(self, fragment: Json, call: Json) -> bool:
        """Gemini gives all of a turn's calls one index, and sometimes no id."""
        function = fragment.get("function") or {}
        if not (function.get("name") and call["function"].get("name")):
            return False
        if fragment.get("id") and fragment["id"] != call.get("id"):
            return True
        return bool(function.get("arguments")) and _is_json(
            self.finished(call["function"].get("arguments", ""))
        )

    def received(self) -> Received:
        message, calls, thinking = self.finished([self._message, self._calls, self._thinking])
        text = message.setdefault("content", "") or message.get("refusal", "")
        if not message.get("refusal"):
            message.pop("refusal", None)
        details = (
            each.get("text") or each.get("summary") or "" for each in message.get("reasoning_details", ())
        )
        reasoning = message.get("reasoning_content") or message.get("reasoning") or "\n\n".join(details)
        if thinking:
            reasoning, said = thinking.get("text", ""), [{"type": "text", "text": text}] if text else []
            message["content"] = [{"type": "thinking", "thinking": [thinking]}, *said]
        if calls:
            message["tool_calls"] = calls
        return Received([message], text, reasoning, [*map(_call, calls)])


def _call(call: Json) -> Call:
    arguments = call["function"].get("arguments", "")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Call(call.get("id", ""), call["function"].get("name", ""), text)


def _merge(whole: Json, part: Json) -> None:
    for key, value in part.items():
        if isinstance(value, str) and key in _IN_PIECES:
            append_text(whole, key, value)
        elif isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif value is not None and value != "":
            whole[key] = value


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (TypeError, ValueError):
        return False
    return True


def _usage(report: Json) -> Usage:
    sent, written = count(report, "prompt_tokens"), count(report, "completion_tokens")
    unlisted = max(
        count(report, "total_tokens") - sent - written, 0
    )  # Gemini's thinking is only in the total.
    return Usage(
        input=sent,
        output=written + unlisted,
        cached=count(report, "prompt_tokens_details", "cached_tokens")
        or count(report, "prompt_cache_hit_tokens"),
        cache_written=count(report, "prompt_tokens_details", "cache_write_tokens"),
        reasoning=count(report, "completion_tokens_details", "reasoning_tokens") or unlisted,
    )
