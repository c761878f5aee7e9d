"""The listening socket, and the names that it answers to."""

import errno
import ipaddress
import socket

from django.conf import settings

from codeact_app.errors import SetupError

_HINTS = {
    errno.EADDRINUSE: "Stop what is using that port, or choose another with --port.",
    errno.EACCES: "Choose a port above 1023 with --port.",
}


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise SetupError("--port must be between 0 and 65535.")
    host = host.strip("[]")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    try:
        listener.bind((host, port))
        listener.listen(1024)
    except OSError as error:
        listener.close()
        hint = _HINTS.get(error.errno or 0, "Give --host an address of this machine, or 0.0.0.0 for all.")
        raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}. {hint}") from None
    listener.setblocking(False)
    allow_host(host)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        allow_host(socket.gethostname())
    return listener


def allow_host(host: str) -> None:
    """Allows one of this machine's own names or addresses in the Host header."""
    if (name := _in_url(host)) not in settings.ALLOWED_HOSTS:
        settings.ALLOWED_HOSTS.append(name)


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{_in_url({'0.0.0.0': '127.0.0.1', '::': '::1'}.get(host, host))}:{port}"


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
