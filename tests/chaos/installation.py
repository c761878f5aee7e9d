"""An installation whose agent has the ledger's tools, on one machine or on several."""

import json
from contextlib import ExitStack, contextmanager

from tests.support import services
from tests.support.model_server import ModelServer
from tests.support.rest import wait_for
from tests.support.site import Site

TIP_CAP = 4

_TOOL = """
[tools.{name}]
kind = "python"
function = "tests.chaos.ledger:{name}"
approval_mode = "{mode}"
read_only = false
timeout_seconds = 600
"""
_CONFIGURATION = """
[connections.scripted]
kind = "openai"
endpoint = "{endpoint}"
model = "scripted"

[mounts.scratch]
host_path = "{mounts}/scratch"
mount_path = "/scratch"
mode = "overlay"

[mounts.shared]
host_path = "{mounts}/shared"
mount_path = "/shared"
mode = "read-write"

[agents.clerk]
connection = "scripted"
tools = ["record", "pay", "tip", "stall"]
mounts = ["scratch", "shared"]

[policies.tips]
tool = "tip"
then = "allow"
cap = {{ max = {cap}, per = "month" }}
"""


class Installation(Site):
    def __init__(self, folder, model, redis=None, **env):
        self.model, self.redis = model, redis
        self.mounts, self.ledger = folder / "mounts", folder / "ledger.jsonl"
        self.webs, self.workers = [], []
        super().__init__(
            folder,
            CODEACT_TOOL_MODULES="tests.chaos.ledger",
            CODEACT_MOUNT_ROOTS=self.mounts,
            LEDGER=self.ledger,
            **env,
        )

    def start(self, webs, workers):
        for name in ("scratch", "shared"):
            (self.mounts / name).mkdir(parents=True)
        self.ledger.touch()
        self.webs = [self.serve() for _ in range(webs)]
        self.workers = [self.worker() for _ in range(workers)]
        modes = {
            "record": "never_require",
            "stall": "never_require",
            "pay": "always_require",
            "tip": "always_require",
        }
        tools = "".join(_TOOL.format(name=name, mode=mode) for name, mode in modes.items())
        self.apply(
            _CONFIGURATION.format(endpoint=self.model.endpoint(), mounts=self.mounts, cap=TIP_CAP) + tools
        )
        self.operator = self.person("operator")

    def effects(self, job=None):
        entries = map(json.loads, self.ledger.read_text().split("\n")[:-1])
        return [entry for entry in entries if job in (None, entry["job"])]

    def steps(self, job):
        return [entry["step"] for entry in self.effects(job)]

    def process_at(self, job, step):
        """Waits for a step, and returns the process that made it."""
        [entry] = wait_for(
            lambda: [each for each in self.effects(job) if each["step"] == step], f"step {step}"
        )
        return next(process for process in self.processes if process.pid == entry["pid"])

    def release(self, job):
        """Lets the job's `stall` call return."""
        self.ledger.with_name(job).touch()

    def approved(self, script):
        """Starts a run, and approves its script."""
        run = self.operator.ask("clerk", f"```python\n{script}\n```")
        self.operator.decide(self.operator.next_approval(run)).raise_for_status()
        return run


@contextmanager
def installed(folder, webs=1, workers=0):
    """With workers it runs on PostgreSQL and Redis; without, on SQLite."""
    with ExitStack() as stack:
        cluster = {}
        if workers:
            redis = stack.enter_context(services.redis())
            cluster = {
                "redis": redis,
                "REDIS_URL": redis,
                "DATABASE_URL": stack.enter_context(services.postgres()),
            }
        model = stack.enter_context(ModelServer())
        site = stack.enter_context(Installation(folder, model, **cluster))
        try:
            site.start(webs, workers)
            yield site
        except BaseException:
            print(site.logs[-20_000:])
            raise
        assert model.refusals == []
