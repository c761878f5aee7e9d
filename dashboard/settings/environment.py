"""The environment, the data folder and the keys in it."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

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


def hosts(name: str) -> list[str]:
    """Names, addresses and networks. A URL or a port would match nothing, and say nothing."""
    for entry in (entries := listed(name)):
        try:
            ip_network(entry, strict=False)
        except ValueError:
            if "/" in entry or ":" in entry:
                raise ImproperlyConfigured(
                    f"{name} lists {entry!r}. Write a name, an address or a network, with no scheme or port."
                ) from None
    return entries


def time_zone(name: str) -> str:
    text = env.str(name, "").strip() or "UTC"
    try:
        return ZoneInfo(text).key
    except (LookupError, ValueError, OSError):
        raise ImproperlyConfigured(f"{name} must be a zone such as Europe/Berlin; it is {text!r}.") from None


def json_object(name: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(env.str(name, "").strip() or "{}"), dict):
            return value
    raise ImproperlyConfigured(f"{name} must be a JSON object.")


def key_file(name: str, generate: Callable[[], str]) -> list[str]:
    """The keys in a file, newest first. The file is made on first use."""
    path = KEYS_DIR / name
    if not path.exists():
        _make_folders()
        with tempfile.NamedTemporaryFile("w", dir=KEYS_DIR) as draft:
            print(generate(), file=draft, flush=True)
            os.fsync(draft.fileno())
            # Linking fails if the name exists, so processes that start together agree on one key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    if not (keys := path.read_text().split()):
        raise ImproperlyConfigured(
            f"{path} is empty. Restore it from a backup, or delete it to get a new key."
        )
    return keys


def _make_folders() -> None:
    try:
        DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        KEYS_DIR.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"{error.filename}: {error.strerror}. Set CODEACT_DATA_DIR to a folder that can be written."
        ) from None
