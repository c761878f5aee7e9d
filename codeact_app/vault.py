"""Secrets at rest: a mapping of names to values, encrypted as one column."""

import json
from collections.abc import Mapping

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from codeact_app.errors import SetupError


def _cipher() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in settings.CODEACT_ENCRYPTION_KEYS])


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
