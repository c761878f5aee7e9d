import hashlib
from typing import Any


def new(key: bytes, msg: bytes | None = None, digestmod: Any = "") -> Any:
    return _Hmac(key, msg or b"", digestmod)


def compare_digest(a: Any, b: Any) -> bool:
    return a == b


class _Hmac:
    def __init__(self, key: bytes, message: bytes, algorithm: Any) -> None:
        self._hash = (lambda data: hashlib.new(algorithm, data)) if isinstance(algorithm, str) else algorithm
        size = self._hash(b"").block_size
        self._key = (self._hash(key).digest() if len(key) > size else key).ljust(size, b"\0")
        self._inner = self._hash(bytes([byte ^ 0x36 for byte in self._key]) + message)

    def update(self, msg: bytes) -> None:
        self._inner.update(msg)

    def digest(self) -> bytes:
        return self._hash(bytes([byte ^ 0x5C for byte in self._key]) + self._inner.digest()).digest()

    def hexdigest(self) -> str:
        return self.digest().hex()
