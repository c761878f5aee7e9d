"""The environment, the data folder and the keys in it."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import environ
import platformdirs

env = environ.Env()

DATA_DIR = (
    Path(env.str("CODEACT_DATA_DIR", "") or platformdirs.user_data_dir("codeact")).expanduser().resolve()
)
KEYS_DIR = DATA_DIR / "keys"


def listed(name: str) -> list[str]:
    return [item.strip() for item in env.list(name, default=[]) if item.strip()]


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
