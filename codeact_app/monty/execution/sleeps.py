"""One execution's sleeps, and its waits for other tasks."""

import asyncio
import time
from collections.abc import Collection
from typing import Any

from pydantic_monty import ExternalSettledResult

from codeact_app.monty.execution.limits import LimitExceeded


class Sleeps:
    def __init__(self, max_seconds: float, *, skip: bool = False) -> None:
        self._max_seconds = max_seconds
        self._scale = 0 if skip else 1
        self._slept = 0.0
        self._charged_until = 0.0
        self._wake_times: dict[int, float] = {}
        self._blocked: dict[str, int] = {}  # Tasks that wait for a semaphore, by the key that wakes each.

    def charge(self, seconds: float) -> None:
        """Sleeps that overlap count once."""
        now = time.monotonic()
        self._slept += max(0.0, seconds - max(0.0, self._charged_until - now))
        self._charged_until = max(self._charged_until, now + seconds)
        if self._slept > self._max_seconds:
            raise LimitExceeded(f"TimeoutError: a script may sleep for {self._max_seconds:g} s in all")

    async def sleep(self, seconds: float) -> None:
        self.charge(seconds * self._scale)
        await asyncio.sleep(seconds * self._scale)

    def start(self, future: int, seconds: float) -> None:
        seconds *= self._scale
        self.charge(seconds)
        self._wake_times[future] = time.monotonic() + seconds

    def block(self, key: str, future: int) -> None:
        self._blocked[key] = future

    def wake(self, key: str) -> None:
        if key in self._blocked:
            self._wake_times[self._blocked.pop(key)] = time.monotonic()

    def next_in(self, futures: Collection[int]) -> float | None:
        times = [self._wake_times[future] for future in futures if future in self._wake_times]
        return max(0.0, min(times) - time.monotonic()) if times else None

    def take_answers(self, futures: Collection[int]) -> dict[int, ExternalSettledResult]:
        now = time.monotonic()
        due = sorted((self._wake_times[f], f) for f in futures if self._wake_times.get(f, now + 1) <= now)
        for _, future in due:
            del self._wake_times[future]
        return {future: {"return_value": None} for _, future in due}

    def save(self) -> dict[str, Any]:
        now = time.monotonic()
        left = {future: at - now for future, at in self._wake_times.items()}
        return {"slept": self._slept, "left": left, "blocked": self._blocked}

    def restore(self, saved: dict[str, Any]) -> None:
        now = time.monotonic()
        self._slept = saved["slept"]
        self._blocked = saved.get("blocked", {})
        self._wake_times = {future: now + left * self._scale for future, left in saved["left"].items()}
