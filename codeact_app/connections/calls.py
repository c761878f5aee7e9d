"""Making, mending and reading `execute_code` calls."""

import hashlib
import json
import re
import secrets
import string
from collections.abc import Sequence

from agent_framework import Content, Message

# Sent in the user's place after an answer that hit the output limit. It is not a new prompt.
GO_ON = "Your answer was cut off at the output limit. Go on from exactly where it stopped, repeating nothing."


def portable_id(call_id: str) -> str:
    """An id that every service takes. Mistral is the strictest, with exactly nine letters and digits."""
    if re.fullmatch("[A-Za-z0-9]{9}", call_id):
        return call_id
    alphabet = string.ascii_letters + string.digits
    return "".join(alphabet[byte % len(alphabet)] for byte in hashlib.sha256(call_id.encode()).digest()[:9])


def new_call_id() -> str:
    return portable_id(secrets.token_hex(12))


def give_unique_ids(calls: Sequence[Content], history: Sequence[Message]) -> None:
    """Some servers send no call id, or the same one in every turn."""
    taken = {content.call_id for message in history for content in message.contents} if calls else set()
    for call in calls:
        if not call.call_id or call.call_id in taken:
            call.call_id = new_call_id()
        taken.add(call.call_id)


def code_call(code: str) -> Content:
    return new_call("execute_code", code=code)


def new_call(name: str, **arguments: str) -> Content:
    # As text: the Responses client sends a dict as it is, which the API refuses if the connection is changed.
    return Content.from_function_call(call_id=new_call_id(), name=name, arguments=json.dumps(arguments))


def code_of(call: Content) -> str:
    return str((call.parse_arguments() or {}).get("code", ""))


def query_of(call: Content) -> str:
    return str((call.parse_arguments() or {}).get("query", ""))


def latest_exchange(messages: Sequence[Message]) -> tuple[str, list[Content]]:
    """The latest prompt, and all that has followed it."""
    for position in reversed(range(len(messages))):
        if messages[position].role == "user" and messages[position].text != GO_ON:
            since = [content for message in messages[position + 1 :] for content in message.contents]
            return messages[position].text, since
    return "", []
