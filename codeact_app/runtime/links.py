"""Addresses to hand to people outside a request: in a terminal, an email or a chat."""

from contextlib import suppress

from django.conf import settings

_ADDRESS_FILE = "address"
_own_address = ""  # If this process is a server.


def remember_address(url: str) -> None:
    """Tells other processes where the server listens. A full disk must not keep it from starting."""
    global _own_address
    _own_address = url
    with suppress(OSError):
        (settings.CODEACT_DATA_DIR / _ADDRESS_FILE).write_text(url)


def absolute(path: str) -> str:
    site = settings.CODEACT_PUBLIC_URL or _own_address
    with suppress(FileNotFoundError):
        site = site or (settings.CODEACT_DATA_DIR / _ADDRESS_FILE).read_text()
    return (site or "http://127.0.0.1:8000") + path
