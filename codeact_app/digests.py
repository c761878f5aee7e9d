"""One fingerprint for any JSON value, whatever the order of its keys."""

import hashlib
import json
from typing import Any

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(value: Any) -> str:
    return hashlib.sha256(_encode(value).encode()).hexdigest()
