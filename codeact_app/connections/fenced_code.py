"""For models with no function calling: a fenced Python block in the answer is the `execute_code` call."""

from collections.abc import Mapping, Sequence
from typing import Any

from agent_framework import Content, Message

from codeact_app.connections.calls import code_call, code_of, latest_exchange, new_call, query_of
from codeact_app.connections.fences import blocks_of, fenced, python_blocks
from codeact_app.monty.prompt.tool_index import LOOK_UP

_HOW = (
    "To use `execute_code`, write the script in one fenced block that starts with ```python, and stop. "
    "The next message will hold its result. Only the first block of a reply runs. "
    "Give your final answer in plain words, with no Python block."
)
_HOW_TO_LOOK_UP = f"To use `{LOOK_UP}`, write the query in a block that starts with ```{LOOK_UP}, and stop."
_TOOL_OPTIONS = {"tools", "tool_choice", "parallel_tool_calls", "allow_multiple_tool_calls"}


def options_without_tools(options: Mapping[str, Any]) -> dict[str, Any]:
    plain = {name: value for name, value in options.items() if name not in _TOOL_OPTIONS}
    if tools := options.get("tools"):
        parts = [options.get("instructions"), *(f"{tool.name}: {tool.description}" for tool in tools), _HOW]
        parts += [_HOW_TO_LOOK_UP for tool in tools if tool.name == LOOK_UP]
        plain["instructions"] = "\n\n".join(filter(None, parts))
    return plain


def history_as_text(messages: Sequence[Message]) -> list[Message]:
    """Turns alternate strictly, as the chat templates of many local models demand."""
    turns: list[tuple[str, list[str], list[Content]]] = []
    look_ups = {each.call_id for message in messages for each in message.contents if each.name == LOOK_UP}
    for message in messages:
        role = "user" if message.role == "tool" else message.role
        if not turns or turns[-1][0] != role:
            turns.append((role, [], []))
        _, parts, images = turns[-1]
        for content in message.contents:
            if content.type == "text" and content.text:
                parts.append(content.text)
            elif content.type == "data":
                images.append(content)
            elif content.type == "function_result":
                source = "look-up" if content.call_id in look_ups else "script"
                parts.append(f"Result of the {source}:\n{content.result}")
            elif content.call_id in look_ups:
                parts += [] if parts else [fenced(query_of(content), LOOK_UP)]
            elif content.type == "function_call" and code_of(content) not in python_blocks("\n".join(parts)):
                parts.append(fenced(code_of(content), "python"))
    return [Message(role, ["\n\n".join(parts), *images]) for role, parts, images in turns]


def calls_in(answer: str, history: Sequence[Message]) -> list[Content]:
    if queries := blocks_of(answer, [LOOK_UP]):
        return [new_call(LOOK_UP, query=queries[0])]
    # Models like to quote the script in their final answer; that is no request to run it again.
    _, since = latest_exchange(history)
    proposed = {code_of(content) for content in since if content.type == "function_call"}
    return [code_call(code) for code in python_blocks(answer)[:1] if code not in proposed]
