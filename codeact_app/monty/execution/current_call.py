"""What a host tool can ask and tell about the call that it is serving."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from codeact_app.monty.errors import CallOutcome


@dataclass(slots=True)
class CurrentCall:
    key: str | None = None
    outcome: CallOutcome | None = None


serving: ContextVar[CurrentCall] = ContextVar("serving")
deadline: ContextVar[asyncio.Timeout] = ContextVar("deadline")  # The current call's, if it has one.


def current_call() -> CurrentCall:
    """A tool that is called from outside a script gets a blank one."""
    if (call := serving.get(None)) is None:
        serving.set(call := CurrentCall())
    return call


def idempotency_key() -> str | None:
    """The key that the supervisor gave this call in its `Allow`, if any."""
    return current_call().key


def report_outcome(outcome: CallOutcome | None) -> None:
    """Say what has become of the effect so far, in case the tool now returns or is stopped.

    With None, as at the start, a return means "done" and a stop means "unknown".
    """
    current_call().outcome = outcome


@contextmanager
def outside_timeout() -> Iterator[None]:
    """The call's clock stands still meanwhile."""
    if not (timeout := deadline.get(None)) or (when := timeout.when()) is None:
        yield
        return
    loop = asyncio.get_running_loop()
    left = when - loop.time()
    with suppress(RuntimeError):  # It has expired, or the call has ended.
        timeout.reschedule(None)
    try:
        yield
    finally:
        with suppress(RuntimeError):
            timeout.reschedule(loop.time() + left)
