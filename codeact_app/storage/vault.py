"""Secrets at rest: a mapping of names to values, encrypted as one column."""

import json
from collections.abc import Mapping

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from codeact_app.errors import SetupError


def keys() -> list[str]:
    """Newest first. The file is read each time, so that a running server follows a rotation."""
    path = settings.CODEACT_ENCRYPTION_KEYS_FILE
    return path.read_text().split() if path else settings.CODEACT_ENCRYPTION_KEYS


def _cipher() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in keys()])


def seal(secrets: Mapping[str, str]) -> str:
    return _cipher().encrypt(json.dumps(dict(secrets)).encode()).decode() if secrets else ""


def unseal(sealed: str) -> dict[str, str]:
    try:
        return json.loads(_cipher().decrypt(sealed)) if sealed else {}
    except InvalidToken:
        raise SetupError(
            "A stored secret cannot be decrypted with this installation's keys. "
            "Restore keys/encryption.keys in the data folder, or enter the secret again."
        ) from None
