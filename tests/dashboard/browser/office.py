"""An installation with people and agents in it."""

import json
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.browser import intercept, sessions
from tests.support.model_server import ModelServer
from tests.support.shop import Shop
from tests.support.site import Site

TOOLS = """
[tools.fetch_data]
kind = "python"
function = "codeact_app.examples.tools:fetch_data"
approval_mode = "never_require"
read_only = true

[tools.send_email]
kind = "python"
function = "codeact_app.examples.tools:send_email"
approval_mode = "always_require"
read_only = false
"""
AGENT = """
[agents.{name}]
connection = "{connection}"
tools = {tools}
mounts = ["team"]
{more}
"""


def fenced(*scripts):
    return "\n".join(f"```python\n{script}\n```" for script in scripts)


def agent(name, connection="offline", tools=("fetch_data", "send_email"), more=""):
    return AGENT.format(name=name, connection=connection, tools=json.dumps(list(tools)), more=more)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def status_is(page, status):
    expect(page.locator(".run-title .badge")).to_have_text(status)


def hold(page, address):
    """Holds back the page's requests to an address, until the function that it returns is called."""
    held = []
    intercept(page, address, lambda route: held.append(route))

    def release():
        while held:
            held.pop().continue_()
        page.unroute(address)

    return release


class Office:
    @classmethod
    @contextmanager
    def opened(cls, folder):
        with Site(folder, CODEACT_PRIVATE_HOSTS="127.0.0.1") as site, ModelServer() as model, Shop() as shop:
            yield cls(site, model, shop)

    def __init__(self, site, model, shop):
        self.site, self.model, self.shop = site, model, shop
        self.shared = site.data / "mounts" / "team"
        self.shared.mkdir(parents=True)
        site.apply(
            f"""
            [connections.offline]
            kind = "offline"
            [connections.loopback]
            kind = "openai"
            endpoint = "{model.endpoint()}"
            model = "scripted-server"
            input_price = 2.5
            output_price = 10
            [mounts.team]
            host_path = "{self.shared}"
            mount_path = "/team"
            mode = "read-write"
            """
            + TOOLS
            + shop.tools
            + agent("support", tools=("refund", "look_up"))
            + agent("reporter")
            + agent("streamer", "loopback")
            + agent("payments", more="required_approvals = 2")
            + agent("trusted", more='approval_mode = "never_require"')
        )
        self.server = site.serve()
        self.api = site.person("teammate")
        self.sessions = sessions(
            site,
            admin="admin",
            operator="operator",
            teammate="operator",
            viewer="viewer",
            requester="requester",
        )

    def propose(self, *scripts, agent="reporter", saying=""):
        """Starts a run, and returns its id once it waits."""
        run = self.api.ask(agent, f"{saying}\n{fenced(*scripts)}".strip())
        self.api.next_approval(run)
        return run

    def pause(self, script, **options):
        """Approves a script, and returns its run's id once it waits inside the code."""
        run = self.propose(script, **options)
        self.decide(run)
        self.api.next_approval(run)
        return run

    def decide(self, run, decision="approve", **fields):
        self.api.decide(self.api.next_approval(run), decision, **fields).raise_for_status()

    def printed(self, run):
        self.api.ended(run)
        return "".join(event["data"]["text"] for event in self.api.events(run, "execution.output"))

    @property
    def outbox(self):
        path = self.site.data / "outbox.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def tidy(self):
        self.shop.reset()
        while waiting := self.api.call("GET", "/approvals", params={"status": "pending"})["items"]:
            for run in {approval["run"] for approval in waiting}:
                self.api.cancel(run)
        (self.site.data / "outbox.jsonl").unlink(missing_ok=True)
