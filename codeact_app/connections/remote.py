"""What the clients of real services share."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from agent_framework import ChatResponse, Content, Message

from codeact_app.connections import diagnosis, fenced_code, narration, reasoning
from codeact_app.connections.calls import new_call_id
from codeact_app.connections.coalescing import CoalescedStream
from codeact_app.connections.failures import ModelError, ModelFailure
from codeact_app.connections.options import Options
from codeact_app.connections.redaction import Redactor
from codeact_app.connections.turns import Listener, ToldTurns
from codeact_app.connections.validation import is_loopback, secret_of
from codeact_app.errors import SetupError
from codeact_app.models import Connection
from codeact_app.tools.scrubbing import Scrubber


def sdk_client(
    connection: Connection, *, base_url: str = "", token: Callable[[], Awaitable[str]] | None = None
) -> openai.AsyncOpenAI:
    """An SDK client that sends what the connection holds, and nothing from the OPENAI_* variables."""
    url = urlsplit(connection.endpoint)

    async def prepare_stream(response: httpx2.Response) -> None:
        if not response.is_success:
            return
        if "event-stream" not in response.headers.get("content-type", "event-stream"):
            raise ModelError(diagnosis.not_an_api(connection))
        if "content-encoding" not in response.headers and isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = CoalescedStream(response.stream, narration.current.get().arrived)

    client = openai.AsyncOpenAI(
        base_url=base_url or connection.endpoint,
        api_key=token or _api_key(connection),
        max_retries=0,
        timeout=openai.Timeout(Options.model_validate(connection.options).timeout_seconds, connect=10),
        # Its parser is in C. The default transport's costs more for each token than all else here.
        http_client=openai.DefaultAioHttpClient(
            follow_redirects=False,
            # A proxy would see the key in plain http, and cannot reach this machine's loopback.
            mounts={f"all://{url.netloc}": None} if is_loopback(url.hostname or "") else None,
            trust_env=url.scheme == "https",
            event_hooks={"response": [prepare_stream]},
        ),
    )
    client.organization = client.project = client.admin_api_key = None
    client._custom_headers = {}  # From OPENAI_CUSTOM_HEADERS, which no argument turns off.
    return client


def _api_key(connection: Connection) -> str:
    key = secret_of(connection)
    if not (key.isascii() and key.isprintable()):
        raise SetupError(
            f'The API key of "{connection.name}" holds a character that no key has. '
            "An admin can enter it again under Connections."
        )
    return key or "no-key-needed"  # The SDK insists on a key; servers that need none ignore it.


def sent_as_is(request: dict[str, Any], *names: str) -> dict[str, Any]:
    """Moves fields that are plain JSON already to `extra_body`, the one part that the SDK does not walk."""
    moved = {name: request[name] for name in names if name in request}
    return request | dict.fromkeys(moved, ()) | {"extra_body": moved | (request.get("extra_body") or {})}


class RemoteTurns(ToldTurns):
    """Goes before an Agent Framework OpenAI client in the list of bases."""

    connection: Connection
    client: openai.AsyncOpenAI

    def _failed(self, error: Exception) -> None:
        """A hook for clients that keep something which a failure makes stale."""

    async def close(self) -> None:
        await self.client.close()  # Agent Framework closes only an SDK client that it made.
        service: Any = super(ToldTurns, self)
        await service.close()

    async def _turn(
        self, messages: Sequence[Message], options: Mapping[str, Any], on_text: Listener
    ) -> ChatResponse:
        told = narration.Narration(on_text, lambda: self.client.api_key)
        outer = narration.current.set(told)
        try:
            async with self._request(messages, options) as updates:
                async for update in updates:
                    if getattr(update.raw_representation, "type", None) == "response.failed":
                        raise diagnosis.ReportedInStream(update.raw_representation.response.error)
                    for content in update.contents:
                        # Responses clients end a stream with the whole text again, marked as a replacement.
                        if content.type == "text" and content.merge_mode != "replace":
                            told.parsed(content.text or "")
                response = await updates.get_final_response()
            if response.finish_reason is None:
                raise ModelError(diagnosis.dropped(self.connection))
            contents = self._contents(response, told.redactor, messages)
        except Exception as error:
            self._failed(error)
            scrub = Scrubber([self.client.api_key]).text
            raise ModelError(diagnosis.diagnose(error, self.connection, scrub)) from None
        finally:
            narration.current.reset(outer)
        told.finish()
        return ChatResponse(
            messages=[Message("assistant", contents)],
            usage_details=response.usage_details,
            finish_reason=response.finish_reason,
            model=response.model,
        )

    def _request(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Any:
        if self.connection.fenced_code:
            messages = fenced_code.history_as_text(messages)
            options = fenced_code.options_without_tools(options)
        messages = reasoning.replayable(messages, reasoning.origin_of(self.connection))
        if self.connection.kind != Connection.Kind.OPENAI_CHAT:
            messages = [part for message in messages for part in _calls_last(message)]
        service: Any = super(ToldTurns, self)
        return service._inner_get_response(messages=messages, options=options, stream=True)

    async def _prepare_request(self, *args: Any) -> tuple[Any, dict[str, Any], Any]:
        """Only the Responses clients call this."""
        service: Any = super(ToldTurns, self)
        client, request, options = await service._prepare_request(*args)
        return client, sent_as_is(request, "input", "tools"), options

    def _contents(
        self, response: ChatResponse, redactor: Redactor, history: Sequence[Message]
    ) -> list[Content]:
        """The turn as one message: its reasoning, its text, its calls."""
        if response.finish_reason == "content_filter":
            raise ModelError(diagnosis.filtered(self.connection))
        received = [content for message in response.messages for content in message.contents]
        text = redactor.whole("".join(each.text or "" for each in received if each.type == "text"))
        calls = [each for each in received if each.type == "function_call"]
        if response.finish_reason == "length" and (calls or not text):
            raise ModelError(
                ModelFailure(
                    f"{self.connection.model} reached its output limit before it finished. An admin can "
                    f'raise max_tokens in the options of "{self.connection.name}"; then retry the run.'
                )
            )
        if self.connection.fenced_code and not calls:
            calls = fenced_code.calls_in(text, history)
        _give_unique_ids(calls, history)

        thoughts = [each for each in received if each.type == "text_reasoning"]
        reasoning.mark_replayable(thoughts, reasoning.origin_of(self.connection))
        for thought in thoughts:
            thought.text = redactor.whole(thought.text or "")
        for call in calls:
            if isinstance(call.arguments, str):
                call.arguments = redactor.whole(call.arguments)
        said = [Content.from_text(text)] if text else []
        return [*thoughts, *said, *calls]


def _calls_last(message: Message) -> list[Message]:
    """Keeps calls next to their outputs: Agent Framework would send the message's text between them."""
    calls = [content for content in message.contents if content.type == "function_call"]
    others = [content for content in message.contents if content.type != "function_call"]
    return [Message(message.role, contents) for contents in (others, calls) if contents]


def _give_unique_ids(calls: Sequence[Content], history: Sequence[Message]) -> None:
    """Some local servers send no call id, or the same one in every turn."""
    taken = {content.call_id for message in history for content in message.contents}
    for call in calls:
        if not call.call_id or call.call_id in taken:
            call.call_id = new_call_id()
        taken.add(call.call_id)
