"""A small client for the REST API and the run socket. `run` is always a run's id."""

import json
import time

import httpx2
from websockets.sync.client import connect

ENDED = ("completed", "failed", "cancelled")


def wait_for(condition, what, timeout=60):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {timeout} s for {what}."
        time.sleep(0.05)
    return value


class Client:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx2.Client(base_url=f"{url}/api/v1", headers=self.headers, timeout=60, trust_env=False)

    def close(self):
        self.http.close()

    def request(self, method, path, **options):
        """The response, whatever its status."""
        return self.http.request(method, path, **options)

    def call(self, method, path, **options):
        """The body of a response that must succeed."""
        response = self.request(method, path, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def ask(self, agent, prompt, **options):
        return self.call("POST", "/runs", json={"agent": agent, "prompt": prompt}, **options)["id"]

    def follow_up(self, run, prompt):
        return self.call("POST", f"/runs/{run}/messages", json={"prompt": prompt})

    def cancel(self, run):
        return self.call("POST", f"/runs/{run}/cancel")

    def retry(self, run):
        return self.call("POST", f"/runs/{run}/retry")

    def run(self, run):
        return self.call("GET", f"/runs/{run}")

    def ended(self, run, timeout=60):
        """Waits for the run to end, and returns it."""
        return wait_for(lambda: (now := self.run(run))["status"] in ENDED and now, "the run to end", timeout)

    def pending(self, run):
        return self.call("GET", "/approvals", params={"status": "pending", "run": run})["items"]

    def next_approval(self, run, timeout=60):
        def first():
            now = self.run(run)
            assert now["status"] not in ENDED, f"The run ended without asking: {now}"
            return now["status"] == "waiting" and next(iter(self.pending(run)), None)

        return wait_for(first, "an approval", timeout)

    def decide(self, approval, decision="approve", **fields):
        """The response, which is 409 for the loser of a race."""
        body = {"decision": decision, "digest": approval["digest"], **fields}
        return self.request("POST", f"/approvals/{approval['id']}/decision", json=body)

    def events(self, run, kind=None):
        events = []
        path = f"/runs/{run}/events"
        while page := self.call("GET", path, params={"after": events[-1]["seq"] if events else 0})["items"]:
            events += page
        return [event for event in events if kind in (None, event["type"])]

    def artifacts(self, run):
        return self.call("GET", f"/runs/{run}/artifacts")["items"]

    def download(self, artifact):
        return self.request("GET", f"/artifacts/{artifact['id']}/download").raise_for_status().content

    def socket(self, run, after=0):
        """A context manager; pass its value to `next_events`."""
        address = f"{self.url.replace('http', 'ws', 1)}/ws/runs/{run}/?after={after}"
        return connect(address, additional_headers=self.headers, proxy=None, max_size=None, close_timeout=1)


def next_events(socket, timeout=60):
    return json.loads(socket.recv(timeout))["events"]
