"""Reasoning goes back to the model that wrote it, and only if that model can read it back.

Anything else fails every later turn of the run: Agent Framework refuses to replay reasoning that came
without its encrypted form, and a service refuses another service's.
"""

import hashlib
from collections.abc import Sequence

from agent_framework import Content, Message

from codeact_app.models import Connection

_ORIGIN = "codeact_origin"


def origin_of(connection: Connection) -> str:
    return hashlib.sha256(f"{connection.kind} {connection.endpoint} {connection.model}".encode()).hexdigest()[
        :16
    ]


def mark_replayable(contents: Sequence[Content], origin: str) -> None:
    thoughts = [content for content in contents if content.type == "text_reasoning"]
    sealed = {each.id for each in thoughts if each.protected_data or "foundry" in each.additional_properties}
    if all(thought.id in sealed for thought in thoughts):
        for thought in thoughts:
            thought.additional_properties[_ORIGIN] = origin


def replayable(messages: Sequence[Message], origin: str) -> list[Message]:
    kept = (_without_reasoning(each) if _has_foreign_reasoning(each, origin) else each for each in messages)
    return [message for message in kept if message.contents]


def _has_foreign_reasoning(message: Message, origin: str) -> bool:
    return any(
        content.type == "text_reasoning" and content.additional_properties.get(_ORIGIN) != origin
        for content in message.contents
    )


def _without_reasoning(message: Message) -> Message:
    contents = [
        # Made anew, because a call's item id ties it to the reasoning before it.
        Content.from_function_call(call_id=each.call_id or "", name=each.name or "", arguments=each.arguments)
        if each.type == "function_call"
        else each
        for each in message.contents
        if each.type != "text_reasoning"
    ]
    return Message(message.role, contents)
