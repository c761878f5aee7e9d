"""The memory that sandboxes and helpers hold."""

import os


def resident_bytes(pid: int) -> int | None:
    """None where the system does not say, and for a process that has gone."""
    try:
        with open(f"/proc/{pid}/statm", "rb", buffering=0) as status:
            return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return None
