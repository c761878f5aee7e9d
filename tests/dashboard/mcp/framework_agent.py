"""An Agent Framework agent that sends a script over MCP. Its model is scripted: it waits, then reads."""

import asyncio
import json
import sys
from contextlib import suppress
from itertools import count

import httpx2
from agent_framework import (
    Agent,
    BaseChatClient,
    ChatResponse,
    Content,
    FunctionInvocationLayer,
    MCPStreamableHTTPTool,
    Message,
)
from agent_framework.exceptions import ToolException

url, token, code = sys.argv[1:]
headers = {"Authorization": f"Bearer {token}"}
call_ids = count()
server = MCPStreamableHTTPTool(name="codeact", url=url, static_headers=headers, request_timeout=5)


class ScriptedModel(FunctionInvocationLayer, BaseChatClient):
    known = None

    async def _inner_get_response(self, *, messages, **_):
        last = messages[-1].contents[0]
        if last.type != "function_result":
            return self.calling("execute_code", code=code)
        if last.exception:  # The server is restarting, and the tool does not connect again by itself.
            await asyncio.sleep(0.5)
            with suppress(ToolException):
                await server.connect(reset=True)
        else:
            if self.known is None:
                print(json.JSONDecoder().raw_decode(last.result)[0]["url"], flush=True)
            self.known = json.JSONDecoder().raw_decode(last.result)[0]
        if self.known["status"] == "waiting":
            return self.calling("wait_for_result", execution=self.known["execution"])
        file = httpx2.get(self.known["files"][0]["url"], headers=headers, trust_env=False)
        return ChatResponse(messages=[Message("assistant", [f"{self.known['status']} {file.text}"])])

    def calling(self, name, **arguments):
        call = Content.from_function_call(str(next(call_ids)), name, arguments=arguments)
        return ChatResponse(messages=[Message("assistant", [call])])


async def main():
    patience = {"max_iterations": 200, "max_consecutive_errors_per_request": 200}
    async with server:
        agent = Agent(client=ScriptedModel(function_invocation_configuration=patience), tools=[server])
        print((await agent.run("Run the script.")).text)


asyncio.run(main())
