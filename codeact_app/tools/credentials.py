"""A credential as tools use it: a fixed secret, or OAuth 2 client credentials with their current token."""

from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from codeact_app.models import Credential
from codeact_app.storage import vault

BUILT_FROM = (
    *("name", "kind", "origin", "header", "parameter"),
    *("token_url", "client_id", "scope", "audience", "resource", "sealed_secrets"),
)


@dataclass(eq=False)
class LiveCredential:
    row: Credential
    secret: str = field(repr=False)
    # The newest is last. Earlier ones are kept for masking, as a reply may still echo them.
    tokens: deque[str] = field(default_factory=lambda: deque(maxlen=3), repr=False)
    fresh_until: float = 0
    fetching: Any = None  # The task that is getting a token, which all callers wait for.


def live(row: Credential) -> LiveCredential:
    """One for all the tools that share a credential, until it is changed."""
    return _live(tuple(getattr(row, name) for name in BUILT_FROM))


@lru_cache(maxsize=256)
def _live(values: tuple[str, ...]) -> LiveCredential:
    row = Credential(**dict(zip(BUILT_FROM, values, strict=True)))
    return LiveCredential(row, vault.unseal(row.sealed_secrets).get(row.secret_name, "").strip())
