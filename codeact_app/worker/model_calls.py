"""The function calls in a model's turn: scripts are checked, and look-ups of tools answered."""

import asyncio
import json

from agent_framework import Content, Message

from codeact_app.agents.setup import Sandbox
from codeact_app.connections.calls import query_of
from codeact_app.models.fields import storable, storable_json
from codeact_app.monty.analysis.diagnostics import Diagnostic
from codeact_app.monty.prompt.tool_index import LOOK_UP
from codeact_app.runs.proposals import Proposal, checked


async def take_calls(message: Message, sandbox: Sandbox) -> tuple[list[Proposal], list[tuple[str, Content]]]:
    proposals, look_ups = [], []
    for call in (each for each in message.contents if each.type == "function_call"):
        call.arguments = storable_json(str(call.arguments))
        if call.name == LOOK_UP and (query := query_of(call)):
            answer = await asyncio.to_thread(sandbox.tool.find_tools, query)
            look_ups.append((query, Content.from_function_result(call.call_id or "", result=answer)))
        else:
            proposals.append(await _examine(call, sandbox))
    return proposals, look_ups


async def _examine(call: Content, sandbox: Sandbox) -> Proposal:
    call_id = call.call_id or ""
    code = (call.parse_arguments() or {}).get("code")
    if call.name != sandbox.tool.name or not isinstance(code, str):
        complaint = (
            f"This call was not made. Tools are called from a script: give {sandbox.tool.name} one string "
            "argument, `code`."
        )
        shown = f"{call.name}({call.arguments})"
        # These may be cut-off JSON, for which some servers refuse the whole history from then on.
        call.arguments = json.dumps({"unusable_arguments": call.arguments})
        return Proposal(call_id, shown, None, [Diagnostic(1, 1, complaint)], complaint)
    return await checked(sandbox, storable(code), call_id)
