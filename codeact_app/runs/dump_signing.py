"""Monty trusts a dump completely, so a stored one is signed, and bound to its execution or its run."""

import hmac

from django.conf import settings
from django.utils.crypto import salted_hmac

from codeact_app.monty import UnreadablePause

_SIGNATURE_BYTES = 32


def _signature(owner: str, state: bytes, key: str) -> bytes:
    return salted_hmac(f"codeact.pause.{owner}", state, key, algorithm="sha256").digest()


def sign(owner: str, state: bytes) -> bytes:
    return _signature(owner, state, settings.SECRET_KEY) + state


def verify(owner: str, stored: bytes) -> bytes:
    signature, state = stored[:_SIGNATURE_BYTES], stored[_SIGNATURE_BYTES:]
    keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    if not any(hmac.compare_digest(signature, _signature(owner, state, key)) for key in keys):
        raise UnreadablePause("its signature does not match this installation's keys")
    return state
