"""Bytes to text, for files as people save them."""

import math

DEFAULT_LEGACY_ENCODING = "cp1252"

# Nearly any bytes are valid in a code page. Text that is really in another one mostly scores above this.
_MOST_CHAOS = 0.4


def decode_text(data: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> str:
    """Decode UTF-8, UTF-16 or the legacy code page, without any byte order mark. Raises `ValueError`."""
    from charset_normalizer import from_bytes  # Slow to import, and many programs read no text.

    encodings = ["utf_8", "utf_16", legacy_encoding]
    matches = from_bytes(data, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False)
    # Valid Unicode wins whatever its score: `best()` takes "a,✓" in UTF-8 for cp1252.
    scored = [
        (0 if match.encoding.startswith("utf") else match.chaos + 0.01, str(match)) for match in matches
    ]
    chaos, text = min(scored, default=(math.inf, ""))
    if chaos > _MOST_CHAOS:
        raise ValueError(f"not text in UTF-8, UTF-16 or {legacy_encoding}")
    return text
