"""Bytes to text, for files as people save them."""

DEFAULT_LEGACY_ENCODING = "cp1252"


def decode_text(data: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> str:
    """Decode UTF-8, UTF-16 or the legacy code page, without any byte order mark. Raises `ValueError`."""
    from charset_normalizer import from_bytes  # Slow to import, and many programs read no text.

    encodings = ["utf_8", "utf_16", legacy_encoding]
    # No sample is scored for plausibility: that takes UTF-8 with symbols, such as "done,✓", for cp1252.
    match = from_bytes(data, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None:
        raise ValueError(f"not text in UTF-8, UTF-16 or {legacy_encoding}")
    return str(match)
