"""Tools whose every call leaves a line in a file, whatever becomes of the process afterwards."""

import asyncio
import json
import os
import time
from pathlib import Path


def _append(job, step):
    entry = {"job": job, "step": step, "at": time.time(), "pid": os.getpid()}
    with open(os.environ["LEDGER"], "ab", buffering=0) as ledger:
        ledger.write(f"{json.dumps(entry)}\n".encode())


async def record(job: str, step: str) -> str:
    """Append to the ledger."""
    _append(job, step)
    return step


async def pay(job: str, step: str) -> str:
    """Append to the ledger, with a person's approval of each call."""
    _append(job, step)
    return step


async def stall(job: str, step: str) -> str:
    """Append to the ledger, then wait until a file named as the job appears beside it."""
    _append(job, step)
    while not Path(os.environ["LEDGER"]).with_name(job).exists():
        await asyncio.sleep(0.05)
    return step


async def tip(job: str, step: str) -> str:
    """Append to the ledger, unasked up to a policy's cap."""
    _append(job, step)
    return step
