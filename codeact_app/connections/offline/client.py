"""Answers from a script, not a model, and says so every time."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from agent_framework import BaseChatClient, ChatResponse, FunctionInvocationLayer, Message

from codeact_app.connections.calls import code_call, latest_exchange
from codeact_app.connections.fences import fenced, python_blocks
from codeact_app.connections.offline.examples import script_for
from codeact_app.connections.turns import Listener, WholeTurns
from codeact_app.models import Connection
from codeact_app.monty.prompt import call_report

_LABEL = "*Scripted reply from the offline connection, not a model.*"
_HOW_TO_CONNECT = (
    "It can run the example prompts, and any fenced Python block that you put in a prompt:\n\n"
    "```python\nprint(6 * 7)\n```\n\n"
    "For anything else, connect a model. An admin adds one under **Admin > Connections** (Microsoft Foundry, "
    "Anthropic or any OpenAI-compatible server) and chooses it for this agent. "
    "Or start the server with "
    "`FOUNDRY_PROJECT_ENDPOINT` and `FOUNDRY_MODEL` set, after `az login`."
)
_UPLOADS = "Files uploaded with this message:"
_LISTED_FILE = re.compile(r"(?m)^- (/.+) \([\d,]+ bytes\)$")


class OfflineClient(WholeTurns, FunctionInvocationLayer, BaseChatClient):
    OTEL_PROVIDER_NAME = "offline"

    async def _turn(
        self, messages: Sequence[Message], options: Mapping[str, Any], listener: Listener
    ) -> ChatResponse:
        reply, scripts = _reply(messages)
        text = f"{_LABEL}\n\n{reply}"
        listener.on_text(text)
        return ChatResponse(
            messages=[Message("assistant", [text, *map(code_call, scripts)])],
            finish_reason="tool_calls" if scripts else "stop",
        )


def build(connection: Connection) -> OfflineClient:
    return OfflineClient()


def _reply(messages: Sequence[Message]) -> tuple[str, list[str]]:
    if messages[0].role == "system":
        return "The earlier turns are left out: only a model could summarise them.", []
    prompt, since = latest_exchange(messages)
    if results := [str(content.result) for content in since if content.type == "function_result"]:
        return _report(results), []
    if blocks := python_blocks(prompt):
        count = "the script" if len(blocks) == 1 else f"the {len(blocks)} scripts"
        return f"Proposing {count} in your prompt.", blocks
    if script := script_for(prompt.partition(_UPLOADS)[0], _latest_uploads(messages)):
        return "Proposing the stored script for this example.", [script]
    return _HOW_TO_CONNECT, []


def _latest_uploads(messages: Sequence[Message]) -> list[str]:
    """A follow-up with no files of its own is about those that came last."""
    prompts = (message.text for message in reversed(messages) if message.role == "user")
    listed = (_LISTED_FILE.findall(prompt.partition(_UPLOADS)[2]) for prompt in prompts)
    return next(filter(None, listed), [])


def _report(results: Sequence[str]) -> str:
    parts = []
    for number, result in enumerate(results, start=1):
        subject = "the script" if len(results) == 1 else f"script {number}"
        shown = result.partition(call_report.HEADING)[0]  # The rest is advice for a model.
        parts.append(f"The outcome of {subject}:\n\n{fenced(shown.strip(), 'text')}")
        # Outside the fence, a path becomes a link to its file.
        if paths := _LISTED_FILE.findall(result.partition("Files changed:")[2]):
            parts.append("Files: " + ", ".join(f"`{path}`" for path in paths if "`" not in path))
    return "\n\n".join(parts)
