"""Stores Monty's dumps: an execution's pause, and a run's variables.

Monty trusts a dump completely, so each is signed, and bound to its owner. A row holds the signature and then
the dump. A large dump is a file named by its signature instead, as every run would wait while a row that
large was read and written.
"""

import asyncio
import hmac
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.conf import settings
from django.db import transaction
from django.utils.crypto import salted_hmac

from codeact_app.monty import UnreadablePause
from codeact_app.storage import folders

MAX_BYTES_IN_A_ROW = 256 * 1024
_SIGNATURE_BYTES = 32


async def store(run_id: str, owner: str, state: bytes) -> bytes:
    """Returns what goes in the row."""
    if len(state) <= MAX_BYTES_IN_A_ROW:
        return _signature(owner, state, settings.SECRET_KEY) + state
    return await asyncio.to_thread(_store_as_file, run_id, owner, state)


def load(run_id: str, owner: str, stored: bytes) -> bytes:
    signature, state = stored[:_SIGNATURE_BYTES], stored[_SIGNATURE_BYTES:]
    if _is_signed(owner, state, signature):
        return state
    if not state:
        try:
            state = _file(run_id, owner, signature).read_bytes()
        except FileNotFoundError:
            raise UnreadablePause("its file is missing from the run's folder") from None
    if not _is_signed(owner, state, signature):
        raise UnreadablePause("its signature does not match this installation's keys")
    return state


def discard(run_id: str, owner: str, keeping: bytes = b"") -> None:
    """Call under the run's lock. The owner's files go once that transaction has committed."""
    kept = _file(run_id, owner, keeping[:_SIGNATURE_BYTES])
    if files := [file for file in kept.parent.glob("*") if file != kept]:
        transaction.on_commit(lambda: _remove(files), robust=True)  # Django cannot log a `partial`'s error.


def _store_as_file(run_id: str, owner: str, state: bytes) -> bytes:
    signature = _signature(owner, state, settings.SECRET_KEY)
    file = _file(run_id, owner, signature)
    file.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        try:
            draft.write(state)
            draft.flush()
            os.fsync(draft.fileno())
            draft.close()
            os.replace(draft.name, file)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    return signature


def _remove(files: list[Path]) -> None:
    # The rows that a backup has copied may name them. They then go later, at worst with the run.
    with suppress(TimeoutError), folders.files_in_use().acquire(blocking=False):
        for file in files:
            file.unlink(missing_ok=True)


def _file(run_id: str, owner: str, signature: bytes) -> Path:
    return folders.run_folder(run_id).joinpath("dumps", owner, f"{signature.hex()}.dump")


def _is_signed(owner: str, state: bytes, signature: bytes) -> bool:
    keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    return any(hmac.compare_digest(signature, _signature(owner, state, key)) for key in keys)


def _signature(owner: str, state: bytes, key: str) -> bytes:
    return salted_hmac(f"codeact.pause.{owner}", state, key, algorithm="sha256").digest()
