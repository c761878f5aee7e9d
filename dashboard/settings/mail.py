"""The mail server that notifications go through."""

from typing import Any
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from dashboard.settings.environment import env

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}

CODEACT_EMAIL_FROM = env.str("CODEACT_EMAIL_FROM", "").strip()


def _smtp(text: str) -> dict[str, Any]:
    try:
        url = urlsplit(text)
        port = _PORTS[url.scheme] if url.hostname and url.port is None else url.port
    except (ValueError, KeyError):
        port = None
    if not port or url.scheme not in _PORTS or "@" not in CODEACT_EMAIL_FROM:
        raise ImproperlyConfigured(
            "CODEACT_EMAIL_URL must start with smtp+tls://, smtp+ssl:// or smtp:// and a host, "
            "and CODEACT_EMAIL_FROM must be the sender's address."
        )
    if url.password and url.scheme == "smtp" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ImproperlyConfigured("CODEACT_EMAIL_URL would send its password unencrypted. Use smtp+tls://.")
    return {
        "host": url.hostname,
        "port": port,
        "username": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "use_tls": url.scheme == "smtp+tls",
        "use_ssl": url.scheme == "smtp+ssl",
    }


CODEACT_SMTP = _smtp(_url) if (_url := env.str("CODEACT_EMAIL_URL", "").strip()) else None
