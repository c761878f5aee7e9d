import hashlib
import random
from typing import Any

_random = random.Random()  # Its own, so that `random.seed` does not make ids repeat.


class UUID:
    def __init__(self, hex: Any = None, *, int: Any = None, version: Any = None) -> None:
        self.int = _parsed(hex) if int is None else int
        if version is not None:
            self.int = self.int & ~(0xF << 76 | 0b11 << 62) | version << 76 | 0b10 << 62
        self.hex = f"{self.int:032x}"
        self.bytes = bytes.fromhex(self.hex)
        self.version = self.int >> 76 & 0xF if self.int >> 62 & 0b11 == 0b10 else None

    def __str__(self) -> str:
        return "-".join([self.hex[:8], self.hex[8:12], self.hex[12:16], self.hex[16:20], self.hex[20:]])

    def __repr__(self) -> str:
        return f"UUID('{self}')"

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, UUID) and self.int == other.int

    def __hash__(self) -> Any:
        return hash(self.hex)


def _parsed(text: str) -> int:
    digits = text.removeprefix("urn:").removeprefix("uuid:").strip("{}").replace("-", "")
    if len(digits) != 32:
        raise ValueError("badly formed hexadecimal UUID string")
    return int(digits, 16)


NAMESPACE_DNS = UUID("6ba7b810-9dad-11d1-80b4-00c04fd430c8")
NAMESPACE_URL = UUID("6ba7b811-9dad-11d1-80b4-00c04fd430c8")


def uuid4() -> UUID:
    return UUID(int=_random.getrandbits(128), version=4)


def uuid5(namespace: UUID, name: str) -> UUID:
    return UUID(hashlib.sha1(namespace.bytes + name.encode()).hexdigest()[:32], version=5)
