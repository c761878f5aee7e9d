"""How much memory sandboxes and helpers may hold together, and how much one of them holds."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # Options of glibc's `mallopt`.

_chosen: int | None = None


def budget() -> int:
    """In bytes. Unless it was set, half of what the machine has or this process's cgroup allows."""
    return _chosen or _available() // 2


def set_budget(size: int | None) -> None:
    global _chosen
    _chosen = size


def held_by(pid: int) -> int | None:
    """Without the program's code, which its processes share. None if the system does not say."""
    try:
        with open(f"/proc/{pid}/statm", "rb", buffering=0) as status:
            _, resident, shared, *_ = status.read().split()
    except OSError:
        return None
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")


def return_large_blocks() -> None:
    """Have this whole process give a freed block of 1 MB or more back to the system at once.

    Left to itself, glibc comes to keep blocks of up to 32 MB, for each thread apart. The passing copies of
    one large value then add up.
    """
    if glibc := _glibc():
        glibc.mallopt(_M_MMAP_THRESHOLD, 1024 * 1024)
        glibc.mallopt(_M_TRIM_THRESHOLD, 4 * 1024 * 1024)


def return_free_pages() -> None:
    """glibc keeps the many small blocks of a freed table, though it never builds a large one from them."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def _available() -> int:
    if os.name != "posix":
        return 2**48
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *cgroup_limits(Path("/"))])


def cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's cgroup and of all above it, in either version of cgroups."""
    try:
        groups = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controllers, group in groups:
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # "max" means that there is no limit.
                yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())
