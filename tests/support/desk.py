"""Drives runs through the actions, as a person at the dashboard would."""

import asyncio

from codeact_app.actions import runs
from codeact_app.actions.decisions import Decision, decide_approval
from codeact_app.models import Mount, Tool
from codeact_app.runs import events
from codeact_app.runtime.database import db
from codeact_app.worker import runner
from tests.support import desk_tools


def fenced(*scripts):
    return "\n".join(f"```python\n{script}\n```" for script in scripts)


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


def is_idle():
    return not runner.known_runs()


def pending(run):
    return list(run.approvals.filter(status="pending").order_by("id"))


def data_of(run, kind):
    return [event["data"] for event in events.read(run.pk, types=[kind])]


def printed(run):
    return "".join(data["text"] for data in data_of(run, "execution.output"))


def told(run):
    """The results that the model was given."""
    messages = [message.data for message in run.messages.order_by("id")]
    return [
        each["result"] for data in messages for each in data["contents"] if each["type"] == "function_result"
    ]


class Desk:
    def __init__(self, settings, folder, make_agent, settle, operator):
        settings.CODEACT_TOOL_MODULES = [desk_tools.__name__]
        settings.CODEACT_MOUNT_ROOTS = [folder]
        desk_tools.CALLS.clear()
        self.calls = desk_tools.CALLS
        self.folder, self.settle, self.operator = folder, settle, operator
        self.tools = {
            name: Tool.objects.create(
                name=name,
                kind="python",
                config={"function": f"{desk_tools.__name__}:{name}"},
                approval_mode="always_require" if name == "send" else "never_require",
                read_only=name == "lookup",
            )
            for name in ("lookup", "note", "send", "hang")
        }
        self.agent = make_agent(tools=self.tools.values())

    def configure(self, **fields):
        for name, value in fields.items():
            setattr(self.agent, name, value)
        self.agent.save()

    def mount(self, name, mode="read-write", **fields):
        folder = self.folder / name
        folder.mkdir()
        self.agent.mounts.add(
            Mount.objects.create(name=name, host_path=str(folder), mount_path=f"/{name}", mode=mode, **fields)
        )
        return folder

    async def start(self, *scripts, user=None, files=()):
        return await db(runs.start_run, user or self.operator, self.agent.name, fenced(*scripts), files)

    async def propose(self, *scripts, **options):
        return await self.settle(await self.start(*scripts, **options))

    async def decide(self, approval, approve=True, user=None, **details):
        decision = Decision(approve, approval.digest, **details)
        return await decide_approval(user or self.operator, approval.pk, decision)

    async def approve(self, run, approve=True, **details):
        """Decide the run's one pending request, and wait for what follows."""
        (approval,) = pending(run)
        await self.decide(approval, approve, **details)
        return await self.settle(run)

    async def reject(self, run, reason=""):
        return await self.approve(run, False, reason=reason)

    async def run(self, script, **options):
        return await self.approve(await self.propose(script, **options))

    async def follow_up(self, run, *scripts):
        await db(runs.continue_run, self.operator, run.pk, fenced(*scripts))
        return await self.settle(run)
