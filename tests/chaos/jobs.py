"""One run of the chaos test: a seeded script, people who race to decide it, and a watcher on a bad line."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx2
from websockets.exceptions import ConnectionClosed, InvalidMessage

from tests.support.rest import next_events

PATIENCE = 240  # Seconds for one run, restarts included.

_PAY = """
async def try_pay(step):
    try:
        await pay(job=JOB, step=step)
    except PermissionError:
        print("refused", step)
"""
_LOOP = """
paid = []
for n in range(3):
    try:
        paid.append(await pay(job=JOB, step=f"pay{n}"))
    except PermissionError:
        print("refused", n)
    await asyncio.sleep(0.1)
"""
_SAVE = 'with open("/output/job.txt", "w") as file:\n    file.write(JOB)\n'


def _record(step):
    return f'await record(job=JOB, step="{step}")\n'


# Each kind is a list of scripts, proposed in one turn, with the steps that each makes if all is approved.
KINDS = {
    "slow": [(f"{_record('a')}{_SAVE}await asyncio.sleep(0.5)\n{_record('b')}", {"a", "b"})],
    "parallel": [(_record("a") + _SAVE, {"a"}), (_record("b"), {"b"})],
    "pause": [(f'{_PAY}{_record("a")}{_SAVE}await try_pay("pay1")\n{_record("b")}', {"a", "pay1", "b"})],
    "gather": [
        (
            f'{_PAY}await asyncio.gather(try_pay("pay1"), record(job=JOB, step="a"), try_pay("pay2"))\n'
            f"await asyncio.sleep(0.2)\n{_record('b')}",
            {"pay1", "a", "pay2", "b"},
        )
    ],
    "plan": [(f"{_LOOP}{_record('b')}", {"pay0", "pay1", "pay2", "b"})],
    # It always fails in the end, and is sent again: no step may be paid a second time.
    "resent": [(f"{_record('a')}{_LOOP}raise ValueError", {"a", "pay0", "pay1", "pay2"})],
    # A policy allows tips up to a cap that all jobs share.
    "capped": [(_LOOP.replace("pay", "tip"), {"tip0", "tip1", "tip2"})],
    "overlay": [
        (
            f'{_PAY}from pathlib import Path\nnote = Path("/scratch/note.txt")\nassert not note.exists()\n'
            f'note.write_text(JOB)\nawait try_pay("pay1")\nnote.write_text(note.read_text() + "!")\n'
            f'await try_pay("pay2")\nassert note.read_text() == JOB + "!"\n{_record("b")}',
            {"pay1", "pay2", "b"},
        )
    ],
}


@dataclass
class Attempt:
    approval: str
    by: str
    decision: str
    status: int | None  # None: the connection broke, so the decision may or may not have been made.


class Job:
    def __init__(self, number, seed, people):
        """`people` maps each name to that person's clients, one for each server."""
        self.name, self.people = f"job{number}", people
        self.random = random.Random(f"{seed} {number}")
        self.kind = list(KINDS)[number % len(KINDS)]
        self.scripts = {f'JOB = "{self.name}"\n{code}'.strip(): steps for code, steps in KINDS[self.kind]}
        self.cancels = self.random.random() < 0.1
        self.attempts, self.watched = [], []
        self.cuts = 0
        self.last_seq = None
        self._abandoned = threading.Event()

    def drive(self):
        self._deadline = time.monotonic() + PATIENCE
        prompt = "[tokens=20] [rate=40]\n" + "\n".join(f"```python\n{code}\n```" for code in self.scripts)
        body, key = {"agent": "clerk", "prompt": prompt}, {"Idempotency-Key": self.name}
        self.run = self._insist("POST", "/runs", json=body, headers=key)["id"]
        with ThreadPoolExecutor(4) as self._threads:
            watching = self._threads.submit(self._watch, random.Random(self.random.random()))
            try:
                run = self._see_through()
                if self.kind == "resent":
                    self._insist("POST", f"/runs/{self.run}/messages", json={"prompt": prompt}, also=409)
                    run = self._see_through()
                self.last_seq = run["last_seq"]
                watching.result(PATIENCE)
            finally:
                self._abandoned.set()
        return self

    def _see_through(self):
        cancel_at = self.random.randrange(6) if self.cancels else None
        polls = 0
        while (run := self._insist("GET", f"/runs/{self.run}"))["status"] not in ("completed", "cancelled"):
            if polls == cancel_at:
                self._insist("POST", f"/runs/{self.run}/cancel", also=409)
            elif run["status"] == "failed":
                assert "interrupted" in run["error"], run
                self._insist("POST", f"/runs/{self.run}/retry", also=409)
            elif cards := self._insist("GET", f"/approvals?status=pending&run={self.run}")["items"]:
                self._race(self.random.choice(cards))
            polls += 1
            time.sleep(self.random.uniform(0, 0.3))
        return run

    def _race(self, card):
        def decide(name, client, decision):
            try:
                status = client.decide(card, decision).status_code
            except httpx2.TransportError:
                status = None
            self.attempts.append(Attempt(card["id"], name, decision, status))

        racers = []
        for name in self.random.choices(list(self.people), k=self.random.randint(1, 3)):
            decision = "approve" if self.random.random() < 0.85 else "reject"
            racers.append((name, self.random.choice(self.people[name]), decision))
        for racing in [self._threads.submit(decide, *racer) for racer in racers]:
            racing.result()

    def _insist(self, method, path, also=None, **options):
        while True:
            assert time.monotonic() < self._deadline, f"{self.name} did not end: stuck at {method} {path}"
            try:
                response = self.random.choice(self.people["operator"]).request(method, path, **options)
            except httpx2.TransportError:
                time.sleep(0.3)
                continue
            assert response.is_success or response.status_code == also, f"{path}: {response.text}"
            return response.json()

    def _watch(self, dice):
        while self._is_behind():
            after = self.watched[-1]["seq"] if self.watched else 0
            try:
                with dice.choice(self.people["operator"]).socket(self.run, after) as socket:
                    self._listen(socket, dice)
            except (OSError, EOFError, ConnectionClosed, InvalidMessage):
                time.sleep(0.3)

    def _listen(self, socket, dice):
        while self._is_behind():
            try:
                self.watched += next_events(socket, timeout=0.5)
            except TimeoutError:
                continue
            if dice.random() < 0.15:
                self.cuts += 1
                socket.socket.shutdown(2)  # With no closing handshake.
                return

    def _is_behind(self):
        caught_up = self.last_seq is not None and len(self.watched) >= self.last_seq
        return not (caught_up or self._abandoned.is_set())
