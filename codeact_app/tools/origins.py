"""URLs, domains and headers as an admin writes them, for HTTP and MCP tools."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings

from codeact_app.errors import SetupError
from codeact_app.tools.kind import BadSetting, Spec

DEFAULT_PORTS = {"http": 80, "https": 443}
FRAMING_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "te"}
CREDENTIAL_HEADER = re.compile("authorization|cookie|api[-_]?key|subscription-key|token$|secret$", re.I)


class Origin(NamedTuple):
    scheme: str
    host: str  # May start with "*.".
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + (
            "" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}"
        )

    def covers(self, other: "Origin") -> bool:
        host = other.host.endswith(self.host[1:]) if self.host.startswith("*.") else other.host == self.host
        upgraded = (self.scheme, self.port, other.scheme, other.port) == ("http", 80, "https", 443)
        return host and (upgraded or (self.scheme, self.port) == (other.scheme, other.port))


def origin_of(url: str, wildcard: bool = False) -> Origin:
    """Raises ValueError, with a sentence that does not repeat the URL."""
    parts = urlsplit(url)
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname:
        raise ValueError("It must start with https:// or http:// and a host.")
    if "@" in parts.netloc:
        raise ValueError("It may not hold a user name or password. Use a secret header.")
    host = parts.hostname.rstrip(".")
    if not host.isascii():
        import idna

        host = ".".join(label if label == "*" else idna.encode(label).decode() for label in host.split("."))
    if not re.fullmatch(r"[\w.:-]+", host.removeprefix("*.") if wildcard else host):
        raise ValueError("Its host must be a fixed name or address.")
    return Origin(parts.scheme, host, parts.port or DEFAULT_PORTS[parts.scheme])


def checked_url(url: str) -> Origin:
    try:
        return origin_of(url)
    except ValueError as error:
        raise BadSetting("url", f"This URL cannot be used. {error}") from None


def checked_domain(domain: str) -> Origin:
    url = domain if "://" in domain else f"https://{domain}"
    try:
        origin = origin_of(url, wildcard=True)
        if not re.fullmatch("[^/]+//[^/?#]+/?", url):
            raise ValueError("A domain has no path. To fix the path too, use a URL.")
    except ValueError as error:
        raise BadSetting("domains", f"{domain!r} cannot be used. {error}") from None
    return origin


def check_fit_for_secrets(key: str, origin: Origin) -> None:
    if origin.host.startswith("*."):
        raise BadSetting(key, f"Secrets go to the first domain, which must be one host, not {origin.host}.")
    plain = ("localhost", "127.0.0.1", "::1", *map(str.lower, settings.CODEACT_PLAIN_HTTP_HOSTS))
    if origin.scheme == "http" and origin.host not in plain:
        raise BadSetting(
            key,
            f"Secrets would travel to {origin.host} unencrypted. "
            "Use https, or list the host in the server's CODEACT_PLAIN_HTTP_HOSTS.",
        )


def check_header_names(key: str, names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9_.-]+", name) or name.lower() in FRAMING_HEADERS:
            raise BadSetting(key, f"{name!r} is not the name of a header that a tool may set.")


def is_header_value(value: str) -> bool:
    return value.isascii() and value.isprintable()


def check_headers(headers: dict[str, str], secret_headers: list[str]) -> None:
    check_header_names("headers", headers)
    check_header_names("secret_headers", secret_headers)
    for name, value in headers.items():
        if CREDENTIAL_HEADER.search(name) or name.lower() in map(str.lower, secret_headers):
            raise BadSetting("headers", f"{name} holds a secret. List it under secret_headers instead.")
        if not is_header_value(value):
            raise BadSetting("headers", f"The value of {name} must be one line of ASCII.")


def secret_header_values(spec: Spec, names: list[str]) -> dict[str, str]:
    values = {name: spec.secret(name) for name in names}
    for name, value in values.items():
        if not is_header_value(value):
            raise SetupError(f"The secret {name} must be one line of ASCII. Enter it again.")
    return values
