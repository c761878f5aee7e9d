"""An agent's MCP tools. The server keeps no session, so any machine can answer, also after a restart."""

import base64
import mimetypes
from functools import lru_cache, partial
from importlib.metadata import version
from itertools import count
from typing import Any, Literal

from django.urls import reverse
from django.utils import timezone
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from codeact_app.actions import clients
from codeact_app.actions.clients import Result, Sent
from codeact_app.agents.setup import AgentSetup
from codeact_app.errors import Refusal, SetupError, TooLarge
from codeact_app.models import Artifact
from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.runtime import links
from codeact_app.runtime.database import db, slow_db
from codeact_app.storage import blobs
from dashboard.mcp import waiting
from dashboard.mcp.callers import Caller
from dashboard.web import downloads

MAX_RESOURCE_BYTES = 5 * 1024 * 1024
_FILES = "codeact://files/"
_VERSION = version("codeact-dashboard")
_WAITING = (
    "A person may have to approve a script, or some of its calls. If the status is `waiting`, show the user "
    "the `url`, and call `wait_for_result` until the status is another. Never send a waiting script again."
)
_REPLAYED = (
    "This very script has just run, and this is its result: it was not run again. "
    "To run it once more on purpose, change it, for example by adding a comment."
)


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ExecuteCode(_Arguments):
    code: str = Field(description="The Python code to run in the sandbox.")
    run: str | None = Field(
        None, description="An earlier result's `run`, to go on with its variables and files."
    )


class WaitForResult(_Arguments):
    execution: str = Field(description="The `execution` of a result whose status was `waiting`.")


class FindTools(_Arguments):
    query: str = Field(description="Tool names, or keywords.")


class File(BaseModel):
    path: str
    size: int
    sha256: str
    uri: str = Field(description="For `resources/read`.")
    url: str = Field(description="Gives the bytes, with this server's bearer token.")


class Outcome(BaseModel):
    status: Literal["completed", "failed", "rejected", "waiting"]
    run: str
    execution: str
    url: str = Field(description="The run's page, where people approve it.")
    text: str
    files: list[File]


async def serve(caller: Caller, scope: Any, receive: Any, send: Any) -> None:
    manager = StreamableHTTPSessionManager(_server(caller.setup, timezone.localdate()), stateless=True)
    async with manager.run():
        await manager.handle_request({**scope, "caller": caller}, receive, send)


@lru_cache(maxsize=64)
def _server(setup: AgentSetup, _today: object) -> Server[Any]:
    """The instructions name the date, so each day has a server of its own."""
    tool = setup.blank_sandbox.tool
    tools = _tools(tool)

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def list_resources(*_: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])  # Results link to their own files.

    return Server(
        setup.agent.name,
        version=_VERSION,
        description=setup.agent.description or None,
        instructions="\n\n".join(
            [setup.instructions, _WAITING, tool.build_instructions(tools_visible_to_model=False)]
        ),
        get_tool_input_schema={each.name: each.input_schema for each in tools}.get,
        on_list_tools=list_tools,
        on_call_tool=partial(_call_tool, tool),
        on_list_resources=list_resources,
        on_read_resource=_read_file,
    )


def _tools(tool: MontyExecuteCodeTool) -> list[types.Tool]:
    outcome, reads = Outcome.model_json_schema(), types.ToolAnnotations(read_only_hint=True)
    return [
        types.Tool(
            name="execute_code",
            description=f"{tool.description}\n\n{_WAITING}",
            input_schema=ExecuteCode.model_json_schema(),
            output_schema=outcome,
        ),
        types.Tool(
            name="wait_for_result",
            description="Waits a while longer for a script whose status was `waiting`.",
            input_schema=WaitForResult.model_json_schema(),
            output_schema=outcome,
            annotations=reads,
        ),
        *(
            types.Tool(
                name=each.name,
                description=each.description,
                input_schema=FindTools.model_json_schema(),
                annotations=reads,
            )
            for each in tool.companions()
        ),
    ]


def _caller(context: ServerRequestContext[Any, Any]) -> Caller:
    return context.request.scope["caller"]  # type: ignore[union-attr]


async def _call_tool(
    tool: MontyExecuteCodeTool, context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    caller, arguments, steps = _caller(context), params.arguments or {}, count(1)
    client, agent = caller.client, caller.setup.agent
    try:
        match params.name:
            case "execute_code":
                script = ExecuteCode.model_validate(arguments)
                sent = await clients.send_script(client, caller.setup, script.code, script.run)
            case "wait_for_result":
                sent = await db(
                    clients.find, client, agent, WaitForResult.model_validate(arguments).execution
                )
            case "find_tools":
                return _text(await slow_db(tool.find_tools, FindTools.model_validate(arguments).query))
            case _:
                raise MCPError(types.INVALID_PARAMS, f"There is no tool named {params.name[:100]!r}.")
        url = links.absolute(reverse("run", args=[sent.run_id]))
        result = await waiting.result_of(
            caller, sent, lambda state: context.session.report_progress(next(steps), message=f"{state} {url}")
        )
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
        return _text(" ".join(faults), is_error=True)
    except (Refusal, SetupError) as refusal:
        return _text(str(refusal), is_error=True)
    return _answer(agent.name, sent, url, result)


def _text(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


def _answer(agent_name: str, sent: Sent, url: str, result: Result) -> types.CallToolResult:
    files = [
        File(
            path=file.path,
            size=file.size,
            sha256=file.sha256,
            uri=f"{_FILES}{file.pk}",
            url=links.absolute(f"/mcp/{agent_name}/files/{file.pk}"),
        )
        for file in result.files
    ]
    text = f"{_REPLAYED}\n\n{result.text}" if sent.replayed else result.text
    outcome = Outcome(
        status=result.status, run=sent.run_id, execution=sent.execution_id, url=url, text=text, files=files
    )
    # Many clients show their model only the content, so it carries the same as the structured result.
    return types.CallToolResult(
        content=[
            types.TextContent(text=outcome.model_dump_json()),
            *(types.ResourceLink(name=file.path, uri=file.uri, size=file.size) for file in files),
        ],
        structured_content=outcome.model_dump(),
    )


async def _read_file(
    context: ServerRequestContext[Any, Any], params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    caller, uri = _caller(context), str(params.uri)
    try:
        file = await db(clients.own_file, caller.client, caller.setup.agent, uri.removeprefix(_FILES))
        blob = await slow_db(_base64, file)
    except Refusal as refusal:
        raise MCPError(types.INVALID_PARAMS, str(refusal)) from None
    kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return types.ReadResourceResult(contents=[types.BlobResourceContents(uri=uri, mime_type=kind, blob=blob)])


def _base64(file: Artifact) -> str:
    downloads.require_content(file)
    if file.size > MAX_RESOURCE_BYTES:
        raise TooLarge(f"{file.path} is over {MAX_RESOURCE_BYTES >> 20} MB. Fetch its `url` instead.")
    with blobs.open_blob(file.sha256) as content:
        return base64.b64encode(content.read()).decode()
