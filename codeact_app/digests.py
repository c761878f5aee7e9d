"""One fingerprint for any JSON value, whatever the order of its keys."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(value: Any) -> str:
    return digest_of_text([CANONICAL.encode(value)])


def digest_of_text(pieces: Iterable[str]) -> str:
    hashed = hashlib.sha256()
    for piece in pieces:
        hashed.update(piece.encode())
    return hashed.hexdigest()
