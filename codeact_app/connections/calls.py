"""Making and reading `execute_code` calls, for the clients that do not get them from a service."""

import json
import secrets
from collections.abc import Sequence

from agent_framework import Content, Message


def new_call_id() -> str:
    return f"call_{secrets.token_hex(12)}"


def code_call(code: str) -> Content:
    # As text: the Responses client sends a dict as it is, which the API refuses if the connection is changed.
    arguments = json.dumps({"code": code})
    return Content.from_function_call(call_id=new_call_id(), name="execute_code", arguments=arguments)


def code_of(call: Content) -> str:
    return str((call.parse_arguments() or {}).get("code", ""))


def latest_exchange(messages: Sequence[Message]) -> tuple[str, list[Content]]:
    """The latest prompt, and all that has followed it."""
    for position in reversed(range(len(messages))):
        if messages[position].role == "user":
            since = [content for message in messages[position + 1 :] for content in message.contents]
            return messages[position].text, since
    return "", []
