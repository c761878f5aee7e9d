"""A supervisor and a chat client for tests, and short ways to run code."""

import subprocess
import sys
from pathlib import Path

from agent_framework import BaseChatClient, ChatResponse, Content, FunctionInvocationLayer, Message

from codeact_app.monty import Allow, Supervisor

REPOSITORY = Path(__file__).parents[2]


class Recorder(Supervisor):
    """Records everything. `calls` and `files` give a verdict for a request, or None to allow it."""

    def __init__(self, calls=None, files=None):
        self.judge_call, self.judge_file = calls, files
        self.printed, self.reviewed, self.started, self.finished, self.accesses = "", [], [], [], []

    def output(self, text):
        self.printed += text

    async def review_call(self, call):
        self.reviewed.append(call)
        return (self.judge_call and self.judge_call(call)) or Allow()

    async def call_started(self, call):
        self.started.append(call)

    async def call_finished(self, call, result):
        self.finished.append((call, result))

    async def review_file(self, access):
        self.accesses.append(access)
        return (self.judge_file and self.judge_file(access)) or Allow()


class ScriptedClient(FunctionInvocationLayer, BaseChatClient):
    """Makes the given calls in turn (a string is code), then answers with all of their results."""

    def __init__(self, *steps):
        super().__init__()
        self.steps = list(steps)

    async def _inner_get_response(self, *, messages, **_):
        if not self.steps:
            results = [str(c.result) for m in messages for c in m.contents if c.type == "function_result"]
            return ChatResponse(messages=[Message("assistant", ["\n".join(results)])])
        step = self.steps.pop(0)
        name, arguments = ("execute_code", {"code": step}) if isinstance(step, str) else step
        call = Content.from_function_call(call_id=f"call{len(self.steps)}", name=name, arguments=arguments)
        return ChatResponse(messages=[Message("assistant", [call])])


async def invoke(tool, code):
    return await tool.invoke(arguments={"code": code})


def texts(contents):
    return [content.text for content in contents if content.type == "text"]


def attached(contents):
    return [content.additional_properties["path"] for content in contents if content.type == "data"]


def run_program(source, *arguments):
    command = [sys.executable, "-c", source, *map(str, arguments)]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout
