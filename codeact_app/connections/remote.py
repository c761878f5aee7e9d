"""One turn at a real service, whichever API it speaks.

Agent Framework's client spells the request and the vendor's SDK sends it. The stream is read as plain JSON:
their parsers drop what a service wants sent back, and cost more for each token than storing it does.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx2
from agent_framework import ChatResponse, Content, FinishReason, Message

from codeact_app.connections import adaptations, diagnosis, fenced_code, replay, thinking, usage
from codeact_app.connections.calls import give_unique_ids
from codeact_app.connections.failures import ModelError
from codeact_app.connections.options import Options
from codeact_app.connections.reading import Ending, Json, Reader, Received, ReportedInStream
from codeact_app.connections.redaction import Redactor
from codeact_app.connections.turns import Listener, WholeTurns
from codeact_app.connections.validation import is_loopback, secret_of
from codeact_app.errors import SetupError
from codeact_app.models import Connection
from codeact_app.tools.scrubbing import Scrubber

_MAX_EVENT_BYTES = 16 * 1024 * 1024
_OPENING_EVENTS = 3  # As many as a stream can have with no output in it.
_UNSTATED_OUTPUT_LIMIT = 4096  # Snowflake's default. It does not say when an answer stops there.


def sdk_settings(connection: Connection, http_client: type[httpx2.AsyncClient]) -> dict[str, Any]:
    """The arguments that every vendor's SDK client takes."""
    url = urlsplit(connection.endpoint)
    return {
        "max_retries": 0,
        "timeout": httpx2.Timeout(Options.model_validate(connection.options).timeout_seconds, connect=10),
        "http_client": http_client(
            follow_redirects=False,
            # A proxy would see the key in plain http, and cannot reach this machine's loopback.
            mounts={f"all://{url.netloc}": None} if is_loopback(url.hostname or "") else None,
            trust_env=url.scheme == "https",
        ),
    }


def api_key(connection: Connection) -> str:
    key = secret_of(connection)
    if not (key.isascii() and key.isprintable()):
        raise SetupError(
            f'The API key of "{connection.name}" holds a character that no key has. '
            "An admin can enter it again under Connections."
        )
    return key or "no-key-needed"  # The SDKs insist on a key; servers that need none ignore it.


class RemoteTurns(WholeTurns):
    """Goes before an Agent Framework client in the list of bases."""

    PATH: str
    READER: type[Reader]

    connection: Connection
    sdk: Any
    _adaptations: frozenset[adaptations.Adaptation] = frozenset()

    async def _body(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        """The request, in which each message that has `replay.items_of` is sent as those."""
        raise NotImplementedError

    def _with_calls(self, items: list[Json], calls: list[Content]) -> list[Json]:
        """See `replay.outgoing`."""
        raise NotImplementedError

    async def _send(self, body: Json) -> httpx2.Response:
        post = partial(self.sdk.post, self.PATH, body=body, cast_to=httpx2.Response, stream=True)
        try:
            return await post()
        except Exception as error:
            if not diagnosis.was_disconnected(error):
                raise
        # The server may have closed a socket that was kept for reuse. llama.cpp does, after each stream.
        return await post()

    async def _send_adapted(self, body: Json) -> httpx2.Response:
        for adapt in self._adaptations:
            body = adapt(body)
        while True:
            try:
                return await self._send(body)
            except Exception as refusal:
                if not (needed := adaptations.called_for(refusal, body)):
                    raise
                self._adaptations |= {needed}
                body = needed(body)

    async def close(self) -> None:
        await self.sdk.close()  # Agent Framework closes only an SDK client that it made.
        await super().close()  # type: ignore[misc]

    async def _turn(
        self, messages: Sequence[Message], options: Mapping[str, Any], listener: Listener
    ) -> ChatResponse:
        response = None
        try:
            response = await self._send_adapted(await self._request(messages, options))
            async with aclosing(response):
                reader = await self._read(response, listener, messages)
            return self._checked(reader, response.headers, messages)
        except Exception as error:
            scrub = Scrubber([self.sdk.api_key]).text
            raise ModelError(diagnosis.diagnose(error, response, self.connection, scrub)) from None

    async def _request(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        if self.connection.fenced_code:
            messages = fenced_code.history_as_text(messages)
            options = fenced_code.options_without_tools(options)
        messages = replay.outgoing(messages, replay.origin_of(self.connection), self._with_calls)
        body = await self._body(messages, options)
        extra = body.pop("extra_body", {})
        return {**body, **extra, "stream": True}

    async def _read(self, response: httpx2.Response, listener: Listener, sent: Sequence[Message]) -> Reader:
        if "event-stream" not in response.headers.setdefault("content-type", "text/event-stream"):
            raise ModelError(diagnosis.not_an_api(self.connection))
        redactor = Redactor(self.sdk.api_key)  # A token is known only once the request is sent.
        reader, answer = self.READER(redactor.whole), thinking.AnswerFilter()
        events, wrote = 0, False
        try:
            async for frame in httpx2.EventSource(response, _MAX_EVENT_BYTES):
                if frame.data == "[DONE]":
                    reader.take_done()
                elif frame.data:
                    event = json.loads(frame.data)
                    if event.get("error") or event.get("type") == "error":
                        raise ReportedInStream(event)
                    events += 1
                    if text := reader.take(event):
                        wrote = True
                        if shown := redactor.piece(answer.piece(text)):
                            listener.on_text(shown)
        finally:
            # A stream that is cut never reports its usage, and is billed all the same. An event is a token.
            if reader.usage and reader.ending:
                listener.on_usage(reader.usage)
            elif wrote or events > _OPENING_EVENTS:
                begun = reader.usage or usage.Usage(input=usage.estimate_messages(sent))
                listener.on_usage(begun + usage.Usage(output=events))
        if redactor.held:
            listener.on_text(redactor.held)
        return reader

    def _checked(self, reader: Reader, headers: httpx2.Headers, history: Sequence[Message]) -> ChatResponse:
        connection = self.connection
        if reader.ending not in (Ending.COMPLETE, Ending.UNSTATED, Ending.OUTPUT_LIMIT):
            raise ModelError(diagnosis.bad_ending(connection, reader.finished(reader.ending), headers))
        received = reader.received()
        thought, text = thinking.split(received.text)
        calls = self._calls(received, text, history)
        used = reader.usage or usage.Usage()
        limit = connection.options.get("max_tokens")
        at_limit = used.output >= limit if limit else used.output == _UNSTATED_OUTPUT_LIMIT
        cut_off = reader.ending == Ending.OUTPUT_LIMIT or (reader.ending == Ending.UNSTATED and at_limit)
        if cut_off and (received.calls or not text.strip() or self._is_half_a_script(text, calls)):
            raise ModelError(diagnosis.output_limit(connection))
        if not (calls or text.strip()):
            raise ModelError(diagnosis.empty(connection))
        reasoning = "\n\n".join(filter(None, [received.reasoning.strip(), thought]))
        contents = [
            *([Content.from_text_reasoning(text=reasoning)] if reasoning else []),
            *([Content.from_text(text)] if text.strip() else []),
            *calls,
        ]
        # A call that was found in the text is not among the items.
        as_received = len(calls) == len(received.calls)
        origin = replay.origin_of(connection) if as_received else ""
        return ChatResponse(
            messages=[replay.stored(contents, received.items, origin)],
            usage_details={"input_token_count": used.input, "output_token_count": used.output},
            finish_reason=FinishReason("tool_calls" if calls else "length" if cut_off else "stop"),
            model=connection.model,
        )

    def _calls(self, received: Received, text: str, history: Sequence[Message]) -> list[Content]:
        calls = [
            Content.from_function_call(call_id=call.id, name=call.name, arguments=call.arguments)
            for call in received.calls
        ]
        if self.connection.fenced_code and not calls:
            calls = fenced_code.calls_in(text, history)
        give_unique_ids(calls, history)
        return calls

    def _is_half_a_script(self, text: str, calls: list[Content]) -> bool:
        return self.connection.fenced_code and not calls and "```py" in text.lower()
