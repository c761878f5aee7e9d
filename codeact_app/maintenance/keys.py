"""Rotation of the key that encrypts secrets."""

import os
import tempfile
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet
from django.apps import apps
from django.conf import settings
from django.utils import timezone

from codeact_app.actions import audit
from codeact_app.errors import Conflict, SetupError
from codeact_app.storage import folders, vault


def rotate_keys() -> int:
    """Encrypts all secrets again, with a new key if the keys are ours to change. Returns how many rows."""
    path = settings.CODEACT_ENCRYPTION_KEYS_FILE
    if path is None:
        return _reseal()
    with folders.files_in_use():
        old, new = vault.keys(), Fernet.generate_key().decode()
        # The old keys go only after the commit, so a crash at any point loses nothing.
        _write(path, [new, *old])
        count = _reseal()
        _write(path, [new])
    return count


def _reseal() -> int:
    models: list[Any] = [model for model in apps.get_models() if hasattr(model, "sealed_secrets")]
    with audit.administering(None):
        rows = [row for model in models for row in model.objects.exclude(sealed_secrets="")]
        for row in rows:
            try:
                sealed = vault.seal(vault.unseal(row.sealed_secrets))
            except SetupError as error:
                raise Conflict(
                    f"No secret was changed. The {row._meta.verbose_name} {row}: {error}"
                ) from None
            # A running server keeps its copy of a row, under the old key, until `updated_at` moves.
            type(row).objects.filter(pk=row.pk).update(sealed_secrets=sealed, updated_at=timezone.now())
        audit.record(None, "rotated", "key", "encryption")
    return len(rows)


def _write(path: Path, keys: list[str]) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        print(*keys, sep="\n", file=draft, flush=True)
        os.fsync(draft.fileno())
    os.replace(draft.name, path)
