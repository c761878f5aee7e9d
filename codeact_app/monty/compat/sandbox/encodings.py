"""Text encodings. Monty has only those of Unicode and ASCII, so the host does the rest."""

from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host, replaces_montys


@replaces_montys
def bytes_(text: Any, encoding: str = "utf-8", errors: str = "strict") -> bytes:
    try:
        return text.encode(encoding, errors)
    except LookupError:
        return host("encode", text, encoding, errors, True)


@replaces_montys
def str_(data: Any, encoding: str = "utf-8", errors: str = "strict") -> str:
    try:
        return data.decode(encoding, errors)
    except (LookupError, NotImplementedError):
        return host("decode", data, encoding, errors)
