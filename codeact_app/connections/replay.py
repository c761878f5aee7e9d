"""A turn is stored as it was received, and goes back as it came to the model that wrote it.

Services refuse a history that lacks their ids, signatures or reasoning, and refuse those of other services.
So a stored turn also holds its plain text and calls, which are all that any other model is sent.
"""

import hashlib
from collections.abc import Callable, Sequence
from copy import copy

from agent_framework import Content, Message

from codeact_app.connections.calls import portable_id
from codeact_app.connections.reading import Json
from codeact_app.models import Connection

_KEY = "as_received"


def origin_of(connection: Connection) -> str:
    identity = f"{connection.kind} {connection.endpoint} {connection.model}"
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def stored(contents: list[Content], items: list[Json], origin: str) -> Message:
    return Message("assistant", contents, additional_properties={_KEY: {"origin": origin, "items": items}})


def items_of(message: Message) -> list[Json] | None:
    return message.additional_properties.get(_KEY, {}).get("items")


def plain(message: Message) -> Message:
    """A model's turn with nothing that only its own service can read."""
    contents = [
        # Made anew, because a call's item id ties it to the reasoning before it.
        Content.from_function_call(call_id=each.call_id or "", name=each.name or "", arguments=each.arguments)
        if each.type == "function_call"
        else each
        for each in message.contents
        if each.type != "text_reasoning"
    ]
    return Message(message.role, contents)


def outgoing(
    messages: Sequence[Message], origin: str, with_calls: Callable[[list[Json], list[Content]], list[Json]]
) -> list[Message]:
    """`with_calls` puts a turn's calls back into its items: a missing id or broken JSON has been mended."""
    prepared: list[Message] = []
    is_own_turn = False  # Of the latest turn, whose calls any results answer.
    for message in messages:
        received = message.additional_properties.get(_KEY, {})
        if message.role == "assistant":
            is_own_turn = received.get("origin") == origin
        if message.role == "assistant" and is_own_turn:
            calls = [content for content in message.contents if content.type == "function_call"]
            prepared.append(stored([], with_calls(received["items"], calls), origin))
        elif message.role == "assistant":
            if (turn := plain(message)).contents:
                prepared.append(_with_portable_ids(turn))
        elif message.role == "tool" and not is_own_turn:
            prepared.append(_with_portable_ids(message))
        elif message.contents:
            prepared.append(message)
    return prepared


def _with_portable_ids(message: Message) -> Message:
    """For another model's calls, and for their results. Services refuse each other's forms of id."""
    contents = [*map(copy, message.contents)]
    for content in contents:
        content.call_id = content.call_id and portable_id(content.call_id)
    return Message(message.role, contents)
