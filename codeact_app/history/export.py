"""A whole run as JSON or Markdown, a page of events at a time."""

import json
from collections.abc import AsyncIterator
from typing import Any

from codeact_app.history import transcript
from codeact_app.models import Run
from codeact_app.models.fields import storable
from codeact_app.runs import events as event_log
from codeact_app.runs import wire
from codeact_app.runtime.database import slow_db

PAGE_EVENTS = 500


async def as_json(run: Run) -> AsyncIterator[bytes]:
    yield f'{{"run": {json.dumps(wire.run_json(run))},\n"events": ['.encode()
    separator = "\n"
    async for events in _pages(run):
        yield (separator + ",\n".join(map(json.dumps, events))).encode()
        separator = ",\n"
    yield b"\n]}\n"


async def as_markdown(run: Run) -> AsyncIterator[bytes]:
    writer = transcript.Transcript()
    yield transcript.heading(run).encode()
    async for events in _pages(run):
        yield storable("".join(map(writer.add, events))).encode()
    yield storable(writer.finish()).encode()


async def _pages(run: Run) -> AsyncIterator[list[dict[str, Any]]]:
    """Up to the moment at which `run` was read, so that the events agree with its status."""
    for after in range(0, run.last_seq, PAGE_EVENTS):
        events = await slow_db(event_log.read, run.id, after, min(PAGE_EVENTS, run.last_seq - after))
        if not events:
            raise LookupError(f"Run {run.id} was pruned during its export.")
        yield events
