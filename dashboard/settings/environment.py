"""The environment, the data folder and the keys in it."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()

DATA_DIR = (
    Path(env.str("CODEACT_DATA_DIR", "") or platformdirs.user_data_dir("codeact")).expanduser().resolve()
)
KEYS_DIR = DATA_DIR / "keys"


def listed(name: str) -> list[str]:
    return [item.strip() for item in env.list(name, default=[]) if item.strip()]


def whole_number(name: str, default: int, least: int = 1) -> int:
    text = env.str(name, "").strip() or str(default)
    if not text.isdecimal() or int(text) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more; it is {text!r}.")
    return int(text)


def json_object(name: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(env.str(name, "").strip() or "{}"), dict):
            return value
    raise ImproperlyConfigured(f"{name} must be a JSON object.")


def key_file(name: str, generate: Callable[[], str]) -> list[str]:
    """The keys in a file, newest first. The file is made on first use."""
    path = KEYS_DIR / name
    if not path.exists():
        DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        KEYS_DIR.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=KEYS_DIR) as draft:
            print(generate(), file=draft, flush=True)
            os.fsync(draft.fileno())
            # Linking fails if the name exists, so processes that start together agree on one key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().split()
